//! This file decides which systems are tested against each other, and finds how they stand on each
//! set.

use super::studied_run::{EvaluationSet, StudiedRun};
use super::study::{ESTIMATED_METHOD, Study};
use crate::metric::{Gains, Scores};
use crate::stats::bootstrap::SentenceRows;
use crate::stats::{PairedBootstrap, PairedTest, PairwiseTests, SystemPair};
use crate::testset::Output;
use std::collections::BTreeSet;

/// The untuned system has this position in `Standings::systems`.
pub const UNTUNED: usize = 0;

/// A role says what a compared system stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum SystemRole {
    Untuned,
    /// The system is the baseline at this position in `EvaluationSet::baselines`.
    Baseline(usize),
    /// The system is the selected points of this method's runs.
    Method(usize),
    /// The system is this iteration of a single run.
    Point(usize),
}

pub struct ComparedSystem {
    /// Programs know the system by this name, and people too unless it is a single run's point.
    pub name: String,
    pub role: SystemRole,
}

impl ComparedSystem {
    pub fn is_tuned(&self) -> bool {
        matches!(self.role, SystemRole::Method(_) | SystemRole::Point(_))
    }

    /// Gives the point that stands for the system in each distinct run. A baseline has none.
    pub fn points<'a>(&self, study: &'a Study) -> Vec<(&'a StudiedRun<'a>, usize)> {
        match self.role {
            SystemRole::Untuned => vec![(study.untuned(), 0)],
            SystemRole::Baseline(_) => Vec::new(),
            SystemRole::Method(method) => study
                .distinct_results(method)
                .into_iter()
                .map(|studied| (studied, studied.selected))
                .collect(),
            SystemRole::Point(iteration) => vec![(&study.runs[0], iteration)],
        }
    }

    /// Gives an output for each distinct run. A baseline has none on the development set.
    pub fn outputs<'a>(&self, study: &'a Study, set: &'a EvaluationSet) -> Vec<&'a Output> {
        if let SystemRole::Baseline(position) = self.role {
            return Vec::from_iter(set.baselines.get(position).map(|(_, output)| output));
        }
        let mut outputs = Vec::new();
        for (studied, iteration) in self.points(study) {
            outputs.push(studied.output(iteration, set));
        }
        outputs
    }

    /// Lists the metrics that helped to choose the system's output, in any of its runs.
    pub fn choosers(&self, study: &Study) -> BTreeSet<usize> {
        let mut choosers = BTreeSet::new();
        if let SystemRole::Baseline(_) = self.role {
            choosers.extend(study.runs[0].run.metrics_named_in(&self.name));
        }
        for (studied, iteration) in self.points(study) {
            choosers.extend(studied.run.choosers(iteration));
        }
        choosers
    }

    pub fn is_estimated(&self, study: &Study, set: &EvaluationSet) -> bool {
        let mut points = self.points(study).into_iter();
        points.any(|(studied, iteration)| studied.is_estimated(iteration, set))
    }
}

pub struct Standings {
    /// The untuned system and the baselines come first. A comparison's methods follow, or a single
    /// run's points with the selected one first.
    pub systems: Vec<ComparedSystem>,
    /// The system at this position is a single run's result. A comparison has no such result.
    pub result: Option<usize>,
    /// If the user has named a baseline, the others are tested against the system at this position
    /// alone.
    pub baseline: Option<usize>,
    /// Each test set has a standing. A comparison that has no test set is judged on its
    /// development set.
    pub by_set: Vec<Standing>,
}

impl Standings {
    pub(super) fn of(study: &Study) -> Self {
        let systems = list_systems(study);
        let mut standings = Self {
            result: find_result(study, &systems),
            baseline: find_baseline(study, &systems),
            systems,
            by_set: Vec::new(),
        };
        let judges_development = study.is_comparison && study.test_sets().is_empty();
        for (position, set) in study.sets.iter().enumerate() {
            if set.has_sentence_scores && (set.is_test || judges_development) {
                let standing = standings.judge(study, position);
                standings.by_set.push(standing);
            }
        }
        standings
    }

    /// Gives the position of the system that a table's marks of significance refer to.
    pub fn marked_against(&self) -> usize {
        self.baseline.unwrap_or(UNTUNED)
    }

    /// Finds the standing on the set at this position in `Study::sets`, if that set is judged.
    pub fn on_set(&self, set: usize) -> Option<&Standing> {
        self.by_set.iter().find(|standing| standing.set == set)
    }

    fn judge(&self, study: &Study, position: usize) -> Standing {
        let set = &study.sets[position];
        let mut systems: Vec<Vec<&SentenceRows>> = Vec::new();
        for system in &self.systems {
            let outputs = system.outputs(study, set);
            systems.push(outputs.into_iter().map(|own| &own.rows[..]).collect());
        }
        let (primary, other): (Vec<_>, Vec<_>) = self
            .pairs(study)
            .into_iter()
            .partition(|&pair| self.is_primary(pair) || self.is_primary(pair.reversed()));
        let bootstrap = PairedBootstrap::new(study.metrics_and_judges(), &set.groups, study.seed);
        let pairwise = bootstrap.test(&systems, &primary, &other);
        let gains = pairwise
            .scores
            .iter()
            .map(|own| study.metrics_and_judges().gains(own));
        Standing {
            set: position,
            gains: gains.collect(),
            pairwise,
        }
    }

