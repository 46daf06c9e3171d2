//! Decides which labels are speakers, from the file as a whole.

use std::collections::HashMap;

use threadfold_core::{Error, Result, Role, json};

use super::label::{Label, Style};
use crate::{Options, speakers};

/// Words that head lines of ordinary writing, so they raise no doubt however often they come.
const HEADWORDS: &str = "note|notes|nb|ps|example|examples|warning|error|tip|important|summary|input|output|result|\
                         subject|date|title|todo|pros|cons|usage|edit|update|source|status|total|name|description";
/// More different names than this are not a cast, and are not tracked.
const MOST_NAMES: usize = 1000;

pub struct Cast<'a> {
    file: &'a str,
    options: &'a Options,
    /// The style of the speakers' labels, and whether the first has a time.
    style: Option<(Style, bool)>,
    /// The loose names that stand in for a side with no clear one.
    loose: Vec<&'a str>,
    /// The labels that were taken as text but may be speakers: the first, and how many.
    doubted: Option<(&'a str, usize)>,
    /// The unknown names that come more than once.
    repeated: Vec<String>,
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
        let side = |name| clear(name).or_else(|| speakers::loose(name));
        let has =
            |style, role| uses.iter().any(|used| used.label.style == style && side(used.label.name) == Some(role));
        let sides = || uses.iter().filter(|used| matches!(side(used.label.name), Some(Role::User | Role::Assistant)));
        // A title may be a speaker's name, so the style is the first that both sides have.
        let first = sides().find(|used| has(used.label.style, Role::User) && has(used.label.style, Role::Assistant));
        let first = first.or_else(|| sides().find(|used| clear(used.label.name).is_some())).or_else(|| sides().next());
        let style = first.map(|used| (used.label.style, used.label.time.is_some()));
        uses.retain(|used| used.label.style == style.map_or(Style::Plain, |(style, _)| style));

        let mut cast = Self { file, options, style, loose: Vec::new(), doubted: None, repeated: Vec::new() };
        let unknown = || uses.iter().filter(|used| side(used.label.name).is_none() && !is_headword(used.label.name));
        for role in [Role::User, Role::Assistant] {
            // A header may hold a clear name once, as in `Agent: Sam`, so the most frequent name decides.
            let names = uses.iter().rev().filter(|used| side(used.label.name) == Some(role));
            match names.max_by_key(|used| (used.count, clear(used.label.name).is_some())) {
                Some(used) => cast.loose.push(used.label.name),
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
        let clear = speakers::clear(name, &self.options.speakers);
        let is_cast = is_stamped || self.loose.iter().any(|cast| cast.to_lowercase() == name.to_lowercase());
        let role = clear.or_else(|| speakers::loose(name).filter(|_| is_cast)).filter(|_| is_in_style);
        // `System: Ubuntu 24.04` in a bug report must not gain the system's authority.
        let is_in_place = |role: &Role| match role {
            _ if stated.is_some() || is_stamped => true,
            Role::System => matches!(speaker, None | Some(Role::System)),
            Role::Tool => matches!(speaker, Some(Role::Assistant | Role::Tool)),
            Role::User | Role::Assistant => true,
        };
        let role = role.filter(is_in_place);
        if role.is_none() && is_stamped && speaker.is_some() && !is_headword(name) {
            return Err(Error::at(self.file, name, speakers::unknown(name)));
        }
        let may_speak = clear.is_some()
            || is_in_style && (speakers::loose(name).is_some() || self.repeated.contains(&name.to_lowercase()));
        if role.is_none() && may_speak && speaker.is_some() {
            self.doubted.get_or_insert((name, 0)).1 += 1;
        }
        Ok(role)
    }

    pub fn doubts(&self) -> Option<String> {
        let (name, count) = self.doubted?;
        let line = self.file[..json::span(self.file, name).start].matches('\n').count() + 1;
        let more = if count > 1 { format!(" and {} more like it", count - 1) } else { String::new() };
        Some(format!(
            "read {name:?} on line {line}{more} as text, not as a speaker; \
             a speaker is written like the other labels, and named with --speaker NAME=ROLE"
        ))
    }
}

fn is_headword(name: &str) -> bool {
    HEADWORDS.split('|').any(|word| word.eq_ignore_ascii_case(name))
}
