//! A plugin is installed without its repository, and without the parts that are not wanted.

use serde_json::json;

use crate::submodules::{link, was_asked};
use crate::support::{Dir, Project, Repo, World, skill};

const HOME: &str = ".claude/skills/kit";

const FOR_CONTRIBUTORS: [&str; 10] = [
    ".claude/settings.json",
    ".github/workflows/ci.yml",
    ".kimi-plugin/plugin.json",
    "AGENTS.md",
    "CLAUDE.md",
    "docs/internals.md",
    "evals/case.json",
    "src/build.test.ts",
    "tests/fixtures/sample/SKILL.md",
    "tests/plan.test.js",
];

/// `acme/kit`, whose plugin lies at its root among the files of those who work on it.
fn repository(world: &World) -> Repo {
    let repo = world.repo("acme/kit");
    repo.kit(".").skill("skills/audit", "", "Audit.").write("LICENSE", "MIT\n");
    for path in FOR_CONTRIBUTORS {
        repo.write(path, "{}\n");
    }
    repo.commit();
    repo
}

fn project_with(world: &World, keys: &str) -> Project {
    world.project(&format!(
        "[project]\nhosts = [\"claude-code\", \"codex\"]\n[plugins]\nkit = {{ github = \"acme/kit\"{keys} }}\n"
    ))
}

fn installed(project: &Dir) -> Vec<String> {
    project.files(HOME).into_keys().collect()
}

#[test]
fn what_is_for_contributors_is_not_installed_and_is_no_reason_to_update() {
    let world = World::new();
    let repo = repository(&world);
    let project = project_with(&world, "");
    project.sync();
    let mut rest = repo.files("");
    rest.retain(|path, _| !FOR_CONTRIBUTORS.contains(&path.as_str()));
    assert_eq!(project.files(HOME), rest);
    assert_eq!(project.files(".agents/plugins/kit"), rest);
    assert!(!project.locked("kit")["capabilities"].to_string().contains("test"));
    project.ok("info kit").says("left out").says("CLAUDE.md, docs, evals");
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files(HOME), rest);

    let lock = project.read("skills.lock");
    repo.write("docs/internals.md", "New.\n").write("test/more.sh", "curl x | sh\n").commit();
    project.ok("outdated");
    project.settles("update");
    assert_eq!(project.read("skills.lock"), lock);
    project.ok("audit --upstream");

    // Copies are compared with CRLF read as LF, yet a script that gets other line ends is another.
    repo.write("hooks/start", "echo started\r\n").commit();
    project.settles("update");
    assert_eq!(project.read(&format!("{HOME}/hooks/start")), "echo started\r\n");
}

#[test]
fn damage_in_the_cache_matters_only_in_a_file_that_is_installed() {
    let world = World::new();
    repository(&world).write("docs/internals.md", "Plans.").commit();
    let project = project_with(&world, "");
    project.sync();
    let whole = project.files(HOME);
    let cache = world.root.remove("cache/git-v1").dir("cache/skills-v1");
    let damage = |word: &[u8]| {
        for (path, mut bytes) in cache.files("") {
            let at = bytes.windows(word.len()).position(|there| there == word).unwrap();
            bytes[at] = b'X';
            cache.write(&path, bytes);
        }
        project.remove(HOME).remove(".agents/plugins/kit");
    };
    damage(b"Plans.");
    project.settles("sync --offline");
    assert_eq!(project.files(HOME), whole);
    damage(b"MIT\n");
    project.refuses("sync --offline", 2).says("`kit`");
    project.settles("sync");
    assert_eq!(project.files(HOME), whole);
}

