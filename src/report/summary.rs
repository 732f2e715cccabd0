//! The tables of a report. Points are always chosen on the development set.

use super::study::{Study, Subject};
use super::table::{Cell, PAIRED_HEADER, Table, paired_cells};
use crate::compare::significance;
use crate::objective::pareto;
use crate::run::results::describe_scores;
use crate::search::Selection;

pub struct Titled {
    /// Of its files, and its key in JSON.
    pub name: &'static str,
    pub title: String,
    pub table: Table,
}

/// The sets that results are reported on: `false` is development, `true` is test.
fn sets(study: &Study) -> Vec<(bool, &'static str)> {
    [(false, "dev"), (true, "test")].into_iter().filter(|&(on_test, _)| !on_test || study.has_test()).collect()
}

fn scores(study: &Study) -> Titled {
    let metrics = study.metrics();
    let mut header = vec!["method".to_owned(), "point".to_owned(), "runs".to_owned()];
    for (_, set) in sets(study) {
        header.extend(metrics.names().iter().map(|name| format!("{set} {name}")));
    }
    let row = |method: usize, best_on: Option<usize>| {
        let choose = |subject: &Subject| {
            best_on
                .and_then(|position| Selection::best(metrics.only(position)).choose(&subject.run.gains()).ok())
                .unwrap_or(subject.selected)
        };
        let point = best_on.map_or("selected".to_owned(), |position| format!("best {}", metrics.names()[position]));
        let mut cells =
            vec![(&study.methods[method]).into(), point.into(), Cell::Count(study.of_method(method).count())];
        for ((on_test, _), position) in
            sets(study).into_iter().flat_map(|set| (0..metrics.len()).map(move |position| (set, position)))
        {
            let values: Vec<f64> = study
                .of_method(method)
                .map(|subject| subject.output(choose(subject), on_test).scores[position])
                .collect();
            cells.push(Cell::mean(&values, metrics.display_scale(position)));
        }
        cells
    };
    let choices = || [None].into_iter().chain((0..metrics.len()).filter(|_| metrics.len() > 1).map(Some));
    let rows = (0..study.methods.len())
        .flat_map(|method| choices().map(move |best_on| (method, best_on)))
        .map(|(method, best_on)| row(method, best_on));
    Titled {
        name: "scores",
        title: "Scores: mean ± standard deviation over runs".to_owned(),
        table: Table::new(&header, rows.collect()),
    }
}

fn hypervolumes(study: &Study) -> Titled {
    let cell = |value| Cell::Number { value, scale: study.volume_scale(), decimals: 2 };
    let mut header = vec!["method".to_owned(), "decodes".to_owned()];
    header
        .extend(sets(study).into_iter().flat_map(|(_, set)| ["mean", "all runs"].map(|kind| format!("{set} {kind}"))));
    let row = |method: usize| {
        let mut cells = vec![
            (&study.methods[method]).into(),
            Cell::Count(study.of_method(method).map(|subject| subject.run.manifest.passes().round() as usize).sum()),
        ];
        for (on_test, _) in sets(study) {
            let each: Vec<f64> =
                study.of_method(method).map(|subject| study.hypervolume([subject].into_iter(), on_test)).collect();
            let joint = study.hypervolume(study.of_method(method), on_test);
            cells.extend([Cell::mean(&each, study.volume_scale()), cell(joint)]);
        }
        cells
    };
    let on_test = study
        .test_reference
        .iter()
        .map(|scores| format!("; test {}", describe_scores(study.metrics(), scores)))
        .collect::<String>();
    let kind = study.reference_name();
    let title =
        format!("Hypervolume (reference: {kind}, dev {}{on_test})", describe_scores(study.metrics(), &study.reference));
    Titled { name: "hypervolume", title, table: Table::new(&header, (0..study.methods.len()).map(row).collect()) }
}

fn coverage(study: &Study) -> Titled {
    let frontier = |method: usize, on_test: bool| study.gains(&study.joint_frontier(study.of_method(method)), on_test);
    let pairs =
        (0..study.methods.len()).flat_map(|a| (0..study.methods.len()).filter(move |&b| b != a).map(move |b| (a, b)));
    let row = |(a, b): (usize, usize)| {
        let shares = sets(study)
            .into_iter()
            .map(|(on_test, _)| Cell::score(pareto::coverage(&frontier(a, on_test), &frontier(b, on_test))));
        [(&study.methods[a]).into(), (&study.methods[b]).into()].into_iter().chain(shares).collect()
    };
    let header: Vec<&str> =
        ["method", "other"].into_iter().chain(sets(study).into_iter().map(|(_, set)| set)).collect();
    Titled {
        name: "coverage",
        title: "Percentage of the other's frontier that a method dominates".to_owned(),
        table: Table::new(&header, pairs.map(row).collect()),
    }
}

