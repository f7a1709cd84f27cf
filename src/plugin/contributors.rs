//! Telling a plugin from the repository that it is developed in.
//!
//! Only what is known to be for contributors can go, and it stays if anything that stays refers to it.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Bound::{Included, Unbounded};

use rayon::prelude::*;
use serde_json::json;

use super::manifest::NAMES;
use super::mentions::{Certainty, Speaker, Voice};
use super::parts::{Parts, Prompt};
use crate::model::{LeftOut, PathGlob, RelPath, Result, Subdir, ways_to};
use crate::skill::{File, Files, SKILL_FILE, is_binary, is_litter, is_script_by_name, split};

/// What agents obey wherever they find it, in lower case like the lists below.
const INSTRUCTIONS: &str = "\
    .clinerules .cursorrules .windsurfrules agent.md agents.md agents.override.md claude.local.md \
    claude.md gemini.md qwen.md warp.md";

/// The project folders of hosts, editors and forges, and their settings.
const TOOLING: &str = "\
    .agent .agents .agy .amazonq .augment .changeset .circleci .claude .cline .codex .continue .cursor \
    .devcontainer .factory .gemini .github .gitlab .gitlab-ci.yml .gitmodules .goose .husky .idea .junie \
    .kilocode .kiro .opencode .pi .pre-commit-config.yaml .qwen .roo .trae .vscode .windsurf .zed \
    opencode.json";

const TRIALS_AND_DOCS: &str = "\
    __fixtures__ __tests__ benchmarks doc docs e2e eval evals evaluations fixtures test test-fixtures \
    testdata tests website";

/// Markdown files for people, without their ending.
const PAPERS: &str = "\
    architecture changelog code_of_conduct contributing development readme release-notes releasing \
    roadmap security";

/// The folders of code in which tests lie beside what they test.
const CODE: &str = "hooks lib mcp scripts server src tools";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

/// The outermost folder or file on the way to `path` that is for contributors, going by its name.
pub fn for_contributors(path: &str) -> Option<&str> {
    let top = path.split('/').next()?;
    let is_other_build = top.starts_with('.')
        && top.ends_with("-plugin")
        && !NAMES.iter().any(|manifest| split(manifest).0 == top);
    let is_paper = path.strip_suffix(".md").is_some_and(|stem| is_among(PAPERS, stem));
    let is_listed =
        [INSTRUCTIONS, TOOLING, TRIALS_AND_DOCS].iter().any(|names| is_among(names, top));
    if is_other_build || is_paper || is_listed {
        return Some(top);
    }
    let is_test =
        |way: &&str| is_test_name(split(way).1) || is_among("__tests__ test tests", split(way).1);
    ways_to(path).find(is_test).filter(|_| (top == path || is_among(CODE, top)) && !is_litter(path))
}

fn is_test_name(name: &str) -> bool {
    let is_pytest = name.starts_with("test_") && name.ends_with(".py");
    let is_marked = name.contains(".test.") || name.contains(".spec.");
    is_pytest || is_marked && ["js", "jsx", "ts", "tsx"].iter().any(|end| name.ends_with(end))
}

/// Whether a host or a test runner would take the file for the project's own.
fn misleads(path: &str) -> bool {
    let name = split(path).1;
    name == SKILL_FILE || is_among(INSTRUCTIONS, name) || is_test_name(name)
}

