//! This file makes the whole analysis of a run or a comparison, from its outputs to its answer.

use super::answer::Answer;
use super::gather;
use super::standings::Standings;
use super::study::Study;
use crate::compare::Comparison;
use crate::run::Run;
use crate::util::error::Result;

pub struct Analysis<'a> {
    pub study: Study<'a>,
    pub standings: Standings,
    pub answer: Answer,
}

impl<'a> Analysis<'a> {
    pub fn of_run(run: &'a Run) -> Result<Self> {
        Self::of(gather::run(run)?)
    }

    /// `runs` are the comparison's runs, each with the name of its method.
    pub fn of_comparison(comparison: &Comparison, runs: &'a [(String, Run)]) -> Result<Self> {
        Self::of(gather::comparison(comparison, runs)?)
    }

    fn of(study: Study<'a>) -> Result<Self> {
        let standings = Standings::of(&study);
        let answer = Answer::of(&study, &standings)?;
        Ok(Self {
            study,
            standings,
            answer,
        })
    }
}
