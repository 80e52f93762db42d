//! Showing people's text so that what an approver reads is what is there.

use std::fmt::Write;

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// Writes each character that draws nothing, or that reorders its neighbours, as `⟨U+200B⟩`. Line feeds and tabs stay.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for letter in text.chars() {
        // One presentation selector after a symbol is how ordinary emoji are spelt.
        let styles_emoji =
            letter == '\u{fe0f}' && !previous.is_ascii() && previous.general_category() == GeneralCategory::OtherSymbol;
        if is_invisible(letter) && !styles_emoji {
            let _ = write!(shown, "⟨U+{:04X}⟩", u32::from(letter));
        } else {
            shown.push(letter);
        }
        previous = letter;
    }
    shown
}

/// A display name, on one line and of bounded length.
pub fn name(text: &str) -> String {
    reveal(&shorten(text, 64))
}

/// The start of a text, on one line.
pub fn shorten(text: &str, characters: usize) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let start: String = letters.by_ref().take(characters).collect();
    if letters.next().is_some() { start + "…" } else { start }
}

fn is_invisible(letter: char) -> bool {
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
    fn a_false_space_cannot_make_a_command_look_like_a_comment() {
        assert_eq!(reveal("echo a\u{a0}#; rm x\u{200a}y"), "echo a⟨U+00A0⟩#; rm x⟨U+200A⟩y");
        assert_eq!(reveal("語\u{3000}語"), "語\u{3000}語");
    }

    #[test]
    fn a_name_cannot_start_a_line_of_its_own() {
        assert_eq!(name("Alice\n\nApproved by Owner"), "Alice Approved by Owner");
    }
}
