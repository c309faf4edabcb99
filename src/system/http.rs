//! The one way out to the network.

use std::time::Duration;

use color_eyre::Result;

/// It gives up on a request after `timeout`.
pub fn client(timeout: Duration) -> Result<reqwest::Client> {
    Ok(builder().timeout(timeout).build()?)
}

/// It obeys the proxy variables.
pub fn builder() -> reqwest::ClientBuilder {
    // It fails only if this has been done before.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but it builds in seconds and adds little to each host"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().connect_timeout(Duration::from_secs(10))
}
