//! Moses' model is its config, features and starting weights. This file loads them, and writes the
//! config with other weights.

use super::graphs::GraphRequest;
use super::settings::MosesSettings;
use super::stamps::stamp_files;
use crate::check::decoder::ranking::note_missing_weights;
use crate::data::features::{Layout, Weights};
use crate::format::config::Config;
use crate::format::feature_list::{DecoderFeature, FeatureList};
use crate::format::number::joined;
use crate::format::weights::{read_sparse, render_sparse};
use crate::system::named_files::NamedFiles;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Moses {
    pub settings: MosesSettings,
    pub(super) layout: Layout,
    pub start: Weights,
    /// The config lacks the sparse weights that are tuned, which are in `start`.
    pub config: Config,
    pub features: FeatureList,
    /// The decoder printed this for `-show-weights`. It is empty unless the decoder was asked.
    pub shown_weights: String,
    /// These stamps were taken when the system was loaded. A run that pmo took over has none.
    pub(super) files: Option<NamedFiles>,
    /// This names the features whose starting weights the decoder chose, if it was asked and there
    /// are any.
    pub(super) missing_weights: Option<String>,
}

/// A run directory stores this in `model.json`.
#[derive(Serialize, Deserialize)]
pub(super) struct MosesModel {
    pub(super) layout: Layout,
    pub(super) start: Weights,
    pub(super) decoder: (Config, FeatureList),
    #[serde(default)]
    pub(super) files: Option<NamedFiles>,
}

/// Gives the file for a config's sparse weights. No two configs share one.
pub fn sparse_file(config: &Path) -> PathBuf {
    match config.extension() {
        Some(extension) if extension == "ini" => config.with_extension("sparse-weights"),
        _ => format!("{}-sparse-weights", config.display()).into(),
    }
}

impl Moses {
    pub const RESULT_NAME: &str = "moses.ini";

    /// Asks the decoder for its features.
    pub fn load(settings: &MosesSettings) -> Result<Self> {
        // The decoder would misread a config with a byte-order mark, tabs or CRLF.
        let clean = files::temporary(|| tempfile::Builder::new().suffix(".ini").tempfile())?;
        let tuning_config = Config::read(settings.tuning_config())?;
        settings.check_no_lattice_mbr(&tuning_config)?;
        GraphRequest::of(settings, &tuning_config)?;
        std::fs::write(&clean, tuning_config.render(&FeatureList::default(), &[]))
            .in_file(&clean)?;
        let shown_weights = settings.show_weights(clean.path()).map_err(|error| {
            error.detail(format!(
                "the config is a copy of {}",
                settings.tuning_config().display()
            ))
        })?;
        let moses = Self::new(
            settings,
            Config::read(&settings.config)?,
            FeatureList::parse(&shown_weights)?,
        );
        let moses = moses.in_file(&settings.config)?;
        let files = Some(stamp_files(settings, &moses.config));
        let missing_weights = note_missing_weights(&moses.weights_of_decoder());
        Ok(Self {
            shown_weights,
            files,
            missing_weights,
            ..moses
        })
    }

    /// Gives a config's line of weights for each tuned feature that has none. Moses starts such a
    /// feature at 1.
    fn weights_of_decoder(&self) -> Vec<String> {
        let unweighted = self
            .layout
            .spans()
            .filter(|(name, _)| !self.config.weights().contains_key(*name));
        unweighted
            .map(|(name, span)| format!("{name}= {}", joined(&self.start.dense[span])))
            .collect()
    }

    /// The config's weights become the starting ones.
    pub fn new(
        settings: &MosesSettings,
        mut config: Config,
        features: FeatureList,
    ) -> Result<Self> {
        let misfit = |name: &&String| {
            !features.contains(name)
                && features
                    .features
                    .iter()
                    .any(|feature| feature.name.eq_ignore_ascii_case(name))
        };
        if let Some(name) = config.weights().keys().find(misfit) {
            refuse!(
                "the weight `{name}` differs in letter case from its feature",
                format!(
                    "spell it as the decoder does: {}",
                    features.layout().describe()
                )
            );
        }
        // The config's overwriting weights are merged into its ordinary ones. Left in a section of
        // their own, they would overrule the tuned weights.
        config.apply_overwrites(None)?;
        let mut start = Weights {
            dense: config.starting_weights(&features),
            ..Weights::default()
        };
        for path in config.values("weight-file") {
            start
                .sparse
                .extend(read_sparse(&settings.folder.join(path))?);
        }
        start.sparse.extend(config.take_sparse_weights(&features));
        start.sparse.retain(|_, weight| *weight != 0.0);
        config.remove("weight-file");
        // A list shows nothing of a sparse feature that is not tuneable, so its weights stay in the
        // config as they are.
        let (fixed, tuned) = start
            .sparse
            .into_iter()
            .partition(|(name, _)| features.is_of_fixed_feature(name));
        start.sparse = tuned;
        config.add_sparse_weights(fixed);
        let layout = features.layout();
        Ok(Self {
            settings: settings.clone(),
            layout,
            start,
            config,
            features,
            shown_weights: String::new(),
            files: None,
            missing_weights: None,
        })
    }

    pub fn restore(settings: &MosesSettings, stored: serde_json::Value) -> Result<Self> {
        let MosesModel {
            layout,
            start,
            decoder: (config, features),
            files,
        } = serde_json::from_value(stored)?;
        Ok(Self {
            settings: settings.clone(),
            layout,
            start,
            config,
            features,
            shown_weights: String::new(),
            files,
            missing_weights: None,
        })
    }

    /// Gives the system that decodes while tuning, which has the filtered config if there is one.
    pub fn filtered(&self) -> Result<Self> {
        match &self.settings.drop_in.filtered_config {
            Some(path) => {
                Self::new(&self.settings, Config::read(path)?, self.features.clone()).in_file(path)
            }
            None => Ok(self.clone()),
        }
    }

    /// Tells whether Moses ranks its lists by the tuned weights alone, with no fixed feature beside
    /// them. The penalty for unknown words is always fixed, but seldom differs within a sentence.
    pub(super) fn ranks_by_tuned_weights(&self) -> bool {
        let counts = |name: &str| !name.starts_with("UnknownWordPenalty");
        let is_fixed = |feature: &DecoderFeature| match &feature.components[..] {
            [] => counts(&feature.name) && self.config.weights().contains_key(&feature.name),
            components => components.contains(&None),
        };
        let is_declared_fixed = |line: &&str| counts(line) && line.contains("tuneable=false");
        !self.features.features.iter().any(is_fixed)
            && !self.config.values("feature").iter().any(is_declared_fixed)
    }

    /// Gives the config as it is written for others to decode with.
    pub(super) fn written_config(&self) -> Result<Config> {
        self.config.overridden(&self.settings.drop_in.overrides)
    }

    /// Gives the path and text of a config with these weights. If there are sparse weights, their
    /// file comes first, and the config names it.
    pub fn config_files(
        &self,
        path: &Path,
        sparse_path: &Path,
        weights: &Weights,
        comment: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        let mut config = self.written_config()?;
        let mut texts = Vec::new();
        if !weights.sparse.is_empty() {
            config.set(
                "weight-file",
                &[files::text_of(&std::path::absolute(sparse_path)?)],
            )?;
            texts.push((sparse_path.to_owned(), render_sparse(&weights.sparse)));
        }
        texts.push((
            path.to_owned(),
            format!("{comment}{}", config.render(&self.features, &weights.dense)),
        ));
        Ok(texts)
    }
}
