//! Slack's message text, in which `<…>` marks mentions and links, and `&`, `<` and `>` are otherwise escaped.

use sayso_core::id::UserId;
use sayso_core::inbound::Mention;

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

enum Piece<'a> {
    Words(&'a str),
    User(UserId),
    Reference { target: &'a str, label: Option<&'a str> },
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, opened)) = rest.split_once('<')
        && let Some((inside, after)) = opened.split_once('>')
    {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        pieces.push(Piece::Words(before));
        pieces.push(match target.strip_prefix('@') {
            Some(user) => Piece::User(UserId::new(user)),
            None => Piece::Reference { target, label: Some(label).filter(|label| !label.is_empty()) },
        });
        rest = after;
    }
    pieces.push(Piece::Words(rest));
    pieces
}

pub(super) fn mentioned(text: &str) -> impl Iterator<Item = UserId> {
    pieces(text).into_iter().filter_map(|piece| if let Piece::User(user) = piece { Some(user) } else { None })
}

/// Returns the text as its author saw it, less any mention of `omitted`. Someone with no name is shown by their id.
pub(super) fn read(
    text: &str,
    omitted: Option<&UserId>,
    name: impl Fn(&UserId) -> Option<String>,
) -> (String, Vec<Mention>) {
    let mut shown = String::new();
    let mut mentions = Vec::new();
    let mut after_omission = false;
    for piece in pieces(text) {
        match piece {
            Piece::Words(words) => {
                let doubled = std::mem::take(&mut after_omission) && shown.ends_with(' ');
                shown += &unescape(words.strip_prefix(' ').filter(|_| doubled).unwrap_or(words));
            }
            Piece::User(user) if Some(&user) == omitted => after_omission = true,
            Piece::User(user) => {
                let text = format!("@{}", name(&user).as_deref().unwrap_or(user.as_str()));
                shown += &text;
                mentions.push(Mention { text, user });
            }
            Piece::Reference { target, label } => shown += &unescape(&reference(target, label)),
        }
    }
    (shown.trim().to_owned(), mentions)
}

fn reference(target: &str, label: Option<&str>) -> String {
    if let Some(channel) = target.strip_prefix('#') {
        return format!("#{}", label.unwrap_or(channel));
    }
    if let Some(special) = target.strip_prefix('!') {
        return label.map_or_else(|| format!("@{}", special.trim_start_matches("subteam^")), str::to_owned);
    }
    // Slack adds the scheme to an address that was typed without one. Any other label must not hide where it leads.
    let bare = target.split_once(':').map(|(_, address)| address.trim_start_matches("//"));
    match label {
        Some(label) if label == target || Some(label) == bare => label.to_owned(),
        Some(label) => format!("{label} ({target})"),
        None => target.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> (String, Vec<Mention>) {
        read(text, Some(&UserId::new("UBOT")), |user| (user.as_str() != "U9").then(|| "Alice Smith".to_owned()))
    }

    #[test]
    fn text_reads_as_it_was_typed() {
        for (sent, typed) in [
            ("<@UBOT> a &lt; b &amp;&amp; c &gt; d", "a < b && c > d"),
            ("&amp;lt;@U1&amp;gt; &lt;@U1&gt;", "&lt;@U1&gt; <@U1>"),
            ("so <@UBOT|sayso> ask <@U1|alice> and <@U9>", "so ask @Alice Smith and @U9"),
            ("<#C1|team> <#C2|> <!here> <!subteam^S1|@ops> <!subteam^S2>", "#team #C2 @here @ops @S2"),
            ("<http://example.com|example.com> <mailto:a@example.com|a@example.com>", "example.com a@example.com"),
            ("<https://example.com/?a=1&amp;b=2>", "https://example.com/?a=1&b=2"),
            ("<https://example.org|https://example.com>", "https://example.com (https://example.org)"),
            ("語 < unclosed", "語 < unclosed"),
        ] {
            assert_eq!(shown(sent).0, typed);
        }
    }

    #[test]
    fn namesakes_are_told_apart_by_the_order_of_their_mentions() {
        let (text, mentions) = shown("link <@U1> <@U2> <@U1>");
        assert_eq!(text, "link @Alice Smith @Alice Smith @Alice Smith");
        let pairs: Vec<_> = mentions.iter().map(|mention| (mention.text.as_str(), mention.user.as_str())).collect();
        assert_eq!(pairs, [("@Alice Smith", "U1"), ("@Alice Smith", "U2"), ("@Alice Smith", "U1")]);
    }
}
