//! Asking an HTTP server directly: one request where git makes two or three, and no process.
//!
//! It sends no credentials and follows no redirect. Whatever needs those is left to git.

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Certificate, NoProxy};
use tempfile::TempDir;

use super::protocol::{self, Answer};
use super::route::{Connection, Roots, Route};
use super::transport::{Failure, Transport, Want};
use crate::model::{Error, Result};
use crate::source::download::{MAX_DOWNLOAD, too_large};
use crate::source::git::refs::Refs;
use crate::source::retry::Pause;
use crate::source::{Setting, http};
use crate::sys::fs;

const REQUEST: &str = "application/x-git-upload-pack-request";
const RESULT: &str = "application/x-git-upload-pack-result";
/// Forges tell git's clients from browsers by the first word.
const USER_AGENT: &str = concat!("git/2.0 (skillpm/", env!("CARGO_PKG_VERSION"), ")");
/// A server that cannot be connected to by then is left to git, which may know another way.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Direct {
    endpoint: String,
    client: Client,
    setting: Arc<Setting>,
}

/// Loads the certificates, which is slow enough that repositories share the result.
pub fn client(connection: &Connection) -> Result<Client> {
    let failed = |error| Error::new(format!("could not set up HTTPS: {}", http::cause(error)));
    let mut builder =
        http::builder().user_agent(USER_AGENT).connect_timeout(CONNECT_TIMEOUT).no_proxy();
    if let Some(proxy) = &connection.proxy {
        let through = reqwest::Proxy::all(proxy.url.clone()).map_err(failed)?;
        builder = builder.proxy(through.no_proxy(NoProxy::from_string(&proxy.except)));
    }
    builder = match &connection.roots {
        Roots::None => builder.tls_certs_only([]),
        Roots::System => builder,
        Roots::File(file) => {
            let bundle = fs_err::read(file)?;
            builder.tls_certs_only(Certificate::from_pem_bundle(&bundle).map_err(failed)?)
        }
    };
    builder.build().map_err(failed)
}

impl Direct {
    pub fn new(route: &Route, client: Client, setting: &Arc<Setting>) -> Self {
        let endpoint = format!("{}/git-upload-pack", route.url.as_str().trim_end_matches('/'));
        Self { endpoint, client, setting: Arc::clone(setting) }
    }

    fn post(&self, command: &str, body: Vec<u8>) -> Result<Answer<Limited>, Failure> {
        self.setting.progress.trace(&format!("POST {} ({command})", self.endpoint));
        let request = self.client.post(&self.endpoint).header("Git-Protocol", "version=2");
        let request = request.header(CONTENT_TYPE, REQUEST).header(ACCEPT, RESULT).body(body);
        let response = request.send().map_err(unreachable)?;
        let status = response.status();
        if status != 200 {
            let error = Error::new(format!("the server answered {status}"));
            return Err(Failure::of_status(status.as_u16(), http::pause_after(&response), error));
        }
        if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != RESULT) {
            return Err(Failure::Denied(Error::new("something other than a git server answered")));
        }
        if response.content_length().is_some_and(|length| length > MAX_DOWNLOAD) {
            return Err(too_large().into());
        }
        Ok(Answer::new(Limited { response, received: 0 }))
    }
}

impl Transport for Direct {
    fn list_refs(&self) -> Result<Refs, Failure> {
        let request = protocol::refs_request().map_err(Error::from)?;
        self.post("ls-refs", request)?.refs().map_err(unreadable)
    }

    fn fetch(&self, want: &Want) -> Result<TempDir, Failure> {
        let request = match want {
            Want::Objects(ids) => protocol::fetch_request(ids, &[]),
            Want::Outlines(ids) => protocol::fetch_request(ids, &["filter blob:none", "deepen 1"]),
            Want::History(ids) => protocol::fetch_request(ids, &["filter blob:none"]),
            Want::Snapshots(ids) => protocol::fetch_request(ids, &["deepen 1"]),
            Want::Everything => protocol::fetch_request(&self.list_refs()?.commits(), &[]),
        };
        let scratch = self.setting.cache.scratch()?;
        let packs = scratch.path().join("objects/pack");
        fs::create_dirs(&packs).map_err(Error::from)?;
        let answer = self.post("fetch", request.map_err(Error::from)?)?;
        index(answer, &packs).map_err(unreadable)?;
        Ok(scratch)
    }
}

/// Writes the pack with its index. Each object's id is computed from its bytes as they arrive.
fn index(answer: Answer<Limited>, folder: &Path) -> io::Result<()> {
    let damaged = |error: git2::Error| io::Error::other(error.message());
    // A pack of chosen objects refers to others that it lacks, so its links are not verified.
    let mut indexer = git2::Indexer::new(None, folder, 0, false).map_err(damaged)?;
    answer.copy_pack(&mut indexer)?;
    indexer.commit().map(drop).map_err(damaged)
}

/// A body that fails once it is past the limit for a download.
struct Limited {
    response: Response,
    received: u64,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.response.read(buffer)?;
        self.received += count as u64;
        if self.received > MAX_DOWNLOAD { Err(ErrorKind::FileTooLarge.into()) } else { Ok(count) }
    }
}

fn unreachable(error: reqwest::Error) -> Failure {
    if error.is_timeout() && !error.is_connect() {
        return Failure::stalled();
    }
    Failure::Denied(Error::new(format!("could not reach it: {}", http::cause(error))))
}

fn unreadable(error: io::Error) -> Failure {
    let why = match error.downcast::<reqwest::Error>() {
        Ok(error) if error.is_timeout() => return Failure::stalled(),
        Ok(error) => http::cause(error),
        Err(error) => match error.kind() {
            ErrorKind::FileTooLarge => return too_large().into(),
            ErrorKind::InvalidData => return Failure::Refused(error.into()),
            _ => error.to_string(),
        },
    };
    Failure::Passing(
        Error::new(format!("the answer was cut short or damaged: {why}")),
        Pause::Brief,
    )
}
