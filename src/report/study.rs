//! What a report is about: one run, or the runs of a comparison grouped by method.

use crate::compare::Comparison;
use crate::metric::{MetricSet, Scorer, Translations};
use crate::objective::pareto;
use crate::run::{Run, Settings};
use crate::search::{CrossValidation, Init};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::names::Choice;
use std::collections::BTreeMap;
use std::path::Path;

/// The translations of a set of sentences under one decode's weights.
pub struct Output {
    pub texts: Vec<String>,
    /// Statistics by sentence.
    pub rows: Vec<Vec<f64>>,
    pub scores: Vec<f64>,
}

impl Output {
    fn new(texts: Vec<String>, translations: Translations, metrics: &MetricSet) -> Self {
        Self { texts, scores: metrics.corpus_scores(&translations.sums()), rows: translations.rows }
    }
}

/// Scores only what a run has not stored, so that a report of it starts no external metric.
struct Rescorer<'a> {
    folder: &'a Path,
    settings: &'a Settings,
    corpus: Corpus,
    scorer: Option<Scorer>,
}

impl Rescorer<'_> {
    fn output(&mut self, run: &Run, iteration: usize) -> Result<Output> {
        let list = run.first_best(iteration)?;
        let translations = match (run.statistics(iteration)?, &mut self.scorer) {
            (Some(stored), _) => stored,
            (None, Some(scorer)) => scorer.measure_translations(list.first_best())?,
            (None, unmade) => unmade
                .insert(Run::scorer(self.folder, self.settings, self.corpus.clone())?)
                .measure_translations(list.first_best())?,
        };
        let texts = list.first_best().map(|hypothesis| hypothesis.text.to_owned()).collect();
        Ok(Output::new(texts, translations, run.metrics()))
    }
}

pub struct Subject {
    pub run: Run,
    /// An index into `Study::methods`.
    pub method: usize,
    /// Among its method's runs, from 1.
    pub number: usize,
    pub selected: usize,
    pub frontier: Vec<usize>,
    /// By iteration, for the start, the frontier and the selected decode.
    pub development: BTreeMap<usize, Output>,
    pub test: BTreeMap<usize, Output>,
    pub weights: Vec<crate::data::features::Weights>,
}

pub struct Study {
    pub title: String,
    pub methods: Vec<String>,
    /// Not empty.
    pub subjects: Vec<Subject>,
    pub corpus: Corpus,
    pub is_comparison: bool,
    /// Whether every run has ended, and the test set has been translated.
    pub is_finished: bool,
    /// The scores that hypervolumes are measured from, on the development set and on the test set.
    pub reference: Vec<f64>,
    pub test_reference: Option<Vec<f64>>,
    reference_is_given: bool,
    pub cross_validation: Option<CrossValidation>,
    pub seed: u64,
}

