//! What a report is about: one run, or the runs of a comparison grouped by method.

use crate::compare::Comparison;
use crate::metric::{MetricSet, Scorer};
use crate::objective::pareto;
use crate::rerank::Outlook;
use crate::text::corpus::Corpus;
use crate::tune::{Init, Run};
use crate::util::error::{Result, refuse};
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
    fn measure<'a>(
        scorer: &mut Scorer,
        hypotheses: impl Iterator<Item = crate::data::nbest::Hypothesis<'a>>,
    ) -> Result<Self> {
        let hypotheses: Vec<_> = hypotheses.collect();
        let translations = scorer.measure_translations(hypotheses.iter().copied())?;
        let texts = hypotheses.iter().map(|hypothesis| hypothesis.text.to_owned()).collect();
        Ok(Self { texts, scores: scorer.metrics.corpus_scores(&translations.sums()), rows: translations.rows })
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
    pub outlook: Option<Outlook>,
    pub seed: u64,
}

impl Study {
    pub fn open(folder: &Path) -> Result<Self> {
        let comparison = Comparison::exists(folder).then(|| Comparison::open(folder)).transpose()?;
        let runs = match &comparison {
            Some(comparison) => comparison.runs()?,
            None => Run::open(folder)
                .map(|run| vec![(crate::util::names::name_of(&run.settings().method.strategy), run)])?,
        };
        let Some((_, first)) = runs.first().filter(|(_, run)| !run.decodes().is_empty()) else {
            refuse!("{} has no finished decode to report", folder.display(); "wait for one, or resume the run")
        };
        let settings = comparison.as_ref().map_or(first.settings(), |comparison| &comparison.settings).clone();
        let mut scorer = Run::scorer(folder, &settings, first.corpus()?)?;
        let test_corpus = comparison.as_ref().and_then(|comparison| comparison.test.clone());
        let mut test_scorer = test_corpus.map(|corpus| Run::scorer(folder, &settings, corpus)).transpose()?;
        let (mut methods, mut subjects) = (indexmap::IndexSet::new(), Vec::<Subject>::new());
        for (name, run) in runs {
            let (method, selected, frontier) = (methods.insert_full(name).0, run.selected()?, run.frontier());
            let (mut development, mut test) = (BTreeMap::new(), BTreeMap::new());
            for iteration in frontier.iter().copied().chain([0, selected]).collect::<std::collections::BTreeSet<_>>() {
                development.insert(iteration, Output::measure(&mut scorer, run.first_best(iteration)?.first_best())?);
                let file = comparison.as_ref().map(|comparison| comparison.test_file(&run, iteration)).transpose()?;
                if let Some((scorer, file)) = test_scorer.as_mut().zip(file.filter(|file| file.exists())) {
                    let lines = scorer.corpus.read_translations(&file, Path::new("the test set"))?;
                    test.insert(iteration, Output::measure(scorer, lines.iter().map(|line| line.as_str().into()))?);
                }
            }
            let number = 1 + subjects.iter().filter(|subject| subject.method == method).count();
            let weights = (0..run.decodes().len()).map(|iteration| run.weights(iteration)).collect::<Result<_>>()?;
            subjects.push(Subject { run, method, number, selected, frontier, development, test, weights });
        }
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
                None => settings.method.describe(&untuned.run.metrics),
            },
            reference: given.clone().unwrap_or_else(|| untuned.run.decodes()[0].scores.clone()),
            test_reference: untuned.test.get(&0).map(|output| given.clone().unwrap_or_else(|| output.scores.clone())),
            reference_is_given: given.is_some(),
            outlook: Outlook::open(&untuned.run).filter(|_| comparison.is_none()),
            is_comparison: comparison.is_some(),
            methods: methods.into_iter().collect(),
            corpus: scorer.corpus,
            seed: settings.method.seed,
            subjects,
        })
    }

    pub fn metrics(&self) -> &MetricSet {
        &self.subjects[0].run.metrics
    }

    /// What the reference point is, in a word or two.
    pub fn reference_name(&self) -> &'static str {
        match self.subjects.iter().find(|subject| subject.run.settings().method.init == Init::Config) {
            _ if self.reference_is_given => "given point",
            None => "random start",
            Some(untuned) if untuned.run.settings().decoder().is_none() => "first-best",
            Some(_) => "untuned",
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
