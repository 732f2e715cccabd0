//! The crate has one error type. It says where a fault is, what is wrong, and what to do about it.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone)]
pub struct Error {
    file: Option<PathBuf>,
    line: Option<usize>,
    problem: String,
    remedy: Option<String>,
    closed_pipe: bool,
}

impl Error {
    pub fn new(problem: impl Into<String>) -> Self {
        Self {
            file: None,
            line: None,
            problem: problem.into(),
            remedy: None,
            closed_pipe: false,
        }
    }

    /// Names the file, unless code nearer to the fault has done so.
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Names the line, counted from 1.
    pub fn on_line(mut self, line: usize) -> Self {
        self.line.get_or_insert(line);
        self
    }

    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Adds another way out after the remedy.
    pub fn or_remedy(self, alternative: &str) -> Self {
        let remedy = match &self.remedy {
            Some(first) => format!("{first}; {alternative}"),
            None => alternative.to_owned(),
        };
        self.remedy(remedy)
    }

    /// Returns what is wrong, without the place and the remedy.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    /// Adds a sentence of detail after the problem.
    pub fn detail(mut self, detail: impl fmt::Display) -> Self {
        self.problem = format!("{}\n  {detail}", self.problem);
        self
    }

    /// Tells whether the program that read pmo's output has left, which is not a failure.
    pub fn is_closed_pipe(&self) -> bool {
        self.closed_pipe
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}: line {line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.problem)?;
        if let Some(remedy) = &self.remedy {
            write!(f, "\n  remedy: {remedy}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        use io::ErrorKind::*;
        let remedy = match cause.kind() {
            NotFound | NotADirectory => Some("check the path"),
            IsADirectory => Some("name a file, not a folder"),
            PermissionDenied | ReadOnlyFilesystem => Some("check the permissions"),
            StorageFull | QuotaExceeded | FileTooLarge => {
                Some("free some disk space; a run then resumes with --continue")
            }
            UnexpectedEof | InvalidInput | InvalidData => {
                Some("the file is truncated or damaged; write or copy it again")
            }
            _ => None,
        };
        Self {
            remedy: remedy.map(str::to_owned),
            closed_pipe: cause.kind() == BrokenPipe,
            ..Self::new(cause.to_string())
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        if cause.is_io() {
            io::Error::from(cause).into()
        } else {
            Self::new(cause.to_string())
        }
    }
}

/// Lets a result name the file that its error is about.
pub trait InFile<T> {
    fn in_file(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| error.into().in_file(path))
    }
}

/// Makes the text of a message. A string literal may name variables in braces, as in `format!`.
macro_rules! message {
    ($text:literal) => {
        format!($text)
    };
    ($text:expr) => {
        $text
    };
}
pub(crate) use message;

/// Returns an error that states a problem and its remedy. Each is a `String` or a string literal.
macro_rules! refuse {
    ($problem:expr, $remedy:expr $(,)?) => {
        return Err(
            $crate::util::error::Error::new($crate::util::error::message!($problem))
                .remedy($crate::util::error::message!($remedy)),
        )
    };
}
pub(crate) use refuse;

/// Returns the start of a user's text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}
