//! An attempt is one try at decoding a shard. This file names its files, and tells from them how it
//! ended.

use super::process::{self, quote_path};
use crate::util::error::{Error, Result};
use std::path::{Path, PathBuf};

/// Every attempt has files of its own, so a task that lingers cannot spoil a later one.
#[derive(Clone)]
pub struct Attempt(PathBuf);

/// A task writes these facts to its completion file when its command has ended.
pub struct Completion {
    pub status: i32,
    pub nbest_bytes: u64,
    /// `cksum` printed this for the task's outputs.
    checksum: Option<String>,
}

impl Attempt {
    pub fn new(folder: &Path, shard: usize, job: &str) -> Self {
        Self(folder.join(format!("shard{shard}-{job}")))
    }

    /// Finds the attempts at a shard that have a file with the extension `kind` among the folder's
    /// `names`.
    pub fn with_file(folder: &Path, names: &[String], shard: usize, kind: &str) -> Vec<Self> {
        let prefix = format!("shard{shard}-");
        let suffix = format!(".{kind}");
        names
            .iter()
            .filter_map(|name| name.strip_prefix(&prefix)?.strip_suffix(&suffix))
            .map(|job| Self::new(folder, shard, job))
            .collect()
    }

    pub fn file(&self, kind: &str) -> PathBuf {
        self.0.with_extension(kind)
    }

    fn checksum_command(&self) -> String {
        let outputs =
            ["raw", "raw-samples", "raw-rules", "out"].map(|kind| quote_path(&self.file(kind)));
        // The graphs' names go through `xargs`, since there may be more than a command line holds.
        let graphs = format!(
            "cd {} && LC_ALL=C ls | xargs cat",
            quote_path(&self.file("graphs"))
        );
        format!(
            "{{ cat {}; {graphs}; }} 2>/dev/null | cksum",
            outputs.join(" ")
        )
    }

    /// Returns shell text that runs `command` and then, as its last act, puts the completion file
    /// in place by a rename. A scheduler may start the same task again. The text therefore exits at
    /// once if the completion file exists, and otherwise removes the old n-best list first, since
    /// the earlier start may still be writing to it.
    pub fn task(&self, command: &str, folder: &Path) -> String {
        let quoted = |kind: &str| quote_path(&self.file(kind));
        let out = quoted("out");
        let log = quoted("log");
        let nbest = quoted("raw");
        let part = quoted("part");
        let done = quoted("done");
        let folder = quote_path(folder);
        let checksum = self.checksum_command();
        format!(
            "[ -e {done} ] && exit 0\nrm -f {nbest}\n(cd {folder} && {command}) </dev/null >{out} \
             2>{log}\necho \"$? $(wc -c <{nbest} || echo 0) $({checksum})\" >{part} && mv {part} \
             {done}\n"
        )
    }

    pub fn completion(&self) -> Option<Completion> {
        let text = std::fs::read_to_string(self.file("done")).ok()?;
        let mut words = text.split_ascii_whitespace();
        Some(Completion {
            status: words.next()?.parse().ok()?,
            nbest_bytes: words
                .next()
                .and_then(|bytes| bytes.parse().ok())
                .unwrap_or(0),
            checksum: words.next().map(str::to_owned),
        })
    }

    pub fn has_succeeded(&self) -> bool {
        self.completion()
            .is_some_and(|completion| completion.status == 0)
    }

    /// Tells whether the attempt succeeded, and its outputs still match their checksum.
    pub fn is_reusable(&self) -> bool {
        let Some(Completion {
            status: 0,
            checksum: Some(stored),
            ..
        }) = self.completion()
        else {
            return false;
        };
        let words = ["/bin/sh", "-c", &self.checksum_command()].map(str::to_owned);
        let printed = process::command_in(Path::new("."), &words).output();
        printed.is_ok_and(|printed| printed.stdout.starts_with(format!("{stored} ").as_bytes()))
    }

    /// Returns the size of the n-best list. The list is opened, since that makes a network file
    /// system ask its server.
    fn visible_bytes(&self) -> u64 {
        std::fs::File::open(self.file("raw"))
            .and_then(|file| file.metadata())
            .map_or(0, |metadata| metadata.len())
    }

    /// Tells whether the task has ended and all of its list can be seen. A shared file system may
    /// show the completion file before all of the list.
    pub fn is_complete(&self) -> bool {
        self.completion()
            .is_some_and(|done| done.status != 0 || self.visible_bytes() >= done.nbest_bytes)
    }

    /// Checks that the list has the size that the task recorded. A list that has lost its last few
    /// lines would still parse.
    pub fn check_size(&self) -> Result<()> {
        let written = self.completion().map_or(0, |done| done.nbest_bytes);
        let visible = self.visible_bytes();
        if written == visible {
            return Ok(());
        }
        Err(Error::new(format!(
            "the n-best list has {visible} bytes, but had {written} when the decoder ended"
        ))
        .in_file(self.file("raw"))
        .remedy(
            "raise --file-wait if the file system is slow, and let no decoder write on after it \
             has exited",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finished_shard_is_reused_only_with_its_checksum() {
        let folder = tempfile::tempdir().unwrap();
        let attempt = Attempt::new(folder.path(), 0, "job");
        let decoder = format!("echo a >{}", quote_path(&attempt.file("raw")));
        let task = attempt.task(&decoder, folder.path());
        let words = ["/bin/sh", "-c", &task].map(str::to_owned);
        process::command_in(folder.path(), &words).status().unwrap();
        assert!(attempt.is_reusable());

        // This completion file has the status and the list's size, but no checksum.
        std::fs::write(attempt.file("done"), "0 2\n").unwrap();
        assert!(attempt.has_succeeded());
        assert!(!attempt.is_reusable());
    }
}
