//! What the model reads, and how a caller changes it.

use serde_json::json;
use threadfold::model::ModelRequest;
use threadfold::{Preset, Settings};

use crate::chat::*;

fn first_request(chat: &Chat, settings: Settings) -> ModelRequest {
    let (compactor, asked) = with_model(settings, faithful);
    chat.fold(&compactor);
    asked.all().remove(0)
}

#[test]
fn the_model_reads_speakers_turns_dates_tools_and_open_items() {
    let chat = Chat::opening().tool("get_order", "shipped").filler(30).ask().at("2026-03-02T09:00:00Z");
    let prompt = first_request(&chat, settings()).prompt;
    for part in ["[2] user on 2026-03-02: Never", "get_order({})", "[9] result of get_order", "open: ", "105 tokens"] {
        assert!(prompt.contains(part), "no {part:?} in {prompt}");
    }
}

#[test]
fn instructions_are_added_and_priorities_come_first() {
    let settings = Settings { instructions: Some("Be terse.".into()), priority: vec!["prices".into()], ..settings() };
    let request = first_request(&Chat::support(), settings);
    assert!(request.system.contains("Be terse.") && request.prompt.contains("priority:\n- prices\n- open items"));
}

#[test]
fn a_template_is_filled_once_so_braces_in_the_conversation_stay() {
    let template = "{tools}|{max_tokens}|{sensitive_data}|{priorities}|{history}";
    let chat = Chat::opening().say("Print {tools}.", "Done.").tool("print", "ok").filler(30).ask();
    let prompt = first_request(&chat, Settings { template: Some(template.into()), ..settings() }).prompt;
    assert!(prompt.starts_with("print|105|Leave out passwords") && prompt.contains("|- open items"));
    assert!(prompt.contains("Print {tools}."));
}

#[test]
fn the_support_preset_and_extra_fields_are_asked_for_verified_and_shown() {
    let settings = Settings { preset: Some(Preset::Support), field: vec!["carrier=who delivers".into()], ..settings() };
    let request = first_request(&Chat::support(), settings.clone());
    assert!(request.system.contains("who delivers") && request.schema["properties"]["order_ids"].is_object());
    let fields = json!({
        "customer_name": "Mira Okafor", "order_ids": "A-2291", "problem": "damaged kettle",
        "actions_taken": "", "still_open": "the refund", "carrier": "FedEx",
    });
    let report = fold_with(&Chat::support(), settings, fields);
    assert_eq!(Vec::from_iter(report.memory.fields.keys()), ["customer_name", "order_ids", "problem", "still_open"]);
    assert!(report.compressed_summary.contains("customer_name is Mira Okafor"));
}

#[test]
fn a_field_gathers_its_values_from_every_chunk() {
    let chat = Chat::opening().filler(60).say("Order B-7730 is late too.", "Sorry.").filler(30).ask();
    let settings = Settings { field: vec!["ids=order ids".into()], summarizer_window: Some(4000.into()), ..settings() };
    let (compactor, _) = with_model(settings, |prompt| {
        let id = ["B-7730", "A-2291"].into_iter().find(|id| prompt.contains(id));
        reply(json!({"summary": transcript(prompt)[0].1, "ids": id.unwrap_or_default()}))
    });
    assert_eq!(chat.fold(&compactor).memory.fields["ids"].fact, "A-2291; B-7730");
}

#[test]
fn what_the_application_knows_is_given_to_the_model_and_shown() {
    let settings = Settings { known: Some("Ticket T-5150, gold tier".into()), ..settings() };
    assert!(first_request(&Chat::support(), settings.clone()).prompt.contains("T-5150"));
    let summary = "Ticket T-5150 was about a damaged kettle.";
    let report = fold_with(&Chat::support(), settings, json!({"summary": summary}));
    assert!(report.memory.summary == summary && under(&report, "What the application").contains("gold tier"));
    assert_eq!(report.model, "function");
}
