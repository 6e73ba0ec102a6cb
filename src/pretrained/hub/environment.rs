//! The environment variables of Python's `huggingface_hub`, with the same precedence.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::http;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_METADATA_TIMEOUT: Duration = Duration::from_secs(15);

pub struct HubEnvironment {
    /// Without a final slash.
    pub endpoint: String,
    pub cache_directory: PathBuf,
    pub token: Option<String>,
    pub is_offline: bool,
    pub metadata_timeout: Duration,
    pub read_timeout: Duration,
}

impl HubEnvironment {
    pub fn read() -> Result<Self> {
        let user_cache = || get_path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home = get_path("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
        let cache_directory = get_path("HF_HUB_CACHE")
            .or_else(|| get_path("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(home.as_ref()?.join("hub")))
            .context("there is no home directory for pretrained models; set HF_HOME to a writable directory")?;
        let token_paths = [get_path("HF_TOKEN_PATH"), home.map(|home| home.join("token"))];
        let stored_tokens = token_paths.into_iter().flatten().filter_map(|path| fs::read_to_string(path).ok());
        let tokens = get_variable("HF_TOKEN").into_iter().chain(stored_tokens);
        let token = tokens.map(|token| token.trim().to_owned()).find(|token| !token.is_empty());
        let endpoint = get_variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache_directory,
            token: token.filter(|_| !is_enabled("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            is_offline: is_enabled("HF_HUB_OFFLINE"),
            metadata_timeout: get_timeout("HF_HUB_ETAG_TIMEOUT")?.unwrap_or(DEFAULT_METADATA_TIMEOUT),
            read_timeout: get_timeout("HF_HUB_DOWNLOAD_TIMEOUT")?.unwrap_or(http::READ_TIMEOUT),
        })
    }
}

fn get_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_enabled(name: &str) -> bool {
    get_variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// Expands `~` and `$VARIABLE`, which reach the process unexpanded from a `.env` file, a Dockerfile or a quoted value.
fn get_path(name: &str) -> Option<PathBuf> {
    let get_home = || dirs::home_dir()?.into_os_string().into_string().ok();
    Some(shellexpand::full_with_context_no_errors(&get_variable(name)?, get_home, get_variable).into_owned().into())
}

fn get_timeout(name: &str) -> Result<Option<Duration>> {
    let Some(value) = get_variable(name) else { return Ok(None) };
    let seconds = value.trim().parse::<u32>().ok().filter(|&seconds| seconds > 0);
    let seconds = seconds.with_context(|| format!("expected {name} to be a whole number of seconds, got {value:?}"))?;
    Ok(Some(Duration::from_secs(seconds.into())))
}
