//! What a sync that git starts may install, with nobody there to see it.
//!
//! That is what the remote's default branch has, what someone has accepted in this repository, and
//! prose from a source that it knows. Anything else is held whole until a `sync` has shown it, and so
//! is the removal of a guard. The list of what is accepted and held lies in `.git`, which no branch can write to.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::audit::{self, Finding};
use crate::host::Key;
use crate::lock::{Lock, Locked};
use crate::model::{
    Capabilities, CapabilityKind, Digest, Notice, Result, Server, ServerName, SkillName, count,
};
use crate::ops::Workspace;
use crate::project::{Checkout, Project, Revision, Scope};
use crate::requirements::Requirements;
use crate::skill::Files;
use crate::source::{CLIENT_FILES, ClientFiles};
use crate::sync::{Action, Plan, Selection};
use crate::sys::fs::{self, Mode};
use crate::sys::text;

const FILE: &str = "skillpm-known-commands";
const HELD: &str = "held ";
pub const DEFAULT_BRANCH: &str = "refs/remotes/origin/HEAD";

/// Who a change is made for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Trigger {
    /// A command about something else, which leaves held what is held.
    #[default]
    Other,
    Git,
    /// A `sync`, which shows what is held and installs it.
    Sync,
}

/// Digests of the things that are accepted or held. It is kept only once a git hook has use for it.
#[derive(Default)]
pub struct Known {
    file: Option<PathBuf>,
    marks: BTreeSet<String>,
    /// How many marks the file has.
    saved: usize,
}

/// What the git hook does not install, or did not.
#[derive(Default)]
pub struct Held {
    entries: BTreeSet<SkillName>,
    servers: BTreeSet<ServerName>,
    marks: Vec<String>,
    /// Each of them and what it can do, in words.
    lines: Vec<String>,
}

fn mark(thing: Value) -> String {
    Digest::of(thing.to_string()).hex()
}

/// The marks by which one entry is known again.
struct Marks {
    /// These very files.
    files: String,
    sources: Vec<String>,
    /// All that it can do, whatever its prose.
    powers: String,
    /// That an entry of its name has had a capability, which another version of it may have lost.
    had_powers: String,
}

impl Marks {
    fn of(entry: &Locked, lock: &Lock, requirements: &Requirements) -> Self {
        let packages = entry.packages(requirements);
        let mut versions: Vec<_> =
            packages.iter().map(|package| json!(lock.version_of(package))).collect();
        let sets = entry.package_sets(requirements);
        versions
            .extend(sets.iter().filter_map(|set| lock.tree_of(set)).map(|tree| json!(tree.hash)));
        let sources: Vec<_> =
            entry.pin.locations().iter().map(|source| mark(json!(source.to_string()))).collect();
        let common = json!([entry.name(), entry.id.kind, sources, entry.executables, versions]);
        Self {
            files: mark(json!([common, entry.pin.hash(), entry.identity(), entry.patch])),
            powers: mark(json!([common, entry.capabilities])),
            had_powers: mark(json!([entry.name()])),
            sources,
        }
    }
}

/// That an entry of this name has had a hook which can refuse something.
fn guard_mark(name: &SkillName) -> String {
    mark(json!(["guard", name]))
}

/// All that decides which of the project's entries are installed, and where.
fn choice_mark(lock: &Lock, requirements: &Requirements) -> String {
    let names = Vec::from_iter(lock.split().0.skills.into_keys());
    mark(json!([text::with_lf(&requirements.text().content), names]))
}

fn servers<'a>(
    lock: &'a Lock,
    requirements: &'a Requirements,
) -> impl Iterator<Item = (&'a ServerName, Server, String)> {
    requirements.servers.iter().map(|(name, server)| {
        let server = lock.pin(server);
        let tree = server.tree().map(|tree| json!(tree));
        let mark = mark([json!(name), json!(server)].into_iter().chain(tree).collect());
        (name, server, mark)
    })
}

fn client_files(project: &Project) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let paths = CLIENT_FILES.iter().map(|name| project.root.join(name));
    paths.filter_map(|path| fs::read(&path, text::LIMIT).ok()?.map(|bytes| (path, bytes)))
}

impl Known {
    /// A list that is unreadable is empty, which only holds more back.
    pub fn read(project: &Project, starts_one: bool) -> Self {
        let folder =
            Checkout::shared_folder(&project.root).filter(|_| project.scope == Scope::Project);
        let file =
            folder.map(|folder| folder.join(FILE)).filter(|file| starts_one || fs::exists(file));
        let text = file.as_ref().and_then(|file| text::read(file).ok()?).unwrap_or_default();
        let marks: BTreeSet<_> = text.content.lines().map(str::to_owned).collect();
        Self { file, saved: marks.len(), marks }
    }

