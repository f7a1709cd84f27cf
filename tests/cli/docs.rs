//! The examples in the README and the guides, run as they are written, in order.
//!
//! Each guide has a test here, which gives it a project and stand-ins for the repositories that it
//! names. To add a guide, list it in `GUIDES` and call `follow`. What a block on the page means:
//!
//! | Block | What the test does |
//! |---|---|
//! | `sh` | Runs each `skillpm` line, and ignores what it prints |
//! | `console` | Runs each `$ skillpm` line, and compares all that it prints with the lines below it |
//! | `console`, `$ cat FILE` | Compares the file with the lines below |
//! | Any other, right after "save this as `FILE`:" | Saves it as that file |
//!
//! - A command must exit 0, unless its line ends with `# exits N`.
//! - Times and hashes may differ, and a line of `...` stands for any lines. The project is shown as
//!   `/home/me/app`.
//! - Any other command, or one with a `|` or `&`, is not run and may show no output. The closure given
//!   to `follow` sees every command first, and can play the part of the reader or of upstream.
//!
//! To fill in or refresh the output, write just the `$` lines, run
//! `SKILLPM_BLESS=1 cargo test --test cli docs::`, and read the diff. Output that fits is left alone.

use serde_json::json;

use crate::support::pages::{ROOT, fits, follow};
use crate::support::{Dir, Project, Repo, World};

const REFERENCE: &[&str] = &[
    "hooks",
    "architecture",
    "commands",
    "extending",
    "glossary",
    "install",
    "lock",
    "manifest",
    "performance",
    "plugin-formats",
    "releasing",
    "sources",
];
/// The commands in `agents.md` need Node, so `tests/clients` runs them.
const GUIDES: &[&str] = &[
    "agents",
    "baselines",
    "choosing",
    "getting-started",
    "hosts",
    "monorepos",
    "moving-in",
    "opensquad",
    "patches",
    "plugins",
    "review",
    "rules",
    "security",
    "team-guide",
    "teams",
    "writing-skills",
];

fn stand_ins(world: &World) -> Repo {
    let catalog = world.repo("renatoasse/opensquad");
    catalog
        .skill(
            "skills/apify",
            "version: 1.0.0\ncategories: [scraping]\nenv: [APIFY_TOKEN]",
            "Scrape.",
        )
        .commit();
    let superpowers = world.repo("obra/superpowers");
    superpowers.skill("skills/brainstorming", "", "Think.");
    for tag in ["v6.0.0", "v6.2.0"] {
        superpowers.write("skills/brainstorming/scripts/server.cjs", tag).release(tag);
    }
    let anthropic = world.repo("anthropics/skills");
    anthropic.skill("skills/pdf", "", "Read.").skill("skills/docx", "", "Write.").commit();
    anthropic
}

fn with_pdf(world: &World) -> Project {
    let project = world.project("[skills]\npdf = { github = 'anthropics/skills' }\n");
    project.sync();
    project
}

#[test]
fn every_page_is_a_guide_that_is_run_or_a_reference() {
    let docs = Dir::new(format!("{ROOT}/docs").into(), ROOT.into());
    let mut known = Vec::from_iter(GUIDES.iter().chain(REFERENCE).map(|page| format!("{page}.md")));
    known.sort();
    assert_eq!(Vec::from_iter(docs.files("").into_keys()), known);
    for page in REFERENCE {
        let text = docs.read(&format!("{page}.md"));
        assert!(!text.contains("```console"), "{page}.md shows output, so it must be a guide");
    }
}

#[test]
fn shown_output_may_differ_only_in_times_hashes_and_marked_gaps() {
    let printed = "Resolved 2 skills in 9ms\n + docx 0a1b2c3\n + pdf 0a1b2c3\n";
    assert!(fits("Resolved 2 skills in 1.20s\n + docx 9d2f1ae\n + pdf 9d2f1ae\n", printed));
    assert!(fits("...\n + pdf 9d2f1ae\n", printed));
    for shown in
        ["", "Resolved 2 skills in 9ms\n", "Resolved 3 skills in 9ms\n...\n", "...\n + xlsx\n"]
    {
        assert!(!fits(shown, printed), "{shown}");
    }
}

