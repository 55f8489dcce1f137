//! All that the command prints. Results go to standard output; notes, errors and progress to standard
//! error. Nothing from a file reaches a terminal unescaped.

use crate::spelling::respell;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use kernfit::{Error, Note, Progress, Result, Table};
use kernfit_report::{Page, printable};
use serde::Serialize;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Work that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Console {
    started: Instant,
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    stage: String,
    bar: Option<ProgressBar>,
}

impl Console {
    pub fn new() -> Self {
        Self { started: Instant::now(), activity: Mutex::default() }
    }

    pub fn shows_progress(&self) -> bool {
        io::stderr().is_terminal()
    }

    /// Removes the bar until there is progress to report again.
    pub fn clear_progress(&self) {
        self.activity().bar.take().inspect(|bar| bar.finish_and_clear());
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        if io::stdout().is_terminal() {
            self.clear_progress();
        }
        let mut out = io::stdout().lock();
        let written = out.write_all(bytes).and_then(|()| out.flush());
        written.map_err(|cause| Error::io("write", "standard output".as_ref(), &cause))
    }

    pub fn page(&self, page: &Page) -> Result<()> {
        let columns = terminal_size::terminal_size_of(io::stdout()).map(|size| size.0.0);
        self.bytes(page.to_text(columns.unwrap_or(100).clamp(40, 100)).as_bytes())
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string_pretty(value).map_err(|e| Error::data(e.to_string()))?;
        // JSON lets DEL and the controls above it stand in a string, but terminals obey them.
        let mut safe = String::with_capacity(json.len() + 1);
        for c in json.chars().chain(['\n']) {
            match c {
                '\u{7f}'..='\u{9f}' => safe += &format!("\\u{:04x}", c as u32),
                _ => safe.push(c),
            }
        }
        self.bytes(safe.as_bytes())
    }

    /// Writes `table` as CSV: as it is to a pipe or a file, and escaped to a terminal.
    pub fn csv(&self, table: &Table<'_>, header: bool) -> Result<()> {
        let mut csv = Vec::new();
        kernfit_io::write_csv(&mut csv, table, header)?;
        if io::stdout().is_terminal() {
            let lines: Vec<_> = String::from_utf8_lossy(&csv).split('\n').map(printable).collect();
            csv = lines.join("\n").into_bytes();
        }
        self.bytes(&csv)
    }

    pub fn notes<'a>(&self, notes: impl IntoIterator<Item = &'a Note>) {
        notes
            .into_iter()
            .for_each(|note| self.remark("", "note", AnsiColor::Yellow, &note.message));
    }

    pub fn error(&self, error: &Error) {
        self.remark("", "error", AnsiColor::Red, error.message());
        error.help().inspect(|help| self.remark("  ", "help", AnsiColor::Cyan, help));
    }

    fn remark(&self, indent: &str, label: &str, colour: AnsiColor, message: &str) {
        self.clear_progress();
        let (style, message): (Style, _) =
            (colour.on_default().bold(), printable(&respell(message)));
        // With standard error gone there is nowhere left to complain.
        let _ = writeln!(anstream::stderr(), "{indent}{style}{label}:{style:#} {message}");
    }
}

impl Progress for Console {
    fn stage(&self, name: &str) {
        self.activity().stage = printable(name);
        self.advance(0, 1);
    }

    fn advance(&self, done: usize, total: usize) {
        if self.started.elapsed() < PATIENCE {
            return;
        }
        let Activity { stage, bar } = &mut *self.activity();
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {bar:24} {wide_msg}");
            let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(10))
                .with_style(style.expect("the template is valid"))
                .with_elapsed(self.started.elapsed());
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        if bar.message() != *stage {
            bar.set_message(stage.clone());
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}
