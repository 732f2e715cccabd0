//! This file words the answer, which is the main finding of a run or a comparison. Its few lines
//! follow the table of `answer_table.rs`, in the terminal and on the page.

use super::choice;
use super::describe::{self, LabelledLine};
use super::table::Cell;
use crate::analysis::{Analysis, Answer, EvaluationSet, Lead, RunAnswer, SelectedPoint, SetLeads};
use crate::optimizer::SparsePenalty;
use crate::stats::SIGNIFICANCE_LEVEL;
use std::path::Path;

/// Gives the lines of the answer, which name files as lying in `folder`. They cover the first
/// `sets` of the sets that were judged.
pub fn lines(analysis: &Analysis, folder: &Path, sets: usize) -> Vec<LabelledLine> {
    let mut writer = AnswerWriter {
        analysis,
        folder,
        lines: Vec::new(),
    };
    if !analysis.study.is_finished {
        writer.say("not finished", "this is only what is there so far");
    }
    match &analysis.answer {
        Answer::Run(answer) => writer.say_run(answer, sets),
        Answer::Comparison(leads) => writer.say_comparison(&leads[..sets]),
    }
    writer.say_left_out();
    writer.lines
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

    fn say_run(&mut self, answer: &RunAnswer, sets: usize) {
        self.say_selection(&answer.selected);
        self.say_tried_features();
        self.say_why(&answer.selected);
        self.say_sparse_penalty(&answer.selected);
        self.say_cost();
        for result in &answer.test_sets[..sets] {
            for (name, file) in &result.files {
                self.say_file(&format!("translation of {name}"), file);
            }
        }
        if let Some(file) = &answer.selected.file {
            self.say_file("weights", file);
        }
    }

    fn say_sparse_penalty(&mut self, selected: &SelectedPoint) {
        let text = match selected.sparse_penalty {
            None => return,
            Some(SparsePenalty::LeftOut) => {
                "left out, since cross-validation shows no gain from them".to_owned()
            }
            Some(SparsePenalty::Times(factor)) => {
                format!("kept, with {factor} times the usual penalty, by cross-validation")
            }
        };
        self.say("sparse features", &text);
    }

    fn say_file(&mut self, label: &str, file: &Path) {
        self.say(label, &self.folder.join(file).display().to_string());
    }

    /// Gives the selected point's number. It says so if tuning is not expected to help, or if
    /// nothing shows how much it helps.
    fn say_selection(&mut self, selected: &SelectedPoint) {
        let study = &self.analysis.study;
        let is_start = selected.iteration == 0;
        let mut text = format!("iteration {}", selected.iteration);
        if is_start {
            text += " (the start)";
            if selected.expects_harm {
                text += ", since no tuned point is expected to beat it";
            }
        }
        self.say("selected", &text);
        let has_test_set = !study.test_sets().is_empty() || study.awaits_test_sets;
        if !is_start && selected.expected.is_none() && !has_test_set {
            self.say(
                "on new text",
                "expect a smaller gain; this run has no forecast, and a test set (--test-refs) \
                 measures it",
            );
        }
    }

    /// Says what became of the features that pmo has added to a list unasked.
    fn say_tried_features(&mut self) {
        let run = self.analysis.study.runs[0].run;
        let mut outcomes = Vec::new();
        for (feature, verdict) in run.tried_features() {
            outcomes.push(format!("{feature} {}", describe::verdict(run, verdict)));
        }
        if !outcomes.is_empty() {
            self.say("added features", &outcomes.join("; "));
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

    fn say_comparison(&mut self, sets: &[SetLeads]) {
        let study = &self.analysis.study;
        for on_set in sets {
            for (metric, lead) in on_set.leads.iter().enumerate() {
                if !lead.score.is_nan() {
                    self.say_lead(&study.sets[on_set.set], metric, lead);
                }
            }
            self.say_challengers(on_set);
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

    /// Gives a line for each metric, with the systems' differences from the user's baseline.
    fn say_challengers(&mut self, on_set: &SetLeads) {
        let study = &self.analysis.study;
        let standings = &self.analysis.standings;
        let Some(baseline) = standings.baseline else {
            return;
        };
        let metrics = study.metrics_and_judges();
        let set = &study.sets[on_set.set].name;
        let baseline = &standings.systems[baseline].name;
        for metric in 0..metrics.len() {
            // A metric on one development set has no score on another's test set.
            if on_set.challengers[0].changes[metric].is_nan() {
                continue;
            }
            let mut parts = Vec::new();
            for challenger in &on_set.challengers {
                let change = Cell::change(metrics, metric, challenger.changes[metric]);
                let p = describe::p_value(challenger.p[metric]);
                parts.push(format!("{} {change} ({p})", challenger.name));
            }
            let label = format!("{} on {set}, against {baseline}", metrics.title(metric));
            self.say(&label.replace(['\n', '\r'], " "), &parts.join(", "));
        }
    }

    fn say_lead(&mut self, set: &EvaluationSet, metric: usize, lead: &Lead) {
        let metrics = self.analysis.study.metrics_and_judges();
        let systems = &self.analysis.standings.systems;
        let name = |system: usize| systems[system].name.as_str();
        let runner_up = name(lead.runner_up);
        let best = name(lead.best);
        let text = if lead.margin == 0.0 {
            format!("{best}, tied with {runner_up}")
        } else {
            let verdict = if lead.p < SIGNIFICANCE_LEVEL {
                "significant"
            } else {
                "not significant"
            };
            let margin = Cell::of_metric(metrics, metric, lead.margin);
            let p = describe::p_value(lead.p);
            format!("{best}, {margin} ahead of {runner_up}; the lead is {verdict}, {p}")
        };
        let label = format!("best {} on {}", metrics.title(metric), set.name);
        self.say(&label, &text);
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
