//! This file words the answer, which is the main finding of a run or a comparison. Its few lines
//! open the report's text, its page and its JSON.

use super::choice;
use super::describe::{self, LabelledLine};
use super::table::Cell;
use crate::analysis::{
    Analysis, Answer, EvaluationSet, Lead, Rival, RunAnswer, SelectedPoint, SetLeads, Significance,
    TestSetResult, UNTUNED,
};
use crate::stats::SIGNIFICANCE_LEVEL;
use std::path::Path;

/// Gives the lines of the answer, which name files as lying in `folder`.
pub fn lines(analysis: &Analysis, folder: &Path) -> Vec<LabelledLine> {
    let mut writer = AnswerWriter {
        analysis,
        folder,
        lines: Vec::new(),
    };
    if !analysis.study.is_finished {
        writer.say("not finished", "this is only what is there so far");
    }
    match &analysis.answer {
        Answer::Run(answer) => writer.say_run(answer),
        Answer::Comparison(sets) => writer.say_comparison(sets),
    }
    writer.say_left_out();
    writer.lines
}

/// Gives the answer for the terminal.
pub fn text(analysis: &Analysis) -> String {
    let mut text = String::new();
    for line in lines(analysis, &analysis.study.folder) {
        text += &format!("{line}\n");
    }
    text
}

/// Gives a text such as `p = 0.031` or `p < 0.001`.
fn describe_p(p: f64) -> String {
    let shown = Cell::P(p).to_string();
    match shown.strip_prefix('<') {
        Some(bound) => format!("p < {bound}"),
        None => format!("p = {shown}"),
    }
}

fn describe_set(set: &EvaluationSet) -> String {
    let plural = if set.sentences == 1 { "" } else { "s" };
    format!("{} ({} sentence{plural})", set.name, set.sentences)
}

struct AnswerWriter<'a> {
    analysis: &'a Analysis<'a>,
    folder: &'a Path,
    lines: Vec<LabelledLine>,
}

