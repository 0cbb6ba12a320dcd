//! Signals, however a log spells them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signal(&'static str);

/// Linux's number, the name, and how descriptions of it start.
const SIGNALS: [(u8, &str, &[&str]); 18] = [
    (1, "SIGHUP", &["hangup", "hang up"]),
    (2, "SIGINT", &["interrupt"]),
    (3, "SIGQUIT", &["quit"]),
    (4, "SIGILL", &["illegal", "trap invalid opcode"]),
    (5, "SIGTRAP", &["trace/b"]),
    (
        6,
        "SIGABRT",
        &["abort", "subprocess aborted", "child aborted"],
    ),
    (7, "SIGBUS", &["bus error"]),
    (
        8,
        "SIGFPE",
        &[
            "floating",
            "erroneous arithmetic",
            "numerical",
            "trap divide",
        ],
    ),
    (9, "SIGKILL", &["killed"]),
    (10, "SIGUSR1", &["user defined signal 1"]),
    (
        11,
        "SIGSEGV",
        &[
            "segmentation",
            "segfault",
            "general protection",
            "stack-overflow",
            "exc_bad_access",
        ],
    ),
    (12, "SIGUSR2", &["user defined signal 2"]),
    (13, "SIGPIPE", &["broken pipe"]),
    (14, "SIGALRM", &["alarm clock"]),
    (15, "SIGTERM", &["terminate"]),
    (24, "SIGXCPU", &["cpu time limit"]),
    (25, "SIGXFSZ", &["file size limit"]),
    (31, "SIGSYS", &["bad system call"]),
];

impl Signal {
    pub(crate) const ABORT: Self = Self("SIGABRT");
    pub(crate) const KILL: Self = Self("SIGKILL");

    /// From `11`, `SIGSEGV`, `SEGV` or `Segmentation fault`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        if let Ok(number) = text.parse() {
            return Self::numbered(number);
        }
        let short = text.strip_prefix("sig").unwrap_or(&text);
        let fits = |(_, name, starts): &&(u8, &str, &[&str])| {
            name[3..].eq_ignore_ascii_case(short)
                || starts.iter().any(|start| text.starts_with(start))
        };
        SIGNALS.iter().find(fits).map(|signal| Self(signal.1))
    }

    /// Shells add 128 to a signal's number, and Python negates it. Programs use the other codes too.
    pub(crate) fn from_exit_code(code: i64) -> Option<Self> {
        match code {
            -31..0 => Self::numbered(-code),
            132 | 134..=137 | 139 | 143 => Self::numbered(code - 128),
            _ => None,
        }
    }

    /// Hydra prints the raw wait status, or in old versions an exit code.
    pub(crate) fn from_wait_status(status: i64) -> Option<Self> {
        matches!(status & !128, 4 | 6..=9 | 11 | 15)
            .then(|| Self::numbered(status & 127))
            .flatten()
    }

    fn numbered(number: i64) -> Option<Self> {
        SIGNALS
            .iter()
            .find(|signal| i64::from(signal.0) == number)
            .map(|signal| Self(signal.1))
    }

    pub(crate) fn name(self) -> &'static str {
        self.0
    }

    /// Whether a process gets it for a fault of its own.
    pub(crate) fn is_crash(self) -> bool {
        let may_be_sent = ["SIGABRT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGALRM"];
        !self.is_request_to_stop() && !may_be_sent.contains(&self.0)
    }

    pub(crate) fn is_request_to_stop(self) -> bool {
        ["SIGHUP", "SIGINT", "SIGPIPE", "SIGTERM", "SIGQUIT"].contains(&self.0)
    }
}
