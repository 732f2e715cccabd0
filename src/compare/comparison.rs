//! The directory of a comparison: which runs it has, and their translations of the test set.

use super::format_1;
use crate::metric::MetricSet;
use crate::run::{Run, Settings, state_folder};
use crate::search::{Plan, Selection};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::files;
use crate::util::fingerprint::content_name;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: u32 = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub method: String,
    /// Relative to the comparison's folder, unless the run was made elsewhere.
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    format: u32,
    #[serde(skip)]
    pub folder: PathBuf,
    /// In the order of each method's runs.
    pub entries: Vec<Entry>,
    pub test: Option<Corpus>,
    /// The scores that hypervolumes are measured from; by default the untuned ones.
    pub reference_point: Option<Vec<f64>>,
    /// Of these, the scoring and the seed serve the comparison itself.
    pub settings: Settings,
}

fn manifest_path(folder: &Path) -> PathBuf {
    state_folder(folder).join("comparison.json")
}

impl Comparison {
    pub fn new(
        folder: &Path,
        entries: Vec<Entry>,
        test: Option<Corpus>,
        reference_point: Option<Vec<f64>>,
        settings: Settings,
    ) -> Self {
        Self { format: FORMAT, folder: folder.to_owned(), entries, test, reference_point, settings }
    }

    pub fn exists(folder: &Path) -> bool {
        manifest_path(folder).exists()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let comparison: Self = files::read_json(&manifest_path(folder))?;
        if comparison.format > FORMAT {
            refuse!("{} has format {}, and this pmo reads up to {FORMAT}", folder.display(), comparison.format; "upgrade pmo");
        }
        Ok(Self { folder: folder.to_owned(), ..comparison })
    }

    pub fn save(&self) -> Result<()> {
        files::write(&manifest_path(&self.folder), serde_json::to_vec(self)?)
    }

    /// The runs that have finished a decode, each with its method's name, all scored alike.
    pub fn runs(&self) -> Result<Vec<(String, Run)>> {
        let begun = self
            .entries
            .iter()
            .filter(|entry| entry.folder.is_absolute() || Run::exists(&self.folder.join(&entry.folder)));
        let mut runs = begun
            .map(|entry| Ok((entry.method.clone(), Run::open(&self.folder.join(&entry.folder))?)))
            .collect::<Result<Vec<_>>>()?;
        runs.retain(|(_, run)| !run.decodes().is_empty());
        runs.iter_mut().try_for_each(|(_, run)| self.rescore(run))?;
        Ok(runs)
    }

    /// Refuses runs on other sentences, whose scores would only seem comparable.
    pub fn check_same_sentences(&self, planned: Option<&Corpus>) -> Result<()> {
        let mut expected = planned.cloned();
        for (_, run) in self.runs()? {
            let corpus = run.corpus()?;
            let expected = expected.get_or_insert_with(|| corpus.clone());
            if expected.references != corpus.references || expected.annotations != corpus.annotations {
                refuse!("{} was tuned on other references than the rest", run.folder.display(); "compare runs on one development set");
            }
        }
        Ok(())
    }

    /// Gives a run that was tuned on other metrics the comparison's, in memory. It keeps its own choice of decode.
    fn rescore(&self, run: &mut Run) -> Result<()> {
        if run.settings().scoring == self.settings.scoring {
            return Ok(());
        }
        let listed = |settings: &Settings| {
            settings.scoring.supplied.iter().filter(|supplied| supplied.command.is_none()).cloned().collect::<Vec<_>>()
        };
        // Stored hypotheses hold such values by position.
        let wanted = MetricSet::new(&self.settings.scoring)?;
        if wanted.supplied().iter().any(|used| used.command.is_none())
            && listed(run.settings()) != listed(&self.settings)
        {
            refuse!("the list of {} has other precomputed metrics than that of the first run", run.folder.display(); "give all lists the same ones, in the same order");
        }
        let mut scorer = Run::scorer(&self.folder, &self.settings, run.corpus()?)?;
        let selection = Selection::Iteration(run.selected()?);
        for iteration in 0..run.decodes().len() {
            let translations = scorer.measure_translations(run.first_best(iteration)?.first_best())?;
            run.manifest.decodes[iteration].scores = scorer.metrics.corpus_scores(&translations.sums());
        }
        scorer.finish()?;
        run.plan = Arc::new(Plan { metrics: wanted, selection, user_has_selected: true, ..run.settings().plan()? });
        run.manifest.forecast = None;
        (run.manifest.settings.scoring, run.manifest.signatures) = (self.settings.scoring.clone(), scorer.signatures());
        Ok(())
    }

    /// Where the test set's translation under one decode's weights is, once it has been made.
    /// The name stands for all that decides it, so runs share it and nothing stale is found.
    pub fn test_file(&self, run: &Run, iteration: usize) -> Result<PathBuf> {
        let (sources, weights) = (self.test.as_ref().map(|test| &test.sources), run.weights(iteration)?);
        let file = |name: String| self.folder.join(format!("test/{name}.txt"));
        match format_1::test_name(run, sources, &weights).map(file).filter(|path| path.exists()) {
            Some(path) => Ok(path),
            None => Ok(file(content_name(&(run.system.for_new_text()?.fingerprint().name(), sources, weights)))),
        }
    }
}
