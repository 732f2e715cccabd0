//! This file parses the feature column of an n-best line, in each of its three styles.

use super::dense_columns::DenseColumns;
use super::part::EntryValues;
use crate::data::features::Layout;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::limits;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub const SEPARATOR_HINT: &str = "if the hypothesis contains `|||`, escape `|` in the training \
                                  data and the source as Moses' tokeniser does";

#[derive(Clone, Copy, PartialEq)]
enum FeatureStyle {
    /// A label precedes each feature's values: `LM0= -1.5 TM0= -2 -3`, or `lm: -1.5 tm: -2 -3`.
    Labelled,
    /// The values have no names: `-1.5 -2 -3`.
    Bare,
    /// Each value has its own name, and zeros are left out: `lm=-1.5 tm_0=-2`.
    Assigned,
}

/// Returns the name in a word that labels a feature, such as `LM0=` or `lm:`.
pub fn label(word: &str) -> Option<&str> {
    word.strip_suffix(['=', ':'])
}

pub fn is_number(word: &str) -> bool {
    fast_float2::parse::<f32, _>(word).is_ok()
}

pub fn check_value(value: f32, feature: &str) -> Result<f32> {
    if value.abs() <= limits::FEATURE_MAGNITUDE {
        // Adding 0 turns -0 into 0.
        return Ok(value + 0.0);
    }
    refuse!(
        format!(
            "the feature `{}` has the value {value}, which is not a finite number below {:e}",
            excerpt(feature),
            limits::FEATURE_MAGNITUDE
        ),
        "mend the model behind it, for example by flooring zero probabilities"
    )
}

pub fn value(word: &str, feature: &str) -> Result<f32> {
    match fast_float2::parse(word) {
        Ok(value) => check_value(value, feature),
        Err(_) => {
            refuse!(
                format!(
                    "the feature `{}` has the value `{}`, which is not a number",
                    excerpt(feature),
                    excerpt(word)
                ),
                "check the program that wrote the list"
            )
        }
    }
}

fn not_features(word: &str) -> Error {
    Error::new(format!(
        "expected features in this column, found `{}`",
        excerpt(word)
    ))
    .remedy(format!(
        "write them as `lm= -3.2 tm= -1 -2`, as `lm=-3.2 tm=-1` or as numbers alone, in one style \
         throughout; {SEPARATOR_HINT}"
    ))
}

pub struct FeatureDialect {
    style: FeatureStyle,
    pub layout: Layout,
    /// This is true if a feature that a line does not name is 0, so that any line may bring new
    /// names.
    pub leaves_out_zeros: bool,
    /// This is true if the layout is the decoder's, and not just the first line's.
    layout_is_given: bool,
    spans: Vec<Range<usize>>,
    by_name: FxHashMap<String, usize>,
    columns: DenseColumns,
}

impl FeatureDialect {
    pub fn of(column: &str, known: Option<&Layout>) -> Result<Self> {
        let words: Vec<&str> = column.split_ascii_whitespace().collect();
        let style = match words.first() {
            Some(word) if label(word).is_some() => FeatureStyle::Labelled,
            Some(word) if is_number(word) => FeatureStyle::Bare,
            Some(word) if !word.contains('=') => return Err(not_features(word)),
            _ => FeatureStyle::Assigned,
        };
        let layout = match known {
            Some(layout) => layout.clone(),
            None => Self::infer_layout(&words, style),
        };
        crate::format::check_layout(&layout)?;
        let spans = layout.spans().map(|(_, span)| span).collect();
        let by_name = layout
            .groups
            .iter()
            .enumerate()
            .map(|(index, group)| (group.name.clone(), index))
            .collect();
        // Phrasal writes `name: value` for each feature that is not 0. Old versions of Moses also
        // end a label with a colon, but some of their labels precede several values.
        let is_pairs = words
            .chunks(2)
            .all(|pair| pair.len() == 2 && pair[0].ends_with(':') && is_number(pair[1]));
        let is_phrasal = is_pairs && known.is_none() && layout.width() == layout.groups.len();
        Ok(Self {
            style,
            leaves_out_zeros: style == FeatureStyle::Assigned || is_phrasal,
            layout_is_given: known.is_some(),
            columns: DenseColumns::of(&layout),
            layout,
            spans,
            by_name,
        })
    }

