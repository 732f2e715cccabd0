//! This module computes METEOR (Denkowski and Lavie 2014). Its program aligns the words and gives
//! 23 statistics. The published formula scores their sums here, and is checked against the
//! program's own answers as statistics come in.

mod formula;
mod presets;

pub use formula::{MeteorFormula, STATISTICS};

use super::{Measure, Metric, MetricProtocol, Needs, Parameters, Segment, Supplied};
use crate::exec::process;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use formula::{CHUNKS, MODULES, is_perfect};
use presets::Preset;
use std::path::Path;

/// This is Meteor's name among the programs of metrics. It cannot clash with those that users
/// declare, which are in lower case.
pub const PROGRAM: &str = "METEOR";

struct Meteor {
    formula: MeteorFormula,
    /// The program gets these arguments after `-stdio`.
    arguments: Vec<String>,
    /// A sentence that matches its reference perfectly has one chunk. This is set if that chunk
    /// counts in the corpus total, as it does in Moses. Meteor's own program leaves it out.
    counts_perfect_chunks: bool,
}

/// Builds the command that runs Meteor's program, or returns `None` if the protocol is another
/// metric's.
pub fn program(jar: &Path, protocol: &MetricProtocol) -> Option<Supplied> {
    let MetricProtocol::Meteor { arguments, .. } = protocol else {
        return None;
    };
    // Meteor reads numbers and folds case by the locale.
    let java = "java -Xmx2G -Duser.language=en -Duser.country=US";
    let command = format!(
        "{java} -jar {} - - -stdio {}",
        process::quote_path(jar),
        process::join(arguments)
    );
    Some(Supplied {
        name: PROGRAM.to_owned(),
        command: Some(command),
    })
}

pub fn check_program(jar: Option<&Path>) -> Result<()> {
    match jar {
        None => {
            refuse!(
                "METEOR needs its official program",
                "name meteor-1.5.jar with --meteor JAR, or for --sctype with `--scconfig jar:JAR`"
            )
        }
        Some(jar) if !jar.is_file() => {
            refuse!(
                format!(
                    "there is no file {}, which is named as Meteor's jar",
                    jar.display()
                ),
                "check the path"
            )
        }
        Some(_) if process::find_on_path("java").is_none() => {
            refuse!(
                "METEOR needs Java, and there is no `java` on the PATH",
                "install it, or load its module"
            )
        }
        Some(_) => Ok(()),
    }
}

/// Parses a list such as `0.85/0.2/0.6/0.75`, whose length must be in the range `allowed`.
fn numbers(key: &str, typed: &str, allowed: std::ops::RangeInclusive<usize>) -> Result<Vec<f64>> {
    let number = |text: &str| {
        text.parse()
            .ok()
            .filter(|number| (0.0..=1e6).contains(number))
    };
    match typed.split('/').map(number).collect::<Option<Vec<f64>>>() {
        Some(numbers) if allowed.contains(&numbers.len()) => Ok(numbers),
        _ => {
            refuse!(
                "meteor's setting `{key}` cannot be `{typed}`",
                "give four numbers from 0 up, as in {key}=1/0.5/0.5/0.5; with fewer modules, a \
                 weight for each"
            )
        }
    }
}

pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    let language = parameters.text("lang", "en");
    let task = parameters.text("task", "default");
    let Preset {
        task,
        parameters: usual,
        mut weights,
    } = Preset::of(&language, &task)?;
    let normalisation = [
        ("lower", Some("-lower")),
        ("full", Some("-norm")),
        ("none", None),
    ];
    let mut arguments = Vec::new();
    if let Some(switch) = parameters.choice("norm", &normalisation)? {
        arguments.push(switch.to_owned());
    }
    arguments.extend(["-t", task, "-l", &language].map(str::to_owned));
    let mut list = |key: &'static str, switch: &str| {
        let typed = parameters.text(key, "default");
        if typed == "default" {
            return None;
        }
        arguments.extend([switch.to_owned(), typed.replace('/', " ")]);
        Some(typed)
    };
    let modules = list("modules", "-m");
    let typed_parameters = list("params", "-p");
    let typed_weights = list("weights", "-w");
    let known = |module: &str| ["exact", "stem", "synonym", "paraphrase"].contains(&module);
    if let Some(typed) =
        modules.filter(|typed| !typed.split('/').all(known) || typed.split('/').count() > MODULES)
    {
        refuse!(
            "meteor's modules cannot be `{typed}`",
            "choose among exact/stem/synonym/paraphrase, in that form"
        );
    }
    if let Some(typed) = typed_weights {
        weights = numbers("weights", &typed, 1..=MODULES)?;
    } else if typed_parameters.is_some() {
        // When the program is given parameters, it takes these weights in place of the task's.
        weights = Preset::of(&language, "adq")?.weights;
    }
    let values = match typed_parameters {
        Some(typed) => numbers("params", &typed, 4..=4)?,
        None => usual.to_vec(),
    };
    if values.iter().all(|&value| value == 0.0) || weights.iter().all(|&weight| weight == 0.0) {
        refuse!(
            "with these settings Meteor has no parameters or no weights for the language \
             `{language}`, and would score everything 0",
            "use the task `li` or `tune`, or give both the parameters and the weights"
        );
    }
    weights.resize(MODULES, 0.0);
    let weights = std::array::from_fn(|module| weights[module]);
    Ok(Box::new(Meteor {
        formula: MeteorFormula {
            alpha: values[0],
            beta: values[1],
            gamma: values[2],
            delta: values[3],
            weights,
        },
        arguments,
        counts_perfect_chunks: parameters.choice("sum", &[("meteor", false), ("moses", true)])?,
    }))
}

impl Metric for Meteor {
    fn width(&self) -> usize {
        STATISTICS
    }

    fn needs(&self) -> Needs {
        Needs::MeteorProgram
    }

    fn protocol(&self) -> MetricProtocol {
        MetricProtocol::Meteor {
            arguments: self.arguments.clone(),
            formula: self.formula,
        }
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(1)
    }

    fn token_limit(&self) -> Option<usize> {
        Some(limits::SEARCHED_TOKENS)
    }

    fn prepare<'a>(&'a self, _: &Segment<'a>) -> Measure<'a> {
        Box::new(|hypothesis, statistics| {
            statistics.copy_from_slice(hypothesis.supplied);
            if !self.counts_perfect_chunks && is_perfect(statistics) {
                statistics[CHUNKS] = 0.0;
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        self.formula.score(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The file's first line is a row of statistics. Each other line has settings, and the score
    /// that the real program gives that row under them.
    #[test]
    fn every_task_and_language_scores_as_in_the_real_program() {
        let (row, cases) = include_str!("../../../testdata/scores/meteor-settings.txt")
            .split_once('\n')
            .unwrap();
        let row: Vec<f64> = row
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        for (settings, expected) in cases.lines().map(|line| line.split_once(' ').unwrap()) {
            let metric = build(&mut Parameters::parse(settings.split(':')).unwrap());
            // Settings under which the real program scores everything 0 are refused, and count as 0
            // here.
            let score = metric.map_or(0.0, |metric| metric.corpus(&row));
            assert!(
                (score - expected.parse::<f64>().unwrap()).abs() < 1e-12,
                "{settings}: {score}"
            );
        }
    }
}
