//! This file gives each decode of the whole set its number N among Moses' `runN` files.
//!
//! In the classic loop, iteration i is run i + 1. Most iterations of the online strategy are
//! estimates, which have no files. Its decodes are numbered in the order in which they are made,
//! since users' scripts expect the numbers to have no gaps.

use super::earlier_run::iteration_files;
use crate::data::features::Weights;
use crate::format::weights::{read_dense, read_sparse};
use crate::run::Run;
use crate::search::Strategy;
use crate::system::System;
use crate::util::error::{Error, Result};
use std::collections::BTreeMap;
use std::path::Path;

/// Reads the weights of the step whose files have this prefix. Without a file of sparse weights,
/// those of the config were in force.
pub fn weights_of(folder: &Path, prefix: &str, system: &dyn System) -> Result<Weights> {
    let [dense_path, sparse_path] =
        ["dense", "sparse-weights"].map(|kind| folder.join(format!("{prefix}.{kind}")));
    let layout = system.layout();
    let (found, dense) = read_dense(&dense_path)?;
    if found != *layout {
        return Err(Error::new(format!(
            "its features ({}) are not the decoder's ({})",
            found.describe(),
            layout.describe()
        ))
        .in_file(dense_path)
        .remedy("use the config that this directory was begun with, or start afresh"));
    }
    Ok(Weights {
        dense,
        sparse: if sparse_path.exists() {
            read_sparse(&sparse_path)?
        } else {
            system.starting_weights().sparse.clone()
        },
    })
}

/// Lists in ascending order the numbers of the runs that have a file of this kind.
fn numbers_with(folder: &Path, kind: &str) -> Vec<usize> {
    let mut numbers = Vec::new();
    for name in iteration_files(folder, "run[0-9]+") {
        if let Some((prefix, found)) = name.split_once('.')
            && found == kind
            && let Ok(number) = prefix["run".len()..].parse()
        {
            numbers.push(number);
        }
    }
    numbers.sort();
    numbers
}

/// Finds the run whose files hold these weights. The files are the only record of the numbers.
fn number_of_weights(run: &Run, weights: &Weights) -> Option<usize> {
    let holds_them = |number: &usize| {
        let Ok(found) = weights_of(&run.folder, &format!("run{number}"), &*run.system) else {
            return false;
        };
        found.dense == weights.dense
            && (weights.sparse.is_empty() || found.sparse == weights.sparse)
    };
    numbers_with(&run.folder, "dense")
        .into_iter()
        .find(holds_them)
}

/// This maps each iteration that has working files to their number.
#[derive(Default)]
pub struct RunNumbers(BTreeMap<usize, usize>);

impl RunNumbers {
    pub fn of(run: &Run) -> Result<Self> {
        let mut numbers = BTreeMap::new();
        for (iteration, decode) in run.decodes().iter().enumerate() {
            if decode.estimated {
                continue;
            }
            if run.plan.method.strategy == Strategy::Paper {
                numbers.insert(iteration, iteration + 1);
            } else if let Some(number) = number_of_weights(run, &run.weights(iteration)?) {
                numbers.insert(iteration, number);
            }
        }
        Ok(Self(numbers))
    }

    /// Numbers an iteration that is about to be decoded. A decode that was cut short gets the same
    /// number again.
    pub fn add(&mut self, run: &Run, iteration: usize, weights: &Weights) {
        let number = if run.plan.method.strategy == Strategy::Paper || !run.has_begun() {
            iteration + 1
        } else {
            let finished = numbers_with(&run.folder, "scores.dat");
            number_of_weights(run, weights).unwrap_or(finished.last().map_or(1, |last| last + 1))
        };
        self.0.insert(iteration, number);
    }

    pub fn add_if_missing(&mut self, iteration: usize) {
        self.0.insert(iteration, self.get(iteration));
    }

    pub fn has(&self, iteration: usize) -> bool {
        self.0.contains_key(&iteration)
    }

    /// Gives an iteration's number. One that has none yet gets that of the classic loop.
    pub fn get(&self, iteration: usize) -> usize {
        self.0.get(&iteration).copied().unwrap_or(iteration + 1)
    }

    /// Finds the iteration with the highest number below `limit`.
    pub fn latest_below(&self, limit: usize) -> Option<usize> {
        let earlier = self.0.iter().filter(|(_, number)| **number < limit);
        let (&iteration, _) = earlier.max_by_key(|(_, number)| **number)?;
        Some(iteration)
    }
}
