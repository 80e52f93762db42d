//! Parses a typed line into a [`GuardrailsCommand`]. The error for a wrong line gives the right form.

mod people;

use super::error::{KnownPerson, Parsed, reject};
use super::expiry::split_lifetime;
use super::project::split_project;
use super::subject::parse_subject;
use super::{Change, GuardrailsCommand, Lifetime, Listing, NewRule, Query};
use crate::id::{GroupName, ProjectName, RequestId, RoleName, RuleId};
use crate::literal;
use crate::match_rule::checked_chat;
use crate::origin::{Account, Chat};
use crate::role::MEMBER;
use crate::rule::{Effect, Scope, Subject};
use crate::spelling::nearest;
use crate::time::Timestamp;
use crate::typed::{Words, bare, quoted};

/// Each verb, its arguments, and what it does.
pub const FORMS: &[(&str, &str, &str)] = &[
    ("list", "[page]", "every live rule"),
    ("allow", "<scope> <subject> [in project:<name>] [for 7d | until 2027-03-01 | forever]", "make a grant"),
    ("deny", "<scope> <subject> [in project:<name>] [for 7d | until 2027-03-01]", "make a prohibition"),
    ("deputy", "<person> [in project:<name>] [for 3d | until 2027-03-01 | forever]", "let someone decide cards"),
    ("revoke", "<id>", "end a rule"),
    ("suggest", "", "rules that would spare you cards"),
    ("pending", "[page]", "cards that wait for a decision"),
    ("refused", "[page]", "requests that prohibitions refused this week"),
    ("people", "[page]", "who is known, their groups, and who was ignored"),
    ("admit", "<person>|here [as <role>]", "give a role, by default member; as guest takes it back"),
    ("block", "<person>", "shut someone out"),
    ("unblock", "<person>", "lift a block"),
    ("pause", "", "stop all work for guarded people"),
    ("resume", "", "end a pause"),
    ("group", "<name> add|remove <person>", "change a group"),
    ("link", "<person> <person>", "join two accounts as one person"),
    ("unlink", "<person>", "split an account off again"),
    ("taint", "", "git remotes that an agent has changed"),
    ("untaint", "<remote>|all", "trust a changed remote again"),
    ("why", "<person>|<request id>", "explain what happened"),
    ("test", "<person> <text>", "try a request, without running it"),
    ("help", "", "this summary"),
];

/// What the words of a line may refer to.
#[derive(Clone, Debug)]
pub struct Context {
    /// None on the command line.
    pub here: Option<Chat>,
    /// Each as it stands in the line, in order.
    pub mentions: Vec<(String, Account)>,
    pub replied_to: Option<Account>,
    /// People whose name or handle is a word of the line.
    pub known: Vec<KnownPerson>,
    pub now: Timestamp,
}

/// Parses the words that follow `guardrails`.
pub fn parse(line: &str, context: Context) -> Parsed<GuardrailsCommand> {
    let mut parser = Parser { words: Words::new(line), context };
    let typed = parser.keyword().unwrap_or_else(|| "list".to_owned());
    let verb = match typed.as_str() {
        "remove" | "rm" => "revoke",
        "rules" => "list",
        "suggestions" => "suggest",
        "groups" => "people",
        verb => verb,
    };
    let Some((_, arguments, _)) = FORMS.iter().find(|(known, ..)| *known == verb) else {
        return match nearest(verb, FORMS.iter().map(|(known, ..)| *known)) {
            Some(known) => reject(format!("`{typed}` is not a subcommand. Did you mean `/guardrails {known}`?")),
            None => reject(format!("`{typed}` is not a subcommand. `/guardrails help` lists them.")),
        };
    };
    let command = parser.command(verb).and_then(|command| match parser.words.find(|word| !bare(word).is_empty()) {
        None => Ok(command),
        Some(extra) => reject(format!("I didn't expect `{extra}`.")),
    });
    command.map_err(|why| {
        why.followed_by(&format!("\nThe form is `{}`.", format!("/guardrails {verb} {arguments}").trim()))
    })
}

/// Returns whether a line asks for `pending`, which is the one subcommand that a deputy may use.
pub fn asks_for_pending(line: &str) -> bool {
    let mut words = Words::new(line);
    words.skip_punctuation();
    words.next().is_some_and(|verb| bare(verb).eq_ignore_ascii_case("pending"))
}

struct Parser<'a> {
    words: Words<'a>,
    context: Context,
}

