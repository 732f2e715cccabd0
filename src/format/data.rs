//! Moses' `features.dat` and `scores.dat` hold a block of rows for each sentence, as text or as raw
//! floats.

use super::number::push_general;
use crate::data::matrix::SparseRows;
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::{files, limits};
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::io::{BufRead, Read};
use std::path::Path;

/// Sparse values smaller than this are not written.
const NEGLIGIBLE: f32 = 1e-5;

#[derive(Clone, Copy, PartialEq)]
pub enum DataKind {
    Features,
    Scores,
}

impl DataKind {
    /// Returns the word that opens or closes a block. `edge` is `BEGIN` or `END`.
    fn marker(self, binary: bool, edge: &str) -> String {
        let kind = match self {
            Self::Features => "FEATURES",
            Self::Scores => "SCORES",
        };
        let encoding = if binary { "BIN" } else { "TXT" };
        format!("{kind}_{encoding}_{edge}_0")
    }
}

/// A block holds one sentence's rows, one for each hypothesis.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DataBlock {
    pub id: usize,
    pub rows: usize,
    /// The dense values are stored one row after another.
    pub values: Vec<f32>,
    pub sparse: SparseRows,
}

impl DataBlock {
    pub fn row(&self, row: usize) -> &[f32] {
        let width = self.values.len() / self.rows;
        &self.values[row * width..][..width]
    }

    pub fn push(
        &mut self,
        values: impl IntoIterator<Item = f32>,
        sparse: impl IntoIterator<Item = (u32, f32)>,
    ) {
        self.values.extend(values);
        self.sparse.set(self.rows, sparse);
        self.rows += 1;
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct DataFile {
    pub width: usize,
    /// Each block's header ends with these words, which name the columns or the scorer.
    pub labels: Vec<String>,
    pub sparse_names: Vec<String>,
    pub blocks: Vec<DataBlock>,
}

/// This holds what the first line of a block says about that block.
struct BlockHeader {
    id: usize,
    rows: usize,
    width: usize,
    binary: bool,
}

struct DataReader {
    input: Box<dyn BufRead + Send>,
    kind: DataKind,
    line: Vec<u8>,
    number: usize,
    names: IndexSet<String, FxBuildHasher>,
}

fn damaged(problem: String) -> Error {
    Error::new(problem).remedy(
        "run the extractor again, and check the free disk space and the order of --ffile and \
         --scfile",
    )
}

impl DataReader {
    /// Reads the next line, and returns false at the end of the file.
    fn next_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        let mut limited = self.input.by_ref().take(limits::LINE_BYTES as u64);
        let length = limited.read_until(b'\n', &mut self.line)?;
        if length == limits::LINE_BYTES {
            return Err(damaged(format!(
                "the line is longer than the limit of {} MiB",
                limits::LINE_BYTES >> 20
            )));
        }
        Ok(length > 0)
    }

    /// Reads the current line as a block's header. The first header decides the file's columns.
    fn read_header(&self, file: &mut DataFile) -> Result<BlockHeader> {
        let header = String::from_utf8_lossy(&self.line).into_owned();
        let words: Vec<&str> = header
            .trim_start_matches('\u{feff}')
            .split_ascii_whitespace()
            .collect();
        let text_marker = self.kind.marker(false, "BEGIN");
        let not_a_header = || {
            damaged(format!(
                "expected `{text_marker} ID ROWS COLUMNS`, found `{}`",
                excerpt(header.trim())
            ))
        };
        let marker = words.first().copied().unwrap_or_default();
        let binary = marker == self.kind.marker(true, "BEGIN");
        if !binary && marker != text_marker {
            return Err(not_a_header());
        }
        let number = |at: usize| words.get(at)?.parse::<usize>().ok();
        let id = number(1).ok_or_else(not_a_header)?;
        let rows = number(2).ok_or_else(not_a_header)?;
        let width = number(3).ok_or_else(not_a_header)?;
        if id >= limits::SENTENCES
            || rows > limits::HYPOTHESES_PER_SENTENCE
            || width > limits::DENSE_FEATURES
        {
            let ids = limits::SENTENCES;
            let most_rows = limits::HYPOTHESES_PER_SENTENCE;
            let columns = limits::DENSE_FEATURES;
            refuse!(
                "the header claims sentence {id}, {rows} rows and {width} columns, past the \
                 limits of {ids}, {most_rows} and {columns}",
                "check that the file is not damaged"
            );
        }
        if file.blocks.is_empty() {
            file.width = width;
            file.labels = words[4..].iter().map(|&word| word.to_owned()).collect();
        } else if width != file.width || words[4..] != file.labels {
            return Err(damaged(
                "this block's columns are not those of the first".to_owned(),
            ));
        }
        if binary && width == 0 && rows > 0 {
            return Err(damaged(format!(
                "the binary block claims {rows} rows but no columns"
            )));
        }
        Ok(BlockHeader {
            id,
            rows,
            width,
            binary,
        })
    }

    fn read_block(&mut self, file: &mut DataFile) -> Result<()> {
        let BlockHeader {
            id,
            rows,
            width,
            binary,
        } = self.read_header(file)?;
        let mut block = DataBlock {
            id,
            ..DataBlock::default()
        };
        if binary {
            block.values = self.read_binary(rows * width)?;
            block.rows = rows;
        }
        while block.rows < rows {
            if !self.next_line()? {
                return Err(damaged(format!(
                    "the file ends after {} of the block's {rows} rows",
                    block.rows
                )));
            }
            self.read_row(width, &mut block)?;
        }
        let footer = self.kind.marker(binary, "END");
        if !self.next_line()? || self.line.trim_ascii() != footer.as_bytes() {
            return Err(damaged(format!("expected `{footer}` after {rows} rows")));
        }
        let sparse_values = block.sparse.entries().iter().map(|(_, value)| value);
        let mut values = block.values.iter().chain(sparse_values);
        if !values.all(|value| value.abs() <= limits::FEATURE_MAGNITUDE) {
            return Err(damaged(format!(
                "sentence {id} has a value that is not a finite number"
            )));
        }
        file.blocks.push(block);
        Ok(())
    }

    /// Reads `count` raw values. Memory grows with the bytes that are there, not with the count
    /// that the header claims.
    fn read_binary(&mut self, count: usize) -> Result<Vec<f32>> {
        let mut bytes = Vec::new();
        let mut limited = self.input.by_ref().take(4 * count as u64);
        if limited.read_to_end(&mut bytes)? < 4 * count {
            return Err(damaged("the file ends inside a binary block".to_owned()));
        }
        let (chunks, _) = bytes.as_chunks::<4>();
        let words = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk));
        // Old versions of Moses wrote statistics as integers, which as floats are all subnormal.
        if self.kind == DataKind::Scores && words.clone().all(|word| word < 1 << 23) {
            return Ok(words.map(|word| word as f32).collect());
        }
        Ok(words.map(f32::from_bits).collect())
    }

    fn read_row(&mut self, width: usize, block: &mut DataBlock) -> Result<()> {
        let mut rest = &self.line[..];
        let malformed = || {
            damaged(format!(
                "expected {width} numbers, found `{}`",
                excerpt(String::from_utf8_lossy(&self.line).trim())
            ))
        };
        for _ in 0..width {
            rest = rest.trim_ascii_start();
            let (value, length) =
                fast_float2::parse_partial::<f32, _>(rest).map_err(|_| malformed())?;
            rest = &rest[length..];
            if rest.first().is_some_and(|next| !next.is_ascii_whitespace()) {
                return Err(malformed());
            }
            // Adding 0 turns -0 into 0.
            block.values.push(value + 0.0);
        }
        let mut sparse = Vec::new();
        let rest = std::str::from_utf8(rest.trim_ascii()).map_err(|_| malformed())?;
        for word in rest.split_ascii_whitespace() {
            if self.kind != DataKind::Features || self.names.len() >= limits::SPARSE_FEATURES {
                return Err(malformed());
            }
            let (name, value) = word.rsplit_once('=').ok_or_else(malformed)?;
            let value: f32 = fast_float2::parse(value).map_err(|_| malformed())?;
            let number = match self.names.get_index_of(name) {
                Some(number) => number,
                None => self.names.insert_full(name.to_owned()).0,
            };
            sparse.push((number as u32, value));
        }
        block.push([], sparse);
        Ok(())
    }
}

