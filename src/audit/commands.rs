//! Commands that run what they download or decode.
//!
//! Honest skills tell the reader to pipe an installer into a shell, so that is serious only where a
//! machine does it. No honest skill needs to decode its code, so that is serious anywhere.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::lines::{Holders, Line, MOST_WATCHED, lines_if};
use super::{Hit, Rule, Severity, Use, few, joined, pattern};
use crate::model::Digest;

const FETCH: &str = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?\s";
/// Without something to fetch, it is only talk of `curl | sh`.
const ADDRESS: &str = r"(?:://|\$|\w\.\w)";
const SHELL: &str = r"(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|iex|invoke-expression)\b";
/// Given a program of their own, as in `| python -m json.tool`, these take the input as data.
const INTERPRETER: &str =
    r#"(?:python[\d.]*|node|perl|ruby|php)(?:\s+-\s+[^<\s]|(?:\s+-)?\s*(?:$|<[^<]|[;&)`"'#]))"#;
/// A Markdown table spells a pipe as an entity.
const PIPE: &str = r"(?:^|[^|])(?:\||&#124;)\s*";
const WRAPPERS: &str =
    r"(?:(?:sudo|env|(?:-[ug]|--user)\s+\S+|--user=\S+|-\w+|\w+=\S*)\s+)*(?:/[\w/]*/)?";
const FILE: &str = r#"["']?([\w./~$][\w./~${}-]*)"#;
/// How many lines after a download its file is watched for.
const REACH: usize = 3;
const EVALUATE: &str = r"\b(?:exec|eval)\s*\(";
/// A call that runs its argument. After most dots, `exec` matches a regular expression.
const EXECUTE: &str = r"(?:(?:^|[^.\w]|child_process\S*\.)(?:exec|eval|system|(?-i:Function))|\bos\.(?:system|popen)|\bexecSync|\bsubprocess\.\w+)\s*\(";
const DECODER: &str = r"\b(?:base(?:32|64)\s+(?:-\w+\s+)?--?d|xxd\s+(?:-p\s+)?-r|openssl\s+(?:enc|base64)\b[^|]*\s-d\b)";
const DECODING_CALL: &str = r#"(?:b(?:32|64|85)decode|\batob|base64_decode|decode_?(?:base)?64|fromhex|unhexlify|codecs\.decode|marshal\.loads|zlib\.decompress|fromCharCode|FromBase64String)\s*\(|Buffer\.from\([^)]*['"](?:base64|hex)['"]"#;
/// Text that is spelled in numbers.
const ESCAPES: &str = r"(?:\\x[\da-f]{2}|\\[0-7]{3}){4}";

/// Most files hold none of these words, and are spared the patterns below and their compiling.
static MAY_RUN: LazyLock<Regex> = LazyLock::new(|| {
    let hides = format!("{DECODER}|{DECODING_CALL}|{ESCAPES}");
    pattern(&format!(r"(?i){FETCH}|{EVALUATE}|{hides}|downloadstring|powershell|pwsh"))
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

static DECODES: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i){DECODER}|{DECODING_CALL}")));

static RUNS_ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        format!(r"(?:{DECODER}|{ESCAPES}).*{PIPE}{WRAPPERS}(?:{SHELL}|{INTERPRETER})"),
        format!(
            r#"\b(?:{SHELL}|eval|source|python[\d.]*|node)(?:\s+-\w+)*[\s<\\"]+[$<]?\(.*{DECODER}"#
        ),
        format!(r#"\beval\s+"?`.*{DECODER}"#),
        r"\b(?:powershell|pwsh)\b.*\s-e\w*\s+[a-z\d+/]{40}".to_owned(),
        r"\b(?:iex|invoke-expression)\b.*frombase64string|frombase64string.*\|\s*iex\b".to_owned(),
        format!(r#"{EXECUTE}(?:[\w\s.(:]|\(['"]\w+['"]\))*(?:{DECODING_CALL})"#),
    ];
    pattern(&format!("(?i){}", ways.join("|")))
});

