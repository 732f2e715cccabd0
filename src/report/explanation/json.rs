//! This file gives an explanation as JSON, for programs.

use super::advice;
use super::wording::{Wording, verdict_name};
use crate::analysis::{Explanation, FrontierStretch};
use crate::run::Run;
use crate::search::explain::{Difference, Influence, WeightShift};
use serde_json::{Value, json};

pub fn json(run: &Run, explanation: &Explanation) -> Value {
    let wording = Wording::new(run, explanation, usize::MAX);
    let refits = explanation.refits.as_ref();
    let mut sizes = Vec::new();
    for size in refits.iter().flat_map(|refits| &refits.sizes) {
        let gain = size.gain.as_ref().map(difference);
        sizes.push(json!({ "sentences": size.sentences, "score": size.score, "gain": gain }));
    }
    let stretches = explanation.stretches.iter();
    json!({
        "metrics": run.metrics().typed_names(),
        "iteration": explanation.iteration,
        "finished": run.manifest.stopped.is_some(),
        "objective": refits.map(|refits| &refits.preference),
        "features": features(explanation),
        "sparse": explanation.sparse.iter().map(influence).collect::<Value>(),
        "frontier": stretches.map(|own| stretch(&wording, own)).collect::<Value>(),
        "sizes": sizes,
        "advice": advice::sentences(&wording),
    })
}

fn difference(difference: &Difference) -> Value {
    json!({
        "points": difference.points,
        "interval": [difference.low, difference.high],
        "verdict": verdict_name(difference.verdict),
    })
}

fn influence(influence: &Influence) -> Value {
    json!({
        "name": influence.name(),
        "weight": influence.weight,
        "influence": influence.size,
        "changes": influence.changed,
    })
}

fn features(explanation: &Explanation) -> Vec<Value> {
    let mut features = Vec::new();
    for (at, feature) in explanation.features.iter().enumerate() {
        let refits = explanation.refits.as_ref();
        let loss = refits.and_then(|refits| refits.losses[at].as_ref());
        let mut value = influence(&feature.whole);
        value["sparse"] = json!(feature.whole.is_sparse());
        value["values"] = feature.values.iter().map(influence).collect();
        value["loss"] = json!(loss.map(|own| difference(&own.loss)));
        value["unused"] = json!(refits.map(|refits| refits.is_unused[at]));
        value["at_edge"] = json!(loss.and_then(|own| own.share_at_edge));
        value["pool_can_tell"] = json!(loss.map(|own| own.pool_can_tell));
        features.push(value);
    }
    features
}

fn shift(shift: &WeightShift) -> Value {
    json!({ "name": shift.name, "from": shift.from, "to": shift.to })
}

fn stretch(wording: &Wording, stretch: &FrontierStretch) -> Value {
    let refits = wording.explanation.refits.iter();
    let mut lengths = refits.flat_map(|refits| &refits.lengths);
    let length = lengths.find(|length| length.metric == stretch.metric);
    json!({
        "metric": wording.run.metrics().typed_names()[stretch.metric],
        "from": stretch.from,
        "to": stretch.to,
        "moves": stretch.shifts.iter().map(shift).collect::<Value>(),
        "gain": length.map(|own| difference(&own.whole)),
        "by_length": length.map(|own| difference(&own.by_length)),
        "beyond_length": length.map(|own| difference(&own.beyond_length)),
        "length_share": length.and_then(|own| own.share()),
    })
}
