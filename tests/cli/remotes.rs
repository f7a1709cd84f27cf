//! Reaching a git server: directly where that is the same as through git, and through git where not.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::fetch::{noise, traffic};
use crate::support::server::{Mood, Request, Response, git_backend};
use crate::support::{Project, Repo, Server, World};

const RESULT: &str = "application/x-git-upload-pack-result";

/// The repository `o/r`, with the skill `a` and a megabyte that no frugal fetch brings.
fn bulky(world: &World) -> Repo {
    let repo = world.repo("o/r");
    repo.write("video.bin", noise(1 << 20)).skill("a", "", "One.").commit();
    repo
}

/// A server of the world's repositories, but for the requests that `interfere` answers.
fn forge(
    world: &World,
    interfere: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> Server {
    let root = world.root.join("repos");
    Server::new(move |request| interfere(request).unwrap_or_else(|| git_backend(&root, request)))
}

fn project_at(world: &World, base: &str) -> Project {
    world.project(&format!("[skills]\na.git = '{base}/o/r'\n"))
}

fn is_direct(request: &Request) -> bool {
    request.headers.get("user-agent").is_some_and(|agent| agent.contains("skillpm"))
}

fn is_fetch(request: &Request) -> bool {
    String::from_utf8_lossy(&request.body).contains("command=fetch")
}

/// How many requests since the last look were skillpm's own, and how many git's.
fn senders(server: &Server) -> (usize, usize) {
    let log = server.take_log();
    let direct = log.iter().filter(|(request, _)| is_direct(request)).count();
    (direct, log.len() - direct)
}

fn through_git(project: &Project) -> Project {
    project.with_env("SKILLPM_FETCH", "git")
}

fn without_git(project: &Project) -> Project {
    project.with_env("PATH", "")
}

#[test]
fn a_public_project_is_added_restored_and_checked_with_no_git() {
    for has_filters in ["true", "false"] {
        let world = World::new();
        let repo = world.repo("o/r");
        repo.git(&["config", "uploadpack.allowFilter", has_filters]);
        let first = repo.skill("a", "version: 1.0.0", "One.").skill("b", "", "Old.").commit();
        repo.skill("a", "version: 2.0.0", "Two.").skill("b", "", "New.").commit();
        let project = without_git(&world.project(""));
        project.settles(&format!("add {} a@^1", repo.url));
        project.settles(&format!("add {} b --rev {}", repo.url, &first[..9]));
        assert!(project.read("skills/a/SKILL.md").contains("One."));
        assert!(project.read("skills/b/SKILL.md").contains("Old."));

        let clone = without_git(&world.clone_of(&project, "clone"));
        clone.settles("sync --locked");
        assert_eq!(clone.files("skills"), project.files("skills"));
        clone.ok("outdated").says("2.0.0");
        clone.ok("audit --upstream");
    }
}

#[test]
fn a_plugin_a_group_and_a_baseline_cost_no_more_requests_than_a_skill() {
    let world = World::new();
    let market = bulky(&world);
    market.kit("plugins/kit").kit("plugins/unwanted").write("plugins/unwanted/big", noise(1 << 20));
    market.marketplace(serde_json::json!([{ "name": "kit", "source": "./plugins/kit" }])).commit();
    world.repo("org/base").write("skills.toml", "[plugins]\nkit.github = 'o/r'\n").commit();
    let project = world.project(
        "[project]\nhosts = ['claude-code']\nextends = [{ github = 'org/base' }]\n\
         default-groups = ['g']\n[skills]\na = { github = 'o/r', groups = ['g'] }\n",
    );
    let requests = |project: &Project, args| {
        project.ok(args);
        let log = world.server.take_log();
        assert!(log.iter().all(|(_, response)| response.body.len() < 100_000));
        let to = |slug| log.iter().filter(|(request, _)| request.target.contains(slug)).count();
        [to("o/r"), to("org/base")]
    };
    assert_eq!(requests(&project, "sync"), [3, 3]);
    let clone = world.clone_of(&project, "clone");
    assert_eq!(requests(&clone, "sync --locked"), [2, 0]);
    assert_eq!(requests(&clone, "outdated"), [1, 1]);
    assert_eq!(requests(&clone, "sync"), [0, 0]);
}

#[test]
fn a_plugin_with_no_marketplace_costs_no_more_requests_either() {
    for keys in ["", ", subdir = 'plugins/kit'"] {
        let world = World::new();
        bulky(&world).kit("plugins/kit").bare_plugin("plugins/other", "other", "").commit();
        let manifest = format!("[plugins]\nkit = {{ github = 'o/r'{keys} }}\n");
        world.project(&manifest).ok("lock");
        assert_eq!(world.server.take_log().len(), 3, "{manifest}");
    }
}

#[test]
fn with_no_git_an_error_says_when_git_would_help() {
    let world = World::new();
    let checkout = world.empty_project("checkout");
    checkout.write("skills.toml", "").commit();
    for args in ["review", "hook install"] {
        without_git(&checkout).refuses(args, 2).says("`git` was not found");
    }
    let private = forge(&world, |_| Some(Response::new(401, "")));
    let project = without_git(&project_at(&world, &private.url));
    project.refuses("sync", 2).says("401").says("install git");
    project.write("skills.toml", "[skills]\na.git = '../repos/o/r'\n");
    project.refuses("sync", 2).says("it needs git, since its address is not HTTP");
}

#[test]
fn any_unexpected_answer_goes_to_git_unnoticed_and_is_remembered() {
    let world = World::new();
    let repo = bulky(&world);
    let root = world.root.join("repos");
    let pack_of = move |request: &Request| git_backend(&root, request);
    for trouble in ["401", "403", "429", "404", "503", "page", "half a pack", "a damaged pack"] {
        let pack_of = pack_of.clone();
        let server = forge(&world, move |request| {
            let mut answer = match trouble {
                _ if !is_direct(request) => return None,
                "page" => return Some(Response::new(200, "<html>Sign in</html>")),
                "half a pack" | "a damaged pack" if !is_fetch(request) => return None,
                "half a pack" | "a damaged pack" => pack_of(request),
                status => return Some(Response::new(status.parse().unwrap(), "")),
            };
            let near_end = answer.body.len() - 45;
            match trouble {
                "half a pack" => answer.body.truncate(near_end),
                _ => answer.body[near_end] ^= 1,
            }
            Some(answer)
        });
        let project = project_at(&world, &server.url);
        project.write("_opensquad/core", "");
        project.sync().omits("warning");
        assert_eq!(project.files("skills/a"), repo.files("a"), "{trouble}");
        assert!(matches!(senders(&server), (1 | 2, 1..)), "{trouble}");
        project.ok("outdated");
        assert_eq!(senders(&server), (0, 2), "{trouble}");
    }
}

#[test]
fn a_server_of_the_first_protocol_is_left_to_git_for_a_day() {
    let world = World::new();
    let repo = bulky(&world);
    world.server.set_mood(Mood::Old);
    let project = project_at(&world, &world.server.url);
    project.sync();
    assert_eq!((project.files("skills/a"), senders(&world.server).0), (repo.files("a"), 1));

    world.server.set_mood(Mood::Normal);
    let cache = world.root.dir("cache");
    let note = cache.files("").into_keys().find(|path| path.ends_with("left-to-git")).unwrap();
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(86_401);
    let note = std::fs::File::options().write(true).open(cache.join(&note)).unwrap();
    note.set_modified(earlier).unwrap();
    project.ok("outdated");
    assert_eq!(senders(&world.server), (1, 0));
}

#[test]
fn a_stall_is_waited_for_once_and_the_next_command_tries_git() {
    let world = World::new();
    bulky(&world);
    let project = project_at(&world, &world.server.url);
    world.server.set_mood(Mood::Stalled);
    let run = project.with_env("SKILLPM_STALL_TIMEOUT", "1").refuses("sync -v", 2);
    run.says("stalled").omits("git remote-http");
    world.server.set_mood(Mood::Normal);
    project.sync();
    assert!(matches!(senders(&world.server), (0, 1..)));
}

#[test]
fn only_git_follows_a_redirect() {
    let world = World::new();
    let repo = bulky(&world);
    let new_home = world.server.url.clone();
    let moved = Server::new(move |request| {
        Response::new(307, "").header("Location", format!("{new_home}{}", request.target))
    });
    let project = project_at(&world, &moved.url);
    project.sync();
    assert_eq!((project.files("skills/a"), senders(&world.server).0), (repo.files("a"), 0));
}

#[test]
fn a_setting_that_bears_on_the_address_leaves_it_to_git() {
    let world = World::new();
    bulky(&world);
    let (url, project) = (&world.server.url, project_at(&world, &world.server.url));
    project.sync();
    let original = world.home.read(".gitconfig");
    let direct_requests = |project: &Project, setting: &str| {
        world.home.write(".gitconfig", format!("{original}{setting}\n"));
        world.server.take_log();
        project.ok("outdated");
        senders(&world.server).0
    };
    for setting in [
        "[http]\nextraHeader = X-Team: blue".to_owned(),
        format!("[http \"{url}/o\"]\ncookieFile = cookies"),
        "[transfer]\nfsckObjects".to_owned(),
        format!("[url \"{}\"]\ninsteadOf = {url}", url.replace("://", "://me:word@")),
    ] {
        assert_eq!(direct_requests(&project, &setting), 0, "{setting}");
    }
    assert_eq!(direct_requests(&through_git(&project), ""), 0);
    assert_eq!(direct_requests(&project.with_env("GIT_SSL_NO_VERIFY", "1"), ""), 0);
    let elsewhere = format!("[http \"{url}/other\"]\nextraHeader = X-Team: blue");
    assert_eq!(direct_requests(&project, &format!("{elsewhere}\n[http]\npostBuffer = 9m")), 1);

    world.home.append(".gitconfig", "[protocol \"http\"]\nallow = never\n");
    project.refuses("outdated", 2).says("could not reach it");
    project.with_env("SKILLPM_FETCH", "fast").refuses("outdated", 2).says("can only be `git`");
    assert_eq!(senders(&world.server), (0, 0));
}

#[test]
fn the_proxy_is_the_one_that_git_would_use() {
    let world = World::new();
    bulky(&world);
    let (root, origin) = (world.root.join("repos"), world.server.url.clone());
    let proxy = Server::new(move |request| {
        let target = request.target.replace(&origin, "");
        git_backend(&root, &Request { target, ..request.clone() })
    });
    let project = project_at(&world, &world.server.url);
    project.sync();
    let (at, original) = (proxy.url.as_str(), world.home.read(".gitconfig"));
    let configured = format!("[http]\nproxy = {}\n", at.trim_start_matches("http://"));
    let switched_off = format!("{configured}[http \"{}\"]\nproxy =\n", world.server.url);
    let cases: [(&[_], &str, bool); 7] = [
        (&[("http_proxy", at)], "", true),
        (&[("ALL_PROXY", at)], "", true),
        (&[("HTTP_PROXY", at), ("https_proxy", at)], "", false),
        (&[("http_proxy", at), ("no_proxy", "corp.test, 127.0.0.1")], "", false),
        (&[("NO_PROXY", "corp.test")], &configured, true),
        (&[("NO_PROXY", "*")], &configured, false),
        (&[("http_proxy", at)], &switched_off, false),
    ];
    // On Windows the names of variables have no case.
    for (variables, setting, is_proxied) in cases.into_iter().take(if cfg!(unix) { 7 } else { 2 }) {
        world.home.write(".gitconfig", format!("{original}{setting}"));
        let project =
            variables.iter().fold(project.clone(), |it, (name, to)| it.with_env(name, to));
        world.server.take_log();
        project.ok("outdated");
        through_git(&project).ok("outdated");
        let seen = [senders(&proxy), senders(&world.server)];
        let expected = if is_proxied { [(1, 2), (0, 0)] } else { [(0, 0), (1, 2)] };
        assert_eq!(seen, expected, "{variables:?} {setting}");
    }
}

#[test]
fn settings_that_apply_only_in_the_project_count() {
    for place in ["its own", "an include"] {
        let world = World::new();
        bulky(&world);
        let url = &world.server.url;
        let project = world.project(&format!("[skills]\na.git = '{url}/work/r'\n"));
        project.commit();
        let rule = format!("[url \"{url}/o/\"]\ninsteadOf = {url}/work/\n");
        if place == "its own" {
            project.append(".git/config", &rule);
        } else {
            world.home.write("work.inc", rule);
            world.home.append(".gitconfig", "[includeIf \"gitdir:project/\"]\npath = work.inc\n");
        }
        project.sync();
        assert_eq!(senders(&world.server), (3, 0), "{place}");

        world.home.append(".gitconfig", "[http]\nextraHeader = X-Team: blue\n");
        project.append(".git/config", "[http]\nextraHeader = X-Project: one\n");
        project.ok("outdated");
        let (request, _) = world.server.take_log().pop().unwrap();
        assert_eq!((&*request.headers["x-team"], &*request.headers["x-project"]), ("blue", "one"));

        // An empty value drops all before it, and one that is given again after that counts.
        project.append(".git/config", "[http]\nextraHeader =\nextraHeader = X-Team: blue\n");
        project.ok("outdated");
        let (request, _) = world.server.take_log().pop().unwrap();
        assert_eq!((&*request.headers["x-team"], request.headers.get("x-project")), ("blue", None));
    }
}

#[test]
fn a_folder_that_poses_as_a_repository_has_no_say() {
    let world = World::new();
    bulky(&world);
    let (url, project) = (&world.server.url, project_at(&world, &world.server.url));
    project.git(&["init", "-q", "--bare", "--template=", "."]);
    project.append("config", &format!("[url \"{url}/absent/\"]\ninsteadOf = {url}/o/\n"));
    project.sync();
    through_git(&project).ok("outdated");
}

#[test]
fn a_passing_failure_is_tried_again_and_never_leads_to_a_full_fetch() {
    let world = World::new();
    bulky(&world);
    static FAILURES_LEFT: AtomicUsize = AtomicUsize::new(0);
    let server = forge(&world, |request| {
        let take_one = |left: usize| left.checked_sub(1);
        let fails = is_fetch(request)
            && FAILURES_LEFT.fetch_update(Ordering::SeqCst, Ordering::SeqCst, take_one).is_ok();
        fails.then(|| Response::new(503, ""))
    });
    let project = project_at(&world, &server.url);
    project.sync();
    for (name, way) in [("one", through_git as fn(&Project) -> Project), ("two", without_git)] {
        let clone = way(&world.clone_of(&project, name));
        FAILURES_LEFT.store(8, Ordering::SeqCst);
        clone.refuses("sync --locked", 2).says("503");
        FAILURES_LEFT.store(1, Ordering::SeqCst);
        clone.settles("sync --locked");
    }
    assert!(traffic(&server).1 < 20_000);
}

#[test]
fn a_server_that_throttles_is_waited_for_within_bounds() {
    let world = World::new();
    bulky(&world);
    let throttling = |refusals: usize, retry_after: &'static str| {
        let asked = AtomicUsize::new(0);
        forge(&world, move |_| {
            let is_refused = asked.fetch_add(1, Ordering::SeqCst) < refusals;
            is_refused.then(|| Response::new(429, "").header("Retry-After", retry_after))
        })
    };
    let server = throttling(1, "1");
    project_at(&world, &server.url).sync().says("Waiting 1 s");
    assert_eq!(senders(&server), (4, 0));

    let server = throttling(1, "1");
    through_git(&project_at(&world, &server.url)).sync().says("Waiting 1 s");

    let server = throttling(usize::MAX, "0");
    project_at(&world, &server.url).refuses("sync", 2).says("429");
    assert_eq!(senders(&server), (4, 1));

    let server = throttling(usize::MAX, "3600");
    project_at(&world, &server.url).refuses("sync", 2).says("tried again in 3600 seconds");
    assert_eq!(senders(&server), (1, 0));
}

