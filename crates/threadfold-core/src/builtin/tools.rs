//! Notes on tool calls: what was called with what, how it ended, and the values that came back.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::note::{Notebook, Weight, Wording};
use super::records::{self, Flattened, Record};
use super::{clauses, trim, verdict};
use crate::memory::{Kind, Speaker, Status};
use crate::plan::Plan;
use crate::text::{Break, Cues, Shape, Word};
use crate::wire::{Call, Message};

const MOST_ARGUMENT_BYTES: usize = 200;
/// What the terms of a call, of a field that is no id, and of a path in a long text count for.
const CALL_WEIGHT: f32 = 0.85;
const FIELD_WEIGHT: f32 = 0.45;
const PATH_WEIGHT: f32 = 0.8;
/// Past this many in one result, each record or path counts for less.
const FEW_RECORDS: f32 = 8.0;
const FEW_PATHS: f32 = 6.0;

/// What came back for one call.
#[derive(Default)]
struct Outcome<'h> {
    turn: Option<usize>,
    texts: Vec<&'h str>,
    failed: bool,
    running: bool,
}

/// Adds notes for every call, result and attachment. Returns the words of each turn's calls.
pub fn add<'h>(book: &mut Notebook<'h>, plan: &Plan<'h, '_>) -> Vec<Range<usize>> {
    let history = plan.history;
    let mut outcomes: HashMap<(usize, usize), Outcome> = HashMap::default();
    for turn in history.lead..history.len() {
        let message = history.masked(turn);
        let mut texts = vec![Vec::new(); message.results.len()];
        let mut loose = Vec::new();
        for text in &message.texts {
            match text.result {
                Some(result) => texts[result].push(text.value.as_ref()),
                None if text.attached => loose.push(text.value.as_ref()),
                None => {}
            }
        }
        for ((result, call), texts) in message.results.iter().zip(&plan.exchanges.answered[turn]).zip(texts) {
            match call.filter(|_| !is_hosted(message)).or(is_hosted(message).then_some((turn, 0))) {
                Some(call) => {
                    drop(outcomes.insert(
                        call,
                        Outcome { turn: Some(turn), texts, failed: result.failed, running: result.running },
                    ))
                }
                None => loose.extend(texts),
            }
        }
        for text in loose {
            let line = book.start_line(turn, Speaker::Tool, Kind::Fact);
            add_text(book, line, text.into(), None);
        }
    }

    let mut tasks = None;
    let mut call_words = vec![0..0; history.lead];
    for turn in history.lead..history.len() {
        let calls = &history.masked(turn).calls;
        let arguments: Vec<Option<Flattened>> = calls.iter().map(|call| records::flatten(&call.arguments)).collect();
        let first_word = book.reading.lexicon.words.len();
        let heads: Vec<usize> = calls
            .iter()
            .zip(&arguments)
            .map(|(call, arguments)| add_call(book, turn, call, arguments.as_ref()))
            .collect();
        call_words.push(first_word..book.reading.lexicon.words.len());
        for (index, (head, arguments)) in heads.into_iter().zip(arguments).enumerate() {
            let outcome = outcomes.remove(&(turn, index)).unwrap_or_default();
            let call = &calls[index];
            add_outcome(book, head, call, outcome);
            let Flattened { records, texts } = arguments
                .unwrap_or_else(|| Flattened { records: Vec::new(), texts: vec![call.arguments.as_ref().into()] });
            // A patch or a script names the files that it touches only in its body.
            if call.arguments.len() > MOST_ARGUMENT_BYTES / 2 {
                for text in texts {
                    let (source, words) = book.reading.add(text);
                    add_paths(book, book.notes[head].line, source, words, Some(head));
                }
            }
            if records.iter().any(|record| task(record).is_some()) {
                tasks = Some((turn, records));
            }
        }
    }
    if let Some((turn, records)) = tasks {
        add_tasks(book, turn, &records);
    }
    call_words
}

fn is_hosted(message: &Message) -> bool {
    message.calls.first().is_some_and(|call| call.id.is_empty())
}

/// The arguments in brief: the short ones that fit, with a mark for the rest.
fn brief(call: &Call, arguments: Option<&Flattened>) -> String {
    let shorten = |text: &str| {
        let line = text.trim().lines().next().unwrap_or_default();
        let end = line.floor_char_boundary(MOST_ARGUMENT_BYTES / 2);
        let end = if end < line.len() { line[..end].rfind(' ').unwrap_or(0) } else { end };
        format!("{}{}", &line[..end], if end < text.trim().len() { "…" } else { "" })
    };
    let Some(arguments) = arguments else { return shorten(&call.arguments) };
    let fields: Vec<_> = arguments.records.iter().flat_map(|record| &record.fields).collect();
    let (mut parts, mut length, mut is_cut) = (Vec::new(), 0, !arguments.texts.is_empty());
    for field in &fields {
        let speaks_for_itself =
            fields.len() == 1 || (!field.value.contains(' ') && Shape::of(&field.value) == Shape::Path);
        let part = if speaks_for_itself { field.value.clone() } else { format!("{}={}", field.key, field.value) };
        if parts.is_empty() || length + part.len() <= MOST_ARGUMENT_BYTES {
            length += part.len() + 2;
            parts.push(part);
        } else {
            is_cut = true;
        }
    }
    match arguments.texts.first() {
        Some(text) if parts.is_empty() => shorten(text),
        _ => parts.join(", ") + if is_cut { ", …" } else { "" },
    }
}

