//! Turns the chosen notes into memory items.

use std::ops::Range;

use super::note::{Note, Notebook, Wording};
use super::trim;
use crate::memory::{Item, Kind};
use crate::strategy::Groups;
use crate::text::{Cues, Shape};

const MOST_LOOKED_AT: usize = 64;

pub fn items(book: &Notebook, groups: &Groups, mut chosen: Vec<usize>) -> Vec<Item> {
    chosen.sort_unstable_by_key(|&note| {
        (
            book.line_of(note).turn,
            !book.line_of(note).is_carried,
            matches!(book.line_of(note).kind, Kind::Tool { .. }),
            book.notes[note].line,
            note,
        )
    });
    chosen
        .chunk_by(|&a, &b| book.notes[a].line == book.notes[b].line)
        .map(|notes| {
            let line = book.line_of(notes[0]);
            let item = line.proposed.clone().map_or_else(|| item(book, notes), |item| Item { date: line.date, ..item });
            Item { section: groups.of(line.turn), ..item }
        })
        .collect()
}

fn item(book: &Notebook, chosen: &[usize]) -> Item {
    let line = book.line_of(chosen[0]);
    let is_call = matches!(line.kind, Kind::Tool { .. });
    // A list with entries missing must not look whole.
    let skips_value = |skipped: Range<usize>| {
        let of_line =
            skipped.take(MOST_LOOKED_AT).take_while(|&note| book.notes[note].line == book.notes[chosen[0]].line);
        let mut terms =
            of_line.flat_map(|note| book.terms_of(note)).map(|&term| book.reading.lexicon.terms[term as usize].shape);
        terms.any(|shape| shape == Shape::Code || (shape == Shape::Number && !is_call))
    };
    let mut text = String::new();
    for (position, &index) in chosen.iter().enumerate() {
        let note = &book.notes[index];
        let previous = position.checked_sub(1).map(|previous| &book.notes[chosen[previous]]);
        let next = chosen.get(position + 1).map(|&next| &book.notes[next]);
        let starts_run = previous.is_none_or(|previous| previous.run != note.run);
        text += match previous {
            None => "",
            Some(_) if is_call && position == 1 => ": ",
            Some(_) if !note.is_phrase && skips_value(chosen[position - 1] + 1..index) => " … ",
            Some(_) if starts_run && text.ends_with('?') => " ",
            Some(_) if starts_run => "; ",
            Some(previous) => {
                let words = &book.reading.lexicon.words;
                let is_ideograph = |word: usize| words.get(word).is_some_and(|word| word.shape == Shape::Ideograph);
                let is_unspaced = is_ideograph(note.words.start) || is_ideograph(previous.words.end.wrapping_sub(1));
                match (note.is_phrase, is_unspaced) {
                    (true, true) if previous.words.end == note.words.start => "",
                    (true, _) => " ",
                    (false, true) => "，",
                    (false, false) => ", ",
                }
            }
        };
        if starts_run && note.wording == Wording::Named {
            text += "names ";
        }
        if !is_call || position > 0 {
            text += &wording(book, note);
        }
        // What two clauses of a sentence would both end with is said once.
        if next.is_none_or(|next| next.run != note.run || next.suffix != note.suffix) {
            text += &note.suffix;
        }
    }
    let context = line.response.map(|response| &book.reading.sentences[response]).map(|response| {
        trim::text(&book.reading.sources[response.source], book.reading.words(response), Cues::empty())
    });
    // A rule or an open item only needs its date if it says "tomorrow" or the like.
    let names_a_day = || {
        book.reading.lexicon.words[book.notes[chosen[0]].words.clone()]
            .iter()
            .any(|word| word.has(Cues::TIME | Cues::WEEKDAY))
    };
    Item {
        is_paraphrase: false,
        section: None,
        kind: line.kind.clone(),
        speaker: line.speaker,
        text: if chosen.iter().all(|&note| matches!(book.notes[note].wording, Wording::Without(_))) {
            trim::balanced(&text)
        } else {
            text
        },
        turns: std::iter::once(line.turn).chain(line.also.filter(|&also| also != line.turn)).collect(),
        date: line
            .date
            .filter(|_| !matches!(line.kind, Kind::Rule | Kind::Open(_)) || line.is_carried || names_a_day()),
        context: context.unwrap_or_default(),
    }
}

fn wording(book: &Notebook, note: &Note) -> String {
    let (source, words) = (&book.reading.sources[note.source], &book.reading.lexicon.words[note.words.clone()]);
    match note.wording {
        Wording::Without(cues) => trim::text(source, words, cues),
        Wording::Exact => trim::exact(source, words),
        Wording::Named => trim::path(source, &words[0]).to_owned(),
        Wording::Whole => source.to_string(),
    }
}
