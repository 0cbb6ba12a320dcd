//! What to tell the user about the issues that go into the store.

use std::collections::BTreeSet;

use super::Change;
use crate::issues::plain::one_line;
use crate::issues::post::MOST_BYTES;
use crate::issues::thread::Comment;

const MOST_NAMED: usize = 5;

/// The keys of the issues with a post that is too long to be matched whole.
#[derive(Default)]
pub(in crate::issues) struct LongPosts(BTreeSet<String>);

impl LongPosts {
    pub(in crate::issues) fn find_in(&mut self, changes: &[Change]) {
        let is_long = |comment: &Comment| comment.body.len() > MOST_BYTES;
        let keys = changes.iter().filter_map(|change| match change {
            Change::Issue(thread) | Change::Imported(thread) => {
                let has_one = thread.body.len() > MOST_BYTES || thread.comments.iter().any(is_long);
                has_one.then_some(&thread.key)
            }
            Change::Comment(key, comment) => is_long(comment).then_some(key),
            Change::Comments(key, comments) => comments.iter().any(is_long).then_some(key),
            _ => None,
        });
        self.0.extend(keys.cloned());
    }

    pub(in crate::issues) fn remark(&self) -> Option<String> {
        let (issues, most) = (issues_in_words(self.0.iter()), MOST_BYTES >> 20);
        (!self.0.is_empty()).then(|| {
            format!("A post in {issues} is over {most} MiB: it is stored whole, but only its first {most} MiB is matched.")
        })
    }
}

/// Like `#7, #9`, or `#1, #2, #3, #4, #5 and 20 more`.
pub(in crate::issues) fn issues_in_words<'a>(
    keys: impl ExactSizeIterator<Item = &'a String>,
) -> String {
    let more = keys.len().saturating_sub(MOST_NAMED);
    let named = keys
        .take(MOST_NAMED)
        .map(|key| format!("#{}", one_line(key, 80)));
    let named = named.collect::<Vec<_>>().join(", ");
    match more {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
