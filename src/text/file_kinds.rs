//! This module recognises files that were given as plain text, but hold a list, markup or
//! annotations.

use crate::util::error::{Result, refuse};
use std::path::Path;

/// Tells whether the file's name says that it is plain text, whatever format its sentences
/// resemble.
pub fn is_declared_plain(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "plain")
}

/// Tells whether the line is a JSON object with one of these keys.
fn is_json_with(line: &str, keys: &[&str]) -> bool {
    let has_key = |record: serde_json::Value| keys.iter().any(|key| record.get(key).is_some());
    line.starts_with('{') && serde_json::from_str(line).is_ok_and(has_key)
}

/// Tells whether these are the lines of a list in the format of Moses, fairseq or Sockeye, or in
/// JSON Lines.
pub fn is_nbest_list(lines: &[String]) -> bool {
    let is_number = |text: &str| text.trim().parse::<f64>().is_ok();
    let is_fairseq = |line: &String| {
        let rest = line.strip_prefix("H-").or(line.strip_prefix("D-"));
        rest.is_some_and(|rest| {
            rest.split(' ')
                .take(2)
                .filter(|word| is_number(word))
                .count()
                == 2
        })
    };
    let is_entry = |line: &String| {
        line.split_once("|||")
            .is_some_and(|(id, _)| id.trim().parse::<usize>().is_ok())
            || is_json_with(line, &["text", "translation", "translations"])
                && is_json_with(line, &["id", "sentence_id", "scores"])
    };
    // fairseq's log comes first, and a hypothesis is at least every eighth line after it.
    lines.first().is_some_and(is_entry)
        || 20 * lines.iter().filter(|line| is_fairseq(line)).count() > lines.len()
}

pub fn check_is_plain(lines: &[String]) -> Result<()> {
    let keys = ["text", "translation", "ref", "reference", "references"];
    if is_nbest_list(lines) || lines.first().is_some_and(|line| is_json_with(line, &keys)) {
        refuse!(
            "this is an n-best list or JSON Lines, but references are plain text",
            "give one sentence on each line, with nothing around it; if these are the sentences, \
             end the file's name in .plain"
        );
    }
    let first = lines
        .iter()
        .find(|line| !line.is_empty())
        .map_or(String::new(), |line| line.to_lowercase());
    let tags = [
        "<refset", "<?xml", "<mteval", "<doc ", "<seg ", "<seg>", "<srcset", "<tstset",
    ];
    if tags.iter().any(|tag| first.starts_with(tag)) {
        refuse!(
            "this is an SGML or XML file, but the metrics read plain text",
            "extract the segments, one on each line"
        );
    }
    if first.starts_with("s ")
        && lines
            .iter()
            .any(|line| line.starts_with("A ") && line.contains("|||"))
    {
        refuse!(
            "this is an M2 annotation file, but the metrics read plain text",
            "use the m2 metric (--sctype M2SCORER), or give corrected sentences"
        );
    }
    Ok(())
}
