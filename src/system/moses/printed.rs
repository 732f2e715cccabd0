//! Under MBR, the translations that Moses prints are not the first entries of its lists. This file
//! gives the printed ones.

use super::MosesSettings;
use crate::data::nbest::NbestList;
use crate::format::config::Config;
use crate::format::nbest::without_segment_markers;
use crate::system::shard_files::printed_translations;
use crate::util::error::{Result, refuse};

/// These are the switches of MBR and of consensus decoding, each with the section that a config has
/// for it.
const DECISION_RULES: [(&str, &str); 2] =
    [("mbr", "minimum-bayes-risk"), ("con", "consensus-decoding")];

impl MosesSettings {
    pub fn uses_mbr(&self, config: &Config) -> bool {
        DECISION_RULES
            .iter()
            .any(|(short, long)| self.is_switched_on(short, long, config))
    }
}

/// Gives a list with the printed translation of each sentence, unless those are the first entries
/// of `list`. `printed` has each decoded sentence with its line, if the output had a line for each.
pub fn translations(
    settings: &MosesSettings,
    uses_mbr: bool,
    list: &NbestList,
    printed: Option<Vec<(usize, String)>>,
) -> Result<Option<NbestList>> {
    let Some(printed) = printed else {
        if uses_mbr {
            refuse!(
                "under MBR the translations are what the decoder prints, and it did not print one \
                 line for each sentence",
                "have it write nothing else to standard output, or tune without -mbr"
            );
        }
        return Ok(None);
    };
    let (sentences, mut lines): (Vec<usize>, Vec<String>) = printed.into_iter().unzip();
    if let Some(transform) = &settings.drop_in.transform {
        let texts: Vec<String> = lines
            .iter()
            .map(|line| without_segment_markers(line).into_owned())
            .collect();
        lines = transform.change(&texts, &settings.folder)?;
    }
    printed_translations(list, &sentences, &lines, uses_mbr)
}
