//! Decides whether two failures are one bug, and says why.

use super::Signature;
use super::call::{ENTRY, FULL, TELLING, file_stem};
use super::hints::{is_same_instruction, mentions, same_place};
use super::messages::{ALIKE, Overlap, overlap};
use super::rarity::Rarity;
use super::stacks::{Alignment, Top, align, align_callers};
use super::wording::{MPI_CALL, MPI_ERROR};
use crate::issues::Confidence;
use crate::issues::plain::one_line;

// Evidence is counted in rare names: a function or file that one issue alone has weighs 1.
/// What an equal line number or error code adds.
const DETAIL: f32 = 0.35;
/// Enough to be worth a look: one name, or two or three ordinary words.
const SUGGESTIVE: f32 = 0.75;
/// Enough to name a bug, where nothing speaks against it.
const IDENTIFYING: f32 = 1.3;
/// Enough to name a bug although its callers differ further out.
const OVERWHELMING: f32 = 2.2;
/// How many frames inlining may be supposed to have taken from the top of a stack.
const MOST_INLINED: usize = 3;
const MOST_SHOWN: usize = 4;

#[derive(Clone, Debug, Default)]
pub(super) struct Evidence {
    pub confidence: Option<Confidence>,
    pub score: f32,
    /// Something says that they are different bugs.
    pub conflicts: bool,
    /// The message alone would make it likely.
    pub is_by_message: bool,
    /// They are reached by different callers.
    pub forks: bool,
    /// Whether the line of the failure is the same, where both give one.
    pub same_line: Option<bool>,
    pub shared: Vec<String>,
    pub differs: Vec<String>,
}

/// "Here" in its phrases is `ours`, and "there" is `theirs`.
pub(super) fn weigh(ours: &Signature, theirs: &Signature, rarity: &Rarity<'_>) -> Evidence {
    let mut evidence = Evidence {
        same_line: same_line(ours, theirs),
        ..Evidence::default()
    };
    let is_same_assertion = evidence.weigh_facts(ours, theirs);
    let facts_conflict = evidence.conflicts;

    let words = overlap(ours, theirs, rarity);
    let by_message = evidence.weigh_messages(ours, theirs, &words, is_same_assertion, rarity);
    let whole = align(&ours.calls, &theirs.calls, rarity);
    let doubt = doubt_of_message(ours, theirs, &words, whole.as_ref());
    let by_message = match doubt.filter(|_| by_message == Some(Confidence::Likely)) {
        Some(doubt) => {
            evidence.differs.push(doubt.to_owned());
            Some(Confidence::Related)
        }
        None => by_message,
    };
    evidence.is_by_message = by_message == Some(Confidence::Likely);

    let callers = align_callers(&ours.calls, &theirs.calls, rarity);
    let by_stack = evidence.weigh_stacks(whole.as_ref(), callers.as_ref());
    evidence.confidence = by_message
        .max(by_stack)
        .or_else(|| evidence.weigh_hints(ours, theirs, rarity));

    let is_symptom = ours
        .messages
        .first()
        .is_some_and(|message| message.parts().is_symptom);
    // A symptom names a bug only together with the application's own frames.
    let in_application = callers.iter().chain(&whole).any(|stack| {
        stack
            .pairs
            .iter()
            .take(2)
            .any(|(call, _)| call.is_application)
    });
    let is_vague = is_symptom
        && !is_same_assertion
        && !(by_stack == Some(Confidence::Likely) && in_application);
    let forks_at_once = whole
        .as_ref()
        .is_some_and(|stack| stack.fork.is_some() && stack.above_fork < IDENTIFYING);
    // One helper throws for many reasons.
    let throws_another = shares_fact(ours, theirs, "exception") && !words.is_same;
    if throws_another && evidence.confidence == Some(Confidence::Likely) {
        evidence.differs.push("the exception's message".to_owned());
    }
    if evidence.conflicts
        || throws_another
        || is_vague
        || forks_at_once
        || ours.is_circumstantial
        || theirs.is_circumstantial
    {
        evidence.confidence = evidence.confidence.min(Some(Confidence::Related));
    }
    // With another signal, errno or message, only the very same place is worth a look.
    let says_another_thing = words.swap.is_some() && words.words.is_empty() && evidence.conflicts;
    let shares_a_path = whole
        .as_ref()
        .is_some_and(|stack| stack.shared >= IDENTIFYING);
    let is_another = facts_conflict || (says_another_thing && !shares_a_path);
    if is_another && !words.is_same && whole.is_none_or(|stack| stack.top != Top::Same) {
        evidence.confidence = None;
    }
    evidence.score *= if evidence.conflicts { 0.5 } else { 1.0 };
    evidence.score *= if theirs.is_circumstantial { 0.8 } else { 1.0 };
    evidence.score += evidence.line_bonus();
    evidence
}

