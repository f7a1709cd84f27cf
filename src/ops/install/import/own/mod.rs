//! The project's own skills, agents, commands and rules, and the copies of them that are kept by hand
//! or by a generator.

mod generated;
mod twins;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use self::twins::{Retirement, Twin};
use crate::host::{self, SHARED_HOST, Target, hosts_called};
use crate::import::instructions::{Output, Prose};
use crate::import::{Audience, GENERATORS, Generator, Members};
use crate::manifest::{DEFAULT_HOST, Editor};
use crate::model::{EntryTable, Error, Id, Kind, Notice, Result, SkillName, Subdir, list};
use crate::ops::Workspace;
use crate::package::Packages;
use crate::project::{Checkout, Project};
use crate::sync::{Finder, OwnPart};
use crate::sys::fs;

/// The folders that hosts keep parts in, each with its host. Of two copies, the earlier is the original.
const HOSTS_FOLDERS: [(&str, &str); 11] = [
    (".claude", "claude-code"),
    (".agents", SHARED_HOST),
    (".cursor", "cursor"),
    (".github", "github-copilot"),
    (".codex", "codex"),
    (".gemini", "gemini-cli"),
    (".opencode", "opencode"),
    (".devin", "devin"),
    (".windsurf", "windsurf"),
    (".roo", "roo"),
    (".kiro", "kiro-cli"),
];

#[derive(Clone)]
pub struct Found {
    pub id: Id,
    pub path: PathBuf,
    pub member: Subdir,
    /// Such as `.claude`.
    folder: &'static str,
}

impl Found {
    pub fn host(&self) -> Option<&'static str> {
        HOSTS_FOLDERS.iter().find(|(folder, _)| *folder == self.folder).map(|(_, host)| *host)
    }

    /// The folder that `own` names to find it.
    fn home(&self) -> String {
        self.member.join(self.folder)
    }

    fn is_generators(&self) -> bool {
        GENERATORS.contains(&self.folder)
    }
}

#[derive(Default)]
pub struct OwnParts {
    /// The parts that `own` is to find, and did not before.
    pub originals: Vec<Found>,
    /// The parts that take an entry, each with the only hosts that it is for, if it names any.
    pub declared: Vec<(Found, Option<Vec<&'static str>>)>,
    /// What lies among them and is to stay as it is.
    passed_over: Vec<Found>,
    /// The hosts' own versions of a part, by the part and what they differ in.
    versions: BTreeMap<(String, String), Vec<PathBuf>>,
    /// The copies that skillpm's are to replace.
    pub twins: Vec<Twin>,
    pub left: Vec<Notice>,
}

/// Where to look, and what is known to be something else.
pub struct Search<'a> {
    pub workspace: &'a Workspace,
    pub target: &'a Target,
    pub checkout: Option<&'a Checkout>,
    pub members: &'a [Subdir],
    pub generators: &'a [Generator],
    /// Whether the hosts' folders count too, where no generator writes them.
    pub takes_hosts_folders: bool,
    /// The places of skillpm's copies, and of those that it is about to take over.
    pub copies: &'a BTreeSet<PathBuf>,
    /// The skills that are somebody else's, and could not be taken over.
    pub foreign: &'a BTreeSet<PathBuf>,
}

