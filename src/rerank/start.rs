//! The weights that a reranker starts from.

use super::feature::PREFIX;
use super::files::file_column;
use super::merge::Place;
use super::ranking::{self, Ranking};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::format::named_weights::WeightsFile;
use crate::util::error::{Result, excerpt, refuse};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ListStart {
    /// Each sentence keeps its first hypothesis, by a tie.
    Zero,
    /// The weights that ranked the list, or zeros if none can be found.
    #[default]
    Ranking,
    File(PathBuf),
}

impl ListStart {
    /// For runs that were stored without this setting.
    pub fn zero() -> Self {
        Self::Zero
    }

    /// The start; and, if that is zero, weights that come near the list's ranking, for a search to
    /// set out from.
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
                Some(Ranking {
                    weights,
                    is_exact: true,
                }) => (weights, None),
                near => (zero, near.map(|ranking| ranking.weights)),
            },
        })
    }
}

/// The column that a name means, in any letter case, and with or without pmo's prefix or the suffix
/// of a lone value.
fn column_named(name: &str, columns: &[String]) -> Option<usize> {
    let spellings = [
        name,
        &format!("{PREFIX}{name}"),
        &file_column(name),
        name.strip_suffix("_0").unwrap_or(name),
        &format!("{name}_0"),
    ];
    let find = |spelling: &str| {
        columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(spelling))
    };
    columns
        .iter()
        .position(|column| column == name)
        .or_else(|| spellings.into_iter().find_map(find))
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
    for (name, weight, is_dense) in dense.chain(
        file.weights
            .sparse
            .into_iter()
            .map(|(name, weight)| (name, weight, false)),
    ) {
        if list.sparse_names.binary_search(&name).is_ok() {
            weights
                .sparse
                .extend((weight != 0.0).then_some((name, weight)));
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
        // Sparse features differ from list to list.
        } else if is_dense {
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
