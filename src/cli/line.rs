//! A line of output. Text from a skill is data, so all text is made harmless on its way in.

use console::Style;

use crate::model::{Difference, is_deceptive};

#[derive(Clone, Debug, Default)]
pub struct Line(Vec<(Style, String)>);

/// Text that cannot drive a terminal or hide anything, with no URL's password in it.
pub fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (index, part) in text.split("://").enumerate() {
        let authority =
            part.split(['/', ' ', '`', '"']).next().filter(|_| index > 0).unwrap_or_default();
        let password = authority
            .rsplit_once('@')
            .and_then(|(user, _)| Some((user.find(':')? + 1, user.len())));
        let password = password.filter(|(start, _)| !part[*start..].starts_with("${"));
        let part = password.map_or(part.to_owned(), |(start, end)| {
            format!("{}***{}", &part[..start], &part[end..])
        });
        safe += if index > 0 { "://" } else { "" };
        for c in part.chars() {
            match c != '\t' && is_deceptive(c) {
                true => safe.extend(c.escape_default()),
                false => safe.push(c),
            }
        }
    }
    safe
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn styled(mut self, style: Style, text: impl ToString) -> Self {
        self.0.push((style, harmless(&text.to_string())));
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
        self.0.extend(other.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| console::measure_text_width(text)).sum()
    }

    pub(super) fn render(&self, has_colour: bool) -> String {
        let paint = |(style, text): &(Style, String)| {
            style.clone().force_styling(has_colour).apply_to(text).to_string()
        };
        self.0.iter().map(paint).collect()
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
                    line = line.plain(" ".repeat(std::mem::take(&mut gap))).then(cell);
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
    fn escapes_and_passwords_never_reach_the_screen() {
        assert_eq!(harmless("a\x1b[2J\r\n\u{9b}\u{202e}b"), "a\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}b");
        assert_eq!(harmless("`https://me:p@ss@host/a:b@c`"), "`https://me:***@host/a:b@c`");
        assert_eq!(harmless("ssh://git@host:22/r 👩‍💻"), "ssh://git@host:22/r 👩‍💻");
    }
}
