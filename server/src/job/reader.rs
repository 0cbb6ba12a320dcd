//! The streaming reader.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::assemble::assemble;
use crate::failure::{Recogniser, Recognition};
use crate::format::{Field, Formats};
use crate::model::{Ending, Job, LogFile, Transcript};
use crate::survey::Alarms;
use crate::text::{FileId, LONGEST_LINE, Lines, Window};
use crate::writer::{ChannelKey, Discard, KnownHeads, Margins, Sink, Splitter};

/// Reads a job's files one after another, in chunks of any size.
#[derive(Clone)]
pub(crate) struct Reader {
    pub(super) formats: Arc<Formats>,
    pub(super) recogniser: Recogniser,
    files: Vec<LogFile>,
    pub(super) current: Option<(Lines, Splitter)>,
    /// For the next file.
    spare: Option<Splitter>,
    pub(super) margins: Margins,
    pub(super) alarms: Alarms,
    notices: Vec<String>,
    /// What is known apart from the lines.
    ending: Ending,
    usual: FxHashSet<u64>,
}

/// Cuts bytes into windows of lines, and does what needs no knowledge of their writers.
pub(crate) struct Cutter<'a> {
    formats: &'a Formats,
    lines: &'a mut Lines,
    margins: &'a mut Margins,
    alarms: &'a mut Alarms,
}

impl Cutter<'_> {
    /// `take` may swap the window for a used one.
    pub(crate) fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(&mut Window)) {
        self.lines.feed(bytes, |window| {
            prepare(self.formats, self.margins, window);
            self.alarms.keep_new(window);
            take(window);
        });
    }
}

/// The windows of a file up to its end, for which it takes no reader.
pub(crate) struct CutFile {
    lines: Lines,
    /// Never empty.
    windows: Vec<Window>,
}

impl CutFile {
    pub(crate) fn new(formats: &Formats, bytes: &[u8]) -> Self {
        Self::of_rest(formats, Lines::default(), &mut Margins::default(), bytes)
    }

    fn of_rest(formats: &Formats, mut lines: Lines, margins: &mut Margins, rest: &[u8]) -> Self {
        let mut windows = Vec::new();
        lines.feed(rest, |window| windows.push(std::mem::take(window)));
        windows.push(lines.finish());
        for window in &mut windows {
            prepare(formats, margins, window);
        }
        Self { lines, windows }
    }
}

fn prepare(formats: &Formats, margins: &mut Margins, window: &mut Window) {
    formats.triggers.mark(window);
    margins.take_off(formats, window);
}

fn read(
    splitter: &mut Splitter,
    window: &mut Window,
    is_last: bool,
    recognition: &mut Recognition<'_>,
) {
    recognition.keep_around_alarms(window);
    splitter.read(recognition.formats, window, is_last, recognition);
}

impl Reader {
    pub(crate) fn new(formats: Arc<Formats>) -> Self {
        Self {
            formats,
            recogniser: Recogniser::default(),
            files: Vec::new(),
            current: None,
            spare: None,
            margins: Margins::default(),
            alarms: Alarms::default(),
            notices: Vec::new(),
            ending: Ending::default(),
            usual: FxHashSet::default(),
        }
    }

    pub(crate) fn formats(&self) -> &Formats {
        &self.formats
    }

    /// How its lines start, for the reader of a like job.
    pub(crate) fn known_heads(&self) -> KnownHeads {
        let splitter = self
            .current
            .as_ref()
            .map(|it| &it.1)
            .or(self.spare.as_ref());
        splitter
            .map(Splitter::heads_of_any_file)
            .unwrap_or_default()
    }

    /// To be called before the first file.
    pub(crate) fn set_known_heads(&mut self, heads: KnownHeads) {
        self.spare = Some(Splitter::new(heads));
    }

    /// For a caller that knows how the job exited.
    pub(crate) fn set_exit_status(&mut self, status: i64) {
        self.ending.exit_status = Some(status);
    }

    /// The masker's hashes of the lines that good runs print too, which are then no guesses.
    pub(crate) fn set_usual_messages(&mut self, hashes: FxHashSet<u64>) {
        self.usual = hashes;
    }

    /// Reads a whole text, such as an issue's.
    pub(crate) fn read_text(formats: Arc<Formats>, text: &str) -> Job {
        let mut reader = Self::new(formats);
        reader.feed(text.as_bytes(), &mut Discard);
        reader.finish(&mut Discard)
    }

