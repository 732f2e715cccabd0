//! A system so small that a test can tune it hundreds of times.

use crate::support::Sandbox;

pub const SYSTEM: &str =
    "--source dev.src --refs dev.ref --decoder ./decoder --config moses.ini --nbest 8";
pub const LIST: &str = "--nbest list --refs dev.ref";
pub const TEST_SET: &str = "--test-source test.src --test-refs test.ref";
pub const DROP_IN: &str =
    "pmo mert-moses dev.src dev.ref ./decoder moses.ini --nbest 8 --no-filter-phrase-table";

/// Six development and four test sentences with 25 candidates each, in `pool` for `decoder` and in
/// `list` for reranking. The decoder notes its calls in `calls`.
pub fn system() -> Sandbox {
    let sandbox = Sandbox::with_small_example(10);
    let cut = "for x in src ref; do tail -n 4 dev.$x > test.$x; sed -i '7,$d' dev.$x; done
               zcat pool.nbest.gz | awk 'n[$1]++ < 25' > pool; awk '$1 < 6' pool > list; touch \
               calls";
    sandbox.run(cut).ok();
    let decoder = r#"here=$(dirname "$0"); echo "$*" >> "$here/calls"
                     exec pmo replay --pool "$here/pool" --pool-source "$here/pool.src" "$@""#;
    sandbox.script("decoder", decoder);
    sandbox
}

/// Gives every candidate sparse features for its first and last word.
pub fn add_sparse_features(sandbox: &Sandbox) {
    let add = r#"awk -F' [|][|][|] ' -v OFS=' ||| ' '{ n = split($2, w, " ");
        $3 = $3 " F_" w[1] "= 1 L_" w[n - 2] "= 1" } 1'"#;
    sandbox
        .run(&format!("{add} pool > sparse && mv sparse pool"))
        .ok();
}

/// The calls for a list, but for those that ask a few stored sentences again.
pub fn decodes(sandbox: &Sandbox) -> usize {
    sandbox.read("calls").matches("-n-best-list").count() - rechecks(sandbox)
}

pub fn rechecks(sandbox: &Sandbox) -> usize {
    sandbox
        .read("calls")
        .lines()
        .filter(|call| call.contains("-n-best-list") && call.contains("/rechecking/"))
        .count()
}
