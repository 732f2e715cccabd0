//! The translations of the test sets and their statistics, as a run or a comparison stores them.
//!
//! A file's name stands for all that decides its contents, so runs share it and nothing stale is
//! found.

use super::recheck::StoredDecode;
use super::{Recheck, Run, Settings, TestSet, state_folder};
use crate::check;
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::suitability::{self, Purpose};
use crate::metric::{MetricSet, Scores, Translations};
use crate::store::fingerprint::{checksum, checksum_of, content_name};
use crate::store::sealed;
use crate::system::{Decoder, System};
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The translations of a set of sentences by one system.
pub struct Output {
    pub texts: Vec<String>,
    /// Statistics by sentence.
    pub rows: Vec<Vec<f64>>,
    pub scores: Scores,
}

impl Output {
    pub fn new(texts: Vec<String>, translations: Translations, metrics: &MetricSet) -> Self {
        Self {
            texts,
            scores: metrics.corpus_scores(&translations.sums()),
            rows: translations.rows,
        }
    }
}

/// What chooses among a system's translations.
#[derive(Clone, Copy)]
pub enum Chooser<'a> {
    Weights(&'a Weights),
    /// One of `System::baselines`.
    Baseline(&'a str),
}

/// Names for all that decides one system's outputs on one set, beside the chooser and the metrics.
#[derive(Clone, Serialize, Deserialize)]
struct Basis {
    system_and_sources: String,
    references: String,
    /// The names of the system's, if they were wanted.
    baselines: Vec<String>,
}

/// Of an output's files, in the state folder.
struct FileNames {
    text: String,
    statistics: String,
}

fn text_name(system_and_sources: &str, weights: &Weights) -> String {
    content_name(&(system_and_sources, weights))
}

fn text_file(name: &str) -> String {
    format!("test/{name}.txt")
}

impl Basis {
    fn file_names(&self, chooser: Chooser, scoring: &str) -> FileNames {
        let text = match chooser {
            Chooser::Weights(weights) => text_name(&self.system_and_sources, weights),
            // A baseline may read the text as the metrics do.
            Chooser::Baseline(name) => content_name(&(&self.system_and_sources, name, scoring)),
        };
        let statistics = content_name(&(&text, &self.references, scoring));
        FileNames {
            text: text_file(&text),
            statistics: format!("test/{statistics}.json"),
        }
    }
}

/// A part of `run.json` or `comparison.json`.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldOut {
    pub sets: Vec<TestSet>,
    /// By set, and then by run.
    bases: BTreeMap<String, BTreeMap<PathBuf, Basis>>,
    /// By file name.
    checksums: BTreeMap<String, String>,
    /// Those of each file of statistics, so that a list of points need not read it.
    scores: BTreeMap<String, Scores>,
}

/// A point of a run that is to be translated.
pub struct Point {
    pub iteration: usize,
    pub weights: Weights,
    /// Its translations, if a directory of an earlier format has them.
    pub earlier: Option<Vec<String>>,
}

/// One run's share of a test set.
pub struct Task {
    key: PathBuf,
    /// For the log.
    label: String,
    system: Arc<dyn System>,
    pub points: Vec<Point>,
    /// Whether the start and the baselines are wanted.
    with_start: bool,
    /// The source sentences that the run was tuned on.
    development: Vec<String>,
    /// Holds the decoder to the run's own decodes, if this command could have resumed the run.
    recheck: Recheck,
}

/// The run or comparison that keeps the outputs.
pub struct Owner<'a> {
    pub folder: &'a Path,
    pub settings: &'a Settings,
    pub repair: bool,
    pub save: &'a mut dyn FnMut(&HeldOut) -> Result<()>,
}

/// What one run has on one test set.
pub struct Tested<'a> {
    held_out: &'a HeldOut,
    folder: &'a Path,
    run: &'a Run,
    basis: Option<&'a Basis>,
}

fn key_of(run: &Run, owner: &Path) -> PathBuf {
    run.folder
        .strip_prefix(owner)
        .unwrap_or(&run.folder)
        .to_owned()
}

impl Run {
    /// The points that the development set chose, which are those that a test set is translated
    /// with.
    pub fn reported_points(&self, with_start: bool) -> Result<BTreeSet<usize>> {
        Ok(with_start
            .then_some(0)
            .into_iter()
            .chain([self.selected()?])
            .chain(self.frontier())
            .collect())
    }
}

