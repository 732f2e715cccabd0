//! Choosing one decode of a run.

use super::{check_preference, parse_preference};
use crate::metric::MetricSet;
use crate::util::error::{Result, refuse};

/// How far below the best on one metric a point may lie.
#[derive(Debug, Clone, PartialEq)]
pub struct Margin {
    position: usize,
    gain: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Selection {
    /// The best weighted sum among the decodes that are near the best on some metrics.
    Best {
        preference: Vec<f64>,
        within: Vec<Margin>,
    },
    Iteration(usize),
    Last,
}

const FORMS: &str = "write a metric (`ribes`), a preference (`0.7,0.3`), a constraint (`ribes within 0.3 bleu`), an iteration (`4`) or `last`";

impl Selection {
    pub fn best(preference: Vec<f64>) -> Self {
        Self::Best { preference, within: Vec::new() }
    }

    /// The same choice as `typed`, once a further metric follows the others.
    pub fn widen(typed: &str) -> String {
        let widened = |word: &str| if word.contains(',') { format!("{word},0") } else { word.to_owned() };
        typed.replace(", ", ",").split_whitespace().map(widened).collect::<Vec<_>>().join(" ")
    }

    /// `None` if nothing is typed.
    pub fn parse(typed: &str, metrics: &MetricSet) -> Result<Option<Self>> {
        let typed = typed.to_lowercase().replace(", ", ",");
        let words: Vec<&str> =
            typed.split_whitespace().filter(|word| !["best", "of", "the", "and"].contains(word)).collect();
        let Some((&goal, constraints)) = words.split_first() else { return Ok(None) };
        let preference = match goal.parse() {
            _ if goal == "last" && constraints.is_empty() => return Ok(Some(Self::Last)),
            Ok(iteration) if constraints.is_empty() => return Ok(Some(Self::Iteration(iteration))),
            _ if goal.contains(',') => parse_preference(goal)?,
            _ => metrics.only(metrics.position(goal)?),
        };
        check_preference(&preference, metrics)?;
        let constraint = |words: &[&str]| match (words, words.get(1).and_then(|points| points.parse::<f64>().ok())) {
            (&["within", _, metric], Some(points)) if points >= 0.0 => {
                let position = metrics.position(metric)?;
                Ok(Margin {
                    position,
                    gain: (metrics.gain(position, points / metrics.display_scale(position))
                        - metrics.gain(position, 0.0))
                    .abs(),
                })
            }
            _ => refuse!("cannot read the selection `{typed}`"; "{FORMS}"),
        };
        Ok(Some(Self::Best { preference, within: constraints.chunks(3).map(constraint).collect::<Result<_>>()? }))
    }

    /// Ties go to the decode that is better overall, and then to the earlier. Constraints apply in turn.
    pub fn choose(&self, gains: &[Vec<f64>]) -> Result<usize> {
        let mut eligible: Vec<usize> = (0..gains.len()).rev().collect();
        let chosen = match self {
            Self::Last => eligible.first().copied(),
            Self::Iteration(iteration) => eligible.into_iter().find(|other| other == iteration),
            Self::Best { preference, within } => {
                for &Margin { position, gain: margin } in within {
                    let best = eligible.iter().map(|&at| gains[at][position]).fold(f64::NEG_INFINITY, f64::max);
                    eligible.retain(|&at| gains[at][position] >= best - margin - 1e-12);
                }
                let merit = |at: usize| {
                    (
                        gains[at].iter().zip(preference).map(|(gain, share)| gain * share).sum::<f64>(),
                        gains[at].iter().sum::<f64>(),
                    )
                };
                eligible
                    .into_iter()
                    .max_by(|&a, &b| merit(a).0.total_cmp(&merit(b).0).then(merit(a).1.total_cmp(&merit(b).1)))
            }
        };
        match chosen {
            Some(chosen) => Ok(chosen),
            None if gains.is_empty() => {
                refuse!("the run has not finished a decode yet"; "wait for it, or resume it with --continue")
            }
            None => refuse!("the run has no such iteration"; "choose one from 0 to {}", gains.len() - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Scoring;

    #[test]
    fn each_form_picks_its_decode() {
        let metrics = MetricSet::new(&Scoring::of("bleu,ter")).unwrap();
        let gains =
            [[0.310, 0.50], [0.310, 0.51], [0.308, 0.53], [0.300, 0.55], [0.2, 0.2]].map(|point| point.to_vec());
        let choose = |typed| Selection::parse(typed, &metrics).unwrap().unwrap().choose(&gains).unwrap();
        assert_eq!(
            ["BLEU", "ter", "0.8, 0.2", "best TER within 0.3 BLEU of the best", "0", "last"].map(choose),
            [1, 3, 2, 2, 0, 4]
        );
        assert!(Selection::parse("ter within bleu", &metrics).is_err());
    }

    #[test]
    fn only_a_preference_grows_with_the_metrics() {
        let typed = ["", "ter", "0.8, 0.2", "0.8,0.2 within 1 bleu"];
        assert_eq!(typed.map(Selection::widen), ["", "ter", "0.8,0.2,0", "0.8,0.2,0 within 1 bleu"]);
    }
}
