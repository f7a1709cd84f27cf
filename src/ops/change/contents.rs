//! What lies inside an entry and is not in the lock: the plugin that a skill's folder also is, a skill
//! nested in another, and each skill of a plugin. Only the files show these, so they are judged late.

use std::collections::{BTreeMap, BTreeSet};

use crate::lock::Locked;
use crate::model::{Capabilities, CapabilityKind, Error, Notice, Result, SkillName, list};
use crate::ops::Change;
use crate::plugin::{self, Parts};
use crate::skill::{self, Document, File, Files, SKILL_FILE};

impl Change {
    /// Each entry whose files are at hand, with those files.
    fn contents(&self) -> BTreeMap<&SkillName, (&Locked, &Files)> {
        let packages = self.plan.iter().flat_map(|plan| &plan.survey.packages);
        packages
            .filter_map(|(name, package)| Some((name, (&*package.entry, package.files.as_ref()?))))
            .collect()
    }

    pub(super) fn enforce_policy_on_contents(&self) -> Result<()> {
        let policy = &self.workspace.requirements.policy;
        if !policy.denies_capabilities() && !policy.denies_hashes() {
            return Ok(());
        }
        for (name, (entry, files)) in self.contents() {
            let deny =
                |why: String| Error::new(format!("the policy denies `{name}`")).details([why]);
            for kind in unlisted(entry, files)? {
                if let Some(key) = policy.key_against_capability(kind) {
                    return Err(deny(format!(
                        "it holds a plugin or a skill with the capability `{kind}`, which {key} rules out"
                    )));
                }
            }
            for folder in
                nested_skills(files).map(|file| file.path.as_str().trim_end_matches(SKILL_FILE))
            {
                if let Some(key) = policy.key_against_hash(files.inside(folder)?.hash()) {
                    return Err(deny(format!("{key} rules out its `{folder}`")));
                }
            }
        }
        Ok(())
    }

    /// A warning for each newly pinned skill that a host will take for a plugin which runs something.
    pub(super) fn plugins_in_disguise(&self) -> Vec<Notice> {
        let mut warnings = Vec::new();
        for (name, (entry, files)) in self.contents() {
            let is_new = self.workspace.lock.get(name).is_none_or(|old| old.pin != entry.pin);
            if !is_new || files.get(plugin::MANIFEST).is_none() {
                continue;
            }
            let mut kinds = unlisted(entry, files).unwrap_or_default();
            kinds.retain(|kind| kind.runs_unasked() || *kind == CapabilityKind::Mcp);
            if !kinds.is_empty() {
                let message = format!(
                    "`{name}` is also a plugin, and Claude Code will load what the lock does not list: {}",
                    list(kinds)
                );
                warnings.push(
                    Notice::new(message).hint(
                        "move it to `[plugins]`, where all that it can do is locked and shown",
                    ),
                );
            }
        }
        warnings
    }
}

fn nested_skills(files: &Files) -> impl Iterator<Item = &File> {
    files
        .iter()
        .filter(|file| file.path.file_name() == SKILL_FILE && file.path.as_str() != SKILL_FILE)
}

/// The kinds of capability that a skill's folder has beyond those of the skill itself.
fn unlisted(entry: &Locked, files: &Files) -> Result<BTreeSet<CapabilityKind>> {
    let mut found = Vec::new();
    if entry.is_plugin() {
        return Ok(BTreeSet::new());
    } else if files.get(plugin::MANIFEST).is_some() {
        found.push(plugin::capabilities(files, &Parts::read(files)?, |_| false));
    }
    for file in nested_skills(files) {
        let document = Document::parse(&file.content.read()?).unwrap_or_default();
        found.push(skill::capabilities(&Files::default(), &document, |_| false));
    }
    let kinds = |can: &Capabilities| {
        BTreeSet::from_iter(Capabilities::default().changes_to(can).into_iter().map(|it| it.kind))
    };
    Ok(&found.iter().flat_map(kinds).collect::<BTreeSet<_>>() - &kinds(&entry.capabilities))
}
