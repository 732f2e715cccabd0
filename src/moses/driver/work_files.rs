//! The files of Moses' working directory. They are an output of the loop, which never reads them.
//!
//! pmo's iteration i is Moses' run i + 1. The decode of the last fit, which Moses never makes, is `final`.

use super::decoder_flags;
use super::request::Request;
use crate::decoder::{DecoderSettings, Model};
use crate::error::{InFile, Result};
use crate::features::Weights;
use crate::files::{self, text_of};
use crate::format::config::Config;
use crate::format::number::joined;
use crate::format::weights::{InitOpt, write_dense};
use crate::moses::data_set::DataSet;
use crate::moses::programs::{best_point_line, weight_lines};
use crate::moses::scorer_type::{Columns, ScorerType, moses_name};
use crate::process;
use crate::tune::results::describe_scores;
use crate::tune::{Inputs, Observer, Run, Step, state_folder};
use regex::Regex;
use std::path::PathBuf;

pub struct WorkFiles {
    folder: PathBuf,
    decoder: DecoderSettings,
    /// The model that is decoded with, which may be the filtered one.
    tuning_model: Model,
    named_scorer: Option<ScorerType>,
    binary_data: bool,
    keep_duplicates: bool,
    most_decodes: usize,
}

impl WorkFiles {
    /// Also merges the decoder's flags into the config that results derive from.
    pub fn new(request: &Request, inputs: &mut Inputs) -> Result<Self> {
        let decoder = request.settings.decoder().cloned().unwrap_or_default();
        let features = inputs.model.decoder.as_ref().map(|(_, features)| features.clone()).unwrap_or_default();
        let mut tuning_model = Model::of(Config::read(decoder.tuning_config())?, features, &decoder.folder)?;
        for (config, _) in [&mut tuning_model, &mut inputs.model].into_iter().filter_map(|model| model.decoder.as_mut())
        {
            decoder_flags::merge(&request.decoder_flags, config)?;
        }
        Ok(Self {
            folder: request.folder.clone(),
            decoder,
            tuning_model,
            named_scorer: request.named_scorer.clone(),
            binary_data: request.binary_data,
            keep_duplicates: request.keep_duplicates,
            most_decodes: request.settings.most_decodes(),
        })
    }

    pub fn prefix(&self, iteration: usize) -> String {
        if iteration > 0 && iteration + 1 == self.most_decodes {
            "final".to_owned()
        } else {
            format!("run{}", iteration + 1)
        }
    }

    pub fn file(&self, iteration: usize, name: &str) -> PathBuf {
        self.folder.join(format!("{}.{name}", self.prefix(iteration)))
    }

    pub fn list_file(&self, iteration: usize) -> PathBuf {
        self.file(iteration, &format!("best{}.out.gz", self.decoder.nbest))
    }

    /// Writes a file under its run's name, and as the latest of its kind.
    fn write_twice(&self, iteration: usize, name: &str, text: &str) -> Result<()> {
        [self.file(iteration, name), self.folder.join(name)].iter().try_for_each(|path| files::write(path, text))
    }

    /// Moses starts over in a used directory. So does this, but what was there moves to `previous-run`.
    pub fn put_earlier_run_aside(&self, keep_first_list: bool) -> Result<()> {
        let generated = Regex::new(r"^((run[0-9]+|final)\..*|finished_step\.txt)$").expect("a fixed pattern");
        let is_needed = |path: &PathBuf| *path == self.decoder.config || keep_first_list && *path == self.list_file(0);
        let mut paths: Vec<PathBuf> = files::names_in(&self.folder)
            .iter()
            .filter(|name| generated.is_match(name))
            .map(|name| self.folder.join(name))
            .collect();
        let has_results = Run::open(&self.folder).is_ok_and(|run| !run.decodes().is_empty())
            || self.folder.join("finished_step.txt").exists();
        paths.extend(
            ["run.json", "model.json", "corpus.json", "decodes"].map(|name| state_folder(&self.folder).join(name)),
        );
        paths.extend(["moses.ini", "frontier", "report"].map(|name| self.folder.join(name)));
        paths.retain(|path| path.exists() && !is_needed(path));
        if !has_results {
            return Ok(());
        }
        let aside = (1..)
            .map(|count| self.folder.join(format!("previous-run{count}")))
            .find(|path| !path.exists())
            .expect("endless");
        files::create_folder(&state_folder(&aside))?;
        log::warn!(
            "the working directory was used before; starting afresh, with the old run moved to {} (--continue would have resumed it)",
            aside.display()
        );
        paths.iter().try_for_each(|path| {
            std::fs::rename(path, aside.join(path.strip_prefix(&self.folder).unwrap_or(path))).in_file(path)
        })
    }

