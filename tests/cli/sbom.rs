//! `sbom`: the lock as CycloneDX.

use serde_json::json;

use crate::support::World;

#[test]
fn each_entry_has_its_url_hash_licence_and_dependencies() {
    let world = World::new();
    let repo = world.repo("Org/r");
    repo.skill("all/a", "license: EPL-2.0\nrequires: [b]", "");
    repo.skill("all/b", "license: See LICENSE.txt", "");
    let commit = repo
        .bare_plugin(
            "kit",
            "kit",
            r#", "license": "(MIT OR Zlib) AND Apache-2.0 WITH LLVM-exception""#,
        )
        .commit();
    let project = world.project(&format!(
        "[skills]\na = {{ github = 'Org/r' }}\nown = {{ path = 'own', editable = true }}\n\
         [plugins]\nkit = {{ git = '{}' }}\n",
        repo.url
    ));
    project.skill("own", "license: MIT", "");
    project.refuses("sbom", 2);
    project.ok("lock");

    let run = project.refuses("sbom", 0);
    let bill = run.json();
    let [a, b, kit, own] = &bill["components"].as_array().unwrap()[..] else { panic!("{bill}") };
    assert_eq!(a["purl"], format!("pkg:github/org/r@{commit}#all/a"));
    assert_eq!(a["hashes"][0]["content"], project.locked("a")["hash"].as_str().unwrap()[7..]);
    assert_eq!(a["licenses"], json!([{ "license": { "id": "EPL-2.0" } }]));
    assert_eq!(b["licenses"], json!([{ "license": { "name": "See LICENSE.txt" } }]));
    assert_eq!(
        kit["licenses"],
        json!([{ "expression": "(MIT OR Zlib) AND Apache-2.0 WITH LLVM-exception" }])
    );
    let generic = format!("pkg:generic/kit@{commit}?vcs_url=git%2Bhttp:%2F%2F127.0.0.1");
    assert!(kit["purl"].as_str().unwrap().starts_with(&generic), "{kit}");
    assert!(own["licenses"].is_null() && own["hashes"].is_null() && own["purl"].is_null());
    let needs = json!({ "ref": "skill:a", "dependsOn": [b["bom-ref"]] });
    assert_eq!(bill["dependencies"][0], needs);

    repo.skill("all/b", "license: ISC", "").commit();
    assert_eq!(world.clone_of(&project, "clone").ok("sbom").stdout, run.stdout);
}

#[test]
fn no_personal_entry_stops_a_command_about_the_teams_lock() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").skill("mine", "", "").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\n");
    project.sync();
    project.commit();
    let bill = project.refuses("sbom", 0).stdout;
    for entry in ["github = 'o/r'", "path = 'gone'", "source = 'gone'"] {
        project.write("skills.local.toml", format!("[skills]\nmine = {{ {entry} }}\n"));
        assert_eq!(project.refuses("sbom", 0).stdout, bill);
        project.refuses("review", 0);
    }
}
