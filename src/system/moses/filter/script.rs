//! This file finds Moses' filter script, and runs a filter where the decoder runs.

use crate::exec::backend::{Backend, Execution};
use crate::exec::process::{self, Supervised};
use crate::exec::shards::ShardRunner;
use crate::system::moses::MosesSettings;
use crate::util::error::{Error, InFile, Result};
use crate::util::files::{self, text_of};
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// This is the script's path from Moses' `scripts` folder.
pub const FILTER_SCRIPT: &str = "training/filter-model-given-input.pl";

/// Returns the `scripts` folder that Moses' own environment variable names, if it is set.
pub fn named_scripts() -> Result<Option<PathBuf>> {
    match std::env::var("SCRIPTS_ROOTDIR") {
        Ok(path) if !path.is_empty() => Ok(Some(files::resolve(&path)?)),
        _ => Ok(None),
    }
}

/// Looks for Moses' `scripts` folder above each of these paths in turn. It passes over folders such
/// as `/tmp`, where anyone could have put a script.
pub fn find_scripts(starts: &[PathBuf]) -> Option<PathBuf> {
    for ancestor in starts.iter().flat_map(|start| start.ancestors()) {
        let mode = ancestor.metadata().map(|found| found.permissions().mode());
        if mode.is_ok_and(|mode| mode & 0o002 != 0) {
            continue;
        }
        for folder in [ancestor.to_owned(), ancestor.join("scripts")] {
            if folder.join(FILTER_SCRIPT).is_file() {
                return Some(folder);
            }
        }
    }
    None
}

/// Tells whether a path needs no quotes. Moses' filter pastes paths into shell commands and configs
/// without quoting them.
pub fn is_plain(path: &Path) -> bool {
    text_of(path)
        .chars()
        .all(|letter| letter.is_alphanumeric() || "/._-+,:@".contains(letter))
}

/// This is one call of a filter that takes the arguments of Moses' script.
pub struct FilterCall<'a> {
    /// This is the program, with any arguments of the user's.
    pub command: &'a [String],
    pub config: &'a Path,
    pub text: &'a Path,
    /// The filter makes its folder `filtered` here, and its messages are kept beside that.
    pub home: &'a Path,
    /// A cluster job keeps its files here.
    pub scratch: &'a Path,
    pub decoder: &'a MosesSettings,
}

impl FilterCall<'_> {
    fn target(&self) -> PathBuf {
        self.home.join("filtered")
    }

    fn output_file(&self) -> PathBuf {
        self.home.join("filterphrases.out")
    }

    fn log_file(&self) -> PathBuf {
        self.home.join("filterphrases.err")
    }

    fn words(&self) -> Vec<String> {
        // Moses' driver names the folder in this way, and a user's own filter may count on that.
        let target = if self.decoder.folder == self.home {
            "./filtered".to_owned()
        } else {
            text_of(&self.target())
        };
        let mut words = self.command.to_vec();
        words.extend([target, text_of(self.config), text_of(self.text)]);
        words
    }

    /// Runs the filter, and returns the path of the config that it has written.
    pub fn run(&self) -> Result<PathBuf> {
        let command = process::join(self.words());
        log::info!("filtering: {command}");
        let status = match self.decoder.execution.backend {
            Backend::Local => self.run_here()?,
            _ => self.run_queued(&command)?,
        };
        let filtered = self.target().join("moses.ini");
        let problem = match status {
            0 if filtered.exists() => return Ok(filtered),
            0 => "wrote no filtered/moses.ini".to_owned(),
            code => process::describe_status(code),
        };
        let tail = File::open(self.log_file())
            .map(|mut log| process::tail(&mut log))
            .unwrap_or_default();
        Err(Error::new(format!("the filter `{command}` {problem}")).detail(tail))
    }

    fn run_here(&self) -> Result<i32> {
        let create = |path: &Path| File::create(path).in_file(path);
        let mut shell = process::command_in(&self.decoder.folder, &self.words());
        shell
            .stdout(create(&self.output_file())?)
            .stderr(create(&self.log_file())?);
        Ok(process::status_code(
            Supervised::spawn(&mut shell)?.child.wait()?,
        ))
    }

    /// Filtering is too much work for a head node. Moses' driver queues it too.
    fn run_queued(&self, command: &str) -> Result<i32> {
        let execution = Execution {
            timeout: None,
            ..self.decoder.execution.clone()
        };
        let output = process::quote_path(&self.output_file());
        let log = process::quote_path(&self.log_file());
        let runner = ShardRunner::new(&execution, 1, &self.decoder.folder, self.scratch, "filter")?;
        let status = runner.run_command(&format!("{command} >{output} 2>{log}"))?;
        // A shared file system may show the result late. Listing a folder makes it look again.
        let is_visible = || {
            files::names_in(self.home);
            files::names_in(&self.target())
                .iter()
                .any(|name| name == "moses.ini")
        };
        let began = Instant::now();
        while status == 0 && !is_visible() && began.elapsed() < execution.file_wait() {
            process::pause(began, execution.longest_pause());
        }
        let _ = files::remove(self.scratch);
        Ok(status)
    }
}
