//! The local backend runs all tasks at once, as processes on this machine.

use super::job::Job;
use crate::exec::process::{Supervised, input_file};
use crate::util::error::Result;
use std::process::{Command, Stdio};

pub struct Processes(Vec<Supervised>);

impl Processes {
    pub fn start(tasks: &[String]) -> Result<Self> {
        let mut processes = Vec::new();
        for task in tasks {
            // The script goes to stdin, since many weights would not fit in one argument.
            let script = input_file(task)?;
            let mut shell = Command::new("/bin/sh");
            shell
                .stdin(script)
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            processes.push(Supervised::spawn(&mut shell)?);
        }
        Ok(Self(processes))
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
