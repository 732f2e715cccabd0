//! A JSON object that carries its own checksum and is kept twice. It holds the checksums of the
//! files beside it.

use super::fingerprint::content_name;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files;
use serde_json::Value;
use std::path::{Path, PathBuf};

fn spare(path: &Path) -> PathBuf {
    path.with_extension("spare.json")
}

pub fn exists(path: &Path) -> bool {
    path.exists() || spare(path).exists()
}

/// The spare comes second, so after a sudden end it is at most one write behind.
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

/// The object, if there is one, and whether it is whole. Format 1 has no checksum.
fn parse(path: &Path) -> Result<(Value, bool)> {
    let bytes = if path.exists() {
        std::fs::read(path).in_file(path)?
    } else {
        Vec::new()
    };
    let mut object: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let is_whole = match object
        .as_object_mut()
        .and_then(|fields| fields.shift_remove("checksum"))
    {
        Some(checksum) => checksum == content_name(&object),
        None => object["format"] == 1,
    };
    Ok((object, is_whole))
}

/// Whether neither copy is whole, nor of a format after `newest`.
pub fn is_lost(path: &Path, newest: u32) -> bool {
    let is_useless = |(object, is_whole): (Value, bool)| {
        !is_whole && object["format"].as_u64() <= Some(newest.into())
    };
    parse(path).is_ok_and(is_useless) && parse(&spare(path)).is_ok_and(is_useless)
}

/// Reads an object whose `format` is `newest` or earlier. With `repair`, the spare stands in for a
/// damaged one.
pub fn read(path: &Path, newest: u32, repair: bool) -> Result<Value> {
    let (object, is_whole) = parse(path)?;
    let (other, has_spare) = if is_whole {
        (Value::Null, false)
    } else {
        parse(&spare(path))?
    };
    match object["format"]
        .as_u64()
        .filter(|&format| format > newest.into())
    {
        _ if has_spare && repair => Ok(other),
        Some(format) if has_spare => {
            refuse!(
                format!(
                    "{} has format {format}, and this pmo reads up to {newest}",
                    path.display()
                ),
                "upgrade pmo; if this pmo wrote it, it is damaged, and {REPAIR}"
            )
        }
        Some(format) => {
            refuse!(
                format!(
                    "{} has format {format}, and this pmo reads up to {newest}",
                    path.display()
                ),
                "upgrade pmo"
            )
        }
        None if is_whole => Ok(object),
        None if has_spare => Err(damaged(path)
            .detail("its spare copy is whole, so no decode is lost")
            .remedy(REPAIR)),
        None => Err(damaged(path)
            .detail("it has no whole spare copy, so no decode can be trusted")
            .remedy("restore it from a copy, or start again in another --working-dir")),
    }
}

pub const REPAIR: &str = "repeat the command that made this directory with --continue --repair";

/// The start of every message about a stored file that is not as it was written.
pub fn damaged(path: &Path) -> Error {
    Error::new(if path.exists() {
        "the file is damaged or was edited"
    } else {
        "the file is missing"
    })
    .in_file(path)
}