    /// Under a higher cap, the final decode becomes an ordinary run.
    pub fn begin(&self, run: &Run, feature_list: &str) -> Result<()> {
        if let Some(last) = run.decodes().len().checked_sub(1).filter(|&last| !self.file(last, "dense").exists()) {
            for name in files::names_in(&self.folder).iter().filter_map(|name| name.strip_prefix("final.")) {
                std::fs::rename(self.folder.join(format!("final.{name}")), self.file(last, name))
                    .in_file(self.file(last, name))?;
            }
        }
        files::write(&self.folder.join("features.list"), feature_list)
    }

    /// EMS takes any `[word]` in a comment for a section.
    fn header(&self, run: &Run, score: Option<f64>, before_run: usize) -> String {
        let score = score.map_or("--not-estimated--".to_owned(), |score| format!("{score:.6}"));
        let lines = [
            "MERT optimized configuration".to_owned(),
            format!("decoder {}", self.decoder.command[0]),
            format!("BLEU {score} on dev {}", run.settings().source.as_deref().map(text_of).unwrap_or_default()),
            format!("We were before running iteration {before_run}"),
            format!("finished {}", date()),
        ];
        lines.map(|line| format!("# {}\n", line.replace('[', "(").replace(']', ")").replace('\n', " "))).concat()
    }

    /// What the optimiser's step after this iteration gave.
    fn record_fit(&self, iteration: usize, weights: &Weights, score: f64) -> Result<()> {
        self.write_twice(iteration, "weights.txt", &format!("{} \n", joined(&weights.dense)))?;
        self.write_twice(iteration, "mert.out", &weight_lines(weights))?;
        self.write_twice(
            iteration,
            "mert.log",
            &format!("{}\nBest BLEU = {score:.6}\n", best_point_line(&weights.dense, score)),
        )?;
        files::write(&self.folder.join("finished_step.txt"), format!("{}\n", iteration + 1))
    }

    /// Without a named scorer these are the first metric's statistics, so that Moses' programs can read them.
    fn write_data(&self, iteration: usize, step: &Step) -> Result<()> {
        let metrics = &step.run.metrics;
        let (members, labels) = match &self.named_scorer {
            Some(scorer) => (metrics.members().len(), scorer.header_labels()),
            None => (1, vec![moses_name(&metrics.members()[0].name)]),
        };
        let statistic = |sentence: usize, row: usize, column| {
            step.pool.sentences[sentence].statistics.get(step.placements[sentence].rows[row], column)
        };
        let data = DataSet::of_list(&step.decoded.list, &Columns { metrics, members }, labels.clone(), statistic);
        let [features, scores] = ["features.dat", "scores.dat"].map(|name| self.file(iteration, name));
        let data = DataSet::merge(vec![(data, features.clone())], self.keep_duplicates)?;
        data.write(&features, &scores, self.binary_data)?;

        let rows: usize = data.features.blocks.iter().map(|block| block.rows).sum();
        self.write_twice(iteration, "extract.out", "")?;
        self.write_twice(
            iteration,
            "extract.err",
            &format!("Scorer type: {}\n{rows} rows for {} sentences\n", labels[0], data.features.blocks.len()),
        )?;
        let mut words =
            vec![text_of(&std::env::current_exe()?), "extractor".to_owned(), "--sctype".to_owned(), labels[0].clone()];
        words.extend(self.named_scorer.iter().flat_map(ScorerType::extractor_words));
        words.extend(
            (self.named_scorer.is_none() && metrics.members()[0].preparation.lowercase)
                .then(|| "--scconfig=case:false".to_owned()),
        );
        let references = step.run.settings().references.iter().map(|path| text_of(path)).collect::<Vec<_>>().join(",");
        words.extend(
            [
                "--scfile",
                &text_of(&scores),
                "--ffile",
                &text_of(&features),
                "-r",
                &references,
                "-n",
                &text_of(&self.list_file(iteration)),
            ]
            .map(str::to_owned),
        );
        let script = self.folder.join("extractor.sh");
        files::write(
            &script,
            format!("#!/bin/bash\ncd {}\n{}\n", process::quote_path(&self.folder), process::join(words)),
        )?;
        files::make_executable(&script)
    }

