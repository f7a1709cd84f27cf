//! Private repositories and downloads over HTTPS, behind a proxy, under a private CA.

use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::servers::server;
use crate::support::server::{Request, Response, git_backend};
use crate::support::{Project, World, skill};
use crate::{preferring, set_up};

const TOKEN: &str = "hunter2";
/// `me:hunter2` and `x-access-token:hunter2`.
const ACCEPTED: [&str; 2] = ["Basic bWU6aHVudGVyMg==", "Basic eC1hY2Nlc3MtdG9rZW46aHVudGVyMg=="];

/// A proxy that passes nothing on: it answers for every host itself, and wants a password for git.
struct Proxy {
    url: String,
    /// The hosts that were sent credentials.
    signed_in: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    #[allow(deprecated, reason = "ring is the provider that skillpm is built with")]
    fn new(world: &World) -> Self {
        let tls = world.root.dir("tls");
        let new = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        set_up(&tls, &format!("{new} -subj /CN=CA -keyout ca.key -out ca.pem"));
        let leaf = "-addext subjectAltName=DNS:github.com,DNS:forge.test -addext basicConstraints=CA:FALSE";
        set_up(
            &tls,
            &format!("{new} -subj /CN=forge -CA ca.pem -CAkey ca.key {leaf} -keyout key -out cert"),
        );
        let chain = vec![CertificateDer::from_pem_file(tls.join("cert")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(tls.join("key")).unwrap();
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let signed_in = Arc::<Mutex<Vec<String>>>::default();
        let (repos, log) = (world.root.join("repos"), signed_in.clone());
        let answer = move |request: &Request| {
            let password = request.headers.get("authorization");
            log.lock().unwrap().extend(password.map(|_| request.headers["host"].clone()));
            match password {
                _ if request.target.starts_with("/acme/public") => git_backend(&repos, request),
                // Its refs are open to all, but it throttles whoever fetches without a token.
                None if request.target.starts_with("/acme/busy") => {
                    match String::from_utf8_lossy(&request.body).contains("command=fetch") {
                        true => Response::new(429, ""),
                        false => git_backend(&repos, request),
                    }
                }
                _ if request.target == "/SKILL.md" => Response::new(200, skill("notes", "", "")),
                Some(password) if ACCEPTED.contains(&password.as_str()) => {
                    git_backend(&repos, request)
                }
                _ => Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"forge\""),
            }
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (config, answer) = (config.clone(), answer.clone());
                std::thread::spawn(move || tunnel(stream, config, answer));
            }
        });
        Self { url, signed_in }
    }

    /// The project behind this proxy, trusting its CA.
    fn before(&self, world: &World, project: &Project) -> Project {
        let ca = world.root.join("tls/ca.pem").display().to_string();
        let project = project.with_env("https_proxy", &self.url);
        project.with_env("GIT_SSL_CAINFO", &ca).with_env("SSL_CERT_FILE", &ca)
    }
}

fn tunnel(
    mut stream: TcpStream,
    config: Arc<ServerConfig>,
    answer: impl Fn(&Request) -> Response,
) -> io::Result<()> {
    Request::read(&mut BufReader::new(&stream))?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut tls = BufReader::new(StreamOwned::new(ServerConnection::new(config).unwrap(), stream));
    while let Some(request) = Request::read(&mut tls)? {
        tls.get_mut().write_all(&answer(&request).to_bytes())?;
        tls.get_mut().flush()?;
    }
    Ok(())
}

/// A world whose one repository, on any host, is reached only through the proxy.
fn private() -> (World, Proxy, Project) {
    let world = World::new();
    world.repo("acme/private").skill("notes", "", "").commit();
    world.home.replace(".gitconfig", "insteadOf = https://github.com/", "");
    let proxy = Proxy::new(&world);
    let project = proxy.before(&world, &world.project(""));
    (world, proxy, project)
}

#[test]
fn a_credential_helper_opens_a_private_repository() {
    let (world, proxy, project) = private();
    project.refuses("add https://forge.test/acme/private.git", 2).says("git ls-remote");
    world.home.append(".gitconfig", "[credential]\nhelper = store\n");
    world.home.write(".git-credentials", format!("https://me:{TOKEN}@forge.test\n"));
    project.settles("add -v https://forge.test/acme/private.git").omits(TOKEN);
    proxy.before(&world, &world.clone_of(&project, "clone")).settles("sync --locked");
    assert_eq!(world.root.files_holding("", TOKEN), ["home/.git-credentials"]);

    world.home.remove(".git-credentials");
    project.refuses("outdated", 2).says("could not check");
}

