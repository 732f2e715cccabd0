//! Some models translate a sentence differently according to its line number or the sentences
//! before it. This file pads a shard's input so that each sentence keeps its place in the set.

use super::MosesSettings;
use crate::format::config::Config;

/// These features look up a grammar, a table or a reference by the number of the input line. Moses'
/// `-start-translation-id` cannot give a shard the right numbers, since the last two features in
/// this list shift the numbering of their own file by the same amount.
const KEYED_BY_LINE: [&str; 4] = [
    "PhraseDictionaryMemoryPerSentence",
    "PhraseDictionaryALSuffixArray",
    "ConstrainedDecoding",
    "CoveredReferenceFeature",
];
/// These features keep a cache that the markup of earlier sentences has filled.
const CACHES: [&str; 2] = [
    "PhraseDictionaryDynamicCacheBased",
    "DynamicCacheBasedLanguageModel",
];

/// The decoder must see this much of the sentences before those that it is to translate.
#[derive(Clone, Copy, PartialEq)]
pub enum SentenceContext {
    Nothing,
    /// The decoder gets a blank line for each earlier sentence, so that line numbers are kept.
    BlankLines,
    /// The decoder gets the earlier sentences themselves, so shards would gain nothing.
    Sentences,
}

/// Gives the feature lines of the config and all words of the command, since a feature may also be
/// declared with `-feature-add`.
fn feature_lines<'a>(settings: &'a MosesSettings, config: &'a Config) -> Vec<&'a str> {
    [
        config.values("feature"),
        settings.command.iter().map(String::as_str).collect(),
    ]
    .concat()
}

fn kind_among<'a>(lines: &[&'a str], kinds: &[&str]) -> Option<&'a str> {
    lines
        .iter()
        .filter_map(|line| line.split(' ').next())
        .find(|kind| kinds.contains(kind))
}

/// Gives the config's line for the first feature that looks sentences up by line number.
pub fn line_keyed_model<'a>(settings: &'a MosesSettings, config: &'a Config) -> Option<&'a str> {
    feature_lines(settings, config)
        .into_iter()
        .find(|&line| kind_among(&[line], &KEYED_BY_LINE).is_some())
}

impl SentenceContext {
    pub fn of(settings: &MosesSettings, config: &Config, sources: &[String]) -> Self {
        let lines = feature_lines(settings, config);
        let has = |kinds: &[&str]| kind_among(&lines, kinds).is_some();
        // OxLM names its cache files by the line number.
        let is_keyed = has(&KEYED_BY_LINE)
            || lines
                .iter()
                .any(|line| line.contains("persistent-cache=true"));
        // A blank line would end an input of confusion networks, and spoil one of forests.
        let has_networks = sources.iter().any(|source| source.contains('\n'));
        if has(&CACHES) || is_keyed && has_networks {
            Self::Sentences
        } else if is_keyed {
            Self::BlankLines
        } else {
            Self::Nothing
        }
    }

    /// Gives the sentence on each line of a shard's input for these sentences, which must be in
    /// ascending order. A line that is there only as context for later lines is `None`.
    pub fn lines(self, sentences: &[usize]) -> Vec<Option<usize>> {
        if self == Self::Nothing {
            return sentences.iter().copied().map(Some).collect();
        }
        let end = sentences.last().map_or(0, |last| last + 1);
        (0..end)
            .map(|line| sentences.binary_search(&line).ok().and(Some(line)))
            .collect()
    }

    /// Writes the input of a shard that has these lines.
    pub fn text(self, lines: &[Option<usize>], sources: &[String]) -> String {
        let mut text = String::new();
        for (line, sentence) in lines.iter().enumerate() {
            if let Some(sentence) = *sentence {
                text.push_str(&sources[sentence]);
            } else if self == Self::Sentences {
                text.push_str(&sources[line]);
            }
            text.push('\n');
        }
        text
    }
}
