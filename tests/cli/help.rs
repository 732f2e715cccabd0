//! Help texts, hints, and what a terminal sees that a log does not.

use crate::support::{EXAMPLE, Sandbox};
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

/// What a command writes to a terminal.
fn on_terminal(sandbox: &Sandbox, script: &str) -> String {
    let mut controller = 0;
    let mut terminal = 0;
    // SAFETY: `openpty` fills in two new descriptors, and each is given one owner.
    let (mut controller, terminal) = unsafe {
        assert_eq!(
            libc::openpty(
                &mut controller,
                &mut terminal,
                null_mut(),
                null_mut(),
                null_mut()
            ),
            0
        );
        (File::from_raw_fd(controller), File::from_raw_fd(terminal))
    };
    // Other tests' children may inherit the terminal and keep it open, so a mark ends the output.
    let mut command = sandbox.command(&format!("{script}; status=$?; printf '\\0'; exit $status"));
    command
        .env("TERM", "xterm")
        .env_remove("NO_COLOR")
        .env_remove("CLICOLOR")
        .env_remove("CLICOLOR_FORCE");
    let mut child = command
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    let mut buffer = [0; 4096];
    while shown.last() != Some(&0) {
        let count = controller.read(&mut buffer).unwrap();
        shown.extend(&buffer[..count]);
    }
    let shown = String::from_utf8_lossy(&shown).into_owned();
    assert!(child.wait().unwrap().success(), "{shown}");
    shown
}

fn has_colour(text: &str) -> bool {
    let is_style = |code: &str| {
        code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
            .starts_with('m')
    };
    text.split("\x1b[").skip(1).any(is_style)
}

#[test]
fn every_help_opens_with_an_example() {
    let sandbox = Sandbox::new();
    let overview = sandbox.run("pmo --help").ok().stdout;
    assert!(overview.starts_with("Example:\n  pmo tune "), "{overview}");
    let listed = overview
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let names: Vec<&str> = names.filter(|&name| name != "help").collect();
    assert!(
        ["tune", "score", "replay", "mert-moses"]
            .iter()
            .all(|name| names.contains(name)),
        "{names:?}"
    );
    for name in names {
        for command in [format!("pmo {name} --help"), format!("pmo help {name}")] {
            let help = sandbox.run(&command).ok().stdout;
            let example = help.lines().nth(1).unwrap();
            assert!(help.starts_with("Example"), "{command}: {help}");
            assert!(
                example.starts_with(&format!("  pmo {name} ")),
                "{command}: {help}"
            );
        }
    }
}

#[test]
fn mistyped_names_get_the_nearest_one() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "a b\n");
    for (command, nearest) in [
        ("tuen", "'tune'"),
        ("tune --metric bleu", "'--metrics'"),
        ("tune --optimizer mirra", "'mira'"),
        ("score --refs text --metrics blue text", "`bleu`"),
        ("score --refs text --metrics ribes:alfa=1 text", "`alpha`"),
    ] {
        sandbox.run(&format!("pmo {command}")).refused(&[nearest]);
    }
}

#[test]
fn quiet_leaves_results_warnings_and_the_log() {
    let sandbox = Sandbox::with_small_example(5);
    let outcome = sandbox
        .run(&format!(
            "sed -i '2s/.*//' dev.ref; pmo tune {EXAMPLE} --decodes 2 --quiet"
        ))
        .ok();
    assert_eq!(outcome.stderr.matches("reference is blank").count(), 1);
    for line in outcome.stderr.lines() {
        assert!(line.starts_with("pmo: warning: "), "{line}");
    }
    assert!(outcome.stdout.contains("selected"));
    let log = sandbox.read("pmo-work/pmo.log");
    assert!(log.contains("iteration 1 (estimated): "), "{log}");
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let sandbox = Sandbox::with_small_example(5);
    let tune = format!("rm -rf pmo-work; pmo tune {EXAMPLE} --decodes 2");
    let shown = on_terminal(&sandbox, &tune);
    assert!(shown.contains("decode 0/2"), "{shown}");
    assert!(shown.contains("iteration 1: "), "{shown}");
    let log = sandbox.read("pmo-work/pmo.log");
    let piped = sandbox.run(&tune).ok();
    for plain in [
        log,
        piped.stderr,
        piped.stdout,
        on_terminal(&sandbox, &format!("{tune} --quiet")),
    ] {
        assert!(!plain.contains("decode 0/2"), "{plain}");
        assert!(!plain.contains('\x1b'), "{plain}");
    }
}

#[test]
fn no_color_leaves_a_terminal_without_styles() {
    let sandbox = Sandbox::with_small_example(5);
    assert!(has_colour(&on_terminal(&sandbox, "pmo tune --help")));
    let script =
        format!("export NO_COLOR=1; pmo tune --help; pmo tuen; pmo tune {EXAMPLE} --decodes 2");
    assert!(!has_colour(&on_terminal(&sandbox, &script)));
}
