//! What a failure gives a search to go on: its words, and the projects whose code it shows.

use super::words::{Names, is_identifier, phrases};
use crate::failure::{assertion, bare_name};
use crate::format::FrameKind;
use crate::issues::tracker::{program_in, upstream_named, upstream_of};
use crate::issues::{Excerpt, Symbols};
use crate::mask::tokens;
use crate::model::{Failure, Frame, Job, Message};

/// Frames further out belong to whoever called the code that failed.
const MOST_FRAMES: usize = 12;
/// A message of fewer words is sent with a function.
const ENOUGH_WORDS: usize = 5;

#[derive(Default)]
pub(super) struct Terms {
    phrases: Vec<String>,
    /// An assertion names its own code, which may be private.
    is_assertion: bool,
    /// The project that worded the message.
    author: Option<&'static str>,
    /// The project that the program itself comes from.
    program: Option<&'static str>,
    /// Innermost first.
    calls: Vec<Call>,
}

struct Call {
    function: Option<String>,
    project: Option<&'static str>,
}

impl Terms {
    pub(super) fn of(job: &Job, group: usize, symbols: Symbols<'_>, excerpt: &Excerpt) -> Self {
        let Some(group) = job.groups.get(group) else {
            return Self::default();
        };
        let failure = group.failures.first().map(|&it| &job.failures[it]);
        let messages = failure.iter().flat_map(|it| &it.messages);
        let message = failure.and_then(message_of);
        let mut texts: Vec<_> = messages.map(|it| it.text.as_str()).collect();
        if let Some(failure) = failure {
            texts.extend(excerpt.around(failure).into_values());
            texts.extend(excerpt.openings(failure));
        }
        let program = texts.iter().find_map(|text| program_in(text));

        let mut names = private_names(job);
        texts.iter().for_each(|text| names.learn_from_paths(text));
        let mut calls = Vec::new();
        for &index in group.stacks.iter().take(1) {
            let stack = &job.stacks[index];
            for at in stack.relevant.clone().take(MOST_FRAMES) {
                let frame = &stack.frames[at].frame;
                let paths = frame.file.iter().chain(&frame.module);
                paths.for_each(|path| names.learn_from_paths(path));
                let known = || symbols(index, at).into_iter().next();
                if !frame.is_in_c_library() {
                    let function = frame.function.clone().or_else(known);
                    calls.push(Call::of(frame, function.as_deref(), program));
                }
            }
        }
        let positions = job.positions.iter();
        let own = positions.filter(|it| group.failures.first() == Some(&it.failure));
        let printed: Vec<_> = own
            .filter_map(|it| telling(it.function.as_ref()?))
            .collect();
        names.functions = (calls.iter().filter_map(|it| it.function.clone()))
            .chain(printed.iter().cloned())
            .collect();
        let is_assertion = message.is_some_and(|it| assertion(&it.text).is_some());
        let mut phrases = message.map_or(Vec::new(), |it| phrases(&it.text, &names));
        // Each runtime words a bad access in its own way, so only its place finds the other reports.
        let is_crash = failure.is_some_and(|it| matches!(it.signal, Some("SIGSEGV" | "SIGBUS")));
        if is_crash && calls.iter().any(|it| it.function.is_some()) {
            phrases.clear();
        }
        // An assertion prints its function even where there is no stack.
        let function = printed.into_iter().next().filter(|_| is_assertion);
        let author = (message.and_then(author_of)).or_else(|| upstream_of(function.as_deref()));
        let function = function.filter(|it| !phrases.contains(it));
        phrases.splice(..0, function);
        Self {
            phrases,
            is_assertion,
            author,
            program,
            calls,
        }
    }

