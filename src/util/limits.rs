//! Sizes past which input is refused. `docs/reference.md` lists them for users.

pub const LINE_BYTES: usize = 16 << 20;
pub const TOKENS_PER_SENTENCE: usize = 5_000;
pub const SENTENCES: usize = 1_000_000;
/// Hypotheses of one sentence in one list or data file.
pub const HYPOTHESES_PER_SENTENCE: usize = 1_000_000;
pub const DENSE_FEATURES: usize = 10_000;
/// Of a dense feature, whose name is repeated for each of its values.
pub const FEATURE_NAME_BYTES: usize = 256;
pub const SPARSE_FEATURES: usize = 10_000_000;
/// Outside `[weight]`.
pub const CONFIG_LINES: usize = 100_000;
/// Exact hypervolume takes time exponential in the number of metrics.
pub const METRICS: usize = 16;
pub const SHARDS: usize = 1_000;
pub const THREADS: usize = 1_024;
/// Larger values would overflow single precision when squared and summed.
pub const FEATURE_MAGNITUDE: f32 = 1e15;
