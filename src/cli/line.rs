//! A line of output. Text from a skill is data, so all text is made harmless on its way in.

use std::sync::LazyLock;

use console::{Style, Term};
use regex::{Captures, Regex};

use crate::model::{Difference, is_deceptive};

#[derive(Clone, Debug, Default)]
pub struct Line {
    parts: Vec<(Style, String)>,
    overflow: Overflow,
}

/// What becomes of a line that is wider than the window.
#[derive(Clone, Copy, Debug, Default)]
enum Overflow {
    #[default]
    Wrap,
    /// It wraps within its last column, which starts here.
    WrapFrom(usize),
    Clip,
    /// The terminal breaks it, and so copies it whole.
    Leave,
}

/// Lines as text for `window`. Only on a terminal are they broken or cut to fit.
pub fn fitted(lines: impl IntoIterator<Item = Line>, window: &Term, has_colour: bool) -> String {
    let width = window.size_checked().map_or(usize::MAX, |(_, width)| usize::from(width));
    let fit = |line: Line| match line.overflow {
        _ if width == usize::MAX => vec![line],
        Overflow::Leave => vec![line],
        Overflow::Clip => vec![line.clipped(width)],
        Overflow::WrapFrom(column) if column + 20 <= width => line.wrapped(width, column),
        Overflow::Wrap | Overflow::WrapFrom(_) => {
            let text = line.render(false);
            line.wrapped(width, text.len() - text.trim_start().len() + 4)
        }
    };
    lines.into_iter().flat_map(fit).map(|line| line.render(has_colour) + "\n").collect()
}

/// Text that cannot drive a terminal or hide anything, with no URL's password in it.
pub fn harmless(text: &str) -> String {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(://[^/ `":]*:)([^/ `"]*)@"#).expect("valid"));
    let hide = |login: &Captures| {
        let is_placeholder = login[2].starts_with("${");
        format!("{}{}@", &login[1], if is_placeholder { &login[2] } else { "***" })
    };
    // Most output has no login in it, and is spared compiling the pattern.
    let may_have_login = text.contains("://") && text.contains('@');
    let text = if may_have_login { LOGIN.replace_all(text, hide) } else { text.into() };
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\t' && is_deceptive(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn styled(mut self, style: Style, text: impl ToString) -> Self {
        self.parts.push((style, harmless(&text.to_string())));
        self
    }

    pub fn plain(self, text: impl ToString) -> Self {
        self.styled(Style::new(), text)
    }

    pub fn bold(self, text: impl ToString) -> Self {
        self.styled(Style::new().bold(), text)
    }

    pub fn dim(self, text: impl ToString) -> Self {
        self.styled(Style::new().dim(), text)
    }

    /// A `+`, `~` or `-` in its colour, and a space.
    pub fn sign(self, difference: Difference) -> Self {
        let style = match difference {
            Difference::Added => Style::new().green(),
            Difference::Changed => Style::new().yellow(),
            Difference::Removed => Style::new().red(),
        };
        self.styled(style, difference.sign()).plain(' ')
    }

    pub fn then(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self
    }

    pub fn width(&self) -> usize {
        self.parts.iter().map(|(_, text)| console::measure_text_width(text)).sum()
    }

    /// Keeps the line as it is on any terminal. It is for a path, a command or a drawing.
    pub fn exact(self) -> Self {
        Self { overflow: Overflow::Leave, ..self }
    }

    /// Has the line cut short on a narrow terminal. It is for text that another command shows whole.
    pub fn brief(self) -> Self {
        Self { overflow: Overflow::Clip, ..self }
    }

    pub(super) fn clipped(mut self, mut width: usize) -> Self {
        self.parts.retain_mut(|(_, text)| {
            let has_room = width > 0;
            *text = console::truncate_str(text, width, "…").into_owned();
            width = width.saturating_sub(console::measure_text_width(text));
            has_room
        });
        self
    }

    /// Breaks it at spaces, but not within backticks, so that a command can still be copied.
    pub(super) fn wrapped(self, width: usize, indent: usize) -> Vec<Self> {
        let (mut words, mut word, mut is_quoted) = (Vec::new(), Self::new(), false);
        for (style, text) in &self.parts {
            for piece in text.split_inclusive(' ') {
                is_quoted ^= piece.matches('`').count() % 2 == 1;
                word.parts.push((style.clone(), piece.into()));
                if piece.ends_with(' ') && !is_quoted {
                    words.push(std::mem::take(&mut word));
                }
            }
        }
        words.push(word);
        let (mut lines, mut line, mut used) = (Vec::new(), Self::new(), 0);
        for word in words {
            let visible = console::measure_text_width(word.render(false).trim_end());
            if visible > 0 && used > indent && used + visible > width {
                lines.push(std::mem::replace(&mut line, Self::from(" ".repeat(indent))).trimmed());
                used = indent;
            }
            used += word.width();
            line = line.then(word);
        }
        lines.push(line);
        lines
    }

    fn trimmed(mut self) -> Self {
        while self.parts.pop_if(|(_, text)| text.trim_end().is_empty()).is_some() {}
        if let Some((_, text)) = self.parts.last_mut() {
            text.truncate(text.trim_end().len());
        }
        self
    }

    pub(super) fn render(&self, has_colour: bool) -> String {
        let paint = |(style, text): &(Style, String)| {
            style.clone().force_styling(has_colour).apply_to(text).to_string()
        };
        self.parts.iter().map(paint).collect()
    }

    /// Rows of cells, padded into columns.
    pub fn table(rows: Vec<Vec<Self>>) -> Vec<Self> {
        let width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(Self::width).max().unwrap_or(0)
        };
        let widths = Vec::from_iter((0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width));
        let join = |row: Vec<Self>| {
            let (mut line, mut gap) = (Self::new(), 0);
            for (cell, width) in row.into_iter().zip(&widths) {
                let own = cell.width();
                if own > 0 {
                    line = line.plain(" ".repeat(std::mem::take(&mut gap)));
                    line.overflow = match cell.overflow {
                        Overflow::Wrap => Overflow::WrapFrom(line.width()),
                        own => own,
                    };
                    line = line.then(cell);
                }
                gap += width - own + 2;
            }
            line
        };
        rows.into_iter().map(join).collect()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::new().plain(text.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_between_words_and_never_in_a_command() {
        let line =
            Line::from("  ").bold("hint:").plain(" see them with `skillpm diff pdf`, or not");
        let rows = Vec::from_iter(line.clone().wrapped(24, 4).iter().map(|row| row.render(false)));
        assert_eq!(rows, ["  hint: see them with", "    `skillpm diff pdf`,", "    or not"]);
        assert_eq!(line.clipped(12).render(false), "  hint: see…");
    }

    #[test]
    fn escapes_and_passwords_never_reach_the_screen() {
        assert_eq!(harmless("a\x1b[2J\r\n\u{9b}\u{202e}b"), "a\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}b");
        assert_eq!(harmless("`https://me:p@ss@host/a:b@c`"), "`https://me:***@host/a:b@c`");
        assert_eq!(harmless("ssh://git@host:22/r 👩‍💻"), "ssh://git@host:22/r 👩‍💻");
    }
}
