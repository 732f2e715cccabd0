//! This file holds the steps of a run that the drop-in does as Moses' driver does them: filtering
//! the model, starting over in a used directory, and keeping the working files.

use super::earlier_run;
use super::request::DriverRequest;
use super::takeover;
use super::work_files::WorkFiles;
use crate::data::features::Layout;
use crate::run::{MosesDriver, Observer, Run, Settings, Start, Tuner};
use crate::system::System;
use crate::system::moses::Moses;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::sync::Arc;

pub struct DriverHooks<'a> {
    request: &'a DriverRequest,
    start: Start,
    /// The decoder is kept here once `load_system` has loaded it.
    moses: Option<Arc<Moses>>,
    /// The writer of the working files is kept here once `begin` has made it.
    files: Option<WorkFiles>,
}

impl<'a> DriverHooks<'a> {
    pub fn new(request: &'a DriverRequest, start: Start) -> Self {
        Self {
            request,
            start,
            moses: None,
            files: None,
        }
    }

    /// Returns the working files of a run that has been executed.
    pub fn files(&mut self) -> &mut WorkFiles {
        self.files.as_mut().expect("the run has begun")
    }
}

/// `--activate-features` names the features to tune, so all the others are frozen.
fn inactive_columns(active: &[String], layout: &Layout) -> Result<Vec<String>> {
    if active.is_empty() {
        return Ok(Vec::new());
    }
    let spans: Vec<_> = active
        .iter()
        .map(|name| layout.columns_named(name))
        .collect::<Result<_>>()?;
    let mut inactive = Vec::new();
    for (column, name) in layout.column_names().into_iter().enumerate() {
        if !spans.iter().any(|span| span.contains(&column)) {
            inactive.push(name);
        }
    }
    Ok(inactive)
}

impl MosesDriver for DriverHooks<'_> {
    fn load_system(&mut self, settings: &mut Settings, corpus: &Corpus) -> Result<Arc<dyn System>> {
        let request = self.request;
        let decoder = settings.system.moses_mut()?;
        if let Some(filter) = &request.filter
            && !request.check
        {
            let filtered = filter.apply(
                decoder,
                corpus,
                &request.folder,
                self.start == Start::Resume,
            )?;
            decoder.drop_in.filtered_config = filtered;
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
        let mut needed = vec![settings.config.clone()];
        if self.request.skip_decoder {
            needed.push(folder.join(format!("run1.best{}.out.gz", settings.nbest)));
        }
        // If moving an earlier run aside was cut short, it is finished first, whatever is asked for
        // now.
        earlier_run::finish_move(folder, &needed)?;
        if self.start == Start::Replace {
            earlier_run::put_aside(folder, &needed)
        } else {
            Ok(())
        }
    }

    fn begin(&mut self, tuner: &mut Tuner) -> Result<&mut dyn Observer> {
        let request = self.request;
        let moses = self.moses.clone().expect("the system has been loaded");
        let files = self.files.insert(WorkFiles::new(request, moses)?);
        if self.start == Start::Resume {
            takeover::adopt_finished_steps(tuner, &request.folder, files, request.recovery.repair)?;
        }
        files.begin(tuner.run(), request.skip_decoder)?;
        if request.skip_decoder {
            takeover::adopt_existing_list(tuner, files, self.start)?;
        }
        Ok(files)
    }

    fn write_result(&mut self, run: &Run) -> Result<()> {
        self.files().finish(run, run.selected()?)
    }
}
