//! This file computes dominance, frontiers, layers and hypervolume, for hypotheses and weight
//! vectors alike. Higher is better in every coordinate.

use super::dominance_tree::layers_up_to;
use std::cmp::Ordering;

/// A frontier of more points than this is found by sorting. A sentence's frontier usually has a
/// handful, and comparing with each of those is faster.
const MAX_SCANNED_FRONTIER: usize = 128;

pub fn dominates<T: PartialOrd>(a: &[T], b: &[T]) -> bool {
    covers(a, b) && a != b
}

/// Tells whether `a` is at least as good as `b` in every coordinate.
pub fn covers<T: PartialOrd>(a: &[T], b: &[T]) -> bool {
    a.iter().zip(b).all(|(a, b)| a >= b)
}

/// Returns the indices of the points that nothing dominates, in ascending order. Equal points are
/// all kept.
pub fn frontier<T: PartialOrd + Copy, P: AsRef<[T]>>(points: &[P]) -> Vec<usize> {
    let mut members: Vec<usize> = Vec::new();
    for (index, point) in points.iter().enumerate() {
        if !members
            .iter()
            .any(|&member| dominates(points[member].as_ref(), point.as_ref()))
        {
            members.retain(|&member| !dominates(point.as_ref(), points[member].as_ref()));
            members.push(index);
        }
        if members.len() > MAX_SCANNED_FRONTIER {
            let layers = layers_up_to(points, 1);
            return (0..points.len())
                .filter(|&index| layers[index] == 0)
                .collect();
        }
    }
    members
}

/// Returns each point's layer, which is 0 on the frontier, 1 on the frontier of the rest, and so
/// on.
pub fn layers<T: PartialOrd + Copy, P: AsRef<[T]>>(points: &[P]) -> Vec<usize> {
    layers_up_to(points, usize::MAX)
}

/// Returns the volume of the region that lies above `reference` and below some point.
pub fn hypervolume<P: AsRef<[f64]>>(points: &[P], reference: &[f64]) -> f64 {
    let above = |point: &P| {
        point
            .as_ref()
            .iter()
            .zip(reference)
            .map(|(value, base)| value - base)
            .collect::<Vec<f64>>()
    };
    let boxes = points.iter().map(above);
    let solid = boxes.filter(|sides| sides.iter().all(|&side| side > 0.0));
    volume_from_origin(solid.collect())
}

/// Returns the volume of a union of boxes, each of which has a corner at the origin and is given by
/// its sides. The first side counts as the height. From the tallest box down, each adds its height
/// times the part of its base that no taller box covers.
fn volume_from_origin(boxes: Vec<Vec<f64>>) -> f64 {
    let mut boxes: Vec<&[f64]> = frontier(&boxes)
        .into_iter()
        .map(|index| boxes[index].as_slice())
        .collect();
    boxes.sort_by(|a, b| b.partial_cmp(a).unwrap_or(Ordering::Equal));
    boxes.dedup();
    let mut volume = 0.0;
    for (index, sides) in boxes.iter().enumerate() {
        let height = sides[0];
        let base = &sides[1..];
        let clip = |taller: &&[f64]| {
            taller[1..]
                .iter()
                .zip(base)
                .map(|(a, b)| a.min(*b))
                .collect()
        };
        let covered = volume_from_origin(boxes[..index].iter().map(clip).collect());
        volume += height * (base.iter().product::<f64>() - covered);
    }
    volume
}

/// Returns the share of the frontier of `b` that some point of `a` dominates.
pub fn coverage<P: AsRef<[f64]>>(a: &[P], b: &[P]) -> f64 {
    let members = frontier(b);
    let beaten = members.iter().filter(|&&member| {
        a.iter()
            .any(|point| dominates(point.as_ref(), b[member].as_ref()))
    });
    beaten.count() as f64 / members.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing::seeded;
    use proptest::prelude::*;

    /// The points have few distinct values, so that ties are common.
    fn grid_points() -> impl Strategy<Value = Vec<Vec<u8>>> {
        (1..=5usize)
            .prop_flat_map(|k| prop::collection::vec(prop::collection::vec(0..4u8, k), 1..30))
    }

    fn beats(a: &[u8], b: &[u8]) -> bool {
        (0..a.len()).all(|k| a[k] >= b[k]) && (0..a.len()).any(|k| a[k] > b[k])
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn frontier_is_what_nothing_dominates(
            points in grid_points(),
        ) {
            let expected: Vec<usize> = (0..points.len())
                .filter(|&i| !points.iter().any(|p| beats(p, &points[i])))
                .collect();
            prop_assert_eq!(frontier(&points), expected);
        }

        #[test]
        fn a_wide_frontier_is_what_nothing_dominates(
            points in prop::collection::vec(prop::array::uniform3(0..12u8), 300..400),
        ) {
            // Near a plane, most points are on the frontier and many are equal.
            let points: Vec<[u8; 3]> = points
                .iter()
                .map(|&[a, b, c]| [a, b, 30 - a - b - c / 9])
                .collect();
            let expected: Vec<usize> = (0..points.len())
                .filter(|&i| !points.iter().any(|p| beats(p, &points[i])))
                .collect();
            prop_assert!(expected.len() > MAX_SCANNED_FRONTIER);
            prop_assert!(expected.len() < points.len());
            prop_assert_eq!(frontier(&points), expected);
        }

        #[test]
        fn a_layer_is_one_below_the_deepest_dominator(
            points in grid_points(),
        ) {
            let layer = layers(&points);
            for i in 0..points.len() {
                let deepest = (0..points.len())
                    .filter(|&j| beats(&points[j], &points[i]))
                    .map(|j| layer[j] + 1)
                    .max();
                prop_assert_eq!(layer[i], deepest.unwrap_or(0));
            }
        }

        #[test]
        fn hypervolume_counts_the_covered_cells(
            points in grid_points(),
        ) {
            let k = points[0].len() as u32;
            let covered = |cell: &u32| {
                points
                    .iter()
                    .any(|p| (0..k).all(|d| u32::from(p[d as usize]) > cell / 3u32.pow(d) % 3))
            };
            let cells = (0..3u32.pow(k)).filter(covered).count();
            let points: Vec<Vec<f64>> = points
                .iter()
                .map(|p| p.iter().map(|&v| f64::from(v)).collect())
                .collect();
            prop_assert_eq!(hypervolume(&points, &vec![0.0; k as usize]), cells as f64);
        }
    }
}
