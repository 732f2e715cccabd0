//! What to tell the user when a decoder or its task fails.

use super::process;
use crate::util::error::Error;
use std::time::Duration;

pub fn describe_exit(code: i32) -> String {
    match code {
        126 => "is not executable".to_owned(),
        127 => "was not found".to_owned(),
        _ => process::describe_status(code),
    }
}

pub fn describe_timeout(timeout: Option<Duration>) -> String {
    format!(
        "did not finish within the --decoder-timeout of {} s, and was ended",
        timeout.unwrap_or_default().as_secs_f64()
    )
}

/// For a task that left no completion file, which is not its command's doing.
pub fn lost_task(has_started: bool, scheduler_reason: Option<&str>) -> Error {
    let says = scheduler_reason.map(|reason| format!("; the scheduler says: {reason}"));
    let (problem, guess, check) = match has_started {
        true => (
            "the task ended without its completion file",
            ": it was cancelled, ran out of time or memory, or could not write",
            "the disk space, and the time and memory in --queue-flags",
        ),
        false => ("the task never started", "", "--queue-flags, and that all nodes see the working directory"),
    };
    Error::new(format!("{problem}{}", says.as_deref().unwrap_or(guess)))
        .remedy(format!("check {check}; once that is mended, --continue resumes the run"))
}

pub fn decoder_failure(problem: &str, command: &str, log_tail: &str) -> Error {
    Error::new(format!("the decoder {problem}")).detail(format!("its command: {command}")).detail(log_tail).remedy(
        "check the decoder's path, config, memory and disk space; once that is mended, --continue resumes the run",
    )
}
