//! A transform changes the text of every hypothesis as it leaves the decoder.

use crate::exec::process;
use crate::format::nbest::without_segment_markers;
use crate::text::preparation::Subwords;
use crate::util::error::Result;
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transform {
    Subwords(Subwords),
    Command(String),
}

impl Transform {
    /// Transforms these texts. A command runs in `folder`.
    pub fn change(&self, texts: &[impl AsRef<str>], folder: &Path) -> Result<Vec<String>> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        match self {
            Self::Subwords(subwords) => Ok(texts.iter().map(|text| subwords.join(text)).collect()),
            Self::Command(command) => process::filter_lines(command, folder, &texts),
        }
    }

    /// Copies a list, changing its text column only.
    pub fn apply(&self, from: &Path, to: &Path, folder: &Path) -> Result<()> {
        let list = files::Blocks::open_lossy(from)?.into_text()?;
        let lines: Vec<Vec<&str>> = list
            .lines()
            .map(|line| line.splitn(3, "|||").collect())
            .collect();
        let texts: Vec<_> = lines
            .iter()
            .map(|columns| without_segment_markers(columns.get(1).unwrap_or(&"")))
            .collect();
        let changed = self.change(&texts, folder)?;
        let rebuilt = lines
            .iter()
            .zip(changed)
            .map(|(columns, text)| match columns[..] {
                [id, _, rest] => format!("{id}||| {text} |||{rest}"),
                _ => columns.join("|||"),
            });
        files::write_lines(to, rebuilt)
    }
}
