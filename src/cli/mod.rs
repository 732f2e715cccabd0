//! This folder parses the command line, runs the command that it names, and gives the exit status.

mod compare;
mod example;
mod explain;
mod frontier;
mod mbr;
mod output;
mod report;
mod rerank;
mod rerank_weights;
mod run_options;
mod score;
mod status;
mod tune;

use crate::compat;
use crate::exec::shutdown;
use crate::options::{self, Given, ScoringOptions};
use crate::util::error::{Error, Result};
use crate::util::{files, logging};
use clap::{Args, Parser, Subcommand};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Every help text opens with its example.
const HELP_TEMPLATE: &str =
    "{before-help}{about-with-newline}\n{usage-heading} {usage}\n\n{all-args}{after-help}";

/// Tunes a machine translation system on several metrics at once
#[derive(Parser)]
#[command(
    name = "pmo",
    version,
    before_help = "Example:\n  pmo tune --source dev.src --refs dev.ref --decoder moses --config \
                   moses.ini --working-dir work"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads for pmo's own work [default: the job's allocation, or all cores; a few on a head
    /// node]
    #[arg(
        long,
        global = true,
        value_name = "N|all",
        help_heading = "General",
        display_order = 900
    )]
    threads: Option<String>,
    /// Print only results, warnings and errors
    #[arg(
        long,
        short,
        global = true,
        help_heading = "General",
        display_order = 901
    )]
    quiet: bool,
}

// A command that parses its own arguments gets them as they were typed.
#[derive(Args)]
struct Words {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    words: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    Tune(Box<tune::Tune>),
    Rerank(Box<rerank::Rerank>),
    Mbr(Box<mbr::Mbr>),
    Compare(Box<compare::Compare>),
    Score(Box<score::Score>),
    Frontier(frontier::Frontier),
    Report(report::Report),
    Explain(explain::Explain),
    Status(status::Status),
    Example(example::Example),
    /// Act as a decoder, by ranking stored candidates; it searches nothing else
    #[command(
        before_help = "Example:\n  pmo replay --pool all.nbest.gz --pool-source all.src -config \
                       moses.ini -input-file dev.src",
        override_usage = "pmo replay --pool NBEST --pool-source SOURCE [Moses' switches]",
        after_help = "It obeys -config, -input-file, -n-best-list, -weight-overwrite, \
                      -weight-file and -show-weights.\nSwitches that steer Moses' search have no \
                      effect. Sentences are found by their source text."
    )]
    Replay(Words),
    /// Make a folder with pmo under the names of Moses' programs, for --mertdir
    #[command(before_help = "Example:\n  pmo install-links pmo-bin")]
    InstallLinks {
        /// The folder to make
        #[arg(value_parser = options::path)]
        folder: PathBuf,
    },
    /// Write man pages and shell completions
    #[command(before_help = "Example:\n  pmo install-docs ~/.local/share")]
    InstallDocs {
        /// The `share` folder to write into
        #[arg(value_parser = options::path)]
        folder: PathBuf,
    },
}

/// Defines the whole command line. Moses' programs parse their own arguments, and are here only
/// to be listed.
fn definition() -> clap::Command {
    <Cli as clap::CommandFactory>::command()
        .subcommands(compat::PROGRAMS.iter().map(|program| {
            let example = format!("Example:\n  pmo {} {}", program.name, program.example);
            clap::Command::new(program.name)
                .before_help(example)
                .about(program.about)
                .after_help(program.help())
        }))
        .help_template(HELP_TEMPLATE)
        .mut_subcommands(|command| command.help_template(HELP_TEMPLATE))
}

