//! `import` finds the installed bytes, whatever form an entry has and whatever upstream did since.

use serde_json::{Value, json};

use crate::support::site::{Site, sha256};
use crate::support::{Project, World, skill};

type Files<'a> = &'a [(&'a str, &'a str)];

fn text(name: &str, version: usize) -> String {
    skill(name, "", &format!("Read the whole document first.\n\nThis is version {version}."))
}

/// An entry with vercel's hash of `files`, which must be in the order that it sorts them in.
fn entry(files: Files) -> Value {
    let bytes = String::from_iter(files.iter().flat_map(|(path, text)| [*path, *text]));
    json!({ "source": "acme/skills", "sourceType": "github", "computedHash": sha256(bytes) })
}

fn with_lock(world: &World, name: &str, skills: Value) -> Project {
    let project = world.empty_project(name);
    project.write("skills-lock.json", json!({ "version": 1, "skills": skills }).to_string());
    project
}

fn install(project: &Project, name: &str, files: Files) {
    for (path, text) in files {
        project.write(&format!(".agents/skills/{name}/{path}"), text);
    }
}

#[track_caller]
fn assert_holds(project: &Project, name: &str, files: Files) {
    let expected = files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec()));
    assert_eq!(project.files(&format!(".agents/skills/{name}")), expected.collect());
    assert!(!project.has("patches"));
}

#[test]
fn a_skill_is_found_under_any_folder_or_name_that_it_has_had() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    let names = ["gone", "acme-moved", "acme-renamed", "Two Words"];
    let folders = ["old/a", "skills/moved", "skills/renamed", "skills/b"];
    repo.write("README.md", "About.").commit();
    for (name, folder) in names.into_iter().zip(folders) {
        repo.write(&format!("{folder}/SKILL.md"), text(name, 1));
    }
    let commit = repo.commit();
    repo.remove("old").remove("skills");
    repo.write("skills/elsewhere/SKILL.md", text("acme-moved", 2))
        .write("skills/renamed/SKILL.md", text("other-name", 2))
        .write("skills/b/SKILL.md", text("Two Words", 2));
    for _ in 0..6 {
        repo.append("README.md", "More.").commit();
    }

    let entries = names.map(|name| (name.to_owned(), entry(&[("SKILL.md", &text(name, 1))])));
    let keys = ["gone", "acme-moved", "acme-renamed", "two-words"];
    for (folder, is_installed) in [("installed", true), ("fresh", false)] {
        let project = with_lock(&world, folder, Value::from_iter(entries.clone()));
        if is_installed {
            for (key, name) in keys.into_iter().zip(names) {
                install(&project, key, &[("SKILL.md", &text(name, 1))]);
            }
        }
        project.settles("import");
        for (key, name) in keys.into_iter().zip(names) {
            assert_eq!(project.locked(key)["commit"], commit, "{key}");
            assert_holds(&project, key, &[("SKILL.md", &text(name, 1))]);
        }
    }
}

#[test]
fn of_several_skills_with_one_name_the_installed_one_is_taken() {
    let world = World::new();
    let (repo, second) = (world.repo("acme/skills"), text("pdf", 2));
    repo.write("a/pdf/SKILL.md", text("pdf", 1)).write("b/pdf/SKILL.md", &second).commit();
    let project = with_lock(&world, "p", json!({ "pdf": entry(&[("SKILL.md", &second)]) }));
    project.settles("import");
    assert_holds(&project, "pdf", &[("SKILL.md", &second)]);
}

#[test]
fn an_edited_skill_stays_with_its_recorded_folder_though_a_variant_is_closer() {
    let world = World::new();
    let (repo, edited) = (world.repo("acme/skills"), text("pdf", 2));
    repo.write("a/pdf/SKILL.md", text("pdf", 1)).write("b/pdf/SKILL.md", &edited).commit();
    let mut pdf = entry(&[]);
    pdf["skillPath"] = "a/pdf/SKILL.md".into();
    let project = with_lock(&world, "p", json!({ "pdf": pdf }));
    install(&project, "pdf", &[("SKILL.md", &edited)]);
    project.settles("import").says("closest version");
    assert_eq!(project.locked("pdf")["subdir"], "a/pdf");
}

