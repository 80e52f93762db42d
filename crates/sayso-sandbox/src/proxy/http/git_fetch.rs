//! Recognises the body of a git fetch.

const LONGEST_FETCH_LINE: usize = 1024;
/// The words that start a line of a fetch, in gitprotocol-pack(5) and gitprotocol-v2(5).
const FETCH_KEYWORDS: &str = "want have done shallow deepen deepen-since deepen-not deepen-relative filter command agent \
    object-format session-id peel symrefs unborn ref-prefix thin-pack no-progress include-tag ofs-delta want-ref \
    sideband-all packfile-uris wait-for-done promisor-remote";

/// Checks that a body is nothing but the lines of a fetch, so that an upload cannot pass by its address alone.
pub(super) fn is_fetch(mut body: &[u8]) -> bool {
    while !body.is_empty() {
        match split_packet(body) {
            Some((line, rest)) if line.is_empty() || is_fetch_line(line) => body = rest,
            _ => return false,
        }
    }
    true
}

/// Splits off one of git's packets, whose first four bytes give its length in hex.
fn split_packet(body: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = body.split_at_checked(4)?;
    let length = usize::from_str_radix(str::from_utf8(length).ok()?, 16).ok()?;
    let (line, rest) = rest.split_at_checked(length.saturating_sub(4))?;
    Some((str::from_utf8(line).ok()?.trim_end_matches('\n'), rest))
}

fn is_fetch_line(line: &str) -> bool {
    let keyword = line.split([' ', '=']).next().unwrap_or_default();
    line.len() <= LONGEST_FETCH_LINE
        && !line.contains(char::is_control)
        && FETCH_KEYWORDS.split(' ').any(|known| known == keyword)
}
