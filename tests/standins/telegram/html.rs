//! Reads Telegram's HTML as its server does, but refuses whatever the Bot API's manual doesn't promise.

/// What a reader gets.
#[derive(Default)]
pub(super) struct Seen {
    pub(super) text: String,
    pub(super) pings: bool,
}

const TAGS: [&str; 12] = ["b", "strong", "i", "em", "u", "ins", "s", "del", "a", "code", "pre", "blockquote"];
const ESCAPES: [(&str, char); 4] = [("&lt;", '<'), ("&gt;", '>'), ("&amp;", '&'), ("&quot;", '"')];

pub(super) fn read(mut html: &str) -> Result<Seen, String> {
    let (mut seen, mut open, mut outside_code) = (Seen::default(), Vec::new(), String::new());
    while let Some(first) = html.chars().next() {
        if let Some(rest) = html.strip_prefix('<') {
            let (tag, rest) = rest.split_once('>').ok_or("unclosed tag")?;
            seen.pings |= tag.contains("href=\"tg://user");
            enter_or_leave(&mut open, tag)?;
            html = rest;
            continue;
        }
        let escaped = ESCAPES.iter().find_map(|(name, c)| Some((*c, html.strip_prefix(name)?)));
        let plain = (!"&>".contains(first)).then(|| (first, html.split_at(first.len_utf8()).1));
        let (c, rest) = escaped.or(plain).ok_or(format!("unescaped {first}"))?;
        seen.text.push(c);
        outside_code.push(if open.iter().any(|tag| is_code(tag)) { ' ' } else { c });
        html = rest;
    }
    seen.pings |= names_someone(&outside_code);
    open.pop().map_or(Ok(seen), |tag| Err(format!("can't find the end of <{tag}>")))
}

fn enter_or_leave<'a>(open: &mut Vec<&'a str>, tag: &'a str) -> Result<(), String> {
    if let Some(name) = tag.strip_prefix('/') {
        return if open.pop() == Some(name) { Ok(()) } else { Err(format!("unmatched </{name}>")) };
    }
    let name = tag.split(' ').next().unwrap();
    let may_nest = |outer: &&str| match (*outer, name) {
        ("blockquote", inner) => inner != "blockquote",
        ("pre", "code") => true,
        (outer, inner) => !is_code(outer) && !is_code(inner),
    };
    if !TAGS.contains(&name) || !open.iter().all(may_nest) {
        return Err(format!("unsupported <{name}> inside {open:?}"));
    }
    open.push(name);
    Ok(())
}

fn is_code(tag: &str) -> bool {
    matches!(tag, "code" | "pre")
}

pub(super) fn names_someone(text: &str) -> bool {
    let in_name = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
    text.match_indices('@').map(|(at, _)| text.split_at(at)).any(|(before, after)| {
        !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && (2..=32).contains(&after.chars().skip(1).take_while(in_name).count())
    })
}
