//! This file makes the tables that support the report's answer. `results` has each system's scores
//! with their marks, and `pairs` has the paired tests.

use crate::analysis::{
    Analysis, ComparedSystem, EvaluationSet, Significance, Standing, Study, SystemRole,
};
use crate::report::table::{Cell, Mark, Name, Table, TitledTable};
use crate::stats::{PairedTest, SIGNIFICANCE_LEVEL};

pub(super) const NOTE_ON_LENGTH: &str = "Length: the output's length over the references'.";

/// Gives the table `results`, which a single run has only if it has a test set.
pub fn table(analysis: &Analysis) -> Option<TitledTable> {
    let study = &analysis.study;
    let standings = &analysis.standings;
    if !study.is_comparison && standings.by_set.is_empty() {
        return None;
    }
    let rows = (0..standings.systems.len()).map(|system| system_row(analysis, system));
    let mut table = Table::named(header(analysis), rows.collect()).with_column_of_estimates();
    table.meaning_of_significant = meaning_of_significant(analysis);
    table.notes.push(describe_sizes(study));
    table.notes.push(NOTE_ON_LENGTH.to_owned());
    if shows_decoded(study) {
        let note = "Decoded: the development sentences that a run translated, on average.";
        table.notes.push(note.to_owned());
    }
    if study.count_distinct_results() < study.runs.len() {
        let note = "Runs of a method that gave the same translations count once.";
        table.notes.push(note.to_owned());
    }
    if let Some(standing) = standings.by_set.first() {
        table.notes.push(describe_tests(analysis, standing));
        // Readers take the bold type of the best score for a finding, unless they are told.
        let mut cells = table.rows.iter().flatten();
        if study.is_comparison && !cells.any(|cell| cell.has(Mark::Significant)) {
            let note = format!("No system is {}.", table.meaning_of_significant);
            table.notes.push(note);
        }
    }
    let title = if study.is_comparison {
        "The selected points: mean ± standard deviation over runs"
    } else {
        "The frontier on held-out text"
    };
    Some(TitledTable::new("results", title, table))
}

pub fn meaning_of_significant(analysis: &Analysis) -> String {
    let standings = &analysis.standings;
    let against = &standings.systems[standings.marked_against()].name;
    format!("significantly better than {against}")
}

/// A comparison shows the cost of decoding, unless all of its runs rerank fixed lists.
pub fn shows_decoded(study: &Study) -> bool {
    study.is_comparison && study.runs.iter().any(|own| !own.run.system.is_fixed_list())
}

/// Lists the baselines that get a column of verdicts on each test set. Only a single run has such
/// columns.
fn baselines_with_verdicts(analysis: &Analysis) -> Vec<usize> {
    if analysis.study.is_comparison {
        return Vec::new();
    }
    let systems = &analysis.standings.systems;
    (0..systems.len())
        .filter(|&system| matches!(systems[system].role, SystemRole::Baseline(_)))
        .collect()
}

fn header(analysis: &Analysis) -> Vec<Name> {
    let study = &analysis.study;
    let mut header = vec![Name::from("system")];
    if study.is_comparison {
        header.push(Name::from("runs"));
    }
    if shows_decoded(study) {
        header.push(Name::new("decoded sentences", "decoded"));
    }
    for (position, set) in study.sets.iter().enumerate() {
        header
            .extend(Name::of_metrics(study.metrics_and_judges()).map(|name| name.under(&set.name)));
        if !set.is_test {
            header.push(Name::from("length").under(&set.name));
        }
        if analysis.standings.on_set(position).is_some() {
            for baseline in baselines_with_verdicts(analysis) {
                let name = &analysis.standings.systems[baseline].name;
                header.push(Name::from(format!("against {name}")).under(&set.name));
            }
        }
    }
    header
}

