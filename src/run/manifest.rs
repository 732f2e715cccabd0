//! `run.json`: what a run was asked to do, and what it has done.

use super::Settings;
use crate::search::Origin;
use serde::{Deserialize, Serialize};

/// Raise this, and add a migration to `Run::open`, whenever a stored file changes its meaning.
pub const FORMAT: u32 = 1;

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

impl Seconds {
    pub fn total(&self) -> f64 {
        self.decoder + self.pmo
    }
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
    pub format: u32,
    pub settings: Settings,
    pub signatures: Vec<String>,
    /// Iteration 0 is the start.
    pub decodes: Vec<Decode>,
    pub stopped: Option<String>,
    /// The cluster job that last ran this.
    pub job: Option<String>,
}
