//! A review as a pull request's comment: Markdown, within the size that a forge takes.

use itertools::Itertools;

use super::blocks::{Block, Priority, code, fitted};
use super::line::harmless;
use super::markdown::{baseline, code_list, package};
use crate::model::count;
use crate::ops::inspect::review::{ReviewReport, ReviewRow};
use crate::project::{LOCK, MANIFEST};

pub fn review(report: &ReviewReport) -> String {
    let heading = format!("## Skill changes since {}\n", code(&report.base));
    let blocks = blocks(report);
    if blocks.is_empty() {
        return heading + "\nNo pin has changed.\n";
    }
    fitted(heading, blocks, "Read them with `skillpm review`.")
}

/// What matters most comes first, and so is the last to be cut.
fn blocks(report: &ReviewReport) -> Vec<Block<'_>> {
    let about = |row: &ReviewRow, text| Block::about(&row.name, text);
    let mut blocks = Vec::new();
    for row in report.skills.iter() {
        let name = code(&row.name);
        if let Some(why) = &row.disproven {
            blocks.push(about(row, format!("\n**The proof of {name} failed:** {}\n", code(why))));
        }
        if let Some(why) = &row.unchecked {
            let why = code(&why.message);
            blocks.push(about(row, format!("\n**{name} could not be checked:** {why}\n")));
        }
    }
    for why in &report.false_baselines {
        blocks.push(Block::about("baselines", format!("\n**Proof failed:** {}\n", code(why))));
    }
    for row in &report.baselines {
        blocks.push(Block::about(&row.name, baseline(row)));
    }
    let lists = [
        ("baselines", code_list("Servers:", &report.baseline_servers)),
        (LOCK, code_list("**The lock does not fit the manifest:**", &report.stale)),
        (MANIFEST, code_list("**The manifest's servers and policy:**", &report.manifest)),
    ];
    for (owner, text) in lists.into_iter().filter(|(_, text)| !text.is_empty()) {
        blocks.push(Block::about(owner, format!("\n{text}")));
    }
    blocks.extend(report.skills.iter().map(|row| about(row, summary(row))));
    for row in &report.packages {
        blocks.push(Block::about(&row.name, package(row)));
    }
    for row in report.skills.iter() {
        for file in &row.files {
            let title = code(format!("{}/{}", row.name, file.path));
            let text = format!("\n#### {title}\n\n{}", fenced(&file.diff));
            blocks.push(Block {
                priority: Priority::Diff(text.len()),
                file: Some(&file.path),
                ..about(row, text)
            });
        }
    }
    blocks
}

fn summary(row: &ReviewRow) -> String {
    let versions = match (&row.from, &row.to) {
        (Some(from), Some(to)) => format!("{} → {}", code(from), code(to)),
        (None, Some(to)) => format!("added at {}", code(to)),
        (_, None) => "removed".to_owned(),
    };
    let mut out = format!("\n### {} {versions}\n\n", code(&row.name));
    out += &code_list("**Capability changes:**", &row.capabilities);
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
