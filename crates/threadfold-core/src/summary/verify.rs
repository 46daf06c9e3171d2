//! Checks what a model wrote against the turns that it read. What they do not bear out is removed.

use foldhash::{HashMap, HashSet};

use super::reply::{MOST_ITEM_CHARS, MOST_SUMMARY_CHARS, PreferenceKind, Reply};
use super::transcript::Turn;
use super::{Answer, Removed};
use crate::memory::{Item, Kind, Speaker};
use crate::text::{Break, Cues, Lexicon, Shape, Word, scan};
use crate::tokens::Encoding;

const MOST_SUMMARY_SENTENCES: usize = 3;
/// Turns with fewer telling words than this may well leave a model nothing to say.
const LEAST_TERMS_TO_REPORT: usize = 8;
/// An item's values must all come from within this many turns of each other, or it mixes up separate things.
const REACH_TURNS: usize = 8;
/// The share of an item's telling words that its turns must have. The rest may be paraphrase.
const LEAST_SUPPORT: f32 = 0.4;
const LEAST_SUMMARY_SUPPORT: f32 = 0.3;

/// The signs of a sentence that can be a rule or a correction.
const LASTING: Cues = Cues::RULE
    .union(Cues::COMMAND)
    .union(Cues::NEGATION)
    .union(Cues::CONDITION)
    .union(Cues::TRAIT)
    .union(Cues::CORRECTION)
    .union(Cues::RETHINK);

/// Something that an item may draw on: a turn, or a line of the memory.
struct Source {
    turn: usize,
    speaker: Speaker,
    /// In lower case, with single spaces.
    plain: String,
    terms: HashSet<u32>,
    is_new: bool,
    /// The turns that a summary drawn from it accounts for.
    covers: Vec<usize>,
}

struct Verifier {
    lexicon: Lexicon,
    sources: Vec<Source>,
    /// What the application states, and the speakers' labels.
    given: Source,
    has_little_to_report: bool,
}

/// A text's telling terms, and those of them that are exact, each with its spelling.
struct Claim {
    terms: Vec<u32>,
    exact: HashMap<u32, String>,
}

