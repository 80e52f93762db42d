//! The people and chats of one platform, and what they do and see.

use sayso_core::origin::Platform;

use super::World;
use crate::standins::{Post, Room, Say, StandIn, Transcript, Who};

#[derive(Clone, Copy)]
pub(crate) struct Cast<'a> {
    pub(crate) owner: Person<'a>,
    pub(crate) admin: Person<'a>,
    pub(crate) alice: Person<'a>,
    pub(crate) bob: Person<'a>,
    pub(crate) stranger: Person<'a>,
    pub(crate) robot: Person<'a>,
    pub(crate) team: Chat<'a>,
    pub(crate) thread: Chat<'a>,
    pub(crate) other_channel: Chat<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Person<'a> {
    pub(crate) who: Who,
    /// Their direct chat with the bot.
    pub(crate) dm: Chat<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Chat<'a> {
    pub(crate) room: Room,
    pub(crate) standin: &'a dyn StandIn,
    pub(crate) world: &'a World,
}

impl World {
    /// On the first platform.
    pub(crate) fn cast(&self) -> Cast<'_> {
        self.cast_on(self.platform())
    }

    pub(crate) fn cast_on(&self, platform: Platform) -> Cast<'_> {
        let chat = |room| Chat { room, standin: self.standin(platform), world: self };
        let [owner, admin, alice, bob, stranger, robot] =
            [Who::Owner, Who::Admin, Who::Alice, Who::Bob, Who::Stranger, Who::Robot]
                .map(|who| Person { who, dm: chat(Room::Dm(who)) });
        let [team, thread, other_channel] = [Room::Team, Room::Thread, Room::OtherChannel].map(chat);
        Cast { owner, admin, alice, bob, stranger, robot, team, thread, other_channel }
    }
}

