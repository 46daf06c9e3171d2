//! The built-in summarizer. It writes nothing of its own: it cuts the conversation into notes, and keeps those
//! that add the most for their tokens.

mod answers;
mod changes;
mod clauses;
mod describe;
mod latest;
mod names;
mod note;
mod open;
mod pasted;
mod proposed;
mod prose;
mod python;
mod reading;
mod records;
mod rules;
mod select;
mod skim;
mod subjects;
mod tools;
mod trim;
mod verdict;
mod worth;
mod write;

use crate::history::History;
use crate::json;
use crate::memory::{self, Item, Kind, Page};
use crate::plan::Plan;
use crate::report::DropReason;
use crate::rewrite::Cut;
use crate::strategy::Groups;
use crate::summary::{Digest, Run};
use note::Notebook;
use reading::Reading;
use select::Selection;

/// Everything that the memory of one history could hold.
pub struct Notes<'h> {
    book: Notebook<'h>,
    worth: Vec<worth::Worth>,
}

/// What a strategy makes of the memory.
pub struct Layout {
    pub groups: Groups,
    pub is_brief: bool,
    pub is_protected_only: bool,
    pub shows_id: bool,
    /// What the application already tracks.
    pub known: Option<String>,
}

/// A memory that fits.
#[derive(Default)]
pub struct Choice {
    pub items: Vec<Item>,
    pub text: String,
    pub tokens: usize,
    /// For each turn that has notes, what became of them.
    pub reasons: Vec<Option<DropReason>>,
    /// The names and ids that it holds.
    pub entities: Vec<String>,
    pub warnings: Vec<String>,
}

/// The tags and headings.
const FRAME_TOKENS: f32 = 25.0;
/// Notes are ordered a little past the room, since their tokens are estimates.
const OVERSHOOT: f32 = 1.15;

impl<'h> Notes<'h> {
    /// Reads the whole history, the recent turns too: they can close an open item or change a value.
    pub fn take(plan: &Plan<'h, '_>) -> Self {
        let mut book = Notebook::new(Reading::new(plan));
        let calls = tools::add(&mut book, plan);
        pasted::find(&mut book.reading);
        names::find(&mut book.reading);
        rules::find(&mut book.reading);
        changes::find(&mut book.reading);
        open::find(&mut book.reading, plan.history, &calls);
        prose::add_spoken(&mut book);
        book.date_lines(plan.history);
        let worth = worth::of_terms(&book);
        subjects::link(&mut book, &worth);
        Self { book, worth }
    }

    pub fn add_digest(&mut self, digest: &Digest, history: &History) {
        proposed::add(&mut self.book, digest);
        self.book.date_lines(history);
        self.worth = worth::of_terms(&self.book);
    }

    /// A digest's run, with what this memory had to add to it.
    pub fn run_of(digest: &Digest, items: &[Item]) -> Run {
        Run { restored: proposed::restored(items, digest), ..digest.run.clone() }
    }

