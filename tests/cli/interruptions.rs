//! Decoders that fail, signals, full disks and second runs: a run gives the clean result or
//! refuses, and then resumes.

use crate::cluster_support::{DECODES, Rig, TUNE, require_root, wait_for_end_of};
use rand::{Rng, SeedableRng};
use std::time::Instant;

const HOLD_SECOND_DECODE: &str =
    "if ((decode == 1)) && once first; then sleep 600 & echo $! >grandchild; hold; kill $!; fi";

fn wait_for_end_of_decoder(rig: &Rig) {
    wait_for_end_of(rig.held(0));
    wait_for_end_of(rig.read("grandchild").trim().parse().unwrap());
}

#[test]
fn a_decoder_that_cannot_start_is_refused() {
    let rig = Rig::new();
    let with = |decoder: &str| rig.run(&format!("pmo {}", TUNE.replace("./decoder", decoder)));
    with("./absent").refused(&["was not found", "its command: ./absent", "remedy"]);
    with("./dev.ref").refused(&["is not executable", "its command: ./dev.ref"]);
    with("true").refused(&["listed no features"]);
}

#[test]
fn a_decoder_that_fails_or_dies_is_refused_with_its_command_and_last_words() {
    let rig = Rig::new();
    for (folder, ending, message) in [
        ("failed", "replay; exit 3", "exited with status 3"),
        ("died", "kill -SEGV $$", "died by signal 11 (SIGSEGV)"),
    ] {
        rig.mishap(&format!(
            "if ((decode == 1)) && once first; then seq 5000 >&2; echo 'last words' >&2; \
             {ending}; fi"
        ));
        let refusal = rig.tune(&format!("--working-dir {folder}")).refused(&[
            message,
            "./decoder -config",
            "last words",
            "--continue",
        ]);
        assert!(refusal.stderr.lines().count() < 30, "{}", refusal.stderr);
        rig.run(&format!("pmo tune --continue --working-dir {folder}"))
            .ok();
        rig.assert_same(folder);
        assert_eq!(rig.repeats(1), [1]);
    }
}

#[test]
fn a_decoder_that_hangs_is_ended_with_its_children() {
    let rig = Rig::new();
    rig.mishap(HOLD_SECOND_DECODE);
    rig.tune("--decoder-timeout 5")
        .refused(&["--decoder-timeout of 5 s"]);
    wait_for_end_of_decoder(&rig);
    rig.run("pmo tune --continue --decoder-timeout 600").ok();
    rig.assert_same("pmo-work");
}

#[test]
fn a_decoder_that_hangs_before_it_lists_its_features_is_ended() {
    let rig = Rig::new();
    rig.script("decoder", "sleep 600");
    rig.tune("--decoder-timeout 0.5")
        .refused(&["--decoder-timeout of 0.5 s", "-show-weights"]);
}

#[test]
fn a_decoder_that_floods_its_output_costs_no_memory() {
    let rig = Rig::new();
    rig.mishap(
        "if ((decode == 0)); then head -c 100M /dev/zero | tr '\\0' x; yes chatter | head -c 100M \
         >&2; fi
         if ((decode == 2)); then hold; fi",
    );
    let driver = rig.start_tuning("--threads 2");
    rig.held(0);
    let status = std::fs::read_to_string(format!("/proc/{}/status", driver.id())).unwrap();
    let peak: usize = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(peak < 64 << 10, "{peak} kB");
    rig.release();
    driver.finish().ok();
    rig.assert_same("pmo-work");
}

#[test]
fn a_decoder_that_ignores_its_weights_is_refused_by_its_second_decode() {
    let rig = Rig::new();
    assert!(!rig.read("clean/pmo.log").contains("ignore"));
    rig.mishap("arguments[3]='LM0= 0.5'");
    rig.tune("")
        .refused(&["does not rank by the weights", "--waive ignored-weights"]);
    assert_eq!(rig.calls().len(), 2);
}

