//! The source follows `docs/architecture.md`: a folder uses only those above it in that page's
//! table, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A path from the crate's root, such as `search::strategy::paper`.
type ItemPath = Vec<String>;

/// What one source file names.
#[derive(Default)]
struct Module {
    /// Each name that a `use` brings in, with the path as it is written.
    imports: BTreeMap<String, ItemPath>,
    /// The paths that the file's own code needs. A `pub use` only passes a name on, so it is not
    /// here.
    needs: Vec<ItemPath>,
}

/// The length of the comment, string or character at the start of this text, if there is one.
fn length_of_literal(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return text.find('\n');
    }
    if let Some(rest) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let hashes = rest.len() - rest.trim_start_matches('#').len();
        let body = rest[hashes..].strip_prefix('"')?;
        let end = body.find(&format!("\"{}", "#".repeat(hashes)))?;
        return Some(text.len() - body.len() + end + 1 + hashes);
    }
    let quote = text
        .chars()
        .next()
        .filter(|first| ['"', '\''].contains(first))?;
    let is_lifetime =
        quote == '\'' && !text[1..].starts_with('\\') && text.chars().nth(2) != Some('\'');
    if is_lifetime {
        return None;
    }
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote {
            return Some(at + 1);
        }
    }
    None
}

/// Names, `::` and single marks, without comments and literals.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        if let Some(length) = length_of_literal(text) {
            text = &text[length..];
            continue;
        }
        let name_length = text
            .find(|next: char| !next.is_alphanumeric() && next != '_')
            .unwrap_or(text.len());
        let length = if text.starts_with("::") {
            2
        } else {
            name_length.max(first.len_utf8())
        };
        if !first.is_whitespace() {
            tokens.push(&text[..length]);
        }
        text = &text[length..];
    }
    tokens
}

/// Expands the tree after a `use` into its paths.
fn expand_use(tree: &[&str]) -> Vec<ItemPath> {
    let mut paths = Vec::new();
    let mut prefixes: Vec<ItemPath> = vec![Vec::new()];
    let mut path = Vec::new();
    for (at, &token) in tree.iter().enumerate() {
        match token {
            "{" => prefixes.push(path.clone()),
            "}" | "," => {
                if !["{", "}", ","].contains(&tree[at - 1]) {
                    paths.push(path);
                }
                if token == "}" {
                    prefixes.pop();
                }
                path = prefixes.last().unwrap().clone();
            }
            "::" | "self" | "as" | "*" => {}
            _ if at > 0 && tree[at - 1] == "as" => {}
            name => path.push(name.to_owned()),
        }
    }
    paths.push(path);
    paths.retain(|path| !path.is_empty());
    paths
}

fn parse(source: &str) -> Module {
    let without_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let tokens = tokens(without_tests);
    let mut module = Module::default();
    let mut at = 0;
    while at < tokens.len() {
        if tokens[at] == "use" && tokens[at + 1] != "<" {
            let length = tokens[at..].iter().position(|&token| token == ";").unwrap();
            let passes_on = at > 0 && ["pub", ")"].contains(&tokens[at - 1]);
            for path in expand_use(&tokens[at + 1..at + length]) {
                module
                    .imports
                    .insert(path.last().unwrap().clone(), path.clone());
                if !passes_on {
                    module.needs.push(path);
                }
            }
            at += length;
        } else if tokens.get(at + 1) == Some(&"::") {
            let mut path = vec![tokens[at].to_owned()];
            while tokens.get(at + 1) == Some(&"::") {
                at += 2;
                path.push(tokens[at].to_owned());
            }
            module.needs.push(path);
        }
        at += 1;
    }
    module
}

struct Crate(BTreeMap<ItemPath, Module>);

impl Crate {
    fn read() -> Self {
        let mut source = Self(BTreeMap::new());
        source.add_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
        source
    }

