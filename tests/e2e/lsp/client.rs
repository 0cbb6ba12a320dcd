//! A small LSP client.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use url::Url;

use crate::sandbox::{Sandbox, assert_has};

/// Only a hung server takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Client {
    pub sandbox: Sandbox,
    pub capabilities: Value,
    /// Whether the server's requests get an answer at once.
    pub answers: bool,
    child: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
    unread: VecDeque<Value>,
    last_id: i64,
}

/// A document that the client has opened.
pub(super) struct Document {
    pub uri: String,
    pub text: String,
}

impl Document {
    /// The first line that holds this text.
    pub(super) fn line(&self, wanted: &str) -> usize {
        let line = self.text.lines().position(|line| line.contains(wanted));
        line.unwrap_or_else(|| panic!("no {wanted:?} in:\n{}", self.text))
    }

    pub(super) fn position(&self, wanted: &str) -> Value {
        json!({"line": self.line(wanted), "character": 0})
    }

    /// The text of a range on one line, whose columns are in UTF-16.
    pub(super) fn slice(&self, range: &Value) -> String {
        let line = self.text.lines().nth(number(&range["start"]["line"]));
        let units: Vec<u16> = line.unwrap().encode_utf16().collect();
        let column = |end: &str| number(&range[end]["character"]);
        String::from_utf16(&units[column("start")..column("end")]).unwrap()
    }
}

impl Client {
    /// A client with no capabilities and no options.
    pub(super) fn bare() -> Self {
        Self::with(json!({}))
    }

    /// `parameters` are added to those of `initialize`.
    pub(super) fn with(parameters: Value) -> Self {
        let mut client = Self::uninitialized();
        client.initialize(parameters);
        client
    }

    pub(super) fn uninitialized() -> Self {
        let sandbox = Sandbox::new();
        let temporary = sandbox.workspace().with_file_name("tmp");
        std::fs::create_dir(&temporary).unwrap();
        Self::start(sandbox, temporary)
    }

    /// Another server, with the same temporary folder.
    pub(super) fn beside(&self) -> Self {
        let temporary = self.sandbox.workspace().with_file_name("tmp");
        let mut client = Self::start(Sandbox::new(), temporary);
        client.initialize(json!({}));
        client
    }

