//! What a skill lacks when it is installed without its plugin.

use crate::model::{Notice, Result, SkillName, list};
use crate::skill::Files;

/// A warning, if a skill uses variables that Claude Code fills in only for a plugin.
pub fn plugin_variables(name: &SkillName, files: &Files) -> Result<Option<Notice>> {
    const VARIABLES: [(&str, &str); 3] = [
        ("CLAUDE_PLUGIN_ROOT", "`${CLAUDE_PLUGIN_ROOT}`"),
        ("CLAUDE_PLUGIN_DATA", "`${CLAUDE_PLUGIN_DATA}`"),
        ("${user_config.", "`${user_config.*}`"),
    ];
    let mut uses = Vec::new();
    for file in files.iter() {
        let bytes = file.content.read()?;
        let is_used = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        let used = list(VARIABLES.iter().filter(|(text, _)| is_used(text)).map(|pair| pair.1));
        uses.extend((!used.is_empty()).then(|| format!("{}: {used}", file.path)));
    }
    Ok((!uses.is_empty()).then(|| {
        Notice::new(format!("`{name}` uses variables that are set only inside its plugin"))
            .details(uses)
            .hint(format!("replace them and run `skillpm patch {name}`"))
    }))
}
