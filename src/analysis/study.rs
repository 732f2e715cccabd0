//! What a report is about: one run, or the runs of a comparison grouped by method.

use super::standings::Standings;
use crate::check::statistics::{self, SentenceGroups};
use crate::compare::{Comparison, Rescorer};
use crate::data::features::Weights;
use crate::metric::{Gains, MetricSet, Scores};
use crate::objective::pareto;
use crate::run::Run;
use crate::search::Init;
use crate::testset::{Output, TestSet};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::names::Choice;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Up to this many decodes in all, the translations of each are read for the page.
const MAX_DECODES_READ: usize = 100;

/// Scores only what the run has not stored.
fn development_output(run: &Run, iteration: usize, rescorer: &mut Rescorer) -> Result<Output> {
    let translations = match run.statistics(iteration)? {
        Some(stored) => stored,
        None => rescorer.measure(run, iteration)?,
    };
    let texts = run
        .first_best(iteration)?
        .first_best()
        .map(|hypothesis| hypothesis.text.to_owned())
        .collect();
    Ok(Output::new(texts, translations, run.metrics()))
}

pub struct Subject {
    pub run: Run,
    /// An index into `Study::methods`.
    pub method: usize,
    /// Among its method's runs, from 1.
    pub number: usize,
    pub selected: usize,
    pub frontier: Vec<usize>,
    /// By iteration, for the start, the frontier and the selected decode, and in a small study for
    /// every decode.
    pub development: BTreeMap<usize, Output>,
    /// By the name of a test set, and then as far as the start, the frontier and the selected
    /// decode have translated it.
    tests: BTreeMap<String, BTreeMap<usize, Output>>,
    pub weights: Vec<Weights>,
}

/// Sentences that results are reported on.
pub struct Set {
    /// `dev`, or a test set's name.
    pub name: String,
    pub is_test: bool,
    pub sentences: usize,
    pub groups: SentenceGroups,
    pub signatures: Vec<String>,
    /// The scores that hypervolumes are measured from.
    pub reference: Scores,
    /// Ways to choose with no tuning, such as MBR, by name. Every test set has the same ones.
    pub baselines: Vec<(String, Output)>,
}

impl Set {
    /// Its part in the names of figures.
    pub fn file_stem(&self) -> String {
        if self.is_test && self.name != TestSet::DEFAULT_NAME {
            format!("test-{}", self.name)
        } else {
            self.name.clone()
        }
    }
}

pub struct Study {
    /// The working directory.
    pub folder: PathBuf,
    pub title: String,
    pub methods: Vec<String>,
    /// Not empty.
    pub subjects: Vec<Subject>,
    /// The development set's.
    pub corpus: Corpus,
    /// The development set, and then each test set that all reported points have translated.
    pub sets: Vec<Set>,
    /// For captions.
    pub signatures: Vec<String>,
    pub is_comparison: bool,
    pub awaits_test_sets: bool,
    /// Whether every run has ended, and every test set has been translated.
    pub is_finished: bool,
    reference_is_given: bool,
    pub seed: u64,
    /// The paired tests; a single run has them only on test sets.
    pub standings: Standings,
}

/// The first run that starts from the system's own weights, or else the first of all.
fn untuned(subjects: &[Subject]) -> &Subject {
    subjects
        .iter()
        .find(|subject| subject.run.settings().method.init == Init::Config)
        .unwrap_or(&subjects[0])
}

