//! This file holds the formula that scores METEOR's statistics. Nearly all of them come in pairs,
//! first for the hypothesis and then for the reference. In order, they count words, function words,
//! the content words and the function words that each module matched, chunks, and matched words.

pub const STATISTICS: usize = 23;
pub const MODULES: usize = 4;
pub const CHUNKS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeteorFormula {
    /// This is the share of recall in the harmonic mean.
    pub alpha: f64,
    /// `beta` is the exponent of the penalty for fragmentation, and `gamma` is its weight.
    pub beta: f64,
    pub gamma: f64,
    /// This is the weight of content words against function words.
    pub delta: f64,
    pub weights: [f64; MODULES],
}

/// Gives the counts of content words and of function words that each module matched. `side` is 0
/// for the hypothesis, and 1 for the reference.
fn matches(statistics: &[f64], side: usize) -> impl Iterator<Item = (f64, f64)> {
    statistics[4..CHUNKS]
        .chunks(4)
        .map(move |module| (module[side], module[2 + side]))
}

/// Tells whether all words match, in one chunk.
pub fn is_perfect(statistics: &[f64]) -> bool {
    let is_covered =
        |side| matches(statistics, side).map(|(a, b)| a + b).sum::<f64>() == statistics[side];
    statistics[CHUNKS] == 1.0 && is_covered(0) && is_covered(1)
}

impl MeteorFormula {
    pub fn score(&self, statistics: &[f64]) -> f64 {
        let weigh =
            |content: f64, function: f64| self.delta * content + (1.0 - self.delta) * function;
        let [precision, recall] = [0, 1].map(|side| {
            let matched = matches(statistics, side)
                .zip(self.weights)
                .map(|((a, b), weight)| weight * weigh(a, b));
            matched.sum::<f64>()
                / weigh(
                    statistics[side] - statistics[2 + side],
                    statistics[2 + side],
                )
        });
        let mean = 1.0 / ((1.0 - self.alpha) / precision + self.alpha / recall);
        let matched_words = (statistics[CHUNKS + 1] + statistics[CHUNKS + 2]) / 2.0;
        let fragmentation = if is_perfect(statistics) {
            0.0
        } else {
            statistics[CHUNKS] / matched_words
        };
        let score = mean * (1.0 - self.gamma * fragmentation.powf(self.beta));
        // With no words or no match, the formula gives NaN.
        if score > 0.0 && score.is_finite() {
            score
        } else {
            0.0
        }
    }
}
