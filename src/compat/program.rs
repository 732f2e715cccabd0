//! This file describes one of Moses' programs that pmo stands in for, and runs it.

use super::getopt::{Parsed, Syntax};
use crate::util::error::Result;
use std::io::Write;

pub struct MosesProgram {
    /// The program has this name as a subcommand of pmo.
    pub name: &'static str,
    /// The program has this name in Moses' own tree.
    pub file_name: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    pub(super) syntax: fn() -> Syntax,
    /// Moses' program exits with this status after --help.
    pub(super) help_status: u8,
    pub(super) run: fn(&Parsed, &mut dyn Write) -> Result<()>,
}

impl MosesProgram {
    pub fn help(&self) -> String {
        (self.syntax)().help()
    }

    /// Runs the program, and returns the exit status. Only under Moses' own file name does --help
    /// behave as Moses' does.
    pub fn main(
        &self,
        arguments: &[String],
        under_file_name: bool,
        out: &mut dyn Write,
    ) -> Result<u8> {
        let parsed = (self.syntax)().parse(arguments)?;
        if !parsed.has("help") {
            (self.run)(&parsed, out)?;
            return Ok(0);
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
            out.write_all(help.as_bytes())?;
        } else {
            std::io::stderr().write_all(help.as_bytes())?;
        }
        Ok(status)
    }
}
