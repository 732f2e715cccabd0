//! A weighting makes each hypothesis count in a consensus by the probability that its list gives
//! it.

use super::batch::ListBatch;
use super::files::ListFiles;
use super::merge::{MergedList, Place};
use super::names::{PREFIX, file_column};
use crate::check::lists::scores::{ScoreUnit, Trend};
use crate::data::nbest::Entry;
use crate::format::nbest::{SCORE, UNLABELLED};
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;

const TOTAL: &str = "total";
/// A message looks among this many of the list's features for the one that was meant.
const SUGGESTED_NAMES: usize = 20;

/// Hypotheses count in proportion to `exp(log probability / temperature)`.
pub struct Weighting {
    /// This names a feature of the list, a file of numbers, or `total`.
    feature: String,
    /// There is a temperature only if the user typed one.
    temperature: Option<f64>,
    /// Where no format fixes the unit of the values, their trend down the list shows whether they
    /// are costs.
    trend: Trend,
    /// This is set once the list has shown itself to be Nematus', whose unlabelled scores are
    /// costs.
    is_of_nematus: bool,
}

/// Merging gives 0 to a list that lacks a feature, and a log probability of 0 would mean certainty.
fn check_in_every_list(name: &str, merged: &MergedList, files: &ListFiles) -> Result<()> {
    if name.starts_with(PREFIX) {
        return Ok(());
    }
    for (own, path) in merged.own_features.iter().zip(&files.paths) {
        if let Some(own) = own
            && !own.contains(name)
        {
            refuse!(
                format!(
                    "{} lacks the feature `{name}`, which --weight-by names",
                    path.display()
                ),
                "give it in every list"
            );
        }
    }
    Ok(())
}

impl Weighting {
    pub fn new(feature: String, temperature: Option<f64>) -> Self {
        Self {
            feature,
            temperature,
            trend: Trend::default(),
            is_of_nematus: false,
        }
    }

    pub(super) fn is_of_total(&self, files: &ListFiles) -> bool {
        self.feature.eq_ignore_ascii_case(TOTAL) && !files.numbers.contains_key(TOTAL)
    }

    /// Finds the feature among these names. A file of numbers comes first, then the exact name, and
    /// then the name in another letter case.
    fn position_in(&self, names: &[String]) -> Option<usize> {
        let of_file = file_column(&self.feature);
        let in_any_case = |wanted: &str| {
            names
                .iter()
                .position(|name| name.eq_ignore_ascii_case(wanted))
        };
        in_any_case(&of_file)
            .or_else(|| names.iter().position(|name| *name == self.feature))
            .or_else(|| in_any_case(&self.feature))
    }

    /// Gives each hypothesis' value of the feature, as the list has it.
    fn values(&self, merged: &MergedList, files: &ListFiles) -> Result<Vec<Vec<f64>>> {
        let list = &merged.list;
        let dense_names = list.layout.short_names();
        let is_of_total = self.is_of_total(files);
        let column = self.position_in(&dense_names);
        let sparse_number = self.position_in(&list.sparse_names);
        if let Some(column) = column
            && !is_of_total
        {
            check_in_every_list(&dense_names[column], merged, files)?;
        }
        let value = |(entry, place): (Entry, &Place)| {
            if is_of_total {
                return place.total;
            }
            if let Some(column) = column {
                return Some(f64::from(entry.dense[column]));
            }
            let (_, value) = entry
                .sparse
                .iter()
                .find(|(number, _)| Some(*number as usize) == sparse_number)?;
            Some(f64::from(*value))
        };
        let sentences = list.sentences.iter().zip(&merged.places);
        let values: Option<Vec<Vec<f64>>> = sentences
            .map(|(candidates, places)| candidates.iter().zip(places).map(value).collect())
            .collect();
        if let Some(values) = values {
            return Ok(values);
        }
        let feature = &self.feature;
        if sparse_number.is_some() {
            refuse!(
                "a hypothesis lacks the feature `{feature}`, which --weight-by names",
                "give it on every line"
            );
        }
        let names = dense_names.iter().chain(&list.sparse_names);
        let known = names
            .take(SUGGESTED_NAMES)
            .map(String::as_str)
            .chain([TOTAL]);
        refuse!(
            "the list has no feature `{feature}` for --weight-by",
            format!("{}", suggest(feature, known))
        )
    }

    /// Gives the unit of the feature's values, if it follows from the unit of the list's `score`.
    fn unit(&self, of_score: Option<ScoreUnit>, files: &ListFiles) -> Option<ScoreUnit> {
        let feature = self.feature.to_lowercase();
        if files.numbers.contains_key(&feature) {
            return None;
        }
        match of_score? {
            // The reader has negated a cost to make the total.
            ScoreUnit::Cost if feature == TOTAL => Some(ScoreUnit::NaturalLog),
            unit => (feature == TOTAL || feature.ends_with(SCORE)).then_some(unit),
        }
    }

    /// Gives each hypothesis' log probability over the temperature, up to a constant for its
    /// sentence.
    pub(super) fn logits(&mut self, batch: &ListBatch, files: &ListFiles) -> Result<Vec<Vec<f64>>> {
        let merged = &batch.merged;
        let mut values = self.values(merged, files)?;
        let units: Vec<Option<ScoreUnit>> = merged
            .units
            .iter()
            .map(|&unit| self.unit(unit, files))
            .collect();
        for (values, places) in values.iter().zip(&merged.places) {
            for (row, place) in places.iter().enumerate() {
                if units[place.origin].is_none() {
                    let previous = (place.rank > 0).then(|| values[row - 1]);
                    self.trend.add(previous, values[row]);
                }
            }
        }
        if batch.first == 0 {
            self.is_of_nematus =
                self.feature.to_lowercase().starts_with(UNLABELLED) && self.trend.suits_a_cost();
        }
        if self.temperature.is_none() && !self.is_of_nematus {
            self.trend.check_is_no_cost(&self.feature, batch.is_last)?;
        }
        let mut factors = Vec::new();
        for (unit, path) in units.into_iter().zip(&files.paths) {
            let unit = unit.unwrap_or(if self.is_of_nematus {
                ScoreUnit::Cost
            } else {
                ScoreUnit::NaturalLog
            });
            if unit != ScoreUnit::NaturalLog {
                unit.note_conversion(&path.display().to_string(), ScoreUnit::NaturalLog);
            }
            factors.push(unit.factor_at(self.temperature.unwrap_or(1.0)));
        }
        for (value, place) in values
            .iter_mut()
            .flatten()
            .zip(merged.places.iter().flatten())
        {
            *value *= factors[place.origin];
        }
        Ok(values)
    }
}
