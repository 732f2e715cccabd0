//! These options name the held-out sentences of test sets.

use super::lists::parse_feature_file;
use super::set_files::{SetFile, checked_name};
use super::values::{complaint, references};
use crate::metric::MetricSet;
use crate::rerank::ListFiles;
use crate::run::{Manifest, Settings};
use crate::system::SystemSettings;
use crate::testset::TestSet;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::path::{Path, PathBuf};

#[derive(Clone)]
struct FileOfSet {
    set: String,
    path: PathBuf,
}

fn parse_file_of_set(typed: &str) -> Result<FileOfSet> {
    let SetFile { set, path } = SetFile::parse(typed, "test set")?;
    Ok(FileOfSet {
        set: set.unwrap_or(TestSet::DEFAULT_NAME.to_owned()),
        path,
    })
}

/// Parses `[NAME:]FEATURE=FILE` into the name of the feature and its file.
fn parse_feature_of_set(typed: &str) -> Result<(String, FileOfSet)> {
    let named = typed.split_once(':').filter(|(set, _)| !set.contains('='));
    let (set, rest) = named.unwrap_or((TestSet::DEFAULT_NAME, typed));
    let (feature, path) = parse_feature_file(rest)?;
    Ok((
        feature,
        FileOfSet {
            set: checked_name(set, "test set")?,
            path,
        },
    ))
}

fn paths_of_set(files: &[FileOfSet], name: &str) -> Vec<PathBuf> {
    let own = files
        .iter()
        .filter(|file| file.set.eq_ignore_ascii_case(name));
    own.map(|file| file.path.clone()).collect()
}

fn file_of_set(typed: &str) -> std::result::Result<FileOfSet, String> {
    parse_file_of_set(typed).map_err(complaint)
}

#[derive(Args)]
#[command(next_help_heading = "Test sets")]
pub struct TestOptions {
    /// Held-out sentences, on which results are reported; several sets each have a NAME
    #[arg(long, value_name = "[NAME=]FILE", value_parser = file_of_set)]
    test_source: Vec<FileOfSet>,
    /// The same sentences as they were written, for external metrics
    #[arg(long, value_name = "[NAME=]FILE", value_parser = file_of_set)]
    test_raw_source: Vec<FileOfSet>,
    /// Their references: a file, or the stem of ref0, ref1, ...; may be repeated
    #[arg(long, value_name = "[NAME=]FILE", value_parser = file_of_set)]
    test_refs: Vec<FileOfSet>,
    /// Their candidates, where a fixed list is reranked; several are merged as those of --nbest are
    #[arg(long, value_name = "[NAME=]FILE", num_args = 1.., value_parser = file_of_set)]
    test_nbest: Vec<FileOfSet>,
    /// The candidates' numbers for a feature that was read from a file
    #[arg(long, value_name = "[NAME:]FEATURE=FILE")]
    #[arg(value_parser = |typed: &str| parse_feature_of_set(typed).map_err(complaint))]
    test_feature_file: Vec<(String, FileOfSet)>,
}

