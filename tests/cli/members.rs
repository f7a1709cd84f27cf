//! Monorepos: `members`, `within`, and `vendor` on an entry.
#![cfg(unix)]

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Project, World};

const FIVE: &str = "'claude-code', 'codex', 'gemini-cli', 'github-copilot', 'opencode'";

fn monorepo(world: &World, hosts: &str) -> Project {
    let repo = world.repo("o/r");
    repo.skill("skills/pdf", "", "Pdf.").skill("skills/css", "", "Css.").kit("kit");
    repo.kit("lite").bare_plugin("lite", "lite", "").remove("lite/.mcp.json");
    repo.write("rules/tone.md", "Plainly.\n").write("rules/react.md", "Hooks first.\n").commit();
    let project = world.project(&format!("[project]\nhosts = [{hosts}]\nmembers = ['apps/*']\n"));
    for member in ["api", "docs", "web"] {
        project.write(&format!("apps/{member}/package.json"), "{}\n");
    }
    project.commit();
    project
}

fn leads_to(project: &Project, link: &str) -> String {
    assert!(project.join(link).is_symlink(), "{link} is no link");
    let real = project.join(link).canonicalize().unwrap();
    real.strip_prefix(&project.path).unwrap().display().to_string()
}

#[test]
fn a_member_gets_by_links_what_its_hosts_do_not_find_above_it() {
    let world = World::new();
    let project = monorepo(&world, FIVE);
    project.settles("add --plugin o/r kit");
    project.settles("add --plugin o/r lite");
    project.settles("add o/r pdf");
    assert_eq!(leads_to(&project, "apps/web/.claude/skills/lite"), ".claude/skills/lite");
    // Claude Code would not start its server through a link.
    assert!(!project.join("apps/web/.claude/skills/kit").is_symlink());
    project.replace("apps/web/.claude/skills/kit/notes/style.md", "brief", "kind");
    project.settles("patch kit");
    assert!(project.read("apps/api/.claude/skills/kit/notes/style.md").contains("kind"));
    assert!(!project.has("apps/web/.claude/skills/pdf") && !project.has("apps/web/.codex"));
    assert_eq!(leads_to(&project, "apps/web/.gemini/skills"), ".agents/skills");
    assert_eq!(leads_to(&project, "apps/web/.gemini/settings.json"), ".gemini/settings.json");
    assert_eq!(leads_to(&project, "apps/web/.agents/plugins"), ".agents/plugins");
    assert_eq!(project.git(&["status", "--porcelain", "apps"]), "");

    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    clone.remove("apps/api/.gemini/agents");
    clone.run("sync --check").exits(1).says("apps/api/.gemini/agents");

    project.settles("remove lite pdf").omits("trash");
    project.settles("remove kit");
    assert_eq!(std::fs::read_dir(project.join("apps/web")).unwrap().count(), 1);
}