    /// Lists the pairs to test. The points of one frontier are not held against each other, since
    /// the test set must not choose among them.
    fn pairs(&self, study: &Study) -> Vec<SystemPair> {
        if let Some(baseline) = self.baseline {
            let others = (0..self.systems.len()).filter(|&other| other != baseline);
            return others
                .map(|other| SystemPair::new(other, baseline))
                .collect();
        }
        let mut pairs = Vec::new();
        for later in 0..self.systems.len() {
            for earlier in 0..later {
                if !self.systems[earlier].is_tuned() {
                    pairs.push(SystemPair::new(later, earlier));
                } else if study.is_comparison {
                    // The method that the user named first is tested against the other.
                    pairs.push(SystemPair::new(earlier, later));
                }
            }
        }
        pairs
    }

    /// A single run's result was fixed before any test set was seen, so its tests against the
    /// untuned system and the baselines are the primary ones.
    fn is_primary(&self, pair: SystemPair) -> bool {
        self.result == Some(pair.system) && !self.systems[pair.against].is_tuned()
    }
}

fn list_systems(study: &Study) -> Vec<ComparedSystem> {
    let mut systems = Vec::new();
    let mut add = |name: &str, role: SystemRole| {
        let name = name.to_owned();
        systems.push(ComparedSystem { name, role });
    };
    add(study.untuned_name(), SystemRole::Untuned);
    if let Some(set) = study.test_sets().first() {
        for (position, (name, _)) in set.baselines.iter().enumerate() {
            add(name, SystemRole::Baseline(position));
        }
    }
    if study.is_comparison {
        for (method, name) in study.methods.iter().enumerate() {
            add(name, SystemRole::Method(method));
        }
    } else {
        for iteration in tuned_points(study) {
            add(
                &format!("iteration {iteration}"),
                SystemRole::Point(iteration),
            );
        }
    }
    systems
}

/// Lists a single run's selected point, and then its frontier from the best on the first metric
/// down. The start is left out, since it is the untuned system.
fn tuned_points(study: &Study) -> Vec<usize> {
    let studied = &study.runs[0];
    let gains = studied.run.gains();
    let mut points = studied.frontier.clone();
    points.retain(|&iteration| iteration != studied.selected);
    points.sort_by(|&a, &b| gains[b][0].total_cmp(&gains[a][0]));
    points.insert(0, studied.selected);
    points.retain(|&iteration| iteration != 0);
    points
}

/// Finds the system that the user has named as the baseline. If no method has that name, it is the
/// untuned system. That also stands in for a method that an unfinished comparison has not yet run.
fn find_baseline(study: &Study, systems: &[ComparedSystem]) -> Option<usize> {
    let name = study.baseline.as_ref()?;
    for wanted in [name.clone(), format!("{name}{ESTIMATED_METHOD}")] {
        let is_wanted = |system: &ComparedSystem| system.is_tuned() && system.name == wanted;
        if let Some(position) = systems.iter().position(is_wanted) {
            return Some(position);
        }
    }
    Some(UNTUNED)
}

fn find_result(study: &Study, systems: &[ComparedSystem]) -> Option<usize> {
    if study.is_comparison {
        return None;
    }
    let selected = SystemRole::Point(study.runs[0].selected);
    let position = systems.iter().position(|system| system.role == selected);
    Some(position.unwrap_or(UNTUNED))
}

/// This is the verdict of a paired test on one system against another.
#[derive(Clone, Copy, PartialEq)]
pub enum Significance {
    Better,
    Worse,
    NotSignificant,
}

/// A lead describes the best system of a comparison on one metric. Systems are positions in
/// `Standings::systems`.
pub struct Lead {
    pub best: usize,
    pub runner_up: usize,
    pub score: f64,
    /// The best system's score is this far from the runner-up's.
    pub margin: f64,
    /// This is the best system's score minus the untuned system's.
    pub change: f64,
    /// This is the largest p-value against any other system, since a lead must hold against all.
    pub p: f64,
    /// These systems are not significantly worse than the best.
    pub level: Vec<usize>,
}

/// A standing holds the systems' scores and paired tests on one set. Systems are positions in
/// `Standings::systems`.
pub struct Standing {
    /// This is a position in `Study::sets`.
    pub set: usize,
    pub pairwise: PairwiseTests,
    gains: Vec<Gains>,
}

impl Standing {
    pub fn scores(&self, system: usize) -> &Scores {
        &self.pairwise.scores[system]
    }

    /// Gives the test of two systems, which must be a pair that was tested.
    pub fn test(&self, a: usize, b: usize, metric: usize) -> &PairedTest {
        let test = self.pairwise.between(a, b, metric);
        test.expect("a pair that was tested")
    }

    pub fn significance(&self, system: usize, against: usize, metric: usize) -> Significance {
        if system == against || !self.test(system, against, metric).is_significant() {
            Significance::NotSignificant
        } else if self.gains[system][metric] > self.gains[against][metric] {
            Significance::Better
        } else {
            Significance::Worse
        }
    }

    pub fn is_best(&self, system: usize, metric: usize) -> bool {
        let own = self.gains[system][metric];
        self.gains.iter().all(|other| other[metric] <= own)
    }

    /// Finds the best system of a comparison in which all pairs were tested. A tie goes to the
    /// earlier system, so that no method gets the credit for the untuned score.
    pub fn lead(&self, metric: usize) -> Lead {
        let mut others: Vec<usize> = (0..self.gains.len()).collect();
        others.sort_by(|&a, &b| self.gains[b][metric].total_cmp(&self.gains[a][metric]));
        let best = others.remove(0);
        let runner_up = others[0];
        let score = self.scores(best)[metric];
        let test = |other: usize| self.test(best, other, metric);
        let p = others
            .iter()
            .map(|&other| test(other).p)
            .fold(0.0, f64::max);
        others.retain(|&other| !test(other).is_significant());
        Lead {
            best,
            runner_up,
            score,
            margin: (score - self.scores(runner_up)[metric]).abs(),
            change: score - self.scores(UNTUNED)[metric],
            p,
            level: others,
        }
    }
}
