//! Puts a form's fields into the words of a `/guardrails` command.

use sayso_core::literal;
use sayso_core::outbound::Text;

/// Returns a field that must be one word. A second word would be read as the next part of the command.
pub(super) fn one_word(field: &str) -> Result<&str, Text> {
    match field.split_whitespace().collect::<Vec<_>>().as_slice() {
        [word] => Ok(word),
        [] => Err(Text::default().plain("A field is empty. Fill it in, and try again.")),
        _ => Err(Text::default()
            .code(literal::name(field))
            .plain(" must be one word. For a person, write their account.")),
    }
}

/// Returns the clause that binds a rule to a project, or nothing if none was chosen.
pub(super) fn in_project(project: &str) -> String {
    if project.is_empty() { String::new() } else { format!(" in project:{project}") }
}
