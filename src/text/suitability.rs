//! Warnings about text that a metric would score without complaint, but not as the user means it.

use super::{Tokenizer, starts_segment_marker, word_count};
use crate::text::external_tokenizer::JA_MECAB;
use crate::text::preparation::{Preparation, Subwords};
use crate::util::logging::warn_once;
use std::path::Path;

// Topics of warnings that several places can give.
pub const UNICODE_SPACES: &str = "Unicode spaces";
pub const SEPARATE_ACCENTS: &str = "separate accents";
const LENGTH: &str = "length";

/// A mark is a habit of the text, and no accident, if one sentence in this many has it.
pub const HABIT: usize = 20;
/// Untuned systems miss the references' length by up to a third, so twice or half has another cause.
const ABSURD_RATIO: f64 = 2.0;
/// Fewer tokens than this say nothing about the text as a whole.
const FEWEST_TOKENS: usize = 12;
/// Segmented Chinese and Japanese have under 2 characters a word, and clauses about 10.
const LONGEST_CJK_WORD: usize = 4;
/// Segmented Thai and its neighbours have about 5 code points a word, and clauses over 20.
const LONGEST_THAI_WORD: usize = 12;

pub fn is_unicode_space(letter: char) -> bool {
    letter.is_whitespace() && !letter.is_ascii()
}

pub fn is_separate_accent(letter: char) -> bool {
    matches!(letter, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}')
}

/// Counts the lines of a file that have columns, before white space is squeezed.
#[derive(Default)]
pub struct SeparatorCount {
    lines: usize,
    with_tabs: usize,
    with_bars: usize,
    has_spaces: bool,
    tabs_in_last_line: usize,
    tabs_vary: bool,
}

impl SeparatorCount {
    pub fn add(&mut self, line: &str) {
        let line = line.trim_ascii();
        if line.is_empty() {
            return;
        }
        let tabs = memchr::memchr_iter(b'\t', line.as_bytes()).count();
        self.tabs_vary |= self.lines > 0 && tabs != self.tabs_in_last_line;
        self.tabs_in_last_line = tabs;
        self.lines += 1;
        self.with_tabs += usize::from(tabs > 0);
        self.with_bars += usize::from(line.contains('|') && line.contains("|||"));
        self.has_spaces |= line.contains(' ');
    }

    /// The separator that most lines have. Tabs that vary in number, in a file with no spaces, only separate words.
    pub fn common(&self) -> Option<&'static str> {
        let has_tab_columns = 2 * self.with_tabs > self.lines && (self.has_spaces || !self.tabs_vary);
        has_tab_columns.then_some("a tab").or((2 * self.with_bars > self.lines).then_some("`|||`"))
    }
}

/// Columns also explain an odd length, so the two warnings share a topic.
pub fn warn_of_columns(path: &Path, separator: &str, remedy: &str) {
    warn_once(LENGTH, || {
        format!(
            "{}: most lines have {separator}, and their columns are scored as one sentence; {remedy}",
            path.display()
        )
    });
}

/// Something in a text that belongs to a step of the pipeline, and not to the language.
struct Mark {
    name: &'static str,
    is_in: fn(&str) -> bool,
    /// The remedy for hypotheses that have it.
    remedy: &'static str,
    /// Whether scores mislead even if both sides have it.
    always_misleads: bool,
}

fn any_word(text: &str, test: fn(&str) -> bool) -> bool {
    text.split_ascii_whitespace().any(test)
}

