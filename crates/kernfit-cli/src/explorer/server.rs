//! Serves the page and its requests to this machine's user alone.
//!
//! Any site that the user visits can aim requests at loopback, and other users of the machine can too.
//! So every path starts with a secret, and a request must name this server as its host and, if it has an
//! origin, as that.

use super::workspace::{Answer, Workspace};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use kernfit::text::readable_bytes;
use kernfit::{Context, Error, ErrorKind, Progress, Result};
use serde_json::json;
use std::convert::Infallible;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The most bytes in an uploaded table, and in any other request.
pub const MOST_UPLOADED: usize = 200_000_000;
const MOST_ASKED: usize = 1_000_000;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Each file of the page: its name, its type and its text.
const FILES: [(&str, &str, &str); 9] = [
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("main.js", SCRIPT, include_str!("page/main.js")),
    ("common.js", SCRIPT, include_str!("page/common.js")),
    ("controls.js", SCRIPT, include_str!("page/controls.js")),
    ("fit.js", SCRIPT, include_str!("page/fit.js")),
    ("query.js", SCRIPT, include_str!("page/query.js")),
    ("rings.js", SCRIPT, include_str!("page/rings.js")),
    ("descent.js", SCRIPT, include_str!("page/descent.js")),
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

type Reply = Response<Full<Bytes>>;

pub struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
}

/// What every connection shares.
struct Site {
    port: u16,
    token: String,
    workspace: Workspace,
    context: Context,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Self> {
        let refused = |cause| {
            failure(&format!("listen on port {port}"), cause).with_help("choose another `port`")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)
            .map_err(|cause| failure("make a token", std::io::Error::other(cause.to_string())))?;
        let token = format!("{:032x}", u128::from_le_bytes(secret));
        Ok(Self { port: listener.local_addr().map_err(refused)?.port(), listener, token })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Serves until the process ends.
    pub fn run(self, workspace: Workspace, context: &Context) -> Result<()> {
        let Self { listener, port, token } = self;
        let site = Arc::new(Site {
            port,
            token,
            workspace,
            context: context.clone().progress(Arc::new(Unreported)),
        });
        let serve = async {
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            loop {
                // A connection that fails as it opens is its own loss.
                let Ok((stream, _)) = listener.accept().await else {
                    tokio::task::yield_now().await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                let site = site.clone();
                let service = service_fn(move |request| site.clone().respond(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        runtime
            .and_then(|runtime| runtime.block_on(serve))
            .map_err(|cause| failure("serve the page", cause))
    }
}

fn failure(action: &str, cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io(cause.kind()), format!("cannot {action}: {cause}"))
}

impl Site {
    async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Infallible> {
        let Some(name) = self.admit(&request).map(str::to_owned) else {
            return Ok(refusal(
                StatusCode::FORBIDDEN,
                "open the address that `kernfit explore` printed",
                None,
            ));
        };
        Ok(
            match (
                request.method(),
                FILES.iter().find(|file| file.0 == name),
                name.strip_prefix("api/"),
            ) {
                (&Method::GET, Some((_, kind, text)), _) => reply(StatusCode::OK, kind, *text),
                (&Method::POST, _, Some(action)) => {
                    self.act(action.to_owned(), request.into_body()).await
                }
                _ => refusal(StatusCode::NOT_FOUND, "there is no such page", None),
            },
        )
    }

    /// What follows the token in the path, if the request may be served.
    fn admit<'a>(&self, request: &'a Request<Incoming>) -> Option<&'a str> {
        let host = request.headers().get(header::HOST)?.to_str().ok()?;
        let (machine, port) = host.split_once(':').unwrap_or((host, "80"));
        let is_ours = matches!(machine, "127.0.0.1" | "localhost") && port.parse() == Ok(self.port);
        let mut origins = request.headers().get_all(header::ORIGIN).iter();
        let is_same_site = origins.all(|origin| *origin == *format!("http://{host}"));
        let (token, name) = request.uri().path().strip_prefix('/')?.split_once('/')?;
        // Every byte is compared, so that the time taken says nothing of the token.
        let difference = token.bytes().zip(self.token.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
        (is_ours && is_same_site && token.len() == self.token.len() && difference == 0)
            .then_some(name)
    }

    async fn act(self: Arc<Self>, action: String, body: Incoming) -> Reply {
        let limit = if action == "upload" { MOST_UPLOADED } else { MOST_ASKED };
        let too_large = || {
            let message = format!("the limit is {}", readable_bytes(limit as f64));
            refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                &message,
                Some("name a larger table in the command"),
            )
        };
        if body.size_hint().lower() > limit as u64 {
            return too_large();
        }
        let Ok(body) = Limited::new(body, limit).collect().await else { return too_large() };

        // The page hangs up on a request that has gone stale, and this future is then dropped.
        let stop = StopOnDrop(Arc::default());
        let context = self.context.clone().cancel_flag(stop.0.clone());
        let work = move || self.workspace.answer(&action, &body.to_bytes(), &context);
        match tokio::task::spawn_blocking(work).await {
            Ok(Ok(Answer::Json(value))) => {
                reply(StatusCode::OK, "application/json", value.to_string())
            }
            Ok(Ok(Answer::File(bytes))) => reply(StatusCode::OK, "application/octet-stream", bytes),
            Ok(Err(error)) => {
                refusal(StatusCode::UNPROCESSABLE_ENTITY, error.message(), error.help())
            }
            Err(_) => refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "kernfit met a fault of its own",
                Some("please report it, with the message in the terminal"),
            ),
        }
    }
}

fn reply(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    reply
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    reply
}

fn refusal(status: StatusCode, error: &str, help: Option<&str>) -> Reply {
    reply(status, "application/json", json!({ "error": error, "help": help }).to_string())
}

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// The page shows that it is waiting, so the terminal stays quiet.
struct Unreported;

impl Progress for Unreported {
    fn stage(&self, _: &str) {}

    fn advance(&self, _: usize, _: usize) {}
}
