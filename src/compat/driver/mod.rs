//! This module stands in for `mert-moses.pl`. It reads that script's command line, runs pmo's
//! tuning loop, and leaves the working directory that the script would.

mod cluster;
mod decoder_flags;
mod decoding;
mod earlier_run;
mod filter;
mod hooks;
mod import;
mod method;
mod migrate;
mod numbering;
mod passed_on;
mod request;
mod stopping;
mod syntax;
mod takeover;
mod work_files;

pub use import::import_run;

use super::getopt::Parsed;
use super::program::MosesProgram;
use crate::exec::shutdown;
use crate::report;
use crate::run::{Lock, Plan, RunMode, Start, dry_run, execute};
use crate::util::error::Result;
use crate::util::logging;
use hooks::DriverHooks;
use request::DriverRequest;
use std::io::Write;

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "mert-moses",
    file_name: "mert-moses.pl",
    about: "Moses' mert-moses.pl: the same command line and files; by default PMO-PRO on BLEU and \
            RIBES",
    example: "dev.src dev.ref moses/bin/moses moses.ini --decoder-flags \"-threads 4\"",
    syntax: syntax::syntax,
    help_status: 1,
    run,
};

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    // Moses' experiment manager, EMS, takes some words on stderr as a crash, and any path or
    // sentence may hold them.
    logging::use_stdout();
    shutdown::stop_on_signals()?;
    let request = DriverRequest::new(parsed)?;
    let folder = &request.folder;
    let search = request.settings.search_plan()?;
    log::info!(
        "pmo {}: {}; {}",
        env!("CARGO_PKG_VERSION"),
        search.describe(),
        request.describe_choice(&search)
    );
    for notice in &request.notices {
        log::info!("note: {notice}");
    }
    let start = if request.resume {
        Start::Resume
    } else {
        Start::Replace
    };
    let plan = Plan::new(request.settings.clone(), folder)?
        .starting(start, request.recovery)
        .with_test_sets(request.test_sets.clone());
    let mut hooks = DriverHooks::new(&request, start);
    if request.check {
        // The trial's commands run in the working directory, so it must exist. The lock creates it
        // if it is missing, and takes it away again afterwards.
        let _lock = Lock::acquire(folder)?;
        return dry_run(plan, RunMode::TuneAsDropIn(&mut hooks), out);
    }
    let executed = execute(plan, RunMode::TuneAsDropIn(&mut hooks))?;
    let run = &executed.run;
    let selected = run.selected()?;
    let closing_lines = report::write_and_summarise(run)?;
    log::info!(
        "result: {} (iteration {selected}, {})",
        folder.join("moses.ini").display(),
        hooks.files().describe_evidence(run, selected)
    );
    Ok(write!(out, "{closing_lines}")?)
}
