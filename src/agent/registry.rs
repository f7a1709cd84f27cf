//! The skills that an agent can use, by name and in order.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::roots::{self, Broken};
use super::{Roots, Skill, prompt};
use crate::host::{Clash, Habits};
use crate::model::{Error, Notice, Result, nearest};
use crate::sys::fs;

type Hook = dyn Fn(&Skill) -> Option<String> + Send + Sync;

/// A skill that lost its name to one in an earlier root.
#[derive(Clone, Debug)]
pub struct Shadowed {
    pub skill: Skill,
    /// The name of the skill that won.
    pub by: String,
}

/// Skills by name, in the order they were registered.
///
/// ```
/// use skillpm::Registry;
///
/// # let project = tempfile::tempdir()?;
/// # let skills = project.path().join("skills");
/// # std::fs::create_dir_all(skills.join("review"))?;
/// # std::fs::write(skills.join("review/SKILL.md"), "---\ndescription: Reviews a diff.\n---\nRead it twice.")?;
/// let mut registry = Registry::new();
/// registry.load(&skills)?;
///
/// // The index goes in the system prompt; a skill's body is sent only when the model asks for it.
/// assert!(registry.index().contains("<name>review</name>"));
/// assert_eq!(registry.invoke("review")?, "Read it twice.");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Registry {
    skills: Vec<Skill>,
    /// Where each name is in `skills`.
    places: HashMap<String, usize>,
    pub(crate) shadowed: Vec<Shadowed>,
    pub(crate) broken: Vec<Broken>,
    unread_roots: Vec<Error>,
    roots: Vec<PathBuf>,
    hook: Option<Box<Hook>>,
}

impl Registry {
    /// A registry with no skills.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers the skills in a folder, in order of name: each sub-folder that has a SKILL.md,
    /// and each bare `.md` file other than a README. A folder that does not exist has none.
    ///
    /// The first skill of a name wins, so load the folder that matters most first. A skill that
    /// cannot be read hides no other: it is left out, and [`Registry::errors`] says why.
    ///
    /// # Errors
    ///
    /// If the folder cannot be listed.
    pub fn load(&mut self, folder: impl AsRef<Path>) -> Result<()> {
        let habits = Habits { loads_bare_files: true, ..Habits::default() };
        self.load_root(&std::path::absolute(folder)?, habits)
    }

    pub(crate) fn of(roots: &Roots) -> Self {
        let mut registry = Self::new();
        for dir in &roots.dirs {
            if let Err(error) = registry.load_root(dir, roots.habits) {
                registry.unread_roots.push(error);
            }
        }
        registry
    }

    fn load_root(&mut self, root: &Path, habits: Habits) -> Result<()> {
        if self.roots.iter().any(|known| is_one_place(known, root)) {
            return Ok(());
        }
        let readings = roots::read(root, habits)?;
        self.roots.push(root.to_owned());
        let fold = |name: &str| match habits.clash {
            Clash::FirstWinsIgnoringCase => name.to_lowercase(),
            _ => name.to_owned(),
        };
        // Hosts go by the frontmatter's name. Within one root only folders count, as they do for
        // Opensquad, so that a copied folder does not vanish.
        let mut earlier = HashMap::new();
        if !readings.is_empty() {
            for (at, skill) in self.skills.iter().enumerate().rev() {
                earlier.extend([(fold(skill.title()), at), (fold(skill.name()), at)]);
            }
        }
        self.skills.reserve(readings.len());
        for reading in readings {
            let skill = match reading {
                Ok(skill) => skill,
                Err(broken) => {
                    self.broken.push(broken);
                    continue;
                }
            };
            let rival = self.places.get(skill.name()).or_else(|| {
                [skill.name(), skill.title()].into_iter().find_map(|name| earlier.get(&fold(name)))
            });
            match rival.map(|at| &self.skills[*at]) {
                Some(rival)
                    if rival.file().zip(skill.file()).is_some_and(|(a, b)| is_one_place(a, b)) => {}
                Some(rival) if habits.clash != Clash::BothLoad => {
                    self.shadowed.push(Shadowed { by: rival.name().to_owned(), skill });
                }
                _ => self.push(skill),
            }
        }
        Ok(())
    }

    fn push(&mut self, skill: Skill) {
        self.places.entry(skill.name().to_owned()).or_insert(self.skills.len());
        self.skills.push(skill);
    }

