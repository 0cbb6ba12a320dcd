//! The ways to name a project on a tracker.

use std::fmt;

use anyhow::{Result, anyhow, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::ssh;

pub(super) const GITLAB_HOST_VARIABLES: &[&str] = &["GITLAB_HOST", "GL_HOST", "CI_SERVER_URL"];

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.');
/// How many parts the path may have under which a GitLab is served.
const DEEPEST_ROOT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::issues) enum Kind {
    GitHub,
    GitLab,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::issues) struct Tracker {
    /// `None` where the host's name does not tell.
    pub kind: Option<Kind>,
    /// Scheme, host, port, and the path under which a GitLab was found, with a slash at the end.
    site: Url,
    /// Like `open-mpi/ompi`.
    pub project: String,
}

impl Tracker {
    /// Takes `OWNER/REPO`, `HOST/PATH`, a web address or a git remote, after an optional `github:` or `gitlab:`.
    pub(in crate::issues) fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let (kind, rest) = match text.split_once(':') {
            Some(("github", rest)) => (Some(Kind::GitHub), rest),
            Some(("gitlab", rest)) => (Some(Kind::GitLab), rest),
            _ => (None, text),
        };
        // The text is not quoted, because a remote can hold a password.
        let unusable =
            || anyhow!("a tracker is named like OWNER/REPO or https://HOST/GROUP/PROJECT");
        let url = Url::parse(&as_web_address(rest, kind)).map_err(|_| unusable())?;
        let host = url.host_str().ok_or_else(unusable)?;
        let site = match url.scheme() {
            "http" | "https" if host == "www.github.com" => "https://github.com".to_owned(),
            "http" | "https" => url.origin().ascii_serialization(),
            "ssh" | "git+ssh" => format!("https://{}", ssh::web_host(host)),
            "git" => format!("https://{host}"),
            _ => bail!(unusable()),
        };
        let mut site = Url::parse(&site).map_err(|_| unusable())?;
        if matches!(site.host_str(), Some("github.com" | "gitlab.com")) {
            site.set_scheme("https").map_err(|()| unusable())?;
        }
        let kind = kind.or_else(|| kind_of_host(site.host_str()?));

        let mut segments: Vec<&str> = url
            .path()
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let page = segments
            .iter()
            .skip(2)
            .position(|segment| matches!(*segment, "-" | "issues" | "pull"));
        segments.truncate(if kind == Some(Kind::GitHub) {
            2
        } else {
            page.map_or(usize::MAX, |page| page + 2)
        });
        let project = segments.join("/");
        let project = project.strip_suffix(".git").unwrap_or(&project);
        ensure!(is_project(project), unusable());
        Ok(Self {
            kind,
            site,
            project: project.to_owned(),
        })
    }

    /// The host, with its port if that is not the usual one.
    pub(in crate::issues) fn host(&self) -> &str {
        self.site.authority()
    }

    /// The name of its collection, like `github.com/open-mpi/ompi`.
    pub(in crate::issues) fn name(&self) -> String {
        format!("{}/{}", self.root(), self.project).to_ascii_lowercase()
    }

    /// The host, with the path under which a GitLab was found.
    pub(super) fn root(&self) -> String {
        format!("{}{}", self.host(), self.site.path().trim_end_matches('/'))
    }

    /// What to type to name it.
    pub(in crate::issues) fn as_argument(&self) -> String {
        match self.host() {
            "github.com" => self.project.clone(),
            _ => format!("{}{}", self.site, self.project),
        }
    }

    /// The ways to split its path into a GitLab's root and a project, the usual one first.
    pub(super) fn possible_roots(&self) -> Vec<Self> {
        if self.host() == "gitlab.com" {
            return vec![self.clone()];
        }
        let under = |root: &str, project: &str| {
            let mut site = self.site.clone();
            site.set_path(&format!("{root}/"));
            let (kind, project) = (self.kind, project.to_owned());
            Self {
                kind,
                site,
                project,
            }
        };
        let slashes = self.project.match_indices('/').take(DEEPEST_ROOT);
        let splits = slashes.map(|(at, _)| under(&self.project[..at], &self.project[at + 1..]));
        let mut roots = vec![self.clone()];
        roots.extend(splits.filter(|split| split.project.contains('/')));
        // An SSH remote leaves the root out.
        let named = gitlab_root(self.host());
        roots.push(under(named.as_deref().unwrap_or("gitlab"), &self.project));
        roots
    }

    pub(super) fn is_loopback(&self) -> bool {
        crate::web::is_loopback(&self.site)
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.site.scheme() == "https"
    }

    /// Whether it is github.com or one of GitHub's `NAME.ghe.com`.
    pub(super) fn is_github_cloud(&self) -> bool {
        self.host() == "github.com" || self.host().ends_with(".ghe.com")
    }

    /// With a slash at the end.
    pub(super) fn api_root(&self, kind: Kind) -> String {
        match kind {
            Kind::GitHub if self.is_github_cloud() => format!("https://api.{}/", self.host()),
            Kind::GitHub => format!("{}api/v3/", self.site),
            Kind::GitLab => format!("{}api/v4/", self.site),
        }
    }

    /// The project's address in the API, without a slash at the end.
    pub(super) fn api(&self, kind: Kind) -> String {
        let (root, project) = (self.api_root(kind), &self.project);
        match kind {
            Kind::GitHub => format!("{root}repos/{project}"),
            Kind::GitLab => format!("{root}projects/{}", project.replace('/', "%2F")),
        }
    }

    pub(in crate::issues) fn with_kind(self, kind: Option<Kind>) -> Self {
        Self { kind, ..self }
    }

    /// Takes the name that the tracker itself gives, as after a rename.
    pub(super) fn rename(&mut self, project: &str) {
        if is_project(project) {
            project.clone_into(&mut self.project);
        }
    }

    /// The page that lists open and closed issues with these words, where the kind is known.
    pub(in crate::issues) fn search_page(&self, query: &str) -> String {
        let query = in_query(query);
        let page = match self.kind {
            Some(Kind::GitHub) => format!("issues?q={query}"),
            Some(Kind::GitLab) => format!("-/issues?state=all&search={query}"),
            // Each kind passes over the other's parameters.
            None => format!("issues?q={query}&state=all&search={query}"),
        };
        format!("{}{}/{page}", self.site, self.project)
    }
}