pub fn answer(reply: Reply, turns: &[Turn], memory: &[Item], known: &str) -> Result<Answer, String> {
    let mut verifier = Verifier::new(turns, memory, known);
    let mut answer = Answer::default();
    let mut settle = |text: &str, verdict: Result<Item, String>| match verdict {
        Ok(item) => answer.items.push(item),
        Err(_) if text.trim().is_empty() => {}
        Err(reason) => answer.removed.push(Removed { text: text.to_owned(), reason }),
    };
    let mut summary: Option<Item> = None;
    let mut said: Vec<&str> = sentences(&reply.summary).collect();
    if reply.summary.chars().count() == MOST_SUMMARY_CHARS {
        settle(said.pop().unwrap_or_default(), Err("it was cut off".into()));
    }
    for sentence in said.into_iter().take(MOST_SUMMARY_SENTENCES) {
        match (verifier.overview(sentence, Kind::Summary), &mut summary) {
            (Ok(item), _) if item.speaker == Speaker::Tool => {
                settle(sentence, verifier.item(sentence, &[], Kind::Fact))
            }
            (Ok(item), Some(summary)) if summary.text.contains(&item.text) => {}
            (Ok(item), Some(summary)) => summary.text += &format!(" {}", item.text),
            (Ok(item), None) => summary = Some(item),
            (Err(reason), _) => settle(sentence, Err(reason)),
        }
    }
    summary.into_iter().for_each(|summary| settle("", Ok(summary)));
    settle(&reply.topic, verifier.overview(&reply.topic, Kind::Topic));
    for (name, value) in &reply.fields {
        settle(value, verifier.overview(value, Kind::Field(name.clone())));
    }
    for open in &reply.unresolved_items {
        settle(&open.item, verifier.item(&open.item, &open.turns, Kind::Open(open.status)));
    }
    for decision in &reply.key_decisions {
        let item = verifier.item(&decision.decision, &decision.turns, Kind::Decision);
        // One speaker's words do not show that the other alone decided.
        let attribute = |item: Item| match item.kind {
            Kind::Decision if item.speaker != decision.made_by => Item { speaker: Speaker::Mutual, ..item },
            _ => item,
        };
        settle(&decision.decision, item.map(attribute));
    }
    for fact in &reply.facts {
        settle(&fact.fact, verifier.item(&fact.fact, &fact.turns, Kind::Fact));
    }
    for said in &reply.user_preferences_and_corrections {
        let kind = if said.kind == PreferenceKind::Rule { Kind::Rule } else { Kind::Correction };
        settle(&said.correction_or_preference, users_own(&said.correction_or_preference, &said.turns, turns, kind));
    }
    for resolved in &reply.resolved_items {
        let open =
            memory.iter().find(|item| matches!(item.kind, Kind::Open(_)) && item.turn() as i64 == resolved.opened_turn);
        match open {
            Some(open) if verifier.settles(open, resolved.resolved_turn, turns) => answer.resolved.push(open.turn()),
            Some(open) => answer.removed.push(Removed {
                text: format!("resolved: {}", open.text),
                reason: format!("turn {} does not settle it", resolved.resolved_turn),
            }),
            None => {}
        }
    }
    answer.outdated = reply.outdated_turns.iter().filter_map(|&turn| usize::try_from(turn).ok()).collect();
    let says_nothing = answer.resolved.is_empty() && answer.items.iter().all(|item| item.kind == Kind::Topic);
    if says_nothing && !verifier.has_little_to_report {
        return Err(if answer.removed.is_empty() {
            "it was empty"
        } else {
            "nothing in it is borne out by the transcript"
        }
        .into());
    }
    Ok(answer)
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut lexicon = Lexicon::new(Encoding::O200k);
    lexicon.read(text);
    let breaks = lexicon.words.windows(2).filter(|pair| pair[1].before >= Break::Sentence).map(|pair| {
        let gap = pair[0].range().end..pair[1].range().start;
        text[gap.clone()].find(char::is_whitespace).map_or(gap.end, |at| gap.start + at)
    });
    let bounds: Vec<usize> = [0].into_iter().chain(breaks).chain([text.len()]).collect();
    (1..bounds.len()).map(move |end| text[bounds[end - 1]..bounds[end]].trim())
}

/// The user's whole sentence that holds these words: a part of it could lose a "never" or an "unless".
fn users_own(words: &str, cited: &[i64], turns: &[Turn], kind: Kind) -> Result<Item, String> {
    let quote = plain(words.trim_matches(|c: char| !c.is_alphanumeric()));
    let mut users: Vec<&Turn> = turns
        .iter()
        .filter(|turn| {
            turn.speaker == Speaker::User && scan(&quote).nth(1).is_some() && plain(&turn.text).contains(&quote)
        })
        .collect();
    users.sort_by_key(|turn| !cited.contains(&(turn.turn as i64)));
    let turn = users.first().ok_or("the user did not say this")?;
    let sentence = sentences(&turn.text).find(|sentence| plain(sentence).contains(&quote)).unwrap_or(words.trim());
    if sentence.ends_with(['?', '？']) || sentence.chars().count() >= MOST_ITEM_CHARS {
        return Err("it is a question or a paste, not a rule".into());
    }
    // A weak model takes any request for a rule, and what was asked for once must not stay in force.
    let mut lexicon = Lexicon::new(Encoding::O200k);
    lexicon.read(sentence);
    let kind = if lexicon.words.iter().any(|word| word.has(LASTING)) { kind } else { Kind::Fact };
    Ok(Item::new(kind, Speaker::User, sentence.to_owned(), turn.turn))
}

