//! Printing each sentence's best hypothesis under learned weights, as the list streams by.

use super::features::{self, BuiltInFeature, Features};
use crate::data::nbest::Candidates;
use crate::format::named_weights::NamedWeights;
use crate::format::nbest::{self, Expected, Parser, Part};
use crate::text::preparation::{Preparation, Subwords};
use crate::text::squeeze;
use crate::text::suitability::HABIT;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files::Blocks;
use crate::util::logging::warn_once;
use crate::util::names::Choice;
use indexmap::IndexSet;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

type Lines = Box<dyn Iterator<Item = Result<String>>>;

struct Chooser<'a> {
    weights: &'a NamedWeights,
    sources: Option<Lines>,
    source: String,
    preparation: &'a Preparation,
    /// The number of sentences begun, and the best of the last so far.
    begun: usize,
    best: Option<(f64, String)>,
    missing: Vec<usize>,
    /// The learned features that the list has not shown yet.
    unseen: IndexSet<&'a String>,
    /// For each kind of subword mark, the printed sentences that have it.
    with_subwords: Vec<usize>,
}

/// The weights for the columns and the sparse names of one part of the list.
struct PartWeights<'a> {
    features: Features<'a>,
    dense: Vec<f64>,
    sparse: Vec<f64>,
}

impl Chooser<'_> {
    fn weights_of(&mut self, names: &[String]) -> Vec<f64> {
        let weight = |name: &String| {
            self.unseen.shift_remove(name);
            self.weights.dense.get(name).or(self.weights.sparse.get(name)).copied().unwrap_or(0.0)
        };
        names.iter().map(weight).collect()
    }

    fn finish_sentence(&mut self, out: &mut dyn Write) -> Result<()> {
        if self.begun > 0 {
            self.missing.extend(self.best.is_none().then_some(self.begun - 1));
            let (_, mut text) = self.best.take().unwrap_or_default();
            if let Some(subwords) = self.preparation.detokenize {
                text = subwords.join(&squeeze(&text));
            }
            if text.contains(['\n', '\r']) {
                warn_once("line breaks", || {
                    format!(
                        "line breaks in a text are printed as spaces, so that each sentence keeps one line; the first is in id {}",
                        self.begun - 1
                    )
                });
                text = text.replace("\r\n", " ").replace(['\n', '\r'], " ");
            }
            self.with_subwords
                .iter_mut()
                .zip(Subwords::ALL)
                .for_each(|(count, kind)| *count += usize::from(kind.are_in(&text)));
            writeln!(out, "{text}")?;
        }
        Ok(())
    }

    /// Ids must not fall from one call to the next.
    fn take(&mut self, id: usize, candidates: &Candidates, weights: &PartWeights, out: &mut dyn Write) -> Result<()> {
        while self.begun <= id {
            self.finish_sentence(out)?;
            self.begun += 1;
            match self.sources.as_mut().map(Iterator::next) {
                Some(None) => {
                    refuse!("the source has no line for sentence {}", self.begun - 1; "give the source that the list was made from")
                }
                line => self.source = line.flatten().transpose()?.unwrap_or_default(),
            }
        }
        let best = weights.features.compute(candidates, &self.source).best(&weights.dense, &weights.sparse);
        if let Some((row, score)) = best.filter(|(_, score)| self.best.as_ref().is_none_or(|(best, _)| score > best)) {
            self.best = Some((score, candidates.get(row).text.to_owned()));
        }
        Ok(())
    }

    fn describe_unseen(&self) -> String {
        self.unseen.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

/// These are dense features in all but form. Other sparse names may well be new in each list.
fn names_on_every_line(part: &Part) -> impl Iterator<Item = &String> {
    let (mut lines_with, mut lines) = (vec![0; part.sparse_names.len()], 0);
    for entry in part.runs.iter().flat_map(|(_, candidates)| candidates.iter()) {
        lines += 1;
        entry.sparse.iter().for_each(|&(number, _)| lines_with[number as usize] += 1);
    }
    part.sparse_names.iter().zip(lines_with).filter(move |&(_, count)| count >= lines).map(|(name, _)| name)
}

fn lines_of(path: &Path) -> Result<Lines> {
    let split = |block: Result<crate::util::files::Block>| match block {
        Ok(block) => block.text.lines().map(|line| Ok(line.to_owned())).collect(),
        Err(error) => vec![Err(error)],
    };
    Ok(Box::new(Blocks::open(path)?.flat_map(split)))
}

pub fn apply(
    weights: &NamedWeights,
    list: &Path,
    source: Option<&Path>,
    preparation: &Preparation,
    out: &mut dyn Write,
) -> Result<()> {
    let added: Vec<BuiltInFeature> = BuiltInFeature::ALL
        .iter()
        .copied()
        .filter(|feature| weights.dense.contains_key(&feature.feature_name()))
        .collect();
    features::check_source(&added, source.is_some())?;
    let unseen =
        weights.dense.keys().filter(|name| added.iter().all(|feature| feature.feature_name() != **name)).collect();
    let sources = source.map(lines_of).transpose()?;
    let mut chooser = Chooser {
        weights,
        sources,
        source: String::new(),
        preparation,
        begun: 0,
        best: None,
        missing: Vec::new(),
        unseen,
        with_subwords: vec![0; Subwords::ALL.len()],
    };
    let (mut parser, expected) = (None, chooser.unseen.len());
    // A list that is out of order by nature is held until its end.
    let mut held = Vec::new();
    for block in Blocks::open(list)? {
        let block = block?;
        let is_first = parser.is_none();
        if is_first {
            parser = Parser::for_block(&block, Expected { verbatim: true, ..Expected::default() }).in_file(list)?;
        }
        let Some(parser) = &parser else { continue };
        let part = parser.parse(&block).in_file(list)?;
        let features = Features::new(&parser.layout(), &added);
        let (dense, sparse) =
            (chooser.weights_of(&features.layout.short_names()), chooser.weights_of(&part.sparse_names));
        let may_be_absent = parser.names_every_value() && chooser.unseen.len() < expected;
        if is_first && !chooser.unseen.is_empty() && !may_be_absent {
            let problem =
                format!("the list lacks features that the weights were learned on: {}", chooser.describe_unseen());
            return Err(Error::new(problem).in_file(list).remedy("make it in the same way as the development list"));
        }
        // Values without names are known by position alone.
        let mut unweighted = if is_first { features.layout.short_names() } else { Vec::new() };
        unweighted.retain(|name| !weights.dense.contains_key(name));
        let lacks_position = !unweighted.is_empty() && parser.layout().groups.iter().any(|group| group.name.is_empty());
        if is_first {
            let has_weight = |name: &&String| weights.dense.contains_key(*name) || weights.sparse.contains_key(*name);
            unweighted.extend(names_on_every_line(&part).filter(|name| !has_weight(name)).cloned());
        }
        if lacks_position {
            let problem = "the list has more unlabelled features than the weights were learned on";
            return Err(Error::new(problem).in_file(list).remedy("make it in the same way as the development list"));
        } else if !unweighted.is_empty() {
            log::warn!("these features of the list have no learned weight, and are ignored: {}", unweighted.join(", "));
        }
        let part_weights = Rc::new(PartWeights { features, dense, sparse });
        for (id, candidates) in part.runs {
            match parser.sort_command() {
                Some(command) if id + 1 < chooser.begun => {
                    let problem = format!(
                        "sentence {id} comes after sentence {}, so the output so far is not to be used",
                        chooser.begun - 1
                    );
                    let remedy =
                        format!("--apply streams, and needs the ids in order: pass the list through `{command}`");
                    return Err(Error::new(problem).in_file(list).remedy(remedy));
                }
                Some(_) => chooser.take(id, &candidates, &part_weights, out).in_file(list)?,
                None => held.push((id, candidates, part_weights.clone())),
            }
        }
    }
    held.sort_by_key(|(id, ..)| *id);
    held.iter().try_for_each(|(id, candidates, weights)| chooser.take(*id, candidates, weights, out)).in_file(list)?;
    if parser.is_none() {
        return Err(Error::new("the n-best list is empty").in_file(list).remedy("check the program that wrote it"));
    }
    chooser.finish_sentence(out)?;
    if chooser.sources.take().into_iter().flatten().any(|line| line.is_ok_and(|line| !line.trim().is_empty())) {
        refuse!("{} stops after {} sentences, before the source does", list.display(), chooser.begun; "check that the list is whole");
    }
    nbest::warn_of_missing(&chooser.missing);
    for (kind, &count) in Subwords::ALL.iter().zip(&chooser.with_subwords) {
        if count > 0 && HABIT * count >= chooser.begun {
            log::warn!("the translations hold subword marks; join the pieces with `--detokenize {}`", kind.name());
        }
    }
    if !chooser.unseen.is_empty() {
        log::warn!("the list never has these learned features, which so counted as 0: {}", chooser.describe_unseen());
    }
    Ok(())
}
