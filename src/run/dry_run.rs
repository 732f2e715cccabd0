//! `--check`: all that can be known without a long decode.

use super::checks::{DiskSpace, disk_space, something_matches, warn_if_weights_ignored};
use super::{Inputs, Recovery, Run, Settings, resume};
use crate::exec::shutdown;
use crate::search::{Plan, Strategy, USUAL_BATCHES, advise_batches};
use crate::system::Decoder;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use crate::util::files;
use indicatif::HumanBytes;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Enough to tell the time for a sentence from the time to load.
const TIMED_SENTENCES: usize = 30;

/// Sentences of middling length: the first lines are often titles, in which no word need match.
fn typical_sentences(corpus: &Corpus, count: usize) -> Vec<usize> {
    let has_text = |at: usize| corpus.sources.is_empty() || !corpus.sources[at].is_empty();
    let mut usable: Vec<usize> =
        (0..corpus.len()).filter(|&at| has_text(at) && !corpus.references[at].is_empty()).collect();
    usable.sort_by_key(|&at| corpus.source(at).len());
    let mut chosen: Vec<usize> =
        usable.iter().copied().skip((usable.len() + 1).saturating_sub(count) / 2).take(count).collect();
    chosen.sort();
    chosen
}

/// Every batch loads the models again. The two-sentence trial is nearly all loading; a longer one shows the rest.
fn advise_on_batches(decoder: &mut dyn Decoder, inputs: &Inputs, loading: f64, shards: usize) -> Result<String> {
    let timed = typical_sentences(&inputs.corpus, TIMED_SENTENCES);
    let seconds = decoder.decode(inputs.system.starting_weights(), &timed)?.seconds.unwrap_or(0.0);
    // The models may have come from the disk the first time, and from its cache now.
    let loading = loading.min(seconds);
    let pass = (seconds - loading) / timed.len().max(1) as f64 * inputs.corpus.len().div_ceil(shards) as f64;
    Ok(format!(
        "loading takes about {loading:.1} s and a pass {pass:.1} s, so --batches {} is advised (the default is {USUAL_BATCHES})",
        advise_batches(loading, pass)
    ))
}

/// What a real run would meet in the working directory.
fn describe_stored_run(
    settings: &Settings,
    inputs: &Inputs,
    folder: &Path,
    recovery: Recovery,
    out: &mut dyn Write,
) -> Result<()> {
    let Some(run) = Run::stored(folder)? else { return Ok(()) };
    let earlier = resume::without_added_metrics(settings, &run)?;
    match run.manifest.check_whole(folder).and_then(|()| resume::check_unchanged(&run, &earlier, inputs, recovery)) {
        Ok(()) => writeln!(
            out,
            "ok  the working directory holds {} decodes, which --continue keeps",
            run.manifest.describe_passes()
        )?,
        Err(error) => log::warn!("{error}"),
    }
    Ok(())
}

/// A folder that lasts as long as its `Cleanup`. It lies in the nearest one that exists, which also shows that the
/// working directory can be made.
pub fn trial_folder(working_dir: &Path) -> Result<(PathBuf, shutdown::Cleanup)> {
    let home = working_dir.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    let scratch = home.join(format!(".pmo-check-{:08x}", rand::random::<u32>()));
    let leftover = scratch.clone();
    let create = || std::fs::create_dir(&scratch).in_file(home).map(|()| scratch.clone());
    shutdown::start(create, move || _ = files::remove(&leftover))
}

/// Leaves none of its own files behind.
pub fn run(
    settings: &Settings,
    plan: &Plan,
    inputs: Inputs,
    folder: &Path,
    recovery: Recovery,
    out: &mut dyn Write,
) -> Result<()> {
    let (layout, start) = (inputs.system.layout(), inputs.system.starting_weights().clone());
    writeln!(out, "ok  {} sentences, {} reference file(s)", inputs.corpus.len(), settings.references.len())?;
    writeln!(
        out,
        "ok  {} dense features ({}), {} sparse weights",
        layout.width(),
        layout.describe(),
        start.sparse.len()
    )?;
    if let Some(DiskSpace { needed, free }) = disk_space(plan, &inputs, folder)? {
        writeln!(out, "ok  disk space: about {} needed, {} free", HumanBytes(needed), HumanBytes(free))?;
    }
    describe_stored_run(settings, &inputs, folder, recovery, out)?;
    let (system, chosen) = (inputs.system.clone().for_trial(out)?, typical_sentences(&inputs.corpus, 2));
    let (scratch, _removal) = trial_folder(folder)?;
    let mut decoder = system.decoder(&inputs.corpus, &scratch)?;
    let decoded = decoder.decode(&start, &chosen)?;
    if system.ranks_by_tuned_weights() {
        warn_if_weights_ignored(&decoded.list, &start);
    }
    let mut scorer = settings.scorer(inputs.corpus.clone(), None)?;
    let translations = scorer.measure_first_best(&decoded.list, &chosen)?;
    scorer.finish()?;
    something_matches(&translations, &plan.metrics, &settings.references[0])?;
    let took = decoded.seconds.map(|seconds| format!(" in {seconds:.1} s")).unwrap_or_default();
    writeln!(out, "ok  trial: {} hypotheses for {} sentences{took}, scored", decoded.list.hypotheses(), chosen.len())?;
    if let Some(graphs) = &decoded.graphs {
        writeln!(out, "ok  their graphs agree with the list, and have {} edges after pruning", graphs.edges())?;
    }
    if let Some(loading) = decoded.seconds.filter(|_| plan.method.strategy == Strategy::Online) {
        let shards = settings.system.clone().execution_mut().map_or(1, |execution| execution.jobs);
        writeln!(out, "ok  {}", advise_on_batches(&mut *decoder, &inputs, loading, shards)?)?;
    }
    Ok(writeln!(out, "ok  {}, at most {} decodes", plan.describe(), plan.budget)?)
}