#[test]
fn settings_that_are_included_for_a_remote_count_for_that_source_alone() {
    let world = World::new();
    bulky(&world);
    world.repo("p/s").skill("b", "", "").commit();
    let (root, url) = (world.root.join("repos"), world.server.url.clone());
    let project = world.project(&format!("[skills]\na.git = '{url}/o/r'\nb.git = '{url}/p/s'\n"));
    project.commit();
    let include = format!("[includeIf \"hasconfig:remote.*.url:{url}/o/**\"]\npath = work.inc\n");
    let proxy = Server::new(move |request| {
        git_backend(&root, &Request { target: request.target.replace(&url, ""), ..request.clone() })
    });
    world.home.write("work.inc", format!("[http]\nproxy = {}\n", proxy.url));
    world.home.append(".gitconfig", &format!("[http]\nproxy =\n{include}"));
    for (way, args) in [(project.clone(), "sync"), (through_git(&project), "outdated")] {
        way.ok(args);
        for (server, slug) in [(&proxy, "/o/r"), (&world.server, "/p/s")] {
            let log = server.take_log();
            assert!(
                !log.is_empty() && log.iter().all(|(request, _)| request.target.contains(slug))
            );
        }
    }
    without_git(&project).refuses("outdated", 2).says("it needs git");
    assert_eq!(senders(&world.server), (0, 0));
}

