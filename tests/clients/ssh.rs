//! Private repositories over a real sshd.

use std::net::TcpListener;
use std::os::fd::OwnedFd;

use crate::set_up;
use crate::support::{World, isolated};

/// Serves one repository over SSH, with a key that has this passphrase, and gives its URL.
fn serve(world: &World, passphrase: &str) -> String {
    let repo = world.repo("acme/private");
    repo.skill("notes", "", "").commit();
    let dir = world.root.dir("ssh");
    set_up(&dir, "ssh-keygen -q -t ed25519 -N '' -f host");
    set_up(&dir, &format!("ssh-keygen -q -t ed25519 -N '{passphrase}' -f user"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, at) = (listener.local_addr().unwrap().port(), dir.path.display().to_string());
    let server = "StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nAcceptEnv GIT_PROTOCOL";
    dir.write(
        "sshd_config",
        format!("HostKey {at}/host\nAuthorizedKeysFile {at}/user.pub\n{server}\n"),
    );
    dir.write("known_hosts", format!("[127.0.0.1]:{port} {}", dir.read("host.pub")));
    dir.write(
        "config",
        format!(
            "IdentityFile {at}/user\nIdentitiesOnly yes\nUserKnownHostsFile {at}/known_hosts\n"
        ),
    );
    // ssh finds the home folder in the user database, whatever HOME says.
    world.home.append(".gitconfig", &format!("[core]\nsshCommand = ssh -F {at}/config\n"));

    // One sshd for each connection, as under inetd, so that none outlives the test.
    let sshd = which::which("sshd").unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten().map(OwnedFd::from) {
            let mut sshd = isolated(&sshd, &dir.home);
            sshd.args(["-i", "-f", &format!("{at}/sshd_config"), "-E", &format!("{at}/log")]);
            sshd.stdin(stream.try_clone().unwrap()).stdout(stream);
            std::thread::spawn(move || sshd.status());
        }
    });
    format!("ssh://{}@127.0.0.1:{port}{}", set_up(&world.root, "id -un"), repo.path.display())
}

#[test]
fn a_key_opens_a_private_repository() {
    let world = World::new();
    let (url, project) = (serve(&world, ""), world.project(""));
    project.settles(&format!("add {url}"));
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills/notes"), world.root.files("repos/acme/private/notes"));

    world.root.write("ssh/known_hosts", "");
    project.refuses("outdated", 2).says("Host key verification failed");
}

#[test]
fn a_passphrase_is_asked_for_on_a_terminal_and_is_a_failure_elsewhere() {
    let world = World::new();
    let (url, project) = (serve(&world, "open sesame"), world.project(""));
    project.refuses(&format!("add {url}"), 2).says("Permission denied");

    let typist = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/typist.py");
    let mut python = project.program("python3");
    python.args([
        typist,
        "Enter passphrase",
        "open sesame",
        env!("CARGO_BIN_EXE_skillpm"),
        "add",
        &url,
    ]);
    let output = python.env("TERM", "xterm").output().unwrap();
    let screen = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && project.has("skills/notes/SKILL.md"), "{screen}");
    // Nothing is drawn between the question and its answer.
    assert!(
        screen.contains("': [typed]")
            && screen.matches("': [typed]").count() == screen.matches("[typed]").count(),
        "{screen}"
    );
}
