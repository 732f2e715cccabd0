//! This file sets the sizes past which input is refused. `docs/reference.md` lists them for users.
//! Unless a comment gives a reason, a limit is far above what real systems have, and only stops a
//! wrong file early.

pub const LINE_BYTES: usize = 16 << 20;
/// A path through a search graph may have this many tokens. A longer hypothesis of an ordinary
/// reference counts as runaway output.
pub const TOKENS_PER_SENTENCE: usize = 5_000;
/// A reference may have this many tokens for TER and METEOR. They search for an alignment, so their
/// time grows fastest.
pub const SEARCHED_TOKENS: usize = 10_000;
/// A reference may have this many tokens for the metrics that compare every pair of positions:
/// RIBES, CDER, Hamming and Kendall.
pub const PAIRED_TOKENS: usize = 60_000;
/// A reference may have this many tokens for WER. WER compares 64 positions at once, so a document
/// can be scored by its characters.
pub const WER_TOKENS: usize = 500_000;
/// MaxMatch searches a lattice whose size is up to the square of a sentence's length. The sentences
/// of CoNLL-2014 have about 20 tokens.
pub const M2_TOKENS_PER_SENTENCE: usize = 500;
/// This leaves room for a document of 50,000 words in any script. chrF's index takes about 150
/// bytes for each character.
pub const SENTENCE_BYTES: usize = 2 << 20;
/// A tree may have this many bytes, which allows a few labels for each word of a sentence.
pub const TREE_BYTES: usize = 1 << 20;
pub const SENTENCES: usize = 1_000_000;
/// One sentence may have this many hypotheses in one list or data file.
pub const HYPOTHESES_PER_SENTENCE: usize = 1_000_000;
/// A consensus scores all pairs of a sentence's distinct hypotheses, of which there may be this
/// many.
pub const PAIRED_HYPOTHESES: usize = 20_000;
pub const DENSE_FEATURES: usize = 10_000;
/// A dense feature's name is repeated for each of its values, so it must be short.
pub const FEATURE_NAME_BYTES: usize = 256;
pub const SPARSE_FEATURES: usize = 10_000_000;
/// One sentence's graph may have this many edges before it is pruned.
pub const GRAPH_EDGES: usize = 50_000_000;
/// One edge may have this many non-terminals. The time to find the best paths grows with the square
/// of their number.
pub const GRAPH_TAILS: usize = 100;
/// A path may have this many edges, since a chart has about two for each word.
pub const PATH_EDGES: usize = 4 * TOKENS_PER_SENTENCE;
/// A config may have this many lines outside its `[weight]` section.
pub const CONFIG_LINES: usize = 100_000;
/// A run may have this many metrics, since exact hypervolume takes time exponential in their
/// number.
pub const METRICS: usize = 16;
/// An external metric may give this many statistics, since they must fit in a line of 4 KiB.
pub const STATISTICS: usize = 100;
/// A formula may have this many tokens, since it is walked by recursion, which must not overflow
/// the stack.
pub const FORMULA_TOKENS: usize = 1_000;
pub const FORMULA_DEPTH: usize = 50;
/// A decode may have this many shards, since Slurm's default `MaxArraySize` allows no more tasks.
pub const SHARDS: usize = 1_000;
/// A test set's name may have this many bytes, since it becomes a part of file names.
pub const TEST_SET_NAME_BYTES: usize = 64;
pub const THREADS: usize = 1_024;
/// A feature's value may be this large. Larger ones would overflow single precision when squared
/// and summed.
pub const FEATURE_MAGNITUDE: f32 = 1e15;
