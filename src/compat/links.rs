//! This file fills a folder with links, under which pmo goes by the names of Moses' programs.

use super::catalog::PROGRAMS;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use std::path::Path;

/// The driver is a Perl script and not a link, since users also call it as `perl mert-moses.pl`.
const SHIM: &str = include_str!("../../scripts/mert-moses.pl");
const SHIM_NAME: &str = "mert-moses.pl";

/// Tells whether a path is free, or holds what an earlier `install_links` put there.
fn can_replace(path: &Path, binary: &Path) -> bool {
    if let Ok(target) = std::fs::read_link(path) {
        return target.file_name() == binary.file_name() || target.ends_with("pmo");
    }
    if !path.exists() {
        return true;
    }
    // pmo's script has the same file name as Moses' own, so it is recognised by its second line.
    path.ends_with(SHIM_NAME)
        && files::read_text(path).is_ok_and(|text| text.lines().nth(1) == SHIM.lines().nth(1))
}

pub fn install_links(folder: &Path) -> Result<()> {
    files::create_folder(folder)?;
    let folder = folder.canonicalize().in_file(folder)?;
    let binary = std::env::current_exe()?;
    let names = || {
        PROGRAMS
            .iter()
            .map(|program| program.file_name)
            .chain(["pmo"])
            .filter(|name| folder.join(name) != binary)
    };
    if let Some(name) = names().find(|name| !can_replace(&folder.join(name), &binary)) {
        refuse!(
            format!("{} exists, and is not pmo's", folder.join(name).display()),
            "name a new folder, and pass it to Moses as --mertdir"
        );
    }
    // A relative link survives moving the folder.
    let target = binary.strip_prefix(&folder).unwrap_or(&binary);
    for name in names() {
        let path = folder.join(name);
        files::remove(&path)?;
        if name == SHIM_NAME {
            files::write(&path, SHIM)?;
            files::make_executable(&path)?;
        } else {
            std::os::unix::fs::symlink(target, &path).in_file(&path)?;
        }
    }
    log::info!(
        "pass --mertdir {} to Moses' driver, or call the {SHIM_NAME} there in its place",
        folder.display()
    );
    Ok(())
}
