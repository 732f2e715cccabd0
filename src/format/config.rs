//! A `moses.ini` is read as sections. It is written back with other weights, and with all else as
//! it was.

use super::feature_list::FeatureList;
use super::number::finite;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::{files, limits};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// This maps the name of a section to its values.
pub type Sections = std::collections::BTreeMap<String, Vec<String>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct ConfigSection {
    /// The name is empty for the comments before the first section.
    name: String,
    /// The lines are kept as they were typed, with the header first.
    lines: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// These are all the sections but `[weight]`.
    sections: Vec<ConfigSection>,
    weights: IndexMap<String, Vec<f64>>,
}

/// Tuners begin a config with comment lines that start like this. They go stale with new weights.
const TUNER_COMMENTS: [&str; 6] = [
    "# MERT optimized configuration",
    "# decoder ",
    "# BLEU ",
    "# We were before running iteration ",
    "# finished ",
    "# pmo: ",
];

/// Only a config in Moses' first format, which had no `[feature]` section, has these sections.
const MOSES_1_SECTIONS: [&str; 6] = [
    "ttable-file",
    "lmodel-file",
    "weight-t",
    "weight-l",
    "weight-d",
    "weight-w",
];

/// Returns a line without its comment and padding.
fn content(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_ascii()
}

fn header(line: &str) -> Option<&str> {
    content(line)
        .strip_prefix('[')?
        .strip_suffix(']')
        .map(str::trim)
}

