//! This file makes checksums and fingerprints, which tell on any machine whether things are the
//! same as before.

use crate::util::error::{InFile, Result};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

pub fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}

/// Gives the `checksum` of a file's contents, or `None` if there is no such file.
pub fn checksum_of(path: &Path) -> Result<Option<String>> {
    let mut reader = match std::fs::File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => BufReader::with_capacity(1 << 16, opened.in_file(path)?),
    };
    let mut hash = Xxh3::new();
    while !reader.fill_buf().in_file(path)?.is_empty() {
        hash.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(Some(format!("{:016x}", hash.digest())))
}

/// Gives a short name for any data. Two names are equal exactly when the data are.
pub fn content_name(contents: &impl Serialize) -> String {
    checksum(&serde_json::to_vec(contents).expect("plain data"))
}

/// The kind of a part says what a change of it means, and how a message names the change.
#[derive(Clone, Copy, PartialEq)]
enum PartKind {
    /// A setting decides the results, and is short enough for a message to quote.
    Setting,
    /// Contents decide the results, and are kept only as a checksum.
    Contents,
    /// A sign is indirect evidence, such as the stamp of a model file. It changes whenever the
    /// results may change, but also when a model is only copied or moved. Its value is null if it
    /// is not known.
    Sign,
    /// A command may change, as when its program moves, and still give the same output.
    Command,
}

struct FingerprintPart {
    /// The description is used only in messages, so it may hold a path.
    description: String,
    kind: PartKind,
    value: Value,
}

/// A fingerprint holds all that decides a result, in parts, so that a message can name the one that
/// changed.
#[derive(Default)]
pub struct Fingerprint(Vec<FingerprintPart>);

/// These are the differences between two fingerprints, each put into words.
#[derive(Default)]
pub struct Changes {
    /// After these changes, earlier results no longer hold.
    pub decisive: Vec<String>,
    /// Earlier results hold only if the user knows that these changes mean nothing.
    pub likely: Vec<String>,
    /// Earlier results hold if these commands still give the same output.
    pub commands: Vec<String>,
}

impl Fingerprint {
    fn with(
        mut self,
        description: impl Into<String>,
        kind: PartKind,
        value: impl Serialize,
    ) -> Self {
        self.0.push(FingerprintPart {
            description: description.into(),
            kind,
            value: json!(value),
        });
        self
    }

    /// Adds a setting. If it is a struct, its fields are compared and named one by one.
    pub fn setting(self, name: &str, value: impl Serialize) -> Self {
        self.with(name, PartKind::Setting, value)
    }

    pub fn contents(self, description: impl Into<String>, contents: impl Serialize) -> Self {
        self.with(description, PartKind::Contents, content_name(&contents))
    }

    pub fn sign(self, description: impl Into<String>, text: Option<String>) -> Self {
        self.with(description, PartKind::Sign, text)
    }

    /// Adds the stamps of some files, each of which is compared and named by itself.
    pub fn files(self, description: &str, stamps: Option<&BTreeMap<String, String>>) -> Self {
        self.with(description, PartKind::Sign, stamps)
    }

    pub fn command(self, description: &str, command: impl Serialize) -> Self {
        self.with(description, PartKind::Command, command)
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Gives a name for the files that hold the results which this fingerprint decides.
    pub fn name(&self) -> String {
        content_name(&self.0.iter().map(|part| &part.value).collect::<Vec<_>>())
    }

    /// Lists what differs from the `earlier` fingerprint. Parts are matched by position, so both
    /// fingerprints must have been built alike.
    pub fn changes_since(&self, earlier: &Self) -> Changes {
        let mut changes = Changes::default();
        for (now, before) in self.0.iter().zip(&earlier.0) {
            if now.value == before.value {
                continue;
            }
            let name = &now.description;
            match now.kind {
                PartKind::Setting => {
                    quote_changes(name, &before.value, &now.value, &mut changes.decisive);
                }
                PartKind::Contents => changes.decisive.push(format!("{name} has changed")),
                PartKind::Sign => {
                    let changed = changed_signs(name, &before.value, &now.value);
                    changes.likely.extend(changed);
                }
                PartKind::Command if before.value.is_null() => {}
                PartKind::Command => changes.commands.push(name.clone()),
            }
        }
        changes.decisive.dedup();
        changes
    }
}

fn changed_signs(description: &str, before: &Value, now: &Value) -> Vec<String> {
    match (before, now) {
        (Value::Null, _) | (_, Value::Null) => Vec::new(),
        (Value::Object(before), Value::Object(now)) => {
            let paths: BTreeSet<&String> = before.keys().chain(now.keys()).collect();
            let changed = paths
                .into_iter()
                .filter(|path| before.get(*path) != now.get(*path));
            changed
                .map(|path| format!("{description} {path} has changed"))
                .collect()
        }
        _ => vec![format!("{description} has changed")],
    }
}

fn quote_changes(name: &str, before: &Value, now: &Value, found: &mut Vec<String>) {
    match (before, now) {
        (Value::Object(before), Value::Object(now)) => {
            // A field that is unset may be left out of either object.
            let removed = before.keys().filter(|key| !now.contains_key(*key));
            for key in now.keys().chain(removed) {
                let old_value = before.get(key).unwrap_or(&Value::Null);
                let new_value = now.get(key).unwrap_or(&Value::Null);
                quote_changes(key, old_value, new_value, found);
            }
        }
        _ if before != now => found.push(format!(
            "{} was {before} and is now {now}",
            name.replace('_', " ")
        )),
        _ => {}
    }
}
