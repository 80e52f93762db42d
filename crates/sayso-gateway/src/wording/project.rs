//! Answers about projects.

use sayso_core::id::ProjectName;
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::project::Project;
use sayso_core::role::Speaker;

use super::prose;

/// Lists the projects that someone may choose. `unknown` is a name that they typed, and that is none of these.
pub(crate) fn list(usable: &[ProjectName], current: Option<&ProjectName>, unknown: Option<&str>) -> Text {
    let lead = unknown.map_or_else(Text::default, |name| {
        prose("There is no project ").code(literal::name(name)).plain(" that you can use here. ")
    });
    let current = current.map_or_else(
        || "This chat's project is not open to you.".to_owned(),
        |name| format!("You are in the project `{name}`."),
    );
    lead.then(prose(&format!("{current}\nYou can use {}. `/project <name>` starts afresh in one.", names(usable))))
}

pub(crate) fn chosen(name: &ProjectName) -> Text {
    prose(&format!("You are now in the project `{name}` here."))
}

pub(crate) fn chosen_for_all(project: &Project, owner: &Speaker) -> Text {
    let limit = if project.covers_chat(owner) {
        ""
    } else {
        " Only those whom it matches can ask in it, but everyone here reads the answers."
    };
    prose(&format!("Requests here now go to the project `{}`.{limit}", project.name))
}

pub(crate) fn no_such_project(name: &ProjectName, known: &[ProjectName]) -> Text {
    prose(&format!(
        "There is no project `{name}`, only {}. If those words are part of the rule, put its words in quotes.",
        names(known)
    ))
}

fn names(projects: &[ProjectName]) -> String {
    projects.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
