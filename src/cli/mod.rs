//! The command line: which command was asked for, and how it ends.

mod compare;
mod example;
mod frontier;
mod rerank;
mod score;
mod status;
mod tune;

use crate::error::{Error, Result};
use crate::{decoder, logging, options, shutdown};
use clap::{Args, Parser, Subcommand};
use std::io::{BufWriter, Write};
use std::process::ExitCode;

/// Every help text opens with its example.
const HELP_TEMPLATE: &str = "{before-help}{about-with-newline}\n{usage-heading} {usage}\n\n{all-args}{after-help}";

/// Tunes a machine translation system on several metrics at once
#[derive(Parser)]
#[command(
    name = "pmo",
    version,
    before_help = "Example:\n  pmo tune --source dev.src --refs dev.ref --decoder moses --config moses.ini --working-dir work"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads for pmo's own work [default: the job's allocation, or all cores]
    #[arg(long, global = true, value_name = "N|all", help_heading = "General", display_order = 900)]
    threads: Option<String>,
    /// Print only results, warnings and errors
    #[arg(long, short, global = true, help_heading = "General", display_order = 901)]
    quiet: bool,
}

/// The words of a command that has its own conventions.
#[derive(Args)]
struct Words {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    words: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    Tune(Box<tune::Tune>),
    Rerank(Box<rerank::Rerank>),
    Compare(Box<compare::Compare>),
    Score(Box<score::Score>),
    Frontier(frontier::Frontier),
    Status(status::Status),
    Example(example::Example),
    /// Act as a decoder, by ranking stored candidates; it searches nothing else
    #[command(
        before_help = "Example:\n  pmo replay --pool all.nbest.gz --pool-source all.src -config moses.ini -input-file dev.src",
        override_usage = "pmo replay --pool NBEST --pool-source SOURCE [Moses' switches]",
        after_help = "It obeys -config, -input-file, -n-best-list, -weight-overwrite, -weight-file and -show-weights.\n\
                      Switches that steer Moses' search have no effect. Sentences are found by their source text."
    )]
    Replay(Words),
}

fn definition() -> clap::Command {
    <Cli as clap::CommandFactory>::command()
        .help_template(HELP_TEMPLATE)
        .mut_subcommands(|command| command.help_template(HELP_TEMPLATE))
}

fn run(out: &mut dyn Write) -> Result<()> {
    let arguments: Vec<String> = std::env::args_os()
        .map(std::ffi::OsString::into_string)
        .collect::<std::result::Result<_, _>>()
        .map_err(|word| {
            Error::new(format!("the argument {} is not UTF-8", word.display()))
                .remedy("rename the file, or reach it through a link")
        })?;
    let cli = <Cli as clap::FromArgMatches>::from_arg_matches(&definition().get_matches_from(&arguments))
        .unwrap_or_else(|error| error.exit());
    let threads = cli
        .threads
        .as_deref()
        .map(options::threads)
        .transpose()
        .map_err(|remedy| Error::new("--threads is not a number of threads").remedy(remedy))?;
    options::use_threads(threads.flatten());
    if cli.quiet {
        logging::be_quiet();
    }
    match cli.command {
        Command::Tune(command) => command.run(out),
        Command::Rerank(command) => command.run(out),
        Command::Compare(command) => command.run(out),
        Command::Score(command) => command.run(out),
        Command::Frontier(command) => command.run(out),
        Command::Status(command) => command.run(out),
        Command::Example(command) => command.run(out),
        Command::Replay(Words { words }) => decoder::replay::run(&words, out),
    }
}

pub fn main() -> ExitCode {
    logging::start();
    let mut out = BufWriter::new(std::io::stdout());
    match run(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(error) if !error.is_closed_pipe() => {
            shutdown::give_way();
            let _ = out.flush();
            log::error!("{error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn print_json(value: &serde_json::Value, out: &mut dyn Write) -> Result<()> {
    Ok(writeln!(out, "{value:#}")?)
}
