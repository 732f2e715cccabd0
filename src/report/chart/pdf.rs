//! This file writes a drawing as a PDF that is as wide as a column of an ACL paper, and embeds the
//! letters that it uses.

use super::drawing::{Area, Drawing, Label, Outline, Position, Shape, TextAnchor};
use super::font;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};
use std::collections::BTreeSet;
use std::io::Write;
use subsetter::GlyphRemapper;

/// The page is 7.7 cm wide, which is this many of PDF's points.
const PAGE_WIDTH: f64 = 218.0;
const FONT: Name = Name(b"F");
const FAINT: Name = Name(b"Faint");
const GLYPH_ORDER: SystemInfo = SystemInfo {
    registry: Str(b"Adobe"),
    ordering: Str(b"Identity"),
    supplement: 0,
};

/// This holds the letters of a drawing, and the numbers of their glyphs in the embedded font.
struct Letters {
    used: BTreeSet<char>,
    numbers: GlyphRemapper,
}

impl Letters {
    fn of(drawing: &Drawing) -> Self {
        let used: BTreeSet<char> = drawing
            .labels
            .iter()
            .flat_map(|label| label.text.chars())
            .collect();
        let glyphs: Vec<u16> = used.iter().copied().map(font::glyph).collect();
        Self {
            used,
            numbers: GlyphRemapper::new_from_glyphs(&glyphs),
        }
    }

    fn number(&self, letter: char) -> u16 {
        self.numbers
            .get(font::glyph(letter))
            .expect("a letter of the drawing")
    }

    /// PDF tells the subsets of one font apart by six capitals before its name.
    fn font_name(&self) -> String {
        let hash = xxhash_rust::xxh3::xxh3_64(String::from_iter(&self.used).as_bytes());
        let tag: String = hash.to_le_bytes()[..6]
            .iter()
            .map(|byte| char::from(b'A' + byte % 26))
            .collect();
        format!("{tag}+{}", font::NAME)
    }

    /// Writes the subset of the font into the file, and gives the reference to it.
    fn embed(&self, pdf: &mut Pdf, next: &mut Ref) -> Ref {
        let [whole, glyphs, descriptor, file, meanings] = std::array::from_fn(|_| next.bump());
        let face = &*font::FACE;
        let name = self.font_name();
        let name = Name(name.as_bytes());
        pdf.type0_font(whole)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(meanings);
        pdf.cid_font(glyphs)
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(GLYPH_ORDER)
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(
                0,
                self.numbers
                    .remapped_gids()
                    .map(|glyph| 1e3 * font::advance(glyph) as f32),
            );
        let scaled = |units: i16| 1e3 * f32::from(units) / f32::from(face.units_per_em());
        let bounds = face.global_bounding_box();
        pdf.font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(
                scaled(bounds.x_min),
                scaled(bounds.y_min),
                scaled(bounds.x_max),
                scaled(bounds.y_max),
            ))
            .italic_angle(0.0)
            .ascent(scaled(face.ascender()))
            .descent(scaled(face.descender()))
            .cap_height(scaled(face.ascender()))
            .stem_v(80.0)
            .font_file2(file);
        let subset =
            subsetter::subset(face.raw_face().data, 0, &self.numbers).expect("a fixed font");
        pdf.stream(file, &deflated(&subset))
            .filter(Filter::FlateDecode)
            .pair(Name(b"Length1"), subset.len() as i32);
        let mut letters = UnicodeCmap::new(Name(b"Letters"), GLYPH_ORDER);
        for &letter in self.used.iter().filter(|&&letter| font::glyph(letter) != 0) {
            letters.pair(self.number(letter), letter);
        }
        pdf.cmap(meanings, &letters.finish());
        whole
    }
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("into memory")
}

/// Reads the red, green and blue of a colour such as `#0072B2`.
fn channels(colour: &str) -> [f32; 3] {
    [1, 3, 5].map(|at| {
        f32::from(u8::from_str_radix(&colour[at..at + 2], 16).expect("a fixed colour")) / 255.0
    })
}

fn trace(content: &mut Content, outline: &Outline) {
    /// A cubic curve follows a quarter of a unit circle if its control points lie this far from
    /// its ends.
    const QUARTER_CIRCLE: f32 = 0.5523;
    match outline {
        Outline::Circle(radius) => {
            let mut x = *radius as f32;
            let mut y = 0.0;
            content.move_to(x, y);
            for _ in 0..4 {
                let along_x = QUARTER_CIRCLE * x;
                let along_y = QUARTER_CIRCLE * y;
                content.cubic_to(x - along_y, y + along_x, along_x - y, x + along_y, -y, x);
                // The next quarter starts a right angle further on.
                std::mem::swap(&mut x, &mut y);
                x = -x;
            }
        }
        Outline::Polygon(corners) | Outline::Line(corners) => {
            for (at, &(x, y)) in corners.iter().enumerate() {
                if at == 0 {
                    content.move_to(x as f32, y as f32);
                } else {
                    content.line_to(x as f32, y as f32);
                }
            }
        }
    }
    if !matches!(outline, Outline::Line(_)) {
        content.close_path();
    }
}

