//! The one name of a host that is printed with and without its domain.

use std::net::IpAddr;

/// `node01` for `node01.example.org`, as schedulers write it. An address stays whole.
pub(crate) fn short_host(host: &str) -> &str {
    match host.split_once('.') {
        Some((name, _)) if host.parse::<IpAddr>().is_err() => name,
        _ => host,
    }
}
