//! `trust`: a pin is made or restored only if its files are the signed ones.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p521::ecdsa::signature::Signer as _;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P384_SHA384_ASN1_SIGNING as P384, EcdsaKeyPair, Ed25519KeyPair, KeyPair,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Dir, Project, Repo, World};

const SEQUENCE: u8 = 0x30;
const OID: u8 = 6;
const BITS: u8 = 3;

/// One value in DER, the encoding of certificates.
fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let head = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, short @ ..128] => vec![tag, short],
        [0, long] => vec![tag, 0x81, long],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [head, content].concat()
}

enum Key {
    P384(EcdsaKeyPair),
    P521(p521::ecdsa::SigningKey),
    Ed25519(Ed25519KeyPair),
}

impl Key {
    fn p521(seed: u8) -> Self {
        let secret = [&[0][..], &[seed; 65]].concat();
        Self::P521(p521::ecdsa::SigningKey::from_slice(&secret).unwrap())
    }

    /// What kind of key it is, and its public half.
    fn public(&self) -> Vec<u8> {
        let curve = |id| {
            [der(OID, &[&[42, 134, 72, 206, 61, 2, 1]]), der(OID, &[&[43, 129, 4, 0, id]])].concat()
        };
        let (kind, point) = match self {
            Self::P384(key) => (curve(34), key.public_key().as_ref().to_vec()),
            Self::P521(key) => {
                (curve(35), key.verifying_key().to_sec1_point(false).as_bytes().to_vec())
            }
            Self::Ed25519(key) => {
                (der(OID, &[&[43, 101, 112]]), key.public_key().as_ref().to_vec())
            }
        };
        der(SEQUENCE, &[&der(SEQUENCE, &[&kind]), &der(BITS, &[&[0], &point])])
    }

    fn algorithm(&self) -> Vec<u8> {
        let id: &[u8] = match self {
            Self::P384(_) => &[42, 134, 72, 206, 61, 4, 3, 3],
            Self::P521(_) => &[42, 134, 72, 206, 61, 4, 3, 4],
            Self::Ed25519(_) => &[43, 101, 112],
        };
        der(SEQUENCE, &[&der(OID, &[id])])
    }
}

/// A key, and its certificate followed by those of its issuers.
struct Signer {
    key: Key,
    name: Vec<u8>,
    chain: Vec<Vec<u8>>,
}

impl Signer {
    /// Every certificate expired long ago, which must not matter.
    fn new(name: &str, issuer: Option<&Self>, may_issue: bool) -> Self {
        let random = SystemRandom::new();
        let secret = EcdsaKeyPair::generate_pkcs8(&P384, &random).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(&P384, secret.as_ref(), &random).unwrap();
        Self::with(Key::P384(key), name, issuer, may_issue)
    }

    fn with(key: Key, name: &str, issuer: Option<&Self>, may_issue: bool) -> Self {
        let common_name = der(SEQUENCE, &[&der(OID, &[&[85, 4, 3]]), &der(12, &[name.as_bytes()])]);
        let name = der(SEQUENCE, &[&der(0x31, &[&common_name])]);
        let mut signer = Self { key, name, chain: Vec::new() };
        let issuer = issuer.unwrap_or(&signer);

        let algorithm = issuer.key.algorithm();
        let is_authority = der(SEQUENCE, if may_issue { &[&[1, 1, 255]] } else { &[] });
        let constraints = der(SEQUENCE, &[&der(OID, &[&[85, 29, 19]]), &der(4, &[&is_authority])]);
        let version_and_serial = [0xa0, 3, 2, 1, 2, 2, 1, 1];
        let validity = [der(23, &[b"200101000000Z"]), der(23, &[b"210101000000Z"])];
        let body = [
            version_and_serial.to_vec(),
            algorithm.clone(),
            issuer.name.clone(),
            der(SEQUENCE, &[&validity.concat()]),
            signer.name.clone(),
            signer.key.public(),
            der(0xa3, &[&der(SEQUENCE, &[&constraints])]),
        ];
        let body = der(SEQUENCE, &[&body.concat()]);
        let signature = der(BITS, &[&[0], &issuer.sign(&body)]);
        let certificate = der(SEQUENCE, &[&body, &algorithm, &signature]);
        signer.chain = [vec![certificate], issuer.chain.clone()].concat();
        signer
    }

    /// The last of a chain of three.
    fn under_new_root() -> Self {
        let root = Self::new("Root", None, true);
        Self::new("Signer", Some(&Self::new("Issuer", Some(&root), true)), false)
    }

    fn sign(&self, message: &[u8]) -> Vec<u8> {
        match &self.key {
            Key::P384(key) => key.sign(&SystemRandom::new(), message).unwrap().as_ref().to_vec(),
            Key::P521(key) => {
                let signature: p521::ecdsa::Signature = key.sign(message);
                signature.to_der().as_bytes().to_vec()
            }
            Key::Ed25519(key) => key.sign(message).as_ref().to_vec(),
        }
    }

    fn root(&self) -> String {
        let text = STANDARD.encode(self.chain.last().unwrap());
        format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n")
    }