#[test]
fn a_failed_fetch_names_its_source() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "version: 1.0.0", "One.").skill("b", "", "Two.").commit();
    let project = world.project(
        "[sources]\nours.github = 'o/r'\n[skills]\na = { source = 'ours', version = '^1' }\n",
    );
    project.sync();
    project.append("skills/a/SKILL.md", "Mine.\n");
    project.settles("patch a");
    world.root.remove("repos/o/r");
    for args in
        ["search a", "patch a --merge", "update", "update --latest", "outdated", "add o/r b"]
    {
        let said = project.run(args).stderr;
        let is_named = |line: &str| line.contains("could not reach it") && line.contains("o/r");
        assert!(said.lines().any(is_named), "{args}: {said}");
    }
}

#[test]
fn the_refs_of_pull_requests_are_not_listed() {
    let world = World::new();
    let repo = bulky(&world);
    let project = project_at(&world, &world.server.url);
    project.sync();
    let head = repo.git(&["rev-parse", "HEAD"]);
    let pulls = (1000..3000).map(|number| format!("{head} refs/pull/{number}/head\n"));
    repo.write(".git/packed-refs", String::from_iter(pulls));
    world.server.take_log();
    project.ok("outdated");
    through_git(&project).ok("outdated");
    assert!(matches!(traffic(&world.server), (3, ..2000)));
}

