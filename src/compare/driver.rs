//! Carrying out a comparison. Whatever is finished is kept, so running it again resumes it.

use super::cache::Cached;
use super::{Comparison, Entry, Planned};
use crate::run::{Inputs, Run, Setup, Start, check_unchanged, results, state_folder};
use crate::search::Init;
use crate::system::SystemSettings;
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::path::Path;

impl Planned {
    pub fn entry(&self) -> Entry {
        Entry {
            method: self.method.clone(),
            folder: Path::new("runs").join(format!("{}-{}", self.method.replace(':', "_"), self.number)),
        }
    }
}

/// Refuses, before anything is written, to go on with runs that would not be like the planned ones.
pub fn check_resumable(folder: &Path, planned: &[Planned], inputs: &Inputs) -> Result<()> {
    for plan in planned {
        let Some(run) = Run::stored(&folder.join(plan.entry().folder))? else { continue };
        let budget = plan.settings.plan()?.budget;
        let spent = run.manifest.passes().ceil() as usize;
        if spent > budget {
            refuse!("{} has {spent} decodes already, more than the budget of {budget} that all methods get", run.folder.display();
                "add --decodes {spent}, or choose another --working-dir");
        }
        check_unchanged(&run, &plan.settings, inputs)?;
    }
    Ok(())
}

pub fn run_all(folder: &Path, planned: &[Planned], inputs: &Inputs) -> Result<()> {
    for (plan, position) in planned.iter().zip(1..) {
        let setup = Setup::with_corpus(plan.settings.clone(), inputs.corpus.clone(), &folder.join(plan.entry().folder));
        let mut tuner = setup.open(Start::Resume, &mut inputs.system.clone())?;
        let decoder = inputs.system.decoder(&inputs.corpus, &Run::scratch(folder))?;
        tuner.decoder = Box::new(Cached::new(decoder, inputs, &state_folder(folder).join("lists"))?);
        log::info!("run {position} of {}: {} {}", planned.len(), plan.method, plan.number);
        tuner.tune(&mut ())?;
        results::write_all(&tuner.run)?;
    }
    Ok(())
}

/// Translates the test set with the weights that the development set chose: each run's frontier and
/// selected decode, and the untuned start. `adjust` can say where the decoder is and runs now.
pub fn decode_test_set(comparison: &Comparison, adjust: impl Fn(&mut SystemSettings) -> Result<()>) -> Result<()> {
    let Some(test) = &comparison.test else { return Ok(()) };
    files::create_folder(&comparison.folder.join("test"))?;
    let sentences: Vec<usize> = (0..test.len()).collect();
    for (position, (method, run)) in comparison.runs()?.into_iter().enumerate() {
        let mut settings = run.settings().system.clone();
        adjust(&mut settings)?;
        let system = settings.restore(run.system.to_store())?.for_new_text()?;
        let mut decoder = system.decoder(test, &Run::scratch(&comparison.folder))?;
        let untuned = (run.plan.method.init == Init::Config || position == 0).then_some(0);
        for iteration in untuned.into_iter().chain([run.selected()?]).chain(run.frontier()) {
            let path = comparison.test_file(&run, iteration)?;
            if !path.exists() {
                let decoded = decoder.decode(&run.weights(iteration)?, &sentences)?;
                files::write_lines(&path, decoded.list.first_best().map(|hypothesis| hypothesis.text))?;
                decoder.release()?;
                log::info!(
                    "test set: {method}, {}, iteration {iteration}: decoder {:.1} s",
                    run.folder.file_name().unwrap_or_default().display(),
                    decoded.seconds.unwrap_or(0.0)
                );
            }
        }
    }
    Ok(())
}
