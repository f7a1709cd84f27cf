//! A merge that waits for the user. It lives in `.skillpm/merge`, where no agent looks for skills.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::lock::Locked;
use crate::model::{Digest, Error, Id, Pin, Request, Result, SkillName};
use crate::ops::Workspace;
use crate::ops::change::report::TrashRow;
use crate::skill::patch::Merged;
use crate::skill::{File, Files, Installed};
use crate::sync::StateDir;
use crate::sys::fs::{self, Mode};
use crate::sys::text::LIMIT;

const MARKERS: [&str; 4] = ["<<<<<<< ours", "||||||| original", ">>>>>>> theirs", "======="];

pub struct Merge {
    name: SkillName,
    /// The merged files, for the user to edit.
    dir: PathBuf,
    /// The other side, for the conflicts that markers cannot show.
    upstream: PathBuf,
    /// Written last, so a merge is under way only once its files are all there.
    state: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct State {
    /// The release that is being merged onto.
    pin: Target,
    /// The hash of the edited copies that are part of the merge.
    edited: Option<Digest>,
    /// The locked files and patch at the start, which the merge is no good without.
    started_from: (Option<Digest>, Option<Digest>),
    /// How many lines like each marker a file has of its own, as a quote or a heading's underline.
    #[serde(default)]
    quoted: BTreeMap<String, [usize; 4]>,
}

#[derive(Serialize, Deserialize)]
struct Target {
    name: SkillName,
    #[serde(flatten)]
    pin: Pin,
    #[serde(default)]
    request: Request,
}

/// The numbers of the lines that are each of the conflict markers.
fn markers(file: Option<&File>) -> Result<[Vec<usize>; 4]> {
    let bytes = file.map(|file| file.content.read()).transpose()?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    Ok(MARKERS.map(|marker| {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| *line == marker);
        lines.map(|(number, _)| number).collect()
    }))
}

/// For each file, as many of each marker as either side has, or as a clean merge gave it.
fn quoted(ours: &Files, theirs: &Files, merged: &Merged) -> Result<BTreeMap<String, [usize; 4]>> {
    let clean = merged.files.iter().filter(|file| !merged.conflicts.contains(&file.path));
    let mut quoted = BTreeMap::<String, [usize; 4]>::new();
    for file in ours.iter().chain(theirs.iter()).chain(clean) {
        let most = quoted.entry(file.path.to_string()).or_default();
        for (most, lines) in most.iter_mut().zip(markers(Some(file))?) {
            *most = lines.len().max(*most);
        }
    }
    Ok(quoted)
}

impl Merge {
    pub fn of(workspace: &Workspace, name: &str) -> Result<Self> {
        let name: SkillName = name.parse()?;
        let path = |ending: &str| workspace.project().state(format!("merge/{name}{ending}"));
        Ok(Self { dir: path("")?, upstream: path(".upstream")?, state: path(".json")?, name })
    }

    fn locked(&self, workspace: &Workspace) -> (Option<Digest>, Option<Digest>) {
        workspace.lock.get(&self.name).map_or((None, None), |it| (it.pin.hash(), it.patch))
    }

    fn ways_on(&self, workspace: &Workspace) -> String {
        let (name, dir) = (&self.name, workspace.project().show(&self.dir));
        format!(
            "settle the conflicts in `{dir}` and run `skillpm patch {name} --continue`, \
             or give up with `skillpm patch {name} --abort`"
        )
    }