#[test]
fn within_gives_an_entry_to_those_folders_alone() {
    let world = World::new();
    let project = monorepo(&world, FIVE);
    project.append("skills.toml", "[mcp.all]\nurl = 'http://127.0.0.1:1/all'\n");
    project
        .append("skills.toml", "[mcp.db]\nurl = 'http://127.0.0.1:1/db'\nwithin = ['apps/web']\n");
    project.settles("add --rule o/r tone");
    project.moved_to("apps/web").settles("add o/r css --within .");
    project.settles("add --rule o/r react --within apps/web/");
    assert!(project.read("skills.toml").contains(r#"within = ["apps/web"]"#));

    assert!(
        project.has("apps/web/.claude/skills/css") && project.has("apps/web/.agents/skills/css")
    );
    assert!(!project.has(".claude/skills/css") && !project.has("apps/api/.agents/skills"));
    assert!(project.read("apps/web/.geminiignore").contains("!/.agents/skills/*/"));
    let servers = |file: &str| {
        Vec::from_iter(project.json(file)["mcpServers"].as_object().unwrap().keys().cloned())
    };
    assert_eq!(servers("apps/web/.mcp.json"), ["db"]);
    assert_eq!(servers("apps/api/.gemini/settings.json"), ["all"]);
    assert_eq!(servers("apps/web/.gemini/settings.json").len(), 2);
    let nearest = project.read("apps/web/.codex/config.toml");
    assert!(
        nearest.contains("Plainly.")
            && nearest.contains("Hooks first.")
            && !nearest.contains("/all")
    );
    assert!(!project.read(".codex/config.toml").contains("Hooks first."));
    assert_eq!(project.git(&["status", "--porcelain", "apps/web/.gemini"]), "");

    project.ok("list").says("within apps/web");
    let [web, api] = ["apps/web", "apps/api"].map(|member| project.moved_to(member));
    web.ok("list").says("css").says("react").says("tone");
    api.ok("list").says("`apps/api`").says("tone").omits("css").omits("react");
    web.ok("doctor")
        .says("gets 1 skill and 2 rules, with 2 servers")
        .says("carries 2 rules of 20 characters");
    api.ok("doctor").says("gets 1 rule, with 1 server").says("carries 1 rule of 8 characters");

    project.settles("remove react css");
    project.replace("skills.toml", "within = ['apps/web']\n", "");
    project.sync().omits("trash");
    assert_eq!(leads_to(&project, "apps/web/.gemini/settings.json"), ".gemini/settings.json");
    assert_eq!(project.git(&["status", "--porcelain", "apps"]), "");
}

#[test]
fn members_share_one_copy_and_one_inside_another_gets_none() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code'");
    project.write("apps/web/admin/index.js", "");
    project.settles("add --plugin o/r lite --within apps/* --within apps/web/admin");
    assert_eq!(leads_to(&project, "apps/web/.claude/skills/lite"), "apps/api/.claude/skills/lite");
    assert_eq!(
        leads_to(&project, "apps/web/admin/.claude/skills/lite"),
        "apps/api/.claude/skills/lite"
    );
    project.settles("add o/r css --within apps/web --within apps/web/admin");
    assert!(!project.has("apps/web/admin/.claude/skills/css"));

    project.replace("apps/web/.claude/skills/css/SKILL.md", "Css.", "Sass.");
    project.settles("patch css");
    project.git(&["rm", "-q", "apps/api/package.json"]);
    project.sync();
    assert!(!project.has("apps/api"));
    assert_eq!(leads_to(&project, "apps/web/.claude/skills/lite"), "apps/docs/.claude/skills/lite");
}

#[test]
fn a_member_that_goes_loses_no_edit_and_one_that_is_not_there_is_a_warning() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code', 'codex'");
    project.settles("add o/r css --within apps/web");
    project.replace("apps/web/.agents/skills/css/SKILL.md", "Css.", "Mine.");
    project.remove("apps/web/package.json");
    project
        .ok("sync")
        .says("the member `apps/web` matches no folder")
        .says("it is yours from now on");
    assert!(project.read("apps/web/.agents/skills/css/SKILL.md").contains("Mine."));
    assert!(!project.has("apps/web/.claude"));

    project.refuses("add o/r pdf --within ../elsewhere", 2).says("lies outside the project");
    project.refuses("add o/r pdf --within apps/**", 2).says("one `*` for each level");
    world.home.write("out/file", "");
    project.link("apps/out", world.home.join("out")).commit();
    project.refuses("sync", 2).says("`apps/out` leads out of the project");
    project.replace("skills.toml", "'apps/*'", "'/etc'");
    project.refuses("sync", 2).says("lies outside the project");
}

#[test]
fn without_links_or_beside_the_users_files_a_member_gets_copies() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code', 'gemini-cli'");
    project.write("apps/web/.gemini/settings.json", "{ \"theme\": \"mine\" }\n");
    project.settles("add --plugin o/r kit");
    let settings = project.json("apps/web/.gemini/settings.json");
    assert!(settings["theme"] == "mine" && settings["hooks"].is_object());

    let clone = world.clone_of(&project, "clone");
    clone.git(&["config", "core.symlinks", "false"]);
    clone.sync();
    assert_eq!(clone.files("apps/api/.claude/skills/kit"), clone.files(".claude/skills/kit"));
    assert!(!clone.join("apps/api/.claude/skills/kit").is_symlink());
    assert_eq!(clone.files("apps/api/.gemini/agents"), clone.files(".gemini/agents"));
}

