//! A weighting makes each hypothesis count in a consensus by the probability that its list gives
//! it.

use super::batch::ListBatch;
use super::files::ListFiles;
use super::merge::MergedList;
use super::names::{PREFIX, file_column};
use crate::check::lists::scores::{ScoreUnit, Trend};
use crate::data::nbest::Entry;
use crate::format::nbest::{SCORE, UNLABELLED};
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use rustc_hash::FxHashSet;

const TOTAL: &str = "total";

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

    /// Gives each hypothesis' value of the feature, as the list has it.
    fn values(&self, merged: &MergedList, files: &ListFiles) -> Result<Vec<Vec<f64>>> {
        let list = &merged.list;
        let dense_names = merged.list.layout.short_names();
        let find = |names: &[String]| {
            let of_file = names
                .iter()
                .position(|name| name.eq_ignore_ascii_case(&file_column(&self.feature)));
            let exact = || names.iter().position(|name| *name == self.feature);
            of_file.or_else(exact).or_else(|| {
                names
                    .iter()
                    .position(|name| name.eq_ignore_ascii_case(&self.feature))
            })
        };
        let is_of_total = self.is_of_total(files);
        let column = find(&dense_names);
        let number = find(&list.sparse_names);
        if let Some(column) = column
            && !is_of_total
            && !dense_names[column].starts_with(PREFIX)
        {
            let name = &dense_names[column];
            let lacks = |own: &Option<FxHashSet<String>>| {
                own.as_ref().is_some_and(|own| !own.contains(name))
            };
            if let Some(origin) = merged.own_features.iter().position(lacks) {
                refuse!(
                    format!(
                        "{} lacks the feature `{name}`, which --weight-by names",
                        files.paths[origin].display()
                    ),
                    "give it in every list"
                );
            }
        }
        let value = |entry: Entry| match column {
            Some(column) => Some(entry.dense[column]),
            None => entry
                .sparse
                .iter()
                .find(|pair| Some(pair.0 as usize) == number)
                .map(|pair| pair.1),
        };
        let of_sentence = list
            .sentences
            .iter()
            .zip(&merged.places)
            .map(|(candidates, places)| {
                let values = candidates.iter().zip(places);
                let values = values.map(|(entry, place)| {
                    if is_of_total {
                        place.total
                    } else {
                        value(entry).map(f64::from)
                    }
                });
                values.collect::<Option<Vec<f64>>>()
            });
        match of_sentence.collect() {
            Some(values) => Ok(values),
            None if number.is_some() => {
                refuse!(
                    format!(
                        "a hypothesis lacks the feature `{}`, which --weight-by names",
                        self.feature
                    ),
                    "give it on every line"
                )
            }
            None => {
                let known = dense_names
                    .iter()
                    .chain(&list.sparse_names)
                    .take(20)
                    .map(String::as_str)
                    .chain([TOTAL]);
                refuse!(
                    format!("the list has no feature `{}` for --weight-by", self.feature),
                    format!("{}", suggest(&self.feature, known))
                )
            }
        }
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
