//! This file keeps the user's one cache of scores, which serves all runs and commands.
//!
//! A program has a folder there, and each process that asks it appends to a file of its own. No two
//! processes write to one file, so jobs on a network file system need no locks. The files hold only
//! hashes and numbers. The cache is never needed, so a failure to use it stops nothing.

use super::cache::{self, Cache};
use crate::store::fingerprint::content_name;
use crate::store::stamps;
use crate::util::error::{Result, refuse};
use crate::util::{files, logging};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// This variable gives the cache's size in megabytes, and 0 turns the cache off.
const SIZE_VARIABLE: &str = "PMO_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 200;
/// A file counts as at least this large, which bounds the number of files too.
const LEAST_FILE_BYTES: u64 = 32 << 10;
/// Room is made for this many parts of the size, one at a time.
const PARTS: u64 = 16;
const EXTENSION: &str = "scores";

fn size_in_bytes() -> Result<u64> {
    let typed = std::env::var(SIZE_VARIABLE).unwrap_or_default();
    if typed.trim().is_empty() {
        return Ok(DEFAULT_MEGABYTES << 20);
    }
    let Ok(megabytes) = typed.trim().parse::<u32>() else {
        refuse!(
            "{SIZE_VARIABLE} is `{typed}`, which is no size",
            "give a whole number of megabytes, or 0 to turn the cache of scores off"
        );
    };
    Ok(u64::from(megabytes) << 20)
}

/// Names a program by what is known to decide its answers. The adapters change with pmo's version.
fn program_name(command: &str, folder: &Path, width: usize) -> String {
    let mut named_files = stamps::of_shell_text(command, folder);
    named_files.extend(stamps::of_scripts(command, folder));
    // A script may read other files beside it, so the same script in another folder is another
    // program.
    let has_local_file = named_files.keys().any(|name| Path::new(name).is_relative());
    let own_folder = has_local_file.then(|| files::text_of(folder));
    // The `PATH` decides which Python runs, and with it which libraries.
    let words = shlex::split(command).unwrap_or_default();
    let first_word = words.iter().find(|word| !word.contains('='));
    let executable = first_word
        .filter(|word| !word.contains('/'))
        .and_then(|word| which::which(word).ok())
        .map(|path| files::text_of(&path));
    let executable_stamp = stamps::stamp(folder, executable.as_slice());
    content_name(&(
        env!("CARGO_PKG_VERSION"),
        command,
        width,
        named_files,
        own_folder,
        executable,
        executable_stamp,
    ))
}

fn files_of_scores(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for name in files::names_in(folder) {
        let path = folder.join(name);
        if path.extension().is_some_and(|end| end == EXTENSION) {
            paths.push(path);
        }
    }
    paths
}

/// These are the answers that one earlier process got.
pub struct EarlierAnswers {
    path: PathBuf,
    pub answers: Cache,
    /// The program has repeated this many of them to this process.
    pub repeated: usize,
}

impl EarlierAnswers {
    /// Marks the file as used, since those that were used longest ago are removed first.
    pub fn mark_used(&self) {
        let _ = File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn remove(&mut self) {
        self.answers = Cache::in_memory(self.answers.width());
        let _ = fs::remove_file(&self.path);
    }
}

/// This is one program's part of the cache.
pub struct UserCache {
    root: PathBuf,
    folder: PathBuf,
    max_bytes: u64,
    /// This process appends to the file at this path.
    own_file: PathBuf,
    own_bytes: u64,
    /// Room has been made for the own file to reach this size.
    reserved_bytes: u64,
}

impl UserCache {
    /// Finds the part of a program whose answers have `width` numbers. There is none if the cache
    /// is turned off, for all programs or at the start of this one's command.
    pub fn of(command: &str, folder: &Path, width: usize) -> Result<Option<Self>> {
        let max_bytes = size_in_bytes()?;
        if max_bytes == 0 || command.starts_with(&format!("{SIZE_VARIABLE}=0 ")) {
            return Ok(None);
        }
        let Some(home) = files::user_folder("XDG_CACHE_HOME", ".cache") else {
            return Ok(None);
        };
        let root = home.join("pmo/scores");
        if let Err(cause) = make_private_root(&root) {
            note_failure(&root, &cause);
            return Ok(None);
        }
        let folder = root.join(program_name(command, folder, width));
        let own_file = folder.join(format!("{:032x}.{EXTENSION}", rand::random::<u128>()));
        Ok(Some(Self {
            root,
            folder,
            max_bytes,
            own_file,
            own_bytes: 0,
            reserved_bytes: 0,
        }))
    }