impl TestOptions {
    /// Returns the names of the sets, in the order in which their references were given.
    fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::new();
        let of_features = self.test_feature_file.iter().map(|(_, file)| file);
        for file in self
            .test_refs
            .iter()
            .chain(&self.test_source)
            .chain(&self.test_raw_source)
            .chain(&self.test_nbest)
            .chain(of_features)
        {
            if !names
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&file.set))
            {
                names.push(&file.set);
            }
        }
        names
    }

    pub fn is_empty(&self) -> bool {
        self.names().is_empty()
    }

    /// Reads the sentences of each set, as those of the development set are read.
    pub fn read(&self, settings: &Settings) -> Result<Vec<TestSet>> {
        let metrics = MetricSet::new(&settings.scoring)?;
        self.names()
            .into_iter()
            .map(|name| self.read_set(name, settings, &metrics))
            .collect()
    }

    /// Reads the sets that the options name, or else those of the run in `folder` that is resumed.
    pub fn read_or_resume(
        &self,
        settings: &Settings,
        stored: Option<&Manifest>,
        folder: &Path,
    ) -> Result<Vec<TestSet>> {
        match stored {
            Some(manifest) if self.is_empty() => manifest.held_out.sets(folder),
            _ => self.read(settings),
        }
    }

    fn candidates_of_set(&self, name: &str) -> ListFiles {
        let mut lists = ListFiles {
            paths: paths_of_set(&self.test_nbest, name),
            ..ListFiles::default()
        };
        for (feature, file) in &self.test_feature_file {
            if file.set.eq_ignore_ascii_case(name) {
                let paths = lists.numbers.entry(feature.clone()).or_default();
                paths.push(file.path.clone());
            }
        }
        lists
    }

    /// Finds a set's raw source. It needs one if the development set has one, since its decoder's
    /// input is then no text for a metric either.
    fn raw_source_of(&self, name: &str, settings: &Settings) -> Result<Option<PathBuf>> {
        let mut paths = paths_of_set(&self.test_raw_source, name);
        if !paths.is_empty() && settings.system.execution().is_none() {
            refuse!(
                "--test-raw-source stands beside a decoder's input, and a fixed list has no decoder",
                "give the raw text as --test-source"
            );
        }
        if paths.len() > 1 || paths.is_empty() && !settings.raw_sources.is_empty() {
            refuse!(
                format!("the test set `{name}` has {} raw sources", paths.len()),
                "give it one, with --test-raw-source"
            );
        }
        if !paths.is_empty() && !MetricSet::new(&settings.scoring)?.runs_a_program() {
            log::warn!("--test-raw-source has no effect without an external metric");
        }
        Ok(paths.pop())
    }

    fn read_set(&self, name: &str, settings: &Settings, metrics: &MetricSet) -> Result<TestSet> {
        let sources = paths_of_set(&self.test_source, name);
        let refs = paths_of_set(&self.test_refs, name);
        let lists = self.candidates_of_set(name);
        let has_decoder = settings.system.execution().is_some();
        if has_decoder && lists != ListFiles::default() {
            refuse!(
                "--test-nbest and --test-feature-file are for candidates to rerank, but this \
                 system has a decoder",
                "give it --test-source, or use `pmo rerank`"
            );
        } else if sources.len() > 1 {
            refuse!(
                format!("the test set `{name}` has {} sources", sources.len()),
                "name each set, as in `--test-source news=news.src --test-refs news=news.ref`"
            );
        }
        // If the development set has a source, the test set needs one too, since metrics and
        // features may read it.
        let needs = [
            ("--test-refs", refs.is_empty()),
            ("--test-nbest", lists.paths.is_empty() && !has_decoder),
            (
                "--test-source",
                sources.is_empty() && (has_decoder || settings.has_source()),
            ),
        ];
        if let Some((option, _)) = needs.into_iter().find(|&(_, lacks)| lacks) {
            let prefix = if name == TestSet::DEFAULT_NAME {
                String::new()
            } else {
                format!("{name}=")
            };
            refuse!(
                "the test set `{name}` has no {option}",
                "add `{option} {prefix}FILE`"
            );
        }
        if !has_decoder && !settings.has_source() && !sources.is_empty() {
            refuse!(
                "the test set `{name}` has a source, and the development set has none",
                "add --source, or leave --test-source out"
            );
        }
        let refs = references(&refs)?;
        let source = sources.first().map(PathBuf::as_path);
        let mut corpus = settings.read_corpus(metrics, source, &refs)?;
        if let SystemSettings::List(development) = &settings.system {
            ListFiles {
                lines_per_sentence: development.files.lines_per_sentence,
                ..lists.clone()
            }
            .extend(&mut corpus)?;
        }
        if let Some(path) = self.raw_source_of(name, settings)? {
            corpus.read_raw_source(&path, &refs[0])?;
        }
        // A test set that is named as a development set answers for the metrics on that set.
        if settings.scoring.sets.contains(&name.to_lowercase()) {
            corpus = corpus.named(name, &refs[0]);
        } else if metrics.has_set_metrics() {
            log::warn!(
                "the test set `{name}` is named as none of the development sets ({}), so every \
                 metric is measured on the whole of it",
                settings.scoring.sets.join(", ")
            );
        }
        TestSet::new(name, corpus, lists)
    }
}
