//! The streaming reader.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::assemble::assemble;
use crate::failure::{Recogniser, Session};
use crate::format::{Field, Formats};
use crate::model::{Ending, Job, LogFile, Transcript};
use crate::survey::Alarms;
use crate::text::{FileId, LONGEST_LINE, Lines, Window};
use crate::writer::{ChannelKey, Discard, Margins, Sink, Splitter};

/// Reads a job's files one after another, in chunks of any size.
#[derive(Clone)]
pub(crate) struct Reader {
    formats: Arc<Formats>,
    pub(super) recogniser: Recogniser,
    files: Vec<LogFile>,
    pub(super) current: Option<(Lines, Splitter)>,
    margins: Margins,
    alarms: Alarms,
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
            prepare(self.formats, self.margins, self.alarms, window);
            take(window);
        });
    }
}

fn prepare(formats: &Formats, margins: &mut Margins, alarms: &mut Alarms, window: &mut Window) {
    formats.triggers.mark(window);
    margins.take_off(formats, window);
    alarms.keep_new(window);
}

fn read(splitter: &mut Splitter, window: &mut Window, is_last: bool, session: &mut Session<'_>) {
    let journal = &mut session.state.findings.registry.journal;
    for &index in &window.alarms {
        journal.keep_around(window.lines[index].number);
    }
    splitter.read(session.formats, window, is_last, session);
}

impl Reader {
    pub(crate) fn new(formats: Arc<Formats>) -> Self {
        Self {
            formats,
            recogniser: Recogniser::default(),
            files: Vec::new(),
            current: None,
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
        (self.current, self.margins) = (Some(Default::default()), Margins::default());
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
        let mut session = Session {
            formats,
            state: &mut self.recogniser,
            sink,
        };
        let read = move |window: &mut Window| read(splitter, window, false, &mut session);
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

    pub(super) fn end_file(&mut self, sink: &mut dyn Sink) {
        let (Some((mut lines, mut splitter)), Some(file)) =
            (self.current.take(), self.files.last_mut())
        else {
            return;
        };
        let mut session = Session {
            formats: &self.formats,
            state: &mut self.recogniser,
            sink,
        };
        let mut last = lines.finish();
        prepare(
            &self.formats,
            &mut self.margins,
            &mut self.alarms,
            &mut last,
        );
        read(&mut splitter, &mut last, true, &mut session);
        file.lines = lines.count();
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
    }
}
