//! Decides which labels are speakers, from the file as a whole.

use std::collections::HashMap;

use threadfold_core::{Error, Result, Role};

use super::doubts::{self, Doubt, Doubts, is_headword};
use super::label::{Label, Style};
use crate::{Options, speakers};

/// More different names than this are not a cast, and are not tracked.
const MOST_NAMES: usize = 1000;

pub struct Cast<'a> {
    file: &'a str,
    options: &'a Options,
    /// The style of the speakers' labels, and whether the first has a time.
    style: Option<(Style, bool)>,
    /// The main name of each side.
    leads: Vec<&'a str>,
    kind: Kind,
    pub doubts: Doubts<'a>,
    /// The unknown names that come more than once.
    repeated: Vec<String>,
}

/// Who is talking, which decides what a third name is.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A user and a model, who may quote anyone.
    Model,
    /// A customer and a help desk, which others may join.
    Desk,
    Other,
}

/// One name in one style: its first label, and how many it has.
struct Use<'a> {
    label: Label<'a>,
    count: usize,
}

impl<'a> Cast<'a> {
    pub fn find(labels: impl Iterator<Item = Label<'a>>, file: &'a str, options: &'a Options) -> Result<Self> {
        let clear = |name| speakers::clear(name, &options.speakers);
        let (mut uses, mut positions) = (Vec::<Use>::new(), HashMap::<_, usize>::new());
        for label in labels {
            let key = (label.name.to_lowercase(), label.style as u8);
            if let Some(&position) = positions.get(&key) {
                uses[position].count += 1;
            } else if uses.len() < MOST_NAMES || clear(label.name).is_some() {
                positions.insert(key, uses.len());
                uses.push(Use { label, count: 1 });
            }
        }
        let side = |name| speakers::any(name, &options.speakers);
        let has =
            |style, role| uses.iter().any(|used| used.label.style == style && side(used.label.name) == Some(role));
        let sides = || uses.iter().filter(|used| matches!(side(used.label.name), Some(Role::User | Role::Assistant)));
        // A title may be a speaker's name, so the style is the first that both sides have.
        let first = sides().find(|used| has(used.label.style, Role::User) && has(used.label.style, Role::Assistant));
        let marked = || sides().filter(|used| used.label.style != Style::Alone);
        let first =
            first.or_else(|| marked().find(|used| clear(used.label.name).is_some())).or_else(|| marked().next());
        let style = first.map(|used| (used.label.style, used.label.time.is_some()));
        uses.retain(|used| used.label.style == style.map_or(Style::Plain, |(style, _)| style));

        let names = |role| uses.iter().map(|used| used.label.name).filter(|&name| side(name) == Some(role)).collect();
        let kind = Kind::of(names(Role::User), names(Role::Assistant));
        let mut cast =
            Self { file, options, style, leads: Vec::new(), kind, doubts: Doubts::new(file), repeated: Vec::new() };
        let is_unknown =
            |name| side(name).is_none() && speakers::stated(name, &options.speakers).is_none() && !is_headword(name);
        let unknown = || uses.iter().filter(|used| is_unknown(used.label.name));
        let may_lead = |name, role| match (kind, role) {
            (Kind::Model, Role::Assistant) => is_model(name),
            (Kind::Model, _) => speakers::desk(name).is_none(),
            _ => true,
        };
        for role in [Role::User, Role::Assistant] {
            // A header may hold a clear name once, as in `Agent: Sam`, so the most frequent name decides.
            let names =
                uses.iter().rev().filter(|used| side(used.label.name) == Some(role) && may_lead(used.label.name, role));
            match names.max_by_key(|used| (used.count, clear(used.label.name).is_some())) {
                Some(used) => cast.leads.push(used.label.name),
                // With one side missing, an unknown name is most likely that side.
                None => {
                    if let Some(used) = unknown().rev().max_by_key(|used| used.count)
                        && (used.count > 1 || uses.iter().map(|used| used.count).sum::<usize>() > 2)
                    {
                        return Err(Error::at(file, used.label.name, speakers::unknown(used.label.name)));
                    }
                }
            }
        }
        cast.repeated = unknown().filter(|used| used.count > 1).map(|used| used.label.name.to_lowercase()).collect();
        Ok(cast)
    }

