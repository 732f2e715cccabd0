//! Holm's step-down correction bounds the chance of any false finding among several tests, however
//! the tests depend on each other.

/// Gives the corrected p-values, in the order of the given ones.
pub fn correct(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![0.0; p_values.len()];
    let mut largest = 0.0_f64;
    for (rank, position) in order.into_iter().enumerate() {
        let remaining_tests = (p_values.len() - rank) as f64;
        largest = largest.max(remaining_tests * p_values[position]);
        corrected[position] = largest.min(1.0);
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn p_values() -> impl Strategy<Value = Vec<f64>> {
        prop::collection::vec(prop_oneof![0.0..0.1, 0.0..1.0, Just(0.01)], 1..8)
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        /// Holm's method must give the same result as the closed test, which applies Bonferroni's
        /// correction to every subset of the hypotheses.
        #[test]
        fn holm_equals_the_closed_test(given in p_values()) {
            let bonferroni = |subset: u32| {
                let members = (0..given.len()).filter(|at| subset >> at & 1 == 1);
                members.map(|at| given[at] * f64::from(subset.count_ones())).fold(1.0, f64::min)
            };
            for (at, found) in correct(&given).into_iter().enumerate() {
                let subsets = (0..1 << given.len()).filter(|subset| subset >> at & 1 == 1);
                prop_assert_eq!(found, subsets.map(bonferroni).fold(0.0, f64::max));
            }
        }
    }
}
