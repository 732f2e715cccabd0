//! Small runs and comparisons of each kind that a report must show.

use crate::compare::{SYSTEM, TEST_SET, system};
use crate::rerank::{LEARN, lists};
use crate::support::Sandbox;
use crate::tiny;
use serde_json::json;

pub const MARKUP: &str = "</script><script>injected=1</script><img/src=x><!--\"'&amp;";
pub const METHODS: [&str; 2] = ["pmo-pro", "pro"];

/// In `c`: two runs of each of `METHODS`, whose frontiers translate a test set. The seed gives a
/// poor point there, and a volume of 0.
pub fn comparison() -> Sandbox {
    let sandbox = system();
    let options = format!(
        "--methods {} --runs 2 --decodes 4 --seed 5 --test-frontier --working-dir c",
        METHODS.join(",")
    );
    sandbox
        .run(&format!("pmo compare {SYSTEM} {TEST_SET} {options}"))
        .ok();
    sandbox
}

/// Runs in `one` and `three`, with that many metrics, and in `unfinished` and `sparse`. Their
/// config has markup.
pub fn tuned() -> Sandbox {
    let sandbox = tiny::system();
    sandbox.write(
        "moses.ini",
        sandbox.read("moses.ini").replace("./lm.arpa.gz", MARKUP),
    );
    let tune = format!("pmo tune {} --decodes 4", tiny::SYSTEM);
    sandbox
        .run(&format!("{tune} --metrics bleu --working-dir one"))
        .ok();
    sandbox
        .run(&format!(
            "{tune} --metrics bleu,ribes,ter --working-dir three"
        ))
        .ok();
    sandbox.script(
        "failing",
        r#"[ "$(grep -c n-best-list calls)" -lt 2 ] && exec ./decoder "$@""#,
    );
    let failing = tune.replace("./decoder", "./failing");
    sandbox
        .run(&format!(
            ": > calls; ! {failing} --retries 0 --working-dir unfinished && pmo report unfinished"
        ))
        .ok();
    tiny::add_sparse_features(&sandbox);
    // The default strategy would leave the sparse features out on so few sentences.
    sandbox
        .run(&format!("{tune} --strategy paper --working-dir sparse"))
        .ok();
    sandbox
}

/// In `work`: a rerank on BLEU and on an error count, whose hypotheses differ only in the order of
/// their words.
pub fn reranked() -> Sandbox {
    let sandbox = lists(|e| {
        let text = ["a", "b", "c", "d", "e", "f", "a", "b", "c", "d", "e"][e.errors..e.errors + 6]
            .join(" ");
        let features = json!({ "a": e.signal, "b": e.noise });
        let metrics = json!({ "mqm": 5 * e.errors });
        json!({ "id": e.id, "text": text, "features": features, "metrics": metrics }).to_string()
    });
    sandbox.write("dev.ref", "a b c d e f\n".repeat(30));
    sandbox
        .run(&format!("{LEARN} --metrics bleu,mqm:better=lower:max=25"))
        .ok();
    sandbox
}

/// A run in `work` and a comparison in `c`, with markup in every text that a user supplies.
pub fn with_markup() -> Sandbox {
    let sandbox = lists(|e| {
        let features = json!({ format!("feature{MARKUP}"): e.signal, "b": e.noise });
        json!({
            "id": e.id,
            "text": format!("{} hypothesis{MARKUP}", e.text),
            "features": features,
        })
        .to_string()
    });
    sandbox.write("dev.src", format!("source{MARKUP}\n").repeat(30));
    sandbox.write(
        "dev.ref",
        sandbox
            .read("dev.ref")
            .replace('\n', &format!(" reference{MARKUP}\n")),
    );
    sandbox.write("name", format!("=path{MARKUP}\u{1}\\stop{{$^_~%#[é"));
    sandbox.run(&format!("{LEARN} --source dev.src")).ok();
    sandbox
        .run(
            r#"mkdir -p "$(cat name)"; cp -r work/. "$(cat name)";
            pmo compare work "$(cat name)" --working-dir c"#,
        )
        .ok();
    sandbox
}
