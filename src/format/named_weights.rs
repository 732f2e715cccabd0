//! This is the one reader and writer of files that give each weight by its name. They are lines of
//! text, a JSON object, or the file that a reranker writes.

use super::number::{finite, joined};
use crate::data::features::{Group, Layout, Weights};
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::{files, limits};
use indexmap::IndexMap;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// If a file has at most this many names, all are taken as dense features. In a larger one, a
/// single weight is dense only if its name passes `looks_dense`, and only up to this many.
pub const MAX_NAMES_AS_DENSE: usize = 200;
/// A reranker's file states this version under the key `format`.
const RERANKER_FORMAT: u32 = 1;
const JSON_REMEDY: &str =
    r#"write one object of numbers or arrays of numbers, as in {"lm": 0.5, "tm": [0.2, 0.1]}"#;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum WeightsSyntax {
    /// Each line has one feature, as in `lm 0.5`, `lm=0.5` or `TM0= 0.2 0.1`.
    Lines { separator: String },
    /// The file is one object, as in `{"lm": 0.5, "tm": [0.2, 0.1]}`. `arrays` names the features
    /// that are written as arrays, so that an array of one number stays an array.
    Json { arrays: BTreeSet<String> },
    /// The file is an object with the keys `format`, `dense` and `sparse`. Its key `features`, if
    /// it has one, records how pmo computes the features that it adds to a list.
    Reranker { features: Option<Value> },
}

/// This holds a file's weights, and remembers its form so that other weights can be written for the
/// same program.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WeightsFile {
    form: WeightsSyntax,
    /// The dense features stand in the order of the file.
    pub layout: Layout,
    pub weights: Weights,
}

type Entries = IndexMap<String, Vec<f64>>;

/// Splits a line into its name, separator and values. `first` is the separator of the file's first
/// line.
fn split_line<'a>(
    words: &[&'a str],
    first: Option<&str>,
) -> Option<(&'a str, &'static str, Vec<&'a str>)> {
    // The name of a sparse feature may itself end in `=` or `:`. So in a file of `name value`
    // lines, that last character is a separator only if it is `=` and the name has no `_` or `:`.
    let is_label =
        |word: &str| first != Some(" ") || word.ends_with('=') && !word.contains(['_', ':']);
    match *words {
        [word] => word
            .rsplit_once('=')
            .map(|(name, value)| (name, "=", vec![value])),
        [name, "=", ref values @ ..] => Some((name, " = ", values.to_vec())),
        [word, ref values @ ..] if word.ends_with(['=', ':']) && is_label(word) => Some((
            &word[..word.len() - 1],
            if word.ends_with('=') { "= " } else { ": " },
            values.to_vec(),
        )),
        [name, value] => Some((name, " ", vec![value])),
        _ => None,
    }
    .filter(|(name, _, values)| !name.is_empty() && !values.is_empty() && !values.contains(&""))
}

/// Adds the weights on one line to `entries`. The first line that has any sets `first_separator`.
fn parse_line(
    line: &str,
    first_separator: &mut Option<&'static str>,
    entries: &mut Entries,
) -> Result<()> {
    let line = line.trim_start_matches([' ', '\t', '\u{feff}']);
    let words: Vec<&str> = line
        .split_ascii_whitespace()
        .take_while(|word| !word.starts_with('#'))
        .collect();
    if words.is_empty() {
        return Ok(());
    }
    let Some((name, separator, values)) = split_line(&words, *first_separator) else {
        if let [word] = words[..]
            && word.starts_with('[')
            && word.ends_with(']')
        {
            refuse!(
                format!(
                    "`{}` starts a section of a config, and is no weight",
                    excerpt(word)
                ),
                "give a config of Moses with --config"
            );
        }
        refuse!(
            format!("expected a name and a weight, found `{}`", excerpt(line)),
            "write one `name value` pair on each line, or a JSON object"
        );
    };
    let first = *first_separator.get_or_insert(separator);
    if separator != first {
        refuse!(
            format!("`{}` is not in the form of the first weight", excerpt(line)),
            "write every line as `name{first}value`"
        );
    }
    let values = values.into_iter().map(finite).collect::<Result<_>>()?;
    if entries.insert(name.to_owned(), values).is_some() {
        refuse!(
            format!("the weight `{}` is named twice", excerpt(name)),
            "keep one of the lines"
        );
    }
    Ok(())
}

fn parse_lines(text: String) -> Result<(WeightsSyntax, Entries)> {
    let mut first_separator = None;
    let mut entries = Entries::new();
    let block = files::Block {
        text,
        first_line: 1,
    };
    for (number, line) in block.lines() {
        parse_line(line, &mut first_separator, &mut entries)
            .map_err(|error| error.on_line(number))?;
    }
    let separator = first_separator.unwrap_or(" ").to_owned();
    Ok((WeightsSyntax::Lines { separator }, entries))
}

