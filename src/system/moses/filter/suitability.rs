//! Moses' filter script keeps a table's entry if its source is a run of up to ten words of the
//! text. This file tells when those are sure to be all the entries that the decoder would use.

use super::script::is_plain;
use crate::format::config::Config;
use crate::system::moses::{MosesSettings, switches};
use crate::util::error::{InFile, Result};
use crate::util::files;
use std::io::BufRead;
use std::path::{Path, PathBuf};

/// The script drops every phrase of more words than this.
const LONGEST_PHRASE: usize = 10;

/// Gives the values of one of Moses' parameters, from the command or else from the config.
fn values_of<'a>(settings: &'a MosesSettings, config: &'a Config, names: &[&str]) -> Vec<&'a str> {
    for (name, values) in switches(&settings.command) {
        if names.contains(&name) {
            return values.iter().map(String::as_str).collect();
        }
    }
    config.values(names[0])
}

/// Says why the script would drop entries that the decoder needs for these sentences, if it might.
pub fn obstacle_to_filtering(
    settings: &MosesSettings,
    config: &Config,
    sources: &[String],
) -> Option<&'static str> {
    let values = |names: &[&str]| values_of(settings, config, names);
    let is_plain_text = match settings.input_type {
        Some(kind) => kind == 0,
        None => matches!(values(&["inputtype"])[..], [] | ["0"]),
    };
    // The script takes a factor's number for its position in the word.
    let mut factors = values(&["input-factors"]).into_iter().enumerate();
    let has_usual_factors = factors.all(|(position, factor)| factor.parse() == Ok(position))
        && matches!(values(&["factor-delimiter", "fd"])[..], [] | ["|"]);
    if !is_plain_text {
        Some("the input is not plain text")
    } else if !matches!(values(&["search-algorithm"])[..], [] | ["0" | "1"]) {
        Some("the search is not phrase-based")
    } else if !has_usual_factors {
        Some("the filter cannot read the input's factors")
    } else if !values(&["feature-overwrite"]).is_empty() {
        Some("feature-overwrite may change the tables")
    } else if !values(&["xml-brackets", "xb"]).is_empty() {
        Some("the filter cannot read markup in the brackets of xml-brackets")
    } else if sources.iter().any(|source| source.contains('<')) {
        Some("the text has a `<`, which the filter takes for markup")
    } else {
        None
    }
}

/// Gives the value of `path=` in a feature's line.
pub fn path_in(feature: &str) -> Option<&str> {
    feature
        .split_ascii_whitespace()
        .find_map(|word| word.strip_prefix("path="))
}

/// Gives the file of a feature's table, if it is a text table that the script and the decoder would
/// both read. A relative path starts in `folder`.
pub fn text_table(feature: &str, folder: &Path) -> Option<PathBuf> {
    let typed = path_in(feature)?;
    if !is_plain(Path::new(typed)) || !feature.contains(" input-factor=") {
        return None;
    }
    // If a table has several forms, the script and the decoder do not prefer the same one.
    let mut forms = Vec::new();
    for suffix in ["", ".gz", ".minlexr", ".binlexr.idx"] {
        if folder.join(format!("{typed}{suffix}")).is_file() {
            forms.push(suffix);
        }
    }
    match (feature.split(' ').next()?, &forms[..]) {
        ("PhraseDictionaryMemory", [suffix @ ""])
        | ("LexicalReordering", [suffix @ ("" | ".gz")]) => {
            Some(folder.join(format!("{typed}{suffix}")))
        }
        _ => None,
    }
}

/// Tells whether the script would find this entry in a text that has its source words. It compares
/// the source with the text's words as they are joined by single spaces.
fn can_be_found(entry: &[u8]) -> bool {
    let Some(end) = entry.windows(5).position(|bytes| bytes == b" ||| ") else {
        return false;
    };
    let mut words = entry[..end].split(|&byte| byte == b' ');
    let is_word = |word: &[u8]| !word.is_empty() && !word.contains(&b'\t');
    words.clone().count() <= LONGEST_PHRASE && words.all(is_word)
}

/// Reads a table, and tells whether the script could find every one of its entries.
pub fn has_findable_entries(table: &Path) -> Result<bool> {
    for entry in files::open(table)?.split(b'\n') {
        if !can_be_found(&entry.in_file(table)?) {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_short_and_evenly_spaced_phrases_can_be_found() {
        assert!(can_be_found(b"a b c d e f g h i j ||| x ||| 0.5"));
        assert!(!can_be_found(b"a b c d e f g h i j k ||| x ||| 0.5"));
        assert!(!can_be_found(b"a  b ||| x ||| 0.5"));
        assert!(!can_be_found(b"a\tb ||| x ||| 0.5"));
        assert!(!can_be_found(b"a|||x|||0.5"));
    }
}
