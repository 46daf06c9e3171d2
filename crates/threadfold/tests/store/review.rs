use serde_json::json;
use threadfold::model::ModelRequest;
use threadfold::store::{Status, Verdict};
use threadfold::{Compactor, Error, Settings};

use crate::chat::{Chat, with_model};
use crate::place::{BUDGET, Place};

const ALLERGY: &str = "By the way, my son has allergies, mostly to peanuts.";
const REJECT: Verdict = Verdict::Reject { keep: Vec::new() };

/// Each is a restart. The model's window is 8,192 tokens.
fn gated(place: &Place, first: usize, word: &str) -> Compactor {
    let review_word = word.split_terminator(',').map(Into::into).collect();
    let settings = Settings { review_first: Some(first), review_word, model: Some("gpt-4".into()), ..place.settings() };
    Compactor::new(settings).unwrap()
}

fn held(chat: &Chat, compactor: &Compactor) -> Option<String> {
    compactor.prepare(&chat.json()).unwrap().awaiting_review
}

fn decide(place: &Place, id: &str, verdict: Verdict) {
    place.store().decide(id, &verdict, "ana", Some("seen")).unwrap();
}

on_both! {
    only_the_first_folds_are_held,
    a_dropped_turn_is_flagged_by_the_stem_of_a_word,
    a_fallback_is_held_too,
    a_one_shot_fold_waits_for_approval_even_if_it_was_once_made_without,
    a_conversation_goes_on_from_its_last_fold_until_the_window_is_full,
    approval_applies_the_reviewed_memory_and_strips_thinking_signed_meanwhile,
    rejection_keeps_the_flagged_turns_verbatim,
    a_rejected_fold_does_not_slip_through_once_the_first_folds_are_taken,
}

fn only_the_first_folds_are_held(place: &Place) {
    let held = ["One.", "Two.", "Three."].map(|text| held(&Chat::about(text), &gated(place, 2, "")).is_some());
    assert_eq!(held, [true, true, false]);
}

fn a_dropped_turn_is_flagged_by_the_stem_of_a_word(place: &Place) {
    let compactor = gated(place, 0, "allergy,cancel,dispute");
    for text in [ALLERGY, "I am allergic.", "It was CANCELLED.", "The cancellation.", "I am disputing it."] {
        assert!(held(&Chat::about(text), &compactor).is_some(), "{text}");
    }
    assert_eq!(held(&Chat::about("I can display it.").say(ALLERGY), &compactor), None);
}

fn a_fallback_is_held_too(place: &Place) {
    let compactor = gated(place, 1, "").with_summarizer(|_: &ModelRequest| Err("it is down".to_owned()));
    assert!(held(&Chat::about("Hello."), &compactor).is_some() && place.folds()[0].fallback.is_some());
}

fn a_one_shot_fold_waits_for_approval_even_if_it_was_once_made_without(place: &Place) {
    let json = Chat::about(ALLERGY).json();
    let unreviewed = gated(place, 0, "").compact(&json).unwrap().request;
    let Err(Error::AwaitingReview(id)) = gated(place, 0, "allergy").compact(&json) else { panic!("not held") };
    decide(place, &id, Verdict::Approve);
    let result = gated(place, 0, "allergy").compact(&json).unwrap();
    assert_eq!((result.request, result.report.unwrap().compression_id), (unreviewed, Some(id)));
}

fn a_conversation_goes_on_from_its_last_fold_until_the_window_is_full(place: &Place) {
    let chat = Chat::about("Hello.");
    let before = chat.sent(&gated(place, 0, "allergy"));
    let chat = chat.say(ALLERGY).more(20);
    let id = held(&chat, &gated(place, 0, "allergy")).unwrap();
    let longer = chat.more(20);
    let sent = longer.sent(&gated(place, 0, "allergy"));
    assert!(sent.starts_with(before.trim_end_matches(']')) && sent.contains(ALLERGY));
    let error = gated(place, 0, "allergy").prepare(&longer.more(200).json()).unwrap_err();
    assert_eq!((error, place.folds().len()), (Error::AwaitingReview(id), 2));
}

fn approval_applies_the_reviewed_memory_and_strips_thinking_signed_meanwhile(place: &Place) {
    let mut chat = Chat::about("Hello.");
    let id = held(&chat, &with_model(gated(place, 1, ""), |_| "The user spoke of plants.".into()).0).unwrap();
    let think = |chat: &mut Chat, signature: &str| {
        let blocks =
            json!([{"type": "thinking", "thinking": "Hm.", "signature": signature}, {"type": "text", "text": "Yes."}]);
        chat.0.extend([json!({"role": "assistant", "content": blocks}), json!({"role": "user", "content": "Go on."})]);
    };
    think(&mut chat, "meanwhile");
    assert!(chat.sent(&gated(place, 1, "")).contains("meanwhile"));
    decide(place, &id, Verdict::Approve);
    let (sent, memory) = (chat.sent(&gated(place, 1, "")), place.store().fold(&id).unwrap().event.compressed_summary);
    assert!(memory.contains("spoke of plants") && sent.contains(json!(memory).to_string().trim_matches('"')));
    assert!(!sent.contains("meanwhile"));
    think(&mut chat, "afterwards");
    let next = chat.sent(&gated(place, 1, ""));
    assert!(next.starts_with(sent.trim_end_matches(']')) && next.contains("afterwards"));
    assert!(place.store().decide(&id, &REJECT, "bo", None).is_err());
}

fn rejection_keeps_the_flagged_turns_verbatim(place: &Place) {
    let chat = Chat::about("Hello.").say(ALLERGY).more(20);
    decide(place, &held(&chat, &gated(place, 0, "allergy")).unwrap(), REJECT);
    for json in [chat.json(), chat.more(20).json()] {
        let result = gated(place, 0, "allergy").prepare(&json).unwrap();
        assert!(result.awaiting_review.is_none() && result.tokens_after <= BUDGET);
        assert!(result.report.unwrap().retained_turns.contains(&42) && result.request.contains(ALLERGY));
    }
    let rejected = &place.folds()[0];
    assert_eq!(
        (rejected.status, rejected.review.as_ref().unwrap().decided_by.as_deref()),
        (Status::Rejected, Some("ana"))
    );
}

fn a_rejected_fold_does_not_slip_through_once_the_first_folds_are_taken(place: &Place) {
    let (chat, compactor) = (Chat::about("Hello."), gated(place, 1, ""));
    let id = held(&chat, &compactor).unwrap();
    decide(place, &id, REJECT);
    held(&Chat::about("Another."), &compactor).unwrap();
    assert_ne!(held(&chat, &compactor).unwrap(), id);
}

#[test]
fn review_needs_a_store() {
    assert!(Compactor::new(Settings { review_first: Some(1), ..Settings::with_budget(BUDGET) }).is_err());
}
