//! The two ways skills go into a prompt: whole, or as an index from which they load on demand.

use super::Skill;

const MARKER: &str = "--- SKILL INSTRUCTIONS ---";

/// The marker, then each skill's body under its name. With no skills there is no marker.
pub fn instructions(skills: &[&Skill]) -> String {
    if skills.is_empty() {
        return String::new();
    }
    let mut text = format!("{MARKER}\n");
    for skill in skills {
        text += format!("\n## {}\n{}", skill.title(), skill.body()).trim_end();
        text.push('\n');
    }
    text
}

/// An agent's file, followed by its skills.
pub fn for_agent(agent: &str, skills: &[&Skill]) -> String {
    if skills.is_empty() {
        return agent.to_owned();
    }
    format!("{}\n\n{}", agent.trim_end_matches('\n'), instructions(skills))
}

pub fn index<'a>(skills: impl IntoIterator<Item = &'a Skill>) -> String {
    let mut rows = String::new();
    for skill in skills {
        let frontmatter = skill.frontmatter();
        rows += "<skill>";
        element(&mut rows, "name", skill.name());
        element(&mut rows, "description", skill.description().unwrap_or_default());
        if let Some(file) = skill.file() {
            element(&mut rows, "location", &file.to_string_lossy());
        }
        if let Some(compatibility) = &frontmatter.compatibility {
            element(&mut rows, "compatibility", compatibility);
        }
        if !frontmatter.allowed_tools.is_empty() {
            element(&mut rows, "allowed-tools", &frontmatter.allowed_tools.join(" "));
        }
        rows += "</skill>\n";
    }
    if rows.is_empty() { rows } else { format!("<available_skills>\n{rows}</available_skills>\n") }
}

fn element(xml: &mut String, tag: &str, text: &str) {
    xml.extend(["<", tag, ">"]);
    for c in text.chars() {
        match c {
            '&' => *xml += "&amp;",
            '<' => *xml += "&lt;",
            '>' => *xml += "&gt;",
            '"' => *xml += "&quot;",
            '\'' => *xml += "&apos;",
            '\n' | '\t' => xml.push(c),
            // XML has no way to write most of these, even escaped.
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => xml.push('\u{fffd}'),
            _ => xml.push(c),
        }
    }
    xml.extend(["</", tag, ">"]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_a_skill_cannot_end_its_element() {
        let header = r#"description: "</description>&\"'\e""#;
        let text = format!("---\n{header}\ncompatibility: git\nallowed-tools: [A, B]\n---\n");
        assert_eq!(
            index([&Skill::parse("<a>", &text).unwrap()]),
            "<available_skills>\n<skill><name>&lt;a&gt;</name>\
             <description>&lt;/description&gt;&amp;&quot;&apos;\u{fffd}</description>\
             <compatibility>git</compatibility><allowed-tools>A B</allowed-tools></skill>\n\
             </available_skills>\n"
        );
    }
}