#[test]
fn an_own_folder_in_a_member_is_for_that_member() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code', 'codex'");
    project.append("skills.toml", "own = ['apps/web/.claude', 'apps/api/.claude']\n");
    project.skill("apps/web/.claude/skills/test", "", "Web.").skill(
        "apps/api/.claude/skills/test",
        "",
        "Api.",
    );
    project.sync();
    assert_eq!(leads_to(&project, "apps/web/.agents/skills/test"), "apps/web/.claude/skills/test");
    assert_eq!(leads_to(&project, "apps/api/.agents/skills/test"), "apps/api/.claude/skills/test");
    assert!(!project.has(".agents/skills") && !project.has("apps/docs/.agents"));
}

#[test]
fn a_hook_that_copilot_reads_at_the_root_runs_only_in_its_members() {
    let world = World::new();
    let repo = world.repo("o/guard");
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "echo sealed >&2; exit 2" }] }] } });
    repo.bare_plugin(".", "guard", "").write("hooks/hooks.json", hooks.to_string()).commit();
    let project = monorepo(&world, "'github-copilot'");
    project.settles("add --plugin o/guard --within apps/web");
    let entry = &project.json(".github/hooks/guard-plugin.json")["hooks"]["PreToolUse"][0];
    let answer = |folder: &str| {
        let mut shell = project.program("sh");
        shell
            .args(["-c", entry["bash"].as_str().unwrap()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let input = json!({ "cwd": project.join(folder), "tool_name": "Bash", "tool_input": { "command": "ls" } });
        write!(child.stdin.take().unwrap(), "{input}").unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    };
    assert!(answer("apps/web").contains("sealed"));
    assert_eq!(
        [answer("apps/api"), answer(".")].map(|text| text.replace("{}", "").trim().len()),
        [0, 0]
    );
}

#[test]
fn vendor_on_an_entry_overrides_the_projects() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code', 'codex'");
    project.settles("add o/r pdf --vendor").says("2 files committable");
    project.settles("add o/r css").omits("committable");
    let clone = world.clone_of(&project, "clone");
    assert!(clone.has(".claude/skills/pdf/SKILL.md") && clone.has(".agents/skills/pdf/SKILL.md"));
    assert!(!clone.has(".claude/skills/css"));

    project.replace("skills.toml", "vendor = true", "vendor = false").replace(
        "skills.toml",
        "members =",
        "vendor = true\nmembers =",
    );
    project.sync();
    assert!(
        project.try_git(&["check-ignore", "--no-index", ".claude/skills/pdf/SKILL.md"]).is_ok()
    );
    assert!(
        project.try_git(&["check-ignore", "--no-index", ".claude/skills/css/SKILL.md"]).is_err()
    );
}

#[test]
fn no_rule_and_nothing_written_by_hand_is_lost_in_a_member() {
    let world = World::new();
    let project = monorepo(&world, FIVE);
    project.append("skills.toml", "own = ['.claude', 'apps/web/.claude']\n");
    project
        .write(".claude/rules/style.md", "Root style.\n")
        .write("apps/web/.claude/rules/style.md", "Web style.\n");
    project.write(".codex/config.toml", "developer_instructions = 'By hand.'\n");
    project.write("apps/api/.codex/config.toml", "developer_instructions = 'Api.'\n");
    let by_hand =
        json!({ "context": { "fileName": "AGENTS.md" }, "tools": { "exclude": ["web_fetch"] } });
    project.write(".gemini/settings.json", by_hand.to_string());
    project.sync();

    let [web, api] =
        ["web", "api"].map(|member| project.read(&format!("apps/{member}/.codex/config.toml")));
    assert!(
        ["Root style.", "Web style.", "By hand."].iter().all(|text| web.matches(text).count() == 1),
        "{web}"
    );
    assert!(
        api.contains("Api.") && api.contains("Root style.") && !project.has("apps/docs/.codex"),
        "{api}"
    );
    let gemini = project.json("apps/web/.gemini/settings.json");
    assert_eq!(gemini["tools"], by_hand["tools"]);
    assert_eq!(gemini["context"]["fileName"].as_array().unwrap().len(), 4, "{gemini}");
    assert_eq!(project.files_holding(".agents/always", " style.").len(), 2);
}

