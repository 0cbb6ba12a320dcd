//! Everyone who writes to the log, and what each line's prefixes say of them.
//!
//! A *channel* is all that bears one forwarder's label, or none. A *speaker* is whoever uses one
//! prefix of their own within a channel. A *writer* is a speaker during one epoch, or the unnamed
//! author of one message. `job` decides which writers are one process.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::journal::{Journal, Noted, Recent};
use super::style::LabelOrder;
use super::{Body, Text};
use crate::format::{Slots, Teller};
use crate::model::{HostId, Identity, Pid, Rank, WriterId};
use crate::text::{FileId, LineNumber};

pub(crate) const MOST_WRITERS: usize = 2_500_000;
const MOST_LAST_WORDS: usize = 60_000;
/// Weighing a speaker's last line takes more memory than all else that is kept of it.
const MOST_SURVEYED: usize = 130_000;
const MOST_NUMBERED: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ChannelId(pub u32);

impl ChannelId {
    /// Stands for the current file's lines that bear no label.
    pub(super) const UNLABELLED: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SpeakerId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ChannelKey {
    pub host: Option<HostId>,
    pub group: Option<u32>,
    pub job: Option<u32>,
    pub task: Option<u32>,
    pub local: Option<u32>,
    pub rank: Option<u32>,
    pub pid: Option<u32>,
}

impl ChannelKey {
    /// Whether the label is that of one process, or at least of one task.
    pub(crate) fn is_exclusive(&self) -> bool {
        self.task
            .or(self.rank)
            .or(self.local)
            .or(self.pid)
            .is_some()
    }

    /// Most labels of a file differ only in one small number, and a table is faster than a hash.
    #[inline(always)]
    fn numbered(self) -> Option<(Self, usize)> {
        let number = self.task.or(self.rank)? as usize;
        let shape = Self {
            task: self.task.map(|_| 0),
            rank: self.rank.map(|rank| rank ^ self.task.unwrap_or(rank)),
            ..self
        };
        (number < MOST_NUMBERED).then_some((shape, number))
    }
}

#[derive(Clone)]
pub(crate) struct Channel {
    pub key: ChannelKey,
    /// The prefix that gave its task number.
    pub task_prefix: Option<usize>,
}

/// How many ordinary lines someone wrote, and where.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    pub lines: u32,
    pub first: LineNumber,
    pub last: LineNumber,
}

#[derive(Clone, Copy)]
pub(crate) struct Speaker {
    pub channel: ChannelId,
    pub identity: Identity,
}

/// All that an ordinary line changes, in one line of the processor's cache.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Voice {
    writer: WriterId,
    epoch: u32,
    lines: u32,
    /// Of its writer, which gets it at the end of the epoch.
    activity: Activity,
    recent: Recent,
}

#[derive(Clone)]
pub(crate) struct Writer {
    pub speaker: SpeakerId,
    pub channel: ChannelId,
    pub identity: Identity,
    pub epoch: u32,
    pub activity: Activity,
}

type SpeakerKey = (ChannelId, Option<HostId>, Option<Pid>, Option<Rank>, u8);

#[derive(Clone, Default)]
pub(crate) struct Registry {
    channels: Vec<Channel>,
    /// By channel.
    unprefixed: Vec<SpeakerId>,
    speakers: Vec<Speaker>,
    /// By speaker.
    voices: Vec<Voice>,
    pub journal: Journal,
    /// By prefix.
    pub label_orders: Vec<LabelOrder>,
    /// The channels whose keys have this shape, by their number.
    numbered: Vec<Option<ChannelId>>,
    numbered_shape: Option<ChannelKey>,
    pub writers: Vec<Writer>,
    hosts: Vec<Arc<str>>,
    host_ids: FxHashMap<Box<[u8]>, HostId>,
    channel_ids: FxHashMap<ChannelKey, ChannelId>,
    speaker_ids: FxHashMap<SpeakerKey, SpeakerId>,
    unlabelled: u32,
    /// The task whose file this is.
    file_task: Option<u32>,
    pub file: FileId,
    /// A stretch of the log within which no launch begins.
    pub epoch: u32,
}

