//! A plot is a chart with series of points on two axes. This file lays it out as a drawing.

use super::axis::{Axis, AxisScale};
use super::drawing::{
    Area, Drawing, Label, Outline, PlacedSymbol, Position, Shape, TextAnchor, tenths,
};
use super::font;
use super::series::{COLOURS, Marker, PlotPoint, PlotSeries, as_estimate};
use indexmap::IndexMap;

/// When a chart of this width fills a paper's column, its texts are between 7 and 8 points.
const WIDTH: f64 = 400.0;
const TEXT_SIZE: f64 = 13.0;
const TITLE_SIZE: f64 = 14.0;
const RIGHT: f64 = WIDTH - 14.0;
const PLOT_HEIGHT: f64 = 230.0;
const LEGEND_LEFT: f64 = 20.0;
const LEGEND_TOP: f64 = 12.0;
const LEGEND_LINE_HEIGHT: f64 = 19.0;
const LEGEND_SAMPLE_WIDTH: f64 = 26.0;
const GREY: &str = "#555555";
const GRID_COLOUR: &str = "#E6E6E6";

#[derive(Clone, Default)]
pub struct Plot {
    /// The chart's files have this name.
    pub name: String,
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<PlotSeries>,
    /// The legend says what these kinds of marker mean.
    pub meanings: Vec<(Marker, &'static str)>,
}

/// Gives `size`, or a smaller size if the text needs that to fit its room.
fn size_to_fit(text: &str, size: f64, room: f64) -> f64 {
    tenths(size.min(room / font::width(text, 1.0)))
}

fn rule(places: &[Position], colour: &'static str) -> Shape {
    Shape::stroked(Outline::Line(places.to_vec()), colour, 1.0)
}

impl Plot {
    pub fn drawing(&self) -> Drawing {
        let (x, y) = self.scales();
        let mut visible = self.visible();
        let (mut symbols, legend_labels) = lay_out_legend(self.legend_entries(&visible));

        let ticks = self.y.ticks(&y);
        let tick_widths = ticks.iter().map(|(_, text)| font::width(text, TEXT_SIZE));
        let top = symbols.last().map_or(LEGEND_TOP, |sample| sample.at.1) + 14.0;
        let area = Area {
            left: 31.0 + tick_widths.fold(20.0, f64::max).ceil(),
            top,
            right: RIGHT,
            bottom: top + PLOT_HEIGHT,
        };
        let x = x.onto(area.left, area.right);
        let y = y.onto(area.bottom, area.top);
        let (grid, mut labels) = self.grid(&x, &y, area);
        labels.extend(self.axis_titles(area));
        labels.extend(legend_labels);

        let place = |&(across, up): &(f64, f64)| (x.place(across), y.place(up));
        let mut lines = Vec::new();
        for series in self.series.iter().filter(|series| !series.line.is_empty()) {
            lines.push(series.line_through(series.line.iter().map(place).collect()));
        }
        visible.sort_by_key(|(_, point)| point.marker);
        for (series, point) in visible {
            for bar in point.bars() {
                lines.push(series.bar_through(bar.iter().map(place).collect(), point.marker));
            }
            symbols.push(self.symbol(series, point, place(&(point.x, point.y))));
        }
        Drawing {
            name: self.name.clone(),
            caption: self.caption.clone(),
            width: WIDTH,
            height: area.bottom + 45.0,
            area,
            grid,
            lines,
            symbols,
            labels,
        }
    }

    /// Gives the points that lie within the axes' ranges.
    pub fn visible(&self) -> Vec<(&PlotSeries, &PlotPoint)> {
        let (x, y) = self.scales();
        let mut visible = Vec::new();
        for series in &self.series {
            for point in &series.points {
                if x.shows(point.x) && y.shows(point.y) {
                    visible.push((series, point));
                }
            }
        }
        visible
    }

    fn scales(&self) -> (AxisScale, AxisScale) {
        let mut values = Vec::new();
        for series in &self.series {
            values.extend(series.points.iter().map(|point| (point.x, point.y)));
            values.extend(series.points.iter().flat_map(PlotPoint::bars).flatten());
            values.extend(&series.line);
        }
        let x = self.x.scale(values.iter().map(|&(x, _)| x));
        let y = self.y.scale(values.iter().map(|&(_, y)| y));
        (x, y)
    }

