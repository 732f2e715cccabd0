//! A small system for `pmo mert-moses`, with stand-ins for Moses' decoder and filter.

use crate::support::Sandbox;

pub const SENTENCES: usize = 12;
/// This runs Moses' iterations, whichever optimiser a test adds.
pub const DRIVER: &str =
    "pmo mert-moses dev.src dev.ref DECODER moses.ini --working-dir work --strategy paper";

/// Notes each call but a recheck, and dies once, in the decode whose number is in the file
/// `fail-at`.
const DECODER: &str = r#"here=$(dirname "$0")
[[ $* == */rechecking/* ]] || echo "$PWD: $*" >> "$here/calls"
echo "no error so far" >&2
if [[ -e $here/fail-at && $(grep -c n-best-list "$here/calls") == $(< "$here/fail-at") ]]; then
    rm "$here/fail-at"
    exit 3
fi
exec pmo replay --pool "$here/pool.nbest.gz" --pool-source "$here/pool.src" "$@""#;

/// Takes `[ARGUMENTS] FOLDER CONFIG TEXT`.
const FILTER: &str = r#"echo "$*" >> "$(dirname "$0")/calls"
set -e -- "${@: -3}"
mkdir "$1"
sed "s|path=[^ ]*phrase-table.gz|path=$(realpath "$1")/table.gz|" "$2" > "$1/moses.ini""#;

/// The example's first sentences, a config with absolute paths, `DECODER`, and the scripts folder
/// `ROOT`.
pub fn system() -> Sandbox {
    let sandbox = Sandbox::with_small_example(SENTENCES);
    sandbox
        .run(r#"sed -i "s|path=./|path=$PWD/|" moses.ini"#)
        .ok();
    sandbox.script("DECODER", DECODER);
    sandbox.script("ROOT/training/filter-model-given-input.pl", FILTER);
    sandbox
}

/// Gives every candidate a sparse feature for its first word.
pub fn sparse_system() -> Sandbox {
    let sandbox = system();
    let add = r#"zcat pool.nbest.gz |
        sed -E 's/^([0-9]+ \|\|\| ([^ ]+) .*)( \|\|\| [^|]*)$/\1 First_\2= 1\3/' | gzip -1 > p
                 mv p pool.nbest.gz"#;
    sandbox.run(add).ok();
    sandbox
}

/// Turns `dev.ref` into an M2 file whose sentences each have a wrong first word.
pub fn annotate_references(sandbox: &Sandbox) {
    let annotate = |line: &str| {
        let (first, rest) = line.split_once(' ').unwrap();
        format!("S wrong {rest}\nA 0 1|||R|||{first}|||REQUIRED|||-NONE-|||0\n\n")
    };
    sandbox.write(
        "dev.ref",
        sandbox
            .read("dev.ref")
            .lines()
            .map(annotate)
            .collect::<String>(),
    );
}

/// The decoder's calls that asked for a list.
pub fn decodes(sandbox: &Sandbox) -> Vec<String> {
    let calls = std::fs::read_to_string(sandbox.path("calls")).unwrap_or_default();
    calls
        .lines()
        .filter(|call| call.contains("-n-best-list"))
        .map(str::to_owned)
        .collect()
}

pub fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect()
}

/// The values of one feature, from a config's weights or a `.dense` file.
pub fn values_of(text: &str, feature: &str) -> Vec<f64> {
    text.lines()
        .filter_map(|line| line.strip_prefix(&format!("{feature}=")))
        .flat_map(numbers)
        .collect()
}

/// The BLEU of the development set when the decoder is given nothing but this config.
pub fn bleu_of(sandbox: &Sandbox, config: &str) -> f64 {
    let script = format!(
        "./DECODER -config {config} < dev.src > again.out && pmo evaluator -R dev.ref -C again.out"
    );
    numbers(&sandbox.run(&script).ok().stdout)[0]
}

/// Whether EMS would take a step that printed this to stderr as crashed.
pub fn looks_crashed(stderr: &str) -> bool {
    let words = "error,killed,core dumped,can't read,no such file or directory,unknown \
                 option,died at,exit code,permission denied,segmentation fault,abort,no space \
                 left on device,: not found,can't locate,unrecognized option,exception";
    words
        .split(',')
        .any(|word| stderr.to_lowercase().contains(word))
}
