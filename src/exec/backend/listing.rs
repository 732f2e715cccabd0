//! A listing is what a scheduler says of a job's tasks, in terms that suit every scheduler.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TaskState {
    Running,
    /// The task is pending, held or suspended, for a reason that can pass.
    Waiting,
    /// The task is pending for a reason that cannot pass, such as a time above the partition's
    /// limit.
    Blocked,
    /// The task ended badly, or is held after a failed launch.
    Failed,
    Finished,
}

/// This describes one task, or several that wait together.
#[derive(Debug, PartialEq)]
pub struct ListedTask {
    /// Tasks count from 1. Several that wait together have no number.
    pub number: Option<usize>,
    pub state: TaskState,
    /// The reason for the state is given in the scheduler's own words.
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Listing(pub Vec<ListedTask>);

impl Listing {
    pub fn has(&self, state: TaskState) -> bool {
        self.reason_for(state).is_some()
    }

    pub fn reason_for(&self, state: TaskState) -> Option<&str> {
        self.0
            .iter()
            .find(|task| task.state == state)
            .map(|task| task.reason.as_str())
    }

    /// Tells whether any task is pending or running.
    pub fn is_live(&self) -> bool {
        [TaskState::Running, TaskState::Waiting, TaskState::Blocked]
            .into_iter()
            .any(|state| self.has(state))
    }

    /// Returns the reason why nothing more will run, if every task that is left is blocked.
    pub fn blocked_by(&self) -> Option<&str> {
        if self.has(TaskState::Running) || self.has(TaskState::Waiting) {
            return None;
        }
        self.reason_for(TaskState::Blocked)
    }

    /// Returns the gravest reason that a task has for not running.
    pub fn reason(&self) -> Option<&str> {
        [TaskState::Blocked, TaskState::Failed, TaskState::Waiting]
            .into_iter()
            .find_map(|state| self.reason_for(state))
    }

    /// Returns why the task with this number failed, if it did.
    pub fn failure_of(&self, number: usize) -> Option<&str> {
        let failed = |wanted| {
            self.0
                .iter()
                .find(|task| task.state == TaskState::Failed && task.number == wanted)
        };
        failed(Some(number))
            .or_else(|| failed(None))
            .map(|task| task.reason.as_str())
    }
}
