//! `mert-moses.pl`: its command line in, pmo's loop in the middle, its working directory out.

mod decoder_flags;
mod earlier_run;
mod filter;
mod import;
mod method;
mod request;
mod syntax;
mod takeover;
mod work_files;

pub use import::import_run;

use super::Program;
use super::getopt::Parsed;
use crate::exec::shutdown;
use crate::report::{self, points};
use crate::tune::{Inputs, Lock, Run, Start, Tuner, rehearse, results};
use crate::util::error::Result;
use crate::util::logging;
use request::Request;
use std::io::Write;
use work_files::WorkFiles;

pub const PROGRAM: Program = Program {
    name: "mert-moses",
    file_name: "mert-moses.pl",
    about: "Moses' mert-moses.pl: the same command line and files; by default PMO-PRO on BLEU and RIBES",
    example: "dev.src dev.ref moses/bin/moses moses.ini --decoder-flags \"-threads 4\"",
    syntax: syntax::syntax,
    help_status: 1,
    run,
};

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    // EMS takes some words on stderr as a crash, and any path or sentence may hold them.
    logging::use_stdout();
    shutdown::stop_on_signals()?;
    let mut request = Request::new(parsed)?;
    let metrics = request.settings.check()?;
    log::info!(
        "pmo {}: {}; {}",
        env!("CARGO_PKG_VERSION"),
        request.settings.method.describe(&metrics),
        request.describe_choice(&metrics)
    );
    request.notices.iter().for_each(|notice| log::info!("note: {notice}"));
    let folder = request.folder.clone();
    let corpus =
        Inputs::read_corpus(&request.settings, request.settings.source.as_deref(), &request.settings.references)?;
    let lock = Lock::acquire(&folder)?;
    let resumes = request.resume || Run::open(&folder).is_ok_and(|run| Tuner::is_own_requeued_run(&run));
    if !request.check {
        results::protect_starting_config(&mut request.settings, &folder, resumes)?;
    }
    let config = request.settings.decoder().map(|decoder| decoder.config.clone());
    if let (Some(filter), Some(decoder)) =
        (request.filter.as_ref().filter(|_| !request.check), request.settings.decoder_mut())
    {
        decoder.filtered_config = Some(filter.apply(decoder, &corpus, &folder, resumes)?);
    }
    let mut inputs = Inputs::with_corpus(&request.settings, corpus)?;
    request.freeze_inactive(&inputs.model.layout)?;
    if request.check {
        return rehearse(&request.settings, &inputs, &folder, out);
    }

    let mut decoder = inputs.decoder(&request.settings, &Run::scratch(&folder))?;
    let mut files = WorkFiles::new(&request, &inputs)?;
    if !resumes {
        let needed = [config, request.skip_decoder.then(|| files.list_file(0))];
        earlier_run::put_aside(&folder, &needed.into_iter().flatten().collect::<Vec<_>>())?;
    }
    let mut tuner = Tuner::begin(
        &lock,
        request.settings.clone(),
        inputs.corpus,
        inputs.model,
        if resumes { Start::Resume } else { Start::Fresh },
    )?;
    if resumes {
        takeover::adopt_finished_steps(&mut tuner, &folder, &mut files)?;
    }
    files.begin(&tuner.run, &inputs.feature_list)?;
    if request.skip_decoder {
        takeover::adopt_existing_list(&mut tuner, &mut files, resumes)?;
    }
    tuner.tune(&mut *decoder, &mut files)?;
    results::write_frontier(&tuner.run)?;
    let selected = tuner.run.selected()?;
    files.finish(&tuner.run, selected)?;
    report::write_beside(&tuner.run);
    log::info!(
        "result: {} (iteration {selected}, decoded as {})",
        folder.join("moses.ini").display(),
        files.prefix(selected)
    );
    Ok(write!(out, "{}", points::table(&tuner.run, Some(selected), false))?)
}
