//! A Hugging Face hub and its CDN on loopback, which serve one tiny model and inject faults.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sha2::Digest;

use crate::common::project;

pub const MODEL: &str = "tiny/model";
pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const WEIGHTS: &str = "model.safetensors";
pub const ERROR_PAGE: &str = r#"{"error": "Try again later"}"#;

/// What the CDN does with one request for the weights.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Status(u16),
    /// Closes the connection at half of the file.
    Truncate,
    /// The same, with no `Content-Length` to reveal it.
    TruncateWithoutLength,
    /// Sends the headers, and then nothing until the client closes the connection.
    Stall,
    FlipLastByte,
}

#[derive(Clone, Debug)]
pub struct LoggedRequest {
    pub is_cdn: bool,
    pub authorization: Option<String>,
    pub range: Option<String>,
}

#[derive(Default)]
struct State {
    faults: VecDeque<Fault>,
    requests: Vec<LoggedRequest>,
}

pub struct MockHub {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

pub fn read_model_file(file: &str) -> Option<Vec<u8>> {
    std::fs::read(project(&format!("tests/fixtures/encoders/roberta-masked/{file}"))).ok()
}

/// SHA-256 for the weights, and git's blob id for other files, as on the hub.
pub fn compute_etag(file: &str) -> String {
    let contents = read_model_file(file).unwrap();
    let digest = if file == WEIGHTS {
        sha2::Sha256::digest(&contents).to_vec()
    } else {
        sha1::Sha1::digest([format!("blob {}\0", contents.len()).as_bytes(), &contents].concat()).to_vec()
    };
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl MockHub {
    pub fn start(faults: impl IntoIterator<Item = Fault>) -> Self {
        let state = Arc::new(Mutex::new(State { faults: faults.into_iter().collect(), requests: Vec::new() }));
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [endpoint, cdn_url] =
            listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        for (listener, is_cdn) in listeners.into_iter().zip([false, true]) {
            let server = Server { state: state.clone(), is_cdn, cdn_url: cdn_url.clone() };
            std::thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    // The client may close the connection first.
                    server.respond(stream).ok();
                }
            });
        }
        Self { endpoint, state }
    }

    pub fn clear_faults(&self) {
        self.state.lock().unwrap().faults.clear();
    }

    /// Returns the requests since the last call.
    pub fn take_requests(&self) -> Vec<LoggedRequest> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

struct Server {
    state: Arc<Mutex<State>>,
    is_cdn: bool,
    cdn_url: String,
}

impl Server {
    fn respond(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let lines: Vec<_> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let get_header = |name: &str| {
            let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
            headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
        };
        let request = LoggedRequest {
            is_cdn: self.is_cdn,
            authorization: get_header("authorization"),
            range: get_header("range"),
        };
        self.state.lock().unwrap().requests.push(request.clone());
        let Some((method, target)) = lines.first().and_then(|line| line.split_once(' ')) else { return Ok(()) };
        let path = target.trim_end_matches(" HTTP/1.1");
        let file = path.rsplit('/').next().unwrap();
        let mut send = |status: u16, headers: &str, body: &[u8]| {
            write!(stream, "HTTP/1.1 {status} Mock\r\nConnection: close\r\n{headers}\r\n")?;
            stream.write_all(if method == "HEAD" { &[] } else { body })
        };
        let commit_header = format!("X-Repo-Commit: {COMMIT}\r\n");
        let Some(mut contents) = read_model_file(file).filter(|_| !file.is_empty()) else {
            return send(404, &format!("{commit_header}X-Error-Code: EntryNotFound\r\nContent-Length: 0\r\n"), b"");
        };
        let size = contents.len();
        let etag = compute_etag(file);
        if path.starts_with(&format!("/{MODEL}/resolve/")) {
            let target_headers = match file {
                WEIGHTS => format!("Location: {}/{file}\r\nX-Linked-Size: {size}", self.cdn_url),
                _ => format!("Location: /api/resolve-cache/{file}"),
            };
            let headers =
                format!("{commit_header}X-Linked-Etag: \"{etag}\"\r\n{target_headers}\r\nContent-Length: 0\r\n");
            return send(302, &headers, b"");
        }
        if path.starts_with("/api/resolve-cache/") {
            return send(200, &format!("{commit_header}ETag: \"{etag}\"\r\nContent-Length: {size}\r\n"), &contents);
        }
        if !self.is_cdn {
            return send(401, "X-Error-Code: RepoNotFound\r\nContent-Length: 0\r\n", b"");
        }
        let offset = request.range.map_or(0, |range| range["bytes=".len()..].trim_end_matches('-').parse().unwrap());
        let status = if offset == 0 { 200 } else { 206 };
        let range_header =
            if offset == 0 { String::new() } else { format!("Content-Range: bytes {offset}-{}/{size}\r\n", size - 1) };
        let headers = format!("{range_header}Content-Length: {}\r\n", size - offset);
        let fault = self.state.lock().unwrap().faults.pop_front();
        match fault {
            None => send(status, &headers, &contents[offset..]),
            Some(Fault::Status(status)) => send(
                status,
                &format!("Retry-After: 0\r\nContent-Length: {}\r\n", ERROR_PAGE.len()),
                ERROR_PAGE.as_bytes(),
            ),
            Some(Fault::Truncate) => send(status, &headers, &contents[offset..size / 2]),
            Some(Fault::TruncateWithoutLength) => send(status, &range_header, &contents[offset..size / 2]),
            Some(Fault::FlipLastByte) => {
                contents[size - 1] ^= 1;
                send(status, &headers, &contents[offset..])
            }
            Some(Fault::Stall) => {
                send(status, &headers, b"")?;
                stream.set_read_timeout(Some(Duration::from_secs(30)))?;
                stream.read(&mut [0]).map(drop)
            }
        }
    }
}
