//! This file decides the text settings that the user has left open, from the development data.

use crate::check::Check;
use crate::check::text::evidence::{Script, TextSample};
use crate::check::text::{
    LANGUAGE, NORMAL_FORM, ONE_SIDE_TOKENISED, RAW_TEXT, SUBWORDS, UNSEGMENTED,
};
use crate::data::nbest::Hypothesis;
use crate::metric::{MetricSet, Scoring, Stage};
use crate::text::Tokenizer;
use crate::text::corpus::Corpus;
use crate::text::external_tokenizer::{JA_MECAB, KO_MECAB};
use crate::util::error::{Error, Result};
use crate::util::names::Choice;

struct Decision {
    scoring: Scoring,
    notes: Vec<(&'static Check, String)>,
}

/// Decides the text settings of `scoring`, if they are still open. Each output has a translation of
/// each sentence, which may be empty.
pub fn decide(scoring: &mut Scoring, corpus: &Corpus, outputs: &[Vec<Hypothesis>]) -> Result<()> {
    if scoring.choice.stage == Stage::Open {
        let decision = Decision::make(scoring, corpus, outputs)?;
        for (check, note) in &decision.notes {
            check.adapt(note);
        }
        *scoring = decision.scoring;
    }
    Ok(())
}

/// Returns the settings that the references alone call for, so that a missing tokeniser is found
/// before any decode.
pub fn foresee(scoring: &Scoring, corpus: &Corpus) -> Result<Scoring> {
    Ok(Decision::make(scoring, corpus, &[])?.scoring)
}

impl Decision {
    fn make(open: &Scoring, corpus: &Corpus, outputs: &[Vec<Hypothesis>]) -> Result<Self> {
        let mut decision = Self {
            scoring: open.clone(),
            notes: Vec::new(),
        };
        decision.scoring.choice.stage = Stage::Decided;
        if open.sacrebleu && open.preparation.lowercase {
            // sacreBLEU's switch for lower case applies to BLEU, and not to chrF.
            decision
                .scoring
                .set_default(&["chrf", "chrf++"], "case=mixed");
        }
        if !open.preparation.lowercase && !corpus.annotations.is_empty() {
            // The official M2 scorer is case-sensitive, unlike that of Moses, and pmo follows the
            // official one here.
            decision.scoring.set_default(&["m2"], "truecase=true");
        }
        // Annotations, alignments, trees and word classes refer to the tokens as they stand, so the
        // text's preparation is left alone if a metric reads any of them.
        if !MetricSet::new(open)?.reads_plain_text() {
            return Ok(decision);
        }
        let mut outputs: Vec<TextSample> = outputs
            .iter()
            .map(|output| TextSample::of_translations(output))
            .collect();
        if !open.choice.has_typed_subwords {
            decision.join_subwords(&outputs);
        }
        outputs = outputs
            .iter()
            .map(|output| output.joined(decision.scoring.preparation.detokenize))
            .collect();
        let mut references = TextSample::of_references(corpus);
        if references.0.is_empty() {
            // In a consensus the hypotheses are each other's references.
            references = outputs.drain(..).next().unwrap_or_default();
        }
        if outputs
            .iter()
            .any(|output| output.differs_in_normal_form(&references))
        {
            decision.scoring.preparation.compose = true;
            let note =
                "translations and references write accents differently, so both are brought to NFC";
            decision.notes.push((&NORMAL_FORM, note.to_owned()));
        }
        if !open.choice.has_typed_tokenizer {
            decision.choose_tokenizer(&references, &outputs)?;
        }
        extend_tokenizer_to_ter(&mut decision.scoring);
        Ok(decision)
    }

    fn join_subwords(&mut self, outputs: &[TextSample]) {
        if let Some(kind) = outputs.iter().find_map(TextSample::subwords) {
            self.scoring.preparation.detokenize = Some(kind);
            let note = format!(
                "the translations hold subword marks, so they are joined as by --detokenize {}",
                kind.name()
            );
            self.notes.push((&SUBWORDS, note));
        }
    }

    /// Applies a change to the settings. Its `note` for the user is kept only if the change alters
    /// the signature of a metric in use.
    fn change(
        &mut self,
        check: &'static Check,
        note: &str,
        change: impl FnOnce(&mut Scoring),
    ) -> Result<()> {
        let before = MetricSet::new(&self.scoring)?.signatures(1);
        change(&mut self.scoring);
        let has_effect = MetricSet::new(&self.scoring)?.signatures(1) != before;
        if has_effect {
            self.notes.push((check, note.to_owned()));
        }
        Ok(())
    }

