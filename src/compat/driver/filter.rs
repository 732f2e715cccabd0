//! This file filters the model for the development set as Moses' driver does, into `filtered/` and
//! with the user's own filter if one is named.

use crate::compat::getopt::Parsed;
use crate::exec::process;
use crate::exec::progress::cancel_leftover_job;
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::run::{Run, state_folder};
use crate::store::fingerprint::content_name;
use crate::store::outputs::unused_path;
use crate::system::moses::filter::{FILTER_SCRIPT, FilterCall, is_plain, obstacle_to_filtering};
use crate::system::moses::{MosesSettings, stamp_models};
use crate::text::corpus::{Corpus, read_lines};
use crate::util::error::{InFile, Result, refuse};
use crate::util::files::{self, text_of};
use std::path::{Path, PathBuf};

pub struct ModelFilter {
    command: Vec<String>,
    text: PathBuf,
    text_is_source: bool,
    /// The user has asked for filtering, or for just what Moses does. Otherwise filtering only
    /// saves time and memory, so the run goes on without it if it cannot be done.
    is_required: bool,
}

impl ModelFilter {
    /// Prepares the filter, or gives `None` if the model is not to be filtered.
    pub fn new(
        parsed: &Parsed,
        is_classic: bool,
        scripts: Option<&Path>,
        folder: &Path,
        source: &Path,
        notices: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let switch = parsed
            .given
            .iter()
            .rev()
            .map(|(name, _)| name)
            .find(|name| name.ends_with("filter-phrase-table"));
        if switch.is_some_and(|name| name.starts_with("no")) {
            return Ok(None);
        }
        let is_asked_for = switch.is_some() || parsed.has("filterfile") || parsed.has("filtercmd");
        let script = scripts
            .map(|scripts| scripts.join(FILTER_SCRIPT))
            .filter(|path| path.is_file());
        let obstacle = match (parsed.text("filtercmd"), script) {
            (None, None) => {
                "Moses' filter script was not found; --rootdir names its scripts folder"
            }
            (None, Some(_)) if !is_plain(folder) => {
                "Moses' filter script cannot work in a folder with spaces or shell characters in \
                 its path"
            }
            (typed, script) => {
                let command = match typed {
                    Some(typed) => process::absolute_command(typed)?,
                    None => script.iter().map(|path| text_of(path)).collect(),
                };
                let text = parsed.path("filterfile")?;
                return Ok(Some(Self {
                    command,
                    text_is_source: text.is_none(),
                    text: text.unwrap_or(source.to_owned()),
                    is_required: is_asked_for || is_classic,
                }));
            }
        };
        if is_asked_for {
            refuse!(
                "cannot filter the phrase table: {obstacle}",
                "mend that, or use --no-filter-phrase-table"
            );
        }
        notices.push(format!("tuning on the unfiltered model: {obstacle}"));
        Ok(None)
    }

    /// Filters the model, and returns the path of the filtered config if there is one. A fresh run
    /// filters anew, since a model may have changed under its name.
    pub fn apply(
        &self,
        decoder: &MosesSettings,
        corpus: &Corpus,
        folder: &Path,
        resuming: bool,
    ) -> Result<Option<PathBuf>> {
        let config = Config::read(&decoder.config)?;
        let target = folder.join("filtered");
        let lines = if self.text_is_source {
            corpus.sources.clone()
        } else {
            read_lines(&self.text)?
        };
        let clean_config = config.render(&FeatureList::default(), &[]);
        let clean_text = lines.join("\n") + "\n";
        // The filtered config names its tables by their full paths, so a moved run filters again.
        let stamp = content_name(&(
            &self.command,
            [&clean_config, &clean_text],
            stamp_models(decoder, &config),
            &target,
        ));
        let filtered = target.join("moses.ini");
        let state = state_folder(folder);
        let stamp_path = state.join("filtered");
        // A `filtered` folder that has no stamp was made by Moses' driver or by the user.
        let stored = std::fs::read_to_string(&stamp_path).ok();
        let has_filtered = resuming && filtered.exists();
        if has_filtered && stored.as_ref().is_none_or(|stored| *stored == stamp) {
            return Ok(Some(filtered));
        }
        // A run that began on filtered tables stays on them, so that all its decodes agree.
        if !self.is_required
            && !has_filtered
            && let Some(obstacle) = obstacle_to_filtering(decoder, &config, &lines)
        {
            log::info!("note: tuning on the unfiltered model: {obstacle}");
            return Ok(None);
        }
        let has_models_there = clean_config.contains(&format!("={}/", target.display()));
        if decoder.config.starts_with(&target) || has_models_there {
            refuse!(
                format!(
                    "the config or its models lie in {}, which filtering would replace",
                    target.display()
                ),
                "use --no-filter-phrase-table"
            );
        }
        // A killed run's filter may still be writing there.
        let scratch = Run::scratch(folder);
        cancel_leftover_job(&scratch);
        if stored.is_none() && target.exists() {
            std::fs::rename(&target, unused_path(folder, "previous-filtered")).in_file(&target)?;
        }
        files::write(&stamp_path, "unfinished")?;
        files::remove(&target)?;
        let call = FilterCall {
            command: &self.command,
            config: &readable_input(&decoder.config, clean_config, state.join("filter.ini"))?,
            text: &readable_input(&self.text, clean_text, state.join("filter.txt"))?,
            home: folder,
            scratch: &scratch,
            decoder,
        };
        match call.run() {
            Ok(filtered) => {
                files::write(&stamp_path, stamp)?;
                Ok(Some(filtered))
            }
            Err(error) if self.is_required => {
                Err(error
                    .remedy("check --filtercmd and --rootdir, or use --no-filter-phrase-table"))
            }
            Err(error) => {
                log::warn!("the run goes on without filtered/, since {error}");
                files::remove(&target)?;
                Ok(None)
            }
        }
    }
}

/// Returns the path to give the filter: that of the original if the filter can read it as it is,
/// and otherwise that of a clean copy. A user's own filter may look for files beside the two that
/// it is given, so a copy is made only where it must be.
fn readable_input(original: &Path, clean: String, copy: PathBuf) -> Result<PathBuf> {
    let is_clean = std::fs::read_to_string(original)
        .is_ok_and(|text| !text.contains(['\r', '\t', '\u{feff}']));
    if is_clean && is_plain(original) {
        return Ok(original.to_owned());
    }
    files::write(&copy, clean)?;
    Ok(copy)
}