impl Task {
    pub fn new(
        run: &Run,
        owner: &Path,
        system: Arc<dyn System>,
        with_start: bool,
        recheck: Recheck,
    ) -> Result<Self> {
        let point = |iteration| {
            Ok(Point {
                iteration,
                weights: run.weights(iteration)?,
                earlier: None,
            })
        };
        let points = run
            .reported_points(with_start)?
            .into_iter()
            .map(point)
            .collect::<Result<_>>()?;
        let key = key_of(run, owner);
        let label = key
            .file_name()
            .map(|name| format!("{}, ", name.display()))
            .unwrap_or_default();
        Ok(Self {
            key,
            label,
            system,
            points,
            with_start,
            development: run.corpus()?.sources,
            recheck,
        })
    }

    fn system_and_sources(&self, set: &TestSet) -> String {
        content_name(&(self.system.fingerprint().name(), &set.corpus.sources))
    }
}

/// An output that has no statistics yet.
enum Unscored {
    Lines(Vec<String>),
    /// With any precomputed metrics.
    List(NbestList),
}

impl HeldOut {
    /// Keeps the files, since a set may come back. The systems may be others from now on.
    pub fn use_sets(&mut self, sets: Vec<TestSet>) {
        self.sets = sets;
        self.bases = BTreeMap::new();
    }

    /// The development set's signatures, or every set's under its name if they differ.
    pub fn signatures(&self, run: &Run) -> Vec<String> {
        let development = &run.manifest.signatures;
        let of_sets = self
            .sets
            .iter()
            .map(|set| (set.name.as_str(), set.signatures(run.metrics())));
        let all: Vec<(&str, Vec<String>)> = [("dev", development.clone())]
            .into_iter()
            .chain(of_sets)
            .collect();
        if all.iter().all(|(_, own)| own == development) {
            return development.clone();
        }
        all.iter()
            .flat_map(|(name, own)| {
                own.iter()
                    .map(move |signature| format!("on {name}: {signature}"))
            })
            .collect()
    }