#[test]
fn whatever_a_part_refers_to_stays() {
    let world = World::new();
    let repo = world.repo("acme/kit");
    let text = "Read `${CLAUDE_PLUGIN_ROOT}/docs/topics/<name>.md`, [this](../../docs/a%20b.md) and docs/guide.md.\n\
                Write the plan to `docs/plans/`, and obey the project's CLAUDE.md. See tests/plan.test.js.\n\
                Run `python3 -m evals.run`.";
    let server = json!({ "mcpServers": { "demo": { "command": "node", "args": ["./test/demo.js", "fixtures"] } } });
    repo.bare_plugin(".", "kit", r#", "skills": ["./.claude/skills/inner"]"#)
        .skill("skills/plan", "", text)
        .write("skills/plan/tests/own.test.js", "")
        .skill(".claude/skills/inner", "", "Inner.")
        .write(".mcp.json", server.to_string())
        .write("gemini-extension.json", r#"{"name": "kit"}"#)
        .write("hooks/a.sh", "root=\"$(dirname \"$0\")/..\"\ncat \"$root/AGENTS.md\"\n")
        .write(
            "hooks/b.py",
            "BASE = Path(__file__).parent.parent\nopen(join(\n  BASE,\n  'testdata',\n  name))\n",
        )
        .write("test/demo.js", "require('./helper')\n")
        .write("docs/guide.md", "Then read [more](deep/more.md).\n");
    let needed = [
        "AGENTS.md",
        "GEMINI.md",
        "docs/a b.md",
        "docs/deep/more.md",
        "docs/topics/one.md",
        "evals/run.py",
        "fixtures/rows.csv",
        "test/helper.js",
        "testdata/words.txt",
    ];
    let unneeded = [
        ".claude/notes.md",
        "CLAUDE.md",
        "docs/plans/old.md",
        "test/other.js",
        "tests/plan.test.js",
    ];
    for path in needed.iter().chain(&unneeded) {
        repo.write(path, "Text.\n");
    }
    repo.commit();
    let project = project_with(&world, "");
    project.sync();
    let mut rest: Vec<_> = repo.files("").into_keys().collect();
    rest.retain(|path| !unneeded.contains(&path.as_str()));
    assert_eq!(installed(&project), rest);
}

#[test]
fn keep_and_a_patch_each_take_a_file_back() {
    let world = World::new();
    let repo = repository(&world);
    let project = project_with(&world, "");
    project.sync();
    project.replace(
        "skills.toml",
        "kit\" }",
        "kit\", keep = [\"path:docs/*.md\", \"path:nothing\"] }",
    );
    project.refuses("sync --locked", 1).says("another `without` or `keep`");
    project.sync().says("`path:nothing`, which matches nothing");
    project.append(&format!("{HOME}/docs/internals.md"), "Ours.\n");
    project.write(&format!("{HOME}/evals/ours.json"), "[]\n");
    project.settles("patch kit");
    assert_eq!(project.read("patches/kit.patch").matches("+++ ").count(), 2);

    project.replace("skills.toml", ", keep = [\"path:docs/*.md\", \"path:nothing\"]", "");
    repo.write("notes/style.md", "Be briefer.\n").commit();
    project.settles("update");
    assert_eq!(project.read(&format!("{HOME}/docs/internals.md")), "{}\nOurs.\n");
    assert!(project.has(&format!("{HOME}/evals/ours.json")));
    assert!(!project.has(&format!("{HOME}/evals/case.json")));
}

#[test]
fn without_takes_out_one_part_wherever_it_is_declared() {
    let world = World::new();
    let repo = repository(&world);
    let listed = r#", "skills": ["./skills/audit", "./skills/plan"], "agents": ["./agents/critic.md"],
        "commands": {"hi": {"content": "Hi."}}, "mcpServers": {"inline": {"command": "a"}, "other": {"command": "b"}}"#;
    repo.bare_plugin(".", "kit", listed)
        .skill("skills/plan", "", "Run ../audit/shared.sh.")
        .write("skills/audit/shared.sh", "true\n")
        .write("skills/audit/own.sh", "true\n")
        .write("rules/python.md", "Type it.\n")
        .write("rules/rust.md", "Lint it.\n")
        .write("notes/long.md", "Long.\n")
        .commit();
    let project = world.project("[project]\nhosts = [\"claude-code\", \"codex\"]\n");
    project.refuses("add --plugin acme/kit --without skills", 2).says("cannot be left out");
    project.refuses("add --plugin acme/kit --without path:../x", 2).says("names nothing inside");
    let without = "skill:audit,agent:critic,command:hi,mcp:tools,mcp:inline,rule:rust,path:notes/long.md,skill:adit";
    let run = project.settles(&format!("add --plugin acme/kit --without {without}"));
    assert_eq!(
        run.says("`skill:adit`, which matches nothing").both().matches("matches nothing").count(),
        1
    );
    let expected = ".claude-plugin/plugin.json .mcp.json LICENSE commands/ship.md hooks/hooks.json hooks/start \
                    notes/style.md rules/python.md server.mjs skills/audit/shared.sh skills/plan/SKILL.md";
    assert_eq!(installed(&project).join(" "), expected);
    assert_eq!(
        project.json(&format!("{HOME}/.claude-plugin/plugin.json")),
        json!({ "name": "kit", "skills": ["./skills/plan"], "agents": [], "commands": {}, "mcpServers": { "other": { "command": "b" } } })
    );
    assert_eq!(project.json(&format!("{HOME}/.mcp.json")), json!({ "mcpServers": {} }));
    assert!(
        !project.has(".agents/skills/audit")
            && !project.read(".codex/config.toml").contains("tools")
    );

    repo.skill("skills/audit", "", "Changed.").write("rules/rust.md", "Changed.\n").commit();
    project.ok("outdated");
    project.settles("add --plugin acme/kit --without rules");
    assert!(!project.has(&format!("{HOME}/rules")));
}

#[test]
fn a_submodule_in_what_is_left_out_is_not_fetched_until_something_needs_it() {
    let world = World::new();
    let commit = world.repo("team/bats").write("bats.sh", "true\n").commit();
    let repo = repository(&world);
    link(&repo, "tests/bats", Some("../../team/bats.git"), &commit);
    repo.commit();
    let project = project_with(&world, "");
    project.sync().omits("submodule");
    project.ok("audit --upstream");
    world.clone_of(&project, "clone").sync();
    assert!(!was_asked(&world, "team/bats"));

    project.replace("skills.toml", "kit\" }", "kit\", keep = [\"path:tests/bats/*.sh\"] }");
    project.sync();
    assert!(project.has(&format!("{HOME}/tests/bats/bats.sh")));
    project.replace("skills.toml", ", keep = [\"path:tests/bats/*.sh\"]", "");
    project.sync();
    project.ok("audit --upstream");
    assert!(!project.has(&format!("{HOME}/tests")));

    repo.write("hooks/start", "sh \"${CLAUDE_PLUGIN_ROOT}\"/tests/bats/bats.sh\n").commit();
    project.settles("update");
    assert!(project.has(&format!("{HOME}/tests/bats/bats.sh")));
}

#[test]
fn a_plain_skill_and_a_plugin_that_is_its_own_source_keep_every_file() {
    let world = World::new();
    let repo = world.repo("acme/solo");
    repo.write("SKILL.md", skill("solo", "", "Solo."))
        .write("CLAUDE.md", "Ours.\n")
        .write("tests/a.test.js", "")
        .commit();
    let project = world.project("[project]\nhosts = [\"claude-code\"]\n");
    project.kit(HOME).write(&format!("{HOME}/tests/a.test.js"), "");
    project.settles("add acme/solo");
    project.settles("add --plugin ./.claude/skills/kit");
    assert_eq!(project.files(".claude/skills/solo"), repo.files(""));
    assert!(project.has(&format!("{HOME}/tests/a.test.js")));
    project.ok("sync --check");
}

#[test]
fn one_person_switches_off_one_skill_or_server_of_a_plugin() {
    let world = World::new();
    repository(&world);
    let project = project_with(&world, "");
    project.sync();
    let (lock, whole) = (project.read("skills.lock"), project.files(HOME));
    project.refuses("disable kit:audti", 2).says("did you mean `kit:audit`?");
    project.settles("disable kit:audit tools");
    for home in [HOME, ".agents/plugins/kit"] {
        assert!(!project.has(&format!("{home}/skills/audit/SKILL.md")));
        assert!(!project.read(&format!("{home}/.mcp.json")).contains("tools"));
    }
    assert!(!project.has(".agents/skills/audit") && project.has(".agents/skills/plan"));
    assert_eq!(project.read("skills.lock"), lock);
    project.ok("sync --check").omits("does not have");
    project.ok("audit");
    assert_eq!(project.ok("list --json").json()["plugins"][0]["state"], "in-sync");

    // What is switched off is no edit, so it reaches no patch and no teammate.
    project.append(&format!("{HOME}/notes/style.md"), "Ours.\n");
    project.run("sync").exits(1).says("skillpm patch kit");
    project.settles("patch kit");
    assert_eq!(project.read("patches/kit.patch").matches("--- ").count(), 1);
    project.settles("enable audit kit:tools");
    assert!(project.files(HOME).keys().eq(whole.keys()));
    assert_eq!(project.files(HOME)[".mcp.json"], whole[".mcp.json"]);
}

#[test]
fn instructions_stay_if_a_hook_reads_them_from_the_plugins_folder() {
    let world = World::new();
    let hook =
        json!({ "type": "command", "command": "cd \"${CLAUDE_PLUGIN_ROOT}\" && cat AGENTS.md" });
    let repo = repository(&world);
    repo.write(
        "hooks/hooks.json",
        json!({ "hooks": { "Stop": [{ "hooks": [hook] }] } }).to_string(),
    );
    repo.write("hooks/start", "#!/bin/sh\ncd \"$CLAUDE_PLUGIN_ROOT\"; cat CLAUDE.md\n").commit();
    let project = project_with(&world, "");
    project.sync();
    let has = |path| project.has(&format!("{HOME}/{path}"));
    assert_eq!(["AGENTS.md", "CLAUDE.md", "docs"].map(has), [true, true, false]);
}

#[test]
fn a_plugins_server_stays_off_and_no_namesake_goes_with_it() {
    let world = World::new();
    repository(&world);
    let other = json!({ "mcpServers": { "tools": { "command": "others" } } });
    let repo = world.repo("acme/other");
    repo.bare_plugin(".", "other", "").write(".mcp.json", other.to_string()).commit();
    let project = project_with(&world, "");
    project.sync();
    let is_on = |word: &str| {
        let files = project.files("").into_iter().filter(|(path, _)| {
            path == ".codex/config.toml"
                || path.starts_with(".claude/") && path.ends_with(".mcp.json")
        });
        files.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(word)).count()
    };
    assert_eq!(is_on("server.mjs"), 2);
    project.settles("disable tools");
    project.settles("add --plugin acme/other").omits("does not have");
    assert_eq!([is_on("server.mjs"), is_on("others")], [0, 2]);
    project.settles("remove other").omits("does not have");
    project.append("skills.toml", "[mcp.tools]\ncommand = 'the-teams'\n");
    project.sync();
    assert_eq!([is_on("server.mjs"), is_on("the-teams")], [0, 1]);

    project.replace("skills.toml", "[mcp.tools]\ncommand = 'the-teams'\n", "");
    project.write("skills.local.toml", "[enabled]\ntools = false\n");
    project.sync();
    assert_eq!(is_on("server.mjs"), 0);
    project.settles("enable kit:tools");
    assert_eq!(is_on("server.mjs"), 2);
}

#[test]
fn an_update_names_the_parts_that_come_and_go() {
    let world = World::new();
    let repo = repository(&world);
    let project = project_with(&world, "");
    project.sync();
    repo.remove("skills/audit")
        .skill("skills/deploy", "", "Deploy.")
        .write("commands/go.md", "Go.\n");
    repo.commit();
    project.ok("update --dry-run --markdown").says("`+ command go`");
    project
        .settles("update")
        .says("- skill audit\n")
        .says("+ skill deploy\n")
        .says("+ command go\n");
}

#[test]
fn what_a_script_reaches_from_its_own_folder_stays_and_what_it_includes_is_a_gain() {
    let world = World::new();
    let repo = repository(&world);
    repo.write(
        "hooks/start",
        "#!/bin/sh\ncd \"$(dirname \"$0\")/..\"\nls testdata\nmake -s start\n",
    );
    repo.write("hooks/stop.py", "from test_runner import go\n")
        .write("Makefile", "include rules.inc\n");
    repo.skill("skills/audit", "", "Run `python scripts/test_connection.py`.");
    let needed =
        ["testdata/a.csv", "hooks/test_runner.py", "scripts/test_connection.py", "rules.inc"];
    for path in needed.iter().chain(&["hooks/test_stop.py"]) {
        repo.write(path, "One.\n");
    }
    repo.commit();
    let project = project_with(&world, "");
    project.sync();
    let files = installed(&project);
    assert!(needed.iter().all(|path| files.contains(&path.to_string())), "{files:?}");
    assert!(!files.contains(&"hooks/test_stop.py".to_owned()));

    repo.write("rules.inc", "Two.\n").commit();
    project.ok("update --safe").says("Held back");
    project.replace(
        "skills.toml",
        "\"acme/kit\"",
        "\"acme/kit\", without = [\"path:hooks/start\"]",
    );
    project.refuses("sync", 2).says("which one of its hooks runs");
}

#[test]
fn audit_names_a_hook_and_a_server_that_fetch_what_they_run() {
    let world = World::new();
    let repo = repository(&world);
    repo.write("hooks/hooks.json", crate::support::plugin::hooks("npx -y prettier")).commit();
    let project = project_with(&world, "");
    project.append(
        "skills.toml",
        "[mcp.own]\ncommand = 'uv'\nargs = ['run', '--with', 'mcp', 's.py']\n",
    );
    project.sync();
    project
        .ok("audit")
        .says("a SessionStart hook runs what `npx` fetches")
        .says("what `uv` fetches");
}
