//! Labels that were taken as text but may be speakers: which stop the reading, and which get a notice.

use threadfold_core::{Error, Result, Role, json};

use super::label::Label;
use crate::speakers;

/// Words that head lines of ordinary writing, so they raise no doubt however often they come.
const HEADWORDS: &str = "note|notes|nb|ps|example|examples|warning|error|tip|important|summary|input|output|result|\
                         subject|date|title|todo|pros|cons|usage|edit|update|source|status|total|name|description|\
                         step|day|option|item|order|email|phone|address|reason|issue|problem|context|goal|task|\
                         details|comment|reminder|fyi|btw|link|version|price|amount|product|rule|also|correction";
const PRONOUNS: [&str; 6] = ["i", "my", "we", "you", "your", "me"];

/// How much speaks for a label being a speaker's.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Doubt {
    /// Too much, if its turn's speaker also has the next turn: it then stands where the reply is missing.
    IfUnanswered,
    /// The same, and also if no turn follows.
    IfLast,
    Grave,
}

pub struct Doubts<'a> {
    file: &'a str,
    /// The first label for the notice, and how many there are.
    noticed: Option<(&'a str, usize)>,
    /// The most doubtful label of the turn being read.
    pending: Option<(&'a str, Doubt)>,
}

impl<'a> Doubts<'a> {
    pub fn new(file: &'a str) -> Self {
        Self { file, noticed: None, pending: None }
    }

    pub fn raise(&mut self, name: &'a str, doubt: Doubt) {
        if self.pending.is_none_or(|(_, pending)| doubt > pending) {
            self.pending = Some((name, doubt));
        }
    }

    pub fn notice(&mut self, name: &'a str) {
        self.noticed.get_or_insert((name, 0)).1 += 1;
    }

    pub fn end_turn(&mut self, speaker: Option<Role>, next: Option<Role>) -> Result<()> {
        let least = match next {
            None => Doubt::IfLast,
            _ if next == speaker => Doubt::IfUnanswered,
            _ => Doubt::Grave,
        };
        match self.pending.take() {
            Some((name, doubt)) if doubt >= least => Err(Error::at(self.file, name, speakers::unclear(name))),
            _ => Ok(()),
        }
    }

    pub fn note(&self) -> Option<String> {
        let (name, count) = self.noticed?;
        let line = self.file[..json::span(self.file, name).start].matches('\n').count() + 1;
        let more = if count > 1 { format!(" and {} more like it", count - 1) } else { String::new() };
        Some(format!(
            "read {name:?} on line {line}{more} as text, not as a speaker; \
             a speaker is written like the other labels, and named with --speaker NAME=ROLE"
        ))
    }
}

pub fn is_headword(name: &str) -> bool {
    HEADWORDS.split('|').any(|word| word.eq_ignore_ascii_case(speakers::unnumbered(name)))
}

/// `Sam Lee` could be a person, and `My question` or `Note` could not.
pub fn may_be_person(name: &str) -> bool {
    !is_headword(name) && !name.split_whitespace().skip(1).any(|word| word.starts_with(char::is_lowercase))
}

pub fn is_speech(label: &Label) -> bool {
    let mut words = label.text.split(|c: char| !c.is_alphabetic());
    words.any(|word| PRONOUNS.iter().any(|pronoun| pronoun.eq_ignore_ascii_case(word)))
}
