//! Weights in, n-best list out. What runs (`command`) is separate from where it runs (`backend`).

mod command;
pub mod fixed;
mod model;
mod progress;
mod raw;
pub mod replay;
mod shards;
mod subprocess;
mod transform;

pub use command::{DecoderSettings, switches};
pub use model::Model;
pub use progress::ShardProgress;
pub use raw::RawOutput;
pub use subprocess::Subprocess;
pub use transform::Transform;

use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::util::error::Result;

pub struct Decoded {
    /// Has an entry, perhaps empty, for every sentence.
    pub list: NbestList,
    /// The decoder's own files, which last until `Decoder::release`.
    pub raw: Option<RawOutput>,
    /// Spent waiting for the decoder.
    pub seconds: f64,
}

impl From<NbestList> for Decoded {
    fn from(list: NbestList) -> Self {
        Self { list, raw: None, seconds: 0.0 }
    }
}

pub trait Decoder {
    fn decode(&mut self, weights: &Weights) -> Result<Decoded>;

    /// The last decode has been stored, so its files may go.
    fn release(&mut self) -> Result<()> {
        Ok(())
    }

    /// The last decode has been refused for itself, so it must be made anew.
    fn discard(&mut self) -> Result<()> {
        self.release()
    }
}
