use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sayso_core::outbound::{Button, Card, Span, Tone};

use super::*;

thread_local! {
    /// The bytes of prose that this test has drawn, trials included.
    static DRAWN: Cell<usize> = const { Cell::new(0) };
}

/// Writes its marks in characters that no test's text holds, and doubles `&`.
struct Brackets;

impl Dialect for Brackets {
    const LIMIT: usize = 2000;
    const ESCAPE_WIDTH: usize = 2;

    fn line(&self, runs: &[Run], out: &mut String) {
        let write = |Run { text, style }: &Run| {
            assert!(!text.is_empty() && !text.contains('\n'), "{text:?}");
            let marks = [(style.bold, "b"), (style.italic, "i"), (style.strike, "s"), (style.code, "c")];
            let marks: String = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect();
            match marks + style.link.as_deref().unwrap_or_default() {
                marks if marks.is_empty() => text.replace('&', "&&"),
                marks => format!("«{marks}¦{}»", text.replace('&', "&&")),
            }
        };
        DRAWN.set(DRAWN.get() + runs.iter().map(|run| run.text.len()).sum::<usize>());
        out.extend(runs.iter().map(write));
    }

    fn quote(&self, markup: &str) -> String {
        format!("«quote¦{markup}»")
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        format!("«pre{language}¦{text}»")
    }
}

fn pages(message: &Outbound) -> Vec<String> {
    let markup = |part| match part {
        Part::Message { markup, .. } => markup,
        Part::File { name, .. } | Part::Upload { name, .. } => format!("file {name}"),
    };
    render_parts(&Brackets, message).into_iter().map(markup).collect()
}

fn reply(source: &str) -> Vec<String> {
    pages(&Outbound::Reply(source.into()))
}

fn card(body: Text, footer: Text) -> Outbound {
    let buttons = vec![vec![Button { label: "Approve".into(), data: "ok".into(), tone: Tone::Go }]];
    Outbound::Card(Card { body, footer, buttons })
}

/// What a reader sees, less white space.
fn seen(markup: &str) -> String {
    let unmarked: String = markup.split('«').map(|piece| piece.rsplit('¦').next().unwrap()).collect();
    unmarked.chars().filter(|c| *c != '»' && !c.is_whitespace()).collect()
}

#[test]
fn markdown_keeps_its_meaning() {
    let cases = [
        ("**a *b*** ~~c~~ `d`", "«b¦a »«bi¦b» «s¦c» «c¦d»"),
        ("# Title\ntext\nmore\n\nnext", "«b¦Title»\n\ntext\nmore\n\nnext"),
        ("- a\n  - b\n    c\n- [x] d\n\nend", "• a\n   • b\n      c\n• ☑ d\n\nend"),
        ("3. a\n4. b\n   ```sh\n   ls\n   ```", "3. a\n4. b\n«presh¦ls»"),
        ("a\n\n> b\n>\n> > c\n\nd", "a\n\n«quote¦b\n\n│ c»\n\nd"),
        ("|a|bb|\n|-|-|\n|ccc|[d](http://e.test)|", "«pre¦a   | bb\n----|------------------\nccc | d (http://e.test)»"),
        ("<div>\nhi\n</div>\n\na <b>c</b>", "<div>\nhi\n</div>\n\na <b>c</b>"),
        ("[a](https://e.test/x) <b@e.test>", "«https://e.test/x¦a» «mailto:b@e.test¦b@e.test»"),
        ("[a](tg://user?id=1) [b](javascript:x) <ftp://c>", "a (tg://user?id=1) b (javascript:x) ftp://c"),
        ("![](https://e.test/a.png)", "«https://e.test/a.png¦https://e.test/a.png»"),
        ("```a\"b\nx\n\n y\n```", "«pre¦x\n\n y»"),
        ("#", "#"),
    ];
    for (source, markup) in cases {
        assert_eq!(reply(source), [markup], "{source}");
    }
    assert!(reply(" \n").is_empty());
}

#[test]
fn text_is_never_read_as_markdown() {
    let text = Text::default().bold("*a*").plain(" asks:").block("```\nx").block("y").code("_z_");
    assert_eq!(pages(&Outbound::Notice(text)), ["«b¦*a*» asks:\n«pre¦```\nx»\n«pre¦y»\n«c¦_z_»"]);
}

#[test]
fn it_cuts_at_line_ends_then_spaces_then_characters() {
    let (a, b) = ("a".repeat(1200), "b".repeat(1200));
    assert_eq!(reply(&format!("{a}\nc {b}")), [a.clone(), format!("c {b}")]);
    assert_eq!(reply(&format!("{a} {b}")), [format!("{a} "), b]);
    assert_eq!(reply(&"🌻".repeat(1000)), ["🌻".repeat(1000)]);
    assert_eq!(reply(&"🌻".repeat(1001)), ["🌻".repeat(1000), "🌻".into()]);
}

#[test]
fn a_reply_is_drawn_once_if_it_fits_and_a_few_times_if_it_is_split() {
    let drawn = |source: String| {
        DRAWN.set(0);
        (reply(&source).len(), DRAWN.get())
    };
    assert_eq!(drawn("x".repeat(2000)), (1, 2000));
    for piece in ["x", "some words ", "a line with **bold** in it\n"] {
        let (pages, bytes) = drawn(piece.repeat(3000 / piece.len()));
        assert!(pages == 2 && bytes <= 6 * 3000, "{piece:?}: {bytes} bytes in {pages} pages");
    }
}

