//! Carrying out a comparison. Whatever is finished is kept, so running it again resumes it.

use super::cache::Cached;
use super::{Comparison, Entry, Planned};
use crate::decoder::{Decoder, DecoderSettings, Subprocess};
use crate::tune::{Init, Inputs, Lock, Run, Start, Tuner, check_unchanged, results, state_folder};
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
        let budget = plan.settings.most_decodes();
        if run.decodes().len() > budget {
            refuse!("{} has {} decodes already, more than the budget of {budget} that all methods get", run.folder.display(), run.decodes().len();
                "add --decodes {}, or choose another --working-dir", run.decodes().len());
        }
        check_unchanged(&run, &plan.settings, &inputs.corpus, &inputs.model, false)?;
    }
    Ok(())
}

pub fn run_all(folder: &Path, planned: &[Planned], mut inputs: Inputs) -> Result<()> {
    let Some(first) = planned.first() else { return Ok(()) };
    let decoder = inputs.decoder(&first.settings, &Run::scratch(folder))?;
    let mut decoder = Cached::new(decoder, &inputs, &first.settings, &state_folder(folder).join("lists"))?;
    for (plan, position) in planned.iter().zip(1..) {
        let lock = Lock::acquire(&folder.join(plan.entry().folder))?;
        let mut tuner =
            Tuner::begin(&lock, plan.settings.clone(), inputs.corpus.clone(), inputs.model.clone(), Start::Resume)?;
        log::info!("run {position} of {}: {} {}", planned.len(), plan.method, plan.number);
        tuner.tune(&mut decoder, &mut ())?;
        results::write_all(&tuner.run)?;
    }
    Ok(())
}

/// Translates the test set with the weights that the development set chose: each run's frontier and
/// selected decode, and the untuned start. `adjust` can say where the decoder is and runs now.
pub fn decode_test_set(
    comparison: &Comparison,
    adjust: impl Fn(&mut crate::tune::Settings) -> Result<()>,
) -> Result<()> {
    let Some(test) = &comparison.test else { return Ok(()) };
    files::create_folder(&comparison.folder.join("test"))?;
    for (position, (method, run)) in comparison.runs()?.into_iter().enumerate() {
        let mut settings = run.settings().clone();
        adjust(&mut settings)?;
        let Some(decoder) = settings.decoder() else {
            refuse!("{} reranks a fixed list, so it cannot translate a test set", run.folder.display(); "use `pmo rerank --apply` and `pmo score --baseline`")
        };
        // The filtered model only covers the development set.
        let decoder = DecoderSettings {
            nbest: 1,
            lattice_samples: 0,
            filtered_config: None,
            wrapper: Default::default(),
            ..decoder.clone()
        };
        let mut decoder = Subprocess::new(&decoder, &run.model, &test.sources, &Run::scratch(&comparison.folder))?;
        let untuned = (settings.method.init == Init::Config || position == 0).then_some(0);
        for iteration in untuned.into_iter().chain([run.selected()?]).chain(run.frontier()) {
            let path = comparison.test_file(&run, iteration)?;
            if !path.exists() {
                let decoded = decoder.decode(&run.weights(iteration)?)?;
                files::write_lines(&path, decoded.list.first_best().map(|hypothesis| hypothesis.text))?;
                decoder.release()?;
                log::info!(
                    "test set: {method}, {}, iteration {iteration}: decoder {:.1} s",
                    run.folder.file_name().unwrap_or_default().display(),
                    decoded.seconds
                );
            }
        }
    }
    Ok(())
}
