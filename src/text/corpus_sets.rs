//! A corpus may consist of named sets of sentences, one after another. This file joins such sets,
//! takes them apart again, and tells where a sentence came from.

use super::corpus::Corpus;
use super::named_set::NamedSet;
use super::side_data::SideData;
use std::ops::Range;
use std::path::Path;

/// Copies the items of these sentences from a part of a corpus, which may be empty.
fn items_of<T: Clone>(items: &[T], sentences: &Range<usize>) -> Vec<T> {
    items.get(sentences.clone()).unwrap_or_default().to_vec()
}

impl Corpus {
    /// Makes the whole corpus one set of this name. `file` is its first file of references.
    pub fn named(self, name: &str, file: &Path) -> Self {
        let set = NamedSet {
            name: name.to_lowercase(),
            sentences: 0..self.len(),
            file: Some(file.to_owned()),
        };
        Self {
            sets: vec![set],
            blank_tail: 0,
            ..self
        }
    }

    /// Appends the sentences and sets of another corpus. Either both have sources, or neither has.
    pub fn append(&mut self, other: Self) {
        let offset = self.len();
        if !self.raw_sources.is_empty() || !other.raw_sources.is_empty() {
            self.raw_sources = [self.all_raw_sources(), other.all_raw_sources()].concat();
        }
        for set in other.sets {
            self.sets.push(NamedSet {
                sentences: offset + set.sentences.start..offset + set.sentences.end,
                ..set
            });
        }
        self.sources.extend(other.sources);
        self.references.extend(other.references);
        self.annotations.extend(other.annotations);
        self.side.reorderings.extend(other.side.reorderings);
        self.side.trees.extend(other.side.trees);
        self.side.lemma_weights.extend(other.side.lemma_weights);
    }

    /// Copies one of the sets into a corpus of its own.
    pub fn only(&self, set: &NamedSet) -> Self {
        let sentences = &set.sentences;
        Self {
            sources: items_of(&self.sources, sentences),
            raw_sources: items_of(&self.raw_sources, sentences),
            references: items_of(&self.references, sentences),
            annotations: items_of(&self.annotations, sentences),
            side: SideData {
                reorderings: items_of(&self.side.reorderings, sentences),
                trees: items_of(&self.side.trees, sentences),
                lemma_weights: self.side.lemma_weights.clone(),
            },
            sets: vec![NamedSet {
                sentences: 0..sentences.len(),
                ..set.clone()
            }],
            ..Self::default()
        }
    }

    /// Finds the set that a sentence belongs to, if the sets have names.
    pub fn set_of(&self, sentence: usize) -> Option<&NamedSet> {
        self.sets
            .iter()
            .find(|set| set.sentences.contains(&sentence))
    }

    /// Says where a sentence stands in the user's files, as in `line 3` or `line 3 of talks.ref`.
    pub fn describe_line(&self, sentence: usize) -> String {
        let Some(set) = self.set_of(sentence) else {
            return format!("line {}", sentence + 1);
        };
        let line = sentence - set.sentences.start + 1;
        match &set.file {
            Some(file) => format!("line {line} of {}", file.display()),
            None => format!("line {line} of the set `{}`", set.name),
        }
    }

    /// Lists the sets with their sizes, as in `news (400 sentences), talks (200 sentences)`.
    pub fn describe_sets(&self) -> String {
        if self.sets.is_empty() {
            return "one set with no name".to_owned();
        }
        let describe = |set: &NamedSet| format!("{} ({} sentences)", set.name, set.sentences.len());
        Vec::from_iter(self.sets.iter().map(describe)).join(", ")
    }
}