impl Registry {
    /// `named` is what the file's name says of its writer.
    pub(crate) fn begin_file(&mut self, file: FileId, named: ChannelKey) {
        self.channel_ids.clear();
        self.speaker_ids.clear();
        (self.numbered, self.numbered_shape) = Default::default();
        (self.file, self.file_task) = (file, named.task);
        self.unlabelled = self.add_channel(named, None).0;
    }

    pub(crate) fn is_full(&self) -> bool {
        self.writers.len() >= MOST_WRITERS
    }

    pub(crate) fn host(&mut self, name: &[u8]) -> HostId {
        if let Some(&host) = self.host_ids.get(name) {
            return host;
        }
        let host = HostId(self.hosts.len() as u32);
        self.hosts.push(String::from_utf8_lossy(name).into());
        self.host_ids.insert(name.into(), host);
        host
    }

    pub(crate) fn host_name(&self, host: HostId) -> &Arc<str> {
        &self.hosts[host.0 as usize]
    }

    #[inline]
    pub(super) fn host_in(&mut self, slots: &Slots, line: &[u8]) -> Option<HostId> {
        let name = slots
            .host
            .map(|(start, end)| &line[start as usize..end as usize]);
        name.filter(|name| *name != b"unknown" && !self.is_full())
            .map(|name| self.host(name))
    }

    /// The key of a label within the channel `outer`.
    #[inline(always)]
    pub(super) fn key(&mut self, outer: &ChannelKey, slots: &Slots, line: &[u8]) -> ChannelKey {
        ChannelKey {
            host: self.host_in(slots, line).or(outer.host),
            group: slots.group.or(outer.group),
            job: slots.job.or(outer.job),
            task: slots.task.or(outer.task),
            local: slots.local.or(outer.local),
            rank: slots.rank.or(outer.rank),
            pid: slots.pid.or(outer.pid),
        }
    }

    #[inline]
    pub(super) fn channel(&mut self, key: ChannelKey, task_prefix: Option<usize>) -> ChannelId {
        if let Some(channel) = self.known_channel(key) {
            return channel;
        }
        if self.is_full() {
            return ChannelId(self.unlabelled);
        }
        let task = key.task.or(self.file_task);
        let channel = self.add_channel(ChannelKey { task, ..key }, task_prefix);
        match key.numbered() {
            Some((shape, number)) if *self.numbered_shape.get_or_insert(shape) == shape => {
                self.numbered
                    .resize(self.numbered.len().max(number + 1), None);
                self.numbered[number] = Some(channel);
            }
            _ => drop(self.channel_ids.insert(key, channel)),
        }
        channel
    }

    #[inline(always)]
    pub(super) fn known_channel(&self, key: ChannelKey) -> Option<ChannelId> {
        match key.numbered() {
            Some((shape, number)) if self.numbered_shape == Some(shape) => {
                *self.numbered.get(number)?
            }
            _ if key == ChannelKey::default() => Some(ChannelId(self.unlabelled)),
            _ => self.channel_ids.get(&key).copied(),
        }
    }

    /// Brings what an ordinary line of the channel changes into the processor's cache.
    #[inline]
    pub(super) fn warm(&self, channel: ChannelId) {
        std::hint::black_box(self.lines_of(self.unprefixed(channel)));
    }

    /// Whoever writes to the channel without a prefix.
    #[inline]
    pub(crate) fn unprefixed(&self, channel: ChannelId) -> SpeakerId {
        self.unprefixed[channel.0 as usize]
    }

    pub(super) fn resolve(&self, channel: ChannelId) -> ChannelId {
        if channel == ChannelId::UNLABELLED {
            ChannelId(self.unlabelled)
        } else {
            channel
        }
    }

    pub(crate) fn of_channel(&self, channel: ChannelId) -> &Channel {
        &self.channels[channel.0 as usize]
    }

    pub(crate) fn of_speaker(&self, speaker: SpeakerId) -> &Speaker {
        &self.speakers[speaker.0 as usize]
    }

    pub(crate) fn of_writer(&self, writer: WriterId) -> &Writer {
        &self.writers[writer.0 as usize]
    }

