//! Downloading, with the system's certificates and proxy settings.

use std::error::Error as _;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::header::{CONTENT_TYPE, HeaderName, LAST_MODIFIED, LOCATION, RETRY_AFTER};
use url::Url;

use crate::model::{Error, Result, Task, WebUrl};
use crate::source::Setting;
use crate::source::download::{Download, MAX_DOWNLOAD, too_large};
use crate::source::retry::{Pause, Retries};
use crate::sys::{env, inputs};

const REDIRECTS: usize = 10;

/// Fetches for one source, whose credentials go to its own origin and nowhere else.
pub struct Http {
    pub setting: Arc<Setting>,
    /// The source's address, without credentials.
    pub address: Url,
    /// The same with its credentials, if it has any.
    private: Option<Url>,
    client: OnceLock<Result<Client>>,
}

pub struct Page {
    pub file: Download,
    /// Where it came from in the end. A redirect may have put a token in this, so it is not shown.
    pub address: Url,
    pub claims_html: bool,
    /// When the server says that it last changed, in Unix seconds.
    pub modified: Option<i64>,
}

enum Failure {
    Lasting(Error),
    /// The server answered, and will not give this.
    Refused(Error),
    /// Worth another try.
    Passing(Error, Pause),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

impl Http {
    pub fn new(url: &WebUrl, setting: &Arc<Setting>) -> Result<Self> {
        let parse =
            |text| Url::parse(text).map_err(|why| Error::new(format!("invalid URL: {why}")));
        let url = match url.has_credentials() {
            true => url.clone(),
            false => from_environment(url).unwrap_or_else(|| url.clone()),
        };
        Ok(Self {
            setting: Arc::clone(setting),
            address: parse(url.as_str())?,
            private: url.has_credentials().then(|| parse(url.with_credentials())).transpose()?,
            client: OnceLock::new(),
        })
    }

    /// The inner error is the server's refusal of this one address; the outer, any other failure.
    pub fn get(&self, url: &Url) -> Result<Result<Page>> {
        self.setting.require_network("the server")?;
        let progress = &*self.setting.progress;
        let shown = format!("{}{}", url.host_str().unwrap_or_default(), url.path());
        let _task = Task::start(progress, format!("Downloading {shown}"));
        let mut retries = Retries::default();
        loop {
            progress.trace(&format!("GET {shown}"));
            match self.attempt(url) {
                Ok(page) => return Ok(Ok(page)),
                Err(Failure::Refused(error)) => return Ok(Err(error)),
                Err(Failure::Passing(error, pause)) if retries.are_left() => {
                    retries.wait(pause, error, &shown, progress)?;
                }
                Err(Failure::Lasting(error) | Failure::Passing(error, _)) => return Err(error),
            }
        }
    }

    fn attempt(&self, url: &Url) -> Result<Page, Failure> {
        let mut response = self.follow(url)?;
        let status = response.status();
        let answered = format!("the server answered {status}");
        if let Some(pause) = pause_after(&response) {
            return Err(Failure::Passing(Error::new(answered), pause));
        }
        match status.as_u16() {
            200 | 203 => {}
            404 | 410 => return Err(Failure::Refused(Error::missing(answered))),
            401 | 403 => {
                let hint = "put the URL with its token, or as `https://USER:PASSWORD@host/…`, in `SKILLPM_PRIVATE_URLS`";
                return Err(Failure::Refused(Error::new(answered).hint(hint)));
            }
            _ => return Err(Failure::Refused(Error::new(answered))),
        }
        if response.content_length().is_some_and(|length| length > MAX_DOWNLOAD) {
            return Err(too_large().into());
        }
        let file = Download::receive(&self.setting.cache, &mut response)?.map_err(cut_short)?;
        Ok(Page {
            file,
            address: response.url().clone(),
            claims_html: header(&response, CONTENT_TYPE).is_some_and(|kind| kind.contains("html")),
            modified: header(&response, LAST_MODIFIED).and_then(date),
        })
    }

