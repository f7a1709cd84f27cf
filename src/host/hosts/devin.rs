use super::*;

const USER_SKILLS: &str = "${XDG_CONFIG_HOME:-~/.config}/devin/skills";
pub const USER_MCP: &str = "<config>/devin/mcp_config.json";

pub const HOST: Host = Host {
    render,
    places: &[RULES],
    has_rules: true,
    project_mcp: &[(DIALECT, &[".devin/mcp_config.json"])],
    user_mcp: &[(DIALECT, &[USER_MCP])],
    ..Host::new("devin", "Devin for Terminal", ".devin/skills", USER_SKILLS)
};

const RULES: Place = Place { project: ".devin/rules/*.md", user: "" };

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Rule(_) if to.lies_in(&RULES) => Ok(()),
        Part::Rule(rule) if to.places.scope == Scope::Project => {
            to.rule_in_folder(&RULES, rule, |paths| match paths {
                [] => "---\ntrigger: always_on\n---\n".to_owned(),
                paths => format!("---\ntrigger: glob\nglobs: {}\n---\n", json!(paths)),
            })
        }
        _ => to.as_usual(part),
    }
}

/// It finds out by itself whether a server speaks the older transport.
pub const DIALECT: Dialect = &Spelling {
    reference: "${env:NAME}",
    http: |it| Ok(json!({ "url": it.url, "headers": it.headers })),
    ..Spelling::new("devin")
};