#[test]
fn each_signal_stops_the_run_and_its_decoder_and_the_run_resumes() {
    let rig = Rig::new();
    for signal in ["INT", "TERM", "HUP", "USR1", "USR2", "XCPU", "KILL"] {
        rig.mishap(&format!("trap '' INT TERM HUP; {HOLD_SECOND_DECODE}"));
        let driver = rig.start(&format!(
            "env --default-signal pmo {TUNE} --working-dir {signal}"
        ));
        rig.held(0);
        driver.signal(signal);
        let stopped = driver.finish();
        if signal != "KILL" {
            assert_eq!(stopped.status, Some(75), "{}", stopped.stderr);
            let message = format!("aborted by SIG{signal}; finished work is saved");
            assert!(stopped.stderr.contains(&message));
            assert!(rig.read(&format!("{signal}/pmo.log")).contains(&message));
        }
        wait_for_end_of_decoder(&rig);
        rig.run(&format!("pmo tune --continue --working-dir {signal}"))
            .ok();
        rig.assert_same(signal);
        assert_eq!(rig.repeats(1), [1]);
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let rig = Rig::new();
    rig.mishap(HOLD_SECOND_DECODE);
    let driver = rig.start(&format!("nohup pmo {TUNE}"));
    rig.held(0);
    driver.signal("HUP");
    rig.release();
    driver.finish().ok();
    rig.assert_same("pmo-work");
}

/// `PMO_TEST_KILLS` sets the number of killed runs, and `PMO_TEST_KILL_SEED` their moments.
#[test]
fn runs_killed_at_random_moments_resume_and_repeat_one_decode_at_most() {
    let wanted = std::env::var("PMO_TEST_KILLS").map_or(10, |count| count.parse().unwrap());
    let seed = std::env::var("PMO_TEST_KILL_SEED").map_or(1, |seed| seed.parse().unwrap());
    let rig = Rig::new();
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let began = Instant::now();
    rig.tune("").ok();
    let mut length = began.elapsed();
    let mut killed_after = [0; DECODES + 1];
    while killed_after.iter().sum::<usize>() < wanted {
        rig.run("rm -r pmo-work").ok();
        rig.mishap("");
        let shards = random.random_range(1..=2);
        let moment = length.mul_f64(random.random());
        let driver = rig.start_tuning(&format!("--jobs {shards}"));
        std::thread::sleep(moment);
        if driver.kill().status.is_some() {
            length = moment;
            continue;
        }
        // The machine's pace drifts, and the last moments of a run must stay within reach.
        length = length.mul_f64(1.03);
        let stored = rig
            .path("pmo-work/pmo-state/run.json")
            .exists()
            .then(|| rig.status()["decodes"].as_u64().unwrap());
        killed_after[stored.unwrap_or(0) as usize] += 1;
        rig.tune(&format!("--jobs {shards} --continue")).ok();
        rig.assert_same("pmo-work");
        let mut calls: Vec<String> = rig.read("calls").lines().map(str::to_owned).collect();
        calls.sort();
        let mut repeated: Vec<_> = calls
            .windows(2)
            .filter(|pair| pair[0] == pair[1])
            .map(|pair| pair[0].split(' ').next())
            .collect();
        repeated.dedup();
        assert!(repeated.len() <= 1, "{calls:?}");
        assert!(
            rig.repeats(shards).iter().all(|&count| count <= 1),
            "{calls:?}"
        );
        assert_eq!(
            rig.run("find pmo-work -name '.pmo-unfinished-*'").stdout,
            ""
        );
    }
    println!("runs killed after 0, 1, ... stored decodes: {killed_after:?}");
}

/// Every file under a final name is whole: it parses, or equals the clean run's.
fn assert_no_partial_file(rig: &Rig, folder: &str) {
    let found = rig
        .run(&format!(
            "find {folder} -name decoding -prune -o -type f -print"
        ))
        .stdout;
    for name in found.lines() {
        match name.rsplit('.').next() {
            Some("json") => {
                _ = serde_json::from_str::<serde_json::Value>(&rig.read(name)).expect(name)
            }
            Some("gz") => _ = rig.run(&format!("gzip -t {name}")).ok(),
            Some("ini") => assert_eq!(rig.read(name), rig.read(&name.replacen(folder, "clean", 1))),
            Some(markup @ ("svg" | "html")) => {
                assert!(rig.read(name).trim_end().ends_with(&format!("</{markup}>")))
            }
            _ => assert!(!name.contains("unfinished"), "{name}"),
        }
    }
}

#[test]
fn a_write_that_fails_is_refused_and_costs_no_decode() {
    let rig = Rig::new();
    rig.mishap("ulimit -S -f unlimited");
    rig.run(&format!("ulimit -S -f 1; pmo {TUNE}"))
        .refused(&["File too large", "free some disk space"]);
    assert_no_partial_file(&rig, "pmo-work");

    rig.mishap("if ((decode == 1)); then hold; fi");
    let driver = rig.start_tuning("--continue");
    rig.held(0);
    rig.run(&format!("prlimit --pid {} --fsize=1000", driver.id()))
        .ok();
    rig.release();
    driver
        .finish()
        .refused(&["decodes/1.", "free some disk space"]);
    assert_no_partial_file(&rig, "pmo-work");
    rig.run("pmo tune --continue").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(1), [0]);
}

