//! One request to a tracker, and what the answer means.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::HeaderMap;
use url::{Origin, Url};

use super::token::Token;
use crate::issues::plain::one_line;
use crate::web::{self, Patience};

const MOST_BODY_BYTES: u64 = 128 << 20;
const PATIENCE: Patience = Patience {
    connect: Duration::from_secs(15),
    answer: Duration::from_secs(120),
    whole: Duration::from_secs(120),
};

pub(super) struct Client {
    web: web::Client,
    /// The only origin that sees the token.
    origin: Origin,
    token: Option<Token>,
}

pub(super) struct Reply {
    pub status: u16,
    url: Url,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Client {
    pub(super) fn new(api: &str, token: Option<Token>) -> Result<Self> {
        let is_plain = |c: char| c == ' ' || c.is_ascii_graphic();
        ensure!(
            token.iter().all(|token| token.value.chars().all(is_plain)),
            "the token holds a character that no token has"
        );
        Ok(Self {
            web: web::Client::new(PATIENCE),
            origin: Url::parse(api)?.origin(),
            token,
        })
    }

    pub(super) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    pub(super) fn get(&self, address: &str, etag: Option<&str>) -> Result<Reply> {
        let (url, response) = self.web.get(address, |url| {
            let token = self.token.as_ref().filter(|_| url.origin() == self.origin);
            let mut headers = vec![("Accept", "application/json")];
            headers.extend(token.map(|token| (token.header, token.value.as_str())));
            headers.extend(etag.map(|etag| ("If-None-Match", etag)));
            headers
        })?;
        let (head, mut body) = response.into_parts();
        let body = body
            .with_config()
            .limit(MOST_BODY_BYTES)
            .read_to_vec()
            .with_context(|| format!("the answer of {} broke off", url.authority()))?;
        Ok(Reply {
            status: head.status.as_u16(),
            url,
            headers: head.headers,
            body,
        })
    }
}

impl Reply {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Whether the server failed, rather than refused.
    pub(super) fn is_fault(&self) -> bool {
        self.status >= 500
    }

    /// By the server's clock, since a login node's can be off.
    pub(super) fn time(&self) -> Timestamp {
        self.date("date").unwrap_or_else(Timestamp::now)
    }

    fn date(&self, header: &str) -> Option<Timestamp> {
        let time = jiff::fmt::rfc2822::parse(self.header(header)?).ok()?;
        Some(time.timestamp())
    }

    pub(super) fn next_page(&self) -> Result<Option<String>> {
        let headers = self
            .headers
            .get_all("link")
            .into_iter()
            .filter_map(|value| value.to_str().ok());
        let mut links = headers
            .flat_map(|value| value.split('<'))
            .filter_map(|link| link.split_once('>'));
        let next = links.find(|(_, rest)| rest.replace('"', "").contains("rel=next"));
        next.map(|(link, _)| Ok(web::follow(&self.url, link)?.into()))
            .transpose()
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .with_context(|| format!("{} did not answer as a tracker does", self.url.authority()))
    }

    /// The status, and the reason that the tracker gives.
    pub(super) fn complaint(&self) -> String {
        let body: Value = self.json().unwrap_or_default();
        let reasons = [
            &body["message"],
            &body["errors"][0]["message"],
            &body["error"],
            &body["error_description"],
        ];
        let reasons = reasons.into_iter().filter_map(Value::as_str);
        let mut complaint = format!("HTTP {}", self.status);
        complaint.extend(reasons.map(|reason| format!(": {}", one_line(reason, 200))));
        if let Some(scope) = body["scope"].as_str() {
            complaint.push_str(&format!(
                " It needs one of the scopes {}",
                one_line(scope, 100)
            ));
        }
        complaint
    }

    /// How many seconds to wait, where this is a rate limit and `earlier` ones came just before.
    pub(super) fn rate_limit(&self, earlier: u32) -> Option<u64> {
        if !matches!(self.status, 403 | 429) {
            return None;
        }
        let number = |name| self.header(name)?.trim().parse::<i64>().ok();
        let now = self.time().as_second();
        let until = |time: i64| time.saturating_sub(now).saturating_add(1);
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let end = self.date("retry-after").map(Timestamp::as_second);
        let told = number("retry-after").or(end.or(reset).map(until));
        let is_limit = self.status == 429 || self.complaint().to_lowercase().contains("rate limit");
        told.map(|seconds| seconds.max(1).cast_unsigned())
            .or(is_limit.then(|| 60 << earlier))
    }
}
