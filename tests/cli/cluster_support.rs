//! A tiny tuning run whose decoder can be made to misbehave, and ways to watch it while it runs.

use crate::support::{Outcome, Sandbox, required};
use serde_json::Value;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub const SENTENCES: usize = 24;
pub const DECODES: usize = 3;
/// Each iteration of the classic loop decodes every sentence in all the shards, which the counts of
/// calls rely on.
pub const TUNE: &str = "tune --source dev.src --refs dev.ref --decoder ./decoder --config \
                        moses.ini --strategy paper --nbest 20 --decodes 3";

/// Notes each new decode in `calls`, and runs the file `mishap` before it decodes. That file can
/// use `$decode` and `$shard`, which count from 0, `$list`, and the functions here.
const DECODER: &str = r#"
cd "$(dirname "$0")" || exit
arguments=("$@") list=${*: -5:1} input=${*: -1}
replay() { pmo replay --pool pool.nbest.gz --pool-source pool.src "${arguments[@]}"; }
once() { mkdir "once-$1" 2>/dev/null; }
hold() { echo $$ >"pid-$shard"; mv "pid-$shard" "held-$shard";
    until [[ -e release ]]; do sleep 0.5; done; }
if [[ $input == -show-weights || $input == */rechecking/* ]]; then replay; exit; fi
shard=${input##*input} weights=$(cksum <<<"$4" | tr ' ' -)
echo "$weights $shard" >>calls
decode=$(awk -v weights="$weights" '$1 == weights { print earlier + 0; exit }
    !seen[$1]++ { earlier++ }' calls)
source ./mishap
replay
"#;

pub struct Rig {
    sandbox: Sandbox,
    /// The weights of every decode of an undisturbed serial run, and of its result.
    clean: String,
}

impl std::ops::Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    pub fn new() -> Self {
        let mut rig = Self {
            sandbox: Sandbox::with_thin_example(SENTENCES),
            clean: String::new(),
        };
        rig.script("decoder", DECODER);
        rig.mishap("");
        rig.tune("--working-dir clean").ok();
        assert_eq!(rig.calls().len(), DECODES);
        rig.clean = rig.all_weights("clean");
        rig.mishap("");
        rig
    }

    /// Also forgets the calls so far.
    pub fn mishap(&self, script: &str) {
        self.run("rm -rf calls release held-* once-*").ok();
        self.write("mishap", script);
    }

    pub fn tune(&self, options: &str) -> Outcome {
        self.run(&format!("pmo {TUNE} {options}"))
    }

    pub fn start_tuning(&self, options: &str) -> Background {
        self.start(&format!("pmo {TUNE} {options}"))
    }

    pub fn start(&self, command: &str) -> Background {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.command(&format!("exec {command}"));
        command
            .stdout(std::process::Stdio::null())
            .stderr(log.reopen().unwrap());
        Background {
            child: command.spawn().unwrap(),
            log,
        }
    }

    pub fn all_weights(&self, folder: &str) -> String {
        let decodes = (0..DECODES)
            .map(|decode| self.read(&format!("{folder}/pmo-state/decodes/{decode}.weights.json")));
        decodes.collect::<String>() + &self.weights(&format!("{folder}/moses.ini"))
    }

    #[track_caller]
    pub fn assert_same(&self, folder: &str) {
        assert_eq!(self.all_weights(folder), self.clean);
    }

    /// The shard of each call of the decoder.
    pub fn calls(&self) -> Vec<usize> {
        let calls = std::fs::read_to_string(self.path("calls")).unwrap_or_default();
        calls
            .lines()
            .map(|line| line.split_once(' ').unwrap().1.parse().unwrap())
            .collect()
    }

    /// How often each shard was decoded beyond once a decode.
    pub fn repeats(&self, shards: usize) -> Vec<usize> {
        let calls = self.calls();
        (0..shards)
            .map(|shard| calls.iter().filter(|&&called| called == shard).count() - DECODES)
            .collect()
    }

    /// Waits until this shard's decoder holds still, and gives its process id.
    #[track_caller]
    pub fn held(&self, shard: usize) -> u32 {
        let name = format!("held-{shard}");
        wait_until(&name, || self.path(&name).exists());
        self.read(&name).trim().parse().unwrap()
    }

    pub fn release(&self) {
        self.write("release", "");
    }

    pub fn status(&self) -> Value {
        self.run("pmo status pmo-work --json").json()
    }

    /// Waits until `status` prints these words.
    #[track_caller]
    pub fn wait_for_status(&self, words: &str) {
        wait_until(words, || {
            self.run("pmo status pmo-work").stdout.contains(words)
        });
    }

    #[track_caller]
    pub fn wait_for_log(&self, words: &str) {
        wait_until(words, || {
            std::fs::read_to_string(self.path("pmo-work/pmo.log"))
                .is_ok_and(|log| log.contains(words))
        });
    }

    #[track_caller]
    pub fn wait_for_finished_shards(&self, count: usize) {
        wait_until("finished shards", || {
            self.status()["shards"]["done"] == count
        });
    }
}

/// A command under way, which is killed if a test fails first.
pub struct Background {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Background {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, name: &str) {
        Outcome::of(Command::new("bash").args(["-c", &format!("kill -{name} {}", self.id())])).ok();
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        wait_until("the command's end", || {
            self.child.try_wait().unwrap().is_some()
        });
        let stderr = std::fs::read_to_string(self.log.path()).unwrap();
        Outcome {
            status: self.child.wait().unwrap().code(),
            stdout: String::new(),
            stderr,
        }
    }

    pub fn kill(mut self) -> Outcome {
        self.child.kill().unwrap();
        self.finish()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < Duration::from_secs(300),
            "waited in vain for {what}"
        );
        std::thread::sleep(
            (began.elapsed() / 5).clamp(Duration::from_millis(10), Duration::from_secs(2)),
        );
    }
}

#[track_caller]
pub fn wait_for_end_of(pid: u32) {
    let is_alive = || {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    wait_until("the end of a process", || !is_alive());
}

/// Starting a scheduler or mounting a small disk changes the machine, so the user must ask for it.
#[track_caller]
pub fn require_root() {
    required("PMO_TEST_CLUSTERS");
}
