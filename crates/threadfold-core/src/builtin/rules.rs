//! Finds the user's rules and preferences, which of them were overridden, and what was decided.

use super::reading::{Reading, Sentence, shared};
use crate::memory::{Kind, Speaker};
use crate::text::{Break, Cues};

/// A longer sentence is a paste with no punctuation, not a rule.
const MOST_WORDS: usize = 90;
/// How many earlier rules a new one is compared with.
const LOOK_BACK: usize = 64;

pub fn find(reading: &mut Reading) {
    let mut rules: Vec<(usize, Vec<u32>)> = Vec::new();
    for index in 0..reading.sentences.len() {
        let sentence = &reading.sentences[index];
        let is_users = sentence.is_said_by(Speaker::User) && sentence.words.len() <= MOST_WORDS;
        if sentence.kind == Kind::Rule || (is_users && is_rule(reading, sentence)) {
            reading.sentences[index].kind = Kind::Rule;
            let topic = reading.topic(&reading.sentences[index]);
            override_earlier(reading, &mut rules, index, &topic);
            rules.push((index, topic));
        } else if is_users && sentence.has(Cues::CORRECTION | Cues::CANCEL) && !sentence.is_question {
            let topic = reading.topic(sentence);
            if override_earlier(reading, &mut rules, index, &topic) {
                reading.sentences[index].kind = Kind::Rule;
                rules.push((index, topic));
            }
        } else if is_users && makes_exception(reading, sentence, &rules) {
            reading.sentences[index].kind = Kind::Rule;
        } else if sentence.has(Cues::DECISION)
            && !sentence.is_question
            && sentence.is_said_by(sentence.speaker)
            && !sentence.has(Cues::CONDITION | Cues::TENTATIVE)
        {
            reading.sentences[index].kind = Kind::Decision;
        }
    }
}

fn is_rule(reading: &Reading, sentence: &Sentence) -> bool {
    if !sentence.has(Cues::RULE | Cues::COMMAND)
        || (reading.topic(sentence).is_empty()
            && (sentence.words.len() < 3
                || sentence.has(Cues::PERSONAL) && !sentence.has(Cues::COMMAND)
                || sentence.words.len() > 6 && !sentence.has(Cues::CONDITION)))
    {
        return false;
    }
    if sentence.is_question && !sentence.has(Cues::REQUEST) {
        return false;
    }
    // "I'll make sure to" is the user's own resolve.
    if sentence.has(Cues::PERSONAL)
        && reading
            .words(sentence)
            .iter()
            .take(4)
            .any(|word| word.has(Cues::PROMISE | Cues::TENTATIVE) && word.has(Cues::PERSONAL))
    {
        return false;
    }
    let mut is_at_start = true;
    sentence.has(Cues::RULE)
        || reading.words(sentence).iter().enumerate().any(|(offset, word)| {
            let follows_colon = offset > 0
                && reading
                    .gap_after(sentence.source, sentence.words.start + offset - 1, &sentence.text_words)
                    .contains([':', '：']);
            is_at_start |= word.before >= Break::Clause || follows_colon;
            let commands = (is_at_start
                || (word.has(Cues::CONDITION)
                    && !sentence.has(Cues::EVENT)
                    && !reading.words(sentence)[0].has(Cues::DEPENDENT)))
                && word.has(Cues::COMMAND)
                && reading.words(sentence)[offset + 1..]
                    .iter()
                    .take_while(|next| next.before == Break::None)
                    .take(2)
                    .count()
                    == 2;
            // "And never call" is a command; "I never call" is not.
            is_at_start = (is_at_start && word.has(Cues::OPENER | Cues::FILLER) || word.has(Cues::JOINER))
                && !word.has(Cues::PERSONAL | Cues::DEPENDENT | Cues::LIGHT);
            commands
        })
}

/// "If it is not here by Friday, cancel it after all" limits a rule, and "you can deploy now" lifts all or part of
/// one, so each must stand beside it.
fn makes_exception(reading: &Reading, sentence: &Sentence, rules: &[(usize, Vec<u32>)]) -> bool {
    let is_condition = sentence.cues.contains(Cues::CONDITION | Cues::RETHINK);
    let permits = sentence.has(Cues::PERMIT) && !sentence.has(Cues::NEGATION);
    if sentence.is_question || !(is_condition || permits) {
        return false;
    }
    let topic = reading.topic(sentence);
    rules.iter().rev().take(LOOK_BACK).any(|(rule, earlier)| {
        let common = shared(&topic, earlier).count();
        let lifts =
            permits && reading.sentences[*rule].has(Cues::NEGATION) && 2 * common >= topic.len().min(earlier.len());
        common > 0 && (lifts || is_condition && 2 * common > earlier.len())
    })
}

/// Takes out of force the earlier rule that the sentence at `index` corrects or repeats. True if there was one.
fn override_earlier(reading: &mut Reading, rules: &mut Vec<(usize, Vec<u32>)>, index: usize, topic: &[u32]) -> bool {
    let sentence = &reading.sentences[index];
    let nearby = &reading.sentences[index.saturating_sub(1)..=index];
    let corrects = sentence.carried.is_none()
        && nearby
            .iter()
            .any(|near| near.turn == sentence.turn && near.has(Cues::CORRECTION | Cues::CANCEL | Cues::RETHINK));
    let candidates = rules.iter().enumerate().rev().take(LOOK_BACK).filter(|(_, (rule, _))| {
        reading.sentences[*rule].turn != sentence.turn
            || reading.sentences[*rule].carried.is_some() && sentence.carried.is_none()
    });
    let is_overridden = |(rule, earlier): &(usize, Vec<u32>)| {
        let common = shared(topic, earlier).count();
        let rule = &reading.sentences[*rule];
        let flips = rule.has(Cues::NEGATION) != sentence.has(Cues::NEGATION);
        (corrects && common > 0 && 2 * common >= topic.len().min(earlier.len()))
            || (flips && common > 0 && topic == earlier)
    };
    let Some(position) = candidates.filter(|(_, rule)| is_overridden(rule)).map(|(position, _)| position).next() else {
        return false;
    };
    let (old, _) = rules.remove(position);
    let (old_turn, turn) = (reading.sentences[old].turn, sentence.turn);
    reading.sentences[index].remark = format!("overrides turn {old_turn}");
    let old = &mut reading.sentences[old];
    (old.kind, old.remark, old.needs) = (Kind::Correction, format!("replaced at {turn}"), Some(index));
    true
}
