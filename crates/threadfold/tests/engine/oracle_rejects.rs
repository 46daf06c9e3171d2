//! The oracle is worth only as much as what it refuses.

use serde_json::{Value, json};
use threadfold::Format::{self, Anthropic, Chat, Responses};

use crate::transcript::{FORMATS, Transcript};
use crate::{oracle, signing};

#[track_caller]
fn assert_faults(transcript: &Transcript, expected: &[&str]) {
    assert_eq!(Vec::from_iter(oracle::faults(transcript.format, &transcript.request())), expected);
}

fn tool_round(format: Format) -> Transcript {
    let mut transcript = Transcript::new(format);
    transcript.say("user", "Look.").tool("look", json!({}), "Seen.").say("assistant", "Done.").say("user", "Good.");
    assert_faults(&transcript, &[]);
    transcript
}

fn without_turn(transcript: &Transcript, turn: usize) -> Transcript {
    let mut transcript = transcript.clone();
    transcript.messages.remove(turn);
    transcript
}

#[test]
fn half_of_a_tool_pair_or_an_opening_assistant() {
    for whole in FORMATS.map(tool_round) {
        assert_faults(&without_turn(&whole, 1), &["orphan result call_1"]);
        assert_faults(&without_turn(&whole, 2), &["unanswered call call_1"]);
        assert_faults(&without_turn(&whole, 0), &["the user does not speak first"]);
    }
}

#[test]
fn a_message_between_a_call_and_its_result() {
    for mut transcript in [Chat, Anthropic].map(tool_round) {
        transcript.messages.insert(2, json!({"role": "user", "content": "Wait."}));
        assert_faults(&transcript, &["orphan result call_1", "unanswered call call_1"]);
    }
}

#[test]
fn a_response_without_its_reasoning_and_reasoning_without_its_response() {
    let mut whole = Transcript::new(Responses);
    whole.say("user", "Hi.").messages.push(json!({"type": "reasoning", "id": "out.7.0"}));
    whole.say("assistant", "Hello.").messages[2]["id"] = "out.7.1".into();
    assert_faults(&whole, &[]);
    assert_faults(&without_turn(&whole, 1), &["split response 7"]);
    assert_faults(&without_turn(&whole, 2), &["split response 7"]);
}

#[test]
fn what_only_anthropic_refuses() {
    assert_faults(tool_round(Anthropic).say("assistant", "So"), &["prefill"]);
    assert_faults(tool_round(Anthropic).say("user", " "), &["empty message"]);
    assert_faults(tool_round(Anthropic).say("system", "Be brief.").say("user", "Hi."), &["misplaced system message"]);
    let mut manual = tool_round(Anthropic);
    manual.body = Some(json!({"thinking": {"type": "enabled"}}));
    assert_faults(manual.tool("look", json!({}), "Seen."), &["the turn in progress does not start with thinking"]);
}

#[test]
fn thinking_after_an_edit_or_a_gap_but_not_after_the_oldest_is_removed() {
    let mut transcript = Transcript::new(Anthropic);
    for _ in 0..3 {
        let thinking =
            json!({"type": "thinking", "signature": signing::sign(&transcript.say("user", "Go.").request())});
        transcript.say("assistant", json!([thinking, {"type": "text", "text": "Gone."}]));
    }
    let broken_by = |edit: fn(&mut Value)| {
        let mut request = transcript.request();
        edit(&mut request);
        signing::broken(&request).len()
    };
    assert_eq!(broken_by(|request| request[2]["content"] = "Stay.".into()), 2);
    assert_eq!(broken_by(|request| _ = request[3]["content"].as_array_mut().unwrap().remove(0)), 1);
    assert_eq!(broken_by(|request| _ = request[1]["content"].as_array_mut().unwrap().remove(0)), 0);
}

#[test]
fn roles_that_do_not_alternate() {
    for whole in FORMATS.map(tool_round) {
        assert!(oracle::alternates(whole.format, &whole.request()));
        assert!(!oracle::alternates(whole.format, &without_turn(&whole, 3).request()));
    }
}
