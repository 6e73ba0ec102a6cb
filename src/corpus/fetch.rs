//! Gets the public corpora from their publishers, or from a folder, and checks their hashes.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::{http, progress, store};

const MANIFEST: &str = include_str!("../../third_party/corpora.yaml");
const PUBLISHERS: &str = "https://raw.githubusercontent.com";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// Also its folder's name.
    pub name: String,
    pub credit: String,
    pub licence: String,
    /// `OWNER/REPOSITORY/COMMIT`, where its own publishers host it.
    repository: Option<String>,
    files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// Within the repository. The last part is its name here.
    path: PathBuf,
    bytes: u64,
    sha256: String,
}

/// The corpora with these names.
pub fn find(names: &[String]) -> Result<Vec<Published>> {
    let mut known: Vec<Published> = crate::yaml::from_str(MANIFEST)?;
    if let Some(unknown) = names.iter().find(|name| !known.iter().any(|corpus| corpus.name == **name)) {
        bail!(
            "there is no corpus `{unknown}`; choose from {}",
            Vec::from_iter(known.iter().map(|corpus| &*corpus.name)).join(", ")
        );
    }
    known.retain(|corpus| names.contains(&corpus.name));
    Ok(known)
}

impl Published {
    /// Puts the files in `data/NAME`, and returns their paths. `from` is a folder laid out the same way, or the address
    /// of a mirror of the publishers' host. A file that is already there and right is left alone.
    pub fn fetch(&self, data: &Path, from: Option<&str>) -> Result<Vec<PathBuf>> {
        let fetch = |file: &File| {
            let name = Path::new(&self.name).join(file.path.file_name().unwrap_or_default());
            let target = data.join(&name);
            if target.exists() {
                let is_right = store::hash_file(&target)? == file.sha256;
                ensure!(is_right, "{} is not the published file; move it away and fetch again", target.display());
                return Ok(target);
            }
            let (origin, bytes) = match from.unwrap_or(PUBLISHERS) {
                host if host.contains("://") => {
                    let unhosted = || {
                        format!("{} has no official download; use --from FOLDER, holding {}", self.name, name.display())
                    };
                    let repository = self.repository.as_ref().with_context(unhosted)?;
                    let url = format!("{}/{repository}/{}", host.trim_end_matches('/'), file.path.display());
                    let cure = || {
                        format!(
                            "could not download {url}. Without a network, use --from FOLDER, holding {}",
                            name.display()
                        )
                    };
                    (url.clone(), download(&url, file).with_context(cure)?)
                }
                folder => (
                    Path::new(folder).join(&name).display().to_string(),
                    store::read_bytes(&Path::new(folder).join(&name))?,
                ),
            };
            let found = store::hash_bytes(&bytes);
            ensure!(
                found == file.sha256,
                "{origin} has the SHA-256 {found}, not the published {}; nothing was kept",
                file.sha256
            );
            store::write_bytes(&target, bytes)?;
            Ok(target)
        };
        self.files.iter().map(fetch).collect()
    }
}

fn download(url: &str, file: &File) -> Result<Vec<u8>> {
    let body = http::configure_agent().build().new_agent().get(url).call()?.into_body().into_reader();
    let mut bytes = Vec::new();
    progress::byte_bar(format!("Fetching {}", file.path.display()), file.bytes)
        .wrap_read(body)
        .take(file.bytes + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Answers one request on loopback, and gives its first line.
    fn serve(status: &'static str, body: &'static str) -> (String, std::thread::JoinHandle<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
                .unwrap();
            head[0].clone()
        });
        (address, server)
    }

    fn toy() -> Published {
        let files = vec![File { path: "data/dev.json".into(), bytes: 3, sha256: store::hash_bytes("abc") }];
        Published {
            name: "toy".into(),
            credit: String::new(),
            licence: String::new(),
            repository: Some("o/r/c".into()),
            files,
        }
    }

    #[test]
    fn a_download_is_checked_and_made_once() {
        let data = tempfile::tempdir().unwrap();
        for (status, body, fault) in [("200 OK", "abd", "SHA-256"), ("404 Not Found", "", "404")] {
            let error = toy().fetch(data.path(), Some(&serve(status, body).0)).unwrap_err();
            assert!(format!("{error:#}").contains(fault) && !data.path().join("toy").exists(), "{error:#}");
        }
        let (address, server) = serve("200 OK", "abc");
        let paths = toy().fetch(data.path(), Some(&address)).unwrap();
        assert_eq!(server.join().unwrap(), "GET /o/r/c/data/dev.json HTTP/1.1");
        assert_eq!(std::fs::read_to_string(&paths[0]).unwrap(), "abc");
        assert_eq!(toy().fetch(data.path(), Some(&address)).unwrap(), paths, "the server is gone, and not needed");

        let copy = tempfile::tempdir().unwrap();
        assert!(toy().fetch(copy.path(), data.path().to_str()).unwrap()[0].exists());
    }

    #[test]
    fn the_manifest_lists_the_open_corpora() {
        assert_eq!(find(&["re-docred".into(), "wiki80".into()]).unwrap().len(), 2);
        assert!(find(&["tacred".into()]).err().unwrap().to_string().contains("choose from"));
    }
}
