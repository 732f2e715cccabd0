//! Moses' command lines and program names, translated into pmo's settings and parts.

mod columns;
mod data_set;
mod driver;
mod getopt;
mod graph_folder;
mod links;
mod optimizer_options;
mod programs;
pub mod replay;
mod scorer_type;

pub use driver::import_run;
pub use links::install_links;

use crate::util::error::Result;
use getopt::{Parsed, Syntax};
use std::io::Write;

pub struct Program {
    /// Its name as a subcommand of pmo.
    pub name: &'static str,
    /// Its name in Moses' own tree.
    pub file_name: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    syntax: fn() -> Syntax,
    /// What Moses' program returns for --help.
    help_status: u8,
    run: fn(&Parsed, &mut dyn Write) -> Result<()>,
}

pub const PROGRAMS: [Program; 9] = [
    driver::PROGRAM,
    programs::extractor::PROGRAM,
    programs::mert::PROGRAM,
    programs::pro::PROGRAM,
    programs::kbmira::PROGRAM,
    programs::evaluator::PROGRAM,
    programs::sentence_bleu::PROGRAM,
    programs::sentence_bleu::NBEST_PROGRAM,
    programs::megam::PROGRAM,
];

impl Program {
    pub fn help(&self) -> String {
        (self.syntax)().help()
    }

    /// Gives the exit status. Only under Moses' own file name does --help behave as Moses' does.
    pub fn main(
        &self,
        arguments: &[String],
        under_file_name: bool,
        out: &mut dyn Write,
    ) -> Result<u8> {
        let parsed = (self.syntax)().parse(arguments)?;
        if !parsed.has("help") {
            return (self.run)(&parsed, out).map(|()| 0);
        }
        let help = format!(
            "Example:\n  pmo {} {}\n\n{}\n\n{}",
            self.name,
            self.example,
            self.about,
            self.help()
        );
        let status = if under_file_name { self.help_status } else { 0 };
        if status == 0 {
            out.write_all(help.as_bytes())?
        } else {
            std::io::stderr().write_all(help.as_bytes())?
        }
        Ok(status)
    }
}