    /// The public project that worded the message or whose code failed, or else that of the program.
    pub(super) fn failing_project(&self) -> Option<&'static str> {
        let innermost = self.calls.iter().take(2).find_map(|call| call.project);
        self.author.or(innermost).or(self.program)
    }

    /// The public projects that the failure shows, the nearest to it first. One can recur.
    pub(super) fn projects(&self) -> impl Iterator<Item = &'static str> {
        let mut in_stack = self.calls.iter().filter_map(|call| call.project);
        let nearest = [self.author, in_stack.next(), self.program];
        nearest.into_iter().flatten().chain(in_stack)
    }

    /// For the tracker of a public project, which is told no names from other code, or else for
    /// one of the user's own.
    pub(super) fn query(&self, project: Option<&str>) -> Option<String> {
        let innermost = self.calls.first().and_then(|call| call.project);
        let is_its_own = [self.author, self.program, innermost].contains(&project);
        let mut terms = self.phrases.clone();
        if self.is_assertion && project.is_some() && !is_its_own {
            terms.clear();
        }
        let calls = self.calls.iter();
        let calls = calls.filter(|call| project.is_none() || call.project == project);
        let most = match (terms.is_empty(), self.author) {
            (true, _) => 2,
            (false, None) => 1,
            // A library's message outlives the names of its functions.
            (false, Some(_)) => 0,
        };
        for function in calls.filter_map(|call| call.function.as_ref()).take(most) {
            let words = terms.iter().flat_map(|term| term.split(' '));
            let words = words.filter(|word| word.len() > 2);
            if words.clone().count() >= ENOUGH_WORDS || words.clone().any(is_identifier) {
                break;
            }
            if !terms.contains(function) {
                terms.push(function.clone());
            }
        }
        let quoted: Vec<_> = terms.iter().map(|term| format!("\"{term}\"")).collect();
        (!quoted.is_empty()).then(|| quoted.join(" "))
    }
}

impl Call {
    fn of(frame: &Frame, function: Option<&str>, program: Option<&'static str>) -> Self {
        let package = frame.file.as_deref().and_then(|file| {
            let (_, below) = file.rsplit_once("-packages/")?;
            below.split('/').next()
        });
        let executable = frame.module.as_deref().and_then(|module| {
            let name = module.rsplit('/').next()?;
            name.split(['.', '_']).next()
        });
        let project = package.or(executable).and_then(upstream_named);
        let is_program = frame.kind == FrameKind::Application && package.is_none();
        Self {
            function: function.and_then(telling),
            project: project
                .or_else(|| upstream_of(frame.library().into_iter().chain(function)))
                .or(program.filter(|_| is_program)),
        }
    }
}

/// A time-out or a lost peer is generic and still worth its words. A signal, a kill or an abort is not.
fn message_of(failure: &Failure) -> Option<&Message> {
    let is_worded = |message: &&Message| {
        let is_abort = message.text.to_ascii_lowercase().contains("abort");
        failure.signal.is_none() && !failure.hearsay && !is_abort
    };
    // A message without words of its own holds its title, which no report would quote.
    let printed = |message: &&Message| *message.text != *message.title;
    let mut messages = failure.messages.iter().filter(printed);
    let own = messages.find(|it| !it.generic);
    own.or(failure.messages.first().filter(printed).filter(is_worded))
}

/// A function's name without its scope, unless every program or sanitizer has it.
fn telling(function: &str) -> Option<String> {
    let name = bare_name(function);
    let name = name.rsplit("::").next()?;
    let is_telling = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.trim_matches('_').eq_ignore_ascii_case("main")
        && !name.starts_with("__interceptor_")
        && name.len() > 2;
    is_telling.then(|| name.to_owned())
}

/// By its wording, the form that recognised it, or else the names from code that it holds.
fn author_of(message: &Message) -> Option<&'static str> {
    let text = &message.text;
    let words = tokens(text.as_bytes()).map(|it| &text[it.start..it.end()]);
    let by_form = message.form.split('-').next().and_then(upstream_named);
    (program_in(text).or(by_form)).or_else(|| upstream_of(words.filter(|word| is_identifier(word))))
}

fn private_names(job: &Job) -> Names {
    let mut names = Names::default();
    let hosts = job.owners.iter().filter_map(|owner| owner.host.as_deref());
    let short_hosts = hosts.filter_map(|host| host.split('.').next());
    short_hosts.for_each(|host| names.keep_private(host));
    let user = std::env::var("USER").ok();
    // That is everyone's name in a container, and a word of many messages.
    if let Some(user) = user.filter(|user| user != "root") {
        names.keep_private(&user);
    }
    names
}
