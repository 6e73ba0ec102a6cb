//! The HTTP client configuration that every download shares.

use std::time::Duration;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// A cluster's firewall often drops packets without a response.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The longest wait for the next bytes of a response. A slow download has no limit as long as it makes progress.
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Trusts the system's certificate authorities, and takes proxies from the environment.
pub fn configure_agent() -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("relmine/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(READ_TIMEOUT))
        .timeout_per_write(Some(READ_TIMEOUT))
}