impl AnswerWriter<'_> {
    fn say(&mut self, label: &str, text: &str) {
        self.lines.push(LabelledLine {
            label: label.to_owned(),
            // A method's name is the user's, and may hold a line break.
            text: text.replace(['\n', '\r'], " "),
        });
    }

    fn say_run(&mut self, answer: &RunAnswer) {
        self.say_selected(&answer.selected);
        self.say_forecast(answer.selected.iteration);
        self.say_why(&answer.selected);
        for result in &answer.test_sets {
            self.say_test_set(result);
        }
        self.say_cost();
        if let Some(file) = &answer.selected.file {
            self.say("weights", &self.folder.join(file).display().to_string());
        }
    }

    fn say_selected(&mut self, selected: &SelectedPoint) {
        let study = &self.analysis.study;
        let metrics = study.metrics();
        let iteration = selected.iteration;
        let remark = if selected.is_estimated {
            " (estimated, not decoded)"
        } else if iteration > 0 {
            ""
        } else if selected.expects_harm {
            " (the start, since no tuned point is expected to beat it)"
        } else {
            " (the start)"
        };
        let scores = describe::scores(metrics, &selected.scores);
        let set = describe_set(study.development());
        let text = format!("iteration {iteration}{remark}, with {scores} on {set}");
        self.say("selected", &text);
        if iteration > 0 {
            let changes = describe::each_metric(metrics, |metric| {
                Cell::change(metrics, metric, selected.changes[metric])
            });
            self.say(&format!("against {}", study.untuned_name()), &changes);
        }
    }

    fn say_forecast(&mut self, iteration: usize) {
        let study = &self.analysis.study;
        if let Some(line) = describe::forecast(study.runs[0].run, iteration) {
            self.say(&line.label, &line.text);
        } else if study.test_sets().is_empty() && !study.awaits_test_sets && iteration > 0 {
            self.say(
                "on new text",
                "expect a smaller gain; this run has no forecast, and `pmo compare FOLDER \
                 --test-refs ...` measures it",
            );
        }
    }

    fn say_why(&mut self, selected: &SelectedPoint) {
        let run = self.analysis.study.runs[0].run;
        let iteration = selected.iteration;
        self.say("chosen because", &choice::reason(run, iteration));
        // `choice::lines` adds a line if the constraints leave nothing to gain. That line is only
        // of use to a user who has typed the constraints.
        self.lines.extend(if run.plan.user_has_selected {
            choice::lines(run, &selected.grounds, iteration)
        } else {
            choice::differences(run, &selected.grounds, iteration)
        });
    }

    fn say_cost(&mut self) {
        let run = self.analysis.study.runs[0].run;
        if run.system.is_fixed_list() {
            return;
        }
        let passes = run.manifest.describe_passes();
        let loads = run.manifest.loads();
        let pass_ending = if passes == "1" { "" } else { "es" };
        let load_ending = if loads == 1 { "" } else { "s" };
        let text =
            format!("{passes} pass{pass_ending} in {loads} load{load_ending} of the decoder");
        self.say("decoding of dev", &text);
    }

    fn say_test_set(&mut self, result: &TestSetResult) {
        let study = &self.analysis.study;
        let set = &study.sets[result.set];
        let mut text = describe::scores(study.metrics(), &result.scores);
        if let Some(file) = &result.file {
            text += &format!("; the text is in {}", self.folder.join(file).display());
        }
        self.say(&format!("on {}", describe_set(set)), &text);
        for rival in &result.rivals {
            self.say_rival(set, rival);
        }
    }

    fn say_rival(&mut self, set: &EvaluationSet, rival: &Rival) {
        let metrics = self.analysis.study.metrics();
        let text = describe::each_metric(metrics, |metric| {
            let change = Cell::change(metrics, metric, rival.changes[metric]);
            let verdict = match rival.significance[metric] {
                Significance::Better => "significantly better",
                Significance::Worse => "significantly worse",
                Significance::NotSignificant => "not significant",
            };
            format!("{change} ({verdict}, {})", describe_p(rival.p[metric]))
        });
        self.say(&format!("on {}, against {}", set.name, rival.name), &text);
    }

    fn say_comparison(&mut self, sets: &[SetLeads]) {
        let study = &self.analysis.study;
        for on_set in sets {
            for (metric, lead) in on_set.leads.iter().enumerate() {
                self.say_lead(&study.sets[on_set.set], metric, lead);
            }
        }
        if !study.test_sets().is_empty() {
            return;
        }
        let remedy = if study.awaits_test_sets {
            "the test sets are not translated yet"
        } else if !study.unscored_sets.is_empty() {
            "the test sets are left out"
        } else {
            "a test set (--test-refs) settles it"
        };
        let text = format!(
            "these are the sentences that were tuned on, so the scores are optimistic and favour \
             a method that overfits; {remedy}"
        );
        self.say("caution", &text);
    }

    fn say_lead(&mut self, set: &EvaluationSet, metric: usize, lead: &Lead) {
        let metrics = self.analysis.study.metrics();
        let systems = &self.analysis.standings.systems;
        let name = |system: usize| systems[system].name.as_str();
        let shown = |value: f64| Cell::of_metric(metrics, metric, value);
        let runner_up = name(lead.runner_up);

        let mut text = format!("{} with {}, ", name(lead.best), shown(lead.score));
        if lead.margin == 0.0 {
            text += &format!("tied with {runner_up}");
        } else {
            let verdict = if lead.p < SIGNIFICANCE_LEVEL {
                "significant"
            } else {
                "not significant"
            };
            let margin = shown(lead.margin);
            let p = describe_p(lead.p);
            text += &format!("{margin} ahead of {runner_up}; the lead is {verdict}, {p}");
        }
        if lead.level.iter().any(|&other| other != lead.runner_up) {
            let level: Vec<&str> = lead.level.iter().map(|&other| name(other)).collect();
            text += &format!("; level with it: {}", level.join(", "));
        }
        if lead.best != UNTUNED && lead.runner_up != UNTUNED {
            text += &format!("; {} ahead of {}", shown(lead.change.abs()), name(UNTUNED));
        }

        // The size of a set is given once, with the first metric.
        let place = if metric == 0 {
            describe_set(set)
        } else {
            set.name.clone()
        };
        self.say(&format!("best {} on {place}", metrics.title(metric)), &text);
    }

    /// Names the parts that the report lacks because their scores are not stored, and computing
    /// them would mean running an external program.
    fn say_left_out(&mut self) {
        let study = &self.analysis.study;
        let mut missing = Vec::new();
        if !study.development().has_sentence_scores {
            missing.push("all that needs scores by sentence on dev".to_owned());
        }
        for name in &study.unscored_sets {
            missing.push(format!("the test set `{name}`"));
        }
        if missing.is_empty() {
            return;
        }
        let text = format!(
            "{}, since those scores are not stored and `pmo report` runs no metric, tokeniser or \
             filter; repeat the command that made this directory with --continue to get them",
            missing.join(", and ")
        );
        self.say("left out", &text);
    }
}
