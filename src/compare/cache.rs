//! A decoder that remembers its lists, so that runs which meet the same weights share one decode.

use crate::decoder::{Decoded, Decoder};
use crate::error::Result;
use crate::features::Weights;
use crate::files;
use crate::tune::{Inputs, Settings, read_list, write_list};
use std::path::{Path, PathBuf};

pub struct Cached {
    inner: Box<dyn Decoder>,
    /// Named after all but the weights that decides a list.
    folder: PathBuf,
    /// The file of a list that was decoded just now.
    fresh: Option<PathBuf>,
}

impl Cached {
    pub fn new(inner: Box<dyn Decoder>, inputs: &Inputs, settings: &Settings, caches: &Path) -> Result<Self> {
        let config = inputs.model.decoder.as_ref().map(|(config, _)| config.essence());
        let identity =
            (config, &inputs.corpus.sources, settings.decoder().map(|decoder| (decoder.nbest, decoder.input_type)));
        let folder = caches.join(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(&identity)?)));
        files::create_folder(&folder)?;
        Ok(Self { inner, folder, fresh: None })
    }

    /// Forgets the last list, which was refused.
    pub fn forget_last(&mut self) -> Result<()> {
        self.fresh.take().map_or(Ok(()), |path| files::remove(&path))
    }
}

impl Decoder for Cached {
    fn decode(&mut self, weights: &Weights) -> Result<Decoded> {
        let path = self.folder.join(format!("{:016x}.bin.gz", weights.fingerprint()));
        self.fresh = None;
        if path.exists() {
            return Ok(read_list(&path)?.into());
        }
        let decoded = self.inner.decode(weights)?;
        write_list(&path, &decoded.list)?;
        self.fresh = Some(path);
        Ok(decoded)
    }

    fn release(&mut self) -> Result<()> {
        self.inner.release()
    }
}
