//! An editor's side of the protocol, which notes when each message has arrived.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub(crate) struct Client {
    pub server: Child,
    messages: Receiver<(Instant, Value)>,
    last_id: u64,
    /// The requests that were sent and have no answer yet.
    pub pending: Vec<u64>,
}

impl Client {
    /// Also gives the time from the start of the process to its answer to `initialize`.
    pub(crate) fn start(mut command: Command, workspace: &Path) -> (Self, Duration) {
        let start = Instant::now();
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            while read_message(&mut output).is_some_and(|it| sender.send(it).is_ok()) {}
        });
        let mut client = Self {
            server,
            messages,
            last_id: 0,
            pending: Vec::new(),
        };
        let (result, _) = client.request(
            "initialize",
            json!({
                "workspaceFolders": [{"uri": uri(workspace), "name": "workspace"}],
                "capabilities": {"textDocument": {"publishDiagnostics": {"versionSupport": true}}},
            }),
        );
        let time = start.elapsed();
        assert!(result["capabilities"]["hoverProvider"] != Value::Null);
        client.notify("initialized", json!({}));
        (client, time)
    }

    /// Gives the moment at which the first byte left.
    pub(crate) fn notify(&mut self, method: &str, parameters: Value) -> Instant {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": parameters}))
    }

    /// Sends a request and does not wait.
    pub(crate) fn begin(&mut self, method: &str, parameters: Value) -> (u64, Instant) {
        self.last_id += 1;
        let id = self.last_id;
        self.pending.push(id);
        (
            id,
            self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters})),
        )
    }

    pub(crate) fn request(&mut self, method: &str, parameters: Value) -> (Value, Duration) {
        let (id, sent) = self.begin(method, parameters);
        let (arrived, mut answer) =
            self.wait_for(|message| message["id"] == id && message["method"].is_null());
        (answer["result"].take(), arrived - sent)
    }

    /// Waits for the diagnostics of a version, and gives their arrival and their number.
    pub(crate) fn diagnostics(&mut self, version: u32) -> (Instant, usize) {
        let (arrived, message) = self.wait_for(|message| {
            message["method"] == "textDocument/publishDiagnostics"
                && message["params"]["version"] == version
        });
        (
            arrived,
            message["params"]["diagnostics"].as_array().unwrap().len(),
        )
    }

    fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> (Instant, Value) {
        loop {
            let (arrived, message) = self
                .messages
                .recv_timeout(Duration::from_secs(120))
                .unwrap();
            assert!(message["error"].is_null(), "{message}");
            match (&message["id"], &message["method"]) {
                (Value::Null, _) => {}
                (id, Value::Null) => self.pending.retain(|pending| id != pending),
                (id, method) => {
                    let result =
                        (method == "window/showDocument").then(|| json!({"success": true}));
                    self.send(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
                }
            }
            if is_wanted(&message) {
                return (arrived, message);
            }
        }
    }

    fn send(&mut self, message: &Value) -> Instant {
        let body = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        let sent = Instant::now();
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(framed.as_bytes())
            .unwrap();
        sent
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This closes its input, at which the server exits.
        self.server.wait().unwrap();
    }
}

pub(crate) fn uri(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

fn read_message(output: &mut impl BufRead) -> Option<(Instant, Value)> {
    let headers = output
        .lines()
        .map_while(Result::ok)
        .take_while(|header| !header.is_empty());
    let lengths =
        headers.filter_map(|header| header.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; lengths.fold(None, |_, length| Some(length))?];
    output.read_exact(&mut body).ok()?;
    Some((Instant::now(), serde_json::from_slice(&body).unwrap()))
}
