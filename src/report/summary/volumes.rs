//! This file makes the table `hypervolume`, and explains each number that would surprise a reader.

use crate::analysis::frontiers::Hypervolumes;
use crate::analysis::{EvaluationSet, Study};
use crate::report::describe;
use crate::report::table::{Cell, Mark, Name, Table, TitledTable};

/// A volume below this is shown as 0.00.
const MIN_SHOWN: f64 = 0.005;

const NOTE_ON_LOSSES: &str = "A point's volume is the product of its gains over the reference, so \
    a loss on one metric leaves it none, whatever it gains on the others.";
const NOTE_ON_JOINT_FRONTIER: &str = "The frontier of all runs is chosen on the development set. \
    It lies below the mean on a test set where points that it left out do better.";

pub fn table(study: &Study) -> TitledTable {
    let scale = study.volume_scale();
    let mut header = vec![Name::from("method"), Name::from("decodes")];
    for set in study.frontier_sets() {
        header.push(Name::from("mean").under(&set.name));
        header.push(Name::from("all runs").under(&set.name));
    }
    let mut table = Table::named(header, Vec::new());
    table.notes = vec![describe_references(study), NOTE_ON_LOSSES.to_owned()];
    let mut is_below_mean = false;
    for (method, name) in study.methods.iter().enumerate() {
        let runs = study.runs_of(method);
        let decodes = runs.iter().map(|studied| studied.decodes_spent()).sum();
        let mut cells = vec![name.into(), Cell::Count(decodes)];
        for set in study.frontier_sets() {
            let volumes = Hypervolumes::of(study, method, set);
            let is_estimated = study.has_estimated_frontier(method, set);
            let mean = Cell::mean(&volumes.of_runs, scale);
            let joint = Cell::scaled(volumes.joint, scale);
            cells.extend([mean, joint].map(|cell| cell.marked_if(is_estimated, Mark::Estimated)));
            if scale * volumes.joint < MIN_SHOWN {
                let reason = explain_zero(study, &volumes);
                let set = &set.name;
                let note = format!("On {set}, {name} has 0.00 over all runs, since {reason}.");
                table.notes.push(note);
            }
            is_below_mean |= volumes.is_joint_below_mean();
        }
        table.rows.push(cells);
    }
    if is_below_mean {
        table.notes.push(NOTE_ON_JOINT_FRONTIER.to_owned());
    }
    let title = format!("Hypervolume (reference: {})", study.reference_name());
    TitledTable::new("hypervolume", title, table.with_column_of_estimates())
}

fn describe_references(study: &Study) -> String {
    let describe_set = |set: &EvaluationSet| {
        let scores = describe::scores(study.metrics(), &set.reference_point);
        format!("{} {scores}", set.name)
    };
    let references: Vec<String> = study.frontier_sets().iter().map(describe_set).collect();
    format!("Reference: {}.", references.join("; "))
}

/// Says why the joint frontier of a method's runs shows a volume of 0.00.
fn explain_zero(study: &Study, volumes: &Hypervolumes) -> String {
    if volumes.joint > 0.0 {
        return format!("its gains multiply to less than {MIN_SHOWN}");
    }
    let unbeaten = volumes.unbeaten_metrics.iter();
    let titles: Vec<String> = unbeaten.map(|&at| study.metrics().title(at)).collect();
    let metrics = if titles.is_empty() {
        "all metrics at once".to_owned()
    } else {
        titles.join(" or ")
    };
    format!("no point of its frontier beats the reference on {metrics}")
}
