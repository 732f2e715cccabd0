//! Which charts a report has.

use super::close_view::{self, ORACLE};
use super::plot::{Axis, Mark, Plot, Point, Series, span};
use crate::analysis::study::{Set, Study, Subject};
use crate::metric::Scores;
use crate::objective::pareto;
use crate::run::Decode;

/// More would only blacken a scatter plot.
const MAX_SENTENCES_DRAWN: usize = 1500;

pub struct Section {
    pub title: &'static str,
    pub note: &'static str,
    pub plots: Vec<Plot>,
}

/// Names a decode for the page's script.
pub fn key(subject: &Subject, iteration: usize) -> String {
    format!("{}-{}-{iteration}", subject.method, subject.number)
}

/// Lets a reader of the page hold the point.
fn of_decode(study: &Study, subject: &Subject, iteration: usize, point: Point) -> Point {
    Point {
        decode: Some((key(subject, iteration), study.label(subject, iteration))),
        ..point
    }
}

fn metric_axis(study: &Study, position: usize, prefix: &str) -> Axis {
    let note = if study.metrics().lower_is_better(position) {
        " (lower is better)"
    } else {
        ""
    };
    Axis::new(format!("{prefix}{}{note}", study.metrics().title(position)))
}

fn metric_pairs(study: &Study) -> impl Iterator<Item = (usize, usize)> {
    let count = study.metrics().len();
    (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)))
}

fn shown(study: &Study, scores: &Scores, position: usize) -> f64 {
    study.metrics().display_scale(position) * scores[position]
}

/// The edge of what these points dominate in two of the metrics.
fn staircase(study: &Study, scores: &[&Scores], (a, b): (usize, usize)) -> Vec<(f64, f64)> {
    let gains: Vec<[f64; 2]> = scores
        .iter()
        .map(|scores| [a, b].map(|position| study.metrics().gain(position, scores[position])))
        .collect();
    let mut members = pareto::frontier(&gains);
    members.sort_by(|&first, &second| gains[first][0].total_cmp(&gains[second][0]));
    let corners: Vec<(f64, f64)> = members
        .into_iter()
        .map(|member| {
            (
                shown(study, scores[member], a),
                shown(study, scores[member], b),
            )
        })
        .collect();
    corners
        .first()
        .copied()
        .into_iter()
        .chain(
            corners
                .windows(2)
                .flat_map(|pair| [(pair[0].0, pair[1].1), pair[1]]),
        )
        .collect()
}

fn frontier_plot(study: &Study, (a, b): (usize, usize), set: &Set) -> Plot {
    let point =
        |scores: &Scores, mark| Point::new(shown(study, scores, a), shown(study, scores, b), mark);
    let of_method = |method: usize| {
        let frontier = study.joint_frontier(study.of_method(method));
        let mut points = Vec::new();
        for (subject, iteration) in study.of_method(method).flat_map(|subject| {
            (0..subject.run.decodes().len()).map(move |iteration| (subject, iteration))
        }) {
            let is_optimal = frontier
                .iter()
                .any(|&(other, at)| other.number == subject.number && at == iteration);
            let mark = if !study.is_comparison && iteration == subject.selected {
                Mark::Ringed
            } else if is_optimal {
                Mark::Solid
            } else {
                Mark::Hollow
            };
            let scores = subject.scores(iteration, set);
            points.extend(
                scores.map(|scores| of_decode(study, subject, iteration, point(scores, mark))),
            );
        }
        let scores: Vec<&Scores> = frontier
            .iter()
            .map(|&(subject, iteration)| &subject.output(iteration, set).scores)
            .collect();
        let name = if study.is_comparison {
            study.methods[method].clone()
        } else {
            "frontier".to_owned()
        };
        Series {
            name,
            style: method,
            line: staircase(study, &scores, (a, b)),
            points,
        }
    };
    let mut series: Vec<Series> = (0..study.methods.len()).map(of_method).collect();
    let name = study.reference_name();
    series.push(Series {
        name: name.to_owned(),
        points: vec![point(&set.reference, Mark::Cross)],
        ..Series::default()
    });
    series.extend(set.baselines.iter().zip(study.methods.len()..).map(
        |((name, output), style)| Series {
            name: name.clone(),
            style,
            line: Vec::new(),
            points: vec![point(&output.scores, Mark::Solid)],
        },
    ));
    if !set.is_test && !study.oracle().is_empty() {
        let subject = &study.subjects[0];
        let line = staircase(study, &Vec::from_iter(study.oracle()), (a, b));
        let points = line
            .iter()
            .step_by(2)
            .map(|&(x, y)| Point::new(x, y, Mark::Solid))
            .collect();
        series.push(Series {
            name: ORACLE.to_owned(),
            style: 1,
            line,
            points,
        });
        series.extend(
            subject
                .run
                .expected(subject.selected)
                .map(|expected| Series {
                    name: "cross-validated".to_owned(),
                    style: 2,
                    line: Vec::new(),
                    points: vec![point(&expected.scores, Mark::Solid)],
                }),
        );
    }
    let caption = if set.is_test {
        format!("Each run's development frontier, on {}", set.name)
    } else {
        "Every decode, on the development set".to_owned()
    };
    let [x, y] = [a, b].map(|position| metric_axis(study, position, &format!("{} ", set.name)));
    let meanings = vec![(Mark::Hollow, "other decodes"), (Mark::Ringed, "selected")];
    Plot {
        name: format!("frontier-{}-{}-{}", set.file_stem(), a + 1, b + 1),
        caption,
        x,
        y,
        series,
        meanings,
    }
}

