//! Rows that lie on other machines, and the messages by which a pass is made over them there.

use super::dataset::{Dataset, Source};
use super::error::{Error, ErrorKind, Result};
use super::wire::{decode, encode, unreadable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

type Run<'a> = &'a (dyn Fn(&[u8]) -> Result<Vec<u8>> + Sync);

/// A source whose rows never come here; see [`cluster`](crate::cluster).
pub struct Partitions<'a> {
    columns: Dataset<'a>,
    run: Run<'a>,
}

impl<'a> Partitions<'a> {
    /// `columns` has the names and kinds of the partitions' columns, and needs no rows. `run` has each
    /// partition [absorb](crate::cluster::absorb) a request, and gives their replies
    /// [merged](crate::cluster::merge).
    pub fn new(columns: Dataset<'a>, run: Run<'a>) -> Self {
        Self { columns, run }
    }

    pub(crate) fn columns(&self) -> &Dataset<'a> {
        &self.columns
    }

    /// Has the pass called `pass` made over every partition.
    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        pass: &str,
        request: &impl Serialize,
    ) -> Result<T> {
        let reply = (self.run)(&Message::write(pass, encode(request))?)?;
        decode(Message::read(&reply)?.body()?)
    }
}

impl Source for Partitions<'_> {
    fn scan(&self, _: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()> {
        Err(needs_all_rows())
    }

    fn partitions(&self) -> Option<&Partitions<'_>> {
        Some(self)
    }
}

pub(crate) fn needs_all_rows() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "with these settings the model needs all its rows in one place, so it cannot be fitted on partitions",
    )
    .with_help(
        "fit it on a sample, or use linear, ridge, polynomial, descent without `batch_size`, kernel-ridge with `solver=\"nystrom\"`, knn or kernel",
    )
}

/// The kinds of error that a pass can meet, which a message gives by their place here.
const KINDS: [ErrorKind; 4] =
    [ErrorKind::Data, ErrorKind::MissingValue, ErrorKind::Limit, ErrorKind::Cancelled];

/// A request or a reply. A fault in the rows is a reply like any other, since the fit may mend it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Message<'a> {
    release: &'a str,
    pub pass: &'a str,
    #[serde(with = "serde_bytes")]
    body: &'a [u8],
    error: Option<(usize, &'a str, Option<&'a str>)>,
}

impl<'a> Message<'a> {
    pub fn write(pass: &str, body: Result<Vec<u8>>) -> Result<Vec<u8>> {
        let error = body.as_ref().err().map(|error| {
            let kind = KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(0);
            (kind, error.message(), error.help())
        });
        let body = body.as_deref().unwrap_or_default();
        encode(&Message { release: env!("CARGO_PKG_VERSION"), pass, body, error })
    }

    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let message: Self = decode(bytes)?;
        if message.release != env!("CARGO_PKG_VERSION") {
            return Err(unreadable(format_args!("it is from kernfit {:?}", message.release)));
        }
        Ok(message)
    }

    pub fn body(&self) -> Result<&'a [u8]> {
        let Some((kind, message, help)) = self.error else { return Ok(self.body) };
        let error = Error::new(*KINDS.get(kind).unwrap_or(&ErrorKind::Data), message);
        Err(help.into_iter().fold(error, Error::with_help))
    }
}
