//! This file prints JSON for the commands that offer it.

use crate::util::error::Result;
use std::io::Write;

pub(super) fn print_json(value: &serde_json::Value, out: &mut dyn Write) -> Result<()> {
    Ok(writeln!(out, "{value:#}")?)
}
