//! A decoder that remembers its lists, so that runs which meet the same weights share one decode.

use crate::data::features::Weights;
use crate::decoder::{Decoded, Decoder};
use crate::tune::{Inputs, Settings, read_list, write_list};
use crate::util::error::Result;
use crate::util::files;
use crate::util::fingerprint::fingerprint;
use std::path::{Path, PathBuf};

pub struct Cached {
    inner: Box<dyn Decoder>,
    /// Named after all but the weights that decides a list.
    folder: PathBuf,
    last: Option<PathBuf>,
}

impl Cached {
    pub fn new(inner: Box<dyn Decoder>, inputs: &Inputs, settings: &Settings, caches: &Path) -> Result<Self> {
        let config = inputs.model.decoder.as_ref().map(|(config, _)| config.essence());
        let decoder = settings.decoder().map(|decoder| {
            (decoder.identity(), decoder.nbest, decoder.lattice_samples, &decoder.transform, &decoder.wrapper)
        });
        let folder = caches.join(fingerprint(&(config, &inputs.corpus.sources, decoder)));
        files::create_folder(&folder)?;
        Ok(Self { inner, folder, last: None })
    }
}

impl Decoder for Cached {
    fn decode(&mut self, weights: &Weights) -> Result<Decoded> {
        let path = self.last.insert(self.folder.join(format!("{}.bin.gz", fingerprint(weights))));
        if path.exists() {
            return Ok(read_list(path)?.into());
        }
        let decoded = self.inner.decode(weights)?;
        write_list(path, &decoded.list)?;
        Ok(decoded)
    }

    fn release(&mut self) -> Result<()> {
        self.inner.release()
    }

    fn discard(&mut self) -> Result<()> {
        self.last.iter().try_for_each(|path| files::remove(path))?;
        self.inner.discard()
    }
}