    /// The best memory of what `cut` hides that takes at most `room` tokens.
    pub fn choose(&self, plan: &Plan, cut: &Cut, layout: &Layout, room: usize) -> Choice {
        let (history, book) = (plan.history, &self.book);
        let in_sight: Vec<bool> = (0..book.notes.len()).map(|note| self.is_in_sight(plan, cut, note)).collect();
        let mut extra = latest::items(plan, room.saturating_sub(50) * 3 / 5);
        if layout.is_brief && !layout.is_protected_only && !book.lines.iter().any(|line| line.kind == Kind::Topic) {
            extra.extend(self.topic(cut, room));
        }
        let known =
            layout.known.as_deref().map(|known| crate::plan::excerpt::within(known, room / 2, &history.counter));
        let request = plan.live.filter(|&turn| cut.keeps(turn));
        let page = Page {
            sections: &layout.groups.labels,
            has_bullets: layout.is_brief,
            known: known.as_deref(),
            request,
            shows_id: layout.shows_id,
        };
        let write = |notes: &[(usize, f32)]| {
            let mut items = write::items(book, &layout.groups, notes.iter().map(|&(note, _)| note).collect());
            items.extend(extra.iter().cloned());
            let text = memory::render(&items, &page);
            Choice { tokens: history.counter.text(&text), items, text, ..Choice::default() }
        };
        let estimated_room = history.counter.unscale(room.saturating_sub(write(&[]).tokens)) as f32 - FRAME_TOKENS;
        let selection = Selection::new(book, &self.worth, &in_sight, layout, estimated_room * OVERSHOOT);
        let (count, mut choice) = longest_that_fits(&selection.order, estimated_room, room, write);

        let mut is_chosen = vec![false; book.notes.len()];
        selection.order[..count].iter().for_each(|&(note, _)| is_chosen[note] = true);
        choice.entities = self.entities(&selection.order[..count]);
        choice.reasons = vec![None; history.len()];
        let mut left_out = 0;
        for note in (0..book.notes.len()).filter(|&note| !in_sight[note]) {
            let line = book.line_of(note);
            let is_repeat = || !selection.is_taken[note] && selection.is_repeat(note);
            let reason = if is_chosen[note] {
                DropReason::Summarized
            } else if is_repeat() {
                DropReason::Repeat
            } else {
                DropReason::NoRoom
            };
            left_out += usize::from(reason == DropReason::NoRoom && line.kind.is_protected());
            for turn in std::iter::once(line.turn).chain(line.also) {
                choice.reasons[turn] = Some(choice.reasons[turn].map_or(reason, |known| known.min(reason)));
            }
        }
        for item in choice.items.iter().filter(|item| matches!(item.kind, Kind::Latest | Kind::Request)) {
            choice.reasons[item.turn()] = Some(DropReason::Summarized);
        }
        if left_out > 0 {
            choice
                .warnings
                .push(format!("the memory had no room for {left_out} of the rules, corrections and open items"));
        }
        choice
    }

    fn is_in_sight(&self, plan: &Plan, cut: &Cut, note: usize) -> bool {
        let (line, note) = (self.book.line_of(note), &self.book.notes[note]);
        let result = line.also.filter(|_| matches!(line.kind, Kind::Tool { .. }));
        let turn = result.unwrap_or(line.turn);
        // An earlier turn that stays does not show that nothing came of it.
        let is_held_open = matches!(line.kind, Kind::Open(_)) && turn < cut.tail && plan.live != Some(turn);
        if line.is_carried
            || is_held_open
            || !cut.keeps(turn)
            || line.proposed.as_ref().is_some_and(|item| !item.kind.is_protected() && item.kind != Kind::Fact)
        {
            return false;
        }
        let Some(shrink) = cut.shrink(turn) else { return true };
        // Of an excerpted text, what lies in the gap is out of sight. Records have no place, so they all count.
        let source = self.book.reading.sources[note.source].as_ref();
        let start = self.book.reading.lexicon.words.get(note.words.start).map_or(0, |word| word.range().start);
        let holds = |text: &str| text.as_bytes().as_ptr_range().contains(&source.as_ptr());
        let texts = &plan.history.masked(turn).texts;
        let Some(index) = texts.iter().position(|text| holds(&text.value)) else {
            return shrink.excerpts.is_empty() || note.needs.is_none() && result.is_none();
        };
        let start = start + if result.is_some() { json::span(&texts[index].value, source).start } else { 0 };
        !shrink.excerpts.iter().any(|gap| gap.index == index && (gap.head..gap.tail).contains(&start))
    }
}

/// How many of the ordered notes fit `room` when written, and what they give. Each step corrects the estimate by
/// an exact count, so a few steps do.
fn longest_that_fits(
    order: &[(usize, f32)],
    mut estimate: f32,
    room: usize,
    write: impl Fn(&[(usize, f32)]) -> Choice,
) -> (usize, Choice) {
    let (mut best, mut too_many): (Option<(usize, Choice)>, usize) = (None, order.len() + 1);
    loop {
        let least = best.as_ref().map_or(0, |best| best.0 + 1);
        if least >= too_many {
            return best.unwrap_or_default();
        }
        let count = order.partition_point(|note| note.1 <= estimate).clamp(least, too_many - 1);
        let choice = write(&order[..count]);
        let used = count.checked_sub(1).map_or(0.0, |last| order[last].1);
        estimate = (used + FRAME_TOKENS) * room as f32 / choice.tokens.max(1) as f32 - FRAME_TOKENS;
        if choice.tokens > room {
            too_many = count;
        } else if room - choice.tokens <= room / 200 {
            return (count, choice);
        } else {
            best = Some((count, choice));
        }
    }
}
