//! A data set is a pair of `features.dat` and `scores.dat`. It is made from an n-best list or
//! merged from files, and can be turned into a pool.

use super::columns::MosesColumns;
use super::scorer_type::ScorerType;
use crate::data::features::{Group, Layout};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::data::{DataBlock, DataFile, DataKind};
use crate::metric::MetricSet;
use crate::pool::Pool;
use crate::util::error::{Error, Result, refuse};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};

/// Row i of a block of features belongs to row i of its block of scores.
#[derive(Default)]
pub struct DataSet {
    pub features: DataFile,
    pub scores: DataFile,
}

impl DataSet {
    /// Makes the data set of an n-best list. `statistic(sentence, hypothesis, column)` gives pmo's
    /// statistics.
    pub fn of_list(
        list: &NbestList,
        columns: &MosesColumns,
        labels: Vec<String>,
        statistic: impl Fn(usize, usize, usize) -> f32 + Sync,
    ) -> Self {
        let blocks = |(id, candidates): (usize, &Candidates)| {
            let mut features = DataBlock {
                id,
                ..DataBlock::default()
            };
            let mut scores = DataBlock {
                id,
                rows: candidates.len(),
                ..DataBlock::default()
            };
            for (row, entry) in candidates.iter().enumerate() {
                let present = entry.sparse.iter().filter(|(_, value)| *value != 0.0);
                features.push(entry.dense.iter().copied(), present.copied());
                columns.to_moses(|column| statistic(id, row, column), &mut scores.values);
            }
            (features, scores)
        };
        let (features, scores) = list
            .sentences
            .par_iter()
            .enumerate()
            .filter(|(_, candidates)| !candidates.is_empty())
            .map(blocks)
            .unzip();
        Self {
            features: DataFile {
                width: list.layout.width(),
                labels: list.layout.column_names(),
                sparse_names: list.sparse_names.clone(),
                blocks: features,
            },
            scores: DataFile {
                width: columns.width(),
                labels,
                sparse_names: Vec::new(),
                blocks: scores,
            },
        }
    }

    fn read_pair(features_path: &Path, scores_path: &Path) -> Result<Self> {
        let (features, scores) = rayon::join(
            || DataFile::read(features_path, DataKind::Features),
            || DataFile::read(scores_path, DataKind::Scores),
        );
        let features = features?;
        let scores = scores?;
        let shape = |file: &DataFile| {
            file.blocks
                .iter()
                .map(|block| (block.id, block.rows))
                .collect::<Vec<_>>()
        };
        if shape(&features) != shape(&scores) {
            refuse!(
                format!(
                    "{} and {} do not have the same sentences and rows",
                    features_path.display(),
                    scores_path.display()
                ),
                "give the files of each extractor call in the same order"
            );
        }
        Ok(Self { features, scores })
    }

    pub fn read_each(features: &[PathBuf], scores: &[PathBuf]) -> Result<Vec<(Self, PathBuf)>> {
        if features.len() != scores.len() {
            refuse!(
                format!(
                    "there are {} feature files and {} score files",
                    features.len(),
                    scores.len()
                ),
                "give them in pairs"
            );
        }
        let read: Vec<_> = features
            .par_iter()
            .zip(scores)
            .map(|(features, scores)| Ok((Self::read_pair(features, scores)?, features.clone())))
            .collect();
        // Collecting in order reports the first file's error, whichever thread finished first.
        read.into_iter().collect()
    }

    /// Reads pairs of files, and merges them.
    pub fn read(features: &[PathBuf], scores: &[PathBuf], keep_duplicates: bool) -> Result<Self> {
        Self::merge(Self::read_each(features, scores)?, keep_duplicates)
    }

    /// Merges data sets by sentence id. Each set comes with a file to name in messages.
    pub fn merge(sets: Vec<(Self, PathBuf)>, keep_duplicates: bool) -> Result<Self> {
        let Some((first, _)) = sets.first() else {
            refuse!("no data files are named", "give --ffile and --scfile")
        };
        let header = |file: &DataFile| DataFile {
            width: file.width,
            labels: file.labels.clone(),
            ..DataFile::default()
        };
        let mut merged = Self {
            features: header(&first.features),
            scores: header(&first.scores),
        };
        let mut names = IndexSet::new();
        let mut by_id = IndexMap::<usize, Vec<(DataBlock, DataBlock)>>::new();
        for (Self { features, scores }, path) in sets {
            let has_same_scorer = scores.width == merged.scores.width
                && scores.labels.first() == merged.scores.labels.first();
            if header(&features) != merged.features || !has_same_scorer {
                return Err(Error::new(
                    "its features or its scorer are not those of the first file",
                )
                .in_file(path)
                .remedy("pool only lists of one system and one metric"));
            }
            let numbers: Vec<u32> = features
                .sparse_names
                .into_iter()
                .map(|name| names.insert_full(name).0 as u32)
                .collect();
            for (mut features, scores) in features.blocks.into_iter().zip(scores.blocks) {
                if features.rows == 0 {
                    continue;
                }
                features.sparse.renumber(&numbers);
                by_id
                    .entry(features.id)
                    .or_default()
                    .push((features, scores));
            }
        }
        let parts: Vec<Vec<(DataBlock, DataBlock)>> = by_id.into_values().collect();
        (merged.features.blocks, merged.scores.blocks) = parts
            .into_par_iter()
            .map(|parts| join(parts, keep_duplicates))
            .unzip();
        merged.features.sparse_names = names.into_iter().collect();
        if merged.features.blocks.is_empty() {
            refuse!("the data files have no rows", "run the extractor again");
        }
        Ok(merged)
    }

