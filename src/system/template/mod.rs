//! This system is any decoder that reads a file of weights and writes an n-best list. It is called
//! through a command template.

mod command;
mod decoder;
mod features;
mod model;
mod numbering;
mod settings;
mod stamps;
mod system;
mod trial;

pub use command::CommandTemplate;
pub use model::Template;
pub use settings::TemplateSettings;
pub use trial::run as run_trial;