/// A line for each run, over its decodes.
fn curves(
    study: &Study,
    name: &str,
    caption: &str,
    y: Axis,
    value: impl Fn(&Subject, usize) -> f64,
) -> Plot {
    // Iterations count from 0 everywhere, but a hypervolume is bought with a number of decodes.
    let by_cost = name == "hypervolume";
    let unit = if by_cost { "decodes" } else { "iteration" };
    let place = |subject: &Subject, at: usize| {
        if by_cost {
            subject.run.manifest.passes_until(at)
        } else {
            at as f64
        }
    };
    let of_run = |subject: &Subject| {
        let line: Vec<(f64, f64)> = (0..subject.run.decodes().len())
            .map(|iteration| (place(subject, iteration), value(subject, iteration)))
            .collect();
        let mark = |iteration: usize| {
            if iteration == subject.selected {
                Mark::Ringed
            } else {
                Mark::Hollow
            }
        };
        let marked = line
            .iter()
            .enumerate()
            .filter(|&(at, _)| at == subject.selected || study.subjects.len() <= 4);
        let points = marked
            .map(|(at, &(x, y))| of_decode(study, subject, at, Point::new(x, y, mark(at))))
            .collect();
        Series {
            name: if study.is_comparison {
                study.methods[subject.method].clone()
            } else {
                String::new()
            },
            style: subject.method,
            line,
            points,
        }
    };
    let x = Axis {
        whole_numbers: true,
        ..Axis::new(unit)
    };
    Plot {
        name: name.to_owned(),
        caption: caption.to_owned(),
        x,
        y,
        series: study.subjects.iter().map(of_run).collect(),
        meanings: vec![(Mark::Ringed, "selected")],
    }
}

fn time_plot(study: &Study) -> Plot {
    type Part = fn(&Decode) -> f64;
    let parts: [(&str, Part); 3] = [
        ("decoding", |d| d.seconds.decoder),
        ("fitting", |d| d.seconds.fitting),
        ("finding frontiers", |d| d.seconds.frontiers),
    ];
    let longest = study
        .subjects
        .iter()
        .map(|subject| subject.run.decodes().len())
        .max()
        .unwrap_or(0);
    let of_part = |(style, (name, part)): (usize, (&str, Part))| {
        let mean = |iteration: usize| {
            let decodes = study
                .subjects
                .iter()
                .filter_map(|subject| subject.run.decodes().get(iteration));
            let seconds: Vec<f64> = decodes
                .map(part)
                .filter(|&seconds| seconds > 1e-4)
                .collect();
            (!seconds.is_empty()).then(|| {
                (
                    iteration as f64,
                    crate::stats::paired::mean_and_deviation(&seconds).0.log10(),
                )
            })
        };
        Series {
            name: name.to_owned(),
            style,
            line: (0..longest).filter_map(mean).collect(),
            points: Vec::new(),
        }
    };
    let series: Vec<Series> = parts
        .into_iter()
        .enumerate()
        .map(of_part)
        .filter(|series| !series.line.is_empty())
        .collect();
    let range = span(
        series
            .iter()
            .flat_map(|series| &series.line)
            .map(|point| point.1),
    )
    .map(|(low, high)| (low.floor(), high.ceil()));
    let x = Axis {
        whole_numbers: true,
        ..Axis::new("iteration")
    };
    let y = Axis {
        logarithmic: true,
        range,
        ..Axis::new("seconds")
    };
    Plot {
        name: "time".to_owned(),
        caption: "Time of each step".to_owned(),
        x,
        y,
        series,
        ..Plot::default()
    }
}

