//! `url` sources: one file, archives, and a site's index.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::server::{Mood, Request, Response};
use crate::support::site::{Site, sha256, tar_gz, zip};
use crate::support::{Project, World, skill};

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const HTML: &str = "<!DOCTYPE html>\n<html><body>Sign in</body></html>";

fn notes(body: &str) -> String {
    skill("notes", "", body)
}

fn wanting(world: &World, url: &str) -> Project {
    world.project(&format!("[skills]\nnotes = {{ url = '{url}' }}\n"))
}

#[test]
fn each_kind_of_download_installs_byte_for_byte() {
    let (world, site) = (World::new(), Site::new());
    let text = notes("One.\r\nTwo.");
    let files = |at: &str| {
        let files = [("SKILL.md", &*text), ("bin/run.sh", "echo"), (".hidden", "")];
        files.map(|(path, content)| (format!("{at}{path}"), content.to_owned()))
    };
    let downloads = [
        ("/raw/notes/SKILL.md", text.clone().into_bytes(), 1),
        ("/a.zip", zip(&files("")), 3),
        ("/b.skill", zip(&files("notes/")), 3),
        ("/c.tar.gz", tar_gz(&files("repo-1.0/skills/notes/")), 3),
        ("/download?id=7", zip(&files("")), 3),
    ];
    for (index, (path, bytes, count)) in downloads.into_iter().enumerate() {
        let (url, project) = (site.put(path, bytes), world.empty_project(&format!("p{index}")));
        project.settles(&format!("add {url}"));
        assert_eq!(project.locked("notes")["url"], url);
        let expected = files("").into_iter().take(count).map(|(path, text)| (path, text.into()));
        assert_eq!(project.files("skills/notes"), expected.collect(), "{path}");
        #[cfg(unix)]
        assert!(count == 1 || project.mode("skills/notes/bin/run.sh") & 0o100 != 0, "{path}");
    }
}

#[test]
fn a_changed_download_fails_under_the_lock_and_is_an_update() {
    let (world, site) = (World::new(), Site::new());
    let project = wanting(&world, &site.put("/notes.zip", zip(&[("SKILL.md", notes("Old."))])));
    project.sync();
    project.ok("outdated");
    site.put("/notes.zip", zip(&[("SKILL.md", notes("New."))]));

    world.clone_of(&project, "clone").refuses("sync", 2).says("does not match its hash");
    site.asked();
    project.remove("skills/notes");
    project.sync();
    assert_eq!((project.read("skills/notes/SKILL.md"), site.asked()), (notes("Old."), vec![]));

    project.refuses("outdated", 1);
    project.run("diff --upstream").says("+New.");
    project.settles("update");
    assert_eq!(project.read("skills/notes/SKILL.md"), notes("New."));
}

#[test]
fn an_error_page_does_not_replace_a_skill() {
    let (world, site) = (World::new(), Site::new());
    let project = wanting(&world, &site.put("/SKILL.md", "Bare."));
    project.sync();
    for good in ["Still bare.".to_owned(), notes("Good.")] {
        site.put("/SKILL.md", good.clone());
        project.ok("update");
        assert_eq!(project.read("skills/notes/SKILL.md"), good);
    }
    site.put("/SKILL.md", format!("Error 503\n{HTML}"));
    project.refuses("update", 2).says("sent an HTML page");
    site.put("/SKILL.md", "Too Many Requests");
    project.refuses("update", 2).says("without the frontmatter");
    world.root.remove("cache");
    project.refuses("update", 2).says("without frontmatter or a heading");
}

#[test]
fn a_patch_whose_locked_download_is_gone_has_a_way_out() {
    let (world, site, file) = (World::new(), Site::new(), "skills/notes/SKILL.md");
    let project = wanting(&world, &site.put("/SKILL.md", notes("Old.")));
    project.sync();
    let unpatched = project.read("skills.toml");
    project.append(file, "Mine.\n");
    project.settles("patch notes");
    site.put("/SKILL.md", notes("New."));
    world.root.remove("cache");
    for command in ["update", "patch notes --merge"] {
        project.refuses(command, 2).says("take `patch` out of its entry");
    }
    project.write("skills.toml", unpatched);
    project.settles("update notes");
    assert!(project.read("patches/notes.patch").contains("+Mine."));
    project.append(file, "Mine.\n");
    project.settles("patch notes");
    assert_eq!(project.read(file), notes("New.") + "Mine.\n");
}

#[test]
fn an_archive_in_which_another_skill_changed_still_fits() {
    let (world, site) = (World::new(), Site::new());
    let archive =
        |other| zip(&[("notes/SKILL.md", notes("")), ("b/SKILL.md", skill("b", "", other))]);
    let project = wanting(&world, &site.put("/all.zip", archive("Old.")));
    project.sync();
    let lock = project.read("skills.lock");
    site.put("/all.zip", archive("New."));
    world.clone_of(&project, "clone").settles("sync --locked");
    project.settles("update");
    assert_eq!(project.read("skills.lock"), lock);
}

