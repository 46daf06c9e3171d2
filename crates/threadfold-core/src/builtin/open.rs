//! Finds what is still open: promises not yet kept and questions not really answered.

use super::reading::{Reading, Sentence, shared};
use crate::history::History;
use crate::memory::{Kind, Speaker, Status};
use crate::text::{Cues, Word};
use crate::wire::Role;

/// How many items are followed at once; older ones stay open.
const MOST_FOLLOWED: usize = 32;
/// A promise with more words than this after it is being kept on the spot.
const MOST_WORDS_AFTER: usize = 45;
/// "Never mind" with nothing named refers to a request this many turns back at most.
const CANCEL_REACH: usize = 4;

struct Pending {
    sentence: usize,
    topic: Vec<u32>,
}

/// `calls[turn]` holds the words of that turn's tool calls.
pub fn find(reading: &mut Reading, history: &History, calls: &[std::ops::Range<usize>]) {
    let (mut pending, mut requests): (Vec<Pending>, Vec<Pending>) = (Vec::new(), Vec::new());
    let mut asked: Vec<usize> = Vec::new();
    for turn in 0..history.len() {
        let sentences = reading.of_turn(turn);
        for index in sentences.clone().filter(|&index| matches!(reading.sentences[index].kind, Kind::Open(_))) {
            pending.push(Pending { sentence: index, topic: reading.topic(&reading.sentences[index]) });
        }
        if history.role(turn) == Role::Assistant {
            close_fulfilled(reading, &mut pending, sentences.clone(), &calls[turn]);
            let acts =
                !calls[turn].is_empty() || (turn + 1 < history.len() && history.role(turn + 1) == Role::Assistant);
            if !sentences.is_empty() || acts {
                open_unfinished(reading, &mut pending, &std::mem::take(&mut asked), sentences, acts);
            }
        } else {
            for index in
                sentences.filter(|&index| reading.sentences[index].is_said_by(Speaker::User)).collect::<Vec<_>>()
            {
                let sentence = &reading.sentences[index];
                if sentence.has(Cues::CANCEL) && !sentence.is_question {
                    cancel(reading, &mut pending, &mut requests, index);
                } else if sentence.kind != Kind::Rule {
                    asked.extend((sentence.is_question || sentence.has(Cues::REQUEST)).then_some(index));
                    requests.push(Pending { sentence: index, topic: reading.topic(sentence) });
                }
            }
        }
        for list in [&mut pending, &mut requests] {
            list.drain(..list.len().saturating_sub(MOST_FOLLOWED));
        }
    }
}

fn is_promise(sentence: &Sentence) -> bool {
    sentence.has(Cues::PROMISE | Cues::DEFERRAL) && !sentence.is_question && sentence.is_said_by(Speaker::Agent)
}

/// The words of a sentence from its promise on.
fn promised<'r>(reading: &'r Reading, sentence: &Sentence) -> &'r [Word] {
    let words = reading.words(sentence);
    let rest = &words[words.iter().position(|word| word.has(Cues::PROMISE | Cues::DEFERRAL)).unwrap_or(0)..];
    if reading.topic_of(rest).len() >= 2 { rest } else { words }
}

/// How much of an item's topic these terms cover, from 0 to 1. Words that the conversation seldom uses count most.
fn coverage(reading: &Reading, topic: &[u32], terms: &[u32]) -> f32 {
    let weight = |term: u32| {
        let term = &reading.lexicon.terms[term as usize];
        // A word that is never used again could not have been repeated by anything.
        term.rarity * if term.uses == 1 { 0.5 } else { 1.0 / (term.uses as f32 - 1.0).sqrt() }
    };
    shared(topic, terms).map(weight).sum::<f32>() / topic.iter().copied().map(weight).sum::<f32>().max(f32::EPSILON)
}

fn close_fulfilled(
    reading: &mut Reading,
    pending: &mut Vec<Pending>,
    sentences: std::ops::Range<usize>,
    calls: &std::ops::Range<usize>,
) {
    if pending.is_empty() {
        return;
    }
    let statements = reading.sentences[sentences].iter().filter(|sentence| {
        !is_promise(sentence) && !sentence.is_question && sentence.carried.is_none() && !sentence.has(Cues::UNFINISHED)
    });
    let mut evidence: Vec<(Vec<u32>, bool)> =
        statements.take(12).map(|sentence| (reading.topic(sentence), sentence.has(Cues::DONE))).collect();
    evidence.push((reading.topic_of(&reading.lexicon.words[calls.clone()]), true));
    pending.retain(|item| {
        let closes = |(terms, is_done): &(Vec<u32>, bool)| {
            let (common, share) = (shared(&item.topic, terms).count(), coverage(reading, &item.topic, terms));
            if *is_done {
                share >= 0.45 || (common >= 2 && share >= 0.25)
            } else {
                share >= 0.6 || (common >= 2 && share >= 0.35)
            }
        };
        let is_closed = evidence.iter().any(closes);
        if is_closed {
            reading.sentences[item.sentence].kind = Kind::Fact;
        }
        !is_closed
    });
}

