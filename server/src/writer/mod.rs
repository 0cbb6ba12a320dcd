//! Splits lines into pieces by writer, mends tears and wraps, and notes who each writer may be.

mod census;
mod heads;
mod joined;
mod journal;
mod label;
mod margin;
mod piece;
mod registry;
mod split;
mod style;
mod tears;
mod torn_frames;
mod torn_prefixes;
mod wrap;

pub(crate) use census::Census;
pub(crate) use heads::KnownHeads;
pub(crate) use joined::Text;
pub(crate) use journal::{AROUND, LINES_TESTED_FOR_NAN, Noted, RECENT_LINES, TAIL};
pub(crate) use label::{Body, fitting_prefixes, is_rule};
pub(crate) use margin::Margins;
pub(crate) use piece::{Discard, LogicalLine, Needs, Piece, Repeat, Repeats, Sink};
pub(crate) use registry::{
    Activity, ChannelId, ChannelKey, MOST_WRITERS, Registry, SpeakerId, Writer,
};
pub(crate) use split::{Listener, Sample, Splitter};
pub(crate) use torn_frames::NEAR;
