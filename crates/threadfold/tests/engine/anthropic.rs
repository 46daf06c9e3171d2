//! Rare meetings of Anthropic's rules, which generated histories reach too seldom to rely on.

use serde_json::{Value, json};
use threadfold::{Compactor, Format, Settings};

use crate::live::extends;
use crate::promises::Fold;
use crate::transcript::Transcript;
use crate::view::*;
use crate::{oracle, signing};

const REPLY: usize = 41;

/// A long history that ends on the result of a call, in a reply that starts with the blocks `opening` makes.
fn mid_turn(body: Value, opening: impl Fn(&Value) -> Vec<Value>) -> Transcript {
    let mut transcript = Transcript::new(Format::Anthropic);
    transcript.body = Some(body);
    let opening = opening(&transcript.filler(20).say("user", "Look.").request());
    transcript.tool("ls", json!({}), "a").messages[REPLY]["content"].as_array_mut().unwrap().splice(..0, opening);
    transcript
}

fn manual_mode() -> Value {
    json!({"thinking": {"type": "enabled", "budget_tokens": 1024}})
}

fn thinking(request: &Value) -> Value {
    json!({"type": "thinking", "thinking": "Hm.", "signature": signing::sign(request)})
}

fn server_call() -> Value {
    json!({"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {}})
}

#[test]
fn in_manual_mode_a_turn_in_progress_that_must_stay_is_still_valid() {
    let mut transcript = mid_turn(manual_mode(), |request| vec![thinking(request)]);
    let pinned = Settings { pin: vec![REPLY], ..transcript.settings(600) };
    assert!(Fold::checked(transcript.json(), &pinned).keeps(REPLY));
    transcript.messages[REPLY + 1]["content"][0]["status"] = "running".into();
    assert!(Fold::of(&transcript, 600).keeps(REPLY));
}

#[test]
fn in_manual_mode_a_pending_server_call_is_folded_and_stays_folded() {
    let mut transcript = mid_turn(manual_mode(), |request| vec![thinking(request), server_call()]);
    assert!(!Fold::of(&transcript, 600).keeps(REPLY));
    let later = Fold::of(transcript.say("assistant", "Seen.").say("user", "Go on."), 600);
    assert_eq!(oracle::faults(Format::Anthropic, &later.output), [].into());
}

#[test]
fn memory_never_comes_between_a_server_call_and_its_result() {
    let compaction = json!({"type": "compaction", "content": "Earlier turns."});
    let mut transcript = mid_turn(json!({}), |_| vec![compaction.clone(), server_call()]);
    Fold::of(&transcript, 600);
    let result = json!({"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": []});
    Fold::of(transcript.say("assistant", json!([result])).filler(20).say("user", "Go on."), 600);
}

#[test]
fn a_recall_stays_when_a_system_message_follows_its_question() {
    let mut transcript = Transcript::new(Format::Anthropic);
    transcript.exchange("The spare key to the boathouse is under the heron statue.", "Noted.").filler(50);
    let compactor = Compactor::new(Settings { memory_tokens: Some(0.into()), ..transcript.settings(2000) }).unwrap();
    compactor.prepare(&transcript.say("user", "Go on.").json()).unwrap();
    transcript
        .say("assistant", "Done.")
        .say("user", "Where is the spare key to the boathouse?")
        .say("system", "Be brief.");
    let asked = parse(&compactor.prepare(&transcript.json()).unwrap().request);
    let next =
        parse(&compactor.prepare(&transcript.say("assistant", "There.").say("user", "Ah.").json()).unwrap().request);
    assert_eq!(mentions(&asked, RECALL), 1);
    assert!(extends(&asked, &next));
}
