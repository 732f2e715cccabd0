//! This file brings what earlier releases stored of a system up to date, in memory.

use crate::rerank::AddedFeature;
use serde_json::{Value, json};

/// Format 1 gave a list one `path`, and always started it from zero weights.
pub fn settings(system: &mut Value) {
    let Some(list) = system.get_mut("list").and_then(Value::as_object_mut) else {
        return;
    };
    if let Some(path) = list.remove("path") {
        list.insert("paths".to_owned(), json!([path]));
    }
    list.entry("start").or_insert(json!("zero"));
}

/// Format 1 stored no feature config for a list. Its features needed no settings, so their names
/// are enough.
pub(super) fn list_model(model: &mut Value, features: &[AddedFeature]) {
    let added = model["recipe"]["added"].as_array();
    let is_config = model["recipe"].is_null() || model["recipe"].is_object();
    if model.is_object() && is_config && added.is_none_or(Vec::is_empty) {
        model["recipe"]["added"] = json!(features);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rerank::{ListSettings, ListStart};

    #[test]
    fn a_list_of_format_1_keeps_its_path_features_and_start() {
        let mut system = json!({ "list": { "path": "/dev.nbest", "features": ["length-ratio"] } });
        settings(&mut system);
        let list: ListSettings = serde_json::from_value(system["list"].take()).unwrap();
        assert_eq!(list.files.describe(), "/dev.nbest");
        assert_eq!(list.features, [AddedFeature::LengthRatio]);
        assert_eq!(list.start, ListStart::Zero);
    }
}
