//! A decoder lists its features and their weights when it is run with `-show-weights`. This file
//! reads that list.

use super::number::finite;
use crate::data::features::Layout;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use serde::{Deserialize, Serialize};
use std::io::{BufRead, Read};
use std::path::Path;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DecoderFeature {
    pub name: String,
    /// Each component has its starting weight, or `None` if it is not tuneable. The list is empty
    /// if the feature has no dense values to tune.
    pub components: Vec<Option<f64>>,
    /// This is true if no part of the feature is tuneable, not even its sparse values.
    #[serde(default)]
    pub is_fixed: bool,
}

impl DecoderFeature {
    fn is_tuned(&self) -> bool {
        self.components.iter().any(Option::is_some)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FeatureList {
    pub features: Vec<DecoderFeature>,
}

fn parse_line(line: &str) -> Result<Option<DecoderFeature>> {
    let words: Vec<&str> = line.split_ascii_whitespace().collect();
    let component = |word: &&str| {
        if *word == "UNTUNEABLECOMPONENT" {
            Ok(None)
        } else {
            finite(word).map(Some)
        }
    };
    let is_value = |word: &&str| *word == "UNTUNEABLECOMPONENT" || word.parse::<f64>().is_ok();
    Ok(match words[..] {
        [name, "UNTUNEABLE"] => Some(DecoderFeature {
            name: name.to_owned(),
            components: Vec::new(),
            is_fixed: true,
        }),
        [label, ref values @ ..]
            if label.len() > 1 && label.ends_with('=') && values.iter().all(is_value) =>
        {
            Some(DecoderFeature {
                name: label[..label.len() - 1].to_owned(),
                components: values.iter().map(component).collect::<Result<_>>()?,
                is_fixed: false,
            })
        }
        _ => None,
    })
}

impl FeatureList {
    /// Returns the lines of a decoder's output that describe features, however much else it
    /// printed.
    pub fn relevant_lines(path: &Path) -> Result<String> {
        let mut reader = crate::util::files::open(path)?;
        let mut line = Vec::new();
        let mut kept = String::new();
        while kept.len() < limits::LINE_BYTES
            && reader.by_ref().take(1 << 20).read_until(b'\n', &mut line)? > 0
        {
            let text = String::from_utf8_lossy(&line);
            if parse_line(&text)?.is_some() {
                kept += &format!("{}\n", text.trim());
            }
            line.clear();
        }
        Ok(kept)
    }

    /// Reads the decoder's list. Lines of other shapes are its log, and are skipped.
    pub fn parse(text: &str) -> Result<Self> {
        let features = text.lines().filter_map(|line| parse_line(line).transpose());
        let list = Self {
            features: features
                .take(limits::DENSE_FEATURES + 1)
                .collect::<Result<_>>()?,
        };
        super::check_dense("", list.features.len())?;
        super::check_layout(&list.layout())?;
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(repeated) = list
            .features
            .iter()
            .find(|feature| !seen.insert(&feature.name))
        {
            refuse!(
                format!("the decoder lists the feature `{}` twice", repeated.name),
                "give each feature its own name in the config"
            );
        }
        Ok(list)
    }

    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        for feature in self.tuned() {
            layout.push(&feature.name, feature.components.iter().flatten().count());
        }
        layout
    }

    pub fn tuned(&self) -> impl Iterator<Item = &DecoderFeature> {
        self.features.iter().filter(|feature| feature.is_tuned())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.features.iter().any(|feature| feature.name == name)
    }

    /// Tells whether this is the name of a sparse value, such as `WT_a~b`, of a feature that is not
    /// tuneable.
    pub fn is_of_fixed_feature(&self, name: &str) -> bool {
        let owns = |feature: &&DecoderFeature| {
            name.strip_prefix(&feature.name)
                .is_some_and(|rest| rest.starts_with('_'))
        };
        self.features
            .iter()
            .filter(owns)
            .max_by_key(|feature| feature.name.len())
            .is_some_and(|owner| owner.is_fixed)
    }

    /// Writes a `Name= v1 v2` line for each tuned feature. `fixed` gives the text of an untuneable
    /// component.
    pub fn weight_lines(
        &self,
        weights: &[f64],
        fixed: impl Fn(&str, usize) -> String,
    ) -> Vec<String> {
        let mut weights = weights.iter();
        let mut lines = Vec::new();
        for feature in self.tuned() {
            let mut values = Vec::new();
            for (index, component) in feature.components.iter().enumerate() {
                if component.is_some()
                    && let Some(weight) = weights.next()
                {
                    values.push(weight.to_string());
                } else {
                    values.push(fixed(&feature.name, index));
                }
            }
            lines.push(format!("{}= {}", feature.name, values.join(" ")));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_stops_at_the_limit() {
        let text = "LM0= 0.5\n".repeat(limits::DENSE_FEATURES + 1) + "LM0= 1e999\n";
        assert!(
            FeatureList::parse(&text)
                .unwrap_err()
                .to_string()
                .contains("more dense features than the limit")
        );
    }

    #[test]
    fn untuneable_components_keep_their_places() {
        let text = "Loading...\nA-b= 1e+06 UNTUNEABLECOMPONENT\nU UNTUNEABLE\nWT=\nT_m= 0.2 \
                    UNTUNEABLECOMPONENT 0.3\n";
        let list = FeatureList::parse(text).unwrap();
        assert_eq!(list.layout().describe(), "A-b, T_m x2");
        assert_eq!(
            list.weight_lines(&[1.0, 2.0, 3.0], |_, _| "x".into()),
            ["A-b= 1 x", "T_m= 2 x 3"]
        );
    }
}