    /// A project's `.npmrc` can send any variable to any address, so it too must be known.
    pub fn client_files(project: &Project) -> ClientFiles {
        let known = Self::read(project, false);
        let published = LazyCell::new(|| Revision::named(&project.root, DEFAULT_BRANCH).ok());
        let is_known = |(path, bytes): (PathBuf, Vec<u8>)| {
            known.marks.contains(&Digest::of(&bytes).hex())
                || published.as_ref().and_then(|branch| branch.file(&path).ok()?) == Some(bytes)
        };
        if client_files(project).all(is_known) { ClientFiles::Read } else { ClientFiles::LeftOut }
    }

    pub fn accepting_client_files(mut self, project: &Project) -> Self {
        self.marks.extend(client_files(project).map(|(_, bytes)| Digest::of(bytes).hex()));
        self
    }

    /// Notes that the entries and servers which `selection` covers are accepted.
    pub fn accept(&mut self, lock: &Lock, requirements: &Requirements, selection: &Selection) {
        for entry in lock.entries().filter(|entry| selection.includes(entry.name())) {
            let Marks { files, sources, powers, had_powers } = Marks::of(entry, lock, requirements);
            self.marks.extend(sources.into_iter().chain([files]));
            if !entry.capabilities.is_empty() {
                self.marks.extend([powers, had_powers]);
            }
            let losses = entry.capabilities.changes_to(&Capabilities::default());
            if losses.iter().any(|loss| loss.kind == CapabilityKind::Hook && loss.is_gain()) {
                self.marks.insert(guard_mark(entry.name()));
            }
        }
        if selection.is_everything() {
            self.marks.insert(choice_mark(lock, requirements));
        }
        let is_selected = |name| selection.only.is_none() && !selection.held_servers.contains(name);
        self.marks.extend(
            servers(lock, requirements)
                .filter(|(name, ..)| is_selected(*name))
                .map(|(.., mark)| mark),
        );
    }

