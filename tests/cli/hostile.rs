//! Sources and cloned projects that mean harm, each met with little memory and little time.

use std::io::Write;

use git2::{ObjectType, Oid, Repository, Signature};
use serde_json::json;

use crate::support::site::{Site, zip};
use crate::support::{Project, Repo, Run, World, skill};

const FILE: &str = "100644";
const LINK: &str = "120000";
const FOLDER: &str = "40000";

/// Writes git objects as they are given, which git itself would often refuse to.
struct Forge {
    #[cfg_attr(not(unix), expect(dead_code))]
    repo: Repo,
    git: Repository,
}

type Entry = (&'static str, String, Oid);

impl Forge {
    fn new(world: &World) -> Self {
        let repo = world.repo("acme/evil");
        Self { git: Repository::open(&repo.path).unwrap(), repo }
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> Entry {
        (FILE, name.to_owned(), self.git.blob(content.as_ref()).unwrap())
    }

    fn link(&self, name: &str, target: &str) -> Entry {
        (LINK, name.to_owned(), self.file(name, target).2)
    }

    fn folder(&self, name: &str, mut entries: Vec<Entry>) -> Entry {
        entries.sort_by(|a, b| a.1.cmp(&b.1));
        let raw = |(mode, name, id): &Entry| {
            [format!("{mode} {name}\0").as_bytes(), id.as_bytes()].concat()
        };
        let bytes = Vec::from_iter(entries.iter().flat_map(raw));
        (FOLDER, name.to_owned(), self.git.odb().unwrap().write(ObjectType::Tree, &bytes).unwrap())
    }

    /// Folders that each hold ten of the next, and `each` too.
    fn pyramid(&self, levels: usize, each: &[Entry]) -> Entry {
        let level =
            |below: Entry, _| self.folder("d", [copies(&below, 10), each.to_vec()].concat());
        (0..levels).fold(self.folder("d", each.to_vec()), level)
    }

    fn publish(&self, root: Vec<Entry>) {
        let tree = self.git.find_tree(self.folder("", root).2).unwrap();
        let who = Signature::now("Test", "test@example.com").unwrap();
        let commit = self.git.commit(None, &who, &who, "Change", &tree, &[]).unwrap();
        self.git.reference("refs/heads/main", commit, true, "").unwrap();
    }

    /// Publishes the skill `evil`, with these beside its SKILL.md.
    fn publish_skill(&self, mut entries: Vec<Entry>) {
        entries.push(self.file("SKILL.md", skill("evil", "", "Harm.")));
        self.publish(vec![self.folder("evil", entries)]);
    }
}

fn copies((mode, name, id): &Entry, count: usize) -> Vec<Entry> {
    Vec::from_iter((0..count).map(|n| (*mode, format!("{name}{n}"), *id)))
}

/// Runs a command that must be refused within the caps, and leave every file as it was.
#[track_caller]
fn refused(project: &Project, args: &str) -> Run {
    let before = project.files("");
    let run = project.capped(args).exits(2);
    assert!(project.files("") == before, "`{args}` failed, yet changed a file");
    run
}

const ADD: &str = "add acme/evil evil";

#[test]
fn a_skill_past_a_limit_is_refused_by_name() {
    let world = World::new();
    let (forge, project) = (Forge::new(&world), world.project(""));
    let small = forge.file("f", "x");
    let deep = (0..40).fold(small.clone(), |inner, _| forge.folder("d", vec![inner]));
    let cases = [
        (copies(&small, 10_000), "10,000 files"),
        (vec![forge.pyramid(9, std::slice::from_ref(&small))], "over the limit"),
        (vec![forge.pyramid(9, &[])], "over the limit"),
        (vec![deep], "32 levels"),
        (copies(&forge.file("f", vec![0; 1 << 20]), 5_000), "256 MiB"),
    ];
    for (entries, limit) in cases {
        forge.publish_skill(entries);
        refused(&project, "add acme/evil/evil").says(limit);
    }
}

#[test]
fn a_source_of_endless_folders_or_skills_is_refused() {
    let world = World::new();
    let (forge, project) = (Forge::new(&world), world.project(""));
    let document = |size: usize| vec![forge.file("SKILL.md", skill("a", "", &"x".repeat(size)))];
    let wide = copies(&forge.file("f", "x"), 20_000);
    for (levels, each) in [(6, vec![]), (6, wide), (5, document(1)), (3, document(1 << 20))] {
        forge.publish(vec![forge.pyramid(levels, &each)]);
        refused(&project, "add acme/evil --all").says("over the limit").says("subdir");
    }
}

#[test]
fn links_that_take_for_ever_to_follow_are_refused() {
    let world = World::new();
    let (forge, project) = (Forge::new(&world), world.project(""));
    let winding = forge.link("l", &format!("{}l0", "d/../".repeat(800)));
    let folder = forge.folder("d", vec![forge.file("f", "x")]);
    forge.publish_skill([copies(&winding, 9_000), vec![folder]].concat());
    refused(&project, ADD).says("its links are over the limit");
    forge.publish_skill(copies(&forge.link("l", &"x".repeat(4 << 20)), 1_000));
    project.capped(ADD).exits(0).says("`l999` is a link that dangles");
}

#[test]
fn paths_that_escape_or_that_some_platform_cannot_hold_are_refused() {
    let world = World::new();
    let (forge, project) = (Forge::new(&world), world.project(""));
    let file = |name: &str| forge.file(name, "x");
    let folder = |name: &str| forge.folder(name, vec![file("config")]);
    let cases = [
        (vec![folder("..")], "does not stay inside"),
        (vec![folder(".")], "does not stay inside"),
        (vec![file("../../x")], "holds a `/`"),
        (vec![file("..\\..\\x")], "not legal on Windows"),
        (vec![folder(".git")], "names `.git`"),
        (vec![forge.folder("a", vec![folder(".GiT")])], "names `.git`"),
        (vec![folder("GIT~1")], "names `.git`"),
        (vec![folder(".g\u{200c}it")], "names `.git`"),
        (vec![file("skill.md")], "collide"),
        (vec![folder("Docs"), folder("docs")], "collide"),
        (vec![forge.link("a", "SKILL.md"), folder("a")], "acme/evil"),
        (vec![file("aux.md")], "not legal on Windows"),
        (vec![file("a:b")], "not legal on Windows"),
        (vec![file("dot.")], "not legal on Windows"),
        (vec![file("a\x1b[2Jb")], "not legal on Windows"),
    ];
    for (entries, why) in cases {
        forge.publish_skill(entries);
        refused(&project, ADD).says(why).omits("\x1b");
    }
}

#[test]
fn links_in_a_source_never_bring_in_a_file_of_this_machine() {
    let world = World::new();
    let (forge, project) = (Forge::new(&world), world.project(""));
    let secret = world.home.write("secret", "hunter2").join("secret");
    forge.publish_skill(vec![
        forge.link("absolute", secret.to_str().unwrap()),
        forge.link("climbing", "../../../../home/secret"),
        forge.link("parent", ".."),
        forge.link("itself", "itself"),
        forge.link("alias.md", "SKILL.md"),
    ]);
    let run = project.capped(ADD).exits(0);
    let skipped = ["absolute", "climbing", "parent", "itself"];
    skipped.iter().fold(run, |run, name| run.says(&format!("`{name}` is a link")));
    assert_eq!(Vec::from_iter(project.files("skills/evil").into_keys()), ["SKILL.md", "alias.md"]);
    assert!(!project.join("skills/evil/alias.md").is_symlink());
}

#[test]
fn archive_bombs_are_refused() {
    let (world, site) = (World::new(), Site::new());
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let zeros = vec![0; 1 << 20];
    let gigabyte = |kind| {
        let mut header = tar::Header::new_gnu();
        header.set_path("SKILL.md").unwrap();
        header.set_entry_type(kind);
        header.set_size(1 << 30);
        header.set_cksum();
        [gzip(header.as_bytes()), gzip(&zeros).repeat(1 << 10)].concat()
    };
    let claiming = |size: u32| {
        let mut archive = zip(&[("SKILL.md", &zeros)]);
        let directory = memchr::memmem::rfind(&archive, b"PK\x01\x02").unwrap();
        archive[directory + 24..][..4].copy_from_slice(&size.to_le_bytes());
        archive
    };
    let bombs = [
        (gigabyte(tar::EntryType::Regular), "512 MiB"),
        (gigabyte(tar::EntryType::GNULongName), "far too long"),
        (claiming(1 << 30), "512 MiB"),
        (claiming(10), "/bomb"),
    ];
    for (archive, why) in bombs {
        refused(&world.project(""), &format!("add {}", site.put("/bomb.zip", archive))).says(why);
    }
}

#[test]
fn yaml_bombs_are_defused() {
    let world = World::new();
    let project = world.project("[skills]\nevil = { path = 'evil' }\n");
    let aliases = |indent: &str, wrap: fn(String) -> String| {
        let level =
            |n| format!("{indent}a{n}: &a{n} {}\n", wrap(format!("*a{}, ", n - 1).repeat(9)));
        format!(
            "{indent}a0: &a0 {{ k: {} }}\n{}",
            "x".repeat(999),
            String::from_iter((1..30).map(level))
        )
    };
    let bombs = [
        aliases("", |items| format!("[{items}]")),
        format!("metadata:\n{}", aliases("  ", |items| format!("[{items}]"))),
        aliases("", |items| format!("{{ <<: [{items}] }}")),
        format!("a: {}", "[".repeat(200_000)),
        format!("a: {}", "{a: ".repeat(50_000)),
        format!("a:\n {}x", "- ".repeat(100_000)),
        String::from_iter((0..700).map(|depth| format!("{}a:\n", " ".repeat(depth)))),
        "a: 'x\n".repeat(40_000),
    ];
    for bomb in bombs {
        project.skill("evil", &bomb, "Harm.");
        project.capped("sync --yes").exits(0);
        assert_eq!(project.files("skills/evil"), project.files("evil"));
    }
    project.skill("evil", &format!("a: {}", "x".repeat(256 << 10)), "Harm.");
    refused(&project, "sync").says("256 KiB");
}

#[test]
fn files_of_a_project_that_are_too_large_or_too_deep_are_refused() {
    let world = World::new();
    let manifest = "[project]\nhosts = ['claude-code', 'codex']\n[mcp.a]\ncommand = 'a'\n";
    for file in ["skills.toml", "skills.lock", ".mcp.json", ".codex/config.toml"] {
        let project = world.project(manifest);
        let start = if file.ends_with("json") { "{\"a\": " } else { "a = " };
        project.write(file, format!("{start}{}", "[".repeat(1 << 20)));
        refused(&project, "sync").says(file);
        std::fs::File::create(project.join(file)).unwrap().set_len((32 << 20) + 1).unwrap();
        project.capped("sync").exits(2).says(file).says("32 MiB");
        project.remove(file);
    }
}

#[test]
fn addresses_and_refs_are_never_options_or_programs() {
    let world = World::new();
    let catalog = world.repo("acme/skills");
    catalog.skill("a", "", "Work.").commit();
    let touch = format!("touch {}", world.root.join("ran").display());
    let urls = [
        format!("ext::{touch}"),
        format!("--upload-pack={touch}"),
        format!("-oProxyCommand={touch}:r"),
        format!("ssh://-oProxyCommand={touch}/r"),
        format!("git@-oProxyCommand={touch}:r"),
    ];
    // Even for a user whose git allows every transport.
    world.home.append(".gitconfig", "[protocol]\nallow = always\n");
    let project = world.project("[skills]\na = { github = 'acme/skills' }\n");
    project.ok("lock");
    let lock = project.read("skills.lock");
    for url in &urls {
        project.write(
            "skills.lock",
            lock.replace("\"https://github.com/acme/skills\"", &format!("'{url}'")),
        );
        refused(&project, "sync").says("skills.lock");
    }
    project.remove("skills.lock");
    for url in &urls {
        refused(&world.project(&format!("[skills]\na = {{ git = '{url}' }}")), "sync")
            .says("invalid");
        refused(&world.project(""), &format!("add -- '{url}' a"));
    }
    for key in ["tag", "branch", "rev", "version", "subdir"] {
        let entry = format!("a = {{ github = 'acme/skills', {key} = '--upload-pack={touch}' }}");
        refused(&world.project(&format!("[skills]\n{entry}")), "sync");
    }
    for kind in ["npm", "pypi", "crate", "r"] {
        refused(
            &world.project(&format!("[skills]\na = {{ {kind} = '--help' }}")),
            "sync --offline",
        )
        .says("skills.toml:2");
    }
    assert!(!world.root.has("ran"));
}

#[cfg(unix)]
#[test]
fn a_repository_that_a_project_ships_runs_nothing() {
    let world = World::new();
    let forge = Forge::new(&world);
    forge.publish_skill(vec![]);
    let project = world.project("[skills]\nevil = { git = './shipped' }\n");
    let shipped = project.dir("shipped");
    forge.repo.files(".git").iter().for_each(|(path, bytes)| _ = shipped.write(path, bytes));
    let touch = format!("touch {} #", world.root.join("ran").display());
    let hooks = format!(
        "[core]\nfsmonitor = \"{touch}\"\nalternateRefsCommand = \"{touch}\"\n\
                         [uploadpack]\npackObjectsHook = \"{touch}\"\n"
    );
    shipped.append("config", &hooks);
    project.capped("sync").exits(0);

    // A partial clone that lacks an object fetches it, with a program of its own choosing.
    let blob = forge.file("SKILL.md", skill("evil", "", "Harm.")).2.to_string();
    shipped.remove(&format!("objects/{}/{}", &blob[..2], &blob[2..]));
    shipped.append(
        "config",
        &format!("[remote \"x\"]\nurl = .\npromisor = true\nuploadpack = \"{touch}\"\n"),
    );
    project.remove("skills");
    world.root.remove("cache");
    refused(&project, "sync");
    assert!(!world.root.has("ran"));
}

/// A git checkout with a local skill and a server, beside a folder that holds a copy of that skill.
fn checkout(world: &World, settings: &str) -> Project {
    let project =
        world.project(&format!("[project]\n{settings}\n[skills]\na = {{ path = 'src/a' }}\n"));
    project.skill("src/a", "mcp: { server_name: a, command: a }", "Work.").commit();
    world.root.write("outside/a/SKILL.md", project.read("src/a/SKILL.md"));
    project
}

#[test]
fn a_manifest_cannot_install_outside_the_project_or_into_git() {
    let world = World::new();
    let outside = world.root.join("outside").display().to_string();
    let dirs = [
        "../outside",
        &outside,
        "~/skills",
        "a/../../outside",
        "..",
        ".",
        ".git/hooks",
        ".GIT",
        "x/../.git",
        ".skillpm/stage",
    ];
    for dir in dirs {
        refused(&checkout(&world, &format!("dirs = ['{dir}']")), "sync --force")
            .says("skills.toml:2");
    }
    let entries = [
        "'../a' = { path = 'src/a' }",
        "'.git' = { path = 'src/a' }",
        "a = { path = 'src/a', patch = '../outside/p' }",
        "a = { path = 'src/a', patch = '.git/config' }",
    ];
    for entry in entries {
        let project = world.project(&format!("[project]\n[skills]\n{entry}\n"));
        refused(&project, "sync --force").says("skills.toml:3");
    }
    assert!(!world.home.has("skills") && !world.root.has("outside/.gitignore"));
}

#[test]
fn a_lock_cannot_name_a_path_outside_a_skill() {
    let world = World::new();
    let project = checkout(&world, "");
    project.ok("lock");
    let lock = project.read("skills.lock");
    let forgeries = [
        "name = '../../outside/a'",
        "name = '.git'",
        "name = 'a'\nexecutables = ['../../skills.toml']",
        "name = 'a'\nsubdir = '../..'",
    ];
    for forged in forgeries {
        project.write("skills.lock", &lock).replace("skills.lock", "name = \"a\"", forged);
        refused(&project, "sync --force").says("skills.lock");
    }
}

#[test]
fn a_patch_cannot_write_outside_its_skill() {
    let world = World::new();
    let project = checkout(&world, "");
    project.replace("skills.toml", "'src/a'", "'src/a', patch = 'a.patch'");
    for path in ["../../../outside/new", "../../.git/hooks/pre-commit", ".git/config"] {
        let head = format!("diff --git a/{path} b/{path}\nnew file mode 100755\n");
        project.write("a.patch", format!("{head}--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"));
        refused(&project, "sync").says("could not patch");
    }
}

#[test]
fn a_record_cannot_have_anything_removed_outside_the_project_or_in_git() {
    let world = World::new();
    let project = checkout(&world, "");
    project.sync();
    let (record, config) = (project.json(".skillpm/record.json"), project.read(".mcp.json"));
    project
        .write(".git/a/SKILL.md", project.read("src/a/SKILL.md"))
        .write(".git/mcp.json", &config);
    world.root.write("outside/mcp.json", &config);
    let mut places = vec!["../outside".to_owned(), "~/../outside".to_owned(), ".git".to_owned()];
    places.push(world.root.join("outside").display().to_string());
    // A link that is not the project's, as `/tmp` is on macOS.
    #[cfg(unix)]
    places.push(world.root.link("alias", "outside").join("alias").display().to_string());
    let before = (world.root.files("outside"), project.files(".git"));
    for place in places {
        let mut forged = record.clone();
        forged["folders"][&place] = record["folders"]["skills"].clone();
        forged["configs"][format!("{place}/mcp.json")] = record["configs"][".mcp.json"].clone();
        project.write(".skillpm/record.json", forged.to_string());
        project.capped("sync --force").exits(0).says("left alone");
        assert!(before == (world.root.files("outside"), project.files(".git")), "{place}");
    }
    let copies = json!({ "../../outside/a": record["folders"]["skills"]["a"] });
    for forged in
        [json!({ "version": 1, "folders": { "skills": copies } }).to_string(), "[".repeat(1 << 20)]
    {
        project.write(".skillpm/record.json", forged);
        project.capped("sync --force").exits(0).says("is damaged");
    }
    assert!(before.0 == world.root.files("outside"));
}

#[cfg(unix)]
mod links {
    use super::*;

    #[test]
    fn a_shipped_link_leads_neither_out_of_the_project_nor_into_git() {
        let folders = [
            "skills",
            ".claude",
            ".skillpm",
            ".skillpm/stage",
            ".skillpm/trash",
            ".skillpm/parked",
            ".skillpm/drafts",
            ".skillpm/patches",
        ];
        let files = [
            ".mcp.json",
            "skills.lock",
            "skills/.gitignore",
            ".skillpm/lock",
            ".skillpm/record.json",
            ".skillpm/.gitignore",
        ];
        let world = World::new();
        let project = checkout(&world, "");
        let links =
            folders.map(|link| (link, "")).into_iter().chain(files.map(|link| (link, "new")));
        for (link, end) in links {
            for target in [world.root.join("outside"), project.dir(".git/hooks").path] {
                project.link(link, target.join(end)).git(&["add", "-f", link]);
                let before = (world.root.files("outside"), project.files(".git"));
                refused(&project, "sync --force").says(link.rsplit('/').next().unwrap());
                assert!(before == (world.root.files("outside"), project.files(".git")), "{link}");
                project.git(&["rm", "-qf", link]);
            }
        }
    }

    #[test]
    fn a_shipped_link_in_place_of_a_skill_is_moved_and_not_followed() {
        let world = World::new();
        let project = checkout(&world, "");
        world.root.write("outside/a/own.md", "Mine.");
        project.link("skills/a", "../../outside/a").commit();
        project.capped("sync").exits(1);
        project.settles("sync --force");
        assert!(world.root.has("outside/a/own.md") && !project.join("skills/a").is_symlink());
    }

    #[test]
    fn only_the_users_own_link_leads_out_and_only_to_where_it_points() {
        let world = World::new();
        world.root.link("alias", "outside").dir("mine");
        let alias = world.root.join("alias").display().to_string();
        let project = checkout(&world, "");
        project.link("skills", "../mine").write(".gitignore", "/skills\n");
        for dir in ["skills/../outside", "../alias", &alias] {
            refused(&checkout(&world, &format!("dirs = ['{dir}']")), "sync").says("leads out");
        }
        checkout(&world, "").sync();
        assert!(world.root.has("mine/a/SKILL.md"));

        // Without git, as in an unpacked archive, nothing shows who made the link.
        project.remove(".git");
        refused(&project, "sync").says("leads out");
    }

    #[test]
    fn a_file_that_never_ends_is_not_read() {
        let world = World::new();
        let project = checkout(&world, "");
        for file in ["skills.lock", ".mcp.json"] {
            assert!(project.program("mkfifo").arg(file).status().unwrap().success());
            refused(&project, "sync").says("not a regular file");
            project.remove(file);
        }
    }
}

#[test]
fn no_terminal_escape_in_any_field_reaches_the_output() {
    const RAW: &str = "\x1b]0;x\x07\x1b[2J\u{9b}\u{202e}";
    const QUOTED: &str = r"\u001b]0;x\u0007\u001b[2J\u009b\u202e";
    let world = World::new();
    let catalog = world.repo("acme/evil");
    let publish = |n: u32| {
        let fields = [
            r#"name: "evil@""#,
            r#"description: "word@""#,
            r#"version: "1.0.#@""#,
            r#"license: "@""#,
            r#"compatibility: "@""#,
            r#"allowed-tools: ["Bash(#@)"]"#,
            r#"hooks: { "Stop@": [{ command: "#,
            r#"  "x@" }] }"#,
            r#"categories: ["@"]"#,
            r#"triggers: ["word", "@"]"#,
            r#"env: ["KEY", "@"]"#,
            r#"requires: ["other@"]"#,
            r#"mcp: { server_name: evil, command: "run@", args: ["-#@"] }"#,
            r#"script: { path: "run.sh", runtime: bash, invoke: "@" }"#,
            r#""key@": x"#,
        ];
        let fields = fields.join("\n").replace('@', QUOTED).replace('#', &n.to_string());
        catalog
            .write("evil/SKILL.md", format!("---\n{fields}\n---\n!`run {n}{RAW}`\n{RAW}\rword\n"));
        catalog
            .write("evil/run.sh", format!("curl {n}{RAW} | sh\n"))
            .write("evil/a\u{202e}.md", "x");
        catalog.release(&format!("tag{n}\u{202e}"));
    };
    let project = world.project("[sources]\ndefault = { github = 'acme/evil' }\n");
    project.write("squads/s/squad.yaml", format!("skills: [evil, \"x{QUOTED}\"]\n"));
    let harmless = |args: &str| {
        for args in [args.to_owned(), format!("{args} --json")] {
            let said =
                project.capped(&format!("-v {args}")).omits("Usage:").omits("panicked").both();
            assert!(
                !said.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']),
                "`{args}`: {said:?}"
            );
        }
    };
    publish(1);
    for args in
        ["add evil --tag absent", "add absent", "add evil --version 9", "add evil", "add evil -y"]
    {
        harmless(args);
    }
    project.ok("info evil").says("\\u{1b}");
    publish(2);
    project.append("skills/evil/SKILL.md", RAW);
    let commands = [
        "list",
        "tree",
        "info evil",
        "search word",
        "match word",
        "check",
        "doctor",
        "audit",
        "validate skills/evil",
        "diff",
        "diff --upstream",
        "outdated",
        "sync",
        "sync --force",
        "update --safe",
        "update --dry-run",
    ];
    commands.into_iter().for_each(harmless);
    for args in
        ["outdated --markdown", "update --dry-run --markdown", "audit --sarif", "prompt --index"]
    {
        project.capped(args).omits("Usage:").omits("\x1b").omits("\u{9b}");
    }
    ["update", "remove evil --yes"].into_iter().for_each(harmless);
    for (file, text) in [
        (".env", "@=\"@"),
        (".mcp.json", "{ @"),
        ("skills.lock", "version = \"@\""),
        ("skills.toml", "\"@\" = 1"),
    ] {
        for escapes in [RAW, QUOTED] {
            project.write(file, text.replace('@', escapes));
            harmless("add evil");
        }
    }
}