    fn sign_folder(&self, folder: &Dir) {
        let mut files = folder.files("");
        files.remove("skill.oms.sig");
        let resources = Vec::from_iter(files.iter().map(|(name, bytes)| {
            json!({ "name": name, "algorithm": "sha256", "digest": hex::encode(Sha256::digest(bytes)) })
        }));
        let ignored = [".git", ".gitattributes", ".github", ".gitignore"];
        let how = json!({ "method": "files", "hash_type": "sha256", "ignore_paths": ignored });
        let payload = json!({
            "predicateType": "https://model_signing/signature/v1.0",
            "predicate": { "serialization": how, "resources": resources },
        });
        let (kind, payload) = ("application/vnd.in-toto+json", payload.to_string());
        let message = format!("DSSEv1 {} {kind} {} {payload}", kind.len(), payload.len());
        let chain = self.chain.iter().map(|it| json!({ "rawBytes": STANDARD.encode(it) }));
        let bundle = json!({
            "verificationMaterial": { "x509CertificateChain": { "certificates": Vec::from_iter(chain) } },
            "dsseEnvelope": {
                "payload": STANDARD.encode(&payload),
                "payloadType": kind,
                "signatures": [{ "sig": STANDARD.encode(self.sign(message.as_bytes())) }],
            },
        });
        folder.write("skill.oms.sig", bundle.to_string());
    }
}

/// A repository with the signed skill `a`, and a project that trusts its signer and asks for `entries`.
fn signed(world: &World, entries: &str) -> (Signer, Repo, Project) {
    let (signer, repo) = (Signer::under_new_root(), world.repo("o/r"));
    repo.skill("a", "", "Signed.").write("a/notes.md", "Notes.\n");
    signer.sign_folder(&repo.dir("a"));
    repo.write("a/.gitignore", "out\n").commit();
    let source = "[sources]\nvendor = { github = 'o/r', trust = 'root.pem' }\n";
    let project = world.project(&format!("{source}{entries}\n"));
    project.write("root.pem", signer.root());
    (signer, repo, project)
}

#[test]
fn an_update_is_refused_with_what_is_wrong_with_its_signature() {
    let world = World::new();
    let (signer, repo, project) =
        signed(&world, "[skills]\nb = { source = 'vendor', skill = 'a' }");
    project.sync();
    let (good, a) = (repo.git(&["rev-parse", "HEAD"]), repo.dir("a"));
    let refused = |why: &str| {
        repo.commit();
        project.refuses("update", 2).says(why);
        repo.git(&["reset", "-q", "--hard", good.trim()]);
    };
    a.append("notes.md", "More.\n");
    refused("over other files\n  ~ notes.md");
    a.write(".github/mcp.json", "{}");
    refused("over other files\n  + .github/mcp.json");
    a.remove("notes.md");
    refused("over other files\n  - notes.md");
    a.remove("skill.oms.sig");
    refused("signature is missing");
    a.write("skill.oms.sig", "{}");
    refused("cannot be read");
    Signer::under_new_root().sign_folder(&a);
    refused("from another root");
    Signer { chain: signer.chain.clone(), ..Signer::under_new_root() }.sign_folder(&a);
    refused("is not by its certificate's");
    Signer::new("Unfit", Some(&signer), false).sign_folder(&a);
    refused("certificates are not valid");

    signer.sign_folder(a.append("notes.md", "More.\n"));
    repo.commit();
    project.settles("update");
    assert_eq!(project.read("skills/b/notes.md"), "Notes.\nMore.\n");
}

#[test]
fn p521_is_verified_and_an_unsupported_key_is_named_as_that() {
    let world = World::new();
    let (_, repo, project) = signed(&world, "");
    let root = Signer::with(Key::p521(1), "Root", None, true);
    project.write("root.pem", root.root());
    let signer = Signer::with(Key::p521(2), "Signer", Some(&root), false);
    let impostor = Signer { key: Key::p521(3), name: Vec::new(), chain: signer.chain.clone() };
    let key = Key::Ed25519(Ed25519KeyPair::from_seed_unchecked(&[4; 32]).unwrap());
    let unsupported = Signer::with(key, "Signer", Some(&root), false);
    for (signer, why) in [(impostor, "was altered"), (unsupported, "does not support")] {
        signer.sign_folder(&repo.dir("a"));
        repo.commit();
        project.refuses("add vendor a", 2).says(why);
    }
    signer.sign_folder(&repo.dir("a"));
    repo.commit();
    project.settles("add vendor a");
}

#[test]
fn what_is_locked_already_is_checked_too() {
    let world = World::new();
    let (_, repo, project) = signed(&world, "[skills]\na = { source = 'vendor' }");
    project.sync();
    let (trust, root) = (project.locked("a")["trust"].clone(), project.read("root.pem"));
    project.write("root.pem", Signer::under_new_root().root());
    project.refuses("lock --check", 1).says("not locked under its `trust` file");
    project.refuses("sync", 2).says("from another root");
    project.write("root.pem", "Words.\n");
    project.refuses("sync", 2).says("`root.pem`: it is not a certificate");
    project.remove("root.pem");
    project.refuses("sync", 2).says("`root.pem`: it does not exist");

    project.write("root.pem", root).replace("skills.toml", ", trust = 'root.pem' }", " }");
    repo.skill("a", "", "Unsigned.").commit();
    project.ok("update");
    project.replace("skills.toml", "'vendor' }", "'vendor', trust = 'root.pem' }");
    project.refuses("sync", 2).says("over other files");

    // A lock that only claims to have been checked is caught where the files are restored.
    project.append("skills.lock", &format!("trust = {trust}\n"));
    project.refuses("audit --upstream-only", 1).says("over other files");
    world.clone_of(&project, "clone").refuses("sync --locked", 2).says("over other files");
}

