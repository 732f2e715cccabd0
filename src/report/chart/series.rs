//! This file defines the series of a chart, and how their points and lines look.

use super::drawing::{Outline, Position, Shape, tenths};

/// Okabe and Ito's colours are safe for colour-blind readers. Shapes and dashes tell the series
/// apart in grey print.
pub const COLOURS: [&str; 7] = [
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", BLACK,
];
const BLACK: &str = "#000000";
/// Each style's marker has these corners. The first has none, and is a circle.
const CORNERS: [&[Position]; 5] = [
    &[],
    &[(-4.0, -4.0), (4.0, -4.0), (4.0, 4.0), (-4.0, 4.0)],
    &[(0.0, -5.6), (5.3, 4.0), (-5.3, 4.0)],
    &[(0.0, -5.6), (5.6, 0.0), (0.0, 5.6), (-5.6, 0.0)],
    &[(0.0, 5.6), (5.3, -4.0), (-5.3, -4.0)],
];
const DASHES: [&[f64]; 4] = [&[], &[6.0, 3.0], &[2.0, 2.0], &[8.0, 3.0, 2.0, 3.0]];

/// A marker says how a point is drawn. The later kinds are drawn over the earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marker {
    Faint,
    Hollow,
    Cross,
    Solid,
    Ringed,
}

impl Marker {
    pub(super) fn shapes(self, style: usize, colour: &'static str) -> Vec<Shape> {
        let diagonal =
            |rise: f64| Shape::stroked(Outline::Line(vec![(-5.0, -rise), (5.0, rise)]), BLACK, 2.0);
        match self {
            Self::Faint => vec![Shape {
                is_faint: true,
                ..Shape::filled(Outline::Circle(2.0), colour)
            }],
            Self::Hollow => vec![Shape::stroked(outline(style, 0.7), colour, 1.0)],
            Self::Cross => vec![diagonal(5.0), diagonal(-5.0)],
            Self::Solid => vec![Shape::filled(outline(style, 1.0), colour)],
            Self::Ringed => vec![
                Shape::stroked(Outline::Circle(8.0), BLACK, 1.0),
                Shape::filled(outline(style, 1.0), colour),
            ],
        }
    }
}

/// Redraws a marker for an estimate, with a dotted edge and a pale fill. A ring stays as it is.
pub(super) fn as_estimate(mut shapes: Vec<Shape>) -> Vec<Shape> {
    let Some(body) = shapes.pop() else {
        return shapes;
    };
    let edge = Shape {
        dashes: &[1.8, 1.4],
        ..Shape::stroked(body.outline.clone(), body.colour, 1.2)
    };
    if body.stroke.is_none() {
        shapes.push(Shape {
            is_faint: true,
            ..body
        });
    }
    shapes.push(edge);
    shapes
}

fn outline(style: usize, scale: f64) -> Outline {
    let corners = CORNERS[style % CORNERS.len()];
    if corners.is_empty() {
        return Outline::Circle(tenths(4.5 * scale));
    }
    let scaled = corners
        .iter()
        .map(|(x, y)| (tenths(x * scale), tenths(y * scale)));
    Outline::Polygon(scaled.collect())
}

/// A link ties a point to its decode, so that a reader of the page can pick the decode.
#[derive(Clone, Default)]
pub struct DecodeLink {
    /// The page's script knows the decode by this key.
    pub key: String,
    /// People know the decode by this name.
    pub name: String,
}

#[derive(Clone)]
pub struct PlotPoint {
    pub x: f64,
    pub y: f64,
    pub marker: Marker,
    pub decode: Option<DecodeLink>,
    /// The point rests on weights that were not decoded.
    pub is_estimated: bool,
    /// Bars reach this far to either side of the point, along the x axis and along the y axis.
    pub margins: [f64; 2],
}

impl PlotPoint {
    pub fn new(x: f64, y: f64, marker: Marker) -> Self {
        Self {
            x,
            y,
            marker,
            decode: None,
            is_estimated: false,
            margins: [0.0; 2],
        }
    }

    /// Gives the two ends of each of the point's bars.
    pub(super) fn bars(&self) -> Vec<[(f64, f64); 2]> {
        let [across, up] = self.margins;
        let mut bars = Vec::new();
        if across > 0.0 {
            bars.push([(self.x - across, self.y), (self.x + across, self.y)]);
        }
        if up > 0.0 {
            bars.push([(self.x, self.y - up), (self.x, self.y + up)]);
        }
        bars
    }
}

#[derive(Clone, Default)]
pub struct PlotSeries {
    /// Series of one name share an entry in the legend. A series with an empty name has none.
    pub name: String,
    /// This number picks the colour, the shape of the markers and the dashes of the line.
    pub style: usize,
    pub line: Vec<(f64, f64)>,
    pub points: Vec<PlotPoint>,
}

impl PlotSeries {
    fn colour(&self) -> &'static str {
        COLOURS[self.style % COLOURS.len()]
    }

    pub(super) fn marker_shapes(&self, marker: Marker) -> Vec<Shape> {
        marker.shapes(self.style, self.colour())
    }

    pub(super) fn line_through(&self, places: Vec<Position>) -> Shape {
        Shape {
            dashes: DASHES[self.style % DASHES.len()],
            ..Shape::stroked(Outline::Line(places), self.colour(), 1.5)
        }
    }

    /// Draws an interval. All but the selected point's are faint, since they overlap.
    pub(super) fn bar_through(&self, places: Vec<Position>, marker: Marker) -> Shape {
        Shape {
            is_faint: marker != Marker::Ringed,
            ..Shape::stroked(Outline::Line(places), self.colour(), 1.0)
        }
    }

    /// Draws the sample of the series in the legend. It never uses `Marker::Ringed`, since the
    /// legend explains that marker in an entry of its own.
    pub(super) fn sample_shapes(&self) -> Vec<Shape> {
        let mut shapes = Vec::new();
        if !self.line.is_empty() {
            shapes.push(self.line_through(vec![(-11.0, 0.0), (11.0, 0.0)]));
        }
        if !self.points.is_empty() {
            let markers = self.points.iter().map(|point| point.marker);
            let boldest = markers.filter(|&marker| marker != Marker::Ringed).max();
            shapes.extend(self.marker_shapes(boldest.unwrap_or(Marker::Solid)));
        }
        shapes
    }
}
