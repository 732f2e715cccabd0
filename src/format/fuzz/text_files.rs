//! These tests fuzz the readers of sentences, of the references' side files, and of formulas.

use super::harness::{accepted, fuzz};
use crate::metric::Formula;
use crate::text::corpus::Corpus;
use crate::util::error::InFile;
use crate::util::files;
use std::path::Path;

/// Nearly any text is a plain file, so a case counts as accepted only if it is an M2 file too.
fn check_sentences(path: &Path) -> bool {
    let paths = [path.to_owned()];
    if let Some(corpus) = accepted(Corpus::read(&paths, false), path) {
        assert!(
            corpus
                .references
                .iter()
                .flatten()
                .all(|text| !text.is_empty() && *text == crate::text::squeeze(text))
        );
        for input_type in [0, 1, 2, 5, 6] {
            let with_source = accepted(corpus.clone().with_source(path, input_type, path), path);
            assert!(
                with_source.map_or(matches!(input_type, 1 | 6), |corpus| corpus.sources.len()
                    == corpus.len())
            );
        }
        let translations = accepted(corpus.clone().read_translations(path, path), path);
        assert_eq!(translations.map(|lines| lines.len()), Some(corpus.len()));
    }
    let Some(corpus) = accepted(Corpus::read(&paths, true), path) else {
        return false;
    };
    for sentence in &corpus.annotations {
        let words = crate::text::word_count(&sentence.source);
        assert!(
            sentence
                .edits_by_annotator
                .values()
                .flatten()
                .all(|edit| edit.start <= edit.end && edit.end <= words)
        );
    }
    true
}

/// Reads the file as word alignments, as trees and as lemma weights, against made-up references
/// with as many lines as it has. It counts as accepted if any of the three readers takes it.
fn check_side_data(path: &Path) -> bool {
    use crate::text::side_files::{SideFiles, read_lemma_weights, read_reorderings, read_trees};
    let Ok(lines) = crate::text::corpus::read_lines(path).map(|lines| lines.len().clamp(1, 100))
    else {
        return false;
    };
    let references = vec![vec!["a b".to_owned()]; lines];
    let sources = vec!["w ".repeat(12); lines];
    let mut corpus = Corpus {
        references,
        sources,
        ..Corpus::default()
    };
    let names = [path.with_extension("")];
    let given = SideFiles {
        alignments: vec![path.to_owned()],
        ..SideFiles::default()
    };
    let reorderings = accepted(read_reorderings(&mut corpus, &names, &given), path);
    for reordering in reorderings.iter().flatten().flatten() {
        assert!((0..12).all(|rank| reordering.ranks.contains(&rank)));
        assert!(reordering.ranks.len() == 12);
    }
    let trees = accepted(read_trees(&corpus, &names), path);
    let weights = accepted(read_lemma_weights(path), path);
    assert!(
        weights
            .iter()
            .flatten()
            .all(|(_, weight)| weight.is_finite() && *weight >= 0.0)
    );
    reorderings.is_some() || trees.is_some() || weights.is_some()
}

#[test]
fn alignments_trees_and_lemma_weights() {
    let samples: [&[u8]; 3] = [
        b"0-0 2-1 1-2 11-3\n\n0-2=1-2 3=0\n",
        b"[root [subj [det [D the]][N dogs]] [V bark]]\n\n[Q <s> [X a b] </s>]\n",
        b"dog\t2.5\n\xc3\xa4\t0\n",
    ];
    fuzz("side.trees", &samples, check_side_data);
}

#[test]
fn sentence_files() {
    let samples: [&[u8]; 2] = [
        b"S a b c\nA 0 1|||R|||x||y z|||REQUIRED|||-NONE-|||0\n\
          A 3 3|||M|||-NONE-|||REQUIRED|||-NONE-|||1\n\nS d\te\n",
        b"S \xc3\xa4 b\nA -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0\n\nS\n\n\n",
    ];
    fuzz("sentences", &samples, check_sentences);
}

fn check_formula(path: &Path) -> bool {
    let parsed = files::read_text(path)
        .and_then(|text| Formula::parse(&text))
        .in_file(path);
    let Some(formula) = accepted(parsed, path) else {
        return false;
    };
    assert!(
        formula
            .value(&vec![2.0; formula.statistics])
            .is_none_or(f64::is_finite)
    );
    true
}

#[test]
fn formulas() {
    let samples: [&[u8]; 2] = [
        b"f1(hits, found, wanted) = 2 * hits / (found + wanted)",
        b"m(a,b)=max(exp(-a^2.5e0), min(log(b), 1)) - 3",
    ];
    fuzz("formula", &samples, check_formula);
}
