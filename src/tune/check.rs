//! Checks that keep a long run from being wasted: on disk space, on a trial, and on each decode.

use super::{Inputs, Run, Settings, resume};
use crate::candidates::NbestList;
use crate::decoder::backend::Execution;
use crate::decoder::{Decoder, DecoderSettings, Model, Subprocess};
use crate::error::{InFile, Result, refuse};
use crate::features::Weights;
use crate::metric::{MetricSet, Scorer, Translations};
use crate::optimizer::Spread;
use crate::pool::Pool;
use crate::text::corpus::Corpus;
use crate::{files, shutdown};
use indicatif::HumanBytes;
use rayon::prelude::*;
use std::io::Write;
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
    let is_supplied = |name: &str| metrics.supplied().iter().any(|supplied| supplied.name.eq_ignore_ascii_case(name));
    let compares_words =
        metrics.members().iter().any(|member| !member.name.starts_with("chrf") && !is_supplied(&member.name));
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
    let disagrees = |candidates: &&crate::candidates::Candidates| {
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
    let spread = Spread::of(&pool.all(), pool.layout.width() + pool.sparse_names.len());
    let constant: Vec<String> = pool
        .layout
        .short_names()
        .into_iter()
        .zip(spread.scales)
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

/// Two of middling length: the first lines are often titles, in which no word need match.
fn typical_sentences(corpus: &Corpus) -> Vec<usize> {
    let is_usable = |&at: &usize| !corpus.sources[at].is_empty() && !corpus.references[at].is_empty();
    let mut usable: Vec<usize> = (0..corpus.len()).filter(is_usable).collect();
    usable.sort_by_key(|&at| corpus.sources[at].len());
    usable.iter().copied().skip(usable.len().saturating_sub(1) / 2).take(2).collect()
}

/// What a real run would meet in the working directory.
fn describe_stored_run(settings: &Settings, inputs: &Inputs, folder: &Path, out: &mut dyn Write) -> Result<()> {
    let stored = Run::exists(folder).then(|| Run::open(folder)).transpose()?;
    let Some(run) = stored.filter(|run| !run.decodes().is_empty()) else { return Ok(()) };
    match resume::check_unchanged(&run, settings, &inputs.corpus, &inputs.model, true) {
        Ok(()) => {
            writeln!(out, "ok  the working directory holds {} decodes, which --continue keeps", run.decodes().len())?
        }
        Err(error) => log::warn!("{error}"),
    }
    Ok(())
}

/// `--check`: all that can be known without a long decode. Leaves nothing behind.
pub fn rehearse(settings: &Settings, inputs: &Inputs, folder: &Path, out: &mut dyn Write) -> Result<()> {
    let Inputs { corpus, model, .. } = inputs;
    writeln!(out, "ok  {} sentences, {} reference file(s)", corpus.len(), settings.references.len())?;
    writeln!(
        out,
        "ok  {} dense features ({}), {} sparse weights",
        model.layout.width(),
        model.layout.describe(),
        model.start.sparse.len()
    )?;
    if let Some((needed, free)) = disk_space(settings, model, corpus, folder)? {
        writeln!(out, "ok  disk space: about {} needed, {} free", HumanBytes(needed), HumanBytes(free))?;
    }
    describe_stored_run(settings, inputs, folder, out)?;
    let Some(decoder) = settings.decoder() else { return Ok(()) };
    if let Some(program) = decoder.execution.try_submission()? {
        writeln!(out, "ok  {program} accepts {} shard(s) with these queue flags", decoder.execution.jobs)?;
    }
    let chosen = typical_sentences(corpus);
    fn pick<T: Clone>(items: &[T], chosen: &[usize]) -> Vec<T> {
        chosen.iter().filter_map(|&at| items.get(at).cloned()).collect()
    }
    let sample = Corpus {
        sources: pick(&corpus.sources, &chosen),
        references: pick(&corpus.references, &chosen),
        annotations: pick(&corpus.annotations, &chosen),
        ..Corpus::default()
    };
    // In the nearest folder that exists, which also shows that the working directory can be made.
    let home = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    let scratch = home.join(format!(".pmo-check-{:08x}", rand::random::<u32>()));
    let leftover = scratch.clone();
    let _removal =
        shutdown::start(|| std::fs::create_dir(&scratch).in_file(home), move || _ = files::remove(&leftover))?;
    let local = DecoderSettings {
        execution: Execution { timeout: decoder.execution.timeout, ..Execution::default() },
        ..decoder.clone()
    };
    let decoded = Subprocess::new(&local, model, &sample.sources, &scratch)?.decode(&model.start)?;
    warn_if_weights_ignored(&decoded.list, &model.start);
    let mut scorer = Scorer::new(&settings.scoring, sample)?;
    scorer.host_external_metrics(
        None,
        &settings.folder,
        std::time::Duration::from_secs_f64(settings.external_timeout),
    )?;
    something_matches(
        &scorer.measure_translations(decoded.list.first_best())?,
        &scorer.metrics,
        &settings.references[0],
    )?;
    writeln!(
        out,
        "ok  trial: {} hypotheses for {} sentences in {:.1} s, scored",
        decoded.list.hypotheses(),
        chosen.len(),
        decoded.seconds
    )?;
    Ok(writeln!(out, "ok  {}, at most {} decodes", settings.method.describe(&scorer.metrics), settings.most_decodes())?)
}
