//! A review as a pull request's comment: Markdown, within the size that a forge takes.

use itertools::Itertools;

use super::blocks::{Block, Priority, code, fitted};
use super::line::harmless;
use super::markdown::{baseline, capability_list, code_list, package};
use super::ui::Detail;
use crate::model::{Difference, count};
use crate::ops::inspect::review::{PartRow, ReviewReport, ReviewRow, ReviewedFile, Role};
use crate::project::{LOCK, MANIFEST};

/// With more parts than this, a line for each would not fit, so those of one kind share a line.
const MOST_PART_LINES: usize = 300;

pub fn review(report: &ReviewReport, detail: Detail) -> String {
    let heading = format!("## Skill changes since {}\n", code(&report.base));
    let parts: usize =
        report.all().flat_map(|each| each.skills.iter()).map(|row| row.parts.len()).sum();
    let mut blocks: Vec<_> = report.all().flat_map(failures).collect();
    blocks.extend(report.all().flat_map(|each| summaries(each, detail, parts > MOST_PART_LINES)));
    for (title, files) in sections(report) {
        blocks.push(Block::heading(&format!("\n## {title}\n")));
        for (owner, file) in files {
            let text = format!(
                "\n#### {}\n\n{}",
                code(format!("{owner}/{}", file.path)),
                fenced(&file.diff)
            );
            // A file that is gone tells the agent nothing, and its part or capability has been named.
            let class = match (file.change, file.is_main, file.role) {
                (Difference::Removed, ..) => 4,
                (_, true, _) => 0,
                (_, false, Role::Runs) => 1,
                (_, false, Role::Told) => 2,
                (_, false, Role::Other) => 3,
            };
            let priority =
                Priority::Diff { class, is_prose: file.role != Role::Runs, size: text.len() };
            blocks.push(Block { priority, file: Some(&file.path), ..Block::about(owner, text) });
        }
    }
    if blocks.is_empty() {
        return heading + "\nNo pin has changed.\n";
    }
    fitted(heading, blocks, "Read them with `skillpm review`.")
}

/// The changed files under their headings, each with the label of its entry.
pub fn sections(report: &ReviewReport) -> Vec<(&'static str, Vec<(String, &ReviewedFile)>)> {
    let rows =
        report.all().flat_map(|each| each.skills.iter().map(|row| (each.label(&row.name), row)));
    let files =
        rows.flat_map(|(owner, row)| row.files.iter().map(move |file| (owner.clone(), file)));
    let by_role = files.into_group_map_by(|(_, file)| file.role);
    let title = |role| match role {
        Role::Runs => "What can run",
        Role::Told => "What the agent is told",
        Role::Other => "The rest",
    };
    by_role
        .into_iter()
        .sorted_by_key(|(role, _)| *role)
        .map(|(role, files)| (title(role), files))
        .collect()
}

/// Such as "skill plan: 2 files, +12 -4".
pub fn part(part: &PartRow, row: &ReviewRow) -> String {
    let name = format!("{} {}", part.kind, part.name);
    if part.files.is_empty() || part.change == Difference::Removed {
        return name;
    }
    let files = row.files.iter().filter(|file| part.files.contains(&file.path));
    let lines = files.flat_map(|file| file.diff.lines().skip_while(|line| !line.starts_with("@@")));
    let [added, removed] =
        ['+', '-'].map(|sign| lines.clone().filter(|line| line.starts_with(sign)).count());
    format!("{name}: {}, +{added} -{removed}", count(part.files.len(), "file"))
}

fn failures(report: &ReviewReport) -> Vec<Block<'static>> {
    let mut blocks = Vec::new();
    let mut add = |owner: &str, text| {
        blocks.push(Block { priority: Priority::Urgent, ..Block::about(owner, text) })
    };
    for why in &report.errors {
        add("errors", format!("\n**A project could not be reviewed:** {}\n", code(&why.message)));
    }
    for row in report.skills.iter() {
        let owner = report.label(&row.name);
        let name = code(&owner);
        if let Some(why) = &row.disproven {
            add(&owner, format!("\n**The proof of {name} failed:** {}\n", code(why)));
        }
        if let Some(why) = &row.unchecked {
            add(&owner, format!("\n**{name} could not be checked:** {}\n", code(&why.message)));
        }
    }
    for why in &report.false_baselines {
        add("baselines", format!("\n**Proof failed:** {}\n", code(why)));
    }
    blocks
}

fn summaries(report: &ReviewReport, detail: Detail, is_crowded: bool) -> Vec<Block<'static>> {
    let mut blocks = Vec::new();
    blocks.extend(
        report.folder.iter().map(|folder| Block::heading(&format!("\n## In {}\n", code(folder)))),
    );
    blocks.extend(report.baselines.iter().map(|row| Block::about(&row.name, baseline(row))));
    let lists = [
        ("baselines", capability_list("Servers:", &report.baseline_servers, Detail::Full)),
        (LOCK, code_list("**The lock does not fit the manifest:**", &report.stale)),
        (
            MANIFEST,
            capability_list(
                "**The manifest's servers and policy:**",
                &report.manifest,
                Detail::Full,
            ),
        ),
    ];
    for (owner, text) in lists.into_iter().filter(|(_, text)| !text.is_empty()) {
        blocks.push(Block::about(report.label(owner), format!("\n{text}")));
    }
    for row in report.skills.iter() {
        let owner = report.label(&row.name);
        blocks.push(Block::about(&owner, summary(row, detail)));
        let signed = |part: &PartRow, text| format!("{} {text}", part.change.sign());
        let lines: Vec<_> = if is_crowded {
            let alike = row.parts.chunk_by(|a, b| (a.kind, a.change) == (b.kind, b.change));
            let names = |parts: &[PartRow]| parts.iter().map(|part| &part.name).join(", ");
            alike
                .map(|parts| signed(&parts[0], format!("{} {}", parts[0].kind, names(parts))))
                .collect()
        } else {
            row.parts.iter().map(|each| signed(each, part(each, row))).collect()
        };
        let parts = code_list(&format!("**Parts of {} that change:**", code(&row.name)), lines);
        blocks.extend(
            (!parts.is_empty())
                .then(|| Block { priority: Priority::Urgent, ..Block::about(owner, parts) }),
        );
    }
    blocks.extend(report.packages.iter().map(|row| Block::about(&row.name, package(row))));
    blocks
}

fn summary(row: &ReviewRow, detail: Detail) -> String {
    let versions = match (&row.from, &row.to) {
        (Some(from), Some(to)) => format!("{} → {}", code(from), code(to)),
        (None, Some(to)) => format!("added at {}", code(to)),
        (_, None) => "removed".to_owned(),
    };
    let mut out = format!("\n### {} {versions}\n\n", code(&row.name));
    out += &capability_list("**Capability changes:**", &row.capabilities, detail);
    let findings = row.findings.iter().map(|finding| {
        let severity = if finding.is_serious() { "serious" } else { "warning" };
        format!("{severity} {finding} [{}]", finding.rule.id())
    });
    out += &code_list("**New findings:**", findings);
    out += &code_list("New findings that are marked as accepted:", &row.accepted);
    out += &code_list("**Notes:**", &row.notes);
    let verb = if row.proven { "Proven in" } else { "From" };
    out + &format!("- {verb} {}, {} changed\n", code(&row.source), count(row.files.len(), "file"))
}

/// A code block, fenced by more backticks than the diff holds in a row.
fn fenced(diff: &str) -> String {
    let longest = diff.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}diff\n{}\n{fence}\n", diff.lines().map(harmless).join("\n"))
}
