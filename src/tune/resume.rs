//! Whether a stored run may go on under the settings and files given now.

use super::{Run, Settings, System};
use crate::decoder::Model;
use crate::metric::MetricSet;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use serde_json::{Value, json};

/// The settings that decide which weights a run visits. Budgets, paths and where it runs may change.
fn essence(settings: &Settings) -> Result<Value> {
    let system = match &settings.system {
        System::Decoder(decoder) => json!({
            "nbest": decoder.nbest, "input type": decoder.input_type, "lattice samples": decoder.lattice_samples, "transform": decoder.transform,
        }),
        System::List(list) => json!({ "added features": list.features }),
    };
    let metrics = MetricSet::new(&settings.scoring)?.names().join(",");
    let text =
        json!({ "all": settings.scoring.preparation, "preparation by metric": settings.scoring.preparation_by_metric });
    Ok(json!({ "metrics": metrics, "text": text, "method": settings.method, "system": system }))
}

fn differences(name: &str, before: &Value, now: &Value, found: &mut Vec<String>) {
    match (before, now) {
        (Value::Object(before), Value::Object(now)) => {
            now.iter().for_each(|(key, value)| differences(key, before.get(key).unwrap_or(&Value::Null), value, found));
        }
        _ if before != now => found.push(format!("{} was {before} and is now {now}", name.replace('_', " "))),
        _ => {}
    }
}

/// With `extending`, further metrics may follow the stored ones.
pub fn check_unchanged(run: &Run, settings: &Settings, corpus: &Corpus, model: &Model, extending: bool) -> Result<()> {
    let mut comparable = settings.clone();
    if extending && MetricSet::new(&settings.scoring)?.names().starts_with(run.metrics.names()) {
        comparable.scoring.metrics.clone_from(&run.settings().scoring.metrics);
        comparable.method.preference.truncate(run.metrics.len());
    }
    let mut changes = Vec::new();
    differences("", &essence(run.settings())?, &essence(&comparable)?, &mut changes);
    let stored = run.corpus()?;
    let first_change =
        |differs: &dyn Fn(usize) -> bool| (0..corpus.len().max(stored.len())).find(|&at| differs(at)).map(|at| at + 1);
    if let Some(line) = first_change(&|at| {
        corpus.references.get(at) != stored.references.get(at)
            || corpus.annotations.get(at) != stored.annotations.get(at)
    }) {
        changes
            .push(format!("the references ({}) changed, first at sentence {line}", settings.references[0].display()));
    }
    if let Some(line) = first_change(&|at| corpus.sources.get(at) != stored.sources.get(at)) {
        changes.push(format!("the source changed, first at sentence {line}"));
    }
    if !model.continues(&run.model) {
        changes.push(match &settings.system {
            System::Decoder(decoder) => {
                format!("the config ({}) or the decoder's features changed", decoder.config.display())
            }
            System::List(list) => format!("the n-best list ({}) changed", list.path.display()),
        });
    }
    if !changes.is_empty() {
        return Err(Error::new(format!("cannot continue, since {}", changes.join("; ")))
            .in_file(&run.folder)
            .remedy("undo the change, or start afresh in another --working-dir; --add-metric extends a run with a further metric"));
    }
    let command = |settings: &Settings| settings.decoder().map(|decoder| decoder.command.clone());
    let is_kept = |supplied| settings.scoring.supplied.contains(supplied);
    if command(settings) != command(run.settings()) || !run.settings().scoring.supplied.iter().all(is_kept) {
        log::warn!(
            "the command of the decoder or of an external metric has changed; results so far are kept, so it must still give the same output"
        );
    }
    Ok(())
}
