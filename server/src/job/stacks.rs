//! Turns printed stacks innermost first, and finds the frames that matter.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::likeness::page_offset;
use crate::failure::{PrintedStack, below_handler};
use crate::format::{Addresses, FrameKind, Order, StackForm};
use crate::model::{Owner, Stack, StackFrame};

/// Reporting machinery lies within so many frames of the top.
const MACHINERY_DEPTH: usize = 24;
/// So many of them can be the application's own signal handler.
const HANDLER_FRAMES: usize = 3;

/// Each frame, and the offset in its page where nothing else places it.
type ShapeKey = Vec<(usize, Option<u64>)>;

/// Numbers the distinct lists of frames.
#[derive(Default)]
pub(super) struct Shapes {
    known: FxHashMap<ShapeKey, (usize, Range<usize>)>,
    key: ShapeKey,
}

impl Shapes {
    pub(super) fn stack(&mut self, form: &StackForm, printed: PrintedStack, owner: Owner) -> Stack {
        let (mut frames, mut code) = (printed.frames, printed.code);
        if !code.is_empty() {
            code.resize(frames.len(), None);
        }
        if form.spec.order == Order::OutermostFirst
            || (form.spec.order == Order::ByNumber && !printed.numbers_rise)
        {
            frames.reverse();
            code.reverse();
        }
        frames.shrink_to_fit();
        self.key.clear();
        // Frames are interned, so equal ones have one address.
        self.key.extend(
            frames
                .iter()
                .map(|frame| (Arc::as_ptr(&frame.frame) as usize, page_offset(frame))),
        );
        self.key.push((form.spec.addresses as usize, None));
        let (shape, relevant) = self.known.get(&self.key).cloned().unwrap_or_else(|| {
            let new = (self.known.len(), relevant(&frames, form.spec.addresses));
            self.known.insert(self.key.clone(), new.clone());
            new
        });
        Stack {
            spans: Vec::new(),
            failure: None,
            group: 0,
            owner,
            form: form.name.clone(),
            heading: printed.heading,
            addresses: form.spec.addresses,
            frames,
            code,
            relevant,
            shape,
            memory_map: Arc::default(),
        }
    }
}

fn relevant(frames: &[StackFrame], addresses: Addresses) -> Range<usize> {
    let interrupted = below_handler(frames, addresses).filter(|&index| index <= MACHINERY_DEPTH);
    let (mut start, mut own) = (interrupted.unwrap_or(0), 0);
    for (index, frame) in frames
        .iter()
        .map(|frame| &frame.frame)
        .enumerate()
        .take(MACHINERY_DEPTH)
        .skip(start)
    {
        let is_named = frame.function.is_some();
        match frame.kind {
            // A nameless frame of the C library is a trampoline only at the top, or next to machinery.
            FrameKind::Machinery if is_named || frame.file.is_some() || index == start => {
                start = index + 1
            }
            FrameKind::Application if is_named || frame.module.is_some() => own += 1,
            _ => {}
        }
        if own > HANDLER_FRAMES {
            break;
        }
    }
    let is_outside = |frame: &&StackFrame| match frame.frame.kind {
        FrameKind::Startup | FrameKind::Machinery => true,
        _ => frame.address() == Some(u64::MAX),
    };
    // `_start` has no name in a stripped program, but it lies beyond frames that do.
    let startup = frames[start..]
        .iter()
        .rev()
        .take(3)
        .position(|frame| frame.frame.kind == FrameKind::Startup);
    let unnamed = startup
        .filter(|&count| {
            frames[frames.len() - count..]
                .iter()
                .all(|frame| frame.frame.function.is_none())
        })
        .unwrap_or_default();
    let end = frames.len() - unnamed;
    let is_complete = startup.is_some();
    start
        ..end
            - frames[start..end]
                .iter()
                .rev()
                .take_while(|frame| is_complete && is_outside(frame))
                .count()
}
