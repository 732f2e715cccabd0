//! This file chooses one point of a run, by a selection that the user types after `--select`.

use super::method::{check_preference, parse_preference};
use crate::metric::{Gains, MetricSet, Preference};
use crate::util::error::{Result, refuse};

/// Scores that differ by less than this are equal, but for the order in which they were summed.
const ROUNDING: f64 = 1e-12;
const FORMS: &str = "write a metric (`ribes`), a preference (`0.7,0.3`), constraints (`ribes \
                     within 0.3 bleu`, `ribes within 0.3 bleu of the start`, `comet with no loss \
                     of bleu or chrf`), an iteration (`4`) or `last`";
/// A loss of this many printed points is too small to matter.
pub const NEGLIGIBLE_POINTS: f64 = 0.1;
/// These words are skipped, so that a selection can read as a sentence.
const FILLERS: [&str; 13] = [
    "best", "of", "the", "and", "or", "nor", "with", "in", "on", "against", "point", "points",
    "any",
];

/// A constraint says how far a point may lie below the best point, or below the start, on one
/// metric.
#[derive(Debug, Clone, PartialEq)]
pub struct Constraint {
    /// This is the metric's position among the run's metrics.
    position: usize,
    margin: f64,
    against_start: bool,
}

/// A comparand is the point from which a constraint measures the loss on its metric.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Comparand {
    /// This is a position among the run's metrics.
    pub metric: usize,
    pub iteration: usize,
    /// This is true if the constraint is against the start. Otherwise the comparand is the best
    /// point on the metric.
    pub is_start: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Selection {
    /// This selects the point with the best weighted sum, among those that meet the constraints.
    Best {
        preference: Preference,
        constraints: Vec<Constraint>,
    },
    Iteration(usize),
    Last,
}

/// Tells whether a word is a list of shares, such as `0.7,0.3`.
fn is_shares(word: &str) -> bool {
    word.split_once(',')
        .is_some_and(|(first, _)| first.parse::<f64>().is_ok())
}

/// Splits a selection into words. A comma parts two words, except between shares.
fn words(typed: &str) -> Vec<String> {
    let typed = typed
        .to_lowercase()
        .replace(", ", ",")
        .replace(['`', '\'', '"'], "");
    let mut words = Vec::new();
    for word in typed.split_whitespace() {
        if is_shares(word) {
            words.push(word.to_owned());
        } else {
            words.extend(
                word.split(',')
                    .filter(|part| !part.is_empty())
                    .map(str::to_owned),
            );
        }
    }
    words
}

/// A user's metric may have the name of a keyword, and then the metric is meant.
fn is_keyword(word: &str, keywords: &[&str], metrics: &MetricSet) -> bool {
    keywords.contains(&word) && metrics.position(word).is_err()
}

/// Reads one clause, such as `within 0.3 bleu 0.5 chrf start` or `no loss bleu chrf`, from which
/// the fillers are gone. Gives `None` if the words are no such clause.
fn parse_clause(clause: &[&str], metrics: &MetricSet) -> Result<Option<Vec<Constraint>>> {
    let (allows_loss, words) = match clause {
        ["within", rest @ ..] => (true, rest),
        ["no" | "without", "loss" | "losing", rest @ ..] => (false, rest),
        _ => return Ok(None),
    };
    let is_start = |word: &str| is_keyword(word, &["start"], metrics);
    let against_start = !allows_loss || words.iter().any(|word| is_start(word));
    // A margin is in printed points, and holds for the metrics that follow it.
    let mut points = if allows_loss { None } else { Some(0.0) };
    let mut constraints = Vec::new();
    let mut ends_with_metric = false;
    for word in words.iter().filter(|word| !is_start(word)) {
        match (word.parse::<f64>(), points) {
            (Ok(number), _) if allows_loss && number >= 0.0 => {
                points = Some(number);
                ends_with_metric = false;
            }
            (Err(_), Some(points)) => {
                let position = metrics.position(word)?;
                let margin = metrics.gain_of_points(position, points);
                constraints.push(Constraint {
                    position,
                    margin,
                    against_start,
                });
                ends_with_metric = true;
            }
            _ => return Ok(None),
        }
    }
    Ok(ends_with_metric.then_some(constraints))
}

