//! This module checks that the numbers, ids and names of an n-best list keep their meaning.

pub mod absent;
pub mod ids;
pub mod metrics;
pub mod plain;
pub mod runaway;
pub mod scores;
pub mod subwords;

use super::Check;

pub const ALL: &[&Check] = &[
    &absent::ABSENT_FEATURE,
    &absent::UNEXPECTED_FEATURE,
    &metrics::METRIC_RANGE,
    &metrics::CONSTANT_METRIC,
    &scores::SCORE_UNIT,
    &scores::COST_AS_PROBABILITY,
    &plain::SCORE_BEFORE_TEXT,
    &plain::PLAIN_LIST,
    &plain::TEST_LIST_LENGTH,
    &ids::MISSING_IDS,
    &ids::SORTED_IDS,
    &ids::ID_ORDER,
    &ids::LIST_NAMES,
    &subwords::OTHER_SUBWORDS,
    &runaway::RUNAWAY,
];
