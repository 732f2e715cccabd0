//! A comparison's translations of the test set.

use super::{Comparison, format_1};
use crate::data::features::Weights;
use crate::run::{Recovery, Run};
use crate::search::Init;
use crate::system::{System, SystemSettings};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::fingerprint::{checksum_of, content_name};
use crate::util::{files, sealed};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Default, Serialize, Deserialize)]
pub struct Translated {
    /// For each run's folder, the fingerprint of the system that translates the test set for it.
    systems: BTreeMap<PathBuf, String>,
    /// By file name.
    checksums: BTreeMap<String, String>,
    /// The folder may hold translations of format 1 that have not been taken over yet.
    has_format_1: bool,
}

/// What the command line says about the system that translates the test set.
pub struct TestSystem<'a> {
    pub adjust: &'a dyn Fn(&mut SystemSettings) -> Result<()>,
    /// A config is named, which stands in for that of each run made elsewhere.
    pub has_config: bool,
    pub recovery: Recovery,
}

impl Translated {
    /// What a new command keeps of a stored comparison. Its systems may be others.
    pub(super) fn kept(self, is_format_1: bool) -> Self {
        Self { systems: BTreeMap::new(), has_format_1: self.has_format_1 || is_format_1, ..self }
    }
}

impl TestSystem<'_> {
    /// The run's system as it is now, and its settings.
    fn of(&self, run: &Run, is_planned: bool) -> Result<(Arc<dyn System>, SystemSettings)> {
        let mut settings = run.settings().system.clone();
        (self.adjust)(&mut settings)?;
        if self.has_config && !is_planned {
            settings.moses_mut()?.drop_in.filtered_config = None;
            let system = settings.load(&Corpus::default(), run.settings().feature_scorers())?;
            if system.layout() != run.system.layout() {
                refuse!("{} has the features {}, and the weights of {} are for {}", system.describe(), system.layout().describe(), run.folder.display(), run.system.layout().describe();
                    "give --config a config with the same features, or leave it out");
            }
            return Ok((system, settings));
        }
        let system = settings.restore(run.system.to_store())?;
        if let Some(change) = system.changed_models().filter(|_| !self.recovery.assume_unchanged) {
            refuse!("{change} since {} was tuned", run.folder.display();
                "undo the change; or add --assume-unchanged to translate the test set with the present models");
        }
        Ok((system, settings))
    }
}

impl Comparison {
    fn key_of<'a>(&self, run: &'a Run) -> &'a Path {
        run.folder.strip_prefix(&self.folder).unwrap_or(&run.folder)
    }

    /// The name stands for all that decides the translation, so runs share it and nothing stale is found.
    fn test_name(&self, system: &str, weights: &Weights) -> String {
        format!("test/{}.txt", content_name(&(system, self.test.as_ref().map(|test| &test.sources), weights)))
    }

    fn file_of_format_1(&self, run: &Run, settings: &SystemSettings, weights: &Weights) -> Option<PathBuf> {
        let name = format_1::test_name(run, settings, self.test.as_ref().map(|test| &test.sources), weights)?;
        Some(self.folder.join(format!("test/{name}.txt"))).filter(|path| path.exists())
    }

    /// The file of that name, if it has been made.
    fn checked_test_file(&self, name: &str) -> Result<Option<PathBuf>> {
        let (path, Some(known)) = (self.folder.join(name), self.translated.checksums.get(name)) else {
            return Ok(None);
        };
        if checksum_of(&path)?.as_ref() != Some(known) {
            return Err(sealed::damaged(&path)
                .detail("it is one translation of the test set, and no decode of a run is lost with it")
                .remedy("restore it from a copy, or repeat `pmo compare` with --repair, which makes it again"));
        }
        Ok(Some(path))
    }

    /// The test set's translation under one decode's weights, once it has been made.
    pub fn test_file(&self, run: &Run, iteration: usize) -> Result<Option<PathBuf>> {
        let weights = run.weights(iteration)?;
        match self.translated.systems.get(self.key_of(run)) {
            Some(system) => self.checked_test_file(&self.test_name(system, &weights)),
            None if self.format == 1 => Ok(self.file_of_format_1(run, &run.settings().system, &weights)),
            None => Ok(None),
        }
    }

    /// Translates the test set with the weights that the development set chose: each run's frontier and selected
    /// decode, and the untuned start.
    pub fn decode_test_set(&mut self, given: &TestSystem) -> Result<()> {
        let Some(test) = self.test.clone() else { return Ok(()) };
        files::create_folder(&self.folder.join("test"))?;
        let sentences: Vec<usize> = (0..test.len()).collect();
        for (position, (method, run)) in self.runs()?.into_iter().enumerate() {
            let is_planned = self.key_of(&run).starts_with("runs");
            let (system, settings) = given.of(&run, is_planned)?;
            let system = system.for_new_text()?;
            let (mut decoder, fingerprint) =
                (system.decoder(&test, &Run::scratch(&self.folder))?, system.fingerprint().name());
            let key = self.key_of(&run).to_owned();
            self.translated.systems.insert(key, fingerprint.clone());
            let untuned = (run.plan.method.init == Init::Config || position == 0).then_some(0);
            for iteration in untuned.into_iter().chain([run.selected()?]).chain(run.frontier()) {
                let weights = run.weights(iteration)?;
                let name = self.test_name(&fingerprint, &weights);
                match self.checked_test_file(&name) {
                    Ok(Some(_)) => continue,
                    Err(damage) if !given.recovery.repair => return Err(damage),
                    _ => {}
                }
                let path = self.folder.join(&name);
                let may_take_over = self.translated.has_format_1 && (is_planned || !given.has_config);
                let earlier = may_take_over.then(|| self.file_of_format_1(&run, &settings, &weights)).flatten();
                if let Some(earlier) = earlier.filter(|file| test.clone().read_translations(file, file).is_ok()) {
                    files::write(&path, files::read_text(&earlier)?)?;
                } else {
                    let decoded = decoder.decode(&weights, &sentences)?;
                    files::write_lines(&path, decoded.list.first_best().map(|hypothesis| hypothesis.text))?;
                    decoder.release()?;
                    log::info!(
                        "test set: {method}, {}, iteration {iteration}: decoder {:.1} s",
                        run.folder.file_name().unwrap_or_default().display(),
                        decoded.seconds.unwrap_or(0.0)
                    );
                }
                self.translated.checksums.extend(checksum_of(&path)?.map(|checksum| (name, checksum)));
                self.save()?;
            }
        }
        self.translated.has_format_1 = false;
        self.save()
    }
}
