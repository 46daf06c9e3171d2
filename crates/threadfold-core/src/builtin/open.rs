//! Finds what is still open: promises not yet kept and questions not really answered.

use std::ops::Range;

use super::reading::{Reading, Sentence, shared};
use crate::history::History;
use crate::memory::{Kind, Speaker, Status};
use crate::text::{Break, Cues, Shape, Word, split_at_breaks};
use crate::wire::Role;

/// How many items are followed at once; older ones stay open.
const MOST_FOLLOWED: usize = 32;
/// A promise with more than this many tokens after it is being kept on the spot.
const MOST_TOKENS_AFTER: usize = 60;
/// "Never mind" with nothing named refers to a request this many turns back at most.
const CANCEL_REACH: usize = 4;
/// A longer reply is taken to answer all that it was asked.
const MOST_REPLY_WORDS: usize = 90;
/// In a longer text, only the closing words speak to the user; the rest is a draft, a story or advice.
const MOST_MESSAGE_WORDS: usize = 120;

struct Pending {
    sentence: usize,
    topic: Vec<u32>,
}

struct Tracker<'r, 'h> {
    reading: &'r mut Reading<'h>,
    open: Vec<Pending>,
    /// What the user said lately, which they may yet cancel.
    requests: Vec<Pending>,
    /// The user's questions and requests that have had no reply yet.
    asked: Vec<usize>,
    /// The latest turn that reported something done. A bare "never mind" does not reach back past it.
    last_done: usize,
}

/// `calls[turn]` holds the words of that turn's tool calls.
pub fn find(reading: &mut Reading, history: &History, calls: &[Range<usize>]) {
    let mut tracker = Tracker { reading, open: Vec::new(), requests: Vec::new(), asked: Vec::new(), last_done: 0 };
    for (turn, calls) in calls.iter().enumerate() {
        let sentences = tracker.reading.of_turn(turn);
        for index in sentences.clone() {
            if matches!(tracker.reading.sentences[index].kind, Kind::Open(_)) {
                tracker
                    .open
                    .push(Pending { sentence: index, topic: tracker.reading.topic(&tracker.reading.sentences[index]) });
            }
        }
        if history.role(turn) == Role::Assistant {
            tracker.close_fulfilled(turn, sentences.clone(), calls.clone());
            let acts = !calls.is_empty() || (turn + 1 < history.len() && history.role(turn + 1) == Role::Assistant);
            tracker.open_promises(sentences.clone(), acts);
            if !acts && !sentences.is_empty() {
                tracker.open_passed_over(sentences);
            }
            tracker.asked.clear();
            if tracker.reading.sentences[tracker.reading.of_turn(turn)]
                .iter()
                .any(|sentence| sentence.has(Cues::DONE) && !sentence.has(Cues::NEGATION))
            {
                tracker.last_done = turn;
            }
        } else {
            sentences.for_each(|index| tracker.hear_user(index));
        }
        for list in [&mut tracker.open, &mut tracker.requests] {
            list.drain(..list.len().saturating_sub(MOST_FOLLOWED));
        }
    }
}

fn is_promise(sentence: &Sentence) -> bool {
    // Many languages promise in the present tense, with only a "later" to show it.
    let is_put_off = sentence.cues.contains(Cues::LATER | Cues::PERSONAL | Cues::ADDRESS)
        && !sentence.has(Cues::DONE | Cues::TENTATIVE | Cues::POSSESSIVE);
    (sentence.has(Cues::PROMISE | Cues::DEFERRAL) || is_put_off)
        && !sentence.is_question
        && sentence.is_said_by(Speaker::Agent)
}

/// The clause of a sentence that holds its promise.
fn promise_clause(words: &[Word]) -> &[Word] {
    let has = |cues: Cues| split_at_breaks(words).find(|clause| clause.iter().any(|word| word.has(cues)));
    has(Cues::PROMISE).or_else(|| has(Cues::DEFERRAL | Cues::LATER)).unwrap_or(words)
}

impl Tracker<'_, '_> {
    fn sentence(&self, index: usize) -> &Sentence {
        &self.reading.sentences[index]
    }

    fn topic(&self, index: usize) -> Vec<u32> {
        self.reading.topic(self.sentence(index))
    }

