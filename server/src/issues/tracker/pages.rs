//! Walks a list that is sorted by the time of the last update.

use jiff::{SignedDuration, Timestamp};

use super::Kind;

pub(super) const PAGE_SIZE: u32 = 100;
pub(super) const SMALL_PAGE_SIZE: u32 = 20;
/// The trackers do not agree on whether an item of exactly the time asked for is listed.
const BOUNDARY: SignedDuration = SignedDuration::from_secs(1);
/// A run starts this long before the last one ended, for items that became visible late.
const OVERLAP: SignedDuration = SignedDuration::from_secs(60);
/// An item can show another time than it was sorted by, so this many must agree on how far a page got.
const WITNESSES: usize = 5;

/// Asks again from the time reached instead of for the next page wherever it can: an edit
/// shifts numbered pages, and trackers refuse deep ones.
pub(super) struct Walk {
    list: String,
    kind: Kind,
    since: Option<Timestamp>,
    /// How many more pages to keep small.
    small_pages: u32,
    /// How often a full page has failed.
    failures: u32,
    /// A link to follow instead, unchanged.
    link: Option<String>,
    is_link_small: bool,
    newest: Option<Timestamp>,
    /// Every earlier item has been seen.
    pub reached: Option<Timestamp>,
}

impl Walk {
    /// `list` is an address whose query can be continued.
    pub(super) fn new(list: String, kind: Kind, mark: Option<Timestamp>) -> Self {
        let since = mark.and_then(|mark| mark.checked_sub(OVERLAP).ok());
        Self {
            list,
            kind,
            since,
            small_pages: 0,
            failures: 0,
            link: None,
            is_link_small: false,
            newest: None,
            reached: None,
        }
    }

    pub(super) fn address(&self) -> String {
        let (order, filter) = match self.kind {
            Kind::GitHub => ("sort=updated&direction=asc", "since"),
            Kind::GitLab => ("order_by=updated_at&sort=asc", "updated_after"),
        };
        let since = self
            .since
            .map(|since| format!("&{filter}={since:.0}"))
            .unwrap_or_default();
        let size = if self.is_small() {
            SMALL_PAGE_SIZE
        } else {
            PAGE_SIZE
        };
        let first_page = || format!("{}{order}&per_page={size}{since}", self.list);
        self.link.clone().unwrap_or_else(first_page)
    }

    /// Takes a page's times, the tracker's clock and the link to the next page. False at the end.
    pub(super) fn advance(
        &mut self,
        times: &[Timestamp],
        now: Timestamp,
        next: Option<String>,
    ) -> bool {
        self.is_link_small = self.is_small();
        self.small_pages = self.small_pages.saturating_sub(1);
        // A mark in the future would hide every change until then.
        let past = |time: Option<&Timestamp>| time.map(|&time| time.min(now));
        self.newest = self.newest.max(past(times.iter().max()));
        if next.is_none() || next == self.link {
            self.reached = self.newest;
            return false;
        }
        let reached = past(times.iter().rev().take(WITNESSES).min());
        self.reached = self.reached.max(reached);
        let has_moved = reached > times.first().copied();
        if !(has_moved && times.is_sorted() && self.restart(-BOUNDARY)) {
            self.link = next;
        }
        true
    }

    /// Gets past a page that is too deep. False where that would skip items.
    pub(super) fn restart_after_refusal(&mut self) -> bool {
        self.link.is_some() && (self.restart(-BOUNDARY) || self.restart(SignedDuration::ZERO))
    }

    /// Gives up on the rest of the items that share the time reached.
    pub(super) fn skip_moment(&mut self) -> bool {
        self.link.is_some() && self.restart(BOUNDARY)
    }

    /// A tracker that runs out of time for a page may manage a smaller one. Pages stay small for
    /// twice as long after each failure.
    pub(super) fn shrink(&mut self) -> bool {
        let was_full = !self.is_small();
        self.restart(-BOUNDARY);
        self.link = None;
        self.failures += 1;
        self.small_pages = 2u32.saturating_pow(self.failures);
        was_full
    }

    fn is_small(&self) -> bool {
        match self.link {
            Some(_) => self.is_link_small,
            None => self.small_pages > 0,
        }
    }

    fn restart(&mut self, shift: SignedDuration) -> bool {
        let since = self
            .reached
            .and_then(|reached| reached.checked_add(shift).ok());
        let is_later = since > self.since;
        if is_later {
            (self.since, self.link) = (since, None);
        }
        is_later
    }
}
