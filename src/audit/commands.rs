//! Commands that run what they download, and those that read the user's credentials.
//!
//! Prose counts as much as a script does, since an agent runs the commands that it is shown.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Hit, Rule, Severity, Use, few, joined, pattern};
use crate::model::Digest;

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
const MOST_WATCHED: usize = 50;
const EVALUATE: &str = r"\b(?:exec|eval)\s*\(";

/// Most files hold none of these words, and are spared the patterns below and their compiling.
static MAY_RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i){FETCH}|{EVALUATE}|base64\s+-|xxd\s|downloadstring|powershell|pwsh"))
});

static PIPES_DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i){FETCH}.*{ADDRESS}.*{PIPE}{WRAPPERS}(?:{SHELL}|{INTERPRETER})"))
});

/// One pipeline of a line: up to a `;` or `&&` that is outside quotes and brackets.
static PIPELINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:"[^"]*"|'[^']*'|\([^()]*\)|&#124;|&[^&]|[^;&])+"#));

/// One command of a line, even inside a hook's quotes. Only a header's `;` separates nothing.
static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:(?:-H|--header)\s*(?:"[^"]*"|'[^']*')|&[^&]|[^;&])+"#));

static RUNS_DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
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

static FETCHES: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i){FETCH}.*{ADDRESS}")));

/// The group is the file that a download is saved as.
static SAVES_AS: LazyLock<Regex> = LazyLock::new(|| {
    let option =
        r"curl\s(?:.*\s)?(?:-[a-zA-Z]*o|--output)|wget\s(?:.*\s)?(?:-[a-z]*O|--output-document)";
    pattern(&format!(r"(?:\b(?:{option})[\s=]|\s(?i:-outfile)\s|[^2&]>|\btee\s)\s*{FILE}"))
});

/// A download that is saved under the name that its address ends in.
static KEEPS_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bcurl\s(?:.*\s)?(?:-[a-zA-Z]*O|--remote-name)|\bwget\s"));

/// The group is the last part of an address.
static LAST_PART: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:\w\.\w|://|\$)[^\s?]*/([\w.-]+)(?:$|[\s"'`?#])"#));

static UNPACKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:tar|unzip|gunzip)\s"));

/// The groups are a file that is piped to a shell; or an interpreter, if any, and the file it starts.
static STARTS: LazyLock<Regex> = LazyLock::new(|| {
    let interpreter =
        format!(r"(?:{SHELL}|python[\d.]*|node|perl|ruby|source|\.)\s+(?:-\w+\s+|<\s*)*");
    let pipes = format!(r"cat\s+{FILE}\S*\s*\|\s*{WRAPPERS}{SHELL}");
    pattern(&format!(r"(?:^|&|[Rr]un `)\s*(?:\$\s+)?(?:{pipes}|{WRAPPERS}({interpreter})?{FILE})"))
});

/// The group is the file that is made executable.
static MAKES_EXECUTABLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\bchmod\s+(?:\w*\+x|7\d*)\s+{FILE}")));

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
    let (mut downloads, mut fetches) = (Downloads::default(), Vec::new());
    let runs = lines_if(&MAY_RUN).filter_map(move |(line, text)| {
        let is_run = downloads.are_run_by(line, &text);
        // What a line runs depends on the downloads just above it, so those are its content too.
        fetches.retain(|(fetched_on, _)| fetched_on + REACH >= line);
        if FETCHES.is_match(&text) {
            fetches.push((line, Digest::of(&text)));
        }
        let message = unseen_code(&text)
            .or(is_run.then_some("runs a file that it has just downloaded"))?
            .to_owned();
        let mut content = Digest::of(&text);
        if is_run {
            content = fetches.iter().map(|(_, fetch)| *fetch).fold(content, joined);
        }
        Some(Hit {
            line,
            rule: Rule::DownloadAndRun,
            severity: Severity::Serious,
            message,
            content,
        })
    });
    let reads = lines_if(&CREDENTIAL).filter_map(move |(line, text)| {
        let (severity, message) = credential(&text, purpose)?;
        Some(Hit {
            line,
            rule: Rule::CredentialFile,
            severity,
            message,
            content: Digest::of(&text),
        })
    });
    few(runs).chain(few(reads))
}

/// The names of the files that were downloaded, each with the number of its line.
#[derive(Default)]
struct Downloads(Vec<(usize, Vec<u8>)>);

impl Downloads {
    /// Takes the next line, and says whether it runs a file that it or a line just before fetched.
    fn are_run_by(&mut self, number: usize, line: &[u8]) -> bool {
        self.0.retain(|(saved_on, _)| saved_on + REACH >= number);
        if self.0.is_empty() && !MAY_RUN.is_match(line) {
            return false;
        }
        // What an archive or an address in a variable leaves behind could have any name.
        let (mut has_fetched, mut could_be_any) = (false, false);
        for command in COMMAND.find_iter(line).map(|command| command.as_bytes()) {
            let mut files = started_by(command);
            if has_fetched && let Some(groups) = MAKES_EXECUTABLE.captures(command) {
                files.push(file_name(&groups[1]));
            }
            if files.iter().any(|file| could_be_any || self.0.iter().any(|(_, it)| it == file)) {
                return true;
            }
            if FETCHES.is_match(command) {
                has_fetched = true;
                if let Some(groups) = SAVES_AS.captures(command) {
                    self.0.push((number, file_name(&groups[1])));
                } else if KEEPS_NAME.is_match(command) {
                    let name = LAST_PART.captures(command).map(|groups| groups[1].to_vec());
                    could_be_any |= name.is_none() && command.contains(&b'$');
                    self.0.extend(name.map(|name| (number, name)));
                }
                // One long line must not make each of its commands cost more than the last.
                self.0.drain(..self.0.len().saturating_sub(MOST_WATCHED));
            }
            could_be_any |= has_fetched && UNPACKS.is_match(command);
        }
        false
    }
}

/// The names of the files that a command runs.
fn started_by(command: &[u8]) -> Vec<Vec<u8>> {
    let mut files = Vec::new();
    for groups in STARTS.captures_iter(command) {
        if let Some(piped) = groups.get(1) {
            files.push(file_name(piped.as_bytes()));
        } else if groups.get(2).is_some() || groups[3].contains(&b'/') {
            // A bare word would be looked up on the PATH, or be prose.
            files.push(file_name(&groups[3]));
        }
    }
    files
}

fn file_name(path: &[u8]) -> Vec<u8> {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path).to_vec()
}

fn unseen_code(line: &[u8]) -> Option<&'static str> {
    if !MAY_RUN.is_match(line) {
        None
    } else if RUNS_DOWNLOAD.is_match(line)
        || PIPELINE.find_iter(line).any(|command| PIPES_DOWNLOAD.is_match(command.as_bytes()))
    {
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