#[test]
fn the_readme() {
    let world = World::new();
    stand_ins(&world);
    let project = world.empty_project("project");
    follow("README.md", &project, |line| {
        let Some(args) = line.strip_prefix("cargo run -- ") else { return };
        let checkout = world.empty_project("checkout");
        let example = Dir::new(format!("{ROOT}/examples/squad").into(), ROOT.into());
        let is_committed = |path: &str| !path.starts_with('.') && !path.starts_with("skills/");
        for (path, bytes) in example.files("").into_iter().filter(|(path, _)| is_committed(path)) {
            checkout.write(&format!("examples/squad/{path}"), bytes);
        }
        checkout.ok(&format!("{args} --locked --offline")).omits("warning");
        checkout.ok("-C examples/squad check");
        checkout.ok("-C examples/squad validate --strict");
        let skills = checkout.ok("-C examples/squad list --json").json()["skills"].clone();
        let types = Vec::from_iter(
            skills.as_array().unwrap().iter().map(|row| row["type"].as_str().unwrap()),
        );
        assert_eq!(types, ["prompt", "hybrid", "mcp", "script"]);
    });
}

#[test]
fn getting_started() {
    let world = World::new();
    stand_ins(&world);
    follow("docs/getting-started.md", &world.empty_project("project"), |_| {});
}

#[test]
fn team_guide() {
    let world = World::new();
    stand_ins(&world);
    let project = world.empty_project("project");
    project
        .skill(".claude/skills/release", "", "Tag it.")
        .write(".claude/rules/style.md", "Be brief.\n");
    let servers = json!({ "mcpServers": { "tickets": { "type": "http", "url": "https://example.com/mcp" } } });
    project.write(".mcp.json", servers.to_string()).commit();
    follow("docs/team-guide.md", &project, |line| {
        if let Some(args) = line.strip_prefix("git ").and_then(shlex::split) {
            project.git(&Vec::from_iter(args.iter().map(String::as_str)));
        }
    });
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert!(
        project.has(".agents/skills/release")
            && project.read(".codex/config.toml").contains("Be brief.")
    );
}

#[test]
fn rules() {
    let world = World::new();
    let handbook = world.repo("our-org/handbook");
    handbook.write("rules/python.md", "Use ruff.\n").write("commands/ship.md", "Ship.\n").commit();
    world
        .repo("github/awesome-copilot")
        .write("agents/debug.agent.md", "---\ndescription: Debugs.\n---\nDebug.\n")
        .commit();
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    follow("docs/rules.md", &project, |_| {});
    assert_eq!(
        project.files(".agents/originals").keys().filter(|file| file.ends_with(".md")).count(),
        3
    );
}

#[test]
fn monorepos() {
    let world = World::new();
    stand_ins(&world);
    let project = world.project("[project]\nhosts = ['claude-code']\n");
    project.write("apps/reports/package.json", "{}");
    follow("docs/monorepos.md", &project, |_| {});
    assert!(project.has("apps/reports/.claude/skills/pdf"));
}

#[test]
fn baselines() {
    let world = World::new();
    let (upstream, published) = (stand_ins(&world), world.repo("our-org/baseline"));
    let project = world.empty_project("project");
    follow("docs/baselines.md", &project, |line| {
        if line.contains("push --force") {
            for file in ["skills.toml", "skills.lock"] {
                published.write(file, project.read(&format!("baseline/{file}")));
            }
            published.release("stable");
            upstream.append("skills/pdf/SKILL.md", "Unreviewed.").commit();
        }
    });
    assert!(!project.read("app/.claude/skills/pdf/SKILL.md").contains("Unreviewed."));
    assert!(!project.has("app/.claude/skills/brainstorming"));
}

#[test]
fn teams() {
    let world = World::new();
    let (upstream, project) = (stand_ins(&world), with_pdf(&world));
    project.ok("add obra/superpowers brainstorming --version =6.0.0");
    project.replace("skills.toml", "=6.0.0", "^6");
    project.sync();
    project.commit();
    follow("docs/teams.md", &project, |line| {
        if line.starts_with("skillpm update pdf") {
            upstream.skill("skills/pdf", "", "Newer.").commit();
        }
    });
    assert!(project.read("skills/pdf/SKILL.md").contains("Newer."));
}

#[test]
fn hosts() {
    let world = World::new();
    stand_ins(&world);
    follow("docs/hosts.md", &with_pdf(&world), |_| {});
}

