//! Tells a new alarming line from one that is usual in this log.

use rustc_hash::FxHashMap;

use crate::mask;
use crate::text::Window;

/// So many of one message show whether work goes on after it.
const EXAMPLES: u8 = 3;
const MOST_MESSAGES: usize = 4096;
const LONGEST_HASHED: usize = 200;

/// How often each alarming message has been seen, up to `EXAMPLES`.
#[derive(Clone, Default)]
pub(crate) struct Alarms(FxHashMap<u64, u8>);

impl Alarms {
    /// Leaves the window only those of its alarms that are among the first of their message.
    pub(crate) fn keep_new(&mut self, window: &mut Window) {
        let mut alarms = std::mem::take(&mut window.alarms);
        alarms.retain(|&index| {
            let line = window.text(index);
            let message = mask::hash(&line[..line.len().min(LONGEST_HASHED)]);
            let has_room = self.0.len() < MOST_MESSAGES;
            match self.0.get_mut(&message) {
                Some(seen) => std::mem::replace(seen, EXAMPLES.min(*seen + 1)) < EXAMPLES,
                None => has_room && self.0.insert(message, 1).is_none(),
            }
        });
        window.alarms = alarms;
    }
}