    pub(super) fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    fn start(sandbox: Sandbox, temporary: PathBuf) -> Self {
        let mut command = sandbox.command();
        command.args(["lsp", "--stdio"]).env("TMPDIR", temporary);
        // Keeps the server from asking this machine's `gh` for a token.
        command.env("PATH", sandbox.workspace().join("bin"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut stdout)).try_for_each(|it| sender.send(it))
        });
        Self {
            sandbox,
            capabilities: Value::Null,
            answers: true,
            input: child.stdin.take(),
            child,
            output,
            unread: VecDeque::new(),
            last_id: 0,
        }
    }

    pub(super) fn initialize(&mut self, extra: Value) {
        let mut parameters = json!({"capabilities": {}, "rootUri": self.uri("")});
        let fields = parameters.as_object_mut().unwrap();
        fields.extend(extra.as_object().unwrap().clone());
        self.capabilities = self.request("initialize", parameters)["capabilities"].take();
        self.notify("initialized", json!({}));
    }

    pub(super) fn uri(&self, name: &str) -> String {
        let path = self.sandbox.workspace().join(name);
        Url::from_file_path(path).unwrap().into()
    }

    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What the server keeps in the temporary folder.
    pub(super) fn temporary_files(&self) -> Vec<PathBuf> {
        let folder = self.sandbox.workspace().with_file_name("tmp");
        let entries = std::fs::read_dir(folder).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    pub(super) fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(super) fn send_body(&mut self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        self.send_bytes(&[header.as_bytes(), body].concat());
    }

    pub(super) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    pub(super) fn notify(&mut self, method: &str, parameters: Value) {
        self.send(json!({"method": method, "params": parameters}));
    }

    /// Sends a request without waiting, and returns its id.
    pub(super) fn begin(&mut self, method: &str, parameters: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": parameters}));
        self.last_id
    }

    pub(super) fn response(&mut self, id: i64) -> Value {
        self.receive(|message| message["id"] == id && message["method"].is_null())
    }

    pub(super) fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.begin(method, parameters);
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    pub(super) fn command(&mut self, name: &str, arguments: Value) -> Value {
        self.request("workspace/executeCommand", command(name, arguments))
    }

    /// The message of a command that must fail.
    pub(super) fn failing_command(&mut self, name: &str, arguments: Value) -> String {
        let id = self.begin("workspace/executeCommand", command(name, arguments));
        let response = self.response(id);
        let message = response["error"]["message"].as_str();
        message.unwrap_or_else(|| panic!("{response}")).to_owned()
    }

    pub(super) fn has_unread_response(&self) -> bool {
        self.unread.iter().any(|it| it["method"].is_null())
    }

    /// The oldest unread message that fits.
    pub(super) fn receive(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unread.iter().position(&fits) {
            return self.unread.remove(index).unwrap();
        }
        loop {
            let Ok(message) = self.output.recv_timeout(PATIENCE) else {
                panic!("the message did not come; unread: {:#?}", self.unread);
            };
            if self.answers && !message["method"].is_null() && !message["id"].is_null() {
                let shown = message["method"] == "window/showDocument";
                let result = shown.then(|| json!({"success": true}));
                self.send(json!({"id": message["id"], "result": result}));
            }
            if fits(&message) {
                return message;
            }
            self.unread.push_back(message);
        }
    }

    /// The parameters of the next request or notification with this method.
    pub(super) fn next(&mut self, method: &str) -> Value {
        self.receive(|message| message["method"] == method)["params"].take()
    }

    pub(super) fn has_received(&self, method: &str) -> bool {
        self.unread.iter().any(|it| it["method"] == method)
    }

    /// Saves a file in the workspace and opens it.
    pub(super) fn open(&mut self, name: &str, text: &str) -> Document {
        self.sandbox.write(name, text);
        self.open_uri(&self.uri(name), text)
    }

    pub(super) fn open_uri(&mut self, uri: &str, text: &str) -> Document {
        let document = json!({"uri": uri, "languageId": "log", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        Document {
            uri: uri.to_owned(),
            text: text.to_owned(),
        }
    }

    /// Runs a command that writes a view, and opens that as an editor would.
    pub(super) fn view(&mut self, name: &str, arguments: Value) -> Document {
        let uri = self.command(name, arguments)["uri"].take();
        assert!(self.has_received("window/showDocument"));
        assert_eq!(self.next("window/showDocument")["uri"], uri);
        self.open_file(&uri)
    }

    pub(super) fn open_file(&mut self, uri: &Value) -> Document {
        let text = std::fs::read_to_string(path_of(uri)).unwrap();
        self.open_uri(uri.as_str().unwrap(), &text)
    }

    pub(super) fn change(&mut self, uri: &str, version: usize, changes: Value) {
        let document = json!({"uri": uri, "version": version});
        let parameters = json!({"textDocument": document, "contentChanges": changes});
        self.notify("textDocument/didChange", parameters);
    }

    pub(super) fn append(&mut self, document: &mut Document, version: usize, text: &str) {
        let lines: Vec<&str> = document.text.split('\n').collect();
        let column = lines.last().unwrap().encode_utf16().count();
        let end = json!({"line": lines.len() - 1, "character": column});
        let changes = json!([{"range": {"start": end, "end": end}, "text": text}]);
        self.change(&document.uri, version, changes);
        document.text += text;
    }

    pub(super) fn close(&mut self, document: &Document) {
        self.notify("textDocument/didClose", whole(document));
    }

    pub(super) fn diagnostics(&mut self, document: &Document, version: usize) -> Vec<Value> {
        let message = self.receive(|message| {
            message["method"] == "textDocument/publishDiagnostics"
                && message["params"]["uri"] == document.uri
                && message["params"]["version"] == version
        });
        list(&message["params"]["diagnostics"])
    }

    /// A `textDocument/` request about the whole document.
    pub(super) fn ask(&mut self, method: &str, document: &Document) -> Vec<Value> {
        list(&self.request(&format!("textDocument/{method}"), whole(document)))
    }

    /// A `textDocument/` request about the first line that holds `wanted`.
    pub(super) fn ask_at(&mut self, method: &str, document: &Document, wanted: &str) -> Value {
        let parameters = at(document, document.line(wanted));
        self.request(&format!("textDocument/{method}"), parameters)
    }

    pub(super) fn hover(&mut self, document: &Document, wanted: &str) -> String {
        let hover = self.ask_at("hover", document, wanted);
        let text = hover["contents"]["value"].as_str();
        (text.unwrap_or_else(|| panic!("no hover on {wanted:?}"))).to_owned()
    }

    /// The first and last line of each fold.
    pub(super) fn folds(&mut self, document: &Document) -> Vec<(usize, usize)> {
        self.ask("foldingRange", document)
            .iter()
            .map(lines_of)
            .collect()
    }

    pub(super) fn close_input(&mut self) {
        self.input = None;
    }

    pub(super) fn exit_status(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_message(output: &mut BufReader<impl Read>) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output
            .read_line(&mut header)
            .ok()
            .filter(|&count| count > 0)?;
    }
    let length = header.strip_prefix("Content-Length: ").unwrap();
    let mut body = vec![0; length.trim().parse().unwrap()];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

pub(super) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(super) fn command(name: &str, arguments: Value) -> Value {
    json!({"command": format!("ranklens.{name}"), "arguments": arguments})
}

/// Parameters that fit every request about a whole document.
pub(super) fn whole(document: &Document) -> Value {
    let (start, end) = (
        json!({"line": 0, "character": 0}),
        json!({"line": u32::MAX, "character": 0}),
    );
    json!({"textDocument": {"uri": document.uri}, "range": {"start": start, "end": end}})
}

/// Parameters that fit every request about a position.
pub(super) fn at(document: &Document, line: usize) -> Value {
    let position = json!({"line": line, "character": 0});
    json!({
        "textDocument": {"uri": document.uri},
        "position": position,
        "range": {"start": position, "end": position},
        "context": {"diagnostics": [], "includeDeclaration": true},
    })
}

pub(super) fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

pub(super) fn number(value: &Value) -> usize {
    value
        .as_u64()
        .unwrap_or_else(|| panic!("{value} is no number")) as usize
}

pub(super) fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no string"))
}

pub(super) fn lines_of(fold: &Value) -> (usize, usize) {
    (number(&fold["startLine"]), number(&fold["endLine"]))
}

/// The line on which something with a range starts.
pub(super) fn start_line(ranged: &Value) -> usize {
    number(&ranged["range"]["start"]["line"])
}

/// The URI and the line of a location.
pub(super) fn target(location: &Value) -> (String, usize) {
    (text(&location["uri"]).to_owned(), start_line(location))
}

pub(super) fn path_of(uri: &Value) -> PathBuf {
    Url::parse(text(uri)).unwrap().to_file_path().unwrap()
}

pub(super) fn append_to_file(path: &Path, text: &str) {
    let mut file = std::fs::File::options().append(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

/// Panics unless the text holds each of these.
#[track_caller]
pub(super) fn assert_holds(text: &str, wanted: &[&str]) {
    for wanted in wanted {
        assert_has(text, wanted);
    }
}