impl DataFile {
    pub fn read(path: &Path, kind: DataKind) -> Result<Self> {
        let mut reader = DataReader {
            input: files::open(path)?,
            kind,
            line: Vec::new(),
            number: 0,
            names: IndexSet::default(),
        };
        let mut file = Self::default();
        let mut read_all = || {
            while reader.next_line()? {
                if !reader.line.trim_ascii().is_empty() {
                    reader.read_block(&mut file)?;
                }
            }
            Ok(())
        };
        read_all()
            .map_err(|error: Error| error.on_line(reader.number))
            .in_file(path)?;
        if file.blocks.is_empty() {
            return Err(damaged("the file has no data".to_owned()).in_file(path));
        }
        Ok(Self {
            sparse_names: reader.names.into_iter().collect(),
            ..file
        })
    }

    /// A binary block has no room for sparse values, so a block with any is written as text.
    fn render(&self, block: &DataBlock, kind: DataKind, binary: bool) -> Vec<u8> {
        let binary = binary && self.width > 0 && block.sparse.entries().is_empty();
        let labels = if kind == DataKind::Features {
            self.labels.iter().flat_map(|label| [label, " "]).collect()
        } else {
            self.labels.join(" ")
        };
        let mut bytes = format!(
            "{} {} {} {} {labels}\n",
            kind.marker(binary, "BEGIN"),
            block.id,
            block.rows,
            self.width
        )
        .into_bytes();
        if binary {
            bytes.extend(block.values.iter().flat_map(|value| value.to_le_bytes()));
        } else {
            self.push_text_rows(block, &mut bytes);
        }
        bytes.extend(kind.marker(binary, "END").bytes().chain([b'\n']));
        bytes
    }

