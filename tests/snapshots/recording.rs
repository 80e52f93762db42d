//! Writes down each post that a step of a test makes or edits, and compares the whole with a file.

use std::collections::HashMap;
use std::fmt::Write as _;

use expect_test::expect_file;
use serde_json::Value;

use super::redact;
use crate::standins::Post;
use crate::world::{Cast, World};

const EXPECTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/snapshots/expected");

/// The text of one snapshot, as it is built up.
#[derive(Default)]
pub(super) struct Recording {
    text: String,
    /// The payload that each post of the present world had at the last step, by the post's id.
    seen: HashMap<String, Value>,
}

impl Recording {
    /// Reads and writes down all that is new or edited on the world's first platform, chat by chat.
    pub(super) async fn record(&mut self, world: &World, step: &str) {
        writeln!(self.text, "======== {step}\n").unwrap();
        for (post, change) in self.changes(world).await {
            self.write_post(post, change);
        }
    }

    /// Writes down only what is new in the owner's chat, and reads the rest.
    pub(super) async fn record_for_owner(&mut self, world: &World, step: &str) {
        writeln!(self.text, "======== {step}\n").unwrap();
        for (post, change) in self.changes(world).await {
            if post.room == world.cast().owner.dm.room {
                self.write_post(post, change);
            }
        }
    }

    /// Goes on in a new world that has come to a point which the snapshot shows already.
    pub(super) async fn resume_in(&mut self, world: &World) {
        self.seen.clear();
        self.changes(world).await;
    }

    /// Compares the recording with `<name>.<platform>.txt`.
    pub(super) fn check(self, world: &World, name: &str) {
        let actual = format!("{}\n", redact::text(&self.text).trim_end());
        expect_file![format!("{EXPECTED}/{name}.{}.txt", world.platform())].assert_eq(&actual);
    }

    async fn changes(&mut self, world: &World) -> Vec<(Post, &'static str)> {
        world.settle().await;
        let Cast { owner, admin, alice, bob, stranger, team, thread, .. } = world.cast();
        let mut changes = Vec::new();
        for chat in [owner.dm, admin.dm, alice.dm, bob.dm, stranger.dm, team, thread] {
            for post in chat.posts().into_iter().map(|post| chat.read(post)) {
                match self.seen.insert(post.id.clone(), post.raw.clone()) {
                    None => changes.push((post, "posted")),
                    Some(before) if before != post.raw => changes.push((post, "edited")),
                    Some(_) => {}
                }
            }
        }
        changes
    }

    fn write_post(&mut self, post: Post, change: &str) {
        writeln!(self.text, "---- {change} in {:?}\n{}", post.room, post.text).unwrap();
        if !post.buttons.is_empty() {
            writeln!(self.text, "[{}]", post.labels().join("] [")).unwrap();
        }
        self.write_payload(post.raw);
    }

    /// Writes a line for each field, and for each item of a list, so that a difference is easy to find.
    fn write_payload(&mut self, mut payload: Value) {
        redact::payload(&mut payload);
        payload.sort_all_objects();
        writeln!(self.text, "---- payload").unwrap();
        for (name, value) in payload.as_object().unwrap() {
            match value.as_array().filter(|items| !items.is_empty()) {
                Some(items) => items.iter().for_each(|item| writeln!(self.text, "{name}[]: {item}").unwrap()),
                None => writeln!(self.text, "{name}: {value}").unwrap(),
            }
        }
        self.text.push('\n');
    }
}