    /// Whose turn a label starts, after `speaker`'s. With `None`, its line is part of what `speaker` says.
    pub fn role(&mut self, label: &Label<'a>, speaker: Option<Role>) -> Result<Option<Role>> {
        let Some((style, is_timed)) = self.style else { return Ok(None) };
        let (name, is_in_style) = (label.name, label.style == style);
        // In a pasted string literal, all lines but the first are indented.
        let is_in_style = is_in_style || (speaker.is_none() && (style, label.style) == (Style::Indented, Style::Plain));
        let is_stamped = is_timed && is_in_style && label.time.is_some();
        let stated = speakers::stated(name, &self.options.speakers);
        if stated == Some(None) || (label.style == Style::Alone && !is_in_style) {
            return Ok(None);
        }
        let is_sure = stated.is_some() || is_stamped;
        let known = speakers::any(name, &self.options.speakers);
        let role = known.filter(|&role| is_in_style && (is_sure || self.speaks(label, role, speaker)));
        if role.is_some() {
            self.doubts.end_turn(speaker, role)?;
        } else if let Some(speaker) = speaker {
            if is_stamped && !is_headword(name) {
                return Err(Error::at(self.file, name, speakers::unknown(name)));
            }
            let is_repeated = self.repeated.contains(&name.to_lowercase());
            let doubt = is_in_style.then(|| self.doubt(label, known, speaker, is_repeated)).flatten();
            doubt.into_iter().for_each(|doubt| self.doubts.raise(name, doubt));
            let is_odd = known.is_some() || is_repeated || doubt.is_some() && self.kind == Kind::Desk;
            if speakers::clear(name, &self.options.speakers).is_some() || is_in_style && is_odd {
                self.doubts.notice(name);
            }
        }
        Ok(role)
    }

    /// Whether this is a third person, such as a supervisor, whose name the role alone would lose.
    pub fn is_newcomer(&self, name: &str) -> bool {
        !self.leads(name) && speakers::desk(name).is_some() && speakers::clear(name, &[]).is_none()
    }

    fn leads(&self, name: &str) -> bool {
        self.leads.iter().any(|lead| lead.to_lowercase() == name.to_lowercase())
    }

    /// Whether a known name with no time starts a turn.
    fn speaks(&self, label: &Label, role: Role, speaker: Option<Role>) -> bool {
        let name = label.name;
        let is_clear = speakers::clear(name, &[]).is_some();
        let joins = speakers::desk(name).is_some() && !label.has_value();
        match role {
            // `System: Ubuntu 24.04` in a bug report must not gain the system's authority.
            Role::System => matches!(speaker, None | Some(Role::System)),
            Role::Tool => matches!(speaker, Some(Role::Assistant | Role::Tool)),
            _ if self.leads(name) => true,
            _ if label.style == Style::Alone => false,
            Role::User => is_clear || joins && self.kind == Kind::Desk,
            Role::Assistant if self.kind == Kind::Model => name.eq_ignore_ascii_case("assistant"),
            Role::Assistant => is_clear || joins,
        }
    }

    /// How likely it is that a label within `speaker`'s turn is someone else's.
    fn doubt(&self, label: &Label, known: Option<Role>, speaker: Role, is_repeated: bool) -> Option<Doubt> {
        let is_users = speaker == Role::User;
        match known {
            Some(Role::System | Role::Tool) => None,
            Some(role) if role == speaker => None,
            Some(_) if is_users && (is_model(label.name) || !label.has_value()) => Some(Doubt::IfLast),
            Some(_) => Some(Doubt::IfUnanswered),
            None if !doubts::may_be_person(label.name) => None,
            None if label.has_value() && label.text.contains(|c: char| c.is_ascii_digit() || c == '@') => None,
            // A model's replies are full of labels and headings.
            None if !is_users && (self.kind == Kind::Model || label.text.is_empty()) => None,
            None if is_users && self.kind == Kind::Desk && (is_repeated || doubts::is_speech(label)) => {
                Some(Doubt::Grave)
            }
            None if is_users && self.kind != Kind::Model && doubts::is_speech(label) => Some(Doubt::IfLast),
            None => Some(Doubt::IfUnanswered),
        }
    }
}

impl Kind {
    /// From each side's names, in the order in which they first come.
    fn of(users: Vec<&str>, assistants: Vec<&str>) -> Self {
        let is_at_desk = |name: &&str| speakers::desk(name).is_some();
        // A desk's script may be quoted before the model's first reply.
        let replying = if users.iter().any(is_at_desk) { assistants.len() } else { 1 };
        match users.first() {
            Some(first) if is_at_desk(first) => Self::Desk,
            Some(_) if assistants.into_iter().take(replying).any(is_model) => Self::Model,
            _ => Self::Other,
        }
    }
}

fn is_model(name: &str) -> bool {
    speakers::clear(name, &[]) == Some(Role::Assistant) && speakers::desk(name).is_none()
}
