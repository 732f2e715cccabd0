//! Carrying out a comparison. Whatever is finished is kept, so running it again resumes it.

use super::cache::Cached;
use super::{Entry, Planned};
use crate::run::{Inputs, Manifest, Recovery, Run, Setup, Start, check_unchanged, results, state_folder};
use crate::util::error::{Result, refuse};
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
pub fn check_resumable(folder: &Path, planned: &[Planned], inputs: &Inputs, recovery: Recovery) -> Result<()> {
    for plan in planned {
        let folder = folder.join(plan.entry().folder);
        let Some(manifest) = Manifest::stored(&folder, recovery.repair)?.filter(Manifest::has_begun) else { continue };
        let budget = plan.settings.plan()?.budget;
        let spent = manifest.passes().ceil() as usize;
        if spent > budget {
            refuse!("{} has {spent} decodes already, more than the budget of {budget} that all methods get", folder.display();
                "add --decodes {spent}, or choose another --working-dir");
        }
        match Run::open(&folder).and_then(|run| run.corpus().map(|_| run)) {
            // It is checked once it has been repaired.
            Err(_) if recovery.repair => {}
            run => check_unchanged(&run?, &plan.settings, inputs, recovery)?,
        }
    }
    Ok(())
}

pub fn run_all(folder: &Path, planned: &[Planned], inputs: &Inputs, recovery: Recovery) -> Result<()> {
    for (plan, position) in planned.iter().zip(1..) {
        let setup = Setup::with_corpus(plan.settings.clone(), inputs.corpus.clone(), &folder.join(plan.entry().folder));
        let mut tuner = setup.with_recovery(recovery).open(Start::Resume, &mut inputs.system.clone())?;
        // Choosing from a fixed list is quicker than reading a stored choice.
        if !inputs.system.is_exhaustive() {
            let decoder = inputs.system.decoder(&inputs.corpus, &Run::scratch(folder))?;
            tuner.decoder = Box::new(Cached::new(decoder, inputs, &state_folder(folder).join("lists"))?);
        }
        log::info!("run {position} of {}: {} {}", planned.len(), plan.method, plan.number);
        tuner.tune(&mut ())?;
        results::write_all(&tuner.run)?;
    }
    Ok(())
}