fn correlation(pairs: &[(f64, f64)]) -> f64 {
    let mean = |term: &dyn Fn(&(f64, f64)) -> f64| {
        pairs.iter().map(term).sum::<f64>() / pairs.len() as f64
    };
    let x = mean(&|pair| pair.0);
    let y = mean(&|pair| pair.1);
    let deviations =
        (mean(&|pair| (pair.0 - x).powi(2)) * mean(&|pair| (pair.1 - y).powi(2))).sqrt();
    if deviations > 0.0 {
        mean(&|pair| (pair.0 - x) * (pair.1 - y)) / deviations
    } else {
        0.0
    }
}

fn correlation_plot(study: &Study, (a, b): (usize, usize)) -> Plot {
    let subject = &study.subjects[0];
    let scores = subject.development[&subject.selected]
        .rows
        .iter()
        .map(|row| study.metrics().sentence_scores(row).collect::<Scores>());
    let pairs: Vec<(f64, f64)> = scores
        .map(|scores: Scores| (shown(study, &scores, a), shown(study, &scores, b)))
        .collect();
    let points = pairs
        .iter()
        .step_by(pairs.len().div_ceil(MAX_SENTENCES_DRAWN))
        .map(|&(x, y)| Point::new(x, y, Mark::Faint))
        .collect();
    let [x, y] = [a, b].map(|position| metric_axis(study, position, "sentence "));
    let caption = format!(
        "Pearson's r = {:.2}, over the sentences of {}",
        correlation(&pairs),
        study.label(subject, subject.selected)
    );
    Plot {
        name: format!("correlation-{}-{}", a + 1, b + 1),
        caption,
        x,
        y,
        series: vec![Series {
            points,
            ..Series::default()
        }],
        ..Plot::default()
    }
}

pub fn all(study: &Study) -> Vec<Section> {
    let metrics = study.metrics();
    let views = study
        .sets
        .iter()
        .flat_map(|set| metric_pairs(study).map(move |pair| (pair, set)))
        .map(|(pair, set)| {
            let whole = frontier_plot(study, pair, set);
            let lower_is_better =
                [pair.0, pair.1].map(|position| metrics.lower_is_better(position));
            (close_view::of(&whole, lower_is_better), whole)
        });
    let views: Vec<((Plot, f64), Plot)> = views.collect();
    // All or none get a close view, so that each stands beside its whole.
    let has_two_places = |plot: &Plot| {
        plot.visible()
            .windows(2)
            .any(|pair| (pair[0].1.x, pair[0].1.y) != (pair[1].1.x, pair[1].1.y))
    };
    let squeezed = views
        .iter()
        .any(|((close, share), _)| *share < 0.25 && has_two_places(close));
    let frontiers = views
        .into_iter()
        .flat_map(|((close, _), whole)| [whole].into_iter().chain(squeezed.then_some(close)))
        .collect();

    let learning = |position: usize| {
        let caption = format!("{} of each decode", study.metrics().title(position));
        curves(
            study,
            &format!("learning-{}", position + 1),
            &caption,
            metric_axis(study, position, "dev "),
            |subject, at| shown(study, &subject.run.decodes()[at].scores, position),
        )
    };
    let reference = metrics.gains(&study.development().reference);
    let volume = |subject: &Subject, at: usize| {
        study.volume_scale() * pareto::hypervolume(&subject.run.gains()[..=at], &reference)
    };
    let mut progress: Vec<Plot> = (0..metrics.len()).map(learning).collect();
    progress.push(curves(
        study,
        "hypervolume",
        "Hypervolume of the decodes so far",
        Axis::new("hypervolume"),
        volume,
    ));
    progress.push(curves(
        study,
        "length",
        "Output length over reference length",
        Axis::new("length ratio"),
        |subject, at| subject.run.decodes()[at].length_ratio,
    ));
    let sizes = curves(
        study,
        "frontier-size",
        "Pareto-optimal hypotheses per sentence, in the pool",
        Axis::new("hypotheses"),
        |subject, at| subject.run.decodes()[at].frontier_size,
    );

    let sections = [
        Section {
            title: "Frontier",
            note: "Filled marks are a method's Pareto-optimal decodes on the development set.",
            plots: frontiers,
        },
        Section {
            title: "Learning",
            note: if study.is_comparison {
                "A line for each run."
            } else {
                ""
            },
            plots: progress,
        },
        Section {
            title: "Cost",
            note: "",
            plots: vec![sizes, time_plot(study)],
        },
        Section {
            title: "How the metrics correlate",
            note: "",
            plots: metric_pairs(study)
                .map(|pair| correlation_plot(study, pair))
                .collect(),
        },
    ];
    sections
        .into_iter()
        .filter(|section| !section.plots.is_empty())
        .collect()
}