    /// Gives a text and a sample for each series and each kind of marker that is in view.
    fn legend_entries(&self, visible: &[(&PlotSeries, &PlotPoint)]) -> IndexMap<&str, Vec<Shape>> {
        let mut entries: IndexMap<&str, Vec<Shape>> = IndexMap::new();
        for series in self.series.iter().filter(|series| !series.name.is_empty()) {
            if series.points.is_empty() || visible.iter().any(|(own, _)| own.name == series.name) {
                entries
                    .entry(&series.name)
                    .or_insert_with(|| series.sample_shapes());
            }
        }
        let is_one_colour = visible
            .iter()
            .all(|(series, point)| series.style == 0 || point.decode.is_none());
        let colour = if is_one_colour { COLOURS[0] } else { GREY };
        for &(marker, meaning) in &self.meanings {
            if visible.iter().any(|(_, point)| point.marker == marker) {
                entries.insert(meaning, marker.shapes(0, colour));
            }
        }
        if visible.iter().any(|(_, point)| point.is_estimated) {
            entries.insert("estimated", as_estimate(Marker::Solid.shapes(0, colour)));
        }
        entries
    }

    fn symbol(&self, series: &PlotSeries, point: &PlotPoint, at: Position) -> PlacedSymbol {
        let mut symbol = PlacedSymbol {
            at,
            shapes: series.marker_shapes(point.marker),
            name: None,
            key: point.decode.as_ref().map(|decode| decode.key.clone()),
            is_minor: point.marker == Marker::Hollow,
        };
        let mut remark = "";
        if point.is_estimated {
            symbol.shapes = as_estimate(symbol.shapes);
            remark = ", estimated";
        }
        let name = match &point.decode {
            Some(decode) => &decode.name,
            None => &series.name,
        };
        if !name.is_empty() {
            let x = self.x.describe(point.x);
            let y = self.y.describe(point.y);
            symbol.name = Some(format!("{name}: {x}, {y}{remark}"));
        }
        symbol
    }

    /// Draws the grid and the axes, and labels the ticks.
    fn grid(&self, x: &AxisScale, y: &AxisScale, area: Area) -> (Vec<Shape>, Vec<Label>) {
        let Area {
            left,
            top,
            right,
            bottom,
        } = area;
        let mut grid = Vec::new();
        let mut labels = Vec::new();
        for (place, text) in self.x.ticks(x) {
            grid.push(rule(&[(place, top), (place, bottom + 4.0)], GRID_COLOUR));
            // The last label moves to the left if it would leave the figure.
            let rightmost = tenths(WIDTH - 1.0 - font::width(&text, TEXT_SIZE) / 2.0);
            let at = (place.min(rightmost), bottom + 18.0);
            labels.push(Label::new(at, &text, TEXT_SIZE, TextAnchor::Middle));
        }
        for (place, text) in self.y.ticks(y) {
            grid.push(rule(&[(left - 4.0, place), (right, place)], GRID_COLOUR));
            let at = (left - 7.0, tenths(place + 4.5));
            labels.push(Label::new(at, &text, TEXT_SIZE, TextAnchor::End));
        }
        grid.push(rule(&[(left, top), (left, bottom), (right, bottom)], GREY));
        (grid, labels)
    }

    fn axis_titles(&self, area: Area) -> [Label; 2] {
        let title = |axis: &Axis, at: Position, room: f64| {
            let size = size_to_fit(&axis.label, TITLE_SIZE, room);
            Label::new(at, &axis.label, size, TextAnchor::Middle)
        };
        let below = ((area.left + area.right) / 2.0, area.bottom + 38.0);
        let beside = (14.0, (area.top + area.bottom) / 2.0);
        let x_title = title(&self.x, below, area.right - area.left);
        let mut y_title = title(&self.y, beside, PLOT_HEIGHT);
        y_title.reads_upwards = true;
        [x_title, y_title]
    }
}

/// Places the legend's entries from left to right, in as many lines as they need.
fn lay_out_legend(entries: IndexMap<&str, Vec<Shape>>) -> (Vec<PlacedSymbol>, Vec<Label>) {
    let mut samples = Vec::new();
    let mut labels = Vec::new();
    let mut x = LEGEND_LEFT;
    let mut y = LEGEND_TOP;
    for (name, shapes) in entries {
        let size = size_to_fit(name, TEXT_SIZE, RIGHT - LEGEND_LEFT - LEGEND_SAMPLE_WIDTH);
        let width = LEGEND_SAMPLE_WIDTH + font::width(name, size).ceil();
        if x > LEGEND_LEFT && x + width > RIGHT {
            x = LEGEND_LEFT;
            y += LEGEND_LINE_HEIGHT;
        }
        samples.push(PlacedSymbol {
            at: (x + 11.0, y),
            shapes,
            ..PlacedSymbol::default()
        });
        let at = (x + LEGEND_SAMPLE_WIDTH, y + 4.5);
        labels.push(Label::new(at, name, size, TextAnchor::Start));
        x += width + 10.0;
    }
    (samples, labels)
}
