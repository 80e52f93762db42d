//! The manual and the examples agree with the program.

use std::fs;
use std::path::{Path, PathBuf};

use sayso::Config;

use super::*;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Loads a configuration beside the example `.env`, with every variable that it names and both providers' keys set.
fn load(toml: &str) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("sayso.toml"), toml).unwrap();
    fs::copy(project("config/env.example"), folder.path().join(".env")).unwrap();
    let named = toml.split('"').filter(|word| word.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    let variables = named.chain(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]).map(|name| (name, "a-value"));
    Config::load(&folder.path().join("sayso.toml"), variables.collect()).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_example_configuration_loads() {
    let folders = ["docs", "config", "packaging"].map(|folder| fs::read_dir(project(folder)).unwrap());
    let mut loaded = 0;
    for path in folders.into_iter().flatten().map(|entry| entry.unwrap().path()).chain([project("README.md")]) {
        let text = || fs::read_to_string(&path).unwrap();
        let examples = match path.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => vec![text()],
            Some("md") => {
                text().split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
            }
            _ => Vec::new(),
        };
        for example in examples {
            load(&example).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            loaded += 1;
        }
    }
    assert!(loaded > 10);
}

#[test]
fn the_reference_has_every_key() {
    // The complaint about a key that is like no other lists those that there are.
    let keys_of = |table: &str| {
        let complaint = load(&format!("{table}\nzzzzzzzzzzzz = 1")).unwrap_err();
        let listed = complaint.split_once("here there is ").unwrap_or_else(|| panic!("{complaint}")).1;
        listed.lines().next().unwrap().split(", ").map(str::to_owned).collect::<Vec<_>>()
    };
    let reference = fs::read_to_string(project("docs/configuration.md")).unwrap();
    let tables = keys_of("")
        .into_iter()
        .map(|name| if ["roles", "projects"].contains(&name.as_str()) { format!("{name}.NAME") } else { name });
    for table in tables.chain(["commands.custom.NAME".into(), "agent.mcp.NAME".into()]).map(|name| format!("[{name}]"))
    {
        let has_heading = |section: &&str| section.lines().next().unwrap().contains(&table);
        let section = reference.split("\n## ").find(has_heading).unwrap_or_else(|| panic!("no section on {table}"));
        for key in keys_of(&table).iter().filter(|key| !["custom", "mcp"].contains(&key.as_str())) {
            assert!(section.contains(&format!("`{key}`")), "the reference leaves out {key} of {table}");
        }
    }
}

#[tokio::test]
async fn the_reference_and_the_completions_have_every_command() {
    let world = World::across(&[]).await;
    let (help, completions) = (output(&world, "--help").await, output(&world, "completions fish").await);
    let reference = fs::read_to_string(project("docs/commands.md")).unwrap();
    let listed = help.split_once("Commands:\n").unwrap().1.split_once("\n  help").unwrap().0;
    for command in listed.lines().map(|line| line.split_whitespace().next().unwrap()) {
        assert!(reference.contains(&format!("`sayso {command}")), "the reference leaves out {command}");
        assert!(completions.contains(&format!("-a \"{command}\"")), "{command}");
    }
}

/// Returns a page without its blocks of code.
fn prose_of(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// Lists the anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    prose_of(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let entries = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let manual: Vec<_> = entries.filter(|path| path.extension().is_some_and(|end| end == "md")).collect();
    let mut broken = Vec::new();
    for page in manual.iter().chain(&[project("README.md"), project("CHANGELOG.md")]) {
        let text = prose_of(page);
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
    let readme = prose_of(&project("README.md"));
    for name in manual.iter().map(|page| page.file_name().unwrap().display()) {
        assert!(readme.contains(&format!("(docs/{name})")), "the README leaves out {name}");
    }
}
