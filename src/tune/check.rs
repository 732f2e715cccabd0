//! Checks that keep a long run from being wasted: on disk space, and on each decode.

use super::Settings;
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::decoder::{DecoderSettings, Model};
use crate::metric::{MetricSet, Translations};
use crate::optimizer::Covariance;
use crate::pool::Pool;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use indicatif::HumanBytes;
use rayon::prelude::*;
use std::path::Path;

/// About the size of one n-best list.
fn list_bytes(decoder: &DecoderSettings, model: &Model, corpus: &Corpus) -> u64 {
    let line = |references: &Vec<String>| references.first().map_or(0, String::len) + 16 * model.layout.width() + 20;
    (corpus.references.iter().map(line).sum::<usize>() * decoder.nbest.min(1000)) as u64
}

fn free_bytes(folder: &Path) -> Option<u64> {
    let space = folder.ancestors().find_map(|ancestor| rustix::fs::statvfs(ancestor).ok())?;
    // Some network file systems report no size at all.
    (space.f_blocks > 0).then(|| space.f_bavail * space.f_frsize)
}

/// Refuses if not even one list fits. Gives the bytes that the whole run may need, and those free.
pub fn disk_space(settings: &Settings, model: &Model, corpus: &Corpus, folder: &Path) -> Result<Option<(u64, u64)>> {
    let Some((decoder, free)) = settings.decoder().zip(free_bytes(folder)) else { return Ok(None) };
    let one = list_bytes(decoder, model, corpus);
    if free < one / 2 {
        refuse!("{} has {} of free disk space, and one n-best list needs about {}", folder.display(), HumanBytes(free), HumanBytes(one);
            "free some disk space, or choose another --working-dir");
    }
    let whole = one + one / 5 * settings.most_decodes().min(50) as u64;
    if free < whole {
        log::warn!(
            "{} has {} of free disk space, and the run may need {}",
            folder.display(),
            HumanBytes(free),
            HumanBytes(whole)
        );
    }
    Ok(Some((whole, free)))
}

/// Character-level and external metrics need no word to match.
pub fn something_matches(translations: &Translations, metrics: &MetricSet, references: &Path) -> Result<()> {
    let compares_words = metrics.members().iter().any(|member| member.metric.compares_words());
    let precision = translations.known_words / translations.words.max(1.0);
    if compares_words && precision < 0.01 {
        refuse!("almost nothing matches: {:.2}% of the {} translated words are in the references ({})", 100.0 * precision, translations.words, references.display();
            "check that these are the right references, in the target language and the source's order, and tokenised and cased like the decoder's output (see --lowercase, --tokenize, --detokenize)");
    }
    Ok(())
}

/// Warns if the decoder's first choices are often not the best under the weights. A few are not,
/// as untuneable features also count. Tells whether it warned.
pub fn warn_if_weights_ignored(list: &NbestList, weights: &Weights) -> bool {
    let sparse = list.sparse_weights(weights);
    let disagrees = |candidates: &&crate::data::nbest::Candidates| {
        let score = |row: usize| candidates.get(row).terms(&weights.dense, &sparse).sum::<f64>();
        let rounding = 1e-4 * candidates.get(0).terms(&weights.dense, &sparse).map(f64::abs).sum::<f64>();
        let first = score(0);
        (1..candidates.len()).any(|row| score(row) > first + rounding)
    };
    let with_choice = || list.sentences.par_iter().filter(|candidates| candidates.len() > 1);
    let (disagreeing, total) = (with_choice().filter(disagrees).count(), with_choice().count());
    let ignored = disagreeing * 5 > total;
    if ignored {
        log::warn!(
            "the decoder seems to ignore the weights it is given: its ranking disagrees with the weights in {disagreeing} of {total} sentences; check that it obeys -weight-overwrite"
        );
    }
    ignored
}

pub fn warn_of_constant_features(pool: &Pool) {
    let covariance = Covariance::of(&pool.all(), pool.layout.width() + pool.sparse_names.len());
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
            "constant within every sentence so far, and so kept at their weight relative to the rest: {}",
            constant.join(", ")
        );
    }
}
