//! What the body of a SKILL.md refers to.

use pulldown_cmark::{Event, LinkType, Parser, Tag};

use crate::sys::text::line_at;

/// The line, from 0, and the path of each Markdown link to a relative path.
pub fn relative_links(body: &str) -> Vec<(usize, String)> {
    let parser = Parser::new(body);
    let mut links = Vec::new();
    for (_, definition) in parser.reference_definitions().iter() {
        // `[note]: word` is prose.
        if definition.dest.contains(['/', '.']) {
            links.push((definition.span.start, definition.dest.to_string()));
        }
    }
    for (event, span) in parser.into_offset_iter() {
        if let Event::Start(tag) = event
            && let Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } =
                tag
            && link_type == LinkType::Inline
        {
            links.push((span.start, dest_url.to_string()));
        }
    }
    links.sort();
    let (mut line, mut counted) = (0, 0);
    let numbered = links.iter().filter_map(|(at, target)| {
        line += line_at(&body[counted..], at - counted) - 1;
        counted = *at;
        Some((line, relative_path(target)?.to_owned()))
    });
    numbered.collect()
}

fn relative_path(target: &str) -> Option<&str> {
    let path = target.split(['#', '?']).next()?;
    let path = path.strip_prefix("${SKILL_DIR}/").unwrap_or(path);
    // An address has a colon, and a placeholder has braces or a dollar sign.
    let is_relative =
        !path.is_empty() && !path.starts_with(['/', '~']) && !path.contains([':', '{', '$']);
    is_relative.then_some(path)
}

/// Each path in a text that starts with `../`, whether or not it is a link.
pub fn outward_paths(text: &str) -> impl Iterator<Item = &str> {
    // After a quote it is a path in a sample of code, such as an import.
    let starts_path = |at: &usize| {
        text[..*at].ends_with("SKILL_DIR}/") || !text[..*at].ends_with(['/', '.', '\'', '"'])
    };
    text.match_indices("../").map(|(at, _)| at).filter(starts_path).filter_map(|at| {
        let is_end = |c: char| !c.is_alphanumeric() && !"./-_%".contains(c);
        Some(text[at..].split(is_end).next()?.trim_end_matches('.'))
    })
}

/// A relative path without `.`, and with `..` only at its start.
pub fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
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

    #[test]
    fn paths_out_of_a_skill_are_told_from_imports() {
        assert_eq!(outward_paths("import { a } from '../lib/a'; require(\"../b/c\")").count(), 0);
        let text = "[a](../one/SKILL.md#top) ../../two/x, ../three.md. `${SKILL_DIR}/../four/`";
        let expected = ["../one/SKILL.md", "../../two/x", "../three.md", "../four/"];
        assert_eq!(Vec::from_iter(outward_paths(text)), expected);
        assert_eq!(normalized("a/./b/../../../c/"), "../c");
    }
}
