//! This file scores candidates against pseudo-references one pair at a time, which serves any
//! metric.

use super::support::Support;
use crate::data::nbest::Hypothesis;
use crate::metric::Scorer;
use crate::text::corpus::Corpus;
use crate::text::first_bytes;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// This many pairs are scored at a time, so that their statistics take only a few megabytes.
const PAIRS_AT_A_TIME: usize = 1 << 15;

/// In one sentence, each of these candidates is to be scored against each of these
/// pseudo-references. Both are indices into the texts of the sentence's support.
#[derive(Default)]
pub struct WantedPairs {
    pub candidates: Vec<usize>,
    pub references: Vec<usize>,
}

/// Scores the wanted pairs of each sentence. `take` gets the index of a sentence, that of a
/// pseudo-reference, and the wanted candidates' scores against it.
pub fn score(
    scorer: &mut Scorer,
    sentences: &[Support],
    wanted: &[WantedPairs],
    mut take: impl FnMut(usize, usize, Vec<f64>),
) -> Result<()> {
    let mut members = scorer.metrics.members().iter();
    let has_limit = members.any(|member| member.metric.token_limit().is_some());
    let mut max_bytes = vec![usize::MAX; sentences.len()];
    let mut references = Vec::new();
    let mut most_candidates = 1;
    let mut total = 0;
    for (at, pairs) in wanted.iter().enumerate() {
        if has_limit {
            max_bytes[at] = sentences[at].runaway_bytes();
        }
        references.extend(pairs.references.iter().map(|&place| (at, place)));
        most_candidates = most_candidates.max(pairs.candidates.len());
        total += pairs.candidates.len() * pairs.references.len();
    }
    let progress = Progress::new("consensus", total, "pairs");
    for references in references.chunks(PAIRS_AT_A_TIME.div_ceil(most_candidates)) {
        let mut corpus = Corpus::default();
        let mut hypotheses = Vec::<Vec<Hypothesis>>::new();
        for &(at, place) in references {
            let texts = &sentences[at].texts;
            let reference = first_bytes(&texts[place], max_bytes[at]);
            corpus.sources.push(sentences[at].source.to_owned());
            corpus.references.push(vec![reference.to_owned()]);
            let candidates = wanted[at].candidates.iter();
            hypotheses.push(candidates.map(|&own| texts[own].as_ref().into()).collect());
        }
        let scores = scorer.score_against(corpus, &hypotheses)?;
        progress.advance(scores.iter().map(Vec::len).sum());
        for (&(at, place), scores) in references.iter().zip(scores) {
            take(at, place, scores);
        }
    }
    Ok(())
}

/// Gives each text's sum of scores over its wanted pairs, in which each score counts by its
/// pseudo-reference's share.
pub fn weighted_sums(
    scorer: &mut Scorer,
    sentences: &[Support],
    wanted: &[WantedPairs],
) -> Result<Vec<Vec<f64>>> {
    let mut sums: Vec<Vec<f64>> = sentences
        .iter()
        .map(|sentence| vec![0.0; sentence.texts.len()])
        .collect();
    score(scorer, sentences, wanted, |at, reference, scores| {
        let share = sentences[at].shares[reference];
        for (&candidate, score) in wanted[at].candidates.iter().zip(scores) {
            sums[at][candidate] += share * score;
        }
    })?;
    Ok(sums)
}
