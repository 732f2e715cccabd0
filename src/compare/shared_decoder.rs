//! The shared decoder keeps its lists, so that runs which meet the same weights share one decode.

use super::cache;
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::format::stored_list;
use crate::run::Inputs;
use crate::store::checked::FileCondition;
use crate::store::fingerprint::content_name;
use crate::store::folders::{decoding_folder, state_folder};
use crate::system::recheck::Recheck;
use crate::system::{Decoded, Decoder};
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

/// The shared lists lie in this folder of the state folder.
const LISTS: &str = "lists";

pub(super) fn remove_shared_lists(folder: &Path) -> Result<()> {
    files::remove(&state_folder(folder).join(LISTS))
}

pub(super) struct SharedDecoder {
    inner: Box<dyn Decoder>,
    /// This is the comparison's working directory.
    folder: PathBuf,
    /// The lists lie in this folder of the state folder, named after the system and the sources.
    lists: String,
    /// The list of the latest decode is in this file, which goes if that decode is refused.
    latest: Option<PathBuf>,
    /// This checks that the decoder still gives its stored translations. It runs before the first
    /// decode whose list is not stored already.
    recheck: Recheck,
}

impl SharedDecoder {
    pub fn new(folder: &Path, inputs: &Inputs, recheck: Recheck) -> Result<Self> {
        let Inputs { corpus, system } = inputs;
        let inner = system.decoder(corpus, &decoding_folder(folder))?;
        let name = content_name(&(system.fingerprint().name(), &corpus.sources));
        let lists = format!("{LISTS}/{name}");
        files::create_folder(&state_folder(folder).join(&lists))?;
        Ok(Self {
            inner,
            folder: folder.to_owned(),
            lists,
            latest: None,
            recheck,
        })
    }

    /// Reads a decode from the files of these names, if they are whole. Only some decoders print
    /// translations beside their lists, so the file `printed` need never have been made.
    fn read(&self, list: &str, printed: &str) -> Result<Option<Decoded>> {
        use FileCondition::{Damaged, Unrecorded, Whole};

        let list = cache::check(&self.folder, list)?;
        let printed = cache::check(&self.folder, printed)?;
        match (list, printed) {
            (Whole(list), Unrecorded) => Ok(Some(stored_list::read(&list)?.into())),
            (Whole(list), Whole(printed)) => {
                let mut decoded = Decoded::from(stored_list::read(&list)?);
                decoded.printed = Some(stored_list::read(&printed)?);
                Ok(Some(decoded))
            }
            (Whole(list) | Damaged(list), _) if list.exists() => {
                log::warn!("{} is damaged, so it is decoded again", list.display());
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn write(&self, name: &str, list: &NbestList) -> Result<()> {
        stored_list::write(&state_folder(&self.folder).join(name), list)?;
        cache::record(&self.folder, name)
    }
}

impl Decoder for SharedDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        let stem = format!("{}/{}", self.lists, content_name(&(weights, sentences)));
        let list_file = format!("{stem}.bin.gz");
        let printed_file = format!("{stem}.bin.printed.gz");
        self.latest = Some(state_folder(&self.folder).join(&list_file));
        if let Some(decoded) = self.read(&list_file, &printed_file)? {
            return Ok(decoded);
        }
        self.recheck.run()?;
        let decoded = self.inner.decode(weights, sentences)?;
        // Each run draws its own paths from graphs, and they are too large to keep.
        if decoded.graphs.is_none() {
            if let Some(printed) = &decoded.printed {
                self.write(&printed_file, printed)?;
            }
            self.write(&list_file, &decoded.list)?;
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
        if let Some(path) = &self.latest {
            files::remove(path)?;
        }
        self.inner.discard()
    }
}
