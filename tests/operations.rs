//! Setting Sayso up and looking after it, through the real program.

mod doctor;
mod init;
mod manual;
mod monitoring;
mod records;
mod store_file;

use sayso_core::origin::Platform;

use crate::world::World;

async fn on_telegram() -> World {
    World::on(Platform::Telegram).await
}

/// For what is about the store's file, whichever database the other tests use.
async fn on_sqlite() -> World {
    let world = on_telegram().await;
    world.set("store.url", "sqlite://sayso.db");
    world
}

/// The standard output of a command that must succeed.
async fn output(world: &World, line: &str) -> String {
    let ended = world.sayso(&line.split(' ').collect::<Vec<_>>()).await;
    assert_eq!(ended.code, Some(0), "{line}: {ended:#?}");
    ended.out
}

/// The standard error of a command that must fail.
async fn complaint(world: &World, line: &str) -> String {
    let ended = world.sayso(&line.split(' ').collect::<Vec<_>>()).await;
    assert!(matches!(ended.code, Some(1 | 2)), "{line}: {ended:#?}");
    ended.err
}

#[track_caller]
pub(crate) fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in:\n{text}")).1);
}

fn files_in(world: &World) -> Vec<String> {
    let entries = std::fs::read_dir(world.folder()).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
