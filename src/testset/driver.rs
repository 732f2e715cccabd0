//! This file translates a test set with the final points of one run or of several, and scores the
//! translations. Whatever is stored already is not made again.

use super::cache_key::{OutputFiles, OutputKey};
use super::set::TestSet;
use super::store::{TestStore, read_texts, relative_path, test_folder};
use crate::check;
use crate::check::trust::{self, StoredCommand};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::suitability::{self, Purpose};
use crate::metric::{MetricSet, Scorer, Scoring};
use crate::store::folders::decoding_folder;
use crate::system::recheck::{Recheck, StoredDecode};
use crate::system::{Decoder, System};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An owner is the run or comparison whose manifest holds the store of test translations.
pub trait StoreOwner {
    fn test_store(&mut self) -> &mut TestStore;

    /// Saves the manifest. The store's new files count as stored only once it is saved.
    fn commit(&mut self) -> Result<()>;
}

/// This is what the driver needs to know of one run, to translate one test set for it.
pub struct RunToTest {
    pub folder: PathBuf,
    /// This system translates the test set in place of the one that the run was tuned with.
    pub system: Arc<dyn System>,
    /// The system runs these commands when it decodes.
    pub commands: Vec<StoredCommand>,
    /// These weights, by iteration, are to translate the set.
    pub points: BTreeMap<usize, Weights>,
    /// If iteration 0 is among the points as the untuned system, the baselines are made too.
    pub with_baselines: bool,
    /// These translations, by iteration, were made before and need no decode.
    pub given_translations: BTreeMap<usize, Vec<String>>,
    /// The run was tuned on these source sentences.
    pub development: Vec<String>,
    /// This checks that the decoder still gives the run's stored translations. It does nothing for
    /// a run that was made elsewhere.
    pub recheck: Recheck,
}

/// The driver has the working directory and the metrics of the run or comparison that it serves.
pub struct TestDriver<'a> {
    pub folder: &'a Path,
    pub scoring: &'a Scoring,
    pub metrics: MetricSet,
    /// This hash of the metrics and their settings goes into the names of stored files.
    pub scoring_name: String,
    pub make_scorer: Box<dyn Fn(Corpus) -> Result<Scorer> + 'a>,
    /// The user has waived the checks of these names.
    pub waived: &'a BTreeSet<String>,
    /// In a repair, damaged files are made again.
    pub repair: bool,
}

impl TestDriver<'_> {
    /// Makes whatever the runs lack on the set. Each decode is saved as soon as it is made.
    pub fn translate(
        &self,
        set: &TestSet,
        runs: &[RunToTest],
        owner: &mut dyn StoreOwner,
    ) -> Result<()> {
        files::create_folder(&test_folder(self.folder))?;
        files::remove_unfinished(&test_folder(self.folder))?;
        let mut job = TestSetJob {
            driver: self,
            set,
            runs,
            owner,
            unscored: BTreeMap::new(),
        };
        let rechecks = job.rechecks_of_stored_texts()?;
        for run in runs {
            let key = OutputKey::new(&*run.system, set);
            let recheck = match rechecks.get(&key.system_and_sources) {
                Some(of_stored_text) if run.recheck.is_idle() => of_stored_text,
                _ => &run.recheck,
            };
            job.translate_run(run, key, recheck)?;
        }
        job.score()?;
        job.owner.commit()
    }
}

/// A job holds the state of the driver's work on one test set.
struct TestSetJob<'a> {
    driver: &'a TestDriver<'a>,
    set: &'a TestSet,
    runs: &'a [RunToTest],
    owner: &'a mut dyn StoreOwner,
    /// These outputs wait to be scored, each under the name of its file of statistics. They are
    /// scored together, so that an external metric is started only once.
    unscored: BTreeMap<String, NbestList>,
}

