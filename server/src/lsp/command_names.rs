//! The names of the commands.

use std::fmt;

use tower_lsp::jsonrpc::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    Summary,
    ByRank,
    ShowInLog,
    ShowStatement,
    FirstCause,
    NextFailure,
    PreviousFailure,
    Status,
    Ranks,
    OtherRanks,
    Stack,
    Compare,
    Marks,
    Jobs,
    SaveIssue,
    DraftReport,
    SyncIssues,
    SearchIssues,
}

pub(super) const NAMES: [(Name, &str); 18] = [
    (Name::Summary, "ranklens.summary"),
    (Name::ByRank, "ranklens.byRank"),
    (Name::ShowInLog, "ranklens.showInLog"),
    (Name::ShowStatement, "ranklens.showStatement"),
    (Name::FirstCause, "ranklens.firstCause"),
    (Name::NextFailure, "ranklens.nextFailure"),
    (Name::PreviousFailure, "ranklens.previousFailure"),
    (Name::Status, "ranklens.status"),
    (Name::Ranks, "ranklens.ranks"),
    (Name::OtherRanks, "ranklens.otherRanks"),
    (Name::Stack, "ranklens.stack"),
    (Name::Compare, "ranklens.compare"),
    (Name::Marks, "ranklens.marks"),
    (Name::Jobs, "ranklens.jobs"),
    (Name::SaveIssue, "ranklens.saveIssue"),
    (Name::DraftReport, "ranklens.draftReport"),
    (Name::SyncIssues, "ranklens.syncIssues"),
    (Name::SearchIssues, "ranklens.searchIssues"),
];

impl Name {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let known = NAMES.iter().find(|(_, known)| *known == text);
        let unknown = || Error::invalid_params(format!("there is no command {text}"));
        known.map(|&(name, _)| name).ok_or_else(unknown)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut known = NAMES.iter().filter(|(name, _)| name == self);
        known.try_for_each(|(_, text)| f.write_str(text))
    }
}
