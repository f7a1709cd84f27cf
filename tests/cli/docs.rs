//! The commands in the README and the guides, run as they are written, in order.
//!
//! Each page gets a project, and stand-ins for the repositories that it names. A command must exit 0,
//! or 1 where the page shows it failing. A line that is not skillpm's is the reader's own doing.

use crate::support::pages::{ROOT, follow};
use crate::support::{Dir, Project, Repo, World};

const REFERENCE: [&str; 6] =
    ["architecture", "commands", "lock", "manifest", "performance", "sources"];
/// The commands in `agents.md` need Node, so `tests/clients` runs them.
const GUIDES: [&str; 9] = [
    "agents",
    "getting-started",
    "hosts",
    "moving-in",
    "opensquad",
    "patches",
    "security",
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
    world.repo("obra/superpowers").skill("skills/brainstorming", "", "Think.").release("v6.0.0");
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
    let mut known =
        Vec::from_iter(GUIDES.iter().chain(&REFERENCE).map(|page| format!("{page}.md")));
    known.sort();
    assert_eq!(Vec::from_iter(docs.files("").into_keys()), known);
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
fn teams() {
    let world = World::new();
    let (upstream, project) = (stand_ins(&world), with_pdf(&world));
    upstream.skill("skills/pdf", "", "Newer.").commit();
    follow("docs/teams.md", &project, |_| {});
    assert!(project.read("skills/pdf/SKILL.md").contains("Newer."));
}

#[cfg(unix)]
#[test]
fn the_post_checkout_hook() {
    let world = World::new();
    let (upstream, project) = (stand_ins(&world), with_pdf(&world));
    project.commit();
    project.git(&["checkout", "-qb", "next"]);
    upstream.skill("skills/pdf", "", "Newer.").commit();
    project.ok("update");
    project.commit();
    let lines =
        crate::support::pages::commands("docs/teams.md").into_iter().map(|(line, _)| line + "\n");
    let hook = ".git/hooks/post-checkout";
    project
        .write(hook, String::from_iter(lines.skip_while(|line| !line.starts_with("#!"))))
        .set_mode(hook, 0o755);
    assert!(
        project
            .with_skillpm()
            .program("git")
            .args(["checkout", "-q", "main"])
            .status()
            .unwrap()
            .success()
    );
    assert!(project.read("skills/pdf/SKILL.md").contains("Read."));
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
    stand_ins(&world);
    let project = world.empty_project("project");
    project.write("squads/news/squad.yaml", "name: News\nskills: []\n");
    project
        .write("squads/news/agents/researcher.agent.md", "---\nskills: [apify]\n---\nResearch.\n");
    follow("docs/opensquad.md", &project, |_| {});
}

#[test]
fn patches() {
    let world = World::new();
    let (upstream, project) = (stand_ins(&world), with_pdf(&world));
    follow("docs/patches.md", &project, |line| match line.strip_prefix("$EDITOR ") {
        Some(file) => drop(project.skill(file.trim_end_matches("/SKILL.md"), "", "Mine.")),
        None if line.ends_with("--merge") => {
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
    let entry = r#"{ "source": "anthropics/skills", "sourceType": "github", "skillPath": "skills/pdf/SKILL.md" }"#;
    project.write(
        "skills-lock.json",
        format!(r#"{{ "version": 1, "skills": {{ "pdf": {entry} }} }}"#),
    );
    project.skill(".agents/skills/pdf", "", "Read.");
    follow("docs/moving-in.md", &project, |_| {});
    assert!(project.locked("pdf").is_object());
}

#[test]
fn security() {
    let world = World::new();
    let project = world.project("");
    project
        .skill("skills/deploy", "", "")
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
