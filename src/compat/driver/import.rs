//! This file turns a finished working directory of Moses' driver into a run that can be compared.

use super::numbering::weights_of;
use super::takeover::adopt_finished_steps;
use crate::compat::getopt::comma_paths;
use crate::data::features::Weights;
use crate::exec::process;
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::run::{self, ForeignRun, NoObserver, Plan, Recovery, RunMode, Settings, Start};
use crate::search::Strategy;
use crate::store::fingerprint::content_name;
use crate::system::moses::{Moses, MosesSettings};
use crate::util::error::{Error, Result, refuse};
use crate::util::files;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Fills in what `settings` lack from the comments and scripts that Moses' driver leaves.
fn recover_settings(folder: &Path, settings: &mut Settings) -> Result<()> {
    let header = files::read_text(&folder.join("run1.moses.ini"))?;
    let comment = |pattern: &str| {
        let captures = Regex::new(pattern)
            .expect("a fixed pattern")
            .captures(&header)?;
        Some(captures[1].trim().to_owned())
    };
    if settings.source.is_none() {
        settings.source = comment(r"(?m)^# BLEU .* on dev (.*)$").map(PathBuf::from);
    }
    if settings.references.is_empty() {
        let script = files::read_text(&folder.join("extractor.sh"))?;
        let words = process::split(script.lines().last().unwrap_or_default())?;
        if let Some(list) = words.iter().skip_while(|word| *word != "-r").nth(1) {
            settings.references = comma_paths(list);
        }
    }
    let decoder = settings.system.moses_mut()?;
    if decoder.command.is_empty() {
        decoder.command = comment(r"(?m)^# decoder (.*)$").into_iter().collect();
        decoder.folder = folder.to_owned();
    }
    // Moses' driver has kept only the n-best lists, so their first entries are what is scored.
    decoder.scores_printed = false;
    // The final `moses.ini` is preferred as the config, since it names the unfiltered models and
    // includes the decoder's flags. The configs of single iterations may name filtered models.
    if folder.join("moses.ini").exists() {
        decoder.config = folder.join("moses.ini");
    } else if decoder.config.as_os_str().is_empty() {
        refuse!(
            format!(
                "{} has no moses.ini, so its run is not finished",
                folder.display()
            ),
            "name the config that it began with in --config"
        );
    }
    Ok(())
}

/// Makes a pmo run under `home` from a working directory of Moses, and gives its path from there.
pub fn import_run(
    folder: &Path,
    settings: Settings,
    home: &Path,
    decode_result: bool,
    recovery: Recovery,
) -> Result<PathBuf> {
    // The copy is named by a hash of the folder's path and its configs, so that a later command
    // cannot mistake the copy of another run for this one's.
    let configs = ["run1.moses.ini", "moses.ini"].map(|name| std::fs::read(folder.join(name)).ok());
    let imported = Path::new("imported").join(content_name(&(folder, configs)));
    let into = home.join(&imported);
    convert(folder, settings, &into, decode_result, recovery)?;
    Ok(imported)
}

/// Makes the run in the folder `into`. Moses never decodes the weights that it returns. With
/// `decode_result` they are decoded now, and are the run's selected point.
fn convert(
    folder: &Path,
    mut settings: Settings,
    into: &Path,
    decode_result: bool,
    recovery: Recovery,
) -> Result<()> {
    if !folder.join("run1.moses.ini").exists() {
        return Err(
            Error::new("this is neither a run of pmo nor one of Moses' driver")
                .in_file(folder)
                .remedy("name its working directory"),
        );
    }
    recover_settings(folder, &mut settings)?;
    // Relative paths in its configs start in the working directory.
    let decoder = settings.system.moses_mut()?.clone();
    let in_folder = MosesSettings {
        folder: folder.to_owned(),
        ..decoder.clone()
    };
    let features = FeatureList::parse(&files::read_text(&folder.join("features.list"))?)?;
    let first = Moses::new(
        &in_folder,
        Config::read(&folder.join("run1.moses.ini"))?,
        features.clone(),
    )?;
    let mut config = Config::read(&decoder.config)?;
    // When its first decode is the best, Moses names a file of sparse weights that it never wrote.
    let returns_first = config
        .values("weight-file")
        .iter()
        .any(|path| path.ends_with("/run1.sparse-weights"));
    if returns_first {
        config.remove("weight-file");
    }
    let mut moses = Moses::new(&in_folder, config, features)?;
    let result = if folder.join("moses.ini").exists() {
        let with_sparse = if returns_first { &first } else { &moses };
        Some(Weights {
            dense: moses.config.typed_weights(&moses.features),
            sparse: with_sparse.start.sparse.clone(),
        })
    } else {
        None
    };
    moses.start = weights_of(folder, "run1", &first)?;
    moses.settings = decoder;
    // An import tunes nothing, but the copy can be resumed only with the method that it was stored
    // with. So these settings are fixed, whatever the command line says.
    settings.method.use_strategy(Strategy::default());
    settings.method.batches = None;
    settings.method.no_verify = false;
    let plan = Plan::for_import(settings, into)?.starting(Start::Resume, recovery);
    let foreign = ForeignRun {
        system: Arc::new(moses),
        adopt_steps: &|tuner| adopt_finished_steps(tuner, folder, &mut NoObserver, false),
        result,
        decode_result,
    };
    run::execute(plan, RunMode::Import(foreign))?;
    Ok(())
}
