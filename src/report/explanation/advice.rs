//! This file words an explanation's advice. Each sentence rests on a verdict in the tables, so an
//! unclear figure gives none.

use super::wording::{Wording, with_margin};
use crate::search::explain::{FeatureLoss, LengthShare, Refits, Verdict};

pub const NONE: &str = "There is none, since every figure is within noise.";
/// A sentence names at most this many features.
const MAX_NAMED: usize = 4;

/// This is a feature's name, and what the fit loses without it.
type NamedLoss<'a> = (String, &'a FeatureLoss);

pub fn sentences(wording: &Wording) -> Vec<String> {
    let Some(refits) = &wording.explanation.refits else {
        return Vec::new();
    };
    let mut losses = Vec::new();
    for (feature, loss) in wording.explanation.features.iter().zip(&refits.losses) {
        if let Some(loss) = loss {
            losses.push((wording.name(feature.whole.name()), loss));
        }
    }
    losses.sort_by(|a, b| b.1.loss.points.total_cmp(&a.1.loss.points));
    let objective = wording.objective();
    let mut sentences = Vec::new();
    sentences.extend(on_helpful(&losses, &objective));
    sentences.extend(on_harmful(&losses, &objective));
    sentences.extend(on_useless(&losses, &objective));
    sentences.extend(on_untold(&losses));
    for length in &refits.lengths {
        sentences.extend(on_length(wording, length));
    }
    sentences.extend(on_size(refits, &objective));
    sentences
}

/// Joins items as in `a, b and c`, and counts those that there is no room for.
fn list(mut items: Vec<String>) -> Option<String> {
    if items.len() > MAX_NAMED {
        let others = items.split_off(MAX_NAMED - 1).len();
        items.push(format!("{others} more"));
    }
    let last = items.pop()?;
    if items.is_empty() {
        return Some(last);
    }
    Some(format!("{} and {last}", items.join(", ")))
}

/// Lists the features that have this verdict, each with its loss.
fn list_with(losses: &[NamedLoss], verdict: Verdict) -> Option<String> {
    let mut items = Vec::new();
    for (name, own) in losses.iter().filter(|own| own.1.loss.verdict == verdict) {
        let on_pool = if own.pool_can_tell {
            ""
        } else {
            ", and likely more"
        };
        items.push(format!("{name} ({}{on_pool})", with_margin(&own.loss)));
    }
    list(items)
}

fn on_helpful(losses: &[NamedLoss], objective: &str) -> Option<String> {
    let named = list_with(losses, Verdict::Helps)?;
    Some(format!("Keep what {objective} is worse without: {named}."))
}

fn on_harmful(losses: &[NamedLoss], objective: &str) -> Option<String> {
    let named = list_with(losses, Verdict::Harms)?;
    Some(format!("Drop what {objective} is better without: {named}."))
}

fn on_useless(losses: &[NamedLoss], objective: &str) -> Option<String> {
    let mut names = Vec::new();
    let mut most: f64 = 0.0;
    for (name, own) in losses {
        if own.loss.verdict == Verdict::Useless {
            names.push(name.clone());
            most = most.max(own.loss.high);
        }
    }
    let is_alone = names.len() == 1;
    let named = list(names)?;
    Some(if is_alone {
        format!("{named} is useless for {objective}: dropping it loses at most {most:.2}.")
    } else {
        format!(
            "{named} are each useless for {objective}: dropping one loses at most {most:.2}. They \
             may stand in for each other, so drop one at a time."
        )
    })
}

fn on_untold(losses: &[NamedLoss]) -> Option<String> {
    let untold = losses.iter().filter(|(_, own)| !own.pool_can_tell);
    let named = list(untold.map(|(name, _)| name.clone()).collect())?;
    Some(format!(
        "The pool cannot tell the full worth of {named}. To measure a feature, tune again without it, \
         or with its weights at 0 under --freeze."
    ))
}

fn on_length(wording: &Wording, length: &LengthShare) -> Option<String> {
    let title = wording.run.metrics().title(length.metric);
    let beyond = &length.beyond_length;
    if beyond.verdict == Verdict::Helps {
        return Some(format!(
            "Tuning for {title} does more than change the length: it gains {} beyond that.",
            with_margin(beyond)
        ));
    }
    // Most of the gain is length only if the rest is under half of it even at its interval's end.
    if length.by_length.verdict == Verdict::Helps && beyond.high < length.by_length.points {
        return Some(format!(
            "The gain in {title} is mostly length, which alone gives {}. Check that the length at \
             that end of the frontier suits you.",
            with_margin(&length.by_length)
        ));
    }
    None
}

fn on_size(refits: &Refits, objective: &str) -> Option<String> {
    let [.., smaller, larger] = &refits.sizes[..] else {
        return None;
    };
    let gain = larger.gain.as_ref()?;
    let evidence = format!(
        "going from {} to {} sentences gained {} in {objective}",
        smaller.sentences,
        larger.sentences,
        with_margin(gain)
    );
    match gain.verdict {
        Verdict::Helps => Some(format!(
            "A larger development set is likely to help: {evidence}."
        )),
        Verdict::Useless => Some(format!(
            "A larger development set would add little: {evidence}."
        )),
        Verdict::Harms | Verdict::Unclear => None,
    }
}
