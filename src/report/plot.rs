//! One chart: series of points on two axes, laid out for an SVG template.

use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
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

impl Series {
    /// With `mark` for its sample in the legend.
    fn look(&self, mark: Option<Mark>) -> Value {
        let (colour, shape) = match mark {
            Some(Mark::Cross) => ("#000000", CROSS),
            _ => (COLOURS[self.style % COLOURS.len()], SHAPES[self.style % SHAPES.len()]),
        };
        let dash = DASHES[self.style % DASHES.len()];
        context! { colour, shape, dash, has_line => !self.line.is_empty(), mark => Serde(mark) }
    }

    /// The mark that stands for the series.
    fn sample(&self) -> Option<Mark> {
        let first = self.points.first()?.mark;
        Some(if self.points.iter().all(|point| point.mark == first) && first != Mark::Ringed {
            first
        } else {
            Mark::Solid
        })
    }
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
        let margin = if high - low > 1e-6 { 0.05 * (high - low) } else { 0.5 };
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

#[derive(Clone, Default)]
pub struct Plot {
    /// Of its file.
    pub name: String,
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// What kinds of mark mean, for the legend.
    pub meanings: Vec<(Mark, &'static str)>,
}

impl Plot {
    /// What `shows` leaves out has no entry. Entries wrap into lines; the last one's height is given too.
    fn legend(&self, shows: impl Fn(&Point) -> bool) -> (Vec<Value>, f64) {
        let is_drawn = |series: &&Series| series.points.is_empty() || series.points.iter().any(&shows);
        let mut looks: IndexMap<&str, Value> = IndexMap::new();
        for series in self.series.iter().filter(|series| !series.name.is_empty()).filter(is_drawn) {
            looks.entry(&series.name).or_insert_with(|| series.look(series.sample()));
        }
        for &(mark, meaning) in &self.meanings {
            if self.series.iter().flat_map(|series| &series.points).any(|point| point.mark == mark && shows(point)) {
                let colour = if mark == Mark::Hollow { "#555555" } else { COLOURS[0] };
                looks.insert(meaning, context! { colour, shape => SHAPES[0], mark => Serde(mark) });
            }
        }
        let (mut x, mut y) = (LEFT, 12.0);
        let place = |(name, look): (&str, Value)| {
            let width = 38.0 + name.chars().map(|letter| if letter.is_uppercase() { 8.5 } else { 6.0 }).sum::<f64>();
            if x > LEFT && x + width > WIDTH + 8.0 {
                (x, y) = (LEFT, y + LEGEND_LINE);
            }
            x += width;
            context! { name => name.to_owned(), x => x - width, y, look }
        };
        (looks.into_iter().map(place).collect(), y)
    }

    pub fn svg(&self) -> String {
        let all = || {
            self.series.iter().flat_map(|series| {
                series.points.iter().map(|point| (point.x, point.y)).chain(series.line.iter().copied())
            })
        };
        let (x, y) =
            (self.x.scale(all().map(|point| point.0), LEFT, RIGHT), self.y.scale(all().map(|point| point.1), 0.0, 1.0));
        let shows = |point: &Point| x.shows(point.x) && y.shows(point.y);
        let (legend, legend_end) = self.legend(shows);
        let (top, bottom) = (legend_end + 14.0, legend_end + 14.0 + PLOT_HEIGHT);
        let y = Scale { from: bottom, to: top, ..y };
        let drawn = |series: &Series| {
            let line: Vec<String> =
                series.line.iter().map(|point| format!("{},{}", x.place(point.0), y.place(point.1))).collect();
            let visible = series.points.iter().filter(|point| shows(point));
            let points: Vec<Point> =
                visible.map(|point| Point { x: x.place(point.x), y: y.place(point.y), ..point.clone() }).collect();
            context! { look => series.look(series.sample()), line => line.join(" "), points => Serde(points) }
        };
        let values = context! {
            name => self.name.clone(), caption => self.caption.clone(), legend,
            width => WIDTH, height => bottom + 44.0, left => LEFT, right => RIGHT, top, bottom,
            x_label => self.x.label.clone(), x_ticks => self.x.ticks(&x),
            y_label => self.y.label.clone(), y_ticks => self.y.ticks(&y),
            series => self.series.iter().map(drawn).collect::<Vec<_>>(),
        };
        let svg = TEMPLATES.get_template("plot.xml").and_then(|template| template.render(values));
        // XML cannot hold control characters, even escaped.
        svg.expect("a fixed template").replace(|letter: char| letter.is_control() && letter != '\n', " ")
    }
}
