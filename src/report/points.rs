//! A run's decodes, for programs and for people.

use super::table::{Cell, Table};
use crate::run::{Run, results};
use serde_json::{Value, json};

/// The keys are a stable interface: add to them, but never rename or remove one.
pub fn json(run: &Run, selected: Option<usize>) -> Value {
    let frontier = run.frontier();
    let point = |(iteration, decode): (usize, &crate::run::Decode)| {
        json!({
            "iteration": iteration,
            "scores": decode.scores,
            "pareto": frontier.contains(&iteration),
            "selected": selected == Some(iteration),
            "length_ratio": decode.length_ratio,
            "origin": decode.origin.to_string(),
            "decoder_seconds": decode.seconds.decoder,
            "pmo_seconds": decode.seconds.pmo,
        })
    };
    let points: Vec<Value> = run.decodes().iter().enumerate().map(point).collect();
    json!({ "metrics": run.metrics().names(), "signatures": run.manifest.signatures, "points": points })
}

/// The start, and then the frontier from the best on the first metric down; or with `all`, every decode in turn.
pub fn table(run: &Run, selected: Option<usize>, all: bool) -> Table {
    let (frontier, gains) = (run.frontier(), run.gains());
    let mut shown: Vec<usize> =
        (0..gains.len()).filter(|&at| all || at == 0 || frontier.contains(&at) || selected == Some(at)).collect();
    if !all {
        shown.sort_by(|&a, &b| (b == 0).cmp(&(a == 0)).then(gains[b][0].total_cmp(&gains[a][0])));
    }
    let row = |iteration: usize| {
        let decode = &run.decodes()[iteration];
        let file = Some(results::frontier_file(run, iteration))
            .filter(|file| frontier.contains(&iteration) && run.folder.join(file).exists());
        let notes = [
            (iteration == 0, "start"),
            (frontier.contains(&iteration), "pareto"),
            (selected == Some(iteration), "selected"),
        ];
        let notes: Vec<&str> = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
        let rest = [
            Cell::plain(decode.length_ratio, 3),
            notes.join(", ").into(),
            file.map(|file| file.display().to_string()).unwrap_or_default().into(),
        ];
        [Cell::Count(iteration)]
            .into_iter()
            .chain(Cell::of_metrics(run.metrics(), &decode.scores))
            .chain(rest)
            .collect()
    };
    let names = run.metrics().names().iter().map(String::as_str);
    let header: Vec<&str> = ["iteration"].into_iter().chain(names).chain(["length", "note", "file"]).collect();
    Table::new(&header, shown.into_iter().map(row).collect())
}
