//! Files from the Hugging Face hub, kept in the cache that Python's libraries share.

mod cache;
mod client;
mod environment;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cache::{CacheEntry, ModelCache, matches_etag};
use client::{FileMetadata, HubClient, RequestError};
use environment::HubEnvironment;

use crate::progress::{self, ProgressBar};

/// A smaller file is downloaded without a progress bar.
const MIN_BAR_BYTES: u64 = 10_000_000;

pub struct Repository {
    name: String,
    environment: HubEnvironment,
    cache: ModelCache,
}

impl Repository {
    pub fn new(name: &str) -> Result<Self> {
        let environment = HubEnvironment::read()?;
        let cache = ModelCache::new(&environment.cache_directory, name);
        Ok(Self { name: name.to_owned(), environment, cache })
    }

    /// Whether the cache has the file, intact or not.
    pub fn is_cached(&self, file: &str, commit: &str) -> bool {
        self.cache.get_snapshot_path(commit, file).exists()
    }

    /// Returns the file's path, or `None` if the model has no such file. An intact cached file needs no request, and a
    /// corrupt one is downloaded again from the same commit.
    pub fn fetch(&self, file: &str, revision: &str) -> Result<Option<PathBuf>> {
        let Some(commit) = self.cache.get_commit(revision) else { return self.download(file, revision) };
        match self.cache.get_entry(&commit, file) {
            CacheEntry::Intact(path) => Ok(Some(path)),
            CacheEntry::Absent => Ok(None),
            CacheEntry::Unknown => self.download(file, revision),
            CacheEntry::Corrupt(path) => {
                let is_corrupt = format!("{} is corrupt", path.display());
                progress::note(format!("{is_corrupt}, so it must be downloaded again"));
                self.download(file, &commit).context(is_corrupt)
            }
        }
    }

    fn download(&self, file: &str, revision: &str) -> Result<Option<PathBuf>> {
        if self.environment.is_offline {
            bail!(self.describe_unreachable("HF_HUB_OFFLINE is set"));
        }
        let client = HubClient::new(&self.environment);
        let metadata = match client.get_metadata(&self.get_url(file, revision)) {
            Ok(metadata) => metadata,
            Err(RequestError::Status { status: 404, error_code, commit, .. })
                if error_code.as_deref().is_none_or(|code| code == "EntryNotFound") =>
            {
                if let Some(commit) = commit {
                    self.cache.mark_absent(&commit, file)?;
                }
                return Ok(None);
            }
            Err(error) => return Err(self.explain_metadata_error(error, file, revision)),
        };
        let FileMetadata { commit, etag, byte_count } = &metadata;
        let is_other_commit = cache::is_commit(revision) && revision != commit;
        ensure!(!is_other_commit, "requested {}@{revision}, but {} has {commit}", self.name, self.environment.endpoint);

        let _lock = self.cache.lock_blob(etag)?;
        let blob_path = self.cache.get_blob_path(etag);
        let has_size = blob_path.metadata().is_ok_and(|blob| byte_count.is_none_or(|count| count == blob.len()));
        if !has_size || !matches_etag(&blob_path, etag)? {
            self.download_blob(&client, file, &metadata)?;
        }
        let path = self.cache.link_blob(commit, file, etag)?;
        self.cache.set_commit(revision, commit)?;
        Ok(Some(path))
    }

    /// Nothing takes the blob's name until its size and hash are verified.
    fn download_blob(&self, client: &HubClient, file: &str, metadata: &FileMetadata) -> Result<()> {
        let bar = match metadata.byte_count {
            Some(count) if count >= MIN_BAR_BYTES => {
                progress::byte_bar(format!("Downloading {}: {file}", self.name), count)
            }
            _ => ProgressBar::hidden(),
        };
        let mut partial_blob = self.cache.create_partial_blob(&metadata.etag)?;
        let url = self.get_url(file, &metadata.commit);
        let result = client.download(&url, metadata.byte_count, partial_blob.as_file_mut(), &bar);
        result.map_err(|error| self.explain_download_error(error, file))?;
        if !matches_etag(partial_blob.path(), &metadata.etag)? {
            let error = RequestError::InvalidResponse(format!("content without the hash {}", metadata.etag));
            return Err(self.explain_download_error(error, file));
        }
        let blob_path = self.cache.get_blob_path(&metadata.etag);
        let result = partial_blob.as_file().sync_all().and_then(|()| Ok(partial_blob.persist(&blob_path)?));
        result.map(drop).map_err(|error| self.explain_download_error(RequestError::Write(error), file))
    }

    fn get_url(&self, file: &str, revision: &str) -> String {
        format!("{}/{}/resolve/{}/{file}", self.environment.endpoint, self.name, revision.replace('/', "%2F"))
    }

    fn describe_unreachable(&self, cause: &str) -> String {
        format!(
            "the model {} has not been downloaded, and {cause}. Run the command once where there is a network and share \
             that cache (HF_HOME), or give the path of a folder that holds the model",
            self.name
        )
    }

    fn explain_metadata_error(&self, error: RequestError, file: &str, revision: &str) -> anyhow::Error {
        let name = &self.name;
        match error {
            RequestError::Status { error_code: Some(code), .. } if code == "RevisionNotFound" => {
                anyhow!("the model {name} has no revision {revision}")
            }
            RequestError::Status { status: status @ (401 | 403 | 404), .. } => anyhow!(
                "{name} is neither a folder nor a model that Hugging Face will serve (HTTP {status}). Check the \
                 spelling; for a private model, set HF_TOKEN"
            ),
            RequestError::Network(error) => {
                anyhow!(
                    self.describe_unreachable(&format!("{} cannot be reached ({error})", self.environment.endpoint))
                )
            }
            other => self.explain_download_error(other, file),
        }
    }

    fn explain_download_error(&self, error: RequestError, file: &str) -> anyhow::Error {
        let endpoint = &self.environment.endpoint;
        let cause = match error {
            RequestError::Network(ureq::Error::Timeout(_)) => {
                "the download timed out. Run the command again, or raise HF_HUB_DOWNLOAD_TIMEOUT".to_owned()
            }
            RequestError::Network(error) => format!("the download was interrupted ({error}). Run the command again"),
            RequestError::Status { status: status @ (401 | 403), .. } => {
                format!(
                    "access was denied (HTTP {status}). Check HF_TOKEN, and that a proxy does not block the download"
                )
            }
            RequestError::Status { status, .. } => {
                format!("{endpoint} returned HTTP {status}. Run the command again later")
            }
            RequestError::InvalidResponse(description) => {
                format!("{endpoint} returned {description}. Check HF_ENDPOINT and any proxy, and run the command again")
            }
            RequestError::Write(error) => format!(
                "could not write in {} ({error}). Free some disk space, or set HF_HOME",
                self.environment.cache_directory.display()
            ),
        };
        anyhow!("could not download {file} of {}: {cause}", self.name)
    }
}
