//! When a sync waits, tries again or gives up.

use std::time::Duration;

use anyhow::{Result, bail};

use super::{Purpose, Run};
use crate::issues::tracker::http::Reply;
use crate::issues::tracker::token::how_to_sign_in;
use crate::text::counted;

/// A longer rate limit ends the run; the next one resumes.
const LONGEST_WAIT_SECONDS: u64 = 15 * 60;
/// Someone is waiting for a search.
const LONGEST_WAIT_IN_SEARCH: u64 = 65;
const MOST_WAITS: u32 = 4;

impl Run<'_> {
    /// Tries once more after a fault of the server.
    pub(super) fn get(&mut self, address: &str) -> Result<Reply> {
        let reply = self.get_once(address, None)?;
        if !reply.is_fault() {
            return Ok(reply);
        }
        self.wait(1, "no usable answer")?;
        self.get_once(address, None)
    }

    /// Gets one answer: it waits out rate limits, and tries once more where none came.
    pub(super) fn get_once(&mut self, address: &str, etag: Option<&str>) -> Result<Reply> {
        let (mut waits, mut retried) = (0, false);
        loop {
            self.report(self.tally(), false)?;
            let reply = match self.client.get(address, etag) {
                Err(_) if !retried => {
                    retried = true;
                    self.wait(1, "no usable answer")?;
                    continue;
                }
                reply => reply?,
            };
            let Some(seconds) = reply.rate_limit(waits) else {
                return Ok(reply);
            };
            let longest = match self.purpose {
                Purpose::Search => LONGEST_WAIT_IN_SEARCH,
                _ => LONGEST_WAIT_SECONDS,
            };
            if seconds > longest || waits == MOST_WAITS {
                let minutes = counted(seconds.div_ceil(60), "minute");
                bail!(
                    "the tracker's rate limit lasts another {minutes}{}",
                    self.advice("for a higher limit")
                );
            }
            waits += 1;
            self.wait(seconds, "rate limited")?;
        }
    }

    pub(super) fn accept(&self, reply: Reply) -> Result<Reply> {
        let complaint = || reply.complaint();
        match reply.status {
            200 => Ok(reply),
            401 if self.client.has_token() => {
                bail!("the tracker refused the token ({})", complaint())
            }
            401 | 403 => bail!(
                "access was denied ({}){}",
                complaint(),
                self.advice("to sign in")
            ),
            404 => bail!(
                "there is no such project, or it is private (HTTP 404){}",
                self.advice("to sign in")
            ),
            410 => bail!("the project or its issues are gone ({})", complaint()),
            _ => bail!("the tracker answered {}", complaint()),
        }
    }

    fn advice(&self, purpose: &str) -> String {
        if self.client.has_token() {
            return String::new();
        }
        format!("; {purpose}, {}", how_to_sign_in(&self.tracker, self.kind))
    }

    fn wait(&mut self, seconds: u64, reason: &str) -> Result<()> {
        if self.has_fetched() {
            self.checkpoint()?;
        }
        for left in (1..=seconds).rev() {
            self.report(format!("{reason}, waiting {left} s"), true)?;
            std::thread::sleep(Duration::from_secs(1));
        }
        Ok(())
    }
}
