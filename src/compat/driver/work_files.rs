//! The files of Moses' working directory. They are an output of the loop, not its plumbing.
//!
//! pmo's iteration i is Moses' run i + 1. The decode of the last fit, which Moses never makes, is
//! `final`.

use super::earlier_run::iteration_files;
use super::request::Request;
use crate::compat::columns::Columns;
use crate::compat::data_set::DataSet;
use crate::compat::programs::{best_point_line, weight_lines};
use crate::compat::scorer_type::{ScorerType, moses_name};
use crate::data::features::Weights;
use crate::exec::process;
use crate::format::number::joined;
use crate::format::weights::{InitOpt, read_dense, write_dense};
use crate::run::results::{OTHER_FOLDER, describe_evidence, describe_scores};
use crate::run::{Observer, Run, Step};
use crate::search::Proposal;
use crate::store::outputs;
use crate::system::moses::{Moses, RawOutput};
use crate::util::error::{InFile, Result};
use crate::util::files::{self, text_of};
use std::path::PathBuf;
use std::sync::Arc;

/// What follows an iteration's prefix in the names of its files.
const KINDS_OF_WEIGHTS: &str = "moses.ini dense sparse-weights init.opt";
const KINDS_OF_DATA: &str = "features.dat scores.dat extract.out extract.err";

pub struct WorkFiles {
    folder: PathBuf,
    moses: Arc<Moses>,
    /// What the iterations decode with.
    filtered: Moses,
    data_scorer: Option<ScorerType>,
    binary_data: bool,
    keep_duplicates: bool,
    final_iteration: Option<usize>,
}

impl WorkFiles {
    pub fn new(request: &Request, moses: Arc<Moses>) -> Result<Self> {
        Ok(Self {
            folder: request.folder.clone(),
            filtered: moses.filtered()?,
            moses,
            data_scorer: request.data_scorer.clone(),
            binary_data: request.binary_data,
            keep_duplicates: request.keep_duplicates,
            final_iteration: None,
        })
    }

    pub fn prefix(&self, iteration: usize) -> String {
        if self.final_iteration == Some(iteration) {
            "final".to_owned()
        } else {
            format!("run{}", iteration + 1)
        }
    }

    pub fn describe_evidence(&self, run: &Run, iteration: usize) -> String {
        let decode = &run.decodes()[iteration];
        let files = if decode.estimated {
            String::new()
        } else {
            format!(" as {}", self.prefix(iteration))
        };
        format!("{}{files}", describe_evidence(decode))
    }

    pub fn file(&self, iteration: usize, name: &str) -> PathBuf {
        self.folder
            .join(format!("{}.{name}", self.prefix(iteration)))
    }

    pub fn list_file(&self, iteration: usize) -> PathBuf {
        self.file(
            iteration,
            &format!("best{}.out.gz", self.moses.settings.nbest),
        )
    }

    /// The list together with its lattice samples, if there are any.
    fn scored_list_file(&self, iteration: usize) -> PathBuf {
        let list = self.list_file(iteration);
        if self.moses.settings.drop_in.lattice_samples > 0 {
            list.with_extension("comb.gz")
        } else {
            list
        }
    }

    /// Writes a file under its run's name, and as the latest of its kind.
    fn write_twice(&self, iteration: usize, name: &str, text: &str) -> Result<()> {
        [self.file(iteration, name), self.folder.join(name)]
            .iter()
            .try_for_each(|path| files::write(path, text))
    }

    fn kinds_of_decoder(&self) -> String {
        let nbest = self.moses.settings.nbest;
        let samples = self.moses.settings.drop_in.lattice_samples;
        let of_samples = format!("best{nbest}.out.comb.gz lsamp{samples}.out.gz");
        format!(
            "out decoder.log best{nbest}.out.gz {}",
            if samples > 0 { &of_samples } else { "" }
        )
    }

    fn final_files_of(&self, kinds: &str) -> Vec<PathBuf> {
        kinds
            .split_whitespace()
            .map(|kind| self.folder.join(format!("final.{kind}")))
            .collect()
    }

