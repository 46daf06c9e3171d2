//! Chooses the cut: which turns stay, and how much room that leaves for memory.

pub mod excerpt;
mod exchanges;
mod pins;
mod shrink;

pub use exchanges::{Exchanges, is_tied_to_previous};

use std::collections::BTreeMap;

use crate::assemble::after_fold;
use crate::error::{Error, Result};
use crate::history::History;
use crate::limits::Limits;
use crate::marks::{self, EarlierMemory};
use crate::rewrite::{Cut, Shrink};
use crate::settings::Settings;
use crate::tokens::PER_MESSAGE;
use crate::wire::Role;

/// The share of the room that recent turns get before memory is chosen.
const TAIL_DIVISOR: usize = 5;
/// What an excerpt of the live request may take under any target, so that the words before a paste stay.
const LEAST_REQUEST: usize = 256;

pub struct Plan<'h, 'a> {
    pub history: &'h History<'a>,
    pub exchanges: Exchanges,
    pub earlier: Vec<EarlierMemory>,
    /// The turn with the user's latest words.
    pub live: Option<usize>,
    /// The newest exchange, if it had to be folded too.
    pub folded_newest: Option<usize>,
    /// The most tokens that the folded request may have.
    pub ceiling: usize,
    pins: Vec<Option<pins::Pin>>,
    /// Each turn's tokens as it would be sent.
    costs: Vec<usize>,
    /// The tokens outside the messages.
    outside: usize,
    is_kept: Vec<bool>,
    shrinks: BTreeMap<usize, Shrink>,
    /// The exchanges from here on are the recent ones.
    recent: usize,
    /// See [`Cut::ends_turn`].
    ends_turn: bool,
}

impl<'h, 'a> Plan<'h, 'a> {
    pub fn new(history: &'h History<'a>, settings: &Settings, limits: &Limits) -> Result<Self> {
        let exchanges = Exchanges::find(history);
        let earlier = EarlierMemory::find(history);
        let cost = |turn| match after_fold(history, &earlier, turn) {
            Some(std::borrow::Cow::Borrowed(_)) => history.tokens(turn),
            json => json.map_or(0, |json| history.tokens_of(&json)),
        };
        let stale_system = earlier
            .iter()
            .find(|earlier| earlier.turn.is_none())
            .map_or(0, |earlier| history.counter.text(&earlier.lines));
        let mut plan = Self {
            history,
            live: None,
            folded_newest: None,
            ceiling: limits.target,
            pins: pins::find(history, &exchanges, &earlier, settings),
            costs: (0..history.len()).map(cost).collect(),
            outside: history.outside.total().saturating_sub(stale_system),
            is_kept: vec![false; exchanges.turns.len()],
            shrinks: BTreeMap::new(),
            recent: exchanges.turns.len(),
            ends_turn: false,
            exchanges,
            earlier,
        };
        plan.keep_required(limits)?;
        plan.keep_recent(limits);
        Ok(plan)
    }

