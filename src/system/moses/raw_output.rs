//! The output files of a decode of the whole set, put together as one serial run would have written
//! them.

use crate::exec::attempt::Attempt;
use crate::util::error::{InFile, Result};
use crate::util::files;
use std::io::{BufRead, Write};

/// Each shard's successful attempt, with the sentence on each line of its input; `None` is padding.
pub struct RawOutput(pub(super) Vec<(Attempt, Vec<Option<usize>>)>);

impl RawOutput {
    /// Writes lists of the given kinds (`nbest`, `samples`), renumbered and grouped by sentence.
    pub fn write_lists(&self, kinds: &[&str], out: &mut dyn Write) -> Result<()> {
        let mut by_sentence = vec![
            String::new();
            self.0
                .iter()
                .map(|(_, sentences)| sentences.iter().flatten().count())
                .sum()
        ];
        for kind in kinds {
            for (attempt, sentences) in &self.0 {
                files::Blocks::open_lossy(&attempt.file(kind))?.for_each_line(|_, line| {
                    let numbered = line.split_once("|||").and_then(|(id, rest)| {
                        Some(((*sentences.get(id.trim().parse::<usize>().ok()?)?)?, rest))
                    });
                    numbered.inspect(|&(id, rest)| {
                        by_sentence[id].extend([&id.to_string(), " |||", rest, "\n"])
                    });
                    Ok(())
                })?;
            }
        }
        Ok(by_sentence
            .iter()
            .try_for_each(|lines| out.write_all(lines.as_bytes()))?)
    }

    /// Writes what the decoder printed: one line for each sentence.
    pub fn write_translations(&self, out: &mut dyn Write) -> Result<()> {
        if let [(attempt, _)] = &self.0[..] {
            return Ok(std::io::copy(&mut files::open(&attempt.file("out"))?, out).map(drop)?);
        }
        let mut lines = std::collections::BTreeMap::new();
        for (attempt, sentences) in &self.0 {
            let printed = files::open(&attempt.file("out"))?
                .split(b'\n')
                .chain(std::iter::repeat_with(|| Ok(Vec::new())));
            lines.extend(
                sentences
                    .iter()
                    .zip(printed)
                    .filter(|(sentence, _)| sentence.is_some()),
            );
        }
        Ok(lines
            .into_values()
            .try_for_each(|line| out.write_all(&line?).and_then(|()| out.write_all(b"\n")))?)
    }

    pub fn write_logs(&self, out: &mut dyn Write) -> Result<()> {
        self.0.iter().try_for_each(|(attempt, _)| {
            std::io::copy(&mut files::open(&attempt.file("log"))?, out)
                .map(drop)
                .in_file(attempt.file("log"))
        })
    }
}