    fn push_text_rows(&self, block: &DataBlock, bytes: &mut Vec<u8>) {
        bytes.reserve(8 * block.values.len());
        for row in 0..block.rows {
            for &value in block.row(row) {
                push_general(bytes, value.into());
                bytes.push(b' ');
            }
            for &(number, value) in block.sparse.row(row) {
                if value.abs() >= NEGLIGIBLE {
                    bytes.extend_from_slice(self.sparse_names[number as usize].as_bytes());
                    bytes.push(b'=');
                    push_general(bytes, value.into());
                    bytes.push(b' ');
                }
            }
            bytes.push(b'\n');
        }
    }

    /// Writes the file, gzipped if its name ends in `.gz`.
    pub fn write(&self, path: &Path, kind: DataKind, binary: bool) -> Result<()> {
        let fill = |out: &mut dyn std::io::Write| {
            for blocks in self.blocks.chunks(256) {
                let rendered: Vec<Vec<u8>> = blocks
                    .par_iter()
                    .map(|block| self.render(block, kind, binary))
                    .collect();
                for bytes in &rendered {
                    out.write_all(bytes)?;
                }
            }
            Ok(())
        };
        if path.extension().is_some_and(|extension| extension == "gz") {
            files::write_gzip(path, fill)
        } else {
            files::write_with(path, fill)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing::{file_with, outside_data};

    const TEXT: &str = "FEATURES_TXT_BEGIN_0 0 2 2 L_0 W_0 \n-10.1235 -7 s_a=b=1 \n1e+06 0 \
                        \nFEATURES_TXT_END_0\nFEATURES_TXT_BEGIN_0 3 1 2 L_0 W_0 \n0.5 2 \
                        \nFEATURES_TXT_END_0\n";

    #[test]
    fn every_encoding_round_trips() {
        let file = DataFile::read(file_with(TEXT).path(), DataKind::Features).unwrap();
        let folder = tempfile::tempdir().unwrap();
        for (name, binary) in [("text", false), ("binary", true), ("text.gz", false)] {
            file.write(&folder.path().join(name), DataKind::Features, binary)
                .unwrap();
            assert_eq!(
                DataFile::read(&folder.path().join(name), DataKind::Features).unwrap(),
                file
            );
        }
        assert_eq!(
            std::fs::read_to_string(folder.path().join("text")).unwrap(),
            TEXT
        );
    }

    #[test]
    fn claimed_sizes_are_not_trusted() {
        for header in [
            "SCORES_BIN_BEGIN_0 0 999999 9999 BLEU\n",
            "SCORES_BIN_BEGIN_0 0 999999 0 BLEU\nSCORES_BIN_END_0\n",
            "SCORES_TXT_BEGIN_0 0 4000000000 9 BLEU\n",
            "SCORES_TXT_BEGIN_0 0 2 1 X\n1 \n",
        ] {
            assert!(
                DataFile::read(file_with(header).path(), DataKind::Scores)
                    .unwrap_err()
                    .to_string()
                    .contains("remedy")
            );
        }
    }

    #[test]
    #[ignore = "needs PMO_TEST_DATA"]
    fn field_files_read_as_documented() {
        let folder = outside_data("field/files");
        let read = |name: &str, kind| DataFile::read(&folder.join(name), kind).unwrap();
        let shape = |file: &DataFile| {
            (
                file.blocks.len(),
                file.blocks.iter().map(|block| block.rows).sum::<usize>(),
                file.width,
            )
        };
        assert_eq!(
            shape(&read("chart.features.dat", DataKind::Features)),
            (44, 255, 8)
        );
        assert_eq!(
            shape(&read("chart.scores.dat", DataKind::Scores)),
            (44, 255, 9)
        );
        let features = read("old-binary.features.dat", DataKind::Features);
        let scores = read("old-binary.scores.dat", DataKind::Scores);
        assert_eq!(
            (shape(&features), shape(&scores)),
            ((2, 400, 14), (2, 400, 9))
        );
        assert_eq!(
            general_row(&features.blocks[0].row(0)[..2]),
            ["-12", "-5.94505"]
        );
        assert_eq!(
            scores.blocks[0].row(0),
            [10.0, 16.0, 6.0, 15.0, 3.0, 14.0, 1.0, 13.0, 18.0]
        );
        let init =
            crate::format::weights::InitOpt::read(&folder.join("chart.init.opt"), 8).unwrap();
        assert_eq!(
            (init.start[1], init.minima, init.maxima),
            (-1.0, vec![0.0; 8], vec![1.0; 8])
        );
    }

    fn general_row(values: &[f32]) -> Vec<String> {
        values
            .iter()
            .map(|&value| crate::format::number::general(value.into()))
            .collect()
    }
}