impl From<&str> for Say {
    fn from(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl From<&String> for Say {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

/// Those moves that send a message return its id.
impl Person<'_> {
    /// As `<platform>:<id>`.
    pub(crate) fn account(&self) -> String {
        format!("{}:{}", self.dm.standin.platform(), self.dm.standin.user_id(self.who))
    }

    /// Mentions the bot in the team chat.
    pub(crate) async fn asks(&self, what: impl Into<Say>) -> String {
        self.asks_in(Chat { room: Room::Team, ..self.dm }, what).await
    }

    pub(crate) async fn asks_in(&self, chat: Chat<'_>, what: impl Into<Say>) -> String {
        self.says_in(chat, Say { to_bot: true, ..what.into() }).await
    }

    /// In their direct chat.
    pub(crate) async fn says(&self, what: impl Into<Say>) -> String {
        self.says_in(self.dm, what).await
    }

    pub(crate) async fn says_in(&self, chat: Chat<'_>, what: impl Into<Say>) -> String {
        let id = self.sends(chat, what).await;
        chat.settle().await;
        id
    }

    pub(crate) async fn replies(&self, post: &Post, text: &str) -> String {
        self.says_in(Chat { room: post.room, ..self.dm }, Say { reply_to: Some(post.id.clone()), ..text.into() }).await
    }

    /// Does not wait for anything.
    pub(crate) async fn sends(&self, chat: Chat<'_>, what: impl Into<Say>) -> String {
        chat.standin.say(self.who, chat.room, what.into()).await
    }

    /// Runs a command from the platform's own menu. Returns what was shown to them alone.
    pub(crate) async fn runs(&self, chat: Chat<'_>, line: &str) -> String {
        self.private_answer_to(chat.standin.native_command(self.who, chat.room, line)).await
    }

    /// Presses a button of the post as it was when read. Returns what was shown to them alone.
    pub(crate) async fn taps(&self, post: &Post, label: &str) -> String {
        self.private_answer_to(self.presses(post, label)).await
    }

    /// Does not wait for anything.
    pub(crate) async fn presses(&self, post: &Post, label: &str) {
        let button = post.buttons.iter().find(|(shown, _)| shown == label);
        self.dm.standin.press(self.who, post, &button.unwrap_or_else(|| panic!("no {label} on {post:#?}")).1).await;
    }

    /// Finds the card in their direct chat and taps it. Returns it as it then is.
    pub(crate) async fn decides(&self, text: &str, label: &str) -> Post {
        let card = self.card(text).await;
        self.taps(&card, label).await;
        self.dm.reread(&card)
    }

    pub(crate) async fn card(&self, text: &str) -> Post {
        self.dm.card(text).await
    }

    pub(crate) async fn hears(&self, text: &str) -> Post {
        self.dm.hears(text).await
    }

    pub(crate) async fn hears_each(&self, texts: &[&str]) {
        self.dm.hears_each(texts).await;
    }

    pub(crate) async fn hears_nothing(&self) {
        self.dm.hears_nothing().await;
    }

    async fn private_answer_to(&self, act: impl Future<Output = ()>) -> String {
        let transcript = self.dm.standin.transcript();
        let before = transcript.read(|transcript| transcript.private_answers.len());
        act.await;
        self.dm.settle().await;
        let own = |(who, words): &(Who, String)| (*who == self.who && !words.is_empty()).then(|| words.clone());
        transcript.read(|transcript| {
            transcript.private_answers[before..].iter().filter_map(own).collect::<Vec<_>>().join("\n")
        })
    }
}

impl Chat<'_> {
    /// Waits for an unread post that holds the text, and reads it.
    pub(crate) async fn hears(&self, text: &str) -> Post {
        let find = |transcript: &Transcript| self.unread(transcript).into_iter().find(|post| post.text.contains(text));
        self.read(self.standin.transcript().until(&format!("{text:?} in {:?}", self.room), find).await)
    }

    /// Reads an unread post for each of the texts.
    pub(crate) async fn hears_each(&self, texts: &[&str]) {
        for text in texts {
            self.hears(text).await;
        }
    }

    /// Makes a move, and reads the posts that it brings here. Earlier posts stay unread.
    pub(crate) async fn posts_after<T>(&self, act: impl Future<Output = T>) -> Vec<Post> {
        self.settle().await;
        let before = self.posts().len();
        act.await;
        self.settle().await;
        self.posts().into_iter().skip(before).map(|post| self.read(post)).collect()
    }

    /// Waits for a post that holds the text and has buttons, other than a status message, and reads the newest such.
    pub(crate) async fn card(&self, text: &str) -> Post {
        let fits = |post: &&Post| {
            post.room == self.room && !matches!(post.labels()[..], [] | ["Stop"]) && post.text.contains(text)
        };
        let find = |transcript: &Transcript| transcript.posts.iter().rfind(fits).cloned();
        self.read(self.standin.transcript().until(&format!("a card with {text:?} in {:?}", self.room), find).await)
    }

    /// Waits until a card has lost its buttons. Unlike a tap, it does not wait for running turns.
    pub(crate) async fn closed(&self, card: &Post) {
        let is_closed = |post: &Post| post.id == card.id && post.buttons.is_empty();
        let find = |transcript: &Transcript| transcript.posts.iter().any(is_closed).then_some(());
        self.standin.transcript().until("the card to close", find).await;
    }

    /// Waits until no status message here has its "Stop" button.
    pub(crate) async fn nothing_to_stop(&self) {
        let is_open = |post: &Post| post.room == self.room && post.labels() == ["Stop"];
        let find = |transcript: &Transcript| (!transcript.posts.iter().any(is_open)).then_some(());
        self.standin.transcript().until("every status to end", find).await;
    }

    /// Reads all that is unread, once the gateway has settled.
    pub(crate) async fn news(&self) -> Vec<Post> {
        self.settle().await;
        self.standin
            .transcript()
            .read(|transcript| self.unread(transcript))
            .into_iter()
            .map(|post| self.read(post))
            .collect()
    }

    /// Nothing is unread.
    pub(crate) async fn hears_nothing(&self) {
        let news: Vec<_> = self.news().await.into_iter().map(|post| post.text).collect();
        assert!(news.is_empty(), "{:?} heard {news:#?}", self.room);
    }

    /// Every post here, read or not, as it is now.
    pub(crate) fn posts(&self) -> Vec<Post> {
        self.standin
            .transcript()
            .read(|transcript| transcript.posts.iter().filter(|post| post.room == self.room).cloned().collect())
    }

    /// The post as it is now.
    pub(crate) fn reread(&self, post: &Post) -> Post {
        self.standin
            .transcript()
            .read(|transcript| transcript.posts.iter().find(|now| now.id == post.id).cloned())
            .unwrap()
    }

    pub(crate) fn match_rule(&self) -> String {
        self.standin.match_rule(self.room)
    }

    fn unread(&self, transcript: &Transcript) -> Vec<Post> {
        let is_read = |post: &Post| self.world.state(|state| state.read.has_read(self.standin.platform(), post));
        transcript.posts.iter().filter(|post| post.room == self.room && !is_read(post)).cloned().collect()
    }

    /// Marks a post as read, and returns it.
    pub(crate) fn read(&self, post: Post) -> Post {
        self.world.state(|state| state.read.mark_read(self.standin.platform(), &post));
        post
    }

    async fn settle(&self) {
        self.world.settle_on(self.standin).await;
    }
}

impl Post {
    pub(crate) fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|(label, _)| label.as_str()).collect()
    }
}