impl TestSetJob<'_> {
    fn find(&mut self, name: &str) -> Result<Option<PathBuf>> {
        let store = self.owner.test_store();
        store.find(self.driver.folder, name, self.driver.repair)
    }

    /// Gives a recheck for each decoder that has a stored translation of the set, keyed by
    /// `OutputKey::system_and_sources`. It checks that the decoder still gives that translation.
    fn rechecks_of_stored_texts(&mut self) -> Result<BTreeMap<String, Recheck>> {
        let mut rechecks = BTreeMap::new();
        for run in self.runs {
            let key = OutputKey::new(&*run.system, self.set);
            if run.system.is_fixed_list() || rechecks.contains_key(&key.system_and_sources) {
                continue;
            }
            for weights in run.points.values().rev() {
                let files = key.files_of_weights(weights, &self.driver.scoring_name);
                let Some(path) = self.find(&files.text)? else {
                    continue;
                };
                let texts = read_texts(&path)?;
                let stored = StoredDecode {
                    weights,
                    sentences: &Vec::from_iter(0..texts.len()),
                    translations: &list_of_texts(&texts),
                    folder: self.driver.folder,
                };
                let recheck = Recheck::of(&*run.system, &self.set.corpus, stored);
                rechecks.insert(key.system_and_sources, recheck);
                break;
            }
        }
        Ok(rechecks)
    }

    fn translate_run(
        &mut self,
        run: &RunToTest,
        mut key: OutputKey,
        recheck: &Recheck,
    ) -> Result<()> {
        let driver = self.driver;
        let baselines = match run.points.get(&0) {
            Some(start) if run.with_baselines => run.system.baselines(start),
            _ => Vec::new(),
        };
        for baseline in &baselines {
            key.baselines.push(baseline.name.clone());
        }
        let path = relative_path(driver.folder, &run.folder);
        self.owner.test_store().set_key(self.set, path, key.clone());

        for baseline in &baselines {
            let files = key.files_of_baseline(&baseline.name, &driver.scoring_name);
            if !self.reuse_stored(&files, &*run.system)? {
                self.store_text(files, (baseline.choose)()?)?;
            }
        }
        let mut decoder = None;
        for (&iteration, weights) in &run.points {
            let files = key.files_of_weights(weights, &driver.scoring_name);
            if self.reuse_stored(&files, &*run.system)? {
                continue;
            }
            if let Some(texts) = run.given_translations.get(&iteration) {
                self.store_text(files, list_of_texts(texts))?;
                continue;
            }
            let decoder = match &mut decoder {
                Some(decoder) => decoder,
                None => decoder.insert(self.make_decoder(run)?),
            };
            recheck.run()?;
            let translations = self.decode(&mut **decoder, run, iteration)?;
            self.store_text(files, translations)?;
            decoder.release()?;
        }
        Ok(())
    }

    /// Makes the run's decoder, after checking that its commands may be run. It is called only when
    /// a decode is needed, so that stored translations serve even if their decoder is another
    /// user's.
    fn make_decoder(&self, run: &RunToTest) -> Result<Box<dyn Decoder>> {
        // Runs whose systems have the same fingerprint share one system for the test set and one
        // recheck. The commands of any of those runs may thus be executed, so all are checked.
        let fingerprint = run.system.fingerprint().name();
        for other in self.runs {
            if other.system.fingerprint().name() == fingerprint {
                trust::check_may_run(&other.commands)?;
            }
        }
        let scratch = decoding_folder(self.driver.folder);
        run.system.decoder(&self.set.corpus, &scratch)
    }

    /// Tells whether the stored files serve, so that the output need not be made. A stored text
    /// that lacks statistics joins those that wait to be scored.
    fn reuse_stored(&mut self, files: &OutputFiles, system: &dyn System) -> Result<bool> {
        let text = self.find(&files.text)?;
        let has_statistics = self.find(&files.statistics)?.is_some();
        let Some(text) = text else {
            return Ok(false);
        };
        if self.unscored.contains_key(&files.statistics) {
            return Ok(true);
        }
        // An external metric or tokeniser may have changed though its command has not, and only
        // scoring with it detects that. So stored texts are scored again, wherever that costs no
        // decode.
        let needs_no_decode = self.can_score_plain_text() || system.is_fixed_list();
        let must_score_again = self.scores_with_program() && needs_no_decode;
        if has_statistics && !must_score_again {
            return Ok(true);
        }
        if !self.can_score_plain_text() {
            return Ok(false);
        }
        let translations = list_of_texts(&read_texts(&text)?);
        self.unscored.insert(files.statistics.clone(), translations);
        Ok(true)
    }

    /// Tells whether a stored text is enough to score. Such a text lacks alignments, trees, and the
    /// metrics that a list has precomputed.
    fn can_score_plain_text(&self) -> bool {
        let supplied = self.driver.metrics.supplied();
        let has_precomputed = supplied.iter().any(|metric| metric.command.is_none());
        !self.set.corpus.side.has_structure() && !has_precomputed
    }

    fn scores_with_program(&self) -> bool {
        let metrics = &self.driver.metrics;
        let supplied = metrics.supplied();
        let has_external_metric = supplied.iter().any(|metric| metric.command.is_some());
        has_external_metric || !metrics.external_tokenizers().is_empty()
    }

    /// Gives a list with the translation of each sentence as its only entry.
    fn decode(
        &self,
        decoder: &mut dyn Decoder,
        run: &RunToTest,
        iteration: usize,
    ) -> Result<NbestList> {
        let name = &self.set.name;
        let sentences = Vec::from_iter(0..self.set.corpus.len());
        let decoded = decoder.decode(&run.points[&iteration], &sentences)?;
        if let Some(change) = run.system.changed_models() {
            decoder.discard()?;
            refuse!(
                format!(
                    "{change} while the test set `{name}` was translated, so the latest decode is \
                     dropped"
                ),
                "undo the change, and repeat the command with --continue"
            );
        }
        if let Some(seconds) = decoded.seconds {
            // Only the runs of a comparison are named, since a single run's path is empty.
            let label = match relative_path(self.driver.folder, &run.folder).file_name() {
                Some(run_name) => format!("{}, ", run_name.display()),
                None => String::new(),
            };
            log::info!("test set `{name}`: {label}iteration {iteration}: decoder {seconds:.1} s");
        }
        let translations = decoded.translations().firsts();
        if !run.system.is_fixed_list() {
            let verdict = self
                .set
                .check_translates_new_words(&run.development, &translations);
            if let Err(refusal) = verdict {
                decoder.discard()?;
                return Err(refusal);
            }
        }
        Ok(translations)
    }

    /// Saves the text of a new output, which then waits to be scored.
    fn store_text(&mut self, files: OutputFiles, translations: NbestList) -> Result<()> {
        let mut text = String::new();
        for translation in translations.first_best() {
            text.push_str(translation.text);
            text.push('\n');
        }
        let store = self.owner.test_store();
        store.write_text(self.driver.folder, &files.text, &text)?;
        self.unscored.insert(files.statistics, translations);
        self.owner.commit()
    }

    /// Scores the outputs that wait for it, and stores their statistics.
    fn score(&mut self) -> Result<()> {
        let Some(first) = self.unscored.values().next() else {
            return Ok(());
        };
        // A fixed list was checked when it was read.
        if self.set.lists.paths.is_empty() {
            self.check_suits_text_settings(first)?;
        }
        let mut scorer = (self.driver.make_scorer)(self.set.corpus.clone())?;
        let mut measured = Vec::new();
        for (name, translations) in &self.unscored {
            let statistics = scorer.measure_translations(translations.first_best())?;
            measured.push((name, statistics));
        }
        scorer.finish()?;
        let store = self.owner.test_store();
        for (name, statistics) in measured {
            store.write_statistics(self.driver.folder, name, &statistics, &scorer.metrics)?;
        }
        Ok(())
    }

    /// Refuses translations that the metrics would misread, as when only they are tokenised.
    fn check_suits_text_settings(&self, translations: &NbestList) -> Result<()> {
        check::waive(self.driver.waived);
        let mut scoring = self.driver.scoring.clone();
        let hypotheses: Vec<_> = translations.first_best().collect();
        suitability::accept(&mut scoring, &self.set.corpus, hypotheses, Purpose::Scoring)
            .map_err(|error| error.detail(format!("in the test set `{}`", self.set.name)))?;
        Ok(())
    }
}

fn list_of_texts(texts: &[String]) -> NbestList {
    let mut list = NbestList::default();
    for text in texts {
        let mut candidates = Candidates::default();
        candidates.push(Entry {
            text,
            ..Entry::default()
        });
        list.sentences.push(candidates);
    }
    list
}
