//! Where comparisons of format 1 keep their translations of the test set.

use crate::data::features::Weights;
use crate::run::Run;
use crate::system::SystemSettings;
use crate::system::moses::Moses;
use crate::util::fingerprint::content_name;

pub fn test_name(
    run: &Run,
    settings: &SystemSettings,
    sources: Option<&Vec<String>>,
    weights: &Weights,
) -> Option<String> {
    let SystemSettings::Moses(settings) = settings else { return None };
    let config = Moses::restore(settings, run.system.to_store()).ok()?.config.essence();
    let command = (settings.decisive_words(), &settings.folder, settings.input_type);
    Some(content_name(&(config, (command, &settings.drop_in.transform), sources, weights)))
}
