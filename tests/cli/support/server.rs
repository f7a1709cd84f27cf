//! A small HTTP server on loopback, and `git http-backend` behind it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// How the server misbehaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mood {
    #[default]
    Normal,
    /// Speaks only git's first protocol, so it refuses any object id that no ref names.
    Old,
    /// Closes each connection unanswered.
    Down,
    /// Never answers.
    Stalled,
    /// Closes the connection halfway through each answer but git's opening one of version 2.
    Cutting,
    Rubbish,
}

type Handler = dyn Fn(&Request) -> Response + Send + Sync;

#[derive(Default)]
struct State {
    mood: Mutex<Mood>,
    log: Mutex<Vec<(Request, Response)>>,
    is_stopped: AtomicBool,
}

pub struct Server {
    /// Without a final slash.
    pub url: String,
    state: Arc<State>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let headers = String::from_iter(
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        let head = format!(
            "HTTP/1.1 {} -\r\n{headers}Content-Length: {}\r\n\r\n",
            self.status,
            self.body.len()
        );
        [head.as_bytes(), &self.body].concat()
    }
}

impl Request {
    /// `None` once the client has closed the connection.
    pub fn read(from: &mut impl BufRead) -> io::Result<Option<Self>> {
        let line = |from: &mut dyn BufRead| {
            let mut line = String::new();
            from.read_line(&mut line).map(|_| line.trim_end().to_owned())
        };
        let first = line(from)?;
        let [method, target, _] = Vec::from_iter(first.split(' '))[..] else { return Ok(None) };
        let mut headers = HashMap::new();
        while let Some((name, value)) = line(from)?.split_once(':') {
            headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        let mut body = Vec::new();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        from.take(length).read_to_end(&mut body)?;
        while headers.contains_key("transfer-encoding") {
            let length = u64::from_str_radix(&line(from)?, 16).unwrap_or(0);
            from.take(length).read_to_end(&mut body)?;
            line(from)?;
            if length == 0 {
                break;
            }
        }
        Ok(Some(Self { method: method.to_owned(), target: target.to_owned(), headers, body }))
    }
}

impl Server {
    pub fn new(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, state) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<State>::default());
        let (shared, handler): (_, Arc<Handler>) = (state.clone(), Arc::new(handler));
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.is_stopped.load(Ordering::SeqCst))
            {
                let (state, handler) = (shared.clone(), handler.clone());
                thread::spawn(move || converse(&stream, &state, &*handler));
            }
        });
        Self { url, state }
    }

    /// Serves the repositories below `root`.
    pub fn git(root: PathBuf) -> Self {
        Self::new(move |request| git_backend(&root, request))
    }

    pub fn set_mood(&self, mood: Mood) {
        *self.state.mood.lock().unwrap() = mood;
    }

    /// Each request answered since the last call, with its response.
    pub fn take_log(&self) -> Vec<(Request, Response)> {
        std::mem::take(&mut self.state.log.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.url.trim_start_matches("http://")));
    }
}

fn converse(mut stream: &TcpStream, state: &State, handler: &Handler) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(mut request) = Request::read(&mut reader)? {
        let mood = *state.mood.lock().unwrap();
        match mood {
            Mood::Down => break,
            Mood::Rubbish => {
                return stream
                    .write_all(&Response::new(200, "<html>\x1b[2J Sign in</html>").to_bytes());
            }
            Mood::Stalled => {
                while !state.is_stopped.load(Ordering::SeqCst) {
                    thread::sleep(Duration::from_millis(50));
                }
                break;
            }
            Mood::Old => drop(request.headers.remove("git-protocol")),
            Mood::Normal | Mood::Cutting => {}
        }
        let response = handler(&request);
        let is_opening = request.method == "GET" && request.headers.contains_key("git-protocol");
        let (bytes, is_cut) = (response.to_bytes(), mood == Mood::Cutting && !is_opening);
        let length = bytes.len() - if is_cut { response.body.len() / 2 } else { 0 };
        state.log.lock().unwrap().push((request, response));
        stream.write_all(&bytes[..length])?;
        if is_cut {
            break;
        }
    }
    Ok(())
}

/// Starting this directly saves a process for each request.
static BACKEND: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut git = super::isolated(&*super::GIT, &std::env::temp_dir());
    let folder = git.arg("--exec-path").output().unwrap().stdout;
    Path::new(str::from_utf8(&folder).unwrap().trim()).join("git-http-backend")
});

/// Answers a request with the real `git http-backend`.
pub fn git_backend(root: &Path, request: &Request) -> Response {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let mut git = super::isolated(&*BACKEND, root);
    git.env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1");
    git.env("REQUEST_METHOD", &request.method)
        .env("PATH_INFO", path.replacen(".git/", "/", 1))
        .env("QUERY_STRING", query);
    git.env("CONTENT_LENGTH", request.body.len().to_string());
    for (header, name) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ] {
        git.envs(request.headers.get(header).map(|value| (name, value)));
    }
    let mut child =
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdin, body) = (child.stdin.take().unwrap(), request.body.clone());
    thread::spawn(move || stdin.write_all(&body));
    let output = child.wait_with_output().unwrap().stdout;
    let Some(end) = output.windows(4).position(|window| window == b"\r\n\r\n") else {
        return Response::new(500, "");
    };
    let mut response = Response::new(200, &output[end + 4..]);
    for (name, value) in
        String::from_utf8_lossy(&output[..end]).lines().filter_map(|line| line.split_once(": "))
    {
        match name {
            "Status" => response.status = value[..3].parse().unwrap(),
            "Content-Length" => {}
            _ => response = response.header(name, value),
        }
    }
    response
}
