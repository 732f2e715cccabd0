//! Every option of Moses' small programs changes what the program does, or is refused, or is idle
//! by its own help.

use crate::drop_in_support::system;
use crate::support::Sandbox;
use regex::Regex;

/// For each program, its usual options and then a case a line: `OPTION AND VALUE ; options that it
/// needs ; words of the error`. With no such words, the program must succeed with another outcome
/// than without the option.
const PROGRAMS: [(&str, &str, &str); 6] = [
    (
        "extractor",
        "-r dev.ref -n list",
        "--sctype TER
         --scconfig reflen:shortest ; -r dev.ref,short
         --reference short
         --nbest other
         --scfile made/s
         --ffile made/f
         --prev-scfile other.s ; -E other.f
         --prev-ffile other.f ; -R other.s
         --factors 1 ; ; too few
         --filter 'cut -c 5-'
         --binary
         --allow-duplicates ; -n list,list",
    ),
    (
        "mert",
        "-F f -S s -i init.opt",
        "--pdim 3 ; ; -d 8
         --ntry 0 ; -t random
         --nrandom 5 ; -n 0
         --rseed 2 ; -t random -n 9
         --type random-direction
         --optimize LM0_0
         --positive WordPenalty0_0
         --sctype TER ; ; same --sctype
         --scconfig regtype:average,regwin:3
         --scfile ter.s
         --ffile other.f ; -S other.s
         --ifile other.opt ; -n 0
         --sparse-weights sparse ; ; init.opt
         --threads 9999 ; ; up to
         --shard-count 2
         --shard-size 0.3 ; --shard-count 2",
    ),
    (
        "pro",
        "-F f -S s",
        "--scfile other.s ; -F other.f
         --ffile other.f ; -S other.s
         --random-seed 2
         --output-file made/pairs
         --smooth-brevity-penalty",
    ),
    (
        "kbmira",
        "-F f -S s -J 3",
        "--type hypergraph ; ; hypergraph
         --sctype TER ; ; same --sctype
         --scconfig reflen:longest ; ; longest
         --scfile other.s ; -F other.f
         --ffile other.f ; -S other.s
         --dense-init other.opt
         --sparse-init sparse
         --output-file made/weights
         --random-seed 2
         --cparam 1
         --decay 0.1
         --iters 2
         --no-shuffle
         --streaming
         --streaming-out
         --model-bg
         --safe-hope ; -d large.opt
         --hgdir graphs ; ; hypergraph
         --reference dev.ref ; ; no effect
         --hg-prune 3 ; ; no effect
         --waive chart-graphs ; ; no effect",
    ),
    (
        "evaluator",
        "-R dev.ref -C out",
        "--reference short
         --candidate short
         --nbest list ; ; either
         --sctype TER
         --scconfig case:false ; -C upper
         --factors 1 ; ; too few
         --filter 'cut -c 5-'
         --bootstrap 20
         --rseed 2 ; -b 20",
    ),
    ("sentence-bleu", "dev.ref < out", ""),
];

/// The status, and all that was printed or written.
fn outcome(sandbox: &Sandbox, command: &str) -> (Option<i32>, String) {
    let written = "weights.txt features.data statscore.data made/*";
    let ran = sandbox.run(&format!(
        "rm -f {written}; {command}; status=$?; md5sum {written} 2> /dev/null; exit $status"
    ));
    (ran.status, ran.stdout + &ran.stderr)
}

fn with_data() -> Sandbox {
    let sandbox = system();
    let script = "set -e; mkdir made; ./DECODER -f moses.ini -n-best-list list 20 distinct < \
                  dev.src > out
        awk 'NR % 3' list > other; cut -d' ' -f 2- dev.ref > short; tr a-z A-Z < out > upper; echo \
                  'a_b 1' > sparse
        pmo extractor -r dev.ref -n list -F f -S s; pmo extractor -r dev.ref -n list -F ter.f -S \
                  ter.s -s TER
        pmo extractor -r short -n other -F other.f -S other.s";
    sandbox.run(script).ok();
    for (name, start) in [
        ("init.opt", "1 "),
        ("other.opt", "-1 "),
        ("large.opt", "99 "),
    ] {
        sandbox.write(
            name,
            [start, "-1 ", "1 "]
                .map(|value| value.repeat(8) + "\n")
                .concat(),
        );
    }
    sandbox
}

#[test]
fn every_option_is_used_refused_or_idle() {
    let sandbox = with_data();
    let mut faults = Vec::new();
    let described = Regex::new(r"(?m)^  (?:-., )?(--[a-z-]+) (.*)").unwrap();
    for (program, usual, cases) in PROGRAMS {
        let help = sandbox.run(&format!("pmo {program} --help"));
        for found in described.captures_iter(&(help.stdout + &help.stderr)) {
            let has_case = cases
                .lines()
                .any(|case| case.split_whitespace().next() == Some(&found[1]));
            if !has_case && &found[1] != "--help" && !found[2].contains("no effect") {
                faults.push(format!("{program} has no case for {}", &found[1]));
            }
        }
        for case in cases.lines().chain(["--unheard-of ; ; unknown option"]) {
            let mut parts = case.split(';').map(str::trim);
            let [words, context, message] = [(); 3].map(|()| parts.next().unwrap_or_default());
            let before = outcome(&sandbox, &format!("pmo {program} {usual} {context}"));
            let after = outcome(
                &sandbox,
                &format!("pmo {program} {usual} {context} {words}"),
            );
            let is_right = match message {
                "" => after.0 == Some(0) && after != before,
                "no effect" => after.0 == Some(0) && after.1.contains(message),
                _ => before.0 == Some(0) && after.0 != Some(0) && after.1.contains(message),
            };
            faults.extend((!is_right).then(|| format!("{program} {context} {words}: {after:?}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn kbmira_streams_the_weights_after_each_sentence() {
    let sandbox = with_data();
    let stdout = sandbox
        .run("pmo kbmira -F f -S s -J 2 -d init.opt --streaming-out -o made/weights")
        .ok()
        .stdout;
    let lines: Vec<&str> = stdout.lines().collect();
    assert_eq!(lines.len(), 2 * crate::drop_in_support::SENTENCES);
    let indices = |line: &str| {
        line.split(' ')
            .map(|pair| pair.split_once(':').unwrap().0)
            .collect::<String>()
    };
    assert!(lines.iter().all(|line| indices(line) == "01234567"));
    assert!(lines[0] != lines[lines.len() - 1]);
}
