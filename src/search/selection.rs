//! Choosing one decode of a run.

use super::{Forecast, check_preference, parse_preference};
use crate::metric::MetricSet;
use crate::util::error::{Result, refuse};

/// Scores that differ by less are equal, but for the order of a sum.
const ROUNDING: f64 = 1e-12;
const FORMS: &str = "write a metric (`ribes`), a preference (`0.7,0.3`), constraints (`ribes within 0.3 bleu`, \
                     `ribes within 0.3 bleu of the start`, `comet with no loss of bleu or chrf`), an iteration (`4`) or `last`";
/// They let a selection read as a sentence.
const FILLERS: [&str; 13] =
    ["best", "of", "the", "and", "or", "nor", "with", "in", "on", "against", "point", "points", "any"];

/// How far a point may lie below the best point, or below the start, on one metric.
#[derive(Debug, Clone, PartialEq)]
pub struct Constraint {
    position: usize,
    margin: f64,
    against_start: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Selection {
    /// The best weighted sum among the decodes that meet the constraints.
    Best {
        preference: Vec<f64>,
        constraints: Vec<Constraint>,
    },
    Iteration(usize),
    Last,
}

pub(super) fn merit(gains: &[f64], preference: &[f64]) -> f64 {
    gains.iter().zip(preference).map(|(gain, share)| gain * share).sum()
}

/// Shares start with a number, and no metric's name does, unless it is a sum.
fn is_shares(word: &str) -> bool {
    word.split_once(',').is_some_and(|(first, _)| first.parse::<f64>().is_ok())
}

/// The words of a selection. A comma parts them, except between shares.
fn words(typed: &str) -> Vec<String> {
    let typed = typed.to_lowercase().replace(", ", ",").replace(['`', '\'', '"'], "");
    let parts = typed.split_whitespace().flat_map(|word| word.split(move |mark| mark == ',' && !is_shares(word)));
    parts.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Reads clauses such as `within 0.3 bleu 0.5 chrf start` and `no loss bleu chrf`; `None` if they are not these.
fn parse_constraints(mut words: &[&str], metrics: &MetricSet) -> Result<Option<Vec<Constraint>>> {
    let is_keyword = |word: &&str, keywords: &[&str]| keywords.contains(word) && metrics.position(word).is_err();
    let mut constraints = Vec::new();
    while !words.is_empty() {
        let (mut points, rest) = match words {
            ["within", rest @ ..] => (None, rest),
            ["no" | "without", "loss" | "losing", rest @ ..] => (Some(0.0), rest),
            _ => return Ok(None),
        };
        let end = rest.iter().position(|word| is_keyword(word, &["within", "no", "without"])).unwrap_or(rest.len());
        let (clause, before) = (&rest[..end], constraints.len());
        let against_start = points.is_some() || clause.iter().any(|word| is_keyword(word, &["start"]));
        let mut lacks_metric = true;
        for word in clause.iter().filter(|word| !is_keyword(word, &["start"])) {
            lacks_metric = word.parse::<f64>().is_ok();
            match (word.parse::<f64>(), points) {
                (Ok(number), _) if number >= 0.0 && words[0] == "within" => points = Some(number),
                (Err(_), Some(points)) => {
                    let position = metrics.position(word)?;
                    let score = points / metrics.display_scale(position);
                    let margin = (metrics.gain(position, score) - metrics.gain(position, 0.0)).abs();
                    constraints.push(Constraint { position, margin, against_start });
                }
                _ => return Ok(None),
            }
        }
        if lacks_metric || constraints.len() == before {
            return Ok(None);
        }
        words = &rest[end..];
    }
    Ok(Some(constraints))
}

impl Selection {
    pub fn best(preference: Vec<f64>) -> Self {
        Self::Best { preference, constraints: Vec::new() }
    }

    /// The same choice as `typed`, once a further metric follows the others.
    pub fn widen(typed: &str) -> String {
        let widened = |word: String| if is_shares(&word) { format!("{word},0") } else { word };
        words(typed).into_iter().map(widened).collect::<Vec<_>>().join(" ")
    }

    /// `None` if nothing is typed.
    pub fn parse(typed: &str, metrics: &MetricSet) -> Result<Option<Self>> {
        let words = words(typed);
        let is_meant = |word: &&str| !FILLERS.contains(word) || metrics.position(word).is_ok();
        let words: Vec<&str> = words.iter().map(String::as_str).filter(is_meant).collect();
        let Some((&goal, rest)) = words.split_first() else { return Ok(None) };
        let preference = match goal.parse() {
            _ if goal == "last" && rest.is_empty() => return Ok(Some(Self::Last)),
            Ok(iteration) if rest.is_empty() => return Ok(Some(Self::Iteration(iteration))),
            _ if is_shares(goal) => parse_preference(goal)?,
            _ => metrics.only(metrics.position(goal)?),
        };
        check_preference(&preference, metrics)?;
        match parse_constraints(rest, metrics)? {
            Some(constraints) => Ok(Some(Self::Best { preference, constraints })),
            None => refuse!("cannot read the selection `{typed}`"; "{FORMS}"),
        }
    }

    /// The shares of the metrics in what is maximised, if anything is.
    pub fn goal(&self) -> Option<&[f64]> {
        match self {
            Self::Best { preference, .. } => Some(preference),
            _ => None,
        }
    }

    fn constraints(&self) -> &[Constraint] {
        match self {
            Self::Best { constraints, .. } => constraints,
            _ => &[],
        }
    }

    pub fn is_constrained_by_start(&self) -> bool {
        self.constraints().iter().any(|constraint| constraint.against_start)
    }

    /// Preferences on the way from the goal to the constrained metrics, among which the choice lies. The halves come
    /// first, then the quarters and the eighths.
    pub fn trade_offs(&self) -> Vec<Vec<f64>> {
        let (Some(goal), constraints @ [_, ..]) = (self.goal(), self.constraints()) else { return Vec::new() };
        let total: f64 = goal.iter().sum();
        let towards = |way: f64| {
            let mut shares: Vec<f64> = goal.iter().map(|share| (1.0 - way) * share / total).collect();
            constraints.iter().for_each(|constraint| shares[constraint.position] += way / constraints.len() as f64);
            shares
        };
        [4.0, 2.0, 6.0, 1.0, 3.0, 5.0, 7.0, 8.0].into_iter().map(|eighths| towards(eighths / 8.0)).collect()
    }

    pub fn choose(&self, gains: &[Vec<f64>]) -> Result<usize> {
        self.choose_among(gains, &[])
    }

    /// Tuned points are flattered by their development scores and the start is not, so a constraint against the start
    /// must hold in the forecast too.
    pub fn choose_by(&self, gains: &[Vec<f64>], forecast: Option<&Forecast>, metrics: &MetricSet) -> Result<usize> {
        let expected = |at: usize| Some(metrics.gains(&forecast?.of_point(at)?.scores));
        self.choose_among(gains, &(0..gains.len()).map(expected).collect::<Vec<_>>())
    }

    /// Ties go to the decode that is better overall, and then to the earlier. Constraints against the start apply
    /// first, and the others in turn, so that some decode always meets them all.
    fn choose_among(&self, gains: &[Vec<f64>], expected: &[Option<Vec<f64>>]) -> Result<usize> {
        let mut eligible: Vec<usize> = (0..gains.len()).rev().collect();
        let chosen = match self {
            Self::Last => eligible.first().copied(),
            Self::Iteration(iteration) => eligible.into_iter().find(|other| other == iteration),
            Self::Best { preference, constraints } => {
                let (of_start, of_best): (Vec<_>, Vec<_>) = constraints.iter().partition(|one| one.against_start);
                for &Constraint { position, margin, .. } in of_start {
                    let holds = |own: &[f64], start: &[f64]| own[position] >= start[position] - margin - ROUNDING;
                    let forecast = |at: usize| expected.get(at).and_then(Option::as_deref);
                    eligible.retain(|&at| {
                        holds(&gains[at], &gains[0])
                            && forecast(at).zip(forecast(0)).is_none_or(|(own, start)| holds(own, start))
                    });
                }
                for &Constraint { position, margin, .. } in of_best {
                    let best = eligible.iter().map(|&at| gains[at][position]).fold(f64::NEG_INFINITY, f64::max);
                    eligible.retain(|&at| gains[at][position] >= best - margin - ROUNDING);
                }
                let value = |at: usize| (merit(&gains[at], preference), gains[at].iter().sum::<f64>());
                eligible
                    .into_iter()
                    .max_by(|&a, &b| value(a).0.total_cmp(&value(b).0).then(value(a).1.total_cmp(&value(b).1)))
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
    fn constraints_hold_against_the_start_and_against_the_best() {
        let metrics = MetricSet::new(&Scoring::of("ribes,bleu,chrf")).unwrap();
        let gains =
            [[0.70, 0.30, 0.50], [0.80, 0.28, 0.52], [0.78, 0.298, 0.51], [0.76, 0.31, 0.49], [0.74, 0.32, 0.5]];
        let gains = gains.map(|point| point.to_vec());
        let parse = |typed: &str| Selection::parse(typed, &metrics).map(Option::unwrap);
        for (typed, chosen) in [
            ("best `ribes` with no loss of BLEU or chrF", 4),
            ("ribes, no loss in bleu, chrf", 4),
            ("ribes without loss of bleu", 3),
            ("ribes within 0.3 bleu of the start", 2),
            ("ribes within 3 bleu and 0.5 chrf of the start", 1),
            ("ribes within 2.5 bleu within 0.5 chrf", 2),
            ("ribes within 0 bleu and no loss of chrf", 4),
            ("1,0,0 with no loss of chrf", 1),
        ] {
            assert_eq!(parse(typed).unwrap().choose(&gains).unwrap(), chosen, "{typed}");
        }
        for typed in ["no loss", "no loss of 1 bleu", "within -1 bleu", "within 1 bleu 2", "within 1 start", "bleu"] {
            assert!(parse(&format!("ribes {typed}")).is_err(), "{typed}");
        }
        let mut expected = gains.clone().map(Some);
        expected[3] = Some(vec![0.75, 0.299, 0.49]);
        assert_eq!(parse("ribes with no loss of bleu").unwrap().choose_among(&gains, &expected).unwrap(), 4);
        expected[4] = expected[3].clone();
        assert_eq!(parse("ribes with no loss of bleu").unwrap().choose_among(&gains, &expected).unwrap(), 0);
    }

    #[test]
    fn only_a_preference_grows_with_the_metrics() {
        let typed = ["", "ter", "0.8, 0.2", "0.8,0.2 within 1 bleu, ter"];
        assert_eq!(typed.map(Selection::widen), ["", "ter", "0.8,0.2,0", "0.8,0.2,0 within 1 bleu ter"]);
    }
}
