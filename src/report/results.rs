//! The tables behind the answer: each system's scores with their marks, and the paired tests.

use super::summary::Titled;
use super::table::{Cell, Mark, Name, Table};
use crate::analysis::standings::{Entrant, Kind, Standing, UNTUNED};
use crate::analysis::study::{Set, Study};
use crate::stats::pairwise::{Difference, LEVEL};

fn describe_sizes(study: &Study) -> String {
    let describe = |set: &Set| match set.groups.count() {
        units if units < set.sentences => {
            format!("{} {} ({units} without repeats)", set.name, set.sentences)
        }
        _ => format!("{} {}", set.name, set.sentences),
    };
    let sizes: Vec<String> = study.sets.iter().map(describe).collect();
    format!("Sentences: {}.", sizes.join(", "))
}

/// For a study that has standings.
fn describe_tests(study: &Study) -> String {
    let family = &study.standings.by_set[0].family;
    let resamples = family.resamples;
    let tests = family.differences.len();
    let own = if study.is_comparison {
        ""
    } else {
        "; the selected point's are corrected among themselves"
    };
    let limit = if family.can_be_significant() {
        ""
    } else {
        " With so many tests, none can reach that."
    };
    format!(
        "Paired bootstrap with {resamples} resamples, and Holm's correction for the {tests} tests \
         on a set{own}. Significant means p < {LEVEL}.{limit}"
    )
}

fn score_cell(study: &Study, entrant: usize, set: usize, metric: usize) -> Cell {
    let outputs = study.standings.entrants[entrant].outputs(study, &study.sets[set]);
    let scores: Vec<f64> = outputs.iter().map(|output| output.scores[metric]).collect();
    let cell = match scores[..] {
        [] => return Cell::Empty,
        [score] if !study.is_comparison => Cell::of_metric(study.metrics(), metric, score),
        _ => Cell::mean(&scores, study.metrics().display_scale(metric)),
    };
    let Some(standing) = study
        .standings
        .by_set
        .iter()
        .find(|standing| standing.set == set)
    else {
        return cell;
    };
    let cell = cell.marked_if(
        standing.is_significantly_better(study, entrant, UNTUNED, metric),
        Mark::Significant,
    );
    if !study.is_comparison {
        return cell;
    }
    let lead = standing.lead(study, metric);
    let is_best = standing.change(entrant, lead.best, metric) == 0.0;
    cell.marked_if(is_best, Mark::Best)
        .marked_if(!is_best && lead.level.contains(&entrant), Mark::Level)
}

/// The metrics on which a point differs significantly from a baseline.
fn against_baseline(study: &Study, standing: &Standing, entrant: usize, baseline: usize) -> Cell {
    if !study.standings.entrants[entrant].is_tuned() {
        return Cell::Empty;
    }
    let differing = (0..study.metrics().len())
        .filter(|&at| standing.test(entrant, baseline, at).is_significant());
    let describe = |metric: usize| {
        let is_better = standing.is_significantly_better(study, entrant, baseline, metric);
        format!(
            "{} {}",
            if is_better { "better" } else { "worse" },
            study.metrics().title(metric)
        )
    };
    let words: Vec<String> = differing.map(describe).collect();
    if words.is_empty() {
        "level".into()
    } else {
        words.join(", ").into()
    }
}

/// The distinct runs of the method, and the development sentences that a run had decoded, on
/// average.
fn cost(study: &Study, entrant: &Entrant) -> [Cell; 2] {
    let Kind::Method(method) = entrant.kind else {
        return [Cell::Empty, Cell::Empty];
    };
    let runs = study.of_method(method).count();
    let passes: f64 = study
        .of_method(method)
        .map(|subject| subject.run.manifest.passes())
        .sum();
    let decoded = (passes * study.corpus.len() as f64 / runs as f64).round() as usize;
    [
        Cell::Count(study.distinct_results(method).len()),
        Cell::Count(decoded),
    ]
}

