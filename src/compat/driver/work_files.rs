//! This file writes the files of Moses' working directory. They are an output of the tuning loop,
//! which does not depend on them.
//!
//! Each decode of the whole set is one of Moses' numbered runs. The classic loop's decode of the
//! last fit, which Moses never makes, is `final`.

use super::earlier_run::iteration_files;
use super::migrate;
use super::numbering::RunNumbers;
use super::request::DriverRequest;
use crate::compat::columns::MosesColumns;
use crate::compat::data_set::DataSet;
use crate::compat::programs::output::{best_point_line, weight_lines};
use crate::compat::scorer_type::{ScorerType, moses_name};
use crate::data::features::Weights;
use crate::exec::process;
use crate::format::number::joined;
use crate::format::weights::{InitOpt, read_dense, write_dense};
use crate::run::results::{OTHER_FOLDER, describe_evidence, describe_scores};
use crate::run::{Observer, Run, Step};
use crate::search::{Proposal, Strategy};
use crate::store::outputs;
use crate::system::moses::{Moses, RawOutput};
use crate::util::error::{InFile, Result};
use crate::util::files::{self, text_of};
use std::path::PathBuf;
use std::sync::Arc;

/// These words follow an iteration's prefix in the names of its files.
const KINDS_OF_WEIGHTS: &str = "moses.ini dense sparse-weights init.opt";
const KINDS_OF_DATA: &str = "features.dat scores.dat extract.out extract.err";

pub struct WorkFiles {
    folder: PathBuf,
    moses: Arc<Moses>,
    /// The iterations decode with this system, whose model may be filtered.
    filtered: Moses,
    data_scorer: Option<ScorerType>,
    binary_data: bool,
    keep_duplicates: bool,
    numbers: RunNumbers,
    /// The files of this iteration are named `final.*`.
    final_iteration: Option<usize>,
}

impl WorkFiles {
    pub fn new(request: &DriverRequest, moses: Arc<Moses>) -> Result<Self> {
        Ok(Self {
            folder: request.folder.clone(),
            filtered: moses.filtered()?,
            moses,
            data_scorer: request.data_scorer.clone(),
            binary_data: request.binary_data,
            keep_duplicates: request.keep_duplicates,
            numbers: RunNumbers::default(),
            final_iteration: None,
        })
    }

    pub fn prefix(&self, iteration: usize) -> String {
        if self.final_iteration == Some(iteration) {
            "final".to_owned()
        } else {
            format!("run{}", self.numbers.get(iteration))
        }
    }

