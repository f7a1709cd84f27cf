//! Starting or calling an MCP server just long enough to see it complete a handshake, with the
//! MCP SDK's own client.

use std::collections::{BTreeMap, HashMap};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures::StreamExt;
use reqwest::header::{HeaderMap, HeaderName};
use reqwest::redirect::{Attempt, Policy};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;
use url::Url;

use crate::model::{Error, Result, Transport};
use crate::source::http;

/// The most of a server's output that is read while looking for its answer.
const MOST_OUTPUT: u64 = 4 << 20;
/// How long a server gets to take its leave.
const FAREWELL: Duration = Duration::from_secs(1);

type HttpError = StreamableHttpError<reqwest::Error>;

pub enum Answer {
    /// With what the server calls itself.
    Handshake(String),
    /// The server is there, and wants the user to sign in through the host.
    SignIn,
}

fn greeting() -> ClientConfig {
    let client = Implementation::new("skillpm", env!("CARGO_PKG_VERSION"));
    ClientConfig::new(Default::default(), client)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<Answer, Box<ClientInitializeError>> {
    let mut client = greeting().serve(transport).await?;
    let server = client.peer_info().and_then(|info| info.server_info.clone());
    drop(client.close_with_timeout(FAREWELL).await);
    Ok(Answer::Handshake(
        server.map(|it| format!("{} {}", it.name, it.version)).unwrap_or_default(),
    ))
}

fn block_on(work: impl Future<Output = Result<Answer>>) -> Result<Answer> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

fn too_slow(limit: Duration) -> Error {
    Error::new(format!("it did not answer within {} seconds", limit.as_secs()))
        .hint("a first start may have to download it; allow longer with `--timeout`")
}

fn no_handshake() -> Error {
    Error::new("its answer is not an MCP handshake")
}

fn refused(why: &str) -> Error {
    Error::new(format!("it refused the handshake: {why}"))
}

/// The error's details are the server's own last words, which may hold its secrets.
pub fn stdio(command: Command, limit: Duration) -> Result<Answer> {
    let mut command = tokio::process::Command::from(command);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    block_on(async {
        let mut server =
            command.spawn().map_err(|why| Error::new(format!("it did not start: {why}")))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (server.stdin.take(), server.stdout.take(), server.stderr.take())
        else {
            return Err(Error::new("it has no pipes"));
        };
        let (mut stderr, mut said) = (stderr.take(MOST_OUTPUT), Vec::new());
        let listen = async {
            drop(stderr.read_to_end(&mut said).await);
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = timeout(limit, handshake((stdout.take(MOST_OUTPUT), stdin))) => outcome,
            never = listen => never,
        };
        // Its input has ended, which asks it to stop and reaches a server that `npx` started too.
        drop(timeout(FAREWELL, stderr.read_to_end(&mut said)).await);
        drop(server.kill().await);
        let error = match outcome {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(why)) => match *why {
                ClientInitializeError::JsonRpcError(error) => refused(&error.message),
                ClientInitializeError::ConnectionClosed(_)
                | ClientInitializeError::TransportError { .. } => {
                    Error::new("it ended without answering")
                }
                _ => no_handshake(),
            },
            Err(_) => too_slow(limit),
        };
        let said = String::from_utf8_lossy(&said);
        let lines = Vec::from_iter(said.lines());
        Err(error.details(lines[lines.len().saturating_sub(3)..].iter().copied()))
    })
}

pub fn http(
    url: &str,
    headers: &BTreeMap<String, String>,
    transport: Transport,
    limit: Duration,
) -> Result<Answer> {
    let mut own = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(key), Ok(value)) = (name.parse::<HeaderName>(), value.parse()) else {
            return Err(Error::new(format!("its header `{name}` cannot be sent over HTTP")));
        };
        own.insert(key, value);
    }
    let client = http::async_client(own, Policy::custom(within_origin))?;
    let server = Remote { client, url, has_headers: !headers.is_empty() };
    let work = async {
        if transport == Transport::Sse {
            return server.sse().await;
        }
        let outcome = server.streamable().await;
        if outcome.is_err()
            && let Ok(Ok(Answer::Handshake(_))) = timeout(limit / 2, server.sse()).await
        {
            return Err(Error::new("it speaks only the older SSE transport")
                .hint("add `transport = \"sse\"` to its table under `[mcp]`"));
        }
        outcome
    };
    block_on(async { timeout(limit, work).await.map_err(|_| too_slow(limit))? })
}

