//! Finds the token for a host. Only the environment and `gh` say which host a token belongs to.

use std::process::{Command, Stdio};

use super::address::{GITLAB_HOST_VARIABLES, Kind, Tracker};

const CLOUD_VARIABLES: &[&str] = &["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE_VARIABLES: &[&str] = &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB_VARIABLES: &[&str] = &["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN"];

/// A header's name and value. It has no `Debug`, so that it cannot end up in a log.
pub(super) struct Token {
    pub header: &'static str,
    pub value: String,
}

pub(super) fn token_for(tracker: &Tracker, kind: Kind) -> Option<Token> {
    if !tracker.is_encrypted() && !tracker.is_loopback() {
        return None;
    }
    let secret = from_environment(tracker, kind, &|name| std::env::var(name).ok());
    Some(match kind {
        Kind::GitHub => Token {
            header: "Authorization",
            value: format!("Bearer {}", secret.or_else(|| from_gh(tracker.host()))?),
        },
        Kind::GitLab => Token {
            header: "PRIVATE-TOKEN",
            value: secret?,
        },
    })
}

/// What to do so that a token is sent, as the end of a sentence.
pub(super) fn how_to_sign_in(tracker: &Tracker, kind: Kind) -> String {
    let host = tracker.host();
    match kind {
        _ if !tracker.is_encrypted() && !tracker.is_loopback() => {
            "use its https address, since no token is sent over http".to_owned()
        }
        Kind::GitHub if host == "github.com" => "set GH_TOKEN or run `gh auth login`".to_owned(),
        Kind::GitHub if tracker.is_github_cloud() => format!("set GH_TOKEN and GH_HOST={host}"),
        Kind::GitHub => format!("set GH_ENTERPRISE_TOKEN and GH_HOST={host}"),
        Kind::GitLab if host == "gitlab.com" => "set GITLAB_TOKEN".to_owned(),
        Kind::GitLab => format!("set GITLAB_TOKEN and GITLAB_HOST={host}"),
    }
}

fn from_environment(
    tracker: &Tracker,
    kind: Kind,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Option<String> {
    let first_set = |names: &[&str]| {
        let values = names.iter().filter_map(|name| variable(name));
        values
            .map(|value| value.trim().to_owned())
            .find(|value| !value.is_empty())
    };
    let host_in = |names: &[&str]| {
        let value = first_set(names)?.to_ascii_lowercase();
        Some(value.rsplit("://").next()?.split('/').next()?.to_owned())
    };
    let (variables, owner) = match kind {
        Kind::GitHub if tracker.is_github_cloud() => {
            let tenant = host_in(&["GH_HOST"]).filter(|host| host.ends_with(".ghe.com"));
            (CLOUD_VARIABLES, tenant.unwrap_or("github.com".to_owned()))
        }
        Kind::GitHub => (ENTERPRISE_VARIABLES, host_in(&["GH_HOST"])?),
        Kind::GitLab => {
            let host = host_in(GITLAB_HOST_VARIABLES);
            (GITLAB_VARIABLES, host.unwrap_or("gitlab.com".to_owned()))
        }
    };
    first_set(variables).filter(|_| owner == tracker.host())
}

fn from_gh(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    gh.args(["auth", "token", "--hostname", host])
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    // With these set, gh would answer with them for any host.
    for name in [CLOUD_VARIABLES, ENTERPRISE_VARIABLES].concat() {
        gh.env_remove(name);
    }
    let output = gh.output().ok().filter(|output| output.status.success())?;
    let token = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (!token.is_empty()).then_some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_its_own_host() {
        let all = "GH_TOKEN=cloud GH_ENTERPRISE_TOKEN=server GITLAB_TOKEN=lab";
        for (tracker, hosts, expected) in [
            ("o/r", "", Some("cloud")),
            ("o/r", "GH_HOST=git.example", Some("cloud")),
            ("o/r", "GH_HOST=a.ghe.com", None),
            ("a.ghe.com/o/r", "GH_HOST=a.ghe.com", Some("cloud")),
            ("b.ghe.com/o/r", "", None),
            ("github.com.example/o/r", "", None),
            (
                "github:git.example/o/r",
                "GH_HOST=https://Git.example/",
                Some("server"),
            ),
            ("github:git.example:8443/o/r", "GH_HOST=git.example", None),
            ("gitlab.com/g/p", "", Some("lab")),
            ("gitlab.example/g/p", "", None),
            (
                "gitlab.example/g/p",
                "GITLAB_HOST=gitlab.example",
                Some("lab"),
            ),
            ("gitlab.com/g/p", "GITLAB_HOST=gitlab.example", None),
        ] {
            let variable = |name: &str| {
                let mut pairs = all
                    .split(' ')
                    .chain([hosts])
                    .filter_map(|pair| pair.split_once('='));
                pairs
                    .find(|pair| pair.0 == name)
                    .map(|pair| pair.1.to_owned())
            };
            let parsed = Tracker::parse(tracker).unwrap();
            let token = from_environment(&parsed, parsed.kind.unwrap(), &variable);
            assert_eq!(token.as_deref(), expected, "{tracker} with {hosts}");
        }
    }
}
