//! This file makes Moses a system to tune.

use super::decoder::MosesDecoder;
use super::model::{Moses, MosesModel, sparse_file};
use super::settings::{DropInDecoding, Wrapper};
use super::stamps::{stamp_arguments, stamp_files, stamp_models};
use super::{context, filter};
use crate::data::features::{Layout, Weights};
use crate::store::fingerprint::Fingerprint;
use crate::system::decoder::Decoder;
use crate::system::sizes::list_bytes;
use crate::system::traits::{ProgramSystem, System, SystemKind};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl System for Moses {
    fn kind(&self) -> SystemKind<'_> {
        SystemKind::Program(self)
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn starting_weights(&self) -> &Weights {
        &self.start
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

    fn describe(&self) -> String {
        format!("the config ({})", self.settings.config.display())
    }

    fn to_store(&self) -> serde_json::Value {
        let decoder = (self.config.clone(), self.features.clone());
        serde_json::json!(MosesModel {
            layout: self.layout.clone(),
            start: self.start.clone(),
            decoder,
            files: self.files.clone()
        })
    }

    fn decoder(&self, corpus: &Corpus, scratch: &Path) -> Result<Box<dyn Decoder>> {
        Ok(Box::new(MosesDecoder::new(self, corpus, scratch)?))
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

impl ProgramSystem for Moses {
    fn changed_models(&self) -> Option<String> {
        let before = self.files.as_ref()?;
        let mut now = stamp_models(&self.settings, &self.config);
        now.extend(stamp_arguments(&self.settings));
        before.describe_changes(now)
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

    fn for_trial(&self, out: &mut dyn Write) -> Result<Arc<dyn System>> {
        let mut local = self.clone();
        local.settings.execution = self.settings.execution.for_trial(out)?;
        local.settings.drop_in.parallel_script = None;
        Ok(Arc::new(local))
    }

    fn for_new_text(&self) -> Result<Arc<dyn System>> {
        let mut whole = self.clone();
        whole.settings.nbest = 1;
        whole.settings.graph_edges = None;
        whole.settings.scores_printed = true;
        // The drop-in's filtered model and the wrapper's references cover the development set only.
        // The new text's decoder filters the whole model for itself.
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

    fn line_keyed_model(&self) -> Option<&str> {
        context::line_keyed_model(&self.settings, &self.config)
    }

    fn check_covers(&self, sources: &[String], test_set: Option<&str>) -> Result<()> {
        // If the input is not plain text, as with lattices, the model was filtered for a separate
        // text of the input's words. That text cannot be compared with the development source.
        let input_type = self.settings.input_type.or_else(|| {
            self.settings
                .value_of("inputtype", &self.config)?
                .parse()
                .ok()
        });
        if test_set.is_none() && input_type.is_some_and(|kind| kind != 0) {
            return Ok(());
        }
        let records = filter::records(&self.filtered()?.config, &self.settings.folder);
        for record in &records {
            record.check_covers(sources, test_set)?;
        }
        Ok(())
    }

    fn doubt_about_start(&self) -> Option<&str> {
        self.missing_weights.as_deref()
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
}