    /// The files of the last fit's decode. Moses never writes these names, so a user may have.
    fn final_files(&self) -> Vec<PathBuf> {
        self.final_files_of(&format!(
            "{KINDS_OF_WEIGHTS} {KINDS_OF_DATA} {}",
            self.kinds_of_decoder()
        ))
    }

    /// Final files are reserved only while `write` runs, since a user may put one there during a
    /// long decode.
    fn write_kinds(
        &self,
        iteration: usize,
        kinds: &str,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let paths = self.final_files_of(if self.final_iteration == Some(iteration) {
            kinds
        } else {
            ""
        });
        if let Some(path) = paths.iter().find(|path| !outputs::is_free(path)) {
            return Err(outputs::in_the_way(path, OTHER_FOLDER));
        }
        paths.iter().try_for_each(|path| outputs::reserve(path))?;
        let written = write();
        written.and(paths.iter().try_for_each(|path| outputs::adopt(path)))
    }

    /// Fits the names of the files to a run that may have stopped under another cap. With
    /// `has_given_list`, the user has put the next list in its place.
    pub fn begin(&mut self, run: &Run, has_given_list: bool) -> Result<()> {
        let done = run.decodes().len();
        let last_weights = done
            .checked_sub(1)
            .map(|last| run.weights(last))
            .transpose()?;
        let final_is_done = last_weights.is_some_and(|last| {
            read_dense(&self.folder.join("final.dense")).is_ok_and(|(_, dense)| dense == last.dense)
        });
        self.final_iteration = match done.checked_sub(1).filter(|_| done >= run.plan.budget) {
            Some(last) => final_is_done.then_some(last),
            None => Some(run.plan.budget - 1).filter(|&last| last > 0),
        };
        let dense = self.folder.join("final.dense");
        let mut names = iteration_files(&self.folder, "final");
        // Format 1 kept no record of them.
        if done > 0 && !outputs::was_ever_written(&dense) && read_dense(&dense).is_ok() {
            self.final_files()
                .iter()
                .rev()
                .try_for_each(|path| outputs::adopt(path))?;
        }
        let given_list = has_given_list.then(|| self.list_file(done));
        let is_in_the_way =
            |path: &PathBuf| !outputs::is_free(path) && given_list.as_ref() != Some(path);
        if self.final_iteration.is_some_and(|last| last >= done)
            && let Some(path) = self.final_files().into_iter().find(is_in_the_way)
        {
            return Err(outputs::in_the_way(&path, OTHER_FOLDER));
        }
        names.retain(|name| outputs::is_own(&self.folder.join(name)));
        // Last, since it tells that the renaming is complete.
        names.sort_by_key(|name| name == "final.dense");
        for name in names {
            let path = self.folder.join(&name);
            if final_is_done {
                std::fs::rename(&path, self.file(done - 1, &name["final.".len()..]))
                    .in_file(&path)?;
            } else if self.final_iteration != Some(done) {
                files::remove(&path)?;
            }
        }
        files::write(
            &self.folder.join("features.list"),
            &self.moses.shown_weights,
        )
    }

    /// EMS takes any `[word]` in a comment for a section.
    fn header(&self, run: &Run, score: Option<f64>, before_run: usize) -> String {
        let score = score.map_or("--not-estimated--".to_owned(), |score| {
            format!("{score:.6}")
        });
        let lines = [
            "MERT optimized configuration".to_owned(),
            format!("decoder {}", self.moses.settings.command[0]),
            format!(
                "BLEU {score} on dev {}",
                run.settings()
                    .source
                    .as_deref()
                    .map(text_of)
                    .unwrap_or_default()
            ),
            format!("We were before running iteration {before_run}"),
            format!("finished {}", date()),
        ];
        lines
            .map(|line| {
                format!(
                    "# {}\n",
                    line.replace('[', "(").replace(']', ")").replace('\n', " ")
                )
            })
            .concat()
    }