#[cfg(unix)]
#[test]
fn off_a_terminal_no_dialog_asks_for_a_password() {
    let world = World::new();
    let private =
        Server::new(|_| Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"git\""));
    let dialog = format!("#!/bin/sh\ntouch {}\n", world.home.join("asked").display());
    world.home.write("dialog", dialog).set_mode("dialog", 0o755);
    let project = project_at(&world, &private.url);
    let project = project.with_env("SSH_ASKPASS", world.home.join("dialog").to_str().unwrap());
    project.refuses("sync", 2).says("git ls-remote");
    assert!(!world.home.has("asked"));
}

#[test]
fn an_account_in_a_url_is_not_saved_and_the_hint_gives_it_to_git() {
    let world = World::new();
    bulky(&world);
    let server = forge(&world, |request| {
        // This is `builder:hunter2`.
        let is_known = request
            .headers
            .get("authorization")
            .is_some_and(|it| it == "Basic YnVpbGRlcjpodW50ZXIy");
        (!is_known)
            .then(|| Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"git\""))
    });
    let helper = "!f() { grep -q username=builder && echo password=hunter2; }; f";
    world.home.git(&["config", "--global", "credential.helper", helper]);
    let project = world.project("");
    let key = format!("credential.{}.username", server.url);
    let run = project.settles(&format!("add {}/o/r.git", server.url.replace("://", "://builder@")));
    run.says(&format!("git config --global {key} NAME")).omits("password").omits("builder");
    assert_eq!(project.files_holding("", "builder"), [""; 0]);
    project.refuses("outdated", 2);
    world.home.git(&["config", "--global", &key, "builder"]);
    project.ok("outdated");
}

