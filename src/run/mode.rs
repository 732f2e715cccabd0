//! This file lists the kinds of work that `execute` can do on a run, each with what its caller
//! supplies.

use super::directory::Run;
use super::observer::Observer;
use super::settings::Settings;
use super::tuner::Tuner;
use crate::data::features::Weights;
use crate::metric::Preference;
use crate::system::{Decoder, System};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::sync::Arc;

/// Each command that carries out a run has its own mode.
pub enum RunMode<'a> {
    /// `pmo tune` and `pmo rerank` search on the system that the settings describe.
    Tune,
    /// `pmo compare` searches on a system that its runs share.
    TuneInComparison(ComparisonMember),
    /// `mert-moses` searches, and keeps the working files of Moses' driver beside the run.
    TuneAsDropIn(&'a mut dyn MosesDriver),
    /// `pmo frontier --verify` decodes one point, whose number in the run is handed back through
    /// `iteration`.
    Verify {
        wanted: Verification<'a>,
        iteration: &'a mut usize,
    },
    /// `pmo compare` copies a finished run of Moses' driver.
    Import(ForeignRun<'a>),
}

impl RunMode<'_> {
    /// Returns the system, if the caller has loaded it already.
    pub(super) fn loaded_system(&self) -> Option<Arc<dyn System>> {
        match self {
            Self::TuneInComparison(member) => Some(member.system.clone()),
            Self::Import(foreign) => Some(foreign.system.clone()),
            Self::Tune | Self::TuneAsDropIn(_) | Self::Verify { .. } => None,
        }
    }
}

/// The user wants these weights to be decoded.
#[derive(Clone, Copy)]
pub enum Verification<'a> {
    /// The run has the weights as this iteration.
    Point(usize),
    /// The weights are to be fitted for this preference.
    Preference(&'a Preference),
}

/// A comparison gives this to each of its runs.
pub struct ComparisonMember {
    pub system: Arc<dyn System>,
    /// This decoder stands in for the run's own. It checks by itself that the system still gives
    /// the translations of the stored decodes.
    pub decoder: Option<Box<dyn Decoder>>,
    /// This line introduces the run in its log.
    pub heading: String,
}

/// A foreign run is one that another program has made.
pub struct ForeignRun<'a> {
    pub system: Arc<dyn System>,
    /// This function hands the other program's lists to `Tuner::adopt`.
    pub adopt_steps: &'a dyn Fn(&mut Tuner) -> Result<()>,
    /// The other program returned these weights, if it finished.
    pub result: Option<Weights>,
    /// Moses never decodes the weights that it returns. If this is set, they are decoded now.
    pub decode_result: bool,
}

/// The drop-in does these steps as Moses' driver does them. They are called in this order.
pub trait MosesDriver {
    /// Filters the models and loads Moses. The folder is locked by now.
    fn load_system(&mut self, settings: &mut Settings, corpus: &Corpus) -> Result<Arc<dyn System>>;

    /// Moves an earlier run out of the way, once every input has been accepted.
    fn prepare_folder(&mut self) -> Result<()>;

    /// Takes in the lists that the folder holds, and returns the keeper of the working files.
    fn begin(&mut self, tuner: &mut Tuner) -> Result<&mut dyn Observer>;

    /// Writes the result, and makes room for it if a file is in the way.
    fn write_result(&mut self, run: &Run) -> Result<()>;
}
