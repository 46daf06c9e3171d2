//! The proxy's scanner of SSE and JSON responses, and what the compactor makes of its findings.

#![no_main]

#[path = "../../crates/threadfold-server/src/scan.rs"]
mod scan;

use libfuzzer_sys::fuzz_target;
use serde_json::json;
use threadfold::{Compactor, Settings};

const BUDGET: usize = 1000;

fuzz_target!(|data: &[u8]| {
    let findings = [scan::success(data, true), scan::success(data, false), scan::overflow(data)];
    // As the text of an event, the same bytes are a model's words.
    let quoted = format!("data: {}\n\n", json!({"delta": String::from_utf8_lossy(data)}));
    assert_eq!(scan::success(quoted.as_bytes(), true), None, "a model's words passed for the provider's");

    if let Some(feedback) = findings.into_iter().flatten().next() {
        let request = json!([{"role": "user", "content": "pear ".repeat(250)}]).to_string();
        let compactor = Compactor::new(Settings::with_budget(BUDGET)).expect("the settings are sound");
        compactor.observe(&compactor.prepare(&request).expect("it fits").receipt, feedback);
        assert!(compactor.prepare(&request).expect("no response may cost the next turn").tokens_after <= BUDGET);
    }
});