    /// Reads what other processes have stored. The largest file comes first, so that few files
    /// serve a command and few need a check.
    pub fn read(&self, width: usize) -> Vec<EarlierAnswers> {
        let mut paths = files_of_scores(&self.folder);
        paths.sort_by_cached_key(|path| {
            std::cmp::Reverse(fs::metadata(path).map_or(0, |found| found.len()))
        });
        let mut earlier = Vec::new();
        for path in paths {
            // Another process may have removed the file since it was listed.
            let Ok(records) = fs::read(&path) else {
                continue;
            };
            earlier.push(EarlierAnswers {
                path,
                answers: Cache::of_records(&records, width),
                repeated: 0,
            });
        }
        earlier
    }

    /// Stores an answer for each key, for as long as this process' own file fits in the cache.
    pub fn add(&mut self, keys: &[u128], answers: &[f64], width: usize) {
        let mut records = Vec::new();
        for (&key, answer) in keys.iter().zip(answers.chunks(width)) {
            let record = cache::record(key, answer);
            if self.own_bytes + (records.len() + record.len()) as u64 > self.max_bytes {
                break;
            }
            records.extend(record);
        }
        if records.is_empty() {
            return;
        }
        self.own_bytes += records.len() as u64;
        if self.own_bytes > self.reserved_bytes {
            self.reserved_bytes = (self.own_bytes + self.max_bytes / PARTS).min(self.max_bytes);
            self.shrink_others_to(self.max_bytes - self.reserved_bytes);
        }
        if let Err(cause) = self.append(&records) {
            note_failure(&self.root, &cause);
            // A record may be cut short, and any that followed it would be unreadable.
            self.max_bytes = 0;
        }
    }

    /// Opens the file anew each time, since other nodes see its contents only once it is closed.
    fn append(&self, records: &[u8]) -> io::Result<()> {
        create_private_folder(&self.folder)?;
        File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(&self.own_file)?
            .write_all(records)
    }

    /// Removes the files of all programs that were used longest ago, until the rest fit.
    fn shrink_others_to(&self, max_bytes: u64) {
        let mut others = Vec::new();
        for program in files::names_in(&self.root) {
            for path in files_of_scores(&self.root.join(program)) {
                if let Ok(found) = fs::metadata(&path)
                    && path != self.own_file
                {
                    let used = (found.mtime(), found.mtime_nsec());
                    others.push((used, found.len().max(LEAST_FILE_BYTES), path));
                }
            }
        }
        others.sort();
        let mut total: u64 = others.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in others {
            if total <= max_bytes {
                break;
            }
            total -= bytes;
            let _ = fs::remove_file(&path);
            // This succeeds only for a program's folder that is now empty.
            let _ = fs::remove_dir(path.parent().expect("it lies in a program's folder"));
        }
    }

    /// Removes all that this process has stored.
    pub fn remove_own(&mut self) {
        let _ = fs::remove_file(&self.own_file);
        self.own_bytes = 0;
    }
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes the cache's folder, and fails if it is another user's, who could then supply the scores.
fn make_private_root(root: &Path) -> io::Result<()> {
    create_private_folder(root)?;
    let found = fs::metadata(root)?;
    if found.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    Ok(())
}

fn note_failure(root: &Path, cause: &io::Error) {
    logging::note_once(&format!(
        "scores are not kept for later commands in {}: {cause}; XDG_CACHE_HOME names another \
         place, and {SIZE_VARIABLE}=0 turns this cache off",
        root.display()
    ));
}
