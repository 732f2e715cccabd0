//! Running pmo in a folder of its own.

use rustix::fs::StatVfsMountFlags;
use serde_json::Value;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const PMO: &str = env!("CARGO_BIN_EXE_pmo");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A variable that the test cannot run without. Such a test is marked `#[ignore = "needs
/// VARIABLE"]`.
#[track_caller]
pub fn required(variable: &str) -> OsString {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("this test needs {variable}; see docs/architecture.md"))
}

/// A path under `PMO_TEST_DATA`.
#[track_caller]
pub fn outside_data(path: &str) -> PathBuf {
    PathBuf::from(required("PMO_TEST_DATA")).join(path)
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Failed without a panic, with a message that holds all these words.
    #[track_caller]
    pub fn refused(self, words: &[&str]) -> Self {
        assert!(
            matches!(self.status, Some(1 | 2)),
            "status {:?}: {}{}",
            self.status,
            self.stdout,
            self.stderr
        );
        for word in words {
            assert!(
                self.stderr.contains(word),
                "no `{word}` in: {}",
                self.stderr
            );
        }
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    #[track_caller]
    pub fn json_lines(self) -> Vec<Value> {
        self.ok()
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// A temporary folder in which shell commands find `pmo` on their PATH.
pub struct Sandbox {
    folder: tempfile::TempDir,
    /// Each test has a cache of scores of its own, which lies outside the files that it looks at.
    pub cache: tempfile::TempDir,
}

/// The options that tune the example, once it is in a sandbox.
pub const EXAMPLE: &str = "--source dev.src --refs dev.ref --decoder 'pmo replay --pool \
                           pool.nbest.gz --pool-source pool.src' --config moses.ini";

/// Tests make and remove a great many small files, which on a disk can cost as much processor time
/// as pmo's own work. So they use memory, unless `TMPDIR` names a place. Containers often give
/// `/dev/shm` little room, or run no programs from it.
fn parent_of_sandboxes() -> PathBuf {
    const MEMORY: &str = "/dev/shm";
    let is_usable = rustix::fs::statvfs(MEMORY).is_ok_and(|memory| {
        let has_room = memory.f_bavail * memory.f_frsize > 1 << 30;
        has_room && !memory.f_flag.contains(StatVfsMountFlags::NOEXEC)
    });
    if is_usable && std::env::var_os("TMPDIR").is_none() {
        PathBuf::from(MEMORY)
    } else {
        std::env::temp_dir()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir_in(parent_of_sandboxes()).unwrap(),
            cache: tempfile::tempdir_in(parent_of_sandboxes()).unwrap(),
        }
    }

    /// With the files of the bundled example.
    pub fn with_example() -> Self {
        let sandbox = Self::new();
        sandbox.run("pmo example .").ok();
        sandbox
    }

    /// Has the example's first sentences, each with all its candidates.
    pub fn with_small_example(sentences: usize) -> Self {
        Self::with_part_of_example(sentences, 1)
    }

    /// Has the example's first sentences with a fifth of their candidates. That is quicker to
    /// decode and to fit, and serves the tests that are not about quality.
    pub fn with_thin_example(sentences: usize) -> Self {
        Self::with_part_of_example(sentences, 5)
    }

    fn with_part_of_example(sentences: usize, stride: usize) -> Self {
        let sandbox = Self::with_example();
        let cut = format!(
            "sed -i -n '1,{sentences}p' dev.src dev.ref pool.src
             zcat pool.nbest.gz | awk '$1 >= {sentences} {{ exit }} NR % {stride} == 0' |
                 gzip -1 > cut && mv cut pool.nbest.gz"
        );
        sandbox.run(&cut).ok();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, script: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(PMO).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new("bash");
        command
            .args(["-c", script])
            .current_dir(self.folder.path())
            .env("PATH", path)
            .stdin(Stdio::null());
        command.env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.env("XDG_CACHE_HOME", self.cache.path());
        command.env_remove("PMO_CACHE_MB");
        command
    }

    pub fn run(&self, script: &str) -> Outcome {
        Outcome::of(&mut self.command(script))
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Writes an executable bash script.
    pub fn script(&self, name: &str, body: &str) {
        // Through a child, so that no other test's fork holds the file open when it is run.
        self.write(&format!("{name}.text"), format!("#!/bin/bash\n{body}\n"));
        assert!(
            Command::new("cp")
                .arg(self.path(&format!("{name}.text")))
                .arg(self.path(name))
                .status()
                .unwrap()
                .success()
        );
        std::fs::set_permissions(self.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The `[weight]` section of a config.
    #[track_caller]
    pub fn weights(&self, config: &str) -> String {
        self.read(config)
            .split_once("[weight]")
            .unwrap()
            .1
            .to_owned()
    }

    /// Reads the `run.json` of a run.
    #[track_caller]
    pub fn manifest(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/pmo-state/run.json"))).unwrap()
    }

    /// Lists the points of a run, as `pmo frontier --json` gives them.
    #[track_caller]
    pub fn points(&self, folder: &str) -> Vec<Value> {
        let mut listed = self.run(&format!("pmo frontier '{folder}' --json")).json();
        serde_json::from_value(listed["points"].take()).unwrap()
    }

    /// Lists the scores of every point of a run.
    #[track_caller]
    pub fn scores(&self, folder: &str) -> Vec<Vec<f64>> {
        self.points(folder)
            .iter()
            .map(|point| serde_json::from_value(point["scores"].clone()).unwrap())
            .collect()
    }
}
