//! This file turns `--source`, `--refs` and the lists of `--nbest` into one development set, or
//! into several named ones.

use super::set_files::SetFile;
use super::values::references;
use crate::run::{DevelopmentSet, Settings};
use crate::system::SystemSettings;
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use indexmap::IndexSet;
use std::path::PathBuf;

/// These are the files that a command line gives for the development sets.
pub struct DevelopmentFiles<'a> {
    pub sources: &'a [SetFile],
    pub references: &'a [SetFile],
    pub lists: &'a [SetFile],
}

fn name_of(file: &SetFile) -> Option<String> {
    file.set.as_deref().map(str::to_lowercase)
}

/// Gives the paths of the files that belong to the set of this name, or to the set with none.
fn paths_of(files: &[SetFile], name: Option<&str>) -> Vec<PathBuf> {
    let own = files.iter().filter(|file| name_of(file).as_deref() == name);
    own.map(|file| file.path.clone()).collect()
}

/// Gives the default settings the names of the sets that have these references. `--add-metric`
/// reads the metrics of a new run before its files are applied.
pub fn with_set_names(mut defaults: Settings, references: &[SetFile]) -> Settings {
    defaults.scoring.sets = references.iter().filter_map(name_of).collect();
    defaults
}

impl DevelopmentFiles<'_> {
    fn all(&self) -> impl Iterator<Item = &SetFile> {
        self.references.iter().chain(self.sources).chain(self.lists)
    }

    /// Writes the files into the settings. A set keeps the stored files that are not given again.
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let named = self.all().find_map(|file| file.set.as_ref());
        let unnamed = self.all().find(|file| file.set.is_none());
        match (named, unnamed) {
            (None, None) => return Ok(()),
            (None, Some(_)) => self.apply_to_one_set(settings)?,
            (Some(_), None) => self.apply_to_named_sets(settings)?,
            (Some(name), Some(file)) => refuse!(
                format!(
                    "{} belongs to no set, while another file belongs to the set `{name}`",
                    file.path.display()
                ),
                "put NAME= before every development file; if `{name}=` begins the name of a file, \
                 that file does not exist"
            ),
        }
        settings.scoring.sets = settings.sets.iter().map(|set| set.name.clone()).collect();
        if let SystemSettings::List(list) = &mut settings.system
            && !self.lists.is_empty()
        {
            list.files.paths = self.lists.iter().map(|file| file.path.clone()).collect();
            list.sets = self.lists.iter().filter_map(name_of).collect();
        }
        check_complete(settings)
    }

    /// Writes the files of `--raw-source` into settings that have their development sets.
    pub fn apply_raw_sources(&self, files: &[SetFile], settings: &mut Settings) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        if !self.lists.is_empty() {
            refuse!(
                "--raw-source stands beside a decoder's input, and a fixed list has no decoder",
                "give the raw text as --source"
            );
        }
        let mut names = Vec::from_iter(settings.sets.iter().map(|set| set.name.clone()));
        if names.is_empty() {
            names.push(String::new());
        }
        settings.raw_sources.clear();
        for file in files {
            let name = name_of(file).unwrap_or_default();
            let is_repeated = settings.raw_sources.contains_key(&name);
            if is_repeated || !names.contains(&name) {
                refuse!(
                    format!(
                        "--raw-source {} has no development set of its own",
                        file.path.display()
                    ),
                    "give it once for a set, with the same NAME= as that set's --source, if any"
                );
            }
            settings.raw_sources.insert(name, file.path.clone());
        }
        Ok(())
    }

    fn apply_to_one_set(&self, settings: &mut Settings) -> Result<()> {
        if let Some(stored) = settings.sets.first()
            && self.references.is_empty()
        {
            refuse!(
                "the run's development sets have names, and this file has none",
                format!("put the set's name before it, as in `{}=FILE`", stored.name)
            );
        }
        settings.sets.clear();
        self.fill(None, &mut settings.source, &mut settings.references)
    }

    fn apply_to_named_sets(&self, settings: &mut Settings) -> Result<()> {
        settings.source = None;
        settings.references.clear();
        // Stored sets keep their order, since it decides the batches. References under a new name
        // begin another choice of sets.
        let is_stored = |name: &String| settings.sets.iter().any(|set| set.name == *name);
        let mut with_references = self.references.iter().filter_map(name_of);
        if !with_references.all(|name| is_stored(&name)) {
            settings.sets.clear();
        }
        for name in IndexSet::<String>::from_iter(self.all().filter_map(name_of)) {
            if settings.sets.iter().all(|set| set.name != name) {
                settings.sets.push(DevelopmentSet {
                    name,
                    ..DevelopmentSet::default()
                });
            }
        }
        for set in &mut settings.sets {
            self.fill(Some(&set.name), &mut set.source, &mut set.references)?;
        }
        Ok(())
    }

    /// Replaces the source and the references of one set with those that are given for it.
    fn fill(
        &self,
        name: Option<&str>,
        source: &mut Option<PathBuf>,
        reference_files: &mut Vec<PathBuf>,
    ) -> Result<()> {
        match &paths_of(self.sources, name)[..] {
            [] => {}
            [path] => *source = Some(path.clone()),
            several => refuse!(
                format!("--source gives one set {} files", several.len()),
                "give each set one, and a name of its own, as in `--source news=news.src --refs \
                 news=news.ref`"
            ),
        }
        let stems = paths_of(self.references, name);
        if !stems.is_empty() {
            *reference_files = references(&stems)?;
        }
        Ok(())
    }
}

/// Refuses a named set that lacks one of its files, as happens when a name is misspelt.
fn check_complete(settings: &Settings) -> Result<()> {
    let list = match &settings.system {
        SystemSettings::List(list) => Some(list),
        _ => None,
    };
    // A set without references is looked at first, since it is the likeliest to be misspelt.
    let (with_references, without): (Vec<_>, Vec<_>) = settings
        .sets
        .iter()
        .partition(|set| !set.references.is_empty());
    if let Some(DevelopmentSet { name, .. }) = without.first() {
        let mut remedy = format!("add `--refs {name}=FILE`");
        if !with_references.is_empty() {
            let known = with_references.iter().map(|set| &set.name);
            remedy += &format!(", or correct the name: {}", suggest(name, known));
        }
        refuse!("the development set `{name}` has no --refs", "{remedy}");
    }
    for DevelopmentSet { name, source, .. } in &settings.sets {
        let option = if source.is_none() && settings.has_source() {
            "--source"
        } else if list.is_some_and(|list| !list.sets.contains(name)) {
            "--nbest"
        } else {
            continue;
        };
        refuse!(
            "the development set `{name}` has no {option}",
            "add `{option} {name}=FILE`"
        );
    }
    Ok(())
}
