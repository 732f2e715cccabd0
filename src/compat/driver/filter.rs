//! This file filters the model for the development set, with Moses' own script.

use crate::compat::getopt::Parsed;
use crate::exec::backend::{Backend, Execution};
use crate::exec::process::{self, Supervised};
use crate::exec::progress::cancel_leftover_job;
use crate::exec::shards::ShardRunner;
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::run::{Run, state_folder};
use crate::store::fingerprint::content_name;
use crate::store::outputs::unused_path;
use crate::system::moses::{MosesSettings, stamp_models};
use crate::text::corpus::{Corpus, read_lines};
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files::{self, text_of};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub struct ModelFilter {
    command: Vec<String>,
    text: PathBuf,
    text_is_source: bool,
}

/// Tells whether a path needs no quotes. Moses' filter pastes paths into shell commands and configs
/// without quoting them.
fn is_plain(path: &Path) -> bool {
    text_of(path)
        .chars()
        .all(|letter| letter.is_alphanumeric() || "/._-+,:@".contains(letter))
}

/// The filter's standard output and standard error go to these files.
struct FilterStreams {
    output: PathBuf,
    log: PathBuf,
}

fn run_here(words: &[String], decoder: &MosesSettings, streams: &FilterStreams) -> Result<i32> {
    let create = |path: &Path| File::create(path).in_file(path);
    let mut shell = process::command_in(&decoder.folder, words);
    shell
        .stdout(create(&streams.output)?)
        .stderr(create(&streams.log)?);
    Ok(process::status_code(
        Supervised::spawn(&mut shell)?.child.wait()?,
    ))
}

/// Filtering reads whole tables, which is no work for a head node. Moses' driver queues it too.
fn run_queued(
    words: &[String],
    decoder: &MosesSettings,
    streams: &FilterStreams,
    folder: &Path,
) -> Result<i32> {
    let execution = Execution {
        timeout: None,
        ..decoder.execution.clone()
    };
    let scratch = Run::scratch(folder);
    let [output, log] = [&streams.output, &streams.log].map(|path| process::quote_path(path));
    let runner = ShardRunner::new(&execution, 1, &decoder.folder, &scratch, "filter")?;
    let status = runner.run_command(&format!("{} >{output} 2>{log}", process::join(words)))?;
    // A shared file system may show the result late. Listing a folder makes it look again.
    let is_visible = || {
        files::names_in(folder);
        files::names_in(&folder.join("filtered"))
            .iter()
            .any(|name| name == "moses.ini")
    };
    let began = Instant::now();
    while status == 0 && !is_visible() && began.elapsed() < execution.file_wait() {
        process::pause(began, execution.longest_pause());
    }
    let _ = files::remove(&scratch);
    Ok(status)
}

impl ModelFilter {
    pub const SCRIPT: &str = "training/filter-model-given-input.pl";

    /// Prepares the filter, or gives `None` if the model is not to be filtered. Filtering only
    /// saves time and memory, so if it cannot be done and the user did not ask for it, the run goes
    /// on without it.
    pub fn new(
        parsed: &Parsed,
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
        let script = scripts
            .map(|scripts| scripts.join(Self::SCRIPT))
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
                }));
            }
        };
        if switch.is_some() || parsed.has("filterfile") {
            refuse!(
                "cannot filter the phrase table: {obstacle}",
                "mend that, or use --no-filter-phrase-table"
            );
        }
        notices.push(format!("tuning on the unfiltered model: {obstacle}"));
        Ok(None)
    }

    /// Filters the model, and returns the path of the filtered config. A fresh run filters anew,
    /// since a model may have changed under its name.
    pub fn apply(
        &self,
        decoder: &MosesSettings,
        corpus: &Corpus,
        folder: &Path,
        resuming: bool,
    ) -> Result<PathBuf> {
        let config = &decoder.config;
        let target = folder.join("filtered");
        let lines = if self.text_is_source {
            corpus.sources.clone()
        } else {
            read_lines(&self.text)?
        };
        let clean = [
            Config::read(config)?.render(&FeatureList::default(), &[]),
            lines.join("\n") + "\n",
        ];
        let stamp = content_name(&(
            &self.command,
            &clean,
            stamp_models(decoder, &Config::read(config)?),
        ));
        let filtered = target.join("moses.ini");
        let stamp_path = state_folder(folder).join("filtered");
        // A `filtered` folder that has no stamp was made by Moses' driver or by the user.
        let stored = std::fs::read_to_string(&stamp_path).ok();
        if resuming && filtered.exists() && stored.as_ref().is_none_or(|stored| *stored == stamp) {
            return Ok(filtered);
        }
        if config.starts_with(&target) || clean[0].contains(&format!("={}/", target.display())) {
            refuse!(
                format!(
                    "the config or its models lie in {}, which filtering would replace",
                    target.display()
                ),
                "use --no-filter-phrase-table"
            );
        }
        // A killed run's filter may still be writing there.
        cancel_leftover_job(&Run::scratch(folder));
        if stored.is_none() && target.exists() {
            std::fs::rename(&target, unused_path(folder, "previous-filtered")).in_file(&target)?;
        }
        files::write(&stamp_path, "unfinished")?;
        files::remove(&target)?;
        let typed_target = if decoder.folder == folder {
            "./filtered".to_owned()
        } else {
            text_of(&target)
        };
        let mut words = [&self.command[..], &[typed_target]].concat();
        let [clean_config, clean_text] = clean;
        words.push(readable_input(
            config,
            clean_config,
            &state_folder(folder).join("filter.ini"),
        )?);
        words.push(readable_input(
            &self.text,
            clean_text,
            &state_folder(folder).join("filter.txt"),
        )?);
        run_filter(&words, decoder, folder)?;
        files::write(&stamp_path, stamp)?;
        Ok(filtered)
    }
}

/// Returns the path to give the filter: that of the original if the filter can read it as it is,
/// and otherwise that of a clean copy. A user's own filter may look for files beside the two that
/// it is given, so a copy is made only where it must be.
fn readable_input(original: &Path, clean: String, copy: &Path) -> Result<String> {
    let is_clean = std::fs::read_to_string(original)
        .is_ok_and(|text| !text.contains(['\r', '\t', '\u{feff}']));
    if is_clean && is_plain(original) {
        return Ok(text_of(original));
    }
    files::write(copy, clean)?;
    Ok(text_of(copy))
}

/// Runs the filter where the decoder runs, and checks that it has written a config.
fn run_filter(words: &[String], decoder: &MosesSettings, folder: &Path) -> Result<()> {
    log::info!("filtering: {}", process::join(words));
    let streams = FilterStreams {
        output: folder.join("filterphrases.out"),
        log: folder.join("filterphrases.err"),
    };
    let status = match decoder.execution.backend {
        Backend::Local => run_here(words, decoder, &streams)?,
        _ => run_queued(words, decoder, &streams, folder)?,
    };
    let problem = match status {
        0 if folder.join("filtered/moses.ini").exists() => return Ok(()),
        0 => "wrote no filtered/moses.ini".to_owned(),
        code => process::describe_status(code),
    };
    let tail = File::open(streams.log)
        .map(|mut log| process::tail(&mut log))
        .unwrap_or_default();
    Err(
        Error::new(format!("the filter `{}` {problem}", process::join(words)))
            .detail(tail)
            .remedy("check --filtercmd and --rootdir, or use --no-filter-phrase-table"),
    )
}
