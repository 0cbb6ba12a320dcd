//! What a rank asked for, and in what the members of a group must agree.

use crate::dump::one_line;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Operation {
    /// Like `all_reduce`.
    pub name: String,
    /// It is a send or a receive, or closes a batch of those.
    pub is_between_two: bool,
    /// The other's index in the group.
    pub peer: Option<u32>,
    /// Those that must agree. Empty where each rank may have its own.
    pub tensors: Tensors,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Tensors {
    shapes: Vec<Vec<i64>>,
    /// Distinct and sorted.
    types: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aspect {
    Kind,
    Size,
    Type,
}

impl Operation {
    /// `recorded` is like `nccl:all_reduce`, `nccl:send 1->2` or `nccl:recv 3<-0`.
    pub(super) fn new(
        recorded: &str,
        is_between_two: bool,
        input: Tensors,
        output: Tensors,
    ) -> Self {
        let words = recorded.split_once(':').map_or(recorded, |it| it.1);
        let (name, ends) = words.split_once(' ').unwrap_or((words, ""));
        let name = match name.trim_start_matches('_') {
            "all_reduce_barrier" => "barrier",
            name => name,
        };
        let plain = name.to_ascii_lowercase().replace('_', "");
        let is = |kinds: &[&str]| kinds.iter().any(|kind| plain.starts_with(kind));
        Self {
            name: one_line(name),
            is_between_two: is_between_two || is(&["send", "recv"]),
            peer: (ends.split_once("->").or(ends.split_once("<-")))
                .and_then(|it| it.1.parse().ok()),
            tensors: match () {
                // Each may give or take a share of another size, but the whole is the same.
                _ if is(&["allgather"]) => output,
                _ if is(&["allreduce", "reduce", "broadcast"]) => input,
                _ if is(&["alltoall"]) => Tensors {
                    shapes: Vec::new(),
                    ..input
                },
                _ => Tensors::default(),
            },
        }
    }

    pub(super) fn differs_from(&self, other: &Self) -> Option<Aspect> {
        let (own, others) = (&self.tensors, &other.tensors);
        let types_differ =
            || !own.types.is_empty() && !others.types.is_empty() && own.types != others.types;
        match () {
            _ if std::ptr::eq(self, other) => None,
            _ if self.name != other.name => Some(Aspect::Kind),
            _ if own.elements() != others.elements() => Some(Aspect::Size),
            _ => types_differ().then_some(Aspect::Type),
        }
    }

    /// Like `all_reduce`, `size [4, 8]` or `type Float`.
    pub(super) fn in_words(&self, aspect: Aspect) -> String {
        match (aspect, &self.tensors.shapes[..]) {
            (Aspect::Kind, _) => self.name.clone(),
            (Aspect::Size, [shape]) if shape.len() <= 6 => format!("size {shape:?}"),
            (Aspect::Size, _) => format!("{} elements", self.tensors.elements()),
            (Aspect::Type, _) => format!("type {}", one_line(&self.tensors.types.join(" and "))),
        }
    }
}

impl Tensors {
    pub(super) fn new(shapes: Vec<Vec<i64>>, mut types: Vec<String>) -> Self {
        types.sort_unstable();
        types.dedup();
        Self { shapes, types }
    }

    /// Other shapes of as many elements do no harm.
    fn elements(&self) -> i64 {
        let of_shape = |shape: &Vec<i64>| shape.iter().copied().fold(1, i64::saturating_mul);
        (self.shapes.iter().map(of_shape)).fold(0, i64::saturating_add)
    }
}
