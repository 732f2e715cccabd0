//! These options decide how translations are scored.

use super::values::{path, positive, set, set_some};
use crate::check;
use crate::format::nbest;
use crate::metric::{BUILT_IN, Formula, METEOR_PROGRAM, MetricSet, Scoring, Supplied};
use crate::run::{Settings, tokenizer_key};
use crate::text::Tokenizer;
use crate::text::external_tokenizer::MECABS;
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};
use crate::util::names::{Choice, suggest};
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Args, Default)]
#[command(next_help_heading = "Metrics")]
pub struct ScoringOptions {
    /// Metrics, with settings or as sums: `bleu,ribes:alpha=0.25`, `bleu,ter:case=lc:tok=none`,
    /// `bleu,0.75*bleu+0.25*ribes`
    #[arg(long, value_name = "LIST")]
    pub metrics: Option<String>,
    /// Use sacreBLEU's defaults, which raw text gets unasked: its tokeniser for BLEU, and no case
    /// for TER
    #[arg(long)]
    sacrebleu: bool,
    /// Ignore letter case
    #[arg(long, alias = "nocase")]
    lowercase: bool,
    /// Tokenise raw text, for every metric with no `tok` setting: none, space, 13a, intl, char, zh,
    /// ja-mecab, ko-mecab, or an external tokeniser [default: as the references call for]
    #[arg(long, value_name = "KIND")]
    tokenize: Option<String>,
    /// Join the subwords of hypotheses [default: as their marks show]
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = subword_kinds())]
    detokenize: Option<String>,
    /// A metric served by another program; then name it in --metrics
    #[arg(long, value_name = "NAME=COMMAND")]
    external: Vec<String>,
    /// For an external metric that gives additive statistics, the score of their sums:
    /// `f1(hits,found,wanted)=2*hits/(found+wanted)`
    #[arg(long, value_name = "FORMULA")]
    external_score: Vec<String>,
    /// Meteor's official program, for the metric `meteor`
    #[arg(long, value_name = "JAR", value_parser = path)]
    meteor: Option<PathBuf>,
    /// A tokeniser that is another program; then name it in --tokenize or a metric's `tok`
    #[arg(long, value_name = "NAME=COMMAND")]
    external_tokenizer: Vec<String>,
    /// How long an external metric or tokeniser may stay silent [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    external_timeout: Option<f64>,
    /// Go on although these checks would refuse; a refusal names its check, and a run records the
    /// waiver
    #[arg(
        long,
        value_name = "CHECK",
        value_delimiter = ',',
        help_heading = "Checks"
    )]
    waive: Vec<String>,
}

fn subword_kinds() -> PossibleValuesParser {
    PossibleValuesParser::new(Subwords::ALL.iter().map(|kind| kind.name()).chain(["none"]))
}

/// Lets `--metrics` name the metrics that come with a list.
pub fn declare_precomputed(list: &Path, scoring: &mut Scoring) -> Result<()> {
    // Only a regular file is inspected for metrics, since a pipe can be read only once.
    let listed = if list.is_file() {
        nbest::listed_metrics(list, &scoring.metrics_and_judges())?
    } else {
        Vec::new()
    };
    for name in listed {
        // A list's values are averaged over sentences, which would not give the corpus score that
        // the name of a built-in metric promises. So values under such a name are ignored.
        if BUILT_IN.iter().any(|entry| entry.name == name) {
            log::warn!(
                "the list's values of `{name}` are not used, since pmo computes that metric; \
                 rename them to use them"
            );
        } else if scoring
            .supplied
            .iter()
            .all(|declared| declared.name != name)
        {
            scoring.supplied.push(Supplied {
                name,
                command: None,
            });
        }
    }
    // If `--metrics` still names an unknown metric, the cause may be that the list is a pipe or is
    // malformed, so that its metrics were not found. The error should then say so.
    let Err(error) = MetricSet::new(scoring) else {
        return Ok(());
    };
    if !error.problem().starts_with("there is no metric") {
        return Ok(());
    }
    if !list.is_file() {
        return Err(error.or_remedy("a list can supply metrics only if it is a file, not a pipe"));
    }
    nbest::check_json_head(list)
}

