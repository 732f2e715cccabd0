//! This file brings a run of an earlier format up to date. No other file of `run` knows those
//! formats.
//!
//! The manifest is migrated in memory whenever it is read, so opening a run writes nothing. A field
//! that an old manifest lacks takes its default. The new form reaches the disk when the run
//! goes on.

use super::manifest::{CORPUS, FORMAT, MODEL, Manifest};
use super::result_text::is_same_result;
use crate::data::features::Weights;
use crate::data::vector::subtract;
use crate::format::stored_list;
use crate::metric::{Gains, Scores};
use crate::search::{Expected, Forecast, Origin};
use crate::store::folders::state_folder;
use crate::store::outputs;
use crate::store::sealed::SealedFormats;
use crate::system::moses::sparse_file;
use crate::testset::{TestSet, TestStore};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::{files, secrets};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

pub(super) const READABLE_FORMATS: SealedFormats = SealedFormats {
    newest: FORMAT,
    without_checksum: &[1],
};

/// Formats 1 and 2 keep a reranker's oracle and its cross-validated scores in this file.
const OUTLOOK: &str = "outlook.json";
/// A sweep had a budget of so many decodes, unless the user set another.
const SWEEP_DECODES: usize = 12;
/// This was the online strategy's budget in formats 1 and 2, unless the user set one.
const ONLINE_DECODES: usize = 6;

/// Turns a stored manifest of any readable format into one of the present format.
pub fn manifest(folder: &Path, mut stored: Value) -> Result<Manifest> {
    if stored["format"] == FORMAT {
        return Ok(serde_json::from_value(stored)?);
    }
    if stored["settings"]["method"]["strategy"] == "sweep" {
        replace_sweep(&mut stored)?;
    }
    let settings = &mut stored["settings"];
    let has_decoder = settings["system"].get("list").is_none();
    if has_decoder
        && settings["method"]["strategy"] == "online"
        && settings["stop"]["decodes"].is_null()
    {
        settings["stop"]["decodes"] = json!(ONLINE_DECODES);
    }
    // Only a fixed list had a number of folds.
    if let Some(folds) = stored.pointer("/settings/system/list/folds").cloned() {
        stored["settings"]["folds"] = folds;
    }
    crate::system::migrate::settings(&mut stored["settings"]["system"]);
    score_everything(&mut stored["settings"]);
    let held_out = take_test_store(&mut stored)?;
    let mut manifest: Manifest = serde_json::from_value(stored)?;
    manifest.held_out = held_out;
    if manifest.format == 1 {
        add_checksums(folder, &mut manifest)?;
    }
    mask_secrets_in_signatures(&mut manifest);
    take_in_outlook(folder, &mut manifest)?;
    manifest.format = FORMAT;
    Ok(manifest)
}

/// Formats 1 and 2 had every hypothesis scored by every metric, and their settings go on so.
pub fn score_everything(settings: &mut Value) {
    settings["method"]["score_share"] = json!(1.0);
}

/// Takes the test sets out of the manifest of a run or a comparison of format 1 or 2, which holds
/// their sentences itself. The store writes them to their files when the manifest is next saved.
pub fn take_test_store(stored: &mut Value) -> Result<TestStore> {
    let fields = stored.as_object_mut();
    let Some(held_out) = fields.and_then(|fields| fields.shift_remove("held_out")) else {
        return Ok(TestStore::default());
    };
    let mut kept = json!({});
    for (old, new) in [
        ("bases", "keys"),
        ("checksums", "checksums"),
        ("scores", "scores"),
    ] {
        if let Some(field) = held_out.get(old) {
            kept[new] = field.clone();
        }
    }
    let mut store: TestStore = serde_json::from_value(kept)?;
    for set in held_out["sets"].as_array().into_iter().flatten() {
        store.add_set(TestSet::deserialize(set)?);
    }
    Ok(store)
}

/// Format 1 wrote the commands of tokenisers and filters into signatures whole.
fn mask_secrets_in_signatures(manifest: &mut Manifest) {
    for command in manifest.settings.all_commands() {
        let shown = secrets::masked(&command.text);
        for signature in &mut manifest.signatures {
            *signature = signature.replace(&command.text, &shown);
        }
    }
}

/// Format 1 kept no record of the results that it wrote. This records the file at `path` as pmo's
/// own, if it is one that the run can write again. `results` gives the files that each of the run's
/// points would have at that path.
///
/// Such a file can lie anywhere and outlasts the manifest's migration, so this is called before a
/// result is written, whatever the run's format.
pub(super) fn adopt_unrecorded_result(
    path: &Path,
    results: impl Iterator<Item = Vec<(PathBuf, String)>>,
) -> Result<()> {
    let is_free = outputs::is_free(path) && outputs::is_free(&sparse_file(path));
    if is_free || outputs::was_ever_written(path) {
        return Ok(());
    }
    let has_heading = |text: &str| text.contains("# pmo: ");
    let is_on_disk = |(path, text): &(PathBuf, String)| {
        std::fs::read_to_string(path).is_ok_and(|found| {
            has_heading(&found) == has_heading(text) && is_same_result(&found, text)
        })
    };
    for files in results {
        if files.iter().all(is_on_disk) {
            for (path, _) in &files {
                outputs::adopt(path)?;
            }
            break;
        }
    }
    Ok(())
}