/// What to leave out of `files`, a plugin as its manifest entry shapes it. `source` is what they were
/// made from, before any patch. What the patch touches stays, as does what `keep` matches.
pub fn left_out(files: &Files, source: &Files, keep: &BTreeSet<PathGlob>) -> Result<LeftOut> {
    // The other files of a skill that `without` names go with it, unless another part uses them.
    let dropped = source.iter().filter(|file| files.get(file.path.as_str()).is_none());
    let dropped = dropped.filter(|file| file.path.file_name() == SKILL_FILE);
    let dropped: BTreeSet<_> = dropped.map(|file| split(file.path.as_str()).0).collect();
    let group_of =
        |path| for_contributors(path).or_else(|| ways_to(path).find(|way| dropped.contains(way)));
    let groups: BTreeMap<_, _> = files
        .iter()
        .filter_map(|file| Some((file.path.as_str(), group_of(file.path.as_str())?)))
        .collect();
    if groups.is_empty() {
        return Ok(LeftOut::default());
    }
    let parts = Parts::read(files)?;
    let mut sorting = Sorting::new(files, &parts, groups.keys().copied().collect());
    let keep = PathGlob::any_of(keep)?;
    let is_patched = |file: &File| {
        source.get(file.path.as_str()).is_none_or(|original| original.digest != file.digest)
    };
    let wished = files.iter().filter(|file| keep.is_match(file.path.as_str()) || is_patched(file));
    sorting.settle(wished.map(|file| file.path.as_str()))?;

    let out = sorting.out;
    let paths: BTreeSet<_> = out.iter().map(|path| groups[path]).collect();
    let holds_some: BTreeSet<_> = out.iter().flat_map(|path| ways_to(path)).collect();
    let spared = groups.iter().filter(|(_, group)| paths.contains(*group));
    let spared = spared.filter_map(|(path, _)| ways_to(path).find(|way| !holds_some.contains(way)));
    Ok(LeftOut {
        spared: spared.map(str::parse).collect::<Result<_>>()?,
        paths: paths.into_iter().map(str::parse).collect::<Result<_>>()?,
    })
}

/// Those of `submodules` that the plugin in `files`, which lacks them, refers to.
pub fn needed_among(submodules: &[RelPath], files: &Files) -> Result<Vec<RelPath>> {
    let mut all: Vec<_> = files.iter().cloned().collect();
    for path in submodules {
        all.push(File::text(path.as_str(), String::new())?);
    }
    let files = Files::new(all)?;
    let parts = Parts::read(&files)?;
    let paths = files.iter().map(|file| file.path.as_str());
    let out = paths.filter(|path| for_contributors(path).is_some()).collect();
    let mut sorting = Sorting::new(&files, &parts, out);
    sorting.settle([])?;
    Ok(submodules.iter().filter(|path| !sorting.out.contains(path.as_str())).cloned().collect())
}

struct Sorting<'a> {
    files: &'a Files,
    parts: &'a Parts,
    skills: BTreeSet<Subdir>,
    /// The files that nothing has been found to need.
    out: BTreeSet<&'a str>,
    /// The files that have been spared and not yet read, with how sure it is that they are needed.
    unread: BinaryHeap<(Certainty, &'a str)>,
}

impl<'a> Sorting<'a> {
    /// Takes the plugin's parts out of `out`.
    fn new(files: &'a Files, parts: &'a Parts, mut out: BTreeSet<&'a str>) -> Self {
        let skills: BTreeSet<_> = parts.skills.values().map(Prompt::folder).collect();
        let mut needed = BTreeSet::from(NAMES);
        for folder in skills.iter().filter(|folder| !folder.is_root()) {
            needed.extend(files.within(folder).map(|file| file.path.as_str()));
        }
        for reading in parts.readings() {
            let declaring = reading.declared_in.iter().map(|(_, path)| path.as_str());
            let extras = reading.extras.iter().map(|(_, path)| path.as_str());
            needed.extend(declaring.chain(extras));
        }
        out.retain(|path| !needed.contains(path));
        Self { files, parts, skills, out, unread: BinaryHeap::new() }
    }

