//! What a run or a comparison has found, in a few lines. The terminal, the page and the JSON all
//! open with these.

use super::points::{self, describe_each, describe_scores};
use super::table::Cell;
use crate::analysis::standings::{Standing, UNTUNED};
use crate::analysis::study::{Set, Study};
use crate::stats::pairwise::LEVEL;
use crate::testset::TestSet;
use serde::Serialize;
use serde_json::{Value, json};
use std::fmt;
use std::path::Path;

#[derive(Serialize)]
pub struct Line {
    pub label: String,
    pub text: String,
}

pub struct Answer {
    pub lines: Vec<Line>,
    /// The same for programs. Its keys are a stable interface.
    facts: Value,
}

/// `p = 0.031`, `p < 0.001`
fn describe_p(p: f64) -> String {
    let shown = Cell::P(p).to_string();
    shown
        .strip_prefix('<')
        .map_or_else(|| format!("p = {shown}"), |bound| format!("p < {bound}"))
}

fn describe_significance(p: f64) -> String {
    format!(
        "{}significant, {}",
        if p < LEVEL { "" } else { "not " },
        describe_p(p)
    )
}

fn describe_set(set: &Set) -> String {
    format!(
        "{} ({} sentence{})",
        set.name,
        set.sentences,
        if set.sentences == 1 { "" } else { "s" }
    )
}

fn differences(after: &[f64], before: &[f64]) -> Vec<f64> {
    after
        .iter()
        .zip(before)
        .map(|(after, before)| after - before)
        .collect()
}

impl Answer {
    /// Files are named as lying in `folder`.
    pub fn of(study: &Study, folder: &Path) -> Self {
        let mut answer = Self {
            lines: Vec::new(),
            facts: json!({ "finished": study.is_finished, "sets": [] }),
        };
        if !study.is_finished {
            answer.say("not finished", "this is only what is there so far");
        }
        if study.is_comparison {
            answer.on_comparison(study)
        } else {
            answer.on_run(study, folder)
        }
        answer
    }

    pub fn json(&self) -> Value {
        let mut value = self.facts.clone();
        value["lines"] = json!(self.lines);
        value
    }

    fn say(&mut self, label: impl Into<String>, text: impl Into<String>) {
        // A method's name is the user's, and may hold anything.
        self.lines.push(Line {
            label: label.into(),
            text: Cell::Text(text.into()).to_string(),
        });
    }

    fn on_run(&mut self, study: &Study, folder: &Path) {
        let subject = &study.subjects[0];
        let metrics = study.metrics();
        let run = &subject.run;
        let iteration = subject.selected;
        let untuned = study.untuned_name();
        let decode = &run.decodes()[iteration];
        let start = &run.decodes()[0].scores;
        let changes = differences(&decode.scores, start);
        let scores = describe_scores(metrics, &decode.scores);
        let how = match run
            .manifest
            .forecast
            .as_ref()
            .is_some_and(|forecast| forecast.expects_harm)
        {
            _ if decode.estimated => " (estimated, not decoded)",
            true if iteration == 0 => " (the start, since no tuned point is expected to beat it)",
            _ if iteration == 0 => " (the start)",
            _ => "",
        };
        self.say(
            "selected",
            format!(
                "iteration {iteration}{how}, with {scores} on {}",
                describe_set(study.development())
            ),
        );
        if iteration > 0 {
            self.say(
                format!("against {untuned}"),
                describe_each(metrics, |at| Cell::change(metrics, at, changes[at])),
            );
        }
        let expected = self.say_expected(study);
        let sets = study
            .standings
            .by_set
            .iter()
            .map(|standing| self.say_tested(study, standing, folder));
        self.facts["sets"] = sets.collect();
        // A run that has not ended has no result yet, or that of an earlier end.
        let file = run
            .manifest
            .stopped
            .as_ref()
            .map(|_| folder.join(run.system.result_name()));
        file.iter()
            .for_each(|file| self.say("weights", file.display().to_string()));
        self.facts["selected"] = json!({
            "iteration": iteration, "scores": decode.scores, "changes": changes, "estimated": decode.estimated,
            "expected": expected, "file": file.map(|file| file.display().to_string()),
        });
    }

    fn say_expected(&mut self, study: &Study) -> Value {
        let subject = &study.subjects[0];
        if let Some((label, text)) = points::expectation(&subject.run, subject.selected) {
            self.say(label, text);
            return json!(
                subject
                    .run
                    .expected(subject.selected)
                    .map(points::expected_json)
            );
        }
        if study.test_sets().is_empty() && !study.awaits_test_sets && subject.selected > 0 {
            self.say(
                "on new text",
                "expect a smaller gain; this run has no forecast, and `pmo compare FOLDER \
                 --test-refs ...` measures it",
            );
        }
        Value::Null
    }

