//! A judge is a metric that is reported on every point, and takes part in no fit and no choice.
//!
//! The judges' statistics follow those of the tuned metrics in the same row. So whatever scores or
//! stores an output serves them too, while the search, which goes by `MetricSet::len`, never sees
//! them.

use super::{Member, MetricSet, Scores, Scoring};
use crate::util::error::{Result, refuse};

impl MetricSet {
    /// Gives the tuned metrics the judges that the scoring names.
    pub(super) fn add_judges(&mut self, scoring: &Scoring) -> Result<()> {
        let judges = Self::parse(&scoring.for_metrics(&scoring.judges))?;
        for judge in judges.members() {
            self.check_judge(judge)?;
        }
        let mut joint = scoring.clone();
        joint.metrics = scoring.metrics_and_judges();
        // Both sets need the judges' members, and a member cannot be copied.
        let mut with_judges = Self::parse(&joint)?;
        let mut wide = Self::parse(&joint)?;
        for set in [&mut with_judges, &mut wide] {
            for member in &mut set.members[self.members.len()..] {
                member.is_judge = true;
                member.is_costly = false;
            }
        }
        with_judges.judges = judges.len();
        self.members = wide.members;
        self.supplied = wide.supplied;
        self.with_judges = Some(Box::new(with_judges));
        Ok(())
    }

    fn check_judge(&self, judge: &Member) -> Result<()> {
        let name = &judge.name;
        if self
            .members
            .iter()
            .any(|own| own.signature == judge.signature)
        {
            refuse!(
                "`{name}` is tuned on, so it cannot be a judge",
                "leave it out of --judge, or name the metrics to tune on with --metrics"
            );
        }
        // Such a metric changes how all text is read, and so could change the result.
        if judge.reads_side_data() && self.reads_plain_text() {
            refuse!(
                "`{name}` reads more than plain text, so it cannot judge metrics that do not",
                "score the run's translations with `pmo score`"
            );
        }
        Ok(())
    }

    /// Returns all that a report shows: these metrics at their positions, and then the judges.
    pub fn with_judges(&self) -> &Self {
        self.with_judges.as_deref().unwrap_or(self)
    }

    pub fn has_judges(&self) -> bool {
        self.with_judges.is_some()
    }

    /// Tells whether this position of `with_judges` is a judge's.
    pub fn is_judge(&self, position: usize) -> bool {
        let all = self.with_judges();
        position >= all.len() - all.judges
    }

    /// Returns the names under which JSON output lists the judges' scores.
    pub fn judge_names(&self) -> &[String] {
        &self.with_judges().typed_names()[self.len()..]
    }

    /// Computes the judges' corpus scores.
    pub fn judged_scores(&self, sums: &[f64]) -> Scores {
        match &self.with_judges {
            Some(all) => Scores(all.reported_scores(sums)[self.len()..].to_vec()),
            None => Scores::default(),
        }
    }

    /// Tells whether the name of a feature or of a baseline, such as `consensus:chrf` or
    /// `MBR (chrF)`, names the metric at `position` or a term of it. Settings make no difference,
    /// and nor does another name for the same command.
    pub fn is_named_in(&self, position: usize, text: &str, scoring: &Scoring) -> bool {
        let command_of = |name: &str| {
            let mut declared = scoring.supplied.iter();
            let found = declared.find(|own| own.name.eq_ignore_ascii_case(name))?;
            found.command.as_deref()
        };
        let text = text.to_lowercase();
        let words: Vec<&str> = text.split([':', '*', '+', ',', '(', ')', ' ']).collect();
        for (member, _) in self.weighted_sum(&self.only(position)).terms {
            let name = member.name.trim_end_matches('+');
            let command = command_of(name);
            let is_same =
                |word: &&str| *word == name || command.is_some() && command_of(word) == command;
            if words.iter().any(is_same) {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Supplied;

    #[test]
    fn judges_widen_the_row_and_are_not_counted() {
        let scoring = Scoring {
            judges: "ribes".to_owned(),
            ..Scoring::of("wer")
        };
        let set = MetricSet::new(&scoring).unwrap();
        let sums = [1.0, 4.0, 1.0, 2.0];
        assert_eq!(set.corpus_scores(&sums).0, [0.25]);
        assert_eq!(set.judged_scores(&sums).0, [0.5]);
        assert_eq!(set.with_judges().corpus_scores(&sums).0, [0.25, 0.5]);
    }

    #[test]
    fn a_metric_is_known_in_the_name_of_a_feature() {
        let declared = |name: &str, command: &str| Supplied {
            name: name.to_owned(),
            command: Some(command.to_owned()),
        };
        let scoring = Scoring {
            supplied: vec![declared("a", "x"), declared("b", "x"), declared("c", "y")],
            ..Scoring::of("bleu,chrf++:beta=1,a")
        };
        let set = MetricSet::new(&scoring).unwrap();
        let named = |text| [0, 1, 2].map(|position| set.is_named_in(position, text, &scoring));
        assert_eq!(named("MBR (chrF, aggregated)"), [false, true, false]);
        assert_eq!(named("consensus:0.5*bleu+0.5*b"), [true, false, true]);
        assert_eq!(named("c"), [false; 3]);
    }
}