const MARKS: [Mark; 7] = [
    Mark {
        name: "`@@` subword marks",
        is_in: |text| Subwords::Bpe.are_in(text),
        remedy: "join the pieces with `--detokenize bpe`",
        always_misleads: true,
    },
    Mark {
        name: "`▁` subword marks",
        is_in: |text| Subwords::Sentencepiece.are_in(text),
        remedy: "join the pieces with `--detokenize sentencepiece`",
        always_misleads: true,
    },
    Mark {
        name: "subword marks (`##`, `￭` or `Ġ`)",
        is_in: |text| {
            let continues =
                |word: &str| word.strip_prefix("##").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
            // Maltese has `Ġ` as a letter, but starts few words with it.
            let byte_level = text.split(' ').filter(|word| word.starts_with(['Ġ', 'ġ'])).count();
            any_word(text, continues) || text.contains('￭') || byte_level > 2 && 2 * byte_level > word_count(text)
        },
        remedy: "join the pieces with the model's tokeniser; --detokenize knows only `@@` and `▁`",
        always_misleads: true,
    },
    Mark {
        name: "Moses' segmentation markers, such as `|0-1|`",
        is_in: |text| any_word(text, starts_segment_marker),
        remedy: "decode without -t and -tt",
        always_misleads: true,
    },
    Mark {
        name: "factors, as in `word|TAG`",
        is_in: |text| {
            2 * text.split(' ').filter(|word| word.trim_matches('|').contains('|')).count() > word_count(text)
        },
        remedy: "have the decoder print the surface form alone",
        always_misleads: false,
    },
    Mark {
        name: "special tokens, such as `</s>`, `<pad>` or a terminal's colour codes",
        is_in: |text| ["<s>", "</s>", "<pad>", "<eos>", "<|", "\x1b["].iter().any(|token| text.contains(token)),
        remedy: "have the model leave them out",
        always_misleads: false,
    },
    Mark {
        name: SEPARATE_ACCENTS,
        is_in: |text| !text.is_ascii() && text.contains(is_separate_accent),
        remedy: "bring both to one Unicode normal form, such as NFC",
        always_misleads: false,
    },
];

/// A sentence's first hypothesis and first reference, as a metric gets them.
pub struct Pair<'a> {
    pub hypothesis: &'a str,
    pub reference: &'a str,
}

/// Pairs in which neither side is blank, and how they were prepared.
pub struct Sample<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub preparation: &'a Preparation,
    /// Whether a metric that reads them compares words.
    pub compares_words: bool,
}

struct Finding {
    topic: &'static str,
    message: String,
}

/// A count on each side.
#[derive(Clone, Copy)]
struct Counts {
    hypotheses: usize,
    references: usize,
}

