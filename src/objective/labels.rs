//! This file labels a sentence's hypotheses by where they lie against its Pareto frontier.

use crate::data::matrix::Columns;
use crate::metric::Preference;
use crate::objective::pareto;
use crate::util::names::choices;

choices! {
    /// The frontier is labelled 1. The kinds differ in what the other hypotheses get.
    pub enum Labels {
        /// Off the frontier: the mean of the metrics
        Soft = "soft",
        /// Off the frontier: 0
        Hard = "hard",
        /// Off the frontier: the metrics weighted by --preference, over their number
        Weighted = "weighted",
        /// Off the frontier: falling with the non-dominated layer
        Layers = "layers",
    }
}

fn with_points<R>(gains: &Columns, work: impl FnOnce(&[&[f32]]) -> R) -> R {
    let by_row: Vec<f32> = (0..gains.rows()).flat_map(|row| gains.row(row)).collect();
    work(&by_row.chunks(gains.width()).collect::<Vec<_>>())
}

pub fn frontier_size(gains: &Columns) -> usize {
    with_points(gains, |points| pareto::frontier(points).len())
}

impl Labels {
    pub fn assign(self, gains: &Columns, preference: &Preference) -> Vec<f32> {
        let count = gains.width() as f64;
        let shares: Vec<f64> = match self {
            Self::Soft => vec![1.0 / count; gains.width()],
            Self::Hard => vec![0.0; gains.width()],
            Self::Weighted => preference.iter().map(|share| share / count).collect(),
            Self::Layers => {
                let layers = with_points(gains, |points| pareto::layers(points));
                let deepest = layers.iter().copied().max().unwrap_or(0).max(1) as f32;
                return layers
                    .into_iter()
                    .map(|layer| 1.0 - layer as f32 / deepest)
                    .collect();
            }
        };
        let mut labels = Vec::new();
        gains.combine(&shares, &mut labels);
        // A derived or external metric may have gains above 1. The frontier's label is then raised
        // to the highest label, so that no other hypothesis ranks above the frontier.
        let top = labels.iter().copied().fold(1.0, f32::max);
        for member in with_points(gains, |points| pareto::frontier(points)) {
            labels[member] = top;
        }
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_follows_its_definition() {
        let points = [
            [0.75, 0.25],
            [0.25, 0.75],
            [0.25, 0.75],
            [0.5, 0.25],
            [0.0, 0.25],
        ];
        let gains = Columns::from_fn(5, 2, |row, column| points[row][column]);
        let off_frontier = |kind: Labels| {
            let labels = kind.assign(&gains, &Preference(vec![1.0, 0.0]));
            assert_eq!(labels[..3], [1.0; 3]);
            [labels[3], labels[4]]
        };
        assert_eq!(off_frontier(Labels::Hard), [0.0, 0.0]);
        assert_eq!(off_frontier(Labels::Soft), [0.375, 0.125]);
        assert_eq!(off_frontier(Labels::Weighted), [0.25, 0.0]);
        assert_eq!(off_frontier(Labels::Layers), [0.5, 0.0]);
    }
}