impl<'a> Parser<'a> {
    fn command(&mut self, verb: &str) -> Parsed<GuardrailsCommand> {
        Ok(GuardrailsCommand::Change(match verb {
            "list" => return self.page(Listing::Rules),
            "pending" => return self.page(Listing::Pending),
            "refused" => return self.page(Listing::Refused),
            "people" => return self.page(Listing::People),
            "why" => return self.why().map(GuardrailsCommand::Query),
            "test" => return self.test(),
            "suggest" => return Ok(GuardrailsCommand::Query(Query::Suggest)),
            "taint" => return Ok(GuardrailsCommand::Query(Query::Taint)),
            "untaint" => self.untaint()?,
            "allow" => self.rule(Effect::Allow)?,
            "deny" => self.rule(Effect::Deny)?,
            "deputy" => self.deputy()?,
            "revoke" => Change::Revoke(self.rule_id()?),
            "pause" => Change::Pause,
            "resume" => Change::Resume,
            "admit" => self.admit()?,
            "block" => Change::Block(self.last_person()?),
            "unblock" => Change::Unblock(self.last_person()?),
            "group" => self.group()?,
            "link" => Change::Link(self.person()?, self.last_person()?),
            "unlink" => Change::Unlink(self.last_person()?),
            _ => return Ok(GuardrailsCommand::Help),
        }))
    }

    fn keyword(&mut self) -> Option<String> {
        self.words.skip_punctuation();
        self.words.next().map(|word| bare(word).to_lowercase())
    }

    fn next_keyword(&self) -> String {
        bare(self.words.peek().unwrap_or_default()).to_lowercase()
    }

    fn page(&mut self, listing: Listing) -> Parsed<GuardrailsCommand> {
        let word = self.keyword().unwrap_or_else(|| "1".to_owned());
        match word.parse() {
            Ok(page @ 1..1_000_000) => Ok(GuardrailsCommand::Query(Query::Page(listing, page))),
            _ => reject(format!("`{word}` is not a page number.")),
        }
    }

    fn rule_id(&mut self) -> Parsed<RuleId> {
        match self.keyword() {
            Some(id) if id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(RuleId::new(id)),
            _ => reject("A rule's id is eight hex digits, as `/guardrails list` shows."),
        }
    }

    fn untaint(&mut self) -> Parsed<Change> {
        match self.words.next().map(bare) {
            Some(all) if all.eq_ignore_ascii_case("all") => Ok(Change::Untaint(None)),
            Some(remote) if !remote.is_empty() => Ok(Change::Untaint(Some(remote.to_owned()))),
            _ => reject("Name a remote that `/guardrails taint` lists, or write `all`."),
        }
    }

    fn why(&mut self) -> Parsed<Query> {
        // Cards name one as "request 12".
        if self.next_keyword() == "request" {
            self.words.next();
        }
        match self.next_keyword().trim_start_matches('#').parse() {
            Ok(id) => {
                self.words.next();
                Ok(Query::WhyRequest(RequestId(id)))
            }
            // Someone who posts anonymously is dropped under their chat's id.
            Err(_) if self.next_keyword().contains(":-") => {
                let account = self.keyword().unwrap_or_default().parse();
                account.map(Query::WhyPerson).or_else(|error| reject(format!("{error}.")))
            }
            Err(_) => self.last_person().map(Query::WhyPerson),
        }
    }

    fn test(&mut self) -> Parsed<GuardrailsCommand> {
        let person = self.leading_person()?;
        let text = std::mem::replace(&mut self.words, Words::new("")).rest();
        match quoted(text).unwrap_or(text) {
            "" => reject("Say what they would ask."),
            text => Ok(GuardrailsCommand::Test { person, text: text.to_owned() }),
        }
    }

    fn rule(&mut self, effect: Effect) -> Parsed<Change> {
        let scope = self.scope()?;
        let (subject, project, lifetime) = self.rule_ending()?;
        if subject.trim_end_matches(['.', '!']).eq_ignore_ascii_case("deputy") {
            return reject("`/guardrails deputy <person>` makes a deputy, and `/guardrails revoke <id>` ends that.");
        }
        Ok(Change::Rule(NewRule { effect, scope, subject: parse_subject(subject)?, project, lifetime }))
    }