    /// Registers a skill. One of the same name is replaced, in its place in the order, and returned.
    ///
    /// ```
    /// use skillpm::{Registry, Skill};
    ///
    /// let mut registry = Registry::new();
    /// registry.add(Skill::parse("tone", "Be formal.")?);
    /// registry.add(Skill::parse("brevity", "Be brief.")?);
    /// let old = registry.add(Skill::parse("tone", "Be warm.")?);
    ///
    /// assert_eq!(old.unwrap().body(), "Be formal.");
    /// assert_eq!(Vec::from_iter(registry.iter().map(Skill::body)), ["Be warm.", "Be brief."]);
    /// # Ok::<(), skillpm::Error>(())
    /// ```
    pub fn add(&mut self, skill: Skill) -> Option<Skill> {
        if let Some(at) = self.places.get(skill.name()) {
            return Some(std::mem::replace(&mut self.skills[*at], skill));
        }
        self.push(skill);
        None
    }

    /// The skill with this [name](Skill::name), or else the first with this [title](Skill::title).
    pub fn get(&self, name: &str) -> Option<&Skill> {
        self.installed_as(name).or_else(|| self.iter().find(|skill| skill.title() == name))
    }

    /// The skills, in the order they were registered.
    pub fn iter(&self) -> std::slice::Iter<'_, Skill> {
        self.skills.iter()
    }

    /// Why each skill that [`Registry::load`] left out could not be read.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.unread_roots.iter().chain(self.broken.iter().map(|broken| &broken.error))
    }

    /// The skills that [`Registry::load`] left out because an earlier one had their name.
    pub fn shadowed(&self) -> impl Iterator<Item = &Skill> {
        self.shadowed.iter().map(|shadowed| &shadowed.skill)
    }

    /// The `<available_skills>` block for a system prompt. It is empty when there are no skills.
    pub fn index(&self) -> String {
        prompt::index(self.iter())
    }

    /// Sets the hook that runs each time a skill is invoked. Text that it returns is appended to
    /// the skill's instructions.
    ///
    /// ```
    /// use skillpm::{Registry, Skill};
    ///
    /// let mut registry = Registry::new();
    /// registry.add(Skill::parse("bugs", "---\nmcps: [tracker]\n---\nSearch first.")?);
    /// registry.on_invoke(|skill| skill.mcps().next().map(|server| format!("{server} is unlocked.")));
    ///
    /// assert_eq!(registry.invoke("bugs")?, "Search first.\n\ntracker is unlocked.");
    /// # Ok::<(), skillpm::Error>(())
    /// ```
    pub fn on_invoke(&mut self, hook: impl Fn(&Skill) -> Option<String> + Send + Sync + 'static) {
        self.hook = Some(Box::new(hook));
    }

    /// A skill's instructions: its body with `${SKILL_DIR}` filled in, then the hook's text.
    ///
    /// # Errors
    ///
    /// If there is no such skill. For one that exists but is broken, the error says why.
    pub fn invoke(&self, name: &str) -> Result<String> {
        let skill = self.find(name)?;
        match self.hook.as_ref().and_then(|hook| hook(skill)) {
            Some(more) if !more.is_empty() => Ok(format!("{}\n\n{more}", skill.instructions())),
            _ => Ok(skill.instructions()),
        }
    }

    /// The skill in the folder of this name, whatever any frontmatter says.
    pub(crate) fn installed_as(&self, name: &str) -> Option<&Skill> {
        self.places.get(name).map(|at| &self.skills[*at])
    }

    pub(crate) fn why_broken(&self, name: &str) -> Option<&Error> {
        self.broken.iter().find(|broken| broken.name == name).map(|broken| &broken.error)
    }

    /// [`Registry::get`], or why not.
    pub(crate) fn find(&self, name: &str) -> Result<&Skill> {
        self.get(name).ok_or_else(|| self.why_not(name))
    }

    fn why_not(&self, name: &str) -> Error {
        if let Some(error) = self.why_broken(name) {
            return error.clone();
        }
        // The name is compared with what the roots hold, and never joined to a path.
        let entries = self.roots.iter().flat_map(|root| fs::entries(root).unwrap_or_default());
        let mut named = entries.filter(|entry| entry.file_name() == name).map(|entry| entry.path());
        if let Some(folder) = named.find(|path| path.is_dir()) {
            return Error::missing(format!("`{}` has no SKILL.md", folder.display()))
                .hint("the file must have exactly that name, in capitals");
        }
        let error = Error::missing(format!("no skill called `{name}` is installed"));
        match nearest(name, self.iter().map(Skill::name)) {
            Some(near) => error.hint(format!("did you mean `{near}`?")),
            None => error,
        }
    }

    /// What could not be read, and what had to be forgiven.
    pub(crate) fn warnings(&self) -> Vec<Notice> {
        let errors = self.errors().map(|error| error.notice().clone());
        errors.chain(self.iter().flat_map(Skill::warnings)).collect()
    }
}

