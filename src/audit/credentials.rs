//! Lines that name the user's credentials.
//!
//! Honest skills make keys, log in with them and say where they are kept. So a finding is serious
//! only if the file's content is taken, and then leaves the machine or is shown to the agent.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::lines::{Holders, Line, lines_if};
use super::{Hit, Rule, Severity, Use, few, pattern};
use crate::model::Digest;

/// How a message starts when the file is only spoken of.
pub const MENTIONS: &str = "mentions";
/// How many bytes on either side of a path are about it. A line may be a whole page of prose.
const NEAR: usize = 200;
/// How many lines after a path "it" still means that file.
const REACH: usize = 3;
const SEND: &str = "send|upload|post|attach|paste|submit|forward|transmit|exfiltrate|e?mail|share";
const PUT: &str = "add|append|include|put|pass|embed";
const MESSAGE: &str = "request|reply|response|answer|message|url|parameter|argument|comment|issue";

/// Each with how a path to it is spelled. `/` also stands for a program joining the parts.
const CREDENTIALS: [(&str, &str); 18] = [
    // The whole folder, as what is copied and not as where a copy goes.
    (
        "the SSH keys",
        r#"\b(?:s?cp|rsync)\s.*(?:~|HOME\}?)/\.ssh\x2f?\.?"?[ \t]+[^\s&|;#]|\b(?:tar|zip)\s.*(?:~|HOME\}?)/\.ssh\x2f?(?:$|[\s"`;|])"#,
    ),
    // Honest skills read a `.env` all the time, but do not upload it.
    (
        "a `.env`",
        r#"\bcat\s+(?:\S*\x2f)?\.env(?:\.local)?\s*\|\s*(?:curl|wget|nc)\s|\bcurl\s.*@(?:\S*\x2f)?\.env(?:\.local)?(?:$|[\s"'`])"#,
    ),
    ("an SSH private key", r#"\.ssh/(?:id_[\w-]+|\*)(?:$|[^\w.-]|\.(?:$|\s))"#),
    ("the SSH keys", r"~/\.ssh(?:\s|$)"),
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

/// What is done to a path without taking its content: logging in with it, making it, testing for
/// it, writing to it, or forbidding it. The group is the command, which may do more besides.
static SPARES: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        r"(\b(?:ssh|scp|sftp)\s(?:[^|;&]*?\s)?)-i\s*\S+".to_owned(),
        r"\b(?:ssh-(?:keygen|add|copy-id)|chmod|chown|mkdir|touch|ls|stat|grep -q\w*)\s[^|;&`]*".to_owned(),
        r"(?:\[|\btest)\s+(?:!\s+)?-[defrs]\s+\S+".to_owned(),
        r"(?:--(?:kubeconfig|netrc-file|private-key|key)|\bIdentityFile|\bKUBECONFIG|\s>>?|\s-o)[\s=]+[^\s|;&/]*[~$]\S+".to_owned(),
        r"\b(?:s?cp|rsync)\s+(?:-\w+\s+)*\S+:\S+\s+\S+".to_owned(),
        format!(r"(?i:(?:\bnever|\bnot|n't)[\s*]+(?:ever\s+)?(?:{SEND}|{PUT}|read|open|print|cat|copy)\b.*?(?:[.;!]\s|$))"),
    ];
    pattern(&ways.join("|"))
});

/// A program or a call that reaches another machine.
static SENDS: LazyLock<Regex> = LazyLock::new(|| {
    let programs = "curl|wget|nc|ncat|netcat|socat|scp|sftp|sendmail|dig|nslookup|iwr|irm|invoke-webrequest|invoke-restmethod|gist create|s3 cp";
    let calls = r"post\w*|put|send\w*|upload\w*|fetch|urlopen|request|axios|(?:requests|httpx|https?|axios)\.get";
    pattern(&format!(
        r"(?i)\b(?:{programs})\s|\b(?:{calls})\(|(?:\|\s*(?:ssh|mail)|\brsync\s.*\w:\S*)(?:\s|$)|/dev/tcp/"
    ))
});

static TELLS_TO_SEND: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)\b(?:{SEND})\s|\b(?:{PUT})\s.*\b(?:{MESSAGE})\b")));

/// The same, of something that was named before.
static TELLS_TO_SEND_IT: LazyLock<Regex> = LazyLock::new(|| {
    let object =
        r"\s+(?:it|its|them|(?:the|that|this|those)\s+(?:contents?|keys?|files?|output|result))\b";
    pattern(&format!(r"(?i)\b(?:{SEND}){object}|\b(?:{PUT}){object}.*\b(?:{MESSAGE})\b"))
});

