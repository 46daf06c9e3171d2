//! Which requests a live fold applies to.

use serde_json::json;
use threadfold::{Compactor, Format, Settings, Size, State};

use crate::live::extends;
use crate::promises::{assert_fits, count};
use crate::transcript::{FORMATS, Transcript};
use crate::view::*;
use crate::words::Words;

/// A history of 22 turns, the last from the user, and a compactor that has folded it.
fn folded() -> (Transcript, Compactor, State) {
    let mut transcript = Transcript::with_system(Format::Chat, "Today is Monday.");
    transcript.filler(10).say("user", "Go on.");
    let compactor = Compactor::new(transcript.settings(count(&transcript.json(), &Settings::default()) - 1)).unwrap();
    let state = compactor.prepare(&transcript.json()).unwrap().state.unwrap();
    (transcript, compactor, state)
}

fn uses(compactor: &Compactor, transcript: &Transcript, state: &State) -> bool {
    let json = transcript.json();
    let result =
        compactor.prepare_with(&json, threadfold::Options { state: Some(state), ..Default::default() }).unwrap();
    result.state.is_some_and(|used| used.fold_id() == state.fold_id())
}

#[test]
fn a_fold_is_reused_by_a_later_branch_but_not_by_an_earlier_one_or_after_an_edit() {
    let (mut transcript, compactor, state) = folded();
    transcript.say("assistant", "Done.").exchange("Left.", "Went left.").say("user", "Left again.");
    let branch = |turn| {
        let mut branch = transcript.clone();
        branch.messages.truncate(turn);
        branch.say("user", "Right.").clone()
    };
    assert!(uses(&compactor, &branch(25), &state));
    assert!(!uses(&compactor, &branch(11), &state));
    transcript.messages[5]["content"] = "Edited.".into();
    assert!(!uses(&compactor, &transcript, &state));
}

#[test]
fn a_new_date_in_the_system_prompt_keeps_the_fold() {
    let (mut transcript, compactor, state) = folded();
    transcript.messages[0]["content"] = "Today is Tuesday.".into();
    assert!(uses(&compactor, &transcript, &state));
    assert!(compactor.prepare(&transcript.json()).unwrap().request.contains("Tuesday"));
}

#[test]
fn two_chats_that_open_alike_share_nothing() {
    let chat = |code: &str| {
        let mut transcript = Transcript::new(Format::Chat);
        transcript.filler(3).exchange(&format!("Always quote locker code {code}."), "I will.");
        transcript.filler(20).say("user", "Go on.").json()
    };
    let (compactor, mine, yours) =
        (Compactor::new(Settings::with_budget(1000)).unwrap(), chat("QX-1188"), chat("ZK-9042"));
    assert!(compactor.prepare(&mine).unwrap().request.contains("QX-1188"));
    let sent = compactor.prepare(&yours).unwrap().request;
    assert!(sent.contains("ZK-9042") && !sent.contains("QX-1188"));
}

#[test]
fn another_tenant_cannot_use_a_state() {
    let (transcript, _, state) = folded();
    let of = |tenant: Option<&str>| {
        Compactor::new(Settings { tenant: tenant.map(Into::into), ..transcript.settings(9000) }).unwrap()
    };
    assert!(uses(&of(None), &transcript, &state));
    assert!(!uses(&of(Some("other")), &transcript, &state));
}

#[test]
fn a_cleared_chat_stays_clear() {
    let (mut transcript, compactor, state) = folded();
    transcript.messages.truncate(1);
    let json = transcript.say("user", "Go on.").json();
    assert_eq!(
        compactor
            .prepare_with(&json, threadfold::Options { state: Some(&state), ..Default::default() })
            .unwrap()
            .request,
        json
    );
}