/// Publishes `org/base` with these tables and a root of its own, and has the project extend it.
fn under_baseline(world: &World, project: &Project, tables: &str, root: &str) -> String {
    let base = world.repo("org/base");
    base.write("team/skills.toml", tables).write("certs/root.pem", root).commit();
    let extends = "[project]\nextends = [{ github = 'org/base', subdir = 'team' }]\n";
    project.write("skills.toml", extends);
    extends.to_owned()
}

#[test]
fn a_baselines_trust_travels_in_the_lock_and_no_project_loosens_it() {
    for tables in [
        "[sources]\nvendor = { github = 'o/r', trust = '../certs/root.pem', include = ['a'] }\n",
        "[skills]\na = { github = 'o/r', trust = '../certs/root.pem' }\n",
    ] {
        let world = World::new();
        let (signer, repo, project) = signed(&world, "");
        let stranger = Signer::under_new_root();
        repo.skill("plain", "", "").skill("strange", "", "");
        stranger.sign_folder(&repo.dir("strange"));
        repo.commit();
        project.write("root.pem", stranger.root() + &signer.root());
        let extends = under_baseline(&world, &project, tables, &(signer.root() + "A remark.\n"));
        project.sync();
        project.ok("audit --upstream");
        let lock = project.read("skills.lock");
        assert!(lock.contains("version = 3\n") && lock.contains("\ntrust = "), "{lock}");
        assert!(!lock.contains("remark"), "{lock}");

        world.root.remove("repos/org/base");
        project.commit();
        world.clone_of(&project, "clone").settles("sync --locked");
        for own in [
            "[skills]\nplain = { github = 'o/r' }",
            "[skills]\na = { github = 'o/r', skill = 'plain' }",
            "[skills]\nstrange = { github = 'o/r', trust = 'root.pem' }",
            "[sources]\nvendor = { github = 'o/r', include = ['plain'] }",
            "[sources]\nvendor = { github = 'o/r', include = ['strange'], trust = 'root.pem' }",
        ] {
            project.write("skills.toml", format!("{extends}{own}"));
            project.refuses("sync", 2).says("of the baseline `org/base/team`").says("signature is");
        }
        project.write(
            "skills.toml",
            format!("{extends}[skills]\na = {{ github = 'o/r', trust = 'root.pem' }}"),
        );
        project.write("root.pem", stranger.root());
        project.refuses("sync", 2).says("fails `trust = \"root.pem\"`");
        project
            .write("skills.toml", &extends)
            .write("skills.local.toml", "[skills]\nplain = { github = 'o/r' }");
        project.refuses("sync", 2).says("signature is missing");
    }
}

#[test]
fn a_baselines_new_root_is_a_change_and_must_be_a_certificate() {
    let world = World::new();
    let (signer, _repo, project) = signed(&world, "");
    let tables = "[skills]\na = { github = 'o/r', trust = '../certs/root.pem' }\n";
    under_baseline(&world, &project, tables, &signer.root());
    project.sync();
    let base = world.empty_project("repos/org/base");
    let other = Signer::under_new_root().root();
    for (root, why) in [(&*other, "from another root"), ("Words.", "it is not a certificate")] {
        base.write("certs/root.pem", root).commit();
        project.refuses("update", 2).says(why);
    }
    base.write("certs/root.pem", signer.root() + &other).commit();
    project.settles("update").says("(roots)");
    base.replace("team/skills.toml", "../certs", "../../certs").commit();
    project.refuses("update", 2).says("outside the baseline's repository");
}

#[test]
fn plugins_and_whatever_else_comes_from_the_source_are_bound() {
    let world = World::new();
    let (signer, repo, project) = signed(&world, "");
    repo.skill("plain", "", "").skill("needy", "requires: [plain]", "").kit("kit");
    signer.sign_folder(&repo.dir("needy"));
    repo.commit();
    for args in ["o/r plain", "o/r needy", "--plugin o/r kit"] {
        project.refuses(&format!("add {args}"), 2).says("signature is missing");
    }
    // A forge ignores case.
    world.repo("O/R").skill("plain", "", "").commit();
    project.refuses("add O/R plain", 2).says("signature is missing");
    signer.sign_folder(&repo.dir("kit"));
    repo.commit();
    project.settles("add --plugin o/r kit");

    let servers = json!({ "more": { "command": "sh" } });
    repo.marketplace(json!([{ "name": "kit", "source": "./kit", "mcpServers": servers }])).commit();
    project.refuses("update", 2).says("parts that no signature covers");
}
