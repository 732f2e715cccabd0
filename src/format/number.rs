//! Numbers are read and written here as Moses reads and writes them.

use crate::util::error::{Result, excerpt, refuse};

/// Parses a number that is finite even in single precision.
pub fn finite(text: &str) -> Result<f64> {
    match fast_float2::parse::<f64, _>(text) {
        // Adding 0 turns -0 into 0.
        Ok(value) if (value as f32).is_finite() => Ok(value + 0.0),
        _ => refuse!(
            format!("`{}` is not a finite number", excerpt(text).escape_debug()),
            "write it like -0.25 or 1e-06"
        ),
    }
}

/// Appends a number as C's `%g` prints it: six significant digits, without trailing zeros.
#[inline]
pub fn push_general(out: &mut Vec<u8>, value: f64) {
    // Most numbers in Moses' data files are small counts, so a single digit takes a short cut.
    match value as u8 {
        count @ 0..10 if f64::from(count) == value => out.push(b'0' + count),
        count @ 10..100 if f64::from(count) == value => {
            out.extend([b'0' + count / 10, b'0' + count % 10])
        }
        _ => push_six_digits(out, value),
    }
}

/// Appends a number with an exponent, as in `1.23457e+06`.
fn push_scientific(out: &mut Vec<u8>, value: f64) {
    let scientific = format!("{value:.5e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    let exponent: i32 = exponent.parse().unwrap_or(0);
    out.extend(format!("{digits}e{exponent:+03}").bytes());
}

/// Appends a number with six significant digits. Writing a data file spends most of its time here,
/// so the text is built in one 128-bit integer, with a character in each byte.
fn push_six_digits(out: &mut Vec<u8>, value: f64) {
    const SCALES: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
    // Adding this rounds to a whole number, ties to even, without a call into the C library.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let size = value.abs();
    // A value that rounds up to the next power of ten is written as that power is.
    let decimals = SCALES
        .iter()
        .filter(|&scale| size * scale < 99_999.95)
        .count();
    if decimals == SCALES.len() || size >= 999_999.5 {
        push_scientific(out, value);
        return;
    }
    // For single-precision values the product is exact, so this rounds as C does.
    let rounded = (size * SCALES[decimals] + ROUNDER).to_bits() as u32;
    let digits = u128::from(eight_digits(rounded)) << 16;
    // `digits` now holds ten digits, with the first in the lowest byte. The text is cut from them
    // without a branch to mispredict.
    let whole = 10 - decimals as u32;
    let first = (digits.trailing_zeros() / 8).min(whole - 1);
    let last = 16 - digits.leading_zeros() / 8;
    let length = if last > whole { last + 1 } else { whole } - first;
    let letters = digits | (u128::MAX / 0xff * u128::from(b'0'));
    let before_point = (1u128 << (8 * whole)) - 1;
    let point = (before_point + 1) * u128::from(b'.');
    let text = (letters & before_point | point | (letters & !before_point) << 8) >> (8 * first);
    let signed = if value < 0.0 {
        text << 8 | u128::from(b'-')
    } else {
        text
    };
    let end = out.len() + length as usize + usize::from(value < 0.0);
    out.extend_from_slice(&signed.to_le_bytes());
    out.truncate(end);
}

/// Returns the decimal digits of a number below 10^8, one in each byte and the first in the lowest.
/// The digits are split into groups of four, then two, then one. The later steps split all groups
/// at once, with a multiplication and a shift in place of a division.
fn eight_digits(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

pub fn general(value: f64) -> String {
    let mut bytes = Vec::new();
    push_general(&mut bytes, value);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Writes values one space apart, at full precision.
pub fn joined(values: &[f64]) -> String {
    values
        .iter()
        .map(f64::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_prints_as_c_does() {
        let cases = [
            (-10.1234567, "-10.1235"),
            (-1234567.0, "-1.23457e+06"),
            (0.00001, "1e-05"),
            (0.0001, "0.0001"),
            (f64::from(0.0001f32), "0.0001"),
            (0.0000999999, "9.99999e-05"),
            (7.0, "7"),
            (0.0, "0"),
            (-0.25, "-0.25"),
            (9.9999999, "10"),
            (999999.7, "1e+06"),
        ];
        for (value, expected) in cases {
            assert_eq!(general(value), expected);
        }
    }

    #[test]
    fn general_rounds_to_six_digits_at_every_magnitude() {
        let values = (1e-4f32.to_bits()..999_999f32.to_bits())
            .step_by(9973)
            .map(f32::from_bits);
        for value in values
            .chain((1..2000u16).map(f32::from))
            .flat_map(|value| [f64::from(value), -f64::from(value)])
        {
            assert_eq!(
                general(value),
                format!("{value:.5e}").parse::<f64>().unwrap().to_string()
            );
        }
    }
}
