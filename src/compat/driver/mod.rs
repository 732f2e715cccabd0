//! `mert-moses.pl`: its command line in, pmo's loop in the middle, its working directory out.

mod cluster;
mod decoder_flags;
mod earlier_run;
mod filter;
mod hooks;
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
use crate::report;
use crate::run::{Lock, Setup, Start, results};
use crate::util::error::Result;
use crate::util::logging;
use hooks::DriverHooks;
use request::Request;
use std::io::Write;
use work_files::WorkFiles;

pub const PROGRAM: Program = Program {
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
    // EMS takes some words on stderr as a crash, and any path or sentence may hold them.
    logging::use_stdout();
    shutdown::stop_on_signals()?;
    let request = Request::new(parsed)?;
    let folder = &request.folder;
    let plan = request.settings.plan()?;
    log::info!(
        "pmo {}: {}; {}",
        env!("CARGO_PKG_VERSION"),
        plan.describe(),
        request.describe_choice(&plan)
    );
    request
        .notices
        .iter()
        .for_each(|notice| log::info!("note: {notice}"));
    let setup = Setup::new(request.settings.clone(), folder)?.with_recovery(request.recovery);
    let start = if request.resume {
        Start::Resume
    } else {
        Start::Replace
    };
    let mut hooks = DriverHooks {
        request: &request,
        start,
        moses: None,
    };
    if request.check {
        // Commands run in the working directory, which the lock makes and takes away again.
        let _lock = Lock::acquire(folder)?;
        return setup.dry_run(start, &mut hooks, out);
    }
    let mut tuner = setup.open(start, &mut hooks)?;
    let mut files = WorkFiles::new(&request, hooks.moses.expect("the setup has loaded it"))?;
    if start == Start::Resume {
        takeover::adopt_finished_steps(&mut tuner, folder, &mut files, request.recovery.repair)?;
    }
    files.begin(&tuner.run, request.skip_decoder)?;
    if request.skip_decoder {
        takeover::adopt_existing_list(&mut tuner, &mut files, start)?;
    }
    tuner.tune(&mut files)?;
    results::write_frontier(&tuner.run)?;
    let selected = tuner.run.selected()?;
    files.finish(&tuner.run, selected)?;
    let closing_lines = report::conclude(&tuner.run)?;
    log::info!(
        "result: {} (iteration {selected}, {})",
        folder.join("moses.ini").display(),
        files.describe_evidence(&tuner.run, selected)
    );
    Ok(write!(out, "{closing_lines}")?)
}