/// Splits `NAME=COMMAND` into the name and the command.
fn parse_declaration<'a>(declaration: &'a str, kind: &str) -> Result<(&'a str, &'a str)> {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
    };
    match declaration.split_once('=') {
        Some((name, command)) if is_name(name) && !command.trim().is_empty() => Ok((name, command)),
        _ => refuse!(
            "`{declaration}` does not declare an external {kind}",
            "write NAME=COMMAND, with a name of letters, digits, `_` and `-`"
        ),
    }
}

/// Returns the name and the command of each `NAME=COMMAND`, as they were typed.
fn declared(declarations: &[String]) -> impl Iterator<Item = (&str, &str)> {
    declarations
        .iter()
        .filter_map(|declaration| declaration.split_once('='))
}

/// Has the program with this key run in the folder where its command was typed.
fn run_in_current_folder(settings: &mut Settings, key: String) -> Result<()> {
    let program = settings.programs.entry(key).or_default();
    program.folder = Some(std::env::current_dir()?);
    Ok(())
}

fn check_declared_once(declarations: &[String], option: &str) -> Result<()> {
    let mut commands = BTreeMap::new();
    for (name, command) in declared(declarations) {
        let earlier = commands.insert(name.to_lowercase(), command);
        if earlier.is_some_and(|earlier| earlier != command) {
            refuse!(
                "{option} gives `{name}` two commands",
                "keep one, or give each a name of its own"
            );
        }
    }
    Ok(())
}

