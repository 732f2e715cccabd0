//! A backend is where decoder tasks run: on this machine, on Slurm or on Grid Engine. A task is
//! shell text. Its own files tell whether it succeeded, and a scheduler never does.

mod array_job;
mod client;
mod execution;
mod grid_engine;
mod job;
mod listing;
mod local;
mod queue;
mod scheduler;
mod slurm;
mod submission;

pub use array_job::await_last_job;
pub use execution::{Execution, launch};
pub use job::{Job, is_job_name, new_job_name};
pub use queue::{Backend, Queue};