    /// `folder` is the owner's.
    pub fn of<'a>(&'a self, folder: &'a Path, run: &'a Run, set: &TestSet) -> Tested<'a> {
        let basis = self
            .bases
            .get(&set.name)
            .and_then(|bases| bases.get(&key_of(run, folder)));
        Tested {
            held_out: self,
            folder,
            run,
            basis,
        }
    }

    /// The path of the file of that name, if it has been made.
    fn checked(&self, folder: &Path, name: &str) -> Result<Option<PathBuf>> {
        let (path, Some(known)) = (state_folder(folder).join(name), self.checksums.get(name))
        else {
            return Ok(None);
        };
        if checksum_of(&path)?.as_ref() != Some(known) {
            return Err(sealed::damaged(&path)
                .detail(
                    "it belongs to one translation of a test set, and no decode of a run is lost \
                     with it",
                )
                .remedy(format!(
                    "restore it from a copy, or {}, which makes it again",
                    sealed::REPAIR
                )));
        }
        Ok(Some(path))
    }

    /// As `checked`, but a repair takes a damaged file for one that is still to be made.
    fn kept(&self, owner: &Owner, name: &str) -> Result<Option<PathBuf>> {
        self.checked(owner.folder, name)
            .or_else(|damage| if owner.repair { Ok(None) } else { Err(damage) })
    }

    fn store(&mut self, folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
        files::write(&state_folder(folder).join(name), bytes)?;
        self.checksums.insert(name.to_owned(), checksum(bytes));
        Ok(())
    }

    /// Makes whatever the tasks lack on the set at this position. Each decode is saved as soon as
    /// it is made.
    pub fn evaluate(&mut self, position: usize, tasks: &[Task], owner: &mut Owner) -> Result<()> {
        let set = self.sets[position].clone();
        let store = state_folder(owner.folder).join("test");
        files::create_folder(&store)?;
        files::remove_unfinished(&store)?;
        let mut unscored = BTreeMap::new();
        let rechecks = self.rechecks(&set, tasks, owner)?;
        for task in tasks {
            let of_texts = rechecks
                .get(&task.system_and_sources(&set))
                .filter(|_| task.recheck.is_idle());
            self.translate(
                &set,
                task,
                of_texts.unwrap_or(&task.recheck),
                owner,
                &mut unscored,
            )?;
        }
        if !unscored.is_empty() {
            // A fixed list was checked when it was read.
            if let Some(output) = unscored
                .values()
                .next()
                .filter(|_| set.lists.paths.is_empty())
            {
                let translations: Vec<_> = match output {
                    Unscored::Lines(lines) => {
                        lines.iter().map(|line| line.as_str().into()).collect()
                    }
                    Unscored::List(list) => list.first_best().collect(),
                };
                check::waive(&owner.settings.waived);
                suitability::accept(
                    &mut owner.settings.scoring.clone(),
                    &set.corpus,
                    translations,
                    Purpose::Scoring,
                )
                .map_err(|error| error.detail(format!("in the test set `{}`", set.name)))?;
            }
            let mut scorer = Run::scorer(owner.folder, owner.settings, set.corpus)?;
            let mut measure = |output: &Unscored| match output {
                Unscored::Lines(lines) => {
                    scorer.measure_translations(lines.iter().map(|line| line.as_str().into()))
                }
                Unscored::List(list) => scorer.measure_translations(list.first_best()),
            };
            let measured: Vec<Translations> =
                unscored.values().map(&mut measure).collect::<Result<_>>()?;
            scorer.finish()?;
            for (name, translations) in unscored.into_keys().zip(measured) {
                self.store(owner.folder, &name, &serde_json::to_vec(&translations)?)?;
                self.scores
                    .insert(name, scorer.metrics.corpus_scores(&translations.sums()));
            }
        }
        (owner.save)(self)
    }

    /// For each system that has a stored translation of the set, what holds its decoder to that.
    fn rechecks(
        &self,
        set: &TestSet,
        tasks: &[Task],
        owner: &Owner,
    ) -> Result<BTreeMap<String, Recheck>> {
        let mut rechecks = BTreeMap::new();
        for task in tasks.iter().filter(|task| !task.system.is_exhaustive()) {
            let key = task.system_and_sources(set);
            for point in task.points.iter().rev() {
                if rechecks.contains_key(&key) {
                    break;
                }
                let Some(path) = self.kept(owner, &text_file(&text_name(&key, &point.weights)))?
                else {
                    continue;
                };
                let translations = &list_of_texts(&read_texts(&path)?);
                let sentences = &Vec::from_iter(0..translations.sentences.len());
                let stored = StoredDecode {
                    weights: &point.weights,
                    sentences,
                    translations,
                    folder: owner.folder,
                };
                rechecks.insert(key.clone(), Recheck::of(&*task.system, &set.corpus, stored));
            }
        }
        Ok(rechecks)
    }

    fn translate(
        &mut self,
        set: &TestSet,
        task: &Task,
        recheck: &Recheck,
        owner: &mut Owner,
        unscored: &mut BTreeMap<String, Unscored>,
    ) -> Result<()> {
        let corpus = &set.corpus;
        let system = &task.system;
        let start = task.points.first().filter(|_| task.with_start);
        let baselines = start
            .map(|start| system.baselines(&start.weights))
            .unwrap_or_default();
        let basis = Basis {
            baselines: baselines
                .iter()
                .map(|baseline| baseline.name.clone())
                .collect(),
            system_and_sources: task.system_and_sources(set),
            references: content_name(&(&corpus.references, &corpus.annotations, &corpus.side)),
        };
        self.bases
            .entry(set.name.clone())
            .or_default()
            .insert(task.key.clone(), basis.clone());
        let metrics = MetricSet::new(&owner.settings.scoring)?;
        let scoring = owner.settings.scoring_fingerprint(&metrics).name();
        // A text lacks alignments, trees and a list's precomputed metrics.
        let has_precomputed = metrics
            .supplied()
            .iter()
            .any(|supplied| supplied.command.is_none());
        let is_text_enough = !corpus.side.has_structure() && !has_precomputed;
        // A program may have changed behind its command, and only its own cache is checked for
        // that. So its statistics are made again from there, wherever that costs no decode.
        let has_program = metrics
            .supplied()
            .iter()
            .any(|supplied| supplied.command.is_some())
            || metrics.external_tokenizers().into_iter().next().is_some();
        let trusts_statistics = !has_program || !(is_text_enough || system.is_exhaustive());
        let mut decoder = system.decoder(corpus, &Run::scratch(owner.folder))?;
        // Gives whether it has stored a new text.
        let mut provide = |chooser: Chooser,
                           make: &mut dyn FnMut() -> Result<Unscored>|
         -> Result<bool> {
            let names = basis.file_names(chooser, &scoring);
            let text = self.kept(owner, &names.text)?;
            let statistics = self.kept(owner, &names.statistics)?;
            if text.is_some()
                && (statistics.is_some() && trusts_statistics
                    || unscored.contains_key(&names.statistics))
            {
                return Ok(false);
            }
            if let Some(path) = text.filter(|_| is_text_enough) {
                unscored.insert(names.statistics, Unscored::Lines(read_texts(&path)?));
                return Ok(false);
            }
            let output = make()?;
            let text: String = match &output {
                Unscored::Lines(lines) => lines.iter().map(|line| format!("{line}\n")).collect(),
                Unscored::List(list) => list
                    .first_best()
                    .map(|best| format!("{}\n", best.text))
                    .collect(),
            };
            self.store(owner.folder, &names.text, text.as_bytes())?;
            unscored.insert(names.statistics, output);
            (owner.save)(self).map(|()| true)
        };
        for baseline in &baselines {
            provide(Chooser::Baseline(&baseline.name), &mut || {
                (baseline.choose)().map(Unscored::List)
            })?;
        }
        for point in &task.points {
            let mut make = || match &point.earlier {
                Some(lines) => Ok(Unscored::Lines(lines.clone())),
                None => recheck
                    .run()
                    .and_then(|()| decode(&mut *decoder, set, task, point))
                    .map(Unscored::List),
            };
            if provide(Chooser::Weights(&point.weights), &mut make)? {
                decoder.release()?;
            }
        }
        Ok(())
    }
}

