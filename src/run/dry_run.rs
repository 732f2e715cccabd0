//! `--check`: all that can be known without a long decode.

use super::checks::{DiskSpace, accept_first_decode, disk_space};
use super::feature_scorers::{FeaturePrograms, feature_caches};
use super::starting_copy::StartingCopy;
use super::{Inputs, Plan, Recovery, Run, RunMode, Settings, Start, load, resume, setup};
use crate::check::decoder::{positions, ranking};
use crate::metric::suitability::{self, Purpose};
use crate::search::{DEFAULT_BATCHES, SearchPlan, Strategy, advise_batches};
use crate::system::Decoded;
use crate::system::recheck::Recheck;
use crate::testset::{TestSet, TestSystems};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use indicatif::HumanBytes;
use std::io::Write;
use std::path::Path;

/// Enough to tell the time for a sentence from the time to load.
const TIMED_SENTENCES: usize = 30;
/// So many hold enough words that a development set lacks.
const TRIED_TEST_SENTENCES: usize = 60;

/// Sentences of middling length: the first lines are often titles, in which no word need match.
fn typical_sentences(corpus: &Corpus, count: usize) -> Vec<usize> {
    let has_text = |at: usize| corpus.sources.is_empty() || !corpus.sources[at].is_empty();
    let mut usable: Vec<usize> = (0..corpus.len())
        .filter(|&at| has_text(at) && !corpus.references[at].is_empty())
        .collect();
    usable.sort_by_key(|&at| corpus.source(at).len());
    let mut chosen: Vec<usize> = usable
        .iter()
        .copied()
        .skip((usable.len() + 1).saturating_sub(count) / 2)
        .take(count)
        .collect();
    chosen.sort();
    chosen
}

/// Every batch loads the models again. The two-sentence trial is nearly all loading; a longer one
/// shows the rest.
fn advise_on_batches(loading: f64, longer: &Trial, sentences_in_a_shard: usize) -> String {
    let seconds = longer.decoded.seconds.unwrap_or(0.0);
    // The models may have come from the disk the first time, and from its cache now.
    let loading = loading.min(seconds);
    let pass =
        (seconds - loading) / longer.sentences.len().max(1) as f64 * sentences_in_a_shard as f64;
    format!(
        "loading takes about {loading:.1} s and a pass {pass:.1} s, so --batches {} is advised \
         (the default is {DEFAULT_BATCHES})",
        advise_batches(loading, pass)
    )
}

/// What a real run would meet in the working directory. Gives the run that it holds, if the command
/// resumes it.
fn check_stored_run(
    settings: &Settings,
    inputs: &Inputs,
    folder: &Path,
    resuming: Option<Recovery>,
    out: &mut dyn Write,
) -> Result<Option<Run>> {
    let Some(run) = Run::stored(folder)? else {
        return Ok(None);
    };
    let earlier = resume::without_added_metrics(settings, &run)?;
    let recovery = resuming.unwrap_or_default();
    match run
        .manifest
        .check_whole(folder)
        .and_then(|()| resume::check_unchanged(&run, &earlier, inputs, recovery))
    {
        Ok(()) => {
            let decodes = run.manifest.describe_passes();
            writeln!(
                out,
                "ok  the working directory holds {decodes} decodes, which --continue keeps"
            )?;
            Ok(resuming.and(Some(run)))
        }
        Err(error) if resuming.is_some() && !recovery.repair => Err(error),
        Err(error) => {
            log::warn!("{error}");
            Ok(None)
        }
    }
}

/// A decode of a few sentences.
struct Trial {
    sentences: Vec<usize>,
    decoded: Decoded,
}

/// The sentences of `short` that `longer` has too, but on another line.
fn moved(short: &Trial, longer: &Trial) -> Vec<usize> {
    let has_moved = |&(line, sentence): &(usize, &usize)| {
        longer
            .sentences
            .binary_search(sentence)
            .is_ok_and(|other| other != line)
    };
    short
        .sentences
        .iter()
        .enumerate()
        .filter(has_moved)
        .map(|(_, &sentence)| sentence)
        .collect()
}

/// Decodes two sentences under the starting weights, and more under others, as a run's first two
/// calls do. Tells whether the decoder counts lines.
fn try_decoder(inputs: &Inputs, scratch: &Path) -> Result<([Trial; 2], bool)> {
    let Inputs { system, corpus } = inputs;
    let mut decoder = system.decoder(corpus, scratch)?;
    let start = system.starting_weights();
    let mut decode = |weights, sentences: Vec<usize>| {
        decoder
            .decode(weights, &sentences)
            .map(|decoded| Trial { sentences, decoded })
    };
    let first = |count: usize| Vec::from_iter(0..corpus.len().min(count));
    let other = ranking::other_weights(start);
    if system.habits().counts_lines {
        return Ok((
            [
                decode(start, first(TIMED_SENTENCES))?,
                decode(&other, first(TIMED_SENTENCES))?,
            ],
            true,
        ));
    }
    let short = decode(start, typical_sentences(corpus, 2))?;
    let longer = decode(&other, typical_sentences(corpus, TIMED_SENTENCES))?;
    if !system.is_exhaustive()
        && positions::differ_when_moved(
            &longer.decoded.list,
            &short.decoded.list,
            &moved(&short, &longer),
        )
    {
        return Ok(([decode(start, first(TIMED_SENTENCES))?, longer], true));
    }
    Ok(([short, longer], false))
}