fn system_row(analysis: &Analysis, position: usize) -> Vec<Cell> {
    let study = &analysis.study;
    let system = &analysis.standings.systems[position];
    let mut cells = vec![system_name(analysis, position)];
    let [runs, decoded] = cost_cells(study, system);
    if study.is_comparison {
        cells.push(runs);
    }
    if shows_decoded(study) {
        cells.push(decoded);
    }
    for (set_position, set) in study.sets.iter().enumerate() {
        cells.extend(marked_scores(analysis, position, set_position));
        if !set.is_test {
            cells.push(length_cell(study, system));
        }
        let Some(standing) = analysis.standings.on_set(set_position) else {
            continue;
        };
        for baseline in baselines_with_verdicts(analysis) {
            if system.is_tuned() {
                cells.push(describe_verdicts(study, standing, position, baseline).into());
            } else {
                cells.push(Cell::Empty);
            }
        }
    }
    cells
}

/// Names the system at this position. People see a single run's point named for what it is.
fn system_name(analysis: &Analysis, position: usize) -> Cell {
    let study = &analysis.study;
    let system = &analysis.standings.systems[position];
    let label = match system.role {
        SystemRole::Point(iteration) => study.point_name(&study.runs[0], iteration),
        _ if analysis.standings.result == Some(position) => format!("{}, selected", system.name),
        _ => system.name.clone(),
    };
    Cell::Named(Name::new(&system.name, label))
}

/// Gives a system's length ratio on the development set, by which a diverged run is seen.
pub fn length_cell(study: &Study, system: &ComparedSystem) -> Cell {
    let mut ratios = Vec::new();
    for (studied, iteration) in system.points(study) {
        ratios.push(studied.run.decodes()[iteration].length_ratio);
    }
    let cell = match ratios[..] {
        [] => Cell::Empty,
        [only] if !study.is_comparison => Cell::plain(only, 3),
        _ => Cell::mean(&ratios, 1.0),
    };
    let is_estimated = system.is_estimated(study, study.development());
    cell.marked_if(is_estimated, Mark::Estimated)
}

/// Gives the scores of a system on a set, with all their marks. Both are given by their positions.
pub fn marked_scores(analysis: &Analysis, system: usize, set: usize) -> Vec<Cell> {
    let study = &analysis.study;
    let compared = &analysis.standings.systems[system];
    let is_estimated = compared.is_estimated(study, &study.sets[set]);
    let scores = score_cells(study, compared, &study.sets[set]);
    let mut cells = Vec::new();
    for (metric, mut cell) in scores.into_iter().enumerate() {
        if let Some(standing) = analysis.standings.on_set(set) {
            cell = with_marks(cell, analysis, standing, system, metric);
        }
        cells.push(cell.marked_if(is_estimated, Mark::Estimated));
    }
    Cell::mark_choosers(cells, &compared.choosers(study))
}

/// Gives the number of a method's distinct runs, and the sentences that a run decoded on average.
pub fn cost_cells(study: &Study, system: &ComparedSystem) -> [Cell; 2] {
    let SystemRole::Method(method) = system.role else {
        return [Cell::Empty, Cell::Empty];
    };
    [
        Cell::Count(study.distinct_results(method).len()),
        Cell::Count(study.mean_sentences_decoded(method)),
    ]
}

fn score_cells(study: &Study, system: &ComparedSystem, set: &EvaluationSet) -> Vec<Cell> {
    let metrics = study.metrics_and_judges();
    let outputs = system.outputs(study, set);
    if outputs.is_empty() {
        return vec![Cell::Empty; metrics.len()];
    }
    if !study.is_comparison {
        return Cell::of_metrics(metrics, &outputs[0].scores_with_judges());
    }
    let mean_of_metric = |metric: usize| {
        let scores: Vec<f64> = outputs
            .iter()
            .map(|output| output.scores_with_judges()[metric])
            .collect();
        Cell::mean(&scores, metrics.display_scale(metric))
    };
    (0..metrics.len()).map(mean_of_metric).collect()
}

fn with_marks(
    cell: Cell,
    analysis: &Analysis,
    standing: &Standing,
    system: usize,
    metric: usize,
) -> Cell {
    let standings = &analysis.standings;
    let significance = standing.significance(system, standings.marked_against(), metric);
    let cell = cell.marked_if(significance == Significance::Better, Mark::Significant);
    if !analysis.study.is_comparison {
        return cell;
    }
    if standing.is_best(system, metric) {
        return cell.marked(Mark::Best);
    }
    // With a baseline, the systems have not been tested against the best.
    let is_level = standings.baseline.is_none() && standing.lead(metric).level.contains(&system);
    cell.marked_if(is_level, Mark::Level)
}