#[test]
fn bad_downloads_are_named_and_change_nothing() {
    let (world, site) = (World::new(), Site::new());
    let project = world.project("[skills]\n");
    let whole = [("SKILL.md", notes(""))];
    let with = |name: &str| zip(&[("SKILL.md", notes("")), (name, String::new())]);
    let many = (0..10_000).map(|n| (format!("f{n}"), String::new()));
    let many = Vec::from_iter(many.chain([("SKILL.md".to_owned(), notes(""))]));
    let cases = [
        ("/SKILL.md", HTML.into(), "sent an HTML page"),
        ("/html.zip", HTML.into(), "sent an HTML page"),
        ("/", HTML.into(), "no `.well-known` index"),
        ("/error.md", br#"{"error": "no"}"#.to_vec(), "sent JSON"),
        ("/empty.md", Vec::new(), "empty or unknown"),
        ("/escape.zip", with("../outside"), "does not stay inside"),
        ("/git.zip", with(".git/config"), "names `.git`"),
        ("/case.zip", with("skill.md"), "collide by case"),
        ("/deep.zip", with(&format!("{}f", "d/".repeat(33))), "32 levels"),
        ("/many.tgz", tar_gz(&many), "10,000 files"),
        ("/cut.zip", zip(&whole)[..60].to_vec(), "truncated"),
        ("/cut.tgz", tar_gz(&whole)[..60].to_vec(), "truncated"),
        ("/none.zip", zip(&[("README.md", "")]), "holds no skill"),
    ];
    for (path, bytes, complaint) in cases {
        project.refuses(&format!("add {}", site.put(path, bytes)), 2).says(complaint);
    }
    project.refuses(&format!("add {}/absent.zip", site.url), 2).says("404");
    assert_eq!(world.root.files("cache/scratch-v1").len(), 0);
}

/// Answers each connection with the next of these, piece by piece, and closes it.
fn raw_server(answers: Vec<Vec<Vec<u8>>>, pause: Duration) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/SKILL.md", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (pieces, mut stream) in answers.into_iter().zip(listener.incoming().flatten()) {
            Request::read(&mut BufReader::new(&stream)).unwrap();
            for piece in pieces {
                drop(stream.write_all(&piece));
                std::thread::sleep(pause);
            }
        }
    });
    url
}

#[test]
fn a_cut_transfer_is_tried_again_and_a_huge_one_is_not_begun() {
    let (world, whole) = (World::new(), Response::new(200, notes("Whole.")).to_bytes());
    let cut = || vec![whole[..whole.len() - 3].to_vec()];
    let url = raw_server(vec![cut(); 4], Duration::ZERO);
    wanting(&world, &url).refuses("sync", 2).says("truncated");

    let huge = b"HTTP/1.1 200 OK\r\nContent-Length: 536870913\r\n\r\n".to_vec();
    let url = raw_server(vec![vec![huge]], Duration::ZERO);
    wanting(&world, &url).refuses("sync", 2).says("512 MiB");

    let project = wanting(&world, &raw_server(vec![cut(), vec![whole.clone()]], Duration::ZERO));
    project.sync();
    assert_eq!(project.read("skills/notes/SKILL.md"), notes("Whole."));
}

#[test]
fn a_stall_ends_a_transfer_but_slowness_does_not() {
    let (world, site) = (World::new(), Site::new());
    let impatient = |url: &str| wanting(&world, url).with_env("SKILLPM_STALL_TIMEOUT", "2");
    site.set_mood(Mood::Stalled);
    impatient(&site.put("/SKILL.md", notes(""))).refuses("sync", 2).says("stalled");

    let whole = Response::new(200, notes("")).to_bytes();
    let halves = whole.chunks(whole.len() - 3).map(Vec::from).collect();
    impatient(&raw_server(vec![halves], Duration::from_secs(30)))
        .refuses("sync", 2)
        .says("stalled");

    let drips = whole.chunks(3).map(Vec::from).collect();
    impatient(&raw_server(vec![drips], Duration::from_millis(100))).sync();
}

#[test]
fn retries_are_bounded_and_wait_as_long_as_asked() {
    let (world, tries) = (World::new(), AtomicUsize::new(0));
    let busy = |seconds: u32| Response::new(429, "").header("Retry-After", seconds);
    let site = Site::guarded(move |request| {
        (request.target == "/ok.md" && tries.fetch_add(1, Ordering::SeqCst) == 0).then(|| busy(1))
    });
    wanting(&world, &site.answer("/busy.md", busy(0))).refuses("sync", 2).says("429");
    assert_eq!(site.asked().len(), 4);
    wanting(&world, &site.answer("/later.md", busy(3600))).refuses("sync", 2).says("3600 seconds");
    assert_eq!(site.asked().len(), 1);
    wanting(&world, &site.put("/ok.md", notes(""))).sync().says("Waiting 1 s");
    assert_eq!(site.asked().len(), 2);
}

