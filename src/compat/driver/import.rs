//! A finished working directory of Moses' driver, as a run that can be compared.

use super::takeover::{adopt_finished_steps, weights_of};
use crate::compat::getopt::comma_paths;
use crate::data::features::Weights;
use crate::decoder::{Decoder, Model, Subprocess};
use crate::exec::process;
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::tune::strategy::Origin;
use crate::tune::{Inputs, Lock, Run, Settings, Start, Tuner};
use crate::util::error::{Error, Result, refuse};
use crate::util::files;
use crate::util::fingerprint::fingerprint;
use regex::Regex;
use std::path::{Path, PathBuf};

/// Fills in what `settings` lack from the comments and scripts that Moses' driver leaves.
fn recover_settings(folder: &Path, settings: &mut Settings) -> Result<()> {
    let header = files::read_text(&folder.join("run1.moses.ini"))?;
    let comment = |pattern: &str| Some(Regex::new(pattern).ok()?.captures(&header)?[1].trim().to_owned());
    settings.source = settings.source.take().or_else(|| comment(r"(?m)^# BLEU .* on dev (.*)$").map(PathBuf::from));
    if settings.references.is_empty() {
        let words = process::split(files::read_text(&folder.join("extractor.sh"))?.lines().last().unwrap_or_default())?;
        settings.references =
            words.iter().skip_while(|word| *word != "-r").nth(1).map(|list| comma_paths(list)).unwrap_or_default();
    }
    let Some(decoder) = settings.decoder_mut() else {
        refuse!("a reranker cannot be compared with {}", folder.display(); "compare runs of one system")
    };
    if decoder.command.is_empty() {
        (decoder.command, decoder.folder) = (comment(r"(?m)^# decoder (.*)$").into_iter().collect(), folder.to_owned());
    }
    // The result is unfiltered and has the decoder's flags; the configs of single steps may be filtered.
    if folder.join("moses.ini").exists() {
        decoder.config = folder.join("moses.ini");
    } else if decoder.config.as_os_str().is_empty() {
        refuse!("{} has no moses.ini, so its run is not finished", folder.display(); "name the config that it began with in --config");
    }
    Ok(())
}

/// Makes a pmo run under `home` from a working directory of Moses, and gives its path from there.
pub fn import_run(folder: &Path, settings: Settings, home: &Path, decode_result: bool) -> Result<PathBuf> {
    // Named after the run itself, so that a later command cannot find another run's copy.
    let configs = ["run1.moses.ini", "moses.ini"].map(|name| std::fs::read(folder.join(name)).ok());
    let imported = Path::new("imported").join(fingerprint(&(folder, configs)));
    convert(folder, settings, &home.join(&imported), decode_result).map(|()| imported)
}

/// Moses never decodes the weights that it returns; with `decode_result` they are decoded now, and are the
/// run's selected point.
fn convert(folder: &Path, mut settings: Settings, into: &Path, decode_result: bool) -> Result<()> {
    if !folder.join("run1.moses.ini").exists() {
        return Err(Error::new("this is neither a run of pmo nor one of Moses' driver")
            .in_file(folder)
            .remedy("name its working directory"));
    }
    recover_settings(folder, &mut settings)?;
    let corpus = Inputs::read_corpus(&settings, settings.source.as_deref(), &settings.references)?;
    let decoder = settings.decoder().cloned().unwrap_or_default();
    let features = FeatureList::parse(&files::read_text(&folder.join("features.list"))?)?;
    let first = Model::of(Config::read(&folder.join("run1.moses.ini"))?, features.clone(), folder)?;
    let mut config = Config::read(&decoder.config)?;
    // When its first decode is the best, Moses names a file of sparse weights that it never wrote.
    let returns_first = config.values("weight-file").iter().any(|path| path.ends_with("/run1.sparse-weights"));
    if returns_first {
        config.remove("weight-file");
    }
    let mut model = Model::of(config, features, folder)?;
    let typed = |(config, features): &(Config, FeatureList)| Weights {
        dense: config.typed_weights(features),
        sparse: if returns_first { &first } else { &model }.start.sparse.clone(),
    };
    let result = model.decoder.as_ref().map(typed).filter(|_| folder.join("moses.ini").exists());
    model.start = weights_of(folder, "run1", &first)?;
    let (sources, lock) = (corpus.sources.clone(), Lock::acquire(into)?);
    let mut tuner = Tuner::begin(&lock, settings, corpus, model, Start::Resume)?;
    if tuner.run.decodes().iter().all(|decode| decode.origin != Origin::Fit) {
        adopt_finished_steps(&mut tuner, folder, &mut ())?;
    }
    if let Some(weights) = result.as_ref().filter(|weights| decode_result && tuner.iteration_of(weights).is_none()) {
        let mut decoder = Subprocess::new(&decoder, &tuner.run.model, &sources, &Run::scratch(into))?;
        let decoded = decoder.decode(weights)?;
        tuner.adopt(weights.clone(), Origin::Fit, &decoded, &mut ())?;
        decoder.release()?;
    }
    if let Some(iteration) =
        result.and_then(|weights| tuner.iteration_of(&weights)).filter(|_| tuner.run.settings().select.is_empty())
    {
        tuner.run.manifest.settings.select = iteration.to_string();
    }
    tuner.run.manifest.stopped = Some("imported from Moses".to_owned());
    tuner.run.save()
}
