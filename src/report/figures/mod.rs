//! This folder decides which charts a report has.

mod close_view;
mod correlation;
mod curves;
mod forecast;
mod frontier;
mod parts;

pub use parts::decode_key;

use super::chart::Plot;
use crate::analysis::Study;

/// A section holds the charts that the page shows under one heading.
pub struct FigureSection {
    pub title: &'static str,
    pub note: &'static str,
    pub plots: Vec<Plot>,
}

pub fn sections(study: &Study) -> Vec<FigureSection> {
    let learning_note = if study.is_comparison {
        "A line for each run."
    } else {
        ""
    };
    let mut sections = vec![
        FigureSection {
            title: "The curve",
            note: "",
            plots: forecast::plots(study),
        },
        FigureSection {
            title: "Frontier",
            note: "Filled marks are a method's Pareto-optimal points on the development set.",
            plots: frontier::plots(study),
        },
        FigureSection {
            title: "Learning",
            note: learning_note,
            plots: curves::learning_plots(study),
        },
        FigureSection {
            title: "Cost",
            note: "",
            plots: curves::cost_plots(study),
        },
        FigureSection {
            title: "How the metrics correlate",
            note: "",
            plots: correlation::plots(study),
        },
    ];
    sections.retain(|section| !section.plots.is_empty());
    sections
}
