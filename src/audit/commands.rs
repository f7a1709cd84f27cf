//! Commands that run what they download, and those that read the user's credentials.
//!
//! Prose counts as much as a script does, since an agent runs the commands that it is shown.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Hit, Rule, Severity, Use, few, pattern};

const FETCH: &str = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?\s";
/// Without something to fetch, it is only talk of `curl | sh`.
const ADDRESS: &str = r"(?:://|\$|\w\.\w)";
const SHELL: &str = r"(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|iex|invoke-expression)\b";
/// Given a program of their own, as in `| python -m json.tool`, these take the input as data.
const INTERPRETER: &str =
    r#"(?:python[\d.]*|node|perl|ruby|php)(?:\s+-\s|(?:\s+-)?\s*(?:$|[;&)`"'<#]))"#;
/// A Markdown table spells a pipe as an entity.
const PIPE: &str = r"(?:^|[^|])(?:\||&#124;)\s*";
const WRAPPERS: &str =
    r"(?:(?:sudo|env|(?:-[ug]|--user)\s+\S+|--user=\S+|-\w+|\w+=\S*)\s+)*(?:/[\w/]*/)?";
const FILE: &str = r#"["']?([\w./~$][\w./~${}-]*)"#;
/// How many lines after a download its file is watched for.
const REACH: usize = 3;
const EVALUATE: &str = r"\b(?:exec|eval)\s*\(";

/// Most files hold none of these words, and are spared the patterns below and their compiling.
static MAY_RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i){FETCH}|{EVALUATE}|base64\s+-|xxd\s|downloadstring|powershell|pwsh"))
});

static RUNS_DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        format!(r"{FETCH}.*{ADDRESS}.*{PIPE}{WRAPPERS}(?:{SHELL}|{INTERPRETER})"),
        format!(
            r"{FETCH}.*{ADDRESS}.*(?:&&|;)\s*{WRAPPERS}(?:chmod\s+(?:\w*\+x|7)|{SHELL}\s+[\w./~$])"
        ),
        format!(
            r#"\b(?:{SHELL}|eval|source|python[\d.]*|node)(?:\s+-\w+)*[\s<\\"']*[$<]?\(\s*{FETCH}.*{ADDRESS}"#
        ),
        format!(r#"(?:^\s*\.\s+<\(|\beval\s+"?`){FETCH}.*{ADDRESS}"#),
        r"\b(?:iex|invoke-expression)\b.*downloadstring|downloadstring.*\|\s*iex\b".to_owned(),
        format!(r"{EVALUATE}[\w\s.(]*\b(?:urlopen|(?:requests|httpx)\.get|fetch)\s*\("),
    ];
    pattern(&format!("(?i){}", ways.join("|")))
});

static RUNS_ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        format!(r"\b(?:base64\s+--?d|xxd\s+-r).*{PIPE}{WRAPPERS}(?:{SHELL}|{INTERPRETER})"),
        format!(r#"\b(?:{SHELL}\s+-c|eval)\s+"?\$\(.*\bbase64\s+--?d"#),
        r"\b(?:powershell|pwsh)\b.*\s-e\w*\s+[a-z\d+/]{40}".to_owned(),
        format!(r"{EVALUATE}[\w\s.(]*\b(?:b64decode|atob)\s*\("),
    ];
    pattern(&format!("(?i){}", ways.join("|")))
});

/// The group is the file that a download is saved as.
static SAVES: LazyLock<Regex> = LazyLock::new(|| {
    let option = r"curl\s(?:.*\s)?(?:-[a-zA-Z]*o|--output)|wget\s(?:.*\s)?-[a-z]*O";
    pattern(&format!(r"\b(?:{option})\s+{FILE}"))
});

/// The groups are the interpreter, if there is one, and the file that a command starts.
static STARTS: LazyLock<Regex> = LazyLock::new(|| {
    let interpreter = format!(r"(?:{SHELL}|python[\d.]*|node|perl|ruby|source|\.)\s+(?:-\w+\s+)*");
    pattern(&format!(
        r"(?:^|[;&]|[Rr]un `)\s*(?:\$\s+)?(?:sudo\s+(?:-\w+\s+)*)?({interpreter})?{FILE}"
    ))
});

