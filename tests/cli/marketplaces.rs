//! Finding plugins in a source: every kind of marketplace entry, and what is wrong with some.

use serde_json::json;

use crate::support::plugin::hooks;
use crate::support::{Project, World};

fn project(world: &World) -> Project {
    world.project("[project]\nhosts = ['claude-code']\n")
}

#[test]
fn every_kind_of_entry_is_followed_and_pinned_where_the_files_are() {
    let world = World::new();
    let (market, far) = (world.repo("o/market"), world.repo("o/far"));
    let first = far.bare_plugin(".", "far", "").bare_plugin("sub/deep", "deep", "").release("v1");
    far.write("later.md", "Later.").commit();
    market.bare_plugin("plugins/near", "near", "").bare_plugin("plugins/local", "local", "");
    market.marketplace(json!([
        { "name": "near", "source": "./plugins/near" },
        { "name": "local", "source": { "source": "local", "path": "./plugins/local" } },
        { "name": "head", "source": { "source": "github", "repo": "o/far" } },
        { "name": "tagged", "source": { "source": "github", "repo": "o/far", "ref": "v1" } },
        { "name": "exact", "source": { "source": "url", "url": far.url, "ref": "main", "sha": first } },
        { "name": "deep", "source": { "source": "git-subdir", "url": "o/far", "path": "sub/deep" } },
    ])).commit();
    let project = project(&world);
    project.settles("add --plugin o/market --all");
    assert_eq!(project.locked("near")["subdir"], "plugins/near");
    assert_eq!(project.locked("deep")["git"], "https://github.com/o/far");
    assert_eq!(project.locked("deep")["marketplace"]["git"], "https://github.com/o/market");
    let has_later = ["head", "tagged", "exact"]
        .map(|name| project.has(&format!(".claude/skills/{name}/later.md")));
    assert_eq!(has_later, [true, false, false]);
    project.ok("outdated");
    project.ok("audit --upstream");

    far.write("later.md", "Later still.").commit();
    let outdated = project.refuses("outdated --json", 1);
    assert_eq!(
        ["head", "tagged", "deep"].map(|name| outdated.row(name)["status"].clone()),
        ["outdated", "current", "current"]
    );
    project.settles("update");
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.read(".claude/skills/head/later.md"), "Later still.");

    market
        .replace(
            ".claude-plugin/marketplace.json",
            r#""./plugins/near""#,
            r#"{"source": "github", "repo": "o/far"}"#,
        )
        .commit();
    project.settles("update near").says("its files now come from o/far");
}

#[test]
fn the_policy_holds_for_where_an_entry_points() {
    let world = World::new();
    world.repo("x/far").bare_plugin(".", "far", "").commit();
    world
        .repo("o/market")
        .marketplace(json!([{ "name": "far", "source": { "source": "github", "repo": "x/far" } }]))
        .commit();
    let project = world.project("[policy]\nallow = ['github.com/o/*']\n");
    project.refuses("add --plugin o/market far", 2).says("`policy.allow` does not admit x/far");
}

#[test]
fn an_entry_may_define_a_plugin_that_has_no_manifest_or_add_to_one() {
    let world = World::new();
    let market = world.repo("o/market");
    market
        .skill("skills/pdf", "", "PDF.")
        .skill("skills/art", "", "Art.")
        .bare_plugin("plain", "plain", "");
    let entries = |command: &str| {
        json!([
            { "name": "documents", "source": "./", "strict": false, "skills": ["./skills/pdf"], "version": "2.0.0" },
            { "name": "plain", "source": "./plain", "hooks": serde_json::from_str::<serde_json::Value>(&hooks(command)).unwrap()["hooks"] },
        ])
    };
    market.marketplace(entries("one")).commit();
    let project = project(&world);
    project.settles("add --plugin o/market --all").says("documents 2.0.0 (plugin: 1 skill)");
    assert!(
        project.has(".claude/skills/documents/skills/pdf")
            && !project.has(".claude/skills/documents/skills/art")
    );
    assert_eq!(
        project.json(".claude/skills/documents/.claude-plugin/plugin.json")["name"],
        "documents"
    );
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files(".claude"), project.files(".claude"));

    // The plugin's own folder stays as it is.
    market.marketplace(entries("two")).commit();
    project.refuses("update plain --safe", 0).says("Held back");
    project.settles("update plain");
    assert!(project.read(".claude/skills/plain/.claude-plugin/plugin.json").contains("two"));
}

