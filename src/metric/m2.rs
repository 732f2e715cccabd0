//! MaxMatch (Dahlmeier and Ng 2012) is the F-score of a system's corrections, which are cut into
//! edits in the way that agrees best with an annotator. The statistics are the correct, proposed
//! and gold edits, and the source length.

use super::{Measure, Metric, Parameters, Segment, f_score};
use crate::text::edits::Edit;
use crate::util::error::Result;
use crate::util::limits;
use std::cmp::Reverse;
use std::collections::BTreeMap;

struct MaxMatch {
    beta: f64,
    /// One edit may span this many unchanged words.
    unchanged: usize,
    truecase: bool,
}

/// Builds the metric. `beta` and `unchanged` default to the values of the CoNLL-2014 shared task.
pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(MaxMatch {
        beta: parameters.number("beta", 0.5, 0.0..=100.0)?,
        unchanged: parameters.count("unchanged", 2, 0..=20)?,
        truecase: parameters.choice("truecase", &[("false", false), ("true", true)])?,
    }))
}

/// A cell is a point in an alignment, given by how many source words and hypothesis words lie
/// before it.
type LatticeCell = (usize, usize);

struct LatticeStep {
    next: LatticeCell,
    keeps_word: bool,
}

/// A lattice maps each cell to the steps that lead on from it.
type Lattice = BTreeMap<LatticeCell, Vec<LatticeStep>>;

/// Builds the lattice of all cheapest alignments of source and hypothesis, where a substitution
/// costs 2.
fn alignment_lattice(source: &[String], hypothesis: &[String]) -> Lattice {
    let steps_into = |(i, j): LatticeCell| {
        let mut steps = [None; 3];
        if i > 0 {
            steps[0] = Some(((i - 1, j), 1));
        }
        if j > 0 {
            steps[1] = Some(((i, j - 1), 1));
        }
        if i > 0 && j > 0 {
            let cost = if source[i - 1] == hypothesis[j - 1] {
                0
            } else {
                2
            };
            steps[2] = Some(((i - 1, j - 1), cost));
        }
        steps.into_iter().flatten()
    };
    let mut cost = vec![vec![0u32; hypothesis.len() + 1]; source.len() + 1];
    for (i, j) in (0..=source.len()).flat_map(|i| (0..=hypothesis.len()).map(move |j| (i, j))) {
        cost[i][j] = steps_into((i, j))
            .map(|((a, b), step)| cost[a][b] + step)
            .min()
            .unwrap_or(0);
    }
    let mut pending = vec![(source.len(), hypothesis.len())];
    let mut lattice = BTreeMap::from([(pending[0], Vec::new())]);
    while let Some(cell) = pending.pop() {
        for (from, step) in
            steps_into(cell).filter(|&((a, b), step)| cost[a][b] + step == cost[cell.0][cell.1])
        {
            lattice
                .entry(from)
                .or_insert_with(|| {
                    pending.push(from);
                    Vec::new()
                })
                .push(LatticeStep {
                    next: cell,
                    keeps_word: step == 0,
                });
        }
    }
    lattice
}

/// Paths are ranked by their merit. The better path has more gold edits, then fewer steps outside
/// them, and then fewer edits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    correct: usize,
    steps: Reverse<usize>,
    proposed: Reverse<usize>,
}

impl Merit {
    fn plus(self, correct: usize, steps: usize, proposed: usize) -> Self {
        Self {
            correct: self.correct + correct,
            steps: Reverse(self.steps.0 + steps),
            proposed: Reverse(self.proposed.0 + proposed),
        }
    }
}

/// A state says how far a path has got. States are visited in the order of the fields.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct PathState {
    cell: LatticeCell,
    /// If the path is inside an edit that is not gold, this counts the edit's unchanged words so
    /// far.
    open_edit: Option<usize>,
    /// Gold insertions with a lower index than this are used up at this source position, since each
    /// may count only once.
    used: usize,
}

impl MaxMatch {
    fn fold(&self, text: &str) -> String {
        if self.truecase {
            text.to_owned()
        } else {
            text.to_lowercase()
        }
    }

    fn words(&self, text: &str) -> Vec<String> {
        text.split_ascii_whitespace()
            .map(|word| self.fold(word))
            .collect()
    }

    /// Returns how many of the first words spell the correction, if some do. Without `truecase`,
    /// both case and spacing are ignored.
    fn words_spelling(&self, words: &[String], correction: &str) -> Option<usize> {
        let spelling = if self.truecase {
            correction.to_owned()
        } else {
            self.fold(correction).replace(' ', "")
        };
        let mut rest = spelling.as_str();
        let mut count = 0;
        while !rest.is_empty() {
            let separator = if self.truecase && count > 0 { " " } else { "" };
            rest = rest
                .strip_prefix(separator)?
                .strip_prefix(words.get(count)?.as_str())?;
            count += 1;
        }
        Some(count)
    }