/// Reading into this type refuses a JSON object that has a key twice. A map would keep the last
/// value without a word.
struct DistinctKeys;

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> std::result::Result<Self, A::Error> {
        let mut names = BTreeSet::new();
        while let Some((name, IgnoredAny)) = object.next_entry::<String, _>()? {
            if let Some(name) = names.replace(name) {
                return Err(de::Error::custom(format!(
                    "the weight `{}` is named twice",
                    excerpt(&name)
                )));
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for DistinctKeys {
    fn deserialize<D: de::Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        input.deserialize_map(Self)
    }
}

/// Gives the value as a weight, unless it is no number or too large for a decoder to read.
fn json_weight(value: &Value) -> Option<f64> {
    let number = value.as_f64()?;
    // Adding 0 turns -0 into 0.
    (number as f32).is_finite().then_some(number + 0.0)
}

fn json_entries(object: &Map<String, Value>) -> Result<Entries> {
    let mut entries = Entries::new();
    for (name, value) in object {
        let values = match value {
            Value::Array(values) => values.as_slice(),
            single => std::slice::from_ref(single),
        };
        let numbers: Option<Vec<f64>> = values.iter().map(json_weight).collect();
        let numbers = numbers.unwrap_or_default();
        if numbers.is_empty() || name.is_empty() {
            let value = excerpt(&value.to_string()).to_string();
            refuse!(
                format!(
                    "`{}` has the value {value}, which is no weight",
                    excerpt(name)
                ),
                "{JSON_REMEDY}"
            );
        }
        entries.insert(name.clone(), numbers);
    }
    Ok(entries)
}

/// Guesses from its name whether a feature is dense. Decoders name their dense features as `Glue`
/// or `tm_pt_0`, and their sparse ones as `WT_a~b` or `R:1f3`.
pub fn looks_dense(name: &str) -> bool {
    !name.contains(['_', ':'])
        || name
            .rsplit_once('_')
            .is_some_and(|(_, end)| end.parse::<u8>().is_ok())
}

impl WeightsFile {
    /// Makes the file that a reranker writes. `features` records how pmo computes those that it
    /// adds to a list.
    pub fn of_reranker(layout: &Layout, weights: &Weights, features: Option<Value>) -> Self {
        Self {
            form: WeightsSyntax::Reranker { features },
            layout: layout.clone(),
            weights: weights.clone(),
        }
    }

    /// Tells whether the file has the form that a reranker writes, whose names are spelt exactly as
    /// its list spells them.
    pub fn is_of_reranker(&self) -> bool {
        matches!(self.form, WeightsSyntax::Reranker { .. })
    }

    /// Gives a reranker's record of how its added features are computed, if the file has one.
    pub fn feature_record(&self) -> Option<&Value> {
        match &self.form {
            WeightsSyntax::Reranker {
                features: Some(record),
            } if !record.is_null() => Some(record),
            _ => None,
        }
    }

    /// Tells whether two files give every feature the same weight, in whatever form and order.
    pub fn has_weights_of(&self, other: &Self) -> bool {
        self.nonzero_weights() == other.nonzero_weights()
    }

    fn nonzero_weights(&self) -> BTreeMap<String, f64> {
        let mut all = self.weights.sparse.clone();
        let names = self.layout.short_names();
        all.extend(names.into_iter().zip(self.weights.dense.iter().copied()));
        all.retain(|_, weight| *weight != 0.0);
        all
    }

    /// Reads lines of a name and its weight, a JSON object of them, or a reranker's file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(files::read_text(path)?).in_file(path)
    }

    fn parse(text: String) -> Result<Self> {
        let start = text.trim_ascii_start();
        let is_array = start
            .strip_prefix('[')
            .is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        if !start.starts_with('{') && !is_array {
            let (form, entries) = parse_lines(text)?;
            return Self::of_entries(form, entries);
        }
        let object =
            serde_json::from_str::<DistinctKeys>(&text).and_then(|_| serde_json::from_str(&text));
        let object: Map<String, Value> =
            object.map_err(|cause| Error::new(cause.to_string()).remedy(JSON_REMEDY))?;
        let part = |key: &str| object.get(key).and_then(Value::as_object);
        let (Some(format), Some(dense), Some(sparse)) =
            (object.get("format"), part("dense"), part("sparse"))
        else {
            let arrays = object
                .iter()
                .filter(|(_, value)| value.is_array())
                .map(|(name, _)| name.clone())
                .collect();
            return Self::of_entries(WeightsSyntax::Json { arrays }, json_entries(&object)?);
        };
        if *format != RERANKER_FORMAT {
            refuse!(
                format!(
                    "the file has format {}, which this pmo does not know",
                    excerpt(&format.to_string())
                ),
                "upgrade pmo"
            );
        }
        Self::new(
            WeightsSyntax::Reranker {
                features: object.get("features").cloned(),
            },
            json_entries(dense)?,
            json_entries(sparse)?,
        )
    }

    fn of_entries(form: WeightsSyntax, entries: Entries) -> Result<Self> {
        let is_small = entries.len() <= MAX_NAMES_AS_DENSE;
        let mut room = MAX_NAMES_AS_DENSE;
        let (dense, sparse) = entries.into_iter().partition(|(name, values)| {
            let is_dense = room > 0 && (is_small || looks_dense(name));
            room -= usize::from(is_dense);
            is_dense || values.len() > 1 || form.is_array(name)
        });
        Self::new(form, dense, sparse)
    }

    fn new(form: WeightsSyntax, dense: Entries, sparse: Entries) -> Result<Self> {
        if sparse.len() > limits::SPARSE_FEATURES {
            refuse!(
                format!(
                    "there are more sparse weights than the limit of {}",
                    limits::SPARSE_FEATURES
                ),
                "prune rare features"
            );
        }
        let mut file = Self {
            form,
            layout: Layout::default(),
            weights: Weights::default(),
        };
        for (name, values) in dense {
            file.layout.push(&name, values.len());
            file.weights.dense.extend(values);
        }
        super::check_layout(&file.layout)?;
        let dense_names = file.dense_names();
        let mut seen = BTreeSet::new();
        if let Some(name) = dense_names
            .iter()
            .chain(sparse.keys())
            .find(|name| !seen.insert(*name))
        {
            refuse!(
                format!("the weight `{}` is named twice", excerpt(name)),
                "keep one of the two"
            );
        }
        let sparse = sparse.into_iter().map(|(name, values)| (name, values[0]));
        file.weights.sparse = sparse.filter(|(_, weight)| *weight != 0.0).collect();
        Ok(file)
    }

    /// Adds each of `features` that the file lacks as a dense feature. Its weights start at 0, or
    /// at the sparse weights that the file had under the same names.
    pub fn extend(&mut self, features: &Layout) -> Result<()> {
        let known = BTreeSet::from_iter(self.layout.groups.iter().map(|group| group.name.clone()));
        for (name, span) in features.spans().filter(|(name, _)| !known.contains(*name)) {
            let one = Layout {
                groups: vec![Group {
                    name: name.to_owned(),
                    width: span.len(),
                }],
            };
            let names = one.short_names();
            self.weights.dense.extend(
                names
                    .iter()
                    .map(|name| self.weights.sparse.remove(name).unwrap_or(0.0)),
            );
            match &mut self.form {
                WeightsSyntax::Json { arrays } => {
                    if span.len() > 1 {
                        arrays.insert(name.to_owned());
                    }
                    self.layout.push(name, span.len());
                }
                WeightsSyntax::Lines { separator } if ![" ", "="].contains(&separator.as_str()) => {
                    self.layout.push(name, span.len())
                }
                _ => {
                    for name in &names {
                        self.layout.push(name, 1);
                    }
                }
            }
        }
        super::check_layout(&self.layout)
    }

    pub fn is_json(&self) -> bool {
        !matches!(self.form, WeightsSyntax::Lines { .. })
    }

    /// Gives the name that a list has for each dense column, such as `lm`, or `tm_0` and `tm_1` for
    /// the values of `tm`.
    pub fn dense_names(&self) -> Vec<String> {
        let names = |(name, span): (&str, std::ops::Range<usize>)| match span.len() {
            1 if !self.form.is_array(name) => vec![name.to_owned()],
            width => (0..width).map(|at| format!("{name}_{at}")).collect(),
        };
        self.layout.spans().flat_map(names).collect()
    }

    /// Tells whether a weight of this name would read back once it is written.
    pub fn can_hold(&self, name: &str) -> bool {
        !name.is_empty()
            && (self.is_json() || !name.starts_with('#') && !name.contains(char::is_whitespace))
    }

    /// Writes other weights for the same features in this file's form. It adds no comment, since a
    /// decoder might not expect one.
    pub fn render(&self, weights: &Weights) -> String {
        let dense = self
            .layout
            .spans()
            .map(|(name, span)| (name, &weights.dense[span]));
        let all = dense.chain(
            weights
                .sparse
                .iter()
                .map(|(name, weight)| (&name[..], std::slice::from_ref(weight))),
        );
        match &self.form {
            WeightsSyntax::Lines { separator } => all
                .map(|(name, values)| format!("{name}{separator}{}\n", joined(values)))
                .collect(),
            WeightsSyntax::Json { arrays } => {
                let value = |name, values: &[f64]| {
                    if arrays.contains(name) {
                        json!(values)
                    } else {
                        json!(values[0])
                    }
                };
                format!(
                    "{:#}\n",
                    Value::from_iter(all.map(|(name, values)| (name, value(name, values))))
                )
            }
            WeightsSyntax::Reranker { features } => {
                let names = self.layout.short_names();
                let dense: IndexMap<&String, &f64> = names.iter().zip(&weights.dense).collect();
                let mut file =
                    json!({"format": RERANKER_FORMAT, "dense": dense, "sparse": weights.sparse});
                if let Some(features) = features {
                    file["features"] = features.clone();
                }
                format!("{file:#}\n")
            }
        }
    }
}

impl WeightsSyntax {
    fn is_array(&self, name: &str) -> bool {
        matches!(self, Self::Json { arrays } if arrays.contains(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing::file_with;

    fn read(text: &str) -> Result<WeightsFile> {
        WeightsFile::read(file_with(text).path())
    }

    #[test]
    fn other_weights_are_written_in_the_form_that_was_read() {
        let tuned = Weights {
            dense: vec![1.5, -2.0, 0.25],
            sparse: [("w_a=".to_owned(), 3.0)].into(),
        };
        for (text, written) in [
            (
                "\u{feff}# mine\r\n lm\t0.5 # why\r\ntm_0  1e-1\r\ntm_1 -1\r\n\r\n",
                "lm 1.5\ntm_0 -2\ntm_1 0.25\nw_a= 3\n",
            ),
            (
                "lm=0.5\ntm_0=0.1\ntm_1=-1",
                "lm=1.5\ntm_0=-2\ntm_1=0.25\nw_a==3\n",
            ),
            ("lm= 0.5\ntm= 0.1 -1\n", "lm= 1.5\ntm= -2 0.25\nw_a== 3\n"),
            (
                r#"{"lm": [0.5], "tm": [0.1, -1]}"#,
                r#"{"lm":[1.5],"tm":[-2.0,0.25],"w_a=":3.0}"#,
            ),
            (
                r#"{"format": 1, "dense": {"lm": 0.5, "tm_0": 0.1, "tm_1": -1}, "sparse": {}}"#,
                r#"{"format":1,"dense":{"lm":1.5,"tm_0":-2.0,"tm_1":0.25},"sparse":{"w_a=":3.0}}"#,
            ),
        ] {
            let file = read(text).unwrap();
            assert_eq!(file.weights.dense, [0.5, 0.1, -1.0], "{text}");
            assert_eq!(
                file.dense_names(),
                [
                    if text.contains('[') { "lm_0" } else { "lm" },
                    "tm_0",
                    "tm_1"
                ]
            );
            let found = file.render(&tuned);
            assert_eq!(
                if file.is_json() {
                    found.replace([' ', '\n'], "")
                } else {
                    found.clone()
                },
                written
            );
            let again = read(&found).unwrap();
            assert_eq!(again.render(&again.weights), found);
        }
    }

    #[test]
    fn a_rerankers_file_has_the_weights_of_the_same_lines() {
        let lines = read("tm= 0.1 -1\nlm= 0.5\n").unwrap();
        let record = json!({ "added": ["rank"] });
        let file = WeightsFile::of_reranker(&lines.layout, &lines.weights, Some(record.clone()));
        let again = read(&file.render(&file.weights)).unwrap();
        assert_eq!(again.feature_record(), Some(&record));
        assert!(again.has_weights_of(&lines));
        assert!(!again.has_weights_of(&read("tm= 0.1 -1\nlm= 0.6\n").unwrap()));
    }

    #[test]
    fn a_large_file_is_mostly_sparse() {
        let rules: String = (0..300).map(|rule| format!("R:{rule} 1\n")).collect();
        let file = read(&format!("{rules}Glue 2\ntm_pt_0 3\n")).unwrap();
        assert_eq!(
            (file.layout.describe().as_str(), file.weights.sparse.len()),
            ("Glue, tm_pt_0", 300)
        );
    }

    #[test]
    fn what_is_in_doubt_is_refused() {
        for (text, words) in [
            ("lm 0.5\ntm 1 2\n", "line 2: expected a name and a weight"),
            ("lm 0.5\ntm= 1\n", "line 2: `tm= 1` is not in the form"),
            ("lm 0,5\n", "line 1: `0,5` is not a finite number"),
            ("lm 1\n\nlm 2\n", "line 3: the weight `lm` is named twice"),
            ("[feature]\nKENLM\n", "--config"),
            ("[0.5, 1]", "write one object"),
            (r#"{"lm": 1, "lm": 2}"#, "`lm` is named twice"),
            (r#"{"lm": "0.5"}"#, "which is no weight"),
            (r#"{"tm": [1, 2], "tm_1": 3}"#, "`tm_1` is named twice"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