#[test]
fn a_token_goes_to_github_alone_and_into_no_argument_file_or_message() {
    let (world, proxy, project) = private();
    world.home.append(".gitconfig", "[credential]\nhelper = store\n");
    let git = set_up(&world.root, "sh -c 'command -v git'");
    let spy = format!(
        "#!/bin/sh\necho \"$@\" >> {}\nexec {git} \"$@\"\n",
        world.root.join("arguments").display()
    );
    world.root.write("bin/git", spy).set_mode("bin/git", 0o755);
    let project = preferring(&project, &world.root.join("bin"));

    project.with_env("GITHUB_TOKEN", TOKEN).refuses("add https://forge.test/acme/private.git", 2);
    assert_eq!(*proxy.signed_in.lock().unwrap(), [""; 0]);
    project.refuses("add acme/private", 2);
    project
        .with_env("GITHUB_TOKEN", "expired-token")
        .refuses("add acme/private", 2)
        .omits("expired-token");
    project.with_env("GITHUB_TOKEN", TOKEN).settles("add -v acme/private").omits(TOKEN);
    let clone = proxy.before(&world, &world.clone_of(&project, "clone"));
    clone.with_env("GH_TOKEN", TOKEN).settles("sync -v --locked").omits(TOKEN);

    assert!(world.root.read("arguments").contains("fetch"));
    assert_eq!(world.root.files_holding("", TOKEN), [""; 0]);
}

#[test]
fn a_password_in_a_url_is_used_and_not_kept() {
    let (world, _proxy, project) = private();
    world.home.append(".gitconfig", "[credential]\nhelper =\n");
    project.refuses("add https://me:wrong-word@forge.test/acme/private.git", 2).omits("wrong-word");
    project.settles(&format!("add -v https://me:{TOKEN}@forge.test/acme/private.git")).omits(TOKEN);
    assert_eq!(world.root.files_holding("", TOKEN), [""; 0]);
}

#[test]
fn a_download_goes_through_the_proxy_and_needs_its_ca() {
    let (world, proxy, project) = private();
    let untrusting = world.project("").with_env("HTTPS_PROXY", &proxy.url);
    untrusting
        .refuses("add https://forge.test/SKILL.md", 2)
        .says("certificate")
        .says("SSL_CERT_FILE");
    project.settles("add https://forge.test/SKILL.md");
    assert_eq!(project.read("skills/notes/SKILL.md"), skill("notes", "", ""));
}

#[test]
fn uv_trusts_the_ca_that_pip_is_given_for_its_index() {
    let (world, proxy, _) = private();
    let project = world.project(&server("s", "uvx tool==1")).with_env("https_proxy", &proxy.url);
    let project = project.with_env("UV_DEFAULT_INDEX", "");
    let project = project.with_env("PIP_INDEX_URL", "https://me:other@forge.test/simple/");
    project.ok("sync").says("certificate");
    assert!(proxy.signed_in.lock().unwrap().is_empty());
    project.with_env("PIP_CERT", "../tls/ca.pem").ok("sync").omits("certificate");
    assert_eq!(proxy.signed_in.lock().unwrap()[0], "forge.test");
}

#[test]
fn a_public_repository_needs_no_git_behind_a_proxy_and_a_private_ca() {
    let (world, proxy, _) = private();
    world.repo("acme/public").skill("notes", "", "").commit();
    let project = world.project("").with_env("HTTPS_PROXY", &proxy.url).with_env("PATH", "");
    let project = project.with_env("GITHUB_TOKEN", TOKEN);
    project.refuses("add acme/public", 2).says("certificate");

    let ca = world.root.join("tls/ca.pem").display().to_string();
    project.with_env("GIT_SSL_CAINFO", &ca).settles("add acme/public");
    project.with_env("SSL_CERT_FILE", &ca).ok("outdated");
    world.home.append(".gitconfig", &format!("[http \"https://forge.test\"]\nsslCAInfo = {ca}\n"));
    project.refuses("outdated", 2).says("certificate");
    world.home.replace(".gitconfig", "forge.test", "github.com/acme");
    project.ok("outdated");
    assert_eq!(*proxy.signed_in.lock().unwrap(), [""; 0]);
}

#[test]
fn the_token_is_sent_when_github_throttles_a_stranger() {
    let (world, _proxy, project) = private();
    world.repo("acme/busy").skill("notes", "", "").commit();
    project.refuses("add acme/busy", 2).says("429");
    project.with_env("GITHUB_TOKEN", TOKEN).settles("add -v acme/busy").omits(TOKEN);
    assert_eq!(world.root.files_holding("", TOKEN), [""; 0]);
}