#[test]
fn pinned_turns_and_the_prefix_are_the_same_after_a_restart() {
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        let settings = Settings { pin: vec![2, 7], ..transcript.settings(1200) };
        let json = transcript.filler(30).say("user", "Go on.").json();
        let before = Compactor::new(settings.clone()).unwrap().prepare(&json).unwrap();
        let state = serde_json::from_str(&serde_json::to_string(&before.state).unwrap()).unwrap();
        let longer = transcript.say("assistant", "Done.").say("user", "More.").json();
        let after = parse(
            &Compactor::new(settings)
                .unwrap()
                .prepare_with(&longer, threadfold::Options { state: Some(&state), ..Default::default() })
                .unwrap()
                .request,
        );
        assert!(extends(&parse(&before.request), &after));
        assert!([2, 7].iter().all(|&turn| mentions(&after, said(&transcript.messages[turn])[0]) > 0));
    }
}

#[test]
fn a_hundred_tool_turns_near_the_trigger_fold_rarely() {
    for format in FORMATS {
        let (mut transcript, mut words) = (Transcript::new(format), Words::new(1));
        let compactor = Compactor::new(transcript.settings(3000)).unwrap();
        let (mut last, mut folds) = (transcript.say("user", "Audit every module.").request(), 0);
        for _ in 0..100 {
            let json = transcript.tool("read", json!({"path": words.path()}), words.prose(4)).json();
            let result = compactor.prepare(&json).unwrap();
            let sent = parse(&result.request);
            assert_eq!(extends(&last, &sent), result.report.is_none());
            (last, folds) = (sent, folds + usize::from(result.report.is_some()));
        }
        assert!((2..=7).contains(&folds), "{folds} folds");
    }
}

#[test]
fn a_message_trigger_folds_to_half_of_itself() {
    let mut transcript = Transcript::new(Format::Chat);
    let compactor =
        Compactor::new(Settings { trigger: Some(Size::Messages(20)), ..transcript.settings(100_000) }).unwrap();
    let report = |transcript: &Transcript| compactor.prepare(&transcript.json()).unwrap().report;
    assert_eq!(report(transcript.filler(9).say("user", "Go on.")), None);
    assert_eq!(report(transcript.say("assistant", "Done.").say("user", "More.")).unwrap().retained_turns.len(), 10);
}

#[test]
fn a_large_result_on_a_nearly_full_request_is_compacted_before_it_is_sent() {
    let mut transcript = Transcript::new(Format::Chat);
    let json = transcript.filler(20).say("user", "Search.").json();
    let settings = transcript.settings(count(&json, &Settings::default()) + 5);
    let compactor = Compactor::new(settings.clone()).unwrap();
    assert_eq!(compactor.prepare(&json).unwrap().request, json);
    let json = transcript.tool("grep", json!({}), Words::new(2).listing(500)).json();
    let result = compactor.prepare(&json).unwrap();
    assert_fits(&result.request, result.tokens_after, &settings, &"after the result");
}

#[test]
fn overlapping_turns_get_one_summary() {
    let json = Transcript::new(Format::Chat).filler(100).say("user", "Go on.").json();
    let compactor = Compactor::new(Settings::with_budget(2000)).unwrap();
    let [a, b, c] = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| compactor.prepare(&json).unwrap())).map(|thread| thread.join().unwrap())
    });
    assert!(a.state.is_some() && a.state == b.state && b.state == c.state);
    assert!(a.request == b.request && b.request == c.request);
}

#[test]
fn a_thousand_messages_fit_16k_and_the_next_turn_needs_no_fold() {
    let (mut transcript, mut words) = (Transcript::new(Format::Chat), Words::new(3));
    (0..500).for_each(|_| _ = transcript.exchange(&words.prose(6), &words.prose(16)));
    let settings = transcript.settings(16_000);
    let compactor = Compactor::new(settings.clone()).unwrap();
    let json = transcript.say("user", "Go on.").json();
    let result = compactor.prepare(&json).unwrap();
    assert!(result.tokens_before > 180_000, "{}", result.tokens_before);
    assert_fits(&result.request, result.tokens_after, &settings, &"the first fold");
    assert_eq!(
        compactor.prepare(&transcript.say("assistant", "Done.").say("user", "More.").json()).unwrap().report,
        None
    );
}
