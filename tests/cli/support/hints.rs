//! The commands that a run suggests. Every run's are checked, so that none is ever printed wrong.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Mutex;

use super::{Project, Run};

impl Run {
    /// The arguments of each command that it suggested, as printed.
    pub fn hints(&self) -> Vec<String> {
        // The rest of the output may be a skill's own text.
        let results = self.stdout.lines().map(str::trim).filter_map(|line| {
            match line.strip_prefix("\"hint\": ") {
                Some(json) => serde_json::from_str(json.trim_end_matches(',')).ok(),
                None => line.strip_prefix("hint: ").map(str::to_owned),
            }
        });
        let mut hints = Vec::new();
        for line in self.stderr.lines().map(str::to_owned).chain(results) {
            let commands = line.split("`skillpm ").skip(1).filter_map(|rest| rest.split_once('`'));
            hints.extend(commands.map(|(args, _)| args.to_owned()));
        }
        hints
    }
}

impl Project {
    /// Runs, as printed, the one command that `run` suggested with `words` in it.
    #[track_caller]
    pub fn follow(&self, run: &Run, words: &str) -> Run {
        let hints =
            BTreeSet::from_iter(run.hints().into_iter().filter(|hint| hint.contains(words)));
        assert_eq!(hints.len(), 1, "hints with {words:?} in:\n{}", run.both());
        self.run(hints.first().unwrap())
    }
}

/// Each command that a run with `args` suggested must parse, and have that run's `-g` and `-C`.
#[track_caller]
pub(super) fn check(args: &str, run: &Run) {
    let Some(given) = shlex::split(args).map(Words::of) else { return };
    for hint in run.hints() {
        let words = shlex::split(&hint).map(Words::of);
        let words = words.unwrap_or_else(|| panic!("`{hint}` is badly quoted"));
        let is_elsewhere =
            words.directory.as_ref().is_some_and(|it| std::path::Path::new(it).is_absolute());
        assert!(
            words.is_global == given.is_global
                && (words.directory == given.directory || is_elsewhere),
            "`{args}` suggested `{hint}`, which acts on another project"
        );
        assert_parses(words.rest);
    }
}

#[derive(Default)]
struct Words {
    is_global: bool,
    directory: Option<String>,
    rest: Vec<String>,
}

impl Words {
    fn of(all: Vec<String>) -> Self {
        let (mut words, mut all) = (Self::default(), all.into_iter());
        while let Some(word) = all.next() {
            match &*word {
                "-g" | "--global" => words.is_global = true,
                "-C" => assert_eq!(words.directory.replace(all.next().unwrap_or_default()), None),
                // What follows is another program, which is not to be started.
                "--" => {
                    words.rest.extend([word, "no-such-program".to_owned()]);
                    break;
                }
                _ => words.rest.push(word),
            }
        }
        words
    }
}

/// Runs each command once, offline and in an empty folder, where it has nothing to act on.
#[track_caller]
fn assert_parses(words: Vec<String>) {
    static TRIED: Mutex<BTreeSet<Vec<String>>> = Mutex::new(BTreeSet::new());
    if !TRIED.lock().unwrap().insert(words.clone()) {
        return;
    }
    let empty = super::temp_dir();
    let mut command = super::isolated(env!("CARGO_BIN_EXE_skillpm"), empty.path());
    command.current_dir(empty.path()).stdin(Stdio::null()).arg("--offline").args(&words);
    let said = String::from_utf8_lossy(&command.output().unwrap().stderr).into_owned();
    assert!(!said.contains("try '--help'"), "the hint {words:?} does not parse:\n{said}");
}
