//! `import`: other tools' projects move in, and their agents see the same files as before.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Project, Repo, World, skill};

const PDF: &str = "skills/pdf/SKILL.md";

fn text(version: usize) -> String {
    skill("pdf", "", &format!("Read the whole document first.\n\nThis is version {version}."))
}

/// A repository with three versions of `pdf`, tagged `v1.N.0`, and the commit of the second.
fn upstream(world: &World, slug: &str) -> (Repo, String) {
    let repo = world.repo(slug);
    let commits = [1, 2, 3].map(|version| {
        repo.write(PDF, text(version)).write("skills/pdf/notes/a.md", "Notes.\n");
        repo.release(&format!("v1.{version}.0"))
    });
    (repo, commits[1].clone())
}

/// Puts the second version of `pdf` at `path`.
fn install(dir: &crate::support::Dir, path: &str) {
    dir.write(&format!("{path}/SKILL.md"), text(2))
        .write(&format!("{path}/notes/a.md"), "Notes.\n");
}

fn installed(world: &World) -> Project {
    let project = world.empty_project("project");
    install(&project, ".agents/skills/pdf");
    project
}

fn vercel_lock(version: usize) -> String {
    let hash = Sha256::digest(format!("notes/a.mdNotes.\nSKILL.md{}", text(version)));
    let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    let pdf = json!({ "source": "acme/skills", "sourceType": "github", "skillPath": PDF, "computedHash": hash });
    json!({ "version": 1, "skills": { "pdf": pdf } }).to_string()
}

/// Imports, and checks that no file changed and that a clone gets the same skill.
#[track_caller]
fn moves_in(world: &World, project: &Project, path: &str) -> crate::support::Run {
    let (before, plan) = (project.files(""), project.refuses("import --dry-run", 0));
    let run = project.settles("import");
    assert_eq!(plan.stdout, run.stdout);
    for (file, bytes) in before {
        let file =
            file.replace("skills.toml", "skillcask.toml").replace("skills.lock", "skillcask.lock");
        assert_eq!(std::fs::read(project.join(&file)).unwrap(), bytes, "{file}");
    }
    let clone = world.clone_of(project, "clone");
    assert!(!clone.has(&format!("{path}/SKILL.md")));
    clone.settles("sync --locked");
    assert_eq!(clone.files(path), project.files(path));
    project.refuses("import", 0).says("Nothing to import");
    run
}

