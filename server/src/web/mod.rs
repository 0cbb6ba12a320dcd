//! The one HTTP client. It trusts the system's certificates, and chooses a proxy as curl does.

mod proxy;

use std::collections::HashMap;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::{Host, Origin, Url};

use crate::threads::locked;

const MOST_REDIRECTS: usize = 10;

/// How long each stage of a request may take.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub connect: Duration,
    pub answer: Duration,
    pub whole: Duration,
}

pub(crate) struct Client {
    patience: Patience,
    /// Each origin has its own, since a redirect can lead to one with another proxy.
    agents: Mutex<HashMap<Origin, Agent>>,
}

/// A request that got no answer.
#[derive(Debug)]
pub(crate) struct Unreachable {
    /// With its port, and without a password.
    pub host: String,
    cause: String,
}

impl Client {
    pub(crate) fn new(patience: Patience) -> Self {
        Self {
            patience,
            agents: Mutex::default(),
        }
    }

    /// Follows redirects, and gives the last address with its answer, whatever its status.
    ///
    /// `headers` is asked at each step, so that a secret goes only where it belongs.
    pub(crate) fn get<'a>(
        &self,
        address: &str,
        headers: impl Fn(&Url) -> Vec<(&'static str, &'a str)>,
    ) -> Result<(Url, Response<Body>)> {
        let mut url = Url::parse(address)?;
        for _ in 0..=MOST_REDIRECTS {
            let agent = self.agent_for(&url)?;
            let mut request = agent.get(url.as_str());
            for (name, value) in headers(&url) {
                request = request.header(name, value);
            }
            let unreachable = |error| Unreachable::new(&url, agent.config().proxy(), &error);
            let response = request.call().map_err(unreachable)?;
            let target = response.headers().get("location");
            match target.and_then(|target| target.to_str().ok()) {
                Some(target) if matches!(response.status().as_u16(), 301..=303 | 307 | 308) => {
                    url = follow(&url, target)?;
                }
                _ => return Ok((url, response)),
            }
        }
        bail!("the server redirects in a circle")
    }

    fn agent_for(&self, url: &Url) -> Result<Agent> {
        let mut agents = locked(&self.agents);
        if let Some(agent) = agents.get(&url.origin()) {
            return Ok(agent.clone());
        }
        let trust = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_redirects_will_error(false)
            .user_agent(concat!("ranklens/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(self.patience.connect))
            .timeout_connect(Some(self.patience.connect))
            .timeout_recv_response(Some(self.patience.answer))
            .timeout_global(Some(self.patience.whole))
            .tls_config(trust.build())
            .proxy(proxy::choose(url, &|name| std::env::var(name).ok())?);
        let agent = config.build().new_agent();
        agents.insert(url.origin(), agent.clone());
        Ok(agent)
    }
}

/// Where a link in the answer from `url` leads.
pub(crate) fn follow(url: &Url, link: &str) -> Result<Url> {
    let target = url
        .join(link)
        .context("the server sent a link that is no address")?;
    let is_safe = target.scheme() == "https" || target.scheme() == url.scheme();
    ensure!(is_safe, "the server sent a link that leaves https");
    Ok(target)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Unreachable {
    fn new(url: &Url, proxy: Option<&ureq::Proxy>, error: &ureq::Error) -> Self {
        let mut cause = match error {
            ureq::Error::Io(error) => error.to_string(),
            other => other.to_string(),
        };
        if cause.contains("UnknownIssuer") || cause.contains("No CA certificates") {
            cause.push_str("; name its certificate authority with SSL_CERT_FILE or SSL_CERT_DIR");
        }
        if let Some(proxy) = proxy {
            cause.push_str(&format!(
                " (by the proxy {}:{})",
                proxy.host(),
                proxy.port()
            ));
        }
        let host = url.authority().rsplit('@').next().unwrap_or_default();
        Self {
            host: host.to_owned(),
            cause,
        }
    }
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot reach {}: {}", self.host, self.cause)
    }
}

impl std::error::Error for Unreachable {}
