//! What stands in for the newest exchange when even that has to be folded.

use crate::memory::{Item, Kind, Speaker};
use crate::plan::{Plan, excerpt};
use crate::wire::Role;

/// The live request if its message is folded, then an excerpt of each of the exchange's texts, in about `room`.
pub fn items(plan: &Plan, room: usize) -> Vec<Item> {
    let (history, counter) = (plan.history, &plan.history.counter);
    let item = |kind, speaker, turn, text| Item::new(kind, speaker, text, turn);
    let live = plan.live.filter(|&turn| !plan.keeps(turn));
    let mut items: Vec<Item> = live
        .map(|turn| item(Kind::Request, Speaker::User, turn, plan.words(turn).collect::<Vec<_>>().join("\n")))
        .into_iter()
        .collect();
    for &turn in plan.folded_newest.map_or(&[][..], |exchange| &plan.exchanges.turns[exchange]) {
        let message = history.masked(turn);
        for text in message.texts.iter().filter(|text| !text.value.trim().is_empty()) {
            let call = text.result.and_then(|result| plan.exchanges.answered[turn][result]);
            match call.map(|(turn, index)| &history.masked(turn).calls[index].name) {
                Some(name) => {
                    items.push(item(Kind::Latest, Speaker::Tool, turn, format!("{name} returned\n{}", text.value)))
                }
                None if text.result.is_some() || text.attached => {
                    items.push(item(Kind::Latest, Speaker::Tool, turn, text.value.to_string()))
                }
                None if message.role == Role::Assistant => {
                    items.push(item(Kind::Latest, Speaker::Agent, turn, text.value.to_string()))
                }
                None => {}
            }
        }
    }
    let sizes: Vec<usize> = items.iter().map(|item| counter.text(&item.text)).collect();
    let request = if live.is_some() { sizes[0].min(room) } else { 0 };
    let cap = excerpt::fair_cap(sizes[usize::from(live.is_some())..].to_vec(), room - request);
    let shorten = |(mut item, size): (Item, usize)| {
        let cap = if item.kind == Kind::Request { request } else { cap };
        if size > cap {
            let (head, tail) = excerpt::bounds(&item.text, cap, counter);
            item.text = excerpt::render(&item.text, head, tail).filter(|_| head > 0)?;
        }
        Some(item)
    };
    items.into_iter().zip(sizes).filter_map(shorten).collect()
}
