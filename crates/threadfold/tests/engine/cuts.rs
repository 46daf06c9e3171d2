//! Where the cut falls, and what stays on either side of it.

use serde_json::json;
use threadfold::{Compactor, Error, Format, Settings, Size};

use crate::promises::{Fold, count};
use crate::transcript::{FORMATS, Transcript};
use crate::view::*;
use crate::words::Words;
use crate::{oracle, signing};

/// A fold at every budget that is too small for the whole history.
fn sweep(transcript: &Transcript) -> Vec<Fold> {
    (60..count(&transcript.json(), &transcript.settings(0))).map(|budget| Fold::of(transcript, budget)).collect()
}

fn assert_stay_or_go_together(folds: &[Fold], turns: std::ops::Range<usize>) {
    for fold in folds {
        assert!(turns.clone().all(|turn| fold.keeps(turn) == fold.keeps(turns.start)), "{fold}");
    }
    let kept = folds.iter().filter(|fold| fold.keeps(turns.start)).count();
    assert!(0 < kept && kept < folds.len(), "the sweep must cut on both sides, but kept them {kept} times");
}

#[test]
fn a_system_or_developer_message_is_still_first_and_unchanged() {
    for role in ["system", "developer"] {
        let mut transcript = Transcript::new(Format::Chat);
        transcript.say(role, "Answer from docs/ only.").filler(20).say("user", "Go on.");
        let settings = Settings { keep: Some(Size::Messages(2)), ..transcript.settings(500) };
        let fold = Fold::checked(transcript.json(), &settings);
        assert_eq!(raw_messages(&fold.output_json)[0], raw_messages(&fold.input_json)[0]);
    }
}

#[test]
fn parallel_calls_and_their_results_stay_or_go_together_at_every_budget() {
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        let start = transcript.filler(3).say("user", "Search both.").messages.len();
        let calls = [6, 1].map(|lines| transcript.call("search", json!({}), Words::new(1).listing(lines)));
        let end = transcript.ask(&calls).answer(&calls).messages.len();
        transcript.say("assistant", "Found.").say("user", "Go on.");
        let mut folds = sweep(&transcript);
        let settings = Settings { memory_tokens: Some(0.into()), ..transcript.settings(folds.len() + 50) };
        folds.push(Fold::checked(transcript.json(), &settings));
        assert_stay_or_go_together(&folds, start..end);
    }
}

#[test]
fn reasoning_its_call_and_the_output_stay_or_go_together_at_every_cut() {
    let mut transcript = Transcript::new(Format::Responses);
    transcript.filler(6).say("user", "Look it up.");
    transcript.messages.push(json!({"type": "reasoning", "id": "out.1.0", "summary": [], "encrypted_content": "eA"}));
    transcript.tool("look", json!({}), "It is there.").messages[14]["id"] = "out.1.1".into();
    transcript.say("assistant", "Found.").say("user", "Go on.");
    let keeping = |messages| Settings { keep: Some(Size::Messages(messages)), ..transcript.settings(300) };
    let folds: Vec<Fold> = (0..8).map(|messages| Fold::checked(transcript.json(), &keeping(messages))).collect();
    assert_stay_or_go_together(&folds, 13..16);
}

#[test]
fn a_tool_round_under_budget_comes_back_byte_for_byte() {
    for format in FORMATS {
        let json = Transcript::with_system(format, "Help.").say("user", "Look.").tool("ls", json!({}), "a/b").json();
        assert_eq!(threadfold::compact(&json, &Settings::with_budget(1_000_000)).unwrap().request, json);
    }
}

#[test]
fn any_keep_count_leaves_one_system_message_and_alternating_roles_that_open_on_the_user() {
    let mut transcript = Transcript::with_system(Format::Chat, "Help.");
    transcript.filler(30).say("user", "Look.").tool("ls", json!({}), "a").say("assistant", "Seen.");
    transcript.exchange("And?", "That is all.").say("user", "Go on.");
    for keep in 1..10 {
        let settings = Settings { keep: Some(Size::Messages(keep)), ..transcript.settings(1000) };
        let fold = Fold::checked(transcript.json(), &settings);
        let sent = messages(&fold.output);
        assert_eq!(sent.iter().filter(|message| is_system(message)).count(), 1, "{fold}");
        assert!(role(&sent[1]) == "user" && oracle::alternates(Format::Chat, &fold.output), "{fold}");
        let kept = fold.report.retained_turns.len() - 1;
        assert!((keep..=keep + 1).contains(&kept), "{fold}");
    }
}

