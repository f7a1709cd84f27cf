//! One real host in a project of all five, talking to a stand-in for the model.
//!
//! What it is seen to do is a column of a table in the docs. A test fails unless its host does what
//! its column says, and with `SKILLPM_BLESS=1` it writes the column.

use crate::hosts::Driver;
use crate::model::{Call, Model};
use crate::support::{Project, World};
use crate::{quiet_project, run};

const FIVE: &str = "'claude-code', 'codex', 'gemini-cli', 'opencode', 'github-copilot'";

/// Each row's words, with what was seen.
pub type Column = Vec<(&'static str, &'static str)>;

pub fn cell(row: &'static str, holds: bool) -> (&'static str, &'static str) {
    (row, if holds { "Yes" } else { "No" })
}

pub struct Trial<'a> {
    pub host: &'a Driver,
    pub world: World,
    pub project: Project,
    pub model: Model,
}

impl<'a> Trial<'a> {
    /// With all five hosts in the project, each can also see the others' copies.
    pub fn new(host: &'a Driver) -> Self {
        let (world, model) = (World::new(), Model::new());
        let url = &model.server.url;
        let project = quiet_project(&world, FIVE)
            .with_env("ANTHROPIC_BASE_URL", url)
            .with_env("ANTHROPIC_API_KEY", "none")
            .with_env("GOOGLE_GEMINI_BASE_URL", url)
            .with_env("GEMINI_API_KEY", "none")
            .with_env("npm_config_offline", "true")
            .with_env("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"));
        // Only in a git repository does Codex run, and Copilot CLI read the project's settings.
        project.commit();
        (host.set_up)(&world, &project, url);
        Self { host, world, project, model }
    }

    /// The requests that the model gets for a line, on which it takes these steps.
    pub fn requests(&self, project: &Project, line: &str, steps: Vec<Option<Call>>) -> Vec<String> {
        self.model.will(steps);
        let said = run(&project.with_env("PWD", project.path.to_str().unwrap()), line);
        let requests = self.model.take_requests();
        eprintln!("$ {line}\n{said}\n[{} requests]", requests.len());
        requests
    }

    pub fn ask(&self, prompt: &str, steps: Vec<Option<Call>>) -> Vec<String> {
        self.requests(&self.project, &format!("{} {prompt}", self.host.asks), steps)
    }

    pub fn path(&self, name: &str) -> String {
        self.project.join(name).display().to_string()
    }
}

pub fn check_column(page: &str, host: &Driver, column: Column) {
    let path = &format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(path).unwrap();
    let header = page.lines().find(|line| line.starts_with("| What was seen |")).unwrap();
    let at = header.split('|').position(|name| name.trim() == host.name).unwrap();
    let (mut blessed, mut wrong) = (page.clone(), Vec::new());
    for (row, seen) in column {
        let line = page.lines().find(|line| line.starts_with(&format!("| {row} |"))).expect(row);
        let mut cells: Vec<_> = line.split('|').map(str::to_owned).collect();
        wrong.extend((cells[at].trim() != seen).then_some((row, seen)));
        cells[at] = format!(" {seen} ");
        blessed = blessed.replace(line, &cells.join("|"));
    }
    if std::env::var_os("SKILLPM_BLESS").is_some() {
        return std::fs::write(path, blessed).unwrap();
    }
    assert_eq!(wrong, []);
}

/// A test for each host, which gives it to `$check`.
#[macro_export]
macro_rules! for_each_host {
    ($check:ident) => {
        $crate::for_each_host!($check: claude_code CLAUDE_CODE, codex CODEX, gemini_cli GEMINI_CLI, opencode OPENCODE, copilot_cli COPILOT_CLI);
    };
    ($check:ident: $($test:ident $host:ident),*) => {$(
        #[test]
        fn $test() {
            $check(&$crate::hosts::$host);
        }
    )*};
}
