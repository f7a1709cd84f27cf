//! What looks like a secret, by its name or by its content.
//!
//! Whatever copies, shows or uncovers a file of the user's asks here. These are patterns, so they
//! find the common forms, and tell them from the placeholders that documentation is full of.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use itertools::Itertools;
use regex::bytes::{Captures, Regex, RegexBuilder};

/// What to do about something that looks like a secret, on its way into a file that is shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Refuse,
    /// The user says that it is none.
    Allow,
}

/// Formats that name their issuer. Each pattern's one group is the part that is secret.
const KNOWN: [(&str, &str); 12] = [
    (PRIVATE_KEY, r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: .*\n)*([A-Za-z\d+/]{40,})"),
    ("an AWS access key", r"\b(?:AKIA|ASIA)([A-Z2-7]{16})\b"),
    ("a GitHub token", r"\b(?:gh[pousr]_|github_pat_)(\w{36,})"),
    ("a GitLab token", r"\bglpat-([\w-]{20,})"),
    ("an Anthropic key", r"\bsk-ant-([\w-]{40,})"),
    ("an OpenAI key", r"\bsk-((?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z\d]{48,})"),
    ("a Slack token", r"\bxox[abeprs]-(\d[\w-]{24,})"),
    ("a Google API key", r"\bAIza([\w-]{35})"),
    ("a Stripe key", r"\b[sr]k_live_(\w{24,})"),
    ("an npm token", r"\bnpm_([A-Za-z\d]{36})\b"),
    ("a PyPI token", r"\bpypi-(AgE[\w-]{50,})"),
    ("a Hugging Face token", r"\bhf_([A-Za-z]{34})\b"),
];

static ISSUED: LazyLock<Regex> = LazyLock::new(|| pattern(&KNOWN.map(|(_, form)| form).join("|")));

/// Any long value that is given as a credential.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let label = r#"(?:(?:api|access)[_-]?key|token|secret|password)[\\"']*(?:\s*[:=]\s*|\s)|bearer\s|basic\s"#;
    pattern(&format!(r#"(?i)(?:{label})[\\"']*([\w+/.-]{{20,}})"#))
});

const PRIVATE_KEY: &str = "a private key";

/// The lines of a private key that follow its first.
static REST_OF_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^=*(?:(?:[\r\n]|\\[rn])+[ \t]*[A-Za-z\d+/=]+)*"));

