//! Whether a stored run may go on under the settings and files given now.

use super::{Inputs, Recovery, Run, Settings};
use crate::metric::MetricSet;
use crate::search::ObjectiveKind;
use crate::store::fingerprint::Fingerprint;
use crate::system::{System, SystemSettings};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::logging::note_once;

/// All that decides which weights a run tries, beside the sentences. Budgets, paths and where it
/// runs may change.
fn fingerprint(settings: &Settings, system: &dyn System) -> Result<Fingerprint> {
    let metrics = MetricSet::new(&settings.scoring)?;
    let mut method = settings.method.clone();
    // A default is the same as its value spelt out.
    if method.is_pareto(&metrics) {
        method.objective = Some(ObjectiveKind::Pareto);
    } else {
        method.preference = method.main_preference(&metrics);
        method.objective = Some(ObjectiveKind::Linear);
    }
    Ok(settings
        .scoring_fingerprint(&metrics)
        .setting("method", method)
        .and(system.fingerprint())
        .contents(system.describe(), system.starting_weights()))
}

fn changed_sentences(stored: &Corpus, corpus: &Corpus, settings: &Settings) -> Vec<String> {
    let first_change = |differs: &dyn Fn(usize) -> bool| {
        (0..corpus.len().max(stored.len()))
            .find(|&at| differs(at))
            .map(|at| at + 1)
    };
    let references = first_change(&|at| {
        corpus.references.get(at) != stored.references.get(at)
            || corpus.annotations.get(at) != stored.annotations.get(at)
    })
    .map(|line| {
        format!(
            "the references ({}) changed, first at sentence {line}",
            settings.references[0].display()
        )
    });
    let source = first_change(&|at| corpus.sources.get(at) != stored.sources.get(at))
        .map(|line| format!("the source changed, first at sentence {line}"));
    let side = corpus
        .side
        .contradicts(&stored.side)
        .then(|| "the references' alignments, trees or lemma weights changed".to_owned());
    references.into_iter().chain(source).chain(side).collect()
}

/// The settings without the metrics that they add to those of the stored run.
pub fn without_added_metrics(settings: &Settings, run: &Run) -> Result<Settings> {
    let mut earlier = settings.clone();
    if MetricSet::new(&settings.scoring)?
        .names()
        .starts_with(run.metrics().names())
    {
        earlier
            .scoring
            .metrics
            .clone_from(&run.settings().scoring.metrics);
        earlier.method.preference.0.truncate(run.metrics().len());
        // One metric leaves no choice of objective, so this is the first chance to make it.
        if run.metrics().len() == 1 {
            earlier.method.objective = run.plan.method.objective;
            earlier.method.labels = run.plan.method.labels;
        }
    }
    Ok(earlier)
}

pub fn check_unchanged(
    run: &Run,
    settings: &Settings,
    inputs: &Inputs,
    recovery: Recovery,
) -> Result<()> {
    let mut settings = settings.clone();
    settings.stamp_programs(Some(run.settings()), recovery.assume_unchanged);
    let mut changes = fingerprint(&settings, &*inputs.system)?
        .changes_since(&fingerprint(run.settings(), &*run.system)?);
    if let (SystemSettings::List(now), SystemSettings::List(before)) =
        (&settings.system, &run.settings().system)
        && now.features != before.features
    {
        // The list is known by all its features, so with other added ones nothing can be said of
        // the file itself.
        changes
            .decisive
            .retain(|change| !change.starts_with(&inputs.system.describe()));
    }
    changes
        .decisive
        .extend(changed_sentences(&run.corpus()?, &inputs.corpus, &settings));
    let refusal = |changes: &[String], way_on: &str| {
        Err(
            Error::new(format!("cannot continue, since {}", changes.join("; ")))
                .in_file(&run.folder)
                .remedy(format!(
                    "undo the change, or start afresh in another --working-dir; {way_on}"
                )),
        )
    };
    if !changes.decisive.is_empty() {
        let all: indexmap::IndexSet<String> =
            changes.decisive.into_iter().chain(changes.likely).collect();
        return refusal(
            &Vec::from_iter(all),
            "--add-metric extends a run with a further metric",
        );
    } else if !changes.likely.is_empty() && !recovery.assume_unchanged {
        let way_on = "if no translation can differ, as when a model was only copied, moved or \
                      touched, resume with --assume-unchanged";
        return refusal(&changes.likely, way_on);
    }
    let of_system = inputs
        .system
        .fingerprint()
        .changes_since(&run.system.fingerprint())
        .commands;
    let of_scoring = changes
        .commands
        .iter()
        .filter(|program| !of_system.contains(program));
    for program in of_scoring {
        note_once(&format!(
            "{program} has changed, so all stored hypotheses are scored again"
        ));
    }
    // A list's fingerprint holds the numbers of its features, which have just been computed.
    let sequel = if inputs.system.is_exhaustive() {
        "it gives the same numbers"
    } else {
        "stored decodes are kept, and a few sentences are decoded again before any new decode \
         joins them"
    };
    for change in changes.likely.into_iter().chain(
        of_system
            .iter()
            .map(|program| format!("{program} has changed")),
    ) {
        note_once(&format!("{change}; {sequel}"));
    }
    Ok(())
}
