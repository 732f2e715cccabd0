//! This file brings up to date a working directory that an earlier release of pmo left.

use crate::format::weights::read_dense;
use crate::store::outputs;
use crate::util::error::Result;
use std::path::{Path, PathBuf};

/// Records the `final.*` files of a run of format 1 as pmo's own, since that format kept no record
/// of them. Such a run is known by a `final.dense` that holds weights but was never recorded.
pub fn record_final_files(final_dense: &Path, final_files: &[PathBuf]) -> Result<()> {
    if outputs::was_ever_written(final_dense) || read_dense(final_dense).is_err() {
        return Ok(());
    }
    // `final.dense` is near the head of the list, so going backwards records it after the decode's
    // files. If the migration is cut short before then, the test above still finds `final.dense`
    // unrecorded, and the migration runs again.
    for path in final_files.iter().rev() {
        outputs::adopt(path)?;
    }
    Ok(())
}
