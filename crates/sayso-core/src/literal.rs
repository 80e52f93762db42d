//! Showing people's text so that what an approver reads is what is there.

use std::fmt::Write;

use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};

const KEYCAP: char = '\u{20e3}';
const CANCEL_TAG: char = '\u{e007f}';
/// The flags of England, Scotland and Wales, which are the only emoji that are spelt with tag characters.
const TAG_FLAGS: [&str; 3] = [
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Writes each character that draws nothing, or that reorders its neighbours, as `⟨U+200B⟩`. Line feeds and tabs stay.
///
/// It is for commands, paths and other text that a program will read, where a false space changes the meaning.
pub fn reveal(text: &str) -> String {
    reveal_unless(text, selects_emoji_style)
}

/// Does as [`reveal`] does, but leaves emoji sequences and the joiners of scripts such as Persian. Each counts only once
/// and in its proper place, so none can carry hidden text.
///
/// It is for a file's lines and a tool's arguments, which may be either words or code.
pub fn reveal_in_data(text: &str) -> String {
    reveal_between_flags(text, is_spelling)
}

/// Does as [`reveal_in_data`] does, and also leaves no-break spaces and CRLF, which everyday writing has.
pub fn reveal_in_prose(text: &str) -> String {
    let is_everyday = |context: InContext| {
        matches!(context.letter, '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}') || is_spelling(context)
    };
    reveal_between_flags(&text.replace("\r\n", "\n"), is_everyday)
}

fn reveal_between_flags(text: &str, is_harmless: fn(InContext) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(CANCEL_TAG) {
        let flag = TAG_FLAGS.into_iter().find(|flag| piece.ends_with(flag)).unwrap_or_default();
        shown += &reveal_unless(piece.strip_suffix(flag).unwrap_or(piece), is_harmless);
        shown += flag;
    }
    shown
}

/// A character with the ones on either side of it.
#[derive(Clone, Copy)]
struct InContext {
    before: char,
    letter: char,
    after: char,
}

fn reveal_unless(text: &str, is_harmless: fn(InContext) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    let (mut before, mut letters) = (' ', text.chars().peekable());
    while let Some(letter) = letters.next() {
        let after = letters.peek().copied().unwrap_or(' ');
        if is_invisible(letter) && !is_harmless(InContext { before, letter, after }) {
            // Writing to a string can't fail.
            let _ = write!(shown, "⟨U+{:04X}⟩", u32::from(letter));
        } else {
            shown.push(letter);
        }
        before = letter;
    }
    shown
}

fn selects_emoji_style(InContext { before, letter, after }: InContext) -> bool {
    // Digits, `#` and `*` count as emoji, but take a selector only in a keycap.
    matches!(letter, '\u{fe0e}' | '\u{fe0f}') && before.is_emoji_char() && (!before.is_ascii() || after == KEYCAP)
}

/// Returns whether a character is part of how an emoji or a word is spelt.
fn is_spelling(context @ InContext { before, letter, after }: InContext) -> bool {
    let is_picture = |letter: char| !letter.is_ascii() && letter.is_emoji_char();
    match letter {
        '\u{200d}' if (is_picture(before) || before == '\u{fe0f}') && is_picture(after) => true,
        '\u{200c}' | '\u{200d}' => uses_joiners(before),
        _ => selects_emoji_style(context),
    }
}

/// Returns whether a letter is of a script that spells with joiners: Arabic, Syriac, the Indic ones, Myanmar, Khmer or
/// Mongolian.
fn uses_joiners(letter: char) -> bool {
    matches!(letter, '\u{600}'..='\u{dff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{18af}') && !is_invisible(letter)
}

/// Shows a display name on one line at a bounded length.
pub fn name(text: &str) -> String {
    reveal_in_prose(&shorten(text, 64))
}

/// Returns the start of a text, on one line.
pub fn shorten(text: &str, characters: usize) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let start: String = letters.by_ref().take(characters).collect();
    if letters.next().is_some() { start + "…" } else { start }
}

/// Returns whether a character draws nothing of its own, or passes for a space. Line feeds and tabs do not count.
pub(crate) fn is_invisible(letter: char) -> bool {
    use GeneralCategory::*;
    match letter {
        '\n' | '\t' | ' '..='~' => false,
        // The ideographic space is plainly no ordinary one. Others pass for it, and a shell does not split words at them.
        '\u{3000}' => false,
        // Letters and marks by category, but blank on screen: fillers and variation selectors.
        '\u{34f}'
        | '\u{115f}'
        | '\u{1160}'
        | '\u{17b4}'
        | '\u{17b5}'
        | '\u{180b}'..='\u{180f}'
        | '\u{2800}'
        | '\u{3164}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => matches!(
            letter.general_category(),
            Control | Format | SpaceSeparator | LineSeparator | ParagraphSeparator | PrivateUse
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_draws_nothing_is_spelt_out() {
        assert_eq!(
            reveal("a\u{200b}b\u{202e}\u{e0041}\r\u{1b}x\u{fe0f}"),
            "a⟨U+200B⟩b⟨U+202E⟩⟨U+E0041⟩⟨U+000D⟩⟨U+001B⟩x⟨U+FE0F⟩"
        );
        let ordinary = "語 🌻 ❤\u{fe0f} é\n\tمرحبا";
        assert_eq!(reveal(ordinary), ordinary);
    }

    #[test]
    fn everyday_writing_stays_as_it_was_typed() {
        for text in [
            "🤷\u{200d}♀\u{fe0f} 👩🏽\u{200d}💻 🏳\u{fe0f}\u{200d}🌈 ‼\u{fe0f} 1\u{fe0f}\u{20e3} ↔\u{fe0e}",
            "می\u{200c}خواهم क्\u{200d}ष",
            "Ça va\u{a0}? 3:00\u{202f}PM",
            TAG_FLAGS[1],
        ] {
            assert_eq!(reveal_in_prose(text), text);
        }
        assert_eq!(reveal_in_prose("a\r\nb"), "a\nb");
    }

    #[test]
    fn everyday_characters_hide_nothing_out_of_their_place() {
        for (text, shown) in [
            ("pay\u{200d}roll", "pay⟨U+200D⟩roll"),
            ("ی\u{200c}\u{200d}خ", "ی\u{200c}⟨U+200D⟩خ"),
            ("❤\u{fe0f}\u{fe0f} 1\u{fe0f}", "❤\u{fe0f}⟨U+FE0F⟩ 1⟨U+FE0F⟩"),
            ("\u{1f3f4}\u{e0068}\u{e007f}", "\u{1f3f4}⟨U+E0068⟩⟨U+E007F⟩"),
        ] {
            assert_eq!(reveal_in_prose(text), shown);
        }
    }

    #[test]
    fn a_false_space_cannot_make_a_command_look_like_a_comment() {
        assert_eq!(reveal("echo a\u{a0}#; rm x\u{200a}y"), "echo a⟨U+00A0⟩#; rm x⟨U+200A⟩y");
        assert_eq!(reveal("語\u{3000}語"), "語\u{3000}語");
    }

    #[test]
    fn data_keeps_its_emoji_and_scripts_and_shows_a_false_space() {
        let words = "🤷\u{200d}♀\u{fe0f} می\u{200c}خواهم";
        assert_eq!(reveal_in_data(&format!("{words} a\u{a0}#\r\n")), format!("{words} a⟨U+00A0⟩#⟨U+000D⟩\n"));
    }

    #[test]
    fn a_name_cannot_start_a_line_of_its_own() {
        assert_eq!(name("Alice\n\nApproved by Owner"), "Alice Approved by Owner");
    }
}