fn install_docs(share: &Path) -> Result<()> {
    use clap_complete::Shell::{Bash, Fish, Zsh};
    files::create_folder(&share.join("man/man1"))?;
    clap_mangen::generate_to(definition(), share.join("man/man1"))?;
    for (shell, folder, name) in [
        (Bash, "bash-completion/completions", "pmo"),
        (Zsh, "zsh/site-functions", "_pmo"),
        (Fish, "fish/vendor_completions.d", "pmo.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut definition(), "pmo", &mut script);
        files::create_folder(&share.join(folder))?;
        files::write(&share.join(folder).join(name), script)?;
    }
    Ok(())
}

/// Runs the command that the arguments name, and returns its exit status.
fn dispatch(out: &mut dyn Write) -> Result<u8> {
    let not_text = |word: std::ffi::OsString| {
        Error::new(format!("the argument {} is not UTF-8", word.display()))
            .remedy("rename the file, or reach it through a link")
    };
    let arguments: Vec<String> = std::env::args_os()
        .map(|word| word.into_string().map_err(not_text))
        .collect::<Result<_>>()?;
    let called_as = arguments.first().and_then(|path| path.rsplit('/').next());
    if let Some(program) = compat::PROGRAMS
        .iter()
        .find(|program| called_as == Some(program.file_name))
    {
        return program.main(&arguments[1..], true, out);
    }
    if let Some(program) = compat::PROGRAMS
        .iter()
        .find(|program| arguments.get(1).is_some_and(|word| word == program.name))
    {
        return program.main(&arguments[2..], false, out);
    }
    let mut definition = definition();
    let matches = definition.clone().get_matches_from(&arguments);
    let cli = <Cli as clap::FromArgMatches>::from_arg_matches(&matches);
    let cli = cli.unwrap_or_else(|error| error.format(&mut definition).exit());
    let (name, matches) = matches.subcommand().expect("clap requires a command");
    let given = Given::of(
        definition.find_subcommand(name).expect("clap has found it"),
        matches,
    );
    run(cli, &given, out)?;
    Ok(0)
}

fn warn_of_unused_by_score(given: &Given) {
    if given.has("--list") {
        let own = [
            "--refs",
            "--source",
            "--nbest",
            "--sentence",
            "--json",
            "--baseline",
            "--seed",
        ];
        let of_metrics = given.in_group::<ScoringOptions>().except(&["--waive"]);
        given.among(&own).and(of_metrics).warn("with --list");
        return;
    }
    if !given.has("--baseline") {
        given
            .among(&["--seed"])
            .warn("on the scores without --baseline");
    }
}

fn run(cli: Cli, given: &Given, out: &mut dyn Write) -> Result<()> {
    let threads = cli.threads.as_deref().map(options::threads).transpose()?;
    // The default number of threads for these commands depends on whether their decodes run on a
    // cluster, so they set that default themselves.
    let may_use_cluster = matches!(
        cli.command,
        Command::Tune(_) | Command::Compare(_) | Command::Frontier(_)
    );
    if threads.is_some() || !may_use_cluster {
        options::use_threads(threads)?;
    }
    if cli.quiet {
        logging::be_quiet();
    }
    match cli.command {
        Command::Tune(command) => command.run(out),
        Command::Rerank(command) => command.run(given, out),
        Command::Mbr(command) => command.run(given, out),
        Command::Compare(command) => command.run(given, out),
        Command::Score(command) => {
            warn_of_unused_by_score(given);
            command.run(out)
        }
        Command::Frontier(command) => command.run(given, out),
        Command::Report(command) => command.run(out),
        Command::Explain(command) => command.run(out),
        Command::Status(command) => command.run(out),
        Command::Example(command) => command.run(out),
        Command::Replay(Words { words }) => compat::replay::run(&words, out),
        Command::InstallLinks { folder } => compat::install_links(&folder),
        Command::InstallDocs { folder } => install_docs(&folder),
    }
}

pub fn main() -> ExitCode {
    logging::start();
    let mut out = BufWriter::new(std::io::stdout());
    let outcome = dispatch(&mut out).and_then(|status| {
        out.flush()?;
        Ok(status)
    });
    crate::exec::backend::await_last_job();
    match outcome {
        Ok(status) => ExitCode::from(status),
        Err(error) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            shutdown::give_way();
            let _ = out.flush();
            log::error!("{error}");
            ExitCode::FAILURE
        }
    }
}
