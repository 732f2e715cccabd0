//! The tables of a report. Points are always chosen on the development set.

use super::table::{Cell, Name, PAIRED_HEADER, Table, paired_cells};
use super::{results, volumes};
use crate::analysis::study::{Set, Study, Subject};
use crate::metric::Scores;
use crate::objective::pareto;
use crate::search::Selection;
use crate::stats::paired;
use std::fmt;

pub struct Titled {
    /// Of its files, and its key in JSON.
    pub name: &'static str,
    pub title: String,
    pub table: Table,
    /// For looking up, and not for a first reading.
    pub is_detail: bool,
}

impl Titled {
    pub(super) fn new(name: &'static str, title: impl Into<String>, table: Table) -> Self {
        Self {
            name,
            title: title.into(),
            table,
            is_detail: false,
        }
    }
}

impl fmt::Display for Titled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.title, self.table)
    }
}

/// These columns, and then one for each metric on each set.
fn header_with_scores(study: &Study, first: &[&str]) -> Vec<Name> {
    let scores = study
        .sets
        .iter()
        .flat_map(|set| Name::of_metrics(study.metrics()).map(|name| name.under(&set.name)));
    first.iter().map(Name::from).chain(scores).collect()
}

fn scores(study: &Study) -> Titled {
    let metrics = study.metrics();
    let row = |method: usize, best_on: Option<usize>| {
        let choose = |subject: &Subject| {
            best_on
                .and_then(|position| {
                    Selection::best(metrics.only(position))
                        .choose(&subject.run.gains())
                        .ok()
                })
                .unwrap_or(subject.selected)
        };
        let point = best_on.map_or("selected".into(), |position| {
            Name::new(
                format!("best {}", metrics.names()[position]),
                format!("best {}", metrics.title(position)),
            )
        });
        let runs = study.distinct_runs(method, |subject| vec![choose(subject)]);
        let mut cells = vec![
            (&study.methods[method]).into(),
            Cell::Named(point),
            Cell::Count(runs.len()),
        ];
        for (set, position) in study
            .sets
            .iter()
            .flat_map(|set| (0..metrics.len()).map(move |position| (set, position)))
        {
            let values: Vec<f64> = runs
                .iter()
                .map(|subject| subject.output(choose(subject), set).scores[position])
                .collect();
            cells.push(Cell::mean(&values, metrics.display_scale(position)));
        }
        cells
    };
    let choices = || {
        [None]
            .into_iter()
            .chain((0..metrics.len()).filter(|_| metrics.len() > 1).map(Some))
    };
    let rows = (0..study.methods.len())
        .flat_map(|method| choices().map(move |best_on| (method, best_on)))
        .map(|(method, best_on)| row(method, best_on));
    let table = Table::named(
        header_with_scores(study, &["method", "point", "runs"]),
        rows.collect(),
    );
    let title =
        "The selected point, and the best on each metric: mean ± standard deviation over runs";
    Titled {
        is_detail: metrics.len() == 1,
        ..Titled::new("scores", title, table)
    }
}

fn coverage(study: &Study) -> Titled {
    let frontier =
        |method: usize, set: &Set| study.gains(&study.joint_frontier(study.of_method(method)), set);
    let pairs = (0..study.methods.len()).flat_map(|a| {
        (0..study.methods.len())
            .filter(move |&b| b != a)
            .map(move |b| (a, b))
    });
    let row = |(a, b): (usize, usize)| {
        let shares = study
            .sets
            .iter()
            .map(|set| Cell::score(pareto::coverage(&frontier(a, set), &frontier(b, set))));
        [(&study.methods[a]).into(), (&study.methods[b]).into()]
            .into_iter()
            .chain(shares)
            .collect()
    };
    let header: Vec<&str> = ["method", "other"]
        .into_iter()
        .chain(study.sets.iter().map(|set| set.name.as_str()))
        .collect();
    let title = "Percentage of the other's frontier that a method dominates";
    Titled::new(
        "coverage",
        title,
        Table::new(&header, pairs.map(row).collect()),
    )
}

