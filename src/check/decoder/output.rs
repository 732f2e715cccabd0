//! This file checks that the decoder's output is whole, is in UTF-8, and holds the translations
//! that the system gives.

use crate::check::{Check, Outcome};
use crate::data::nbest::NbestList;
use crate::util::error::{Error, Result};

pub const PRINTED_TRANSLATIONS: Check = Check {
    name: "printed-translations",
    evidence: "Moses' `-mbr` or `-con`, or printed translations that are not the first entries of \
               the list",
    outcome: Outcome::Adapts,
};

pub const DECODER_ENCODING: Check = Check {
    name: "decoder-encoding",
    evidence: "translations whose letters beyond ASCII are often not UTF-8",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const SHORT_LIST: Check = Check {
    name: "short-list",
    evidence: "a list for `extractor` that stops early, or lacks a quarter of the sentences",
    outcome: Outcome::Refuses,
};

pub const CHART_GRAPHS: Check = Check {
    name: "chart-graphs",
    evidence: "a chart decoder's hypergraphs for `kbmira`, which do not show how their rules \
               reorder",
    outcome: Outcome::RefusesUnlessWaived,
};

/// Reduces a text to its letters and digits in lower case, which no tokenisation or subword marks
/// change.
pub(in crate::check) fn letters(text: &str) -> String {
    text.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Tells whether a decoder prints other translations than the first entries of its lists. Each pair
/// is a printed line and a first entry. A line that only adds an id or an alignment, or is
/// detokenised, is the same translation. If no line equals its entry, the lines are taken for a
/// log.
pub fn prints_other_translations(pairs: &[(&str, &str)]) -> bool {
    let mut equal = 0;
    let mut reformatted = 0;
    let mut other = 0;
    for &(printed, first) in pairs.iter().filter(|(_, first)| !first.is_empty()) {
        if printed == first {
            equal += 1;
        } else if printed.contains('|') || printed.is_empty() || letters(printed) == letters(first)
        {
            reformatted += 1;
        } else {
            other += 1;
        }
    }
    equal > 0 && other > reformatted
}

pub fn note_printed_translations() {
    PRINTED_TRANSLATIONS.adapt(
        "the decoder does not print the first entry of each list, so scores are those of what it \
         prints",
    );
}

/// Refuses a list whose translations are often not in UTF-8. The list was read with U+FFFD in place
/// of invalid bytes. A few of those are accepted, so that a stray byte in a model does not end a
/// run. `has_invalid_bytes` tells whether the decoder did write invalid bytes, since a model may
/// hold U+FFFD itself.
pub fn check_encoding(list: &NbestList, has_invalid_bytes: impl FnOnce() -> bool) -> Result<()> {
    let mut sentences = 0;
    let mut damaged = 0;
    let mut replaced = 0;
    let mut intact = 0;
    for first in list
        .sentences
        .iter()
        .filter_map(|candidates| candidates.iter().next())
    {
        let own = first.text.matches(char::REPLACEMENT_CHARACTER).count();
        sentences += 1;
        damaged += usize::from(own > 0);
        replaced += own;
        intact += first
            .text
            .chars()
            .filter(|letter| !letter.is_ascii())
            .count()
            - own;
    }
    // Output in another encoding may still have many valid letters beyond ASCII, so only a fifth of
    // such letters need be damaged. Bytes of Shift JIS or GBK form some valid letters by chance,
    // and unknown words are copied in the source's encoding.
    let is_habit = damaged >= 2 && damaged * 100 >= sentences && replaced * 4 >= intact;
    if !is_habit || !has_invalid_bytes() {
        return Ok(());
    }
    let problem = format!(
        "the decoder's encoding is not UTF-8: {damaged} of its {sentences} translations hold \
         other bytes"
    );
    DECODER_ENCODING.refuse(Error::new(problem).remedy(
        "convert its models or its output, as with `iconv -f latin1 -t utf-8`; a decoder in Java \
         needs -Dfile.encoding=UTF-8",
    ))
}

/// Refuses a list for `extractor` that lacks too many sentences. A few may be missing, since a
/// decoder fails on some and `extractor` has no printed translations that would show it.
pub fn check_reaches_the_end(list: &NbestList, sentences: usize) -> Result<()> {
    let covered = list
        .sentences
        .iter()
        .filter(|candidates| !candidates.is_empty())
        .count();
    let unreached = sentences.saturating_sub(list.sentences.len());
    if unreached <= 1 + sentences / 200 && sentences.saturating_sub(covered) <= 1 + sentences / 4 {
        return Ok(());
    }
    let problem = format!(
        "the n-best list has entries for only {covered} of the {sentences} sentences of the \
         references"
    );
    SHORT_LIST.refuse(Error::new(problem).remedy(
        "check that the decoder ran to its end, that the disk is not full, and that the list \
         belongs to these references",
    ))
}

pub fn refuse_chart_graphs() -> Result<()> {
    let problem = "Moses' chart decoder writes each rule's non-terminals in the order of the \
                   source, so paths through rules that reorder would be scored in the wrong word \
                   order";
    CHART_GRAPHS.refuse(
        Error::new(problem)
            .remedy("tune with `pmo mert-moses --hg-mira`, which has the right order"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::decoder::list_of;

    fn firsts(texts: &[&str]) -> NbestList {
        let sentences: Vec<[(&str, &[f32]); 1]> =
            texts.iter().map(|&text| [(text, &[][..])]).collect();
        list_of(
            &sentences
                .iter()
                .map(|sentence| &sentence[..])
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn only_another_choice_of_words_is_another_translation() {
        let differs = |printed: [&str; 2]| {
            prints_other_translations(&[(printed[0], "yes"), (printed[1], "a dog .")])
        };
        assert!(differs(["yes", "the dog ."]));
        assert!(!differs(["yes", "a dog ."]));
        assert!(!differs(["yes", "A dog."]));
        assert!(!differs(["0 yes", "1 a dog ."]));
        assert!(!differs(["Translating line 0", "Translating line 1"]));
    }

    #[test]
    fn a_habit_of_other_bytes_is_refused_and_a_stray_one_is_not() {
        let latin_1 = firsts(&["M\u{fffd}dchen", "gr\u{fffd}n", "rot"]);
        assert!(check_encoding(&latin_1, || true).is_err());
        assert!(check_encoding(&latin_1, || false).is_ok());
        assert!(check_encoding(&firsts(&["M\u{fffd}dchen", "rot"]), || true).is_ok());
        assert!(
            check_encoding(
                &firsts(&["犬が走っています\u{fffd}", "猫が寝ています\u{fffd}"]),
                || true
            )
            .is_ok()
        );
    }

    #[test]
    fn a_list_may_lack_its_last_sentence_but_not_its_end() {
        assert!(check_reaches_the_end(&firsts(&["a"; 19]), 20).is_ok());
        assert!(check_reaches_the_end(&firsts(&["a"; 18]), 20).is_err());
    }
}
