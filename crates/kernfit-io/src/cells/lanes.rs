//! Plain numbers, many at a time.
//!
//! Each cell's last bytes are fetched as one to three words. The rest is the same arithmetic for every
//! cell, with no branch, which the compiler turns into vector code. Every result is correctly rounded.

use super::plain::{eight_digits, non_digits};
use fearless_simd::{Level, dispatch};

/// The cells that are converted together.
const LANES: usize = 32;

/// Puts into `values` each cell of `text` that is like `-123.456`, with `mark` as its decimal mark, and
/// NaN for the others. It declines a few that are, such as those longer than the first ones.
pub fn parse_column(
    level: Level,
    text: &[u8],
    spans: impl Iterator<Item = (usize, usize)> + Clone,
    mark: u8,
    values: &mut [f64],
) {
    let unsigned = |(start, end): (usize, usize)| {
        end - start - usize::from(text[start..end].starts_with(b"-"))
    };
    let longest = spans.clone().take(16).map(unsigned).max().unwrap_or(0);
    dispatch!(level, _ => match longest {
        ..8 => parse_in::<1>(text, spans, mark, values),
        8..16 => parse_in::<2>(text, spans, mark, values),
        _ => parse_in::<3>(text, spans, mark, values),
    });
}

#[inline(always)]
fn parse_in<const WORDS: usize>(
    text: &[u8],
    mut spans: impl Iterator<Item = (usize, usize)>,
    mark: u8,
    values: &mut [f64],
) {
    // A cell's shape is twice its length without the sign, and one more if it is negative.
    let (mut words, mut shapes) = ([[0; LANES]; WORDS], [0; LANES]);
    for values in values.chunks_mut(LANES) {
        for (lane, (start, end)) in (0..LANES).zip(&mut spans) {
            shapes[lane] = 0;
            if let (Some(bytes), Some(&first)) =
                (text.get(end.wrapping_sub(8 * WORDS)..end), text.get(start))
            {
                for (words, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
                    words[lane] = u64::from_le_bytes(*bytes);
                }
                shapes[lane] = (2 * (end - start) as u64).wrapping_sub(u64::from(first == b'-'));
            }
        }
        let mut parsed = [0.0; LANES];
        for lane in 0..LANES {
            let mut own = [0; WORDS];
            for k in 0..WORDS {
                own[k] = words[k][lane];
            }
            parsed[lane] = value(own, shapes[lane], mark);
        }
        match <&mut [f64; LANES]>::try_from(&mut *values) {
            Ok(whole) => *whole = parsed,
            Err(_) => values.copy_from_slice(&parsed[..values.len()]),
        }
    }
}

#[inline(always)]
fn value<const WORDS: usize>(mut digits: [u64; WORDS], shape: u64, mark: u8) -> f64 {
    let all_if = |holds: bool| u64::from(holds).wrapping_neg();
    let length = (shape >> 1) as i64;
    // `point` has a bit where the mark is, in whichever word; `scale` is the place value of that word.
    let (mut point, mut scale, mut faults) = (0, 1.0, 0);
    for k in (0..WORDS).rev() {
        let foreign = (8 * (WORDS - k) as i64 - length).max(0) as u64;
        let word =
            (digits[k] ^ 0x3030_3030_3030_3030) & (all_if(foreign < 8) << (8 * (foreign % 8)));
        let own = non_digits(word) >> 7;
        let (byte, earlier) = ((own << 8).wrapping_sub(own), own.wrapping_sub(1));
        faults |= own & earlier
            | (word ^ u64::from_ne_bytes([mark ^ b'0'; 8])) & byte
            | own & all_if(point != 0);
        scale = if own != 0 { [1.0, 1e8, 1e16][WORDS - 1 - k] } else { scale };
        point |= own;
        // The digits before the mark move up by one place, into the gap that it leaves.
        let moved = word & earlier & all_if(point != 0);
        digits[k] = word & !moved & !byte | moved << 8;
        if k + 1 < WORDS {
            digits[k + 1] |= moved >> 56;
        }
    }
    let number = |digits: u64| {
        f64::from_bits(eight_digits(digits) | 2_f64.powi(52).to_bits()) - 2_f64.powi(52)
    };
    let divisor = if point == 0 { 1.0 } else { number(point) * scale };
    let size = match digits[..] {
        [only] => number(only) / divisor,
        // With a mark there are at most 15 digits, which are exact; without, only the sum rounds.
        [first, last] => (number(first) * 1e8 + number(last)) / divisor,
        _ => {
            // With its first place empty, the leading part is exact; and so is the divisor, up to 1e22.
            faults |= digits[0] & 0xff | u64::from(divisor > 1e22);
            long_quotient(number(digits[0]) * 1e8 + number(digits[1]), number(digits[2]), divisor)
        }
    };
    let is_sound = (faults == 0) & (length > i64::from(point != 0)) & (length <= 8 * WORDS as i64);
    if is_sound { f64::from_bits(size.to_bits() | shape << 63) } else { f64::NAN }
}

/// `(leading · 1e8 + last) / divisor`, or NaN if it lies too near the middle of two doubles to tell.
#[inline(always)]
fn long_quotient(leading: f64, last: f64, divisor: f64) -> f64 {
    let shifted = leading * 1e8;
    let rest = leading.mul_add(1e8, -shifted) + last;
    // The dividend is exactly `high + low`.
    let high = shifted + rest;
    let low = rest - (high - shifted);
    let quotient = high / divisor;
    let correction = (quotient.mul_add(-divisor, high) + low) / divisor;
    let (below, above) =
        (quotient + correction * (1.0 - 1e-9), quotient + correction * (1.0 + 1e-9));
    if below == above { above } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(level: Level, cells: &[String]) -> Vec<f64> {
        let (mut text, mut spans) = ("9".repeat(24), Vec::new());
        for cell in cells {
            spans.push((text.len(), text.len() + cell.len()));
            text += cell;
        }
        let mut values = vec![0.0; cells.len()];
        parse_column(level, text.as_bytes(), spans.into_iter(), b'.', &mut values);
        values
    }

    #[test]
    fn every_value_has_the_standard_librarys_bits_and_all_else_is_declined() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..6000 {
            let longest = random.usize(1..28);
            let digits =
                ["0123456789", "00000059", "0123456789012345678901234567890123456789.-e :é"]
                    [round % 3];
            let digits: Vec<char> = digits.chars().collect();
            let mut cell = |_| {
                let mut cell: Vec<char> = (0..random.usize(..=longest))
                    .map(|_| digits[random.usize(..digits.len())])
                    .collect();
                if random.u8(..8) > 0 {
                    cell.insert(random.usize(..=cell.len()), '.');
                }
                ["", "-"][random.usize(..2)].chars().chain(cell).collect()
            };
            let cells: Vec<String> = (0..round % 200).map(&mut cell).collect();
            let level = if round % 5 == 0 { Level::baseline() } else { Level::new() };
            for (cell, value) in cells.iter().zip(parsed(level, &cells)) {
                if !value.is_nan() {
                    assert_eq!(Ok(value.to_bits()), cell.parse().map(f64::to_bits), "{cell}");
                    taken += 1;
                }
            }
        }
        assert!(taken > 350_000, "{taken}");
        // Exactly between two doubles, and just beside that.
        let cells = ["9007199254740993.0", "9007199254740993.000001", "4503599627370496.5"]
            .map(str::to_owned);
        let values = parsed(Level::new(), &cells);
        assert!(
            values[0].is_nan() && values[1] == 9007199254740994.0 && values[2].is_nan(),
            "{values:?}"
        );
    }
}