    /// Tells whether one edit leads from `start` to `end`.
    fn reaches(&self, lattice: &Lattice, start: LatticeCell, end: LatticeCell) -> bool {
        let mut pending = BTreeMap::from([(start, 0)]);
        while let Some((cell, kept)) = pending.pop_first() {
            if cell == end {
                let changes_something = (cell.0 - start.0).max(cell.1 - start.1) > kept;
                return changes_something;
            }
            for step in &lattice[&cell] {
                let next = step.next;
                let keeps = step.keeps_word;
                if next.0 <= end.0 && next.1 <= end.1 && kept + usize::from(keeps) <= self.unchanged
                {
                    pending.insert(next, kept + usize::from(keeps));
                }
            }
        }
        false
    }

    fn best_path(&self, lattice: &Lattice, hypothesis: &[String], gold: &[Edit]) -> Merit {
        let mut pending = BTreeMap::from([(PathState::default(), Merit::default())]);
        let mut best = None;
        let mut by_start: BTreeMap<usize, Vec<(usize, &Edit)>> = BTreeMap::new();
        for (index, edit) in gold.iter().enumerate() {
            by_start.entry(edit.start).or_default().push((index, edit));
        }
        while let Some((state, merit)) = pending.pop_first() {
            let PathState {
                cell,
                open_edit,
                used,
            } = state;
            let mut offer =
                |next: LatticeCell, open_edit: Option<usize>, used: usize, merit: Merit| {
                    let known = pending
                        .entry(PathState {
                            cell: next,
                            open_edit,
                            used: if next.0 == cell.0 { used } else { 0 },
                        })
                        .or_insert(merit);
                    *known = merit.max(*known);
                };
            for step in &lattice[&cell] {
                let next = step.next;
                let keeps = step.keeps_word;
                if keeps {
                    let still_open = open_edit
                        .map(|kept| kept + 1)
                        .filter(|&kept| kept <= self.unchanged);
                    offer(next, still_open, used, merit.plus(0, 1, 0));
                } else {
                    offer(next, Some(0), used, merit.plus(0, 1, 1));
                    if open_edit.is_some() {
                        offer(next, open_edit, used, merit.plus(0, 1, 0));
                    }
                }
            }
            let starting_here = by_start.get(&cell.0).into_iter().flatten();
            for &(index, edit) in
                starting_here.filter(|(index, edit)| *index >= used || edit.end > cell.0)
            {
                let lengths = edit
                    .corrections
                    .iter()
                    .filter_map(|text| self.words_spelling(&hypothesis[cell.1..], text));
                for next in lengths.map(|words| (edit.end, cell.1 + words)) {
                    if self.reaches(lattice, cell, next) {
                        offer(next, None, index + 1, merit.plus(1, 0, 1));
                    }
                }
            }
            if lattice[&cell].is_empty() {
                best = best.max(Some(merit));
            }
        }
        best.unwrap_or_default()
    }
}

impl Metric for MaxMatch {
    fn width(&self) -> usize {
        4
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(3)
    }

    fn token_limit(&self) -> Option<usize> {
        Some(limits::M2_TOKENS_PER_SENTENCE)
    }

    fn reads_annotations(&self) -> bool {
        true
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        let source = self.words(segment.references[0].text);
        let mut annotators: Vec<&[Edit]> = segment
            .annotation
            .iter()
            .flat_map(|sentence| sentence.edits_by_annotator.values())
            .map(Vec::as_slice)
            .collect();
        if annotators.is_empty() {
            annotators.push(&[]);
        }
        Box::new(move |hypothesis, statistics| {
            let mut hypothesis = self.words(hypothesis.text);
            // The rest of a runaway hypothesis would only lengthen its last insertion.
            hypothesis.truncate(2 * limits::M2_TOKENS_PER_SENTENCE);
            let lattice = alignment_lattice(&source, &hypothesis);
            for (index, gold) in annotators.iter().enumerate() {
                let merit = self.best_path(&lattice, &hypothesis, gold);
                let counts = [merit.correct, merit.proposed.0, gold.len(), source.len()]
                    .map(|count| count as f64);
                if index == 0 || self.corpus(&counts) > self.corpus(statistics) {
                    statistics.copy_from_slice(&counts);
                }
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let share = |total: f64| if total > 0.0 { sums[0] / total } else { 1.0 };
        f_score(share(sums[1]), share(sums[2]), self.beta)
    }
}
