//! Files in Git LFS, fetched by the real `git-lfs`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::set_up;
use crate::support::server::{Request, Response, git_backend};
use crate::support::{Repo, Server, World};

const MODEL: &[u8] = b"\0The weights.\r\n";

/// `o/r`, whose skill `a` has two large files. They are where `git-lfs` put them on commit.
fn tracked(world: &World) -> Repo {
    let repo = world.repo("o/r");
    set_up(&repo, "git lfs install --local --skip-repo");
    set_up(&repo, "git lfs track *.bin");
    repo.skill("a", "", "One.").write("a/model.bin", MODEL).write("a/more/b.bin", "More.").commit();
    repo
}

/// Serves the repositories below `root`, and the large files of `o/r` by the batch API.
fn forge(root: PathBuf) -> Server {
    Server::new(move |request: &Request| {
        if let Some(id) = request.target.strip_prefix("/large/") {
            let file = root.join(format!("o/r/.git/lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]));
            return std::fs::read(file).map_or(Response::new(404, ""), |it| Response::new(200, it));
        }
        if !request.target.ends_with("/objects/batch") {
            return git_backend(&root, request);
        }
        let mut batch: Value = serde_json::from_slice(&request.body).unwrap();
        for object in batch["objects"].as_array_mut().unwrap() {
            let (host, id) = (&request.headers["host"], object["oid"].as_str().unwrap());
            object["actions"] =
                json!({ "download": { "href": format!("http://{host}/large/{id}") } });
        }
        Response::new(200, json!({ "objects": batch["objects"] }).to_string())
            .header("Content-Type", "application/vnd.git-lfs+json")
    })
}

#[test]
fn the_content_comes_and_is_pinned_by_its_id() {
    let world = World::new();
    let (repo, server) = (tracked(&world), forge(world.root.join("repos")));
    // These keep a checkout from fetching large files, which a skill cannot do without.
    world.home.append(".gitconfig", "[lfs]\nfetchexclude = *\n");
    let project = world.project(&format!("[skills]\na.git = '{}/o/r'\n", server.url));
    project.write("_opensquad/core", "");
    project.with_env("GIT_LFS_SKIP_SMUDGE", "1").sync().omits("warning");
    assert_eq!(project.files("skills/a"), repo.files("a"));
    let pointer = repo.git(&["show", "HEAD:a/model.bin"]);
    let id = pointer.lines().find_map(|line| line.strip_prefix("oid ")).unwrap();
    let ids = project.locked("a")["lfs"].as_array().unwrap().clone();
    assert!(ids.len() == 2 && ids.contains(&json!(id)), "{ids:?}");
    project.ok("audit --upstream");

    repo.write("a/model.bin", "Retrained.").commit();
    let clone = world.clone_of(&project, "clone");
    clone.with_env("PATH", "").refuses("sync --locked", 2).says("`git-lfs`");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills/a")["model.bin"], MODEL);
    server.take_log();
    clone.settles("update");
    assert_eq!(clone.files("skills/a"), repo.files("a"));
    let log = server.take_log();
    assert_eq!(log.iter().filter(|(request, _)| request.target.starts_with("/large/")).count(), 1);

    // A file that the server has lost is an error, and never installed as its pointer.
    repo.remove(".git/lfs/objects");
    let late = world.clone_of(&project, "late");
    late.refuses("sync --locked", 2).says("`git lfs` could not fetch it");
}

#[test]
fn a_server_that_the_repository_names_is_used_under_the_policy() {
    let world = World::new();
    let (repo, store) = (tracked(&world), forge(world.root.join("repos")));
    repo.write(".lfsconfig", format!("[lfs]\nurl = {}/store\n", store.url)).commit();
    let project = world.project("[policy]\nallow = ['github.com/*']\n");
    project.refuses("add o/r", 2).says("does not admit").says("/store");
    assert!(store.take_log().is_empty());

    world.project("").settles("add o/r");
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills/a"), repo.files("a"));
}
