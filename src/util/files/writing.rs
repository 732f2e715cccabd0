//! This module writes files under a temporary name and then renames them, so that no reader sees
//! half of one.

use super::paths::{names_in, remove};
use crate::util::error::{Error, InFile, Result};
use crate::util::privacy;
use flate2::{Compression, write::GzEncoder};
use rayon::prelude::*;
use serde::Serialize;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Output is buffered in pieces of this size, which is the capacity of a Linux pipe.
const BUFFER_BYTES: usize = 1 << 16;
const UNFINISHED_PREFIX: &str = ".pmo-unfinished-";

/// Makes a file in the temporary folder with `make`, and names that folder if it fails.
pub fn temporary<T>(make: impl FnOnce() -> io::Result<T>) -> Result<T> {
    make().map_err(|cause| {
        Error::new(format!(
            "cannot make a temporary file in this folder: {}",
            cause.kind()
        ))
        .in_file(std::env::temp_dir())
        .remedy("set TMPDIR to a folder that exists and can be written, or unset it")
    })
}

/// Tells whether this is a device or a pipe, such as /dev/stdout, which a rename would replace with
/// a file.
pub fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Writes a file atomically: a reader finds either the old contents or all of the new ones.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill_file = |file: &File| -> Result<()> {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    let write = || -> Result<()> {
        if is_stream(path) {
            return fill_file(&File::options().append(true).open(path)?);
        }
        let folder = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let unfinished = tempfile::Builder::new()
            .prefix(UNFINISHED_PREFIX)
            .permissions(Permissions::from_mode(privacy::mode_for(path, folder)))
            .tempfile_in(folder)?;
        fill_file(unfinished.as_file())?;
        unfinished.as_file().sync_data()?;
        unfinished.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    };
    write().in_file(path)
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |out| Ok(out.write_all(contents.as_ref())?))
}

pub fn write_lines<S: AsRef<str>>(path: &Path, lines: impl IntoIterator<Item = S>) -> Result<()> {
    write_with(path, |out| {
        for line in lines {
            writeln!(out, "{}", line.as_ref())?;
        }
        Ok(())
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Writes a gzipped file, compressing on all threads. The file is a series of gzip members, which
/// every reader takes as one stream.
pub fn write_gzip(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    const MEMBER_BYTES: usize = 1 << 18;
    struct GzipMembers<'a>(&'a mut dyn Write);
    impl Write for GzipMembers<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let compress = |part: &[u8]| {
                let mut member = GzEncoder::new(Vec::new(), Compression::fast());
                member.write_all(part).and_then(|()| member.finish())
            };
            let members: Vec<Vec<u8>> = bytes
                .par_chunks(MEMBER_BYTES)
                .map(compress)
                .collect::<io::Result<_>>()?;
            for member in &members {
                self.0.write_all(member)?;
            }
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    write_with(path, |out| {
        let mut buffered = BufWriter::with_capacity(32 * MEMBER_BYTES, GzipMembers(out));
        fill(&mut buffered)?;
        buffered.flush()?;
        // An empty file is not valid gzip, so an empty member is written in case there was no text.
        GzEncoder::new(&mut buffered.get_mut().0, Compression::fast()).finish()?;
        Ok(())
    })
}

/// Makes a file executable for those who may read it.
pub fn make_executable(path: &Path) -> Result<()> {
    let mode = fs::metadata(path).in_file(path)?.permissions().mode();
    fs::set_permissions(path, Permissions::from_mode(mode | ((mode & 0o444) >> 2))).in_file(path)
}

/// Removes what a killed process had begun to write in a folder.
pub fn remove_unfinished(folder: &Path) -> Result<()> {
    for name in names_in(folder) {
        if name.starts_with(UNFINISHED_PREFIX) {
            remove(&folder.join(name))?;
        }
    }
    Ok(())
}