impl Verifier {
    fn new(turns: &[Turn], memory: &[Item], known: &str) -> Self {
        let mut lexicon = Lexicon::new(Encoding::O200k);
        let mut source = |turn, speaker, text: &str, is_new| {
            let words = lexicon.read(text);
            Source {
                turn,
                speaker,
                plain: plain(text),
                terms: lexicon.words[words].iter().map(|word| word.term).collect(),
                is_new,
                covers: vec![turn],
            }
        };
        let given = source(0, Speaker::Tool, &format!("{known} user agent assistant customer"), false);
        let of_item = |item: &Item| Source {
            covers: if matches!(item.kind, Kind::Summary | Kind::Overview) { item.turns.clone() } else { Vec::new() },
            ..source(item.turn(), item.speaker, &item.text, false)
        };
        let mut sources: Vec<Source> = memory.iter().map(of_item).collect();
        sources.extend(
            turns.iter().map(|turn| source(turn.turn, turn.speaker, &format!("{} {}", turn.label, turn.text), true)),
        );
        let is_read =
            |term: &u32| sources.iter().any(|source| source.terms.contains(term)) && !given.terms.contains(term);
        let telling: HashSet<u32> =
            lexicon.words.iter().filter(|word| word.is_content()).map(|word| word.term).filter(is_read).collect();
        Self { lexicon, sources, given, has_little_to_report: telling.len() < LEAST_TERMS_TO_REPORT }
    }

    /// Reads a text, and fails on the first value, name or quotation that no source has.
    fn claim(&mut self, text: &str) -> Result<Claim, String> {
        if text.chars().count() >= MOST_ITEM_CHARS {
            return Err("it is too long".into());
        }
        let words = self.lexicon.read(text);
        let words = &self.lexicon.words[words];
        let sources = || self.sources.iter().chain([&self.given]);
        let mut claim = Claim { terms: Vec::new(), exact: HashMap::default() };
        for word in words
            .iter()
            .filter(|word| (word.is_content() || word.shape.is_value()) && !self.given.terms.contains(&word.term))
        {
            let (spelled, rarity) = (&text[word.range()], self.lexicon.terms[word.term as usize].rarity);
            if is_exact(word, spelled, rarity) {
                // Terms are stems, which is too loose for a name or a path.
                let lower = plain(spelled);
                let whole = lower.split('\'').next().unwrap_or(&lower);
                if !sources().any(|source| source.terms.contains(&word.term) && source.plain.contains(whole)) {
                    return Err(format!("\"{spelled}\" is not in the transcript"));
                }
                claim.exact.insert(word.term, spelled.to_owned());
            }
            claim.terms.extend((word.shape != Shape::Ideograph || rarity > 0.0).then_some(word.term));
        }
        // A weak model chats on, and its "I will" would read as a promise of the agent's.
        let is_copied =
            || quotations(text).next().is_some() || sources().any(|source| source.plain.contains(&plain(text)));
        if words.iter().any(|word| word.has(Cues::PERSONAL) && !word.is_name) && !is_copied() {
            return Err("it speaks in the first person".into());
        }
        match quotations(text).find(|quote| !sources().any(|source| source.plain.contains(&plain(quote)))) {
            Some(_) => Err("it quotes words that are not in the transcript".into()),
            None if claim.terms.is_empty() => Err("it says nothing".into()),
            None => Ok(claim),
        }
    }

    /// A text about the turns as a whole.
    fn overview(&mut self, text: &str, kind: Kind) -> Result<Item, String> {
        let claim = self.claim(text)?;
        if support(&claim.terms, self.sources.iter()) < LEAST_SUMMARY_SUPPORT {
            return Err("too little of it is in the transcript".into());
        }
        // What only a tool said is shown as the tool's, so that it cannot pass for what the user wants.
        let spoken = || self.sources.iter().filter(|source| source.speaker != Speaker::Tool);
        let is_spoken = support(&claim.terms, spoken()) >= LEAST_SUMMARY_SUPPORT
            && quotations(text).all(|quote| spoken().any(|source| source.plain.contains(&plain(quote))));
        if kind == Kind::Topic && !is_spoken {
            return Err("only a tool said this".into());
        }
        let speaker = if is_spoken { Speaker::Mutual } else { Speaker::Tool };
        let turns = || self.sources.iter().flat_map(|source| source.covers.iter().copied());
        let best =
            self.sources.iter().rev().max_by(|a, b| {
                support(&claim.terms, [*a].into_iter()).total_cmp(&support(&claim.terms, [*b].into_iter()))
            });
        let mut cited: Vec<usize> = match kind {
            Kind::Summary => turns().min().into_iter().chain(turns().max()).collect(),
            _ => best.map(|source| source.turn).into_iter().collect(),
        };
        cited.dedup();
        if cited.is_empty() {
            return Err("there is no turn to cite".into());
        }
        Ok(Item { turns: cited, is_paraphrase: true, ..Item::new(kind, speaker, one_line(text), 0) })
    }