impl Evidence {
    /// The better is the greater.
    pub(super) fn compare(&self, other: &Self) -> std::cmp::Ordering {
        let by_confidence = self.confidence.cmp(&other.confidence);
        by_confidence.then(self.score.total_cmp(&other.score))
    }

    fn conflict(&mut self, phrase: String) {
        self.conflicts = true;
        self.differs.push(phrase);
    }

    /// Compares signals, error codes, exception types and assertions. True for the same assertion.
    fn weigh_facts(&mut self, ours: &Signature, theirs: &Signature) -> bool {
        if let (Some(our), Some(their)) = (&ours.signal, &theirs.signal)
            && our != their
            && ![our, their]
                .iter()
                .any(|signal| matches!(signal.as_str(), "SIGKILL" | "SIGTERM"))
        {
            self.conflict(format!("{our} here, {their} there"));
        }
        let squeezed = |value: &str| value.replace([' ', '(', ')'], "");
        let mut labels: Vec<&str> = Vec::new();
        let mut is_same_assertion = false;
        for (label, our) in ours.facts() {
            let values = |signature: &'_ Signature| -> Vec<String> {
                signature
                    .facts()
                    .filter(|fact| fact.0 == *label)
                    .map(|fact| fact.1.clone())
                    .collect()
            };
            let their_values = values(theirs);
            let Some(their) = their_values.first().filter(|_| !labels.contains(label)) else {
                continue;
            };
            labels.push(label);
            let shown = |value: &str| {
                if value.parse::<i32>().is_ok() {
                    value.to_owned()
                } else {
                    format!("“{}”", one_line(value, 80))
                }
            };
            let common = values(ours).into_iter().find(|our| {
                their_values
                    .iter()
                    .any(|their| squeezed(our) == squeezed(their))
            });
            match common {
                Some(value) => {
                    // `assert(0)` stands in many places of one file.
                    is_same_assertion |=
                        *label == "assertion" && !matches!(value.as_str(), "0" | "false");
                    self.score += DETAIL;
                    self.shared.push(format!("{label} {}", shown(&value)));
                }
                None => self.conflict(format!(
                    "{label} {} here, {} there",
                    shown(our),
                    shown(their)
                )),
            }
        }
        is_same_assertion
    }

    fn line_bonus(&self) -> f32 {
        if self.same_line == Some(true) {
            DETAIL
        } else {
            0.0
        }
    }

    fn weigh_messages(
        &mut self,
        ours: &Signature,
        theirs: &Signature,
        words: &Overlap<'_>,
        is_same_assertion: bool,
        rarity: &Rarity<'_>,
    ) -> Option<Confidence> {
        self.score += words.shared.min(2.0 * OVERWHELMING) * words.similarity;
        let mut files = ours.places.iter().map(|(file, _)| file);
        let file = files.find(|our| theirs.places.iter().any(|(their, _)| their == *our));
        if let Some(file) = file.filter(|_| is_same_assertion) {
            self.score += IDENTIFYING;
            self.shared.push(format!("file {file}"));
            return Some(Confidence::Likely);
        }
        // Each MPI has its own words for it, and any program can misuse that call.
        if shares_fact(ours, theirs, MPI_ERROR) && shares_fact(ours, theirs, MPI_CALL) {
            self.score += IDENTIFYING;
            return Some(Confidence::Related);
        }
        if let Some((our, their)) = words
            .swap
            .filter(|_| !self.conflicts && !theirs.is_circumstantial)
        {
            self.conflict(if words.words.is_empty() {
                format!(
                    "the message, which there is “{}”",
                    one_line(&theirs.messages[0].text, 80)
                )
            } else {
                format!("“{}” here, “{}” there", our.text, their.text)
            });
        }

        let mut shown: Vec<String> = words.words.iter().map(|word| word.text.clone()).collect();
        let mut weight = words.shared + self.line_bonus();
        let is_counted = |file: &String| words.words.iter().any(|word| word.key == *file);
        if let Some(file) = file.filter(|file| words.similarity >= ALIKE && !is_counted(file)) {
            shown.push(file.clone());
            weight += rarity.of(file_stem(file));
            self.score += DETAIL;
        }
        if shown.is_empty() {
            return None;
        }
        self.shared.push(listed("word", shown));
        let has_same_code = ours.facts().any(|fact| {
            !matches!(fact.0, "assertion" | "exception")
                && theirs.facts().any(|other| other == fact)
        });
        weight += if has_same_code { DETAIL } else { 0.0 };
        // Words are cheaper than frames: programs borrow them from each other.
        match weight {
            ..SUGGESTIVE => None,
            _ if weight < IDENTIFYING + DETAIL => {
                (words.is_same || words.is_contained).then_some(Confidence::Related)
            }
            _ if words.is_same && !words.both_say_more => Some(Confidence::Likely),
            _ => Some(Confidence::Related),
        }
    }

    /// Where one program fails inside an MPI call, the place of that call decides.
    fn weigh_stacks(
        &mut self,
        whole: Option<&Alignment<'_>>,
        callers: Option<&Alignment<'_>>,
    ) -> Option<Confidence> {
        let whole = whole?;
        self.score += whole.score * whole.similarity;
        let Some(callers) = callers else {
            return self.weigh_stack(whole);
        };
        self.score += 2.0 * callers.score * callers.similarity;
        let mut inside = Self::default();
        let by_whole = inside.weigh_stack(whole).min(Some(Confidence::Related));
        self.weigh_stack(callers).max(by_whole)
    }

    fn weigh_stack(&mut self, stack: &Alignment<'_>) -> Option<Confidence> {
        self.describe(stack);
        let is_elsewhere = is_elsewhere_in_one_build(stack);
        if let Some((call, _)) = stack.pairs.first().filter(|_| is_elsewhere) {
            self.differs.push(format!("another place in {}", call.name));
        }
        let needed = if stack.fork.is_some() {
            OVERWHELMING
        } else if stack.is_whole {
            // A function that the program's entry calls has no caller to share.
            FULL
        } else {
            IDENTIFYING - self.line_bonus()
        };
        let (ours, theirs) = (stack.above.0.len(), stack.above.1.len());
        let is_related = match stack.top {
            Top::Same if !is_elsewhere && stack.above_fork >= needed => {
                return Some(Confidence::Likely);
            }
            Top::Same if stack.is_whole => stack.shared >= TELLING,
            Top::Same => stack.shared >= SUGGESTIVE,
            Top::Hidden if stack.shared >= OVERWHELMING => stack.similarity >= 0.25,
            Top::Hidden => {
                ours.max(theirs) <= MOST_INLINED
                    && stack.shared >= SUGGESTIVE
                    && stack.similarity >= 0.3
            }
            Top::Different => {
                ours.min(theirs) <= 2
                    && stack.shared >= IDENTIFYING + DETAIL
                    && stack.similarity >= 0.4
            }
        };
        is_related.then_some(Confidence::Related)
    }

    fn describe(&mut self, stack: &Alignment<'_>) {
        let shared = stack
            .pairs
            .iter()
            .filter(|(call, _)| call.prior >= ENTRY || !call.is_named());
        if stack.shared > 0.0 {
            self.shared.push(listed(
                "frame",
                shared.map(|(call, _)| call.label()).collect(),
            ));
        }
        match (stack.above.0.first(), stack.above.1.first()) {
            (Some(our), Some(their)) if stack.top == Top::Different => {
                self.conflict(format!(
                    "fails in {} here, in {} there",
                    our.name, their.name
                ));
            }
            _ if stack.shared == 0.0 => {}
            (Some(our), _) => self
                .differs
                .push(format!("{} is on the stack only here", our.name)),
            (_, Some(their)) => self
                .differs
                .push(format!("{} is on the stack only there", their.name)),
            _ if stack.top == Top::Hidden => self
                .differs
                .push("the innermost frame has no name to compare".to_owned()),
            _ => {}
        }
        if let Some((our, their)) = stack.fork {
            self.forks = true;
            self.differs.push(format!(
                "called from {} here, from {} there",
                our.name, their.name
            ));
        }
    }

    fn weigh_hints(
        &mut self,
        ours: &Signature,
        theirs: &Signature,
        rarity: &Rarity<'_>,
    ) -> Option<Confidence> {
        let (named, weight) = mentions(ours, theirs, rarity);
        if weight >= SUGGESTIVE {
            self.score += weight;
            self.shared.push(format!(
                "{}, in a message and on a stack",
                listed("name", named)
            ));
        } else if let Some(place) = same_place(&ours.calls, &theirs.calls) {
            self.score += SUGGESTIVE;
            self.shared.push(format!("the place {place}"));
        } else if is_same_instruction(&ours.calls, &theirs.calls) {
            self.score += SUGGESTIVE;
            self.shared
                .push("the innermost frame's offset in its page".to_owned());
        } else {
            return None;
        }
        Some(Confidence::Related)
    }
}

