//! Standard error: progress bars, status lines and warnings.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use console::{Style, Term};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::{Deserialize, Serialize};

use super::invocation::Invocation;
use super::line::{self, Line, harmless};
use crate::model::{Notice, Progress};
use crate::sys::locked;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    pub invocation: Invocation,
    verbosity: Verbosity,
    has_bars: bool,
    bars: MultiProgress,
    running: Mutex<Running>,
    /// Held back until the results are out, and each given once.
    warnings: Mutex<(Vec<Notice>, usize)>,
    /// All that has been printed, if the index may want it.
    pub transcript: Mutex<Option<Vec<Printed>>>,
}

#[derive(Serialize, Deserialize)]
pub enum Printed {
    Stdout(String),
    Stderr(String),
}

#[derive(Default)]
struct Running {
    /// Counts the tasks that have finished, out of those begun since the screen was last clear.
    overall: Option<ProgressBar>,
    tasks: HashMap<String, Vec<ProgressBar>>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ")
}

impl Terminal {
    pub fn new(verbosity: Verbosity, invocation: Invocation) -> Self {
        let has_bars = verbosity != Verbosity::Quiet && io::stderr().is_terminal();
        let target =
            if has_bars { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let bars = MultiProgress::with_draw_target(target);
        Self {
            invocation,
            verbosity,
            has_bars,
            bars,
            running: Mutex::default(),
            warnings: Mutex::default(),
            transcript: Mutex::default(),
        }
    }

    pub fn write(&self, lines: impl IntoIterator<Item = Line>) {
        self.verbatim(&line::fitted(lines, &Term::stderr(), console::colors_enabled_stderr()));
    }

    pub fn verbatim(&self, text: &str) {
        if let Some(transcript) = &mut *locked(&self.transcript) {
            transcript.push(Printed::Stderr(text.to_owned()));
        }
        // There is nowhere left to report a failure to report.
        self.bars.suspend(|| drop(io::stderr().write_all(text.as_bytes())));
    }

    pub fn notice(&self, label: &str, style: Style, notice: &Notice) {
        let head = Line::new()
            .styled(style.bold(), format!("{label}:"))
            .plain(format!(" {}", notice.message));
        let details = notice.details.iter().map(|detail| Line::from(format!("  {detail}")));
        let hint = notice.hint.iter().map(|hint| {
            Line::from("  ")
                .styled(Style::new().cyan(), "hint:")
                .plain(format!(" {}", self.invocation.spell(hint)))
        });
        self.write([head].into_iter().chain(details).chain(hint));
    }

    pub fn flush_warnings(&self) {
        let (all, shown) = &mut *locked(&self.warnings);
        for warning in &all[std::mem::replace(shown, all.len())..] {
            self.notice("warning", Style::new().yellow(), warning);
        }
    }
}

impl Progress for Terminal {
    fn started(&self, task: &str) {
        if !self.has_bars {
            return;
        }
        let mut running = locked(&self.running);
        // Over a single task, a bar would sit empty until it vanished.
        if running.tasks.values().any(|bars| !bars.is_empty()) {
            let bar = || ProgressBar::new(1).with_style(style("[{bar:20.cyan}] {pos}/{len}"));
            running.overall.get_or_insert_with(|| self.bars.insert(0, bar())).inc_length(1);
        }
        let bar = ProgressBar::new_spinner()
            .with_style(style("{spinner:.cyan} {elapsed:>3.dim} {wide_msg}"));
        let bar = self.bars.add(bar.with_message(harmless(task)));
        bar.enable_steady_tick(Duration::from_millis(100));
        running.tasks.entry(task.to_owned()).or_default().push(bar);
    }

    fn finished(&self, task: &str) {
        let mut running = locked(&self.running);
        let bar = running.tasks.get_mut(task).and_then(Vec::pop);
        if let Some(overall) = &running.overall {
            overall.inc(1);
        }
        let is_idle = running.tasks.values().all(Vec::is_empty);
        for bar in bar.into_iter().chain(running.overall.take_if(|_| is_idle)) {
            bar.finish_and_clear();
            self.bars.remove(&bar);
        }
    }

    fn status(&self, message: &str) {
        if self.verbosity != Verbosity::Quiet {
            self.write([Line::new().dim(self.invocation.spell(message))]);
        }
    }

    fn warn(&self, warning: Notice) {
        if self.verbosity != Verbosity::Quiet {
            self.alert(warning);
        }
    }

    fn alert(&self, warning: Notice) {
        let (all, _) = &mut *locked(&self.warnings);
        if !all.contains(&warning) {
            all.push(warning);
        }
    }

    fn trace(&self, message: &str) {
        if self.verbosity == Verbosity::Verbose {
            self.write([Line::new().dim(format!("debug: {message}"))]);
        }
    }

    fn lend_terminal(&self, work: &mut dyn FnMut()) {
        self.bars.suspend(work);
    }
}