/// Names the metrics on which a system differs significantly from a baseline.
fn describe_verdicts(study: &Study, standing: &Standing, system: usize, baseline: usize) -> String {
    let mut verdicts = Vec::new();
    for metric in 0..study.metrics_and_judges().len() {
        let title = study.metrics_and_judges().title(metric);
        match standing.significance(system, baseline, metric) {
            Significance::Better => verdicts.push(format!("better {title}")),
            Significance::Worse => verdicts.push(format!("worse {title}")),
            Significance::NotSignificant => {}
        }
    }
    if verdicts.is_empty() {
        "level".to_owned()
    } else {
        verdicts.join(", ")
    }
}

pub fn describe_sizes(study: &Study) -> String {
    let mut sizes = Vec::new();
    for set in &study.sets {
        let mut size = format!("{} {}", set.name, set.sentences);
        if set.groups.count() < set.sentences {
            size += &format!(" ({} without repeats)", set.groups.count());
        }
        sizes.push(size);
    }
    format!("Sentences: {}.", sizes.join(", "))
}

/// Says how the tests were made. Any standing will do, since every set has the same tests.
fn describe_tests(analysis: &Analysis, standing: &Standing) -> String {
    let resamples = standing.pairwise.resamples;
    let tests = standing.pairwise.count();
    let mut text = format!(
        "Paired bootstrap with {resamples} resamples, and Holm's correction for the {tests} tests \
         on a set"
    );
    if let Some(baseline) = analysis.standings.baseline {
        text += &format!(
            ", all against {}",
            analysis.standings.systems[baseline].name
        );
    }
    if !analysis.study.is_comparison {
        text += "; the selected point's are corrected among themselves";
    }
    text += &format!(". Significant means p < {SIGNIFICANCE_LEVEL}.");
    if !standing.pairwise.can_be_significant() {
        text += " With so many tests, none can reach that.";
    }
    text
}

/// Gives the table `pairs`, unless nothing was tested.
pub fn pairs(analysis: &Analysis) -> Option<TitledTable> {
    let standings = &analysis.standings.by_set;
    let mut rows = Vec::new();
    for standing in standings {
        for test in standing.pairwise.tests.iter().filter(|test| test.is_made()) {
            rows.push(test_row(analysis, standing, test));
        }
    }
    if rows.is_empty() {
        return None;
    }
    let mut header = Vec::from(["set", "system", "against", "metric"].map(Name::from));
    header.extend(["difference", "95% from", "95% to", "p"].map(Name::from));
    header.push(Name::for_programs("p uncorrected"));
    let mut table = Table::named(header, rows).with_column_of_estimates();
    table.notes = vec![
        describe_tests(analysis, &standings[0]),
        "The intervals are not corrected.".to_owned(),
    ];
    Some(TitledTable {
        is_detail: !analysis.study.is_comparison,
        ..TitledTable::new("pairs", "Paired tests", table)
    })
}

fn test_row(analysis: &Analysis, standing: &Standing, test: &PairedTest) -> Vec<Cell> {
    let metrics = analysis.study.metrics_and_judges();
    let systems = &analysis.standings.systems;
    let set = &analysis.study.sets[standing.set];
    let is_estimated = [test.pair.system, test.pair.against]
        .iter()
        .any(|&system| systems[system].is_estimated(&analysis.study, set));
    let difference = Cell::change(metrics, test.metric, test.difference);
    let mut p = Cell::P(test.p);
    if test.is_significant() {
        p = p.marked(Mark::Significant);
    }
    vec![
        Cell::from(&set.name),
        system_name(analysis, test.pair.system),
        system_name(analysis, test.pair.against),
        Cell::Named(Name::of_metric(metrics, test.metric)),
        difference.marked_if(is_estimated, Mark::Estimated),
        Cell::change(metrics, test.metric, test.interval[0]),
        Cell::change(metrics, test.metric, test.interval[1]),
        p,
        Cell::P(test.p_uncorrected),
    ]
}