fn draw(content: &mut Content, shape: &Shape, (x, y): Position) {
    let [red, green, blue] = channels(shape.colour);
    content
        .save_state()
        .transform([1.0, 0.0, 0.0, 1.0, x as f32, y as f32]);
    if shape.is_faint {
        content.set_parameters(FAINT);
    }
    if let Some(width) = shape.stroke {
        content
            .set_stroke_rgb(red, green, blue)
            .set_line_width(width as f32);
        content.set_dash_pattern(shape.dashes.iter().map(|&length| length as f32), 0.0);
        trace(content, &shape.outline);
        content.stroke();
    } else {
        trace(content.set_fill_rgb(red, green, blue), &shape.outline);
        content.fill_nonzero();
    }
    content.restore_state();
}

fn write_label(content: &mut Content, label: &Label, letters: &Letters) {
    let share_before = match label.anchor {
        TextAnchor::Start => 0.0,
        TextAnchor::Middle => 0.5,
        TextAnchor::End => 1.0,
    };
    let before = share_before * font::width(&label.text, label.size);
    let (x, y) = label.at;
    // The page is flipped so that positions count down, and this flips the letters back.
    let place = if label.reads_upwards {
        [0.0, -1.0, -1.0, 0.0, x, y + before]
    } else {
        [1.0, 0.0, 0.0, -1.0, x - before, y]
    };
    let glyphs: Vec<u8> = label
        .text
        .chars()
        .flat_map(|letter| letters.number(letter).to_be_bytes())
        .collect();
    content
        .begin_text()
        .set_font(FONT, label.size as f32)
        .set_text_matrix(place.map(|entry| entry as f32));
    content.show(Str(&glyphs)).end_text();
}

fn page_content(drawing: &Drawing, letters: &Letters, scale: f64) -> Content {
    let mut content = Content::new();
    let Area {
        left,
        top,
        right,
        bottom,
    } = drawing.area;
    // A drawing's positions count down from the top, and PDF's count up, so the page is flipped.
    // The miter limit, which cuts off sharp corners, is set to SVG's default.
    content.transform(
        [scale, 0.0, 0.0, -scale, 0.0, scale * drawing.height].map(|entry| entry as f32),
    );
    content.set_miter_limit(4.0);
    for shape in &drawing.grid {
        draw(&mut content, shape, (0.0, 0.0));
    }
    content.save_state().rect(
        left as f32,
        top as f32,
        (right - left) as f32,
        (bottom - top) as f32,
    );
    content.clip_nonzero().end_path();
    for shape in &drawing.lines {
        draw(&mut content, shape, (0.0, 0.0));
    }
    content.restore_state();
    for symbol in &drawing.symbols {
        for shape in &symbol.shapes {
            draw(&mut content, shape, symbol.at);
        }
    }
    let [red, green, blue] = channels(Label::COLOUR);
    content.set_fill_rgb(red, green, blue);
    for label in &drawing.labels {
        write_label(&mut content, label, letters);
    }
    content
}

/// Lists the letters that the font lacks, which `render` draws as empty boxes.
pub fn missing_letters(drawing: &Drawing) -> impl Iterator<Item = char> {
    drawing
        .labels
        .iter()
        .flat_map(|label| label.text.chars())
        .filter(|&letter| font::glyph(letter) == 0)
}

pub fn render(drawing: &Drawing) -> Vec<u8> {
    let mut pdf = Pdf::new();
    let mut next = Ref::new(1);
    let [catalog, pages, only_page, content, faint] = std::array::from_fn(|_| next.bump());
    let letters = Letters::of(drawing);
    let scale = PAGE_WIDTH / drawing.width;
    // pdfTeX warns of any later version.
    pdf.set_version(1, 5);
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([only_page]).count(1);
    pdf.ext_graphics(faint)
        .stroking_alpha(Shape::FAINT_OPACITY as f32)
        .non_stroking_alpha(Shape::FAINT_OPACITY as f32);
    pdf.stream(
        content,
        &deflated(&page_content(drawing, &letters, scale).finish()),
    )
    .filter(Filter::FlateDecode);
    let font = letters.embed(&mut pdf, &mut next);
    let mut page = pdf.page(only_page);
    page.parent(pages).contents(content);
    page.media_box(Rect::new(
        0.0,
        0.0,
        PAGE_WIDTH as f32,
        (scale * drawing.height) as f32,
    ));
    let mut resources = page.resources();
    resources.fonts().pair(FONT, font);
    resources.ext_g_states().pair(FAINT, faint);
    resources.finish();
    page.finish();
    pdf.finish()
}
