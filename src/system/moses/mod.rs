//! Moses, or any decoder that answers its command line, as a system to tune.

mod command;
mod context;
mod decoder;
mod filtering;
mod graphs;
mod models;
mod parallel_script;
mod printed;
mod raw_output;
mod settings;
mod transform;

pub use command::switches;
pub use graphs::Graphs;
pub use models::stamp_models;
pub use parallel_script::ParallelScript;
pub use raw_output::RawOutput;
pub use settings::{DropInDecoding, ModelCache, MosesSettings, Wrapper};
pub use transform::Transform;

use super::named_files::NamedFiles;
use super::{Decoder, System, list_bytes};
use crate::check::decoder::ranking::note_missing_weights;
use crate::data::features::{Layout, Weights};
use crate::format::config::Config;
use crate::format::feature_list::{Feature, FeatureList};
use crate::format::number::joined;
use crate::format::weights::{read_sparse, render_sparse};
use crate::store::fingerprint::Fingerprint;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use decoder::MosesDecoder;
use graphs::GraphRequest;
use models::{stamp_arguments, stamp_files};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Moses {
    pub settings: MosesSettings,
    layout: Layout,
    pub start: Weights,
    /// Without its sparse weights.
    pub config: Config,
    pub features: FeatureList,
    /// What the decoder printed for `-show-weights`; empty unless it was asked.
    pub shown_weights: String,
    /// As they were when the system was loaded. Not known in format 1, nor for a run of Moses'
    /// driver.
    files: Option<NamedFiles>,
    /// Words that name the features whose starting weights the decoder chose, if it was asked and
    /// there are any.
    missing_weights: Option<String>,
}

/// The run directory's `model.json`.
#[derive(Serialize, Deserialize)]
struct Stored {
    layout: Layout,
    start: Weights,
    decoder: (Config, FeatureList),
    #[serde(default)]
    files: Option<NamedFiles>,
}

