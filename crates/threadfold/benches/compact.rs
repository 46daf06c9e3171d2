//! Time against the size of the history. The throughput is in input tokens, so linear growth shows as a flat rate.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/engine/words.rs"]
mod words;

use divan::Bencher;
use divan::counter::ItemsCount;
use serde_json::{Value, json};
use threadfold::{Compactor, Settings};
use words::Words;

const TOKENS: [usize; 3] = [10_000, 100_000, 1_000_000];
const BUDGET: usize = 8000;

fn main() {
    divan::main();
}

type Exchange = fn(&mut Words) -> Vec<Value>;

fn say(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn prose(words: &mut Words) -> Vec<Value> {
    let (asked, answered) = (words.rng.usize(1..4), words.rng.usize(2..14));
    vec![say("user", &words.prose(asked)), say("assistant", &words.prose(answered))]
}

fn tools(words: &mut Words) -> Vec<Value> {
    let mut messages = vec![say("user", &words.sentence())];
    for _ in 0..words.rng.usize(1..6) {
        let (id, size) = (format!("call_{:x}", words.rng.u64(..)), words.rng.usize(1..20));
        let (name, result) = match words.rng.u8(..3) {
            0 => ("search", words.listing(size)),
            1 => ("query", words.records(size)),
            _ => ("read_page", words.prose(size)),
        };
        let function = json!({"name": name, "arguments": json!({"path": words.path()}).to_string()});
        messages
            .push(json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
    }
    messages.push(say("assistant", &words.prose(2)));
    messages
}

/// A history of about `tokens` that ends on a question.
fn history(exchange: Exchange, tokens: usize) -> Vec<Value> {
    let (mut words, mut messages, mut total) = (Words::new(1), Vec::new(), 0);
    while total < tokens {
        let added = exchange(&mut words);
        total += threadfold::count(&json!(added).to_string(), &Settings::default()).unwrap().total;
        messages.extend(added);
    }
    messages.push(say("user", "Which invoice did the warehouse return?"));
    messages
}

fn one_shot(bencher: Bencher, exchange: Exchange, tokens: usize) {
    let (request, settings) = (json!(history(exchange, tokens)).to_string(), Settings::with_budget(BUDGET));
    bencher.counter(ItemsCount::new(tokens)).bench(|| threadfold::compact(&request, &settings).unwrap());
}

/// The usual turn of a live conversation: the history is known and folded, and only its last two turns are new.
fn warm(bencher: Bencher, exchange: Exchange, tokens: usize) {
    let (mut messages, mut words) = (history(exchange, tokens), Words::new(2));
    let (compactor, known) = (Compactor::new(Settings::with_budget(BUDGET)).unwrap(), messages.len());
    let folded = compactor.prepare(&json!(messages).to_string()).unwrap().state.expect("it is over the budget");
    let mut next_turn = || {
        messages.truncate(known);
        messages.extend([say("assistant", &words.prose(3)), say("user", &words.sentence())]);
        serde_json::to_string(&messages).unwrap()
    };
    // A turn that folded again would not be the usual one.
    assert_eq!(compactor.prepare(&next_turn()).unwrap().state.unwrap().fold_id(), folded.fold_id());
    bencher
        .counter(ItemsCount::new(tokens))
        .with_inputs(next_turn)
        .bench_local_refs(|request| compactor.prepare(request).unwrap().tokens_after);
}

#[divan::bench(args = TOKENS, sample_count = 10)]
fn compact_prose(bencher: Bencher, tokens: usize) {
    one_shot(bencher, prose, tokens);
}

#[divan::bench(args = TOKENS, sample_count = 10)]
fn compact_tools(bencher: Bencher, tokens: usize) {
    one_shot(bencher, tools, tokens);
}

#[divan::bench(args = TOKENS, sample_count = 30)]
fn warm_prepare_prose(bencher: Bencher, tokens: usize) {
    warm(bencher, prose, tokens);
}

#[divan::bench(args = TOKENS, sample_count = 30)]
fn warm_prepare_tools(bencher: Bencher, tokens: usize) {
    warm(bencher, tools, tokens);
}