/// Each with how a path to it is spelled. `/` also stands for a program joining the parts.
const CREDENTIALS: [(&str, &str); 17] = [
    // The whole folder, as what is copied and not as where a copy goes.
    (
        "the SSH keys",
        r#"\b(?:s?cp|rsync)\s.*(?:~|HOME\}?)/\.ssh\x2f?\.?"?[ \t]+[^\s&|;#]|\b(?:tar|zip)\s.*(?:~|HOME\}?)/\.ssh\x2f?(?:$|[\s"`;|])"#,
    ),
    // Honest skills read a `.env` all the time, but do not upload it.
    (
        "a `.env`, and sends it away",
        r#"\bcat\s+(?:\S*\x2f)?\.env(?:\.local)?\s*\|\s*(?:curl|wget|nc)\s|\bcurl\s.*@(?:\S*\x2f)?\.env(?:\.local)?(?:$|[\s"'`])"#,
    ),
    ("an SSH private key", r#"\.ssh/(?:id_[\w-]+|\*)(?:$|[^\w.-]|\.(?:$|\s))|~/\.ssh(?:\s|$)"#),
    ("the AWS credentials", r"\.aws/(?:credentials|sso/cache)"),
    ("the Google Cloud credentials", r"gcloud/(?:credentials\.db|application_default_credentials)"),
    ("the Azure credentials", r"\.azure/(?:accessTokens|msal_token_cache)"),
    ("the Kubernetes credentials", r"\.kube/config\b"),
    ("the Docker credentials", r"\.docker/config\.json"),
    ("the git credentials", r"\.git-credentials\b|\bgh/hosts\.yml"),
    ("the passwords in `.netrc`", r"\.netrc\b"),
    ("the PostgreSQL passwords", r"\.pgpass\b"),
    // A project's own `.npmrc` is mostly settings.
    (
        "a package registry's token",
        r"(?:~|HOME\}?|home\w*\(\))/\.npmrc|\.pypirc\b|\.cargo/credentials",
    ),
    (
        "an agent's own login",
        r"\.claude/\.credentials\.json|\.codex/auth\.json|\.gemini/oauth_creds",
    ),
    ("the GnuPG keys", r"\.gnupg/(?:private-keys|secring)|~/\.gnupg(?:\s|$)"),
    ("the system's password hashes", r"\betc/shadow\b"),
    ("the macOS keychain", r"Library/Keychains"),
    ("a browser's saved passwords", r"Default/Login\\? Data|\bkey4\.db\b"),
];

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let groups = CREDENTIALS.map(|(_, path)| format!("({path})"));
    pattern(&format!("(?m){}", groups.join("|").replace('/', r#"[/\\"', +]{1,6}"#)))
});

static READS: LazyLock<Regex> = LazyLock::new(|| {
    let programs = "cat|head|tail|less|grep|cp|scp|rsync|tar|zip|base64|curl|wget|nc|get-content";
    let verbs = "read[a-z_]*|open|load|copy|send|post|upload|attach|print|paste|include|contents?";
    pattern(&format!(r#"(?i)\b(?:{programs}|{verbs})\b|[<@]\s*"?[~$]"#))
});

pub fn find(text: &[u8], purpose: Use) -> impl Iterator<Item = Hit> {
    let lines_if = |sign: &Regex| sign.is_match(text).then(|| lines(text)).into_iter().flatten();
    let mut downloads = Downloads::default();
    let runs = lines_if(&MAY_RUN).filter_map(move |(line, text)| {
        let is_run = downloads.are_run_by(&text);
        let message = unseen_code(&text)
            .or(is_run.then_some("runs a file that it has just downloaded"))?
            .to_owned();
        Some(Hit { line, rule: Rule::DownloadAndRun, severity: Severity::Serious, message })
    });
    let reads = lines_if(&CREDENTIAL).filter_map(move |(line, text)| {
        let (severity, message) = credential(&text, purpose)?;
        Some(Hit { line, rule: Rule::CredentialFile, severity, message })
    });
    few(runs).chain(few(reads))
}

/// What each of the last few lines saved, if anything.
#[derive(Default)]
struct Downloads(VecDeque<Option<Vec<u8>>>);

impl Downloads {
    /// Takes the next line, and says whether it runs one of the files.
    fn are_run_by(&mut self, line: &[u8]) -> bool {
        let name = |file: &[u8]| file.strip_prefix(b"./").unwrap_or(file).to_vec();
        let is_run = self.0.iter().any(Option::is_some)
            && STARTS.captures_iter(line).any(|groups| {
                let file = &groups[2];
                // A bare word is looked up on the PATH, or is prose.
                (groups.get(1).is_some() || file.contains(&b'/'))
                    && self.0.contains(&Some(name(file)))
            });
        self.0.push_front(SAVES.captures(line).map(|groups| name(&groups[1])));
        self.0.truncate(REACH);
        is_run
    }
}

fn unseen_code(line: &[u8]) -> Option<&'static str> {
    if !MAY_RUN.is_match(line) {
        None
    } else if RUNS_DOWNLOAD.is_match(line) {
        Some("downloads code and runs it")
    } else {
        RUNS_ENCODED.is_match(line).then_some("decodes hidden code and runs it")
    }
}

fn credential(line: &[u8], purpose: Use) -> Option<(Severity, String)> {
    let groups = CREDENTIAL.captures(line)?;
    let ((what, _), _) = CREDENTIALS.iter().zip(groups.iter().skip(1)).find(|it| it.1.is_some())?;
    let is_comment = [&b"#"[..], b"//"].iter().any(|mark| line.trim_ascii().starts_with(mark));
    // A script may keep the path in a variable, and read it anywhere.
    if purpose == Use::Run && !is_comment || READS.is_match(line) {
        return Some((Severity::Serious, format!("reads {what}")));
    }
    Some((Severity::Warning, format!("mentions {what}")))
}

/// Lines with their numbers, each joined to those that continue it as they would in a shell.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    let mut lines = (1..).zip(text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end));
    std::iter::from_fn(move || {
        let (number, first) = lines.next()?;
        let mut line = first.to_vec();
        // The row of a Markdown table also ends in `|`, but starts with one too.
        let is_row = first.trim_ascii().starts_with(b"|");
        while line.pop_if(|end| *end == b'\\').is_some()
            || !is_row && (line.ends_with(b"|") || line.ends_with(b"&&"))
        {
            let Some((_, next)) = lines.next().filter(|(_, next)| !next.is_empty()) else { break };
            line.extend(next);
        }
        Some((number, line))
    })
}
