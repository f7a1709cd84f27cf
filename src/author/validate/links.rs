//! Markdown links that lead to no file.

use percent_encoding::percent_decode_str;

use super::{Finding, Subject};

pub(super) fn broken(subject: &Subject) -> Vec<Finding> {
    let is_broken = |(_, target): &(usize, String)| {
        !subject.dir.join(&*percent_decode_str(target).decode_utf8_lossy()).exists()
    };
    let finding = |(line, target)| {
        let line = subject.document.body_line + line;
        Finding::new(Some(line), format!("the link to `{target}` leads to no file"))
    };
    relative_links(&subject.document.body).into_iter().filter(is_broken).map(finding).collect()
}

/// Each link's line, from 0, and its path. What is in code is an example, not a link.
fn relative_links(body: &str) -> Vec<(usize, String)> {
    let (mut links, mut open_fence) = (Vec::new(), None::<&str>);
    for (number, line) in body.lines().map(str::trim).enumerate() {
        let fence = &line[..line.len() - line.trim_start_matches(['`', '~']).len()];
        match open_fence {
            Some(open) if fence == line && fence.starts_with(open) => open_fence = None,
            Some(_) => {}
            None if fence.len() >= 3 && !line[fence.len()..].contains('`') => {
                open_fence = Some(fence)
            }
            None => {
                let prose = String::from_iter(line.replace("``", "`").split('`').step_by(2));
                let inline = prose.match_indices("](").map(|(at, _)| &prose[at + 2..]);
                let defined = prose.strip_prefix('[').and_then(|rest| rest.split_once("]: "));
                // `[note]: some words` is prose.
                let defined = defined.map(|(_, rest)| rest).filter(|rest| {
                    rest.contains(['/', '.'])
                        && rest.split('"').next().is_some_and(|to| !to.trim().contains(' '))
                });
                links.extend(
                    inline.chain(defined).filter_map(path).map(|to| (number, to.to_owned())),
                );
            }
        }
    }
    links
}

/// The relative path that a link's destination starts with, if it is one.
fn path(destination: &str) -> Option<&str> {
    let mut depth = 0;
    let ends = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || c.is_whitespace()
    };
    let target = match destination.trim_start().strip_prefix('<') {
        Some(bracketed) => bracketed.split('>').next(),
        None => destination.trim_start().split(ends).next(),
    };
    let path = target?.split(['#', '?']).next()?;
    let path = path.strip_prefix("${SKILL_DIR}/").unwrap_or(path);
    // An address has a colon, and a placeholder has braces or a dollar sign.
    let is_relative =
        !path.is_empty() && !path.starts_with(['/', '~']) && !path.contains([':', '{', '$']);
    is_relative.then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_links_outside_code_count() {
        let body = "[a](a.md#top) ![b](<b c.png> \"title\") [c](c(1).md) `[no](no.md)`\n\
                    [web](https://example.com) [here](#top) [root](/x) [slot]({url})\n\
                    ````md\n```\n[no](no.md)\n```\n````\n\
                    [d]: docs/d.md \"title\"\n[note]: see the end.\n";
        let expected = [(0, "a.md"), (0, "b c.png"), (0, "c(1).md"), (7, "docs/d.md")];
        assert_eq!(relative_links(body), expected.map(|(line, path)| (line, path.to_owned())));
    }
}
