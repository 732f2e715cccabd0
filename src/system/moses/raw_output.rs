//! This file puts the shards' output files together, as one serial decode of the whole set would
//! have written them.

use crate::exec::attempt::Attempt;
use crate::util::error::{InFile, Result};
use crate::util::files;
use std::io::{BufRead, Write};

/// This holds each shard's successful attempt, with the number of the sentence on each line of its
/// input. A line that is there only as context has `None`.
pub struct RawOutput(pub(super) Vec<(Attempt, Vec<Option<usize>>)>);

/// Gives the sentence that a line of a shard's list belongs to, and the line after its id.
fn split_id<'a>(line: &'a str, sentences: &[Option<usize>]) -> Option<(usize, &'a str)> {
    let (id, rest) = line.split_once("|||")?;
    let input_line: usize = id.trim().parse().ok()?;
    let sentence = sentences.get(input_line).copied().flatten()?;
    Some((sentence, rest))
}

impl RawOutput {
    /// Writes lists of the given kinds (`nbest`, `samples`), renumbered and grouped by sentence.
    pub fn write_lists(&self, kinds: &[&str], out: &mut dyn Write) -> Result<()> {
        let sentences = self.0.iter().flat_map(|(_, lines)| lines).flatten();
        let mut by_sentence = vec![String::new(); sentences.count()];
        for kind in kinds {
            for (attempt, sentences) in &self.0 {
                files::Blocks::open_lossy(&attempt.file(kind))?.for_each_line(|_, line| {
                    if let Some((id, rest)) = split_id(line, sentences) {
                        by_sentence[id].extend([&id.to_string(), " |||", rest, "\n"]);
                    }
                    Ok(())
                })?;
            }
        }
        for lines in &by_sentence {
            out.write_all(lines.as_bytes())?;
        }
        Ok(())
    }

    /// Writes what the decoder printed, with one line for each sentence.
    pub fn write_translations(&self, out: &mut dyn Write) -> Result<()> {
        if let [(attempt, _)] = &self.0[..] {
            std::io::copy(&mut files::open(&attempt.file("out"))?, out)?;
            return Ok(());
        }
        let mut by_sentence = std::collections::BTreeMap::new();
        for (attempt, sentences) in &self.0 {
            let mut printed = files::open(&attempt.file("out"))?.split(b'\n');
            for sentence in sentences {
                let line = printed.next().unwrap_or(Ok(Vec::new()))?;
                if let Some(sentence) = sentence {
                    by_sentence.insert(sentence, line);
                }
            }
        }
        for line in by_sentence.values() {
            out.write_all(line)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }

    pub fn write_logs(&self, out: &mut dyn Write) -> Result<()> {
        for (attempt, _) in &self.0 {
            let log = attempt.file("log");
            std::io::copy(&mut files::open(&log)?, out).in_file(&log)?;
        }
        Ok(())
    }
}