#[test]
fn credentials_go_to_their_own_origin_and_into_no_file() {
    let (world, other) = (World::new(), Site::new());
    let site = Site::guarded(|request| {
        let is_known =
            request.headers.get("authorization").is_some_and(|it| it == "Basic bWU6aHVudGVyMg==");
        (!is_known).then(|| Response::new(401, ""))
    });
    let redirect = |to: &str| Response::new(302, "").header("Location", to);
    other.answer("/first", redirect(&other.put("/second", notes(""))));
    site.answer("/moved", redirect(&format!("{}/first", other.url)));
    let url = site.answer("/SKILL.md", redirect("/moved"));

    let project = world.empty_project("project");
    project.refuses(&format!("add {url}"), 2).says("401");
    project.settles(&format!("add -v {}", url.replace("://", "://me:hunter2@"))).omits("hunter2");
    let seen = other.take_log();
    assert_eq!(seen.len(), 2);
    assert!(seen.iter().all(|(request, _)| !request.headers.contains_key("authorization")));
    assert_eq!(world.root.files_holding("", "hunter2"), [""; 0]);

    project
        .refuses(&format!("add {}", other.answer("/a.md", redirect("/a.md"))), 2)
        .says("redirected");
}

#[test]
fn an_index_with_digests_gives_only_the_skills_asked_for() {
    let (world, site) = (World::new(), Site::new());
    let archive = tar_gz(&[("SKILL.md", skill("tools", "", "")), ("run.sh", "echo".into())]);
    let item = |name, kind, url, bytes: &[u8]| json!({ "name": name, "type": kind, "url": url, "digest": format!("sha256:{}", sha256(bytes)) });
    let publish = |body: &str| {
        let skills = [
            item("notes", "skill-md", "notes/SKILL.md", notes(body).as_bytes()),
            item("tools", "archive", "/files/tools.tgz", &archive),
            item("forged", "archive", "/files/tools.tgz", b"other"),
            item("future", "hologram", "x", b""),
        ];
        let index = json!({ "$schema": SCHEMA, "skills": skills });
        site.put("/.well-known/agent-skills/index.json", index.to_string());
        site.put("/.well-known/agent-skills/notes/SKILL.md", notes(body));
    };
    publish("Old.");
    site.put("/", HTML);
    site.put("/files/tools.tgz", archive.clone());

    let project = world.empty_project("project");
    project.settles(&format!("add {} notes", site.url)).says("passed over `future`");
    assert!(!site.asked().contains(&"/files/tools.tgz".to_owned()));
    project.settles(&format!("add {} tools", site.url));
    assert_eq!(project.read("skills/tools/run.sh"), "echo");
    project.refuses(&format!("add {} forged", site.url), 2).says("does not match its digest");
    world.clone_of(&project, "clone").settles("sync --locked");

    publish("New.");
    project.settles("update");
    assert_eq!(project.read("skills/notes/SKILL.md"), notes("New."));

    site.put("/.well-known/agent-skills/index.json", r#"{"$schema": "v9", "skills": []}"#);
    project.refuses("outdated", 2).says("unknown `$schema`");
}

#[test]
fn an_index_of_files_is_found_under_a_path_and_at_the_root() {
    let (world, site) = (World::new(), Site::new());
    for (base, name) in [("/docs", "inner"), ("", "outer")] {
        let skills = json!([{ "name": name, "files": ["SKILL.md", "refs/a #1.md"] }]);
        site.put(
            &format!("{base}/.well-known/skills/index.json"),
            json!({ "skills": skills }).to_string(),
        );
        site.put(&format!("{base}/.well-known/skills/{name}/SKILL.md"), skill(name, "", ""));
        site.put(&format!("{base}/.well-known/skills/{name}/refs/a #1.md"), "Old.");
    }
    let project = world.empty_project("project");
    project.settles(&format!("add {}/docs --all", site.url)).omits("site's root");
    assert!(project.has("skills/inner") && !project.has("skills/outer"));
    project.settles(&format!("add {}/blog --all", site.url)).says("no skill or index at `/blog`");

    // The index itself stays the same when a file changes.
    site.put("/.well-known/skills/outer/refs/a #1.md", "New.");
    project.settles("update");
    assert_eq!(project.read("skills/outer/refs/a #1.md"), "New.");

    let fallback = Response::new(200, HTML).header("Content-Type", "text/html");
    site.answer("/.well-known/skills/outer/refs/a #1.md", fallback);
    project.refuses("update", 2).says("sent an HTML page");
    let escaping = json!({ "skills": [{ "name": "outer", "files": ["SKILL.md", "../../x"] }] });
    site.put("/.well-known/skills/index.json", escaping.to_string());
    project.refuses("update", 2).says("does not stay inside");
}

#[test]
fn min_age_goes_by_last_modified() {
    let (world, site) = (World::new(), Site::new());
    let publish = |body, date| {
        site.answer("/SKILL.md", Response::new(200, notes(body)).header("Last-Modified", date))
    };
    let project = wanting(&world, &site.put("/SKILL.md", notes("Undated.")));
    project.append("skills.toml", "[policy]\nmin-age = '3d'\n");
    project.refuses("sync", 2).says("`min-age` cannot be enforced");
    publish("New.", "Fri, 01 Jan 2100 00:00:00 GMT");
    project.refuses("sync", 2).says("more recently than `min-age`");
    publish("Old.", "Sun, 06 Nov 1994 08:49:37 GMT");
    project.sync();

    publish("New.", "Fri, 01 Jan 2100 00:00:00 GMT");
    project.ok("outdated");
    project.settles("update").says("more recently than `min-age`");
    assert_eq!(project.read("skills/notes/SKILL.md"), notes("Old."));
}

#[test]
fn offline_and_policy_stop_a_download_before_it_starts() {
    let (world, site) = (World::new(), Site::new());
    let project = wanting(&world, &site.put("/SKILL.md", notes("")));
    project.refuses("sync --offline", 2).says("offline");
    project.append("skills.toml", "[policy]\nallow = ['example.com/*']\n");
    project.refuses("sync", 2).says("`policy.allow` does not admit");
    assert_eq!(site.asked(), [""; 0]);
}

#[test]
fn a_missing_client_says_what_to_install() {
    let world = World::new();
    let project =
        world.project("").with_env("PATH", world.root.dir("empty").path.to_str().unwrap());
    for (kind, advice) in [("npm", "Node.js"), ("pypi", "Python"), ("crate", "Rust"), ("r", "R,")] {
        project
            .refuses(&format!("add {kind}:kit"), 2)
            .says("was not found")
            .says(&format!("install {advice}"));
    }
}

#[test]
fn a_download_goes_through_a_socks_proxy() {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        // It accepts the greeting and the request to connect, and then plays the server itself.
        for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            assert!(std::io::Read::read(&mut stream, &mut [0; 512]).unwrap() > 0);
            stream.write_all(answer).unwrap();
        }
        Request::read(&mut BufReader::new(&stream)).unwrap();
        let body = notes("Through the proxy.");
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    let project = wanting(&world, &format!("{}/SKILL.md", Site::new().url));
    project.with_env("ALL_PROXY", proxy).sync();
    assert_eq!(project.read("skills/notes/SKILL.md"), notes("Through the proxy."));
}

