//! Tasks as processes on this machine, all at once.

use super::Job;
use crate::exec::process::{Supervised, input_file};
use crate::util::error::Result;
use std::process::{Command, Stdio};

pub struct Processes(Vec<Supervised>);

impl Processes {
    pub fn start(tasks: &[String]) -> Result<Self> {
        let start = |task: &String| {
            // The script goes to stdin, since many weights would not fit in one argument.
            let script = input_file(task)?;
            Supervised::spawn(
                Command::new("/bin/sh")
                    .stdin(script)
                    .stdout(Stdio::null())
                    .stderr(Stdio::null()),
            )
        };
        tasks.iter().map(start).collect::<Result<_>>().map(Self)
    }
}

impl Job for Processes {
    fn tasks(&self) -> usize {
        self.0.len()
    }

    fn is_running(&mut self) -> Result<bool> {
        Ok(self
            .0
            .iter_mut()
            .any(|process| matches!(process.child.try_wait(), Ok(None))))
    }
}
