//! Poor decodes or the oracle can squeeze a frontier into a corner of its figure. This is a view of
//! that corner.

use super::plot::{Axis, Mark, Plot, Point, span};
use crate::objective::pareto;

/// The name of the series that no weights can reach.
pub const ORACLE: &str = "oracle";

/// The points that the view must hold: the filled marks, and those that are best in this figure.
/// The two differ on a test set, since marks are filled by the development set.
fn wanted(whole: &Plot, lower_is_better: [bool; 2]) -> Vec<&Point> {
    let reachable = whole.series.iter().filter(|series| series.name != ORACLE);
    let points: Vec<&Point> = reachable.flat_map(|series| &series.points).collect();
    let [across, up] = lower_is_better.map(|is_reversed| if is_reversed { -1.0 } else { 1.0 });
    let best = pareto::frontier(&Vec::from_iter(
        points.iter().map(|point| [across * point.x, up * point.y]),
    ));
    // Beside an oracle, the gain over the start is what the whole figure hides.
    let has_oracle = whole.series.iter().any(|series| series.name == ORACLE);
    let stands_out = |mark: Mark| {
        matches!(mark, Mark::Solid | Mark::Ringed) || mark == Mark::Cross && has_oracle
    };
    let kept = points
        .iter()
        .copied()
        .filter(|point| stands_out(point.mark));
    kept.chain(best.into_iter().map(|at| points[at])).collect()
}

/// Gives the view, and its share of the whole figure's area.
pub fn of(whole: &Plot, lower_is_better: [bool; 2]) -> (Plot, f64) {
    let wanted = wanted(whole, lower_is_better);
    let narrow = |axis: &Axis, lower_is_better: bool, coordinate: fn(&Point) -> f64| {
        let all = whole.series.iter().flat_map(|series| &series.points);
        let extent = span(all.map(coordinate)).map_or(0.0, |(low, high)| high - low);
        let (low, high) = span(wanted.iter().copied().map(coordinate)).unwrap_or_default();
        // Room for the runners-up, on the worse side.
        let room = (0.25 * (high - low)).max(0.02 * extent);
        let range = if lower_is_better {
            (low, high + room)
        } else {
            (low - room, high)
        };
        (
            Axis {
                range: Some(range),
                ..axis.clone()
            },
            if extent > 0.0 {
                (range.1 - range.0) / extent
            } else {
                1.0
            },
        )
    };
    let (x, width) = narrow(&whole.x, lower_is_better[0], |point| point.x);
    let (y, height) = narrow(&whole.y, lower_is_better[1], |point| point.y);
    let mut close = Plot {
        name: format!("{}-close", whole.name),
        x,
        y,
        ..whole.clone()
    };
    let decodes = |plot: &Plot| {
        plot.visible()
            .iter()
            .filter(|(_, point)| point.decode.is_some())
            .count()
    };
    close.caption += &match decodes(whole) - decodes(&close) {
        0 => ": close view".to_owned(),
        1 => ": close view, without 1 poorer decode".to_owned(),
        count => format!(": close view, without {count} poorer decodes"),
    };
    (close, width * height)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::plot::Series;
    use proptest::prelude::*;

    fn plot(points: &[(f64, f64, bool)]) -> Plot {
        let point = |&(x, y, is_filled): &(f64, f64, bool)| Point {
            decode: Some(Default::default()),
            ..Point::new(x, y, if is_filled { Mark::Solid } else { Mark::Hollow })
        };
        let series = vec![Series {
            points: points.iter().map(point).collect(),
            ..Series::default()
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
        let (close, _) = of(
            &plot(&[(30.0, 50.0, true), (32.0, 48.0, false), (10.0, 70.0, false)]),
            [false, true],
        );
        assert_eq!(in_view(&close), [(30.0, 50.0), (32.0, 48.0)]);
        assert!(close.caption.ends_with("without 1 poorer decode"));
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn only_a_point_that_one_in_view_beats_is_cropped(
            points in prop::collection::vec((0.0..100.0, 0.0..100.0, prop::bool::weighted(0.2)), 1..12),
            lower_is_better in any::<[bool; 2]>(),
        ) {
            let kept = in_view(&of(&plot(&points), lower_is_better).0);
            let is_as_good = |axis: usize, a: f64, b: f64| if lower_is_better[axis] { a <= b } else { a >= b };
            for (x, y, is_filled) in points {
                prop_assert!(kept.iter().any(|other| is_as_good(0, other.0, x) && is_as_good(1, other.1, y)));
                prop_assert!(!is_filled || kept.contains(&(x, y)));
            }
        }
    }
}
