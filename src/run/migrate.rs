//! Brings the `run.json` of an earlier release up to date, in memory, whenever it is read.

use super::directory::{CORPUS, MODEL};
use super::manifest::{FORMAT, Manifest};
use crate::data::features::Weights;
use crate::data::vector::subtract;
use crate::format::stored_list;
use crate::metric::{Gains, Scores};
use crate::search::{Expected, Forecast, Origin};
use crate::store::folders::state_folder;
use crate::store::sealed::SealedFormats;
use crate::testset::{TestSet, TestStore};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::files;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;

pub(super) const READABLE_FORMATS: SealedFormats = SealedFormats {
    newest: FORMAT,
    without_checksum: &[1],
};

/// Formats 1 and 2 keep a reranker's oracle and its cross-validated scores in this file.
const OUTLOOK: &str = "outlook.json";
/// A sweep's budget in decodes, unless the user set one.
const SWEEP_DECODES: usize = 12;

pub fn manifest(folder: &Path, mut stored: Value) -> Result<Manifest> {
    let is_old = stored["format"].as_u64() < Some(3);
    if is_old && stored["settings"]["method"]["strategy"] == "sweep" {
        replace_sweep(&mut stored)?;
    }
    if let Some(folds) = stored.pointer("/settings/system/list/folds").cloned() {
        stored["settings"]["folds"] = folds;
    }
    if !is_old {
        return Ok(serde_json::from_value(stored)?);
    }
    crate::system::migrate::settings(&mut stored["settings"]["system"]);
    let held_out = take_test_store(&mut stored)?;
    let mut manifest: Manifest = serde_json::from_value(stored)?;
    manifest.held_out = held_out;
    if manifest.format == 1 {
        add_checksums(folder, &mut manifest)?;
    }
    take_in_outlook(folder, &mut manifest)?;
    manifest.format = FORMAT;
    Ok(manifest)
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

/// Format 1 has no checksums, so every file that can be read is taken to be whole.
fn add_checksums(folder: &Path, manifest: &mut Manifest) -> Result<()> {
    let mut names = [CORPUS, MODEL, OUTLOOK].map(String::from).to_vec();
    for slot in manifest.slots() {
        names.extend(slot.files());
    }
    for name in names {
        let path = state_folder(folder).join(&name);
        // Recording comes first, since a file that cannot be looked at is an error, and no damage.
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
        // It scaled the penalty of the sweep's own fits. MERT has none.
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

/// The words that the sweep had for an origin of its own.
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
    /// The result's scores on new text, with no intervals.
    cross_validated: Option<Scores>,
    oracle: Vec<Scores>,
}

/// Moves the oracle into the manifest. The cross-validated scores become the forecast of the
/// result, if the run has no other.
fn take_in_outlook(folder: &Path, manifest: &mut Manifest) -> Result<()> {
    // No decode rests on the file, and resuming the run measures all of it again.
    let is_whole = manifest.checksums.is_whole(folder, OUTLOOK)?;
    manifest.checksums.forget(OUTLOOK);
    if !is_whole || manifest.decodes.is_empty() {
        return Ok(());
    }
    let outlook: Outlook = files::read_json(&state_folder(folder).join(OUTLOOK))?;
    let plan = manifest.settings.plan()?;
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
            folds: outlook.folds,
            points,
            recommended: result,
            expects_harm: false,
        });
    }
    Ok(())
}
