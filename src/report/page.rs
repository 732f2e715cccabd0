//! The self-contained HTML page, and the data for its script.

use super::figures::{Section, key};
use super::plot::TEMPLATES;
use super::points::describe_expected;
use super::study::{Study, Subject};
use super::summary::Titled;
use crate::run::results::describe_scores;
use indexmap::IndexMap;
use minijinja::context;
use serde_json::{Map, Value, json};

/// Keeps the page small; those left out are the sentences whose scores differ least.
const MOST_SENTENCES: usize = 2000;

fn describe_decode(study: &Study, subject: &Subject, iteration: usize) -> Value {
    let (run, weights) = (&subject.run, &subject.weights[iteration]);
    let decode = &run.decodes()[iteration];
    let estimated = if decode.estimated { " (estimated)" } else { "" };
    let mut facts = vec![format!("dev{estimated}: {}", describe_scores(study.metrics(), &decode.scores))];
    facts.extend(describe_expected(run, iteration));
    facts.extend(study.test_sets().iter().filter_map(|set| {
        Some(format!("{}: {}", set.name, describe_scores(study.metrics(), subject.scores(iteration, set)?)))
    }));
    facts.push(format!("length {:.3}; {}", decode.length_ratio, decode.origin));
    facts
        .extend((!weights.sparse.is_empty()).then(|| format!("{} sparse weights are not shown", weights.sparse.len())));
    json!({
        "label": study.label(subject, iteration),
        "facts": facts,
        "weights": run.system.layout().short_names().into_iter().zip(&weights.dense).collect::<Vec<_>>(),
        "config": run.system.render_result(&weights.dense).unwrap_or_default(),
    })
}

/// For each sentence its distinct translations with their scores, and which one each point chose.
fn describe_sentences(study: &Study, points: &[(&Subject, usize)]) -> Vec<Value> {
    let describe = |sentence: usize| {
        let mut variants: IndexMap<&str, Vec<f64>> = IndexMap::new();
        let mut chosen = Vec::new();
        for &(subject, iteration) in points {
            let output = &subject.development[&iteration];
            let entry = variants.entry(&output.texts[sentence]);
            chosen.push(entry.index());
            entry.or_insert_with(|| {
                study
                    .metrics()
                    .sentence_scores(&output.rows[sentence])
                    .map(|score| (1e3 * score).round() / 10.0)
                    .collect()
            });
        }
        let difference = variants
            .values()
            .map(|scores| scores.iter().zip(&variants[0]).map(|(a, b)| (a - b).abs()).sum::<f64>())
            .fold(0.0, f64::max);
        let (source, reference) = (study.corpus.source(sentence), study.corpus.references[sentence].first());
        (
            difference,
            json!({ "line": sentence + 1, "source": source, "reference": reference, "variants": variants.iter().collect::<Vec<_>>(), "chosen": chosen }),
        )
    };
    let mut sentences: Vec<(f64, Value)> =
        (0..study.corpus.len()).map(describe).filter(|(difference, _)| *difference > 0.0).collect();
    sentences.sort_by(|a, b| b.0.total_cmp(&a.0));
    sentences.into_iter().take(MOST_SENTENCES).map(|(_, sentence)| sentence).collect()
}

fn script_data(study: &Study) -> String {
    let every = study
        .subjects
        .iter()
        .flat_map(|subject| (0..subject.run.decodes().len()).map(move |iteration| (subject, iteration)));
    let decodes: Map<String, Value> = every
        .map(|(subject, iteration)| (key(subject, iteration), describe_decode(study, subject, iteration)))
        .collect();
    let points: Vec<(&Subject, usize)> = study
        .subjects
        .iter()
        .flat_map(|subject| subject.development.keys().map(move |&iteration| (subject, iteration)))
        .collect();
    let first = &study.subjects[0];
    let rival = study
        .subjects
        .iter()
        .find(|subject| subject.method == 1)
        .map_or_else(|| key(first, 0), |subject| key(subject, subject.selected));
    let data = json!({
        "metrics": study.metrics().names(),
        "decodes": decodes,
        "points": points.iter().map(|&(subject, iteration)| key(subject, iteration)).collect::<Vec<_>>(),
        "initial": [rival, key(first, first.selected)],
        "sentences": describe_sentences(study, &points),
    });
    // No text can then close the script element.
    data.to_string().replace('<', "\\u003c")
}

pub fn render(study: &Study, sections: &[Section], tables: &[Titled]) -> String {
    let section = |section: &Section| {
        let plots: Vec<_> = section
            .plots
            .iter()
            .map(|plot| context! { name => plot.name.clone(), caption => plot.caption.clone(), svg => plot.svg() })
            .collect();
        context! { title => section.title, note => section.note, plots }
    };
    let table = |titled: &Titled| context! { name => titled.name, title => titled.title.clone(), rows => titled.table.texts(|_| None), numeric => titled.table.numeric() };
    let (run, decodes) = (
        &study.subjects[0].run,
        study.subjects.iter().map(|subject| subject.run.manifest.passes().round() as usize).sum::<usize>(),
    );
    let runs = if study.is_comparison { format!(" in {} runs", study.subjects.len()) } else { String::new() };
    let ending = match &run.manifest.stopped {
        _ if !study.is_finished => "; not finished".to_owned(),
        Some(reason) if !study.is_comparison => format!("; stopped: {reason}"),
        _ => String::new(),
    };
    let line = |line: &super::answer::Line| context! { label => line.label.clone(), text => line.text.clone() };
    let values = context! {
        title => study.title.clone(),
        summary => format!("{} development sentences, {decodes} decodes{runs}{ending}", study.corpus.len()),
        answer => super::Answer::of(study, std::path::Path::new("")).lines.iter().map(line).collect::<Vec<_>>(),
        signatures => run.manifest.signatures.clone(),
        sections => sections.iter().map(section).collect::<Vec<_>>(),
        tables => tables.iter().map(table).collect::<Vec<_>>(),
        data => script_data(study),
        style => include_str!("templates/page.css"),
        script => include_str!("templates/page.js"),
    };
    TEMPLATES.get_template("page.html").and_then(|template| template.render(values)).expect("a fixed template")
}
