//! The run directory. `docs/reference.md` describes its files.
//!
//! A decode's files are written first and `run.json` last, each by rename, so a decode is either
//! whole or absent whenever the process dies.

use super::Settings;
use super::strategy::Origin;
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::decoder::Model;
use crate::metric::{MetricSet, Scorer};
use crate::objective::pareto;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

/// Raise this, and add a migration to `Run::open`, whenever a stored file changes its meaning.
const FORMAT: u32 = 1;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Seconds {
    pub decoder: f64,
    /// All of pmo's own work, which includes the next two.
    pub pmo: f64,
    pub fitting: f64,
    /// Finding every sentence's frontier once.
    pub frontiers: f64,
}

/// One weight vector, judged by a real decode.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decode {
    pub origin: Origin,
    /// As printed: error rates as rates.
    pub scores: Vec<f64>,
    pub length_ratio: f64,
    /// Hypotheses pooled, this decode's among them.
    pub pool: usize,
    /// The mean number of them on a sentence's frontier.
    pub frontier_size: f64,
    pub seconds: Seconds,
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub settings: Settings,
    pub signatures: Vec<String>,
    /// Iteration 0 is the start.
    pub decodes: Vec<Decode>,
    pub stopped: Option<String>,
    /// The cluster job that last ran this.
    pub job: Option<String>,
}

pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub model: Model,
    pub metrics: MetricSet,
}

pub fn state_folder(folder: &Path) -> PathBuf {
    folder.join("pmo-state")
}

impl Run {
    pub fn exists(folder: &Path) -> bool {
        state_folder(folder).join("run.json").exists()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(Error::new("this is not the working directory of a pmo run")
                .in_file(folder)
                .remedy("give the folder that was passed as --working-dir"));
        }
        let path = state_folder(folder).join("run.json");
        let damaged = |error: Error| {
            error.remedy("the run directory is damaged; restore it from a copy, or start again in another")
        };
        let stored: serde_json::Value = files::read_json(&path).map_err(damaged)?;
        if let Some(format) = stored["format"].as_u64().filter(|&format| format > FORMAT.into()) {
            refuse!("{} has format {format}, and this pmo reads up to {FORMAT}", folder.display(); "upgrade pmo");
        }
        let manifest: Manifest = serde_json::from_value(stored).in_file(&path).map_err(damaged)?;
        let model = files::read_json(&state_folder(folder).join("model.json")).map_err(damaged)?;
        Ok(Self { folder: folder.to_owned(), metrics: MetricSet::new(&manifest.settings.scoring)?, manifest, model })
    }

    /// The run in this folder, if it has finished a decode; otherwise it has nothing to keep or to contradict.
    pub fn stored(folder: &Path) -> Result<Option<Self>> {
        Ok(Self::exists(folder).then(|| Self::open(folder)).transpose()?.filter(|run| !run.decodes().is_empty()))
    }

    /// Starts an empty run, dropping any that was here.
    pub fn create(folder: &Path, settings: Settings, model: Model, corpus: &Corpus) -> Result<Self> {
        let state = state_folder(folder);
        for name in ["run.json", "decodes"] {
            files::remove(&state.join(name))?;
        }
        files::create_folder(&state.join("decodes"))?;
        files::write(&state.join("corpus.json"), serde_json::to_vec(corpus)?)?;
        let metrics = MetricSet::new(&settings.scoring)?;
        let manifest = Manifest {
            format: FORMAT,
            settings,
            signatures: Vec::new(),
            decodes: Vec::new(),
            stopped: None,
            job: None,
        };
        let run = Self { folder: folder.to_owned(), manifest, model, metrics };
        run.save_model()?;
        Ok(run)
    }

    pub fn save_model(&self) -> Result<()> {
        files::write_json(&state_folder(&self.folder).join("model.json"), &self.model)
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&state_folder(&self.folder).join("run.json"), &self.manifest)
    }

    pub fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    pub fn decodes(&self) -> &[Decode] {
        &self.manifest.decodes
    }

    /// Where the decoder's files lie during a decode.
    pub fn scratch(folder: &Path) -> PathBuf {
        state_folder(folder).join("decoding")
    }

    pub fn corpus(&self) -> Result<Corpus> {
        files::read_json(&state_folder(&self.folder).join("corpus.json"))
    }

    /// A scorer whose external metrics keep their caches in `folder`'s state.
    pub fn scorer(folder: &Path, settings: &Settings, corpus: Corpus) -> Result<Scorer> {
        settings.scorer(corpus, Some(state_folder(folder)))
    }

    fn decode_file(&self, iteration: usize, kind: &str) -> PathBuf {
        state_folder(&self.folder).join(format!("decodes/{iteration}.{kind}"))
    }

    pub fn weights(&self, iteration: usize) -> Result<Weights> {
        files::read_json(&self.decode_file(iteration, "weights.json"))
    }

    /// The decoder's choice for each sentence.
    pub fn first_best(&self, iteration: usize) -> Result<NbestList> {
        read_list(&self.decode_file(iteration, "best.bin.gz"))
    }

    /// The hypotheses that this decode added to the pool; all of them if the pool forgets old lists.
    pub fn added(&self, iteration: usize) -> Result<NbestList> {
        read_list(&self.decode_file(iteration, "added.bin.gz"))
    }

    /// Stores the files of the next decode, which counts once it is in the saved manifest.
    pub fn store_next(&self, weights: &Weights, first_best: &NbestList, added: &NbestList) -> Result<()> {
        let iteration = self.decodes().len();
        files::write_json(&self.decode_file(iteration, "weights.json"), weights)?;
        write_list(&self.decode_file(iteration, "best.bin.gz"), first_best)?;
        write_list(&self.decode_file(iteration, "added.bin.gz"), added)
    }

    /// Each decode's scores, turned so that higher is better.
    pub fn gains(&self) -> Vec<Vec<f64>> {
        self.decodes().iter().map(|decode| self.metrics.gains(&decode.scores)).collect()
    }

    pub fn frontier(&self) -> Vec<usize> {
        pareto::frontier(&self.gains())
    }

    pub fn selected(&self) -> Result<usize> {
        self.settings().choose(&self.metrics, &self.gains())
    }
}

pub fn write_list(path: &Path, list: &NbestList) -> Result<()> {
    // The fields in their order are the whole's encoding; a sentence at a time spares a copy of the list.
    let head = (&list.layout, &list.sparse_names, list.sentences.len());
    files::write_gzip(path, |out| {
        out.write_all(&postcard::to_stdvec(&head).expect("plain data"))?;
        for sentences in list.sentences.chunks(256) {
            let encode = |candidates| postcard::to_stdvec(candidates).expect("plain data");
            sentences.par_iter().map(encode).collect::<Vec<_>>().iter().try_for_each(|bytes| out.write_all(bytes))?;
        }
        Ok(())
    })
}

pub fn read_list(path: &Path) -> Result<NbestList> {
    let mut bytes = Vec::new();
    files::open(path)?.read_to_end(&mut bytes).in_file(path)?;
    postcard::from_bytes(&bytes).map_err(|cause| {
        Error::new(format!("the file is damaged: {cause}"))
            .in_file(path)
            .remedy("restore it from a copy, or start again in another folder")
    })
}