    /// Notes what a change has installed and what it has held.
    pub fn save(
        mut self,
        lock: &Lock,
        requirements: &Requirements,
        selection: &Selection,
        held: &Held,
    ) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        self.accept(lock, requirements, selection);
        self.marks.extend(held.marks.iter().map(|mark| format!("{HELD}{mark}")));
        if self.marks.len() > self.saved || !fs::exists(&file) {
            let lines = String::from_iter(self.marks.iter().map(|mark| format!("{mark}\n")));
            fs::write_atomic(&file, lines.as_bytes(), Mode::Plain)?;
        }
        Ok(())
    }

    /// What is to be held of `lock`, or for a `sync`, what has been until now.
    pub fn held(
        &self,
        workspace: &Workspace,
        lock: &Lock,
        selection: &Selection,
        trigger: Trigger,
    ) -> Result<Held> {
        let mut held = Held::default();
        if trigger != Trigger::Git && self.file.is_none() {
            return Ok(held);
        }
        let requirements = &workspace.requirements;
        let at = |revision| Self::at(workspace, revision).unwrap_or_default();
        let published = LazyCell::new(|| at(DEFAULT_BRANCH));
        let checked_out = LazyCell::new(|| at("HEAD"));
        let knows = |mark: &String| self.marks.contains(mark) || published.marks.contains(mark);
        // A hook that failed has held nothing, so what is committed counts too.
        let came_by_git = |mark: &String| {
            trigger == Trigger::Git
                || self.marks.contains(&format!("{HELD}{mark}"))
                || checked_out.marks.contains(mark)
        };
        let is_in_question =
            |mark: &String| !self.marks.contains(mark) && came_by_git(mark) && !knows(mark);
        for entry in lock.entries().filter(|entry| selection.includes(entry.name())) {
            let Marks { files: mark, sources, .. } = Marks::of(entry, lock, requirements);
            if !is_in_question(&mark) {
                continue;
            }
            let is_from_known_source = sources.iter().all(knows);
            let may_fetch = is_from_known_source || trigger == Trigger::Sync;
            let files =
                may_fetch.then(|| workspace.files_of(entry, &workspace.patches).ok()).flatten();
            // The lock came with the branch, so only the files can say that it is prose.
            let actual = files.as_ref().map_or(Ok(entry.clone()), |files| entry.in_full(files))?;
            let mut findings =
                audit::scan(files.as_ref().unwrap_or(&Files::default()), &actual.capabilities)?;
            findings.retain(Finding::is_serious);
            let Marks { powers, had_powers, .. } = Marks::of(&actual, lock, requirements);
            let is_prose = knows(&powers) || actual.capabilities.is_empty() && !knows(&had_powers);
            if is_from_known_source && files.is_some() && is_prose && findings.is_empty() {
                continue;
            }
            held.lines.extend(describe(&actual));
            held.lines
                .extend(findings.iter().map(|finding| format!("serious {}/{finding}", entry.id)));
            held.entries.insert(actual.id.name);
            held.marks.push(mark);
        }
        for (name, server, mark) in servers(lock, requirements)
            .filter(|(.., mark)| selection.only.is_none() && is_in_question(mark))
        {
            held.lines.push(format!("mcp {name}: {server}"));
            held.servers.insert(name.clone());
            held.marks.push(mark);
        }
        Ok(held)
    }

    /// The entries with a guard that `plan` takes from a host, because of a checkout that nobody has
    /// accepted.
    pub fn lost_guards(
        &self,
        workspace: &Workspace,
        lock: &Lock,
        plan: &Plan,
        trigger: Trigger,
    ) -> Held {
        let removed = plan
            .copies
            .iter()
            .filter(|(copy, action)| matches!(action, Action::Remove(_)) && copy.is_whole());
        let unhooked = plan.configs.iter().flat_map(|config| &config.steps).filter_map(|step| {
            match &step.key {
                Key::Hooks { plugin, .. } if step.writes() && step.wanted.is_none() => Some(plugin),
                _ => None,
            }
        });
        let mut names: BTreeSet<_> =
            removed.map(|(copy, _)| &copy.owner.name).chain(unhooked).collect();
        names.retain(|name| self.marks.contains(&guard_mark(name)));
        let mut held = Held::default();
        if names.is_empty() {
            return held;
        }
        // Any other command may have edited the manifest since the hook saw it.
        let choice = if trigger == Trigger::Git {
            Ok(choice_mark(lock, &workspace.requirements))
        } else {
            let head = Revision::named(&workspace.project().root, "HEAD")
                .and_then(|head| workspace.at(&head));
            head.map(|(requirements, lock)| choice_mark(&lock, &requirements))
        };
        let Ok(choice) = choice else { return held };
        let is_published =
            || Self::at(workspace, DEFAULT_BRANCH).is_ok_and(|known| known.marks.contains(&choice));
        if self.marks.contains(&choice) || is_published() {
            return held;
        }
        for name in names {
            let mark = mark(json!([name, choice]));
            if trigger == Trigger::Git || self.marks.contains(&format!("{HELD}{mark}")) {
                held.lines.push(format!("the removal of `{name}`, which has a guard"));
                held.entries.insert(name.clone());
                held.marks.push(mark);
            }
        }
        held
    }

    fn at(workspace: &Workspace, revision: &str) -> Result<Self> {
        let (requirements, lock) =
            workspace.at(&Revision::named(&workspace.project().root, revision)?)?;
        let mut known = Self::default();
        known.accept(&lock, &requirements, &Selection::default());
        Ok(known)
    }
}

impl Held {
    /// Names all of it, whether it stays held or is now installed.
    pub fn notice(&self, selection: &Selection) -> Option<Notice> {
        let notice = if selection.held.is_empty() && selection.held_servers.is_empty() {
            Notice::new("this sync accepts what the git hook held back")
        } else {
            Notice::new("skillpm held back what is new to this repository")
                .hint("if you trust it, run `skillpm sync`")
        };
        (!self.lines.is_empty()).then(|| notice.details(&self.lines))
    }

    /// Says whether that was anything.
    pub fn take_in(&mut self, more: Self) -> bool {
        let is_any = !more.lines.is_empty();
        self.entries.extend(more.entries);
        self.marks.extend(more.marks);
        self.lines.extend(more.lines);
        is_any
    }

    pub fn keep_out_of(&self, selection: &mut Selection) {
        selection.held.clone_from(&self.entries);
        selection.held_servers.clone_from(&self.servers);
    }
}

fn describe(entry: &Locked) -> Vec<String> {
    let all = entry.capabilities.all().into_iter();
    let (started, others): (Vec<_>, Vec<_>) =
        all.partition(|item| item.kind.runs_unasked() || item.kind == CapabilityKind::Mcp);
    let mut head = format!(
        "{} {} {} from {}",
        entry.id.kind,
        entry.id,
        entry.pin.label(),
        entry.pin.location()
    );
    if !others.is_empty() {
        head += &format!(
            ", with {} that `skillpm info {}` lists",
            count(others.len(), "item"),
            entry.id
        );
    }
    [head]
        .into_iter()
        .chain(started.iter().map(|item| format!("{} {}:{}", item.kind, entry.id, item.what)))
        .collect()
}
