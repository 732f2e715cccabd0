//! These errors tell the user why a decoder or its task failed, and what to do.

use super::backend::Backend;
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

/// Makes the error for a task that left no completion file. Even a command that fails leaves one,
/// so the task itself was killed, could not write, or never started.
pub fn lost_task(backend: Backend, has_started: bool, scheduler_reason: Option<&str>) -> Error {
    let says = scheduler_reason.map(|reason| format!("; the scheduler says: {reason}"));
    let problem = if has_started {
        "the task ended without its completion file"
    } else {
        "the task never started"
    };
    let (guess, check) = match (backend, has_started) {
        (Backend::Local, _) => (
            ": it could not write, or was killed",
            "the free disk space and quota of the working directory, and the memory",
        ),
        (_, true) => (
            ": it was cancelled, ran out of time or memory, or could not write",
            "the disk space, and the time and memory in --queue-flags",
        ),
        (_, false) => (
            "",
            "--queue-flags, and that all nodes see the working directory",
        ),
    };
    Error::new(format!("{problem}{}", says.as_deref().unwrap_or(guess))).remedy(format!(
        "check {check}; once that is mended, --continue resumes the run"
    ))
}

pub fn decoder_failure(problem: &str, command: &str, log_tail: &str) -> Error {
    Error::new(format!("the decoder {problem}"))
        .detail(format!("its command: {command}"))
        .detail(log_tail)
        .remedy(
            "check the decoder's path, config, memory and disk space; once that is mended, \
             --continue resumes the run",
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_queues_lost_task_is_blamed_on_the_queue() {
        for has_started in [false, true] {
            assert!(
                !lost_task(Backend::Local, has_started, None)
                    .to_string()
                    .contains("--queue-flags")
            );
            assert!(
                lost_task(Backend::Slurm, has_started, None)
                    .to_string()
                    .contains("--queue-flags")
            );
        }
    }
}