/// Adds the note that opens a call's line.
fn add_call(book: &mut Notebook, turn: usize, call: &Call, arguments: Option<&Flattened>) -> usize {
    let arguments = brief(call, arguments);
    let text = format!("{} {arguments}", call.name);
    let line = book.start_line(turn, Speaker::Tool, Kind::Tool { name: call.name.to_string(), arguments });
    book.start_run();
    let head = book.add_written(line, text, CALL_WEIGHT, None);
    // Editing a file is news even when reading it was noted.
    let words = &book.reading.lexicon.words[book.notes[head].words.clone()];
    let subject = words.iter().skip(1).find(|word| word.shape.is_value()).or(words.get(1)).or(words.first());
    if let Some((name, subject)) = words.first().map(|name| name.term).zip(subject.map(|subject| subject.term)) {
        book.terms.push(book.reading.lexicon.compound(&[name, subject], Shape::Number));
        book.notes[head].terms.end += 1;
    }
    book.notes[head].tokens += 2.0;
    head
}

fn add_outcome<'h>(book: &mut Notebook<'h>, head: usize, call: &'h Call, outcome: Outcome<'h>) {
    let line = book.notes[head].line;
    let (mut failed, first_word) = (outcome.failed, book.reading.lexicon.words.len());
    let (mut denials, mut opens_with_no) = (Vec::new(), false);
    for text in outcome.texts {
        let first_word = book.reading.lexicon.words.len();
        match records::flatten(text) {
            Some(mut flattened) => {
                failed |= verdict::reports_failure(&flattened.records[0]);
                if !failed && denials.is_empty() {
                    denials.extend(
                        verdict::take_denials(&mut flattened.records[0], &call.name).iter().map(records::Field::text),
                    );
                }
                add_records(book, head, &flattened.records);
                flattened.texts.into_iter().for_each(|text| add_text(book, line, text, Some(head)));
            }
            None => {
                let first_note = book.notes.len();
                add_text(book, line, text.into(), Some(head));
                let words = &book.reading.lexicon.words[first_word..];
                let cues = verdict::opening_cues(text, words);
                failed |= cues.contains(Cues::FAILURE);
                if let Some(objection) = verdict::objection(words).filter(|_| !failed && denials.is_empty()) {
                    denials.push(format!("\"{}\"", trim::exact(text, objection)));
                    let quoted = book.notes[first_note..]
                        .iter_mut()
                        .filter(|note| note.words.end <= first_word + objection.len());
                    quoted.for_each(|note| note.weight = Weight::even(0.0));
                }
                opens_with_no |= cues.intersects(Cues::NEGATION | Cues::REFUSAL);
            }
        }
    }
    // A command that a shell ran without fault may still have failed: "error TS2304", "FAILED tests/a.py".
    let is_diagnostic = |pair: &[Word]| {
        pair[0].has(Cues::FAILURE)
            && pair[1].before == Break::None
            && matches!(pair[1].shape, Shape::Code | Shape::Path)
    };
    let is_command = ["\"command\"", "\"cmd\""].iter().any(|key| call.arguments.contains(key));
    let has_errors = is_command && book.reading.lexicon.words[first_word..].windows(2).any(is_diagnostic);
    book.lines[line].also = outcome.turn;
    let denied = denials.join(", ");
    let returned = format!("returned {denied}");
    let head = &mut book.notes[head];
    head.tokens += denied.len() as f32 / 4.0;
    head.suffix = match outcome.turn {
        _ if failed => "failed",
        _ if has_errors => "reported errors",
        _ if outcome.running => "still running",
        _ if opens_with_no || !denials.is_empty() => returned.trim_end(),
        None if !call.id.is_empty() => "no result",
        _ => "ok",
    }
    .into();
}