/// The first method against each other one, by two tests and with no correction.
fn uncorrected_tests(study: &Study) -> Titled {
    let set = study.test_sets().first().unwrap_or(study.development());
    let outputs = |method: usize| {
        study
            .distinct_results(method)
            .into_iter()
            .map(|subject| &subject.output(subject.selected, set).rows[..])
            .collect::<Vec<_>>()
    };
    let mut rows = Vec::new();
    for other in 1..study.methods.len() {
        let verdicts = paired::compare(
            study.metrics(),
            &set.groups,
            &outputs(0),
            &outputs(other),
            (paired::RESAMPLES, paired::SHUFFLES),
            study.seed,
        );
        for (position, (name, verdict)) in
            Name::of_metrics(study.metrics()).zip(verdicts).enumerate()
        {
            let runs = Cell::Count(outputs(0).len().min(outputs(other).len()));
            let names = vec![
                (&study.methods[0]).into(),
                (&study.methods[other]).into(),
                runs,
                Cell::Named(name),
            ];
            rows.push([names, paired_cells(study.metrics(), position, &verdict)].concat());
        }
    }
    let table = Table::new(
        &[&["method", "against", "runs", "metric"][..], &PAIRED_HEADER].concat(),
        rows,
    );
    let title = format!(
        "The first method against the others on {}, by two tests with no correction",
        set.name
    );
    Titled {
        is_detail: true,
        ..Titled::new("tests", title, table)
    }
}

fn decodes(study: &Study) -> Titled {
    let mut header = header_with_scores(study, &["method", "run", "iteration"]);
    header.extend(["length", "origin", "note"].map(Name::from));
    let mut rows = Vec::new();
    for (subject, (iteration, decode)) in study.subjects.iter().flat_map(|subject| {
        subject
            .run
            .decodes()
            .iter()
            .enumerate()
            .map(move |decode| (subject, decode))
    }) {
        let mut cells = vec![
            (&study.methods[subject.method]).into(),
            Cell::Count(subject.number),
            Cell::Count(iteration),
        ];
        for set in &study.sets {
            let scores = subject
                .scores(iteration, set)
                .map(|scores| Cell::of_metrics(study.metrics(), scores));
            cells.extend(scores.unwrap_or_else(|| vec![Cell::Empty; study.metrics().len()]));
        }
        let note = if subject.selected == iteration {
            "selected"
        } else if subject.frontier.contains(&iteration) {
            "pareto"
        } else {
            ""
        };
        let origin = format!(
            "{}{}",
            decode.origin,
            if decode.estimated { " (estimated)" } else { "" }
        );
        cells.extend([
            Cell::plain(decode.length_ratio, 3),
            origin.into(),
            note.into(),
        ]);
        rows.push(cells);
    }
    Titled {
        is_detail: true,
        ..Titled::new("decodes", "Every decode", Table::named(header, rows))
    }
}

/// A reranker's result, between its start and the most that its list could give.
fn oracle(study: &Study) -> Option<Titled> {
    if study.oracle().is_empty() {
        return None;
    }
    let subject = &study.subjects[0];
    let mut named = vec![
        (
            Name::from(study.reference_name()),
            &subject.development[&0].scores,
        ),
        (
            Name::from("tuned, on the tuning list"),
            &subject.development[&subject.selected].scores,
        ),
    ];
    if let Some(forecast) = &subject.run.manifest.forecast
        && let Some(expected) = forecast.of_point(subject.selected)
    {
        let label = format!(
            "expected on new text ({}-fold cross-validation)",
            forecast.folds
        );
        named.push((Name::from(&label), &expected.scores));
    }
    for (position, name) in study.metrics().names().iter().enumerate() {
        let gain = |scores: &&Scores| study.metrics().gain(position, scores[position]);
        let best = study
            .oracle()
            .iter()
            .max_by(|a, b| gain(a).total_cmp(&gain(b)));
        let oracle = Name::new(
            format!("oracle for {name}"),
            format!("oracle for {}", study.metrics().title(position)),
        );
        named.extend(best.map(|scores| (oracle, scores)));
    }
    let rows = named.into_iter().map(|(name, scores)| {
        [Cell::Named(name)]
            .into_iter()
            .chain(Cell::of_metrics(study.metrics(), scores))
            .collect()
    });
    let header = [Name::from("choice")]
        .into_iter()
        .chain(Name::of_metrics(study.metrics()))
        .collect();
    let title = "What to expect, and what the list could give at best";
    Some(Titled::new(
        "oracle",
        title,
        Table::named(header, rows.collect()),
    ))
}

/// The details come last, and the table of every decode last of all.
pub fn tables(study: &Study) -> Vec<Titled> {
    let mut tables = Vec::from_iter(
        [results::scores(study), results::pairs(study), oracle(study)]
            .into_iter()
            .flatten(),
    );
    if study.is_comparison {
        tables.extend([scores(study), volumes::table(study)]);
    } else {
        let subject = &study.subjects[0];
        let table = super::points::table(&subject.run, Some(subject.selected), false);
        tables.push(Titled::new("frontier", "The start and the frontier", table));
    }
    if study.methods.len() > 1 {
        tables.extend([coverage(study), uncorrected_tests(study)]);
    }
    tables.push(decodes(study));
    tables.sort_by_key(|titled| titled.is_detail);
    tables
}
