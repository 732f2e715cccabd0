//! The table of hypervolumes, with a reason for each figure that would surprise a reader.

use super::points::describe_scores;
use super::summary::Titled;
use super::table::{Cell, Name, Table};
use crate::analysis::study::{Set, Study};

/// A volume below this is shown as 0.00.
const MIN_SHOWN: f64 = 0.005;

struct Volumes {
    of_runs: Vec<f64>,
    joint: f64,
}

impl Volumes {
    fn of(study: &Study, method: usize, set: &Set) -> Self {
        let runs = study.distinct_runs(method, |subject| subject.frontier.clone());
        let of_runs = runs
            .into_iter()
            .map(|subject| study.hypervolume([subject].into_iter(), set))
            .collect();
        Self {
            of_runs,
            joint: study.hypervolume(study.of_method(method), set),
        }
    }

    fn is_joint_below_mean(&self) -> bool {
        // The margin is for the rounding of a mean of equal volumes.
        self.joint < (1.0 - 1e-9) * self.of_runs.iter().sum::<f64>() / self.of_runs.len() as f64
    }
}

/// Why the frontier of all of a method's runs shows a volume of 0.00.
fn explain_zero(study: &Study, method: usize, set: &Set, joint: f64) -> String {
    let metrics = study.metrics();
    let reference = study.metrics().gains(&set.reference);
    let gains = study.gains(&study.joint_frontier(study.of_method(method)), set);
    let is_unbeaten =
        |&metric: &usize| gains.iter().all(|point| point[metric] <= reference[metric]);
    let unbeaten: Vec<String> = (0..metrics.len())
        .filter(is_unbeaten)
        .map(|metric| metrics.title(metric))
        .collect();
    let reason = match unbeaten[..] {
        _ if joint > 0.0 => format!("its gains multiply to less than {MIN_SHOWN}"),
        [] => "no point of its frontier beats the reference on all metrics at once".to_owned(),
        _ => format!(
            "no point of its frontier beats the reference on {}",
            unbeaten.join(" or ")
        ),
    };
    format!(
        "On {}, {} has 0.00 over all runs, since {reason}.",
        set.name, study.methods[method]
    )
}

pub fn table(study: &Study) -> Titled {
    let scale = study.volume_scale();
    let mut header = vec![Name::from("method"), Name::from("decodes")];
    header.extend(
        study
            .sets
            .iter()
            .flat_map(|set| ["mean", "all runs"].map(|kind| Name::from(kind).under(&set.name))),
    );
    let mut notes = vec![
        "A point's volume is the product of its gains over the reference, so a loss on one metric \
         leaves it none, whatever it gains on the others."
            .to_owned(),
    ];
    let mut rows = Vec::new();
    let mut is_below_mean = false;
    for (method, name) in study.methods.iter().enumerate() {
        let decodes = study
            .of_method(method)
            .map(|subject| subject.run.manifest.passes().round() as usize)
            .sum();
        let mut cells = vec![name.into(), Cell::Count(decodes)];
        for set in &study.sets {
            let volumes = Volumes::of(study, method, set);
            cells.extend([
                Cell::mean(&volumes.of_runs, scale),
                Cell::Number {
                    value: volumes.joint,
                    scale,
                    decimals: 2,
                },
            ]);
            notes.extend(
                (scale * volumes.joint < MIN_SHOWN)
                    .then(|| explain_zero(study, method, set, volumes.joint)),
            );
            is_below_mean |= volumes.is_joint_below_mean();
        }
        rows.push(cells);
    }
    if is_below_mean {
        notes.push(
            "The frontier of all runs is chosen on the development set. It lies below the mean on \
             a test set where points that it left out do better."
                .to_owned(),
        );
    }
    let describe = |set: &Set| {
        format!(
            "{} {}",
            set.name,
            describe_scores(study.metrics(), &set.reference)
        )
    };
    let references: Vec<String> = study.sets.iter().map(describe).collect();
    notes.insert(0, format!("Reference: {}.", references.join("; ")));
    let title = format!("Hypervolume (reference: {})", study.reference_name());
    Titled::new(
        "hypervolume",
        title,
        notes
            .into_iter()
            .fold(Table::named(header, rows), Table::note),
    )
}