    /// A single run's result on a test set, against the start and each baseline.
    fn say_tested(&mut self, study: &Study, standing: &Standing, folder: &Path) -> Value {
        let set = &study.sets[standing.set];
        let metrics = study.metrics();
        let entrants = &study.standings.entrants;
        let result = study.standings.result(study).unwrap_or(UNTUNED);
        let scores = &standing.family.scores[result];
        let run = &study.subjects[0].run;
        let file = run
            .manifest
            .held_out
            .set_names()
            .find(|name| *name == set.name)
            .map(TestSet::translation_name);
        let file = file
            .filter(|name| run.folder.join(name).exists())
            .map(|name| folder.join(name).display().to_string());
        let place = file
            .as_ref()
            .map(|file| format!("; the text is in {file}"))
            .unwrap_or_default();
        self.say(
            format!("on {}", describe_set(set)),
            describe_scores(metrics, scores) + &place,
        );
        let mut against = Vec::new();
        for (rival, entrant) in entrants
            .iter()
            .enumerate()
            .filter(|&(at, entrant)| at != result && !entrant.is_tuned())
        {
            let changes = differences(scores, &standing.family.scores[rival]);
            let p: Vec<f64> = (0..metrics.len())
                .map(|metric| standing.test(result, rival, metric).p)
                .collect();
            let describe = |at: usize| {
                let verdict = match p[at] < LEVEL {
                    true if standing.is_significantly_better(study, result, rival, at) => {
                        "significantly better"
                    }
                    true => "significantly worse",
                    false => "not significant",
                };
                format!(
                    "{} ({verdict}, {})",
                    Cell::change(metrics, at, changes[at]),
                    describe_p(p[at])
                )
            };
            self.say(
                format!("on {}, against {}", set.name, entrant.name),
                describe_each(metrics, describe),
            );
            against.push(
                json!({ "name": entrant.name, "scores": standing.family.scores[rival], "changes": changes, "p": p }),
            );
        }
        json!({ "name": set.name, "sentences": set.sentences, "scores": scores, "against": against, "file": file })
    }

    fn on_comparison(&mut self, study: &Study) {
        let mut sets = Vec::new();
        for standing in &study.standings.by_set {
            let set = &study.sets[standing.set];
            let leads: Value = (0..study.metrics().len())
                .map(|metric| self.say_lead(study, standing, metric))
                .collect();
            sets.push(json!({ "name": set.name, "sentences": set.sentences, "held_out": set.is_test, "leads": leads }));
        }
        self.facts["sets"] = sets.into();
        if study.test_sets().is_empty() {
            let remedy = if study.awaits_test_sets {
                "the test sets are not translated yet"
            } else {
                "a test set (--test-refs) settles it"
            };
            self.say(
                "caution",
                format!(
                    "these are the sentences that were tuned on, so the scores are optimistic and \
                     favour a method that overfits; {remedy}"
                ),
            );
        }
    }

    fn say_lead(&mut self, study: &Study, standing: &Standing, metric: usize) -> Value {
        let set = &study.sets[standing.set];
        let metrics = study.metrics();
        let lead = standing.lead(study, metric);
        let name = |entrant: usize| study.standings.entrants[entrant].name.as_str();
        let ahead_of = |other: usize| standing.change(lead.best, other, metric).abs();
        let shown = |value: f64| Cell::of_metric(metrics, metric, value);
        let score = standing.family.scores[lead.best][metric];
        let level = Vec::from_iter(lead.level.iter().map(|&at| name(at)));
        let mut text = format!("{} with {}, ", name(lead.best), shown(score));
        text += &match ahead_of(lead.runner_up) {
            0.0 => format!("tied with {}", name(lead.runner_up)),
            margin => format!(
                "{} ahead of {}; the lead is {}",
                shown(margin),
                name(lead.runner_up),
                describe_significance(lead.p)
            ),
        };
        if lead.level.iter().any(|&other| other != lead.runner_up) {
            text += &format!("; level with it: {}", level.join(", "));
        }
        if ![lead.best, lead.runner_up].contains(&UNTUNED) {
            text += &format!("; {} ahead of {}", shown(ahead_of(UNTUNED)), name(UNTUNED));
        }
        let place = if metric == 0 {
            describe_set(set)
        } else {
            set.name.clone()
        };
        self.say(format!("best {} on {place}", metrics.title(metric)), text);
        json!({
            "metric": metrics.typed_names()[metric], "best": name(lead.best), "score": score, "runner_up": name(lead.runner_up),
            "lead": ahead_of(lead.runner_up), "p": lead.p, "significant": level.is_empty(), "level": level,
            "change": standing.change(lead.best, UNTUNED, metric),
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines
            .iter()
            .try_for_each(|line| writeln!(f, "{}: {}", line.label, line.text))
    }
}
