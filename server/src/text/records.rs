//! Takes the text out of JSON lines, as Docker and structured loggers write them.
//!
//! A record can hold many lines, which all keep its number. Its time becomes their margin.

use serde_json::{Map, Value};

use super::clean::clean;
use super::{TextLine, Window};

const MESSAGE: [&str; 6] = ["log", "message", "msg", "MESSAGE", "text", "event"];
const FURTHER_TEXT: [&str; 8] = [
    "error",
    "err",
    "exc_info",
    "exception",
    "traceback",
    "stack",
    "stack_trace",
    "stacktrace",
];
const LEVEL: [&str; 3] = ["level", "levelname", "severity"];
const TIME: [&str; 5] = ["time", "timestamp", "ts", "@timestamp", "asctime"];
const RANK: [&str; 2] = ["global_rank", "rank"];
const LONGEST_TIME: usize = 40;

#[derive(Default)]
struct Record {
    text: String,
    time: String,
    rank: Option<u32>,
}

pub(super) fn unpack(window: &mut Window) {
    let starts_record = |line: &TextLine| window.bytes[line.bytes.start as usize] == b'{';
    if !window.lines.iter().any(starts_record) {
        return;
    }
    let mut unpacked = Window::default();
    for (index, line) in window.lines.iter().enumerate() {
        let mut rest = window.text(index);
        while let Some((record, after)) = Record::of(rest) {
            record.add_to(&mut unpacked, line);
            rest = after.trim_ascii_start();
        }
        if rest.len() == window.text(index).len() {
            unpacked.copy_line(window, index);
        } else if !rest.is_empty() {
            let glued = Record {
                text: String::from_utf8_lossy(rest).into(),
                ..Record::default()
            };
            glued.add_to(&mut unpacked, line);
        }
    }
    *window = unpacked;
}

impl Record {
    /// Returns what follows it too, since another process may write before the line is ended.
    fn of(line: &[u8]) -> Option<(Self, &[u8])> {
        let line = line.starts_with(b"{\"").then_some(line)?;
        let mut values = serde_json::Deserializer::from_slice(line).into_iter();
        let fields: Map<String, Value> = values.next()?.ok()?;
        let string = |key: &&str| fields.get(*key)?.as_str();
        let mut text = MESSAGE.iter().find_map(string)?.to_owned();
        text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
        if let Some(level) = LEVEL.iter().find_map(string) {
            text = format!("{}: {text}", level.to_ascii_uppercase());
        }
        for further in FURTHER_TEXT.iter().filter_map(string) {
            text.extend(["\n", further.trim_end()]);
        }
        let time = TIME.iter().find_map(string);
        let time = time.filter(|it| it.len() <= LONGEST_TIME && it.is_ascii());
        let rank = RANK.iter().find_map(|&key| match fields.get(key)? {
            Value::String(digits) => digits.parse().ok(),
            number => number.as_u64()?.try_into().ok(),
        });
        let record = Self {
            text,
            time: time.map(|time| format!("{time} ")).unwrap_or_default(),
            rank,
        };
        Some((record, line.get(values.byte_offset()..)?))
    }

    fn add_to(&self, window: &mut Window, whole: &TextLine) {
        let lines = self.text.split('\n').map(|it| it.trim_end_matches('\r'));
        for line in lines.flat_map(|line| line.split('\r')) {
            window.bytes.extend(self.time.bytes());
            let start = window.bytes.len() as u32;
            let (width, has_tab) = clean(line.as_bytes(), &mut window.bytes);
            window.lines.push(TextLine {
                bytes: start..window.bytes.len() as u32,
                width: width as u32,
                has_tab,
                margin: self.time.len() as u16,
                rank: self.rank,
                ..whole.clone()
            });
            window.bytes.push(b'\n');
        }
    }
}
