//! An npm registry and a Python package index, on one site.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::support::Project;
use crate::support::server::Response;
use crate::support::site::{Site, sha256, tar_gz, zip};

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub struct Registry {
    site: Site,
    /// What lists each package's versions, by its path.
    listings: RefCell<BTreeMap<String, Value>>,
    date: RefCell<String>,
}

impl Deref for Registry {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Registry {
    pub fn new() -> Self {
        Self::on(Site::new())
    }

    pub fn on(site: Site) -> Self {
        Self { site, listings: RefCell::default(), date: "2020-01-01T00:00:00Z".to_owned().into() }
    }

    /// Dates what is published from now on today. Until then, everything is years old.
    pub fn catch_up(&self) {
        self.date.replace(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    }

    /// The project, with its clients set to ask this registry.
    pub fn serving(&self, project: &Project) -> Project {
        let project = project.with_env("npm_config_registry", format!("{}/npm/", self.url));
        let index = format!("{}/simple/", self.url);
        project.with_env("PIP_INDEX_URL", &index).with_env("UV_DEFAULT_INDEX", &index)
    }

    /// Publishes a version as `latest`, with more keys for its package.json, and gives its digest.
    pub fn npm(&self, name: &str, version: &str, mut manifest: Value, files: Files) -> String {
        (manifest["name"], manifest["version"]) = (name.into(), version.into());
        let text = manifest.to_string();
        let all = files.iter().copied().chain([("package.json", &*text)]);
        let tarball =
            tar_gz(&Vec::from_iter(all.map(|(path, it)| (format!("package/{path}"), it))));
        manifest["dist"] = json!({
            "tarball": self.put(&format!("/npm/{name}/-/{version}.tgz"), &*tarball),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&tarball))),
        });
        self.edit_npm(name, |listing| {
            listing["name"] = name.into();
            listing["versions"][version] = manifest;
            listing["dist-tags"]["latest"] = version.into();
            listing["time"][version] = self.date.borrow().as_str().into();
        });
        format!("sha256:{}", sha256(tarball))
    }

    pub fn edit_npm(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        self.edit(&format!("/npm/{name}"), "application/json", edit);
    }

    fn edit(&self, path: &str, kind: &str, edit: impl FnOnce(&mut Value)) {
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(path.to_owned()).or_default();
        edit(listing);
        self.answer(path, Response::new(200, listing.to_string()).header("Content-Type", kind));
    }

    /// Publishes `NAME-VERSION-PYTHON-ABI-PLATFORM`, with more lines of metadata, and gives its digest.
    pub fn wheel(&self, stem: &str, metadata: &str, files: Files) -> String {
        let [name, version, tag] = Vec::from_iter(stem.splitn(3, '-'))[..] else {
            panic!("{stem}")
        };
        let about = [
            (
                "METADATA",
                format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}\n"),
            ),
            ("WHEEL", format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")),
            ("RECORD", String::from_iter(files.iter().map(|(path, _)| format!("{path},,\n")))),
        ];
        let about = about.map(|(file, text)| (format!("{name}-{version}.dist-info/{file}"), text));
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string()));
        let wheel = zip(&Vec::from_iter(files.chain(about)));
        let pythons = metadata.lines().find_map(|line| line.strip_prefix("Requires-Python: "));
        self.upload(name, &format!("{stem}.whl"), &wheel, pythons);
        format!("sha256:{}", sha256(wheel))
    }

    /// Publishes a source distribution whose build would create `witness`, and gives its URL.
    pub fn sdist(&self, name: &str, witness: &std::path::Path) -> String {
        let project =
            "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
        let backend = format!("open({witness:?}, 'w').close()\n");
        let files = [("pyproject.toml", project), ("backend.py", &backend)];
        let archive = tar_gz(&files.map(|(path, text)| (format!("{name}-1.0/{path}"), text)));
        self.upload(name, &format!("{name}-1.0.tar.gz"), &archive, None)
    }

    fn upload(&self, name: &str, file: &str, bytes: &[u8], pythons: Option<&str>) -> String {
        let url = self.put(&format!("/files/{file}"), bytes);
        let (date, hashes) = (self.date.borrow(), json!({ "sha256": sha256(bytes) }));
        let entry = json!({ "filename": file, "url": url, "hashes": hashes, "upload-time": *date, "requires-python": pythons });
        self.edit(&format!("/simple/{name}/"), "application/vnd.pypi.simple.v1+json", |listing| {
            let mut files = listing["files"].as_array().cloned().unwrap_or_default();
            files.retain(|known| known["filename"] != file);
            files.push(entry);
            *listing = json!({ "meta": { "api-version": "1.1" }, "name": name, "files": files });
        });
        url
    }
}
