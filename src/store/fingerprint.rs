//! Telling whether things are the same as before, on every machine.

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

/// The `checksum` of a file; `None` if there is no such file.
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

/// A name that is equal exactly when the contents are.
pub fn content_name(contents: &impl Serialize) -> String {
    checksum(&serde_json::to_vec(contents).expect("plain data"))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Short enough to quote.
    Setting,
    Contents,
    /// Changes whenever the results may, but also when a model is only copied or moved. Null if it
    /// is not known.
    Sign,
    /// A program may move and still give the same output.
    Command,
}

struct Part {
    /// For messages only, so it may hold a path.
    description: String,
    kind: Kind,
    value: Value,
}

/// All that decides a result, in parts, so that a message can name the one that changed.
#[derive(Default)]
pub struct Fingerprint(Vec<Part>);

/// In words, one entry for each difference.
#[derive(Default)]
pub struct Changes {
    /// Earlier results no longer hold.
    pub decisive: Vec<String>,
    /// Earlier results hold only if the user knows that these changes mean nothing.
    pub likely: Vec<String>,
    /// Earlier results hold if these commands still give the same output.
    pub commands: Vec<String>,
}

impl Fingerprint {
    fn with(mut self, description: impl Into<String>, kind: Kind, value: impl Serialize) -> Self {
        self.0.push(Part {
            description: description.into(),
            kind,
            value: json!(value),
        });
        self
    }

    /// The fields of a struct are compared and named one by one.
    pub fn setting(self, name: &str, value: impl Serialize) -> Self {
        self.with(name, Kind::Setting, value)
    }

    pub fn contents(self, description: impl Into<String>, contents: impl Serialize) -> Self {
        self.with(description, Kind::Contents, content_name(&contents))
    }

    pub fn sign(self, description: impl Into<String>, text: Option<String>) -> Self {
        self.with(description, Kind::Sign, text)
    }

    /// Each file is compared and named by itself.
    pub fn files(self, description: &str, stamps: Option<&BTreeMap<String, String>>) -> Self {
        self.with(description, Kind::Sign, stamps)
    }

    pub fn command(self, description: &str, command: impl Serialize) -> Self {
        self.with(description, Kind::Command, command)
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// A name for the files that hold these results.
    pub fn name(&self) -> String {
        content_name(&self.0.iter().map(|part| &part.value).collect::<Vec<_>>())
    }

    /// Parts are matched by position, so both must have been built alike.
    pub fn changes_since(&self, earlier: &Self) -> Changes {
        let mut changes = Changes::default();
        for (now, before) in self
            .0
            .iter()
            .zip(&earlier.0)
            .filter(|(now, before)| now.value != before.value)
        {
            match now.kind {
                Kind::Setting => quote_changes(
                    &now.description,
                    &before.value,
                    &now.value,
                    &mut changes.decisive,
                ),
                Kind::Contents => changes
                    .decisive
                    .push(format!("{} has changed", now.description)),
                Kind::Sign => changes.likely.extend(changed_signs(
                    &now.description,
                    &before.value,
                    &now.value,
                )),
                Kind::Command if before.value.is_null() => {}
                Kind::Command => changes.commands.push(now.description.clone()),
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
            // A field that is unset may be left out of either.
            for key in now
                .keys()
                .chain(before.keys().filter(|key| !now.contains_key(*key)))
            {
                let [before, now] =
                    [before, now].map(|fields| fields.get(key).unwrap_or(&Value::Null));
                quote_changes(key, before, now, found);
            }
        }
        _ if before != now => found.push(format!(
            "{} was {before} and is now {now}",
            name.replace('_', " ")
        )),
        _ => {}
    }
}