    /// What the optimiser's step after this iteration gave.
    fn record_fit(&self, iteration: usize, weights: &Weights, score: f64) -> Result<()> {
        self.write_twice(
            iteration,
            "weights.txt",
            &format!("{} \n", joined(&weights.dense)),
        )?;
        self.write_twice(iteration, "mert.out", &weight_lines(weights))?;
        self.write_twice(
            iteration,
            "mert.log",
            &format!(
                "{}\nBest BLEU = {score:.6}\n",
                best_point_line(&weights.dense, score)
            ),
        )?;
        files::write(
            &self.folder.join("finished_step.txt"),
            format!("{}\n", iteration + 1),
        )
    }

    fn write_weights(&self, run: &Run, weights: &Weights, score: Option<f64>) -> Result<()> {
        let iteration = run.decodes().len();
        let layout = run.system.layout();
        let sparse = self.file(iteration, "sparse-weights");
        files::remove(&sparse)?;
        let header = self.header(run, score, iteration + 1);
        let texts = self.filtered.config_files(
            &self.file(iteration, "moses.ini"),
            &sparse,
            weights,
            &header,
        )?;
        texts
            .iter()
            .try_for_each(|(path, text)| files::write(path, text))?;
        write_dense(&self.file(iteration, "dense"), layout, &weights.dense)?;
        let mut init = InitOpt {
            start: weights.dense.clone(),
            minima: vec![0.0; layout.width()],
            maxima: vec![1.0; layout.width()],
        };
        for (column, low, high) in run.settings().method.bounded_ranges(layout)? {
            init.minima[column] = low;
            init.maxima[column] = high;
        }
        self.write_twice(iteration, "init.opt", &init.render())
    }

    fn write_output(&self, iteration: usize, raw: &RawOutput) -> Result<()> {
        files::write_with(&self.file(iteration, "out"), |out| {
            raw.write_translations(out)
        })?;
        files::write_with(&self.file(iteration, "decoder.log"), |out| {
            raw.write_logs(out)
        })?;
        files::write_gzip(&self.list_file(iteration), |out| {
            raw.write_lists(&["nbest"], out)
        })?;
        let samples = self.moses.settings.drop_in.lattice_samples;
        if samples > 0 {
            let of_samples = self.file(iteration, &format!("lsamp{samples}.out.gz"));
            files::write_gzip(&of_samples, |out| raw.write_lists(&["samples"], out))?;
            files::write_gzip(&self.scored_list_file(iteration), |out| {
                raw.write_lists(&["nbest", "samples"], out)
            })?;
        }
        Ok(())
    }

    /// With `--metrics`, the statistics are those of the first.
    fn write_data(&self, iteration: usize, step: &Step) -> Result<()> {
        let metrics = step.run.metrics();
        let (members, labels) = match &self.data_scorer {
            Some(scorer) => (scorer.len(), scorer.header_labels()),
            None => (1, vec![moses_name(&metrics.members()[0].name)]),
        };
        let statistic = |sentence: usize, row: usize, column| {
            step.pool.sentences[sentence]
                .statistics
                .get(step.placements[sentence].rows[row], column)
        };
        let data = DataSet::of_list(
            &step.decoded.list,
            &Columns { metrics, members },
            labels.clone(),
            statistic,
        );
        let [features, scores] =
            ["features.dat", "scores.dat"].map(|name| self.file(iteration, name));
        let data = DataSet::merge(vec![(data, features.clone())], self.keep_duplicates)?;
        data.write(&features, &scores, self.binary_data)?;

        let rows: usize = data.features.blocks.iter().map(|block| block.rows).sum();
        self.write_twice(iteration, "extract.out", "")?;
        self.write_twice(
            iteration,
            "extract.err",
            &format!(
                "Scorer type: {}\n{rows} rows for {} sentences\n",
                labels[0],
                data.features.blocks.len()
            ),
        )?;
        self.write_extractor_script(iteration, &step.run.settings().references)
    }

