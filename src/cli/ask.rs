//! Questions, which are asked only on a terminal.

use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use crossterm::{event, terminal};
use inquire::ui::RenderConfig;
use inquire::{InquireError, Password, PasswordDisplayMode};

use super::Ui;
use super::line::{Line, harmless};
use super::picker::{self, Answer};
use crate::model::{Error, ErrorKind, Notice, Result, Secret};
use crate::sys::{env, inputs};

/// The user's own no, which needs no explaining.
fn declined() -> Error {
    Error::of(ErrorKind::Declined, Notice::new("Nothing was changed"))
}

fn look() -> RenderConfig<'static> {
    if console::colors_enabled_stderr() {
        RenderConfig::default_colored()
    } else {
        RenderConfig::empty()
    }
}

/// The rest of a paste with several lines must not answer the next question, nor reach the shell.
fn discard_typed() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    while event::poll(Duration::from_millis(10)).unwrap_or(false) && event::read().is_ok() {}
    terminal::disable_raw_mode()
}

impl Ui {
    /// Whether questions are asked: on a terminal, without `--yes` or `--json`.
    pub fn asks(&self) -> bool {
        env::is_interactive() && !self.goes_ahead && !self.is_json
    }

    /// Whether a list can be drawn to pick from.
    pub fn has_picker(&self) -> bool {
        self.asks() && env::var("TERM").is_none_or(|term| term != "dumb")
    }

    /// The time that the user takes is not counted as the command's.
    fn asking<T>(&self, ask: impl FnOnce() -> T) -> T {
        inputs::give_up();
        self.flush_warnings();
        let asked = Instant::now();
        let answer = ask();
        self.started.update(|started| started + asked.elapsed());
        answer
    }

    fn unanswered(&self, why: InquireError) -> Error {
        match why {
            InquireError::OperationCanceled => declined(),
            InquireError::OperationInterrupted => {
                self.show([Line::new()]);
                Error::of(ErrorKind::Interrupted, declined().notice().clone())
            }
            why => Error::new(format!("the question was not answered: {why}")),
        }
    }

    /// `default` is the answer that Enter gives.
    pub fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        let choices = if default { "Y/n" } else { "y/N" };
        self.asking(|| {
            loop {
                write!(io::stderr(), "{} [{choices}] ", harmless(question))?;
                let mut answer = String::new();
                if io::stdin().read_line(&mut answer)? == 0 {
                    writeln!(io::stderr())?;
                    return Ok(false);
                }
                match answer.trim().to_lowercase().as_str() {
                    "" => return Ok(default),
                    "y" | "yes" => return Ok(true),
                    "n" | "no" => return Ok(false),
                    _ => {}
                }
            }
        })
    }

    /// Ends the command unless the user says yes.
    pub fn insist(&self, question: &str, default: bool) -> Result<()> {
        if self.confirm(question, default)? { Ok(()) } else { Err(declined()) }
    }

    /// Takes a value without showing it. `None` if the user gives none.
    pub fn secret(&self, question: &str) -> Result<Option<Secret>> {
        self.show([Line::from(question)]);
        // Each key shows as a star, so that a stray one is seen to go in.
        let prompt = Password::new("")
            .without_confirmation()
            .with_display_mode(PasswordDisplayMode::Masked)
            .with_render_config(look().with_prompt_prefix(">".into()));
        let value =
            self.asking(|| prompt.prompt_skippable()).map_err(|why| self.unanswered(why))?;
        discard_typed()?;
        let value = value.unwrap_or_default();
        if value.trim().contains(char::is_control) {
            self.alert(&Notice::new("that held a key that is no part of a value, so try again"));
            return self.secret(question);
        }
        Ok(Some(value.trim()).filter(|value| !value.is_empty()).map(Secret::new))
    }

    /// The indexes of the skills that the user ticks, of which there is at least one.
    /// Each is a name and what else is known of it, all of which typing searches.
    pub fn pick(&self, skills: Vec<(String, String)>) -> Result<Vec<usize>> {
        self.pick_among("Which skills?", &skills, 0..0)
    }

    /// Like [`Ui::pick`], for any question, and with some rows `ticked` from the start.
    pub fn pick_among(
        &self,
        question: &str,
        rows: &[(String, String)],
        ticked: Range<usize>,
    ) -> Result<Vec<usize>> {
        match self.asking(|| picker::pick(question, rows, ticked))? {
            Answer::Picked(indexes) => Ok(indexes),
            Answer::Declined => Err(declined()),
            Answer::Interrupted => Err(self.unanswered(InquireError::OperationInterrupted)),
        }
    }
}
