//! The ignore files keep skills out of git, and hide them from no host.

use crate::support::{Project, World};

fn project(world: &World, settings: &str) -> Project {
    world.repo("o/r").skill("a", "", "One.").write("a/dist/tool.js", "1\n").commit();
    world.project(&format!("[project]\n{settings}\n[skills]\na = {{ github = 'o/r' }}\n"))
}

/// Whether the skill is in sight of a tool that lets the rules in `file` outrank git's.
fn is_taken_back(project: &Project, folder: &str, file: &str) -> bool {
    let rules = project.read(file);
    let rules = rules.lines().filter_map(|rule| rule.strip_prefix("!/"));
    let rules = Vec::from_iter(rules.map(|rule| format!("--exclude=!/{folder}{rule}")));
    let mut args = vec!["ls-files", "--others", "--exclude-standard"];
    args.extend(rules.iter().map(String::as_str));
    project.git(&args).contains(".agents/skills/a/dist/tool.js")
}

#[test]
fn hosts_that_obey_gitignore_are_told_to_see_the_skills_and_git_sees_nothing_new() {
    let world = World::new();
    let project = project(&world, "hosts = ['gemini-cli', 'pi']");
    project.ok("lock");
    project.commit();
    project.sync();
    let is_clean_and_in_sight = |project: &Project| {
        assert_eq!(project.git(&["status", "--porcelain"]), "");
        assert!(is_taken_back(project, ".agents/skills/", ".agents/skills/.ignore"));
        assert!(is_taken_back(project, "", ".geminiignore"));
    };
    is_clean_and_in_sight(&project);

    // The first release wrote only the `.gitignore`.
    project.remove(".geminiignore").remove(".agents/skills/.ignore").remove(".git/info/exclude");
    project.replace(".agents/skills/.gitignore", "/.ignore\n", "");
    project.settles("sync --locked --offline");
    is_clean_and_in_sight(&project);

    project.git(&["worktree", "add", "-q", "../second"]);
    project.remove(".git/info/exclude");
    let second = world.empty_project("second");
    second.sync();
    is_clean_and_in_sight(&second);

    project.git(&["worktree", "remove", "--force", "../second"]);
    project.replace("skills.toml", "'gemini-cli', ", "");
    project.sync();
    assert!(!project.has(".geminiignore") && project.read(".git/info/exclude").is_empty());
}

#[test]
fn a_hosts_ignore_file_with_lines_of_the_users_is_theirs_to_commit() {
    let world = World::new();
    let project = project(&world, "hosts = ['gemini-cli']");
    project.commit();
    project.sync();
    project.append(".geminiignore", "*.csv\n");
    project.sync().says("git sees it from now on");
    assert!(project.git(&["status", "--porcelain"]).contains(".geminiignore"));
    project.settles("remove a");
    assert_eq!(project.read(".geminiignore"), "*.csv\n");
}

#[test]
fn a_vendored_file_that_git_ignores_is_named_until_it_is_committed() {
    let world = World::new();
    let project = project(&world, "vendor = true");
    project.write(".gitignore", "dist/\n").commit();
    let warning = "so a clone will lack them: skills/a/dist/tool.js\n";
    project.sync().says(warning);
    project.ok("doctor").says("skills/a/dist/tool.js");
    project.git(&["add", "--force", "skills/a/dist/tool.js"]);
    project.ok("doctor").omits("tool.js");
}

#[test]
fn a_checkout_that_only_git_can_read_gets_the_same_checks() {
    let world = World::new();
    let project = project(&world, "vendor = true");
    project.git(&["init", "-q", "--object-format=sha256"]);
    project.write(".env", "A=1\n").write(".gitignore", "dist/\n");
    project.ok("sync").says("git would commit `.env`").says("skills/a/dist/tool.js");
    project.append(".gitignore", ".env\n");
    project.ok("sync").omits(".env");
    project.git(&["add", "--force", ".env"]);
    project.ok("sync").says("git rm --cached .env");
}