/// Reads a series of clauses. Gives `None` if any of the words are no clause.
fn parse_constraints(words: &[&str], metrics: &MetricSet) -> Result<Option<Vec<Constraint>>> {
    let continues_clause =
        |_: &&str, next: &&str| !is_keyword(next, &["within", "no", "without"], metrics);
    let mut constraints = Vec::new();
    for clause in words.chunk_by(continues_clause) {
        match parse_clause(clause, metrics)? {
            Some(parsed) => constraints.extend(parsed),
            None => return Ok(None),
        }
    }
    Ok(Some(constraints))
}

/// Gives the iterations that meet the constraints, latest first, and each constraint's comparand.
/// Constraints against the start apply first, and the others in turn, so that some point always
/// meets them all.
fn apply_constraints(constraints: &[Constraint], gains: &[Gains]) -> (Vec<usize>, Vec<Comparand>) {
    let mut ordered = Vec::from_iter(constraints);
    ordered.sort_by_key(|constraint| !constraint.against_start);
    let mut eligible: Vec<usize> = (0..gains.len()).rev().collect();
    let mut comparands = Vec::new();
    for constraint in ordered {
        let gain = |iteration: usize| gains[iteration][constraint.position];
        let best = eligible
            .iter()
            .max_by(|&&a, &&b| gain(a).total_cmp(&gain(b)));
        let iteration = match best {
            Some(&best) if !constraint.against_start => best,
            _ => 0,
        };
        eligible.retain(|&own| gain(own) >= gain(iteration) - constraint.margin - ROUNDING);
        comparands.push(Comparand {
            metric: constraint.position,
            iteration,
            is_start: constraint.against_start,
        });
    }
    (eligible, comparands)
}

impl Selection {
    pub fn best(preference: Preference) -> Self {
        Self::Best {
            preference,
            constraints: Vec::new(),
        }
    }

    /// Selects the best point on the other metrics, among those that give up at most
    /// `NEGLIGIBLE_POINTS` of the first.
    pub fn first_then_others(metrics: &MetricSet) -> Self {
        let others = metrics.only(0).iter().map(|share| 1.0 - share).collect();
        let margin = metrics.gain_of_points(0, NEGLIGIBLE_POINTS);
        Self::Best {
            preference: others,
            constraints: vec![Constraint {
                position: 0,
                margin,
                against_start: false,
            }],
        }
    }

    pub fn has_constraints(&self) -> bool {
        !self.constraints().is_empty()
    }

    /// Rewrites a typed selection so that it makes the same choice after a metric has been added.
    pub fn widen(typed: &str) -> String {
        let widen_word = |word: String| {
            if is_shares(&word) {
                format!("{word},0")
            } else {
                word
            }
        };
        let widened: Vec<String> = words(typed).into_iter().map(widen_word).collect();
        widened.join(" ")
    }

    /// Parses a typed selection, or gives `None` if nothing is typed.
    pub fn parse(typed: &str, metrics: &MetricSet) -> Result<Option<Self>> {
        let words = words(typed);
        let words: Vec<&str> = words
            .iter()
            .map(String::as_str)
            .filter(|word| !is_keyword(word, &FILLERS, metrics))
            .collect();
        let Some((&goal, rest)) = words.split_first() else {
            return Ok(None);
        };
        if rest.is_empty() {
            if goal == "last" {
                return Ok(Some(Self::Last));
            }
            if let Ok(iteration) = goal.parse() {
                return Ok(Some(Self::Iteration(iteration)));
            }
        }
        let preference = if is_shares(goal) {
            parse_preference(goal)?
        } else {
            metrics.only(metrics.position(goal)?)
        };
        check_preference(&preference, metrics)?;
        match parse_constraints(rest, metrics)? {
            Some(constraints) => Ok(Some(Self::Best {
                preference,
                constraints,
            })),
            None => refuse!("cannot read the selection `{typed}`", "{FORMS}"),
        }
    }

