//! The files of one attempt at a shard.

use crate::util::error::{Error, Result};
use std::path::{Path, PathBuf};

/// Every attempt has files of its own, so a task that lingers cannot spoil a later one.
#[derive(Clone)]
pub struct Attempt(PathBuf);

/// What a task's completion file says.
pub struct Completion {
    pub status: i32,
    pub nbest_bytes: u64,
}

impl Attempt {
    pub fn new(folder: &Path, shard: usize, job: &str) -> Self {
        Self(folder.join(format!("shard{shard}-{job}")))
    }

    /// The attempts at a shard that have a file of this kind.
    pub fn with_file(folder: &Path, names: &[String], shard: usize, kind: &str) -> Vec<Self> {
        let (prefix, suffix) = (format!("shard{shard}-"), format!(".{kind}"));
        names
            .iter()
            .filter_map(|name| name.strip_prefix(&prefix)?.strip_suffix(&suffix))
            .map(|job| Self::new(folder, shard, job))
            .collect()
    }

    pub fn file(&self, kind: &str) -> PathBuf {
        self.0.with_extension(kind)
    }

    /// Shell text that runs `command` and then, last and by rename, writes the completion file.
    /// A scheduler may start a task again, which must not touch a list that is complete or still held open.
    pub fn task(&self, command: &str, folder: &Path) -> String {
        let [out, log, nbest, part, done] =
            ["out", "log", "raw", "part", "done"].map(|kind| crate::exec::process::quote_path(&self.file(kind)));
        let folder = crate::exec::process::quote_path(folder);
        format!(
            "[ -e {done} ] && exit 0\n\
             rm -f {nbest}\n\
             (cd {folder} && {command}) </dev/null >{out} 2>{log}\n\
             echo \"$? $(wc -c <{nbest})\" >{part} && mv {part} {done}\n"
        )
    }

    pub fn completion(&self) -> Option<Completion> {
        let text = std::fs::read_to_string(self.file("done")).ok()?;
        let mut words = text.split_ascii_whitespace();
        Some(Completion {
            status: words.next()?.parse().ok()?,
            nbest_bytes: words.next().and_then(|bytes| bytes.parse().ok()).unwrap_or(0),
        })
    }

    /// Opening the list makes a network file system ask its server.
    fn visible_bytes(&self) -> u64 {
        std::fs::File::open(self.file("raw")).and_then(|file| file.metadata()).map_or(0, |metadata| metadata.len())
    }

    /// A shared file system may show the completion file before all of the list.
    pub fn is_complete(&self) -> bool {
        self.completion().is_some_and(|done| done.status != 0 || self.visible_bytes() >= done.nbest_bytes)
    }

    /// A list that has lost its last few lines would still parse.
    pub fn check_size(&self) -> Result<()> {
        let (written, visible) = (self.completion().map_or(0, |done| done.nbest_bytes), self.visible_bytes());
        if written == visible {
            return Ok(());
        }
        Err(Error::new(format!("the n-best list has {visible} bytes, but had {written} when the decoder ended"))
            .in_file(self.file("raw"))
            .remedy("raise --file-wait if the file system is slow, and let no decoder write on after it has exited"))
    }
}