    /// Ends the file before, if any. The path can tell a rank, as `rank.3/stderr` does.
    pub(crate) fn begin_file(&mut self, path: &str, sink: &mut dyn Sink) {
        self.end_file(sink);
        let name = crate::text::unpacked_name(path).as_bytes();
        let mut patterns = self.formats.file_names.iter().filter(|_| !name.is_empty());
        let named = patterns
            .find_map(|pattern| pattern.find(name))
            .map(|found| ChannelKey {
                task: found.number(Field::Rank, name),
                local: found.number(Field::Local, name),
                ..ChannelKey::default()
            });
        self.recogniser
            .begin_file(FileId(self.files.len() as u32), named.unwrap_or_default());
        self.files.push(LogFile {
            path: path.to_owned(),
            lines: 0,
            transcript: None,
        });
        self.current = Some((Lines::default(), self.spare.take().unwrap_or_default()));
        self.margins = Margins::default();
    }

    /// Reads a whole file that is no log. Its name says nothing of who wrote a line.
    pub(crate) fn read_transcript(
        &mut self,
        path: &str,
        transcript: &Transcript,
        sink: &mut dyn Sink,
    ) {
        self.begin_file("", sink);
        self.feed(transcript.text.as_bytes(), sink);
        self.end_file(sink);
        if let Some(file) = self.files.last_mut() {
            (file.path, file.transcript) = (path.to_owned(), Some(transcript.clone()));
        }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8], sink: &mut dyn Sink) {
        let (mut cutter, read) = self.halves(sink);
        cutter.feed(bytes, read);
    }

    /// The two halves of `feed`, which can run side by side: each window goes from one to the other.
    pub(crate) fn halves<'a>(
        &'a mut self,
        sink: &'a mut dyn Sink,
    ) -> (Cutter<'a>, impl FnMut(&mut Window) + 'a) {
        if self.current.is_none() {
            self.begin_file("", sink);
        }
        let formats = &*self.formats;
        let (lines, splitter) = self.current.get_or_insert_default();
        let mut recognition = Recognition {
            formats,
            state: &mut self.recogniser,
            sink,
        };
        let read = move |window: &mut Window| read(splitter, window, false, &mut recognition);
        let cutter = Cutter {
            formats,
            lines,
            margins: &mut self.margins,
            alarms: &mut self.alarms,
        };
        (cutter, read)
    }

    /// The result as if the log ended here. Reading can go on.
    ///
    /// The sink takes the lines that were held back, which a later `feed` hands out again.
    pub(crate) fn snapshot(&self, sink: &mut dyn Sink) -> Job {
        self.clone().finish(sink)
    }

    pub(crate) fn finish(mut self, sink: &mut dyn Sink) -> Job {
        self.end_file(sink);
        assemble(
            &self.formats,
            self.recogniser.into_findings(&self.formats),
            &self.usual,
            Job {
                files: self.files,
                notices: self.notices,
                ending: self.ending,
                ..Job::default()
            },
        )
    }

    /// Reads a whole file that another thread has cut.
    pub(crate) fn read_cut_file(&mut self, path: &str, cut: CutFile, sink: &mut dyn Sink) {
        self.begin_file(path, sink);
        self.read_to_end(cut, sink);
    }

    pub(super) fn end_file(&mut self, sink: &mut dyn Sink) {
        if let Some((lines, _)) = &mut self.current {
            let rest =
                CutFile::of_rest(&self.formats, std::mem::take(lines), &mut self.margins, &[]);
            self.read_to_end(rest, sink);
        }
    }

    fn read_to_end(&mut self, CutFile { lines, mut windows }: CutFile, sink: &mut dyn Sink) {
        let (Some((_, mut splitter)), Some(file)) = (self.current.take(), self.files.last_mut())
        else {
            return;
        };
        let mut recognition = Recognition {
            formats: &self.formats,
            state: &mut self.recogniser,
            sink,
        };
        for (to_come, window) in (0..windows.len()).rev().zip(&mut windows) {
            self.alarms.keep_new(window);
            read(&mut splitter, window, to_come == 0, &mut recognition);
        }
        self.spare = Some(splitter.for_next_file());
        file.lines = lines.count();
        let findings = &mut self.recogniser.findings;
        (findings.cut_off).extend(lines.is_cut_off().then_some(findings.registry.file));
        let name = if file.path.is_empty() {
            "The log"
        } else {
            &file.path
        };
        if lines.is_binary() {
            self.ending.other_file = Some("a binary file".to_owned());
            self.notices
                .push(format!("{name} looks like a binary file, not a log."));
        } else if let Some(line) = lines.first_overlong {
            let limit = LONGEST_LINE >> 10;
            self.notices.push(format!("{name} has lines longer than {limit} KB (the first is line {line}): only their starts and ends were read."));
        }
        if let Some(line) = lines.first_hole.filter(|_| !lines.is_binary()) {
            self.notices.push(format!("{name} has a run of NUL bytes in line {line}: the file system has lost output there, or has not written it yet."));
        }
    }
}
