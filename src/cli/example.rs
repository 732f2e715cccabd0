//! `pmo example` writes a small system, and prints the command that tunes it.

use crate::exec::process;
use crate::options;
use crate::util::error::{Result, refuse};
use crate::util::files;
use clap::Args;
use std::io::Write;
use std::path::PathBuf;

macro_rules! bundled {
    ($($name:literal),+) => {
        [$(($name, include_bytes!(concat!("../../testdata/example/", $name)).as_slice())),+]
    };
}

const FILES: [(&str, &[u8]); 9] = bundled![
    "dev.src",
    "dev.ref",
    "test.src",
    "test.ref",
    "moses.ini",
    "pool.src",
    "pool.nbest.gz",
    "phrase-table.gz",
    "lm.arpa.gz"
];

/// Write the bundled example, and print the command that tunes it
#[derive(Args)]
#[command(before_help = "Example:\n  pmo example demo | sh")]
pub struct Example {
    /// Where to write it
    #[arg(value_parser = options::path)]
    folder: PathBuf,
}

impl Example {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let path = |name: &str| self.folder.join(name);
        for (name, bytes) in FILES {
            if std::fs::read(path(name)).is_ok_and(|found| found != bytes) {
                refuse!(
                    format!("{} exists and is not the example's", path(name).display()),
                    "name an empty or new folder"
                );
            }
        }
        files::create_folder(&self.folder)?;
        for (name, bytes) in FILES {
            files::write(&path(name), bytes)?;
        }
        log::info!("wrote the example to {}", self.folder.display());
        let pmo = files::text_of(&std::env::current_exe()?);
        let file = |name: &str| files::text_of(&path(name));
        let decoder = process::join([
            &pmo,
            "replay",
            "--pool",
            &file("pool.nbest.gz"),
            "--pool-source",
            &file("pool.src"),
        ]);
        let system = [
            "--source",
            &file("dev.src"),
            "--refs",
            &file("dev.ref"),
            "--decoder",
            &decoder,
            "--config",
            &file("moses.ini"),
        ];
        // BLEU and RIBES hardly pull apart on this data, so chrF is what shows a trade-off.
        let run = [
            "--metrics",
            "bleu,chrf",
            "--working-dir",
            &file("work"),
            "--continue",
        ];
        let command = [&[&pmo, "tune"][..], &system, &run].concat();
        writeln!(out, "{}", process::join(command))?;
        Ok(())
    }
}