/// Format 1 has no checksums, so every file that can be read is taken to be whole.
fn add_checksums(folder: &Path, manifest: &mut Manifest) -> Result<()> {
    let mut names = [CORPUS, MODEL, OUTLOOK].map(String::from).to_vec();
    for slot in manifest.slots() {
        names.extend(slot.files());
    }
    for name in names {
        let path = state_folder(folder).join(&name);
        // The checksum is recorded before the file is parsed, so that a file which cannot be
        // accessed gives an error, and is not mistaken for a damaged one.
        manifest.checksums.record(folder, &name)?;
        if !is_readable(&path, &name) {
            manifest.checksums.forget(&name);
        }
    }
    Ok(())
}

fn is_readable(path: &Path, name: &str) -> bool {
    if name == CORPUS {
        files::read_json::<Corpus>(path).is_ok()
    } else if name.ends_with(".bin.gz") {
        stored_list::read(path).is_ok_and(|list| !list.sentences.is_empty())
    } else if name.ends_with(".weights.json") {
        files::read_json::<Weights>(path).is_ok()
    } else {
        files::read_json::<Value>(path).is_ok()
    }
}

/// The sweep was a strategy of formats 1 and 2. Its run keeps every point, and the budget that it
/// began with, and goes on under the online strategy.
fn replace_sweep(stored: &mut Value) -> Result<()> {
    let settings = &mut stored["settings"];
    if settings["stop"]["decodes"].is_null() {
        settings["stop"]["decodes"] = json!(SWEEP_DECODES);
    }
    let method = &mut settings["method"];
    method["strategy"] = json!("online");
    if method["optimizer"] == "ranksvm" {
        method["optimizer"] = json!("ensemble");
    }
    if method["optimizer"] == "mert" {
        // This option scaled the penalty of the sweep's own fits. MERT has none.
        method["options"]["regularization"] = Value::Null;
    }
    // A comparison's copy of a run of Moses named the sweep, but never ran it.
    if stored["stopped"] == "imported from Moses" {
        return Ok(());
    }
    stored["began_with"] = json!("sweep");
    for decode in stored["decodes"].as_array_mut().into_iter().flatten() {
        if let Some(words) = describe_sweep_origin(&decode["origin"])? {
            decode["origin"] = json!(Origin::Other(words));
        }
    }
    Ok(())
}

/// Returns the label that the sweep printed for a decode's origin. Starting and imported weights
/// keep their origin, so they get none.
fn describe_sweep_origin(origin: &Value) -> Result<Option<String>> {
    if let Some(shares) = origin.get("sweep") {
        let shares = Vec::<f64>::deserialize(shares)?;
        let shares: Vec<String> = shares.iter().map(|share| format!("{share:.2}")).collect();
        return Ok(Some(format!("sweep {}", shares.join(","))));
    }
    if origin == "mixture" {
        return Ok(Some("sweep mixture".to_owned()));
    }
    Ok(match Origin::deserialize(origin)? {
        Origin::Start | Origin::Imported => None,
        other => Some(other.to_string()),
    })
}

#[derive(Deserialize)]
struct Outlook {
    folds: usize,
    /// The result was expected to score this on new text. No intervals were stored.
    cross_validated: Option<Scores>,
    oracle: Vec<Scores>,
}

/// Moves the oracle into the manifest. The cross-validated scores become the forecast of the
/// result, if the run has no other.
fn take_in_outlook(folder: &Path, manifest: &mut Manifest) -> Result<()> {
    // A damaged file is skipped. No decode depends on it, and resuming measures its scores again.
    let is_whole = manifest.checksums.is_whole(folder, OUTLOOK)?;
    manifest.checksums.forget(OUTLOOK);
    if !is_whole || manifest.decodes.is_empty() {
        return Ok(());
    }
    let outlook: Outlook = files::read_json(&state_folder(folder).join(OUTLOOK))?;
    let plan = manifest.settings.search_plan()?;
    // The file is from before --add-metric if it has fewer scores.
    if outlook
        .oracle
        .iter()
        .any(|scores| scores.len() != plan.metrics.len())
    {
        return Ok(());
    }
    manifest.oracle = outlook.oracle;
    if let Some(scores) = outlook.cross_validated
        && manifest.forecast.is_none()
    {
        let gains: Vec<Gains> = manifest
            .decodes
            .iter()
            .map(|decode| plan.metrics.gains(&decode.scores))
            .collect();
        let result = plan.choose(&gains, None)?;
        let changes = subtract(&scores, &manifest.decodes[0].scores);
        let mut points = vec![None; gains.len()];
        points[result] = Some(Expected {
            scores,
            changes,
            margins: Vec::new(),
            change_margins: Vec::new(),
        });
        manifest.forecast = Some(Forecast {
            sparse_penalty: None,
            folds: outlook.folds,
            points,
            recommended: result,
            expects_harm: false,
        });
    }
    Ok(())
}
