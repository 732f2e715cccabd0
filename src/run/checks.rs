//! This file checks the disk space and each decode, so that a long run is not wasted.

use super::{Inputs, Run, Settings};
use crate::check::lists::metrics::check_constant;
use crate::data::features::Layout;
use crate::data::nbest::NbestList;
use crate::metric::suitability::{self, Purpose};
use crate::metric::{MetricSet, Preference};
use crate::optimizer::Covariance;
use crate::pool::Pool;
use crate::search::SearchPlan;
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result, refuse};
use indicatif::HumanBytes;
use std::path::Path;

fn free_bytes(folder: &Path) -> Option<u64> {
    let space = folder
        .ancestors()
        .find_map(|ancestor| rustix::fs::statvfs(ancestor).ok())?;
    // Some network file systems report no size at all.
    if space.f_blocks == 0 {
        return None;
    }
    Some(space.f_bavail * space.f_frsize)
}

pub struct DiskSpace {
    /// The whole run may need so many bytes.
    pub needed: u64,
    pub free: u64,
}

/// Compares the free disk space with what the run needs, and refuses if not even one list fits.
/// It returns nothing if the system writes no lists, or if the free space is unknown.
pub fn disk_space(plan: &SearchPlan, inputs: &Inputs, folder: &Path) -> Result<Option<DiskSpace>> {
    let one_list = inputs.system.scratch_bytes(&inputs.corpus);
    if one_list == 0 {
        return Ok(None);
    }
    let Some(free) = free_bytes(folder) else {
        return Ok(None);
    };
    if free < one_list / 2 {
        refuse!(
            format!(
                "{} has {} of free disk space, and one n-best list needs about {}",
                folder.display(),
                HumanBytes(free),
                HumanBytes(one_list)
            ),
            "free some disk space, or choose another --working-dir"
        );
    }
    // A stored list is about a fifth of its text.
    let whole = one_list + one_list / 5 * plan.budget.min(50) as u64;
    if free < whole {
        log::warn!(
            "{} has {} of free disk space, and the run may need {}",
            folder.display(),
            HumanBytes(free),
            HumanBytes(whole)
        );
    }
    Ok(Some(DiskSpace {
        needed: whole,
        free,
    }))
}

/// Settles the text settings by a first decode, and refuses one that does not fit the references.
pub fn accept_first_decode(
    settings: &mut Settings,
    corpus: &Corpus,
    list: &NbestList,
    system: &dyn System,
    has_moved_lines: bool,
) -> Result<()> {
    let translations = Vec::from_iter(list.first_best());
    suitability::accept_text(&mut settings.scoring, corpus, &translations)?;
    suitability::check_pairing(&settings.scoring, corpus, &translations, Purpose::Tuning).map_err(
        |refusal| {
            with_causes_in_decoder(
                refusal.in_file(settings.reference_files()[0]),
                system,
                has_moved_lines,
            )
        },
    )
}

/// Adds what is known of the decoder to the refusal of a first decode that does not fit its
/// references.
fn with_causes_in_decoder(mut refusal: Error, system: &dyn System, has_moved_lines: bool) -> Error {
    if let Some(doubt) = system.doubt_about_start() {
        refusal = refusal
            .detail(doubt)
            .remedy("give that feature a sensible weight in the config, such as 0");
    }
    if has_moved_lines && !system.is_fixed_list() {
        refusal = refusal.or_remedy(
            "if the decoder looks sentences up by line number, leave out --jobs and --no-verify",
        );
    }
    refusal
}

pub fn warn_if_all_frozen(plan: &SearchPlan, layout: &Layout) -> Result<()> {
    let frozen = plan.method.constraints(layout)?.frozen;
    if !frozen.is_empty() && (0..layout.width()).all(|column| frozen.contains(&column)) {
        log::warn!("every dense weight is frozen, so only sparse weights can change");
    }
    Ok(())
}

/// Looks for a supplied metric that gives one value to all hypotheses of each sentence, although
/// they differ in length or under another metric.
pub fn metrics_vary(pool: &Pool, metrics: &MetricSet) -> Result<()> {
    let varies = |values: &[f32]| values.iter().any(|value| *value != values[0]);
    let mut sentences: Vec<_> = pool.all().into_iter().map(|own| own.scored()).collect();
    sentences.retain(|own| {
        varies(&own.lengths)
            || (0..metrics.len()).any(|position| varies(own.gains.column(position)))
    });
    for position in (0..metrics.len()).filter(|&position| metrics.is_supplied(position)) {
        if !sentences.is_empty()
            && !sentences
                .iter()
                .any(|own| varies(own.gains.column(position)))
        {
            check_constant(&metrics.names()[position], position == 0, sentences.len())?;
        }
    }
    Ok(())
}

pub fn warn_of_constant_features(pool: &Pool) {
    let covariance = Covariance::of(&pool.all(), pool.features());
    let constant: Vec<String> = pool
        .layout
        .short_names()
        .into_iter()
        .zip(covariance.scales)
        .filter(|(_, scale)| *scale == 0.0)
        .map(|(name, _)| name)
        .collect();
    if !constant.is_empty() {
        log::warn!(
            "constant within every sentence so far, and so kept at their weight relative to the \
             rest: {}",
            constant.join(", ")
        );
    }
}

/// Warns if the result is the start, or is expected to be worse than the start on new text.
pub fn warn_of_harm(run: &Run) -> Result<()> {
    let selected = run.selected()?;
    let selection = &run.plan.selection;
    let forecast = run.manifest.forecast.as_ref();
    let loses_on = |goal: &Preference| {
        forecast.is_some_and(|forecast| forecast.expects_loss(selected, goal, run.metrics()))
    };
    if selected == 0 && selection.is_constrained_by_start() {
        log::warn!(
            "no tuned point is better within the constraints of --select, so the result is the \
             starting weights; `within 0.2 METRIC of the start` allows a small loss"
        );
    } else if forecast.is_some_and(|forecast| forecast.expects_harm) {
        let outcome = if run.plan.user_has_selected {
            "the result is still the one that --select names"
        } else {
            "the result is the starting weights; more sentences may help, and --select takes a \
             tuned point all the same"
        };
        log::warn!(
            "tuning is expected to do harm: by cross-validation no point beats the start on new \
             text; {outcome}"
        );
    } else if run.plan.user_has_selected {
        if selection.goal().is_some_and(loses_on) {
            log::warn!(
                "the point that --select names is expected to do harm: by cross-validation the \
                 start beats it on new text; add `with no loss of METRIC` to rule such points out"
            );
        }
    } else if !selection.has_constraints() && selection.goal().is_some_and(loses_on) {
        // A default selection that has a constraint gets no such warning. When it prefers a tuned
        // point to a start that is better on the other metrics, it does so for a gain on the first
        // metric, which is no harm.
        log::warn!(
            "the result is expected to do harm: by cross-validation the start beats it on new \
             text; more sentences may help, and --select 0 keeps the starting weights"
        );
    }
    Ok(())
}