    /// Lays the merge out, and gives the error that tells the user of it.
    pub fn start(
        &self,
        workspace: &Workspace,
        pin: &Locked,
        ours: &Files,
        merged: &Merged,
        edited: Option<Digest>,
    ) -> Result<Error> {
        let (project, name) = (workspace.project(), &self.name);
        if self.state.exists() {
            return Ok(Error::no(format!("a merge of `{name}` is under way"))
                .hint(self.ways_on(workspace)));
        }
        StateDir::near(project, &project.root)?.prepare()?;
        self.remove()?;
        merged.files.write_to(&self.dir)?;
        // A file that a power cut left empty would go into the patch as the user's wish.
        merged.files.iter().try_for_each(|file| fs::flush(&file.path.under(&self.dir)))?;
        let theirs = workspace.source_of(pin)?;
        theirs.write_to(&self.upstream)?;
        let quoted = quoted(ours, &theirs, merged)?;
        let target =
            Target { name: name.clone(), pin: pin.pin.clone(), request: pin.request.clone() };
        let state = State { pin: target, edited, started_from: self.locked(workspace), quoted };
        fs::write_atomic(
            &self.state,
            &serde_json::to_vec(&state).map_err(std::io::Error::from)?,
            Mode::Plain,
        )?;

        let mut details = Vec::new();
        for path in &merged.conflicts {
            let shown = project.show(&path.under(&self.dir));
            let [openings, ..] = markers(merged.files.get(path.as_str()))?;
            details.push(match openings.first() {
                Some(line) => format!("{shown}:{line}"),
                None => format!(
                    "{shown} has no lines to merge; compare it with `{}`",
                    project.show(&self.upstream)
                ),
            });
        }
        let message = format!(
            "your changes to `{name}` conflict with {}, so the skill was left as it is",
            pin.pin.label()
        );
        Ok(Error::no(message).details(details).hint(self.ways_on(workspace)))
    }

    fn none_under_way(&self) -> Error {
        Error::new(format!("no merge of `{}` is under way", self.name))
            .hint(format!("start one with `skillpm patch {} --merge`", self.name))
    }

    /// What is being merged onto, the hash of the edited copies, and the files as the user has left them.
    pub fn result(&self, workspace: &Workspace) -> Result<(Locked, Option<Digest>, Files)> {
        let (project, name) = (workspace.project(), &self.name);
        let bytes = fs::read(&self.state, LIMIT)?.ok_or_else(|| self.none_under_way())?;
        let declared = workspace.requirements.spec(name).map(|spec| spec.location.clone());
        let location = declared.or(workspace.lock.get(name).map(|entry| entry.pin.location()));
        let state = serde_json::from_slice::<State>(&bytes).ok().filter(|state| {
            state.started_from == self.locked(workspace)
                && state.pin.name == *name
                && Some(state.pin.pin.location()) == location
        });
        let state = state.ok_or_else(|| {
            Error::new(format!("`{name}` or its patch has changed since the merge began"))
                .hint(format!("give it up with `skillpm patch {name} --abort`, and start again"))
        })?;
        let Installed { files, strays, .. } = Installed::read(&self.dir)?;
        let mut unsettled = Vec::from_iter(
            strays.iter().map(|path| format!("{path} is not a file that a patch can carry")),
        );
        for file in files.iter() {
            let quoted = state.quoted.get(file.path.as_str()).copied().unwrap_or_default();
            let mut kinds = markers(Some(file))?.into_iter().zip(quoted);
            let (lines, _) =
                kinds.find(|(lines, quoted)| lines.len() > *quoted).unwrap_or_default();
            let shown = project.show(&file.path.under(&self.dir));
            unsettled.extend(lines.iter().map(|line| format!("{shown}:{line}")));
        }
        if !unsettled.is_empty() {
            return Err(Error::no(format!("the merge of `{name}` still has conflicts"))
                .details(unsettled)
                .hint(self.ways_on(workspace)));
        }
        let Target { name, pin, request } = state.pin;
        Ok((
            Locked {
                request,
                ..Locked::new(Id { kind: workspace.lock.named(name.as_str())?.id.kind, name }, pin)
            },
            state.edited,
            files,
        ))
    }

    pub fn discard(&self, workspace: &Workspace) -> Result<TrashRow> {
        if !self.state.exists() {
            return Err(self.none_under_way());
        }
        fs::create_dirs(&self.dir)?;
        let row = workspace.move_to_trash(&self.dir)?;
        self.remove().map(|()| row)
    }

    pub fn remove(&self) -> Result<()> {
        Ok([&self.state, &self.dir, &self.upstream]
            .into_iter()
            .try_for_each(|path| fs::remove(path))?)
    }
}
