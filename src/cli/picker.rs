//! A list to tick skills or hosts in.
//!
//! No prompt library says which row the cursor was on, and Enter must take that row when none is
//! ticked.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use console::{Style, Term};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal;
use itertools::Itertools;

use super::line::Line;

const KEYS: &str = "Space ticks, typing filters, Right ticks just those shown, \
                    Enter takes those ticked or else this one, Esc leaves";

pub enum Answer {
    /// The indexes of at least one row.
    Picked(Vec<usize>),
    Declined,
    Interrupted,
}

struct Picker<'a> {
    /// Each row's name and what else is known of it.
    rows: &'a [(String, String)],
    filter: String,
    /// The indexes of the rows that the filter lets through.
    shown: Vec<usize>,
    /// A place in `shown`.
    cursor: usize,
    ticked: BTreeSet<usize>,
}

pub fn pick(question: &str, rows: &[(String, String)], ticked: Range<usize>) -> io::Result<Answer> {
    let (shown, ticked) = (Vec::from_iter(0..rows.len()), BTreeSet::from_iter(ticked));
    let mut picker = Picker { rows, filter: String::new(), shown, cursor: 0, ticked };
    terminal::enable_raw_mode()?;
    let answer = picker.run(question, &Term::stderr());
    terminal::disable_raw_mode()?;
    answer
}

impl Picker<'_> {
    fn run(&mut self, question: &str, window: &Term) -> io::Result<Answer> {
        loop {
            let (height, width) = window.size();
            let page = usize::from(height).saturating_sub(6).clamp(3, 20);
            let lines = self.lines(question, page, usize::from(width).saturating_sub(1));
            let has_colour = console::colors_enabled_stderr();
            // In raw mode a line feed alone does not go back to the first column.
            window
                .write_str(&lines.iter().map(|line| line.render(has_colour) + "\r\n").join(""))?;
            let event = event::read()?;
            window.clear_last_lines(lines.len())?;
            if let Event::Key(key) = event
                && !key.is_release()
                && let Some(answer) = self.press(key, page)
            {
                return Ok(answer);
            }
        }
    }

    fn press(&mut self, key: KeyEvent, page: usize) -> Option<Answer> {
        let (row, last) =
            (self.shown.get(self.cursor).copied(), self.shown.len().saturating_sub(1));
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('c'), true) => return Some(Answer::Interrupted),
            (KeyCode::Esc, _) | (KeyCode::Char('d'), true) => return Some(Answer::Declined),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => {
                if self.ticked.is_empty() {
                    self.ticked.insert(row?);
                }
                return Some(Answer::Picked(self.ticked.iter().copied().collect()));
            }
            (KeyCode::Char(' '), _) if self.ticked.contains(&row?) => _ = self.ticked.remove(&row?),
            (KeyCode::Char(' '), _) => self.ticked.extend(row),
            (KeyCode::Right, _) => self.ticked = self.shown.iter().copied().collect(),
            (KeyCode::Left, _) => self.ticked.clear(),
            (KeyCode::Up, _) => self.cursor = self.cursor.checked_sub(1).unwrap_or(last),
            (KeyCode::Down, _) => self.cursor = (self.cursor + 1) % (last + 1),
            (KeyCode::PageUp, _) => self.cursor = self.cursor.saturating_sub(page),
            (KeyCode::PageDown, _) => self.cursor = last.min(self.cursor + page),
            (KeyCode::Home, _) => self.cursor = 0,
            (KeyCode::End, _) => self.cursor = last,
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
                self.filter.pop();
                self.apply_filter();
            }
            (KeyCode::Char(typed), false) => {
                self.filter.push(typed);
                self.apply_filter();
            }
            _ => {}
        }
        None
    }

    /// A match in the name comes first, and otherwise the order stays.
    fn apply_filter(&mut self) {
        let filter = self.filter.to_lowercase();
        let has = |text: &str| text.to_lowercase().contains(&filter);
        let (by_name, others): (Vec<_>, Vec<_>) =
            (0..self.rows.len()).partition(|row| has(&self.rows[*row].0));
        self.shown = by_name;
        self.shown.extend(others.into_iter().filter(|row| has(&self.rows[*row].1)));
        self.cursor = 0;
    }

    fn lines(&self, question: &str, page: usize, width: usize) -> Vec<Line> {
        // One long name must not push every description off the screen.
        let column = self.rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0).min(width / 4);
        let count = format!("  {} of {} ticked", self.ticked.len(), self.rows.len());
        let mut lines = vec![Line::new().bold(question).plain(' ').plain(&self.filter).dim(count)];
        let first = self.cursor.saturating_sub(page / 2).min(self.shown.len().saturating_sub(page));
        for (place, row) in self.shown.iter().enumerate().skip(first).take(page) {
            let (name, about) = &self.rows[*row];
            let (pointer, style) =
                if place == self.cursor { ('>', Style::new().cyan()) } else { (' ', Style::new()) };
            let tick = if self.ticked.contains(row) { 'x' } else { ' ' };
            let about = about.split_whitespace().join(" ");
            lines.push(
                Line::new().styled(style, format!("{pointer} [{tick}] {name:column$}  {about}")),
            );
        }
        lines.extend(Line::new().dim(KEYS).wrapped(width, 0));
        lines.into_iter().map(|line| line.clipped(width)).collect()
    }
}