fn shares_fact(ours: &Signature, theirs: &Signature, label: &str) -> bool {
    let mut facts = ours.facts().filter(|fact| fact.0 == label);
    facts.any(|our| theirs.facts().any(|their| our == their))
}

/// Why a shared message does not name the bug.
fn doubt_of_message(
    ours: &Signature,
    theirs: &Signature,
    words: &Overlap<'_>,
    stack: Option<&Alignment<'_>>,
) -> Option<&'static str> {
    let main = ours.messages.first()?;
    let pairs = stack.iter().flat_map(|stack| &stack.pairs);
    let shared_frames = pairs.filter(|(call, _)| !call.is_main()).count();
    // The innermost frame is the allocator's, whoever did the damage.
    if main.parts().is_detection && !words.lacks_our_main && shared_frames < 2 {
        return Some("no shared caller shows that the same code damaged the memory");
    }
    let asserted = main.asserted()?;
    if words.lacks_our_main && theirs.messages.iter().all(|it| it.asserted().is_none()) {
        return Some("an assertion fails only here");
    }
    // Many programs have a file of that name that asserts `ok`, each in its macro's words.
    let is_plain = asserted.chars().all(|c| c.is_ascii_lowercase() || c == '!');
    (is_plain && shared_frames == 0 && !theirs.messages.contains(main))
        .then_some("the assertion is a common one, and nothing shows the same function")
}