/// The headers may hold secrets, so they follow no redirect to another server.
fn within_origin(attempt: Attempt) -> reqwest::redirect::Action {
    match attempt.previous() {
        earlier @ [first, ..] if earlier.len() < 10 && first.origin() == attempt.url().origin() => {
            attempt.follow()
        }
        _ => attempt.stop(),
    }
}

struct Remote<'a> {
    client: reqwest::Client,
    url: &'a str,
    has_headers: bool,
}

impl Remote<'_> {
    async fn streamable(&self) -> Result<Answer> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url);
        let transport = StreamableHttpClientTransport::with_client(self.client.clone(), config);
        match handshake(transport).await.map_err(|why| *why) {
            Ok(answer) => Ok(answer),
            Err(ClientInitializeError::JsonRpcError(error)) => Err(refused(&error.message)),
            Err(ClientInitializeError::TransportError { error, .. }) => {
                self.judge(*error.error.downcast().map_err(|_| no_handshake())?)
            }
            Err(_) => Err(no_handshake()),
        }
    }

    /// The SDK has no client for this transport any more, but has its two requests: one opens a
    /// stream that first says where to post, and the answer to a post comes down that stream.
    async fn sse(&self) -> Result<Answer> {
        let (client, none) = (&self.client, HashMap::new);
        let mut events = match client.get_stream(self.url.into(), None, None, None, none()).await {
            Ok(events) => events,
            Err(error) => return self.judge(error),
        };
        while let Some(Ok(event)) = events.next().await {
            let data = event.data.unwrap_or_default();
            if event.event.as_deref() == Some("endpoint") {
                let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting() });
                let post = client.post(self.endpoint(&data)?).json(&hello).send().await;
                if let Err(why) = post.and_then(reqwest::Response::error_for_status) {
                    return self.judge(HttpError::Client(why));
                }
            }
            let message: Value = serde_json::from_str(&data).unwrap_or_default();
            if let Some(why) = message["error"]["message"].as_str() {
                return Err(refused(why));
            } else if message["result"]["protocolVersion"].is_string() {
                let about =
                    ["name", "version"].map(|key| message["result"]["serverInfo"][key].as_str());
                return Ok(Answer::Handshake(about.map(Option::unwrap_or_default).join(" ")));
            }
        }
        Err(no_handshake())
    }

    fn endpoint(&self, named: &str) -> Result<Url> {
        let own = Url::parse(self.url).map_err(|_| no_handshake())?;
        match own.join(named) {
            Ok(endpoint) if endpoint.origin() == own.origin() => Ok(endpoint),
            _ => Err(Error::new("it asks for its messages to go to another server")),
        }
    }

    /// No error quotes the server's address or its answer, either of which may hold a secret.
    fn judge(&self, error: HttpError) -> Result<Answer> {
        let status = match error {
            HttpError::AuthRequired(_) if !self.has_headers => return Ok(Answer::SignIn),
            HttpError::AuthRequired(_) => 401,
            HttpError::InsufficientScope(_) => 403,
            HttpError::ServerDoesNotSupportSse => 405,
            HttpError::HttpStatus(error) => error.status,
            HttpError::Client(error) => match error.status() {
                Some(status) => status.as_u16(),
                None => {
                    return Err(Error::new(format!(
                        "it could not be reached: {}",
                        http::cause(error)
                    )));
                }
            },
            // The SDK gives other statuses only as text, such as `HTTP 403 Forbidden: …`.
            HttpError::UnexpectedServerResponse(text) => {
                let code = text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok());
                code.ok_or_else(no_handshake)?
            }
            _ => return Err(no_handshake()),
        };
        let error = Error::new(format!("it answered {status}"));
        Err(match status {
            401 | 403 => error.hint("check its token in `.env`"),
            300..=399 => error.hint("it points to another server; give that address as its `url`"),
            _ => error,
        })
    }
}
