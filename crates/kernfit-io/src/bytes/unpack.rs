//! Undoing compression and text encodings, so that the rest of the crate sees UTF-8.

use super::{Spool, Store};
use crate::limits;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use kernfit::text::readable_bytes;
use kernfit::{Context, Error, Result};

/// How much of a file [`Search::Start`] looks at.
pub const WINDOW: u64 = 1 << 16;

pub fn gunzip(packed: &Store, context: &Context) -> Result<Store> {
    let most = limits::unpacked_bytes(packed.len());
    let mut spool = Spool::new(packed.name.clone());
    spool.fill(&mut flate2::read::MultiGzDecoder::new(packed.cursor(0)), most, context)?;
    if spool.len() > most {
        return Err(unpacked_too_large(packed));
    }
    spool.finish()
}

pub fn unpacked_too_large(packed: &Store) -> Error {
    let most = readable_bytes(limits::unpacked_bytes(packed.len()) as f64);
    limits::exceeded(
        format!("{} unpacks to more than {most}, the limit for a file of its size", packed.name),
        "if it is sound, save it as plain CSV",
    )
}

/// How far to look for text that shows the encoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    Start,
    WholeFile,
}

/// `raw` as UTF-8, and the name of its encoding if that had to be guessed.
pub fn decode(
    raw: &Store,
    label: Option<&str>,
    search: Search,
    context: &Context,
) -> Result<(Store, Option<&'static str>)> {
    let named = label.map(named).transpose()?;
    let stated = Encoding::for_bom(&raw.read(0..3)?).map(|(encoding, _)| encoding).or(named);
    let encoding = stated.map_or_else(|| guess(raw, search, context), Ok)?;
    if encoding == UTF_8 {
        return Ok((raw.clone(), None));
    }
    let mut text = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(raw.cursor(0));
    let mut spool = Spool::new(raw.name.clone());
    spool.fill(&mut text, u64::MAX, context)?;
    Ok((spool.finish()?, stated.is_none().then(|| encoding.name())))
}

fn named(label: &str) -> Result<&'static Encoding> {
    // Python's spellings, such as latin-1 and utf_8, differ from the web's only in punctuation.
    let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    let known =
        spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    known.ok_or_else(|| {
        Error::parameter(format!("`encoding={label:?}` is no known encoding"))
            .with_help("the usual ones are utf-8, utf-16le, windows-1252, shift_jis and gbk")
    })
}

/// Asks the detector about the first stretch that is not ASCII.
fn guess(raw: &Store, search: Search, context: &Context) -> Result<&'static Encoding> {
    let end = if search == Search::Start { 1 } else { raw.len() };
    for start in (0..end).step_by(WINDOW as usize) {
        context.check_cancelled()?;
        let window = raw.read(start..start + WINDOW)?;
        let ascii = Encoding::ascii_valid_up_to(&window);
        if ascii < window.len() {
            let first = start + ascii as u64;
            let sample = raw.read(first.saturating_sub(16)..first + WINDOW / 4)?;
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&sample, first + WINDOW / 4 >= raw.len());
            // A Western domain as the hint makes Windows-1252 win when a few letters leave doubt.
            return Ok(detector.guess(Some(b"uk"), Utf8Detection::Allow));
        }
    }
    Ok(UTF_8)
}
