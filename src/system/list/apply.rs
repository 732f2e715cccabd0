//! Printing each sentence's best hypothesis under learned weights, as the list streams by.

use super::features::{self, BuiltInFeature, Features};
use crate::format::named_weights::NamedWeights;
use crate::format::nbest::{self, Expected, Parser, Part};
use crate::text::preparation::Preparation;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files::Blocks;
use crate::util::names::Choice;
use indexmap::IndexSet;
use std::io::Write;
use std::path::Path;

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
            writeln!(out, "{}", self.preparation.join_subwords(&self.best.take().unwrap_or_default().1))?;
        }
        Ok(())
    }

    fn take(
        &mut self,
        part: &Part,
        features: &Features,
        dense: &[f64],
        sparse: &[f64],
        out: &mut dyn Write,
    ) -> Result<()> {
        for (id, candidates) in &part.runs {
            if id + 1 < self.begun {
                refuse!("sentence {id} comes after sentence {}, so the output so far is not to be used", self.begun - 1;
                    "--apply streams, and needs the ids in order: pass the list through `sort -s -n -k1,1`");
            }
            while self.begun <= *id {
                self.finish_sentence(out)?;
                self.begun += 1;
                match self.sources.as_mut().map(Iterator::next) {
                    Some(None) => {
                        refuse!("the source has no line for sentence {}", self.begun - 1; "give the source that the list was made from")
                    }
                    line => self.source = line.flatten().transpose()?.unwrap_or_default(),
                }
            }
            let best = features.compute(candidates, &self.source).best(dense, sparse);
            if let Some((row, score)) =
                best.filter(|(_, score)| self.best.as_ref().is_none_or(|(best, _)| score > best))
            {
                self.best = Some((score, candidates.get(row).text.to_owned()));
            }
        }
        Ok(())
    }

    fn describe_unseen(&self) -> String {
        self.unseen.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
    }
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
    };
    let (mut parser, expected) = (None, chooser.unseen.len());
    for block in Blocks::open(list)? {
        let block = block?;
        let is_first = parser.is_none();
        if is_first {
            parser = Parser::for_block(&block, Expected::default()).in_file(list)?;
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
        let mut unweighted = features.layout.short_names();
        unweighted.retain(|name| is_first && !weights.dense.contains_key(name));
        if !unweighted.is_empty() && parser.layout().groups.iter().any(|group| group.name.is_empty()) {
            let problem = "the list has more unlabelled features than the weights were learned on";
            return Err(Error::new(problem).in_file(list).remedy("make it in the same way as the development list"));
        } else if !unweighted.is_empty() {
            log::warn!("these features of the list have no learned weight, and are ignored: {}", unweighted.join(", "));
        }
        chooser.take(&part, &features, &dense, &sparse, out).in_file(list)?;
    }
    if parser.is_none() {
        return Err(Error::new("the n-best list is empty").in_file(list).remedy("check the program that wrote it"));
    }
    chooser.finish_sentence(out)?;
    if chooser.sources.take().into_iter().flatten().any(|line| line.is_ok_and(|line| !line.trim().is_empty())) {
        refuse!("{} stops after {} sentences, before the source does", list.display(), chooser.begun; "check that the list is whole");
    }
    nbest::warn_of_missing(&chooser.missing);
    if !chooser.unseen.is_empty() {
        log::warn!("the list never has these learned features, which so counted as 0: {}", chooser.describe_unseen());
    }
    Ok(())
}
