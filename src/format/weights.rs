//! These are the files of weights whose form Moses fixes: `name value` lines for sparse features,
//! `Name= value` lines for dense ones, and `init.opt`. They are read as Moses reads them. Users'
//! own files are read by `named_weights`.

use super::number::{finite, joined};
use crate::data::features::Layout;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::{files, limits};
use std::collections::BTreeMap;
use std::path::Path;

pub fn read_sparse(path: &Path) -> Result<BTreeMap<String, f64>> {
    let mut weights = BTreeMap::new();
    files::for_each_line(path, |_, line| {
        match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(()),
            [first, ..] if first.starts_with('#') => Ok(()),
            _ if weights.len() == limits::SPARSE_FEATURES => {
                refuse!(
                    format!(
                        "there are more sparse weights than the limit of {}",
                        limits::SPARSE_FEATURES
                    ),
                    "prune rare features"
                )
            }
            [name, value] => match weights.insert(name.to_owned(), finite(value)?) {
                None => Ok(()),
                Some(_) => refuse!(
                    format!("the weight `{}` is named twice", excerpt(name)),
                    "keep one of the lines"
                ),
            },
            _ => {
                refuse!(
                    format!("expected a name and a weight, found `{}`", excerpt(line)),
                    "write one `name value` pair on each line"
                )
            }
        }
    })?;
    Ok(weights)
}

pub fn render_sparse(weights: &BTreeMap<String, f64>) -> String {
    weights
        .iter()
        .map(|(name, weight)| format!("{name} {weight}\n"))
        .collect()
}

pub fn write_sparse(path: &Path, weights: &BTreeMap<String, f64>) -> Result<()> {
    files::write(path, render_sparse(weights))
}

/// Reads `Name= value` lines or, if the first line has no name, that line's numbers.
pub fn read_dense(path: &Path) -> Result<(Layout, Vec<f64>)> {
    let mut layout = Layout::default();
    let mut values = Vec::new();
    files::for_each_line(path, |_, line| {
        let mut words = line.split_ascii_whitespace().peekable();
        let name = words
            .next_if(|word| word.ends_with('='))
            .map(|label| &label[..label.len() - 1]);
        let numbers: Vec<f64> = words.map(finite).collect::<Result<_>>()?;
        match name {
            Some(_) if layout.groups.is_empty() && !values.is_empty() => {
                refuse!(
                    "this line has a feature name, but the first has none",
                    "write `Name= value` on every line"
                )
            }
            Some(name) => layout.push(name, numbers.len()),
            None if numbers.is_empty() || values.is_empty() && layout.groups.is_empty() => {}
            None if layout.groups.is_empty() => return Ok(()),
            None => refuse!("the line has no feature name", "write `Name= value`"),
        }
        values.extend(numbers);
        super::check_dense(
            name.unwrap_or_default(),
            values.len().max(layout.groups.len()),
        )
    })?;
    Ok((layout, values))
}

pub fn write_dense(path: &Path, layout: &Layout, weights: &[f64]) -> Result<()> {
    files::write_lines(
        path,
        layout.spans().flat_map(|(name, span)| {
            weights[span]
                .iter()
                .map(move |weight| format!("{name}= {weight}"))
        }),
    )
}

/// Moses' `init.opt` holds a starting point for MERT, and the ranges of its random points.
pub struct InitOpt {
    pub start: Vec<f64>,
    pub minima: Vec<f64>,
    pub maxima: Vec<f64>,
}

impl InitOpt {
    pub fn read(path: &Path, width: usize) -> Result<Self> {
        let mut numbers = Vec::new();
        let mut count = 0;
        files::for_each_line(path, |_, line| {
            for word in line.split_ascii_whitespace() {
                count += 1;
                let number = finite(word)?;
                if count <= 3 * width {
                    numbers.push(number);
                }
            }
            Ok(())
        })?;
        if count != 3 * width {
            return Err(Error::new(format!(
                "{count} numbers, where {width} weights need {}",
                3 * width
            ))
            .in_file(path)
            .remedy("give three lines: the starting weights, their minima and their maxima"));
        }
        let part = |index: usize| numbers[index * width..][..width].to_vec();
        Ok(Self {
            start: part(0),
            minima: part(1),
            maxima: part(2),
        })
    }

    pub fn render(&self) -> String {
        [&self.start, &self.minima, &self.maxima]
            .map(|values| joined(values) + "\n")
            .concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing::file_with;

    #[test]
    fn names_without_values_count_against_the_limit() {
        let file = file_with("A=\nB=\n".repeat(limits::DENSE_FEATURES));
        assert!(
            read_dense(file.path())
                .unwrap_err()
                .to_string()
                .contains("line 10001")
        );
    }

    #[test]
    fn named_and_bare_lines_do_not_mix() {
        for text in ["LM0=\n0.5\n", "0.5\nTM0= 0.2\n"] {
            assert!(
                read_dense(file_with(text).path())
                    .unwrap_err()
                    .to_string()
                    .contains("line 2"),
                "{text}"
            );
        }
    }
}