    fn deputy(&mut self) -> Parsed<Change> {
        self.words.skip_punctuation();
        let word = self.next_keyword();
        if ["everyone", "here", "group", "chat"].contains(&word.trim_start_matches('@').split(':').next().unwrap_or(""))
        {
            return reject("A deputy is one person. Name each in a command of their own.");
        }
        let scope = Scope::Person(self.leading_person()?);
        let (extra, project, lifetime) = self.rule_ending()?;
        if extra.contains(char::is_alphanumeric) {
            return reject(format!("I didn't expect `{}`.", literal::name(extra).replace('`', "")));
        }
        Ok(Change::Rule(NewRule { effect: Effect::Allow, scope, subject: Subject::Deputy, project, lifetime }))
    }

    /// Takes the rest of the line, and splits the project and the expiry off its end.
    fn rule_ending(&mut self) -> Parsed<(&'a str, Option<ProjectName>, Lifetime)> {
        let text = std::mem::replace(&mut self.words, Words::new("")).rest();
        // The project belongs before the expiry, but is taken after it too.
        let (text, last_project) = split_project(text)?;
        let (text, lifetime) = split_lifetime(text, self.context.now)?;
        let (subject, project) = if last_project.is_some() { (text, last_project) } else { split_project(text)? };
        Ok((subject, project, lifetime))
    }

    fn scope(&mut self) -> Parsed<Scope> {
        self.words.skip_punctuation();
        if let Some(chat) = self.chat()? {
            return Ok(Scope::Chat(chat));
        }
        let word = self.next_keyword();
        let scope = match word.split_once(':') {
            None if word == "everyone" || word == "@everyone" => Scope::Everyone,
            Some(("group", name)) => Scope::Group(group_name(name)?),
            _ => match nearest(&word, ["everyone", "everybody", "here"]).filter(|_| !self.names_someone()) {
                Some("here") => return reject(format!("`{word}` is not a scope. Did you mean `here`?")),
                Some(_) => return reject(format!("`{word}` is not a scope. Did you mean `everyone`?")),
                None => {
                    let scopes = " A scope is `everyone`, `here`, `group:<name>` or a person.";
                    return self.leading_person().map(Scope::Person).map_err(|why| why.followed_by(scopes));
                }
            },
        };
        self.words.next();
        Ok(scope)
    }

    /// Takes `here` or `chat:<platform>:<id>`, if that is what comes next.
    fn chat(&mut self) -> Parsed<Option<Chat>> {
        let word = self.next_keyword();
        let chat = match (word.as_str(), word.strip_prefix("chat:"), &self.context.here) {
            ("here", _, Some(here)) => here.clone(),
            ("here", _, None) => {
                return reject("On the command line, name the chat in place of `here`: `chat:<platform>:<id>`.");
            }
            (_, Some(_), _) => {
                let typed = bare(self.words.peek().unwrap_or_default()).split_once(':').unwrap_or_default().1;
                let chat: Chat = typed.parse().or_else(|error| reject(format!("{error}.")))?;
                checked_chat(chat.platform, chat.id.as_str()).or_else(|error| reject(format!("{error}.")))?
            }
            _ => return Ok(None),
        };
        self.words.next();
        Ok(Some(chat))
    }

    fn admit(&mut self) -> Parsed<Change> {
        if let Some(chat) = self.chat()? {
            return Ok(Change::AdmitChat { chat, role: self.role()? });
        }
        let account = if self.next_keyword() == "as" { self.leading_person()? } else { self.last_person()? };
        Ok(Change::Admit { account, role: self.role()? })
    }

    fn role(&mut self) -> Parsed<RoleName> {
        if self.next_keyword() != "as" {
            return Ok(RoleName::new(MEMBER));
        }
        self.words.next();
        self.keyword().map(RoleName::new).map_or_else(|| reject("Name a role after `as`."), Ok)
    }

    fn group(&mut self) -> Parsed<Change> {
        let name = self.keyword().unwrap_or_default();
        let group = group_name(name.strip_prefix("group:").unwrap_or(&name))?;
        match self.keyword().as_deref() {
            Some("add") => Ok(Change::Join { group, account: self.last_person()? }),
            Some("remove" | "rm") => Ok(Change::Leave { group, account: self.last_person()? }),
            _ => reject("After the group's name comes `add` or `remove`."),
        }
    }
}

fn group_name(name: &str) -> Parsed<GroupName> {
    if (1..=32).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') {
        return Ok(GroupName::new(name));
    }
    reject("A group's name is up to 32 letters, digits, `-` and `_`, as in `group:devs`.")
}
