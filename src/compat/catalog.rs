//! This file lists all of Moses' programs that pmo stands in for.

use super::program::MosesProgram;
use super::{driver, programs};

pub const PROGRAMS: [MosesProgram; 9] = [
    driver::PROGRAM,
    programs::extractor::PROGRAM,
    programs::mert::PROGRAM,
    programs::pro::PROGRAM,
    programs::kbmira::PROGRAM,
    programs::evaluator::PROGRAM,
    programs::sentence_bleu::PROGRAM,
    programs::sentence_bleu::NBEST_PROGRAM,
    programs::megam::PROGRAM,
];
