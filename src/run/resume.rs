//! Whether a stored run may go on under the settings and files given now.

use super::{Inputs, Run, Settings};
use crate::metric::MetricSet;
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::fingerprint::Fingerprint;

/// All that decides which weights a run tries, beside the sentences. Budgets, paths and where it runs may change.
fn fingerprint(settings: &Settings, system: &dyn System) -> Result<Fingerprint> {
    Ok(settings
        .scoring_fingerprint(&MetricSet::new(&settings.scoring)?)
        .setting("method", &settings.method)
        .and(system.fingerprint())
        .contents(system.describe(), system.starting_weights()))
}

fn changed_sentences(stored: &Corpus, corpus: &Corpus, settings: &Settings) -> Vec<String> {
    let first_change =
        |differs: &dyn Fn(usize) -> bool| (0..corpus.len().max(stored.len())).find(|&at| differs(at)).map(|at| at + 1);
    let references = first_change(&|at| {
        corpus.references.get(at) != stored.references.get(at)
            || corpus.annotations.get(at) != stored.annotations.get(at)
    })
    .map(|line| format!("the references ({}) changed, first at sentence {line}", settings.references[0].display()));
    let source = first_change(&|at| corpus.sources.get(at) != stored.sources.get(at))
        .map(|line| format!("the source changed, first at sentence {line}"));
    references.into_iter().chain(source).collect()
}

/// The settings without the metrics that they add to those of the stored run.
pub fn without_added_metrics(settings: &Settings, run: &Run) -> Result<Settings> {
    let mut earlier = settings.clone();
    if MetricSet::new(&settings.scoring)?.names().starts_with(run.metrics().names()) {
        earlier.scoring.metrics.clone_from(&run.settings().scoring.metrics);
        earlier.method.preference.truncate(run.metrics().len());
    }
    Ok(earlier)
}

pub fn check_unchanged(run: &Run, settings: &Settings, inputs: &Inputs) -> Result<()> {
    let mut changes =
        fingerprint(settings, &*inputs.system)?.changes_since(&fingerprint(run.settings(), &*run.system)?);
    changes.decisive.extend(changed_sentences(&run.corpus()?, &inputs.corpus, settings));
    if !changes.decisive.is_empty() {
        return Err(Error::new(format!("cannot continue, since {}", changes.decisive.join("; ")))
            .in_file(&run.folder)
            .remedy("undo the change, or start afresh in another --working-dir; --add-metric extends a run with a further metric"));
    }
    for program in changes.commands {
        log::warn!(
            "the command of {program} has changed; results so far are kept, so it must still give the same output"
        );
    }
    Ok(())
}
