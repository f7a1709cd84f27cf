//! Where a path really leads, and how it is spelled from another.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::describe;
use super::inputs::{self, Depth};

/// Where an absolute path really leads, even if its end, or a link's target, does not exist yet.
/// `known` is a folder whose links have been followed already, and `on_link` sees each other one.
pub fn follow(known: &Path, path: &Path, on_link: &mut dyn FnMut(&Path)) -> io::Result<PathBuf> {
    let (mut real, rest) =
        path.strip_prefix(known).map_or((PathBuf::new(), path), |rest| (known.to_owned(), rest));
    walk_links(&mut real, rest, &mut 40, on_link)
        .map_err(|error| describe(error, "follow", path))?;
    let ignores_case = cfg!(any(windows, target_os = "macos"));
    Ok(ignores_case.then(|| as_on_disk(&real)).flatten().unwrap_or(real))
}

/// The one spelling that paths can be compared by, where `c:\work`, `C:\Work` and `\\?\C:\WORK` are the
/// same folder, as are `RUNNER~1` and its long name.
fn as_on_disk(path: &Path) -> Option<PathBuf> {
    let (known, real) = path.ancestors().find_map(|it| Some((it, it.canonicalize().ok()?)))?;
    // A mapped drive keeps its letter and no path stays verbatim, since `cmd` can start in neither a
    // share nor such a path. Rust makes a long path verbatim by itself.
    let root = path.ancestors().last()?;
    let plain_root = root.to_str()?.replacen(r"\\?\UNC", r"\", 1);
    let is_drive = |rest: &&str| rest.get(1..2) == Some(":");
    let mut spelled =
        PathBuf::from(plain_root.strip_prefix(r"\\?\").filter(is_drive).unwrap_or(&plain_root));
    spelled.extend(real.strip_prefix(root.canonicalize().ok()?).ok()?);
    spelled.extend(path.strip_prefix(known).ok()?);
    Some(spelled)
}

/// [`follow`], for when the links on the way don't matter.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    follow(Path::new(""), &std::path::absolute(path)?, &mut |_| {})
}

fn walk_links(
    real: &mut PathBuf,
    path: &Path,
    links_left: &mut u32,
    on_link: &mut dyn FnMut(&Path),
) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                inputs::note(real, Depth::Kind);
                if let Ok(target) = std::fs::read_link(&*real) {
                    let looping = || io::Error::other("its links form a loop");
                    *links_left = links_left.checked_sub(1).ok_or_else(looping)?;
                    on_link(real);
                    real.pop();
                    walk_links(real, &target, links_left, on_link)?;
                }
            }
        }
    }
    Ok(())
}

/// `path` as seen from `base`, with `/` separators. Both are absolute.
pub fn relative(path: &Path, base: &Path) -> String {
    let relative = pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned());
    let text = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".to_owned() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_compare_components() {
        let base = Path::new("/a/project");
        assert_eq!(relative(Path::new("/a/project/x/y"), base), "x/y");
        assert_eq!(relative(Path::new("/a/project-2"), base), "../project-2");
        assert_eq!(relative(base, base), ".");
    }
}
