//! A tracker on loopback that answers as GitHub Enterprise and as GitLab, unless a test scripts otherwise.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use serde_json::{Value, json};
use url::Url;

use super::{crash, fenced};
use crate::sandbox::Sandbox;

pub(super) const TOKEN: &str = "token-of-the-test";

pub(crate) struct Mock {
    /// Like `127.0.0.1:4000`.
    pub host: String,
    state: Arc<Mutex<State>>,
    server: Arc<tiny_http::Server>,
}

type Script = Box<dyn FnMut(&Request, &mut State) -> Option<Reply> + Send>;

#[derive(Default)]
pub(super) struct State {
    pub project: String,
    /// The path under which it serves, like `/gitlab`.
    pub root: &'static str,
    /// Lists go by an issue's `sorted_at`, where it has one.
    pub issues: Vec<Value>,
    /// Each has the number of its `issue`.
    pub comments: Vec<Value>,
    pub requests: Vec<Request>,
    /// Pages that start beyond this many items are refused.
    pub deepest: Option<usize>,
    script: Option<Script>,
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub url: Url,
    /// By lower-cased name.
    pub headers: HashMap<String, String>,
}

pub(super) struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Reply {
    pub(super) fn new(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string(),
        }
    }

    pub(super) fn error(status: u16, message: &str) -> Self {
        Self::new(status, &json!({ "message": message }))
    }

    pub(super) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl Request {
    pub(super) fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = self.url.query_pairs();
        pairs
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }

    pub(super) fn token(&self) -> Option<&str> {
        let bearer = self
            .headers
            .get("authorization")
            .and_then(|value| value.strip_prefix("Bearer "));
        bearer.or(self.headers.get("private-token").map(String::as_str))
    }

    /// Whether it asks for a page of that list, oldest first.
    pub(super) fn walks(&self, list: &str) -> bool {
        self.url.path().ends_with(list) && self.url.as_str().contains("=asc")
    }
}

/// The time of the update with this serial number. They lie an hour apart.
pub(super) fn time(serial: u64) -> String {
    Timestamp::from_second(1_700_000_000 + 3600 * serial.cast_signed())
        .unwrap()
        .to_string()
}

impl Mock {
    /// The project `lab/solver`, where issue N shows `crash(N)`.
    pub(crate) fn with_issues(count: u64) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let host = server.server_addr().to_string();
        let issues = (1..=count).map(|number| {
            json!({
                "id": 9000 + number, "number": number, "title": format!("Report {number}"), "state": "open",
                "body": fenced(&crash(number)), "updated_at": time(number), "user": {"login": "someone"},
            })
        });
        let state = State {
            project: "lab/solver".to_owned(),
            issues: issues.collect(),
            ..State::default()
        };
        let mock = Self {
            host,
            state: Arc::new(Mutex::new(state)),
            server,
        };
        let (server, state) = (mock.server.clone(), mock.state.clone());
        std::thread::spawn(move || {
            server
                .incoming_requests()
                .for_each(|request| serve(request, &state))
        });
        mock
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Sees each request first, and answers it by returning a reply.
    pub(super) fn script(
        &self,
        script: impl FnMut(&Request, &mut State) -> Option<Reply> + Send + 'static,
    ) {
        self.state().script = Some(Box::new(script));
    }

