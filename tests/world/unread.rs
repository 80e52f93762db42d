//! Which of the bot's posts a test has read. A test fails if it ends with any unread.

use std::collections::HashSet;

use sayso_core::approval::ButtonData;
use sayso_core::id::CardId;
use sayso_core::origin::Platform;

use super::World;
use crate::standins::Post;

/// The words by which every holding line tells a requester that a card was raised.
const HOLDING_LINE: &str = "needs a go-ahead";
/// What a holding line that is a status message says in the end.
const STATUS_ENDINGS: [&str; 5] = ["Answered.", "Not approved.", "Refused.", "Stopped.", "Ended without an answer."];

/// What a test has read.
#[derive(Default)]
pub(super) struct ReadLog {
    posts: HashSet<(Platform, String)>,
    cards: HashSet<CardId>,
    holding_lines: usize,
    /// Why the test may leave posts unread, if it may.
    exemption: Option<&'static str>,
}

impl ReadLog {
    pub(super) fn mark_read(&mut self, platform: Platform, post: &Post) {
        self.cards.extend(post.card_id());
        if self.posts.insert((platform, post.id.clone())) && post.is_holding_line() {
            self.holding_lines += 1;
        }
    }

    pub(super) fn has_read(&self, platform: Platform, post: &Post) -> bool {
        self.posts.contains(&(platform, post.id.clone()))
    }
}

impl Post {
    /// Returns the card that this post's buttons decide.
    pub(crate) fn card_id(&self) -> Option<CardId> {
        self.buttons.iter().find_map(|(_, data)| match data.parse() {
            Ok(ButtonData::Decide(card, _)) => Some(card),
            _ => None,
        })
    }

    fn is_holding_line(&self) -> bool {
        (self.text.contains(HOLDING_LINE) && self.card_id().is_none())
            || self.labels() == ["Stop"]
            || STATUS_ENDINGS.contains(&self.text.as_str())
    }
}

impl World {
    /// Lets the test end with unread posts. It is only for traffic that is random or bulk.
    pub(crate) fn allow_unread_posts(&self, reason: &'static str) {
        self.state(|state| state.read.exemption = Some(reason));
    }

    /// Reads every copy of an open card.
    pub(crate) fn read_copies_of(&self, card: &CardId) {
        for (platform, post) in self.all_posts().iter().filter(|(_, post)| post.card_id().as_ref() == Some(card)) {
            self.state(|state| state.read.mark_read(*platform, post));
        }
    }

    fn all_posts(&self) -> Vec<(Platform, Post)> {
        let posts =
            self.standins().map(|it| (it.platform(), it.transcript().read(|transcript| transcript.posts.clone())));
        posts.flat_map(|(platform, posts)| posts.into_iter().map(move |post| (platform, post))).collect()
    }

    /// Describes each post that is unread.
    ///
    /// A card and its requester's holding line report one event, so reading the card stands for reading one such line.
    pub(crate) fn unread_posts(&self) -> Vec<String> {
        let posts = self.all_posts();
        self.state(|state| {
            let log = &state.read;
            let mut implied_lines = log.cards.len().saturating_sub(log.holding_lines);
            let mut unread = Vec::new();
            for (platform, post) in
                posts.iter().filter(|(on, post)| log.exemption.is_none() && !log.has_read(*on, post))
            {
                if post.is_holding_line() && implied_lines > 0 {
                    implied_lines -= 1;
                } else {
                    unread.push(format!("{platform} {:?}: {:?} {:?}", post.room, post.text, post.labels()));
                }
            }
            unread
        })
    }
}