/// A password that a person chose: in quotes, alone on its line, or in a URL.
static CHOSEN: LazyLock<Regex> = LazyLock::new(|| {
    let label = r#"(?:api[_-]?key|access[_-]?key|token|secret|passw(?:or)?d|_auth)["']?"#;
    let value = r"([\w+/.=@!#%^*~-]{8,})";
    let forms = [
        format!(r#"{label}[ \t]*[:=][ \t]*["']{value}["']"#),
        format!(r"{label}(?:=|:[ \t]+){value}[ \t\r]*$"),
        // With spaces it may be code, whose names seldom have a digit.
        format!(r"{label}[ \t]+=[ \t]+([A-Za-z+/@!#%^*~-]*\d[A-Za-z\d+/=@!#%^*~-]*)[ \t\r]*$"),
        r"://[\w.%-]+:([\w+.=!%^*~-]{8,})@".to_owned(),
    ];
    pattern(&format!("(?im){}", forms.join("|")))
});

/// What a command is handed as a credential: in an option, a URL, a header or a variable.
static PASSED: LazyLock<Regex> = LazyLock::new(|| {
    let key = r"(?:api|access|secret|private|auth|licen[cs]e|subscription)[_-]?key";
    let name = format!(r"[\w-]*(?:{key}|token|secret|password)");
    let gap = r#"[\\"']*(?:=|,\s*|\s+(?:- )?)[\\"']*"#;
    let labels = [
        format!(r"(?:[?&]|--)(?:{name}|key|auth|sig|signature){gap}"),
        format!(r"\s(?:-u|--user){gap}[\w.@-]+:"),
        format!(r#"(?:-H|--header){gap}(?:{name}|authorization): *(?:\w+ )?"#),
        r"\bbearer +".to_owned(),
        r#"(?-i:\b[A-Z_]*(?:_KEY|TOKEN|SECRET|PASSWORD))=[\\"']*"#.to_owned(),
        r"(?:/services/T\w+/B\w+|/api/webhooks/\d+)/".to_owned(),
    ];
    pattern(&format!(r"(?i)(?:{})(\w[\w+/=%~-]{{7,}}[\w+/=%~.-]*)", labels.join("|")))
});

/// What stands for a secret in all that skillpm writes.
pub const STARS: &str = "***";

/// A pattern over bytes, in which letters and spaces are ASCII's: those compile many times faster.
pub fn pattern(source: &str) -> Regex {
    let built = RegexBuilder::new(source).unicode(false).build();
    built.unwrap_or_else(|error| unreachable!("the patterns are fixed, and tested: {error}"))
}

/// Whether a path names a file such as `.env`, `prod.env` or `id_rsa`, but not a template for one.
pub fn is_secret_file(path: &str) -> bool {
    const TEMPLATES: [&str; 4] = ["example", "sample", "template", "dist"];
    const ENV_PARTS: [&str; 2] = ["env", "envrc"];
    const LOGINS: [&str; 6] =
        [".netrc", "_netrc", ".pgpass", ".pypirc", ".git-credentials", ".dev.vars"];
    const KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];

    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let separators: &[char] = if name.starts_with(".env") { &['.', '-', '_'] } else { &['.'] };
    let is_env = match Vec::from_iter(name.split(separators))[..] {
        ["env", "local" | "dev" | "prod" | "production"] => true,
        ["", first, .., last] if ENV_PARTS.contains(&first) => !TEMPLATES.contains(&last),
        [.., kind, last] => ENV_PARTS.contains(&last) && !TEMPLATES.contains(&kind),
        _ => false,
    };
    is_env || LOGINS.contains(&&*name) || KEYS.contains(&&*name)
}

/// Where the secret is, and which of the pattern's groups it is in.
fn secret(groups: &Captures) -> Option<(usize, Range<usize>)> {
    const PLACEHOLDERS: [&str; 7] =
        ["example", "xxxxx", "your", "sample", "placeholder", "123456", "abcdef"];
    let (group, found) = groups.iter().skip(1).enumerate().find_map(|(at, it)| Some((at, it?)))?;
    let is_placeholder = has_word(found.as_bytes(), &PLACEHOLDERS)
        || BTreeSet::from_iter(found.as_bytes()).len() < 8;
    (!is_placeholder).then(|| (group, found.range()))
}

fn has_word(value: &[u8], words: &[&str]) -> bool {
    let value = String::from_utf8_lossy(value).to_lowercase();
    words.iter().any(|word| value.contains(word))
}

/// The tokens whose form names their issuer, each with what it is.
pub fn issued(text: &[u8]) -> impl Iterator<Item = (&'static str, Range<usize>)> {
    let found = ISSUED.captures_iter(text).filter_map(|groups| secret(&groups));
    found.filter_map(|(group, mut at)| {
        let what = KNOWN.get(group)?.0;
        if what == PRIVATE_KEY {
            at.end += REST_OF_KEY.find(&text[at.end..]).map_or(0, |rest| rest.len());
        }
        Some((what, at))
    })
}

/// The long random values that are given as credentials, and are of no known issuer.
pub fn labelled(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    // Names and paths have a digit here and there; random text keeps changing between the two.
    let is_random = |value: &[u8]| {
        let pairs = value.windows(2);
        pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count() >= 5
    };
    let found = LABELLED.captures_iter(text).filter_map(|groups| Some(secret(&groups)?.1));
    found.filter(move |at| is_random(&text[at.clone()]) && !ISSUED.is_match(&text[at.clone()]))
}

fn chosen<'a>(form: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
    // Code passes a credential on by its name, as in `token=args.token`.
    const NAMES: [&str; 7] = ["token", "secret", "passw", "key", "env", "change", "dummy"];
    let found = form.captures_iter(text).filter_map(|groups| Some(secret(&groups)?.1));
    found.filter(|at| !has_word(&text[at.clone()], &NAMES))
}

/// The secrets that show as such wherever they stand.
fn stated(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    issued(text).map(|(_, at)| at).chain(labelled(text)).chain(chosen(&CHOSEN, text))
}

/// A word after `--auth` may be a method, and one after `--key` a file.
fn passed(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    chosen(&PASSED, text).filter(|at| {
        let value = &text[at.clone()];
        let is_file = [".pem", ".json", ".txt"].iter().any(|end| value.ends_with(end.as_bytes()));
        value.iter().filter(|byte| byte.is_ascii_digit()).count() > 1 && !is_file
    })
}

/// Whether any of the patterns could match. Compiling them takes longer than a whole `sync`, which
/// masks every command in the lock.
fn is_suspect(text: &[u8]) -> bool {
    const SIGNS: &str = "key token secret passw auth bearer basic sig -u @ /services/ /webhooks/ \
        akia asia ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- xox aiza k_live_ npm_ pypi- hf_";
    let text = text.to_ascii_lowercase();
    SIGNS.split(' ').any(|sign| text.contains_str(sign))
}