    pub(crate) fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }

    pub(crate) fn address(&self) -> String {
        format!("http://{}/lab/solver", self.host)
    }

    pub(super) fn command(&self, sandbox: &Sandbox) -> Command {
        self.issues(sandbox, "sync")
    }

    /// `issues ACTION` with none of this machine's tokens, proxies or programs, and a token for this host.
    pub(super) fn issues(&self, sandbox: &Sandbox, action: &str) -> Command {
        let mut command = sandbox.command();
        command
            .env_clear()
            .env("RANKLENS_HOME", sandbox.home())
            .env("PATH", sandbox.workspace().join("bin"));
        command.envs([("GH_HOST", &self.host), ("GITLAB_HOST", &self.host)]);
        command
            .envs([("GH_ENTERPRISE_TOKEN", TOKEN), ("GITLAB_TOKEN", TOKEN)])
            .args(["issues", action]);
        command
    }

    /// `kind` is `github` or `gitlab`.
    pub(super) fn sync(&self, sandbox: &Sandbox, kind: &str) -> Output {
        self.command(sandbox)
            .arg(format!("{kind}:{}", self.address()))
            .output()
            .unwrap()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// What a sync that must succeed says.
#[track_caller]
pub(super) fn summary(output: &Output) -> String {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn serve(incoming: tiny_http::Request, state: &Mutex<State>) {
    let headers = incoming.headers().iter();
    let headers: HashMap<_, _> = headers
        .map(|it| (it.field.to_string().to_lowercase(), it.value.to_string()))
        .collect();
    let scheme = headers.get("x-forwarded-proto").map_or("http", |it| it);
    let url = format!("{scheme}://{}{}", headers["host"], incoming.url());
    let request = Request {
        url: Url::parse(&url).unwrap(),
        headers,
    };
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let mut script = state.script.take();
    let scripted = script
        .as_mut()
        .and_then(|script| script(&request, &mut state));
    state.script = script;
    let reply = scripted.unwrap_or_else(|| state.answer(&request));
    let mut response = tiny_http::Response::from_string(reply.body).with_status_code(reply.status);
    for (name, value) in reply.headers {
        response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
    }
    incoming.respond(response).ok();
}

impl State {
    pub(super) fn issue(&mut self, number: u64) -> &mut Value {
        self.issues
            .iter_mut()
            .find(|issue| issue["number"] == number)
            .unwrap()
    }

    pub(super) fn add_comment(&mut self, issue: u64, serial: u64, body: &str) -> &mut Value {
        let comment = json!({
            "id": 70_000 + serial, "issue": issue, "body": body, "created_at": time(serial), "updated_at": time(serial),
        });
        self.comments.push(comment);
        self.comments.last_mut().unwrap()
    }

    fn answer(&self, request: &Request) -> Reply {
        let origin = request.url.origin().ascii_serialization();
        let site = format!("{origin}{}/{}", self.root, self.project);
        let path = request.url.path().strip_prefix(self.root).unwrap_or("");
        let github = format!("/api/v3/repos/{}", self.project);
        let gitlab = format!("/api/v4/projects/{}", self.project.replace('/', "%2F"));
        let on_github = path
            .strip_prefix(&github)
            .or(path.strip_prefix("/api/v3/repositories/77"));
        if path == "/api/v3/search/issues" {
            return self.search_github(&request.parameter("q").unwrap(), &site);
        }
        let Some(rest) = on_github.or(path.strip_prefix(&gitlab)) else {
            return Reply::error(404, "Not Found");
        };
        if !request.headers.contains_key("user-agent") {
            return Reply::error(403, "Send a User-Agent header");
        }
        let is_github = on_github.is_some();
        let search = request.parameter("search").unwrap_or_default();
        let items: Vec<Value> = match rest.split('/').collect::<Vec<_>>()[1..] {
            [] if is_github => {
                return Reply::new(200, &json!({"id": 77, "full_name": self.project}));
            }
            [] => return Reply::new(200, &json!({"id": 77, "path_with_namespace": self.project})),
            ["issues"] => self
                .issues
                .iter()
                .filter(|issue| holds(issue, &search))
                .map(|issue| self.render_issue(issue, &site, is_github))
                .collect(),
            ["search"] if request.token().is_some() => (self.comments.iter())
                .filter(|note| holds(note, &search))
                .map(|note| json!({"noteable_type": "Issue", "noteable_iid": note["issue"], "updated_at": time(0)}))
                .collect(),
            ["issues", "comments"] => self
                .comments
                .iter()
                .map(|comment| github_comment(comment, &site))
                .collect(),
            ["issues", number] => {
                let mut issues = self.issues.iter();
                return match issues.find(|issue| issue["number"].as_u64() == number.parse().ok()) {
                    Some(issue) => Reply::new(200, &self.render_issue(issue, &site, is_github)),
                    None => Reply::error(404, "Not Found"),
                };
            }
            ["issues", _, "notes"] if request.token().is_none() => {
                return Reply::error(401, "401 Unauthorized");
            }
            ["issues", number, "comments" | "notes"] => {
                let own = self
                    .comments
                    .iter()
                    .filter(|comment| comment["issue"].as_u64() == number.parse().ok());
                own.map(|comment| {
                    if is_github {
                        github_comment(comment, &site)
                    } else {
                        comment.clone()
                    }
                })
                .collect()
            }
            _ => return Reply::error(404, "Not Found"),
        };
        self.page(request, items, is_github)
    }

    fn search_github(&self, query: &str, site: &str) -> Reply {
        if !query.ends_with(&format!(" repo:{} is:issue", self.project)) {
            return Reply::error(422, "Validation Failed");
        }
        let found = self.issues.iter().filter(|issue| {
            let mut comments = self.comments.iter();
            holds(issue, query)
                || comments.any(|it| it["issue"] == issue["number"] && holds(it, query))
        });
        let items: Vec<_> = found.map(|it| self.render_issue(it, site, true)).collect();
        Reply::new(200, &json!({"total_count": items.len(), "items": items}))
    }

    fn render_issue(&self, issue: &Value, site: &str, is_github: bool) -> Value {
        let number = &issue["number"];
        let comments = self
            .comments
            .iter()
            .filter(|comment| comment["issue"] == *number && comment["system"] != true);
        if is_github {
            let mut issue = issue.clone();
            issue["url"] = json!(format!("{site}/api/issues/{number}"));
            issue["html_url"] = json!(format!("{site}/issues/{number}"));
            issue["comments"] = json!(comments.count());
            return issue;
        }
        json!({
            "id": issue["id"], "iid": number, "title": issue["title"], "description": issue["body"],
            "state": if issue["state"] == "open" { "opened" } else { "closed" },
            "web_url": format!("{site}/-/issues/{number}"), "user_notes_count": comments.count(),
            "confidential": issue["confidential"] == true, "sorted_at": issue["sorted_at"],
            "updated_at": issue["updated_at"].as_str().unwrap().replace('Z', ".250Z"),
        })
    }

    /// GitHub's `since` leaves out the boundary here, and its links hold a cursor and no `last`.
    fn page(&self, request: &Request, mut items: Vec<Value>, is_github: bool) -> Reply {
        let updated = |item: &Value| {
            (item["sorted_at"].as_str())
                .or(item["updated_at"].as_str())
                .unwrap()
                .parse::<Timestamp>()
                .unwrap()
        };
        let moment = |name| {
            request
                .parameter(name)
                .map(|time| time.parse::<Timestamp>().unwrap())
        };
        items.retain(|item| {
            Some(updated(item)) > moment("since") && Some(updated(item)) >= moment("updated_after")
        });
        items.sort_by_key(updated);
        if request.parameter("direction").as_deref() == Some("desc") {
            items.reverse();
        }
        let size = request
            .parameter("per_page")
            .map_or(30, |size| size.parse().unwrap());
        let start = request
            .parameter("after")
            .map_or(0, |cursor| usize::from_str_radix(&cursor, 16).unwrap());
        if self.deepest.is_some_and(|deepest| start > deepest) {
            return Reply::error(422, "Pagination is limited for this resource");
        }
        let mut reply = Reply::new(200, &items.iter().skip(start).take(size).cloned().collect());
        if start + size < items.len() {
            let base = request.url.as_str().split("&after=").next().unwrap();
            let base = base.replace(&format!("repos/{}", self.project), "repositories/77");
            let links = format!(
                "<{base}>; rel=\"first\", <{base}&after={:x}>; rel=\"next\"",
                start + size
            );
            reply = reply.with("Link", links);
        }
        let mut hasher = DefaultHasher::new();
        reply.body.hash(&mut hasher);
        let etag = format!("W/\"{:x}\"", hasher.finish());
        if is_github && request.headers.get("if-none-match") == Some(&etag) {
            return Reply {
                status: 304,
                headers: Vec::new(),
                body: String::new(),
            };
        }
        reply.with("ETag", etag)
    }
}

/// Whether a post has each quoted phrase of a query, as whole words.
fn holds(post: &Value, query: &str) -> bool {
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!(" {} ", words.join(" ").to_lowercase())
    };
    let mut phrases = query.split('"').skip(1).step_by(2);
    phrases.all(|phrase| words(post["body"].as_str().unwrap_or("")).contains(&words(phrase)))
}

fn github_comment(comment: &Value, site: &str) -> Value {
    let mut comment = comment.clone();
    comment["html_url"] = json!(format!(
        "{site}/issues/{}#issuecomment-{}",
        comment["issue"], comment["id"]
    ));
    comment["issue_url"] = json!(format!("{site}/api/issues/{}", comment["issue"]));
    comment
}
