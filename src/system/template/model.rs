//! All that pmo knows of a template's model is its file of starting weights, and the stamps of the
//! files that its command names.

use super::settings::TemplateSettings;
use super::stamps::stamp_files;
use crate::format::named_weights::WeightsFile;
use crate::system::named_files::NamedFiles;
use crate::util::error::{InFile, Result};

#[derive(Clone)]
pub struct Template {
    pub(super) settings: TemplateSettings,
    /// These are the user's starting weights, with a 0 for each dense feature that their file
    /// lacks.
    pub(super) start: WeightsFile,
    /// These stamps were taken when the system was loaded.
    pub(super) files: NamedFiles,
}

impl Template {
    pub const RESULT_NAME: &str = "weights";

    pub fn load(settings: &TemplateSettings) -> Result<Self> {
        let mut start = WeightsFile::read(&settings.start)?;
        if let Some(features) = &settings.features {
            start.extend(features).in_file(&settings.start)?;
        }
        Ok(Self {
            settings: settings.clone(),
            start,
            files: stamp_files(settings),
        })
    }

    pub fn restore(settings: &TemplateSettings, stored: serde_json::Value) -> Result<Self> {
        let (start, files) = serde_json::from_value(stored)?;
        Ok(Self {
            settings: settings.clone(),
            start,
            files,
        })
    }
}
