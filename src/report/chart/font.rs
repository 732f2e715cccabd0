//! This file holds the typeface that PDF figures embed. It is about as wide as Helvetica, so it
//! measures the text of SVG figures too.

use std::sync::LazyLock;
use ttf_parser::{Face, GlyphId};

pub const NAME: &str = "DejaVuSansCondensed";

pub static FACE: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans_condensed::regular(), 0).expect("a fixed font"));

/// For a letter that the font lacks, this is glyph 0, an empty box.
pub fn glyph(letter: char) -> u16 {
    FACE.glyph_index(letter).map_or(0, |glyph| glyph.0)
}

/// Gives a glyph's width as a share of the font's size.
pub fn advance(glyph: u16) -> f64 {
    f64::from(FACE.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0)) / f64::from(FACE.units_per_em())
}

pub fn width(text: &str, size: f64) -> f64 {
    size * text
        .chars()
        .map(|letter| advance(glyph(letter)))
        .sum::<f64>()
}
