//! What commands print with.

use std::cell::{Cell, OnceCell};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use console::{Style, Term};
use serde::Serialize;

use super::Exit;
use super::invocation::Invocation;
use super::line::{self, Line, harmless};
use super::terminal::{Printed, Terminal, Verbosity};
use crate::model::{self, Error, Notice, Progress, is_deceptive};
use crate::sys::{env, locked, process, signal};

/// How much of a long list is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    /// All that runs unasked and every limit, and the rest in brief.
    Review,
    Full,
}

impl Detail {
    /// Items with commas between them: the first `most`, and then how many more there are.
    pub fn list(self, most: usize, items: impl IntoIterator<Item: ToString>) -> String {
        let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
        if self == Self::Full || items.len() <= most + 1 {
            return items.join(", ");
        }
        format!("{} and {} more", items[..most].join(", "), items.len() - most)
    }
}

pub struct Ui {
    terminal: Arc<Terminal>,
    pub is_json: bool,
    pub is_quiet: bool,
    pub detail: Detail,
    /// `--yes` was given.
    pub goes_ahead: bool,
    /// Moved on by the time that each question takes.
    pub started: Cell<Instant>,
    has_printed_json: Cell<bool>,
    /// The first failure to write the results, which is reported at the end.
    write_failure: OnceCell<io::Error>,
}

/// What `--json` prints when a command fails.
#[derive(Serialize, schemars::JsonSchema)]
pub struct Failure {
    error: Notice,
}

impl Failure {
    pub fn of(Notice { message, details, hint }: &Notice) -> Self {
        let clean = |text: &String| harmless(text);
        let (details, hint) = (details.iter().map(clean).collect(), hint.as_ref().map(clean));
        Self { error: Notice { message: clean(message), details, hint } }
    }
}

impl Ui {
    pub fn new(verbosity: Verbosity, invocation: Invocation) -> Self {
        Self {
            terminal: Arc::new(Terminal::new(verbosity, invocation)),
            is_json: false,
            is_quiet: verbosity == Verbosity::Quiet,
            detail: if verbosity == Verbosity::Verbose { Detail::Full } else { Detail::Brief },
            goes_ahead: false,
            started: Instant::now().into(),
            has_printed_json: Cell::default(),
            write_failure: OnceCell::new(),
        }
    }

    pub fn invocation(&self) -> &Invocation {
        &self.terminal.invocation
    }

    pub fn progress(&self) -> Arc<dyn Progress> {
        self.terminal.clone()
    }

    /// Prints a result: as JSON if that was asked for, and otherwise as `lines` words it.
    pub fn report<T: Serialize>(&self, report: &T, lines: impl FnOnce(&T) -> Vec<Line>) {
        if self.is_json { self.json(report) } else { self.print(lines(report)) }
    }

    pub fn print(&self, lines: impl IntoIterator<Item = Line>) {
        self.verbatim(&line::fitted(lines, &Term::stdout(), console::colors_enabled()));
    }

    pub fn json(&self, value: &impl Serialize) {
        self.has_printed_json.set(true);
        if !self.invocation().has_flags() {
            return self.verbatim(&to_json(value));
        }
        let mut value = serde_json::to_value(value).unwrap_or_default();
        self.invocation().spell_hints(&mut value);
        self.verbatim(&to_json(&value));
    }

    /// Prints text that is meant for a program. Only on a terminal is it made harmless.
    pub fn text(&self, text: &str) {
        if io::stdout().is_terminal() {
            self.verbatim(&unbroken(text.lines().map(Line::from)))
        } else {
            self.verbatim(text)
        }
    }

    pub fn start_transcript(&self) {
        *locked(&self.terminal.transcript) = Some(Vec::new());
    }

    pub fn take_transcript(&self) -> Vec<Printed> {
        locked(&self.terminal.transcript).take().unwrap_or_default()
    }

    /// Prints a part of an earlier run's transcript.
    pub fn repeat(&self, printed: &Printed) {
        match printed {
            Printed::Stdout(text) => self.verbatim(text),
            Printed::Stderr(text) => self.terminal.verbatim(text),
        }
    }

    fn verbatim(&self, text: &str) {
        if let Some(transcript) = &mut *locked(&self.terminal.transcript) {
            transcript.push(Printed::Stdout(text.to_owned()));
        }
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
        // A reader that has seen enough, like `head`, is no failure.
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            self.write_failure.get_or_init(|| error);
        }
    }

    /// Prints through `PAGER` when the lines would not fit on the terminal.
    pub fn page(&self, lines: Vec<Line>) {
        let overflows = lines.len() >= Term::stdout().size().0.into();
        let text = unbroken(lines);
        if !(overflows && io::stdout().is_terminal() && run_pager(&text).is_some()) {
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

    /// Reports the error that ended a command.
    pub(super) fn fail(&self, error: &Error) -> Exit {
        let exit = match error.kind() {
            model::ErrorKind::Failed | model::ErrorKind::Missing => Exit::Failed,
            model::ErrorKind::No | model::ErrorKind::Declined => Exit::No,
            model::ErrorKind::Interrupted => Exit::Interrupted,
        };
        let is_users_wish =
            matches!(error.kind(), model::ErrorKind::Declined | model::ErrorKind::Interrupted);
        let error = error.notice();
        if self.is_json && !self.has_printed_json.get() {
            self.json(&Failure::of(error));
        }
        if is_users_wish {
            self.status(&error.message)
        } else {
            self.error(error)
        }
        exit
    }

    pub(super) fn finish(self, exit: Exit) -> Exit {
        self.flush_warnings();
        let Some(error) = self.write_failure.get() else { return exit };
        self.error(&Notice::new(format!("could not write the output: {error}")));
        Exit::Failed
    }
}

/// `None` if there is no pager, or it failed.
fn run_pager(text: &str) -> Option<()> {
    let words = shlex::split(&env::var_even_if_empty("PAGER").unwrap_or("less".to_owned()))?;
    let mut pager = process::command(words.first()?);
    pager.args(&words[1..]).env("LESS", env::var("LESS").unwrap_or("FRX".to_owned()));
    // Ctrl-C is the pager's to answer, or it would be left fighting the shell for keys.
    signal::ignore_interrupts().ok()?;
    let mut pager = pager.stdin(Stdio::piped()).spawn().ok()?;
    // The user may quit before the end.
    drop(pager.stdin.take()?.write_all(text.as_bytes()));
    matches!(pager.wait().ok()?.code(), None | Some(0)).then_some(())
}

/// For text whose lines mean something: a diff, or Markdown.
fn unbroken(lines: impl IntoIterator<Item = Line>) -> String {
    lines.into_iter().map(|line| line.render(console::colors_enabled()) + "\n").collect()
}

/// With whatever could drive a terminal or hide text escaped.
pub(super) fn to_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut text = String::with_capacity(json.len() + 1);
    for c in json.chars().chain(['\n']) {
        if c != '\n' && is_deceptive(c) {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            text.push(c);
        }
    }
    text
}