    /// A password goes to the whole of the source's origin, and a token to its very address.
    fn request(&self, client: &Client, url: &Url) -> RequestBuilder {
        let mut url = url.clone();
        let Some(private) = self.private.as_ref().filter(|own| own.origin() == url.origin()) else {
            return client.get(url);
        };
        if url == self.address {
            url.set_query(private.query());
        }
        if private.username().is_empty() && private.password().is_none() {
            return client.get(url);
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        client.get(url).basic_auth(decode(private.username()), private.password().map(decode))
    }

    fn follow(&self, url: &Url) -> Result<Response, Failure> {
        let client = self.client.get_or_init(client).as_ref().map_err(Error::clone)?;
        let mut url = url.clone();
        for _ in 0..=REDIRECTS {
            let response = self.request(client, &url).send().map_err(unreachable)?;
            match header(&response, LOCATION) {
                Some(next) if response.status().is_redirection() => url = link(&url, next)?,
                _ => return Ok(response),
            }
        }
        Err(Error::new(format!("the server redirected more than {REDIRECTS} times")).into())
    }
}

/// `url` with the credentials that the user keeps for it. Each is bound to its own address, so no
/// manifest can have one sent anywhere else.
fn from_environment(url: &WebUrl) -> Option<WebUrl> {
    let normal = |url: &WebUrl| Url::parse(url.as_str()).ok();
    let listed = env::var("SKILLPM_PRIVATE_URLS")?;
    let mut urls = listed.split_whitespace().filter_map(|text| text.parse().ok());
    urls.find(|private| normal(private) == normal(url))
}

/// Where a link leads, if that is no less safe than the page it is on.
pub fn link(from: &Url, to: &str) -> Result<Url> {
    let next = from.join(to).map_err(|why| Error::new(format!("it links to a bad URL: {why}")))?;
    if next.scheme() != "https" && next.scheme() != from.scheme() {
        let way = format!("from `{}:` to `{}:`", from.scheme(), next.scheme());
        return Err(Error::new(format!("it leads {way}, which is not followed")));
    }
    Ok(next)
}

#[allow(deprecated, reason = "ring has no post-quantum exchange, but needs only a C compiler")]
fn choose_cryptography() {
    let mut provider = rustls::crypto::ring::default_provider();
    // The first key exchange is the one that is tried, and P-384 is slow. Git starts with this too.
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    // This fails only if there is a provider already.
    let _ = provider.install_default();
}

pub fn builder() -> ClientBuilder {
    inputs::give_up();
    choose_cryptography();
    Client::builder()
        .user_agent(concat!("skillpm/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        // A blocking client applies this to each read, not to the whole transfer.
        .timeout(env::stall_timeout())
}

pub fn client() -> Result<Client> {
    builder()
        .build()
        .map_err(|error| Error::new(format!("could not set up HTTPS: {}", cause(error))))
}

/// A client for the MCP SDK, which sends `headers` with every request.
pub fn async_client(
    headers: reqwest::header::HeaderMap,
    redirects: reqwest::redirect::Policy,
) -> Result<reqwest::Client> {
    choose_cryptography();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("skillpm/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .redirect(redirects);
    builder.build().map_err(|error| Error::new(format!("could not set up HTTPS: {}", cause(error))))
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

fn date(text: &str) -> Option<i64> {
    let parser = jiff::fmt::rfc2822::DateTimeParser::new();
    parser.parse_timestamp(text).ok().map(jiff::Timestamp::as_second)
}

/// `None` if the answer is not worth another try.
pub(in crate::source) fn pause_after(response: &Response) -> Option<Pause> {
    Pause::after(response.status().as_u16(), header(response, RETRY_AFTER).and_then(retry_after))
}

fn retry_after(text: &str) -> Option<Duration> {
    let until = |date: i64| u64::try_from(date - jiff::Timestamp::now().as_second()).unwrap_or(0);
    text.trim().parse().ok().or_else(|| date(text).map(until)).map(Duration::from_secs)
}

/// The innermost cause, which is the one that says something.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |outer| (*outer).source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}

fn stalled() -> Failure {
    let seconds = env::stall_timeout().as_secs();
    Error::new(format!("the server stalled: no answer for {seconds} seconds"))
        .hint("try again, or allow more seconds with `SKILLPM_STALL_TIMEOUT`")
        .into()
}

fn unreachable(error: reqwest::Error) -> Failure {
    if error.is_timeout() {
        return stalled();
    }
    let why = cause(error);
    let error = Error::new(format!("could not reach the server: {why}"));
    if why.contains("certificate") {
        return error.hint("add its CA to the system's, or name it in `SSL_CERT_FILE`").into();
    }
    Failure::Passing(error, Pause::Brief)
}

fn cut_short(error: io::Error) -> Failure {
    let why = match error.downcast::<reqwest::Error>() {
        Ok(error) if error.is_timeout() => return stalled(),
        Ok(error) => cause(error),
        Err(error) => error.to_string(),
    };
    Failure::Passing(Error::new(format!("the download was truncated: {why}")), Pause::Brief)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after("7"), Some(Duration::from_secs(7)));
        assert_eq!(retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(retry_after("Fri, 01 Jan 2100 00:00:00 GMT").unwrap().as_secs() > 86_400);
        assert_eq!(retry_after("soon"), None);
    }

    #[test]
    fn a_link_never_leads_somewhere_less_safe() {
        let follows = |from: &str, to| link(&from.parse().unwrap(), to).is_ok();
        assert!(follows("http://a/", "https://b/") && follows("http://a/", "b"));
        assert!(!follows("https://a/", "http://a/") && !follows("http://a/", "file:///x"));
    }
}