    /// How much of a topic these terms cover, from 0 to 1. Words that the conversation seldom uses count most.
    fn coverage(&self, topic: &[u32], terms: &[u32]) -> f32 {
        let weight = |term: u32| {
            let term = &self.reading.lexicon.terms[term as usize];
            // A word that is never used again could not have been repeated by anything.
            term.rarity * if term.uses == 1 { 0.5 } else { 1.0 / (term.uses as f32 - 1.0).sqrt() }
        };
        shared(topic, terms).map(weight).sum::<f32>() / topic.iter().copied().map(weight).sum::<f32>().max(f32::EPSILON)
    }

    fn hear_user(&mut self, index: usize) {
        let sentence = self.sentence(index);
        if !sentence.is_said_by(Speaker::User) {
        } else if sentence.has(Cues::CANCEL) && !sentence.is_question {
            self.cancel(index);
        } else if self
            .reading
            .words(sentence)
            .windows(3)
            .any(|words| words[0].has(Cues::PROMISE) && words[2].has(Cues::ADDRESS) && !words[2].has(Cues::LIGHT))
            && !sentence.is_question
            && sentence.kind == Kind::Fact
            && !sentence.has(Cues::TENTATIVE | Cues::CONDITION | Cues::NEGATION | Cues::FILLER)
            && sentence.text_length <= 60
        {
            self.open(index, self.topic(index), Status::AwaitingUser, None);
        } else if sentence.kind != Kind::Rule {
            self.asked.extend((sentence.is_question || sentence.has(Cues::REQUEST)).then_some(index));
            self.asked.drain(..self.asked.len().saturating_sub(MOST_FOLLOWED));
            self.requests.push(Pending { sentence: index, topic: self.topic(index) });
        }
    }

    fn close_fulfilled(&mut self, turn: usize, sentences: Range<usize>, calls: Range<usize>) {
        if self.open.is_empty() {
            return;
        }
        let states = |&index: &usize| {
            let sentence = self.sentence(index);
            !is_promise(sentence)
                && !sentence.is_question
                && sentence.carried.is_none()
                && !sentence.has(Cues::UNFINISHED)
        };
        let mut evidence: Vec<(Vec<u32>, Cues)> =
            sentences.filter(states).take(12).map(|index| (self.topic(index), self.sentence(index).cues)).collect();
        evidence.push((self.reading.topic_of(&self.reading.lexicon.words[calls.clone()]), Cues::DONE));
        let is_closed = |item: &Pending| {
            let promise = self.sentence(item.sentence);
            let is_due = promise.speaker == Speaker::Agent
                && promise.carried.is_none()
                && turn <= promise.turn + if promise.has(Cues::SOON) { 6 } else { 2 }
                && !promise.has(Cues::DEFERRAL);
            let is_taken_up = is_due && !promise.has(Cues::LATER) && (promise.has(Cues::SOON) || !calls.is_empty());
            is_taken_up
                || evidence.iter().any(|(terms, cues)| {
                    let (common, share) = (shared(&item.topic, terms).count(), self.coverage(&item.topic, terms));
                    // "As promised" needs only to name the matter.
                    if cues.contains(Cues::DONE | Cues::RECALL) {
                        common > 0
                    } else if cues.contains(Cues::DONE) {
                        share >= 0.4 || (common >= 2 && share >= 0.25)
                    } else {
                        share >= 0.7 || (common >= 2 && share >= 0.45)
                    }
                })
        };
        let closed: Vec<usize> = self.open.iter().filter(|item| is_closed(item)).map(|item| item.sentence).collect();
        self.close(&closed);
    }

    fn close(&mut self, sentences: &[usize]) {
        self.open.retain(|item| !sentences.contains(&item.sentence));
        for &index in sentences {
            if matches!(self.sentence(index).kind, Kind::Open(_)) {
                self.reading.sentences[index].kind = Kind::Fact;
            }
        }
    }

    fn open(&mut self, index: usize, topic: Vec<u32>, status: Status, response: Option<usize>) {
        if !topic.is_empty() && self.open.iter().all(|item| item.sentence != index) {
            let sentence = &mut self.reading.sentences[index];
            (sentence.kind, sentence.response) = (Kind::Open(status), response);
            self.open.push(Pending { sentence: index, topic });
        }
    }