#[test]
fn a_vercel_skill_is_pinned_where_it_is_and_can_then_be_updated() {
    let world = World::new();
    let ((repo, commit), project) = (upstream(&world, "acme/skills"), installed(&world));
    project.write("skills-lock.json", vercel_lock(2)).skill(".agents/skills/mine", "", "Mine.");
    insta::assert_snapshot!(moves_in(&world, &project, ".agents/skills/pdf").output(), @"
    Read: skills-lock.json
     + pdf [SHORT] from acme/skills (same files)
    Hosts: universal
    Your own, now for every host: .agents/skills/mine
    Imported 1 skill, 1 part of your own
    ");
    assert_eq!(project.locked("pdf")["commit"], commit);
    project.settles("update");
    assert_eq!(project.read(".agents/skills/pdf/SKILL.md"), repo.read(PDF));
}

#[test]
fn the_hash_tells_the_version_where_the_files_cannot() {
    let world = World::new();
    let ((_repo, commit), edited) = (upstream(&world, "acme/skills"), installed(&world));
    edited.write("skills-lock.json", vercel_lock(2));
    edited.replace(".agents/skills/pdf/SKILL.md", "version 2.", "version 3.\nAnd mine.");
    moves_in(&world, &edited, ".agents/skills/pdf").says("(recorded hash, and patches/pdf.patch)");
    assert_eq!(edited.locked("pdf")["commit"], commit);

    let bare = world.empty_project("bare");
    bare.write("skills-lock.json", vercel_lock(9));
    bare.refuses("import", 2).says("no release fits the record");
    bare.write("skills-lock.json", vercel_lock(2));
    bare.ok("init").says("skillpm import");
    bare.settles("import").says("Hosts: universal\n");
    assert_eq!(bare.read(".agents/skills/pdf/SKILL.md"), text(2));
}

#[test]
fn a_skill_is_found_after_upstream_moved_or_deleted_it() {
    let world = World::new();
    let ((repo, commit), project) = (upstream(&world, "acme/skills"), installed(&world));
    repo.git(&["mv", "skills", "elsewhere"]);
    repo.commit();
    repo.remove("elsewhere").write("README.md", "Gone.").commit();
    project.write("agents.toml", "version = 1\n[[skills]]\nname = 'pdf'\nsource = 'acme/skills'\n");
    moves_in(&world, &project, ".agents/skills/pdf");
    assert_eq!(project.locked("pdf")["commit"], commit);
}

#[cfg(unix)]
#[test]
fn links_give_way_to_copies_and_tracked_skills_stay_tracked() {
    let world = World::new();
    let (_upstream, project) = (upstream(&world, "acme/skills"), installed(&world));
    project.link(".claude/skills/pdf", "../../.agents/skills/pdf");
    project.write("skills-lock.json", vercel_lock(2)).commit();
    project.settles("import").says("plain copy: .claude/skills/pdf");
    assert!(
        project
            .read("skills.toml")
            .contains("hosts = [\"universal\", \"claude-code\"]\nvendor = true")
    );
    assert_eq!(project.files(".claude/skills"), project.files(".agents/skills"));
    assert!(!project.join(".claude/skills/pdf").is_symlink());
}

#[test]
fn the_user_level_lock_is_read_under_global() {
    let world = World::new();
    let ((repo, commit), project) = (upstream(&world, "acme/skills"), world.empty_project("p"));
    install(&world.home, ".agents/skills/pdf");
    world.home.append(".agents/skills/pdf/SKILL.md", "Mine.\n");
    let tree = repo.git(&["rev-parse", &format!("{commit}:skills/pdf")]);
    let pdf = json!({ "source": "acme/skills", "sourceType": "github", "skillPath": PDF, "skillFolderHash": tree });
    world.home.write(
        ".agents/.skill-lock.json",
        json!({ "version": 3, "skills": { "pdf": pdf } }).to_string(),
    );
    assert_eq!(project.ok("import -g --json").row("pdf")["evidence"], "hash");
    project.ok("sync -g --check");
    assert!(
        world.home.read(".config/skillpm/skills.toml").contains("dirs = [\"~/.agents/skills\"]")
    );
    assert_eq!(world.home.read(".agents/skills/pdf/SKILL.md"), text(2) + "Mine.\n");
}

#[test]
fn apm_keeps_its_range_and_servers_and_what_is_lost_is_listed() {
    let world = World::new();
    let ((_repo, commit), project) = (upstream(&world, "acme/skills"), world.empty_project("p"));
    install(&project, ".claude/skills/pdf");
    project.write("apm.yml", r#"
name: demo
version: 1.0.0
targets: [claude]
scripts: { start: run }
dependencies:
  apm: ["acme/skills/skills/pdf#^1.1"]
  mcp:
    - io.example/registered
    - { name: notes, registry: false, command: notes, args: ["<NOTES_DIR>"], env: { LEVEL: hunter2 } }
    - { name: web, registry: false, url: "https://example.com/mcp", headers: { X-Api-Key: hunter2 } }
    - { name: leaky, registry: false, command: leaky, args: [--token, hunter2] }
"#);
    project.write(
        "apm.lock.yaml",
        format!(
            "
lockfile_version: '2'
dependencies:
- repo_url: acme/skills
  host: github.com
  constraint: ^1.1
  resolved_commit: {commit}
  virtual_path: skills/pdf
  deployed_files: [.claude/skills/pdf, .claude/skills/pdf/SKILL.md, .claude/commands/go.md]
"
        ),
    );
    insta::assert_snapshot!(moves_in(&world, &project, ".claude/skills/pdf").output(), @"
    Read: apm.yml
     + pdf 1.2.0 from acme/skills (same files)
     + mcp notes: notes ${NOTES_DIR}
     + mcp web: https://example.com/mcp [X-Api-Key: ${WEB_X_API_KEY}]
    Hosts: claude-code
    Not carried over:
      what apm installed from acme/skills into .claude/commands
      `apm.yml`: the MCP server `io.example/registered`, from a registry (define it under `[mcp.NAME]`; until then its entries stay as they are)
      `apm.yml`: the MCP server `notes` has a value for `LEVEL` (put it in `.env`)
      `apm.yml`: the MCP server `web` has a value for `WEB_X_API_KEY` (put it in `.env`)
      `apm.yml`: the MCP server `leaky`: its address or arguments seem to hold a secret (define it under `[mcp.NAME]`, with `${NAME}` for the secret)
      `apm.yml`: `scripts`
    Imported 1 skill
    warning: the server `notes` needs `LEVEL`, `NOTES_DIR`
      hint: add them to `.env`
    warning: the server `web` needs `WEB_X_API_KEY`
      hint: add it to `.env`
    ");
    insta::assert_snapshot!(project.read("skills.toml"), @r#"
    [project]
    hosts = ["claude-code"]

    [skills]
    pdf = { github = "acme/skills", version = "^1.1", versions = "tags" }

    [mcp.notes]
    command = "notes"
    args = ["${NOTES_DIR}"]
    env = ["LEVEL", "NOTES_DIR"]

    [mcp.web]
    url = "https://example.com/mcp"
    headers = { X-Api-Key = "${WEB_X_API_KEY}" }
    "#);
    assert_eq!(project.files_holding("", "hunter2"), ["apm.yml"]);
}

#[test]
fn dotagents_is_read_with_either_lock_or_none() {
    let wildcard = "[[skills]]\nname = '*'\nsource = 'acme/skills@main'\n";
    let locked =
        "version = 1\n[skills.pdf]\nsource = 'acme/skills@main'\nresolved_path = 'skills/pdf'\n";
    for (key, evidence) in [
        ("commit", "recorded commit"),
        ("resolved_commit", "recorded commit"),
        ("", "closest version"),
    ] {
        let world = World::new();
        let ((_repo, commit), project) = (upstream(&world, "acme/skills"), installed(&world));
        let server = "[[mcp]]\nname = 'notes'\ncommand = 'notes'\nenv = ['KEY']\n[[hooks]]\nevent = 'Stop'\n";
        project
            .write("agents.toml", format!("version = 1\nagents = ['cursor']\n{wildcard}{server}"));
        project.append(".agents/skills/pdf/notes/a.md", "Mine.\n");
        if !key.is_empty() {
            project.write("agents.lock", format!("{locked}{key} = '{commit}'\n"));
        }
        moves_in(&world, &project, ".agents/skills/pdf")
            .says(evidence)
            .says("`agents.toml`: `hooks`");
        let pin = project.locked("pdf");
        assert_eq!((&pin["commit"], &pin["request"]["branch"]), (&json!(commit), &json!("main")));
        assert!(project.json(".cursor/mcp.json")["mcpServers"]["notes"].is_object());
    }
}

#[test]
fn skillcasks_files_are_kept_under_new_names() {
    let world = World::new();
    let ((repo, commit), project) = (upstream(&world, "acme/skills"), world.empty_project("p"));
    install(&project, ".agents/skills/reader");
    project.replace(".agents/skills/reader/SKILL.md", "name: pdf", "name: reader");
    project.write(
        "skills.toml",
        format!("[skills]\n'acme/skills' = {{ git = '{}', version = '~1.1' }}\n", repo.url),
    );
    project.write(
        "skills.lock",
        format!(
            "# Generated by skillcask.
version = 1
[[package]]
name = 'acme/skills'
constraint = '~1.1'
ref = false
dist = {{ type = 'git', url = '{}', reference = '{commit}' }}
skills = [{{ name = 'reader', from = 'pdf', path = 'skills/pdf' }}]
",
            repo.url
        ),
    );
    project.write("skillcask.lock", "Taken.");
    project.refuses("import", 2).says("that name is taken");
    project.remove("skillcask.lock");
    moves_in(&world, &project, ".agents/skills/reader").says("reader 1.2.0").omits("patch");
    assert!(
        project
            .read("skills.toml")
            .contains(r#"version = "^1.1", versions = "tags", skill = "pdf""#)
    );
}

#[test]
fn the_rewriting_that_gh_does_is_no_patch_but_an_edit_is() {
    let world = World::new();
    let ((repo, commit), project) = (upstream(&world, "acme/skills"), world.empty_project("p"));
    let tree = repo.git(&["rev-parse", &format!("{commit}:skills/pdf")]);
    install(&project, ".claude/skills/acme/pdf");
    let header = format!(
        "description: About pdf.\nmetadata:\n    github-path: skills/pdf\n    github-ref: refs/tags/v1.2.0\n    \
         github-repo: https://github.com/acme/skills\n    github-tree-sha: {tree}\nname: pdf\n"
    );
    let file = ".claude/skills/acme/pdf/SKILL.md";
    project.replace(file, "name: pdf\ndescription: About pdf.\n", &header).append(file, "Mine.\n");
    project.settles("import").says("recorded hash");
    assert_eq!(project.read(".claude/skills/pdf/SKILL.md"), text(2) + "Mine.\n");
    assert!(!project.has(file) && !project.read("patches/pdf.patch").contains("github-"));
    assert_eq!(project.files_holding(".skillpm/trash", "github-tree-sha").len(), 1);
}

#[test]
fn plain_folders_are_matched_with_the_catalog_whatever_their_line_ends() {
    let world = World::new();
    let ((catalog, commit), project) =
        (upstream(&world, "renatoasse/opensquad"), world.empty_project("p"));
    catalog
        .skill("skills/mail", "", "Send the mail through the service.")
        .skill("skills/tone", "", "Be kind.")
        .commit();
    install(&project, "skills/pdf");
    project.replace(PDF, "\n", "\r\n");
    project.write(
        "skills/mail/SKILL.md",
        catalog.read("skills/mail/SKILL.md").replace('\n', "\r\n") + "Mine.\r\n",
    );
    project.write("skills/tone/SKILL.md", "---\nname: tone\ndescription: Ours.\n---\nUnrelated.\n");
    project.skill(".claude/skills/opensquad", "", "The engine.").dir("_opensquad");
    project.refuses("import --offline", 2).says("could not import `mail`");
    project.ok("init").says("take them over with `skillpm import`");
    let before = project.files("skills");
    insta::assert_snapshot!(project.settles("import").output(), @"
     + mail [SHORT] from renatoasse/opensquad (closest version, and patches/mail.patch)
         ~ SKILL.md
     + pdf [SHORT] from renatoasse/opensquad (same files)
    Hosts: opensquad
    Left as your own: .claude/skills/opensquad, skills/tone
    Imported 2 skills
    ");
    assert!(before.iter().all(|(path, bytes)| project.files("skills")[path] == *bytes));
    assert_eq!(project.locked("pdf")["commit"], commit);
    assert!(
        project
            .read("skills.toml")
            .contains("mail = { patch = \"patches/mail.patch\" }\npdf = \"*\"")
    );
}

#[test]
fn a_path_narrows_the_import_and_named_sources_are_searched() {
    let world = World::new();
    let _upstream = upstream(&world, "acme/skills");
    let project =
        world.project("[project]\nhosts = []\n[sources]\nacme = { github = 'acme/skills' }\n");
    install(&project, "docs/skills/pdf");
    project.refuses("import", 0).says("Nothing to import");
    project.refuses("import skills.toml", 2).says("neither another tool's file");
    project.settles("import docs/skills");
    let manifest = project.read("skills.toml");
    assert!(
        manifest.contains("dirs = [\"docs/skills\"]")
            && manifest.contains("pdf = { source = \"acme\" }")
    );
}

#[test]
fn a_folder_that_a_host_only_reads_goes_on_being_filled() {
    let world = World::new();
    let (_upstream, project) = (upstream(&world, "acme/skills"), world.empty_project("project"));
    install(&project, ".github/skills/pdf");
    project.write("apm.yml", "name: demo\ndependencies:\n  apm: [acme/skills/skills/pdf]\n");
    moves_in(&world, &project, ".github/skills/pdf").says("Hosts: .github/skills");
}

#[test]
fn a_local_skill_keeps_its_path() {
    let world = World::new();
    let project = installed(&world);
    install(&project, "skills/pdf");
    project.write(
        "skills-lock.json",
        r#"{"version":1,"skills":{"pdf":{"source":"./","sourceType":"local"}}}"#,
    );
    moves_in(&world, &project, ".agents/skills/pdf");
    assert!(
        project
            .read("skills.toml")
            .ends_with("[\"universal\"]\n\n[skills]\npdf = { path = \"skills/pdf\" }\n")
    );
}

#[test]
fn a_skill_that_cannot_move_in_is_named_and_can_follow_later() {
    let world = World::new();
    let ((repo, _), project) = (upstream(&world, "acme/skills"), installed(&world));
    repo.skill("skills/two", "", "Two.").commit();
    let entry = |name, source| format!("[[skills]]\nname = '{name}'\nsource = '{source}'\n");
    project.write(
        "agents.toml",
        entry("pdf", "acme/skills") + &entry("two", "acme/skills") + &entry("lost", "acme/lost"),
    );
    project.skill(".agents/skills/two", "", "Two.").skill(".claude/skills/two", "", "Deux.").skill(
        ".agents/skills/lost",
        "",
        "Lost.",
    );
    project.run("import").exits(1).says("could not import `lost`").says("`two`: its copies differ");
    assert!(project.locked("pdf").is_object() && project.has(".agents/skills/lost/SKILL.md"));
    project.remove(".claude").write("agents.toml", entry("two", "acme/skills"));
    project.settles("import").says("Imported 1 skill");
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_its_line() {
    let world = World::new();
    for (file, content, said) in [
        ("skills-lock.json", "{\n\"version\": 1,\n<<<<<<<", "skills-lock.json:3"),
        ("skills-lock.json", r#"{"version":2,"skills":{}}"#, "format 2"),
        ("agents.toml", "version = 1\nagents = 3", "agents.toml:2"),
        ("apm.yml", "name: a\nb: [\n", "apm.yml:"),
        (
            "skills-lock.json",
            r#"{"version":1,"skills":{"a":{"source":"o/r","sourceType":"git"}}}"#,
            "which host",
        ),
    ] {
        let project = world.empty_project("project");
        project.write(file, content);
        project.refuses("import", 2).says(said);
        project.remove(file);
    }
}

#[test]
fn add_groups_a_marketplace_by_plugin_and_warns_of_its_variables() {
    let world = World::new();
    let (repo, project) = (world.repo("acme/market"), world.empty_project("project"));
    let plugins = json!([
        { "name": "writing", "source": "./", "skills": ["./skills/tone", "./skills/blog"] },
        { "name": "ops", "source": "ops" },
        { "name": "far", "source": { "source": "github", "repo": "a/b" } },
    ]);
    repo.write(
        ".claude-plugin/marketplace.json",
        json!({ "metadata": { "pluginRoot": "./plugins" }, "plugins": plugins }).to_string(),
    );
    for folder in ["skills/tone", "skills/blog", "skills/alone"] {
        repo.skill(folder, "", "Text.");
    }
    repo.skill(
        "plugins/ops/skills/deploy",
        "",
        "Run ${CLAUDE_PLUGIN_ROOT}/go ${user_config.region}.",
    )
    .commit();
    project.refuses("add acme/market", 2).says("  writing: blog, tone\n  ops: deploy\n  alone\n");
    project.ok("add acme/market tone").omits("plugin");
    project
        .ok("add acme/market deploy")
        .says("SKILL.md: `${CLAUDE_PLUGIN_ROOT}`, `${user_config.*}`");
}

#[test]
fn secrets_reach_neither_the_output_nor_a_file_to_commit() {
    let world = World::new();
    let (_upstream, project) = (upstream(&world, "acme/skills"), installed(&world));
    let mut config = "[[skills]]\nname = 'pdf'\nsource = 'acme/skills'\n".to_owned();
    let leaky = [
        "'--header', 'Authorization: Bearer sekrit5'",
        "'-H', 'X-Team:sekrit5'",
        "'--header=X-Team: sekrit5'",
        "'Basic sekrit5'",
        "'--with', 'ghp_sekrit5'",
    ];
    let harmless = "'image:1', 'Accept: text/plain', 'Authorization: Bearer ${KEY}'";
    for (at, args) in leaky.iter().chain([&harmless]).enumerate() {
        config += &format!("[[mcp]]\nname = 's{at}'\ncommand = 'run'\nargs = [{args}]\n");
    }
    config += "[[mcp]]\nname = 'web'\nurl = 'https://example.com/mcp'\n";
    config += "headers = { X-GitHub-PAT = 'sekrit5', Accept = 'text/html' }\n";
    project.write("agents.toml", config).write(".agents/skills/pdf/.env.local", "KEY=sekrit5\n");
    project.ok("import").omits("sekrit5");
    let mut holders = project.files_holding("", "sekrit5");
    holders.sort();
    assert_eq!(holders, [".agents/skills/pdf/.env.local", "agents.toml"]);
    let manifest = project.read("skills.toml");
    for kept in ["[mcp.s5]", "${WEB_X_GITHUB_PAT}", "text/html"] {
        assert!(manifest.contains(kept), "{manifest}");
    }
}

#[test]
fn what_a_skill_itself_ignores_is_no_edit_to_carry_over() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    install(&repo, "skills/pdf");
    repo.write("skills/pdf/.gitignore", "data/\n").commit();
    let project = installed(&world);
    project
        .write(".agents/skills/pdf/.gitignore", "data/\n")
        .write("skills-lock.json", vercel_lock(2));
    project.write(".agents/skills/pdf/data/login.json", "plum-basket");
    project.settles("import").says("same files");
    assert!(!project.has("patches") && project.files_holding("", "plum-basket").len() == 1);
}
