//! This file finds the metrics that helped to choose an output, and whose scores therefore flatter
//! it. A metric does so as the utility of MBR, or as a feature of a reranker.

use super::directory::Run;
use std::collections::BTreeSet;

impl Run {
    /// Lists the metrics and judges that compute a feature to which this point gives a weight. They
    /// are positions in `MetricSet::with_judges`.
    pub fn choosers(&self, iteration: usize) -> BTreeSet<usize> {
        if !self.system.is_fixed_list() {
            return BTreeSet::new();
        }
        // Damaged weights are reported by the commands that need them.
        let Ok(weights) = self.weights(iteration) else {
            return BTreeSet::new();
        };
        let mut features = Vec::new();
        for (name, &weight) in self
            .system
            .layout()
            .short_names()
            .into_iter()
            .zip(&weights.dense)
        {
            if weight != 0.0 {
                features.push(name);
            }
        }
        self.metrics_named_in(&features.join(" "))
    }

    /// Lists the metrics and judges that are named in a text, such as a baseline's name.
    pub fn metrics_named_in(&self, text: &str) -> BTreeSet<usize> {
        let metrics = self.metrics().with_judges();
        let is_named = |&at: &usize| metrics.is_named_in(at, text, &self.settings().scoring);
        (0..metrics.len()).filter(is_named).collect()
    }
}