    /// Spares all that the files which stay lead to, and then `wished` with all that it leads to.
    fn settle(&mut self, wished: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let paths = self.files.iter().map(|file| file.path.as_str());
        let staying: Vec<_> = paths.filter(|path| !self.out.contains(path)).collect();
        let found: Vec<_> =
            staying.par_iter().map(|path| self.named_in(path)).collect::<Result<_>>()?;
        let entries = self.parts.readings().map(|parts| json!([parts.hooks, parts.mcp, parts.lsp]));
        let entries = format!("{:#}", entries.collect::<serde_json::Value>());
        let speaker = Speaker { path: "", skill: None, voice: Voice::Entries };
        let mut named = self.named_by(&speaker, &entries);
        named.extend(found.into_iter().flatten());
        named.extend(wished.into_iter().map(|path| (Certainty::Likely, path)));
        self.spare(named);
        while let Some((certainty, path)) = self.unread.pop()
            && certainty != Certainty::Remark
        {
            let named =
                self.named_in(path)?.into_iter().map(|(its, path)| (its.min(certainty), path));
            self.spare(named.filter(|(certainty, path)| may_spare(*certainty, path)).collect());
        }

        // Nothing needs a README, but people do, so it stays unless its links would lead nowhere.
        let readme = self.out.iter().copied().find(|path| path.eq_ignore_ascii_case("readme.md"));
        if let Some(readme) = readme
            && self.named_in(readme)?.iter().all(|(_, path)| *path == readme)
        {
            self.out.remove(readme);
        }
        Ok(())
    }

    fn spare(&mut self, mut named: Vec<(Certainty, &'a str)>) {
        named.sort();
        self.unread.extend(named.into_iter().rev().filter(|(_, path)| self.out.remove(path)));
    }

    /// The files that are out, and that the file at `path` refers to.
    fn named_in(&self, path: &str) -> Result<Vec<(Certainty, &'a str)>> {
        let Some(file) = self.files.get(path).filter(|_| !is_litter(path)) else {
            return Ok(Vec::new());
        };
        let bytes = file.content.read()?;
        if is_binary(&bytes) {
            return Ok(Vec::new());
        }
        let mut skills = self.skills.iter().rev().map(Subdir::as_path);
        let skill = skills.find(|skill| skill.is_empty() || ways_to(path).any(|way| way == *skill));
        let is_manifest = NAMES.contains(&path);
        // The paths in these start from the plugin's root, as those of a script that lay there would.
        let is_of_root = is_manifest || path == SKILL_FILE;
        let is_code = is_of_root || file.has_shebang || is_script_by_name(&file.path);
        let voice = if is_code { Voice::Code } else { Voice::Prose };
        let speaker = Speaker { path: if is_of_root { "" } else { path }, skill, voice };
        Ok(self.named_by(&speaker, &String::from_utf8_lossy(&bytes)))
    }

    fn named_by(&self, speaker: &Speaker, text: &str) -> Vec<(Certainty, &'a str)> {
        let exists =
            |path: &str| path.parse().is_ok_and(|path| self.files.within(&path).next().is_some());
        let mut named = Vec::new();
        for (mention, certainty) in speaker.mentions(text, &exists) {
            // A mention ends at a space, a variable or a wildcard, and an import has no ending.
            let is_meant = |path: &&str| match (certainty, &path[mention.len()..]) {
                (Certainty::Remark | Certainty::Bare, rest) => {
                    rest.is_empty() || rest.starts_with(' ')
                }
                (_, rest) => {
                    mention.ends_with(['-', '_']) || !rest.starts_with(char::is_alphanumeric)
                }
            };
            let alike = self.out.range::<str, _>((Included(&*mention), Unbounded));
            let alike = alike.take_while(|path| path.starts_with(&mention));
            // A submodule stands here as an empty file, and has paths inside it.
            let around = ways_to(&mention)
                .filter(|_| certainty != Certainty::Remark)
                .filter_map(|way| self.out.get(way));
            let around =
                around.filter(|path| self.files.get(path).is_some_and(|file| file.size == 0));
            let meant = alike.copied().filter(is_meant).chain(around.copied());
            // A skill may well tell the agent to run `scripts/test_connection.py`.
            let is_run = |path: &str| certainty == Certainty::Bare && path.ends_with(".py");
            let meant = meant.filter(|path| may_spare(certainty, path) || is_run(path));
            named.extend(meant.map(|path| (certainty, path)));
        }
        named
    }
}

fn may_spare(certainty: Certainty, path: &str) -> bool {
    certainty == Certainty::Sure || !misleads(path)
}
