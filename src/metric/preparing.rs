//! This file applies a preparation to many texts at once, so that a filter or a tokeniser gets one
//! batch.

use super::Host;
use crate::exec::process;
use crate::text::preparation::Preparation;
use crate::text::{check_length, squeeze};
use crate::util::error::{Result, refuse};
use rayon::prelude::*;
use std::borrow::Cow;

/// Filters and normalises each sentence's texts, and passes them through any external tokeniser.
/// The caller joins subwords before this, and a built-in tokeniser splits words after it.
pub fn prepare<'a>(
    preparation: &Preparation,
    host: &Host,
    mut texts: Vec<Vec<Cow<'a, str>>>,
) -> Result<Vec<Vec<Cow<'a, str>>>> {
    if let Some(command) = &preparation.filter {
        let lines: Vec<&str> = texts.iter().flatten().map(Cow::as_ref).collect();
        let answers = process::filter_lines(command, &host.filter_folder, &lines)?;
        for (text, answer) in texts.iter_mut().flatten().zip(answers) {
            check_length(&answer)
                .map_err(|error| error.detail(format!("after the filter `{command}`")))?;
            *text = squeeze(&answer).into_owned().into();
        }
    }
    if preparation.normalises() {
        let normalise = |sentence: Vec<Cow<'a, str>>| {
            sentence
                .into_iter()
                .map(|text| preparation.normalise(text))
                .collect()
        };
        // All outcomes are gathered first, so that the error does not depend on the threads.
        let normalised: Vec<Result<Vec<_>>> = texts.into_par_iter().map(normalise).collect();
        texts = normalised.into_iter().collect::<Result<_>>()?;
    }
    if let Some(name) = &preparation.external_tokenizer {
        let Some(tokenizer) = host.tokenizers.get(name) else {
            refuse!(
                "the tokeniser `{name}` is not declared",
                "give its command with `--external-tokenizer {name}=COMMAND`"
            )
        };
        tokenizer.tokenize(texts.iter_mut().flatten())?;
    }
    Ok(texts)
}

pub fn into_owned(texts: Vec<Vec<Cow<str>>>) -> Vec<Vec<String>> {
    let own = |sentence: Vec<Cow<str>>| sentence.into_iter().map(Cow::into_owned).collect();
    texts.into_iter().map(own).collect()
}
