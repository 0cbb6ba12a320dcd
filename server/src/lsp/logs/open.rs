//! The versions of a log that is open in the editor.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use lsp_types::Url;
use tower_lsp::jsonrpc::{Error, Result};

use super::analysis::{Analysis, Origin};
use super::lag::Lag;
use super::writers::Writers;
use crate::format::Formats;
use crate::job::Reader;
use crate::lsp::buffer::Buffer;
use crate::lsp::key::Key;
use crate::lsp::workers::{Lane, Workers};
use crate::lsp::workspace::Workspace;
use crate::report::Context;

/// More than this many bytes are not read for a version that an edit has already replaced.
const MOST_FOR_AN_OLD_VERSION: usize = 1 << 20;

/// One version of an open log. It is read when somebody first needs that.
pub(in crate::lsp) struct Revision {
    pub uri: Url,
    pub version: i32,
    pub buffer: Buffer,
    pub lag: Arc<Lag>,
    replaced: AtomicBool,
    analysis: OnceLock<Arc<Analysis>>,
    /// Shared by all versions, which it makes take turns.
    checkpoint: Arc<tokio::sync::Mutex<Option<Checkpoint>>>,
}

/// The reader as it stood before the last line, which may be only half written.
struct Checkpoint {
    formats: Arc<Formats>,
    buffer: Buffer,
    fed: usize,
    reader: Reader,
    writers: Writers,
}

impl Revision {
    /// Takes over from the version before, if any.
    pub(in crate::lsp) fn new(
        uri: Url,
        version: i32,
        buffer: Buffer,
        lag: Arc<Lag>,
        before: Option<&Revision>,
    ) -> Arc<Self> {
        before.inspect(|before| before.retire());
        Arc::new(Self {
            uri,
            version,
            buffer,
            lag,
            replaced: AtomicBool::new(false),
            analysis: OnceLock::new(),
            checkpoint: before.map(|it| it.checkpoint.clone()).unwrap_or_default(),
        })
    }

    pub(in crate::lsp) fn retire(&self) {
        self.replaced.store(true, Relaxed);
    }

    pub(in crate::lsp) fn is_current(&self) -> bool {
        !self.replaced.load(Relaxed)
    }

    /// Whether it was read with other settings than these.
    pub(in crate::lsp) fn predates(&self, context: &Arc<Context>) -> bool {
        let analysis = self.analysis.get();
        analysis.is_some_and(|analysis| !Arc::ptr_eq(&analysis.context, context))
    }

    pub(in crate::lsp) async fn analysis(
        self: &Arc<Self>,
        workers: &Workers,
        workspace: &Arc<Workspace>,
    ) -> Result<Arc<Analysis>> {
        if let Some(analysis) = self.analysis.get() {
            return Ok(analysis.clone());
        }
        let mut checkpoint = self.checkpoint.clone().lock_owned().await;
        if let Some(analysis) = self.analysis.get() {
            return Ok(analysis.clone());
        }
        let (revision, workspace) = (self.clone(), workspace.clone());
        let read = move || {
            let title = format!("Reading {}", Key::of(&revision.uri).name());
            let _progress = workspace.show_progress(title);
            let analysis = revision.read(&mut checkpoint, workspace.context())?;
            Ok(revision.analysis.get_or_init(|| Arc::new(analysis)).clone())
        };
        workers.run(Lane::Reading, read).await?
    }

    fn read(&self, kept: &mut Option<Checkpoint>, context: Arc<Context>) -> Result<Analysis> {
        let last_line = self.buffer.last_line_start();
        let resumes = |checkpoint: &&Checkpoint| {
            Arc::ptr_eq(&checkpoint.formats, &context.formats)
                && self.buffer.starts_like(&checkpoint.buffer, checkpoint.fed)
        };
        let fed = kept.as_ref().filter(resumes).map(|it| it.fed);
        if !self.is_current() && self.buffer.len() - fed.unwrap_or(0) > MOST_FOR_AN_OLD_VERSION {
            return Err(Error::content_modified());
        }
        // Taken out, so that a panic leaves no half-fed reader behind.
        let resumed = kept.take().filter(|_| fed.is_some());
        let mut checkpoint = resumed.unwrap_or_else(|| self.start(&context.formats));
        let Checkpoint {
            reader, writers, ..
        } = &mut checkpoint;
        let fed = fed.unwrap_or(0);
        let stable = last_line.max(fed);
        self.buffer
            .feed(fed..stable, |bytes| reader.feed(bytes, writers));

        let (mut reader, mut writers) = (reader.clone(), writers.clone());
        let rest = stable..self.buffer.len();
        self.buffer
            .feed(rest, |bytes| reader.feed(bytes, &mut writers));
        let job = reader.finish(&mut writers);

        (checkpoint.buffer, checkpoint.fed) = (self.buffer.clone(), stable);
        *kept = Some(checkpoint);
        let origin = Origin::Editor {
            uri: self.uri.clone(),
            buffer: self.buffer.clone(),
        };
        Ok(Analysis::new(job, context, origin, writers.sorted()))
    }

    fn start(&self, formats: &Arc<Formats>) -> Checkpoint {
        let (mut reader, mut writers) = (Reader::new(formats.clone()), Writers::default());
        reader.begin_file(&Key::of(&self.uri).to_string(), &mut writers);
        Checkpoint {
            formats: formats.clone(),
            buffer: self.buffer.clone(),
            fed: 0,
            reader,
            writers,
        }
    }
}
