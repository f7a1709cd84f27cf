//! The copies of the project's own parts that give way to skillpm's.

use std::path::PathBuf;

use itertools::Itertools;

use super::{Found, OwnParts, Search, generated};
use crate::host::{Host, SHARED_HOST};
use crate::import::instructions::{AGENTS_FILE, Output};
use crate::import::{Generator, formatting};
use crate::model::{Kind, Notice, Result, list};
use crate::ops::change::report::TrashRow;
use crate::project::{Checkout, Project};
use crate::skill::{Installed, SKILL_FILE};
use crate::sync::{Plan, StateDir};
use crate::sys::fs::{self, Mode};

#[derive(Clone)]
pub struct Twin {
    pub path: PathBuf,
    /// The host that reads it, and that must be in `hosts` to get skillpm's.
    pub host: Option<&'static str>,
    /// The part that it is a copy of, unless rules were pasted into it.
    original: Option<Found>,
    /// What a committed file of instructions is left with.
    pub rest: Option<String>,
}

impl Twin {
    pub(super) fn of(original: &Found, path: PathBuf, host: Option<&'static str>) -> Self {
        Self { path, host, original: Some(original.clone()), rest: None }
    }

    /// A committed `AGENTS.md` serves agents of every kind, so the rules are to go on standing in it.
    pub(super) fn of_rules(output: Output, generator: &Generator, search: &Search) -> Self {
        let Output { prose, host, is_instructions } = output;
        let stays = is_instructions && !search.is_ignored(&prose.path);
        let note =
            format!("<!-- Edit the rules in {}, and run `skillpm sync`. -->\n", generator.folder);
        let host = host.filter(|host| stays || *host != SHARED_HOST);
        Self { path: prose.path, host, original: None, rest: stays.then_some(note) }
    }

    pub fn is_skill(&self) -> bool {
        self.original.as_ref().is_some_and(|original| original.id.kind == Kind::Skill)
    }

    /// Whether its host would be left with nothing in its place.
    pub fn is_irreplaceable(&self, plan: &Plan) -> bool {
        let Some((original, Ok(host))) = self.original.as_ref().zip(self.host.map(Host::find))
        else {
            return false;
        };
        let mut gaps = plan.survey.goal.gaps.iter();
        !self.is_skill()
            && gaps.any(|gap| gap.host == host.name && gap.name == original.id.name.as_str())
    }
}

impl OwnParts {
    /// Takes a part that has the kind and the name of `original`.
    pub(super) fn take_twin(
        &mut self,
        twin: Found,
        original: &Found,
        project: &Project,
        is_ignored: bool,
    ) {
        let copy = Twin::of(original, twin.path.clone(), twin.host());
        let Some(difference) =
            difference(&twin, original).unwrap_or_else(|_| Some("what cannot be read".to_owned()))
        else {
            return self.twins.push(copy);
        };
        let [ours, theirs] = [&twin.path, &original.path].map(|path| project.show(path));
        // A generator would write over it at its next run, and no clone has it.
        if is_ignored && original.is_generators() {
            self.left.push(Notice::new(format!(
                "`{ours}`: differs from `{theirs}` in {difference}, and goes to the trash"
            )));
            self.twins.push(copy);
        } else {
            self.versions.entry((theirs, difference)).or_default().push(twin.path);
        }
    }
}

/// What a copy says that its original does not. A generator words the fields for each host, and so does
/// skillpm, but for a skill's.
fn difference(twin: &Found, original: &Found) -> Result<Option<String>> {
    let document = |part: &Found| generated::document(&part.path, part.id.kind);
    let (ours, theirs) = (document(twin)?, document(original)?);
    if !formatting::same_prose(&ours.body, &theirs.body) {
        return Ok(Some("its text".to_owned()));
    }
    let is_reworded = original.is_generators() && twin.id.kind.is_file();
    let is_its_own = |(key, value): &(&String, &serde_json::Value)| {
        !theirs.fields.get(*key).is_some_and(|original| formatting::same_value(value, original))
    };
    let fields =
        ours.fields.iter().filter(is_its_own).map(|(key, _)| format!("`{key}`")).collect_vec();
    if !is_reworded && !fields.is_empty() {
        return Ok(Some(list(fields)));
    }
    if twin.id.kind.is_file() {
        return Ok(None);
    }
    let (ours, theirs) = (Installed::read(&twin.path)?, Installed::read(&original.path)?);
    let restored = formatting::undo(&ours.files, &theirs.files)?.0;
    let files = restored.iter().filter(|file| file.path.as_str() != SKILL_FILE);
    let differing = files.filter(|file| {
        theirs
            .files
            .get(file.path.as_str())
            .is_none_or(|other| other.text_digest != file.text_digest)
    });
    let has_more = differing.count() > 0 || !ours.strays.is_empty() || !ours.dotenvs.is_empty();
    Ok(has_more.then(|| "its files".to_owned()))
}

/// Twins that have been moved to one folder of the trash, and can be put back.
pub struct Retirement<'a> {
    project: &'a Project,
    folder: PathBuf,
    moved: Vec<&'a Twin>,
}

impl<'a> Retirement<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let area = StateDir::near(project, &project.root)?;
        area.prepare()?;
        Ok(Self { project, folder: area.trash("import")?, moved: Vec::new() })
    }

    pub fn start(&mut self, twins: &'a [Twin]) -> Result<()> {
        for twin in twins {
            let to = self.place_of(twin);
            fs::create_dirs(to.parent().unwrap_or(&self.folder))?;
            fs::rename(&twin.path, &to)?;
            self.moved.push(twin);
            let Some(note) = &twin.rest else { continue };
            // These two hosts read `AGENTS.md` if their own file leads there.
            let beside = twin.path.with_file_name(AGENTS_FILE);
            let can_import =
                ["CLAUDE.md", "GEMINI.md"].iter().any(|name| twin.path.ends_with(name));
            let has_rules_beside =
                twins.iter().any(|other| other.path == beside && other.rest.is_some());
            let write = |text: &str| self.project.write(&twin.path, text.as_bytes(), Mode::Plain);
            match can_import && has_rules_beside {
                // Copilot CLI reads these files too. It knows a link for the same text, but not an import.
                true if Checkout::has_links(&self.project.root) => {
                    fs::link(AGENTS_FILE.as_ref(), &twin.path)?
                }
                true => write(&format!("@{AGENTS_FILE}\n"))?,
                false => write(note)?,
            }
        }
        Ok(())
    }

    /// What cannot be put back stays in the trash.
    pub fn undo(self) {
        for twin in &self.moved {
            drop(fs::rename(&self.place_of(twin), &twin.path));
        }
    }

    /// Were they still in git's index, a clone would take skillpm's copies for the hosts' own versions.
    pub fn finish(self) -> Result<TrashRow> {
        let gone = self
            .moved
            .iter()
            .filter(|twin| twin.rest.is_none())
            .map(|twin| &*twin.path)
            .collect_vec();
        for folder in gone.iter().filter_map(|path| path.parent()) {
            fs::remove_empty(folder, &self.project.root);
        }
        if let Some(checkout) = Checkout::around(&self.project.root) {
            checkout.untrack(&gone)?;
        }
        let path = crate::model::count(self.moved.len(), "old file");
        Ok(TrashRow { path, to: self.project.show(&self.folder) })
    }

    fn place_of(&self, twin: &Twin) -> PathBuf {
        self.folder.join(fs::relative(&twin.path, &self.project.root))
    }
}
