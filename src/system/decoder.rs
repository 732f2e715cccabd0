//! A decoder translates sentences under given weights. This file has its trait, and what one decode
//! gives.

use super::moses::{Graphs, RawOutput};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::util::error::Result;
use serde::{Deserialize, Serialize};

/// These are the behaviours of a decoder that a trial has found, and that pmo must allow for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Habits {
    /// If this is set, a sentence's hypotheses depend on the number of its line in the input.
    pub counts_lines: bool,
    /// If this is set, the decoder ranks hypotheses by their weighted sum of features divided by
    /// their length to this power.
    pub length_exponent: Option<f64>,
}

pub struct Decoded {
    /// The list has an entry for every sentence of the corpus, which is empty if the sentence was
    /// not decoded.
    pub list: NbestList,
    /// These are the translations, if they are not the first entries of `list`.
    pub printed: Option<NbestList>,
    /// These sentences were not decoded again, since an earlier pmo command had finished their
    /// shards. They are in ascending order.
    pub reused: Vec<usize>,
    /// There are search graphs only if they were asked for.
    pub graphs: Option<Graphs>,
    /// These are Moses' own output files, which last until `Decoder::release`.
    pub raw: Option<RawOutput>,
    /// If another program ran, pmo waited for it this long.
    pub seconds: Option<f64>,
}

impl Decoded {
    /// Gives a list whose first entries are the system's translations.
    pub fn translations(&self) -> &NbestList {
        self.printed.as_ref().unwrap_or(&self.list)
    }
}

impl From<NbestList> for Decoded {
    fn from(list: NbestList) -> Self {
        Self {
            list,
            printed: None,
            reused: Vec::new(),
            graphs: None,
            raw: None,
            seconds: None,
        }
    }
}

pub trait Decoder {
    /// Translates these sentences, which must be in ascending order.
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded>;

    /// The decoder has been found to count lines, so from now on each call must hold all earlier
    /// sentences too.
    fn keep_line_numbers(&mut self) {}

    /// The last decode has been stored, so its files may go.
    fn release(&mut self) -> Result<()> {
        Ok(())
    }

    /// The last decode has been refused, so its files must not be reused.
    fn discard(&mut self) -> Result<()> {
        self.release()
    }
}
