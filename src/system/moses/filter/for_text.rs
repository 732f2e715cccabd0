//! A decoder filters the tables for its own sentences, and keeps them under a name that is made
//! from those sentences. So it can never be given the tables of another text. This only saves time
//! and memory, so a table is used whole wherever filtering fails or could change a translation.

use super::script::{FILTER_SCRIPT, FilterCall, find_scripts, is_plain, named_scripts};
use super::suitability::{has_findable_entries, obstacle_to_filtering, path_in, text_table};
use crate::exec::process;
use crate::format::config::Config;
use crate::store::fingerprint::{checksum_of, content_name};
use crate::store::folders::tables_beside;
use crate::system::moses::{MosesSettings, stamp_models};
use crate::util::error::{Error, InFile, Result};
use crate::util::files::{self, text_of};
use crate::util::logging::note_once;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A table of fewer bytes loads at once, so the user need not hear that it stays whole.
const LARGE_TABLE_BYTES: u64 = 1 << 20;

/// This is a table of the config that may be filtered.
struct TextTable {
    /// The table has this position among the config's features.
    feature: usize,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct FilteredTable {
    feature: usize,
    /// The file is known by its name alone, so that the working directory can be moved.
    name: String,
    checksum: Option<String>,
}

/// This record is written last, so filtering that was cut short leaves none.
#[derive(Serialize, Deserialize)]
struct FilteredTables {
    /// This stands for the stamps of the whole models.
    models: String,
    tables: Vec<FilteredTable>,
}

/// Finds the script. Unless the drop-in has named it, there is none for a decoder other than Moses
/// itself, since a wrapper may change the input before Moses sees it.
fn find_script(settings: &MosesSettings) -> Result<Option<PathBuf>> {
    let mut scripts = settings.drop_in.scripts.clone();
    let typed = &settings.command[0];
    let program = if typed.contains('/') {
        Some(settings.folder.join(typed))
    } else {
        process::find_on_path(typed)
    };
    if scripts.is_none()
        && let Some(program) = program.and_then(|path| path.canonicalize().ok())
        && (program.ends_with("moses") || program.ends_with("moses2"))
    {
        scripts = named_scripts()?.or_else(|| find_scripts(&[program]));
    }
    let script = scripts.map(|folder| folder.join(FILTER_SCRIPT));
    Ok(script.filter(|path| path.is_file()))
}

fn note_whole(table: &TextTable, reason: &str) {
    let bytes = table.path.metadata().map_or(0, |found| found.len());
    if bytes >= LARGE_TABLE_BYTES {
        let path = table.path.display();
        note_once(&format!("{path} is loaded whole, since {reason}"));
    }
}

/// A job holds what is needed to filter one config for one text.
struct FilterJob<'a> {
    settings: &'a MosesSettings,
    config: &'a Config,
    /// These are the config's lines of features, with single spaces between their words.
    features: &'a [String],
    sources: &'a [String],
    scratch: &'a Path,
    /// This folder holds all the files of this config and text.
    home: PathBuf,
}

