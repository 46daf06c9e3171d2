//! `hierarchical`: turns roll into hours, hours into days, and days into spans as room runs out.

use jiff::civil::DateTime;

use super::{Detail, Groups};
use crate::plan::Plan;
use crate::settings::Settings;

/// Without timestamps, the newest block has this many turns, and each older one twice the next.
const NEWEST_BLOCK: usize = 10;

/// Turns from `first` on, up to the next span's.
struct Span {
    first: usize,
    from: String,
    to: String,
}

pub fn group(plan: &Plan, settings: &Settings, most: usize) -> Groups {
    let (history, detail) = (plan.history, settings.detail.unwrap_or_default());
    let end = plan.cut().tail.max(history.lead + 1).min(history.len());
    let stamps: Vec<Option<DateTime>> = (0..history.len()).map(|turn| history.time(turn)).collect();
    let mut spans = match stamps.iter().flatten().next_back() {
        Some(&now) if stamps[..end].iter().any(Option::is_some) => by_time(&stamps[..end], now, detail),
        _ => by_size(history.lead, end),
    };
    if detail == Detail::Recent {
        spans.drain(..spans.len().saturating_sub(2));
    }
    while spans.len() > most {
        // The smallest pair of the older half, so that the far past grows coarse evenly.
        let size = |at: usize| spans.get(at + 2).map_or(end, |next| next.first) - spans[at].first;
        let at = (0..spans.len() / 2).min_by_key(|&at| size(at)).unwrap_or(0);
        spans[at].to = spans.remove(at + 1).to;
    }
    let of_turn =
        (0..history.len()).map(|turn| spans.partition_point(|span| span.first <= turn).checked_sub(1)).collect();
    let label = |Span { from, to, .. }: Span| {
        if from == to { from } else { format!("{from} to {}", to.trim_start_matches("Turns ")) }
    };
    Groups { labels: spans.into_iter().map(label).collect(), of_turn }
}

/// A turn with no timestamp belongs with the one before it.
fn by_time(stamps: &[Option<DateTime>], now: DateTime, detail: Detail) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for (turn, stamp) in stamps.iter().enumerate().filter_map(|(turn, stamp)| Some((turn, (*stamp)?))) {
        let is_hourly = detail == Detail::Recent || (detail == Detail::Full && stamp.date() == now.date());
        let label =
            if is_hourly { format!("{} {:02}:00", stamp.date(), stamp.hour()) } else { stamp.date().to_string() };
        if spans.last().is_none_or(|span| span.to != label) {
            spans.push(Span { first: if spans.is_empty() { 0 } else { turn }, from: label.clone(), to: label });
        }
    }
    spans
}

fn by_size(lead: usize, mut end: usize) -> Vec<Span> {
    let (mut spans, mut size) = (Vec::new(), NEWEST_BLOCK);
    while end > lead {
        let first = if end < lead + size * 3 / 2 { lead } else { end - size };
        spans.push(Span {
            first: if first == lead { 0 } else { first },
            from: format!("Turns {first}"),
            to: format!("Turns {}", end - 1),
        });
        (end, size) = (first, size * 2);
    }
    spans.reverse();
    spans
}