/// Opens what an agent's turn promises, and the questions that it puts off or passes over.
fn open_unfinished(
    reading: &mut Reading,
    pending: &mut Vec<Pending>,
    asked: &[usize],
    reply: std::ops::Range<usize>,
    acts: bool,
) {
    let mut open =
        |reading: &mut Reading, sentence: usize, topic: Vec<u32>, status: Status, response: Option<usize>| {
            if !topic.is_empty() && pending.iter().all(|item| item.sentence != sentence) {
                (reading.sentences[sentence].kind, reading.sentences[sentence].response) =
                    (Kind::Open(status), response);
                pending.push(Pending { sentence, topic });
            }
        };
    for index in reply.clone().filter(|&index| is_promise(&reading.sentences[index])).collect::<Vec<_>>() {
        let sentence = &reading.sentences[index];
        let introduces =
            reading.gap_after(sentence.source, sentence.words.end - 1, &sentence.text_words).contains([':', '：']);
        let is_kept_now = introduces
            || sentence.text_words.end - sentence.words.end > MOST_WORDS_AFTER
            || (acts && !sentence.has(Cues::LATER));
        if is_kept_now || (sentence.has(Cues::CONDITION) && !sentence.has(Cues::DEFERRAL)) {
            continue;
        }
        let topic = reading.topic_of(promised(reading, sentence));
        let overlap = |&question: &usize| shared(&reading.topic(&reading.sentences[question]), &topic).count();
        let question = asked
            .iter()
            .copied()
            .filter(|question| {
                sentence.has(Cues::DEFERRAL) && (overlap(question) > 0 || topic.len() <= 3) || topic.len() <= 1
            })
            .max_by_key(overlap);
        match question {
            Some(question) => {
                let topic = question_topic(reading, question);
                open(reading, question, topic, Status::InProgress, Some(index));
            }
            None if sentence.has(Cues::PROMISE) => open(reading, index, topic, Status::NotStarted, None),
            None => {}
        }
    }
}

/// A question that names little ("Does that carry over?") is about the sentence before it.
fn question_topic(reading: &mut Reading, question: usize) -> Vec<u32> {
    let sentence = &reading.sentences[question];
    let before = question.checked_sub(1).filter(|&before| {
        reading.sentences[before].turn == sentence.turn && reading.sentences[before].kind == Kind::Fact
    });
    let topic = reading.topic(sentence);
    match before
        .map(|before| &reading.sentences[before])
        .filter(|before| before.source == sentence.source && topic.len() <= 2 && !before.has(Cues::CANCEL))
    {
        Some(before) if !reading.topic(before).is_empty() => {
            let words = before.words.start..sentence.words.end;
            reading.sentences[question - 1].words = words.start..words.start;
            reading.sentences[question].words = words;
            reading.topic(&reading.sentences[question])
        }
        _ => topic,
    }
}

/// Applies a user's "never mind" to the request that it names, or else to the latest one.
fn cancel(reading: &mut Reading, pending: &mut Vec<Pending>, requests: &mut Vec<Pending>, index: usize) {
    let sentence = &reading.sentences[index];
    let (turn, words) = (sentence.turn, reading.words(sentence));
    let clause = words
        .chunk_by(|_, next| next.before == crate::text::Break::None)
        .find(|clause| clause.iter().any(|word| word.has(Cues::CANCEL)));
    let named = reading.topic_of(clause.unwrap_or(words));
    let is_earlier = |item: &Pending| reading.sentences[item.sentence].turn < turn;
    let is_named = |item: &&Pending| is_earlier(item) && coverage(reading, &named, &item.topic) >= 0.4;
    let is_latest = |item: &&Pending| {
        let request = &reading.sentences[item.sentence];
        is_earlier(item) && turn - request.turn <= CANCEL_REACH && request.has(Cues::REQUEST)
    };
    let request =
        requests.iter().rfind(is_named).or_else(|| requests.iter().rfind(is_latest).filter(|_| named.len() <= 1));
    let request_turn = request.map(|request| reading.sentences[request.sentence].turn);
    let is_cancelled = |item: &&Pending| {
        let promised_at = reading.sentences[item.sentence].turn;
        let is_just_promised = named.len() <= 1 && request.is_none() && promised_at + 2 >= turn;
        is_named(item)
            || is_just_promised
            || request.is_some_and(|request| {
                request.sentence == item.sentence
                    || (promised_at.checked_sub(1) == request_turn && shared(&request.topic, &item.topic).count() > 0)
                    || coverage(reading, &request.topic, &item.topic) >= 0.5
            })
    };
    let cancelled: Vec<usize> = pending.iter().filter(is_cancelled).chain(request).map(|item| item.sentence).collect();
    for list in [pending, requests] {
        list.retain(|item| !cancelled.contains(&item.sentence));
    }
    for sentence in cancelled {
        let sentence = &mut reading.sentences[sentence];
        sentence.remark = format!("cancelled at {turn}");
        if matches!(sentence.kind, Kind::Open(_)) {
            sentence.kind = Kind::Fact;
        }
    }
}
