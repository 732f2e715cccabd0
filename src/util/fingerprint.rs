//! Telling whether things are the same as before, on every machine.

use serde::Serialize;
use serde_json::{Value, json};

/// A name that is equal exactly when the contents are.
pub fn content_name(contents: &impl Serialize) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(contents).expect("plain data")))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Short enough to quote.
    Setting,
    Contents,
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
    /// Earlier results hold if these commands still give the same output.
    pub commands: Vec<String>,
}

impl Fingerprint {
    fn with(mut self, description: impl Into<String>, kind: Kind, value: impl Serialize) -> Self {
        self.0.push(Part { description: description.into(), kind, value: json!(value) });
        self
    }

    /// The fields of a struct are compared and named one by one.
    pub fn setting(self, name: &str, value: impl Serialize) -> Self {
        self.with(name, Kind::Setting, value)
    }

    pub fn contents(self, description: impl Into<String>, contents: impl Serialize) -> Self {
        self.with(description, Kind::Contents, content_name(&contents))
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
        for (now, before) in self.0.iter().zip(&earlier.0).filter(|(now, before)| now.value != before.value) {
            match now.kind {
                Kind::Setting => quote_changes(&now.description, &before.value, &now.value, &mut changes.decisive),
                Kind::Contents => changes.decisive.push(format!("{} has changed", now.description)),
                Kind::Command => changes.commands.push(now.description.clone()),
            }
        }
        changes.decisive.dedup();
        changes
    }
}

fn quote_changes(name: &str, before: &Value, now: &Value, found: &mut Vec<String>) {
    match (before, now) {
        (Value::Object(before), Value::Object(now)) => {
            for (key, value) in now {
                quote_changes(key, before.get(key).unwrap_or(&Value::Null), value, found);
            }
        }
        _ if before != now => found.push(format!("{} was {before} and is now {now}", name.replace('_', " "))),
        _ => {}
    }
}