#[test]
fn with_no_memory_to_trim_every_budget_that_holds_the_live_request_is_met() {
    let mut transcript = Transcript::new(Format::Chat);
    let json = transcript.filler(10).say("user", "Go on.").json();
    for budget in 30..300 {
        Fold::checked(json.clone(), &Settings { memory_tokens: Some(1.into()), ..transcript.settings(budget) });
    }
}

#[test]
fn a_single_turn_of_500_tool_calls_is_cut_inside() {
    for format in FORMATS {
        let (mut transcript, mut words) = (Transcript::new(format), Words::new(2));
        transcript.say("user", "Audit every module.");
        (0..500).for_each(|_| _ = transcript.tool("read", json!({"path": words.path()}), words.prose(2)));
        let fold = Fold::of(&transcript, 2000);
        assert!(fold.keeps(0) && fold.keeps(1000) && !fold.keeps(1), "{fold}");
    }
}

#[test]
fn fixed_parts_over_the_budget_are_named_with_their_size() {
    let prompt = Words::new(3).prose(60);
    let mut transcript = Transcript::with_system(Format::Chat, &prompt);
    transcript.body = Some(json!({"tools": [{"type": "function", "function": {"name": "f", "description": prompt}}]}));
    let error = threadfold::compact(&transcript.say("user", "Hi.").json(), &transcript.settings(900)).unwrap_err();
    let Error::CannotFit { budget: 900, parts } = &error else { panic!("{error}") };
    for name in ["the system prompt", "the tool schemas"] {
        let (_, tokens) = parts.iter().find(|part| part.0 == name).unwrap();
        assert!(tokens.abs_diff(crate::tokens::of_text(&prompt)) < 50, "{error}");
        assert!(error.to_string().contains(&format!("{name} ({tokens} tokens)")), "{error}");
    }
}

#[test]
fn fixed_parts_over_the_trigger_give_a_warning_and_not_a_fold_on_every_turn() {
    let mut transcript = Transcript::with_system(Format::Chat, &Words::new(3).prose(60));
    let compactor = Compactor::new(Settings { trigger: Some(500.into()), ..transcript.settings(3000) }).unwrap();
    let mut folds = 0;
    for _ in 0..30 {
        let json = transcript.filler(1).clone().say("user", "Go on.").json();
        let result = compactor.prepare(&json).unwrap();
        assert!(result.warnings.iter().any(|warning| warning.contains("system prompt")), "{:?}", result.warnings);
        folds += usize::from(result.report.is_some());
        transcript.exchange("Go on.", "Going on.");
    }
    assert!(folds <= 6, "{folds} folds");
}

#[test]
fn a_long_signed_block_in_the_kept_part_is_dropped_whole() {
    let mut transcript = Transcript::with_system(Format::Anthropic, "Help.");
    let signature = signing::sign(&transcript.filler(20).say("user", "Think.").request());
    let thinking = json!({"type": "thinking", "thinking": "Pondering. ".repeat(200), "signature": signature});
    transcript.say("assistant", json!([thinking, {"type": "text", "text": "Yes."}])).say("user", "Go on.");
    let fold = Fold::of(&transcript, 1500);
    assert!(fold.keeps(41), "{fold}");
    assert_eq!(mentions(&fold.output, "Pondering") + mentions(&fold.output, &signature), 0);
}

#[test]
fn a_kept_call_keeps_its_reasoning_and_vendor_fields() {
    let mut transcript = Transcript::new(Format::Chat);
    transcript.filler(20).say("user", "Look.").tool("ls", json!({}), "a");
    transcript.messages[41]["reasoning_content"] = "I should list src/ first.".into();
    transcript.messages[41]["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "c2/n"}});
    let fold = Fold::of(&transcript, 500);
    assert!(fold.output_json.contains(raw_messages(&fold.input_json)[41]), "{fold}");
}

#[test]
fn a_history_on_the_providers_server_passes_through() {
    let mut transcript = Transcript::new(Format::Responses);
    transcript.filler(20).say("user", "Go on.").body = Some(json!({"previous_response_id": "resp_1"}));
    let json = transcript.json();
    let result = threadfold::compact(&json, &transcript.settings(100)).unwrap();
    assert_eq!(result.request, json);
    assert!(result.warnings[0].contains("server"));
}

#[test]
fn a_target_far_below_the_budget_is_met() {
    let mut transcript = Transcript::new(Format::Chat);
    let mut words = Words::new(1);
    for _ in 0..40 {
        transcript.exchange(&words.prose(2), &words.prose(4));
    }
    transcript.say("user", "Go on.");
    let settings = Settings { target: Some(1000.into()), force: true, ..transcript.settings(30_000) };
    let fold = Fold::checked(transcript.json(), &settings);
    assert!(count(&fold.output_json, &settings) <= 1000, "{fold}");
}
