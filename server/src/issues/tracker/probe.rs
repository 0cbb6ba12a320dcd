//! Asks a host what it runs, and under which path, where the tracker's address does not tell.

use anyhow::Result;
use serde_json::Value;

use super::http::{Client, Reply};
use super::token::token_for;
use super::{Kind, Tracker};
use crate::web::Unreachable;

/// The tracker with its kind and its root. Until the kind is known, no token is sent.
pub(super) fn locate(tracker: &Tracker) -> Result<(Tracker, Kind)> {
    let candidates = tracker.possible_roots();
    match tracker.kind {
        Some(kind) if kind == Kind::GitHub || candidates.len() == 1 => {
            return Ok((tracker.clone(), kind));
        }
        _ => {}
    }
    let token = tracker.kind.and_then(|kind| token_for(tracker, kind));
    let client = Client::new(&tracker.api(Kind::GitLab), token)?;
    let mut answered = None;
    for candidate in candidates {
        let candidate = candidate.with_kind(Some(Kind::GitLab));
        let is_own = |it: &Unreachable| it.host == tracker.host();
        match client.get(&candidate.api(Kind::GitLab), None) {
            Ok(reply) if knows_projects(&reply) => return Ok((candidate, Kind::GitLab)),
            Ok(reply) if is_gitlab(&reply) => answered = answered.or(Some(candidate)),
            Err(error) if error.downcast_ref().is_some_and(is_own) => return Err(error),
            // What else the host serves may redirect anywhere.
            _ => {}
        }
    }
    let tracker = answered.unwrap_or_else(|| tracker.clone());
    let kind = tracker.kind.unwrap_or(Kind::GitHub);
    Ok((tracker.with_kind(Some(kind)), kind))
}

fn knows_projects(reply: &Reply) -> bool {
    let project = reply.json::<Value>().unwrap_or_default();
    project["path_with_namespace"].is_string() || reply.complaint().contains("Project Not Found")
}

/// A refusal or a rate limit, as GitLab words them.
fn is_gitlab(reply: &Reply) -> bool {
    let body = reply.json::<Value>().unwrap_or_default();
    body["message"] == "401 Unauthorized"
        || body["error_description"].is_string()
        || reply.header("x-gitlab-meta").is_some()
}
