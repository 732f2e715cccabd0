//! `moses.ini`: read as sections, and written back with other weights and all else as it was.

use super::feature_list::FeatureList;
use super::number::finite;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::{files, limits};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// Values by the name of their section.
pub type Sections = std::collections::BTreeMap<String, Vec<String>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Section {
    /// Empty for the comments before the first section.
    name: String,
    /// As typed, the header among them.
    lines: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// All but `[weight]`.
    sections: Vec<Section>,
    weights: IndexMap<String, Vec<f64>>,
}

/// The starts of the comment lines that tuners put first, which go stale with new weights.
const TUNER_COMMENTS: [&str; 6] = [
    "# MERT optimized configuration",
    "# decoder ",
    "# BLEU ",
    "# We were before running iteration ",
    "# finished ",
    "# pmo: ",
];

/// A line without its comment and padding.
fn content(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_ascii()
}

fn header(line: &str) -> Option<&str> {
    content(line)
        .strip_prefix('[')?
        .strip_suffix(']')
        .map(str::trim)
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let mut config = Self {
            sections: vec![Section {
                name: String::new(),
                lines: Vec::new(),
            }],
            weights: IndexMap::new(),
        };
        let mut in_weights = false;
        let mut kept = 0;
        files::for_each_line(path, |_, line| {
            // Configs that were joined have byte-order marks inside.
            let line = line
                .trim_start_matches(|letter: char| letter == '\u{feff}' || letter.is_whitespace());
            // The decoder knows sections in lower case only, and splits lines at single spaces.
            let line = match header(line) {
                Some(name) => format!("[{}]", name.to_lowercase()),
                None if content(line) == line.trim_ascii() => {
                    crate::text::squeeze(line).into_owned()
                }
                None => line.replace(['\t', '\r'], " ").trim_ascii().to_owned(),
            };
            if let Some(name) = header(&line) {
                in_weights = name == "weight";
                config.sections.extend((!in_weights).then(|| Section {
                    name: name.to_owned(),
                    lines: Vec::new(),
                }));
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
        let split = label
            .strip_suffix('=')
            .map(|name| (name, &line[label.len()..]))
            .or_else(|| line.rsplit_once('='));
        let Some((name, values)) =
            split.filter(|(name, _)| crate::text::word_count(name.trim()) == 1)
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
        if self
            .weights
            .insert(name.trim().to_owned(), values)
            .is_some()
        {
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
        if [
            "ttable-file",
            "lmodel-file",
            "weight-t",
            "weight-l",
            "weight-d",
            "weight-w",
        ]
        .into_iter()
        .any(has)
        {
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

    /// The lines of a section that are not blank or comments.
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

    /// The lines that can change a translation.
    pub fn essence(&self) -> Vec<String> {
        let mut config = self.clone();
        ["threads", "verbose"]
            .into_iter()
            .for_each(|name| config.remove(name));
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

    /// As the decoder reads it beside such switches: their values replace the first of a section's.
    pub fn overridden(&self, overrides: &Sections) -> Result<Self> {
        let mut config = self.clone();
        for (name, given) in overrides {
            let beyond = self
                .values(name)
                .into_iter()
                .skip(given.len())
                .map(str::to_owned);
            config.set(
                name,
                &given.iter().cloned().chain(beyond).collect::<Vec<_>>(),
            )?;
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
        let lines = [format!("[{name}]")]
            .into_iter()
            .chain(values.iter().cloned())
            .collect();
        self.sections.push(Section {
            name: name.to_owned(),
            lines,
        });
        Ok(())
    }

    pub fn weights(&self) -> &IndexMap<String, Vec<f64>> {
        &self.weights
    }

    /// Applies the `[weight-overwrite]` section, or the switch that replaces it, and drops it. An
    /// `x` keeps a weight.
    pub fn apply_overwrites(&mut self, switch: Option<&[String]>) -> Result<()> {
        let text = switch.map_or_else(
            || self.values("weight-overwrite").join(" "),
            |values| values.join(" "),
        );
        let words: Vec<&str> = text.split_ascii_whitespace().collect();
        for group in words.chunk_by(|_, next| !next.ends_with('=')) {
            let name = group[0].strip_suffix('=').unwrap_or(group[0]);
            let value = |(index, word): (usize, &&str)| match self
                .weights
                .get(name)
                .and_then(|old| old.get(index))
            {
                Some(&old) if *word == "x" => Ok(old),
                _ => finite(word),
            };
            let values = group[1..]
                .iter()
                .enumerate()
                .map(value)
                .collect::<Result<_>>()?;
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
        self.weights.extend(
            weights
                .into_iter()
                .map(|(name, weight)| (name, vec![weight])),
        );
    }

    /// The weights of the tuneable components as typed; as the decoder shows them where the config
    /// has none.
    pub fn typed_weights(&self, features: &FeatureList) -> Vec<f64> {
        let mut weights = Vec::new();
        for feature in features.tuned() {
            let typed = |index: usize| self.weights.get(&feature.name)?.get(index).copied();
            weights.extend(
                feature
                    .components
                    .iter()
                    .enumerate()
                    .filter_map(|(index, shown)| shown.map(|shown| typed(index).unwrap_or(shown))),
            );
        }
        weights
    }

    /// The decoder's starting weights, with the config's further digits where it shows only six.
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

    /// The config with these dense weights; with no features, as it was read.
    pub fn render(&self, features: &FeatureList, dense: &[f64]) -> String {
        let kept = |name: &str, index: usize| {
            self.weights
                .get(name)
                .and_then(|values| values.get(index))
                .unwrap_or(&0.0)
                .to_string()
        };
        let tuned: rustc_hash::FxHashSet<&String> =
            features.tuned().map(|feature| &feature.name).collect();
        let untuned = self
            .weights
            .iter()
            .filter(|(name, _)| !tuned.contains(name));
        let untuned =
            untuned.map(|(name, values)| format!("{name}= {}", super::number::joined(values)));
        let weights = ["[weight]".to_owned(), String::new()]
            .into_iter()
            .chain(features.weight_lines(dense, kept))
            .chain(untuned);
        let sections = self
            .sections
            .iter()
            .map(|section| section.lines.join("\n").trim_matches('\n').to_owned())
            .filter(|text| !text.is_empty());
        sections
            .chain([weights.collect::<Vec<_>>().join("\n")])
            .collect::<Vec<_>>()
            .join("\n\n")
            + "\n"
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
