//! Which systems a report holds against each other, and how they stand on each set.

use super::study::{Set, Study};
use crate::stats::pairwise::{Difference, Family};
use crate::testset::Output;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Untuned,
    /// A position in `Set::baselines`.
    Baseline(usize),
    /// The selected points of a method's runs.
    Method(usize),
    /// An iteration of a single run.
    Point(usize),
}

pub struct Entrant {
    pub name: String,
    pub kind: Kind,
}

impl Entrant {
    pub fn is_tuned(&self) -> bool {
        matches!(self.kind, Kind::Method(_) | Kind::Point(_))
    }

    /// One for each distinct run. A baseline has none on the development set.
    pub fn outputs<'a>(&self, study: &'a Study, set: &'a Set) -> Vec<&'a Output> {
        match self.kind {
            Kind::Untuned => vec![study.untuned().output(0, set)],
            Kind::Baseline(position) => {
                Vec::from_iter(set.baselines.get(position).map(|(_, output)| output))
            }
            Kind::Method(method) => study
                .distinct_results(method)
                .into_iter()
                .map(|run| run.output(run.selected, set))
                .collect(),
            Kind::Point(iteration) => vec![study.subjects[0].output(iteration, set)],
        }
    }
}

/// The tests on one set. Their systems are positions in `Standings::entrants`.
pub struct Standing {
    /// A position in `Study::sets`.
    pub set: usize,
    pub family: Family,
}

/// The best entrant on one metric.
pub struct Lead {
    pub best: usize,
    pub runner_up: usize,
    /// The largest against any other entrant, since a lead must hold against all.
    pub p: f64,
    /// Those that are not significantly worse.
    pub level: Vec<usize>,
}

#[derive(Default)]
pub struct Standings {
    /// The untuned system, the baselines, and then the methods, or a single run's points with its
    /// result first.
    pub entrants: Vec<Entrant>,
    /// One for each test set. A comparison that has none is judged on its development set.
    pub by_set: Vec<Standing>,
}

pub const UNTUNED: usize = 0;

fn entrants(study: &Study) -> Vec<Entrant> {
    let mut entrants = vec![Entrant {
        name: study.untuned_name().to_owned(),
        kind: Kind::Untuned,
    }];
    let baselines = study
        .test_sets()
        .iter()
        .take(1)
        .flat_map(|set| &set.baselines)
        .enumerate();
    entrants.extend(baselines.map(|(position, (name, _))| Entrant {
        name: name.clone(),
        kind: Kind::Baseline(position),
    }));
    if study.is_comparison {
        let methods = study.methods.iter().enumerate();
        entrants.extend(methods.map(|(method, name)| Entrant {
            name: name.clone(),
            kind: Kind::Method(method),
        }));
    } else {
        let subject = &study.subjects[0];
        let gains = study.subjects[0].run.gains();
        let mut others: Vec<usize> = subject
            .frontier
            .iter()
            .copied()
            .filter(|&at| at != subject.selected)
            .collect();
        others.sort_by(|&a, &b| gains[b][0].total_cmp(&gains[a][0]));
        let points = [subject.selected]
            .into_iter()
            .chain(others)
            .filter(|&iteration| iteration != 0);
        entrants.extend(points.map(|at| Entrant {
            name: study.label(subject, at),
            kind: Kind::Point(at),
        }));
    }
    entrants
}

impl Standings {
    pub fn of(study: &Study) -> Self {
        let mut standings = Self {
            entrants: entrants(study),
            by_set: Vec::new(),
        };
        let (pairs, primary) = standings.pairs(study);
        let is_judged = |&at: &usize| at > 0 || study.is_comparison && study.test_sets().is_empty();
        let judge = |set: usize| {
            let rows = |entrant: &Entrant| {
                entrant
                    .outputs(study, &study.sets[set])
                    .into_iter()
                    .map(|output| &output.rows[..])
                    .collect()
            };
            let systems: Vec<_> = standings.entrants.iter().map(rows).collect();
            let groups = &study.sets[set].groups;
            Standing {
                set,
                family: Family::test(
                    study.metrics(),
                    groups,
                    &systems,
                    &pairs,
                    primary,
                    study.seed,
                ),
            }
        };
        standings.by_set = (0..study.sets.len()).filter(is_judged).map(judge).collect();
        standings
    }

    /// The entrant that a single run hands over.
    pub fn result(&self, study: &Study) -> Option<usize> {
        let selected = Kind::Point(study.subjects[0].selected);
        let position = self
            .entrants
            .iter()
            .position(|entrant| entrant.kind == selected);
        (!study.is_comparison).then_some(position.unwrap_or(UNTUNED))
    }

    /// The pairs to test, and how many at their head are those of a single run's result. The points
    /// of one frontier are not held against each other, since the test set must not choose among
    /// them.
    fn pairs(&self, study: &Study) -> (Vec<(usize, usize)>, usize) {
        let all = (0..self.entrants.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let are_tuned =
            |a: usize, b: usize| self.entrants[a].is_tuned() && self.entrants[b].is_tuned();
        let wanted = all.filter(|&(a, b)| study.is_comparison || !are_tuned(a, b));
        // Of two methods, the one that was named first is the subject.
        let ordered = wanted.map(|(a, b)| if are_tuned(a, b) { (b, a) } else { (a, b) });
        let result = self.result(study);
        let is_of_result =
            |own: usize, other: usize| Some(own) == result && !self.entrants[other].is_tuned();
        let (primary, others): (Vec<_>, Vec<_>) =
            ordered.partition(|&(a, b)| is_of_result(a, b) || is_of_result(b, a));
        ([&primary[..], &others].concat(), primary.len())
    }
}

impl Standing {
    /// The score of `a` minus that of `b`.
    pub fn change(&self, a: usize, b: usize, metric: usize) -> f64 {
        self.family.scores[a][metric] - self.family.scores[b][metric]
    }

    /// For two entrants that were held against each other.
    pub fn test(&self, a: usize, b: usize, metric: usize) -> &Difference {
        self.family
            .between(a, b, metric)
            .expect("a pair that was tested")
    }

    pub fn is_significantly_better(
        &self,
        study: &Study,
        a: usize,
        b: usize,
        metric: usize,
    ) -> bool {
        self.gain(study, a, metric) > self.gain(study, b, metric)
            && self.test(a, b, metric).is_significant()
    }

    fn gain(&self, study: &Study, entrant: usize, metric: usize) -> f64 {
        study
            .metrics()
            .gain(metric, self.family.scores[entrant][metric])
    }

    /// For a comparison. A tie goes to the earlier entrant, so no method gets the credit for the
    /// untuned score.
    pub fn lead(&self, study: &Study, metric: usize) -> Lead {
        let mut order: Vec<usize> = (0..self.family.scores.len()).collect();
        order.sort_by(|&a, &b| {
            self.gain(study, b, metric)
                .total_cmp(&self.gain(study, a, metric))
        });
        let best = order[0];
        let others = &order[1..];
        Lead {
            best,
            runner_up: others[0],
            p: others
                .iter()
                .map(|&other| self.test(best, other, metric).p)
                .fold(0.0, f64::max),
            level: others
                .iter()
                .copied()
                .filter(|&other| !self.test(best, other, metric).is_significant())
                .collect(),
        }
    }
}
