//! Names beyond ASCII, and what file systems and checkouts do to names and links.

use itertools::Itertools;

use crate::support::site::{Site, sha256, zip};
use crate::support::{World, skill};

const COMPOSED: &str = "men\u{fc}.md";
const DECOMPOSED: &str = "menu\u{308}.md";

/// The hash that the lock has for these files.
fn hash_of(files: &[(&str, &str)]) -> String {
    let lines = files.iter().sorted().map(|(path, text)| format!("{}  {path}\n", sha256(text)));
    format!("sha256:{}", sha256(String::from_iter(lines)))
}

#[test]
fn names_beyond_ascii_get_keys_of_their_own() {
    let world = World::new();
    let repo = world.repo("o/r");
    for name in ["天气", "菜谱", "заметки", "Über"] {
        repo.skill(name, "", "");
    }
    repo.commit();
    let project = world.project("");
    project.settles("add o/r 天气").says("+ tian-qi");
    project.settles("add o/r --all").says("+ cai-pu").says("+ zametki").says("+ uber");
    world.clone_of(&project, "clone").ok("sync --locked").says("+ zametki");
}

#[test]
fn an_included_skill_keeps_the_key_that_it_was_locked_with() {
    let world = World::new();
    let project = world.project("[sources]\ns = { path = 'lib', include = ['*'] }\n");
    project.skill("lib/天气", "", "");
    project.ok("lock");
    project.replace("skills.lock", "name = \"tian-qi\"", "name = \"skill\"");
    project.settles("sync --locked").says("+ skill").omits("tian-qi");
}

#[test]
fn a_name_in_a_code_page_spoils_only_its_own_skill_and_no_old_lock() {
    let (world, site) = (World::new(), Site::new());
    let (a, b) = (skill("a", "", ""), skill("b", "", ""));
    let named = |name: &str| zip(&[("a/SKILL.md", &*a), (name, ""), ("b/SKILL.md", &b)]);
    let url = site.put("/kit.zip", named("a/QQQQ.md"));
    let old = world.empty_project("old");
    old.ok(&format!("add {url} a"));

    // These bytes are `说明` in GBK, and `╦╡├≈` in the code page of DOS.
    let gbk = bstr::ByteSlice::replace(&named("a/QQQQ.md")[..], "QQQQ", b"\xcb\xb5\xc3\xf7");
    site.put("/kit.zip", gbk);
    let project = world.project("");
    project.refuses(&format!("add {url} a"), 2).says("is not UTF-8");
    project.settles(&format!("add {url} --all")).says("passed over `a`").says("+ b");

    let hash = |name| hash_of(&[("SKILL.md", &a), (name, "")]);
    old.replace("skills.lock", &hash("QQQQ.md"), &hash("╦╡├≈.md"));
    world.clone_of(&old, "clone").ok("sync --locked").says("+ a");
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_on_disk_that_is_not_utf_8_spoils_only_its_own_skill() {
    use std::os::unix::ffi::OsStrExt;

    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "").skill("b", "", "");
    std::fs::write(repo.join("a").join(std::ffi::OsStr::from_bytes(b"caf\xe9.md")), "").unwrap();
    repo.commit();
    for (name, source) in [("git", "o/r"), ("path", "../repos/o/r")] {
        let project = world.empty_project(name);
        project.settles(&format!("add {source} --all")).says("passed over `a`").says("+ b");
        project.refuses(&format!("add {source} a"), 2).says("is not UTF-8");
    }
}

/// A Mac cannot hold both.
#[test]
#[cfg(not(target_os = "macos"))]
fn two_spellings_of_one_name_are_refused_but_an_old_lock_of_them_holds() {
    let (world, site) = (World::new(), Site::new());
    let text = skill("a", "", "");
    let one = [("SKILL.md", &*text), (DECOMPOSED, "")];
    let both = [one[0], one[1], (COMPOSED, "")];
    let url = site.put("/a.zip", zip(&one));
    let old = world.empty_project("old");
    old.ok(&format!("add {url}"));
    site.put("/a.zip", zip(&both));
    world.project("").refuses(&format!("add {url}"), 2).says("collide by Unicode normal form");

    old.replace("skills.lock", &hash_of(&one), &hash_of(&both));
    if cfg!(target_os = "linux") {
        let clone = world.clone_of(&old, "clone");
        clone.ok("sync --locked");
        clone.ok("update");
    }
}

#[test]
fn a_path_skill_fits_its_lock_in_either_normal_form() {
    let world = World::new();
    let text = skill("a", "", "");
    let hash = |name| hash_of(&[("SKILL.md", &text), (name, "")]);
    let project_with = |name: &str, file: &str| {
        let project = world.empty_project(name);
        project.write("skills.toml", "[skills]\na = { path = 'lib/a' }\n");
        project.write("lib/a/SKILL.md", &text).write(&format!("lib/a/{file}"), "");
        project
    };
    let mac = project_with("mac", DECOMPOSED);
    mac.sync();
    assert_eq!(mac.locked("a")["hash"], hash(COMPOSED));
    let new = mac.read("skills.lock");
    let old = new.replace(&hash(COMPOSED), &hash(DECOMPOSED));
    for (age, lock) in [("new", new), ("old", old)] {
        for file in [COMPOSED, DECOMPOSED] {
            let project = project_with(&format!("{age}-{}", file.len()), file);
            project.write("skills.lock", &lock);
            project.settles("sync --locked");
        }
    }
    mac.skill("skills/own", "", "").write(&format!("skills/own/{DECOMPOSED}"), "");
    mac.settles("add ./skills/own");
    assert!(mac.has(&format!("skills/own/{DECOMPOSED}")));
}

#[test]
fn a_link_that_git_checked_out_as_text_is_named() {
    const CAUSE: &str = "that git checked out as a text file";
    let world = World::new();
    let cases = [
        (".claude/skills", "../.agents/skills"),
        (".claude", ".agents"),
        (".mcp.json", ".agents/mcp.json"),
        ("lib/a", "../.agents/skills/a"),
        ("lib/a/SKILL.md", "../../.agents/skills/a/SKILL.md"),
    ];
    for (index, (link, target)) in cases.into_iter().enumerate() {
        let project = world.empty_project(&index.to_string());
        let manifest = "[project]\nhosts = ['claude-code']\n[skills]\na = { path = 'lib/a' }\n";
        project
            .write("skills.toml", manifest)
            .skill(".agents/skills/a", "", "")
            .write(link, target);
        project.refuses("sync", 2).says(&format!("is a link to `{target}` {CAUSE}"));
    }
    let project = world.project("");
    project.write("skills/a", "../lib/a").write("skills/b/SKILL.md", "../../lib/b/SKILL.md");
    let list = project.ok("list --json");
    for name in ["a", "b"] {
        assert!(list.row(name)["error"].as_str().unwrap().contains(CAUSE), "{name}");
    }
    project.refuses("validate skills/b", 1).says(CAUSE);
}
