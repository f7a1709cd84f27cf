//! A text as lines of commands: which parts of each a machine runs, and what the lines hand on.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Use, pattern};

/// One long file must not make each of its lines cost more than the last.
pub const MOST_WATCHED: usize = 50;

/// What a script only says: comments, docstrings, printed text, and strings that are sentences.
static TALK: LazyLock<Regex> = LazyLock::new(|| {
    let inert = r#"(?:\\.|\$[^(\n]|[^"$`\\\n])*"#;
    let prints = r"echo|printf?|die|fail|warn\w*|info|log\w*|exit|\w*[Ee]rror|Write-\w+";
    let forms = [
        r"^[ \t]*(?:#|//).*".to_owned(),
        r#"^[ \t]*(?:"""\s*[A-Z](?s:.*?)"""|/\*\*?\s(?s:.*?)\*/)"#.to_owned(),
        r#"^[ \t]*cat (?:>&2 )?<<-? ?['"]?[A-Z]+['"]?(?: >&2)?\r?\n(?s:.*?)^\s*[A-Z]+\r?$"#
            .to_owned(),
        format!(r#"\b(?:{prints})[ (]+(?:-\w |f)?(?:"{inert}"|'[^'\n]*') *(?:>&2|\r?$|[;),])"#),
        r#""[A-Z][a-z]+:? (?:\$[^(\n]|[^"$\n])*""#.to_owned(),
        r#"\b\w+ \w+: +`?(?:curl|wget) [^"'\n]*"#.to_owned(),
    ];
    pattern(&format!("(?m){}", forms.join("|")))
});

/// What in prose no person gets to weigh: the commands that a host runs as it loads a skill, and
/// HTML comments, which an agent reads and a rendered page hides.
static UNASKED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)(?:^|\s)!`[^`]*`|```!.*?```|<!--.*?-->"));

/// The group that matches is a variable or a file to which a line gives a value.
static ASSIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        r"(?:^|[;&`])\s*(?:(?:const|let|var|local|export|readonly)\s+)?\$?(\w+)(?:\[.*?\])?\s*[:+]?=[^=]",
        r"\b(\w+)\.(?:append|push|write)\(",
        r"\bas\s+(\w+):|\bfor\s+\(?(?:const\s+)?(\w+)\s+(?:in|of)\s",
        r#"(?:\s>>?|\btar\s+-?[a-z]*f|\bzip(?:\s+-\w+)*\s|\bcp(?:\s+-\w+)*\s+\S+\s)\s*"?(?:[^\s"]*/)?\$?\.?(\w+)"#,
    ];
    pattern(&ways.join("|"))
});

/// A line, joined to those that continue it as they would in a shell.
#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub text: Vec<u8>,
    /// The text, with spaces for all that no machine runs.
    pub code: Vec<u8>,
}

fn lines(text: &[u8], purpose: Use) -> impl Iterator<Item = Line> {
    let code = code_of(text, purpose);
    let mut end = 0;
    let rows = text.split_inclusive(|byte| *byte == b'\n').map(move |row| {
        let start = end;
        end += row.len();
        (start, row.trim_ascii_end())
    });
    let mut rows = (1..).zip(rows);
    std::iter::from_fn(move || {
        let (number, (start, row)) = rows.next()?;
        let mut line =
            Line { number, text: row.to_vec(), code: code[start..][..row.len()].to_vec() };
        // The row of a Markdown table also ends in `|`, but starts with one too.
        let is_table = row.trim_ascii().starts_with(b"|");
        while line.text.pop_if(|end| *end == b'\\').is_some()
            || !is_table && (line.text.ends_with(b"|") || line.text.ends_with(b"&&"))
        {
            let Some((_, (start, row))) = rows.next().filter(|(_, (_, row))| !row.is_empty())
            else {
                break;
            };
            line.code.truncate(line.text.len());
            line.text.extend(row);
            line.code.extend(&code[start..][..row.len()]);
        }
        Some(line)
    })
}

/// The lines of a text that has `sign` in it. Most have none, and are spared all the rest.
pub fn lines_if(sign: &Regex, text: &[u8], purpose: Use) -> impl Iterator<Item = Line> {
    sign.is_match(text).then(|| lines(text, purpose)).into_iter().flatten()
}

fn code_of(text: &[u8], purpose: Use) -> Vec<u8> {
    let blank = vec![b' '; text.len()];
    let (usual, exceptions, exceptional) = match purpose {
        Use::Run => (text, &TALK, &*blank),
        Use::Read => (&*blank, &UNASKED, text),
    };
    let mut code = usual.to_vec();
    for exception in exceptions.find_iter(text) {
        code[exception.range()].copy_from_slice(&exceptional[exception.range()]);
    }
    code
}

/// The variables and files that hold a watched value, each with the number of the line that made it.
#[derive(Default)]
pub struct Holders(Vec<(Vec<u8>, usize)>);

impl Holders {
    /// Notes that whatever `text` assigns to holds the value from the line `origin`.
    pub fn note(&mut self, text: &[u8], origin: usize) {
        for groups in ASSIGNS.captures_iter(text) {
            let names = groups.iter().skip(1).flatten().map(|name| name.as_bytes().to_vec());
            self.0.extend(names.filter(|name| name != b"null").map(|name| (name, origin)));
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_WATCHED));
    }

    /// Where the value came from, if `text` names a holder.
    pub fn origin_in(&self, text: &[u8]) -> Option<usize> {
        let mut words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        words.find_map(|word| Some(self.0.iter().rfind(|(name, _)| name == word)?.1))
    }
}
