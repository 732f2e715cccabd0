//! This file says why a point was chosen, in words and as JSON.

use super::describe::LabelledLine;
use super::table::Cell;
use crate::analysis::list_in_words;
use crate::metric::{MetricSet, Preference};
use crate::run::{ConstraintDifference, Grounds, Run};
use crate::search::{NEGLIGIBLE_POINTS, Origin, Selection, TEST_SENTENCES};
use serde_json::{Value, json};

/// Gives a text such as `RIBES` or `sum of RIBES and TER`.
fn describe_goal(metrics: &MetricSet, goal: &Preference) -> String {
    let counted: Vec<usize> = (0..metrics.len()).filter(|&at| goal[at] > 0.0).collect();
    let titles: Vec<String> = counted.iter().map(|&at| metrics.title(at)).collect();
    match &titles[..] {
        [] => String::new(),
        [only] => only.clone(),
        _ => {
            let is_even = counted.iter().all(|&at| goal[at] == goal[counted[0]]);
            let sum = if is_even { "sum" } else { "weighted sum" };
            format!("{sum} of {}", list_in_words(&titles))
        }
    }
}

/// Says by which rule this iteration is the run's result.
pub fn reason(run: &Run, result: usize) -> String {
    let plan = &run.plan;
    let metrics = run.metrics();
    let selection = &plan.selection;
    let typed = &run.settings().select;
    if matches!(selection, Selection::Iteration(named) if *named > result) {
        return format!("the run stopped before iteration {typed}, which --select names");
    }
    let Some(goal) = selection.goal() else {
        return format!("--select `{typed}` names it");
    };
    let by_the_rule = run.choose_by(selection).ok();
    if by_the_rule != Some(result) {
        if let Some(Origin::Mbr(name)) = by_the_rule.map(|other| &run.decodes()[other].origin) {
            return format!("it is the best but for {name}, whose expected lead is not clear");
        }
        let forecast = run.manifest.forecast.as_ref();
        if by_the_rule == Some(0) && forecast.is_some_and(|own| own.recommended == result) {
            return "it is the best but for the start, whose expected lead is not clear".to_owned();
        }
        return "it was the best choice by the forecast that the run ended with".to_owned();
    }
    let basis = if plan.goes_by_forecast(selection, run.manifest.forecast.as_ref()) {
        "by the forecast"
    } else {
        "by the scores on dev"
    };
    if plan.user_has_selected {
        return format!("it is the best for --select `{typed}`, {basis}");
    }
    let mut text = format!("it has the best {}", describe_goal(metrics, goal));
    if selection.has_constraints() {
        let first = metrics.title(0);
        text += &format!(" among the points that give up at most {NEGLIGIBLE_POINTS} {first}");
    }
    format!("{text}, {basis}")
}

fn describe_difference(metrics: &MetricSet, difference: &ConstraintDifference) -> LabelledLine {
    let comparand = &difference.comparand;
    let metric = comparand.metric;
    let title = metrics.title(metric);
    let other = if comparand.is_start {
        "the start".to_owned()
    } else {
        format!("the point with the best {title}")
    };
    let mut text = Cell::change(metrics, metric, difference.change).to_string();
    if let Some(margin) = difference.margin {
        let margin = Cell::of_metric(metrics, metric, margin);
        text += &format!(" ± {margin}; 90% interval for {TEST_SENTENCES} sentences");
    }
    LabelledLine {
        label: format!("expected {title} against {other}"),
        text,
    }
}

/// Gives a line for each constraint that compares the chosen iteration with another.
pub fn differences(run: &Run, grounds: &Grounds, chosen: usize) -> Vec<LabelledLine> {
    let all = grounds.differences.iter();
    all.filter(|difference| difference.comparand.iteration != chosen)
        .map(|difference| describe_difference(run.metrics(), difference))
        .collect()
}

/// Explains a selection that the user has typed. It gives the lines of `differences`, and one more
/// if the constraints leave nothing to gain.
pub fn lines(run: &Run, grounds: &Grounds, chosen: usize) -> Vec<LabelledLine> {
    let mut lines = differences(run, grounds, chosen);
    if grounds.gains_nothing {
        let text = if chosen == 0 {
            "within the constraints, no tuned weights are expected to beat the start".to_owned()
        } else {
            format!(
                "the loss that the constraints allow is expected to buy nothing over iteration \
                 {chosen}"
            )
        };
        lines.push(LabelledLine {
            label: "nothing to gain".to_owned(),
            text,
        });
    }
    lines
}

/// Adds the keys `constraints` and `gains_nothing` to a JSON object.
pub fn add_json(value: &mut Value, metrics: &MetricSet, grounds: &Grounds) {
    let describe = |difference: &ConstraintDifference| {
        let change = difference.change;
        json!({
            "metric": metrics.typed_names()[difference.comparand.metric],
            "against": difference.comparand.iteration,
            "change": change,
            "interval": difference.margin.map(|margin| [change - margin, change + margin]),
        })
    };
    value["constraints"] = grounds.differences.iter().map(describe).collect();
    value["gains_nothing"] = json!(grounds.gains_nothing);
}