/// A variable that is run as code.
static RUNS_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        format!(r"{EXECUTE}\s*(?:compile\()?\w+"),
        format!(r#"\b(?:eval|iex|invoke-expression|{SHELL}\s+-c)\s+"?\$\{{?\w+"#),
        format!(r#"\$\{{?\w+\}}?"?\s*\|\s*{SHELL}"#),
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

/// A machine with no name. Installers come from one that has a name and a certificate.
static BARE_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:://|\s)(\d{1,3}(?:\.\d{1,3}){3})[:/]"));

pub fn find(text: &[u8], purpose: Use) -> impl Iterator<Item = Hit> {
    let mut downloaded = Saved::by(&FETCHES);
    let mut decoded = Saved::by(&DECODES);
    let mut payloads = Holders::default();
    let mut fetches: Vec<Line> = Vec::new();
    few(lines_if(&MAY_RUN, text, purpose).filter_map(move |line| {
        let line = &line;
        fetches.retain(|fetch| fetch.number + REACH >= line.number);
        if FETCHES.is_match(&line.text) {
            fetches.push(line.clone());
        }
        if DECODES.is_match(&line.text) {
            payloads.note(&line.text, line.number);
        }
        let runs_payload = decoded.are_run_by(line)
            || RUNS_ENCODED.is_match(&line.text)
            || RUNS_VALUE
                .find_iter(&line.text)
                .any(|run| payloads.origin_in(run.as_bytes()).is_some());
        let runs_file = downloaded.are_run_by(line);
        let (message, is_certain) = if runs_payload {
            ("decodes hidden code and runs it", true)
        } else if runs_download(&line.text) {
            ("downloads code and runs it", runs_download(&line.code))
        } else if runs_file {
            ("runs a file that it has just downloaded", !line.code.trim_ascii().is_empty())
        } else {
            return None;
        };
        // What a line runs depends on the downloads just above it, so those are its content too.
        let sources = if runs_file { &fetches[..] } else { &[] };
        let is_nameless = sources.iter().chain([line]).any(|line| has_bare_address(&line.text));
        let digests = sources.iter().map(|fetch| Digest::of(&fetch.text));
        Some(Hit {
            line: line.number,
            rule: Rule::DownloadAndRun,
            severity: Severity::serious_if(is_certain || is_nameless),
            message: message.to_owned(),
            content: digests.fold(Digest::of(&line.text), joined),
        })
    }))
}

fn runs_download(line: &[u8]) -> bool {
    let mut pipelines = PIPELINE.find_iter(line);
    RUNS_DOWNLOAD.is_match(line)
        || pipelines.any(|pipeline| PIPES_DOWNLOAD.is_match(pipeline.as_bytes()))
}

fn has_bare_address(line: &[u8]) -> bool {
    BARE_ADDRESS.captures_iter(line).any(|groups| !groups[1].starts_with(b"127."))
}

/// The files that one kind of command has just written.
struct Saved {
    writer: &'static LazyLock<Regex>,
    /// Each name, with the number of its line.
    files: Vec<(usize, Vec<u8>)>,
}

impl Saved {
    fn by(writer: &'static LazyLock<Regex>) -> Self {
        Self { writer, files: Vec::new() }
    }

    /// Takes the next line, and says whether it runs a file that it or a line just before saved.
    fn are_run_by(&mut self, line: &Line) -> bool {
        let number = line.number;
        self.files.retain(|(saved_on, _)| saved_on + REACH >= number);
        if self.files.is_empty() && !self.writer.is_match(&line.text) {
            return false;
        }
        let mut has_saved = false;
        // What an archive or an address in a variable leaves behind could have any name.
        let mut could_be_any = false;
        for command in COMMAND.find_iter(&line.text).map(|command| command.as_bytes()) {
            let mut files = started_by(command);
            if has_saved && let Some(groups) = MAKES_EXECUTABLE.captures(command) {
                files.push(file_name(&groups[1]));
            }
            let is_saved = |file| self.files.iter().any(|(_, saved)| saved == file);
            if files.iter().any(|file| could_be_any || is_saved(file)) {
                return true;
            }
            if self.writer.is_match(command) {
                has_saved = true;
                if let Some(groups) = SAVES_AS.captures(command) {
                    self.files.push((number, file_name(&groups[1])));
                } else if KEEPS_NAME.is_match(command) {
                    let name = LAST_PART.captures(command).map(|groups| groups[1].to_vec());
                    could_be_any |= name.is_none() && command.contains(&b'$');
                    self.files.extend(name.map(|name| (number, name)));
                }
                // One long line must not make each of its commands cost more than the last.
                self.files.drain(..self.files.len().saturating_sub(MOST_WATCHED));
            }
            could_be_any |= has_saved && UNPACKS.is_match(command);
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
        } else if groups.get(2).is_some() || groups[0].contains(&b'/') {
            // A bare word would be looked up on the PATH, or be prose.
            files.push(file_name(&groups[3]));
        }
    }
    files
}

fn file_name(path: &[u8]) -> Vec<u8> {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path).to_vec()
}