#[test]
#[ignore = "needs PMO_TEST_CLUSTERS and root"]
fn a_disk_that_fills_at_any_point_is_refused_and_the_run_resumes() {
    require_root();
    let rig = Rig::new();
    // The disk has room for the checks at the start. The decoder fills it, but for some pages,
    // around its work.
    let mut refusals = 0;
    for (decode, before, pages) in [
        (0, "", 0),
        (0, "", 9),
        (1, "", 3),
        (0, "replay;", 0),
        (1, "replay;", 1),
        (1, "replay;", 2),
        (2, "replay;", 3),
        (2, "replay;", 5),
    ] {
        let after = if before.is_empty() { "" } else { "exit 0" };
        rig.mishap(&format!(
            "if ((decode == {decode})) && once first; then {before} cat /dev/zero >disk/filler; \
             truncate -s -{}K disk/filler; {after}\nfi",
            4 * pages
        ));
        rig.script(
            "on-small-disk",
            &format!(
                "mkdir -p disk && mount -t tmpfs -o size=2m small disk || exit 125
                 pmo {TUNE} --working-dir disk/work; status=$?
                 rm -rf pmo-work; cp -r disk/work pmo-work; exit $status"
            ),
        );
        let outcome = rig.run("unshare --mount ./on-small-disk");
        if outcome.status != Some(0) {
            outcome.refused(&["disk"]);
            refusals += 1;
        }
        assert_no_partial_file(&rig, "pmo-work");
        rig.run("pmo tune --continue").ok();
        rig.assert_same("pmo-work");
    }
    assert!(refusals >= 6, "{refusals}");
}

#[test]
fn a_second_run_in_a_busy_folder_is_refused_and_the_first_is_unharmed() {
    let rig = Rig::new();
    rig.mishap(HOLD_SECOND_DECODE);
    let first = rig.start_tuning("");
    rig.held(0);
    rig.tune("").refused(&["pmo-work", "in use by another run"]);
    rig.run("pmo tune --continue")
        .refused(&["in use by another run"]);
    rig.release();
    first.finish().ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(1), [0]);
}

#[test]
fn a_requeued_job_waits_for_its_earlier_self_and_no_other_job_takes_its_run() {
    let rig = Rig::new();
    rig.mishap(HOLD_SECOND_DECODE);
    let job = |id: u32, restarts: u32| {
        format!("env SLURM_JOB_ID={id} SLURM_RESTART_COUNT={restarts} pmo {TUNE}")
    };
    let earlier = rig.start(&job(7, 0));
    rig.held(0);
    let requeued = rig.start(&job(7, 1));
    std::thread::sleep(std::time::Duration::from_secs(2));
    earlier.kill();
    requeued.finish().ok();
    rig.assert_same("pmo-work");
    rig.run(&job(8, 1)).refused(&["already holds a run"]);
}

#[test]
fn closed_pipes_cause_no_panic_and_lose_no_result() {
    let rig = Rig::new();
    for (command, closes_stderr) in [
        (format!("pmo {TUNE}"), false),
        (format!("pmo {TUNE} --working-dir silent"), true),
        ("pmo status pmo-work".to_owned(), false),
        (format!("pmo {TUNE} --check"), false),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = rig.command(&command);
        if closes_stderr {
            command.stderr(writer.try_clone().unwrap());
        }
        crate::support::Outcome::of(command.stdout(writer)).ok();
    }
    rig.assert_same("pmo-work");
    rig.assert_same("silent");
}
