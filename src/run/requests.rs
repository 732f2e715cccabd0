//! This file counts, for `--check`, the requests that a run will make of each external program.
//!
//! The counts are upper bounds for a run that starts with nothing stored. Which hypotheses a
//! decoder gives, and which of them the fits pick, is known only as the run goes.

use super::{Inputs, Plan};
use crate::metric::MetricSet;
use crate::pool::MIN_SAMPLE;
use crate::rerank::AddedFeature;
use crate::system::SystemSettings;
use crate::testset::TestSystems;
use crate::util::error::Result;
use indicatif::HumanCount;
use std::io::Write;

fn counted(requests: usize) -> HumanCount {
    HumanCount(requests as u64)
}

fn programs_of(metrics: &MetricSet) -> Vec<&str> {
    let supplied = metrics.supplied().iter();
    let with_command = supplied.filter(|metric| metric.command.is_some());
    with_command.map(|metric| metric.name.as_str()).collect()
}

/// Tells whether every metric that this program serves is a judge.
fn only_judges(metrics: &MetricSet, program: &str) -> bool {
    let is_served = |slot: usize| metrics.supplied()[slot].name == program;
    let members = metrics.members().iter();
    members
        .filter(|member| member.supplied.is_some_and(is_served))
        .all(|member| member.is_judge)
}

/// Gives the largest number of distinct texts that each development sentence can come to have.
fn texts_by_sentence(plan: &Plan, inputs: &Inputs) -> Vec<usize> {
    let list_size = match &plan.settings.system {
        SystemSettings::Moses(moses) => moses.nbest,
        SystemSettings::Template(template) => template.nbest,
        SystemSettings::List(_) => return inputs.system.distinct_texts(),
    };
    vec![list_size.saturating_mul(plan.search.budget); inputs.corpus.len()]
}

/// Says how many requests a metric gets on the development set.
fn describe_metric(plan: &Plan, texts: &[usize]) -> String {
    let all: usize = texts.iter().sum();
    let at_most = format!("at most {} requests", counted(all));
    let Some(share) = plan.search.method.sampled_share(&plan.search.metrics) else {
        return at_most;
    };
    let of_sentence = |&count: &usize| {
        let drawn = (share * count as f64).ceil() as usize;
        drawn.max(MIN_SAMPLE).min(count)
    };
    let sampled: usize = texts.iter().map(of_sentence).sum();
    format!(
        "{at_most}; the sample takes up to about {}, and the rest only what is picked",
        counted(sampled)
    )
}

/// Writes a line for each added feature that runs a program, on the development and test lists.
fn describe_features(plan: &Plan, texts: &[usize], out: &mut dyn Write) -> Result<()> {
    let SystemSettings::List(list) = &plan.settings.system else {
        return Ok(());
    };
    for feature in &list.features {
        let Some(metric) = feature.metric() else {
            continue;
        };
        let metrics = MetricSet::new(&plan.settings.scoring.for_metrics(&metric))?;
        let requests = match feature {
            AddedFeature::Program(_) => texts.iter().sum(),
            _ => texts.iter().map(|count| count * count).sum(),
        };
        for program in programs_of(&metrics) {
            let requests = counted(requests);
            writeln!(
                out,
                "ok  `{program}` for the feature {feature}: at most {requests} requests"
            )?;
        }
    }
    Ok(())
}

pub(super) fn describe(
    plan: &Plan,
    inputs: &Inputs,
    tests: &mut TestSystems,
    out: &mut dyn Write,
) -> Result<()> {
    let mut texts = texts_by_sentence(plan, inputs);
    let test_sentences: usize = tests.sets.iter().map(|set| set.corpus.len()).sum();
    for program in programs_of(&plan.search.metrics) {
        if only_judges(&plan.search.metrics, program) {
            let requests = counted(inputs.corpus.len());
            writeln!(
                out,
                "ok  `{program}` as a judge: at most {requests} requests for each point"
            )?;
        } else {
            let requests = describe_metric(plan, &texts);
            writeln!(out, "ok  `{program}` as a metric: {requests}")?;
        }
        if test_sentences > 0 {
            let requests = counted(test_sentences);
            writeln!(
                out,
                "ok  `{program}` on test sets: at most {requests} requests for each output"
            )?;
        }
    }
    if test_sentences > 0 && inputs.system.is_fixed_list() {
        for stand_in in tests.of(&*inputs.system, &plan.settings.feature_scorers())? {
            texts.extend(stand_in.distinct_texts());
        }
    }
    describe_features(plan, &texts, out)
}
