//! A review as a pull request's comment: Markdown, within the size that a forge takes.

use itertools::Itertools;

use super::line::harmless;
use super::markdown::{baseline, code, code_list, package};
use crate::audit::redact;
use crate::model::count;
use crate::ops::inspect::review::{ReviewReport, ReviewRow};

/// In bytes, which are never fewer than the characters that a forge counts.
const LIMIT: usize = 65_000;
/// The most that is kept free for naming what was cut.
const ROOM_FOR_NAMES: usize = 10_000;
const CUT_HEADING: &str =
    "\n## Cut to fit\n\nThese are not shown above. Read them with `skillpm review`.\n\n";

/// A piece of the comment that is shown whole or not at all.
struct Block<'a> {
    /// The skill, package or baseline that it is about.
    owner: String,
    /// The file whose diff it is.
    file: Option<&'a str>,
    text: String,
}

impl Block<'_> {
    fn diff_size(&self) -> usize {
        if self.file.is_some() { self.text.len() } else { 0 }
    }
}

pub fn review(report: &ReviewReport) -> String {
    let mut out = format!("## Skill changes since {}\n", code(&report.base));
    let blocks = blocks(report);
    if blocks.is_empty() {
        return out + "\nNo pin has changed.\n";
    }
    let size = out.len() + blocks.iter().map(|block| block.text.len()).sum::<usize>();
    let mut room = LIMIT;
    if size > LIMIT {
        room -= CUT_HEADING.len() + names(&blocks, usize::MAX).len().min(ROOM_FOR_NAMES);
    }
    // Room goes to the summaries in their order, and then to the smallest diffs, so that few are cut.
    let mut is_shown = vec![false; blocks.len()];
    let mut used = out.len();
    for (at, block) in blocks.iter().enumerate().sorted_by_key(|(_, block)| block.diff_size()) {
        if used + block.text.len() <= room {
            used += block.text.len();
            is_shown[at] = true;
        }
    }
    let mut cut = Vec::new();
    for (block, is_shown) in blocks.into_iter().zip(is_shown) {
        if is_shown {
            out += &block.text;
        } else {
            cut.push(block);
        }
    }
    if !cut.is_empty() {
        out += CUT_HEADING;
        out += &names(&cut, LIMIT - out.len());
    }
    out
}

/// What matters most comes first, and so is the last to be cut.
fn blocks(report: &ReviewReport) -> Vec<Block<'_>> {
    let about = |row: &ReviewRow, text| Block { owner: row.name.to_string(), file: None, text };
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
        blocks.push(Block {
            owner: "baselines".to_owned(),
            file: None,
            text: format!("\n**Proof failed:** {}\n", code(why)),
        });
    }
    for row in &report.baselines {
        blocks.push(Block { owner: row.name.clone(), file: None, text: baseline(row) });
    }
    if !report.baseline_servers.is_empty() {
        let servers =
            Vec::from_iter(report.baseline_servers.iter().map(|it| redact(&it.to_string())));
        blocks.push(Block {
            owner: "baselines".to_owned(),
            file: None,
            text: code_list("Servers:", &servers),
        });
    }
    blocks.extend(report.skills.iter().map(|row| about(row, summary(row))));
    for row in &report.packages {
        blocks.push(Block { owner: row.name.to_string(), file: None, text: package(row) });
    }
    for row in report.skills.iter() {
        for file in &row.files {
            let title = code(format!("{}/{}", row.name, file.path));
            let text = format!("\n#### {title}\n\n{}", fenced(&file.diff));
            blocks.push(Block { file: Some(&file.path), ..about(row, text) });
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

/// Names each block if there is room, and otherwise counts them by skill.
fn names(cut: &[Block], room: usize) -> String {
    let name = |block: &Block| match block.file {
        Some(file) => format!("- {}\n", code(format!("{}/{file}", block.owner))),
        None => format!("- **The summary of {}**\n", code(&block.owner)),
    };
    let each = String::from_iter(cut.iter().map(name));
    if each.len() <= room {
        return each;
    }
    let by_owner = cut.iter().into_group_map_by(|block| block.owner.as_str());
    let (mut out, total) = (String::new(), by_owner.len());
    for (done, (owner, blocks)) in by_owner.into_iter().sorted_by_key(|it| it.0).enumerate() {
        let files = blocks.iter().filter(|block| block.file.is_some()).count();
        let summary = if files < blocks.len() { "**its summary**, and " } else { "" };
        let line = format!("- {}: {summary}{}\n", code(owner), count(files, "file"));
        let rest = format!("- and {} more\n", total - done);
        if out.len() + line.len() + rest.len() > room {
            return out + &rest;
        }
        out += &line;
    }
    out
}