fn add_records(book: &mut Notebook, head: usize, records: &[Record]) {
    let line = book.notes[head].line;
    // One entry of a long list matters less than a lone answer does.
    let crowding = (FEW_RECORDS / records.len() as f32).min(1.0).sqrt();
    let mut label = "";
    for (position, record) in records.iter().enumerate().filter(|(_, record)| !record.fields.is_empty()) {
        book.start_run();
        let weight = |field: &records::Field| if position == 0 { 1.0 } else { crowding } * if field.is_code() { 1.0 } else { FIELD_WEIGHT };
        let mut add = |field: &records::Field, prefix: &str, needs| {
            let note = book.add_written(line, format!("{prefix}{}", field.text()), weight(field), Some(needs));
            // The key says what the value is; only a flag's key is news of its own.
            let is_flag = matches!(field.value.as_str(), "true" | "false");
            let value_start = prefix.len() + if is_flag { 0 } else { field.key.len() };
            let words = &book.reading.lexicon.words[book.notes[note].words.clone()];
            let values = words.iter().filter(|word| word.range().start >= value_start).map(|word| word.term);
            book.terms.truncate(book.notes[note].terms.start);
            book.terms.extend(values);
            book.notes[note].terms.end = book.terms.len();
            if field.is_code() {
                for &term in &book.terms[book.notes[note].terms.clone()] {
                    let term = &mut book.reading.lexicon.terms[term as usize];
                    if matches!(term.shape, Shape::Symbol | Shape::Number) {
                        term.shape = Shape::Code;
                    }
                }
            }
            note
        };
        let identity = (position > 0).then(|| record.identity());
        let prefix = if record.label == label || record.label.is_empty() {
            String::new()
        } else {
            format!("{}: ", record.label)
        };
        label = &record.label;
        let anchor = identity.map_or(head, |identity| add(&record.fields[identity], &prefix, head));
        for (_, field) in record.fields.iter().enumerate().filter(|(index, _)| Some(*index) != identity) {
            add(field, "", anchor);
        }
    }
}

fn add_text<'h>(book: &mut Notebook<'h>, line: usize, text: Cow<'h, str>, head: Option<usize>) {
    let sentences = book.reading.split(text, book.lines[line].turn, Speaker::Tool);
    let Some(first) = sentences.first() else { return };
    let (source, words, first_note) = (first.source, first.text_words.clone(), book.notes.len());
    let is_long = words.len() > 40;
    for sentence in &sentences {
        let spelled = &book.reading.lexicon.words[sentence.words.clone()];
        let text = &book.reading.sources[source][spelled[0].range().start..spelled[spelled.len() - 1].range().end];
        let ending = book.reading.gap_after(source, sentence.words.end - 1, &words).lines().next().unwrap_or_default();
        let is_code = is_long
            && (ending.trim_end().ends_with([';', '{', '}', '(', ',', '[', '>'])
                || text.contains(['{', '}'])
                || text.contains(" = ")
                || text.contains("=>"));
        let is_listing = is_long
            && sentence.words.len() <= 2
            && book.reading.words(sentence).iter().any(|word| word.shape == Shape::Path);
        if !is_code && !is_listing {
            clauses::add(book, line, sentence, 1.0);
        }
    }
    for note in &mut book.notes[first_note..] {
        note.needs = note.needs.or(head);
    }
    if is_long {
        add_paths(book, line, source, words, head);
    }
}

/// Adds a note for each file or address that a long text names.
fn add_paths(book: &mut Notebook, line: usize, source: usize, words: Range<usize>, head: Option<usize>) {
    let text = &book.reading.sources[source];
    let mut seen = HashSet::default();
    let is_path = |word: &Word| {
        word.shape == Shape::Path
            && text[word.range()].contains(['/', '@'])
            && text[word.range()].contains('.')
            && !text[word.range()].contains("\\n")
    };
    let paths: Vec<usize> = words
        .filter(|&index| {
            is_path(&book.reading.lexicon.words[index]) && seen.insert(book.reading.lexicon.words[index].term)
        })
        .collect();
    let weight = PATH_WEIGHT * (FEW_PATHS / paths.len() as f32).min(1.0).sqrt();
    book.start_run();
    for word in paths {
        let note = book.add(line, source, word..word + 1, Wording::Named, Weight::even(weight));
        book.notes[note].needs = head;
    }
}

/// An entry of an agent's to-do list: its text, and its status if it is not finished.
fn task(record: &Record) -> Option<(&str, Option<Status>)> {
    let text = record.get(&["content", "step", "task", "title", "description"])?;
    match record.get(&["status"])? {
        "pending" | "not_started" | "todo" => Some((text, Some(Status::NotStarted))),
        "in_progress" => Some((text, Some(Status::InProgress))),
        "blocked" => Some((text, Some(Status::Blocked))),
        "completed" | "done" => Some((text, None)),
        _ => None,
    }
}

fn add_tasks(book: &mut Notebook, turn: usize, records: &[Record]) {
    for (text, status) in records.iter().skip(1).filter_map(task) {
        let line = book.start_line(turn, Speaker::Agent, status.map_or(Kind::Fact, Kind::Open));
        book.start_run();
        let note = book.add_written(line, text.to_owned(), 1.0, None);
        if status.is_none() {
            book.notes[note].suffix = " [done]".into();
        }
    }
}