fn is_one_place(a: &Path, b: &Path) -> bool {
    a == b || fs::real_path(a).is_ok_and(|a| fs::real_path(b).is_ok_and(|b| a == b))
}

impl<'a> IntoIterator for &'a Registry {
    type Item = &'a Skill;
    type IntoIter = std::slice::Iter<'a, Skill>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(Skill::name)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        for (path, text) in files {
            fs::write_atomic(&dir.path().join(path), text.as_bytes(), fs::Mode::Plain).unwrap();
        }
        dir
    }

    fn names<'a>(skills: impl IntoIterator<Item = &'a Skill>) -> Vec<&'a str> {
        skills.into_iter().map(Skill::name).collect()
    }

    #[test]
    fn a_folder_gives_its_sub_folders_and_bare_files() {
        let dir = folder(&[
            ("b/SKILL.md", "---\nname: Bee\n---\n\n    code\nIn ${SKILL_DIR}\n\n"),
            ("a.md", "No frontmatter"),
            ("c.md", "---\nname: sea\n---\nBody"),
            ("README.md", "About"),
            ("notes/todo.md", "Not a skill"),
            (".old/SKILL.md", "Hidden"),
        ]);
        let mut registry = Registry::new();
        registry.load(dir.path()).unwrap();
        registry.load(dir.path().join("absent")).unwrap();
        assert_eq!(names(&registry), ["a", "b", "sea"]);
        let expected = format!("    code\nIn {}", dir.path().join("b").display());
        assert_eq!(registry.invoke("Bee").unwrap(), expected);
        assert!(registry.invoke("notes").unwrap_err().to_string().contains("has no SKILL.md"));
    }

    #[test]
    fn a_broken_skill_says_why_and_hides_no_other() {
        let cases = [
            ("a/SKILL.md", "---\nname: a\n", "never closed"),
            ("b/SKILL.md", " \n", "it is empty"),
            ("c/SKILL.md", "\0\0", "it is not text"),
            ("d/SKILL.md/x", "", "not a regular file"),
        ];
        let mut files = cases.map(|(path, text, _)| (path, text)).to_vec();
        files.push(("z/SKILL.md", "Fine"));
        let mut registry = Registry::new();
        registry.load(folder(&files).path()).unwrap();
        assert_eq!((names(&registry), registry.errors().count()), (vec!["z"], 4));
        for (path, _, why) in cases {
            assert!(registry.invoke(&path[..1]).unwrap_err().to_string().contains(why), "{why}");
        }
    }

    #[test]
    fn each_host_settles_a_clash_in_its_own_way() {
        let dir = folder(&[
            ("1/a/SKILL.md", "First"),
            ("1/group/deep/SKILL.md", "Nested"),
            ("1/x/y/deeper/SKILL.md", "Nested twice"),
            ("2/a/SKILL.md", "Second"),
            ("2/b/SKILL.md", "---\nname: a\n---\n"),
            ("3/A/SKILL.md", "Third"),
        ]);
        let dirs = ["1", "2", "3", "1"].map(|root| dir.path().join(root)).to_vec();
        let habits = |id| crate::host::Host::find(id).unwrap().habits;
        let load = |host| Registry::of(&Roots { dirs: dirs.clone(), habits: habits(host) });
        assert_eq!(names(&load("openagentd")), ["a", "deep", "A"]);
        assert_eq!(names(load("openagentd").shadowed()), ["a", "b"]);
        assert_eq!(names(&load("squad")), ["a"]);
        assert_eq!(names(&load("codex")), ["a", "deep", "deeper", "a", "b", "A"]);
        assert_eq!(load("codex").invoke("a").unwrap(), "First");
    }
}