    /// Finds the dense features among the words of a line. A name with `_` and one value is sparse,
    /// and so is every name in the assigned style.
    fn infer_layout(words: &[&str], style: FeatureStyle) -> Layout {
        if style == FeatureStyle::Assigned {
            return Layout::default();
        }
        let mut widths: indexmap::IndexMap<&str, usize> = indexmap::IndexMap::new();
        for group in words.chunk_by(|_, next| label(next).is_none()) {
            let (name, width) = match (label(group[0]), style) {
                (None, _) => ("", group.len()),
                (Some(_), FeatureStyle::Bare) => ("", group.len().saturating_sub(2)),
                (Some(name), _)
                    if name.contains('_') && group.len() == 2 && group[0].ends_with('=') =>
                {
                    continue;
                }
                (Some(name), _) => (name, group.len() - 1),
            };
            *widths.entry(name).or_default() += width;
        }
        let mut layout = Layout::default();
        for (name, width) in widths {
            if width > 0 {
                layout.push(name, width);
            }
        }
        layout
    }

    /// Checks quickly, by its first word, that the column holds features at all.
    pub fn check_start(&self, column: &str) -> Result<()> {
        match (column.split_ascii_whitespace().next(), self.style) {
            (Some(word), FeatureStyle::Labelled) if label(word).is_none() => {
                Err(not_features(word))
            }
            (Some(word), FeatureStyle::Bare) if label(word).is_none() && !is_number(word) => {
                Err(not_features(word))
            }
            (Some(word), FeatureStyle::Assigned) if !word.contains('=') => Err(not_features(word)),
            (None, FeatureStyle::Labelled | FeatureStyle::Bare)
                if !self.spans.is_empty() && !self.leaves_out_zeros =>
            {
                Err(self
                    .mismatch("the line has no features".to_owned())
                    .remedy(SEPARATOR_HINT))
            }
            _ => Ok(()),
        }
    }

    pub fn parse(&self, column: &str, row: &mut EntryValues) -> Result<()> {
        self.check_start(column)?;
        row.dense.clear();
        match self.style {
            FeatureStyle::Labelled if self.parse_usual(column, &mut row.dense).is_some() => Ok(()),
            FeatureStyle::Labelled => self.parse_labelled(column, row),
            FeatureStyle::Bare => self.parse_bare(column, row),
            FeatureStyle::Assigned => self.parse_assigned(column, row),
        }
    }

    /// Parses the usual line quickly: it has dense features only, in the layout's order, and all
    /// are well formed. Returns `None` for any other line.
    fn parse_usual(&self, column: &str, dense: &mut Vec<f32>) -> Option<()> {
        let mut rest = column.as_bytes();
        for group in &self.layout.groups {
            rest = rest
                .strip_prefix(b" ")?
                .strip_prefix(group.name.as_bytes())?
                .strip_prefix(b"=")?;
            for _ in 0..group.width {
                rest = rest.strip_prefix(b" ")?;
                let (value, length) = fast_float2::parse_partial::<f32, _>(rest).ok()?;
                if value.abs() <= limits::FEATURE_MAGNITUDE {
                    // Adding 0 turns -0 into 0.
                    dense.push(value + 0.0);
                } else {
                    return None;
                }
                rest = &rest[length..];
            }
        }
        if rest.trim_ascii().is_empty() {
            Some(())
        } else {
            None
        }
    }