#[test]
fn files_that_the_tool_left_out_are_no_patch_but_a_deletion_is() {
    let world = World::new();
    let (repo, page) = (world.repo("acme/skills"), text("pdf", 1));
    let all = [
        (".lint/rules", "Lint."),
        ("metadata.json", "{}"),
        ("README.md", "About."),
        ("rules/_a.md", "A."),
        ("rules/_b.md", "B."),
        ("SKILL.md", &page),
    ];
    for (path, text) in all {
        repo.write(&format!("pdf/{path}"), text);
    }
    let commit = repo.commit();
    repo.write("pdf/README.md", "Only the hash tells this version from the last.").commit();

    let project = with_lock(&world, "p", json!({ "pdf": entry(&all) }));
    install(&project, "pdf", &all[5..]);
    project.settles("import").says("(same files)").says(
        "with what the other tool left out: .lint/rules, README.md, metadata.json, rules/_a.md",
    );
    assert_eq!(project.locked("pdf")["commit"], commit);
    assert_holds(&project, "pdf", &all);

    let edited = with_lock(&world, "edited", json!({ "pdf": entry(&all) }));
    install(&edited, "pdf", &all[4..]);
    let row = edited.settles("import --json").row("pdf");
    assert_eq!(row["files"].as_array().unwrap().len(), 1);
    assert_eq!(row["files"][0]["path"], "rules/_a.md");
    assert!(!edited.has(".agents/skills/pdf/rules/_a.md"));
}

