//! A whole list is held in memory while weights are learned or tested on it.

use super::linear_model::LinearModel;
use super::merge::Place;
use crate::data::nbest::NbestList;

/// This is a list, with the hypotheses that may not be chosen from it.
pub struct Choices {
    pub list: NbestList,
    /// For each sentence, these are the rows of its runaways, in ascending order. A runaway is a
    /// hypothesis that loops or runs on, and it is never chosen.
    runaways: Vec<Vec<usize>>,
}

impl Choices {
    pub fn new(list: NbestList, places: &[Vec<Place>]) -> Self {
        let runaway_rows =
            |own: &Vec<Place>| (0..own.len()).filter(|&row| own[row].is_runaway).collect();
        Self {
            list,
            runaways: places.iter().map(runaway_rows).collect(),
        }
    }

    pub fn is_runaway(&self, sentence: usize, row: usize) -> bool {
        self.runaways[sentence].binary_search(&row).is_ok()
    }

    pub fn eligible_rows(&self, sentence: usize) -> impl Iterator<Item = usize> {
        (0..self.list.sentences[sentence].len()).filter(move |&row| !self.is_runaway(sentence, row))
    }

    /// Gives the row that the model chooses, unless the sentence has no hypothesis.
    pub fn best(&self, sentence: usize, model: &LinearModel) -> Option<usize> {
        let ranked = model.rank(&self.list.sentences[sentence], 1, |row| {
            self.is_runaway(sentence, row)
        });
        ranked.first().map(|&(row, _)| row)
    }
}
