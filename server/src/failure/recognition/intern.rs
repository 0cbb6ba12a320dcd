//! Does the work for a frame once, however many ranks print it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::failure::names::{bare_name, demangle, without_rust_hashes};
use crate::format::{Field, Formats, Found, FrameKind, FrameRule, Pattern};
use crate::model::{Frame, Offset};

const MOST_REMEMBERED: usize = 10_000;
const LONGEST_REMEMBERED: usize = 1024;
/// Runs of so many hex digits are addresses, which differ between processes.
const ADDRESS_DIGITS: usize = 9;
const FRAME_FIELDS: [Field; 7] = [
    Field::Function,
    Field::Module,
    Field::Offset,
    Field::ModuleOffset,
    Field::DecimalOffset,
    Field::File,
    Field::Line,
];
const PLACEHOLDERS: [&str; 10] = [
    "??",
    "???",
    "Unknown",
    "(unknown)",
    "<unknown>",
    "<null>",
    "<unknown function>",
    "(below main)",
    "<unknown module>",
    "unknown file",
];

/// A form, and how it fits.
type Attempt = (usize, Option<Box<Found>>);

#[derive(Clone, Default)]
pub(super) struct Interner {
    /// By a line without its addresses, an index into `matches`.
    lines: FxHashMap<Box<[u8]>, usize>,
    /// The forms that were tried on each such line.
    matches: Vec<Vec<Attempt>>,
    /// The line at hand, once it has been looked up.
    line: Option<usize>,
    may_recur: bool,
    by_text: FxHashMap<Box<[u8]>, Arc<Frame>>,
    frames: FxHashSet<Arc<Frame>>,
    code: FxHashMap<Box<[u8]>, Arc<String>>,
    key: Vec<u8>,
}

impl Interner {
    /// A line that other ranks are unlikely to print is not worth remembering.
    pub(super) fn begin_line(&mut self, may_recur: bool) {
        (self.line, self.may_recur) = (None, may_recur);
    }

    /// Matches a form's pattern on the line at hand. Lines that differ only in their addresses match alike.
    pub(super) fn find(&mut self, formats: &Formats, form: usize, text: &[u8]) -> Option<Found> {
        let pattern = &formats.lines[form].pattern;
        if !self.may_recur || text.len() > LONGEST_REMEMBERED {
            return pattern.find(text);
        }
        let line = self.line.unwrap_or_else(|| self.look_up(text));
        self.line = Some(line);
        let tried = &mut self.matches[line];
        if let Some((_, found)) = tried.iter().find(|(known, _)| *known == form) {
            return found.as_deref().copied();
        }
        let found = pattern.find(text);
        tried.push((form, found.map(Box::new)));
        found
    }

    fn look_up(&mut self, text: &[u8]) -> usize {
        self.key.clear();
        self.key.extend_from_slice(text);
        for start in memchr::memchr_iter(b'x', text)
            .filter(|&at| at > 0 && text[at - 1] == b'0')
            .map(|at| at + 1)
        {
            let digits = text[start..]
                .iter()
                .take_while(|byte| byte.is_ascii_hexdigit())
                .count();
            if digits >= ADDRESS_DIGITS {
                self.key[start..start + digits].fill(b'0');
            }
        }
        if let Some(&line) = self.lines.get(&self.key[..]) {
            return line;
        }
        if self.lines.len() >= MOST_REMEMBERED {
            self.lines.clear();
            self.matches.clear();
        }
        self.lines.insert(self.key[..].into(), self.matches.len());
        self.matches.push(Vec::new());
        self.matches.len() - 1
    }

    pub(super) fn frame(&mut self, formats: &Formats, found: &Found, text: &[u8]) -> Arc<Frame> {
        self.key.clear();
        for field in FRAME_FIELDS {
            self.key
                .extend_from_slice(found.bytes(field, text).unwrap_or_default());
            self.key.push(0);
        }
        if let Some(frame) = self.by_text.get(&self.key[..]) {
            return frame.clone();
        }
        let frame = self.extended(formats, &Frame::default(), found, text);
        remember(&mut self.by_text, &self.key, frame.clone());
        frame
    }

