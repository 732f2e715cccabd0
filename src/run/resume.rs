//! This file decides whether a stored run may go on under the settings and files given now.

use super::{Inputs, Recovery, Run, Settings};
use crate::metric::MetricSet;
use crate::search::ObjectiveKind;
use crate::store::fingerprint::{Changes, Fingerprint};
use crate::system::{System, SystemSettings};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::logging::note_once;

/// Fingerprints all that decides which weights a run tries, beside the sentences. Budgets, paths
/// and the place of decoding are left out, since they may change.
fn fingerprint(settings: &Settings, system: &dyn System) -> Result<Fingerprint> {
    // The judges decide nothing, so they may change.
    let mut settings = settings.clone();
    settings.scoring.judges.clear();
    let metrics = MetricSet::new(&settings.scoring)?;
    let mut method = settings.method.clone();
    // A default is the same as its value spelt out.
    method.score_share = method.sampled_share(&metrics);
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

/// Describes each way in which the sentences differ from the stored ones.
fn changed_sentences(stored: &Corpus, corpus: &Corpus, settings: &Settings) -> Vec<String> {
    if corpus.sets != stored.sets {
        return vec![format!(
            "the development sets changed from {} to {}",
            stored.describe_sets(),
            corpus.describe_sets()
        )];
    }
    let count = corpus.len().max(stored.len());
    let has_other_references = |&at: &usize| {
        corpus.references.get(at) != stored.references.get(at)
            || corpus.annotations.get(at) != stored.annotations.get(at)
    };
    let has_other_source = |&at: &usize| corpus.sources.get(at) != stored.sources.get(at);
    let mut changes = Vec::new();
    if let Some(at) = (0..count).find(has_other_references) {
        changes.push(match corpus.set_of(at) {
            Some(_) => format!(
                "the references changed, first at {}",
                corpus.describe_line(at)
            ),
            None => format!(
                "the references ({}) changed, first at sentence {}",
                settings.references[0].display(),
                at + 1
            ),
        });
    }
    if let Some(at) = (0..count).find(has_other_source) {
        changes.push(match corpus.set_of(at) {
            Some(set) => format!(
                "the source of the set `{}` changed, first at sentence {}",
                set.name,
                at - set.sentences.start + 1
            ),
            None => format!("the source changed, first at sentence {}", at + 1),
        });
    }
    // A run of an earlier release has no raw source, and is scored anew with the derived one.
    let had_or_has_own = !stored.raw_sources.is_empty() || !settings.raw_sources.is_empty();
    let has_other_raw_source = |&at: &usize| corpus.raw_source(at) != stored.raw_source(at);
    if had_or_has_own
        && changes.is_empty()
        && let Some(at) = (0..count).find(has_other_raw_source)
    {
        changes.push(format!(
            "the raw source changed, first at sentence {}",
            at + 1
        ));
    }
    if corpus.side.contradicts(&stored.side) {
        changes.push("the references' alignments, trees or lemma weights changed".to_owned());
    }
    changes
}

/// Returns the settings without the metrics that they add to those of the stored run.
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
        // A run with one metric had no choice of objective or labels. The user may choose them now
        // that metrics are added, so a difference in them does not count as a change.
        if run.metrics().len() == 1 {
            earlier.method.objective = run.plan.method.objective;
            earlier.method.labels = run.plan.method.labels;
        }
    }
    Ok(earlier)
}

/// Refuses to go on if anything has changed that decides the run's results.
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
        && (now.features != before.features || now.tries_features != before.tries_features)
    {
        // The list's fingerprint covers the added features. If they differ, it cannot tell whether
        // the file has changed too.
        changes
            .decisive
            .retain(|change| !change.starts_with(&inputs.system.describe()));
        if now.tries_features != before.tries_features {
            let change = "the run was begun without --add-feature, and chose its features itself";
            changes.decisive.push(change.to_owned());
        }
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
    note_accepted_changes(run, inputs, changes);
    Ok(())
}

/// Tells the user of the changes with which the run goes on, and of what follows from each.
fn note_accepted_changes(run: &Run, inputs: &Inputs, changes: Changes) {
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
    let sequel = if inputs.system.is_fixed_list() {
        "it gives the same numbers"
    } else {
        "stored decodes are kept, and a few sentences are decoded again before any new decode \
         joins them"
    };
    for change in changes.likely {
        note_once(&format!("{change}; {sequel}"));
    }
    for program in of_system {
        note_once(&format!("{program} has changed; {sequel}"));
    }
}
