//! This file parses the metrics of a run from `--metrics`.

use super::{Criterion, MetricSet, WeightedMember};
use crate::metric::{Member, Scoring};
use crate::text::preparation::Preparation;
use crate::util::error::{Result, refuse};
use crate::util::limits;

/// Splits a sum at each `+` that starts a term, leaving `chrf++`, `1e+1` and `=+1` whole.
pub(in crate::metric) fn terms(sum: &str) -> Vec<&str> {
    let is_in_number = |before: &str| {
        let mantissa = before
            .strip_suffix('e')
            .and_then(|rest| rest.rsplit(['=', '*', '+']).next());
        before.ends_with('=')
            || mantissa.is_some_and(|digits| digits.parse::<f64>().is_ok_and(f64::is_finite))
    };
    let starts_term = |&at: &usize| {
        sum[at + 1..].starts_with(|letter: char| letter.is_alphanumeric() || letter == '.')
            && !is_in_number(&sum[..at])
    };
    let pluses = sum.match_indices('+').map(|(at, _)| at);
    let mut terms = Vec::new();
    let mut start = 0;
    for cut in pluses.filter(starts_term) {
        terms.push(&sum[start..cut]);
        start = cut + 1;
    }
    terms.push(&sum[start..]);
    terms
}

impl MetricSet {
    pub fn new(scoring: &Scoring) -> Result<Self> {
        let mut set = Self::parse(scoring)?;
        if scoring.has_judges() {
            set.add_judges(scoring)?;
        }
        Ok(set)
    }

    /// Parses the metrics of `--metrics` alone.
    pub(in crate::metric) fn parse(scoring: &Scoring) -> Result<Self> {
        let typed: String = scoring.metrics.split_whitespace().collect();
        let mut set = Self {
            members: Vec::new(),
            criteria: Vec::new(),
            names: Vec::new(),
            typed_names: Vec::new(),
            supplied: Vec::new(),
            sets: scoring.sets.clone(),
            with_judges: None,
            judges: 0,
        };
        for (position, typed_name) in typed.split(',').filter(|name| !name.is_empty()).enumerate() {
            let name = typed_name.to_lowercase();
            if position == limits::METRICS {
                refuse!(
                    format!(
                        "more metrics are named than the limit of {}",
                        limits::METRICS
                    ),
                    "combine some, as in `0.5*bleu+0.5*chrf`"
                );
            }
            let preparation = scoring
                .preparation_by_metric
                .get(position)
                .unwrap_or(&scoring.preparation);
            if set.names.contains(&name) && scoring.preparation_by_metric.is_empty() {
                refuse!("the metric `{name}` is named twice", "name it once");
            }
            let criterion = set.parse_criterion(&name, preparation, scoring)?;
            if set.has_supplied_member(&criterion) {
                set.typed_names.push(typed_name.to_owned());
            } else {
                set.typed_names.push(name.clone());
            }
            set.criteria.push(criterion);
            set.names.push(name);
        }
        if set.criteria.is_empty() {
            refuse!(
                "no metric is named",
                "name one or more, as in `--metrics bleu,ribes`"
            );
        }
        let plain_text = |member: &Member| !member.metric.reads_annotations();
        if set.reads_annotations() && set.members.iter().any(plain_text) {
            refuse!(
                "m2 reads an annotation file, which the other metrics cannot",
                "use m2 alone, or with other settings of itself: `m2,m2:beta=2`"
            );
        }
        Ok(set)
    }

    fn parse_criterion(
        &mut self,
        typed: &str,
        preparation: &Preparation,
        scoring: &Scoring,
    ) -> Result<Criterion> {
        let terms = terms(typed);
        if terms.len() == 1 && !typed.contains('*') {
            return Ok(Criterion::Plain(self.add(typed, preparation, scoring)?));
        }
        let mut sum = Vec::new();
        for term in terms {
            sum.push(self.add_term(term, preparation, scoring)?);
        }
        Ok(Criterion::Derived(sum))
    }

    fn add_term(
        &mut self,
        term: &str,
        preparation: &Preparation,
        scoring: &Scoring,
    ) -> Result<WeightedMember> {
        let (factor, metric) = term.split_once('*').unwrap_or(("1", term));
        match factor.parse::<f64>() {
            Ok(factor) if factor > 0.0 && factor < 1e9 => Ok(WeightedMember {
                member: self.add(metric, preparation, scoring)?,
                factor,
            }),
            _ => {
                refuse!(
                    "`{factor}` in `{term}` is not a positive number",
                    "write a sum as in `0.75*bleu+0.25*ribes`; error rates count as 1 - rate"
                )
            }
        }
    }

    /// Returns the index of the member that `typed` names. A metric that is named again with the
    /// same settings is shared, so that it is measured once.
    fn add(&mut self, typed: &str, preparation: &Preparation, scoring: &Scoring) -> Result<usize> {
        let member = Member::parse(
            typed,
            preparation,
            scoring,
            self.width(),
            &mut self.supplied,
        )?;
        let is_same = |known: &Member| known.signature == member.signature;
        if let Some(index) = self.members.iter().position(is_same) {
            return Ok(index);
        }
        self.members.push(member);
        Ok(self.members.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pluses_of_chrf_are_not_a_sum() {
        assert_eq!(
            terms("0.5*chrf+++0.5*chrf++:beta=3"),
            ["0.5*chrf++", "0.5*chrf++:beta=3"]
        );
    }

    #[test]
    fn the_sign_of_a_number_is_not_a_sum() {
        assert_eq!(
            terms("5e+0*chrf:beta=1e+1+2*m:max=+3"),
            ["5e+0*chrf:beta=1e+1", "2*m:max=+3"]
        );
        assert_eq!(
            terms("bleu:reflen=average+2*ter+m2e+1*wer"),
            ["bleu:reflen=average", "2*ter", "m2e", "1*wer"]
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn any_list_of_metrics_is_read_or_refused_with_a_remedy(
            typed in "(bleu|ter|chrf|m2|beta|tok|case|lc|13a|[-+*:=,.eé ]|[0-9]){0,12}",
        ) {
            match MetricSet::new(&Scoring::of(&typed)) {
                Ok(set) => assert_eq!(set.signatures(1).len(), set.len()),
                Err(error) => assert!(error.to_string().contains("remedy: "), "{error}"),
            }
        }
    }

    #[test]
    fn mistakes_get_the_nearest_name() {
        let message = |typed| {
            MetricSet::new(&Scoring::of(typed))
                .err()
                .unwrap()
                .to_string()
        };
        assert!(message("blue").contains("did you mean `bleu`"));
        assert!(message("cer").contains("`wer:tok=char`"));
        assert!(message("ribes:alfa=1").contains("did you mean `alpha`"));
        assert!(message("-1*ter").contains("positive"));
    }
}