impl Study {
    pub fn open(folder: &Path) -> Result<Self> {
        let comparison = Comparison::exists(folder)
            .then(|| Comparison::open(folder))
            .transpose()?;
        let runs = match &comparison {
            Some(comparison) => comparison.runs()?,
            None => Run::open(folder)
                .map(|run| vec![(run.plan.method.strategy.name().to_owned(), run)])?,
        };
        let Some((_, first)) = runs.first().filter(|(_, run)| !run.decodes().is_empty()) else {
            refuse!(
                format!("{} has no finished decode to report", folder.display()),
                "wait for one, or resume the run"
            )
        };
        let settings = comparison
            .as_ref()
            .map_or(first.settings(), |comparison| &comparison.settings)
            .clone();
        let held_out = comparison
            .as_ref()
            .map_or(&first.manifest.held_out, |comparison| &comparison.held_out)
            .clone();
        let test_sets = held_out.sets(folder)?;
        let mut rescorer = Rescorer::new(folder, &settings, first.corpus()?);
        let mut methods = indexmap::IndexSet::new();
        let mut subjects = Vec::<Subject>::new();
        let is_small = runs
            .iter()
            .map(|(_, run)| run.decodes().len())
            .sum::<usize>()
            <= MAX_DECODES_READ;
        for (name, run) in runs {
            let is_estimated = run.decodes().iter().any(|decode| decode.estimated);
            let name = if is_estimated {
                format!("{name} (dev scores estimated)")
            } else {
                name
            };
            let method = methods.insert_full(name).0;
            let number = 1 + subjects
                .iter()
                .filter(|subject| subject.method == method)
                .count();
            let mut subject = Subject::new(run, method, number, is_small, &mut rescorer)?;
            test_sets
                .iter()
                .try_for_each(|set| subject.read_test_set(set, comparison.as_ref()))?;
            subjects.push(subject);
        }
        rescorer.finish()?;

        let untuned = untuned(&subjects);
        let given = comparison.as_ref().and_then(|c| c.reference_point.clone());
        let set = |name: &str, is_test, corpus: &Corpus, start: &Output, baselines, signatures| {
            let reference = given.clone().unwrap_or_else(|| start.scores.clone());
            let groups = SentenceGroups::find(corpus, &format!("the set `{name}`"));
            Set {
                name: name.to_owned(),
                is_test,
                sentences: start.rows.len(),
                groups,
                signatures,
                reference,
                baselines,
            }
        };
        let mut sets = vec![set(
            "dev",
            false,
            &rescorer.corpus,
            &untuned.development[&0],
            Vec::new(),
            untuned.run.manifest.signatures.clone(),
        )];
        for test in test_sets
            .iter()
            .filter(|set| subjects.iter().all(|subject| subject.is_tested_on(set)))
        {
            let start = untuned.tests[&test.name].get(&0);
            let baselines = untuned
                .run
                .tested_in(&held_out, folder, &test.name)
                .baselines()?;
            sets.extend(start.zip(baselines).map(|(start, baselines)| {
                set(
                    &test.name,
                    true,
                    &test.corpus,
                    start,
                    baselines,
                    test.signatures(untuned.run.metrics()),
                )
            }));
        }
        let planned = comparison
            .as_ref()
            .map_or(1, |comparison| comparison.entries.len());
        let ended = subjects
            .iter()
            .filter(|subject| subject.run.manifest.stopped.is_some())
            .count();
        let mut study = Self {
            is_finished: ended == planned && sets.len() == 1 + test_sets.len(),
            title: match comparison {
                Some(_) => format!(
                    "Comparison of {}",
                    methods.iter().cloned().collect::<Vec<_>>().join(", ")
                ),
                None => untuned.run.describe_method(),
            },
            signatures: held_out.signatures(
                &subjects[0].run.manifest.signatures,
                subjects[0].run.metrics(),
            ),
            awaits_test_sets: sets.len() <= test_sets.len(),
            reference_is_given: given.is_some(),
            is_comparison: comparison.is_some(),
            folder: folder.to_owned(),
            methods: methods.into_iter().collect(),
            corpus: rescorer.corpus,
            seed: settings.method.seed,
            standings: Standings::default(),
            sets,
            subjects,
        };
        study.drop_copies();
        study.standings = Standings::of(&study);
        Ok(study)
    }

    /// A run that was named twice or copied is not shown again, and its decodes are not counted
    /// again.
    fn drop_copies(&mut self) {
        for (method, name) in self.methods.iter().enumerate() {
            statistics::note_copied_runs(
                name,
                self.of_method(method).count(),
                self.distinct_results(method).len(),
            );
        }
        let positions = statistics::distinct_runs(0..self.subjects.len(), |&position| {
            let subject = &self.subjects[position];
            let translations = subject.translations(&subject.frontier, &self.sets);
            (
                subject.method,
                &subject.weights,
                subject.selected,
                translations,
            )
        });
        let mut is_kept = (0..self.subjects.len()).map(|position| positions.contains(&position));
        self.subjects.retain(|_| is_kept.next() == Some(true));
    }

    /// The runs of a method that count as evidence on the `points` of each: those whose
    /// translations there differ from every earlier run's, on one set at least.
    pub fn distinct_runs(
        &self,
        method: usize,
        points: impl Fn(&Subject) -> Vec<usize>,
    ) -> Vec<&Subject> {
        statistics::distinct_runs(self.of_method(method), |&subject| {
            subject.translations(&points(subject), &self.sets)
        })
    }

    /// The same for the selected points.
    pub fn distinct_results(&self, method: usize) -> Vec<&Subject> {
        self.distinct_runs(method, |subject| vec![subject.selected])
    }

    pub fn count_distinct_results(&self) -> usize {
        (0..self.methods.len())
            .map(|method| self.distinct_results(method).len())
            .sum()
    }

    pub fn metrics(&self) -> &MetricSet {
        self.subjects[0].run.metrics()
    }

    pub fn development(&self) -> &Set {
        &self.sets[0]
    }

    pub fn test_sets(&self) -> &[Set] {
        &self.sets[1..]
    }

    /// The run whose iteration 0 stands for the untuned system.
    pub fn untuned(&self) -> &Subject {
        untuned(&self.subjects)
    }