/// Rewrites a line as the decoder needs it.
fn normalise(line: &str) -> String {
    // Configs that were joined have byte-order marks inside.
    let line =
        line.trim_start_matches(|letter: char| letter == '\u{feff}' || letter.is_whitespace());
    // The decoder knows sections in lower case only, and splits lines at single spaces.
    match header(line) {
        Some(name) => format!("[{}]", name.to_lowercase()),
        None if content(line) == line.trim_ascii() => crate::text::squeeze(line).into_owned(),
        None => line.replace(['\t', '\r'], " ").trim_ascii().to_owned(),
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let mut config = Self {
            sections: vec![ConfigSection {
                name: String::new(),
                lines: Vec::new(),
            }],
            weights: IndexMap::new(),
        };
        let mut in_weights = false;
        let mut kept = 0;
        files::for_each_line(path, |_, line| {
            let line = normalise(line);
            if let Some(name) = header(&line) {
                in_weights = name == "weight";
                if !in_weights {
                    config.sections.push(ConfigSection {
                        name: name.to_owned(),
                        lines: Vec::new(),
                    });
                }
            }
            if !in_weights {
                kept += 1;
                if kept > limits::CONFIG_LINES {
                    refuse!(
                        format!(
                            "the config has more lines than the limit of {}",
                            limits::CONFIG_LINES
                        ),
                        "check that this is the decoder's config"
                    );
                }
                config
                    .sections
                    .last_mut()
                    .expect("never empty")
                    .lines
                    .push(line);
            } else if header(&line).is_none() && !content(&line).is_empty() {
                config.add_weight(content(&line))?;
            }
            Ok(())
        })?;
        config.sections[0]
            .lines
            .retain(|line| !TUNER_COMMENTS.iter().any(|start| line.starts_with(start)));
        config.check_format().map_err(|error| error.in_file(path))?;
        Ok(config)
    }

    fn add_weight(&mut self, line: &str) -> Result<()> {
        let label = line.split_ascii_whitespace().next().unwrap_or_default();
        let name_and_values = match label.strip_suffix('=') {
            Some(name) => Some((name, &line[label.len()..])),
            None => line.rsplit_once('='),
        };
        let Some((name, values)) =
            name_and_values.filter(|(name, _)| crate::text::word_count(name.trim()) == 1)
        else {
            refuse!(
                format!("`{}` is not a weight", excerpt(line)),
                "write `Name= value value ...`"
            )
        };
        if self.weights.len() == limits::SPARSE_FEATURES {
            refuse!(
                format!(
                    "there are more weights than the limit of {}",
                    limits::SPARSE_FEATURES
                ),
                "prune rare features"
            );
        }
        let values = values
            .split_ascii_whitespace()
            .map(finite)
            .collect::<Result<_>>()?;
        let earlier = self.weights.insert(name.trim().to_owned(), values);
        if earlier.is_some() {
            refuse!(
                format!("the weight `{}` is named twice", excerpt(name)),
                "keep one of the lines"
            );
        }
        Ok(())
    }

    fn check_format(&self) -> Result<()> {
        let has = |name: &str| self.sections.iter().any(|section| section.name == name);
        if has("feature") {
            return Ok(());
        }
        if MOSES_1_SECTIONS.into_iter().any(has) {
            refuse!(
                "the config is in Moses' old format, with no [feature] section",
                "convert it with Moses' scripts/training/convert-moses-ini-to-v2.perl"
            );
        }
        if self.weights.is_empty() {
            refuse!(
                "this is not a decoder config: it has neither [feature] nor [weight]",
                "check the path, the order of the arguments, and that lines end in LF or CRLF"
            );
        }
        Ok(())
    }

    /// Returns the lines of a section that are not blank or comments.
    pub fn values(&self, name: &str) -> Vec<&str> {
        let lines = self
            .sections
            .iter()
            .filter(|section| section.name == name)
            .flat_map(|section| section.lines.iter().skip(1));
        lines
            .map(|line| content(line))
            .filter(|value| !value.is_empty())
            .collect()
    }

    /// Returns the lines that can change a translation.
    pub fn essence(&self) -> Vec<String> {
        let mut config = self.clone();
        config.remove("threads");
        config.remove("verbose");
        config
            .render(&FeatureList::default(), &[])
            .lines()
            .map(content)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect()
    }

    pub fn remove(&mut self, name: &str) {
        self.sections.retain(|section| section.name != name);
    }

    /// Returns the config as the decoder reads it under these command-line switches. A switch with
    /// n values replaces the first n values of the section of its name, and leaves the rest.
    pub fn overridden(&self, overrides: &Sections) -> Result<Self> {
        let mut config = self.clone();
        for (name, given) in overrides {
            let mut values = given.clone();
            let beyond = self.values(name).into_iter().skip(given.len());
            values.extend(beyond.map(str::to_owned));
            config.set(name, &values)?;
        }
        Ok(config)
    }

    pub fn set(&mut self, name: &str, values: &[String]) -> Result<()> {
        if let Some(value) = values.iter().find(|value| value.contains(['#', '\n'])) {
            return Err(Error::new(format!(
                "`{value}` cannot stand in a config, where `#` starts a comment"
            ))
            .remedy("use a path or value without it"));
        }
        self.remove(name);
        let mut lines = vec![format!("[{name}]")];
        lines.extend_from_slice(values);
        self.sections.push(ConfigSection {
            name: name.to_owned(),
            lines,
        });
        Ok(())
    }

    pub fn weights(&self) -> &IndexMap<String, Vec<f64>> {
        &self.weights
    }

    /// Returns the weight that the config gives to one component of a feature.
    fn weight(&self, feature: &str, component: usize) -> Option<f64> {
        self.weights.get(feature)?.get(component).copied()
    }

    /// Overwrites weights with those of the `[weight-overwrite]` section, or with those of the
    /// command line's `switch` if it is given, and then removes the section. An `x` in place of a
    /// value keeps the old weight.
    pub fn apply_overwrites(&mut self, switch: Option<&[String]>) -> Result<()> {
        let text = match switch {
            Some(values) => values.join(" "),
            None => self.values("weight-overwrite").join(" "),
        };
        let words: Vec<&str> = text.split_ascii_whitespace().collect();
        for group in words.chunk_by(|_, next| !next.ends_with('=')) {
            let name = group[0].strip_suffix('=').unwrap_or(group[0]);
            let mut values = Vec::new();
            for (index, &word) in group[1..].iter().enumerate() {
                match self.weight(name, index) {
                    Some(old) if word == "x" => values.push(old),
                    _ => values.push(finite(word)?),
                }
            }
            self.weights.insert(name.to_owned(), values);
        }
        self.remove("weight-overwrite");
        Ok(())
    }

    /// Takes out the `[weight]` lines of sparse features, which would override any weight file.
    pub fn take_sparse_weights(&mut self, features: &FeatureList) -> Vec<(String, f64)> {
        let is_sparse = |name: &String, values: &mut Vec<f64>| {
            name.contains('_') && values.len() == 1 && !features.contains(name)
        };
        self.weights
            .extract_if(.., is_sparse)
            .map(|(name, values)| (name, values[0]))
            .collect()
    }

    /// Gives sparse features a line in `[weight]`.
    pub fn add_sparse_weights(&mut self, weights: std::collections::BTreeMap<String, f64>) {
        for (name, weight) in weights {
            self.weights.insert(name, vec![weight]);
        }
    }

    /// Returns the config's weights for the tuneable components. Where the config has none, the
    /// weight that the decoder shows is taken.
    pub fn typed_weights(&self, features: &FeatureList) -> Vec<f64> {
        let mut weights = Vec::new();
        for feature in features.tuned() {
            for (index, component) in feature.components.iter().enumerate() {
                if let Some(shown) = *component {
                    weights.push(self.weight(&feature.name, index).unwrap_or(shown));
                }
            }
        }
        weights
    }

    /// Returns the decoder's starting weights. The decoder shows only six digits, so the config's
    /// value is taken where the two agree.
    pub fn starting_weights(&self, features: &FeatureList) -> Vec<f64> {
        let shown = features
            .tuned()
            .flat_map(|feature| feature.components.iter().flatten());
        let precise = |(typed, &shown): (f64, &f64)| {
            if (typed - shown).abs() <= 1e-6 + 1e-5 * shown.abs() {
                typed
            } else {
                shown
            }
        };
        self.typed_weights(features)
            .into_iter()
            .zip(shown)
            .map(precise)
            .collect()
    }

    /// Writes the config with these dense weights. With no features, it keeps the weights that it
    /// was read with.
    pub fn render(&self, features: &FeatureList, dense: &[f64]) -> String {
        let kept = |name: &str, index: usize| self.weight(name, index).unwrap_or(0.0).to_string();
        let mut weight_lines = vec!["[weight]".to_owned(), String::new()];
        weight_lines.extend(features.weight_lines(dense, kept));
        let tuned: rustc_hash::FxHashSet<&String> =
            features.tuned().map(|feature| &feature.name).collect();
        for (name, values) in &self.weights {
            if !tuned.contains(name) {
                weight_lines.push(format!("{name}= {}", super::number::joined(values)));
            }
        }

        let mut sections: Vec<String> = self
            .sections
            .iter()
            .map(|section| section.lines.join("\n").trim_matches('\n').to_owned())
            .filter(|text| !text.is_empty())
            .collect();
        sections.push(weight_lines.join("\n"));
        sections.join("\n\n") + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing::{file_with, outside_data};

    #[test]
    fn a_byte_order_mark_after_any_white_space_is_no_part_of_a_name() {
        let file = crate::util::testing::file_with("[weight]\n\u{b}\u{feff}U=1\n");
        assert_eq!(Config::read(file.path()).unwrap().weights()["U"], [1.0]);
    }

    #[test]
    fn only_tuned_weights_change() {
        let file = file_with(
            "\u{feff}# mine\r\n[weight]\r\nU= 1\r\nT=\t0.2 8 0.3 # why\r\nWT_a=b= \
             0.5\r\n[Feature]\r\nX  path=y\r\n\r\n",
        );
        let mut config = Config::read(file.path()).unwrap();
        let features =
            FeatureList::parse("T= 0.2 UNTUNEABLECOMPONENT 0.3\nU UNTUNEABLE\nWT=").unwrap();
        assert_eq!(
            config.take_sparse_weights(&features),
            [("WT_a=b".to_owned(), 0.5)]
        );
        assert_eq!(
            config.render(&features, &[-1.0, 1e-7]),
            "# mine\n\n[feature]\nX path=y\n\n[weight]\n\nT= -1 8 0.0000001\nU= 1\n"
        );
    }

    #[test]
    fn overwritten_weights_stay_where_they_are_not_tuned() {
        let file = file_with("[weight]\nU= 1\nT= 0.2 8 0.3\n[weight-overwrite]\nU= 0 T= 5 7 x\n");
        let mut config = Config::read(file.path()).unwrap();
        config.apply_overwrites(None).unwrap();
        let features = FeatureList::parse("T= 5 UNTUNEABLECOMPONENT 0.3\nU UNTUNEABLE").unwrap();
        assert_eq!(config.typed_weights(&features), [5.0, 0.3]);
        assert_eq!(
            config.render(&features, &[-1.0, 2.0]),
            "[weight]\n\nT= -1 7 2\nU= 0\n"
        );
    }

    #[test]
    fn a_weights_name_is_one_word() {
        let message = Config::read(file_with("[weight]\nLM0 0.5 TM0= 0.2\n").path())
            .unwrap_err()
            .to_string();
        assert!(message.contains("line 2"), "{message}");
        assert!(message.contains("is not a weight"), "{message}");
    }

    #[test]
    fn joined_files_keep_their_sections() {
        let config =
            Config::read(file_with("\u{feff}[feature]\nX\n\u{feff}[weight]\nX0= 1\n").path())
                .unwrap();
        assert_eq!(
            (config.values("feature"), config.weights().len()),
            (vec!["X"], 1)
        );
    }

    #[test]
    #[ignore = "needs PMO_TEST_DATA"]
    fn field_configs_read_as_documented() {
        let folder = outside_data("field/files");
        let count = |config: &Config| config.weights().values().map(Vec::len).sum::<usize>();
        let chart = Config::read(&folder.join("chart-tuned.ini")).unwrap();
        assert_eq!((chart.values("feature").len(), count(&chart)), (6, 9));
        assert!(
            chart
                .render(&FeatureList::default(), &[])
                .starts_with("### MOSES CONFIG FILE ###")
        );
        let sparse = Config::read(&folder.join("factored-sparse.ini")).unwrap();
        assert_eq!(
            (
                sparse.values("feature").len(),
                sparse.weights().len(),
                count(&sparse)
            ),
            (12, 9, 14)
        );
        assert_eq!(
            sparse.values("weight-file"),
            ["/path/to/models/sparse/moses.wiki.sparse"]
        );
        assert!(
            Config::read(&folder.join("old-factored.ini"))
                .unwrap_err()
                .to_string()
                .contains("convert-moses-ini-to-v2.perl")
        );
        assert_eq!(
            crate::format::weights::read_sparse(&folder.join("hypergraph-mira.sparse-weights"))
                .unwrap()
                .len(),
            306
        );
    }
}