impl FilterJob<'_> {
    fn record_file(&self) -> PathBuf {
        self.home.join("tables.json")
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.home.join("filtered").join(name)
    }

    /// Returns the tables that were filtered earlier, unless they or the models have changed.
    fn stored(&self, models: &str) -> Option<Vec<FilteredTable>> {
        let stored: FilteredTables = files::read_json(&self.record_file()).ok()?;
        let is_whole = |table: &FilteredTable| {
            let found = checksum_of(&self.path_of(&table.name));
            table.feature < self.features.len() && found.is_ok_and(|found| found == table.checksum)
        };
        if stored.models == models && stored.tables.iter().all(is_whole) {
            Some(stored.tables)
        } else {
            None
        }
    }

    /// Returns the filtered tables, and makes them if they are not stored.
    fn tables(&self, candidates: &[TextTable]) -> Result<Vec<FilteredTable>> {
        let leave_whole = |reason: &str| {
            for table in candidates {
                note_whole(table, reason);
            }
            Ok(Vec::new())
        };
        if let Some(obstacle) = obstacle_to_filtering(self.settings, self.config, self.sources) {
            return leave_whole(obstacle);
        }
        if !is_plain(&self.home) {
            return leave_whole("the working directory's path has spaces or shell characters");
        }
        let models = content_name(&stamp_models(self.settings, self.config));
        if let Some(tables) = self.stored(&models) {
            return Ok(tables);
        }
        let Some(script) = find_script(self.settings)? else {
            return leave_whole(
                "the decoder is a wrapper, or Moses' filter script was not found; \
                 SCRIPTS_ROOTDIR names its scripts folder",
            );
        };
        let mut features = Vec::new();
        for table in candidates {
            if has_findable_entries(&table.path)? {
                features.push(table.feature);
            } else {
                note_whole(
                    table,
                    "the filter would drop its long or oddly spaced phrases",
                );
            }
        }
        files::remove(&self.home)?;
        files::create_folder(&self.home)?;
        let tables = self.filter(&script, &features)?;
        let record = FilteredTables { models, tables };
        files::write_json(&self.record_file(), &record)?;
        Ok(record.tables)
    }

    /// Filters the tables of these features. The script gets a config that has no others, since it
    /// fails on a binary reordering table.
    fn filter(&self, script: &Path, features: &[usize]) -> Result<Vec<FilteredTable>> {
        if features.is_empty() {
            return Ok(Vec::new());
        }
        let mut config = "[feature]\n".to_owned();
        for &feature in features {
            config += &format!("{}\n", self.features[feature]);
        }
        let mut text = String::new();
        for source in self.sources {
            text += &format!("{}\n", single_spaced(source));
        }
        let call = FilterCall {
            command: &[text_of(script)],
            config: &self.home.join("whole.ini"),
            text: &self.home.join("text"),
            home: &self.home,
            scratch: self.scratch,
            decoder: self.settings,
        };
        files::write(call.config, config)?;
        files::write(call.text, text)?;
        let filtered = Config::read(&call.run()?)?;

        let mut tables = Vec::new();
        for (&feature, line) in features.iter().zip(filtered.values("feature")) {
            // The script leaves a table as it is if the config says `filterable=false`.
            if path_in(line) != path_in(&self.features[feature]) {
                tables.push(self.accept(feature, line)?);
            }
        }
        Ok(tables)
    }

    /// Reads the table that the script has named in this line, since the script does not notice a
    /// write that fails.
    fn accept(&self, feature: usize, line: &str) -> Result<FilteredTable> {
        let written = Path::new(path_in(line).unwrap_or_default());
        let name = text_of(Path::new(written.file_name().unwrap_or_default()));
        let path = self.path_of(&name);
        if !has_findable_entries(&path)? {
            return Err(Error::new("the filtered table is damaged")).in_file(&path);
        }
        Ok(FilteredTable {
            feature,
            name,
            checksum: checksum_of(&path)?,
        })
    }
}

fn single_spaced(line: &str) -> String {
    let words = line.split([' ', '\t']).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ")
}

/// Points the config at tables that are filtered for these sentences, as far as that can be done.
/// `scratch` is the decoder's, and the tables are kept beside it.
pub fn filter_for_text(
    settings: &MosesSettings,
    config: &mut Config,
    sources: &[String],
    scratch: &Path,
) -> Result<()> {
    let mut features = Vec::from_iter(config.values("feature").into_iter().map(single_spaced));
    let mut candidates = Vec::new();
    for (feature, line) in features.iter().enumerate() {
        if let Some(path) = text_table(line, &settings.folder) {
            candidates.push(TextTable { feature, path });
        }
    }
    if candidates.is_empty() {
        return Ok(());
    }
    let job = FilterJob {
        settings,
        config,
        features: &features,
        sources,
        scratch,
        home: tables_beside(scratch).join(content_name(&(sources, &features, &settings.folder))),
    };
    let tables = job.tables(&candidates).unwrap_or_else(|error| {
        log::warn!("the tables are loaded whole, since filtering failed: {error}");
        Vec::new()
    });
    if tables.is_empty() {
        return Ok(());
    }
    let paths = Vec::from_iter(tables.iter().map(|table| job.path_of(&table.name)));
    for (table, path) in tables.iter().zip(paths) {
        let line = &mut features[table.feature];
        let whole = format!(" path={}", path_in(line).unwrap_or_default());
        *line = line.replacen(&whole, &format!(" path={}", path.display()), 1);
    }
    config.set("feature", &features)
}
