//! Shortens a message without losing the part that says what is wrong.

use super::wording::Wording;

/// A longer path gives way to its last part.
const LONGEST_PATH: usize = 28;
/// So much of a message's start is kept where its middle is left out.
const LONGEST_HEAD: usize = 48;

/// At most `length` characters.
pub(crate) fn shortened(message: &str, length: usize) -> String {
    let fits = |text: &str| text.chars().count() <= length;
    if fits(message) {
        return message.to_owned();
    }
    let message = (message.split(' ').map(short_path).collect::<Vec<_>>()).join(" ");
    if fits(&message) {
        return message;
    }
    let ends = message.match_indices([':', '.', ';']).map(|(at, _)| at + 2);
    let ends = ends.filter(|&end| message.as_bytes().get(end - 1) == Some(&b' '));
    let starts: Vec<usize> = [0].into_iter().chain(ends).chain([message.len()]).collect();
    let worth = |clause: &&[usize]| {
        let wording = Wording::of(&message[clause[0]..clause[1]]);
        let is_plain = wording.complaints[0] >= 2.0 && wording.says_what() && !wording.is_going_on;
        (is_plain && wording.words > 2, std::cmp::Reverse(clause[0]))
    };
    let telling = starts.windows(2).max_by_key(worth);
    let text = match telling.filter(|it| it[0] > LONGEST_HEAD && it[1].min(it[0] + 60) >= length) {
        Some(clause) => {
            let head = starts.iter().rfind(|&&start| start <= LONGEST_HEAD);
            let head = &message[..head.copied().unwrap_or(0)];
            format!("{head}… {}", &message[clause[0]..])
        }
        None => message,
    };
    match text.char_indices().nth(length.saturating_sub(1)) {
        Some((end, _)) if !fits(&text) => format!("{}…", text[..end].trim_end()),
        _ => text,
    }
}

fn short_path(word: &str) -> String {
    let start = word.find(|it: char| it.is_alphanumeric() || "/.~".contains(it));
    match (start, word.trim_end_matches('/').rfind('/')) {
        (Some(start), Some(slash)) if slash > start + LONGEST_PATH && !word.contains("://") => {
            format!("{}…{}", &word[..start], &word[slash..])
        }
        _ => word.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_complaint_outlasts_paths_and_preamble() {
        let message = "RuntimeError: [/opt/build/third_party/some/long/way/client.cc:56] while the \
                       server was being set up for the first time: the device /dev/accel0 is not available";
        assert_eq!(
            shortened(message, 70),
            "RuntimeError: … the device /dev/accel0 is not available"
        );
        assert!(shortened(message, 150).contains("[…/client.cc:56] while"));
    }
}