/// Equal return addresses in the callers show one build, in which another offset is another statement.
fn is_elsewhere_in_one_build(stack: &Alignment<'_>) -> bool {
    let Some(((our, their), callers)) = stack.pairs.split_first() else {
        return false;
    };
    let pages = callers
        .iter()
        .filter_map(|(our, their)| our.page_offset.zip(their.page_offset));
    let mut offsets = callers
        .iter()
        .filter_map(|(our, their)| our.offset.zip(their.offset));
    let is_one_build = pages.clone().count() >= 2 && pages.clone().all(|(our, their)| our == their);
    // Linked with another MPI, the same code lies elsewhere.
    let is_same_code = offsets.next().is_some_and(|(our, their)| our == their);
    (is_one_build || is_same_code)
        && our
            .offset
            .zip(their.offset)
            .is_some_and(|(our, their)| our != their)
}

fn site(signature: &Signature) -> Option<(&str, u32)> {
    let of_call = || {
        signature
            .calls
            .first()
            .and_then(|call| call.file.as_deref().zip(call.line))
    };
    signature
        .places
        .first()
        .map(|(file, line)| (file.as_str(), *line))
        .or_else(of_call)
}

fn same_line(ours: &Signature, theirs: &Signature) -> Option<bool> {
    let (our, their) = (site(ours)?, site(theirs)?);
    (our.0 == their.0).then_some(our.1 == their.1)
}

/// Like `frames a, b, c, d and 2 more`.
fn listed(noun: &str, names: Vec<String>) -> String {
    match names.len() {
        1 => format!("{noun} {}", names[0]),
        count if count > MOST_SHOWN + 1 => format!(
            "{noun}s {} and {} more",
            names[..MOST_SHOWN].join(", "),
            count - MOST_SHOWN
        ),
        _ => format!("{noun}s {}", names.join(", ")),
    }
}
