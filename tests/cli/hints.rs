//! The command that a refusal suggests gets the user past it, when it is run as printed.

use crate::support::World;

#[test]
fn the_hints_of_the_main_refusals_work_from_another_folder_and_with_g() {
    for (flags, home, copy) in [
        ("-C \"../it's mine\"", "it's mine", "it's mine/.claude/skills/a/SKILL.md"),
        ("-g", "home/.config/skillpm", "home/.claude/skills/a/SKILL.md"),
    ] {
        let world = World::new();
        let repo = world.repo("o/r");
        repo.skill("a", "", "One.").skill("b", "", "Two.").commit();
        let (here, manifest) = (world.empty_project("here"), world.root.dir(home));
        let run = |args: &str, code| here.run(&format!("{flags} {args}")).exits(code);

        here.follow(&run("sync", 2), "init").exits(0);
        let entries = "a = { github = 'o/r' }\nb = { github = 'o/r' }\n";
        manifest.write(
            "skills.toml",
            format!("[project]\nhosts = ['claude-code']\n[skills]\n{entries}"),
        );
        here.follow(&run("sync --locked", 1), "lock").exits(0);
        here.follow(&run("patch a", 2), "sync").exits(0);
        here.follow(&run("info nonesuch --json", 2), "list").exits(0).says("a ");

        world.root.append(copy, "Dropped.\n");
        let edited = run("sync", 1);
        here.follow(&edited, "diff").exits(0).says("+Dropped.");
        here.follow(&edited, "--force").exits(0);
        world.root.append(copy, "password=x9-plum-basket\n");
        let secret = here.follow(&run("sync", 1), "patch").exits(2);
        here.follow(&secret, "--allow-secrets").exits(0);

        repo.skill("a", "", "Another.").remove("b").commit();
        let update = run("update", 1);
        here.follow(&update, "remove").exits(0);
        let conflict = here.follow(&update, "--merge").exits(1);
        manifest.skill(".skillpm/merge/a", "", "Settled.");
        here.follow(&conflict, "--continue").exits(0);
        run("sync --check", 0);
        assert!(world.root.read(copy).ends_with("Settled.\n") && here.files("").is_empty());
    }
}

#[test]
fn a_path_in_a_hint_is_one_word() {
    let world = World::new();
    let project = world.project("");
    project.write("my skills/a/SKILL.md", "---\nname: a\n---\n");
    let packed = project.ok("pack 'my skills/a'");
    project.follow(&packed, "validate").exits(1).says("description");
}
