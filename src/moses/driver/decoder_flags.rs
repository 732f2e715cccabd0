//! `--decoder-flags`: shell text for the decoder, which is also merged into the configs that are written.

use crate::decoder::switches;
use crate::error::{Result, refuse};
use crate::format::config::Config;
use std::process::{Command, Stdio};

/// The decoder takes these short names on its command line, but not as sections of a config.
const LONG_NAMES: &str = "v=verbose fd=factor-delimiter b=beam-threshold edt=early-discarding-threshold s=stack \
    sd=stack-diversity tot=translation-option-threshold dd=disable-discarding da=phrase-drop-allowed th=threads \
    dl=distortion-limit mp=monotone-at-punctuation edc=early-distortion-cost cbp=cube-pruning-pop-limit \
    cbd=cube-pruning-diversity cbls=cube-pruning-lazy-scoring cbds=cube-pruning-deterministic-search \
    mbr=minimum-bayes-risk lmbr=lminimum-bayes-risk con=consensus-decoding du=drop-unknown mu=mark-unknown \
    xi=xml-input xb=xml-brackets aws=alternate-weight-setting T=translation-details owg=output-word-graph \
    Ttree=tree-translation-details t=report-segmentation tt=report-segmentation-enriched \
    Tall=translation-all-details osg=output-search-graph osgx=output-search-graph-extended \
    usg=unpruned-search-graph slf=output-search-graph-slf lhssg=include-lhs-in-search-graph \
    cpt=continue-partial-translation dpb=decoding-graph-backoff r=recover-input-path";

/// Moses' driver hands this text to the shell, so users' scripts rely on its quotes and variables.
pub fn split(flags: &str) -> Result<Vec<String>> {
    let script = format!("printf '%s\\0' first {}", flags.replace('\n', " "));
    let output = Command::new("/bin/sh").args(["-c", &script]).stdin(Stdio::null()).stderr(Stdio::null()).output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    match printed.strip_prefix("first\0").filter(|_| output.status.success()) {
        Some(words) => Ok(words.split_terminator('\0').map(str::to_owned).collect()),
        None => {
            refuse!("the shell cannot read --decoder-flags `{flags}` as a list of words"; "close every quote, and quote `|`, `;`, `>` and brackets")
        }
    }
}

/// Whether the decoder is told to print other translations than the first of each n-best list.
pub fn overrule_first_best(flags: &[String]) -> bool {
    let names = ["mbr", "minimum-bayes-risk", "lmbr", "lminimum-bayes-risk", "con", "consensus-decoding"];
    switches(flags).iter().any(|(name, _)| names.contains(name))
}

/// Makes the config decode by itself as it does with these flags.
pub fn merge(flags: &[String], config: &mut Config) -> Result<()> {
    let long_name = |name| {
        LONG_NAMES
            .split_whitespace()
            .find_map(|pair| pair.split_once('=').filter(|(short, _)| *short == name))
            .map_or(name, |(_, long)| long)
    };
    // Reversed, so that the first of a repeated switch is the one left.
    let by_name: std::collections::BTreeMap<&str, &[String]> =
        switches(flags).into_iter().rev().map(|(name, values)| (long_name(name), values)).collect();
    for (name, typed) in by_name {
        // Thread counts such as 4:2 are multi_moses.py's, and no config can hold them.
        if name == "threads" && typed.iter().any(|count| count.contains(':')) {
            continue;
        }
        let typed = if typed.is_empty() { &["true".to_owned()] } else { typed };
        let beyond = config.values(name).into_iter().skip(typed.len()).map(str::to_owned);
        config.set(name, &typed.iter().cloned().chain(beyond).collect::<Vec<_>>())?;
    }
    Ok(())
}
