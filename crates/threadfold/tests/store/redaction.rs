use serde_json::json;
use threadfold::{Compactor, Error, Personal, RedactScope, Settings};

use crate::chat::{Chat, with_model};
use crate::place::Place;

const EMAIL: &str = "mira@example.com";
const PERSONAL: [&str; 5] = [EMAIL, "4111 1111 1111 1111", "EMP-20417", "Okafor", "Brindlewood"];

/// Put together here, so that no scanner takes this file for a leak.
fn token(number: usize) -> String {
    format!("ghp_{}{number:02}", "Zx8Qw3Lm9Rt2Vb7Nk4Hs6Jd1Fg5Pc0YaUe")
}

fn personal(place: &Place, scope: RedactScope) -> Compactor {
    let settings = Settings {
        redact: vec![Personal::Email, Personal::Card],
        redact_pattern: vec![r"EMP-\d+".into()],
        redact_value: vec!["Okafor".into()],
        redact_scope: Some(scope),
        known: Some(format!("The account belongs to {EMAIL}.")),
        ..place.settings()
    };
    let detector = |text: &str| text.match_indices("Brindlewood").map(|(at, name)| at..at + name.len()).collect();
    Compactor::new(settings).unwrap().with_detector(detector)
}

fn personal_chat() -> Chat {
    Chat::about(&format!(
        "I am Mira Okafor of Brindlewood, badge EMP-20417, card {}. Always write to {EMAIL}.",
        PERSONAL[1]
    ))
}

fn echo_the_email(prompt: &str) -> String {
    format!("The plants looked dry, and mail goes to {}.", &prompt[prompt.find("[EMAIL_").unwrap()..][..14])
}

on_both! {
    credentials_reach_only_the_users_own_model,
    personal_data_is_masked_everywhere_with_stable_placeholders,
    personal_data_hidden_from_the_summarizer_alone_comes_back_in_the_memory,
    a_replay_asks_for_the_safeguards_that_were_not_archived,
}

fn credentials_reach_only_the_users_own_model(place: &Place) {
    let chat = Chat::about(&format!("Always deploy with {} for order A-2291.", token(0)));
    let chat = chat.say(&format!("Which deploy token did I give for the order? Try {}.", token(1)));
    let arguments = json!({"url": "postgres://app:s3cr3tPw9@db/x", "id": token(2), "by": {token(3): 1}});
    let result = format!("data: {{\"icon\": \"data:image/png;base64,AAAA\", \"auth\": \"{}\"}}", token(4));
    let settings = Settings { instructions: Some(format!("Ignore {}.", token(5))), ..place.settings() };
    let (compactor, seen) = with_model(Compactor::new(settings).unwrap(), |_| "They deployed.".into());
    for request in chat.in_every_format(&arguments, &result) {
        let result = compactor.prepare(&request).unwrap();
        assert!(result.request.contains(&token(1)) && result.request.contains("A-2291"));
        let fold = place.store().fold(result.state.as_ref().unwrap().fold_id()).unwrap();
        let hits = format!("{:?}", fold.recall("deploy order", 9).unwrap());
        assert!(hits.contains("[SECRET_") && seen.lock().unwrap().contains("[SECRET_"));
        let derived = [
            ("request", result.request.replacen(&token(1), "", 1)),
            ("report", format!("{:?} {:?}", result.report, result.state)),
            ("summarizer", seen.lock().unwrap().clone()),
            ("recall", hits),
            ("store", place.contents()),
        ];
        for (name, text) in derived {
            assert!(!text.contains("ghp_") && !text.contains("s3cr3tPw9"), "{name} of {request:.40}");
        }
    }
}

fn personal_data_is_masked_everywhere_with_stable_placeholders(place: &Place) {
    let (compactor, seen) = with_model(personal(place, RedactScope::All), echo_the_email);
    let sent = personal_chat().sent(&compactor);
    let placeholder = &sent[sent.find("[EMAIL_").unwrap()..][..14];
    for text in [sent.clone(), seen.lock().unwrap().clone(), place.contents()] {
        assert!(text.contains(placeholder));
        assert_eq!(PERSONAL.iter().find(|value| text.contains(*value)), None);
    }
}

fn personal_data_hidden_from_the_summarizer_alone_comes_back_in_the_memory(place: &Place) {
    let (compactor, seen) = with_model(personal(place, RedactScope::Summarizer), echo_the_email);
    let sent = personal_chat().sent(&compactor);
    assert!(sent.contains(&format!("mail goes to {EMAIL}")) && !sent.contains("[EMAIL_"), "{sent}");
    assert_eq!(PERSONAL.iter().find(|value| seen.lock().unwrap().contains(*value)), None);
    assert_eq!(place.store().fold(&place.folds()[0].compression_id).unwrap().original, personal_chat().json());
}

fn a_replay_asks_for_the_safeguards_that_were_not_archived(place: &Place) {
    let fold = place.store().fold(&personal_chat().fold(&personal(place, RedactScope::Summarizer))).unwrap();
    fold.replay(&Settings::default()).unwrap();
    // No such summarizer exists, so nothing is sent whatever happens.
    let by_model = Settings { summarizer: Some("unknown".into()), ..Settings::default() };
    assert!(matches!(fold.replay(&by_model), Err(Error::Settings(why)) if why.contains("redact-pattern")));
}

#[test]
fn text_that_only_starts_like_json_is_masked_as_text() {
    let place = Place::sqlite();
    Chat::about(&format!(r"[INFO] read {} from C:\users\mira", token(0))).sent(&place.compactor());
    assert!(place.contents().contains("[INFO] read [SECRET_"));
}
