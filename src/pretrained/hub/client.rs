//! Requests to the hub's `resolve` endpoint, with redirects, retries and resumption.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use ureq::http::{Method, Request, Response, Uri};
use ureq::{Agent, Body};

use super::cache::is_commit;
use super::environment::HubEnvironment;
use crate::http;
use crate::progress::ProgressBar;

const MAX_REDIRECTS: usize = 10;
/// Consecutive attempts that make no progress.
const MAX_ATTEMPTS: u32 = 4;
/// Doubled after each attempt, unless the server sends `Retry-After`.
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
/// A longer `Retry-After` ends the download.
const MAX_BACKOFF: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub enum RequestError {
    /// No response arrived, or its body ended early or stalled.
    Network(ureq::Error),
    Status {
        status: u16,
        /// The hub's `X-Error-Code`, such as `RepoNotFound`.
        error_code: Option<String>,
        commit: Option<String>,
        retry_after: Option<Duration>,
    },
    InvalidResponse(String),
    Write(io::Error),
}

impl RequestError {
    /// Returns how long to wait before another attempt, or `None` if it would fail as well.
    fn get_backoff(&self, failure_count: u32) -> Option<Duration> {
        let backoff = INITIAL_BACKOFF * 2_u32.pow(failure_count - 1);
        match self {
            Self::Network(ureq::Error::Timeout(timeout)) if *timeout != ureq::Timeout::PerRead => None,
            Self::Network(_) => Some(backoff),
            Self::Status { status: 408 | 429 | 500..=599, retry_after, .. } => {
                Some(retry_after.unwrap_or(backoff)).filter(|&backoff| backoff <= MAX_BACKOFF)
            }
            _ => None,
        }
    }
}

pub struct FileMetadata {
    pub commit: String,
    pub etag: String,
    pub byte_count: Option<u64>,
}

pub struct HubClient<'a> {
    environment: &'a HubEnvironment,
    agent: Agent,
}

impl<'a> HubClient<'a> {
    pub fn new(environment: &'a HubEnvironment) -> Self {
        let config = http::configure_agent().http_status_as_error(false).max_redirects(0);
        Self { environment, agent: config.timeout_per_read(Some(environment.read_timeout)).build().new_agent() }
    }

    pub fn get_metadata(&self, url: &str) -> Result<FileMetadata, RequestError> {
        let mut failure_count = 0;
        loop {
            match self.send(Method::HEAD, url, 0) {
                Ok(responses) => return parse_metadata(&responses),
                Err(error) => wait_for_retry(error, &mut failure_count)?,
            }
        }
    }

    /// Writes the body of a successful response to the empty `file`, and resumes after an interruption.
    pub fn download(
        &self,
        url: &str,
        byte_count: Option<u64>,
        file: &mut File,
        bar: &ProgressBar,
    ) -> Result<(), RequestError> {
        let mut failure_count = 0;
        let mut max_offset = 0;
        loop {
            let Err(error) = self.resume_download(url, byte_count, file, bar) else { return Ok(()) };
            let offset = file.stream_position().map_err(RequestError::Write)?;
            if offset > max_offset {
                max_offset = offset;
                failure_count = 0;
            }
            wait_for_retry(error, &mut failure_count)?;
        }
    }