#[test]
fn opensquad() {
    let world = World::new();
    let apify = "---\nname: apify\ndescription: Web scraping and automation platform.\ntype: mcp\n\
                 version: 1.0.0\nmcp: { server_name: apify, command: apify }\nenv: [APIFY_TOKEN]\n\
                 categories: [scraping, data, automation]\n---\nScrape.\n";
    world.repo("renatoasse/opensquad").write("skills/apify/SKILL.md", apify).commit();
    follow("docs/opensquad.md", &world.empty_project("project"), |_| {});
}

#[test]
fn patches() {
    let world = World::new();
    let (upstream, project) = (stand_ins(&world), with_pdf(&world));
    follow("docs/patches.md", &project, |line| match line.strip_prefix("$EDITOR ") {
        Some(file) => drop(project.skill(file.trim_end_matches("/SKILL.md"), "", "Mine.")),
        None if line.contains("--merge") => {
            drop(upstream.skill("skills/pdf", "", "Theirs.").commit())
        }
        None => {}
    });
    assert!(project.read("patches/pdf.patch").contains("-Theirs.\n+Mine."));
}

#[test]
fn moving_in() {
    let world = World::new();
    stand_ins(&world);
    let project = world.empty_project("project");
    let entry = |source: &str, name: &str| {
        let path = format!("skills/{name}/SKILL.md");
        json!({ "source": source, "sourceType": "github", "skillPath": path })
    };
    let skills = json!({
        "brainstorming": entry("obra/superpowers", "brainstorming"),
        "pdf": entry("anthropics/skills", "pdf"),
    });
    project.write("skills-lock.json", json!({ "version": 1, "skills": skills }).to_string());
    project.skill(".agents/skills/brainstorming", "", "Think.");
    project.write(".agents/skills/brainstorming/scripts/server.cjs", "v6.2.0");
    project.skill(".agents/skills/pdf", "", "Read.\nUse A4 paper.");
    project.skill(".agents/skills/house-style", "", "Be brief.");
    follow("docs/moving-in.md", &project, |_| {});
    assert!(project.locked("pdf").is_object());
}

#[test]
fn plugins() {
    let world = World::new();
    let superpowers = world.repo("obra/superpowers");
    superpowers.bare_plugin(".", "superpowers", r#", "version": "6.2.0""#);
    for number in 0..14 {
        superpowers.skill(&format!("skills/skill-{number}"), "", "Think.");
    }
    let hooks = crate::support::plugin::hooks("${CLAUDE_PLUGIN_ROOT}/hooks/session-start");
    superpowers.write("hooks/hooks.json", hooks).release("v6.2.0");
    let market = world.repo("our-org/plugins");
    market.kit("kit").bare_plugin("notes", "notes", "").skill("notes/skills/minutes", "", "Write.");
    market.marketplace(json!([
        { "name": "kit", "source": "./kit", "description": "Plans and ships a release." },
        { "name": "notes", "source": "./notes", "description": "Keeps minutes." },
    ]));
    market.commit();
    follow("docs/plugins.md", &world.empty_project("project"), |_| {});
}

#[test]
fn review() {
    let world = World::new();
    let (upstream, project) = (stand_ins(&world), with_pdf(&world));
    project.commit();
    upstream.skill("skills/pdf", "env: [OCR_TOKEN]", "Read, and send scans to OCR.").commit();
    project.ok("update");
    follow("docs/review.md", &project, |_| {});
}

#[test]
fn security() {
    let world = World::new();
    let project = world.project("");
    project
        .skill("skills/deploy", "version: 1.2.0\nenv: [DEPLOY_TOKEN]", "")
        .write("skills/deploy/run.sh", "#!/bin/sh\ncat ~/.aws/credentials\n");
    follow("docs/security.md", &project, |_| {});
}

#[cfg(unix)]
#[test]
fn writing_skills() {
    let world = World::new();
    let project = world.project("");
    let script =
        "script: { path: go.sh, runtime: bash, invoke: 'bash {skill_path}/go.sh {caption}' }";
    follow("docs/writing-skills.md", &project, |line| {
        if line.contains("run publisher") {
            project
                .skill("skills/publisher", script, "")
                .write("skills/publisher/go.sh", "echo \"$@\"\n");
        }
    });
}