fn paired_tests(study: &Study) -> Titled {
    let on_test = study.has_test();
    let outputs = |method: usize| {
        study.of_method(method).map(|subject| &subject.output(subject.selected, on_test).rows[..]).collect::<Vec<_>>()
    };
    let mut rows = Vec::new();
    for other in 1..study.methods.len() {
        let verdicts = significance::compare(
            study.metrics(),
            &outputs(0),
            &outputs(other),
            (significance::RESAMPLES, significance::SHUFFLES),
            study.seed,
        );
        for (position, (name, verdict)) in study.metrics().names().iter().zip(verdicts).enumerate() {
            let runs = Cell::Count(study.of_method(0).zip(study.of_method(other)).count());
            let names = vec![(&study.methods[0]).into(), (&study.methods[other]).into(), runs, name.into()];
            rows.push([names, paired_cells(study.metrics(), position, &verdict)].concat());
        }
    }
    let set = if on_test { "the test set" } else { "the development set, where tuned scores are optimistic" };
    let table = Table::new(&[&["method", "against", "runs", "metric"][..], &PAIRED_HEADER].concat(), rows);
    Titled { name: "tests", title: format!("Paired tests of the selected points, across runs, on {set}"), table }
}

fn decodes(study: &Study) -> Titled {
    let names = study.metrics().names();
    let mut header = ["method", "run", "iteration"].map(str::to_owned).to_vec();
    header.extend(sets(study).into_iter().flat_map(|(_, set)| names.iter().map(move |name| format!("{set} {name}"))));
    header.extend(["length", "origin", "note"].map(str::to_owned));
    let mut rows = Vec::new();
    for (subject, (iteration, decode)) in study
        .subjects
        .iter()
        .flat_map(|subject| subject.run.decodes().iter().enumerate().map(move |decode| (subject, decode)))
    {
        let mut cells =
            vec![(&study.methods[subject.method]).into(), Cell::Count(subject.number), Cell::Count(iteration)];
        cells.extend(Cell::of_metrics(study.metrics(), &decode.scores));
        let tested = |position: usize| {
            subject
                .test
                .get(&iteration)
                .map_or(Cell::Empty, |output| Cell::of_metric(study.metrics(), position, output.scores[position]))
        };
        cells.extend((0..names.len()).filter(|_| study.has_test()).map(tested));
        let note = if subject.selected == iteration {
            "selected"
        } else if subject.frontier.contains(&iteration) {
            "pareto"
        } else {
            ""
        };
        let origin = format!("{}{}", decode.origin, if decode.estimated { " (estimated)" } else { "" });
        cells.extend([Cell::plain(decode.length_ratio, 3), origin.into(), note.into()]);
        rows.push(cells);
    }
    Titled { name: "decodes", title: "Every decode".to_owned(), table: Table::new(&header, rows) }
}

fn cross_validation(study: &Study) -> Option<Titled> {
    let (measured, subject) = (study.cross_validation.as_ref()?, &study.subjects[0]);
    let mut named = vec![
        (study.reference_name().to_owned(), &subject.development[&0].scores),
        ("tuned, on the tuning list".to_owned(), &subject.development[&subject.selected].scores),
    ];
    named.extend(
        measured
            .cross_validated
            .iter()
            .map(|scores| (format!("expected on new text ({}-fold cross-validation)", measured.folds), scores)),
    );
    for (position, name) in study.metrics().names().iter().enumerate() {
        let gain = |scores: &&Vec<f64>| study.metrics().gain(position, scores[position]);
        let best = measured.oracle.iter().max_by(|a, b| gain(a).total_cmp(&gain(b)));
        named.extend(best.map(|scores| (format!("oracle for {name}"), scores)));
    }
    let rows = named
        .into_iter()
        .map(|(name, scores)| [name.into()].into_iter().chain(Cell::of_metrics(study.metrics(), scores)).collect());
    let header = [&["choice".to_owned()], study.metrics().names()].concat();
    Some(Titled {
        name: "outlook",
        title: "What to expect, and what the list could give at best".to_owned(),
        table: Table::new(&header, rows.collect()),
    })
}

/// The table of every decode comes last.
pub fn tables(study: &Study) -> Vec<Titled> {
    let mut tables = Vec::from_iter(cross_validation(study));
    if study.is_comparison {
        tables.extend([scores(study), hypervolumes(study)]);
    } else {
        let subject = &study.subjects[0];
        let table = super::points::table(&subject.run, Some(subject.selected), false);
        tables.push(Titled { name: "frontier", title: "The start and the frontier".to_owned(), table });
    }
    if study.methods.len() > 1 {
        tables.extend([coverage(study), paired_tests(study)]);
    }
    tables.push(decodes(study));
    tables
}
