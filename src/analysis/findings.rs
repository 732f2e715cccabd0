//! This file makes the whole analysis of a run or a comparison, from its outputs to its answer.

use super::answer::Answer;
use super::explanation::Explanation;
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
    /// Only a single run has an explanation.
    pub explanation: Option<Explanation>,
}

impl<'a> Analysis<'a> {
    pub fn of_run(run: &'a Run) -> Result<Self> {
        // Nothing else in a report needs the stored lists, so it is made even if they are lost.
        Self::of_explained_run(run, Explanation::of_run(run).ok())
    }

    pub fn of_explained_run(run: &'a Run, explanation: Option<Explanation>) -> Result<Self> {
        Ok(Self {
            explanation,
            ..Self::of(gather::run(run)?)?
        })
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
            explanation: None,
        })
    }
}
