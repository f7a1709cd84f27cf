//! A secret that the user keeps in a skill reaches no commit, log or archive.

use crate::support::{Project, Repo, World};

/// In two pieces, so that no scanner takes this file for a leak.
const TOKEN: &str = concat!("ghp_", "q7Lm2Xv9Rt4Bn8Kc1Wd6Zs3Hy5Jf0Pg7Ua2E");
const PASSWORD: &str = "plum-kettle";

fn synced(world: &World) -> (Repo, Project) {
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").write("a/test.env", "SHIPPED=1\n").skill("b", "", "Two.").commit();
    let project = world.project("[project]\nhosts = ['opensquad']\n\n[skills]\n");
    project.settles("add o/r --all");
    project.commit();
    (repo, project)
}

fn keep_secrets_in(project: &Project, folder: &str) {
    for name in [".env", ".envrc", "[x]/prod.env", ".env.local"] {
        project.write(&format!("{folder}/{name}"), format!("A={PASSWORD}\n"));
    }
}

#[track_caller]
fn assert_no_commit_takes_them(project: &Project) {
    project.git(&["add", "-A"]);
    let leaks = project.try_git(&["grep", "--cached", "-l", "-e", TOKEN, "-e", PASSWORD]);
    assert_eq!(leaks, Err(String::new()));
}

#[test]
fn files_like_a_dotenv_are_no_edit_and_outlast_patches_and_updates() {
    let world = World::new();
    let (repo, project) = synced(&world);
    keep_secrets_in(&project, "skills/a");
    project.ok("sync --check");
    project.write("skills/a/.env.example", "A=x\n");
    project.ok("diff").says("+A=x").omits(PASSWORD);
    project.settles("patch a").says("left out: `skills/a/.envrc`").says("+ .env.example");
    repo.skill("a", "", "Newer.").commit();
    project.settles("update");
    assert_eq!(project.files_holding("skills/a", PASSWORD).len(), 4);
    assert_no_commit_takes_them(&project);
    project.settles("remove a");
    assert_eq!(project.files_holding(".skillpm/trash", PASSWORD).len(), 4);
}

#[test]
fn a_file_of_secrets_that_the_skill_brought_is_named_and_neither_shown_nor_patched() {
    let world = World::new();
    let (_, project) = synced(&world);
    project.write("skills/a/test.env", format!("A={PASSWORD}\n"));
    project.refuses("sync --check", 1);
    for command in ["diff", "diff --json"] {
        project.ok(command).says("test.env").omits(PASSWORD);
    }
    project.refuses("patch a", 2).says("`test.env` may hold secrets");
}

#[test]
fn a_token_is_masked_and_goes_into_no_patch_or_zip_unless_the_user_insists() {
    let world = World::new();
    let (_, project) = synced(&world);
    project.write("skills/b/.npmrc", format!("a=1\n//example.com/:_authToken={TOKEN}\n"));
    project.write("skills/b/db.json", format!("{{\"password\": \"x9-{PASSWORD}\"}}\n"));
    for command in ["diff", "diff --json"] {
        project.ok(command).says("_authToken=").omits(TOKEN).omits(PASSWORD);
    }
    project.refuses("pack b", 2).says(".npmrc:2").says("db.json:1").omits(TOKEN);
    project.ok("pack b --allow-secrets");
    project.refuses("patch b", 2).says("`.npmrc` (line 2), `db.json` (line 1)").omits(TOKEN);
    project.settles("patch b --allow-secrets");
    project.append("skills/b/.npmrc", "b=2\n");
    project.settles("patch b");
    assert!(project.read("patches/b.patch").contains(TOKEN));
}

#[test]
fn secrets_stay_ignored_however_their_folder_comes_into_gits_sight() {
    let vendor = ("[project]\n", "[project]\nvendor = true\n");
    let changes = [
        (vendor, "sync"),
        (vendor, "sync b"),
        (("'opensquad'", "'claude-code'"), "sync"),
        (("\na = {", "\nc = { skill = 'a',"), "sync"),
        (("\na = {", "\na = { path = 'skills/a', editable = true } # {"), "sync"),
        (("", ""), "remove a"),
    ];
    for ((old, new), command) in changes {
        let world = World::new();
        let (_, project) = synced(&world);
        keep_secrets_in(&project, "skills/a");
        project.append("skills/a/SKILL.md", "Mine.\n").replace("skills.toml", old, new);
        if !new.contains("editable") {
            project.write("skills/a/.npmrc", format!("_authToken={TOKEN}\n"));
        }
        for command in [command, "sync"] {
            assert!(matches!(project.run(command).code, Some(0 | 1)));
            assert_no_commit_takes_them(&project);
        }
        assert_eq!(project.files_holding("skills/a", PASSWORD).len(), 4);
        assert!(project.git(&["ls-files"]).contains("skills/a/SKILL.md"), "{new} {command}");
    }
}

#[test]
fn a_rule_goes_when_its_secret_does() {
    let world = World::new();
    let (_, project) = synced(&world);
    project.append("skills/a/SKILL.md", "Mine.\n").write("skills/a/.env", "A=1\n");
    project.settles("remove a").says("git goes on ignoring what may hold secrets in it: .env");
    assert!(project.read("skills/.gitignore").contains("\n/a/.env\n"));
    project.remove("skills/a/.env");
    project.sync();
    assert!(!project.read("skills/.gitignore").contains("/a/"));
}

#[test]
fn vendoring_a_path_leaves_its_secrets_out_of_git() {
    let world = World::new();
    keep_secrets_in(&world.empty_project("own"), "a");
    world.root.skill("own/a", "", "One.");
    let project = world.project("[project]\nvendor = true\n[skills]\na = { path = '../own/a' }\n");
    project.commit();
    project.sync();
    assert!(project.has("skills/a/.envrc"));
    assert_no_commit_takes_them(&project);
}

#[test]
fn import_makes_no_patch_of_a_token() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.empty_project("project");
    project.write("agents.toml", "version = 1\n[[skills]]\nname = 'a'\nsource = 'o/r'\n");
    project.skill(".agents/skills/a", "", "One.");
    project.write(".agents/skills/a/.npmrc", format!("_authToken={TOKEN}\n"));
    project.refuses("import", 2).says("`.npmrc` (line 1) may hold secrets").omits(TOKEN);
}

#[test]
fn vendoring_keeps_a_local_skills_token_out_of_git_and_names_what_a_clone_will_lack() {
    let world = World::new();
    let (_, project) = synced(&world);
    world
        .root
        .skill("outside", "", "Mine.")
        .write("outside/.npmrc", format!("_authToken={TOKEN}\n"));
    project.settles("add ../outside --yes");
    project.replace("skills.toml", "[project]\n", "[project]\nvendor = true\n");
    project.sync().says("may hold secrets, so a clone will lack them: skills/outside/.npmrc");
    assert_no_commit_takes_them(&project);
}

#[test]
fn in_a_vendored_clone_the_skills_own_env_file_is_told_from_the_users() {
    let world = World::new();
    let (repo, project) = synced(&world);
    project.replace("skills.toml", "[project]\n", "[project]\nvendor = true\n");
    project.sync();
    project.remove(".skillpm").write("skills/a/prod.env", PASSWORD);
    repo.write("a/test.env", "SHIPPED=2\n").commit();
    project.settles("update");
    assert_eq!(
        [project.read("skills/a/test.env"), project.read("skills/a/prod.env")],
        ["SHIPPED=2\n", PASSWORD]
    );
}