#[test]
fn other_hosts_manifests_and_parts_outside_the_folder_are_understood() {
    let world = World::new();
    let repo = world.repo("o/r");
    let shared = json!({ "name": "shared", "extensions": { "x": { "agents": ["./agents/a.md"], "skills": ["./skills/s/"] } } });
    repo.write("plugins/shared/plugin.json", shared.to_string())
        .write("agents/a.agent.md", "An agent.")
        .skill("skills/s", "", "S.");
    let extension = json!({ "name": "gem", "mcpServers": { "g": { "command": "node", "args": ["${extensionPath}/g.js"] } } });
    repo.write("gem/gemini-extension.json", extension.to_string());
    repo.write("some-folder/.codex-plugin/plugin.json", r#"{"name": "cod", "interface": {}}"#)
        .commit();
    let project = project(&world);
    project.refuses("add --plugin o/r", 2).says("o/r has 3 plugins");
    project.settles("add --plugin o/r shared gem some-folder");
    assert_eq!(project.locked("shared")["provides"], json!({ "skills": ["s"], "agents": ["a"] }));
    assert_eq!(
        project.json(".claude/skills/gem/.claude-plugin/plugin.json")["mcpServers"]["g"]["args"][0],
        "${CLAUDE_PLUGIN_ROOT}/g.js"
    );
    assert_eq!(
        project.json(".claude/skills/cod/.claude-plugin/plugin.json"),
        json!({ "name": "cod", "metadata": { "skillpm": { "format": "codex" } } })
    );
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files(".claude"), project.files(".claude"));
}

#[test]
fn a_bad_entry_is_named_and_stops_no_other() {
    let world = World::new();
    let market = world.repo("o/market");
    market.bare_plugin("good", "good", "").bare_plugin(
        "climbs",
        "climbs",
        r#", "hooks": "../x.json""#,
    );
    market
        .write("broken/.claude-plugin/plugin.json", "{")
        .bare_plugin("bad-hooks", "bad-hooks", "")
        .write("bad-hooks/hooks/hooks.json", "[");
    let faults = [
        ("climbs", json!("./climbs"), "plugin.json`: the path `../x.json` leaves the plugin"),
        ("broken", json!("./broken"), "broken/.claude-plugin/plugin.json` is not a JSON object"),
        ("bad-hooks", json!("./bad-hooks"), "`hooks/hooks.json` is not a JSON object"),
        ("outside", json!("../x"), "marketplace.json`: the entry `outside`: `../x`"),
        ("absent", json!("./absent"), "`absent`, which is not there"),
        ("gone", json!({ "source": "github", "repo": "o/gone" }), "its entry points to o/gone"),
        ("mine", json!({ "source": "url", "url": "file:///home" }), "is on this machine"),
        ("runs", json!({ "source": "command", "command": "x" }), "skillpm runs none"),
        ("novel", json!({ "source": "ftp" }), "the unknown kind `ftp`"),
    ];
    let entries = faults.iter().map(|(name, source, _)| json!({ "name": name, "source": source }));
    market
        .marketplace(entries.chain([json!({ "name": "good", "source": "./good" })]).collect())
        .commit();
    let project = project(&world);
    for (name, _, why) in &faults {
        project.refuses(&format!("add --plugin o/market {name}"), 2).says(why);
    }
    project.refuses("add --plugin o/market god", 2).says("did you mean `good`?");
    let mut all = project.settles("add --plugin o/market --all");
    for (name, _, why) in &faults {
        all = all.says(&format!("the plugin `{name}` was passed over")).says(why);
    }
    assert!(project.has(".claude/skills/good"));

    market.write(".claude-plugin/marketplace.json", "{ nonsense").commit();
    project.refuses("update", 2).says("`.claude-plugin/marketplace.json` is not a JSON object");
}

