//! Chooses a proxy from the environment by curl's rules, which sites write their settings for.

use std::net::IpAddr;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ureq::Proxy;
use url::{Host, Url};

/// What curl takes where a proxy's address names no port.
const DEFAULT_PORT: u16 = 1080;

/// A variable that cannot be used is an error, since going around a proxy may be forbidden.
pub(super) fn choose(
    url: &Url,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>> {
    let first_set = |names: &[&'static str]| {
        let mut values = names
            .iter()
            .filter_map(|&name| Some((name, variable(name)?)));
        values.find(|(_, value)| !value.trim().is_empty())
    };
    let exceptions = first_set(&["no_proxy", "NO_PROXY"]);
    // Unlike curl, we keep loopback from the proxy: a token may go there unencrypted.
    if super::is_loopback(url) || exceptions.is_some_and(|(_, list)| is_listed(url, &list)) {
        return Ok(None);
    }
    let chosen = first_set(match url.scheme() {
        "https" => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    });
    // The value is not quoted, because it can hold a password.
    let proxy = chosen.map(|(name, address)| {
        parse(address.trim())
            .with_context(|| format!("{name} is not the address of an http, https or socks proxy"))
    });
    proxy.transpose()
}

fn parse(address: &str) -> Option<Proxy> {
    let proxy = Proxy::new(address).ok()?;
    let uri = proxy.uri();
    if uri.port().is_some() || uri.scheme_str() != Some("http") {
        return Some(proxy);
    }
    Proxy::new(&format!("http://{}:{DEFAULT_PORT}", uri.authority()?)).ok()
}

/// A name stands for its subdomains too, and an address can be a range like `10.0.0.0/8`.
fn is_listed(url: &Url, list: &str) -> bool {
    let has_address = |entry: &str, address: IpAddr| {
        entry.parse() == Ok(address) || entry.parse().is_ok_and(|it: IpNet| it.contains(&address))
    };
    let fits = |entry: &str| match url.host() {
        Some(Host::Domain(name)) => {
            let domain = entry.trim_matches('.').to_ascii_lowercase();
            let below = name.trim_end_matches('.').strip_suffix(&domain);
            below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
        }
        Some(Host::Ipv4(address)) => has_address(entry, address.into()),
        Some(Host::Ipv6(address)) => has_address(entry, address.into()),
        None => false,
    };
    list.trim() == "*" || list.split([',', ' ', '\t']).any(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, environment: &str) -> Result<String> {
        let variable = |name: &str| {
            let mut pairs = environment.split(';').filter_map(|it| it.split_once('='));
            Some(pairs.find(|pair| pair.0 == name)?.1.to_owned())
        };
        let proxy = choose(&Url::parse(url).unwrap(), &variable)?;
        let words = |it: Proxy| format!("{} {}:{}", it.protocol(), it.host(), it.port());
        Ok(proxy.map_or("direct".to_owned(), words))
    }

    #[test]
    fn the_variable_of_the_scheme_comes_first() {
        for (scheme, environment, expected) in [
            ("https", "ALL_PROXY=a:1;HTTPS_PROXY=b:2", "HTTP b:2"),
            ("https", "HTTPS_PROXY=a:1;https_proxy=b:2", "HTTP b:2"),
            (
                "https",
                "https_proxy=;ALL_PROXY=socks5h://a",
                "SOCKS5h a:1080",
            ),
            ("https", "https_proxy=http://me:p%40ss@a/", "HTTP a:1080"),
            ("https", "https_proxy=https://a", "HTTPS a:443"),
            ("https", "http_proxy=a:1", "direct"),
            ("http", "http_proxy=a:1;https_proxy=b:2", "HTTP a:1"),
            ("http", "HTTP_PROXY=a:1", "direct"),
        ] {
            let url = format!("{scheme}://git.lab.example");
            assert_eq!(
                chosen(&url, environment).unwrap(),
                expected,
                "{environment}"
            );
        }
    }

    #[test]
    fn exceptions_cover_subdomains_and_ranges() {
        for (host, list, is_direct) in [
            ("git.lab.example", "lab.example", true),
            ("git.lab.example", "other.example, .LAB.example.", true),
            ("lab.example", ".lab.example", true),
            ("gitlab.example", "lab.example", false),
            ("git.lab.example", "git,,", false),
            ("git.lab.example", "*", true),
            ("192.0.2.7", "192.0.2.0/24", true),
            ("192.0.2.7", "192.0.2.7", true),
            ("192.0.2.7", "2.7,192.0.3.0/24", false),
            ("[2001:db8::7]", "2001:db8::/32", true),
            ("localhost", "", true),
        ] {
            let environment = format!("HTTPS_PROXY=a:1;NO_PROXY={list}");
            let proxy = chosen(&format!("https://{host}"), &environment).unwrap();
            assert_eq!(proxy == "direct", is_direct, "{host} with {list}");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_not_bypassed() {
        let error = chosen("https://a.example", "HTTPS_PROXY=ftp://me:secret@a:1").unwrap_err();
        assert_eq!(
            format!("{error:#}"),
            "HTTPS_PROXY is not the address of an http, https or socks proxy"
        );
    }
}