    /// Returns the weighted sum that is maximised. A selection of an iteration has none.
    pub fn goal(&self) -> Option<&Preference> {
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

    /// Finds each constraint's comparand among the points with these gains.
    pub fn comparands(&self, gains: &[Gains]) -> Vec<Comparand> {
        let (_, comparands) = apply_constraints(self.constraints(), gains);
        comparands
    }

    pub fn is_constrained_by_start(&self) -> bool {
        self.constraints()
            .iter()
            .any(|constraint| constraint.against_start)
    }

    /// Returns preferences on the way from the goal to the constrained metrics, since the best
    /// point that meets the constraints lies there. The halfway one comes first, then quarters,
    /// then eighths.
    pub fn trade_offs(&self) -> Vec<Preference> {
        let Self::Best {
            preference: goal,
            constraints,
        } = self
        else {
            return Vec::new();
        };
        if constraints.is_empty() {
            return Vec::new();
        }
        let total: f64 = goal.iter().sum();
        let towards_constraints = |way: f64| {
            let mut shares: Vec<f64> = goal
                .iter()
                .map(|share| (1.0 - way) * share / total)
                .collect();
            for constraint in constraints {
                shares[constraint.position] += way / constraints.len() as f64;
            }
            Preference(shares)
        };
        let eighths = [4.0, 2.0, 6.0, 1.0, 3.0, 5.0, 7.0, 8.0];
        eighths
            .into_iter()
            .map(|eighths| towards_constraints(eighths / 8.0))
            .collect()
    }

    /// Returns the iteration that this selection names, given each point's gains. A tie goes to the
    /// point with the larger sum of gains, and then to the earlier one.
    pub fn choose(&self, gains: &[Gains]) -> Result<usize> {
        if gains.is_empty() {
            refuse!(
                "the run has not finished a decode yet",
                "wait for it, or resume it with --continue"
            )
        }
        let last = gains.len() - 1;
        match self {
            Self::Last => Ok(last),
            Self::Iteration(iteration) if *iteration <= last => Ok(*iteration),
            Self::Iteration(_) => refuse!(
                "the run has no such iteration",
                "choose one from 0 to {last}"
            ),
            Self::Best {
                preference,
                constraints,
            } => {
                let value = |iteration: usize| preference.value_of(&gains[iteration]);
                let sum = |iteration: usize| gains[iteration].iter().sum::<f64>();
                let (eligible, _) = apply_constraints(constraints, gains);
                let best = eligible.into_iter().max_by(|&a, &b| {
                    value(a)
                        .total_cmp(&value(b))
                        .then(sum(a).total_cmp(&sum(b)))
                });
                Ok(best.unwrap_or(0))
            }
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
        let gains = [
            [0.310, 0.50],
            [0.310, 0.51],
            [0.308, 0.53],
            [0.300, 0.55],
            [0.2, 0.2],
        ]
        .map(|point| Gains(point.to_vec()));
        let choose = |typed| {
            Selection::parse(typed, &metrics)
                .unwrap()
                .unwrap()
                .choose(&gains)
                .unwrap()
        };
        assert_eq!(
            [
                "BLEU",
                "ter",
                "0.8, 0.2",
                "best TER within 0.3 BLEU of the best",
                "0",
                "last"
            ]
            .map(choose),
            [1, 3, 2, 2, 0, 4]
        );
        assert!(Selection::parse("ter within bleu", &metrics).is_err());
    }

    #[test]
    fn constraints_hold_against_the_start_and_against_the_best() {
        let metrics = MetricSet::new(&Scoring::of("ribes,bleu,chrf")).unwrap();
        let gains = [
            [0.70, 0.30, 0.50],
            [0.80, 0.28, 0.52],
            [0.78, 0.298, 0.51],
            [0.76, 0.31, 0.49],
            [0.74, 0.32, 0.5],
        ];
        let gains = gains.map(|point| Gains(point.to_vec()));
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
            assert_eq!(
                parse(typed).unwrap().choose(&gains).unwrap(),
                chosen,
                "{typed}"
            );
        }
        for typed in [
            "no loss",
            "no loss of 1 bleu",
            "within -1 bleu",
            "within 1 bleu 2",
            "within 1 start",
            "bleu",
        ] {
            assert!(parse(&format!("ribes {typed}")).is_err(), "{typed}");
        }
    }

    #[test]
    fn only_a_preference_grows_with_the_metrics() {
        let typed = ["", "ter", "0.8, 0.2", "0.8,0.2 within 1 bleu, ter"];
        assert_eq!(
            typed.map(Selection::widen),
            ["", "ter", "0.8,0.2,0", "0.8,0.2,0 within 1 bleu ter"]
        );
    }
}
