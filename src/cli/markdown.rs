//! Reports as Markdown, for a CI summary or a pull request. No text from a skill is markup in it.

use super::line::harmless;
use crate::audit::redact;
use crate::model::count;
use crate::ops::change::report::{ChangeReport, Outcome, PackageRow, SkillRow};
use crate::ops::inspect::outdated::{OutdatedReport, Standing};

const MOST_FILES: usize = 40;

/// A code span, fenced by more backticks than the text holds in a row.
fn code(text: impl ToString) -> String {
    let text = harmless(&text.to_string());
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Prose that may quote a skill. Only skillpm's own code spans survive, so nothing links or pings.
fn prose(text: &str) -> String {
    let escape = |c: char| match c {
        c if "\\*_[]<>&|~!#@".contains(c) => format!("&#{};", u32::from(c)),
        c => c.to_string(),
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        1 => code(part),
        _ => harmless(part).chars().map(escape).collect(),
    };
    text.split('`').enumerate().filter(|(_, part)| !part.is_empty()).map(part).collect()
}

pub fn outdated(report: &OutdatedReport) -> String {
    let rows = Vec::from_iter(report.rows().filter(|row| row.status != Standing::Current));
    if rows.is_empty() {
        return format!(
            "## Skills\n\n{} checked, all up to date.\n",
            count(report.skills.len(), "skill")
        );
    }
    let mut out =
        "## Skills\n\n| Skill | Locked | In range | Newest | Why |\n|---|---|---|---|---|\n"
            .to_owned();
    for row in rows {
        let labels = [&row.locked, &row.in_range, &row.newest]
            .map(|label| label.as_ref().map(code).unwrap_or_default());
        let cells = [code(&row.name)]
            .into_iter()
            .chain(labels)
            .chain([prose(row.why.as_deref().unwrap_or_default())]);
        out += &format!(
            "| {} |\n",
            Vec::from_iter(cells.map(|cell| cell.replace('|', "\\|"))).join(" | ")
        );
    }
    out
}

pub fn update(report: &ChangeReport) -> String {
    let mut out = "## Skill updates\n".to_owned();
    let moved = Vec::from_iter(report.changed_skills().filter(|row| row.pin_changed));
    let packages = Vec::from_iter(report.packages.iter().filter(|row| row.version.is_some()));
    if moved.is_empty() && packages.is_empty() {
        out += "\nNothing was updated.\n";
    }
    out.extend(moved.into_iter().map(skill));
    out.extend(packages.into_iter().map(package));
    if !report.held.is_empty() || !report.held_packages.is_empty() {
        out += "\n## Held back for review\n\nEach adds or changes a capability. See it with `skillpm diff --upstream NAME`, \
                and take it with `skillpm update NAME`.\n";
        out.extend(report.held.iter().map(skill));
        out.extend(report.held_packages.iter().map(package));
    }
    let is_left = |row: &&SkillRow| row.change == Outcome::Unchanged;
    let notes = report
        .skills
        .iter()
        .filter(is_left)
        .filter_map(|row| Some(format!("`{}`: {}", row.name, row.note.as_ref()?)));
    let notes = String::from_iter(notes.map(|note| format!("- {}\n", prose(&note))));
    if !notes.is_empty() {
        out += &format!("\n## Left as they were\n\n{notes}");
    }
    out
}

fn skill(row: &SkillRow) -> String {
    let versions = match (&row.from, row.change) {
        (Some(from), _) => format!("{} → {}", code(from), code(&row.version)),
        (None, Outcome::Removed) => "removed".to_owned(),
        (None, Outcome::Added) => format!("added at {}", code(&row.version)),
        (None, _) => code(&row.version),
    };
    let mut out = format!("\n### {} {versions}\n\n", code(&row.name));
    out.extend(row.source.iter().map(|source| format!("- From {}\n", code(source))));
    out.extend(row.note.iter().map(|note| format!("- **Note:** {}\n", prose(note))));
    if !row.findings.is_empty() {
        out += "- **Serious findings:**\n";
    }
    out.extend(row.findings.iter().map(|finding| format!("  - {}\n", code(finding))));
    if row.change != Outcome::Removed {
        out += if row.capabilities.is_empty() {
            "- No capability changes\n"
        } else {
            "- **Capability changes:**\n"
        };
    }
    out.extend(
        row.capabilities
            .iter()
            .map(|capability| format!("  - {}\n", code(redact(&capability.to_string())))),
    );
    if !row.files.is_empty() {
        out += &format!("- {} changed:\n", count(row.files.len(), "file"));
    }
    let file = |file: &crate::ops::change::report::FileRow| {
        format!("  - {}\n", code(format!("{} {}", file.change.sign(), file.path)))
    };
    out.extend(row.files.iter().take(MOST_FILES).map(file));
    if row.files.len() > MOST_FILES {
        out += &format!("  - and {} more\n", row.files.len() - MOST_FILES);
    }
    out
}

fn package(row: &PackageRow) -> String {
    let [from, to] = [&row.from, &row.version]
        .map(|version| version.as_ref().map_or("unpinned".to_owned(), code));
    format!("\n### {} {from} → {to}\n", code(&row.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_a_skill_cannot_become_markup() {
        assert_eq!(code("a `` b\n# c"), "``` a `` b\\n# c ```");
        assert_eq!(
            prose("to `x` [a](b) <i> @me `open"),
            "to `x` &#91;a&#93;(b) &#60;i&#62; &#64;me `open`"
        );
    }
}
