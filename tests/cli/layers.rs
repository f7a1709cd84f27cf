//! The shape of the code: which module may import which. The order is read from `src/lib.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

type Module = Vec<String>;

/// Each module's code without its tests and comments.
fn modules() -> BTreeMap<Module, String> {
    let (mut modules, mut pending) = (BTreeMap::new(), vec![(source_folder(), Module::new())]);
    let comments = Regex::new(r"(?m)^\s*//.*$").unwrap();
    while let Some((folder, parent)) = pending.pop() {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let own = [&parent[..], std::slice::from_ref(&stem)].concat();
            if path.is_dir() {
                pending.push((path, own));
            } else if path.extension().is_some_and(|end| end == "rs")
                && !stem.ends_with("tests")
                && !["lib", "main", "generated"].contains(&&*stem)
            {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = comments.replace_all(text.split("mod tests {").next().unwrap(), "");
                modules.insert(if stem == "mod" { parent.clone() } else { own }, code.into_owned());
            }
        }
    }
    modules.retain(|module, _| module[0] != "fuzzing");
    modules
}

fn source_folder() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// `a::{b, c::d}` as `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<Module> {
    let (mut paths, mut open, mut path) = (Vec::new(), Vec::new(), Module::new());
    let mut is_whole = false;
    for token in tree.split_inclusive(['{', '}', ',']) {
        let words = token.trim_end_matches(['{', '}', ',']).split(" as ").next().unwrap();
        for word in words.split("::").map(str::trim).filter(|word| !word.is_empty()) {
            path.extend((word != "self").then(|| word.to_owned()));
            is_whole = true;
        }
        if token.ends_with('{') {
            open.push(path.len());
        } else {
            paths.extend(is_whole.then(|| path.clone()));
            if token.ends_with('}') {
                open.pop();
            }
            path.truncate(open.last().copied().unwrap_or(0));
        }
        is_whole = false;
    }
    paths
}

/// Every path that a module names, from the crate's root.
fn imports(module: &Module, code: &str, pattern: &Regex) -> Vec<Module> {
    let mut imports = Vec::new();
    for found in pattern.captures_iter(code) {
        for path in expand(found.get(1).or(found.get(2)).unwrap().as_str()) {
            let ups = path.iter().take_while(|word| *word == "super").count();
            imports.push(match &*path[0] {
                "crate" => path[1..].to_vec(),
                _ => [&module[..module.len() - ups], &path[ups..]].concat(),
            });
        }
    }
    imports
}

/// The modules that each module uses. A name that `mod.rs` only passes on counts for its own file.
fn graph() -> BTreeMap<Module, BTreeSet<Module>> {
    let (modules, pattern) =
        (modules(), Regex::new(r"\buse ([^;\x22]+);|\b((?:crate|super)::[\w:]+)").unwrap());
    let imports =
        BTreeMap::from_iter(modules.iter().map(|(it, code)| (it, imports(it, code, &pattern))));
    let home = |path: &Module| {
        let mut path = path.clone();
        loop {
            let length = (1..=path.len()).rev().find(|at| modules.contains_key(&path[..*at]))?;
            let (module, item) = (path[..length].to_vec(), path.get(length));
            let is_passed_on = |it: &&Module| {
                it.last() == item
                    && it.len() > length + 1
                    && modules.contains_key(&it[..=length])
                    && it.starts_with(&module)
            };
            match imports[&module].iter().find(is_passed_on) {
                Some(inner) => path = inner.clone(),
                None => return Some(module),
            }
        }
    };
    imports
        .iter()
        .map(|(it, paths)| ((*it).clone(), paths.iter().filter_map(home).collect()))
        .collect()
}

#[test]
fn imports_point_only_down_the_list_in_the_crates_root() {
    let root = std::fs::read_to_string(source_folder().join("lib.rs")).unwrap();
    let rows = Vec::from_iter(
        root.lines().filter_map(|line| line.strip_prefix("//! | ")?.split('|').next()),
    );
    let layer = |module: &Module| {
        let name = format!("`{}`", module[0]);
        rows.iter()
            .position(|row| row.contains(&name))
            .unwrap_or_else(|| panic!("{name} is not listed"))
    };
    let graph = graph();
    assert!(graph.values().flatten().count() > 500, "the imports were not found");
    for (module, used) in &graph {
        for other in used.iter().filter(|other| other[0] != module[0]) {
            assert!(layer(module) < layer(other), "{module:?} imports {other:?}");
        }
    }
}

#[test]
fn no_modules_of_one_folder_import_each_other_in_a_circle() {
    let mut edges = BTreeSet::new();
    for (module, used) in graph() {
        for other in used {
            if let Some(at) = module.iter().zip(&other).position(|(a, b)| a != b) {
                edges.insert((module[..=at].join("::"), other[..=at].join("::")));
            }
        }
    }
    // An import from a module that nothing imports, or of one that imports nothing, is in no circle.
    loop {
        let (from, to): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let count = edges.len();
        edges.retain(|(a, b)| to.contains(a) && from.contains(b));
        if edges.len() == count {
            break;
        }
    }
    assert!(edges.is_empty(), "{edges:#?}");
}

#[test]
fn nothing_past_the_requirements_sees_a_manifest() {
    let seeing = modules().into_iter().filter(|(_, code)| {
        code.lines().any(|line| line.contains("manifest::") && line.contains("Manifest"))
    });
    let layers = BTreeSet::from_iter(seeing.map(|(module, _)| module[0].clone()));
    assert!(layers.contains("requirements"));
    assert!(layers.iter().all(|it| it == "requirements" || it == "manifest"), "{layers:?}");
}

/// The index answers for a `sync` as long as all that `sys` saw it read is unchanged.
#[test]
fn what_a_sync_may_run_looks_at_the_disk_only_through_sys() {
    let is_exempt = |module: &Module| {
        let path = Vec::from_iter(module.iter().map(String::as_str));
        match path[..] {
            ["sys" | "cli" | "serve" | "author" | "squad" | "agent" | "import", ..] => true,
            ["ops", "agent" | "author" | "folders" | "inspect" | "install" | "squad", ..] => true,
            // A run that opens one of these is never indexed, and none sweeps the cache.
            ["source", "git" | "url" | "package" | "cache", ..] => true,
            _ => false,
        }
    };
    let looks = Regex::new(concat!(
        r"(fs_err|std::fs)::(File::|[a-z_]+\()|WalkDir::|(\w*)\s*(\.|::)(exists|try_exists|is_dir|",
        r"is_file|is_symlink|metadata|symlink_metadata|read_dir|read_link|canonicalize)(\(\)|\))"
    ))
    .unwrap();
    let mut found = Vec::new();
    for (module, code) in modules().iter().filter(|(module, _)| !is_exempt(module)) {
        for look in looks.captures_iter(code) {
            // These are asked about what has been read already.
            let of = look.get(3).map_or("", |name| name.as_str());
            if !["entry", "kind", "metadata"].contains(&of) {
                found.push(format!("{}: {}", module.join("::"), &look[0]));
            }
        }
    }
    assert!(found.is_empty(), "use exists, is_dir, kind, open and so on of sys::fs: {found:#?}");
}
