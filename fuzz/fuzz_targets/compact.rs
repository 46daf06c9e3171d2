//! The wire readers, through a whole compaction, a second one of its result, and the recall tools.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::json;
use threadfold::{Compactor, Error, Format, Options, Personal, Placement, Settings, Strategy, recall};
use threadfold_fuzz::{assert_compacts, mutate};

const STRATEGIES: [Strategy; 5] =
    [Strategy::Structured, Strategy::Summary, Strategy::Rolling, Strategy::Hierarchical, Strategy::Selective];

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| { mutate(data, size, most, seed) });

fuzz_target!(|data: &[u8]| {
    let request = String::from_utf8_lossy(data);
    // The settings follow from the length, so that an input is a plain request and a finding repeats.
    let mut rng = fastrand::Rng::with_seed(data.len() as u64);
    let settings = Settings {
        strategy: rng.choice(STRATEGIES),
        placement: (rng.u8(..4) == 0).then_some(Placement::System),
        // The proxy goes by the path, whatever the body looks like.
        format: rng.choice([Format::Chat, Format::Anthropic, Format::Responses]).filter(|_| rng.u8(..4) == 0),
        redact: if rng.u8(..8) == 0 { vec![Personal::Email, Personal::Phone, Personal::Card] } else { Vec::new() },
        recall_tool: rng.bool(),
        ..Settings::default()
    };
    let Some(result) = assert_compacts(&request, &settings, rng.usize(10..100), rng.bool()) else { return };
    if rng.u8(..4) == 0 {
        assert_compacts(&result, &settings, rng.usize(50..100), rng.bool());
    }
    let (tool, arguments) = match rng.u8(..8) {
        0 => (recall::SEARCH, json!({"query": request})),
        1 => (recall::READ, json!({"first_turn": rng.usize(..4), "last_turn": 99, "offset": rng.usize(..40)})),
        _ => return,
    };
    let compactor = Compactor::new(Settings::with_budget(1000)).expect("the settings are sound");
    match compactor.recall(&request, tool, &arguments.to_string(), Options::default()) {
        Ok(page) => assert!(page.matches("</recalled_turns>").count() <= 1, "a turn closed the block: {page}"),
        Err(error) => assert!(matches!(error, Error::NotFound(_)), "{error}"),
    }
});
