//! Reads Markdown as Discord's client does: at each point the first rule that fits wins, and the rest is text.

/// Longest first.
const STYLES: [&str; 7] = ["***", "**", "__", "~~", "||", "*", "_"];

/// What a reader sees of a message's content.
pub(super) fn shown(content: &str) -> String {
    let (mut seen, mut rest, mut line_start) = (String::new(), content, true);
    while let Some(first) = rest.chars().next() {
        let line_rule = if line_start { line_mark(rest) } else { None };
        let (text, after) = line_rule.or_else(|| markup(rest)).unwrap_or_else(|| {
            let (first, after) = rest.split_at(first.len_utf8());
            (first.to_string(), after)
        });
        line_start = first == '\n' || line_start && (first == ' ' || first == '>');
        seen.push_str(&text);
        rest = after;
    }
    seen
}

type Read<'a> = Option<(String, &'a str)>;

fn line_mark(text: &str) -> Read<'_> {
    let after = ["> ", ">>> ", "# ", "## ", "### ", "-# ", "- ", "* "].iter().find_map(|mark| text.strip_prefix(mark));
    Some((String::new(), after?))
}

fn markup(text: &str) -> Read<'_> {
    [escape, code_block, code, address, masked_link, tag, style].iter().find_map(|rule| rule(text))
}

fn escape(text: &str) -> Read<'_> {
    let mut chars = text.strip_prefix('\\')?.chars();
    let escaped = chars.next().filter(|c| !c.is_ascii_alphanumeric() && !c.is_whitespace())?;
    Some((escaped.to_string(), chars.as_str()))
}

fn code_block(text: &str) -> Read<'_> {
    let inside = text.strip_prefix("```")?;
    let is_language = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_+-.#".contains(c));
    let inside = inside.split_once('\n').filter(|(word, _)| is_language(word)).map_or(inside, |(_, code)| code);
    // The first character is code whatever it is, so an empty block doesn't close.
    let mut chars = inside.trim_start_matches('\n').chars();
    let first = chars.next()?;
    let (code, after) = chars.as_str().split_once("```")?;
    Some((format!("{first}{}", code.trim_end_matches('\n')), after))
}

fn code(text: &str) -> Read<'_> {
    let ticks = ["``", "`"].into_iter().find(|ticks| text.starts_with(ticks))?;
    let (code, after) = text.strip_prefix(ticks)?.split_once(ticks)?;
    Some((code.to_owned(), after))
}

/// A bare address swallows any markup in it.
fn address(text: &str) -> Read<'_> {
    let is_address = text.starts_with("http://") || text.starts_with("https://");
    let (address, after) =
        is_address.then(|| text.split_at(text.find([' ', '\t', '\n', '<']).unwrap_or(text.len())))?;
    Some((address.to_owned(), after))
}

fn masked_link(text: &str) -> Read<'_> {
    let (label, rest) = text.strip_prefix('[')?.split_once("](")?;
    Some((shown(label), rest.split_once(')')?.1))
}

/// An address in angle brackets, or a mention, emoji or time that the client draws in place of what was written.
fn tag(text: &str) -> Read<'_> {
    let (inside, after) = text.strip_prefix('<')?.split_once('>').filter(|(inside, _)| !inside.contains(' '))?;
    let drawn = inside.starts_with(['@', '#', ':']) || inside.starts_with("t:");
    inside.contains("://").then_some(inside).or(drawn.then_some("\u{fffc}")).map(|text| (text.to_owned(), after))
}

fn style(text: &str) -> Read<'_> {
    STYLES.iter().find_map(|mark| {
        let inside = text.strip_prefix(mark)?;
        let mut escaped = false;
        let (end, _) = inside.char_indices().find(|&(at, c)| {
            let closes = !escaped && at > 0 && inside.split_at(at).1.starts_with(mark);
            escaped = !escaped && c == '\\';
            closes
        })?;
        let (styled, rest) = inside.split_at(end);
        Some((shown(styled), rest.strip_prefix(mark)?))
    })
}
