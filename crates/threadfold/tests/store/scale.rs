//! How look-ups grow with the store. It prints times and asserts none.

use std::time::{Duration, Instant};

use threadfold::store::Filter;

use crate::chat::Chat;
use crate::place::Place;

/// Adds messages in bulk, 20 to a live fold.
fn fill(place: &Place, messages: usize) {
    let key = |number: &str| match place.is_postgres() {
        true => format!("sha256(int8send({number}))"),
        false => format!("CAST(printf('%08x%024d', {number} * 2654435761 % 4294967296, {number}) AS BLOB)"),
    };
    let count = |to: usize| format!("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {to})");
    let (each_message, each_fold, key) = (count(messages), count(messages / 20), key("i"));
    place.store().check().unwrap();
    place.execute(&format!(
        "{each_message} INSERT INTO threadfold_messages SELECT {key}, 'A message of a few words, number ' || i FROM n ORDER BY 1;
         {each_message} INSERT INTO threadfold_turns SELECT (i - 1) / 20 + 1, i % 20, {key} FROM n;
         {each_fold} INSERT INTO threadfold_folds (id, key, turns, time, tenant, label, is_live, status, strategy, \
           model, tokens_before, tokens_after) \
           SELECT (i + 1000000) || '000000000', {key}, 20, i * 1000, 't' || i % 10, '', 1, 'used', 's', 'm', 9, 3 FROM n;
         {each_fold} INSERT INTO threadfold_events SELECT i, '{{}}', '', '{{}}' FROM n;
         {each_fold} INSERT INTO threadfold_states SELECT {key}, 'f' || i, '{{}}' FROM n;"
    ));
    if place.is_postgres() {
        place.execute(
            "ANALYZE threadfold_messages, threadfold_turns, threadfold_folds, threadfold_events, threadfold_states",
        );
    }
}

fn times(place: &Place) -> impl FnMut() -> [Duration; 3] {
    let chat = Chat::about("Hello.");
    let (id, json, store) = (chat.fold(&place.compactor()), chat.json(), place.store());
    let time = |work: &dyn Fn()| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    move || {
        let restarted = place.compactor();
        restarted.warm_up().unwrap();
        let log = || {
            let since = store.log(&Filter::default(), 20).unwrap().last().map(|oldest| oldest.time);
            store.totals(&Filter { since, ..Filter::default() }).unwrap();
        };
        let resume = || assert!(restarted.prepare(&json).unwrap().report.is_none());
        [time(&resume), time(&|| drop(store.fold(&id).unwrap())), time(&log)]
    }
}

on_both! {
    #[ignore = "long"] finding_a_fold_and_listing_at_10k_and_1m_messages,
}

fn finding_a_fold_and_listing_at_10k_and_1m_messages(small: &Place) {
    let large = small.another();
    fill(small, 10_000);
    fill(&large, 1_000_000);
    let (mut small, mut large) = (times(small), times(&large));
    // In turns, so that a busy machine slows both alike.
    let rounds: Vec<_> = (0..51).map(|_| [small(), large()]).collect();
    for (index, name) in ["resume", "by id", "log"].into_iter().enumerate() {
        let [small, large] = [0, 1].map(|size| {
            let mut times: Vec<Duration> = rounds.iter().map(|round| round[size][index]).collect();
            times.sort();
            times[times.len() / 2]
        });
        println!("{name}: {small:.2?} at 10k, {large:.2?} at 1M, {:.2}x", large.div_duration_f64(small));
    }
}
