//! The pieces of a Markdown report, and cutting them to the size that a forge takes.

use itertools::Itertools;

use super::line::harmless;
use crate::model::count;

/// In bytes, which are never fewer than the characters that a forge counts.
const LIMIT: usize = 65_000;
/// The most that is kept free for naming what was cut.
const ROOM_FOR_NAMES: usize = 4_000;

/// A piece of the text that is shown whole or not at all.
pub struct Block<'a> {
    /// The skill, package or baseline that it is about.
    pub owner: String,
    /// The file whose diff it is.
    pub file: Option<&'a str>,
    pub priority: Priority,
    pub text: String,
}

/// The order in which blocks get room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The blocks after it would be misread without it.
    Heading,
    /// A failure, the names of the parts, or a summary with a finding or a changed capability.
    Urgent,
    Summary,
    /// No class gets room while a diff of an earlier one, which could have fitted, is cut. Within a class
    /// what runs comes first, and then the smallest, so that few are cut.
    Diff {
        class: u8,
        is_prose: bool,
        size: usize,
    },
}

impl Block<'_> {
    fn class(&self) -> Option<u8> {
        if let Priority::Diff { class, .. } = self.priority { Some(class) } else { None }
    }

    pub fn about(owner: impl ToString, text: String) -> Self {
        Self { owner: owner.to_string(), file: None, priority: Priority::Summary, text }
    }

    pub fn heading(text: &str) -> Self {
        Self { priority: Priority::Heading, ..Self::about("", text.to_owned()) }
    }
}

/// A code span, fenced by more backticks than the text holds in a row.
pub fn code(text: impl ToString) -> String {
    let text = harmless(&text.to_string());
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `out` with as many blocks as fit, in their order, and then `advice` and the names of the rest.
pub fn fitted(mut out: String, blocks: Vec<Block>, advice: &str) -> String {
    let cut_heading = format!("\n## Cut to fit\n\nThese are not shown above. {advice}\n\n");
    let size = out.len() + blocks.iter().map(|block| block.text.len()).sum::<usize>();
    let mut room = LIMIT;
    if size > LIMIT {
        room -= cut_heading.len() + names(&blocks, usize::MAX).len().min(ROOM_FOR_NAMES);
    }
    let mut is_shown = vec![false; blocks.len()];
    let mut used = out.len();
    let mut first_cut = None;
    for (at, block) in blocks.iter().enumerate().sorted_by_key(|(_, block)| block.priority) {
        let must_wait = first_cut.is_some() && block.class() > first_cut;
        if used + block.text.len() <= room && !must_wait {
            used += block.text.len();
            is_shown[at] = true;
        } else if block.text.len() <= room / 2 {
            first_cut = first_cut.or(block.class());
        }
    }
    let is_heading = |at: usize| blocks[at].priority == Priority::Heading;
    for at in (0..blocks.len()).filter(|at| is_heading(*at)) {
        is_shown[at] =
            (at + 1..blocks.len()).take_while(|at| !is_heading(*at)).any(|at| is_shown[at]);
    }
    let mut cut = Vec::new();
    for (block, is_shown) in blocks.into_iter().zip(is_shown) {
        if is_shown {
            out += &block.text;
        } else if block.priority != Priority::Heading {
            cut.push(block);
        }
    }
    if !cut.is_empty() {
        out += &cut_heading;
        out += &names(&cut, LIMIT - out.len());
    }
    out
}

/// Names each block if there is room. Otherwise it names the diffs that matter most, and counts the rest by skill.
fn names(cut: &[Block], room: usize) -> String {
    let name = |block: &Block| match block.file {
        Some(file) => format!("- {}\n", code(format!("{}/{file}", block.owner))),
        None => format!("- **The summary of {}**\n", code(&block.owner)),
    };
    let each = String::from_iter(cut.iter().map(name));
    if each.len() <= room {
        return each;
    }
    let is_main = |block: &Block| block.class() == Some(0);
    let main: String = cut.iter().filter(|block| is_main(block)).map(name).collect();
    let mut out = if main.len() <= room * 9 / 10 { main } else { String::new() };
    let rest = cut.iter().filter(|block| out.is_empty() || !is_main(block));
    let by_owner = rest.into_group_map_by(|block| block.owner.as_str());
    let noun = if out.is_empty() { "file" } else { "more file" };
    let total = by_owner.len();
    for (done, (owner, blocks)) in
        by_owner.into_iter().sorted_by_key(|(owner, _)| *owner).enumerate()
    {
        let files = blocks.iter().filter(|block| block.file.is_some()).count();
        let summary = if files < blocks.len() { "**its summary**, and " } else { "" };
        let line = format!("- {}: {summary}{}\n", code(owner), count(files, noun));
        let rest = format!("- and {} more\n", total - done);
        if out.len() + line.len() + rest.len() > room {
            return out + &rest;
        }
        out += &line;
    }
    out
}