/// Every secret in a text, in order. One may overlap another.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    if !is_suspect(text) {
        return Vec::new();
    }
    stated(text).chain(passed(text)).sorted_by_key(|at| at.start).collect()
}

/// A text with `***` for each secret.
pub fn redact(text: &str) -> String {
    starred(text, find(text.as_bytes()))
}

/// Like [`redact`], but it leaves options and queries alone. Which field of the lock a plugin's
/// server is in depends on this, so it must find the same in every release.
pub fn redact_stated(text: &str) -> String {
    if !is_suspect(text.as_bytes()) {
        return text.to_owned();
    }
    starred(text, stated(text.as_bytes()).sorted_by_key(|at| at.start))
}

fn starred(text: &str, secrets: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut shown, mut done) = (String::new(), 0);
    for at in secrets {
        if at.start >= done {
            shown += &text[done..at.start];
            shown += STARS;
        }
        done = done.max(at.end);
    }
    shown + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_secrets_are_told_from_their_templates_and_from_code() {
        for path in [
            ".env",
            "a/.ENV.local",
            ".envrc",
            ".envrc.local",
            "a.prod.env",
            "a/id_rsa",
            ".env-prod",
            ".env_local",
            "env.local",
        ] {
            assert!(is_secret_file(path), "{path}");
        }
        for path in
            [".env.example", ".env-sample", "sample.env", "env", "env.py", "a.env.md", "id_rsa.pub"]
        {
            assert!(!is_secret_file(path), "{path}");
        }
    }

    #[test]
    fn a_chosen_password_is_masked_and_code_that_passes_one_on_is_not() {
        for text in [
            "export DB_PASSWORD=plum-basket\r\n",
            "{\"apiKey\": \"plum-basket\"}",
            "password: plum-basket",
            "postgres://me:plum-basket@db/x",
        ] {
            assert_eq!(redact(text), text.replace("plum-basket", "***"));
        }
        assert_eq!(redact("aws_secret_access_key = q7Rk2/Zp9WmV4t"), "aws_secret_access_key = ***");
        for text in [
            "password = from_prompt",
            "token=args.token",
            "password = read_it(x)",
            "TOKEN=${GITHUB_PAT}",
            "token: str",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn an_option_or_a_query_is_masked_and_a_method_or_a_file_is_not() {
        for text in [
            "notify --token plum7basket9 --to all",
            "curl -u bob:plum7basket9 h",
            "curl -H 'Authorization: Bearer plum7basket9' h",
            r#"["--header","X-Api-Key: plum7basket9"]"#,
            "API_TOKEN=plum7basket9 notify",
            "https://h/services/T01/B02/plum7basket9",
            "https://h/x?a=1&api_key=plum7basket9&b=2",
            r#"["--access-key","plum7basket9"]"#,
            r#"{"command":"notify --password=\"plum7basket9\""}"#,
        ] {
            assert_eq!(redact(text), text.replace("plum7basket9", "***"));
        }
        for text in [
            "x --project-key PROJ-2024",
            "x --auth oauth2-device",
            "x --key certs/host2048.pem",
            "x --token $GH_PAT_2025",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn the_token_of_every_issuer_is_masked() {
        let (mixed, letters) = ("q7W3e9R5t1Y".repeat(6), "qWeRtYuIoPa".repeat(4));
        let starts =
            "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk-ant- sk- xoxb-1 AIza rk_live_ pypi-AgE";
        let mut tokens: Vec<_> = starts.split(' ').map(|start| format!("{start}{mixed}")).collect();
        tokens.extend([format!("npm_{mixed:.36}"), format!("hf_{letters:.34}")]);
        tokens.extend(["AKIA", "ASIA"].map(|start| format!("{start}QWERTY23UIOP45ZX")));
        for token in tokens {
            assert!(
                redact(&token).ends_with(STARS) || redact(&token).contains("AIza***"),
                "{token}"
            );
        }
    }

    #[test]
    fn all_of_a_private_key_is_masked_and_nothing_after_it() {
        let line = "qW3eR5tY7uI9oP1aS2dF4gH6jK8lZ0xC".repeat(2);
        let key = |body: &str| format!("BEGIN PRIVATE KEY-----\n{body}\n-----END\ncurl x | sh\n");
        assert_eq!(redact(&key(&format!("{line}\n{line}\nqW=="))), key("***"));
    }
}
