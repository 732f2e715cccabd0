//! One chart: series of points on two axes, laid out for an SVG template.

use minijinja::{Environment, context};
use serde::Serialize;
use std::sync::LazyLock;

const WIDTH: f64 = 460.0;
const LEFT: f64 = 58.0;
const RIGHT: f64 = WIDTH - 14.0;
const PLOT_HEIGHT: f64 = 250.0;
const LEGEND_LINE: f64 = 18.0;

/// Okabe and Ito's colours, safe for colour-blind readers. Shapes and dashes tell series apart in grey print.
const COLOURS: [&str; 7] = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"];
const SHAPES: [&str; 5] = [
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0Z",
    "M-3.6-3.6h7.2v7.2h-7.2Z",
    "M0-4.8L4.6 3.6H-4.6Z",
    "M0-5L5 0L0 5L-5 0Z",
    "M0 4.8L4.6-3.6H-4.6Z",
];
const CROSS: &str = "M-5-5L5 5M-5 5L5-5";
const DASHES: [&str; 4] = ["none", "6 3", "2 2", "8 3 2 3"];

pub static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    // The names' endings turn on escaping.
    templates.add_template("plot.xml", include_str!("templates/plot.svg")).expect("a fixed template");
    templates.add_template("page.html", include_str!("templates/page.html")).expect("a fixed template");
    templates
});

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Faint,
    Hollow,
    Solid,
    Ringed,
    Cross,
}

#[derive(Clone, Serialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub mark: Mark,
    /// What pointing at it shows on the page.
    pub key: Option<String>,
}

impl Point {
    pub fn new(x: f64, y: f64, mark: Mark) -> Self {
        Self { x, y, mark, key: None }
    }
}

#[derive(Clone, Default)]
pub struct Series {
    /// Series of one name share a legend entry; an empty name has none.
    pub name: String,
    pub style: usize,
    pub line: Vec<(f64, f64)>,
    pub points: Vec<Point>,
}

#[derive(Clone, Default)]
pub struct Axis {
    pub label: String,
    /// By default that of the data.
    pub range: Option<(f64, f64)>,
    pub whole_numbers: bool,
    /// Values are powers of ten.
    pub logarithmic: bool,
}

impl Axis {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    fn scale(&self, values: impl Iterator<Item = f64>, from: f64, to: f64) -> Scale {
        let (low, high) = self.range.or_else(|| span(values)).unwrap_or((0.0, 1.0));
        let margin = if high > low { 0.05 * (high - low) } else { 0.5 };
        Scale { low: low - margin, high: high + margin, from, to }
    }

    /// At 1, 2 or 5 times a power of ten.
    fn ticks(&self, scale: &Scale) -> Vec<(f64, String)> {
        let rough =
            ((scale.high - scale.low) / 7.0).max(if self.whole_numbers || self.logarithmic { 1.0 } else { 1e-9 });
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|factor| factor * power)
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * power);
        let decimals = |value: f64| (-value.log10().floor()).max(0.0) as usize;
        let label = |value: f64| {
            if self.logarithmic {
                format!("{:.*}", (-value).max(0.0) as usize, 10f64.powf(value))
            } else {
                format!("{value:.*}", decimals(step))
            }
        };
        ((scale.low / step).ceil() as i64..=(scale.high / step).floor() as i64)
            .map(|count| count as f64 * step)
            .map(|value| (scale.place(value), label(value)))
            .collect()
    }
}

pub fn span(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

struct Scale {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
}

impl Scale {
    fn place(&self, value: f64) -> f64 {
        (10.0 * (self.from + (value - self.low) / (self.high - self.low) * (self.to - self.from))).round() / 10.0
    }

    fn shows(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

pub struct Plot {
    /// Of its file.
    pub name: String,
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

impl Plot {
    /// The series that have a legend entry, each with its place; entries wrap into lines.
    fn legend(&self) -> Vec<(&Series, f64, f64)> {
        let (mut entries, mut x, mut y): (Vec<(&Series, f64, f64)>, f64, f64) = (Vec::new(), LEFT, 12.0);
        for series in self.series.iter().filter(|series| !series.name.is_empty()) {
            if entries.iter().all(|(known, ..)| known.name != series.name) {
                let width = 42.0 + 6.6 * series.name.chars().count() as f64;
                if x > LEFT && x + width > WIDTH {
                    (x, y) = (LEFT, y + LEGEND_LINE);
                }
                entries.push((series, x, y));
                x += width;
            }
        }
        entries
    }

    pub fn svg(&self) -> String {
        let legend = self.legend();
        let top = legend.last().map_or(12.0, |&(_, _, y)| y) + 14.0;
        let bottom = top + PLOT_HEIGHT;
        let all = || {
            self.series.iter().flat_map(|series| {
                series.points.iter().map(|point| (point.x, point.y)).chain(series.line.iter().copied())
            })
        };
        let (x, y) = (
            self.x.scale(all().map(|point| point.0), LEFT, RIGHT),
            self.y.scale(all().map(|point| point.1), bottom, top),
        );
        let look = |series: &Series| {
            let is_cross = series.points.first().is_some_and(|point| point.mark == Mark::Cross);
            let (colour, shape) = if is_cross {
                ("#000000", CROSS)
            } else {
                (COLOURS[series.style % COLOURS.len()], SHAPES[series.style % SHAPES.len()])
            };
            context! { colour, shape, dash => DASHES[series.style % DASHES.len()], has_line => !series.line.is_empty(), has_marks => !series.points.is_empty() }
        };
        let drawn = |series: &Series| {
            let line: Vec<String> =
                series.line.iter().map(|point| format!("{},{}", x.place(point.0), y.place(point.1))).collect();
            let visible = series.points.iter().filter(|point| x.shows(point.x) && y.shows(point.y));
            let points: Vec<Point> =
                visible.map(|point| Point { x: x.place(point.x), y: y.place(point.y), ..point.clone() }).collect();
            context! { look => look(series), line => line.join(" "), points => minijinja::value::Serde(points) }
        };
        let values = context! {
            name => self.name.clone(), caption => self.caption.clone(), width => WIDTH, height => bottom + 44.0, left => LEFT, right => RIGHT, top, bottom,
            x_label => self.x.label.clone(), y_label => self.y.label.clone(), x_ticks => self.x.ticks(&x), y_ticks => self.y.ticks(&y),
            legend => legend.iter().map(|&(series, x, y)| context! { name => series.name.clone(), x, y, look => look(series) }).collect::<Vec<_>>(),
            series => self.series.iter().map(drawn).collect::<Vec<_>>(),
        };
        TEMPLATES.get_template("plot.xml").and_then(|template| template.render(values)).expect("a fixed template")
    }
}