/// Decodes the first sentences of a test set, which shows models that were filtered for the
/// development set.
fn try_test_set(set: &TestSet, inputs: &Inputs, scratch: &Path) -> Result<()> {
    let system = inputs.system.for_new_text()?;
    let sentences = Vec::from_iter(0..set.corpus.len().min(TRIED_TEST_SENTENCES));
    let decoded = system
        .decoder(&set.corpus, scratch)?
        .decode(system.starting_weights(), &sentences)?;
    set.check_translates_new_words(&inputs.corpus.sources, decoded.translations())
}

/// Checks all that `execute` would meet, and tries the system on a few sentences. It prints a line
/// for each finding, and leaves none of its own files behind.
pub fn dry_run(mut plan: Plan, mut mode: RunMode, out: &mut dyn Write) -> Result<()> {
    let folder = plan.folder.clone();
    let mut tests = TestSystems::new(plan.test_sets.clone());
    let copy = StartingCopy::plan(&mut plan.settings, &folder, Start::Resume)?;
    plan.settings.feature_programs = if Run::exists(&folder) {
        FeaturePrograms::Cached(feature_caches(&folder))
    } else {
        FeaturePrograms::Trial
    };
    load::find_features(&mut plan, &mode, true)?;
    let inputs = load::load(&mut plan, &mut mode, &mut tests)?;
    if !Run::exists(&folder) {
        setup::check_room_for_results(&folder, &inputs, &mode, copy.as_ref())?;
    }
    let resuming = matches!(plan.start, Start::Resume | Start::Extend).then_some(plan.recovery);
    run(
        &plan.settings,
        &plan.search,
        inputs,
        &folder,
        resuming,
        &tests.sets,
        out,
    )?;
    tests.describe(out)
}

/// Leaves none of its own files behind.
fn run(
    settings: &Settings,
    plan: &SearchPlan,
    inputs: Inputs,
    folder: &Path,
    resuming: Option<Recovery>,
    test_sets: &[TestSet],
    out: &mut dyn Write,
) -> Result<()> {
    let layout = inputs.system.layout();
    let start = inputs.system.starting_weights().clone();
    writeln!(
        out,
        "ok  {} sentences, {} reference file(s)",
        inputs.corpus.len(),
        settings.references.len()
    )?;
    writeln!(
        out,
        "ok  {} dense features ({}), {} sparse weights",
        layout.width(),
        layout.describe(),
        start.sparse.len()
    )?;
    if let Some(DiskSpace { needed, free }) = disk_space(plan, &inputs, folder)? {
        writeln!(
            out,
            "ok  disk space: about {} needed, {} free",
            HumanBytes(needed),
            HumanBytes(free)
        )?;
    }
    let stored = check_stored_run(settings, &inputs, folder, resuming, out)?;
    let inputs = Inputs {
        system: inputs.system.for_trial(out)?,
        corpus: inputs.corpus,
    };
    let (scratch, _removal) = load::trial_folder(folder)?;
    let ([short, longer], counts_lines) = try_decoder(&inputs, &scratch.join("trial"))?;
    let Trial {
        sentences: chosen,
        decoded,
    } = &short;
    let mut settings = settings.clone();
    if !inputs.system.is_exhaustive() {
        accept_first_decode(
            &mut settings,
            &inputs.corpus,
            decoded.translations(),
            &*inputs.system,
            false,
        )?;
        // Two sentences cannot show a shift. The others had weights that may be poor, so any score
        // is in order.
        let more = Vec::from_iter(longer.decoded.translations().first_best());
        suitability::check_pairing(&settings.scoring, &inputs.corpus, &more, Purpose::Scoring)?;
    }
    let mut scorer = settings.scorer(inputs.corpus.clone(), None)?;
    scorer.measure_first_best(decoded.translations(), chosen)?;
    scorer.finish()?;
    if plan.budget > 1 && decoded.graphs.is_none() && !inputs.system.is_exhaustive() {
        ranking::check_has_choice(&longer.decoded.list)?;
    }
    let shards = settings
        .system
        .execution()
        .map_or(1, |execution| execution.jobs);
    if counts_lines && !inputs.system.habits().counts_lines {
        if shards > 1 {
            return positions::refuse_sharded_start();
        }
        positions::note_counted_lines();
    }
    if counts_lines && !test_sets.is_empty() {
        positions::refuse_test_set("the decoder")?;
    }
    if !inputs.system.is_exhaustive() {
        test_sets
            .iter()
            .try_for_each(|set| try_test_set(set, &inputs, &scratch.join("test")))?;
    }
    let took = decoded
        .seconds
        .map(|seconds| format!(" in {seconds:.1} s"))
        .unwrap_or_default();
    writeln!(
        out,
        "ok  trial: {} hypotheses for {} sentences{took}, scored",
        decoded.list.hypotheses(),
        chosen.len()
    )?;
    if let Some(graphs) = &decoded.graphs {
        writeln!(
            out,
            "ok  their graphs agree with the list, and have {} edges after pruning",
            graphs.edges()
        )?;
    }
    if let Some(run) = stored {
        Recheck::of_run(&run, &inputs)?
            .with_scratch(&scratch.join("rechecking"))
            .run()?;
    }
    if let Some(loading) = decoded
        .seconds
        .filter(|_| plan.method.strategy == Strategy::Online && !counts_lines)
    {
        writeln!(
            out,
            "ok  {}",
            advise_on_batches(loading, &longer, inputs.corpus.len().div_ceil(shards))
        )?;
    }
    Ok(writeln!(
        out,
        "ok  {}, at most {} decodes",
        plan.describe(),
        plan.budget
    )?)
}
