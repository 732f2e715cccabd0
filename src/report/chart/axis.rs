//! This file finds the range and the ticks of a chart's axis.

use super::drawing::tenths;

#[derive(Clone, Default)]
pub struct Axis {
    pub label: String,
    /// If no range is given, the axis spans the data.
    pub range: Option<(f64, f64)>,
    pub whole_numbers: bool,
    /// The values on a logarithmic axis are exponents of ten.
    pub logarithmic: bool,
}

/// Gives the lowest and the highest of these values, if there are any.
pub fn span(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// A scale maps the values from `low` to `high` linearly onto the places between `from` and `to`.
pub struct AxisScale {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
}

impl AxisScale {
    /// Maps the same values onto other places.
    pub fn onto(self, from: f64, to: f64) -> Self {
        Self { from, to, ..self }
    }

    pub fn place(&self, value: f64) -> f64 {
        let share = (value - self.low) / (self.high - self.low);
        tenths(self.from + share * (self.to - self.from))
    }

    pub fn shows(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

impl Axis {
    pub fn new(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..Self::default()
        }
    }

    /// Makes an axis for something that is counted, such as iterations.
    pub fn counting(label: &str) -> Self {
        Self {
            whole_numbers: true,
            ..Self::new(label)
        }
    }

    /// Maps the axis' range, with a margin at each end, onto the places from 0 to 1.
    pub(super) fn scale(&self, values: impl Iterator<Item = f64>) -> AxisScale {
        let (low, high) = self.range.or_else(|| span(values)).unwrap_or((0.0, 1.0));
        let margin = if high - low > 1e-6 {
            0.05 * (high - low)
        } else {
            0.5
        };
        AxisScale {
            low: low - margin,
            high: high + margin,
            from: 0.0,
            to: 1.0,
        }
    }

    /// Puts a value into words for a screen reader.
    pub(super) fn describe(&self, value: f64) -> String {
        if self.whole_numbers && value.fract() == 0.0 {
            format!("{} {value:.0}", self.label)
        } else {
            format!("{} {value:.2}", self.label)
        }
    }

    /// Gives the place and the text of each tick.
    pub(super) fn ticks(&self, scale: &AxisScale) -> Vec<(f64, String)> {
        let step = self.tick_step(scale);
        let first = (scale.low / step).ceil() as i64;
        let last = (scale.high / step).floor() as i64;
        let mut ticks = Vec::new();
        for count in first..=last {
            let value = count as f64 * step;
            let text = if self.logarithmic {
                let decimals = (-value).max(0.0) as usize;
                format!("{:.decimals$}", 10f64.powf(value))
            } else {
                let decimals = (-step.log10().floor()).max(0.0) as usize;
                format!("{value:.decimals$}")
            };
            ticks.push((scale.place(value), text.replace('-', "−")));
        }
        ticks
    }

    /// Ticks lie 1, 2 or 5 times a power of ten apart, so that there are at most seven.
    fn tick_step(&self, scale: &AxisScale) -> f64 {
        let min_step = if self.whole_numbers || self.logarithmic {
            1.0
        } else {
            1e-9
        };
        let rough = ((scale.high - scale.low) / 6.5).max(min_step);
        let power = 10f64.powf(rough.log10().floor());
        let steps = [power, 2.0 * power, 5.0 * power];
        let step = steps.into_iter().find(|&step| step >= rough);
        step.unwrap_or(10.0 * power)
    }
}
