//! This file lists the driver's options, which are all of Moses' and pmo's own beside them.

use crate::compat::getopt::{OptionStyle, Parsed, Syntax};
use crate::options::{
    ClusterOptions, GraphOptions, JudgeOptions, MethodOptions, RecoveryOptions, ScoringOptions,
    StopOptions, TestOptions,
};
use crate::util::error::{Error, Result};
use clap::builder::FalseyValueParser;
use clap::{CommandFactory, Parser};

const MOSES: &str = "
    System (the first four may be given as INPUT REFS DECODER CONFIG)
    --input FILE: the development sentences
    --refs FILE: their reference, or the stem of REFS0, REFS1, ... or REFS.ref0, ...
    --decoder FILE: the decoder
    --config FILE: its config
    --working-dir FOLDER: where everything goes (mert-work)
    --nbest N: hypotheses a sentence (100)
    --decoder-flags TEXT: for every decoder call, and merged into the result
    --inputtype N: 0 text, 1 confusion network, 2 lattice, 3 tree, 5 tabbed text, 6 forest
    --lattice-samples N: add this many sampled paths a sentence
    --use-config-weights-for-first-run: pass no weights to the first decode
    --transform-decoded-file COMMAND: changes each hypothesis; `bpe` joins subwords
    --multi-moses: decode through Moses' multi_moses.py
    --spe-symal FILE: decode through Moses' moses_sim_pe.py
    --rootdir FOLDER: Moses' scripts
    --mertdir FOLDER: not needed; pmo has these programs built in
    Filtering
    --filter-phrase-table: filter the model for the input first (the default)
    --no-filter-phrase-table: do not
    --nofilter-phrase-table: the same
    --filtercmd COMMAND: the filter, with arguments if need be
    --filterfile FILE: the text to filter for (the input)
    Metric
    --mertargs TEXT: --sctype and --scconfig for every step, and mert's options
    --extractorargs TEXT: the extractor's options, such as --filter and --factors
    --shortest: BLEU's reference length
    --average: BLEU's reference length
    --closest: BLEU's reference length (the default)
    --nocase: ignore letter case
    Optimiser (with one, every iteration decodes the whole set)
    --pairwise-ranked: sampled PRO
    --proargs TEXT: pro's options
    --pro-starting-point: PRO, and MERT from its result
    --batch-mira: batch MIRA
    --hg-mira: batch MIRA, on paths of the decoder's search graphs too
    --batch-mira-args TEXT: kbmira's options
    --mertmertargs TEXT: mert's options; they choose MERT
    --random-restarts N: chooses MERT, with this many random starts (20)
    --random-directions: chooses MERT, along random directions only
    --number-of-random-directions N: chooses MERT, with this many random directions
    --historic-bests: chooses MERT, also from all earlier weights
    --range NAME:LOW..HIGH: for MERT's random starts; for other optimisers, bounds
    --activate-features NAMES: tune only these, such as LM0_0
    --prev-aggregate-nbestlist N: pool only this many earlier lists; -1 is all
    --historic-interpolation SHARE: of new weights against old, from iteration 4
    --predictable-seeds: always so
    --threads N: pmo's own, not the decoder's (all; a few on a head node)
    The loop
    --maximum-iterations N: at most N + 1 passes; 0 is no limit (3; with an optimiser, 25)
    --return-best-dev: under --classic, keep the best decode and not the last
    --continue: resume, also a directory that Moses' driver left
    --skip-decoder: use the n-best list that is there for the first step
    Cluster
    --jobs N: decode in this many shards, on Grid Engine or Slurm
    --queue-flags TEXT: for qsub or sbatch
    --old-sge: always so; nothing that old versions lack is used
    --cache-model FOLDER: copy the models there on each node
    --mosesparallelcmd FILE: a script like moses-parallel.pl, which submits the shards in pmo's \
                     place
    --qsubwrapper FILE: not needed; only decodes become jobs
    No effect, as in Moses
    --nonorm: no effect
    --verbose: no effect
    Not supported
    --promix-training FILE: use one feature for each table
    --promix-table FILE: likewise";

#[derive(Parser)]
#[command(
    args_override_self = true,
    no_binary_name = true,
    disable_help_flag = true
)]
pub struct OwnOptions {
    /// Exactly the method that Moses would use
    #[arg(long, env = "PMO_CLASSIC", hide_env_values = true)]
    #[arg(value_parser = FalseyValueParser::new())]
    pub classic: bool,
    /// Check files, features, disk space and a short trial, and stop
    #[arg(long)]
    pub check: bool,
    /// Print only results, warnings and errors
    #[arg(long)]
    pub quiet: bool,
    #[command(flatten)]
    pub graphs: GraphOptions,
    #[command(flatten)]
    pub test: TestOptions,
    #[command(flatten)]
    pub scoring: ScoringOptions,
    #[command(flatten)]
    pub judges: JudgeOptions,
    #[command(flatten)]
    pub method: MethodOptions,
    #[command(flatten)]
    pub stop: StopOptions,
    #[command(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    pub recovery: RecoveryOptions,
}

impl OwnOptions {
    pub fn of(parsed: &Parsed) -> Result<Self> {
        let complaint = |error: clap::Error| {
            Error::new(error.to_string().trim_start_matches("error: ").trim())
                .remedy("--help lists the options")
        };
        Self::try_parse_from(&parsed.own).map_err(complaint)
    }
}

pub fn syntax() -> Syntax {
    Syntax::new(OptionStyle::Perl, MOSES).with_own(OwnOptions::command())
}