impl Search<'_> {
    pub fn run(&self) -> Result<OwnParts> {
        let (project, requirements) = (self.workspace.project(), &self.workspace.requirements);
        let managed = &(self.copies | &self.not_own().collect());
        let lock = &self.workspace.lock;
        let finder = Finder { project, lock, managed, target: self.target, needs_sidecar: false };
        let mut own = OwnParts::default();
        for member in self.members {
            let generators = self
                .generators
                .iter()
                .filter(|generator| generator.member == *member)
                .collect_vec();
            if generators.is_empty() && !self.takes_hosts_folders {
                continue;
            }
            let mut parts = self.parts_in(member, &generators, &finder, &mut own.left);
            for generator in generators {
                own.take_rules(self, generator, &mut parts)?;
            }
            self.sort_out(parts, member, &finder, &mut own)?;
        }
        for ((original, difference), versions) in &own.versions {
            let versions = list(versions.iter().map(|path| format!("`{}`", project.show(path))));
            let notice = Notice::new(format!(
                "{versions}: differs from `{original}` in {difference}, and stays"
            ));
            own.left.push(
                notice.hint(
                    "to keep just one, merge the difference into the original and delete this",
                ),
            );
        }
        own.originals
            .retain(|part| requirements.own.iter().all(|folder| folder.as_path() != part.home()));
        Ok(own)
    }

    /// All that looks like a part in one member, with the generators' sources first.
    fn parts_in(
        &self,
        member: &Subdir,
        generators: &[&Generator],
        finder: &Finder,
        left: &mut Vec<Notice>,
    ) -> Vec<Found> {
        let home = self.home_of(member);
        let hosts_folders = HOSTS_FOLDERS.map(|(folder, _)| folder);
        let folders =
            generators.iter().map(|generator| generator.folder).chain(hosts_folders).collect_vec();
        let mut parts = Vec::new();
        for &folder in &folders {
            let found = |OwnPart { id, path }| Found { id, path, member: member.clone(), folder };
            match finder.parts(&[home.join(folder)]) {
                Ok(all) => parts.extend(all.into_iter().map(found)),
                Err(why) => {
                    left.push(why.context(format!("`{}`", member.join(folder))).into_notice())
                }
            }
        }
        // What a link leads to is found in its own folder, or is another member's.
        let is_at_home = |part: &Found| {
            let mut others = folders.iter().filter(|other| **other != part.folder);
            part.path.starts_with(&home)
                && !others.any(|other| part.path.starts_with(home.join(other)))
        };
        parts.into_iter().filter(is_at_home).unique_by(|part| part.path.clone()).collect()
    }

    /// Tells the originals from their twins, and from what is to stay as it is.
    fn sort_out(
        &self,
        parts: Vec<Found>,
        member: &Subdir,
        finder: &Finder,
        own: &mut OwnParts,
    ) -> Result<()> {
        let (project, home) = (self.workspace.project(), self.home_of(member));
        let instructions = Output::instructions_in(&home, &[]);
        let has_opensquad = fs::is_dir(&home.join("_opensquad"));
        let mut firsts = BTreeMap::<Id, Found>::new();
        for part in parts {
            // Opensquad writes itself into each host's folder, in that host's words.
            let is_opensquads = has_opensquad && part.id.name.as_str() == DEFAULT_HOST;
            let is_personal = self.is_ignored(&part.path);
            if is_opensquads || self.foreign.contains(&part.path) {
                own.passed_over.push(part);
            } else if let Some(original) = firsts.get(&part.id) {
                // What a link leads to is no copy.
                if part.path.starts_with(home.join(part.folder)) {
                    own.take_twin(part, original, project, is_personal);
                }
            } else if is_personal {
                continue;
            } else if let Some(why) = objection(&part, finder, &instructions) {
                own.left.push(why);
                own.passed_over.push(part);
            } else {
                firsts.insert(part.id.clone(), part.clone());
                own.take(part, self)?;
            }
        }
        Ok(())
    }

    fn home_of(&self, member: &Subdir) -> PathBuf {
        self.workspace.project().root.join(member.as_path())
    }

    fn not_own(&self) -> impl Iterator<Item = PathBuf> {
        self.workspace.requirements.not_own.iter().map(|path| self.home_of(path))
    }

    fn is_ignored(&self, path: &Path) -> bool {
        self.checkout.is_some_and(|git| git.ignores(path))
    }
}

impl OwnParts {
    pub fn is_empty(&self) -> bool {
        self.originals.is_empty() && self.declared.is_empty() && self.twins.is_empty()
    }

    /// Whether the skill or file at `path` is taken, or is a copy of one that is.
    pub fn has(&self, path: &Path) -> bool {
        self.parts().any(|part| part.path == path)
            || self.twins.iter().any(|twin| twin.path == path)
            || self.versions.values().flatten().any(|version| version == path)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Found> {
        self.originals.iter().chain(self.declared.iter().map(|(part, _)| part))
    }

    /// Adds the hosts whose copies give way, and in a new manifest those that have originals or that
    /// the project shows other signs of. A generator names its hosts itself.
    pub fn add_hosts(&self, audience: &mut Audience, project: &Project) {
        let is_new = audience.hosts.is_empty();
        let originals = self.originals.iter().filter(|_| is_new).map(Found::host);
        let hosts = originals.chain(self.twins.iter().map(|twin| twin.host)).flatten();
        let is_by_hand = is_new && self.originals.iter().any(|part| !part.is_generators());
        let others = is_by_hand.then(|| host::in_project(project)).into_iter().flatten();
        let hosts = hosts.chain(others.map(|host| host.id));
        hosts.filter(|host| *host != SHARED_HOST).for_each(|host| audience.add(host));
    }

    /// Whether skills lie in `.agents`, which is no one host's, so that any that writes there will do.
    pub fn needs_shared_folder(&self) -> bool {
        self.originals.iter().any(|part| part.host() == Some(SHARED_HOST))
            || self.twins.iter().any(|twin| twin.is_skill() && twin.host == Some(SHARED_HOST))
    }

    /// Whether the rules are to go on standing in an `AGENTS.md`.
    pub fn needs_agents_file(&self) -> bool {
        self.twins.iter().any(|twin| twin.host == Some(SHARED_HOST) && twin.rest.is_some())
    }

    /// The hosts that a generator writes for, or has written rules for.
    fn served_by(&self, generator: &Generator) -> Vec<&'static str> {
        let twins =
            self.twins.iter().filter_map(|twin| twin.host).filter(|host| *host != SHARED_HOST);
        hosts_called(&generator.agents).into_iter().chain(twins).unique().collect()
    }

