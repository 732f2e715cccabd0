//! Before a run begins, one small call shows what a template's decoder has and does.
//!
//! It uses other weights than the start's, and repeats some sentences on other lines. So it finds a
//! decoder that ignores its weights or counts lines, as no decode of the start could.

use super::decoder::{RANKING_CAUSES, TemplateDecoder};
use super::{Template, TemplateSettings, features, numbering};
use crate::check::decoder::positions::{differ_when_repeated, note_counted_lines};
use crate::check::decoder::ranking::{self, Rankings};
use crate::data::features::{Layout, Weights};
use crate::data::nbest::NbestList;
use crate::system::Habits;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use std::path::Path;

/// This many sentences make every dense feature fire, even if the first lines are titles.
const TRIAL_SENTENCES: usize = 5;
const MAX_REPEATS: usize = 3;
/// A trial may give a weight to this name, which no feature has, so that its file is not empty.
const IDLE_WEIGHT: &str = "pmo_no_feature";

/// Gives the sentence on each line of the trial, and the pairs of lines that hold the same one.
fn lines(corpus: &Corpus) -> (Vec<usize>, Vec<(usize, usize)>) {
    let filled = (0..corpus.len()).filter(|&sentence| !corpus.sources[sentence].is_empty());
    let mut lines: Vec<usize> = filled.take(TRIAL_SENTENCES).collect();
    let own = lines.len();
    // The repeats must not make the input longer than the set, since a decoder that looks data up
    // by line number has none for further lines. Sentences whose markup sets an id are not repeated
    // at all, since an id cannot be given twice.
    let is_marked = lines
        .iter()
        .any(|&sentence| numbering::is_marked(&corpus.sources[sentence]));
    let repeats = if is_marked {
        0
    } else {
        MAX_REPEATS.min(own).min(corpus.len() - own)
    };
    lines.extend_from_within(..repeats);
    (lines, (0..repeats).map(|line| (line, own + line)).collect())
}

fn try_out(decoder: &TemplateDecoder, weights: &Weights, lines: &[usize]) -> Result<NbestList> {
    let outcome = decoder.try_out(weights, lines);
    if outcome.is_ok() || !weights.dense.is_empty() || !weights.sparse.is_empty() {
        return outcome;
    }
    // cdec aborts on an empty file of weights, so the call is repeated with one unused weight. That
    // is not tried first, since other decoders may refuse an unknown name.
    let idle = Weights {
        sparse: [(IDLE_WEIGHT.to_owned(), 0.0)].into(),
        ..Weights::default()
    };
    decoder.try_out(&idle, lines).or(outcome)
}

/// Gives the dense features that the starting weights lack, and the decoder's habits.
pub fn run(
    settings: &TemplateSettings,
    corpus: &Corpus,
    scratch: &Path,
) -> Result<(Layout, Habits)> {
    let system = Template::load(settings)?;
    let (lines, pairs) = lines(corpus);
    if lines.is_empty() {
        refuse!("every line of the source is blank", "check --source");
    }
    let weights = ranking::other_weights(&system.start.weights);
    let list = try_out(
        &TemplateDecoder::new(&system, corpus, scratch)?,
        &weights,
        &lines,
    )?;
    let lacking = features::lacking(&list, &system.start).in_file(&settings.start)?;
    let mut at_zero = lacking.clone();
    at_zero
        .groups
        .retain(|group| !system.start.weights.sparse.contains_key(&group.name));

    let mut habits = Habits::default();
    // The ranking is checked only if the file has a weight for every feature. For a feature that
    // the file lacks, the decoder may have used a weight of its own, which pmo does not know.
    if at_zero.groups.is_empty() {
        let mut conformed = features::conform(&list, &system.start).in_file(&settings.start)?;
        conformed.sentences.truncate(TRIAL_SENTENCES);
        habits.length_exponent = ranking::find_length_exponent(&conformed, &weights);
        if let Some(exponent) = habits.length_exponent {
            ranking::normalise(&mut conformed, &weights, exponent);
        }
        // If the list has fewer ids than the input has lines, the decoder may have restarted its
        // numbering, which mixes the hypotheses of different sentences. The ranking is then left to
        // the run's first decode, which also reports that fault.
        if list.sentences.len() >= lines.len() {
            Rankings::of(&conformed, &weights).check(RANKING_CAUSES)?;
        }
    } else {
        log::info!(
            "not in {}, and so starting at 0: {}",
            settings.start.display(),
            at_zero.describe()
        );
    }
    // A list with more ids than the input has lines is not taken as a sign of counting lines. That
    // is a different fault, which the run's first decode reports.
    habits.counts_lines =
        list.sentences.len() <= lines.len() && differ_when_repeated(&list, &pairs);
    if habits.counts_lines {
        note_counted_lines();
    }
    Ok((lacking, habits))
}
