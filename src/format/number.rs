//! Numbers as Moses reads and writes them.

use crate::error::{Result, excerpt, refuse};

pub fn finite(text: &str) -> Result<f64> {
    match fast_float2::parse::<f64, _>(text) {
        // Adding 0 turns -0 into 0.
        Ok(value) if (value as f32).is_finite() => Ok(value + 0.0),
        _ => refuse!("`{}` is not a finite number", excerpt(text).escape_debug(); "write it like -0.25 or 1e-06"),
    }
}

/// Appends a number as C's `%g` prints it: six significant digits, without trailing zeros.
pub fn push_general(out: &mut Vec<u8>, value: f64) {
    const SCALES: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
    // Adding this rounds to a whole number, ties to even, without a call into the C library.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let size = value.abs();
    let is_whole = f64::from(size as u32) == size;
    let mut decimals = if is_whole { 0 } else { SCALES.iter().filter(|&scale| size * scale < 1e5).count() };
    if decimals == SCALES.len() || size >= 999_999.5 {
        let scientific = format!("{value:.5e}");
        let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        let exponent: i32 = exponent.parse().unwrap_or(0);
        return out.extend(format!("{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.')).bytes());
    }
    // For single-precision values the product is exact, so this rounds as C does.
    let mut digits = (size * SCALES[decimals] + ROUNDER).to_bits() as u32;
    while decimals > 0 && digits.is_multiple_of(10) {
        (digits, decimals) = (digits / 10, decimals - 1);
    }
    // The text grows in a register, last character first.
    let (mut text, mut length) = (0u128, 0);
    let mut prepend = |letter: u8| (text, length) = (text << 8 | u128::from(letter), length + 1);
    for place in 0.. {
        if place == decimals && place > 0 {
            prepend(b'.');
        }
        prepend(b'0' + (digits % 10) as u8);
        digits /= 10;
        if digits == 0 && place >= decimals {
            break;
        }
    }
    if value < 0.0 {
        prepend(b'-');
    }
    let end = out.len() + length;
    out.extend_from_slice(&text.to_le_bytes());
    out.truncate(end);
}

pub fn general(value: f64) -> String {
    let mut bytes = Vec::new();
    push_general(&mut bytes, value);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Values one space apart, at full precision.
pub fn joined(values: &[f64]) -> String {
    values.iter().map(f64::to_string).collect::<Vec<_>>().join(" ")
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
}
