//! Moses' filter leaves a record beside the tables that it has made. This file finds it.

use crate::check::decoder::coverage::Filtering;
use crate::format::config::Config;
use crate::util::files;
use std::path::Path;

/// Reads the file `info` that Moses' filter leaves beside a table. Its two lines are the paths of
/// the config that was filtered and of the text that it was filtered for.
fn record_beside(table: &Path) -> Option<Filtering> {
    let folder = table.parent()?;
    let info = folder.join("info");
    if !info.is_file() || !folder.join("moses.ini").is_file() {
        return None;
    }
    let info = files::read_text(&info).ok()?;
    let [config, text] = info.lines().collect::<Vec<_>>()[..] else {
        return None;
    };
    // The recorded path is usually that of the filter's own copy of the text, in this folder. The
    // folder may have moved since, so the file is sought here first, and then at that path.
    let places = [folder.join(Path::new(text).file_name()?), text.into()];
    let lines = places
        .iter()
        .filter(|path| path.is_file())
        .find_map(|path| files::read_text(path).ok());
    let lines = if text == "/dev/null" {
        Some(String::new())
    } else {
        lines
    };
    Some(Filtering {
        table: table.to_owned(),
        config: config.to_owned(),
        text: lines.map(|lines| lines.lines().map(str::to_owned).collect()),
    })
}

/// Gives the records of the config's filtered tables, one for each folder. Relative paths start in
/// `folder`.
pub fn records(config: &Config, folder: &Path) -> Vec<Filtering> {
    let words = config
        .values("feature")
        .into_iter()
        .flat_map(str::split_ascii_whitespace);
    let mut tables: Vec<_> = words
        .filter_map(|word| word.strip_prefix("path="))
        .map(|path| folder.join(path))
        .collect();
    tables.dedup_by(|table, earlier| table.parent() == earlier.parent());
    tables
        .iter()
        .filter_map(|table| record_beside(table))
        .collect()
}