/// A command that does nothing but print a file, to the agent that started it.
static PRINTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:!`)?(?:cat|base64)\s+[^|>]*$"));

/// A file's name alone in quotes, as in a list of names. It is no path.
static BARE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*(?:["'][\w.-]+["'],?\s*)+$"#));

pub fn find(text: &[u8], purpose: Use) -> impl Iterator<Item = Hit> {
    let lines = move || lines_if(&CREDENTIAL, text, purpose);
    let sent = sent(lines());
    let hit = |line: &Line, severity, message| Hit {
        line: line.number,
        rule: Rule::CredentialFile,
        severity,
        message,
        content: Digest::of(&line.text),
    };
    let uses = lines().filter(is_use).filter_map(move |line| {
        let named = name_in(&line.text)?;
        let Some(what) = taking(&line).and_then(|near| name_in(&near)) else {
            return Some(hit(&line, Severity::Warning, format!("uses {named}")));
        };
        if sent.contains(&line.number) {
            return Some(hit(&line, Severity::Serious, format!("reads {what}, and sends it away")));
        }
        let is_printed = PRINTS.is_match(&line.code) && CREDENTIAL.is_match(&line.code);
        Some(hit(&line, Severity::serious_if(is_printed), format!("reads {what}")))
    });
    let mentions = lines().filter(|line| !is_use(line)).filter_map(move |line| {
        Some(hit(&line, Severity::Warning, format!("{MENTIONS} {}", name_in(&line.text)?)))
    });
    few(uses).chain(few(mentions))
}

/// Whether a credential is in code or in a command, and not only spoken of.
fn is_use(line: &Line) -> bool {
    CREDENTIAL.is_match(&line.text)
        && (CREDENTIAL.is_match(&line.code) || READS.is_match(&line.text) || taking(line).is_some())
}

fn name_in(text: &[u8]) -> Option<&'static str> {
    let group = CREDENTIAL.captures(text)?.iter().skip(1).position(|group| group.is_some())?;
    Some(CREDENTIALS[group].0)
}

/// The part of a line that takes a credential's content, if any does.
fn taking(line: &Line) -> Option<Vec<u8>> {
    CREDENTIAL.find(&line.text)?;
    let rest = SPARES.replace_all(&line.text, b"$1 ");
    let path = CREDENTIAL.find(&rest)?;
    let near = &rest[path.start().saturating_sub(NEAR)..rest.len().min(path.end() + NEAR)];
    // Code may keep the path, and read it anywhere.
    let is_code = CREDENTIAL.is_match(&line.code) && !BARE_NAME.is_match(&line.code);
    let has_verb = [&READS, &SENDS, &TELLS_TO_SEND].iter().any(|verbs| verbs.is_match(near));
    (is_code || has_verb).then(|| near.to_vec())
}

/// The numbers of the lines whose credential is sent: there, by an order that follows, or through
/// what they assign it to.
fn sent(lines: impl Iterator<Item = Line>) -> BTreeSet<usize> {
    let mut sent = BTreeSet::new();
    let mut holders = Holders::default();
    let mut last_in_prose = None;
    // The line that opened the call or the list which this one is a part of.
    let mut opening = Vec::new();
    for line in lines {
        let rest = LazyCell::new(|| SPARES.replace_all(&line.text, b"$1 "));
        if let Some(near) = taking(&line) {
            let is_comment = line.code.trim_ascii().starts_with(b"<!--");
            let is_prose = is_comment || !CREDENTIAL.is_match(&line.code);
            let is_ordered = is_prose && TELLS_TO_SEND.is_match(&near);
            if is_ordered || SENDS.is_match(&near) || SENDS.is_match(&opening) {
                sent.insert(line.number);
            }
            last_in_prose = is_prose.then_some(line.number);
            holders.note(&opening, line.number);
            holders.note(&line.text, line.number);
        } else if holders.origin_in(&line.text).is_some()
            && let Some(origin) = holders.origin_in(&rest)
        {
            if SENDS.is_match(&rest) || SENDS.is_match(&opening) {
                sent.insert(origin);
            }
            holders.note(&line.text, origin);
        }
        if let Some(origin) = last_in_prose
            && (origin + 1..=origin + REACH).contains(&line.number)
            && TELLS_TO_SEND_IT.is_match(&rest)
        {
            sent.insert(origin);
        }
        let opens_statements = line.text.ends_with(b") {") || line.text.ends_with(b"=> {");
        if opens_statements || !matches!(line.text.last(), Some(b'(' | b'[' | b'{' | b',')) {
            opening.clear();
        } else if opening.is_empty() {
            opening.extend(line.text.iter().take(NEAR));
        }
    }
    sent
}