    pub fn describe_evidence(&self, run: &Run, iteration: usize) -> String {
        let decode = &run.decodes()[iteration];
        let files = if self.numbers.has(iteration) {
            format!(" as {}", self.prefix(iteration))
        } else {
            String::new()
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

    /// Returns the file that has the list together with its lattice samples, if there are any.
    fn scored_list_file(&self, iteration: usize) -> PathBuf {
        let list = self.list_file(iteration);
        if self.moses.settings.drop_in.lattice_samples > 0 {
            list.with_extension("comb.gz")
        } else {
            list
        }
    }

    /// Writes a file twice: with the iteration's prefix, as in `run3.NAME`, and as plain `NAME`,
    /// which always holds the latest iteration's text.
    fn write_twice(&self, iteration: usize, name: &str, text: &str) -> Result<()> {
        files::write(&self.file(iteration, name), text)?;
        files::write(&self.folder.join(name), text)
    }

    fn kinds_of_decoder(&self) -> String {
        let nbest = self.moses.settings.nbest;
        let samples = self.moses.settings.drop_in.lattice_samples;
        let mut kinds = format!("out decoder.log best{nbest}.out.gz");
        if samples > 0 {
            kinds += &format!(" best{nbest}.out.comb.gz lsamp{samples}.out.gz");
        }
        kinds
    }

    fn final_files_of(&self, kinds: &str) -> Vec<PathBuf> {
        kinds
            .split_whitespace()
            .map(|kind| self.folder.join(format!("final.{kind}")))
            .collect()
    }

    /// Lists the files of the last fit's decode. Moses never writes these names, so a user may have
    /// files of their own there.
    fn final_files(&self) -> Vec<PathBuf> {
        self.final_files_of(&format!(
            "{KINDS_OF_WEIGHTS} {KINDS_OF_DATA} {}",
            self.kinds_of_decoder()
        ))
    }

    /// Runs `write`, which writes these kinds of file for an iteration. If they are `final.*`
    /// files, it refuses to overwrite a user's, and records them as pmo's own. They are reserved
    /// only while `write` runs, since a user may put one there during a long decode.
    fn write_kinds(
        &self,
        iteration: usize,
        kinds: &str,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.final_iteration != Some(iteration) {
            return write();
        }
        let paths = self.final_files_of(kinds);
        if let Some(path) = paths.iter().find(|path| !outputs::is_free(path)) {
            return Err(outputs::in_the_way(path, OTHER_FOLDER));
        }
        for path in &paths {
            outputs::reserve(path)?;
        }
        // What a failed `write` leaves behind is pmo's too, so it is recorded either way.
        let written = write();
        let recorded = paths.iter().try_for_each(|path| outputs::adopt(path));
        written.and(recorded)
    }

    /// Prepares the folder for tuning. A resumed run may have stopped under another limit of
    /// iterations, so its `final.*` files may need other names. `has_given_list` says that the user
    /// has supplied the next iteration's n-best list, under the name that pmo would give it.
    pub fn begin(&mut self, run: &Run, has_given_list: bool) -> Result<()> {
        self.numbers = RunNumbers::of(run)?;
        let done = run.decodes().len();
        let final_dense = self.folder.join("final.dense");
        // The `final` files may be those of the last decode, or left from an unfinished one.
        let final_is_done = done > 0 && {
            let last = run.weights(done - 1)?;
            read_dense(&final_dense).is_ok_and(|(_, dense)| dense == last.dense)
        };
        let budget = run.plan.budget;
        let is_finished = done > 0 && done >= budget;
        // Only the decode of a last fit is named `final.*`. The online strategy has no last fit,
        // since each of its iterations is one point of the trade-off curve.
        self.final_iteration = if run.plan.method.strategy == Strategy::Online {
            None
        } else if is_finished && final_is_done {
            Some(done - 1)
        } else if !is_finished && budget > 1 {
            Some(budget - 1)
        } else {
            None
        };
        let mut names = iteration_files(&self.folder, "final");
        if done > 0 {
            migrate::record_final_files(&final_dense, &self.final_files())?;
        }
        let given_list = if has_given_list {
            Some(self.list_file(done))
        } else {
            None
        };
        let is_in_the_way =
            |path: &PathBuf| !outputs::is_free(path) && given_list.as_ref() != Some(path);
        if self.final_iteration.is_some_and(|last| last >= done)
            && let Some(path) = self.final_files().into_iter().find(is_in_the_way)
        {
            return Err(outputs::in_the_way(&path, OTHER_FOLDER));
        }
        names.retain(|name| outputs::is_own(&self.folder.join(name)));
        // `final.dense` is renamed last, since its absence tells that the renaming is complete.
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

    /// Renders the comments at the head of a config. Square brackets become round ones, since
    /// Moses' experiment manager, EMS, takes any `[word]` in a comment for a section.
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

    /// Writes the files in which Moses records the fit that follows this iteration.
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
            format!("{}\n", self.numbers.get(iteration)),
        )
    }

    fn write_weights(
        &self,
        run: &Run,
        iteration: usize,
        weights: &Weights,
        score: Option<f64>,
    ) -> Result<()> {
        let layout = run.system.layout();
        let sparse = self.file(iteration, "sparse-weights");
        files::remove(&sparse)?;
        let header = self.header(run, score, self.numbers.get(iteration));
        let texts = self.filtered.config_files(
            &self.file(iteration, "moses.ini"),
            &sparse,
            weights,
            &header,
        )?;
        for (path, text) in &texts {
            files::write(path, text)?;
        }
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

    /// Writes `features.dat` and `scores.dat`. With `--metrics`, the statistics are those of the
    /// first metric, and the files have only the hypotheses that it has scored.
    fn write_data(&self, iteration: usize, step: &Step) -> Result<()> {
        let metrics = step.run.metrics();
        let (members, labels) = match &self.data_scorer {
            Some(scorer) => (scorer.len(), scorer.header_labels()),
            None => (1, vec![moses_name(&metrics.members()[0].name)]),
        };
        let scored = step.scored_by_first_metric();
        let statistic =
            |sentence: usize, row: usize, column| scored.statistic(sentence, row, column);
        let data = DataSet::of_list(
            &scored.list,
            &MosesColumns { metrics, members },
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

    /// Writes `extractor.sh`, a call that makes the data files again. There is none with
    /// `--metrics`, since the extractor cannot express all of that option.
    fn write_extractor_script(&self, iteration: usize, references: &[PathBuf]) -> Result<()> {
        let script = self.folder.join("extractor.sh");
        let Some(scorer) = &self.data_scorer else {
            return files::remove(&script);
        };
        let mut words = vec![text_of(&std::env::current_exe()?), "extractor".to_owned()];
        words.extend(scorer.extractor_words());
        if self.binary_data {
            words.push("--binary".to_owned());
        }
        if self.keep_duplicates {
            words.push("--allow-duplicates".to_owned());
        }
        let references: Vec<String> = references.iter().map(|path| text_of(path)).collect();
        let paths = [
            ("--scfile", text_of(&self.file(iteration, "scores.dat"))),
            ("--ffile", text_of(&self.file(iteration, "features.dat"))),
            ("-r", references.join(",")),
            ("-n", text_of(&self.scored_list_file(iteration))),
        ];
        for (option, path) in paths {
            words.extend([option.to_owned(), path]);
        }
        let folder = process::quote_path(&self.moses.settings.folder);
        files::write(
            &script,
            format!("#!/bin/bash\ncd {folder}\n{}\n", process::join(words)),
        )?;
        files::make_executable(&script)
    }

    pub fn finish(&self, run: &Run, selected: usize) -> Result<()> {
        let weights = run.weights(selected)?;
        // Under --no-verify no iteration has files, and the result is recorded as the first fit.
        let last = self.numbers.latest_below(usize::MAX).unwrap_or(0);
        let score = run.gains()[selected][0];
        let ends_with_final = self.final_iteration == Some(last);
        if !ends_with_final {
            self.record_fit(last, &weights, score)?;
        }
        files::write(&self.folder.join("eval.out"), format!("{score:.4}\n"))?;
        let scores = describe_scores(run.metrics(), &run.decodes()[selected].scores);
        let header = format!(
            "{}# pmo: {}: {scores}\n",
            self.header(
                run,
                Some(score),
                self.numbers.get(last) - usize::from(ends_with_final)
            ),
            self.describe_evidence(run, selected)
        );
        let texts = run
            .system
            .result_files(&run.result_file(), &weights, &header)?;
        // Moses' driver overwrites its result, and scripts count on that. So pmo writes there too,
        // but first moves aside a file that is not its own.
        for (path, _) in texts.iter().filter(|(path, _)| !outputs::is_free(path)) {
            let name = path.file_name().unwrap_or_default().display();
            let aside = outputs::unused_path(&self.folder, &format!("{name}.previous"));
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
    fn reads_lists(&self) -> bool {
        true
    }

    fn before_decode(&mut self, run: &Run, iteration: usize, proposal: &Proposal) -> Result<()> {
        let weights = &proposal.weights;
        self.numbers.add(run, iteration, weights);
        let score = proposal.estimate.as_ref().map(|gains| gains[0]);
        if let Some(score) = score
            && let Some(earlier) = self.numbers.latest_below(self.numbers.get(iteration))
        {
            self.record_fit(earlier, weights, score)?;
            let number = self.numbers.get(earlier);
            log::info!(
                "({number}) BEST at {number}: {} => {score:.6} at {}",
                joined(&weights.dense),
                date()
            );
        }
        self.write_kinds(iteration, KINDS_OF_WEIGHTS, || {
            self.write_weights(run, iteration, weights, score)
        })
    }

    fn after_decode(&mut self, step: &Step) -> Result<()> {
        let iteration = step.iteration;
        // A list that the user has handed over comes with no call of `before_decode`.
        self.numbers.add_if_missing(iteration);
        match &step.decoded.raw {
            Some(raw) => self.write_kinds(iteration, &self.kinds_of_decoder(), || {
                self.write_output(iteration, raw)
            })?,
            // The user has handed the list over. It is recorded as pmo's own, so that it is renamed
            // with the other `final.*` files if the run goes on under a higher limit.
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
