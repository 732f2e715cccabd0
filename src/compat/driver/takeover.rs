//! This file takes into a run the decodes that Moses' own driver has made.

use super::earlier_run::{is_own_step, list_of};
use super::numbering::weights_of;
use super::work_files::WorkFiles;
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::format::nbest::{self, ExpectedList};
use crate::run::{NoObserver, Observer, Start, Tuner};
use crate::search::{Origin, Proposal};
use crate::system::check_encoding_of;
use crate::util::error::{InFile, Result, refuse};
use std::path::Path;

fn read_list(tuner: &Tuner, path: &Path) -> Result<NbestList> {
    let count = tuner.session().sentences().len();
    let mut list = nbest::read(
        path,
        ExpectedList {
            sentences: Some(count),
            layout: Some(tuner.run().system.layout()),
            ..ExpectedList::default()
        },
    )?;
    nbest::warn_of_missing(&nbest::check_complete(&mut list, count, |_| false).in_file(path)?);
    check_encoding_of(&list, &[path.to_owned()]).in_file(path)?;
    Ok(list)
}

fn adopt(
    tuner: &mut Tuner,
    weights: Weights,
    list: NbestList,
    observer: &mut dyn Observer,
) -> Result<()> {
    let origin = if tuner.run().decodes().is_empty() {
        Origin::Start
    } else {
        Origin::Imported
    };
    tuner.adopt(Proposal::of_whole_set(weights, origin), list, observer)
}

/// Adds to the run those steps in `folder` that it lacks, without decoding them again. The n-best
/// list of the step after the last finished one is taken too, if it is whole. That step's data
/// files may be missing, so `observer`, which writes them, is told of it. After `--repair`
/// (`is_repaired`), steps that pmo itself made are not taken, but decoded again.
pub fn adopt_finished_steps(
    tuner: &mut Tuner,
    folder: &Path,
    observer: &mut dyn Observer,
    is_repaired: bool,
) -> Result<()> {
    let recorded = std::fs::read_to_string(folder.join("finished_step.txt"))
        .ok()
        .and_then(|text| text.trim().parse::<usize>().ok());
    if recorded.is_none() && !tuner.run().has_begun() && list_of(folder, 1).is_none() {
        log::warn!(
            "--continue found nothing to continue in {}, so the run starts from the beginning",
            folder.display()
        );
    }
    let finished = recorded.unwrap_or(0);
    if finished > 0 && list_of(folder, 1).is_none() && folder.join("hypergraph").is_dir() {
        refuse!(
            format!(
                "{} is a run of Moses' --hg-mira, which keeps no n-best lists of its steps",
                folder.display()
            ),
            "tune on from the weights of its latest runN.moses.ini, in another --working-dir"
        );
    }
    for step in tuner.run().decodes().len() + 1..=finished + 1 {
        // pmo's own half-made step is decoded again, so that the run goes just as it would have
        // without the interruption.
        if is_own_step(folder, step) && (step > finished || is_repaired) {
            break;
        }
        // When Moses stops at its limit of iterations, it records one step more than it made.
        let Some(path) = list_of(folder, step) else {
            if step < finished {
                refuse!(
                    format!(
                        "{} has no n-best list of run{step}, though {finished} steps are finished",
                        folder.display()
                    ),
                    "restore the runN.best*.out.gz files, or start afresh"
                );
            }
            break;
        };
        let weights = weights_of(folder, &format!("run{step}"), &*tuner.run().system)?;
        match read_list(tuner, &path) {
            Ok(list) if step <= finished => adopt(tuner, weights, list, &mut NoObserver)?,
            Ok(list) => adopt(tuner, weights, list, observer)?,
            Err(error) if step <= finished => return Err(error),
            Err(_) => log::warn!("{} is not whole, and will be decoded again", path.display()),
        }
    }
    Ok(())
}

/// Adopts the next step's n-best list, which under `--skip-decoder` the user has put in place.
pub fn adopt_existing_list(tuner: &mut Tuner, files: &mut WorkFiles, start: Start) -> Result<()> {
    let iteration = tuner.run().decodes().len();
    let path = files.list_file(iteration);
    if start == Start::Resume && !path.exists() {
        return Ok(());
    } else if !path.exists() {
        refuse!(
            format!("--skip-decoder needs {}", path.display()),
            "put the list there, or leave the option out"
        );
    }
    let list = read_list(tuner, &path)?;
    if iteration == 0 {
        let weights = tuner.run().system.starting_weights().clone();
        files.before_decode(
            tuner.run(),
            0,
            &Proposal::of_whole_set(weights, Origin::Start),
        )?;
    }
    let prefix = files.prefix(iteration);
    let weights = weights_of(&tuner.run().folder, &prefix, &*tuner.run().system)?;
    adopt(tuner, weights, list, files)
}
