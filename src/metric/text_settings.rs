//! This file reads the settings that every metric takes for its text, spelt as in its signature:
//! `ter:case=lc:tok=none`.

use super::{Parameters, Scoring};
use crate::text::Tokenizer;
use crate::text::preparation::{Preparation, Subwords};
use crate::util::error::Result;
use crate::util::names::Choice;

pub const HELP: &str = "case=mixed|lc  tok=none|space|13a|intl|char|zh|ja-mecab|ko-mecab  \
                        detok=none|bpe|sentencepiece|wordpiece|opennmt|byte-level  \
                        unicode=none|nfc";

/// Returns the run's shared preparation, with the metric's own text settings in place of the shared
/// ones.
pub fn preparation(
    parameters: &mut Parameters,
    shared: &Preparation,
    scoring: &Scoring,
) -> Result<Preparation> {
    let tokenizers: Vec<_> = scoring.tokenizer_names().map(|name| (name, name)).collect();
    let kinds = Subwords::ALL
        .iter()
        .map(|&subwords| (subwords.name(), Some(subwords)));
    let subwords: Vec<_> = [("none", None)].into_iter().chain(kinds).collect();
    let mut preparation = Preparation {
        lowercase: parameters
            .take_choice("case", &[("mixed", false), ("lc", true)])?
            .unwrap_or(shared.lowercase),
        detokenize: parameters
            .take_choice("detok", &subwords)?
            .unwrap_or(shared.detokenize),
        compose: parameters
            .take_choice("unicode", &[("none", false), ("nfc", true)])?
            .unwrap_or(shared.compose),
        ..shared.clone()
    };
    if let Some(name) = parameters.take_choice("tok", &tokenizers)? {
        preparation.set_tokenizer(name);
    }
    Ok(preparation)
}

/// Lists the settings in which sacreBLEU's defaults differ from pmo's. sacreBLEU's tokeniser option
/// applies to BLEU, and never to its TER.
pub fn of_sacrebleu(metric: &str, shared: &Preparation) -> &'static [&'static str] {
    match metric {
        "bleu" if shared.tokenize == Tokenizer::None => &["smooth=sacrebleu", "tok=space"],
        "bleu" => &["smooth=sacrebleu"],
        "ter" | "nter" => &["case=lc", "tok=space"],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_is_spelt_as_in_the_signature() {
        for setting in HELP.split("  ") {
            let (key, values) = setting.split_once('=').unwrap();
            for value in values
                .split('|')
                .filter(|&value| key == "tok" || value != "none")
            {
                let mut parameters =
                    Parameters::parse([format!("{key}={value}").as_str()].into_iter()).unwrap();
                let signature = preparation(
                    &mut parameters,
                    &Preparation::default(),
                    &Scoring::default(),
                )
                .unwrap()
                .signature();
                assert!(
                    signature
                        .split('|')
                        .any(|part| part == format!("{key}:{value}")),
                    "{signature}"
                );
            }
        }
    }
}