#[test]
fn a_skill_at_a_repositorys_root_may_have_come_as_its_skill_file_alone() {
    let world = World::new();
    let (repo, page) = (world.repo("acme/skills"), text("pdf", 1));
    repo.write("SKILL.md", &page).write("notes.md", "Notes.").commit();
    repo.write("SKILL.md", text("pdf", 2)).commit();
    for (folder, copy) in [("installed", &[("SKILL.md", &*page)][..]), ("fresh", &[])] {
        let project = with_lock(&world, folder, json!({ "pdf": entry(&[("SKILL.md", &page)]) }));
        install(&project, "pdf", copy);
        project.settles("import");
        assert_holds(&project, "pdf", &[("SKILL.md", &page), ("notes.md", "Notes.")]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_a_tool_passed_over_spoils_neither_the_hash_nor_the_match() {
    let world = World::new();
    let (repo, page) = (world.repo("acme/skills"), text("pdf", 1));
    repo.write("pdf/SKILL.md", &page).link("pdf/AGENTS.md", "SKILL.md").commit();
    let vercel = with_lock(&world, "vercel", json!({ "pdf": entry(&[("SKILL.md", &page)]) }));
    let apm = world.empty_project("apm");
    apm.write("apm.yml", "name: demo\ndependencies:\n  apm: [acme/skills/pdf]\n");
    install(&apm, "pdf", &[("SKILL.md", &page)]);
    for project in [vercel, apm] {
        project.settles("import");
        assert_holds(&project, "pdf", &[("SKILL.md", &page), ("AGENTS.md", &page)]);
    }
}

#[test]
fn an_entry_of_autoskills_is_found_by_its_own_hash() {
    let world = World::new();
    let (repo, page) = (world.repo("acme/skills"), text("pdf", 1));
    repo.write("pdf/SKILL.md", &page).write("pdf/a.md", "A.").write("pdf/all.zip", "PK").commit();
    repo.write("pdf/SKILL.md", text("pdf", 2)).commit();
    let hash = sha256(format!("SKILL.md:{}\na.md:{}", sha256(&page), sha256("A.")));
    let pdf = json!({ "source": "acme/skills", "sourceType": "autoskills-registry", "computedHash": hash });
    let all = [("SKILL.md", &*page), ("a.md", "A."), ("all.zip", "PK")];
    for (folder, copy) in [("installed", &all[..2]), ("fresh", &[])] {
        let project = with_lock(&world, folder, json!({ "pdf": pdf }));
        install(&project, "pdf", copy);
        project.settles("import");
        assert_holds(&project, "pdf", &all);
    }
}

#[test]
fn a_skill_from_a_site_comes_whole_whichever_address_was_recorded() {
    let (world, site, page) = (World::new(), Site::new(), text("pdf", 1));
    let index = json!({ "skills": [{ "name": "pdf", "files": ["SKILL.md", "a.md"] }] });
    site.put("/.well-known/skills/index.json", index.to_string());
    site.put("/.well-known/skills/pdf/a.md", "A.");
    let file = site.put("/.well-known/skills/pdf/SKILL.md", page.clone());
    let all = [("SKILL.md", &*page), ("a.md", "A.")];
    let entries = [
        (json!({ "sourceType": "well-known", "sourceUrl": site.url }), &all[..]),
        (json!({ "sourceType": "well-known", "sourceUrl": file }), &all),
        (json!({ "sourceType": "well-known", "sourceUrl": "", "sourceBaseUrl": site.url }), &all),
        (json!({ "sourceType": "mintlify", "sourceUrl": file }), &all[..1]),
    ];
    for (at, (mut pdf, files)) in entries.into_iter().enumerate() {
        pdf["source"] = "site".into();
        let project = with_lock(&world, &format!("p{at}"), json!({ "pdf": pdf }));
        install(&project, "pdf", files);
        project.settles("import").says("same files");
        assert_holds(&project, "pdf", files);
    }
}

#[test]
fn a_skill_of_the_projects_own_is_declared_as_a_path() {
    let (world, page) = (World::new(), text("pdf", 1));
    let entries = [
        json!({ "source": "Acme/App", "sourceType": "github", "skillPath": "skills/pdf/SKILL.md" }),
        json!({ "source": "/Users/sam/code/other-name/skills/pdf", "sourceType": "local" }),
        json!({ "source": "C:\\Users\\sam\\app2", "sourceType": "local", "computedHash": sha256("") }),
    ];
    for (at, pdf) in entries.into_iter().enumerate() {
        let project = with_lock(&world, &format!("app{at}"), json!({ "pdf": pdf }));
        project.git(&["init"]);
        project.git(&["remote", "add", "origin", "git@github.com:acme/app.git"]);
        project.write("skills/pdf/SKILL.md", &page);
        project.settles("import --offline");
        assert!(project.read("skills.toml").ends_with("pdf = { path = \"skills/pdf\" }\n"));
        assert_holds(&project, "pdf", &[("SKILL.md", &page)]);
    }
}

#[test]
fn a_source_under_a_name_that_is_no_key_stays_where_it_is() {
    let world = World::new();
    let entry = json!({ "source": ".", "sourceType": "local" });
    let project = with_lock(&world, "p", json!({ "next.js": entry }));
    install(&project, "next.js", &[("SKILL.md", &text("next.js", 1))]);
    project.settles("import");
    assert_holds(&project, "next.js", &[("SKILL.md", &text("next.js", 1))]);
}

#[test]
fn the_project_itself_and_a_part_of_another_skill_are_passed_over() {
    let world = World::new();
    let (outer, inner) = (text("outer", 1), text("inner", 1));
    let files = [("inner/SKILL.md", &*inner), ("SKILL.md", &outer)];
    let repo = world.repo("acme/skills");
    repo.write("outer/SKILL.md", &outer).write("outer/inner/SKILL.md", &inner).commit();
    let local = |path| json!({ "source": path, "sourceType": "local" });
    let skills = json!({
        "app": local("."),
        "inner": local("./.agents/skills/outer/inner"),
        "outer": entry(&files),
    });
    let project = with_lock(&world, "p", skills);
    project.write("SKILL.md", text("app", 1));
    install(&project, "outer", &files);
    install(&project, "inner", &[("SKILL.md", &inner)]);
    project
        .settles("import")
        .says("`app`, which is this project itself")
        .says("`inner`, which is a part of the skill `outer`")
        .says("Imported 1 skill");
    assert_holds(&project, "inner", &[("SKILL.md", &inner)]);
}

#[test]
fn neither_a_broken_entry_nor_a_skill_that_cannot_be_locked_stops_the_rest() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.skill("a", "", "A.").skill("z", "", "Z.");
    repo.skill("needy", "requires: [z@^9]\n", "Needy.").commit();
    let good = json!({ "source": "acme/skills", "sourceType": "github" });
    let skills = json!({ "a": good, "needy": good, "odd": "1.0", "bare": {}, "z": good });
    let project = with_lock(&world, "p", skills);
    project
        .run("import")
        .exits(1)
        .says("could not import `odd`: its entry in skills-lock.json cannot be read")
        .says("could not import `bare`")
        .says("could not import `needy`")
        .says("Imported 2 skills");
    project.ok("sync --check");
    assert!(project.has(".agents/skills/z/SKILL.md") && !project.has(".agents/skills/needy"));
}

#[test]
fn a_source_that_is_lost_can_be_named_in_the_manifest() {
    let world = World::new();
    let repo = world.repo("acme/new-home");
    for name in ["moved", "hostless"] {
        repo.write(&format!("{name}/SKILL.md"), text(name, 1));
    }
    repo.skill("stranger", "", "Another skill with the same name.").commit();
    let skills = json!({
        "moved": entry(&[("SKILL.md", &text("moved", 1))]),
        "hostless": { "source": "acme/new-home", "sourceType": "git" },
        "stranger": entry(&[]),
    });
    let project = with_lock(&world, "p", skills);
    install(&project, "hostless", &[("SKILL.md", &text("hostless", 1))]);
    install(&project, "stranger", &[("SKILL.md", "---\nname: stranger\n---\nOurs.\n")]);
    project.refuses("import", 2).says("name that under `[sources]`");
    project.write("skills.toml", "[sources]\nhome = { github = 'acme/new-home' }\n");
    project.run("import").exits(1).says("Imported 2 skills").says("could not import `stranger`");
    assert_holds(&project, "moved", &[("SKILL.md", &text("moved", 1))]);
}