/// The path under which the environment says that this host serves GitLab.
fn gitlab_root(host: &str) -> Option<String> {
    GITLAB_HOST_VARIABLES.iter().find_map(|name| {
        let address = std::env::var(name).ok()?;
        let (named, root) = address.rsplit("://").next()?.split_once('/')?;
        let root = root.trim().trim_matches('/');
        (named.eq_ignore_ascii_case(host) && !root.is_empty()).then(|| root.to_owned())
    })
}

pub(super) fn in_query(text: &str) -> String {
    utf8_percent_encode(text, IN_QUERY).to_string()
}

/// The form that `parse` reads back.
impl fmt::Display for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Some(Kind::GitHub) => "github:",
            Some(Kind::GitLab) => "gitlab:",
            None => "",
        };
        write!(f, "{kind}{}{}", self.site, self.project)
    }
}

fn as_web_address(text: &str, kind: Option<Kind>) -> String {
    let first = text.split('/').next().unwrap_or_default();
    match first.split_once(':') {
        _ if text.contains("://") => text.to_owned(),
        // git@host:owner/repo
        Some((_, port)) if first.contains('@') || port.parse::<u16>().is_err() => {
            format!("ssh://{}", text.replacen(':', "/", 1))
        }
        _ if text.starts_with(['/', '.', '~']) => format!("file:{text}"),
        _ if first.contains(['.', ':']) => format!("https://{text}"),
        _ if kind == Some(Kind::GitLab) => format!("https://gitlab.com/{text}"),
        _ => format!("https://github.com/{text}"),
    }
}

fn kind_of_host(host: &str) -> Option<Kind> {
    let has_label = |name: &str| host.split(['.', '-']).any(|label| label == name);
    if has_label("github") || host.ends_with(".ghe.com") {
        Some(Kind::GitHub)
    } else {
        has_label("gitlab").then_some(Kind::GitLab)
    }
}

fn is_project(path: &str) -> bool {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
    };
    path.contains('/') && path.split('/').all(is_name)
}

/// The host with the project, and the number, from an address like `https://github.com/o/r/issues/7`.
pub(in crate::issues) fn project_of_issue(address: &str) -> Option<(String, u64)> {
    let url = Url::parse(&crate::issues::plain::web_address(address)?).ok()?;
    let (page, number) = url.path().trim_end_matches('/').rsplit_once('/')?;
    let project = ["/issues", "/pull", "/work_items"]
        .iter()
        .find_map(|list| page.strip_suffix(list))?;
    let name = format!("{}{}", url.authority(), project.trim_end_matches("/-"));
    Some((name, number.parse().ok()?))
}

/// A collection's name as people say it: github.com goes without saying.
pub(in crate::issues) fn short_name(name: &str) -> &str {
    name.strip_prefix("github.com/").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_name_a_project() {
        for (text, expected) in [
            ("open-mpi/ompi", "github:https://github.com/open-mpi/ompi"),
            ("github.com/o/r.js", "github:https://github.com/o/r.js"),
            (
                "http://www.github.com/o/r/issues/7#x",
                "github:https://github.com/o/r",
            ),
            ("git@github.com:o/r.git", "github:https://github.com/o/r"),
            (
                "https://me:secret@gitlab.com/g/sub/p.git",
                "gitlab:https://gitlab.com/g/sub/p",
            ),
            ("git@github.com-work:o/r", "github:https://github.com/o/r"),
            (
                "ssh://git@altssh.gitlab.com:443/g/p.git",
                "gitlab:https://gitlab.com/g/p",
            ),
            ("gitlab:g/sub/p", "gitlab:https://gitlab.com/g/sub/p"),
            (
                "ssh://git@gitlab.lab.example:2222/g/p.git",
                "gitlab:https://gitlab.lab.example/g/p",
            ),
            (
                "https://code.example/g/p/-/issues",
                "https://code.example/g/p",
            ),
            (
                "github:code.example:8443/o/r/",
                "github:https://code.example:8443/o/r",
            ),
        ] {
            let tracker = Tracker::parse(text).unwrap();
            assert_eq!(tracker.to_string(), expected);
            assert_eq!(Tracker::parse(expected).unwrap(), tracker);
        }
        for text in [
            "",
            "ompi",
            "/srv/git/a/b.git",
            "../a/b",
            "./a/b",
            "file:///a/b",
            "o/r r",
            "https://h.example/",
        ] {
            assert!(Tracker::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn each_kind_of_host_has_its_api() {
        let api = |text, kind| Tracker::parse(text).unwrap().api(kind);
        assert_eq!(api("o/r", Kind::GitHub), "https://api.github.com/repos/o/r");
        assert_eq!(
            api("lab.ghe.com/o/r", Kind::GitHub),
            "https://api.lab.ghe.com/repos/o/r"
        );
        assert_eq!(
            api("git.example/o/r", Kind::GitHub),
            "https://git.example/api/v3/repos/o/r"
        );
        assert_eq!(
            api("gitlab.com/g/s/p", Kind::GitLab),
            "https://gitlab.com/api/v4/projects/g%2Fs%2Fp"
        );
    }
}
