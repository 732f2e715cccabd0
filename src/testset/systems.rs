//! This file prepares the systems that translate the test sets in place of a tuned system.

use super::set::TestSet;
use crate::check::decoder::positions;
use crate::metric::ScorerFactory;
use crate::system::{NewList, System};
use crate::util::error::{Result, refuse};
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

/// This holds a command's test sets, with the systems that are ready to translate them. A command
/// makes the systems ready before its first decode, so that a bad test list wastes no decode.
pub struct TestSystems {
    pub sets: Vec<TestSet>,
    /// This maps the fingerprint of a tuned system to the systems that translate the test sets in
    /// its place, one for each set.
    ready: BTreeMap<String, Vec<Arc<dyn System>>>,
}

impl TestSystems {
    pub fn new(sets: Vec<TestSet>) -> Self {
        Self {
            sets,
            ready: BTreeMap::new(),
        }
    }

    /// Gives the system that stands in for `tuned` on each set, and loads each only once. A
    /// reranker computes its features on the new candidates with `scorers`.
    pub fn of(
        &mut self,
        tuned: &dyn System,
        scorers: &ScorerFactory,
    ) -> Result<Vec<Arc<dyn System>>> {
        let fingerprint = tuned.fingerprint().name();
        if let Some(systems) = self.ready.get(&fingerprint) {
            return Ok(systems.clone());
        }
        let mut systems = Vec::new();
        for set in &self.sets {
            systems.push(stand_in(tuned, set, scorers)?);
        }
        for (set, system) in self.sets.iter().zip(&systems) {
            system.check_covers(&set.corpus.sources, Some(&set.name))?;
        }
        self.ready.insert(fingerprint, systems.clone());
        Ok(systems)
    }

    /// Checks a system that has just been loaded against the sets, and makes its stand-ins ready.
    pub fn prepare(&mut self, tuned: &dyn System, scorers: &ScorerFactory) -> Result<()> {
        if !self.sets.is_empty() {
            check_line_numbers(tuned, tuned.habits().counts_lines, tuned)?;
            self.of(tuned, scorers)?;
        }
        Ok(())
    }

    /// Writes the line that `--check` prints for each set.
    pub fn describe(&self, out: &mut dyn Write) -> Result<()> {
        for set in &self.sets {
            let sentences = set.corpus.len();
            writeln!(out, "ok  test set `{}`: {sentences} sentences", set.name)?;
        }
        Ok(())
    }
}

fn stand_in(tuned: &dyn System, set: &TestSet, scorers: &ScorerFactory) -> Result<Arc<dyn System>> {
    if tuned.is_fixed_list() {
        set.check_lists_unchanged()?;
        if !set.lists.paths.is_empty() {
            return tuned.for_new_list(NewList {
                files: &set.lists,
                corpus: &set.corpus,
                scorers: scorers.clone(),
            });
        }
    } else if set.corpus.sources.is_empty() {
        refuse!(
            format!(
                "the test set `{}` has no source for {} to translate",
                set.name,
                tuned.describe()
            ),
            "add --test-source"
        );
    }
    tuned.for_new_text()
}

/// Refuses a test set if its sentences would be translated with data that is looked up by line
/// number and was made for the development set. `tuned` is the system that was tuned, and `present`
/// is the one that would translate the test set. `counts_lines` says whether the tuned decoder's
/// output was found to depend on line numbers.
pub fn check_line_numbers(
    tuned: &dyn System,
    counts_lines: bool,
    present: &dyn System,
) -> Result<()> {
    if let Some(line) = tuned.line_keyed_model()
        && present.line_keyed_model() == Some(line)
    {
        let model = line.split(' ').next().unwrap_or(line);
        return positions::refuse_test_set(model);
    }
    if counts_lines && present.fingerprint().name() == tuned.fingerprint().name() {
        return positions::refuse_test_set("the decoder");
    }
    Ok(())
}
