//! Numbers as programs write them. Reading a large file is mostly this.
//!
//! The ends of the cell are known, so its digits are converted eight at a time with no loop, and
//! one cell need not wait for the one before. Every result is correctly rounded.

/// The value of `text` in Rust's own syntax, unless it is NaN.
pub fn parse_with_point(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan())
}

/// The value of `text[start..end]` if it is like `-123.456`, with `mark` as its decimal mark.
/// It looks at bytes round the cell, and declines a few cells that [`parse_with_point`] takes.
#[inline(always)]
pub fn parse_quickly(text: &[u8], start: usize, end: usize, mark: u8) -> Option<f64> {
    let negative = *text.get(start)? == b'-';
    let start = start + usize::from(negative);
    let length = end.checked_sub(start)?;
    let head = digits_at(text, start)?;
    let whole_length = length.min(non_digits(head).trailing_zeros() as usize / 8);
    if whole_length == 0 {
        return None;
    }
    let whole = eight_digits(head << (64 - 8 * whole_length));
    let size = if whole_length == length {
        whole as i64 as f64
    } else if text[start + whole_length] == mark {
        with_fraction(whole, whole_length, text, end, length - whole_length - 1)?
    } else {
        return None;
    };
    Some(f64::from_bits(size.to_bits() | u64::from(negative) << 63))
}

/// `whole`, followed by the fraction of `places` digits that ends at `end`.
#[inline(always)]
fn with_fraction(
    whole: u64,
    whole_length: usize,
    text: &[u8],
    end: usize,
    places: usize,
) -> Option<f64> {
    let fraction_digits = |skipped: usize| {
        let digits = digits_at(text, end.checked_sub(skipped + 8)?)?
            & LAST_BYTES[places.saturating_sub(skipped).min(8)];
        (non_digits(digits) == 0).then(|| eight_digits(digits))
    };
    let last = fraction_digits(0)?;
    if places <= 8 && whole_length < 8 {
        // Both are exact as doubles, so the one division rounds correctly.
        return Some((whole * TENS[places] + last) as i64 as f64 / TENS[places] as i64 as f64);
    }
    if whole_length + places > TENS.len() {
        return None;
    }
    let fraction = last + fraction_digits(8)? * TENS[8] + fraction_digits(16)? * TENS[16];
    divide_by_ten_to(whole.checked_mul(TENS[places])?.checked_add(fraction)?, places)
}

/// `digits / 10^places`, unless it lies too near the middle of two doubles to round from 63 bits.
#[inline(always)]
fn divide_by_ten_to(digits: u64, places: usize) -> Option<f64> {
    if digits == 0 {
        return Some(0.0);
    }
    let (reciprocal, exponent) = RECIPROCALS[places];
    let shift = digits.leading_zeros();
    // Each of the two truncations loses less than 1, so the true product is in low..low + 2.
    let low = ((u128::from(digits << shift) * u128::from(reciprocal)) >> 65) as i64;
    let scale = f64::from_bits(u64::from(1023 + 65 - exponent - shift) << 52);
    (low as f64 == low.saturating_add(2) as f64).then_some(low as f64 * scale)
}

/// Eight bytes from `at`, each less the digit zero.
#[inline(always)]
fn digits_at(text: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*text.get(at..)?.first_chunk()?) ^ 0x3030_3030_3030_3030)
}

/// Zero if all the bytes are below ten; if not, its lowest set bit is in the first that is not.
#[inline(always)]
pub fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080
}

/// Joins neighbouring digits into pairs, fours and the whole.
#[inline(always)]
pub fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Masks that keep the last 0 to 8 bytes.
const LAST_BYTES: [u64; 9] = {
    let mut masks = [0; 9];
    let mut count = 1;
    while count < masks.len() {
        masks[count] = u64::MAX << (64 - 8 * count);
        count += 1;
    }
    masks
};

const TENS: [u64; 20] = {
    let mut tens = [1; 20];
    let mut power = 1;
    while power < tens.len() {
        tens[power] = 10 * tens[power - 1];
        power += 1;
    }
    tens
};

/// For each power of ten, the 64 leading bits of `2^exponent` over it, and that exponent.
const RECIPROCALS: [(u64, u32); TENS.len()] = {
    let mut reciprocals = [(1 << 63, 63); TENS.len()];
    let mut power = 1;
    while power < TENS.len() {
        let exponent = 127 - TENS[power].leading_zeros();
        reciprocals[power] = (((1 << exponent) / TENS[power] as u128) as u64, exponent);
        power += 1;
    }
    reciprocals
};

#[cfg(test)]
mod tests {
    use super::*;

    fn quickly(cell: &str) -> Option<f64> {
        let text = format!("99999999999999999999999,{cell},99999999");
        parse_quickly(text.as_bytes(), 24, 24 + cell.len(), b'.')
    }

    #[test]
    fn quick_numbers_have_the_standard_librarys_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = 0;
        for _ in 0..400_000 {
            let lengths = (random.usize(1..10), random.usize(0..21));
            let digits = if random.bool() { "0123456789" } else { "00000059" };
            let mut run = |count| -> String {
                (0..count)
                    .map(|_| char::from(digits.as_bytes()[random.usize(..digits.len())]))
                    .collect()
            };
            let cell = format!("-{}.{}", run(lengths.0), run(lengths.1));
            let cell = cell[random.usize(..2)..].trim_end_matches('.');
            if let Some(value) = quickly(cell) {
                assert_eq!(value.to_bits(), cell.parse::<f64>().unwrap().to_bits(), "{cell}");
                taken += 1;
            }
        }
        assert!(taken > 250_000, "{taken}");
    }

    #[test]
    fn other_text_is_declined() {
        for cell in [
            "",
            "-",
            "--1",
            "1-",
            "1.2.3",
            "1e5",
            "1.5e3",
            "1 ",
            "1.5x",
            "1,5",
            "1.é",
            "1.2345678:9",
        ] {
            assert_eq!(quickly(cell), None, "{cell}");
        }
    }
}
