//! A decoder that remembers its lists, so that runs which meet the same weights share one decode.

use crate::data::features::Weights;
use crate::format::stored_list;
use crate::run::{Inputs, Recheck};
use crate::store::fingerprint::content_name;
use crate::store::outputs;
use crate::system::{Decoded, Decoder};
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

pub struct Cached {
    inner: Box<dyn Decoder>,
    /// Named after the system and its corpus.
    folder: PathBuf,
    last: Option<PathBuf>,
    /// It is made before the first list that is not stored.
    recheck: Recheck,
}

impl Cached {
    pub fn new(
        inner: Box<dyn Decoder>,
        inputs: &Inputs,
        caches: &Path,
        recheck: Recheck,
    ) -> Result<Self> {
        let folder = caches.join(content_name(&(
            inputs.system.fingerprint().name(),
            &inputs.corpus.sources,
        )));
        files::create_folder(&folder)?;
        Ok(Self {
            inner,
            folder,
            last: None,
            recheck,
        })
    }
}

impl Decoder for Cached {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        let path = self.last.insert(
            self.folder
                .join(format!("{}.bin.gz", content_name(&(weights, sentences)))),
        );
        let of_printed = path.with_extension("printed.gz");
        if outputs::is_own(path)
            && (outputs::is_own(&of_printed) || !outputs::was_ever_written(&of_printed))
        {
            let printed = of_printed
                .exists()
                .then(|| stored_list::read(&of_printed))
                .transpose()?;
            return Ok(Decoded {
                printed,
                ..stored_list::read(path)?.into()
            });
        } else if path.exists() && outputs::was_ever_written(path) {
            log::warn!("{} is damaged, so it is decoded again", path.display());
        }
        self.recheck.run()?;
        let decoded = self.inner.decode(weights, sentences)?;
        // Each run draws its own paths from graphs, and they are too large to keep.
        if decoded.graphs.is_none() {
            if let Some(printed) = &decoded.printed {
                stored_list::write(&of_printed, printed)?;
                outputs::adopt(&of_printed)?;
            }
            stored_list::write(path, &decoded.list)?;
            outputs::adopt(path)?;
        }
        Ok(decoded)
    }

    fn keep_line_numbers(&mut self) {
        self.inner.keep_line_numbers();
    }

    fn release(&mut self) -> Result<()> {
        self.inner.release()
    }

    fn discard(&mut self) -> Result<()> {
        self.last.iter().try_for_each(|path| files::remove(path))?;
        self.inner.discard()
    }
}