fn decode(
    decoder: &mut dyn Decoder,
    set: &TestSet,
    task: &Task,
    point: &Point,
) -> Result<NbestList> {
    let decoded = decoder.decode(&point.weights, &Vec::from_iter(0..set.corpus.len()))?;
    if let Some(change) = task.system.changed_models() {
        decoder.discard()?;
        refuse!(
            format!(
                "{change} while the test set `{}` was translated, so the latest decode is dropped",
                set.name
            ),
            "undo the change, and repeat the command with --continue"
        );
    }
    if let Some(seconds) = decoded.seconds {
        log::info!(
            "test set `{}`: {}iteration {}: decoder {seconds:.1} s",
            set.name,
            task.label,
            point.iteration
        );
    }
    let translations = decoded.translations().firsts();
    if !task.system.is_exhaustive() {
        let verdict = set.check_translates_new_words(&task.development, &translations);
        verdict.or_else(|refusal| decoder.discard().and(Err(refusal)))?;
    }
    Ok(translations)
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

fn read_texts(path: &Path) -> Result<Vec<String>> {
    Ok(std::fs::read_to_string(path)
        .in_file(path)?
        .split_terminator('\n')
        .map(str::to_owned)
        .collect())
}

impl<'a> Tested<'a> {
    fn file_names(&self, chooser: Chooser) -> Option<FileNames> {
        let scoring = self
            .run
            .settings()
            .scoring_fingerprint(self.run.metrics())
            .name();
        self.basis.map(|basis| basis.file_names(chooser, &scoring))
    }

    /// `None` if the output has not been made.
    pub fn scores(&self, chooser: Chooser) -> Option<&'a Scores> {
        self.held_out
            .scores
            .get(&self.file_names(chooser)?.statistics)
    }

    /// The outputs of the system's baselines, by name; `None` until all have been made.
    pub fn baselines(&self) -> Result<Option<Vec<(String, Output)>>> {
        let names = self.basis.iter().flat_map(|basis| &basis.baselines);
        names
            .map(|name| {
                Ok(self
                    .output(Chooser::Baseline(name))?
                    .map(|output| (name.clone(), output)))
            })
            .collect()
    }

    /// `None` if it has not been made.
    pub fn output(&self, chooser: Chooser) -> Result<Option<Output>> {
        let Some(names) = self.file_names(chooser) else {
            return Ok(None);
        };
        let [text, statistics] =
            [&names.text, &names.statistics].map(|name| self.held_out.checked(self.folder, name));
        let Some((text, statistics)) = text?.zip(statistics?) else {
            return Ok(None);
        };
        Ok(Some(Output::new(
            read_texts(&text)?,
            files::read_json(&statistics)?,
            self.run.metrics(),
        )))
    }
}