    fn use_sacrebleu(&mut self, check: &'static Check, text: &str, tokenizer: &str) -> Result<()> {
        let note =
            format!("the text is {text}, so it is scored as by --sacrebleu --tokenize {tokenizer}");
        self.change(check, &note, |scoring| {
            scoring.sacrebleu = true;
            scoring.preparation.set_tokenizer(tokenizer);
            extend_tokenizer_to_ter(scoring);
        })
    }

    fn choose_tokenizer(&mut self, references: &TextSample, outputs: &[TextSample]) -> Result<()> {
        let is_unsegmented = |script: &Script| {
            references.is_unsegmented(*script)
                || outputs.iter().any(|output| output.is_unsegmented(*script))
        };
        match references.script().filter(is_unsegmented) {
            Some(Script::Chinese) => {
                self.use_sacrebleu(&LANGUAGE, "raw Chinese", Tokenizer::Zh.name())?
            }
            Some(Script::Japanese) => self.use_sacrebleu(&LANGUAGE, "raw Japanese", JA_MECAB)?,
            Some(Script::Korean) => self.use_sacrebleu(&LANGUAGE, "raw Korean", KO_MECAB)?,
            Some(Script::LikeThai) => self.refuse_if_words_are_needed()?,
            None if references.is_raw() => {
                self.use_sacrebleu(&RAW_TEXT, "raw", Tokenizer::Mteval13a.name())?;
                if outputs.iter().any(TextSample::is_tokenised) {
                    self.split_both_sides("translations")?;
                }
            }
            None if references.is_tokenised() && outputs.iter().any(TextSample::is_raw) => {
                self.split_both_sides("references")?
            }
            None => self.split_at_unicode_spaces(references, outputs)?,
        }
        Ok(())
    }

    /// Refuses a metric of words on Thai and similar scripts. sacreBLEU has no tokeniser for them,
    /// so any choice of one would be a guess.
    fn refuse_if_words_are_needed(&self) -> Result<()> {
        let mut tokenised = self.scoring.clone();
        tokenised.preparation.set_tokenizer(Tokenizer::Char.name());
        tokenised.set_default(&["ter", "nter"], "tok=char");
        if MetricSet::new(&tokenised)?.signatures(1) == MetricSet::new(&self.scoring)?.signatures(1)
        {
            return Ok(());
        }
        let problem = "the text is in a script that puts no spaces between words, so whole \
                       clauses would count as one word";
        let remedy = "use `--tokenize char`, or `--metrics chrf`, or give a segmenter or the \
                      SentencePiece model of sacreBLEU's flores200 with --external-tokenizer";
        UNSEGMENTED.refuse(Error::new(problem).remedy(remedy))
    }

    fn split_both_sides(&mut self, tokenised: &str) -> Result<()> {
        let note = format!(
            "only the {tokenised} are tokenised, so every metric of words splits both sides by 13a"
        );
        let split = |scoring: &mut Scoring| {
            scoring
                .preparation
                .set_tokenizer(Tokenizer::Mteval13a.name());
            scoring.set_default(&["ter", "nter"], "tok=13a");
        };
        self.change(&ONE_SIDE_TOKENISED, &note, split)
    }

    fn split_at_unicode_spaces(
        &mut self,
        references: &TextSample,
        outputs: &[TextSample],
    ) -> Result<()> {
        let sides_differ = outputs
            .iter()
            .any(|output| output.has_unicode_spaces() != references.has_unicode_spaces());
        if sides_differ && !self.scoring.sacrebleu {
            let note = "only one side has no-break or other Unicode spaces, so words are split as \
                        by --tokenize space";
            self.change(&ONE_SIDE_TOKENISED, note, |scoring| {
                scoring.preparation.set_tokenizer(Tokenizer::Space.name())
            })?;
        }
        Ok(())
    }
}

/// Gives TER the tokeniser of the other metrics, for a script that has no spaces. sacreBLEU's TER
/// splits at spaces alone, and would take a whole clause for a word.
fn extend_tokenizer_to_ter(scoring: &mut Scoring) {
    let tokenizer = scoring.preparation.tokenizer_name();
    if scoring.sacrebleu
        && [Tokenizer::Zh.name(), Tokenizer::Char.name(), JA_MECAB].contains(&tokenizer)
    {
        scoring.set_default(&["ter", "nter"], &format!("tok={tokenizer}"));
    }
}