    /// Opens what an agent's turn promises, or the question that it puts off.
    fn open_promises(&mut self, reply: Range<usize>, acts: bool) {
        for index in reply {
            let sentence = self.sentence(index);
            if !is_promise(sentence) || !self.is_left_for_later(sentence, acts) {
                continue;
            }
            let clause = promise_clause(self.reading.words(sentence));
            // "I'll add one" names its object earlier in the sentence.
            let is_elliptic = clause
                .iter()
                .take(4)
                .any(|word| word.has(Cues::INDEFINITE | Cues::DEPENDENT) && !word.has(Cues::LIGHT | Cues::LINK));
            let promised = self
                .reading
                .topic_of(clause.split(|word| word.has(Cues::LATER)).max_by_key(|part| part.len()).unwrap_or(clause));
            let is_specific = promised.len() >= 2 && !is_elliptic;
            let topic = if is_specific { promised } else { self.topic(index) };
            let overlap = |&question: &usize| shared(&self.topic(question), &topic).count();
            let puts_off = |question: &usize| overlap(question) > 0 || !is_specific || !sentence.has(Cues::PROMISE);
            let is_about = |question: &usize| (sentence.has(Cues::DEFERRAL) && puts_off(question)) || topic.len() <= 1;
            match self.asked.iter().copied().filter(is_about).max_by_key(overlap) {
                Some(question) => self.open_question(question, Status::InProgress, Some(index)),
                None if topic.len() >= 2 && (sentence.has(Cues::PROMISE) || !sentence.has(Cues::DEFERRAL)) => {
                    self.open(index, topic, Status::NotStarted, None);
                }
                None => {}
            }
        }
    }

    /// Whether a promise is owed to the user, and not kept on the spot. `acts` if its turn goes on to do something.
    fn is_left_for_later(&self, sentence: &Sentence, acts: bool) -> bool {
        let defers = sentence.has(Cues::DEFERRAL);
        let introduces =
            self.reading.gap_after(sentence.source, sentence.words.end - 1, &sentence.text_words).contains([':', '：']);
        let after =
            self.reading.lexicon.words[sentence.words.end..sentence.text_words.end].iter().take(4 * MOST_TOKENS_AFTER);
        let goes_on = after.map(|word| usize::from(word.quarters)).sum::<usize>() > 4 * MOST_TOKENS_AFTER;
        let is_aside = !acts || sentence.words.end < sentence.text_words.end;
        let is_put_off = sentence.has(Cues::LATER) || (defers && !sentence.has(Cues::SOON) && is_aside);
        let awaits_user = sentence.has(Cues::CONDITION | Cues::REQUEST) && !defers && !sentence.has(Cues::LATER);
        let is_refusal = promise_clause(self.reading.words(sentence)).iter().any(|word| word.has(Cues::NEGATION))
            && !is_put_off
            && !defers;
        // Friends say "I'll" of their own lives all the time.
        let is_own_plan = self.reading.agent_is_person && !sentence.has(Cues::ADDRESS) && !defers;
        let (words, text) = (self.reading.words(sentence), self.reading.sources[sentence.source].as_ref());
        let promise =
            words.iter().find(|word| word.has(Cues::PROMISE | Cues::DEFERRAL | Cues::LATER)).unwrap_or(&words[0]);
        let line = text[..promise.range().start].rsplit('\n').next().unwrap_or_default();
        let is_draft = line.matches(['"', '“', '”']).count() % 2 == 1
            || (sentence.text_length > MOST_MESSAGE_WORDS
                && (sentence.words.end < sentence.text_words.end || !sentence.has(Cues::ADDRESS)));
        !(introduces || is_draft || awaits_user || is_refusal || is_own_plan) && (is_put_off || !(goes_on || acts))
    }