/// Answers each request for objects with `start`, and then with `more` for as long as it is read.
fn endless_forge(world: &World, start: Vec<u8>, more: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, root) =
        (format!("http://{}", listener.local_addr().unwrap()), world.root.join("repos"));
    let converse = move |mut stream: &std::net::TcpStream| -> std::io::Result<()> {
        while let Some(request) = Request::read(&mut BufReader::new(stream))? {
            if is_fetch(&request) {
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Type: {RESULT}\r\n\r\n000dpackfile\n")?;
                stream.write_all(&start)?;
                loop {
                    stream.write_all(&more)?;
                }
            }
            stream.write_all(&git_backend(&root, &request).to_bytes())?;
        }
        Ok(())
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(converse(&it))));
    url
}

#[test]
fn a_fetch_stops_at_the_limit_for_a_download() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = project_at(&world, &world.server.url);
    project.sync();
    let packet = |band: u8, data: &[u8]| {
        [format!("{:04x}", data.len() + 5).as_bytes(), &[band], data].concat()
    };
    // A pack of one blob, whose compressed stream is a run of empty blocks that never ends.
    let start = packet(1, b"PACK\0\0\0\x02\0\0\0\x01\x31\x78\x01");
    let blocks = packet(1, &b"\0\0\0\xff\xff".repeat(13_000));
    // An unoptimised build is slow to index that, so it gets messages, which count as well.
    let messages = packet(2, &[b'.'; 65_000]);
    let ways = [
        ("one", through_git as fn(&Project) -> Project, blocks),
        ("two", Project::clone, messages),
    ];
    for (name, way, more) in ways {
        let clone = way(&world.clone_of(&project, name));
        let endless = endless_forge(&world, start.clone(), more);
        clone.git(&["config", &format!("url.{endless}.insteadOf"), &world.server.url]);
        clone.refuses("sync --locked", 2).says("over the limit of 512 MiB for a download");
        assert!(world.root.files(&format!("{name}-cache")).values().all(Vec::is_empty));
    }
}
