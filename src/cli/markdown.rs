//! Reports as Markdown, for a CI summary or a pull request. No text from a skill is markup in it.

use itertools::Itertools;

use super::blocks::{Block, Priority, code, fitted};
use super::capabilities;
use super::line::harmless;
use super::ui::Detail;
use crate::model::{CapabilityChange, Difference, count};
use crate::ops::baselines::BaselineRow;
use crate::ops::change::report::{ChangeReport, Outcome, PackageRow, SkillRow};
use crate::ops::inspect::outdated::{OutdatedReport, Standing};
use crate::ops::tally;

const MOST_FILES: usize = 40;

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
        let checked = tally(report.skills.iter());
        return format!("## Skills\n\n{checked} checked, all up to date.\n");
    }
    let mut out = "## Skills\n\n| Skill | Locked | In range | Newest | Why |\n".to_owned();
    out += "|---|---|---|---|---|\n";
    for row in rows {
        let label = |label: &Option<String>| label.as_ref().map(code).unwrap_or_default();
        let why = prose(row.why.as_deref().unwrap_or_default());
        let cells =
            [code(&row.name), label(&row.locked), label(&row.in_range), label(&row.newest), why];
        out += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    }
    out
}

pub fn update(report: &ChangeReport) -> String {
    let mut out = "## Skill updates\n".to_owned();
    let moved = Vec::from_iter(report.changed_skills().filter(|row| row.pin_changed));
    let packages = Vec::from_iter(report.packages.iter().filter(|row| row.version.is_some()));
    if moved.is_empty() && packages.is_empty() && report.baselines.is_empty() {
        out += "\nNothing was updated.\n";
    }
    if report.lock_upgraded {
        out += &format!("\n{}.\n", super::changes::UPGRADED);
    }
    let mut blocks =
        Vec::from_iter(report.baselines.iter().map(|row| Block::about(&row.name, baseline(row))));
    blocks.extend(moved.into_iter().map(skill_block));
    blocks.extend(packages.into_iter().map(|row| Block::about(&row.name, package(row))));
    if report.holds_anything() {
        blocks.push(Block::heading(
            "\n## Held back for review\n\nEach gains a power, loses a limit or has a new finding. See it with `skillpm diff --upstream NAME`, \
             and take it with `skillpm update NAME`.\n",
        ));
        let baselines =
            report.held_baselines.iter().map(|row| Block::about(&row.name, baseline(row)));
        let packages = report.held_packages.iter().map(|row| Block::about(&row.name, package(row)));
        let held = baselines.chain(report.held.iter().map(skill_block)).chain(packages);
        blocks.extend(
            held.map(|block| Block { owner: format!("{} (held back)", block.owner), ..block }),
        );
    }
    let unchanged = report.skills.iter().filter(|row| row.change == Outcome::Unchanged);
    for (at, (name, note)) in
        unchanged.filter_map(|row| Some((&row.name, row.note.as_ref()?))).enumerate()
    {
        blocks.extend((at == 0).then(|| Block::heading("\n## Left as they were\n\n")));
        blocks.push(Block::about(name, format!("- {}\n", prose(&format!("`{name}`: {note}")))));
    }
    fitted(
        out,
        blocks,
        "Read what moved with `skillpm review`, and what is held back with `skillpm diff --upstream`.",
    )
}

fn skill_block(row: &SkillRow) -> Block<'static> {
    let is_plain = row.findings.is_empty() && row.capabilities.is_empty();
    let priority = if is_plain { Priority::Summary } else { Priority::Urgent };
    Block { priority, ..Block::about(&row.name, skill(row)) }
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
    out += &code_list("**Serious findings:**", &row.findings);
    out += &capability_list("**Capability changes:**", &row.capabilities, Detail::Review);
    if row.capabilities.is_empty() && row.change != Outcome::Removed {
        out += "- No capability changes\n";
    }
    let parts = row.parts.iter().flat_map(|(change, kind, names)| {
        names.iter().map(move |name| format!("{} {kind} {name}", change.sign()))
    });
    out += &code_list("Parts that come or go:", parts);
    let files = row.files.iter().map(|file| format!("{} {}", file.change.sign(), file.path));
    out += &code_list(&format!("{} changed:", count(files.len(), "file")), files.take(MOST_FILES));
    if row.files.len() > MOST_FILES {
        out += &format!("  - and {} more\n", row.files.len() - MOST_FILES);
    }
    out
}

/// A bullet with a code span under it for each item, or nothing if there are no items.
pub(super) fn code_list(heading: &str, items: impl IntoIterator<Item: ToString>) -> String {
    let items = items.into_iter().map(|item| format!("  - {}\n", code(item))).join("");
    if items.is_empty() { items } else { format!("- {heading}\n{items}") }
}

pub(super) fn capability_list(
    heading: &str,
    changes: &[CapabilityChange],
    detail: Detail,
) -> String {
    let worded = capabilities::worded(changes, detail).into_iter();
    code_list(heading, worded.map(|(change, text)| format!("{} {text}", change.sign())))
}

pub(super) fn baseline(row: &BaselineRow) -> String {
    let versions = match (&row.from, row.change) {
        (Some(from), _) => format!("{} → {}", code(from), code(&row.version)),
        (None, Difference::Removed) => "removed".to_owned(),
        (None, _) => format!("added at {}", code(&row.version)),
    };
    format!(
        "\n### Baseline {} {versions}\n\n{}",
        code(&row.name),
        code_list("Changed:", &row.parts)
    )
}

pub(super) fn package(row: &PackageRow) -> String {
    let [from, to] = [&row.from, &row.version]
        .map(|version| version.as_ref().map_or("nothing".to_owned(), code));
    let heading = if row.dependency_of.is_some() { "-" } else { "\n###" };
    format!("{heading} {} {from} → {to}{}\n", code(&row.name), row.remark())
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