impl Study {
    pub fn open(folder: &Path) -> Result<Self> {
        let comparison = Comparison::exists(folder).then(|| Comparison::open(folder)).transpose()?;
        let runs = match &comparison {
            Some(comparison) => comparison.runs()?,
            None => Run::open(folder).map(|run| vec![(run.plan.method.strategy.name().to_owned(), run)])?,
        };
        let Some((_, first)) = runs.first().filter(|(_, run)| !run.decodes().is_empty()) else {
            refuse!("{} has no finished decode to report", folder.display(); "wait for one, or resume the run")
        };
        let settings = comparison.as_ref().map_or(first.settings(), |comparison| &comparison.settings).clone();
        let mut rescorer = Rescorer { folder, settings: &settings, corpus: first.corpus()?, scorer: None };
        let test_corpus = comparison.as_ref().and_then(|comparison| comparison.test.clone());
        let mut test_scorer = test_corpus.map(|corpus| Run::scorer(folder, &settings, corpus)).transpose()?;
        let (mut methods, mut subjects) = (indexmap::IndexSet::new(), Vec::<Subject>::new());
        for (name, run) in runs {
            let is_estimated = run.decodes().iter().any(|decode| decode.estimated);
            let name = if is_estimated { format!("{name} (dev scores estimated)") } else { name };
            let (method, selected, frontier) = (methods.insert_full(name).0, run.selected()?, run.frontier());
            let (mut development, mut test) = (BTreeMap::new(), BTreeMap::new());
            for iteration in frontier.iter().copied().chain([0, selected]).collect::<std::collections::BTreeSet<_>>() {
                development.insert(iteration, rescorer.output(&run, iteration)?);
                let tested = comparison.as_ref().filter(|comparison| comparison.test.is_some());
                let file = tested.map(|comparison| comparison.test_file(&run, iteration)).transpose()?.flatten();
                if let Some((scorer, file)) = test_scorer.as_mut().zip(file) {
                    let lines = scorer.corpus.read_translations(&file, Path::new("the test set"))?;
                    let translations = scorer.measure_translations(lines.iter().map(|line| line.as_str().into()))?;
                    test.insert(iteration, Output::new(lines, translations, &scorer.metrics));
                }
            }
            let number = 1 + subjects.iter().filter(|subject| subject.method == method).count();
            let weights = (0..run.decodes().len()).map(|iteration| run.weights(iteration)).collect::<Result<_>>()?;
            subjects.push(Subject { run, method, number, selected, frontier, development, test, weights });
        }
        [&mut test_scorer, &mut rescorer.scorer].into_iter().flatten().try_for_each(Scorer::finish)?;
        let untuned =
            subjects.iter().find(|subject| subject.run.settings().method.init == Init::Config).unwrap_or(&subjects[0]);
        let given = comparison.as_ref().and_then(|comparison| comparison.reference_point.clone());
        let planned = comparison.as_ref().map_or(1, |comparison| comparison.entries.len());
        let has_ended = |subject: &&Subject| {
            subject.run.manifest.stopped.is_some() && (test_scorer.is_none() || subject.is_tested())
        };
        Ok(Self {
            is_finished: subjects.iter().filter(has_ended).count() == planned,
            title: match comparison {
                Some(_) => format!("Comparison of {}", methods.iter().cloned().collect::<Vec<_>>().join(", ")),
                None => settings.method.describe(untuned.run.metrics()),
            },
            reference: given.clone().unwrap_or_else(|| untuned.run.decodes()[0].scores.clone()),
            test_reference: untuned.test.get(&0).map(|output| given.clone().unwrap_or_else(|| output.scores.clone())),
            reference_is_given: given.is_some(),
            cross_validation: untuned.run.cross_validation()?.filter(|_| comparison.is_none()),
            is_comparison: comparison.is_some(),
            methods: methods.into_iter().collect(),
            corpus: rescorer.corpus,
            seed: settings.method.seed,
            subjects,
        })
    }

    pub fn metrics(&self) -> &MetricSet {
        self.subjects[0].run.metrics()
    }

    /// What the reference point is, in a word or two.
    pub fn reference_name(&self) -> &'static str {
        match self.subjects.iter().find(|subject| subject.run.settings().method.init == Init::Config) {
            _ if self.reference_is_given => "given point",
            None => "random start",
            Some(untuned) => untuned.run.system.untuned_name(),
        }
    }

    pub fn of_method(&self, method: usize) -> impl Iterator<Item = &Subject> + Clone {
        self.subjects.iter().filter(move |subject| subject.method == method)
    }

    /// Whether every chosen point has been decoded on the test set.
    pub fn has_test(&self) -> bool {
        self.test_reference.is_some() && self.subjects.iter().all(Subject::is_tested)
    }

    pub fn label(&self, subject: &Subject, iteration: usize) -> String {
        if self.is_comparison {
            format!("{} run {}, iteration {iteration}", self.methods[subject.method], subject.number)
        } else {
            format!("iteration {iteration}")
        }
    }

    /// The decodes that no other of these runs dominates on the development set.
    pub fn joint_frontier<'a>(&self, subjects: impl Iterator<Item = &'a Subject>) -> Vec<(&'a Subject, usize)> {
        let points: Vec<(&Subject, usize)> =
            subjects.flat_map(|subject| subject.frontier.iter().map(move |&iteration| (subject, iteration))).collect();
        pareto::frontier(&self.gains(&points, false)).into_iter().map(|member| points[member]).collect()
    }

    pub fn gains(&self, points: &[(&Subject, usize)], on_test: bool) -> Vec<Vec<f64>> {
        points
            .iter()
            .map(|(subject, iteration)| self.metrics().gains(&subject.output(*iteration, on_test).scores))
            .collect()
    }

    /// Of the development frontier of these runs together, measured on either set.
    pub fn hypervolume<'a>(&self, subjects: impl Iterator<Item = &'a Subject>, on_test: bool) -> f64 {
        let reference = self.test_reference.as_ref().filter(|_| on_test).unwrap_or(&self.reference);
        pareto::hypervolume(&self.gains(&self.joint_frontier(subjects), on_test), &self.metrics().gains(reference))
    }

    /// Turns a hypervolume into points to the power of the number of metrics.
    pub fn volume_scale(&self) -> f64 {
        100f64.powi(self.metrics().len() as i32)
    }
}

impl Subject {
    fn is_tested(&self) -> bool {
        self.frontier.iter().chain([&self.selected]).all(|iteration| self.test.contains_key(iteration))
    }

    pub fn output(&self, iteration: usize, on_test: bool) -> &Output {
        &(if on_test { &self.test } else { &self.development })[&iteration]
    }
}
