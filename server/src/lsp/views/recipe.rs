//! The kinds of view: how each is named and made.

use std::io;
use std::sync::Arc;

use crate::lsp::buffer::Buffer;
use crate::lsp::editor::Editor;
use crate::lsp::logs::Analysis;
use crate::lsp::progress::Task;
use crate::lsp::workspace::Workspace;
use crate::model::RankSet;
use crate::report::Report;
use crate::text::Place;
use crate::view::{self, Selection, View};

const LONGEST_SET_IN_A_NAME: usize = 40;

#[derive(Clone)]
pub(in crate::lsp) enum Recipe {
    Summary,
    ByRank {
        ranks: Option<RankSet>,
        merge: bool,
    },
    Excerpt(Place),
    /// A view that is already made and does not follow its logs, and the name of its kind.
    Once(&'static str, Arc<View>),
}

/// One text of a view, with everything that its lines refer to.
pub(in crate::lsp) struct Rendition {
    pub view: Arc<View>,
    pub buffer: Buffer,
    pub analysis: Arc<Analysis>,
    /// Where the text tells of sources and known issues.
    report: Option<Arc<Report>>,
}

impl Recipe {
    /// The end of the file's name, which differs for each recipe.
    pub(super) fn suffix(&self) -> String {
        let kind = match self {
            Self::Summary => "summary".to_owned(),
            Self::ByRank { ranks, merge } => {
                let ranks = ranks.as_ref().map_or("by-rank".to_owned(), ranks_in_a_name);
                ranks + if *merge { ".merged" } else { "" }
            }
            Self::Once(kind, _) => (*kind).to_owned(),
            Self::Excerpt(Place { file, line }) => match file.0 {
                0 => format!("line-{line}"),
                file => format!("file-{}.line-{line}", file + 1),
            },
        };
        format!("{kind}.ranklens")
    }

    /// Also returns the line on which to open it.
    pub(in crate::lsp) fn render(
        &self,
        workspace: &Workspace,
        editor: &Editor,
        analysis: &Arc<Analysis>,
        task: &Arc<Task>,
    ) -> io::Result<(Rendition, u32)> {
        let job = &analysis.job;
        let mut open = |file| analysis.open(file, task);
        let mut report = None;
        let (view, focus) = match self {
            Self::Summary => {
                task.step("Looking up sources and known issues", 0);
                let report = report.insert(analysis.report(workspace.knowledge()));
                (
                    view::summary_in_editor(report, &editor.options.folder_settings),
                    0,
                )
            }
            Self::ByRank { ranks, merge } => {
                let (ranks, merge) = (ranks.clone(), *merge);
                let (formats, selection) = (&analysis.context.formats, Selection { ranks, merge });
                (view::by_rank(job, formats, &selection, &mut open)?, 0)
            }
            Self::Once(_, view) => (View::clone(view), 0),
            Self::Excerpt(place) => view::excerpt(job, *place, &mut open)?,
        };
        let rendition = Rendition {
            buffer: Buffer::new(&view.text(), editor.encoding),
            view: Arc::new(view),
            analysis: analysis.clone(),
            report,
        };
        Ok((rendition, focus as u32))
    }
}

impl Rendition {
    pub(in crate::lsp) fn is_current(
        &self,
        workspace: &Workspace,
        analysis: &Arc<Analysis>,
    ) -> bool {
        let is_latest =
            |report: &Arc<Report>| Arc::ptr_eq(report, &analysis.report(workspace.knowledge()));
        Arc::ptr_eq(&self.analysis, analysis) && self.report.as_ref().is_none_or(is_latest)
    }
}

fn ranks_in_a_name(ranks: &RankSet) -> String {
    let set = ranks.to_string();
    if set.len() <= LONGEST_SET_IN_A_NAME {
        return format!("ranks-{set}");
    }
    let digest = crc32fast::hash(set.as_bytes());
    format!("ranks-{}~{digest:08x}", &set[..LONGEST_SET_IN_A_NAME])
}
