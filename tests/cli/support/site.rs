//! A web site whose files a test can change, and archives to put on it.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::server::{Request, Response, Server};

pub struct Site {
    server: Server,
    pages: Arc<Mutex<HashMap<String, Response>>>,
}

impl Deref for Site {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Site {
    pub fn new() -> Self {
        Self::guarded(|_| None)
    }

    /// A site at which `guard` may answer any request first.
    pub fn guarded(guard: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Self {
        let pages = Arc::<Mutex<HashMap<String, Response>>>::default();
        let shared = pages.clone();
        let server = Server::new(move |request| {
            let path = percent_encoding::percent_decode_str(&request.target).decode_utf8_lossy();
            let page = || shared.lock().unwrap().get(&*path).cloned();
            guard(request).or_else(page).unwrap_or(Response::new(404, "{}"))
        });
        Self { server, pages }
    }

    /// Serves a file, and gives its URL.
    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) -> String {
        self.answer(path, Response::new(200, body))
    }

    pub fn answer(&self, path: &str, response: Response) -> String {
        self.pages.lock().unwrap().insert(path.to_owned(), response);
        format!("{}{path}", self.url)
    }

    /// The paths asked for since the last call.
    pub fn asked(&self) -> Vec<String> {
        self.take_log().into_iter().map(|(request, _)| request.target).collect()
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// In both kinds of archive, a file is executable if its name ends in `.sh`.
fn mode_of(path: &str) -> u32 {
    if path.ends_with(".sh") { 0o755 } else { 0o644 }
}

pub fn zip(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        let options = zip::write::SimpleFileOptions::default().system(zip::System::Unix);
        zip.start_file(path.as_ref(), options.unix_permissions(mode_of(path.as_ref()))).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn tar_gz(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut tar = tar::Builder::new(gzip);
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.as_ref().len() as u64);
        header.set_mode(mode_of(path.as_ref()));
        tar.append_data(&mut header, path.as_ref(), content.as_ref()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}
