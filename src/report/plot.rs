//! One chart: series of points on two axes, laid out as a drawing.

use super::drawing::{Anchor, Area, Drawing, Label, Outline, Position, Shape, Symbol};
use super::font;
use indexmap::IndexMap;

/// In a paper's column, text of these sizes is then between 7 and 8 points.
const WIDTH: f64 = 400.0;
const TEXT_SIZE: f64 = 13.0;
const TITLE_SIZE: f64 = 14.0;
const RIGHT: f64 = WIDTH - 14.0;
const PLOT_HEIGHT: f64 = 230.0;
const LEGEND_LEFT: f64 = 20.0;
const LEGEND_LINE: f64 = 19.0;

/// Okabe and Ito's colours, safe for colour-blind readers. Shapes and dashes tell series apart in
/// grey print.
const COLOURS: [&str; 7] = [
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", BLACK,
];
const BLACK: &str = "#000000";
const GREY: &str = "#555555";
const GRID_COLOUR: &str = "#E6E6E6";
/// The first, which has no corners, is a circle.
const CORNERS: [&[Position]; 5] = [
    &[],
    &[(-4.0, -4.0), (4.0, -4.0), (4.0, 4.0), (-4.0, 4.0)],
    &[(0.0, -5.6), (5.3, 4.0), (-5.3, 4.0)],
    &[(0.0, -5.6), (5.6, 0.0), (0.0, 5.6), (-5.6, 0.0)],
    &[(0.0, 5.6), (5.3, -4.0), (-5.3, -4.0)],
];
const DASHES: [&[f64]; 4] = [&[], &[6.0, 3.0], &[2.0, 2.0], &[8.0, 3.0, 2.0, 3.0]];

/// In the order of drawing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Faint,
    Hollow,
    Cross,
    Solid,
    Ringed,
}

impl Mark {
    fn shapes(self, style: usize, colour: &'static str) -> Vec<Shape> {
        let outline = |scale: f64| match CORNERS[style % CORNERS.len()] {
            [] => Outline::Circle(tenths(4.5 * scale)),
            corners => Outline::Polygon(
                corners
                    .iter()
                    .map(|(x, y)| (tenths(x * scale), tenths(y * scale)))
                    .collect(),
            ),
        };
        let diagonal =
            |rise: f64| Shape::stroked(Outline::Line(vec![(-5.0, -rise), (5.0, rise)]), BLACK, 2.0);
        match self {
            Self::Faint => vec![Shape {
                is_faint: true,
                ..Shape::filled(Outline::Circle(2.0), colour)
            }],
            Self::Hollow => vec![Shape::stroked(outline(0.7), colour, 1.0)],
            Self::Cross => vec![diagonal(5.0), diagonal(-5.0)],
            Self::Solid => vec![Shape::filled(outline(1.0), colour)],
            Self::Ringed => vec![
                Shape::stroked(Outline::Circle(8.0), BLACK, 1.0),
                Shape::filled(outline(1.0), colour),
            ],
        }
    }
}

#[derive(Clone)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub mark: Mark,
    /// If it stands for a decode: that decode's key in the page's script, and its name for people.
    pub decode: Option<(String, String)>,
}

impl Point {
    pub fn new(x: f64, y: f64, mark: Mark) -> Self {
        Self {
            x,
            y,
            mark,
            decode: None,
        }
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
    fn colour(&self) -> &'static str {
        COLOURS[self.style % COLOURS.len()]
    }

    fn line_through(&self, places: Vec<Position>) -> Shape {
        Shape {
            dashes: DASHES[self.style % DASHES.len()],
            ..Shape::stroked(Outline::Line(places), self.colour(), 1.5)
        }
    }

    /// Its entry in the legend.
    fn sample_shapes(&self) -> Vec<Shape> {
        let line =
            (!self.line.is_empty()).then(|| self.line_through(vec![(-11.0, 0.0), (11.0, 0.0)]));
        line.into_iter()
            .chain(
                self.sample()
                    .into_iter()
                    .flat_map(|mark| mark.shapes(self.style, self.colour())),
            )
            .collect()
    }

