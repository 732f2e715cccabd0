//! A drawing holds a figure as shapes and text at fixed places. Both its SVG and its PDF are made
//! from that.

use crate::report::templates;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

/// A position counts pixels to the right and down.
pub type Position = (f64, f64);

/// Rounds a length to a tenth of a pixel, since more digits would only lengthen the files.
pub fn tenths(length: f64) -> f64 {
    (10.0 * length).round() / 10.0
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outline {
    /// The circle has this radius, and lies around the origin.
    Circle(f64),
    Polygon(Vec<Position>),
    Line(Vec<Position>),
}

#[derive(Serialize)]
pub struct Shape {
    pub outline: Outline,
    /// A colour is written as in `#0072B2`.
    pub colour: &'static str,
    /// The outline is drawn with this width. A shape without a width is filled.
    pub stroke: Option<f64>,
    pub dashes: &'static [f64],
    pub is_faint: bool,
}

impl Shape {
    pub const FAINT_OPACITY: f64 = 0.35;

    pub fn filled(outline: Outline, colour: &'static str) -> Self {
        Self {
            outline,
            colour,
            stroke: None,
            dashes: &[],
            is_faint: false,
        }
    }

    pub fn stroked(outline: Outline, colour: &'static str, width: f64) -> Self {
        Self {
            stroke: Some(width),
            ..Self::filled(outline, colour)
        }
    }
}

/// A symbol is a marker or a sample in the legend. Its shapes are drawn around one place.
#[derive(Default, Serialize)]
pub struct PlacedSymbol {
    pub at: Position,
    pub shapes: Vec<Shape>,
    /// A screen reader says this name.
    pub name: Option<String>,
    /// The page's script knows the symbol's decode by this key.
    pub key: Option<String>,
    /// On the page, the Tab key passes a minor symbol by.
    pub is_minor: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TextAnchor {
    Start,
    Middle,
    End,
}

#[derive(Serialize)]
pub struct Label {
    pub at: Position,
    pub text: String,
    pub size: f64,
    pub anchor: TextAnchor,
    pub reads_upwards: bool,
}

impl Label {
    pub const COLOUR: &str = "#222222";

    pub fn new(at: Position, text: &str, size: f64, anchor: TextAnchor) -> Self {
        Self {
            at,
            text: text.replace(char::is_control, " "),
            size,
            anchor,
            reads_upwards: false,
        }
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

/// The parts of a drawing are drawn in the order of its fields.
#[derive(Serialize)]
pub struct Drawing {
    pub name: String,
    pub caption: String,
    pub width: f64,
    pub height: f64,
    /// This is the area between the axes.
    pub area: Area,
    pub grid: Vec<Shape>,
    /// These lines are cut off at the edge of `area`.
    pub lines: Vec<Shape>,
    pub symbols: Vec<PlacedSymbol>,
    pub labels: Vec<Label>,
}

impl Drawing {
    pub fn svg(&self) -> String {
        let values =
            context! { figure => Serde(self), ink => Label::COLOUR, faint => Shape::FAINT_OPACITY };
        // XML cannot hold control characters, even escaped.
        templates::render("figure.xml", values)
            .replace(|letter: char| letter.is_control() && letter != '\n', " ")
    }
}