    pub fn untuned_name(&self) -> &'static str {
        let run = &self.untuned().run;
        if run.settings().method.init == Init::Config {
            run.system.untuned_name()
        } else {
            "random start"
        }
    }

    /// A single reranker's oracle frontier. Other runs, and comparisons, have none.
    pub fn oracle(&self) -> &[Scores] {
        if self.is_comparison {
            &[]
        } else {
            &self.subjects[0].run.manifest.oracle
        }
    }

    /// What the reference point is, in a word or two.
    pub fn reference_name(&self) -> &'static str {
        if self.reference_is_given {
            "given point"
        } else {
            self.untuned_name()
        }
    }

    pub fn of_method(&self, method: usize) -> impl Iterator<Item = &Subject> + Clone {
        self.subjects
            .iter()
            .filter(move |subject| subject.method == method)
    }

    pub fn label(&self, subject: &Subject, iteration: usize) -> String {
        if self.is_comparison {
            format!(
                "{} run {}, iteration {iteration}",
                self.methods[subject.method], subject.number
            )
        } else {
            format!("iteration {iteration}")
        }
    }

    /// The decodes that no other of these runs dominates on the development set.
    pub fn joint_frontier<'a>(
        &self,
        subjects: impl Iterator<Item = &'a Subject>,
    ) -> Vec<(&'a Subject, usize)> {
        let points: Vec<(&Subject, usize)> = subjects
            .flat_map(|subject| {
                subject
                    .frontier
                    .iter()
                    .map(move |&iteration| (subject, iteration))
            })
            .collect();
        pareto::frontier(&self.gains(&points, self.development()))
            .into_iter()
            .map(|member| points[member])
            .collect()
    }

    pub fn gains(&self, points: &[(&Subject, usize)], set: &Set) -> Vec<Gains> {
        points
            .iter()
            .map(|(subject, iteration)| {
                self.metrics()
                    .gains(&subject.output(*iteration, set).scores)
            })
            .collect()
    }

    /// Of the development frontier of these runs together, measured on any set.
    pub fn hypervolume<'a>(&self, subjects: impl Iterator<Item = &'a Subject>, set: &Set) -> f64 {
        pareto::hypervolume(
            &self.gains(&self.joint_frontier(subjects), set),
            &self.metrics().gains(&set.reference),
        )
    }

    /// The points, as people see them, that a gain of 1 is worth in this metric: 100 for BLEU, and
    /// 25 for MQM.
    pub fn points_per_gain(&self, position: usize) -> f64 {
        let metrics = self.metrics();
        metrics.display_scale(position)
            / (metrics.gain(position, 1.0) - metrics.gain(position, 0.0)).abs()
    }

    /// Turns a hypervolume into a product of each metric's points.
    pub fn volume_scale(&self) -> f64 {
        (0..self.metrics().len())
            .map(|position| self.points_per_gain(position))
            .product()
    }
}

impl Subject {
    fn new(
        run: Run,
        method: usize,
        number: usize,
        reads_all: bool,
        rescorer: &mut Rescorer,
    ) -> Result<Self> {
        let output = |iteration| Ok((iteration, development_output(&run, iteration, rescorer)?));
        let read = if reads_all {
            (0..run.decodes().len()).collect()
        } else {
            run.reported_points(true)?
        };
        let development = read.into_iter().map(output).collect::<Result<_>>()?;
        let weights = (0..run.decodes().len())
            .map(|iteration| run.weights(iteration))
            .collect::<Result<_>>()?;
        let selected = run.selected()?;
        let frontier = run.frontier();
        Ok(Self {
            run,
            method,
            number,
            selected,
            frontier,
            development,
            tests: BTreeMap::new(),
            weights,
        })
    }

    fn read_test_set(&mut self, set: &TestSet, comparison: Option<&Comparison>) -> Result<()> {
        let outputs = self.tests.entry(set.name.clone()).or_default();
        for iteration in self.run.reported_points(true)? {
            let output = match comparison {
                Some(comparison) => {
                    comparison.test_output(&self.run, set, &self.weights[iteration])?
                }
                None => self
                    .run
                    .tested(&set.name)
                    .output(&self.weights[iteration])?,
            };
            outputs.extend(output.map(|output| (iteration, output)));
        }
        Ok(())
    }

    fn is_tested_on(&self, set: &TestSet) -> bool {
        self.frontier
            .iter()
            .chain([&self.selected])
            .all(|iteration| self.tests[&set.name].contains_key(iteration))
    }

    fn outputs(&self, set: &Set) -> &BTreeMap<usize, Output> {
        if set.is_test {
            &self.tests[&set.name]
        } else {
            &self.development
        }
    }

    /// For the frontier, the selected decode and the untuned start.
    pub fn output(&self, iteration: usize, set: &Set) -> &Output {
        &self.outputs(set)[&iteration]
    }

    /// For each point its texts on each set. The order in which a run found the points does not
    /// matter.
    fn translations(&self, points: &[usize], sets: &[Set]) -> BTreeSet<Vec<&[String]>> {
        let of_point = |&point: &usize| {
            sets.iter()
                .map(|set| &self.output(point, set).texts[..])
                .collect()
        };
        points.iter().map(of_point).collect()
    }

    /// Of any decode; `None` if it has not translated this test set.
    pub fn scores(&self, iteration: usize, set: &Set) -> Option<&Scores> {
        if set.is_test {
            self.outputs(set)
                .get(&iteration)
                .map(|output| &output.scores)
        } else {
            Some(&self.run.decodes()[iteration].scores)
        }
    }
}