impl Sample<'_> {
    /// Warns of the first fault alone, since it usually brings about those after it.
    pub fn warn(&self) {
        let of_words = || self.unsegmented().or_else(|| self.unicode_spaces()).or_else(|| self.tokenisation());
        let finding = (MARKS.iter().find_map(|mark| self.mark(mark)))
            .or_else(|| self.escapes())
            .or_else(|| self.lost_spaces())
            .or_else(|| self.compares_words.then(of_words).flatten())
            .or_else(|| self.length())
            .or_else(|| self.case());
        if let Some(Finding { topic, message }) = finding {
            warn_once(topic, || message);
        }
    }

    fn sum(&self, count: impl Fn(&str) -> usize) -> Counts {
        Counts {
            hypotheses: self.pairs.iter().map(|pair| count(pair.hypothesis)).sum(),
            references: self.pairs.iter().map(|pair| count(pair.reference)).sum(),
        }
    }

    fn sentences_with(&self, test: impl Fn(&str) -> bool) -> Counts {
        self.sum(|text| usize::from(test(text)))
    }

    fn is_habit(&self, sentences: usize) -> bool {
        sentences > 0 && HABIT * sentences >= self.pairs.len()
    }

    fn mark(&self, &Mark { name, is_in, remedy, always_misleads }: &Mark) -> Option<Finding> {
        let Counts { hypotheses, references } = self.sentences_with(is_in);
        let message = match (self.is_habit(hypotheses), self.is_habit(references)) {
            // An external tokeniser may mark subwords on purpose.
            (true, true) if always_misleads && self.preparation.external_tokenizer.is_none() => format!(
                "hypotheses and references hold {name}, which are scored as they stand; give plain references, and {remedy}"
            ),
            (true, false) if always_misleads || references == 0 => {
                format!("the hypotheses hold {name} and the references do not, so scores are too low; {remedy}")
            }
            (false, true) if always_misleads || hypotheses == 0 => format!(
                "the references hold {name} and the hypotheses do not, so scores are too low; give --refs the plain text"
            ),
            _ => return None,
        };
        Some(Finding { topic: name, message })
    }

    /// One side has the escapes of Moses' tokeniser where the other has the characters themselves.
    fn escapes(&self) -> Option<Finding> {
        let side = [("&apos;", "'"), ("&quot;", "\""), (" @-@ ", "-")].into_iter().find_map(|(escape, plain)| {
            let differ = |escaped: &str, other: &str| {
                escaped.contains(escape) && other.contains(plain) && !other.contains(escape)
            };
            let is_usual =
                |test: &dyn Fn(&Pair) -> bool| self.is_habit(self.pairs.iter().filter(|pair| test(pair)).count());
            let escaped = self.sentences_with(|text| text.contains(escape));
            let in_hypotheses = escaped.references == 0 && is_usual(&|pair| differ(pair.hypothesis, pair.reference));
            let in_references = escaped.hypotheses == 0 && is_usual(&|pair| differ(pair.reference, pair.hypothesis));
            in_hypotheses.then_some("hypotheses").or(in_references.then_some("references"))
        })?;
        let message = format!(
            "only the {side} hold the escapes of Moses' tokeniser (`&apos;`, `&quot;` or `@-@`), so scores are too low; \
             detokenise them, or tokenise both sides alike"
        );
        Some(Finding { topic: "escapes", message })
    }

    /// Joining SentencePiece's pieces takes out every space that is not marked.
    fn lost_spaces(&self) -> Option<Finding> {
        let spaced = self.sentences_with(|text| text.contains(' '));
        let are_lost = self.preparation.detokenize == Some(Subwords::Sentencepiece)
            && spaced.hypotheses == 0
            && 2 * spaced.references > self.pairs.len();
        let message =
            "`--detokenize sentencepiece` left no space in the hypotheses; leave it out if they have no `▁` marks";
        are_lost.then(|| Finding { topic: "lost spaces", message: message.to_owned() })
    }

    fn unsegmented(&self) -> Option<Finding> {
        let is_kana = |letter: char| matches!(letter, '\u{3040}'..='\u{30ff}');
        let is_cjk = |letter: char| is_kana(letter) || matches!(letter, '\u{3400}'..='\u{9fff}');
        // Thai, Lao, Tibetan, Burmese and Khmer.
        let is_like_thai = |letter: char| matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
        let letters = self.sum(|text| text.chars().filter(|letter| letter.is_alphabetic()).count());
        let side_without_spaces = |in_script: &dyn Fn(char) -> bool, longest_word: usize| {
            let script = self.sum(|text| text.chars().filter(|&letter| in_script(letter)).count());
            if script.hypotheses + script.references == 0 {
                return None;
            }
            let words = self.sum(|text| {
                self.preparation.split_words(text).split(' ').filter(|word| word.contains(in_script)).count()
            });
            let runs_on =
                |script: usize, letters: usize, words: usize| 2 * script > letters && script > longest_word * words;
            (runs_on(script.references, letters.references, words.references).then_some("references")).or(runs_on(
                script.hypotheses,
                letters.hypotheses,
                words.hypotheses,
            )
            .then_some("hypotheses"))
        };
        let cjk = side_without_spaces(&is_cjk, LONGEST_CJK_WORD);
        let side = cjk.or_else(|| side_without_spaces(&is_like_thai, LONGEST_THAI_WORD))?;
        let tokenizers: &[&str] = match cjk {
            Some(_) if self.is_habit(self.sentences_with(|text| text.contains(is_kana)).references) => {
                &[JA_MECAB, "char"]
            }
            Some(_) => &["zh"],
            None => &["char"],
        };
        let options: Vec<String> = tokenizers.iter().map(|name| format!("`--tokenize {name}`")).collect();
        let message = format!(
            "the {side} are in a script that puts no spaces between words, so whole clauses count as one word; \
             use {} (for one metric, as in `ter:tok={}`), or a segmenter of your own with --external-tokenizer",
            options.join(" or "),
            tokenizers[0]
        );
        Some(Finding { topic: "unsegmented script", message })
    }

    fn unicode_spaces(&self) -> Option<Finding> {
        let found = self.sentences_with(|text| !text.is_ascii() && text.contains(is_unicode_space));
        let message = "no-break or other Unicode spaces in the hypotheses count as part of a token; `--tokenize space` splits there";
        (self.preparation.tokenize == Tokenizer::None && self.is_habit(found.hypotheses))
            .then(|| Finding { topic: UNICODE_SPACES, message: message.to_owned() })
    }

    /// One side has its full stops split off, and the other has not.
    fn tokenisation(&self) -> Option<Finding> {
        let split = self.sentences_with(|text| text.ends_with(" ."));
        let attached = self.sentences_with(|text| text.ends_with('.') && !text.ends_with(" ."));
        let is_mostly = |count: usize, other: usize| 2 * count > self.pairs.len() && !self.is_habit(other);
        let (tokenised, raw) = match () {
            _ if !matches!(self.preparation.tokenize, Tokenizer::None | Tokenizer::Space) => return None,
            _ if is_mostly(split.hypotheses, attached.hypotheses)
                && is_mostly(attached.references, split.references) =>
            {
                ("hypotheses", "references")
            }
            _ if is_mostly(split.references, attached.references)
                && is_mostly(attached.hypotheses, split.hypotheses) =>
            {
                ("references", "hypotheses")
            }
            _ => return None,
        };
        let message = format!(
            "the {tokenised} are tokenised and the {raw} are not, so scores are too low; prepare both alike, or use `--tokenize 13a`"
        );
        Some(Finding { topic: "tokenisation", message })
    }

    fn length(&self) -> Option<Finding> {
        let tokens = self.sum(|text| word_count(&self.preparation.split_words(text)));
        let (lengths, unit) = if self.compares_words {
            (tokens, "tokens")
        } else {
            (self.sum(|text| text.chars().filter(|&letter| letter != ' ').count()), "characters")
        };
        let ratio = lengths.hypotheses as f64 / lengths.references.max(1) as f64;
        let message = format!(
            "the hypotheses have {ratio:.2} times as many {unit} as the references; check that --refs names the right file, \
             that each line holds one text and nothing else, and that both are split alike (see --tokenize and --detokenize)"
        );
        (tokens.hypotheses.max(tokens.references) >= FEWEST_TOKENS && ratio.max(1.0 / ratio) >= ABSURD_RATIO)
            .then_some(Finding { topic: LENGTH, message })
    }

    fn case(&self) -> Option<Finding> {
        let capitals = self.sentences_with(|text| text.contains(char::is_uppercase));
        let small = self.sentences_with(|text| text.contains(char::is_lowercase));
        let is_most = |count: usize| count > 1 && 2 * count > self.pairs.len();
        let (folded, cased) = match capitals {
            Counts { hypotheses: 0, references } if is_most(references) && is_most(small.hypotheses) => {
                ("hypotheses", "references")
            }
            Counts { hypotheses, references: 0 } if is_most(hypotheses) && is_most(small.references) => {
                ("references", "hypotheses")
            }
            _ => return None,
        };
        let message = format!(
            "the {folded} are all in lower case and the {cased} are not, so scores are too low; use --lowercase"
        );
        Some(Finding { topic: "case", message })
    }
}