    fn resume_download(
        &self,
        url: &str,
        byte_count: Option<u64>,
        file: &mut File,
        bar: &ProgressBar,
    ) -> Result<(), RequestError> {
        let mut offset = file.stream_position().map_err(RequestError::Write)?;
        let response = self.send(Method::GET, url, offset)?.pop().expect("`send` returns at least one response");
        let range_prefix = format!("bytes {offset}-");
        match response.status().as_u16() {
            200 => {
                offset = 0;
                file.set_len(0).and_then(|()| file.rewind()).map_err(RequestError::Write)?;
            }
            206 if get_header(&response, "content-range").is_some_and(|range| range.starts_with(&range_prefix)) => {}
            status => return Err(RequestError::InvalidResponse(format!("an unexpected HTTP {status} response"))),
        }
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = body.read(&mut buffer).map_err(|error| RequestError::Network(error.into()))?;
            offset += length as u64;
            match byte_count {
                Some(expected) if offset > expected => {
                    return Err(RequestError::InvalidResponse(format!("more than the file's {expected} bytes")));
                }
                Some(expected) if length == 0 && offset < expected => {
                    return Err(RequestError::Network(io::Error::from(io::ErrorKind::UnexpectedEof).into()));
                }
                _ if length == 0 => return Ok(()),
                _ => file.write_all(&buffer[..length]).map_err(RequestError::Write)?,
            }
            bar.set_position(offset);
        }
    }

    /// Follows redirects and returns each response. The token goes only to the endpoint's own scheme, host and port.
    fn send(&self, method: Method, url: &str, offset: u64) -> Result<Vec<Response<Body>>, RequestError> {
        let endpoint_origin = get_origin(&self.environment.endpoint);
        let mut url = url.to_owned();
        let mut responses = Vec::new();
        while responses.len() <= MAX_REDIRECTS {
            // Without compression, `Content-Length` and byte ranges refer to the file itself.
            let mut request = Request::builder().method(&method).uri(&url).header("accept-encoding", "identity");
            if let Some(token) = self.environment.token.as_ref().filter(|_| get_origin(&url) == endpoint_origin) {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            let mut request = request.body(()).map_err(|error| RequestError::Network(error.into()))?;
            if method == Method::HEAD {
                let timeout = Some(self.environment.metadata_timeout);
                request =
                    self.agent.configure_request(request).timeout_per_read(None).timeout_recv_response(timeout).build();
            }
            let response = self.agent.run(request).map_err(RequestError::Network)?;
            let location = get_header(&response, "location").filter(|_| response.status().is_redirection());
            let next_url = location.map(|location| resolve_location(&url, location));
            if next_url.is_none() && !response.status().is_success() {
                return Err(make_status_error(&response));
            }
            // The hub describes a large file in its redirect to the CDN, whose own ETag is another hash.
            let has_metadata = method == Method::HEAD && response.headers().contains_key("x-linked-size");
            responses.push(response);
            match next_url {
                Some(next_url) if !has_metadata => url = next_url,
                _ => return Ok(responses),
            }
        }
        Err(RequestError::InvalidResponse(format!("more than {MAX_REDIRECTS} redirects")))
    }
}

/// Sleeps before the next attempt, or returns `error` if there should be none.
fn wait_for_retry(error: RequestError, failure_count: &mut u32) -> Result<(), RequestError> {
    *failure_count += 1;
    let backoff = error.get_backoff(*failure_count).filter(|_| *failure_count < MAX_ATTEMPTS).ok_or(error)?;
    std::thread::sleep(backoff);
    Ok(())
}

fn get_header<'r>(response: &'r Response<Body>, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

fn make_status_error(response: &Response<Body>) -> RequestError {
    RequestError::Status {
        status: response.status().as_u16(),
        error_code: get_header(response, "x-error-code").map(str::to_owned),
        commit: get_header(response, "x-repo-commit").filter(|commit| is_commit(commit)).map(str::to_owned),
        retry_after: get_header(response, "retry-after").and_then(|value| value.parse().ok()).map(Duration::from_secs),
    }
}

/// The commit and the ETag become file names, so their characters are checked.
fn parse_metadata(responses: &[Response<Body>]) -> Result<FileMetadata, RequestError> {
    let find_header = |name| responses.iter().find_map(|response| get_header(response, name));
    let get_final_header = |name| get_header(responses.last().filter(|last| last.status().is_success())?, name);
    let invalid = |name| RequestError::InvalidResponse(format!("no valid {name} header"));
    let commit =
        find_header("x-repo-commit").filter(|commit| is_commit(commit)).ok_or_else(|| invalid("X-Repo-Commit"))?;
    let etag = find_header("x-linked-etag").or_else(|| get_final_header("etag")).unwrap_or_default();
    let etag = etag.trim_start_matches("W/").trim_matches('"');
    if etag.is_empty() || !etag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:=+".contains(&byte)) {
        return Err(invalid("ETag"));
    }
    let byte_count = find_header("x-linked-size").or_else(|| get_final_header("content-length"));
    Ok(FileMetadata {
        commit: commit.to_owned(),
        etag: etag.to_owned(),
        byte_count: byte_count.and_then(|count| count.parse().ok()),
    })
}

/// Returns `SCHEME://AUTHORITY` in lower case.
fn get_origin(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    Some(format!("{}://{}", uri.scheme()?, uri.authority()?).to_lowercase())
}

fn resolve_location(base_url: &str, location: &str) -> String {
    if get_origin(location).is_some() {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{}:{location}", base_url.split(':').next().unwrap_or_default())
    } else if location.starts_with('/') {
        get_origin(base_url).unwrap_or_default() + location
    } else {
        let base_path = base_url.split('?').next().unwrap_or_default();
        format!("{}/{location}", base_path.rsplit_once('/').map_or(base_path, |(directory, _)| directory))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_resolve_as_in_rfc_3986() {
        let cases =
            [("g", "http://a/b/c/g"), ("/g", "http://a/g"), ("//g", "http://g"), ("https://g/h?y", "https://g/h?y")];
        for (location, expected) in cases {
            assert_eq!(resolve_location("http://a/b/c/d;p?q/r", location), expected);
        }
    }
}
