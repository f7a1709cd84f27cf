//! What commands print and ask with.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use clap::ColorChoice;
use console::{Style, Term};
use serde::Serialize;

use super::Exit;
use super::args::Global;
use super::line::{Line, harmless};
use super::terminal::{Terminal, Verbosity};
use crate::model::{Error, Notice, Progress, Result, Secret, is_deceptive};
use crate::sys::{env, process};

pub struct Ui {
    terminal: Arc<Terminal>,
    pub is_json: bool,
    pub is_quiet: bool,
    /// `--yes` was given.
    pub goes_ahead: bool,
    pub started: Instant,
    /// Whether a JSON object is out already, and the first failure to write the results.
    stdout: RefCell<(bool, Option<io::Error>)>,
}

/// What `--json` prints when a command fails.
#[derive(Serialize, schemars::JsonSchema)]
pub struct Failure<'a> {
    error: &'a Notice,
}

/// A picker hides the cursor, and Ctrl-C would end the process with it hidden. This shows it again.
struct ShownCursor;

impl dialoguer::theme::Theme for ShownCursor {
    fn format_multi_select_prompt(&self, f: &mut dyn fmt::Write, prompt: &str) -> fmt::Result {
        drop(Term::stderr().show_cursor());
        write!(f, "{prompt}:")
    }
}

fn unanswered(error: dialoguer::Error) -> Error {
    Error::new(format!("the question was not answered: {error}"))
}

impl Ui {
    pub fn new(global: &Global) -> Self {
        if global.color != ColorChoice::Auto || env::var("NO_COLOR").is_some() {
            console::set_colors_enabled(global.color == ColorChoice::Always);
            console::set_colors_enabled_stderr(global.color == ColorChoice::Always);
        }
        let verbosity = match (global.quiet, global.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        Self {
            terminal: Arc::new(Terminal::new(verbosity)),
            is_json: global.json,
            is_quiet: global.quiet,
            goes_ahead: global.yes,
            started: Instant::now(),
            stdout: RefCell::default(),
        }
    }

    pub fn progress(&self) -> Arc<dyn Progress> {
        self.terminal.clone()
    }

    /// Prints a result: as JSON if that was asked for, and otherwise as `lines` words it.
    pub fn report<T: Serialize>(&self, report: &T, lines: impl FnOnce(&T) -> Vec<Line>) {
        if self.is_json { self.json(report) } else { self.print(lines(report)) }
    }

    pub fn print(&self, lines: impl IntoIterator<Item = Line>) {
        self.verbatim(&rendered(lines));
    }

    pub fn json(&self, value: &impl Serialize) {
        let json = serde_json::to_string_pretty(value).unwrap_or_default();
        let mut text = String::with_capacity(json.len() + 1);
        for c in json.chars().chain(['\n']) {
            match c != '\n' && is_deceptive(c) {
                true => text.extend(
                    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                ),
                false => text.push(c),
            }
        }
        self.stdout.borrow_mut().0 = true;
        self.verbatim(&text);
    }

    /// Prints text that is meant for a program. Only on a terminal is it made harmless.
    pub fn text(&self, text: &str) {
        if io::stdout().is_terminal() {
            self.print(text.lines().map(Line::from))
        } else {
            self.verbatim(text)
        }
    }

    fn verbatim(&self, text: &str) {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
        // A reader that has seen enough, like `head`, is no failure.
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            self.stdout.borrow_mut().1.get_or_insert(error);
        }
    }

    /// Prints through `PAGER` when the lines would not fit on the terminal.
    pub fn page(&self, lines: Vec<Line>) {
        let overflows = lines.len() >= Term::stdout().size().0.into();
        let text = rendered(lines);
        let page = || {
            let words = shlex::split(&env::var("PAGER").unwrap_or("less".to_owned()))?;
            let mut pager = process::command(words.first()?);
            pager.args(&words[1..]).env("LESS", env::var("LESS").unwrap_or("FRX".to_owned()));
            let mut pager = pager.stdin(Stdio::piped()).spawn().ok()?;
            // The user may quit before the end.
            drop(pager.stdin.take().map(|mut input| input.write_all(text.as_bytes())));
            pager.wait().ok().filter(|status| status.code().is_none_or(|code| code == 0))
        };
        if !(overflows && io::stdout().is_terminal() && page().is_some()) {
            self.verbatim(&text);
        }
    }