    fn parse_labelled(&self, column: &str, row: &mut EntryValues) -> Result<()> {
        row.dense
            .resize(self.spans.last().map_or(0, |span| span.end), 0.0);
        row.filled.clear();
        row.filled.resize(self.spans.len(), 0);
        let mut words = column.split_ascii_whitespace().peekable();
        while let Some(name) = words.next().and_then(label) {
            let mut values = std::iter::from_fn(|| words.next_if(|word| label(word).is_none()));
            if let Some(&group) = self.by_name.get(name) {
                for word in values {
                    let value = value(word, name)?;
                    let span = &self.spans[group];
                    if row.filled[group] < span.len() {
                        row.dense[span.start + row.filled[group]] = value;
                    }
                    row.filled[group] += 1;
                }
                continue;
            }
            match (values.next(), values.next()) {
                (None, _) if !name.contains('_') => {}
                (Some(word), None) if name.contains('_') || self.leaves_out_zeros => {
                    row.add_sparse(name, value(word, name)?)
                }
                _ => {
                    return Err(self.mismatch(format!(
                        "the line has a feature `{}` that is not expected",
                        excerpt(name)
                    )));
                }
            }
        }
        self.check_widths(&row.filled)
    }

    /// Checks that a line gave each dense feature its number of values.
    fn check_widths(&self, filled: &[usize]) -> Result<()> {
        for (group, &found) in self.layout.groups.iter().zip(filled) {
            if found == group.width || (found == 0 && self.leaves_out_zeros) {
                continue;
            }
            let name = &group.name;
            let problem = if found == 0 {
                format!("the feature `{name}` is missing")
            } else {
                format!(
                    "the feature `{name}` has {found} values, not {}",
                    group.width
                )
            };
            return Err(self.mismatch(problem));
        }
        Ok(())
    }

    fn parse_bare(&self, column: &str, row: &mut EntryValues) -> Result<()> {
        let mut words = column.split_ascii_whitespace();
        while let Some(word) = words.next() {
            match label(word) {
                Some(name) if name.contains('_') => {
                    row.add_sparse(name, value(words.next().unwrap_or_default(), name)?)
                }
                _ if !is_number(word) => return Err(not_features(word)),
                _ => {
                    let name = self
                        .columns
                        .names
                        .get(row.dense.len())
                        .map_or("unlabelled", String::as_str);
                    row.dense.push(value(word, name)?)
                }
            }
        }
        match row.dense.len() {
            found if found == self.layout.width() => Ok(()),
            found => Err(self.mismatch(format!(
                "the line has {found} unlabelled feature values, not {}",
                self.layout.width()
            ))),
        }
    }

    fn parse_assigned(&self, column: &str, row: &mut EntryValues) -> Result<()> {
        self.columns.reset(row);
        for word in column.split_ascii_whitespace() {
            let (name, number) = word.rsplit_once('=').ok_or_else(|| not_features(word))?;
            self.columns.assign(name, value(number, name)?, row);
        }
        Ok(())
    }

    /// Adds a score from another column than that of the features. It is stored as a sparse
    /// feature, since the layout has no place for it.
    pub fn add_appended(&self, name: &str, value: f32, row: &mut EntryValues) -> Result<()> {
        if self.columns.has(name) || self.by_name.contains_key(name) {
            refuse!(
                format!(
                    "`{}` is among the features and again after them",
                    excerpt(name)
                ),
                "give one of the two another name"
            );
        }
        row.add_sparse(name, value);
        Ok(())
    }

    fn mismatch(&self, problem: String) -> Error {
        let remedy = if self.layout_is_given {
            "every line needs the same dense features; check the decoder and its config, and that \
             no hypothesis contains `|||`"
        } else {
            "give every line the features of the first, or write them as `name=value`, where one \
             that is left out is 0"
        };
        Error::new(problem)
            .detail(format!(
                "expected the dense features {}",
                self.layout.describe()
            ))
            .remedy(remedy)
    }
}
