//! Every strategy through a real Ollama. `docs/summarizers.md` says how to run it.

use threadfold::{Settings, Size, Strategy};
use threadfold_core::values;

use crate::chat::*;

#[test]
#[ignore = "needs Ollama: set THREADFOLD_TEST_MODEL, and OLLAMA_HOST if it is not the default"]
fn a_real_model_serves_every_strategy_and_no_invented_value_gets_through() {
    use Strategy::*;
    let model = std::env::var("THREADFOLD_TEST_MODEL").expect("THREADFOLD_TEST_MODEL names an Ollama model");
    let chat = Chat::opening().at("2026-03-01T10:00:00Z").filler(10).ask().at("2026-03-02T09:00:00Z");
    let json = chat.json();
    let strategies = [Structured, Summary, Rolling, Hierarchical, Selective];
    let mut fallbacks = Vec::new();
    for strategy in strategies.into_iter().chain(cfg!(feature = "topics").then_some(Topics)) {
        let compactor = builtin(Settings {
            summarizer: Some(format!("ollama:{model}")),
            budget: Some(450.into()),
            keep: Some(Size::Messages(3)),
            ..using(strategy)
        });
        let result = compactor.compact(&json).unwrap();
        let report = result.report.unwrap();
        println!(
            "{strategy:?}, fallback {:?}\n{}\n{:?}\n",
            report.fallback, report.compressed_summary, report.summarizer_run
        );
        assert!(report.compression_id.is_some() && report.tokens_after <= 450);
        assert!(result.request.contains(RULE) && result.request.contains("refund"));
        let memory = report.memory.texts().join("\n").to_lowercase();
        assert_eq!(values(&memory).find(|value| !json.to_lowercase().contains(value)), None);
        fallbacks.extend(report.fallback);
    }
    // A weak model fails now and then, and sampling makes that a matter of chance.
    assert!(fallbacks.len() <= 2, "{fallbacks:?}");
}
