//! Bytes in memory or in a file.
//!
//! Files are read with positioned reads, not mapped: mapped pages would count as the process's
//! memory, and a file cut short while mapped would kill it.

use crate::Input;
use kernfit::{Context, Error, Result};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

/// A spool that grows past this moves to a temporary file.
const SPOOLED_IN_MEMORY: usize = 8 << 20;

#[derive(Debug)]
enum Backing {
    Memory(Vec<u8>),
    File(File),
}

/// Bytes that any thread can read. Clones share them.
#[derive(Debug, Clone)]
pub struct Store {
    backing: Arc<Backing>,
    len: u64,
    /// What messages call the input.
    pub name: Arc<str>,
}

impl Store {
    pub fn open(input: &Input, context: &Context) -> Result<Self> {
        let name: Arc<str> = input.name().into();
        let mut spool = Spool::new(name.clone());
        match input {
            Input::Stdin => {
                match redirected_input().and_then(|file| Self::of_file(file, &name).ok()) {
                    Some(store) => return Ok(store),
                    None => spool.fill(&mut io::stdin().lock(), u64::MAX, context)?,
                }
            }
            Input::Path(path) => {
                let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
                match Self::of_file(file, &name) {
                    Ok(store) => return Ok(store),
                    Err(mut stream) => spool.fill(&mut stream, u64::MAX, context)?,
                }
            }
        }
        spool.finish()
    }

    /// Gives `file` back unless it can be read at any offset.
    fn of_file(file: File, name: &Arc<str>) -> Result<Self, File> {
        match file.metadata() {
            Ok(facts) if facts.is_file() && facts.len() > 0 => Ok(Self {
                backing: Backing::File(file).into(),
                len: facts.len(),
                name: name.clone(),
            }),
            _ => Err(file),
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// The bytes in `range`, as far as there are any.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(range, &mut bytes).map(|()| bytes)
    }

    /// Like [`read`](Self::read), into a buffer that is used again.
    pub fn read_into(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(range.end.min(self.len).saturating_sub(range.start) as usize, 0);
        let read = self.cursor(range.start).read_exact(bytes);
        read.map_err(|cause| Error::io("read", self.name.as_ref().as_ref(), &cause))
    }

    pub fn cursor(&self, position: u64) -> Cursor {
        Cursor { store: self.clone(), position }
    }
}

/// Standard input, if it is a file of which nothing has been read. That needs no copy.
fn redirected_input() -> Option<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    let mut file = File::from(handle.ok()?);
    (file.stream_position().ok()? == 0).then_some(file)
}

/// A [`Store`] as a stream.
pub struct Cursor {
    store: Store,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &*self.store.backing {
            Backing::Memory(bytes) => {
                bytes.get(self.position as usize..).unwrap_or_default().read(buffer)?
            }
            #[cfg(unix)]
            Backing::File(file) => {
                std::os::unix::fs::FileExt::read_at(file, buffer, self.position)?
            }
            #[cfg(windows)]
            Backing::File(file) => {
                std::os::windows::fs::FileExt::seek_read(file, buffer, self.position)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.store.len.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A [`Store`] being written. Its temporary file has no name, so nothing is left behind.
pub struct Spool {
    pending: Vec<u8>,
    file: Option<File>,
    len: u64,
    name: Arc<str>,
}

impl Spool {
    pub fn new(name: Arc<str>) -> Self {
        Self { pending: Vec::new(), file: None, len: 0, name }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        self.len += bytes.len() as u64;
        if self.pending.len() > SPOOLED_IN_MEMORY { self.spill() } else { Ok(()) }
    }

    /// Copies `source` to its end, or until the spool holds more than `most` bytes.
    pub fn fill(&mut self, source: &mut dyn Read, most: u64, context: &Context) -> Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while self.len <= most {
            context.check_cancelled()?;
            match source.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => self.push(&buffer[..count])?,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::io("read", self.name.as_ref().as_ref(), &cause)),
            }
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok);
        let written = file.and_then(|file| self.file.insert(file).write_all(&self.pending));
        self.pending.clear();
        written.map_err(|cause| {
            Error::io("make a temporary copy of", self.name.as_ref().as_ref(), &cause)
                .with_help("set TMPDIR to a folder with room for it")
        })
    }

    pub fn finish(mut self) -> Result<Store> {
        if self.file.is_some() {
            self.spill()?;
        }
        let backing = self.file.map_or(Backing::Memory(self.pending), Backing::File);
        Ok(Store { backing: backing.into(), len: self.len, name: self.name })
    }
}
