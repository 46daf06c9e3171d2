//! Cue words and phrases, from one small file a language.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::scan::scan;

bitflags::bitflags! {
    /// What a word or phrase signals. Each is a section, of the same name, in the language files.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Cues: u64 {
        /// Says little by itself.
        const COMMON = 1;
        /// Can be left out anywhere.
        const FILLER = 1 << 1;
        /// Can be left out at the start of a clause.
        const OPENER = 1 << 2;
        /// Can be left out at the end of a clause.
        const CLOSER = 1 << 3;
        /// Starts a new clause even with no comma.
        const JOINER = 1 << 4;
        /// At the start of a clause, makes it lean on the one before.
        const DEPENDENT = 1 << 5;
        const NEGATION = 1 << 6;
        const CONDITION = 1 << 7;
        /// The speaker tells of themselves.
        const PERSONAL = 1 << 8;
        /// The speaker only wonders or intends.
        const TENTATIVE = 1 << 9;
        /// Makes a sentence a rule or preference, wherever it stands.
        const RULE = 1 << 10;
        /// Makes a sentence a rule at the start of a clause.
        const COMMAND = 1 << 11;
        const CORRECTION = 1 << 12;
        const DECISION = 1 << 13;
        /// The assistant says that it will do something.
        const PROMISE = 1 << 14;
        /// Puts an answer off.
        const DEFERRAL = 1 << 15;
        const CANCEL = 1 << 16;
        const DONE = 1 << 17;
        /// Asks for something to be done.
        const REQUEST = 1 << 18;
        /// At the start or the end of a sentence, makes it a question.
        const QUESTION = 1 << 19;
        /// At the start of a reply, answers a question.
        const ANSWER = 1 << 20;
        const NUMBER = 1 << 21;
        const WEEKDAY = 1 << 22;
        const MONTH = 1 << 23;
        /// Any other word of time.
        const TIME = 1 << 24;
        /// Its full stop ends no sentence.
        const ABBREVIATION = 1 << 25;
        const FAILURE = 1 << 26;
        /// Refers to what was said before.
        const RECALL = 1 << 27;
        /// Puts a promised action after the work at hand.
        const LATER = 1 << 29;
        /// Says that something has not happened yet.
        const UNFINISHED = 1 << 30;
        /// Hints at a change of mind, though it is often mere filler.
        const RETHINK = 1 << 31;
        /// Can be left out of what is not a person's own story: articles and the plain present of "to be".
        const LIGHT = 1 << 32;
        /// Starts a phrase that can be left out of its clause, as a preposition does.
        const LINK = 1 << 33;
        /// Says what kind of value follows, but not whose it is.
        const LABEL = 1 << 34;
        /// The speaker tells of a liking or a habit, or gives a name.
        const TRAIT = 1 << 35;
        /// Puts a promised action in the very next turn.
        const SOON = 1 << 36;
        /// Marks something as the speaker's own.
        const POSSESSIVE = 1 << 37;
        /// Japanese grammar, which negation hides in. No file lists it.
        const KANA = 1 << 38;
        /// Comes before the name of something.
        const NAMING = 1 << 39;
        /// Shows that what follows is a kind of thing, not a name.
        const INDEFINITE = 1 << 40;
        /// Tells of something that happened, or keeps happening.
        const EVENT = 1 << 41;
        /// Opens or closes a matter.
        const GREETING = 1 << 42;
        /// Names the listener.
        const ADDRESS = 1 << 43;
        /// A frequent verb that follows its subject directly.
        const VERB = 1 << 44;
        /// Sets a clause against the one before.
        const CONTRAST = 1 << 45;
        /// Says that what was asked cannot be had.
        const REFUSAL = 1 << 46;
        /// Before a colon, says that someone else's text follows.
        const PASTE = 1 << 47;
        /// Allows what a rule may have forbidden.
        const PERMIT = 1 << 48;
        /// Looks like a cue and is none: it only hides the shorter phrase that it starts with.
        const NEUTRAL = 1 << 28;
    }
}

const FILES: [&str; LANGUAGES] = [
    include_str!("../../data/cues/en.txt"),
    include_str!("../../data/cues/es.txt"),
    include_str!("../../data/cues/pt.txt"),
    include_str!("../../data/cues/de.txt"),
    include_str!("../../data/cues/fr.txt"),
    include_str!("../../data/cues/zh.txt"),
    include_str!("../../data/cues/ja.txt"),
];
pub const LANGUAGES: usize = 7;
/// The languages before this one are written with spaces.
pub const CHINESE: usize = 5;
pub const JAPANESE: usize = 6;

/// The phrases as a tree of word hashes. Node 0 is the root.
pub struct Phrases {
    edges: HashMap<(u16, u64), u16>,
    pub nodes: Vec<Node>,
    /// The entries written `*ending`, with their nodes.
    endings: Vec<(&'static str, u16)>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Node {
    pub cues: [Cues; LANGUAGES],
    /// One bit for each word that can follow, which spares most words a look-up. The root has none.
    followers: u64,
}

pub static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    let mut phrases = Phrases { edges: HashMap::default(), nodes: vec![Node::default()], endings: Vec::new() };
    for (language, file) in FILES.iter().enumerate() {
        let mut cues = Cues::empty();
        for line in file.lines().filter(|line| !line.starts_with('#')) {
            match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                Some(section) => cues = Cues::from_name(&section.to_uppercase()).expect("each section names a cue"),
                None => line.split(',').for_each(|phrase| phrases.add(phrase, language, cues)),
            }
        }
    }
    assert!(phrases.nodes.len() <= usize::from(u16::MAX), "the cue files have too many phrases");
    phrases
});

impl Phrases {
    fn add(&mut self, phrase: &'static str, language: usize, cues: Cues) {
        let mut node = 0;
        if let Some(ending) = phrase.trim().strip_prefix('*') {
            node = self.endings.iter().find(|known| known.0 == ending).map_or(self.nodes.len() as u16, |known| known.1);
            if node as usize == self.nodes.len() {
                self.nodes.push(Node::default());
                self.endings.push((ending, node));
            }
            self.nodes[node as usize].cues[language] |= cues;
            return;
        }
        for span in scan(phrase) {
            self.nodes[node as usize].followers |= u64::from(node != 0) << (span.hash % 64);
            node = *self.edges.entry((node, span.hash)).or_insert_with(|| {
                self.nodes.push(Node::default());
                self.nodes.len() as u16 - 1
            });
        }
        if node != 0 {
            self.nodes[node as usize].cues[language] |= cues;
        }
    }

    /// The node of a word that starts a phrase or has a listed ending; 0 for any other.
    pub fn first(&self, word: &str, hash: u64) -> u16 {
        const SHORTEST_STEM: usize = 4;
        let by_ending = || {
            self.endings.iter().find(|(ending, _)| {
                word.len() >= ending.len() + SHORTEST_STEM
                    && word.bytes().last() == ending.bytes().last()
                    && word.ends_with(ending)
            })
        };
        self.edges.get(&(0, hash)).copied().or_else(|| by_ending().map(|&(_, node)| node)).unwrap_or(0)
    }

    /// The node of a phrase that goes on with this word.
    pub fn next(&self, node: u16, word: u64) -> Option<u16> {
        let may_follow = self.nodes[usize::from(node)].followers >> (word % 64) & 1 == 1;
        may_follow.then(|| self.edges.get(&(node, word)).copied()).flatten()
    }
}
