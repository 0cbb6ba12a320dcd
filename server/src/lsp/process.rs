//! Other processes: the client, and servers that ran before this one.

pub(super) fn is_running(process: u32) -> bool {
    let Ok(process @ 1..) = libc::pid_t::try_from(process) else {
        return false;
    };
    // SAFETY: signal 0 only asks whether the process exists.
    let answered = unsafe { libc::kill(process, 0) } == 0;
    answered || std::io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Names the machine and container within which a process id means something.
pub(super) fn machine() -> u32 {
    let mut host = [0u8; 256];
    // SAFETY: it writes at most the given length.
    unsafe { libc::gethostname(host.as_mut_ptr().cast(), host.len()) };
    let container = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    crc32fast::hash(&[&host, container.as_os_str().as_encoded_bytes()].concat())
}
