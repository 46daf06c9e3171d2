//! Results, pastes and media that are too large to send whole.

use serde_json::{Value, json};
use threadfold::Settings;

use crate::promises::{Fold, is_excerpt};
use crate::transcript::{FORMATS, Transcript};
use crate::view::*;
use crate::words::Words;

fn excerpt_of<'a>(fold: &'a Fold, text: &str) -> &'a str {
    let start = &text[..text.floor_char_boundary(12)];
    let found = strings(&fold.output).into_iter().find(|shown| shown.starts_with(start) && is_excerpt(shown, text));
    found.unwrap_or_else(|| panic!("no excerpt of {start}: {fold}"))
}

#[test]
fn a_result_larger_than_the_budget_shows_only_original_lines_and_marks_the_gap() {
    let listing = Words::new(1).listing(2000);
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        let fold = Fold::of(transcript.filler(2).say("user", "Search.").tool("grep", json!({}), &*listing), 1000);
        let shown = excerpt_of(&fold, &listing).lines();
        let (original, marks): (Vec<_>, Vec<_>) = shown.partition(|shown| listing.lines().any(|line| line == *shown));
        assert!(original.len() > 10 && marks.len() == 1, "{marks:?}");
        assert_eq!(fold.report.shortened_turns, [6]);
    }
}

#[test]
fn twenty_results_that_overflow_only_together_each_keep_an_excerpt() {
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        let calls: Vec<_> = (0..20).map(|n| transcript.call("grep", json!({}), Words::new(n).listing(40))).collect();
        let fold = Fold::of(transcript.say("user", "Search.").ask(&calls).answer(&calls), 3000);
        for call in &calls {
            excerpt_of(&fold, &call.result);
            assert_eq!(strings(&fold.output).iter().filter(|text| **text == call.id).count(), 2);
        }
    }
}

#[test]
fn a_paste_larger_than_the_budget_keeps_its_question_and_whole_characters() {
    let paste = format!("{}这份记录说了什么？", Words::new(2).cjk(400));
    for budget in (200..260).step_by(3) {
        let fold = Fold::of(Transcript::new(FORMATS[budget % 2]).say("user", &*paste), budget);
        fold.assert_mentions("这份记录说了什么？");
        crate::promises::assert_live_request_is_kept(&fold.input, &fold.output, &fold);
    }
}

#[test]
fn a_call_with_huge_arguments_is_folded_and_never_edited() {
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        transcript.say("user", "Save it.").tool("write", json!({"text": Words::new(3).prose(300)}), "saved as v-7731");
        let fold = Fold::of(&transcript, 600);
        assert_eq!(fold.report.retained_turns, [0]);
        assert!(is_from_user(messages(&fold.output).last().unwrap()), "{fold}");
        fold.assert_mentions("v-7731");
    }
}

#[test]
fn of_thirty_images_the_oldest_become_stubs() {
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        let images: Vec<Value> = (0..30).map(|n| transcript.image_part(1000 + n, 30_000)).collect();
        let content = [images.as_slice(), &[transcript.text_part("Which is best?")]].concat();
        let fold = Fold::of(transcript.say("user", content), 10_000);
        let sent = blocks(messages(&fold.output).last().unwrap());
        let kept = images.iter().filter(|image| sent.contains(image)).count();
        assert!(0 < kept && images[30 - kept..].iter().all(|image| sent.contains(image)), "{fold}");
        assert_eq!(mentions(&fold.output, "omitted"), 30 - kept);
    }
}

#[test]
fn text_that_was_cut_and_is_fetched_again_reaches_the_model_intact() {
    let listing = Words::new(4).listing(2000);
    let middle = listing.lines().skip(1000).take(60).collect::<Vec<_>>().join("\n");
    let mut transcript = Transcript::new(FORMATS[0]);
    let first = Fold::of(transcript.say("user", "Search.").tool("grep", json!({}), listing), 2000);
    assert_eq!(mentions(&first.output, &middle), 0);
    Fold::of(transcript.tool("read", json!({"from": 1000}), &*middle), 2000).assert_mentions(&middle);
}

#[test]
fn a_pinned_tools_result_stays_whole_while_others_are_cut() {
    let policy = Words::new(5).prose(40);
    for format in FORMATS {
        let mut transcript = Transcript::new(format);
        transcript.say("user", "Check.").tool("policy", json!({}), &*policy).tool("grep", json!({}), policy.repeat(9));
        let settings = Settings { pin_tool: vec!["policy".into()], ..transcript.settings(1500) };
        let fold = Fold::checked(transcript.json(), &settings);
        assert!(fold.keeps(2) && fold.report.shortened_turns == [4], "{fold}");
    }
}

#[test]
fn the_words_before_a_huge_paste_stay_under_a_tiny_target() {
    let words = "Never send parcel P-808848559 by air. Sorry, I meant depot 7, not depot 3. Here are the scans.";
    let mut transcript = Transcript::new(FORMATS[0]);
    transcript.filler(10).say("user", format!("{words}\n{}", Words::new(1).prose(400)));
    let settings = Settings { target: Some(80.into()), ..transcript.settings(900) };
    Fold::checked(transcript.json(), &settings).assert_mentions(words);
}