    /// What the speaker of a turn said, without what threadfold put there.
    pub fn words(&self, turn: usize) -> impl Iterator<Item = &'h str> + use<'h, 'a> {
        let holds_memory = self.earlier.iter().any(|earlier| earlier.turn == Some(turn));
        let message = self.history.masked(turn);
        message
            .said()
            .map(move |text| marks::own_words(&text.value, message.role, holds_memory))
            .filter(|words| !words.is_empty())
    }

    pub fn keeps(&self, turn: usize) -> bool {
        self.is_kept[self.exchanges.of_turn[turn]]
    }

    fn keep(&mut self, turn: usize) {
        self.is_kept[self.exchanges.of_turn[turn]] = true;
    }

    /// Keeps a turn's exchange too, if `room` has the tokens for it and for the gap that it makes.
    pub fn hold(&mut self, turn: usize, room: &mut usize) -> bool {
        let turns = &self.exchanges.turns[self.exchanges.of_turn[turn]];
        let tokens = turns.iter().map(|&turn| self.costs[turn]).sum::<usize>() + self.bridge_tokens();
        let may_stay = tokens <= *room
            && Some(self.exchanges.of_turn[turn]) != self.folded_newest
            && !turns.iter().any(|turn| self.exchanges.not_run.binary_search(turn).is_ok());
        if may_stay {
            *room -= tokens;
            self.keep(turn);
        }
        may_stay
    }

    fn cost(&self, mut filter: impl FnMut(usize) -> bool) -> usize {
        (0..self.history.len()).filter(|&turn| filter(turn)).map(|turn| self.costs[turn]).sum()
    }

    /// The tokens of the request as planned, with no memory, and with an allowance for one bridge a gap.
    pub fn tokens(&self) -> usize {
        let gaps = (1..self.history.len()).filter(|&turn| self.keeps(turn) && !self.keeps(turn - 1)).count();
        self.outside
            + self.cost(|turn| self.keeps(turn))
            + (gaps + 2 * usize::from(self.ends_turn)) * self.bridge_tokens()
    }

    /// The most that one bridge costs.
    pub fn bridge_tokens(&self) -> usize {
        PER_MESSAGE + self.history.counter.text(marks::BRIDGE) + 2
    }

    /// The tokens that a fold could replace with memory.
    pub fn folded_tokens(&self) -> usize {
        let stale = self.earlier.iter().map(|earlier| self.history.counter.text(&earlier.lines));
        let excerpted = self.shrinks.keys().map(|&turn| self.history.tokens(turn).saturating_sub(self.costs[turn]));
        self.cost(|turn| !self.keeps(turn)) + stale.chain(excerpted).sum::<usize>()
    }

    /// Keeps what must stay: pins, calls still running, the live request and, if it can, the newest exchange.
    fn keep_required(&mut self, limits: &Limits) -> Result<()> {
        let history = self.history;
        let turns = || (history.lead..history.len()).rev();
        let speaks = |turn: usize| {
            self.words(turn).next().is_some()
                || (history.role(turn) == Role::User && !history.message(turn).media.is_empty())
        };
        let request = turns().find(|&turn| history.role(turn) == Role::User && speaks(turn));
        self.live = turns().find(|&turn| history.message(turn).is_from_user() && speaks(turn));
        let pinned = (0..history.len()).filter(|&turn| self.pins[turn].is_some());
        for turn in pinned.chain(self.exchanges.awaiting.iter().copied()).chain(request).collect::<Vec<_>>() {
            self.keep(turn);
        }
        let newest = turns().find(|&turn| history.role(turn) != Role::System);
        let foldable_newest = newest.filter(|&turn| !self.keeps(turn)).map(|turn| self.exchanges.of_turn[turn]);
        let loses_thinking = history.request.requires_thinking()
            && newest.is_some_and(|turn| history.role(turn) != Role::User)
            && (request.unwrap_or(0)..history.len()).any(|turn| history.measures[turn].has_signed);
        self.ends_turn = loses_thinking && foldable_newest.is_none();

        let unshrunk = self.costs.clone();
        if let Some(exchange) = foldable_newest.filter(|_| !loses_thinking) {
            self.is_kept[exchange] = true;
            if self.make_room(request, limits) {
                return Ok(());
            }
            (self.is_kept[exchange], self.costs) = (false, unshrunk);
            self.shrinks.clear();
        }
        self.folded_newest = foldable_newest;
        self.make_room(request, limits);
        if self.tokens() > limits.budget { Err(self.cannot_fit(self.tokens(), limits.budget)) } else { Ok(()) }
    }

    /// Shortens the kept turns if they would crowd out the memory, and sets the ceiling. False if they still do.
    fn make_room(&mut self, request: Option<usize>, limits: &Limits) -> bool {
        let loose: Vec<usize> =
            (0..self.history.len()).filter(|&turn| self.keeps(turn) && self.pins[turn].is_none()).collect();
        let (request, rest): (Vec<usize>, Vec<usize>) = loose.into_iter().partition(|&turn| Some(turn) == request);
        let sum = |plan: &Self, turns: &[usize]| turns.iter().map(|&turn| plan.costs[turn]).sum::<usize>();
        let firm = self.tokens() - sum(self, &request) - sum(self, &rest);
        let room = limits.budget.saturating_sub(firm);
        // With a target that the firm parts already pass, aim halfway from them to the next limit up.
        let above = |limit: usize| limit.checked_sub(firm).filter(|&room| room > 0);
        let aimed_room = above(limits.target).or(above(limits.trigger).map(|room| room / 2)).unwrap_or(room / 2);
        let wanted = self.folded_tokens().min(limits.memory);
        let share = |room: usize| room - (room / 2).min(wanted + room / 8);

        // The model has not seen these turns yet, so they stay whole for as long as the budget allows.
        if sum(self, &request) + (room / 10).min(wanted) + sum(self, &rest).min(room / 5) > room {
            let aim = share(aimed_room).saturating_sub(sum(self, &rest).min(aimed_room / 4));
            self.shrink(&request, aim.max(LEAST_REQUEST.min(room / 3)));
        }
        let asked = sum(self, &request);
        let floor = (room.saturating_sub(asked) / 4).min(wanted);
        if asked + sum(self, &rest) + floor > room {
            self.shrink(&rest, share(if asked < aimed_room / 2 { aimed_room } else { room }.saturating_sub(asked)));
        }
        // Under a far larger budget, the memory's floor alone would otherwise keep the request over the lower limits.
        let least_memory = above(limits.trigger).map_or(floor, |room| floor.min(room / 4)).min(limits.target / 2);
        self.ceiling = (firm + aimed_room).max(self.tokens() + least_memory).min(limits.budget);
        self.tokens() + floor / 4 <= limits.budget
    }

    fn shrink(&mut self, turns: &[usize], aim: usize) {
        let json = |&turn: &usize| Some((turn, after_fold(self.history, &self.earlier, turn)?));
        for (shrink, tokens) in shrink::shrink(self.history, &turns.iter().filter_map(json).collect::<Vec<_>>(), aim) {
            self.costs[shrink.turn] = tokens;
            self.shrinks.insert(shrink.turn, shrink);
        }
    }

    fn keep_recent(&mut self, limits: &Limits) {
        let room = self.ceiling.saturating_sub(self.history.fixed_tokens());
        let free = self.ceiling.saturating_sub(self.tokens());
        let most = free - (room / 4).min(limits.memory).min(free);
        let required =
            self.cost(|turn| self.keeps(turn) && self.exchanges.of_turn[turn] + 1 == self.exchanges.turns.len());
        let tokens = match (limits.keep, limits.keep_messages) {
            (Some(tokens), _) => tokens.saturating_sub(required),
            (None, Some(_)) => most,
            // What the memory cannot use goes to the recent turns, once recall has had its share.
            (None, None) => {
                (room / TAIL_DIVISOR).saturating_sub(required).max(free.saturating_sub(limits.memory + limits.recall))
            }
        };
        self.extend(tokens.min(most), limits.keep_messages.unwrap_or(usize::MAX));
    }

    /// Keeps more of the newest exchanges, for at most `tokens` more and until `messages` recent ones are kept.
    /// False if none was added.
    pub fn extend(&mut self, mut tokens: usize, messages: usize) -> bool {
        let mut count: usize = self.exchanges.turns[self.recent..].iter().map(Vec::len).sum();
        let mut has_grown = false;
        while self.folded_newest.is_none() && self.recent > 0 && count < messages {
            let turns = &self.exchanges.turns[self.recent - 1];
            if !self.is_kept[self.recent - 1] {
                // An earlier fold took that call out before it ran, and the provider would refuse it now.
                if turns.iter().any(|turn| self.exchanges.not_run.binary_search(turn).is_ok()) {
                    break;
                }
                let Some(left) = tokens.checked_sub(turns.iter().map(|&turn| self.costs[turn]).sum()) else { break };
                (tokens, has_grown) = (left, true);
            }
            count += turns.len();
            self.recent -= 1;
            self.is_kept[self.recent] = true;
        }
        has_grown
    }

    /// Makes this the cut of a recorded fold.
    pub fn follow(&mut self, cut: &Cut) {
        self.is_kept = self.exchanges.turns.iter().map(|turns| turns.iter().any(|&turn| cut.keeps(turn))).collect();
        self.shrinks = cut.shrinks.iter().map(|shrink| (shrink.turn, shrink.clone())).collect();
        self.folded_newest = self.folded_newest.filter(|&exchange| !self.is_kept[exchange]);
        self.ends_turn = cut.ends_turn;
    }

    pub fn cut(&self) -> Cut {
        let tail = (0..self.history.len()).rfind(|&turn| !self.keeps(turn)).map_or(0, |turn| turn + 1);
        Cut {
            tail,
            held: (0..tail).filter(|&turn| self.keeps(turn)).collect(),
            shrinks: self.shrinks.values().cloned().collect(),
            ends_turn: self.ends_turn,
        }
    }

    /// The error that names each part of the `tokens` that may not shrink.
    pub fn cannot_fit(&self, tokens: usize, budget: usize) -> Error {
        let outside = self.history.outside;
        let mut parts = vec![("the system prompt", self.outside - outside.tools), ("the tool schemas", outside.tools)];
        if self.history.request.system().is_none() && self.history.lead == 0 {
            parts[0].0 = "message framing";
        }
        for turn in (0..self.history.len()).filter(|&turn| self.keeps(turn)) {
            let exchange = &self.exchanges.turns[self.exchanges.of_turn[turn]];
            let pin = self.pins[turn].or_else(|| exchange.iter().find_map(|&turn| self.pins[turn]));
            let name = pin.unwrap_or(if self.history.role(turn) == Role::User {
                "the live request"
            } else {
                "calls that are still running"
            });
            match parts.iter_mut().find(|part| part.0 == name) {
                Some(part) => part.1 += self.costs[turn],
                None => parts.push((name, self.costs[turn])),
            }
        }
        parts.push(("markers of folded turns", tokens.saturating_sub(parts.iter().map(|part| part.1).sum())));
        parts.retain(|part| part.1 > 0);
        Error::CannotFit { budget, parts }
    }
}
