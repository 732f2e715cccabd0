//! What is tuned: its features, its starting weights, and how weights are written for it.

use super::DecoderSettings;
use crate::data::features::{Layout, Weights};
use crate::format::config::{Config, Sections};
use crate::format::feature_list::FeatureList;
use crate::format::named_weights::NamedWeights;
use crate::format::weights::{read_sparse, write_sparse};
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub layout: Layout,
    pub start: Weights,
    /// A decoder's config without its sparse weights, and its features. A fixed list has neither.
    pub decoder: Option<(Config, FeatureList)>,
    /// Put into the config whenever it is written for others.
    #[serde(default)]
    pub overrides: Sections,
    /// Identifies a fixed list.
    #[serde(default)]
    pub list_fingerprint: Option<u64>,
}

/// A config that decodes with no sparse weights but those passed to it, and the ones that it had.
pub fn without_sparse_weights(mut config: Config, features: &FeatureList, folder: &Path) -> Result<(Config, Weights)> {
    // Left in place, that section would overrule the tuned weights.
    config.apply_overwrites(None)?;
    let mut start = Weights { dense: config.starting_weights(features), ..Weights::default() };
    for path in config.values("weight-file") {
        start.sparse.extend(read_sparse(&folder.join(path))?);
    }
    start.sparse.extend(config.take_sparse_weights(features));
    start.sparse.retain(|_, weight| *weight != 0.0);
    config.remove("weight-file");
    Ok((config, start))
}

impl Model {
    /// Asks the decoder. Also gives what it printed.
    pub fn load(settings: &DecoderSettings) -> Result<(Self, String)> {
        settings.check()?;
        // The decoder would misread a config with a byte-order mark, tabs or CRLF.
        let clean = tempfile::Builder::new().suffix(".ini").tempfile()?;
        std::fs::write(&clean, Config::read(settings.tuning_config())?.render(&FeatureList::default(), &[]))
            .in_file(&clean)?;
        let (features, printed) = settings
            .ask_features(clean.path())
            .map_err(|error| error.detail(format!("the config is a copy of {}", settings.tuning_config().display())))?;
        let model = Self::of(Config::read(&settings.config)?, features, &settings.folder).in_file(&settings.config)?;
        Ok((Self { overrides: settings.overrides.clone(), ..model }, printed))
    }

    pub fn of(config: Config, features: FeatureList, folder: &Path) -> Result<Self> {
        let misfit = |name: &&String| {
            !features.contains(name) && features.features.iter().any(|feature| feature.name.eq_ignore_ascii_case(name))
        };
        if let Some(name) = config.weights().keys().find(misfit) {
            refuse!("the weight `{name}` differs in letter case from its feature"; "spell it as the decoder does: {}", features.layout().describe());
        }
        let (config, start) = without_sparse_weights(config, &features, folder)?;
        Ok(Self {
            layout: features.layout(),
            start,
            decoder: Some((config, features)),
            overrides: Sections::new(),
            list_fingerprint: None,
        })
    }

    /// `moses.ini`, or `weights.json` for a fixed list.
    pub fn result_name(&self) -> &'static str {
        if self.decoder.is_some() { "moses.ini" } else { "weights.json" }
    }

    /// The result file's text; a config names `sparse_path` if there are sparse weights.
    pub fn render(&self, weights: &Weights, comments: &str, sparse_path: &Path) -> Result<String> {
        let Some((config, features)) = &self.decoder else {
            return Ok(serde_json::to_string_pretty(&NamedWeights::new(&self.layout, weights))? + "\n");
        };
        let mut config = config.overridden(&self.overrides)?;
        if !weights.sparse.is_empty() {
            config.set("weight-file", &[files::text_of(&std::path::absolute(sparse_path)?)])?;
        }
        Ok(format!("{comments}{}", config.render(features, &weights.dense)))
    }

    /// Writes the result file, with sparse weights at `sparse_path` or else beside it.
    pub fn write(&self, path: &Path, weights: &Weights, comments: &str, sparse_path: Option<PathBuf>) -> Result<()> {
        let sparse_path = sparse_path.unwrap_or_else(|| path.with_extension("sparse-weights"));
        let text = self.render(weights, comments, &sparse_path)?;
        if self.decoder.is_some() && !weights.sparse.is_empty() {
            write_sparse(&sparse_path, &weights.sparse)?;
        }
        files::write(path, text)
    }

    /// Whether a run that began with `earlier` may go on with this one.
    pub fn continues(&self, earlier: &Self) -> bool {
        let essence = |model: &Self| {
            let mut model = model.clone();
            let overrides = std::mem::take(&mut model.overrides);
            let written = |config: Config| config.overridden(&overrides).ok().map(|config| config.essence());
            let text = model.decoder.take().map(|(config, features)| (written(config), features.layout()));
            (model, text)
        };
        essence(self) == essence(earlier)
    }
}
