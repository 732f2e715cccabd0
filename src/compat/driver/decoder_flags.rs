//! This file reads `--decoder-flags`, which is shell text for the decoder. The flags are also
//! merged into the configs that are written.

use crate::format::config::{Config, Sections};
use crate::system::moses::switches;
use crate::util::error::{Result, refuse};
use std::process::{Command, Stdio};

/// The decoder takes these short names on its command line, but not as sections of a config.
const LONG_NAMES: &str = "\
     v=verbose fd=factor-delimiter b=beam-threshold edt=early-discarding-threshold s=stack \
     sd=stack-diversity tot=translation-option-threshold dd=disable-discarding \
     da=phrase-drop-allowed th=threads dl=distortion-limit mp=monotone-at-punctuation \
     edc=early-distortion-cost cbp=cube-pruning-pop-limit cbd=cube-pruning-diversity \
     cbls=cube-pruning-lazy-scoring cbds=cube-pruning-deterministic-search mbr=minimum-bayes-risk \
     lmbr=lminimum-bayes-risk con=consensus-decoding du=drop-unknown mu=mark-unknown xi=xml-input \
     xb=xml-brackets aws=alternate-weight-setting T=translation-details owg=output-word-graph \
     Ttree=tree-translation-details t=report-segmentation tt=report-segmentation-enriched \
     Tall=translation-all-details osg=output-search-graph osgx=output-search-graph-extended \
     usg=unpruned-search-graph slf=output-search-graph-slf lhssg=include-lhs-in-search-graph \
     cpt=continue-partial-translation dpb=decoding-graph-backoff r=recover-input-path";

/// Splits the flags into words as the shell does. Moses' driver hands them to the shell, so users'
/// scripts rely on quotes being removed and variables expanded.
pub fn split(flags: &str, notices: &mut Vec<String>) -> Result<Vec<String>> {
    let of_stderr = regex::Regex::new(r"(^|\s)2>(&1|>?\s*[^\s;&|]+)").expect("a fixed pattern");
    let refusal = match words(flags) {
        Ok(words) => return Ok(words),
        Err(refusal) => refusal,
    };
    let Ok(rest) = words(&of_stderr.replace_all(flags, " ")) else {
        return Err(refusal);
    };
    notices.push(
        "`2>` in --decoder-flags has no effect: the decoder's messages go to runN.decoder.log"
            .to_owned(),
    );
    Ok(rest)
}

fn words(flags: &str) -> Result<Vec<String>> {
    // In the list of a `for`, a redirection or a second command is a syntax error, and so is never
    // run.
    let script = format!(
        "for word in first {}\ndo printf '%s\\0' \"$word\"; done",
        flags.replace('\n', " ")
    );
    let output = Command::new("/bin/sh")
        .args(["-c", &script])
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    match printed.strip_prefix("first\0") {
        Some(words) if output.status.success() => {
            Ok(words.split_terminator('\0').map(str::to_owned).collect())
        }
        _ => {
            refuse!(
                "the shell cannot read --decoder-flags `{flags}` as a list of words",
                "close every quote, and quote `|`, `;`, `>` and brackets"
            )
        }
    }
}

/// Tells whether the flags make the decoder print other translations than the first of each n-best
/// list.
pub fn overrule_first_best(flags: &[String]) -> bool {
    let names = [
        "mbr",
        "minimum-bayes-risk",
        "lmbr",
        "lminimum-bayes-risk",
        "con",
        "consensus-decoding",
    ];
    switches(flags).iter().any(|(name, _)| names.contains(name))
}

/// Returns the sections that make a config decode by itself as it does with these flags.
pub fn sections(flags: &[String]) -> Result<Sections> {
    let long_name = |name| {
        LONG_NAMES
            .split_whitespace()
            .find_map(|pair| pair.split_once('=').filter(|(short, _)| *short == name))
            .map_or(name, |(_, long)| long)
    };
    // Thread counts such as 4:2 are multi_moses.py's, and no config can hold them.
    let is_for_wrapper = |name: &str, typed: &[String]| {
        name == "threads" && typed.iter().any(|count| count.contains(':'))
    };
    let mut sections = Sections::new();
    for (name, typed) in switches(flags) {
        let values = if typed.is_empty() {
            vec!["true".to_owned()]
        } else {
            typed.to_vec()
        };
        // The decoder obeys the first of a repeated switch.
        sections.entry(long_name(name).to_owned()).or_insert(values);
    }
    sections.retain(|name, typed| !is_for_wrapper(name, typed));
    // What no config could hold is refused now, and not when the result is written.
    Config::default().overridden(&sections)?;
    Ok(sections)
}
