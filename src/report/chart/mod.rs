//! This folder lays out a chart, and draws it as SVG and PDF. `figures` decides which charts a
//! report has.

mod axis;
mod drawing;
mod font;
pub mod pdf;
mod plot;
mod series;

pub use axis::{Axis, span};
pub use drawing::Drawing;
pub use plot::Plot;
pub use series::{DecodeLink, Marker, PlotPoint, PlotSeries};
