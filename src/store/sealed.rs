//! A sealed file is a JSON object that carries its own checksum and is kept twice. It holds the
//! checksums of the files beside it.

use super::fingerprint::content_name;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const REPAIR: &str = "repeat the command that made this directory with --continue --repair";

/// These are the formats in which one kind of sealed file can be read. A file states its own under
/// `format`.
#[derive(Clone, Copy)]
pub struct SealedFormats {
    pub newest: u32,
    /// A file of one of these formats is taken as whole although it has no checksum.
    pub without_checksum: &'static [u32],
}

/// This is one of the two copies of a sealed file, as it was found.
struct SealedCopy {
    /// The object is null if the copy is missing or is no JSON.
    object: Value,
    is_whole: bool,
}

impl SealedCopy {
    fn read(path: &Path, formats: SealedFormats) -> Result<Self> {
        let mut object = Value::Null;
        if path.exists() {
            let bytes = std::fs::read(path).in_file(path)?;
            object = serde_json::from_slice(&bytes).unwrap_or_default();
        }
        let checksum = object
            .as_object_mut()
            .and_then(|fields| fields.shift_remove("checksum"));
        let is_whole = match checksum {
            Some(checksum) => checksum == content_name(&object),
            None => {
                let is_its_format = |&format: &u32| object["format"] == format;
                formats.without_checksum.iter().any(is_its_format)
            }
        };
        Ok(Self { object, is_whole })
    }

    /// Gives the copy's format if that is too new to be read.
    fn later_format(&self, formats: SealedFormats) -> Option<u64> {
        let format = self.object["format"].as_u64();
        format.filter(|&format| format > formats.newest.into())
    }
}

fn spare(path: &Path) -> PathBuf {
    path.with_extension("spare.json")
}

pub fn exists(path: &Path) -> bool {
    path.exists() || spare(path).exists()
}

/// Writes the object and its checksum to both copies. The spare is written second, so after a
/// sudden end it is at most one write behind.
pub fn write(path: &Path, mut object: Value) -> Result<()> {
    object["checksum"] = content_name(&object).into();
    let text = format!("{object:#}\n");
    files::write(path, &text)?;
    files::write(&spare(path), text)
}

pub fn remove(path: &Path) -> Result<()> {
    files::remove(&spare(path))?;
    files::remove(path)
}

/// Tells whether both copies are damaged, and neither seems to come from a later release.
pub fn is_lost(path: &Path, formats: SealedFormats) -> bool {
    let is_useless = |path: &Path| {
        SealedCopy::read(path, formats)
            .is_ok_and(|copy| !copy.is_whole && copy.later_format(formats).is_none())
    };
    is_useless(path) && is_useless(&spare(path))
}

/// Reads the JSON object of a sealed file. With `repair`, the spare copy is used if the main copy
/// is damaged.
pub fn read(path: &Path, formats: SealedFormats, repair: bool) -> Result<Value> {
    let main = SealedCopy::read(path, formats)?;
    let mut has_whole_spare = false;
    if !main.is_whole {
        let spare = SealedCopy::read(&spare(path), formats)?;
        if spare.is_whole && repair {
            return Ok(spare.object);
        }
        has_whole_spare = spare.is_whole;
    }
    if let Some(format) = main.later_format(formats) {
        let problem = format!(
            "{} has format {format}, and this pmo reads up to {}",
            path.display(),
            formats.newest
        );
        if has_whole_spare {
            refuse!(
                "{problem}",
                "upgrade pmo; if this pmo wrote it, it is damaged, and {REPAIR}"
            );
        }
        refuse!("{problem}", "upgrade pmo");
    }
    if main.is_whole {
        Ok(main.object)
    } else if has_whole_spare {
        Err(damaged(path)
            .detail("its spare copy is whole, so no decode is lost")
            .remedy(REPAIR))
    } else {
        Err(damaged(path)
            .detail("it has no whole spare copy, so no decode can be trusted")
            .remedy("restore it from a copy, or start again in another --working-dir"))
    }
}

/// Makes the error that starts every message about a stored file that is not as it was written.
pub fn damaged(path: &Path) -> Error {
    let problem = if path.exists() {
        "the file is damaged or was edited"
    } else {
        "the file is missing"
    };
    Error::new(problem).in_file(path)
}
