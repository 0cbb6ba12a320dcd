//! Finds the hosts on which a job ran, in the lines with which it starts.

use rustc_hash::FxHashSet;

use crate::mask::{TokenKind, tokens};
use crate::model::Job;
use crate::text::{Place, short_host};
use crate::writer::{LogicalLine, Needs, Sink};

const FIRST_LINES: u32 = 64;
const LONGEST_LINE: usize = 1000;
const MOST_HOSTS: usize = 1024;
const MOST_MENTIONS: usize = 16;
/// How the word before a host's name ends, as `SLURM_JOB_NODELIST` does.
const BEFORE_A_HOST: &[&str] = &["host", "hosts", "hostname", "node", "nodelist", "nodename"];

/// What one job's log says of hosts.
#[derive(Default)]
pub(super) struct Placement {
    /// Its first lines call these hosts.
    named: Vec<(Place, String)>,
    /// Its first lines hold these, which count where another log shows that they are hosts.
    mentioned: Vec<(Place, String)>,
    /// Those of its processes. A crash prints them, and a healthy job seldom does.
    of_processes: Vec<String>,
    /// That of its first cause.
    pub blamed: Option<String>,
}

impl Sink for Placement {
    fn line(&mut self, line: LogicalLine<'_>) {
        if let Some(piece) = line.pieces.first().filter(|it| it.line <= FIRST_LINES) {
            let place = Place {
                file: line.file,
                line: piece.line,
            };
            self.scan(place, &line.text[..line.text.len().min(LONGEST_LINE)]);
        }
    }

    fn needs(&self) -> Needs {
        Needs::NoLine
    }
}

impl Placement {
    fn scan(&mut self, place: Place, line: &[u8]) {
        let mut before: [&[u8]; 2] = [b""; 2];
        for token in tokens(line) {
            let is_list = line.get(token.end()) == Some(&b'[');
            let is_announced = || match before {
                // LSF writes `host(s) <n17>`.
                _ if token.text == b"s" => false,
                [b"s", word] | [word, _] if announces_host(word) => true,
                [b"on" | b"nodes", _] => token.text[0].is_ascii_lowercase(),
                _ => false,
            };
            if (token.kind == TokenKind::Name || is_list) && is_announced() {
                let hosts = host_list(&String::from_utf8_lossy(&line[token.start..]));
                let new = hosts.into_iter().map(|host| (place, host));
                let room = MOST_HOSTS - self.named.len();
                self.named.extend(new.take(room));
            } else if token.kind == TokenKind::Name && self.mentioned.len() < MOST_MENTIONS {
                let name = short_host(&String::from_utf8_lossy(token.text)).to_owned();
                if self.mentioned.iter().all(|(_, known)| *known != name) {
                    self.mentioned.push((place, name));
                }
            }
            before = [token.text, before[0]];
        }
    }

    /// Takes in what the whole log shows.
    pub(super) fn settle(&mut self, job: &Job) {
        // What a failure prints would make its host look worse than it is.
        if let Some(first) = job.failures.first() {
            self.named.retain(|(place, _)| *place < first.place);
            self.mentioned.retain(|(place, _)| *place < first.place);
        }
        let owners = (job.owners.iter()).chain(job.failures.iter().map(|it| &it.owner));
        let hosts: FxHashSet<&str> = owners.filter_map(|it| it.host.as_deref()).collect();
        self.of_processes = hosts
            .into_iter()
            .take(MOST_HOSTS)
            .map(|it| short_host(it).to_owned())
            .collect();
        let cause = job.first_cause.as_ref();
        let blamed = cause.and_then(|it| job.failures[it.failure].owner.host.as_deref());
        self.blamed = blamed.map(|it| short_host(it).to_owned());
    }

    pub(super) fn sure_hosts(&self) -> impl Iterator<Item = &str> {
        let named = self.named.iter().map(|(_, host)| host);
        named.chain(&self.of_processes).map(String::as_str)
    }

    /// Sorted. `known` holds the sure hosts of all jobs.
    pub(super) fn hosts(&self, known: &FxHashSet<&str>) -> Vec<&str> {
        let early = self.named.iter().chain(&self.mentioned);
        let early = early.map(|(_, host)| host.as_str());
        let mut hosts: Vec<&str> = early.filter(|it| known.contains(it)).collect();
        if hosts.is_empty() {
            hosts.extend(self.of_processes.iter().map(String::as_str));
        }
        hosts.retain(|&host| host != "localhost");
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }
}

fn announces_host(word: &[u8]) -> bool {
    let last = word.rsplit(|&byte| byte == b'_').next().unwrap_or(word);
    (BEFORE_A_HOST.iter()).any(|it| last.eq_ignore_ascii_case(it.as_bytes()))
}

/// The hosts of a list like `n[01-03,07],gpu2`, with which the text starts.
fn host_list(mut text: &str) -> Vec<String> {
    let mut hosts = Vec::new();
    loop {
        let is_part = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_' | '.');
        let (name, rest) = text.split_at(text.find(|it| !is_part(it)).unwrap_or(text.len()));
        text = rest;
        if let Some((runs, rest)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
            text = rest;
            for run in runs.split(',') {
                let (first, last) = run.split_once('-').unwrap_or((run, run));
                let (width, ends) = (first.len(), first.parse().ok().zip(last.parse().ok()));
                let numbers = ends
                    .into_iter()
                    .flat_map(|(first, last): (u32, u32)| first..=last);
                let room = MOST_HOSTS.saturating_sub(hosts.len());
                hosts.extend(numbers.take(room).map(|it| format!("{name}{it:0width$}")));
            }
        } else if !name.is_empty() {
            hosts.push(short_host(name).to_owned());
        }
        match text.strip_prefix(',') {
            Some(rest) => text = rest,
            None => return hosts,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_found_where_a_line_says_that_they_are() {
        for (line, expected) in [
            ("Running on n17.cluster.example, 4 ranks", "n17"),
            (
                "SLURM_JOB_NODELIST=n[08-10,12],gpu2",
                "n08 n09 n10 n12 gpu2",
            ),
            ("Job was executed on host(s) <c3n4>, in queue <q1>", "c3n4"),
            ("started on node aspen", "aspen"),
            ("Running on A100 with mesh3.h5", ""),
        ] {
            let mut placement = Placement::default();
            placement.scan(Place::default(), line.as_bytes());
            assert_eq!(Vec::from_iter(placement.sure_hosts()).join(" "), expected);
        }
    }
}
