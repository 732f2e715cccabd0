//! `--check`: all that can be known without a long decode.

use super::check::{disk_space, something_matches, warn_if_weights_ignored};
use super::{Inputs, Run, Settings, resume};
use crate::decoder::{Decoder, DecoderSettings, Subprocess};
use crate::exec::backend::Execution;
use crate::exec::shutdown;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use crate::util::files;
use indicatif::HumanBytes;
use std::io::Write;
use std::path::Path;

/// Two of middling length: the first lines are often titles, in which no word need match.
fn typical_sentences(corpus: &Corpus) -> Vec<usize> {
    let is_usable = |&at: &usize| !corpus.sources[at].is_empty() && !corpus.references[at].is_empty();
    let mut usable: Vec<usize> = (0..corpus.len()).filter(is_usable).collect();
    usable.sort_by_key(|&at| corpus.sources[at].len());
    usable.iter().copied().skip(usable.len().saturating_sub(1) / 2).take(2).collect()
}

/// What a real run would meet in the working directory.
fn describe_stored_run(settings: &Settings, inputs: &Inputs, folder: &Path, out: &mut dyn Write) -> Result<()> {
    let Some(run) = Run::stored(folder)? else { return Ok(()) };
    match resume::check_unchanged(&run, settings, &inputs.corpus, &inputs.model, true) {
        Ok(()) => {
            writeln!(out, "ok  the working directory holds {} decodes, which --continue keeps", run.decodes().len())?
        }
        Err(error) => log::warn!("{error}"),
    }
    Ok(())
}

/// Leaves none of its own files behind.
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
    let mut scorer = settings.scorer(sample, None)?;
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
