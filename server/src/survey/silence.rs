//! How long a job had been silent at its time limit, which tells a hung job from a slow one.

use std::collections::BTreeMap;

use super::stream::{Line, Stream};
use crate::model::{Moment, Progress, Silence, Time};

/// Fewer steps with a time stamp show no pace.
const FEWEST_STEPS: usize = 4;
/// A job hangs once it has been silent for so many of its longest pauses, and for so many seconds.
const PAUSES_OF_A_HANG: f64 = 5.0;
const SHORTEST_HANG: f64 = 300.0;
/// The clocks of a job's nodes agree within so many seconds.
const CLOCK_SLACK: f64 = 5.0;
/// A job can go on printing for so many seconds after it is told to stop.
const LONGEST_GRACE: f64 = 300.0;

/// `None` unless both the limit and the job's lines have a date and a time.
pub(super) fn silence(streams: &[Stream], limit: Moment) -> Option<Silence> {
    let end = limit.time?;
    let age = |line: &Line| end.seconds_since_date(line.time?);
    let is_in_time = |stream: &Stream, line: &Line| {
        let is_after = stream.file == limit.place.file && line.number >= limit.place.line;
        !is_after && !line.is_blank() && !line.is_debris
    };
    let (mut least, mut last_of_files) = (f64::INFINITY, BTreeMap::new());
    for stream in streams {
        for line in stream.lines.iter().filter(|it| is_in_time(stream, it)) {
            match age(line) {
                // Its clock is in another zone.
                Some(age) if age < -LONGEST_GRACE => return None,
                // It is a reaction to the limit, in another file.
                Some(age) if age < 0.0 && stream.file != limit.place.file => continue,
                age => least = least.min(age.unwrap_or(least)),
            }
            let last = last_of_files.entry(stream.file).or_insert((0, false));
            *last = (*last).max((line.number, age(line).is_some()));
        }
    }
    let seconds = Some(least.max(0.0)).filter(|it| it.is_finite())?;
    let pauses = streams.iter().map(|it| pauses(it, end));
    let pauses = pauses.max_by_key(Vec::len).unwrap_or_default();
    let of_work = 2.0 * pauses.get(pauses.len() / 2).unwrap_or(&0.0) + CLOCK_SLACK;
    let longest_pause = pauses.last().copied();
    let progress = match longest_pause {
        Some(_) if seconds <= of_work => Progress::Working,
        // A line without a stamp may have come at any time.
        _ if !last_of_files.values().all(|&(_, is_stamped)| is_stamped) => return None,
        Some(longest)
            if seconds >= SHORTEST_HANG.max(PAUSES_OF_A_HANG * longest)
                && !may_be_zones(seconds, longest + CLOCK_SLACK) =>
        {
            Progress::Stopped
        }
        _ => Progress::Unknown,
    };
    Some(Silence {
        seconds: seconds.round() as u64,
        longest_pause: longest_pause.map(|it| it.ceil() as u64),
        progress,
    })
}

/// The seconds from each stamped line to the next, the shortest first. Empty unless they are steps.
fn pauses(stream: &Stream, end: Time) -> Vec<f64> {
    let (mut pauses, mut steps, mut before) = (Vec::new(), 0, None);
    for line in &stream.lines {
        before = before.filter(|_| !line.follows_gap);
        let age = line.time.and_then(|time| end.seconds_since_date(time));
        let Some(age) = age.filter(|&age| age >= 0.0) else {
            continue;
        };
        if let Some((earlier, earlier_steps)) = before.replace((age, line.steps)) {
            steps += usize::from(line.steps > earlier_steps);
            // The lines of one step come in a burst.
            pauses.extend(Some(earlier - age).filter(|&pause| pause >= 1.0));
        }
    }
    if steps < FEWEST_STEPS {
        return Vec::new();
    }
    pauses.push(0.0);
    pauses.sort_by(f64::total_cmp);
    pauses
}

/// Whether a job that logs in UTC would seem so long silent to a scheduler that logs in local time.
fn may_be_zones(seconds: f64, pause: f64) -> bool {
    let whole = (1..=14).map(f64::from);
    let mut offsets = whole
        .chain([3.5, 5.5, 9.5, 10.5])
        .map(|hours| hours * 3600.0);
    offsets.any(|offset| (offset - CLOCK_SLACK..=offset + pause).contains(&seconds))
}
