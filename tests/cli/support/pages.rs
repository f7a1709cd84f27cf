//! Running the examples on a page of the docs. The top of `tests/cli/docs.rs` says how to write them.

use std::io::Read;
use std::ops::Range;
use std::process::Stdio;
use std::{fs, io};

use super::Project;
use super::project::mask;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// One thing that a page has its reader do.
pub enum Step {
    Save { path: String, text: String },
    Run { line: String, shown: Option<Shown> },
}

/// The output that a page shows for a command.
pub struct Shown {
    text: String,
    /// Which lines of the page it takes up.
    lines: Range<usize>,
}

fn read(page: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{page}")).unwrap()
}

pub fn steps(page: &str) -> Vec<Step> {
    let text = read(page);
    let (mut steps, mut lines) = (Vec::new(), text.lines().enumerate());
    let mut prose = String::new();
    while let Some((_, line)) = lines.next() {
        let Some(language) = line.strip_prefix("```") else {
            prose += &format!("{line} ");
            continue;
        };
        let lead_in = std::mem::take(&mut prose);
        let block = Vec::from_iter(lines.by_ref().take_while(|(_, line)| *line != "```"));
        let join = |lines: &[(usize, &str)]| {
            String::from_iter(lines.iter().map(|(_, line)| format!("{line}\n")))
        };
        match language {
            "sh" => {
                for (_, line) in block {
                    steps.push(Step::Run { line: line.to_owned(), shown: None });
                }
            }
            "console" => {
                for example in block.chunk_by(|_, (_, next)| !next.starts_with("$ ")) {
                    let (at, line) = example[0];
                    let line = line.strip_prefix("$ ").expect("a console block starts with `$ `");
                    let shown =
                        Shown { text: join(&example[1..]), lines: at + 1..at + example.len() };
                    steps.push(Step::Run { line: line.to_owned(), shown: Some(shown) });
                }
            }
            _ => {
                if let Some((_, rest)) = lead_in.rsplit_once("ave this as `")
                    && let Some(path) = rest.trim_end().strip_suffix("`:")
                {
                    steps.push(Step::Save { path: path.to_owned(), text: join(&block) });
                }
            }
        }
    }
    steps
}

/// `before` sees each command first, and plays the reader's and upstream's part.
pub fn follow(page: &str, project: &Project, before: impl Fn(&str)) {
    let (mut ran, mut stale) = (0, Vec::new());
    for step in steps(page) {
        let (line, shown) = match step {
            Step::Run { line, shown } => (line, shown),
            Step::Save { path, text } => {
                project.write(&path, text);
                continue;
            }
        };
        before(&line);
        let printed = if let Some(args) = line.strip_prefix("skillpm ")
            && !args.contains(['|', '&'])
        {
            ran += 1;
            let (args, code) = match args.split_once("# exits ") {
                Some((args, code)) => (args, code.parse().unwrap()),
                None => (args, 0),
            };
            run(project, args, code)
        } else if let Some(path) = line.strip_prefix("cat ") {
            project.read(path)
        } else {
            String::new()
        };
        if let Some(shown) = shown
            && !fits(&shown.text, &printed)
        {
            stale.push((line, shown, printed));
        }
    }
    assert!(ran > 0, "{page} has no commands");
    if std::env::var_os("SKILLPM_BLESS").is_some() {
        let text = read(page);
        let mut lines = Vec::from_iter(text.lines());
        for (_, shown, printed) in stale.iter().rev() {
            lines.splice(shown.lines.clone(), printed.lines());
        }
        fs::write(format!("{ROOT}/{page}"), lines.join("\n") + "\n").unwrap();
    } else if let Some((line, Shown { text, lines }, printed)) = stale.first() {
        panic!(
            "{page}:{}: for `{line}` the page shows\n\n{text}\nbut it printed\n\n{printed}\n\
             Run this test with SKILLPM_BLESS=1 to put that in the page.",
            lines.start
        );
    }
}

/// What a command prints, with its two streams in the order that a terminal would show.
fn run(project: &Project, args: &str, code: i32) -> String {
    let (mut reader, writer) = io::pipe().unwrap();
    let mut child = project
        .command(args)
        .stdin(Stdio::null())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(code), "`{args}`:\n{printed}");
    let printed = printed.replace(project.path.to_str().unwrap(), "/home/me/app");
    printed.replace(project.home.to_str().unwrap(), "/home/me")
}

/// Whether a page's text is what was printed, times and hashes aside. `...` stands for any lines.
pub fn fits(shown: &str, printed: &str) -> bool {
    fn lines_fit(shown: &[&str], printed: &[&str]) -> bool {
        match shown {
            [] => printed.is_empty(),
            ["...", rest @ ..] => (0..=printed.len()).any(|at| lines_fit(rest, &printed[at..])),
            [line, rest @ ..] => printed.first() == Some(line) && lines_fit(rest, &printed[1..]),
        }
    }
    let (shown, printed) = (mask(shown), mask(printed));
    let [shown, printed] =
        [&shown, &printed].map(|text| Vec::from_iter(text.lines().map(str::trim_end)));
    lines_fit(&shown, &printed)
}
