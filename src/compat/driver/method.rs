//! What the driver's options say about the metric and the optimiser.

use super::syntax::OwnOptions;
use crate::compat::getopt::{Parsed, Syntax};
use crate::compat::optimizer_options::{
    apply_to_mert, apply_to_mira, edges_per_word, extractor_syntax, kbmira_syntax, mert_syntax,
    names, pro_syntax, reads_graphs,
};
use crate::compat::scorer_type::ScorerType;
use crate::exec::process;
use crate::graph::DEFAULT_EDGES_PER_WORD;
use crate::optimizer::{MertSearch, Optimizer};
use crate::run::Settings;
use crate::search::{Method, ObjectiveKind, Strategy, WeightRange};
use crate::util::error::{Result, refuse};
use std::collections::{BTreeMap, HashMap};

/// The options that the driver would hand on to Moses' programs.
pub struct PassedOn {
    pub mert: Parsed,
    pub extractor: Parsed,
    pro: Parsed,
    mira: Parsed,
    runs_mira: bool,
}

/// The driver sets these itself.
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
            let context = |error: crate::util::error::Error| {
                error.detail(format!("in --{}", names.join(" or --")))
            };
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
        if mira.has("hgdir") || reads_graphs(&mira)? && !driver.has("hg-mira") {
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

    /// The edges that pruning leaves for each word, if the decoder is to write graphs.
    pub fn graph_edges(
        &self,
        driver: &Parsed,
        own: &OwnOptions,
        notices: &mut Vec<String>,
    ) -> Result<Option<usize>> {
        let for_mira = edges_per_word(&self.mira)?;
        if for_mira
            .zip(own.graphs.edges())
            .is_some_and(|(one, other)| one != other)
        {
            refuse!("--hg-prune and --hypergraph-edges differ", "keep one");
        }
        let wants_graphs = runs_hg_mira(driver) || own.graphs.are_wanted();
        if for_mira.is_some() && !wants_graphs {
            notices.push("--hg-prune has no effect without --hg-mira, as in Moses".to_owned());
        }
        Ok(wants_graphs.then(|| {
            own.graphs
                .edges()
                .or(for_mira)
                .unwrap_or(DEFAULT_EDGES_PER_WORD)
        }))
    }

    /// The options that can name the metric; of a repeated setting the last counts.
    fn scoring_sources(&self) -> impl DoubleEndedIterator<Item = &Parsed> {
        self.runs_mira
            .then_some(&self.mira)
            .into_iter()
            .chain([&self.extractor, &self.mert])
    }

    /// One setting serves every step, so all places that give it must agree.
    fn common(&self, name: &str) -> Result<Option<&str>> {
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

    /// The settings of every `--scconfig`, and those of the driver's own switches.
    fn scorer_config(&self, driver: &Parsed) -> Result<String> {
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
        let configs: Vec<String> = typed
            .map(str::to_owned)
            .chain(lengths.iter().map(|name| format!("reflen:{name}")))
            .chain(driver.has("nocase").then(|| "case:false".to_owned()))
            .collect();
        let mut settings = HashMap::new();
        for config in &configs {
            let last_of_each: BTreeMap<&str, &str> = config
                .split(',')
                .filter_map(|part| part.split_once(':'))
                .collect();
            for (key, value) in last_of_each {
                if let Some(other) = settings.insert(key, value).filter(|other| *other != value) {
                    refuse!(
                        "the metric's setting `{key}` is given both as {other} and as {value}",
                        "give it once, in --mertargs"
                    );
                }
            }
        }
        Ok(configs.join(","))
    }

    /// An option that only MERT has is a request for MERT: otherwise it would be ignored.
    fn mert_option(&self, driver: &Parsed, scorer: &ScorerType) -> Result<Option<&'static str>> {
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

/// `Name:lo..hi,lo..hi,Other:lo..hi`: each range goes to the next column of the last name.
fn ranges(driver: &Parsed) -> Result<Vec<WeightRange>> {
    let mut ranges = Vec::new();
    let mut columns_used = HashMap::<&str, usize>::new();
    for list in driver.all("range") {
        let mut feature = None;
        for part in list.split(',') {
            let (name, bounds) = part.rsplit_once([':', '=']).unzip();
            feature = name.or(feature);
            let Some(feature) = feature else {
                refuse!("--range {list} names no feature", "write it as in LM0:0..1")
            };
            let column = columns_used.entry(feature).or_default();
            ranges.push(WeightRange::parse(
                &format!("{feature}_{column}"),
                bounds.unwrap_or(part),
            )?);
            *column += 1;
        }
    }
    Ok(ranges)
}

/// The optimiser where none is named. A run that began with the ranking SVM goes on with it.
fn default_optimizer(own: &OwnOptions, stored: Option<&Method>) -> Optimizer {
    let began_with_svm = stored.is_some_and(|method| method.optimizer == Optimizer::Ranksvm);
    if began_with_svm || own.method.textbook {
        Optimizer::Ranksvm
    } else {
        Optimizer::Ensemble
    }
}

/// The first runs, as in Moses.
fn named_optimizers(driver: &Parsed) -> impl Iterator<Item = (&'static str, Optimizer)> {
    let family = [
        ("pairwise-ranked", Optimizer::Pro),
        ("pro-starting-point", Optimizer::Pro),
        ("batch-mira", Optimizer::Mira),
        ("hg-mira", Optimizer::Mira),
    ];
    family.into_iter().filter(|(name, _)| driver.has(name))
}

fn runs_hg_mira(driver: &Parsed) -> bool {
    named_optimizers(driver)
        .next()
        .is_some_and(|(name, _)| name == "hg-mira")
}

fn choose_optimizer(
    driver: &Parsed,
    own: &OwnOptions,
    wants_mert: bool,
    usual: Optimizer,
    notices: &mut Vec<String>,
) -> Result<Optimizer> {
    if driver.has("promix-training") || driver.has("promix-table") {
        refuse!(
            "--promix-training is not supported",
            "give each phrase table its own features in the config, and tune them with \
             --pairwise-ranked"
        );
    }
    let mut named = named_optimizers(driver);
    let Some((name, optimizer)) = named.next() else {
        let usual = if wants_mert || own.classic {
            Optimizer::Mert
        } else {
            usual
        };
        return Ok(own.method.optimizer.unwrap_or(usual));
    };
    if own.method.optimizer.is_some_and(|other| other != optimizer) {
        refuse!(
            "--{name} and --optimizer name different optimisers",
            "keep one"
        );
    }
    notices.extend(
        named.map(|(other, _)| format!("--{other} has no effect beside --{name}, as in Moses")),
    );
    Ok(optimizer)
}

fn apply_to_optimizers(
    driver: &Parsed,
    passed: &PassedOn,
    method: &mut Method,
    notices: &mut Vec<String>,
) -> Result<()> {
    let runs_mert = method.optimizer == Optimizer::Mert || method.drop_in.refine_with_mert;
    let options = &mut method.options.mert;
    options.restarts = driver
        .number("random-restarts", 0..=100_000)?
        .unwrap_or(options.restarts);
    options.random_directions = driver
        .number("number-of-random-directions", 0..=100_000)?
        .unwrap_or(0);
    options.search = if driver.has("random-directions") {
        MertSearch::RandomDirections
    } else {
        MertSearch::Axes
    };
    apply_to_mert(&passed.mert, options)?;
    apply_to_mira(&passed.mira, &mut method.options.mira)?;
    let seeds = [
        passed.mert.seed("rseed")?,
        passed.pro.seed("random-seed")?,
        passed.mira.seed("random-seed")?,
    ];
    method.seed = seeds.into_iter().flatten().last().unwrap_or(method.seed);
    method.drop_in.historic_starts = driver.has("historic-bests") && runs_mert;
    method.drop_in.window = driver
        .number("prev-aggregate-nbestlist", -1..=i64::MAX)?
        .and_then(|lists| usize::try_from(lists).ok());
    method.drop_in.interpolation = driver
        .number("historic-interpolation", 0.0..=1.0)?
        .filter(|&share| share > 0.0);
    method.ranges = ranges(driver)?;
    method.drop_in.ranges_for_starts_only = runs_mert && !passed.mert.has("positive");
    if let Some(list) = passed.mert.text("positive") {
        method.ranges.extend(names(list).map(|name| WeightRange {
            feature: name.to_owned(),
            low: 1e-6,
            high: 1e30,
        }));
    }
    if driver.has("range") && !method.drop_in.ranges_for_starts_only {
        notices.push("--range bounds the weights themselves here".to_owned());
    }
    if passed.mira.has("streaming-out") {
        notices.push(
            "--streaming-out has no effect here; `pmo kbmira` prints the weights after each \
             sentence"
                .to_owned(),
        );
    }
    let has_own_settings =
        |parsed: &Parsed| parsed.given.iter().any(|(name, _)| name != "random-seed");
    for (name, parsed, user) in [
        ("proargs", &passed.pro, Optimizer::Pro),
        ("batch-mira-args", &passed.mira, Optimizer::Mira),
    ] {
        if has_own_settings(parsed) && method.optimizer != user {
            notices.push(format!(
                "--{name} has no effect without its optimiser, as in Moses"
            ));
        }
    }
    Ok(())
}

/// Fills in the scoring and the method. Gives the scorer whose statistics go into `scores.dat`: the
/// one that is named, or else BLEU, which Moses' programs can read. There is none with `--metrics`.
pub fn apply(
    driver: &Parsed,
    passed: &PassedOn,
    own: &OwnOptions,
    stored: Option<&Method>,
    settings: &mut Settings,
    notices: &mut Vec<String>,
) -> Result<Option<ScorerType>> {
    let named = passed.common("sctype")?;
    let own_metrics = own.scoring.metrics.is_some();
    if named.is_some() && own_metrics {
        refuse!("both --sctype and --metrics name the metric", "keep one");
    }
    let mut scorer = ScorerType::new(named.unwrap_or("BLEU"), &passed.scorer_config(driver)?)?;
    scorer.factors = passed.extractor.text("factors").map(str::to_owned);
    scorer.filter = passed.extractor.text("filter").map(str::to_owned);
    settings
        .source
        .iter()
        .for_each(|source| scorer.assume_source(source));
    let mert_option = passed.mert_option(driver, &scorer)?;
    let method = &mut settings.method;
    method.strategy = own
        .method
        .implied_strategy()
        .or(stored.map(|stored| stored.strategy))
        .unwrap_or(Strategy::Paper);
    let usual = default_optimizer(own, stored);
    method.options.textbook = own.classic;
    // A sentence's own F-score of corrections says little, so M2 needs an optimiser of the corpus
    // score.
    method.optimizer = choose_optimizer(
        driver,
        own,
        mert_option.is_some() || scorer.name().contains("M2"),
        usual,
        notices,
    )?;
    method.drop_in.refine_with_mert =
        driver.has("pro-starting-point") && !driver.has("pairwise-ranked");
    match mert_option {
        Some(name) if method.optimizer == Optimizer::Mert && !own.classic => notices.push(format!(
            "--{name} belongs to MERT, so MERT is the optimiser"
        )),
        Some(name) if method.optimizer != Optimizer::Mert && !method.drop_in.refine_with_mert => {
            notices.push(format!("--{name} has no effect without MERT, as in Moses"))
        }
        _ => {}
    }
    apply_to_optimizers(driver, passed, method, notices)?;
    // Moses' hypergraph MIRA learns from the latest decode alone.
    if own.classic && runs_hg_mira(driver) && !driver.has("prev-aggregate-nbestlist") {
        method.drop_in.window = (method.strategy != Strategy::Online).then_some(0);
    }
    method.options.mert.smoothing = scorer.smoothing()?;
    method.preference = scorer.preference()?;
    if own.classic || !method.preference.is_empty() {
        method.objective = Some(ObjectiveKind::Linear);
    }
    let pads_bleu = method.optimizer == Optimizer::Pro && passed.pro.has("smooth-brevity-penalty");
    if own_metrics && (pads_bleu || scorer.has_metric_settings()) {
        refuse!(
            "Moses' metric settings do not reach the metrics of --metrics",
            "write them there, as in --metrics bleu:reflen=shortest,ribes"
        );
    }
    settings.scoring = scorer.scoring(pads_bleu)?;
    if named.is_none() && !own.classic {
        settings.scoring.metrics += ",ribes";
    }
    own.scoring.apply(settings)?;
    own.method.apply(&mut settings.method)?;
    own.method
        .check_used_by(|optimizer| optimizer == settings.method.optimizer)?;
    let whole_set_only = [
        "prev-aggregate-nbestlist",
        "historic-interpolation",
        "historic-bests",
        "pro-starting-point",
        "spe-symal",
        "skip-decoder",
    ];
    if let Some(name) = whole_set_only
        .iter()
        .find(|name| driver.has(name) && settings.method.strategy == Strategy::Online)
    {
        refuse!(
            "--{name} needs iterations over the whole set, and the online strategy decodes batches",
            "leave out one of the two"
        );
    }
    Ok((!own_metrics).then_some(scorer))
}
