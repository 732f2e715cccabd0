//! A figure as shapes and text at fixed places, from which both its SVG and its PDF are made.

use super::templates;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

/// In pixels, to the right and down.
pub type Position = (f64, f64);

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outline {
    /// With this radius, around the origin.
    Circle(f64),
    Polygon(Vec<Position>),
    Line(Vec<Position>),
}

#[derive(Serialize)]
pub struct Shape {
    pub outline: Outline,
    /// As in `#0072B2`.
    pub colour: &'static str,
    /// The width of its outline. A shape without one is filled.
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

/// Shapes around one place.
#[derive(Default, Serialize)]
pub struct Symbol {
    pub at: Position,
    pub shapes: Vec<Shape>,
    /// What a screen reader says.
    pub name: Option<String>,
    /// The decode that it stands for, in the page's script.
    pub key: Option<String>,
    /// Whether Tab passes it by on the page.
    pub is_minor: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Serialize)]
pub struct Label {
    pub at: Position,
    pub text: String,
    pub size: f64,
    pub anchor: Anchor,
    pub reads_upwards: bool,
}

impl Label {
    pub const COLOUR: &str = "#222222";

    pub fn new(at: Position, text: &str, size: f64, anchor: Anchor) -> Self {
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

/// Its parts are drawn in the order of the fields.
#[derive(Serialize)]
pub struct Drawing {
    pub name: String,
    pub caption: String,
    pub width: f64,
    pub height: f64,
    /// Between the axes.
    pub area: Area,
    pub grid: Vec<Shape>,
    /// Cut off at the edge of `area`.
    pub lines: Vec<Shape>,
    pub symbols: Vec<Symbol>,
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
