//! A model as the judge of an evaluation.

use serde_json::json;
use threadfold::eval::{self, Contender, Method, Tally};
use threadfold::{Placement, Settings};

use crate::chat::*;
use crate::mock::{Mock, Provider, Reply};

#[test]
fn the_judge_reads_the_compacted_history_wherever_the_memory_is() {
    let probes = json!([
        {"answers": ["A-2291"], "question": "Which order?"},
        {"answers": ["refund"], "kind": "open"},
        {"answers": ["courier"], "kind": "closed"},
    ]);
    // The judge is not sent the tools, so they must not count as text that it failed to read.
    let tools = json!([{"name": "wait", "description": "Waits. ".repeat(500), "input_schema": {"type": "object"}}]);
    let case = json!({"system": "Help.", "tools": tools, "messages": Chat::support().0, "probes": probes});
    let case = eval::read_cases("chat", &case.to_string()).unwrap().remove(0);
    let tools = threadfold::count(&case.request, &settings()).unwrap().usage.tools;
    let mock = Mock::new(Provider::Ollama, |request| {
        let sought = if request.prompt().ends_with("Which order?") { "A-2291" } else { "refund" };
        Reply::text(json!({"answer": if request.prompt().contains(sought) { sought } else { "unknown" }}))
    });
    let client = mock.client();
    let settings = Settings { placement: Some(Placement::System), ..Settings::with_budget(tools + BUDGET) };
    for (contender, passed) in [(Contender::Threadfold, 3), (Contender::Window, 1)] {
        let score = eval::run(&case, contender, &settings, Method { judge: Some(&*client), ..Method::default() });
        assert_eq!(score.unwrap().judged, Tally { passed, total: 3 });
    }
}