    /// Of two questions on different things in one turn, a reply often takes up only one.
    fn open_passed_over(&mut self, reply: Range<usize>) {
        let questions: Vec<usize> =
            self.asked.iter().copied().filter(|&index| self.sentence(index).is_question).collect();
        let said = &self.reading.lexicon.words[self.sentence(reply.start).text_words.clone()];
        let gives_value = said.iter().any(|word| matches!(word.shape, Shape::Code | Shape::Clock));
        let (Some(&first), true) = (questions.first(), said.len() <= MOST_REPLY_WORDS && !gives_value) else { return };
        let later = first + 1..self.reading.of_turn(self.sentence(first).turn).end;
        let (topic, answer) = (self.topic(first), self.reading.topic_of(said));
        let rest: Vec<Word> =
            later.clone().flat_map(|index| self.reading.words(self.sentence(index))).copied().collect();
        let asks_again = questions.len() > 1 || rest.iter().any(|word| word.has(Cues::QUESTION));
        let rest = self.reading.topic_of(&rest);
        let is_apart = topic.len() >= 2
            && rest.len() >= 2
            && !self.reading.agent_is_person
            && self.coverage(&topic, &rest) < 0.15
            && asks_again;
        // A plain "yes," or "no," answers something, and there is no telling what unless it repeats the other question.
        let is_yes_or_no = |index: usize| matches!(self.reading.words(self.sentence(index)), [word, rest @ ..] if word.has(Cues::ANSWER) && rest.first().is_none_or(|next| next.before > Break::None));
        let opens_with_answer =
            reply.clone().any(|index| is_yes_or_no(index) && shared(&rest, &self.topic(index)).count() == 0);
        if is_apart
            && !opens_with_answer
            && self.coverage(&topic, &answer) < 0.25
            && said.len() >= 18
            && self.sentence(first).text_length <= MOST_REPLY_WORDS
            && !said.windows(4).any(|words| words[0].has(Cues::LABEL) && words.iter().any(Word::is_value))
            && !self.sentence(first).has(Cues::REQUEST)
        {
            self.open_question(first, Status::NotStarted, None);
        }
    }

    /// A question that names little ("Does that carry over?") takes in the sentence before it.
    fn open_question(&mut self, question: usize, status: Status, response: Option<usize>) {
        let is_vague = self.topic(question).len() <= 2;
        let is_subject = |before: &Sentence| {
            before.source == self.sentence(question).source
                && before.kind == Kind::Fact
                && !before.has(Cues::CANCEL)
                && !before.is_question
        };
        if is_vague && question > 0 && is_subject(self.sentence(question - 1)) && !self.topic(question - 1).is_empty() {
            let start = self.sentence(question - 1).words.start;
            self.reading.sentences[question - 1].words.end = start;
            self.reading.sentences[question].words.start = start;
        }
        self.open(question, self.topic(question), status, response);
    }

    /// Applies a user's "never mind" to the request that it names, or else to the latest one.
    fn cancel(&mut self, index: usize) {
        let (turn, words) = (self.sentence(index).turn, self.reading.words(self.sentence(index)));
        // "As for the table, forget it" names its object in the clause before.
        let clauses: Vec<&[Word]> = split_at_breaks(words).collect();
        let cancelling =
            clauses.iter().position(|clause| clause.iter().any(|word| word.has(Cues::CANCEL))).unwrap_or(0);
        let mut topics =
            clauses[cancelling.saturating_sub(1)..=cancelling].iter().rev().map(|clause| self.reading.topic_of(clause));
        let named = topics.find(|topic| !topic.is_empty()).unwrap_or_default();
        let said_at = |item: &Pending| self.sentence(item.sentence).turn;
        let is_named = |item: &&Pending| {
            item.sentence < index && turn - said_at(item) <= MOST_FOLLOWED && self.coverage(&named, &item.topic) >= 0.4
        };
        let is_latest = |item: &&Pending| {
            named.len() <= 1
                && turn - said_at(item) <= CANCEL_REACH
                && said_at(item) >= self.last_done
                && self.sentence(item.sentence).has(Cues::REQUEST)
        };
        let request =
            self.requests.iter().rfind(is_named).or_else(|| self.requests.iter().rfind(is_latest)).or_else(|| {
                self.requests.last().filter(|last| {
                    named.len() <= 1 && said_at(last) == turn && self.sentence(last.sentence).is_question
                })
            });
        let is_cancelled = |item: &&Pending| match request {
            _ if is_named(item) => true,
            Some(request) => {
                self.coverage(&request.topic, &item.topic)
                    >= if said_at(item) == said_at(request) + 1 { 0.2 } else { 0.5 }
            }
            None => named.is_empty() && said_at(item) + 2 >= turn,
        };
        let cancelled: Vec<usize> =
            self.open.iter().filter(is_cancelled).chain(request).map(|item| item.sentence).collect();
        self.close(&cancelled);
        self.requests.retain(|item| !cancelled.contains(&item.sentence));
        self.asked.retain(|asked| !cancelled.contains(asked));
        for sentence in cancelled {
            self.reading.sentences[sentence].remark = format!("cancelled at {turn}");
        }
    }
}
