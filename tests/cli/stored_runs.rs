//! Run directories of earlier releases open whole, and resume. The stored ones are never regenerated.

use crate::support::{EXAMPLE, Sandbox, repository};
use serde_json::Value;

#[test]
fn a_run_of_format_1_opens_and_resumes() {
    let sandbox = Sandbox::with_small_example(20);
    sandbox.run(&format!("cp -r '{}' work", repository("testdata/run-format-1").display())).ok();
    let manifest: Value = serde_json::from_str(&sandbox.read("work/pmo-state/run.json")).unwrap();
    let decodes = manifest["decodes"].as_array().unwrap().iter();
    let stored: Vec<Vec<f64>> =
        decodes.map(|decode| serde_json::from_value(decode["scores"].clone()).unwrap()).collect();
    assert_eq!(stored.len(), 4);
    assert_eq!(sandbox.scores("work"), stored);
    sandbox.run("pmo report work && pmo frontier work --select 3 && test -s work/chosen.ini").ok();

    // Resuming scores the stored hypotheses again.
    sandbox.run(&format!("pmo tune {EXAMPLE} --continue --decodes 5 --working-dir work")).ok();
    let resumed = sandbox.scores("work");
    assert_eq!((resumed.len(), &resumed[..4]), (5, &stored[..]));
}