impl ScoringOptions {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        for typed in &self.waive {
            settings
                .waived
                .insert(check::find_waivable(typed)?.to_owned());
        }
        check::waive(&settings.waived);
        check_declared_once(&self.external, "--external")?;
        check_declared_once(&self.external_tokenizer, "--external-tokenizer")?;
        set(&mut settings.scoring.metrics, &self.metrics);
        self.declare_tokenizers(settings)?;
        self.apply_text_settings(&mut settings.scoring)?;
        self.declare_metrics(settings)?;
        self.declare_formulas(&mut settings.scoring)?;
        set_some(&mut settings.scoring.meteor_jar, &self.meteor);
        set(&mut settings.external_timeout, &self.external_timeout);
        check::trust::note_typed(settings.program_commands(|key| self.declares(key)));
        Ok(())
    }

    fn declare_tokenizers(&self, settings: &mut Settings) -> Result<()> {
        for declaration in &self.external_tokenizer {
            let (name, command) = parse_declaration(declaration, "tokeniser")?;
            let name = name.to_lowercase();
            let is_built_in = Tokenizer::ALL.iter().any(|known| known.name() == name);
            if is_built_in || MECABS.contains(&name.as_str()) {
                refuse!(
                    "--external-tokenizer declares `{name}`, which is built in",
                    "give yours another name, as in my-{name}"
                );
            }
            run_in_current_folder(settings, tokenizer_key(&name))?;
            settings.scoring.tokenizers.insert(name, command.to_owned());
        }
        Ok(())
    }

    /// Applies the options that say how text is prepared for every metric.
    fn apply_text_settings(&self, scoring: &mut Scoring) -> Result<()> {
        let mut tokenizer = self.tokenize.as_deref().map(str::to_lowercase);
        if let Some(name) = &tokenizer
            && scoring.tokenizer_names().all(|known| known != name)
        {
            refuse!(
                "--tokenize cannot be `{name}`",
                format!(
                    "{} (--external-tokenizer adds one)",
                    suggest(name, scoring.tokenizer_names())
                )
            );
        }
        scoring.choice.has_typed_tokenizer |= tokenizer.is_some();
        scoring.choice.has_typed_subwords |= self.detokenize.is_some();
        if self.sacrebleu && !scoring.sacrebleu && tokenizer.is_none() {
            tokenizer = Some(Tokenizer::Mteval13a.name().to_owned());
        }
        scoring.sacrebleu |= self.sacrebleu;
        let by_metric = scoring.preparation_by_metric.iter_mut();
        for preparation in by_metric.chain([&mut scoring.preparation]) {
            preparation.lowercase |= self.lowercase;
            if let Some(name) = &tokenizer {
                preparation.set_tokenizer(name);
            }
            if let Some(typed) = &self.detokenize {
                // The word `none` names no kind, and so turns joining off.
                let mut kinds = Subwords::ALL.iter().copied();
                preparation.detokenize = kinds.find(|kind| kind.name().eq_ignore_ascii_case(typed));
            }
        }
        Ok(())
    }

    fn declare_metrics(&self, settings: &mut Settings) -> Result<()> {
        for declaration in &self.external {
            let (name, command) = parse_declaration(declaration, "metric")?;
            let metric = Supplied {
                name: name.to_lowercase(),
                command: Some(command.to_owned()),
            };
            if BUILT_IN.iter().any(|entry| entry.name == metric.name) {
                refuse!(
                    "--external declares `{name}`, which is a built-in metric",
                    "give yours another name, as in my-{name}"
                );
            }
            run_in_current_folder(settings, metric.name.clone())?;
            let supplied = &mut settings.scoring.supplied;
            supplied.retain(|other| other.name != metric.name);
            supplied.push(metric);
        }
        Ok(())
    }

    fn declare_formulas(&self, scoring: &mut Scoring) -> Result<()> {
        for typed in &self.external_score {
            let Formula { name, typed, .. } =
                Formula::parse(typed).map_err(|error| error.detail("in --external-score"))?;
            let is_its_program =
                |metric: &Supplied| metric.name == name && metric.command.is_some();
            if !scoring.supplied.iter().any(is_its_program) {
                refuse!(
                    "--external-score is for `{name}`, which is no external metric",
                    "declare its program with `--external {name}=COMMAND`"
                );
            }
            scoring.formulas.insert(name, typed);
        }
        Ok(())
    }

    pub fn names_subwords(&self) -> bool {
        self.detokenize.is_some()
    }

    /// Tells whether these options give the command of the program with this key in the settings.
    fn declares(&self, key: &str) -> bool {
        let is_metric = declared(&self.external).any(|(name, _)| name.to_lowercase() == key);
        let is_tokenizer = declared(&self.external_tokenizer)
            .any(|(name, _)| tokenizer_key(&name.to_lowercase()) == key);
        let is_meteor = self.meteor.is_some() && key == METEOR_PROGRAM;
        is_metric || is_tokenizer || is_meteor
    }

    /// Names the options that none of the metrics heeds. A script may declare more metrics than one
    /// call uses.
    pub fn warn_of_unused(&self, metrics: &MetricSet) {
        self.warn_of_unused_programs(metrics);
        self.warn_of_unused_tokenizing(metrics);
    }

    fn warn_of_unused_programs(&self, metrics: &MetricSet) {
        let supplied = metrics.supplied();
        let is_used = |name: &str| supplied.iter().any(|used| used.name == name);
        for (name, _) in declared(&self.external) {
            if !is_used(&name.to_lowercase()) {
                log::warn!(
                    "--external {name} has no effect until --metrics or --add-metric names it"
                );
            }
        }
        if self.meteor.is_some() && !is_used(METEOR_PROGRAM) {
            log::warn!("--meteor has no effect until --metrics or --add-metric names meteor");
        }
        let tokenizers = metrics.external_tokenizers();
        for (name, _) in declared(&self.external_tokenizer) {
            if !tokenizers.contains(name.to_lowercase().as_str()) {
                log::warn!(
                    "--external-tokenizer {name} has no effect until --tokenize or `tok` names it \
                     for a metric of words"
                );
            }
        }
        let has_external_metric = supplied.iter().any(|used| used.command.is_some());
        if self.external_timeout.is_some() && tokenizers.is_empty() && !has_external_metric {
            log::warn!("--external-timeout has no effect without an external metric");
        }
    }

    fn warn_of_unused_tokenizing(&self, metrics: &MetricSet) {
        let mut has_metric_of_words = false;
        for member in metrics.members() {
            if member.metric.compares_words() {
                has_metric_of_words = true;
            } else if member.name.contains(":tok=") && !member.name.contains(":tok=none") {
                log::warn!(
                    "`tok` has no effect on {}, which takes the text as it stands",
                    member.name
                );
            }
        }
        if let Some(name) = &self.tokenize
            && !name.eq_ignore_ascii_case(Tokenizer::None.name())
            && !has_metric_of_words
        {
            log::warn!(
                "--tokenize has no effect on these metrics, which take the text as it stands"
            );
        }
    }
}
