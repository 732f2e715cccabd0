//! This file finds the weights that a reranker starts from.

use super::merge::Place;
use super::names::column_named;
use super::ranking::{self, RecoveredWeights};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::format::named_weights::WeightsFile;
use crate::util::error::{Result, excerpt, refuse};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ListStart {
    /// All weights are 0, so each sentence keeps its first hypothesis by a tie.
    Zero,
    /// The start is the weights that ranked the list, or zeros if none can be found.
    #[default]
    Ranking,
    File(PathBuf),
}

impl ListStart {
    /// Gives the start. If that is all zeros, it also gives weights that come near the list's
    /// ranking, for a search to set out from. The list's last `added` columns are pmo's own.
    pub fn weights(
        &self,
        list: &NbestList,
        places: &[Vec<Place>],
        added: usize,
    ) -> Result<(Weights, Option<Weights>)> {
        let zero = Weights::zero(&list.layout);
        Ok(match self {
            Self::Zero => (zero, None),
            Self::File(path) => (read(path, list)?, None),
            Self::Ranking => match ranking::recover(list, places, added) {
                Some(RecoveredWeights {
                    weights,
                    is_exact: true,
                }) => (weights, None),
                near => (zero, near.map(|ranking| ranking.weights)),
            },
        })
    }
}

fn read(path: &Path, list: &NbestList) -> Result<Weights> {
    let file = WeightsFile::read(path)?;
    let columns = list.layout.short_names();
    let mut weights = Weights::zero(&list.layout);
    let mut unknown = Vec::new();
    let mut named: Vec<Option<String>> = vec![None; columns.len()];
    let dense = file
        .dense_names()
        .into_iter()
        .zip(file.weights.dense)
        .map(|(name, weight)| (name, weight, true));
    let sparse = file
        .weights
        .sparse
        .into_iter()
        .map(|(name, weight)| (name, weight, false));
    for (name, weight, is_dense) in dense.chain(sparse) {
        if list.sparse_names.binary_search(&name).is_ok() {
            if weight != 0.0 {
                weights.sparse.insert(name, weight);
            }
        } else if let Some(column) = column_named(&name, &columns) {
            if let Some(other) = named[column].replace(name.clone()) {
                refuse!(
                    format!(
                        "`{}` and `{}` in {} are the same feature",
                        excerpt(&other),
                        excerpt(&name),
                        path.display()
                    ),
                    "keep one of them"
                );
            }
            weights.dense[column] = weight;
        } else if is_dense {
            // A sparse weight may well go unused, since sparse features differ from list to list.
            unknown.push(name);
        }
    }
    if named.iter().all(Option::is_none) && weights.sparse.is_empty() {
        refuse!(
            format!(
                "{} has a weight for none of the list's features",
                path.display()
            ),
            format!(
                "name them as the list does: {}",
                excerpt(&columns.join(", "))
            )
        );
    } else if !unknown.is_empty() {
        log::warn!(
            "these weights of {} are not used, since the list lacks their features: {}",
            path.display(),
            unknown.join(", ")
        );
    }
    let unnamed: Vec<&str> = columns
        .iter()
        .zip(named)
        .filter(|(_, name)| name.is_none())
        .map(|(column, _)| &column[..])
        .collect();
    if !unnamed.is_empty() {
        log::info!(
            "these features have no weight in {}, and start at 0: {}",
            path.display(),
            unnamed.join(", ")
        );
    }
    Ok(weights)
}
