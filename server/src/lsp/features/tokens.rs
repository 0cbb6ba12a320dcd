//! Semantic tokens, for what no grammar can know.

use std::ops::Range;

use lsp_types::{SemanticToken, SemanticTokenType, SemanticTokens, SemanticTokensLegend};

use super::quotes;
use super::words::cause_label;
use crate::format::FrameKind;
use crate::lsp::page::{Page, failure_of};
use crate::model::Role;
use crate::view::{Style, Subject};

const MOST_TOKENS: usize = 100_000;

/// In the order of the legend.
#[derive(Clone, Copy)]
enum Token {
    FirstCause,
    Failure,
    Consequence,
    ApplicationFrame,
    RuntimeFrame,
}

pub(in crate::lsp) fn legend() -> SemanticTokensLegend {
    let names = [
        "firstCause",
        "failure",
        "consequence",
        "applicationFrame",
        "runtimeFrame",
    ];
    SemanticTokensLegend {
        token_types: names.map(SemanticTokenType::new).into(),
        token_modifiers: Vec::new(),
    }
}

pub(in crate::lsp) fn all(page: &Page) -> SemanticTokens {
    // At most one token on a line, so that none overlap.
    let on_line = |line| {
        let subjects = page.subjects(line);
        let (bytes, token) = subjects.iter().find_map(|it| token(page, line, it))?;
        Some((page.buffer.range(line, bytes), token))
    };
    let tokens = (0..page.buffer.lines()).filter_map(on_line);
    let tokens = tokens.filter(|(range, _)| range.start < range.end);
    let mut previous = 0;
    let encode = |(range, token): (lsp_types::Range, Token)| SemanticToken {
        delta_line: range.start.line - std::mem::replace(&mut previous, range.start.line),
        delta_start: range.start.character,
        length: range.end.character - range.start.character,
        token_type: token as u32,
        token_modifiers_bitset: 0,
    };
    SemanticTokens {
        result_id: None,
        data: tokens.take(MOST_TOKENS).map(encode).collect(),
    }
}

fn token(page: &Page, line: u32, subject: &Subject) -> Option<(Range<usize>, Token)> {
    let job = page.job();
    let text = page.buffer.text(line);
    let find = |wanted: &str| text.find(wanted).map(|start| start..start + wanted.len());
    if let Subject::Frame { stack, frame } = *subject {
        let frame = &job.stacks[stack].frames[frame].frame;
        let is_own = frame.kind == FrameKind::Application;
        if page.is_summary() {
            let styles = &page.view_line(line)?.styles;
            let is_row = text.trim_start().starts_with('#');
            return match styles.iter().find(|(_, style)| *style == Style::Function) {
                Some((bytes, _)) => Some((bytes.clone(), Token::ApplicationFrame)),
                None if is_row => Some((styles.first()?.0.start..text.len(), Token::RuntimeFrame)),
                None => None,
            };
        }
        let names = [&frame.symbol, &frame.function, &frame.module, &frame.file];
        let mut names = names.into_iter().flatten();
        if is_own {
            // The function's name can be part of the module's, which mostly comes before it.
            let last = |name: &String| text.rfind(name).map(|start| start..start + name.len());
            let after_module = frame.file.is_none();
            let bytes = names.find_map(|name| if after_module { last(name) } else { find(name) });
            return Some((bytes?, Token::ApplicationFrame));
        }
        let start = names.filter_map(|name| text.find(name)).min()?;
        return Some((start..text.len(), Token::RuntimeFrame));
    }

    let failure = &job.failures[failure_of(job, subject)?];
    let token = match (cause_label(job, failure.group), failure.role) {
        (Some(_), _) => Token::FirstCause,
        (None, Role::Consequence) => Token::Consequence,
        (None, _) => Token::Failure,
    };
    let title = find(&job.groups[failure.group].title).filter(|_| page.is_mended());
    let mut messages = failure.messages.iter();
    let words = || messages.find_map(|it| quotes::of_message(page, line, failure, it));
    Some((title.or_else(words)?, token))
}