    /// The mark that stands for the series.
    fn sample(&self) -> Option<Mark> {
        let marks = || self.points.iter().map(|point| point.mark);
        marks()
            .filter(|&mark| mark != Mark::Ringed)
            .max()
            .or(marks().next().map(|_| Mark::Solid))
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
        Self {
            label: label.into(),
            ..Self::default()
        }
    }

    /// Onto 0 to 1.
    fn scale(&self, values: impl Iterator<Item = f64>) -> Scale {
        let (low, high) = self.range.or_else(|| span(values)).unwrap_or((0.0, 1.0));
        let margin = if high - low > 1e-6 {
            0.05 * (high - low)
        } else {
            0.5
        };
        Scale {
            low: low - margin,
            high: high + margin,
            from: 0.0,
            to: 1.0,
        }
    }

    /// For a screen reader.
    fn describe(&self, value: f64) -> String {
        let decimals = if self.whole_numbers && value.fract() == 0.0 {
            0
        } else {
            2
        };
        format!("{} {value:.decimals$}", self.label)
    }

    /// At 1, 2 or 5 times a power of ten.
    fn ticks(&self, scale: &Scale) -> Vec<(f64, String)> {
        let rough =
            ((scale.high - scale.low) / 6.5).max(if self.whole_numbers || self.logarithmic {
                1.0
            } else {
                1e-9
            });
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
            .map(|value| (scale.place(value), label(value).replace('-', "−")))
            .collect()
    }
}