/// `None` for a single run with no test set.
pub fn scores(study: &Study) -> Option<Titled> {
    let standings = &study.standings;
    let metrics = study.metrics();
    standings.by_set.first()?;
    let has_decoder = study
        .subjects
        .iter()
        .any(|subject| !subject.run.system.is_exhaustive());
    let costs = if study.is_comparison {
        1 + usize::from(has_decoder)
    } else {
        0
    };
    let is_baseline = |&at: &usize| {
        !study.is_comparison && matches!(standings.entrants[at].kind, Kind::Baseline(_))
    };
    let baselines: Vec<usize> = (0..standings.entrants.len()).filter(is_baseline).collect();
    let against = |set: usize| {
        let standing = standings
            .by_set
            .iter()
            .filter(move |standing| standing.set == set);
        standing.flat_map(|standing| baselines.iter().map(move |&baseline| (standing, baseline)))
    };

    let mut header = vec![Name::from("system")];
    header.extend(
        [
            Name::from("runs"),
            Name::new("decoded sentences", "decoded"),
        ]
        .into_iter()
        .take(costs),
    );
    for (at, Set { name, .. }) in study.sets.iter().enumerate() {
        let verdicts = against(at).map(|(_, baseline)| {
            Name::from(format!("against {}", standings.entrants[baseline].name))
        });
        header.extend(
            Name::of_metrics(metrics)
                .chain(verdicts)
                .map(|column| column.under(name)),
        );
    }
    let row = |(position, entrant): (usize, &Entrant)| {
        let note = if standings.result(study) == Some(position) {
            " (selected)"
        } else {
            ""
        };
        let mut cells = vec![Cell::Named(Name::new(
            &entrant.name,
            format!("{}{note}", entrant.name),
        ))];
        cells.extend(cost(study, entrant).into_iter().take(costs));
        for set in 0..study.sets.len() {
            cells.extend((0..metrics.len()).map(|metric| score_cell(study, position, set, metric)));
            cells.extend(
                against(set).map(|(standing, baseline)| {
                    against_baseline(study, standing, position, baseline)
                }),
            );
        }
        cells
    };
    let mut table = Table::named(
        header,
        standings.entrants.iter().enumerate().map(row).collect(),
    )
    .meaning(
        Mark::Significant,
        format!("significantly better than {}", study.untuned_name()),
    )
    .note(describe_sizes(study));
    if costs == 2 {
        table = table.note("Decoded: the development sentences that a run translated, on average.");
    }
    if study.count_distinct_results() < study.subjects.len() {
        table = table.note("Runs of a method that gave the same translations count once.");
    }
    let title = if study.is_comparison {
        "The selected points: mean ± standard deviation over runs"
    } else {
        "The frontier on held-out text"
    };
    Some(Titled::new(
        "results",
        title,
        table.note(describe_tests(study)),
    ))
}

/// `None` if nothing was tested.
pub fn pairs(study: &Study) -> Option<Titled> {
    let standings = &study.standings;
    let metrics = study.metrics();
    standings.by_set.first()?.family.differences.first()?;
    let row = |standing: &Standing, test: &Difference| {
        let names = [
            &study.sets[standing.set].name,
            &standings.entrants[test.system].name,
            &standings.entrants[test.against].name,
        ];
        let changes = [test.difference, test.interval[0], test.interval[1]];
        let mut cells = Vec::from(names.map(Cell::from));
        cells.push(Cell::Named(Name::of_metric(metrics, test.metric)));
        cells.extend(changes.map(|change| Cell::change(metrics, test.metric, change)));
        cells.extend([
            Cell::P(test.p).marked_if(test.is_significant(), Mark::Significant),
            Cell::P(test.p_uncorrected),
        ]);
        cells
    };
    let rows = standings.by_set.iter().flat_map(|standing| {
        standing
            .family
            .differences
            .iter()
            .map(|test| row(standing, test))
    });
    let shown = [
        "set",
        "system",
        "against",
        "metric",
        "difference",
        "95% from",
        "95% to",
        "p",
    ]
    .map(Name::from);
    let header = shown
        .into_iter()
        .chain([Name::for_programs("p uncorrected")])
        .collect();
    let table = Table::named(header, rows.collect())
        .note(describe_tests(study))
        .note("The intervals are not corrected.");
    Some(Titled {
        is_detail: !study.is_comparison,
        ..Titled::new("pairs", "Paired tests", table)
    })
}
