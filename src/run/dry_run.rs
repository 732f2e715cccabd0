//! `--check` finds out all that can be known of a run without a long decode.

use super::FeaturePrograms;
use super::checks::{DiskSpace, accept_first_decode, disk_space};
use super::feature_scorers::feature_caches;
use super::starting_copy::StartingCopy;
use super::trial::{Trials, advise_on_batches};
use super::{Inputs, Plan, Run, RunMode, Start, load, requests, resume, setup};
use crate::check::decoder::{positions, ranking};
use crate::metric::suitability::{self, Purpose};
use crate::search::Strategy;
use crate::system::recheck::Recheck;
use crate::testset::{TestSet, TestSystems};
use crate::util::error::Result;
use indicatif::HumanBytes;
use std::io::Write;
use std::path::Path;

/// So many sentences of a test set hold enough words that the development set lacks.
const TRIED_TEST_SENTENCES: usize = 60;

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
    describe_inputs(&plan, &inputs, out)?;
    let resumed = check_stored_run(&plan, &inputs, out)?;

    let inputs = Inputs {
        system: inputs.system.for_trial(out)?,
        corpus: inputs.corpus,
    };
    let (scratch, _removal) = load::trial_folder(&folder)?;
    let trials = Trials::decode(&inputs, &scratch.join("trial"))?;
    score_trials(&plan, &inputs, &trials)?;
    let execution = plan.settings.system.execution();
    let shards = execution.map_or(1, |execution| execution.jobs);
    if trials.counts_lines && !inputs.system.habits().counts_lines {
        if shards > 1 {
            return positions::refuse_sharded_start();
        }
        positions::note_counted_lines();
    }
    if trials.counts_lines && !tests.sets.is_empty() {
        positions::refuse_test_set("the decoder")?;
    }
    if !inputs.system.is_fixed_list() {
        for set in &tests.sets {
            try_test_set(set, &inputs, &scratch.join("test"))?;
        }
    }
    describe_trial(&trials, out)?;
    if let Some(run) = resumed {
        Recheck::of_run(&run, &inputs)?
            .with_scratch(&scratch.join("rechecking"))
            .run()?;
    }

    let search = &plan.search;
    if let Some(loading) = trials.short.decoded.seconds
        && search.method.strategy == Strategy::Online
        && !trials.counts_lines
    {
        let sentences_in_a_shard = inputs.corpus.len().div_ceil(shards);
        let advice = advise_on_batches(loading, &trials.longer, sentences_in_a_shard);
        writeln!(out, "ok  {advice}")?;
    }
    writeln!(
        out,
        "ok  {}, at most {} decodes",
        search.describe(),
        search.budget
    )?;
    requests::describe(&plan, &inputs, &mut tests, out)?;
    tests.describe(out)
}

fn describe_inputs(plan: &Plan, inputs: &Inputs, out: &mut dyn Write) -> Result<()> {
    let layout = inputs.system.layout();
    writeln!(
        out,
        "ok  {} sentences, {} reference file(s)",
        inputs.corpus.len(),
        plan.settings.reference_files().len()
    )?;
    if !inputs.corpus.sets.is_empty() {
        writeln!(out, "ok  sets: {}", inputs.corpus.describe_sets())?;
    }
    writeln!(
        out,
        "ok  {} dense features ({}), {} sparse weights",
        layout.width(),
        layout.describe(),
        inputs.system.starting_weights().sparse.len()
    )?;
    if let Some(DiskSpace { needed, free }) = disk_space(&plan.search, inputs, &plan.folder)? {
        writeln!(
            out,
            "ok  disk space: about {} needed, {} free",
            HumanBytes(needed),
            HumanBytes(free)
        )?;
    }
    Ok(())
}

/// Checks the run that the working directory holds, and returns it if the command would resume it.
fn check_stored_run(plan: &Plan, inputs: &Inputs, out: &mut dyn Write) -> Result<Option<Run>> {
    let Some(run) = Run::stored(&plan.folder)? else {
        return Ok(None);
    };
    let resumes = matches!(plan.start, Start::Resume | Start::Extend);
    let earlier = resume::without_added_metrics(&plan.settings, &run)?;
    let verdict = run
        .manifest
        .check_whole(&plan.folder)
        .and_then(|()| resume::check_unchanged(&run, &earlier, inputs, plan.recovery));
    if let Err(error) = verdict {
        if resumes && !plan.recovery.repair {
            return Err(error);
        }
        log::warn!("{error}");
        return Ok(None);
    }
    let decodes = run.manifest.describe_passes();
    writeln!(
        out,
        "ok  the working directory holds {decodes} decodes, which --continue keeps"
    )?;
    Ok(if resumes { Some(run) } else { None })
}

/// Puts the trials through the checks and the scoring that a run's first decode goes through.
fn score_trials(plan: &Plan, inputs: &Inputs, trials: &Trials) -> Result<()> {
    let Inputs { corpus, system } = inputs;
    let short = &trials.short.decoded;
    let longer = &trials.longer.decoded;
    let mut settings = plan.settings.clone();
    if !system.is_fixed_list() {
        accept_first_decode(
            &mut settings,
            corpus,
            short.translations(),
            &**system,
            false,
        )?;
        // Two sentences cannot show that the lines are shifted. The longer trial can, but its
        // weights may be poor, so a low score alone is no fault there.
        let more = Vec::from_iter(longer.translations().first_best());
        suitability::check_pairing(&settings.scoring, corpus, &more, Purpose::Scoring)?;
    }
    let mut scorer = settings.scorer(corpus.clone(), None)?;
    scorer.measure_first_best(short.translations(), &trials.short.sentences)?;
    scorer.finish()?;
    if plan.search.budget > 1 && short.graphs.is_none() && !system.is_fixed_list() {
        ranking::check_has_choice(&longer.list)?;
    }
    Ok(())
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

fn describe_trial(trials: &Trials, out: &mut dyn Write) -> Result<()> {
    let decoded = &trials.short.decoded;
    let took = match decoded.seconds {
        Some(seconds) => format!(" in {seconds:.1} s"),
        None => String::new(),
    };
    writeln!(
        out,
        "ok  trial: {} hypotheses for {} sentences{took}, scored",
        decoded.list.hypotheses(),
        trials.short.sentences.len()
    )?;
    if let Some(graphs) = &decoded.graphs {
        writeln!(
            out,
            "ok  their graphs agree with the list, and have {} edges after pruning",
            graphs.edges()
        )?;
    }
    Ok(())
}