pub fn span(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

struct Scale {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
}

/// More digits would only lengthen the files.
fn tenths(length: f64) -> f64 {
    (10.0 * length).round() / 10.0
}

/// `size`, or a smaller one if the text needs it to fit.
fn size_to_fit(text: &str, size: f64, room: f64) -> f64 {
    tenths(size.min(room / font::width(text, 1.0)))
}

impl Scale {
    fn place(&self, value: f64) -> f64 {
        tenths(self.from + (value - self.low) / (self.high - self.low) * (self.to - self.from))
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
    fn scales(&self) -> (Scale, Scale) {
        let all = || {
            self.series.iter().flat_map(|series| {
                series
                    .points
                    .iter()
                    .map(|point| (point.x, point.y))
                    .chain(series.line.iter().copied())
            })
        };
        (
            self.x.scale(all().map(|point| point.0)),
            self.y.scale(all().map(|point| point.1)),
        )
    }

    /// The points within the axes' ranges.
    pub fn visible(&self) -> Vec<(&Series, &Point)> {
        let (x, y) = self.scales();
        let all = self
            .series
            .iter()
            .flat_map(|series| series.points.iter().map(move |point| (series, point)));
        all.filter(|(_, point)| x.shows(point.x) && y.shows(point.y))
            .collect()
    }

    /// An entry for each name and meaning that is in view. Entries wrap into lines.
    fn legend(&self, visible: &[(&Series, &Point)]) -> (Vec<Symbol>, Vec<Label>) {
        let is_drawn = |series: &&Series| {
            series.points.is_empty() || visible.iter().any(|(own, _)| own.name == series.name)
        };
        let mut entries: IndexMap<&str, Vec<Shape>> = IndexMap::new();
        for series in self
            .series
            .iter()
            .filter(|series| !series.name.is_empty())
            .filter(is_drawn)
        {
            entries
                .entry(&series.name)
                .or_insert_with(|| series.sample_shapes());
        }
        let is_one_colour = visible
            .iter()
            .all(|(series, point)| series.style == 0 || point.decode.is_none());
        for &(mark, meaning) in &self.meanings {
            if visible.iter().any(|(_, point)| point.mark == mark) {
                entries.insert(
                    meaning,
                    mark.shapes(0, if is_one_colour { COLOURS[0] } else { GREY }),
                );
            }
        }
        let mut x = LEGEND_LEFT;
        let mut y = 12.0;
        let place = |(name, shapes): (&str, Vec<Shape>)| {
            const SAMPLE: f64 = 26.0;
            let size = size_to_fit(name, TEXT_SIZE, RIGHT - LEGEND_LEFT - SAMPLE);
            let width = SAMPLE + font::width(name, size).ceil();
            if x > LEGEND_LEFT && x + width > RIGHT {
                x = LEGEND_LEFT;
                y = y + LEGEND_LINE;
            }
            let label = Label::new((x + SAMPLE, y + 4.5), name, size, Anchor::Start);
            let sample = Symbol {
                at: (x + 11.0, y),
                shapes,
                ..Symbol::default()
            };
            x += width + 10.0;
            (sample, label)
        };
        entries.into_iter().map(place).unzip()
    }

    fn symbol(&self, series: &Series, point: &Point, at: Position) -> Symbol {
        let (key, name) = point.decode.clone().unzip();
        let name = name.or_else(|| (!series.name.is_empty()).then(|| series.name.clone()));
        Symbol {
            at,
            shapes: point.mark.shapes(series.style, series.colour()),
            name: name.map(|name| {
                format!(
                    "{name}: {}, {}",
                    self.x.describe(point.x),
                    self.y.describe(point.y)
                )
            }),
            key,
            is_minor: point.mark == Mark::Hollow,
        }
    }

    /// The grid, with the ticks' labels and the axes' titles.
    fn axes(&self, x: &Scale, y: &Scale, area: Area) -> (Vec<Shape>, Vec<Label>) {
        let Area {
            left,
            top,
            right,
            bottom,
        } = area;
        let rule = |places: &[Position], colour| {
            Shape::stroked(Outline::Line(places.to_vec()), colour, 1.0)
        };
        let mut grid = Vec::new();
        let mut labels = Vec::new();
        for (place, text) in self.x.ticks(x) {
            let within = place.min(tenths(WIDTH - 1.0 - font::width(&text, TEXT_SIZE) / 2.0));
            grid.push(rule(&[(place, top), (place, bottom + 4.0)], GRID_COLOUR));
            labels.push(Label::new(
                (within, bottom + 18.0),
                &text,
                TEXT_SIZE,
                Anchor::Middle,
            ));
        }
        for (place, text) in self.y.ticks(y) {
            grid.push(rule(&[(left - 4.0, place), (right, place)], GRID_COLOUR));
            labels.push(Label::new(
                (left - 7.0, tenths(place + 4.5)),
                &text,
                TEXT_SIZE,
                Anchor::End,
            ));
        }
        grid.push(rule(&[(left, top), (left, bottom), (right, bottom)], GREY));
        let title = |axis: &Axis, at, room| {
            Label::new(
                at,
                &axis.label,
                size_to_fit(&axis.label, TITLE_SIZE, room),
                Anchor::Middle,
            )
        };
        labels.push(title(
            &self.x,
            ((left + right) / 2.0, bottom + 38.0),
            right - left,
        ));
        labels.push(Label {
            reads_upwards: true,
            ..title(&self.y, (14.0, (top + bottom) / 2.0), PLOT_HEIGHT)
        });
        (grid, labels)
    }

    pub fn drawing(&self) -> Drawing {
        let (x, y) = self.scales();
        let mut visible = self.visible();
        let widest_tick = self
            .y
            .ticks(&y)
            .iter()
            .map(|(_, text)| font::width(text, TEXT_SIZE))
            .fold(20.0, f64::max);
        let left = 31.0 + widest_tick.ceil();
        let (mut symbols, legend) = self.legend(&visible);
        let top = symbols.last().map_or(12.0, |sample| sample.at.1) + 14.0;
        let area = Area {
            left,
            top,
            right: RIGHT,
            bottom: top + PLOT_HEIGHT,
        };
        let x = Scale {
            from: left,
            to: RIGHT,
            ..x
        };
        let y = Scale {
            from: area.bottom,
            to: top,
            ..y
        };
        let (grid, mut labels) = self.axes(&x, &y, area);
        labels.extend(legend);
        let place = |(across, up): (f64, f64)| (x.place(across), y.place(up));
        let lines = self.series.iter().filter(|series| !series.line.is_empty());
        let lines = lines
            .map(|series| series.line_through(series.line.iter().copied().map(place).collect()))
            .collect();
        visible.sort_by_key(|(_, point)| point.mark);
        symbols.extend(
            visible
                .into_iter()
                .map(|(series, point)| self.symbol(series, point, place((point.x, point.y)))),
        );
        let name = self.name.clone();
        let caption = self.caption.clone();
        Drawing {
            name,
            caption,
            width: WIDTH,
            height: area.bottom + 45.0,
            area,
            grid,
            lines,
            symbols,
            labels,
        }
    }
}