    /// A text about one place in the conversation. It cites the turn that bears it out best, whatever the model said.
    fn item(&mut self, text: &str, cited: &[i64], kind: Kind) -> Result<Item, String> {
        let claim = self.claim(text)?;
        let fit = |source: &Source| {
            support(&claim.terms, [source].into_iter()) + if cited.contains(&(source.turn as i64)) { 0.2 } else { 0.0 }
        };
        let main =
            self.sources.iter().rev().max_by(|a, b| fit(a).total_cmp(&fit(b))).ok_or("there is no turn to cite")?;
        let near = || {
            self.sources.iter().filter(|source| {
                source.turn.abs_diff(main.turn) <= REACH_TURNS
                    || (cited.contains(&(source.turn as i64)) && !source.is_new)
            })
        };
        let mut turns = vec![main.turn];
        let mut exact: Vec<_> = claim.exact.iter().filter(|(term, _)| !main.terms.contains(term)).collect();
        exact.sort();
        for (term, spelled) in exact {
            let holder = near()
                .find(|source| source.terms.contains(term))
                .ok_or(format!("\"{spelled}\" belongs to another part of the conversation"))?;
            turns.extend((!turns.contains(&holder.turn)).then_some(holder.turn));
        }
        // Real names must not carry a statement that is otherwise made up.
        let rest: Vec<u32> = claim.terms.iter().copied().filter(|term| !claim.exact.contains_key(term)).collect();
        if support(&claim.terms, near()) < LEAST_SUPPORT || (rest.len() > 2 && support(&rest, near()) == 0.0) {
            return Err("too little of it is in the turns that it cites".into());
        }
        // What only a tool said is a record of that, never a task or a decision.
        let kind = if main.speaker == Speaker::Tool { Kind::Fact } else { kind };
        Ok(Item { turns, is_paraphrase: true, ..Item::new(kind, main.speaker, one_line(text), 0) })
    }

    /// Whether a later turn replies to the item or names its matter, and does more than put it off again.
    fn settles(&mut self, open: &Item, turn: i64, turns: &[Turn]) -> bool {
        let words = self.lexicon.read(&open.text);
        let matter = self.lexicon.words[words].iter().filter(|word| word.is_content() && !word.has(Cues::PROMISE));
        let matter: HashSet<u32> = matter.map(|word| word.term).collect();
        turns.iter().filter(|later| later.turn as i64 == turn && later.turn > open.turn()).any(|later| {
            let words = self.lexicon.read(&later.text);
            let words = &self.lexicon.words[words];
            (later.turn == open.turn() + 1 || words.iter().any(|word| matter.contains(&word.term)))
                && !words.iter().any(|word| word.has(Cues::DEFERRAL | Cues::UNFINISHED))
        })
    }
}

/// A value, a name, or a word so rare that it cannot be paraphrase.
fn is_exact(word: &Word, spelled: &str, rarity: f32) -> bool {
    // At the start of a sentence a capital proves nothing, but the vocabulary knows "John" better than "john".
    let is_name = spelled.starts_with(char::is_uppercase)
        && (rarity > 0.75 || Encoding::O200k.rarity(&format!(" {spelled}")) < rarity);
    word.is_value() || word.is_name || word.shape == Shape::Symbol || is_name
}

fn support<'s>(terms: &[u32], sources: impl Iterator<Item = &'s Source> + Clone) -> f32 {
    terms.iter().filter(|term| sources.clone().any(|source| source.terms.contains(term))).count() as f32
        / terms.len() as f32
}

/// What stands between double quotation marks, or between single ones that are no apostrophes.
fn quotations(text: &str) -> impl Iterator<Item = &str> {
    let double = text.split(['"', '“', '”', '„', '«', '»', '「', '」']).skip(1).step_by(2);
    let single = text.split(" '").skip(1).filter_map(|rest| Some(rest.rsplit_once('\'')?.0));
    double.chain(single).map(|quote| quote.trim_matches(|c: char| !c.is_alphanumeric()))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