#[test]
fn a_member_may_be_renamed_and_one_that_becomes_a_project_writes_nothing_of_the_roots() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code', 'gemini-cli'");
    project.settles("add --rule o/r tone");
    project.settles("add o/r css --within apps/*");
    project.commit();
    for (from, to) in [("apps/api", "apps/zoo"), ("apps/web", "apps/ant")] {
        project.git(&["mv", from, to]);
        project.sync().omits("trash");
    }
    assert_eq!(leads_to(&project, "apps/zoo/.claude/skills/css"), "apps/ant/.claude/skills/css");

    let settings = project.read(".gemini/settings.json");
    project.write(
        "apps/zoo/skills.toml",
        "[project]\nhosts = ['gemini-cli']\n[mcp.own]\nurl = 'http://127.0.0.1:1'\n",
    );
    project.moved_to("apps/zoo").refuses("sync", 2).says("is shared with the project in");
    project.sync();
    project.moved_to("apps/zoo").sync();
    assert_eq!(project.read(".gemini/settings.json"), settings);
}

#[test]
fn the_policy_against_what_is_unmanaged_holds_in_members() {
    let world = World::new();
    let project = monorepo(&world, FIVE);
    project.append("skills.toml", "[policy]\nunmanaged = 'deny'\n");
    project.settles("add --plugin o/r kit");
    project.settles("add --plugin o/r lite --within apps/*");
    project.ok("sync --check");
    project.skill("apps/web/.codex/skills/stray", "", "Stray.");
    project.write(
        "apps/api/.mcp.json",
        json!({ "mcpServers": { "mine": { "command": "x" } } }).to_string(),
    );
    project
        .refuses("sync --check", 1)
        .says("apps/web/.codex/skills/stray")
        .says("`mine` in `apps/api/.mcp.json`");
}

#[test]
fn a_fresh_clone_takes_back_what_was_committed_for_a_member_or_a_server_that_goes() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code', 'codex'");
    project.replace("skills.toml", "members = ['apps/*']\n", "");
    project.settles("add --rule o/r tone");
    project.settles("add --rule o/r react --within apps/web");
    project.settles("add o/r css --within apps/web --vendor");
    let server = "[mcp.db]\nurl = 'http://127.0.0.1:1'\nwithin = ['apps/docs']\n";
    project.append("skills.toml", server);
    project.sync();
    project.commit();
    assert!(project.has("apps/web/.codex/config.toml") && project.has("apps/docs/.mcp.json"));

    let clone = world.clone_of(&project, "clone");
    clone.replace("skills.toml", server, "");
    clone.settles("remove react css");
    assert_eq!(clone.files("apps").len(), 3, "{:?}", clone.files("apps").keys());
    assert!(clone.read(".codex/config.toml").contains("Plainly."));
}

#[test]
fn a_member_that_is_renamed_out_of_a_within_loses_those_copies_and_does_not_come_back() {
    let world = World::new();
    let project = monorepo(&world, FIVE);
    project.settles("add o/r css --within apps/web");
    project.settles("add --rule o/r react --within apps/web");
    project.skill("apps/api/.claude/skills/css", "", "Css.").commit();
    project.git(&["mv", "apps/web", "apps/site"]);
    project.sync().says("`apps/web` matches no folder");
    assert!(!project.has("apps/web") && project.has("apps/api/.claude/skills/css"));
    for copy in [".claude/skills/css", ".agents/skills/css", ".claude/rules/react.md"] {
        assert!(!project.has(&format!("apps/site/{copy}")), "{copy}");
    }
    assert_eq!(project.files_holding("apps/site", "Hooks first."), [""; 0]);
}

#[test]
fn doctor_names_the_parts_that_only_one_host_reads_in_a_member() {
    let world = World::new();
    let project = monorepo(&world, FIVE);
    project.settles("add --plugin o/r kit --within apps/web");
    project.run("doctor").omits("only some hosts");
    project.skill("apps/web/.claude/skills/grid", "", "Grid.");
    project.run("doctor").says("put \"apps/web/.claude\" in `own`");
}

#[test]
fn a_member_that_goes_takes_nothing_from_another_that_has_the_same_server() {
    let world = World::new();
    let project = monorepo(&world, "'claude-code'");
    project.append("skills.toml", "[mcp.db]\nurl = 'http://127.0.0.1:1'\nwithin = ['apps/web']\n");
    project.sync();
    let by_hand = project.read("apps/web/.mcp.json");
    project.write("apps/api/.mcp.json", &by_hand).remove("apps/web");
    project.sync();
    assert_eq!(project.read("apps/api/.mcp.json"), by_hand);
}
