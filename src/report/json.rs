//! This file gives a report as JSON, for programs.

use super::table::TitledTable;
use super::{answer, choice, points};
use crate::analysis::{
    Analysis, Answer, EvaluationSet, Lead, Rival, SelectedPoint, SetLeads, TestSetResult,
};
use crate::metric::MetricSet;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub fn report(analysis: &Analysis, tables: &[TitledTable]) -> Value {
    let study = &analysis.study;
    let mut value = json!({
        "metrics": study.metrics().typed_names(),
        "judges": study.metrics().judge_names(),
        "sets": study.sets.iter().map(evaluation_set).collect::<Value>(),
        "answer": answer(analysis),
    });
    for titled in tables {
        value[titled.name] = titled.table.json();
    }
    value
}

fn evaluation_set(set: &EvaluationSet) -> Value {
    json!({
        "name": set.name,
        "sentences": set.sentences,
        "signatures": set.signatures,
        "reference_point": set.reference_point,
    })
}

fn answer(analysis: &Analysis) -> Value {
    let mut value = json!({ "finished": analysis.study.is_finished });
    match &analysis.answer {
        Answer::Run(run) => {
            let sets = run.test_sets.iter();
            value["sets"] = sets.map(|set| test_set_result(analysis, set)).collect();
            value["selected"] = selected_point(&run.selected);
            let metrics = analysis.study.metrics();
            let choosers = analysis.study.runs[0].run.choosers(run.selected.iteration);
            value["selected"]["chosen_by"] = points::names_of(metrics, &choosers);
            choice::add_json(&mut value["selected"], metrics, &run.selected.grounds);
        }
        Answer::Comparison(sets) => {
            value["sets"] = sets.iter().map(|set| set_leads(analysis, set)).collect();
            let standings = &analysis.standings;
            value["baseline"] = json!(standings.baseline.map(|at| &standings.systems[at].name));
        }
    }
    set_judges_apart(&mut value, analysis.study.metrics());
    let sets = analysis.standings.by_set.len();
    value["lines"] = json!(answer::lines(analysis, Path::new(""), sets));
    value
}

/// Moves the judges' numbers out of each `scores`, `changes` and `p` of an answer, and into a
/// `judged` beside them. Those lists then have one number for each of the `metrics`.
fn set_judges_apart(value: &mut Value, metrics: &MetricSet) {
    match value {
        Value::Array(items) => {
            for item in items {
                set_judges_apart(item, metrics);
            }
        }
        Value::Object(fields) => {
            let mut judged = Map::new();
            for (key, field) in fields.iter_mut() {
                if ["scores", "changes", "p"].contains(&key.as_str())
                    && let Value::Array(numbers) = field
                    && numbers.len() > metrics.len()
                {
                    judged.insert(key.clone(), numbers.split_off(metrics.len()).into());
                }
                set_judges_apart(field, metrics);
            }
            if !judged.is_empty() {
                fields.insert("judged".to_owned(), judged.into());
            }
        }
        _ => {}
    }
}

fn file_name(file: &Option<PathBuf>) -> Option<String> {
    file.as_ref().map(|file| file.display().to_string())
}

fn selected_point(selected: &SelectedPoint) -> Value {
    json!({
        "iteration": selected.iteration,
        "scores": selected.scores,
        "changes": selected.changes,
        "estimated": selected.is_estimated,
        "expected": selected.expected.as_ref().map(points::expected_json),
        "file": file_name(&selected.file),
    })
}

fn test_set_result(analysis: &Analysis, result: &TestSetResult) -> Value {
    let set = &analysis.study.sets[result.set];
    let own_file = result.files.iter().find(|(name, _)| *name == set.name);
    json!({
        "name": set.name,
        "sentences": set.sentences,
        "scores": result.scores,
        "against": result.rivals.iter().map(|own| rival(analysis, own)).collect::<Value>(),
        "file": own_file.map(|(_, file)| file.display().to_string()),
    })
}

fn rival(analysis: &Analysis, rival: &Rival) -> Value {
    json!({
        "name": rival.name,
        "scores": rival.scores,
        "changes": rival.changes,
        "p": rival.p,
        "chosen_by": points::names_of(analysis.study.metrics(), &rival.choosers),
    })
}

fn set_leads(analysis: &Analysis, on_set: &SetLeads) -> Value {
    let set = &analysis.study.sets[on_set.set];
    let leads = on_set.leads.iter().enumerate();
    let leads = leads.filter(|(_, own)| !own.score.is_nan());
    let leads: Value = leads.map(|(at, own)| lead(analysis, at, own)).collect();
    let challengers: Value = on_set
        .challengers
        .iter()
        .map(|own| json!({ "name": own.name, "changes": own.changes, "p": own.p }))
        .collect();
    json!({
        "name": set.name,
        "sentences": set.sentences,
        "held_out": set.is_test,
        "leads": leads,
        "against_baseline": challengers,
    })
}

fn lead(analysis: &Analysis, metric: usize, lead: &Lead) -> Value {
    let name = |system: usize| analysis.standings.systems[system].name.as_str();
    json!({
        "metric": analysis.study.metrics_and_judges().typed_names()[metric],
        "best": name(lead.best),
        "score": lead.score,
        "runner_up": name(lead.runner_up),
        "lead": lead.margin,
        "p": lead.p,
        "significant": lead.level.is_empty(),
        "level": lead.level.iter().map(|&other| name(other)).collect::<Value>(),
        "change": lead.change,
    })
}