    /// A call that writes the data files again. The extractor cannot express all of `--metrics`.
    fn write_extractor_script(&self, iteration: usize, references: &[PathBuf]) -> Result<()> {
        let script = self.folder.join("extractor.sh");
        let Some(scorer) = &self.data_scorer else {
            return files::remove(&script);
        };
        let paths = [
            ("--scfile", text_of(&self.file(iteration, "scores.dat"))),
            ("--ffile", text_of(&self.file(iteration, "features.dat"))),
            (
                "-r",
                references
                    .iter()
                    .map(|path| text_of(path))
                    .collect::<Vec<_>>()
                    .join(","),
            ),
            ("-n", text_of(&self.scored_list_file(iteration))),
        ];
        let switches = [
            (self.binary_data, "--binary"),
            (self.keep_duplicates, "--allow-duplicates"),
        ];
        let words = [text_of(&std::env::current_exe()?), "extractor".to_owned()]
            .into_iter()
            .chain(scorer.extractor_words())
            .chain(
                switches
                    .into_iter()
                    .filter(|(is_on, _)| *is_on)
                    .map(|(_, switch)| switch.to_owned()),
            )
            .chain(
                paths
                    .into_iter()
                    .flat_map(|(option, path)| [option.to_owned(), path]),
            );
        let folder = process::quote_path(&self.moses.settings.folder);
        files::write(
            &script,
            format!("#!/bin/bash\ncd {folder}\n{}\n", process::join(words)),
        )?;
        files::make_executable(&script)
    }

    pub fn finish(&self, run: &Run, selected: usize) -> Result<()> {
        let weights = run.weights(selected)?;
        let last = run.decodes().len() - 1;
        let score = run.gains()[selected][0];
        let ends_with_final = self.final_iteration == Some(last);
        if !ends_with_final {
            self.record_fit(last, &weights, score)?;
        }
        files::write(&self.folder.join("eval.out"), format!("{score:.4}\n"))?;
        let scores = describe_scores(run.metrics(), &run.decodes()[selected].scores);
        let header = format!(
            "{}# pmo: {}: {scores}\n",
            self.header(run, Some(score), last + usize::from(!ends_with_final)),
            self.describe_evidence(run, selected)
        );
        let texts = run
            .system
            .result_files(&run.result_file(), &weights, &header)?;
        // Moses' driver overwrites its result, and scripts count on that. Nothing is lost by it
        // here.
        for (path, _) in texts.iter().filter(|(path, _)| !outputs::is_free(path)) {
            let aside = outputs::unused_path(
                &self.folder,
                &format!(
                    "{}.previous",
                    path.file_name().unwrap_or_default().display()
                ),
            );
            std::fs::rename(path, &aside).in_file(path)?;
            log::warn!(
                "{} is not as pmo wrote it, so it is kept as {}",
                path.display(),
                aside.display()
            );
        }
        outputs::write(&texts, OTHER_FOLDER)
    }
}

fn date() -> String {
    chrono::Local::now().format("%a %b %e %T %Y").to_string()
}

impl Observer for WorkFiles {
    fn before_decode(
        &mut self,
        run: &Run,
        Proposal {
            weights, estimate, ..
        }: &Proposal,
    ) -> Result<()> {
        let iteration = run.decodes().len();
        let score = estimate.as_ref().map(|gains| gains[0]);
        if let Some(score) = score {
            self.record_fit(iteration - 1, weights, score)?;
            log::info!(
                "({iteration}) BEST at {iteration}: {} => {score:.6} at {}",
                joined(&weights.dense),
                date()
            );
        }
        self.write_kinds(iteration, KINDS_OF_WEIGHTS, || {
            self.write_weights(run, weights, score)
        })
    }

    fn after_decode(&mut self, step: &Step) -> Result<()> {
        let iteration = step.run.decodes().len();
        match &step.decoded.raw {
            Some(raw) => self.write_kinds(iteration, &self.kinds_of_decoder(), || {
                self.write_output(iteration, raw)
            })?,
            // The user has handed the list over, so it is renamed with the others under a higher
            // cap.
            None if self.final_iteration == Some(iteration) => {
                outputs::adopt(&self.list_file(iteration))?
            }
            None => {}
        }
        self.write_kinds(iteration, KINDS_OF_DATA, || {
            self.write_data(iteration, step)
        })
    }
}
