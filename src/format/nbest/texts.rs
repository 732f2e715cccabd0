//! Commands that only score a list read its texts through these functions, and skip its features.

use super::coverage::{check_complete, warn_of_missing};
use super::whole::read_in_order;
use super::{ExpectedList, ListFile};
use crate::data::nbest::NbestList;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use std::path::Path;

/// Reads the texts of a list and its `listed` metrics, without the features. If the references end
/// in blank lines, those that the list reaches become sentences of the corpus.
pub fn read_texts(path: &Path, corpus: &mut Corpus, listed: &[String]) -> Result<ListFile> {
    let sentences = Some(corpus.len() + corpus.blank_tail);
    let structure = corpus.side.has_structure();
    let expected = ExpectedList {
        sentences,
        listed,
        structure,
        text_only: true,
        ..ExpectedList::default()
    };
    let mut file = read_in_order(path, expected)?;
    file.extend(corpus).in_file(path)?;
    file.order_like(corpus).in_file(path)?;
    Ok(file)
}

/// Reads a translation of each sentence, from a plain file or from the first entries of a list. An
/// entry's alignments and tree follow its text.
pub fn read_translations(
    path: &Path,
    is_list: bool,
    corpus: &mut Corpus,
    reference: &Path,
) -> Result<Vec<String>> {
    if !is_list {
        return corpus.read_translations(path, reference);
    }
    Ok(read_firsts(path, corpus, &[])?
        .first_best()
        .map(|hypothesis| [hypothesis.text, hypothesis.structure].concat())
        .collect())
}

/// Reads a list as `read_texts` does, and keeps only each sentence's first entry.
pub fn read_firsts(path: &Path, corpus: &mut Corpus, listed: &[String]) -> Result<NbestList> {
    let mut list = read_texts(path, corpus, listed)?.list;
    let missing = check_complete(&mut list, corpus.len(), |_| false).in_file(path)?;
    warn_of_missing(&missing);
    Ok(list.firsts())
}