    /// Takes an original. One that a generator gives to only some of its hosts needs an entry to say so.
    fn take(&mut self, part: Found, search: &Search) -> Result<()> {
        let mut generators = search.generators.iter();
        let Some(generator) = generators
            .find(|generator| generator.member == part.member && generator.folder == part.folder)
        else {
            self.originals.push(part);
            return Ok(());
        };
        self.twins.extend(generated::translations(&part, search));
        let served = self.served_by(generator);
        let targets = generated::targets(&part.path, part.id.kind)?;
        let is_limited = |targets: &Vec<_>| {
            served.iter().any(|host| *host != SHARED_HOST && !targets.contains(host))
        };
        match targets.filter(is_limited) {
            Some(mut hosts) => {
                hosts.retain(|host| served.contains(host));
                if hosts.is_empty() {
                    let shown = search.workspace.project().show(&part.path);
                    self.left.push(Notice::new(format!(
                        "`{shown}`, which is for none of {}",
                        list(&served)
                    )));
                    self.passed_over.push(part);
                } else {
                    self.declared.push((part, Some(hosts)));
                }
            }
            None if generated::is_out_of_reach(&part, search) => self.declared.push((part, None)),
            None => self.originals.push(part),
        }
        Ok(())
    }

    /// Writes `own`, `members` and the entries. `names` are those of the other new entries.
    pub fn declare(
        &self,
        editor: &mut Editor,
        workspace: &Workspace,
        mut names: BTreeSet<SkillName>,
    ) -> Result<()> {
        let (project, requirements) = (workspace.project(), &workspace.requirements);
        for (part, hosts) in &self.declared {
            let Id { kind, name } = &part.id;
            let is_taken =
                |name: &SkillName| names.contains(name) || workspace.lock.skills.contains_key(name);
            let key = name.clone().unless(is_taken);
            let table = EntryTable {
                path: Some(project.show(&part.path).parse()?),
                hosts: hosts.as_ref().map(|hosts| hosts.iter().map(ToString::to_string).collect()),
                within: Members([part.member.clone()].into()).within()?,
                ..EntryTable::default()
            };
            editor.set_skill(*kind, &key, &requirements.shortest(table)?)?;
            names.insert(key);
        }

        let named = requirements.own.iter().map(ToString::to_string);
        let sources =
            self.declared.iter().map(|(part, _)| part).filter(|part| part.member.is_root());
        let homes = self.originals.iter().chain(sources).map(Found::home);
        let folders = named.chain(homes).unique().collect_vec();
        let passed_over = self.passed_over.iter().filter(|part| folders.contains(&part.home()));
        let passed_over = passed_over.map(|part| project.show(&part.path));
        let passed_over = requirements.not_own.iter().map(ToString::to_string).chain(passed_over);
        match &folders
            .iter()
            .cloned()
            .chain(passed_over.map(|path| format!("!{path}")))
            .collect_vec()[..]
        {
            words if words.len() == requirements.own.len() + requirements.not_own.len() => {}
            [folder] => editor.set(&["project", "own"], folder)?,
            words => editor.set(&["project", "own"], &words)?,
        }

        let named = project.members(&workspace.layout.members, &folders)?;
        let is_named = |member: &&Subdir| named.contains_key(member.as_path());
        let members = self
            .originals
            .iter()
            .map(|part| &part.member)
            .filter(|member| !member.is_root() && !is_named(member));
        let members: Vec<_> =
            members.dedup().map(|member| member.as_path().parse()).try_collect()?;
        if !members.is_empty() {
            editor.set(&["project", "members"], &[&requirements.members[..], &members].concat())?;
        }
        Ok(())
    }
}

/// Why a part cannot be given to other hosts.
fn objection(part: &Found, finder: &Finder, instructions: &[Output]) -> Option<Notice> {
    let mut faults = Vec::new();
    let alone = vec![OwnPart { id: part.id.clone(), path: part.path.clone() }];
    finder.read(alone, &Packages::new(), &mut faults);
    faults.pop().map(Error::into_notice).or_else(|| {
        // They read a host's rule already if it is pasted in the instructions.
        let is_hosts_rule = part.id.kind == Kind::Rule && !part.is_generators();
        let rule = is_hosts_rule.then(|| Prose::read(&part.path).ok()).flatten()?;
        let file = instructions.iter().find(|file| file.prose.carries(&rule))?;
        let [rule, file] = [&part.path, &file.prose.path].map(|path| finder.project.show(path));
        Some(Notice::new(format!("`{rule}`, which `{file}` has too")))
    })
}