    /// Whoever wrote this text, which stands after the channel's label.
    #[inline(always)]
    pub(crate) fn speaker_of(&mut self, channel: ChannelId, body: &Body, text: &[u8]) -> SpeakerId {
        match body.prefix {
            Some(_) => self.prefixed(channel, &body.slots, body.by, text),
            None => self.unprefixed(channel),
        }
    }

    fn prefixed(
        &mut self,
        channel: ChannelId,
        slots: &Slots,
        by: Teller,
        text: &[u8],
    ) -> SpeakerId {
        // Job 0 is Open MPI's daemons, unless another launcher started the process.
        let is_daemon = slots.job == Some(0)
            && self
                .of_channel(channel)
                .key
                .task
                .is_none_or(|task| Some(task) != slots.rank);
        let by = match (is_daemon, slots.rank) {
            (true, Some(0)) => Teller::Launcher,
            (true, _) => Teller::Daemon,
            (false, _) => by,
        };
        let identity = Identity {
            rank: slots.rank.filter(|_| !is_daemon).map(Rank),
            host: self.host_in(slots, text),
            pid: slots.pid.filter(|&pid| pid != 0).map(Pid),
            job: slots.job,
            by,
        };
        self.speaker(channel, identity)
    }

    pub(crate) fn speaker(&mut self, channel: ChannelId, identity: Identity) -> SpeakerId {
        if identity == Identity::default() {
            return self.unprefixed(channel);
        }
        let key = match identity.pid {
            Some(_) => (channel, identity.host, identity.pid, None, 0),
            None => (
                channel,
                identity.host,
                None,
                identity.rank,
                identity.by as u8,
            ),
        };
        let speaker = match self.speaker_ids.get(&key) {
            Some(&speaker) => speaker,
            None if self.is_full() => return self.unprefixed(channel),
            None => {
                let speaker = self.add_speaker(channel, identity);
                self.speaker_ids.insert(key, speaker);
                return speaker;
            }
        };
        let known = &mut self.speakers[speaker.0 as usize].identity;
        if *known != identity {
            known.learn(&identity);
            let writer = self.writer(speaker);
            self.learn(writer, &identity);
        }
        speaker
    }

    #[inline]
    pub(crate) fn writer(&mut self, speaker: SpeakerId) -> WriterId {
        if self.voices[speaker.0 as usize].epoch != self.epoch && !self.is_full() {
            self.renew_writer(speaker);
        }
        self.voices[speaker.0 as usize].writer
    }

    #[cold]
    fn renew_writer(&mut self, speaker: SpeakerId) {
        let writer = self.fresh_writer(speaker);
        let voice = &mut self.voices[speaker.0 as usize];
        self.writers[voice.writer.0 as usize].activity = std::mem::take(&mut voice.activity);
        (voice.writer, voice.epoch) = (writer, self.epoch);
    }

    /// A writer for one message, of which more may be learnt than holds for its speaker.
    pub(crate) fn fresh_writer(&mut self, speaker: SpeakerId) -> WriterId {
        if self.is_full() {
            self.voices[speaker.0 as usize].writer
        } else {
            self.add_writer(speaker)
        }
    }

    pub(crate) fn learn(&mut self, writer: WriterId, identity: &Identity) {
        if !self.is_full() {
            self.writers[writer.0 as usize].identity.learn(identity);
        }
    }

    /// Notes a line that belongs to no failure, and returns its writer.
    #[inline]
    pub(crate) fn ordinary(&mut self, speaker: SpeakerId, text: Text<'_>, body: &Body) -> WriterId {
        let (writer, line) = (self.writer(speaker), text.first_line());
        let voice = &mut self.voices[speaker.0 as usize];
        let Activity { lines, first, .. } = voice.activity;
        voice.activity = Activity {
            lines: lines.saturating_add(1),
            first: if lines == 0 { line } else { first },
            last: line,
        };
        let slot = self.journal.add(writer, voice.lines, text, body);
        voice.recent.set(voice.lines, slot);
        voice.lines = voice.lines.wrapping_add(1);
        self.thin_journal();
        writer
    }

