//! This file gives the grounds for the choice of a point: for each constraint of a selection, the
//! expected difference in score between the chosen point and the one that it is compared with. It
//! also gives that difference from plain MBR.

use super::directory::Run;
use crate::check::statistics::SentenceGroups;
use crate::data::vector::subtract;
use crate::metric::SentenceStatistics;
use crate::search::{Comparand, Origin, Selection, margins};
use crate::stats::Jackknife;
use crate::testset::Output;
use crate::util::error::Result;
use std::collections::BTreeMap;

/// A constraint holds because of this forecast difference between the chosen point and another.
pub struct ConstraintDifference {
    pub comparand: Comparand,
    /// This is the chosen point's expected score minus the other point's.
    pub change: f64,
    /// This is half the width of the change's 90% interval. It is unknown if the statistics by
    /// sentence are not stored.
    pub margin: Option<f64>,
}

/// These are the grounds on which a selection with constraints has chosen its point.
#[derive(Default)]
pub struct Grounds {
    /// There is a difference for each constraint, if the selection went by the forecast.
    pub differences: Vec<ConstraintDifference>,
    /// The chosen point is the start, or the very point that every constraint measures from.
    pub gains_nothing: bool,
}

/// This is the forecast of a point against plain MBR, on each metric.
pub struct MbrDifference {
    pub name: String,
    /// These are the point's expected scores minus MBR's.
    pub changes: Vec<f64>,
    /// These are half the widths of the 90% intervals, if the statistics by sentence are stored.
    pub margins: Option<Vec<f64>>,
}

impl Run {
    /// Compares a point's forecast with that of each other point that is plain MBR. `outputs` is
    /// as for `grounds`.
    pub fn against_mbr(
        &self,
        chosen: usize,
        outputs: &BTreeMap<usize, Output>,
    ) -> Result<Vec<MbrDifference>> {
        let mut differences = Vec::new();
        for (iteration, decode) in self.decodes().iter().enumerate() {
            if let Origin::Mbr(name) = &decode.origin
                && iteration != chosen
                && let Some(own) = self.expected(chosen)
                && let Some(other) = self.expected(iteration)
            {
                differences.push(MbrDifference {
                    name: name.clone(),
                    changes: subtract(&own.scores, &other.scores),
                    margins: self.margins_of_difference(chosen, iteration, outputs)?,
                });
            }
        }
        Ok(differences)
    }

    /// Gives the grounds on which `selection` chooses this iteration. There are none if it chooses
    /// another, as it may when the run has kept its result through a later forecast. `outputs` has,
    /// by iteration, the translations that the caller has read or scored already.
    pub fn grounds(
        &self,
        selection: &Selection,
        chosen: usize,
        outputs: &BTreeMap<usize, Output>,
    ) -> Result<Grounds> {
        if !selection.has_constraints() || self.choose_by(selection)? != chosen {
            return Ok(Grounds::default());
        }
        let forecast = self.manifest.forecast.as_ref();
        let comparands = self.plan.comparands(selection, forecast);
        let is_own_comparand =
            !comparands.is_empty() && comparands.iter().all(|other| other.iteration == chosen);
        let mut differences = Vec::new();
        for comparand in comparands {
            let metric = comparand.metric;
            if let Some(own) = self.expected(chosen)
                && let Some(other) = self.expected(comparand.iteration)
            {
                let margins = self.margins_of_difference(chosen, comparand.iteration, outputs)?;
                differences.push(ConstraintDifference {
                    comparand,
                    change: own.scores[metric] - other.scores[metric],
                    margin: margins.map(|margins| margins[metric]),
                });
            }
        }
        Ok(Grounds {
            differences,
            gains_nothing: chosen == 0 || is_own_comparand,
        })
    }

    /// Gives each metric's margin, by the jackknife of the paired difference between two points.
    fn margins_of_difference(
        &self,
        one: usize,
        other: usize,
        outputs: &BTreeMap<usize, Output>,
    ) -> Result<Option<Vec<f64>>> {
        let groups = SentenceGroups::of(&self.corpus()?);
        let mut jackknives = Vec::new();
        for iteration in [one, other] {
            let statistics = match outputs.get(&iteration) {
                Some(output) if !output.rows.is_empty() => Some(SentenceStatistics {
                    rows: output.rows.clone(),
                    words: 0.0,
                }),
                _ => self.statistics(iteration)?,
            };
            let Some(statistics) = statistics else {
                return Ok(None);
            };
            let rows = groups.merge(&statistics.rows);
            jackknives.push(Jackknife::new(self.metrics(), &statistics.sums(), &rows));
        }
        let difference = jackknives[0].minus(&jackknives[1]);
        Ok(Some(margins(&difference, self.metrics())))
    }
}
