//! A list that is read in batches does not say how long it is. If its sentences are slow to rank,
//! this file counts them, so that the progress has a total.

use super::files::ListFiles;
use crate::format::nbest::{ExpectedList, LinesPerSentence, NumberFiles, OpenList};
use crate::util::error::Result;
use crate::util::progress::Progress;
use std::path::Path;
use std::time::{Duration, Instant};

/// Beside a batch that takes this long to rank, reading the list once more costs little.
const SLOW_BATCH: Duration = Duration::from_secs(1);

fn count_sentences(path: &Path, lines_per_sentence: Option<usize>) -> Result<usize> {
    let plain = LinesPerSentence::Typed(lines_per_sentence);
    let expected = ExpectedList {
        text_only: true,
        ..ExpectedList::default()
    };
    let mut reader =
        OpenList::new(path, plain, NumberFiles::default(), expected)?.into_batches()?;
    let mut count = 0;
    while reader.has_more()? {
        reader.advance()?;
        reader.take();
        count += 1;
    }
    Ok(count)
}

#[derive(Default)]
pub struct BatchProgress {
    latest_batch: Option<Instant>,
    has_counted: bool,
    shown: Option<Progress>,
    shown_sentences: usize,
}

impl BatchProgress {
    /// Notes that another batch begins, and that so many sentences are done.
    pub fn begin_batch(&mut self, files: &ListFiles, done: usize) {
        let was_slow = self
            .latest_batch
            .is_some_and(|began| began.elapsed() > SLOW_BATCH);
        // A pipe cannot be read twice, and a faulty list is refused where it is ranked.
        if was_slow && !self.has_counted && files.paths[0].is_file() {
            self.has_counted = true;
            if let Ok(total) = count_sentences(&files.paths[0], files.lines_per_sentence) {
                let name = files.paths[0].file_name().unwrap_or_default();
                self.shown = Some(Progress::new(&name.to_string_lossy(), total, "sentences"));
            }
        }
        if let Some(progress) = &self.shown {
            progress.advance(done - self.shown_sentences);
            self.shown_sentences = done;
        }
        self.latest_batch = Some(Instant::now());
    }
}