    /// A line about the work, which is not itself a result.
    pub fn status(&self, message: impl AsRef<str>) {
        self.terminal.status(message.as_ref());
    }

    pub fn warn(&self, warning: Notice) {
        self.terminal.warn(warning);
    }

    /// A warning that is given at once, and even under `--quiet`.
    pub fn alert(&self, warning: &Notice) {
        self.terminal.notice("warning", Style::new().yellow(), warning);
    }

    /// Shows what a question is about.
    pub fn show(&self, lines: impl IntoIterator<Item = Line>) {
        self.flush_warnings();
        self.terminal.write(lines);
    }

    /// Gives the warnings so far, which otherwise wait until the results are out.
    pub fn flush_warnings(&self) {
        self.terminal.flush_warnings();
    }

    pub fn error(&self, error: &Notice) {
        self.flush_warnings();
        self.terminal.notice("error", Style::new().red(), error);
    }

    pub(super) fn fail(&self, error: &Notice) {
        if self.is_json && !self.stdout.borrow().0 {
            let clean = |text: &String| harmless(text);
            let (details, hint) =
                (error.details.iter().map(clean).collect(), error.hint.as_ref().map(clean));
            self.json(&Failure {
                error: &Notice { message: clean(&error.message), details, hint },
            });
        }
        self.error(error);
    }

    pub(super) fn finish(self, exit: Exit) -> Exit {
        self.flush_warnings();
        let Some(error) = self.stdout.take().1 else { return exit };
        self.error(&Notice::new(format!("could not write the output: {error}")));
        Exit::Failed
    }

    /// Whether questions are asked: on a terminal, without `--yes` or `--json`.
    pub fn asks(&self) -> bool {
        env::is_interactive() && !self.goes_ahead && !self.is_json
    }

    /// `default` is the answer that Enter gives.
    pub fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        self.flush_warnings();
        loop {
            write!(
                io::stderr(),
                "{} [{}] ",
                harmless(question),
                if default { "Y/n" } else { "y/N" }
            )?;
            let mut answer = String::new();
            let is_ended = io::stdin().read_line(&mut answer)? == 0;
            match answer.trim().to_lowercase().as_str() {
                "" => return Ok(default && !is_ended),
                "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => {}
            }
        }
    }

    /// Takes a value without showing it. `None` if the user gives none.
    pub fn secret(&self, question: &str) -> Result<Option<Secret>> {
        let prompt =
            dialoguer::Password::new().with_prompt(harmless(question)).allow_empty_password(true);
        let value = prompt.report(false).interact().map_err(unanswered)?;
        Ok(Some(value.trim()).filter(|value| !value.is_empty()).map(Secret::new))
    }

    /// The indexes of the items that the user ticks.
    pub fn pick(&self, question: &str, items: Vec<Line>) -> Result<Vec<usize>> {
        self.flush_warnings();
        // An item that wrapped would leave lines behind each time the list is redrawn.
        let width = usize::from(Term::stderr().size().1).saturating_sub(8);
        let items = items
            .iter()
            .map(|item| console::truncate_str(&item.render(false), width, "…").into_owned());
        let prompt = format!("{} (Space ticks, `a` ticks all, Enter confirms)", harmless(question));
        let picker = dialoguer::MultiSelect::with_theme(&ShownCursor)
            .with_prompt(prompt)
            .items(items)
            .report(false);
        Ok(picker.interact_opt().map_err(unanswered)?.unwrap_or_default())
    }
}

fn rendered(lines: impl IntoIterator<Item = Line>) -> String {
    lines.into_iter().map(|line| line.render(console::colors_enabled()) + "\n").collect()
}