#[test]
fn a_plugin_brings_those_that_it_depends_on() {
    let world = World::new();
    let market = world.repo("o/market");
    market.bare_plugin(
        "app",
        "app",
        r#", "dependencies": ["base@market", {"name": "lib", "version": "^1"}]"#,
    );
    market.bare_plugin("base", "base", "").bare_plugin("lib", "lib", r#", "version": "1.2.0""#);
    market
        .marketplace(
            ["app", "base", "lib"]
                .map(|name| json!({ "name": name, "source": format!("./{name}") }))
                .into(),
        )
        .commit();
    market.bare_plugin("lib", "lib", r#", "version": "2.0.0""#).commit();
    let project = project(&world);
    project.settles("add --plugin o/market app");
    assert_eq!(project.locked("lib")["version"], "1.2.0");
    assert_eq!(
        project.json(".claude/skills/app/.claude-plugin/plugin.json")["dependencies"][0],
        "base"
    );
    project.refuses("remove base", 2).says("required by `app`");
    project.settles("remove app");
    assert!(!project.has(".claude/skills"));
}

#[test]
fn adding_skills_names_the_plugins_that_lie_elsewhere() {
    let world = World::new();
    world.repo("o/far").kit(".").commit();
    let market = world.repo("o/market");
    market
        .marketplace(json!([{ "name": "kit", "source": { "source": "github", "repo": "o/far" } }]))
        .commit();
    let project = world.project("");
    project.refuses("add o/market --all", 2).says("the plugin `kit` is in o/far");
    market.skill("a", "", "Near.").commit();
    project.settles("add o/market --all").says("the plugin `kit` is in o/far");
    let run = project.refuses("add o/market kit", 2);
    project.follow(&run, "--plugin").exits(0);
    assert!(project.has("skills/plan"));
}

#[test]
fn a_dependency_is_not_taken_from_the_wrong_marketplace() {
    let world = World::new();
    let market = world.repo("o/market");
    market.bare_plugin(
        "app",
        "app",
        r#", "dependencies": [{"name": "lib", "marketplace": "far"}]"#,
    );
    let entries = ["app", "lib"].map(|name| json!({ "name": name, "source": format!("./{name}") }));
    market.bare_plugin("lib", "lib", "").marketplace(entries.into()).commit();
    world.repo("o/far").bare_plugin(".", "lib", "").commit();
    let project = project(&world);
    project.refuses("add --plugin o/market app@far", 2).says("another marketplace, `far`");
    project.settles("add --plugin o/market app@market").says("`app` requires `far#lib`");
    assert!(project.locked("lib").is_null());
    project.settles("add --plugin o/far");
    assert!(project.locked("app")["unmet"].is_null());
}

#[test]
fn a_renamed_plugin_is_followed_even_to_a_folder_that_is_a_link() {
    let world = World::new();
    let market = world.repo("o/market");
    market
        .bare_plugin("old", "old", "")
        .marketplace(json!([{ "name": "old", "source": "./old" }]))
        .commit();
    let project = project(&world);
    project.settles("add --plugin o/market old");
    market
        .remove("old")
        .bare_plugin(".", "new", r#", "version": "2.0.0""#)
        .link("plugins/new", "..");
    let listed = json!({
        "plugins": [{ "name": "new", "source": "./plugins/new" }],
        "renames": { "old": "newer", "newer": "new", "gone": null, "round": "round" },
    });
    market.write(".claude-plugin/marketplace.json", listed.to_string()).commit();
    project.settles("update").says("its marketplace now calls it `new`");
    assert_eq!(project.locked("old")["version"], "2.0.0");
    project.refuses("add --plugin o/market gone", 2).says("withdrawn");
    project.refuses("add --plugin o/market round", 2).says("there is no plugin `round`");
}

#[test]
fn a_marketplaces_name_stands_for_the_source_that_the_project_or_claude_code_knows() {
    let world = World::new();
    for slug in ["o/users", "o/teams", "o/named", "anthropics/claude-plugins-official"] {
        let repo = world.repo(slug);
        let names = ["a", "b", "c", "d"];
        for name in names {
            repo.bare_plugin(name, name, "");
        }
        let entries = names.map(|name| json!({ "name": name, "source": format!("./{name}") }));
        repo.marketplace(entries.into()).commit();
    }
    let project = project(&world);
    let from = |slug: &str| json!({ "shop": { "source": { "source": "github", "repo": slug } } });
    let source_of = |name: &str| {
        project.ok("list --json").json()["plugins"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap()["source"]
            .clone()
    };
    project.refuses("add --plugin a@shop", 2).says("`skillpm add --plugin OWNER/REPO a`");

    world.home.write(".claude/plugins/known_marketplaces.json", from("o/users").to_string());
    project.refuses("add a@shop", 2).says("`skillpm add --plugin a@shop`");
    project.settles("add --plugin a@shop");
    assert_eq!(source_of("a"), "o/users");
    // The marketplace of a plugin that the project has calls itself `market`.
    project.settles("add --plugin b@market");
    assert_eq!(source_of("b"), "o/users");

    project.write(".claude/settings.json", "{");
    project.refuses("add --plugin c@shop", 2).says("`.claude/settings.json` is not a JSON object");
    let settings = json!({ "extraKnownMarketplaces": from("o/teams") });
    project.write(".claude/settings.json", settings.to_string());
    project.settles("add --plugin c@shop");
    assert_eq!(source_of("c"), "o/teams");
    project.refuses("add --plugin d@market", 2).says("o/teams, o/users");

    project.settles("add --plugin d@claude-plugins-official");
    assert_eq!(source_of("d"), "anthropics/claude-plugins-official");
    project.ok("remove d");
    project.append("skills.toml", "[sources]\nshop = { github = 'o/named' }\n");
    project.settles("add --plugin d@shop");
    assert_eq!(source_of("d"), "o/named");
}