/// Where a config's sparse weights go. No two configs share the name.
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

    /// A line of a config for each tuned feature that has none. Moses starts such a feature at 1.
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
        // Left in place, that section would overrule the tuned weights.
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
        let Stored {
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

    /// The system that decodes while tuning, which has the filtered config if there is one.
    pub fn filtered(&self) -> Result<Self> {
        match &self.settings.drop_in.filtered_config {
            Some(path) => {
                Self::new(&self.settings, Config::read(path)?, self.features.clone()).in_file(path)
            }
            None => Ok(self.clone()),
        }
    }

    /// Whether its lists are ranked by the weights that pmo gives it, with no fixed feature beside
    /// them. The penalty for unknown words is always fixed, but seldom differs within a sentence.
    fn ranks_by_tuned_weights(&self) -> bool {
        let counts = |name: &str| !name.starts_with("UnknownWordPenalty");
        let is_fixed = |feature: &Feature| match &feature.components[..] {
            [] => counts(&feature.name) && self.config.weights().contains_key(&feature.name),
            components => components.contains(&None),
        };
        let is_declared_fixed = |line: &&str| counts(line) && line.contains("tuneable=false");
        !self.features.features.iter().any(is_fixed)
            && !self.config.values("feature").iter().any(is_declared_fixed)
    }

    /// The config as it is written for others.
    fn written_config(&self) -> Result<Config> {
        self.config.overridden(&self.settings.drop_in.overrides)
    }

    /// The path and text of a config, after those of any sparse weights, which the config then
    /// names.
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

impl System for Moses {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn starting_weights(&self) -> &Weights {
        &self.start
    }

    fn untuned_name(&self) -> &'static str {
        "untuned"
    }

    fn fingerprint(&self) -> Fingerprint {
        let settings = &self.settings;
        let drop_in = &self.settings.drop_in;
        let (program, switches) = settings.program_and_switches();
        let files = self.files.as_ref();
        let fingerprint = Fingerprint::default()
            .setting("nbest", settings.nbest)
            .setting("input type", settings.input_type)
            .setting("--hypergraph-edges", settings.graph_edges)
            .setting("lattice samples", drop_in.lattice_samples)
            .setting("transform", &drop_in.transform)
            .contents("the decoder's list of features", &self.layout)
            .sign(
                self.describe(),
                self.written_config()
                    .ok()
                    .map(|config| config.essence().join("\n")),
            )
            .sign(
                "a switch of the decoder",
                Some(crate::exec::process::join(switches.concat())),
            )
            .sign(
                "an argument of the filter",
                drop_in.filter_arguments.clone(),
            )
            .files("the model", files.map(|files| &files.models))
            .files("the decoder's file", files.map(|files| &files.arguments))
            .command(
                "the command of the decoder",
                (program, &settings.folder, &drop_in.wrapper),
            )
            .command(
                "the program of the decoder",
                files.map(|files| Vec::from_iter(files.programs.values())),
            );
        // Only MBR adds a part, so that other systems keep the names that their stored files have.
        if settings.scores_printed && settings.uses_mbr(&self.config) {
            return fingerprint.setting("scores of printed translations", true);
        }
        fingerprint
    }

    fn changed_models(&self) -> Option<String> {
        let before = self.files.as_ref()?;
        let mut now = stamp_models(&self.settings, &self.config);
        now.extend(stamp_arguments(&self.settings));
        before.describe_changes(now)
    }

    fn describe(&self) -> String {
        format!("the config ({})", self.settings.config.display())
    }

    fn to_store(&self) -> serde_json::Value {
        let decoder = (self.config.clone(), self.features.clone());
        serde_json::json!(Stored {
            layout: self.layout.clone(),
            start: self.start.clone(),
            decoder,
            files: self.files.clone()
        })
    }

    fn decoder(&self, corpus: &Corpus, scratch: &Path) -> Result<Box<dyn Decoder>> {
        Ok(Box::new(MosesDecoder::new(self, corpus, scratch)?))
    }

    fn scratch_bytes(&self, corpus: &Corpus) -> u64 {
        // A gzipped graph of a narrow search is about as large as a list of this many lines.
        let graph_lines = if self.settings.graph_edges.is_some() {
            100
        } else {
            0
        };
        list_bytes(corpus, &self.layout, self.settings.nbest)
            + list_bytes(corpus, &self.layout, graph_lines)
    }

    fn line_keyed_model(&self) -> Option<&str> {
        context::line_keyed_model(&self.settings, &self.config)
    }

    fn check_covers(&self, sources: &[String], test_set: Option<&str>) -> Result<()> {
        // Lattices and the like are filtered by a text of their words, which is not the source.
        let input_type = self.settings.input_type.or_else(|| {
            self.settings
                .value_of("inputtype", &self.config)?
                .parse()
                .ok()
        });
        if test_set.is_none() && input_type.is_some_and(|kind| kind != 0) {
            return Ok(());
        }
        let records = filtering::records(&self.filtered()?.config, &self.settings.folder);
        records
            .iter()
            .try_for_each(|record| record.check_covers(sources, test_set))
    }

    fn doubt_about_start(&self) -> Option<&str> {
        self.missing_weights.as_deref()
    }

    fn for_recheck(&self) -> Option<Arc<dyn System>> {
        // `moses_sim_pe.py` takes only an input as long as its references.
        if !self.settings.drop_in.wrapper.after.is_empty() {
            return None;
        }
        let mut single = self.clone();
        single.settings.execution.jobs = 1;
        single.settings.graph_edges = None;
        Some(Arc::new(single))
    }

    fn check_place_for_sparse_weights(&self, folder: &Path) -> Result<()> {
        if files::text_of(&std::path::absolute(folder)?).contains(['#', '\n']) {
            refuse!(
                format!(
                    "the tuned config must name its sparse weights by their path in {}, but there \
                     a `#` starts a comment",
                    folder.display()
                ),
                "choose a --working-dir with no `#` or line break in its path; a run that is \
                 moved there goes on with --continue"
            );
        }
        Ok(())
    }

    fn for_trial(self: Arc<Self>, out: &mut dyn Write) -> Result<Arc<dyn System>> {
        let mut local = (*self).clone();
        local.settings.execution = self.settings.execution.for_trial(out)?;
        local.settings.drop_in.parallel_script = None;
        Ok(Arc::new(local))
    }

    fn for_new_text(&self) -> Result<Arc<dyn System>> {
        let mut whole = self.clone();
        whole.settings.nbest = 1;
        whole.settings.graph_edges = None;
        whole.settings.scores_printed = true;
        // The filtered model and the wrapper's references cover the development set only.
        whole.settings.drop_in = DropInDecoding {
            filtered_config: None,
            filter_arguments: None,
            lattice_samples: 0,
            wrapper: Wrapper::default(),
            ..whole.settings.drop_in
        };
        whole.files = Some(stamp_files(&whole.settings, &whole.config));
        Ok(Arc::new(whole))
    }

    fn result_name(&self) -> &'static str {
        Self::RESULT_NAME
    }

    fn result_files(
        &self,
        path: &Path,
        weights: &Weights,
        comment: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        self.config_files(path, &sparse_file(path), weights, comment)
    }
}