    pub fn write(&self, features: &Path, scores: &Path, binary: bool) -> Result<()> {
        let (features_written, scores_written) = rayon::join(
            || self.features.write(features, DataKind::Features, binary),
            || self.scores.write(scores, DataKind::Scores, binary),
        );
        features_written.and(scores_written)
    }

    /// Returns the scorer that the files name. A scorer that is `typed` on the command line must be
    /// the same one.
    pub fn scorer(&self, typed: Option<&str>, config: Option<&str>) -> Result<ScorerType> {
        let label = |at: usize| self.scores.labels.get(at).map(String::as_str);
        let config = [label(1), config]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(",");
        let scorer = ScorerType::new(typed.or(label(0)).unwrap_or("BLEU"), &config)?;
        let metrics = MetricSet::new(&scorer.scoring(false)?)?;
        let width = MosesColumns {
            metrics: &metrics,
            members: metrics.members().len(),
        }
        .width();
        if label(0).is_some_and(|name| !name.eq_ignore_ascii_case(&scorer.name()))
            || width != self.scores.width
        {
            refuse!(
                format!(
                    "the score files hold {} statistics of {}, but {} needs its own {width}",
                    self.scores.width,
                    label(0).unwrap_or("no scorer"),
                    scorer.name()
                ),
                "give the extractor and this program the same --sctype"
            );
        }
        Ok(scorer)
    }

    /// Makes a pool in which every column is a feature of its own, named as in the header.
    pub fn into_pool(self, metrics: &MetricSet) -> Pool {
        let name = |column: usize| {
            self.features
                .labels
                .get(column)
                .cloned()
                .unwrap_or_else(|| format!("F{column}"))
        };
        let layout = Layout {
            groups: (0..self.features.width)
                .map(|column| Group {
                    name: name(column),
                    width: 1,
                })
                .collect(),
        };
        let mut pool = Pool::new(layout, metrics, vec![0.0; self.features.blocks.len()]);
        let numbers = pool.number_sparse(&self.features.sparse_names);
        let columns = MosesColumns {
            metrics,
            members: metrics.members().len(),
        };
        (
            &mut pool.sentences,
            self.features.blocks,
            self.scores.blocks,
        )
            .into_par_iter()
            .for_each(|(sentence, features, scores)| {
                let entries: Vec<Entry> = (0..features.rows)
                    .map(|row| Entry {
                        dense: features.row(row),
                        sparse: features.sparse.row(row),
                        ..Entry::default()
                    })
                    .collect();
                let mut statistics = Vec::with_capacity(scores.values.len());
                for row in 0..scores.rows {
                    columns.to_pmo(scores.row(row), &mut statistics);
                }
                sentence.reference_length = columns.reference_length(&statistics);
                sentence.extend(
                    &entries,
                    &statistics,
                    &vec![0.0; entries.len()],
                    &numbers,
                    metrics,
                );
            });
        pool
    }
}

/// Joins one sentence's rows from all files. When a duplicate row is dropped, the last row moves
/// into its place, which leaves the rows in the same order as Moses does.
fn join(mut parts: Vec<(DataBlock, DataBlock)>, keep_duplicates: bool) -> (DataBlock, DataBlock) {
    let mut rows: Vec<(&DataBlock, &DataBlock, usize)> = parts
        .iter()
        .flat_map(|(features, scores)| (0..features.rows).map(move |row| (features, scores, row)))
        .collect();
    let mut seen = FxHashSet::default();
    let mut bytes = Vec::new();
    let mut at = 0;
    while !keep_duplicates && at < rows.len() {
        let (features, scores, row) = rows[at];
        bytes.clear();
        for block in [features, scores] {
            bytes.extend(block.row(row).iter().flat_map(|value| value.to_le_bytes()));
        }
        for (number, value) in features.sparse.row(row) {
            bytes.extend(number.to_le_bytes());
            bytes.extend(value.to_le_bytes());
        }
        if seen.insert(xxhash_rust::xxh3::xxh3_64(&bytes)) {
            at += 1;
        } else {
            rows.swap_remove(at);
        }
    }
    if parts.len() == 1 && rows.len() == parts[0].0.rows {
        return parts.remove(0);
    }
    let empty = || DataBlock {
        id: parts[0].0.id,
        ..DataBlock::default()
    };
    let mut all_features = empty();
    let mut all_scores = empty();
    for (features, scores, row) in rows {
        all_features.push(
            features.row(row).iter().copied(),
            features.sparse.row(row).iter().copied(),
        );
        all_scores.push(scores.row(row).iter().copied(), []);
    }
    (all_features, all_scores)
}
