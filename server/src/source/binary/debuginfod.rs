//! Fetches debug files and their source from the debuginfod servers that the user named.
//!
//! A server learns a build id and paths from that build's debug information, never the log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::StatusCode;

use crate::source::machine::Machine;
use crate::source::{Note, paths};
use crate::threads::locked;
use crate::web::{Client, Patience};

const LARGEST_DOWNLOAD: u64 = 8 << 30;
const PATIENCE: Patience = Patience {
    connect: Duration::from_secs(5),
    // A server may first have to unpack a package.
    answer: Duration::from_secs(60),
    whole: Duration::from_secs(900),
};
const RETRY_AFTER: Duration = Duration::from_secs(600);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'_')
    .remove(b'-');

#[derive(Default)]
pub(super) struct Debuginfod {
    /// When and why a URL, or a whole server, last failed.
    failures: Mutex<HashMap<String, (Instant, String)>>,
}

impl Debuginfod {
    /// The file in the cache. Each server that fails adds a note.
    pub(super) fn debug_file(
        &self,
        machine: &Machine,
        build_id: &[u8],
        notes: &mut Vec<Note>,
    ) -> Option<PathBuf> {
        self.fetch(machine, build_id, "debuginfo", "debuginfo".as_ref(), notes)
    }

    pub(super) fn source(&self, machine: &Machine, build_id: &[u8], file: &str) -> Option<PathBuf> {
        let file = Some(file).filter(|file| file.starts_with('/'))?;
        // The parts hold no `..`, so the copy stays inside the cache.
        let parts = paths::parts(file);
        let request = format!("source/{}", utf8_percent_encode(&parts.join("/"), ESCAPED));
        let copy: PathBuf = ["source"].into_iter().chain(parts).collect();
        self.fetch(machine, build_id, &request, &copy, &mut Vec::new())
    }

    fn fetch(
        &self,
        machine: &Machine,
        build_id: &[u8],
        request: &str,
        copy: &Path,
        notes: &mut Vec<Note>,
    ) -> Option<PathBuf> {
        let options = &machine.options;
        let cache =
            (options.cache_dir.as_ref()).filter(|_| !options.debuginfod_servers.is_empty())?;
        let id = hex(build_id);
        let path = cache.join("debuginfod").join(&id).join(copy);
        if machine.disk.stamp(&path).is_ok() {
            return Some(path);
        }
        for server in &options.debuginfod_servers {
            let url = format!("{}/buildid/{id}/{request}", server.trim_end_matches('/'));
            match self.ask(machine, server, &url, &path) {
                Ok(()) => {
                    machine.disk.forget(&path);
                    return Some(path);
                }
                Err(reason) => notes.push(
                    format!(
                        "The debuginfod server {} {reason}.",
                        without_password(server)
                    )
                    .into(),
                ),
            }
        }
        None
    }

    fn ask(&self, machine: &Machine, server: &str, url: &str, path: &Path) -> Result<(), String> {
        for key in [server, url] {
            match locked(&self.failures).get(key) {
                Some((time, reason)) if time.elapsed() < RETRY_AFTER => return Err(reason.clone()),
                _ => {}
            }
        }
        let _task = machine.start(format!("Asking {}", without_password(server)));
        let (key, reason) = match download(url, path) {
            Ok(StatusCode::OK) => return Ok(()),
            Ok(StatusCode::NOT_FOUND) => (url, "does not have this build".to_owned()),
            Ok(status) => (url, format!("answered with status {}", status.as_u16())),
            Err(error) => (server, format!("could not be used: {error:#}")),
        };
        locked(&self.failures).insert(key.to_owned(), (Instant::now(), reason.clone()));
        Err(reason)
    }
}

/// Writes the file only where the status is OK.
fn download(url: &str, path: &Path) -> anyhow::Result<StatusCode> {
    let (_, response) = Client::new(PATIENCE).get(url, |_| Vec::new())?;
    if response.status() != StatusCode::OK {
        return Ok(response.status());
    }
    let body = response.into_body().into_with_config();
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    // The file gets its name only when it is whole.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    std::io::copy(&mut body.limit(LARGEST_DOWNLOAD).reader(), &mut file)?;
    file.persist(path).map_err(|failure| failure.error)?;
    Ok(StatusCode::OK)
}

/// Notes end up in reports that people paste into public trackers.
pub(crate) fn without_password(server: &str) -> &str {
    server.rsplit('@').next().unwrap_or(server)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
