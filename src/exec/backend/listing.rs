//! What a scheduler says of a job's tasks, in terms that suit every scheduler.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    Running,
    /// Pending, held or suspended, for a reason that can pass.
    Waiting,
    /// Pending for a reason that cannot pass, such as a time above the partition's limit.
    Blocked,
    /// It ended badly, or is held after a failed launch.
    Failed,
    Finished,
}

/// One task, or several that wait together.
#[derive(Debug, PartialEq)]
pub struct Task {
    /// From 1; `None` for several.
    pub number: Option<usize>,
    pub state: State,
    /// In the scheduler's words.
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Listing(pub Vec<Task>);

impl Listing {
    pub fn has(&self, state: State) -> bool {
        self.reason_for(state).is_some()
    }

    pub fn reason_for(&self, state: State) -> Option<&str> {
        self.0
            .iter()
            .find(|task| task.state == state)
            .map(|task| task.reason.as_str())
    }

    /// Whether any task is pending or running.
    pub fn is_live(&self) -> bool {
        [State::Running, State::Waiting, State::Blocked]
            .into_iter()
            .any(|state| self.has(state))
    }

    /// Why nothing more will run, if that is so.
    pub fn blocked_by(&self) -> Option<&str> {
        self.reason_for(State::Blocked)
            .filter(|_| !self.has(State::Running) && !self.has(State::Waiting))
    }

    /// The gravest reason that a task has for not running.
    pub fn reason(&self) -> Option<&str> {
        [State::Blocked, State::Failed, State::Waiting]
            .into_iter()
            .find_map(|state| self.reason_for(state))
    }

    pub fn failure_of(&self, number: usize) -> Option<&str> {
        let failed = |wanted| {
            self.0
                .iter()
                .find(|task| task.state == State::Failed && task.number == wanted)
        };
        failed(Some(number))
            .or_else(|| failed(None))
            .map(|task| task.reason.as_str())
    }
}
