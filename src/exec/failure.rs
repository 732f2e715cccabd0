//! What to tell the user when a decoder fails.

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

pub fn decoder_failure(problem: &str, command: &str, log_tail: &str) -> Error {
    Error::new(format!("the decoder {problem}")).detail(format!("its command: {command}")).detail(log_tail).remedy(
        "check the decoder's path, config, memory and disk space; once that is mended, --continue resumes the run",
    )
}