#[test]
fn a_token_in_a_query_is_sent_to_its_own_address_and_written_nowhere() {
    let world = World::new();
    let site = Site::new();
    let whole = site.put("/a/SKILL.md?v=2&token=hunter2", skill("a", "", "One."));
    let public = format!("{}/a/SKILL.md?v=2", site.url);
    let project = world.project("");
    project.settles(&format!("add -v '{whole}'")).omits("hunter2").says("SKILLPM_PRIVATE_URLS");
    for args in ["list --json", "info a", "sbom"] {
        project.ok(args).omits("hunter2");
    }
    assert_eq!(project.locked("a")["url"], public);
    assert_eq!(world.root.files_holding("", "hunter2"), [""; 0]);
    assert!(
        site.take_log().iter().all(|(request, _)| !request.headers.contains_key("authorization"))
    );

    let clone = world.clone_of(&project, "clone");
    let elsewhere = format!("{}/b/SKILL.md?v=2&token=hunter2", site.url);
    clone.with_env("SKILLPM_PRIVATE_URLS", &elsewhere).refuses("sync", 2);
    assert_eq!(site.asked(), ["/a/SKILL.md?v=2"]);
    clone.with_env("SKILLPM_PRIVATE_URLS", format!("{elsewhere} {whole}")).settles("sync --locked");

    // A manifest and a lock that hold the token already still work.
    let old = world.clone_of(&project, "old");
    old.replace("skills.toml", &public, &whole).replace("skills.lock", &public, &whole);
    let lock = old.read("skills.lock");
    old.settles("sync --locked").omits("hunter2");
    old.ok("lock --check");
    assert_eq!(old.read("skills.lock"), lock);
    assert_eq!(old.files_holding("", "hunter2").len(), 2);
}
