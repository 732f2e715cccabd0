//! This file makes a close view of a frontier. Poor decodes, or the oracle's scores far above it,
//! can squeeze the frontier into a corner of its figure, and the close view enlarges that corner.

use crate::objective::pareto;
use crate::report::chart::{Marker, Plot, PlotPoint, span};

/// This names the series of the oracle, which picks hypotheses by their true scores, and so shows a
/// bound on what any weights could reach.
pub const ORACLE: &str = "oracle";

pub struct CloseView {
    pub plot: Plot,
    /// The view covers this share of the whole figure's area.
    share: f64,
}

impl CloseView {
    /// `lower_is_better` is given for the x axis, and then for the y axis.
    pub fn of(whole: &Plot, lower_is_better: [bool; 2]) -> Self {
        let all: Vec<&PlotPoint> = whole.series.iter().flat_map(|own| &own.points).collect();
        let wanted = wanted_points(whole, lower_is_better);
        let (x_range, width) = narrow(&all, &wanted, |point| point.x, lower_is_better[0]);
        let (y_range, height) = narrow(&all, &wanted, |point| point.y, lower_is_better[1]);
        let mut plot = whole.clone();
        plot.name += "-close";
        plot.x.range = Some(x_range);
        plot.y.range = Some(y_range);
        plot.caption += &match count_decodes(whole) - count_decodes(&plot) {
            0 => ": close view".to_owned(),
            1 => ": close view, without 1 poorer point".to_owned(),
            count => format!(": close view, without {count} poorer points"),
        };
        Self {
            plot,
            share: width * height,
        }
    }

    /// A view is worth showing if it is much smaller than the whole, and has points to tell apart.
    pub fn is_needed(&self) -> bool {
        let visible = self.plot.visible();
        let places: Vec<_> = visible.iter().map(|(_, own)| (own.x, own.y)).collect();
        self.share < 0.25 && places.iter().any(|place| *place != places[0])
    }
}

fn count_decodes(plot: &Plot) -> usize {
    let visible = plot.visible();
    visible
        .iter()
        .filter(|(_, point)| point.decode.is_some())
        .count()
}

/// Lists the points that the view must hold: those with filled markers, and those on this figure's
/// own frontier. On a test set the two can differ, since scores on the development set decide which
/// markers are filled.
fn wanted_points(whole: &Plot, lower_is_better: [bool; 2]) -> Vec<&PlotPoint> {
    let reachable = whole.series.iter().filter(|series| series.name != ORACLE);
    let points: Vec<&PlotPoint> = reachable.flat_map(|series| &series.points).collect();
    let [across, up] = lower_is_better.map(|is_reversed| if is_reversed { -1.0 } else { 1.0 });
    let gains: Vec<[f64; 2]> = points
        .iter()
        .map(|own| [across * own.x, up * own.y])
        .collect();
    let mut wanted: Vec<_> = pareto::frontier(&gains)
        .into_iter()
        .map(|at| points[at])
        .collect();
    let has_oracle = whole.series.iter().any(|series| series.name == ORACLE);
    for point in points {
        let stands_out = match point.marker {
            Marker::Solid | Marker::Ringed => true,
            // The cross marks the start. Beside an oracle the gain over the start looks tiny, so
            // the view then includes the start to show that gain.
            Marker::Cross => has_oracle,
            Marker::Faint | Marker::Hollow => false,
        };
        if stands_out {
            wanted.push(point);
        }
    }
    wanted
}

/// Gives the range of one axis that holds the wanted points, and its share of the range of all.
fn narrow(
    all: &[&PlotPoint],
    wanted: &[&PlotPoint],
    coordinate: fn(&PlotPoint) -> f64,
    lower_is_better: bool,
) -> ((f64, f64), f64) {
    let span_of =
        |points: &[&PlotPoint]| span(points.iter().copied().map(coordinate)).unwrap_or_default();
    let (lowest, highest) = span_of(all);
    let extent = highest - lowest;
    let (mut low, mut high) = span_of(wanted);
    // The worse side gets some room, so that the runners-up show too.
    let room = (0.25 * (high - low)).max(0.02 * extent);
    if lower_is_better {
        high += room;
    } else {
        low -= room;
    }
    let share = if extent > 0.0 {
        (high - low) / extent
    } else {
        1.0
    };
    ((low, high), share)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::chart::PlotSeries;
    use proptest::prelude::*;

    fn plot(points: &[(f64, f64, bool)]) -> Plot {
        let point = |&(x, y, is_filled): &(f64, f64, bool)| PlotPoint {
            decode: Some(Default::default()),
            ..PlotPoint::new(
                x,
                y,
                if is_filled {
                    Marker::Solid
                } else {
                    Marker::Hollow
                },
            )
        };
        let series = vec![PlotSeries {
            points: points.iter().map(point).collect(),
            ..PlotSeries::default()
        }];
        Plot {
            series,
            ..Plot::default()
        }
    }

    fn in_view(plot: &Plot) -> Vec<(f64, f64)> {
        plot.visible()
            .iter()
            .map(|(_, point)| (point.x, point.y))
            .collect()
    }

    #[test]
    fn a_hollow_mark_that_is_best_stays_and_a_poor_one_goes() {
        let close = CloseView::of(
            &plot(&[(30.0, 50.0, true), (32.0, 48.0, false), (10.0, 70.0, false)]),
            [false, true],
        )
        .plot;
        assert_eq!(in_view(&close), [(30.0, 50.0), (32.0, 48.0)]);
        assert!(close.caption.ends_with("without 1 poorer point"));
    }

    fn any_points() -> impl Strategy<Value = Vec<(f64, f64, bool)>> {
        prop::collection::vec((0.0..100.0, 0.0..100.0, prop::bool::weighted(0.2)), 1..12)
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn only_a_point_that_one_in_view_beats_is_cropped(
            points in any_points(),
            lower_is_better in any::<[bool; 2]>(),
        ) {
            let kept = in_view(&CloseView::of(&plot(&points), lower_is_better).plot);
            let is_as_good = |axis: usize, a: f64, b: f64| {
                if lower_is_better[axis] { a <= b } else { a >= b }
            };
            for (x, y, is_filled) in points {
                let covers = |&(a, b): &(f64, f64)| is_as_good(0, a, x) && is_as_good(1, b, y);
                prop_assert!(kept.iter().any(covers));
                prop_assert!(!is_filled || kept.contains(&(x, y)));
            }
        }
    }
}
