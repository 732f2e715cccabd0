//! This file reads the options, such as `--mertargs`, that Moses' driver passes on to its programs.

use super::syntax::OwnOptions;
use crate::compat::getopt::{Parsed, Syntax};
use crate::compat::optimizer_options::{
    edges_per_word, extractor_syntax, kbmira_syntax, mert_syntax, pro_syntax, reads_graphs,
};
use crate::compat::scorer_type::ScorerType;
use crate::exec::process;
use crate::graph::DEFAULT_EDGES_PER_WORD;
use crate::optimizer::Optimizer;
use crate::util::error::{Error, Result, refuse};
use std::collections::{BTreeMap, HashMap};

/// These are the options that Moses' driver would hand on to each of its programs.
pub struct PassedOn {
    pub mert: Parsed,
    pub extractor: Parsed,
    pub pro: Parsed,
    pub mira: Parsed,
    runs_mira: bool,
}

/// The driver sets these options of the programs itself, so a user may not.
const DRIVERS_OWN: [&str; 12] = [
    "pdim",
    "scfile",
    "ffile",
    "ifile",
    "sparse-weights",
    "reference",
    "nbest",
    "prev-scfile",
    "prev-ffile",
    "dense-init",
    "sparse-init",
    "output-file",
];

impl PassedOn {
    pub fn of(driver: &Parsed, own: &OwnOptions) -> Result<Self> {
        let parse = |names: &[&str], syntax: Syntax| {
            let words: Vec<Vec<String>> = names
                .iter()
                .filter_map(|name| driver.text(name))
                .map(process::split)
                .collect::<Result<_>>()?;
            let context = |error: Error| error.detail(format!("in --{}", names.join(" or --")));
            let parsed = syntax.parse(&words.concat()).map_err(context)?;
            parsed.refuse_positionals().map_err(context)?;
            match DRIVERS_OWN.iter().find(|name| parsed.has(name)) {
                Some(name) => {
                    refuse!(
                        format!("--{name} in --{} would defeat the driver's own", names[0]),
                        "leave it out"
                    )
                }
                None => Ok(parsed),
            }
        };
        let mira = parse(&["batch-mira-args"], kbmira_syntax())?;
        if mira.has("hgdir") || (reads_graphs(&mira)? && !driver.has("hg-mira")) {
            refuse!(
                "--type hypergraph or --hgdir in --batch-mira-args would defeat the driver's own",
                "leave them out, and use --hg-mira"
            );
        }
        Ok(Self {
            mert: parse(&["mertargs", "mertmertargs"], mert_syntax())?,
            extractor: parse(&["extractorargs"], extractor_syntax())?,
            pro: parse(&["proargs"], pro_syntax())?,
            mira,
            runs_mira: driver.has("batch-mira")
                || driver.has("hg-mira")
                || own.method.optimizer == Some(Optimizer::Mira),
        })
    }

    /// Returns the number of edges that pruning leaves for each word, if the decoder is to write
    /// graphs.
    pub fn graph_edges(
        &self,
        driver: &Parsed,
        own: &OwnOptions,
        notices: &mut Vec<String>,
    ) -> Result<Option<usize>> {
        let for_mira = edges_per_word(&self.mira)?;
        if let Some(for_mira) = for_mira
            && let Some(own_edges) = own.graphs.edges()
            && for_mira != own_edges
        {
            refuse!("--hg-prune and --hypergraph-edges differ", "keep one");
        }
        if runs_hg_mira(driver) || own.graphs.are_wanted() {
            let edges = own.graphs.edges().or(for_mira);
            return Ok(Some(edges.unwrap_or(DEFAULT_EDGES_PER_WORD)));
        }
        if for_mira.is_some() {
            notices.push("--hg-prune has no effect without --hg-mira, as in Moses".to_owned());
        }
        Ok(None)
    }

    /// Returns the options of those programs that can name the metric. Where a setting is repeated,
    /// the last one counts.
    fn scoring_sources(&self) -> impl DoubleEndedIterator<Item = &Parsed> {
        let mut sources = vec![&self.extractor, &self.mert];
        if self.runs_mira {
            sources.insert(0, &self.mira);
        }
        sources.into_iter()
    }

    /// Returns the value of an option that can be passed on to several programs. pmo uses one value
    /// for all their work, so every place that gives the option must agree.
    pub fn common(&self, name: &str) -> Result<Option<&str>> {
        let given: Vec<&str> = self
            .scoring_sources()
            .rev()
            .filter_map(|parsed| parsed.text(name))
            .collect();
        match given
            .iter()
            .find(|other| !other.eq_ignore_ascii_case(given[0]))
        {
            Some(other) => {
                refuse!(
                    format!("--{name} is given both as {} and as {other}", given[0]),
                    "give it once, in --mertargs"
                )
            }
            None => Ok(given.first().copied()),
        }
    }

    /// Joins the settings of every `--scconfig` with those of the driver's own switches.
    pub fn scorer_config(&self, driver: &Parsed) -> Result<String> {
        let lengths: Vec<&str> = ["shortest", "average", "closest"]
            .into_iter()
            .filter(|name| driver.has(name))
            .collect();
        if lengths.len() > 1 {
            refuse!(
                format!("--{} exclude each other", lengths.join(" and --")),
                "keep one"
            );
        }
        let typed = self
            .scoring_sources()
            .filter_map(|parsed| parsed.text("scconfig"));
        let mut configs: Vec<String> = typed.map(str::to_owned).collect();
        configs.extend(lengths.iter().map(|name| format!("reflen:{name}")));
        if driver.has("nocase") {
            configs.push("case:false".to_owned());
        }
        let mut settings = HashMap::new();
        for config in &configs {
            let last_of_each: BTreeMap<&str, &str> = config
                .split(',')
                .filter_map(|part| part.split_once(':'))
                .collect();
            for (key, value) in last_of_each {
                if let Some(other) = settings.insert(key, value)
                    && other != value
                {
                    refuse!(
                        "the metric's setting `{key}` is given both as {other} and as {value}",
                        "give it once, in --mertargs"
                    );
                }
            }
        }
        Ok(configs.join(","))
    }

    /// Finds a given option that only MERT has. Such an option is a request for MERT, since
    /// otherwise it would be ignored.
    pub fn mert_option(
        &self,
        driver: &Parsed,
        scorer: &ScorerType,
    ) -> Result<Option<&'static str>> {
        let of_driver = [
            "random-restarts",
            "random-directions",
            "number-of-random-directions",
            "historic-bests",
        ]
        .into_iter()
        .find(|name| driver.has(name));
        let of_mert = ["ntry", "nrandom", "type", "shard-count", "shard-size"]
            .into_iter()
            .find(|name| self.mert.has(name));
        Ok(of_driver
            .or(of_mert)
            .or(scorer.smoothing()?.map(|_| "scconfig regtype")))
    }
}

/// Lists the switches that name an optimiser, each with its optimiser. The first of them decides,
/// as in Moses.
pub fn named_optimizers(driver: &Parsed) -> impl Iterator<Item = (&'static str, Optimizer)> {
    let family = [
        ("pairwise-ranked", Optimizer::Pro),
        ("pro-starting-point", Optimizer::Pro),
        ("batch-mira", Optimizer::Mira),
        ("hg-mira", Optimizer::Mira),
    ];
    family.into_iter().filter(|(name, _)| driver.has(name))
}

pub fn runs_hg_mira(driver: &Parsed) -> bool {
    named_optimizers(driver)
        .next()
        .is_some_and(|(name, _)| name == "hg-mira")
}