    pub(super) fn code(&mut self, text: &[u8]) -> Arc<String> {
        let text = &text[..text.len().min(LONGEST_REMEMBERED)];
        self.code.get(text).cloned().unwrap_or_else(|| {
            let code = Arc::new(String::from_utf8_lossy(text).into_owned());
            remember(&mut self.code, text, code.clone());
            code
        })
    }

    /// The frame with what a further line says of it.
    pub(super) fn extended(
        &mut self,
        formats: &Formats,
        frame: &Frame,
        found: &Found,
        text: &[u8],
    ) -> Arc<Frame> {
        let field = |field| {
            found
                .text(field, text)
                .map(str::trim)
                .filter(|text| !text.is_empty() && !PLACEHOLDERS.contains(text))
        };
        let module = field(Field::Module);
        // macOS repeats the module where it knows no symbol.
        let symbol = field(Field::Function)
            .filter(|&symbol| Some(symbol) != module || !found.has(Field::DecimalOffset));
        let distance = field(Field::Offset)
            .and_then(signed_hex)
            .or_else(|| found.number(Field::DecimalOffset, text));
        let offset = match (found.hex(Field::ModuleOffset, text), distance) {
            (Some(offset), _) => Some(Offset::Module(offset)),
            (None, Some(offset)) if symbol.is_some() => Some(Offset::Symbol(offset)),
            (None, offset) => offset
                .and_then(|offset| offset.try_into().ok())
                .map(Offset::Module),
        };
        let readable =
            |symbol: &str| demangle(symbol).unwrap_or_else(|| without_rust_hashes(symbol));
        let or_new = |known: &Option<String>, new: Option<&str>| {
            known.clone().or_else(|| new.map(str::to_owned))
        };
        let mut frame = Frame {
            function: frame.function.clone().or_else(|| symbol.map(readable)),
            symbol: or_new(&frame.symbol, symbol),
            module: or_new(&frame.module, module),
            offset: frame.offset.or(offset),
            file: or_new(&frame.file, field(Field::File)),
            file_line: frame
                .file_line
                .or(found.number(Field::Line, text))
                .filter(|&line| line > 0),
            kind: FrameKind::default(),
        };
        frame.file_line = frame.file_line.filter(|_| frame.file.is_some());
        let bare = frame.function.as_deref().map(bare_name);
        let rule = formats
            .frame_kinds
            .iter()
            .find(|rule| fits(rule, &frame, bare.as_deref()));
        frame.kind = rule.map(|rule| rule.kind).unwrap_or_default();
        if let Some(known) = self.frames.get(&frame) {
            return known.clone();
        }
        let frame = Arc::new(frame);
        self.frames.insert(frame.clone());
        frame
    }
}

fn remember<T>(memory: &mut FxHashMap<Box<[u8]>, T>, key: &[u8], value: T) {
    if memory.len() >= MOST_REMEMBERED {
        memory.clear();
    }
    memory.insert(key.into(), value);
}

fn signed_hex(text: &str) -> Option<i64> {
    let magnitude = i64::from_str_radix(
        text.trim_start_matches(['+', '-']).trim_start_matches("0x"),
        16,
    )
    .ok()?;
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

fn fits(rule: &FrameRule, frame: &Frame, bare: Option<&str>) -> bool {
    let matches = |pattern: &Option<Pattern>, text: Option<&str>| {
        pattern
            .as_ref()
            .zip(text)
            .is_some_and(|(pattern, text)| pattern.is_match(text.as_bytes()))
    };
    let module = frame
        .module
        .as_deref()
        .and_then(|module| module.rsplit('/').next());
    !(rule.only_nameless && bare.is_some())
        && (matches(&rule.functions, bare)
            || matches(&rule.modules, module)
            || matches(&rule.files, frame.file.as_deref()))
}
