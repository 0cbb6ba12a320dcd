//! Where a job was stuck: the merged call tree, and the ranks that fell silent.

use super::stack::calls;
use super::{DEEPER, INDENT, Summary};
use crate::model::{Alike, Call, Hang};
use crate::view::words::{cut, ranks_in_words};
use crate::view::{Line, Style};

const MOST_LINES: usize = 120;
const MOST_KINDS: usize = 6;
const LONGEST_QUOTE: usize = 200;
/// How many calls are kept at each end of a long run without a branch.
const RUN_ENDS: usize = 5;

impl Summary<'_> {
    /// True where it drew the call tree.
    pub(super) fn hang(&mut self) -> bool {
        let job = self.job;
        let Some(hang) = &job.hang else {
            return false;
        };
        // The silence alone can show a hang, and the headline has told of it.
        if *hang == Hang::default() {
            return false;
        }
        self.view.gap();
        let mut heading = Line::default().styled(Style::Heading, "Where the job was stuck");
        let first_dump = hang
            .calls
            .first()
            .and_then(|call| job.stacks[call.stack].spans.first());
        heading.place = first_dump.map(|span| span.start());
        let section = self.view.begin(0, heading);
        let absent = [
            ("The others wait for: ", &hang.awaited),
            ("Did not report: ", &hang.silent),
            (
                "Output stopped well before the others': ",
                &hang.stopped_early,
            ),
        ];
        for (label, ranks) in absent.into_iter().filter(|(_, ranks)| !ranks.is_empty()) {
            let line = Line::indented(INDENT).styled(Style::Caution, label);
            self.view.push(line.styled(Style::Ranks, ranks.in_words()));
        }
        self.tree(&hang.calls);
        self.said("Timed out in", &hang.operations);
        self.said("Last lines", &hang.last_lines);
        self.view.end(section);
        !hang.calls.is_empty()
    }

    /// A row for each group of processes. The last is the largest, and is never left out.
    fn said(&mut self, title: &str, groups: &[Alike]) {
        let Some((most, rarer)) = groups.split_last() else {
            return;
        };
        self.view.gap();
        let heading = Line::indented(INDENT).styled(Style::Heading, title);
        let section = self.view.begin(1, heading);
        let shown = self.limit(MOST_KINDS - 1).min(rarer.len());
        for Alike {
            ranks, count, line, ..
        } in rarer[..shown].iter().chain([most])
        {
            let row = Line::indented(DEEPER)
                .styled(Style::Ranks, ranks_in_words(ranks, *count) + ": ")
                .plain(cut(line.text.trim(), self.limit(LONGEST_QUOTE)))
                .fact(Style::Quiet, self.place_in_words(line.place));
            self.view.push(row.at(line.place));
        }
        self.left_out(DEEPER, rarer.len() - shown, "other kind");
        self.view.end(section);
    }

    /// Indents only where the ranks part ways, and names them only where they change.
    fn tree(&mut self, tree: &[Call]) {
        let has_later_sibling = later_siblings(tree);
        let last_line = self.view.lines.len().saturating_add(self.limit(MOST_LINES));
        // For each run above the current one: the depth of its last call, and its margin.
        let mut above: Vec<(usize, String)> = Vec::new();
        let mut first = 0;
        while first < tree.len() && self.view.lines.len() < last_line {
            let continues = |&next: &usize| {
                let (call, before) = (&tree[next], &tree[next - 1]);
                call.depth == before.depth + 1
                    && !has_later_sibling[next]
                    && call.count == before.count
            };
            let length = 1 + (first + 1..tree.len()).take_while(continues).count();
            let run = &tree[first..first + length];
            above.truncate(above.partition_point(|&(depth, _)| depth < run[0].depth));
            let (branch, margin) = match (above.last(), has_later_sibling[first]) {
                (None, _) => (String::new(), String::new()),
                (Some((_, margin)), true) => (format!("{margin}├─ "), format!("{margin}│  ")),
                (Some((_, margin)), false) => (format!("{margin}└─ "), format!("{margin}   ")),
            };
            self.run(run, &branch, &margin);
            above.push((run[length - 1].depth, margin));
            first += length;
        }
        self.left_out(INDENT, tree.len() - first, "more call");
    }

    /// Calls that the same ranks made, one inside the other.
    fn run(&mut self, run: &[Call], branch: &str, margin: &str) {
        let who = ranks_in_words(&run[0].ranks, run[0].count);
        let start = |margin: &str| Line::indented(INDENT).styled(Style::Quiet, margin);
        let mut heading = start(branch).styled(Style::Ranks, who);
        heading.place = self.job.stacks[run[0].stack]
            .spans
            .first()
            .map(|span| span.start());
        self.view.push(heading);
        let hidden = match run.len().saturating_sub(self.limit(2 * RUN_ENDS)) {
            0 | 1 => 0..0,
            count => RUN_ENDS..RUN_ENDS + count,
        };
        for (index, node) in run.iter().enumerate() {
            if !hidden.contains(&index) {
                let found = self.report.frames(node.stack);
                let frame = &self.job.stacks[node.stack].frames[node.frame].frame;
                for call in calls(frame, &found[node.frame]).iter().rev() {
                    self.view
                        .push(self.call(start(margin), node.stack, node.frame, call, 0));
                }
            } else if index == hidden.start {
                let note = format!("… {} more calls", hidden.len());
                self.view.push(start(margin).styled(Style::Quiet, note));
            }
        }
    }
}

/// For each call of a tree that is listed depth first: whether its caller has another callee after it.
fn later_siblings(tree: &[Call]) -> Vec<bool> {
    let mut found = vec![false; tree.len()];
    let mut open: Vec<usize> = Vec::new();
    for (index, call) in tree.iter().enumerate() {
        if let Some(&sibling) = open.get(call.depth) {
            found[sibling] = true;
        }
        open.truncate(call.depth);
        open.push(index);
    }
    found
}
