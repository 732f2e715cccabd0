//! The driver's own steps in setting a run up: filtering the model, and starting over in a used
//! directory.

use super::earlier_run;
use super::request::Request;
use crate::data::features::Layout;
use crate::run::{Settings, SetupHooks, Start};
use crate::system::System;
use crate::system::moses::Moses;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::sync::Arc;

pub struct DriverHooks<'a> {
    pub request: &'a Request,
    pub start: Start,
    /// Once it is loaded.
    pub moses: Option<Arc<Moses>>,
}

/// `--activate-features` names the features to tune, so all the others are frozen.
fn inactive_columns(active: &[String], layout: &Layout) -> Result<Vec<String>> {
    let active: Vec<_> = active
        .iter()
        .map(|name| layout.columns_named(name))
        .collect::<Result<_>>()?;
    let is_inactive =
        |column: &usize| !active.is_empty() && !active.iter().any(|span| span.contains(column));
    Ok(layout
        .column_names()
        .into_iter()
        .enumerate()
        .filter(|(at, _)| is_inactive(at))
        .map(|(_, name)| name)
        .collect())
}

impl SetupHooks for DriverHooks<'_> {
    fn load_system(&mut self, settings: &mut Settings, corpus: &Corpus) -> Result<Arc<dyn System>> {
        let request = self.request;
        let decoder = settings.system.moses_mut()?;
        if let Some(filter) = request.filter.as_ref().filter(|_| !request.check) {
            let filtered = filter.apply(
                decoder,
                corpus,
                &request.folder,
                self.start == Start::Resume,
            )?;
            decoder.drop_in.filtered_config = Some(filtered);
        }
        let moses = self.moses.insert(Arc::new(Moses::load(decoder)?));
        settings
            .method
            .frozen
            .extend(inactive_columns(&request.active_features, moses.layout())?);
        Ok(moses.clone())
    }

    fn prepare_folder(&mut self) -> Result<()> {
        let Some(moses) = &self.moses else {
            return Ok(());
        };
        let folder = &self.request.folder;
        let settings = &moses.settings;
        let given_list = self
            .request
            .skip_decoder
            .then(|| folder.join(format!("run1.best{}.out.gz", settings.nbest)));
        let needed: Vec<_> = [settings.config.clone()]
            .into_iter()
            .chain(given_list)
            .collect();
        // A move that was cut short comes first, whatever is asked for now.
        earlier_run::finish_move(folder, &needed)?;
        if self.start == Start::Replace {
            earlier_run::put_aside(folder, &needed)
        } else {
            Ok(())
        }
    }

    fn makes_room_for_result(&self) -> bool {
        true
    }
}