    /// Counts ordinary lines that are not among the speaker's first or last.
    pub(super) fn count_lines(&mut self, speaker: SpeakerId, count: u32) {
        let voice = &mut self.voices[speaker.0 as usize];
        voice.activity.lines = voice.activity.lines.saturating_add(count);
        voice.lines = voice.lines.wrapping_add(count);
        voice.recent.turn(count);
    }

    /// Notes a blank line, a ruler or a launcher's remark, which only the survey cares for.
    pub(crate) fn aside(&mut self, speaker: SpeakerId, text: Text<'_>, body: &Body) -> WriterId {
        let writer = self.writer(speaker);
        self.journal.add(writer, self.lines_of(speaker), text, body);
        self.thin_journal();
        writer
    }

    #[inline]
    fn thin_journal(&mut self) {
        if self.journal.is_due() {
            (self.journal).thin(self.voices.iter_mut().map(|voice| &mut voice.recent));
        }
    }

    /// All that the journal holds, and each speaker's last words, in no order and with repeats.
    pub(crate) fn take_noted(&mut self) -> Vec<Noted> {
        let mut noted = self.journal.take_noted();
        // With very many speakers, one line of each must do.
        let most = (MOST_LAST_WORDS / self.voices.len().max(1)).max(1);
        let voices = self.voices.iter().filter(|voice| voice.activity.lines > 0);
        for voice in voices.take(MOST_SURVEYED) {
            let own = most.min(voice.activity.lines as usize);
            let words = self
                .journal
                .last_words(&voice.recent, voice.writer, voice.lines);
            noted.extend(words.take(own));
        }
        noted
    }

    /// How many ordinary lines it has written.
    pub(crate) fn lines_of(&self, speaker: SpeakerId) -> u32 {
        self.voices[speaker.0 as usize].lines
    }

    /// Its last ordinary lines, oldest first, until the speakers are forgotten.
    pub(crate) fn recent(&self, speaker: SpeakerId) -> impl Iterator<Item = (LineNumber, &[u8])> {
        let voice = self.voices.get(speaker.0 as usize).into_iter();
        voice.flat_map(|voice| self.journal.quotes(&voice.recent, voice.lines))
    }

    #[inline]
    pub(super) fn count_label(&mut self, prefix: usize, number: u32) {
        if self.label_orders.len() <= prefix {
            self.label_orders.resize(prefix + 1, LabelOrder::default());
        }
        self.label_orders[prefix].add(number);
    }

    /// Gives each writer its activity, and frees what only reading needs.
    pub(crate) fn finish(&mut self) {
        for voice in &self.voices {
            self.writers[voice.writer.0 as usize].activity = voice.activity;
        }
        (self.channel_ids, self.speaker_ids) = Default::default();
    }

    /// Frees all that is known by speaker, once their last lines have been quoted.
    pub(crate) fn forget_speakers(&mut self) {
        (self.speakers, self.voices, self.journal) = Default::default();
    }

    fn add_channel(&mut self, key: ChannelKey, task_prefix: Option<usize>) -> ChannelId {
        let channel = ChannelId(self.channels.len() as u32);
        let speaker = self.add_speaker(channel, Identity::default());
        self.channels.push(Channel { key, task_prefix });
        self.unprefixed.push(speaker);
        channel
    }

    fn add_speaker(&mut self, channel: ChannelId, identity: Identity) -> SpeakerId {
        let speaker = SpeakerId(self.speakers.len() as u32);
        self.speakers.push(Speaker { channel, identity });
        let writer = self.add_writer(speaker);
        self.voices.push(Voice {
            writer,
            epoch: self.epoch,
            ..Voice::default()
        });
        speaker
    }

    fn add_writer(&mut self, speaker: SpeakerId) -> WriterId {
        let &Speaker { channel, identity } = self.of_speaker(speaker);
        self.writers.push(Writer {
            speaker,
            channel,
            identity,
            epoch: self.epoch,
            activity: Activity::default(),
        });
        WriterId(self.writers.len() as u32 - 1)
    }
}
