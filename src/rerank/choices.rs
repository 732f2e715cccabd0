//! Choosing from a list under weights.

use crate::data::nbest::NbestList;

/// A list, and what may not be chosen from it.
pub struct Choices {
    pub list: NbestList,
    /// The rows of each sentence's runaways.
    pub runaways: Vec<Vec<usize>>,
}

impl Choices {
    pub fn eligible_rows(&self, sentence: usize) -> impl Iterator<Item = usize> {
        (0..self.list.sentences[sentence].len())
            .filter(move |row| self.runaways[sentence].binary_search(row).is_err())
    }

    /// The row with the highest model score, the first on ties.
    pub fn best(&self, sentence: usize, dense: &[f64], sparse: &[f64]) -> Option<usize> {
        let candidates = &self.list.sentences[sentence];
        if self.runaways[sentence].is_empty() {
            return candidates.best(dense, sparse).map(|(row, _)| row);
        }
        let (position, _) = candidates
            .select(self.eligible_rows(sentence))
            .best(dense, sparse)?;
        self.eligible_rows(sentence).nth(position)
    }
}
