//! Numbers as Moses reads and writes them.

use crate::error::{Result, excerpt, refuse};
use std::fmt;

pub fn finite(text: &str) -> Result<f64> {
    match fast_float2::parse::<f64, _>(text) {
        // Adding 0 turns -0 into 0.
        Ok(value) if (value as f32).is_finite() => Ok(value + 0.0),
        _ => refuse!("`{}` is not a finite number", excerpt(text); "write it like -0.25 or 1e-06"),
    }
}

/// Prints like C's `%g`: six significant digits, without trailing zeros.
pub struct General(pub f64);

impl fmt::Display for General {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.fract() == 0.0 && self.0.abs() < 1e6 {
            return write!(f, "{}", self.0 as i32);
        }
        let scientific = format!("{:.5e}", self.0);
        let Some((digits, Ok(exponent))) =
            scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>()))
        else {
            return f.write_str(&scientific);
        };
        match (exponent, scientific.parse::<f64>()) {
            (-4..=5, Ok(rounded)) => write!(f, "{rounded}"),
            _ => write!(f, "{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.')),
        }
    }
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
            (999999.7, "1e+06"),
        ];
        for (value, expected) in cases {
            assert_eq!(General(value).to_string(), expected);
        }
    }
}
