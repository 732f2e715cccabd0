//! This file defines the options of Moses' `extractor`, `mert`, `pro` and `kbmira`. They serve
//! those programs, and the driver's options such as `--mertargs` that pass words on to them.

use super::getopt::{OptionStyle, Parsed, Syntax};
use crate::optimizer::{MertOptions, MertSearch, MiraOptions};
use crate::options;
use crate::util::error::{Result, refuse};

pub fn extractor_syntax() -> Syntax {
    let table = "
        -s --sctype TYPES: the metric, or a comma list (BLEU)
        -c --scconfig SETTINGS: key:value,key:value
        -r --reference FILES: the references, a comma list
        -n --nbest FILES: the n-best lists, a comma list
        -S --scfile FILE: statistics to write (statscore.data)
        -F --ffile FILE: features to write (features.data)
        -R --prev-scfile FILES: earlier statistics to merge in
        -E --prev-ffile FILES: earlier features to merge in
        -f --factors LIST: the factors to score, as in 0|2
        -l --filter COMMAND: passes over hypotheses and references first
        -b --binary: write binary files
        -d --allow-duplicates: keep equal rows
        -v --verbose N: no effect";
    Syntax::new(OptionStyle::Gnu, table)
}

pub fn mert_syntax() -> Syntax {
    let table = "
        -d --pdim N: the number of weights
        -n --ntry N: random starting points (1)
        -m --nrandom N: random directions (0)
        -r --rseed N: the seed (1)
        -t --type KIND: powell, random-direction or random
        -o --optimize NAMES: the weights to tune, such as TM0_1
        -P --positive NAMES: the weights to keep positive
        -s --sctype TYPES: the metric; a comma list gives Pareto labels, or with weights: their sum
        -c --scconfig SETTINGS: key:value,key:value
        -S --scfile FILES: statistics, a comma list (statscore.data)
        -F --ffile FILES: features, a comma list (features.data)
        -i --ifile FILES: starting points, a comma list (init.opt)
        -p --sparse-weights FILE: folds sparse features into one more dense one
        -T --threads N: threads, or `all`
        --shard-count N: average the results of this many parts
        --shard-size SHARE: make the parts random samples of this share
        -b --binary: no effect; binary files are recognised
        -v --verbose N: no effect";
    Syntax::new(OptionStyle::Gnu, table)
}

pub fn pro_syntax() -> Syntax {
    let table = "
        -S --scfile FILE: statistics, of any metric; repeat for each list
        -F --ffile FILE: features; repeat for each list
        -r --random-seed N: the seed (1)
        -o --output-file FILE: where the pairs go (stdout)
        -b --smooth-brevity-penalty: add 1 to the reference length in BLEU+1";
    Syntax::new(OptionStyle::Gnu, table)
}

pub fn kbmira_syntax() -> Syntax {
    let table = "
        -t --type KIND: nbest, or hypergraph (nbest)
        --sctype TYPES: the metric; a comma list gives Pareto labels, or with weights: their sum
        -c --scconfig SETTINGS: key:value,key:value
        -S --scfile FILE: statistics; repeat for each list
        -F --ffile FILE: features; repeat for each list
        -d --dense-init FILE: starting dense weights (zero)
        -s --sparse-init FILE: starting sparse weights
        -o --output-file FILE: where the weights go (stdout)
        -r --random-seed N: the seed (1)
        -C --cparam C: the longest step (0.01)
        -D --decay RATE: of the background corpus (0.999)
        -J --iters N: epochs (60)
        --no-shuffle: keep the sentences in order
        --streaming: the same as --no-shuffle
        --streaming-out: print the weights after each sentence
        --model-bg: build the background from the model's choices
        --safe-hope: limit the model score in the choice of hope
        --verbose: no effect
        For --type hypergraph, in place of the data files
        -H --hgdir FOLDER: the decoder's graphs
        -R --reference FILE: the references; repeat for each file
        --hg-prune N: the edges to keep for each word of the best path (50)
        --waive CHECK: `chart-graphs` takes a chart decoder's graphs, in the word order that Moses \
                 has for them";
    Syntax::new(OptionStyle::Gnu, table)
}

pub fn threads(parsed: &Parsed) -> Result<Option<usize>> {
    parsed.text("threads").map(options::threads).transpose()
}

/// Splits a list of weights' names at commas and blanks.
pub fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|name| !name.is_empty())
}

pub fn apply_to_mert(parsed: &Parsed, options: &mut MertOptions) -> Result<()> {
    options.restarts = parsed
        .number("ntry", 0..=100_000)?
        .unwrap_or(options.restarts);
    options.random_directions = parsed
        .number("nrandom", 0..=100_000)?
        .unwrap_or(options.random_directions);
    options.shards = parsed
        .number("shard-count", 0..=10_000)?
        .unwrap_or(options.shards);
    options.shard_share = parsed
        .number("shard-size", 0.0..=1.0)?
        .unwrap_or(options.shard_share);
    options.search = match parsed.text("type") {
        None => options.search,
        Some("powell") => MertSearch::Axes,
        Some("random-direction") => MertSearch::RandomDirections,
        Some("random") => MertSearch::RandomPoints,
        Some(other) => refuse!(
            "mert has no search type `{other}`",
            "choose from powell, random-direction, random"
        ),
    };
    if options.search == MertSearch::RandomDirections && options.random_directions == 0 {
        // A search along random directions needs at least one. Moses' driver asks for 50.
        options.random_directions = 50;
    }
    if options.shard_share > 0.0 && options.shards == 0 {
        refuse!("--shard-size needs --shard-count", "add it");
    }
    Ok(())
}

/// Tells whether kbmira's `--type` asks for graphs.
pub fn reads_graphs(parsed: &Parsed) -> Result<bool> {
    match parsed.text("type") {
        None | Some("nbest") => Ok(false),
        Some("hypergraph") => Ok(true),
        Some(other) => refuse!(
            "kbmira has no type `{other}`",
            "choose from nbest, hypergraph"
        ),
    }
}

pub fn edges_per_word(parsed: &Parsed) -> Result<Option<usize>> {
    parsed.number("hg-prune", 1..=u32::MAX as usize)
}

pub fn apply_to_mira(parsed: &Parsed, options: &mut MiraOptions) -> Result<()> {
    options.step = parsed
        .number("cparam", 1e-12..=1e6)?
        .unwrap_or(options.step);
    options.decay = parsed.number("decay", 0.0..=1.0)?.unwrap_or(options.decay);
    options.epochs = parsed
        .number("iters", 1..=1_000_000)?
        .unwrap_or(options.epochs);
    options.shuffle &= !parsed.has("no-shuffle") && !parsed.has("streaming");
    options.model_background |= parsed.has("model-bg");
    options.safe_hope |= parsed.has("safe-hope");
    Ok(())
}