    fn add_folder(&mut self, folder: &Path, parent: &[String]) {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let mut name = parent.to_vec();
            match path.file_stem().unwrap().to_str().unwrap() {
                // Tests may use anything.
                "main" | "tests" | "fuzz" => continue,
                "mod" | "lib" => {}
                stem => name.push(stem.to_owned()),
            }
            if path.is_dir() {
                self.add_folder(&path, &name);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.0
                    .insert(name, parse(&std::fs::read_to_string(&path).unwrap()));
            }
        }
    }

    /// The module that defines what `path` names, as seen from the module `from`. There is none if
    /// the path leads out of the crate.
    fn definition(&self, from: &[String], path: &[String]) -> Option<ItemPath> {
        let mut module = from.to_vec();
        for (at, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            if name == "crate" {
                module.clear();
            } else if name == "super" {
                module.pop();
            } else if self.0.contains_key(&child) {
                module = child;
            } else if let Some(import) = self.0[&module]
                .imports
                .get(name)
                .filter(|import| import[0] != *name)
            {
                return self.definition(&module, &[&import[..], &path[at + 1..]].concat());
            } else if at == 0 {
                return None;
            } else {
                break;
            }
        }
        Some(module)
    }

    /// For each module, the other modules that define what it needs.
    fn dependencies(&self) -> BTreeMap<ItemPath, BTreeSet<ItemPath>> {
        let of_module = |(name, module): (&ItemPath, &Module)| {
            let used = module
                .needs
                .iter()
                .filter_map(|path| self.definition(name, path));
            (name.clone(), used.filter(|used| used != name).collect())
        };
        self.0.iter().map(of_module).collect()
    }
}

/// A shortest circle through each module that lies on one, without repeats.
fn circles(dependencies: &BTreeMap<ItemPath, BTreeSet<ItemPath>>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for start in dependencies.keys() {
        let mut routes = std::collections::VecDeque::from([vec![start]]);
        let mut reached = BTreeSet::new();
        while let Some(mut route) = routes.pop_front() {
            let next = &dependencies[*route.last().unwrap()];
            if next.contains(start) {
                let first = (0..route.len()).min_by_key(|&at| route[at]).unwrap();
                route.rotate_left(first);
                found.insert(
                    Vec::from_iter(route.iter().map(|module| module.join("::"))).join(" -> "),
                );
                break;
            }
            for module in next.iter().filter(|module| reached.insert(*module)) {
                routes.push_back([&route[..], &[module]].concat());
            }
        }
    }
    found
}

#[test]
fn a_folder_uses_only_those_above_it() {
    let page = include_str!("../../docs/architecture.md");
    let rows = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let levels: BTreeMap<&str, usize> = rows.map(|(name, _)| name).zip(0..).collect();
    let mut upward = BTreeSet::new();
    for (module, used) in Crate::read().dependencies() {
        let Some(folder) = module.first() else {
            continue;
        };
        for other in used
            .iter()
            .filter(|other| levels[other[0].as_str()] > levels[folder.as_str()])
        {
            upward.insert(format!("{} uses {}", module.join("::"), other.join("::")));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = circles(&Crate::read().dependencies());
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_through_a_name_that_is_passed_on() {
    let files = [
        ("", "mod a;"),
        (
            "a",
            "mod x; mod y; mod z; pub use x::X; pub use y::{Y, other};",
        ),
        (
            "a::x",
            "use super::{z::{self, Z}, Y}; // use super::nothing;",
        ),
        (
            "a::y",
            "fn other() { let text = \"crate::a::z::Z\"; crate::a::X::new() }",
        ),
        ("a::z", "use std::path::Path;"),
    ];
    let path_of = |name: &str| name.split_terminator("::").map(str::to_owned).collect();
    let source = Crate(
        files
            .iter()
            .map(|(name, text)| (path_of(name), parse(text)))
            .collect(),
    );
    assert_eq!(
        Vec::from_iter(circles(&source.dependencies())),
        ["a::x -> a::y"]
    );
}
