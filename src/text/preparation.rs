//! This file prepares hypotheses and references for scoring.

pub use super::subwords::Subwords;

use super::{Tokenizer, tokenizer};
use crate::util::error::{Result, excerpt, refuse};
use crate::util::names::Choice;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use unicode_normalization::UnicodeNormalization;

/// A preparation lists the steps that are applied to a text. They run in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preparation {
    /// Subwords are joined in hypotheses only.
    pub detokenize: Option<Subwords>,
    /// The filter is a bash command that answers each line with one line.
    pub filter: Option<String>,
    /// These `|`-separated factors of each token are kept. If none is named, all are kept.
    pub factors: Vec<usize>,
    /// If this is set, the text is brought to Unicode's normal form C.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compose: bool,
    pub lowercase: bool,
    /// This names the external tokeniser, if one is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_tokenizer: Option<String>,
    pub tokenize: Tokenizer,
}

impl Preparation {
    /// Chooses a built-in tokeniser, or else the external one of this name, whose output is split
    /// at any space.
    pub fn set_tokenizer(&mut self, name: &str) {
        let built_in = Tokenizer::ALL
            .iter()
            .copied()
            .find(|tokenizer| tokenizer.name() == name);
        self.tokenize = built_in.unwrap_or(Tokenizer::Space);
        self.external_tokenizer = match built_in {
            Some(_) => None,
            None => Some(name.to_owned()),
        };
    }

    pub fn tokenizer_name(&self) -> &str {
        self.external_tokenizer
            .as_deref()
            .unwrap_or(self.tokenize.name())
    }

    pub fn join_subwords<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.detokenize
            .map_or(text.into(), |subwords| subwords.join(text).into())
    }

    pub fn normalises(&self) -> bool {
        self.lowercase || self.compose || !self.factors.is_empty()
    }

    /// Applies `factors`, `compose` and `lowercase`.
    pub fn normalise<'a>(&self, mut text: Cow<'a, str>) -> Result<Cow<'a, str>> {
        if !self.factors.is_empty() {
            let words: Result<Vec<String>> = text
                .split_ascii_whitespace()
                .map(|word| self.keep_factors(word))
                .collect();
            text = words?.join(" ").into();
        }
        if self.compose {
            text = text.nfc().collect::<String>().into();
        }
        Ok(if self.lowercase {
            text.to_lowercase().into()
        } else {
            text
        })
    }

    fn keep_factors(&self, word: &str) -> Result<String> {
        let factors: Vec<&str> = word.split('|').collect();
        let kept: Option<Vec<&str>> = self
            .factors
            .iter()
            .map(|&index| factors.get(index).copied())
            .collect();
        let Some(kept) = kept else {
            refuse!(
                format!(
                    "the token `{}` has {} factors, too few for --factors",
                    excerpt(word),
                    factors.len()
                ),
                "factors count from 0, and hypotheses and references must both have them"
            )
        };
        Ok(kept.join("|"))
    }

    pub fn split_words<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.tokenize {
            Tokenizer::None => text.into(),
            other => tokenizer::tokenize(other, text).into(),
        }
    }

    pub fn signature(&self) -> String {
        let mut parts = vec![
            format!("case:{}", if self.lowercase { "lc" } else { "mixed" }),
            format!("tok:{}", self.tokenizer_name()),
        ];
        if let Some(subwords) = self.detokenize {
            parts.push(format!("detok:{}", subwords.name()));
        }
        if self.compose {
            parts.push("unicode:nfc".to_owned());
        }
        if !self.factors.is_empty() {
            parts.push(format!("factors:{:?}", self.factors));
        }
        if let Some(command) = &self.filter {
            parts.push(format!("filter:{}", crate::util::secrets::masked(command)));
        }
        parts.join("|")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn factors_are_picked_before_case_is_folded() {
        let preparation = Preparation {
            factors: vec![0, 2],
            lowercase: true,
            ..Preparation::default()
        };
        assert_eq!(
            preparation.normalise("Ä|x|N b|y|V".into()).unwrap(),
            "ä|n b|v"
        );
        assert!(preparation.normalise("a|x".into()).is_err());
    }
}