#[test]
fn fences_styles_and_links_survive_a_cut() {
    let long = "x".repeat(2500);
    for (source, opening) in [
        (format!("```rust\n{long}\n```"), "«prerust¦"),
        (format!("```{long}\n{long}\n```"), "«pre¦"),
        (format!("> **[{long}](http://e.test)**"), "«quote¦«bhttp://e.test/¦"),
    ] {
        let pages = reply(&source);
        assert!(pages.len() == 2 && pages.iter().all(|page| page.starts_with(opening) && page.ends_with('»')));
        assert_eq!(seen(&pages.concat()), long);
    }
}

#[test]
fn a_very_long_reply_is_a_file() {
    assert_eq!(reply(&"x".repeat(12_000)).len(), 6);
    for text in ["x".repeat(12_001), "&".repeat(6001), "x ".repeat(2_000_000)] {
        assert_eq!(
            render_parts(&Brackets, &Outbound::Reply(text.clone())),
            [Part::File { name: "reply.md".into(), text }]
        );
    }
}

#[test]
fn deep_nesting_is_drawn_flat() {
    for opening in [">", "- ", "*", "!["] {
        let pages = reply(&format!("{}deep", opening.repeat(250)));
        assert!(pages.concat().contains("deep"), "{opening}");
    }
    assert_eq!(reply(&format!("{} deep", ">".repeat(11_000))), [format!("«quote¦{}deep»", "│ ".repeat(8))]);
}

#[test]
fn a_long_card_is_one_file_and_one_short_message() {
    let asks = |length| Text::default().bold("Alice").plain(" asks:").block("x".repeat(length));
    let waiting = || Text::default().plain("Waiting");
    assert_eq!(pages(&card(asks(1), waiting())), ["«b¦Alice» asks:\n«pre¦x»\n\nWaiting"]);
    let start = "x".repeat(560);
    let short = format!("«b¦Alice» asks:\n«pre¦{start}…»\n«b¦Cut short.» All of it is in card.txt.\n\nWaiting");
    for length in [1500, 20_000] {
        assert_eq!(pages(&card(asks(length), waiting())), ["file card.txt", &short]);
    }
}

#[test]
fn a_long_listing_comes_whole_before_its_buttons() {
    let listing = Text::default().bold("Rules").line().plain("x".repeat(1500));
    assert_eq!(pages(&card(listing, Text::default()))[1..], ["«b¦Rules»\nAll of it is shown above."]);
}

#[test]
fn words_are_quoted_unless_a_platform_would_act_on_them() {
    let drawn = |words: &str| whole_text(&Brackets, &Text::default().quote(words));
    assert_eq!(drawn("and/or\nthis"), "«quote¦and/or\nthis»");
    for words in ["tap /new", "see https://e.test", "tell @ann", "if x:\n  y"] {
        assert_eq!(drawn(words), format!("«pre¦{words}»"));
    }
}

fn words(most: usize) -> impl Strategy<Value = String> {
    let pieces = vec![
        "a",
        " ",
        "\n",
        "\n\n",
        "&",
        "語",
        "🌻",
        "**",
        "_",
        "`",
        "\n```\n",
        "\n> ",
        "\n- ",
        "[",
        "](http://e.test)",
        "|",
    ];
    let piece = (prop::sample::select(pieces), prop_oneof![9 => Just(1), 1 => 1..300usize]);
    prop::collection::vec(piece.prop_map(|(piece, times)| piece.repeat(times)), 0..most).prop_map(|all| all.concat())
}

fn text(most: usize) -> impl Strategy<Value = Text> {
    let kinds: Vec<fn(String) -> Span> =
        vec![Span::Plain, Span::Bold, Span::Code, Span::Block, Span::Quote, Span::Diff];
    let span = (prop::sample::select(kinds), words(most)).prop_map(|(kind, words)| kind(words));
    prop::collection::vec(span, 0..5).prop_map(Text)
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_page_fits_and_nothing_is_lost(source in words(120)) {
        let lines = markdown::parse(&source);
        let whole = render(&Brackets, &lines);
        let pages: Vec<_> = split::pages(&Brackets, lines, 700).collect();
        prop_assert!(pages.iter().all(|page| units(page) <= 700 && !seen(page).is_empty()));
        prop_assert_eq!(seen(&pages.concat()), seen(&whole));
    }

    #[test]
    fn a_body_splits_alike_under_any_footer(body in text(30), footer in text(15)) {
        let bare = pages(&card(body.clone(), Text::default()));
        let full = pages(&card(body, footer.clone()));
        let ((bare_last, bare_rest), (last, rest)) = (bare.split_last().unwrap(), full.split_last().unwrap());
        prop_assert_eq!(bare_rest, rest);
        prop_assert!(full.iter().all(|page| units(page) <= Brackets::LIMIT));
        let shown = seen(last.strip_prefix(bare_last.as_str()).unwrap()).replace("&&", "&");
        let cut_short = units(&footer.to_string()) > Card::FOOTER_LIMIT && shown.ends_with('…');
        prop_assert!(cut_short || shown.replace('&', "") == seen(&footer.to_string()).replace('&', ""));
    }
}