    pub fn finish(&self, run: &Run, selected: usize) -> Result<()> {
        let (weights, last) = (run.weights(selected)?, run.decodes().len() - 1);
        let score = run.gains()[selected][0];
        if self.prefix(last) != "final" {
            self.record_fit(last, &weights, score)?;
        }
        files::write(&self.folder.join("eval.out"), format!("{score:.4}\n"))?;
        let scores = describe_scores(&run.metrics, &run.decodes()[selected].scores);
        let header = format!(
            "{}# pmo: decoded as {}: {scores}\n",
            self.header(run, Some(score), (last + 1).min(self.most_decodes - 1).max(1)),
            self.prefix(selected)
        );
        run.model.write(
            &self.folder.join("moses.ini"),
            &weights,
            &header,
            Some(self.folder.join("moses.sparse-weights")),
        )
    }
}

fn date() -> String {
    chrono::Local::now().format("%a %b %e %T %Y").to_string()
}

impl Observer for WorkFiles {
    fn before_decode(&mut self, run: &Run, weights: &Weights, estimate: Option<&[f64]>) -> Result<()> {
        let (iteration, score) = (run.decodes().len(), estimate.map(|gains| gains[0]));
        if let Some(score) = score {
            self.record_fit(iteration - 1, weights, score)?;
            log::info!("({iteration}) BEST at {iteration}: {} => {score:.6} at {}", joined(&weights.dense), date());
        }
        let (layout, sparse) = (&run.model.layout, self.file(iteration, "sparse-weights"));
        files::remove(&sparse)?;
        self.tuning_model.write(
            &self.file(iteration, "moses.ini"),
            weights,
            &self.header(run, score, iteration + 1),
            Some(sparse),
        )?;
        write_dense(&self.file(iteration, "dense"), layout, &weights.dense)?;
        let mut init = InitOpt {
            start: weights.dense.clone(),
            minima: vec![0.0; layout.width()],
            maxima: vec![1.0; layout.width()],
        };
        for (column, low, high) in
            run.settings().method.column_ranges(layout)?.into_iter().filter(|&(_, low, high)| high - low < 1e6)
        {
            (init.minima[column], init.maxima[column]) = (low, high);
        }
        self.write_twice(iteration, "init.opt", &init.render())
    }

    fn after_decode(&mut self, step: &Step) -> Result<()> {
        let iteration = step.run.decodes().len();
        if let Some(raw) = &step.decoded.raw {
            files::write_with(&self.file(iteration, "out"), |out| raw.write_translations(out))?;
            files::write_with(&self.file(iteration, "decoder.log"), |out| raw.write_logs(out))?;
            files::write_gzip(&self.list_file(iteration), |out| raw.write_lists(&["nbest"], out))?;
            if self.decoder.lattice_samples > 0 {
                let (samples, both) = (
                    format!("lsamp{}.out.gz", self.decoder.lattice_samples),
                    format!("best{}.out.comb.gz", self.decoder.nbest),
                );
                files::write_gzip(&self.file(iteration, &samples), |out| raw.write_lists(&["samples"], out))?;
                files::write_gzip(&self.file(iteration, &both), |out| raw.write_lists(&["nbest", "samples"], out))?;
            }
        }
        self.write_data(iteration, step)
    }
}
