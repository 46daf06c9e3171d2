use serde_json::json;
use threadfold::store::Filter;
use threadfold::{Compactor, Settings};

use crate::chat::{Chat, with_model};
use crate::place::{Place, server};

on_both! {
    a_resent_history_adds_only_its_new_turns,
    restarts_and_replicas_send_what_one_process_would,
    the_original_comes_back_in_every_format,
    each_fold_keeps_its_own_system_prompt,
    the_event_has_the_models_work_and_the_audit_scores_it,
    a_replay_with_the_recorded_settings_gives_the_recorded_memory,
}

fn a_resent_history_adds_only_its_new_turns(place: &Place) {
    let (compactor, mut chat) = (place.compactor(), Chat::about("Hello."));
    for _ in 0..30 {
        chat = chat.more(1);
        assert_eq!(chat.sent(&compactor), chat.sent(&compactor));
    }
    let folds = place.folds();
    let turns = folds.last().unwrap().turns as i64;
    assert!(folds.len() > 2);
    // Each fold also points to the request around its messages.
    assert_eq!((place.rows("messages"), place.rows("turns")), (turns + 1, turns + folds.len() as i64));
    for fold in folds {
        assert_eq!(place.store().fold(&fold.compression_id).unwrap().original, chat.first(fold.turns).json());
    }
}

fn restarts_and_replicas_send_what_one_process_would(place: &Place) {
    let alone = Compactor::new(Settings { store: None, ..place.settings() }).unwrap();
    let replicas = [place.compactor(), place.compactor()];
    let mut chat = Chat::about("The shed padlock came from Brindlewood Hardware, near the old ferry.");
    for turn in 0..18 {
        chat = if turn % 5 == 1 { chat.say("Where did the shed padlock come from?") } else { chat.more(1) };
        let sent = if turn % 3 == 2 { chat.sent(&place.compactor()) } else { chat.sent(&replicas[turn % 3]) };
        assert_eq!(sent, chat.sent(&alone), "turn {turn}");
    }
}

fn the_original_comes_back_in_every_format(place: &Place) {
    for request in Chat::about("Héllo \u{0} 世界.").in_every_format(&json!({"id": 7, "max": 1.50}), "[ok]") {
        let id = place.compactor().compact(&request).unwrap().report.unwrap().compression_id.unwrap();
        assert_eq!(place.store().fold(&id).unwrap().original, request);
    }
}

fn each_fold_keeps_its_own_system_prompt(place: &Place) {
    for (day, exchanges) in [("Monday", 0), ("Tuesday", 20)] {
        let mut chat = Chat::about("Hello.").more(exchanges);
        chat.0.insert(0, json!({"role": "system", "content": day}));
        assert_eq!(place.store().fold(&chat.fold(&place.compactor())).unwrap().original, chat.json());
    }
}

fn the_event_has_the_models_work_and_the_audit_scores_it(place: &Place) {
    let (compactor, _) =
        with_model(place.compactor(), |_| "The plants looked dry. The user paid invoice ZX-99417.".into());
    let report = compactor.compact(&Chat::about("Hello.").json()).unwrap().report.unwrap();
    let event = place.store().fold(report.compression_id.as_ref().unwrap()).unwrap().event;
    assert_eq!(event, report);
    let run = event.summarizer_run.unwrap();
    assert!(event.time.is_some() && event.prompt_version.is_some() && event.settings.contains_key("budget"));
    assert!(run.input_tokens > 0 && run.removed[0].text.contains("ZX-99417"));
    let audit = &threadfold::eval::audit(&place.store(), &Filter::default(), 5).unwrap()[0];
    assert_eq!((audit.folds, audit.memory.invented, audit.before_verification.unwrap().invented), (1, 0, 1));
}

fn a_replay_with_the_recorded_settings_gives_the_recorded_memory(place: &Place) {
    let chat = Chat::about("Never call me; my order is A-2291.");
    place.compactor().compact(&chat.json()).unwrap();
    chat.more(20).sent(&place.compactor());
    for entry in place.folds() {
        let fold = place.store().fold(&entry.compression_id).unwrap();
        assert_eq!(fold.replay(&Settings::default()).unwrap().compressed_summary, fold.event.compressed_summary);
    }
    assert_eq!(place.folds().len(), 2);
}

#[cfg(unix)]
#[test]
fn files_and_new_folders_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::sqlite();
    let compactor = place.compactor();
    Chat::about("Hello.").sent(&compactor);
    let mode = |name: &str| place.folder.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    let modes = ["data", "data/store.db", "data/store.db-wal", "data/store.db-shm"].map(mode);
    assert_eq!(modes, [0o700, 0o600, 0o600, 0o600]);
}

#[test]
fn tls_is_verified() {
    let (place, root) = (Place::postgres(), server("TEST_POSTGRES_ROOT"));
    let check = |url: String| threadfold::store::Store::new(&url).unwrap().check();
    check(format!("{}&sslmode=verify-full&sslrootcert={root}", place.location)).unwrap();
    let unknown_issuer = format!("{}&sslmode=require", place.location);
    let wrong_name = format!("{}&sslrootcert={root}", place.location.replace("localhost", "127.0.0.1"));
    for url in [unknown_issuer, wrong_name] {
        let error = check(url).unwrap_err().to_string();
        assert!(error.contains("TLS"), "{error}");
    }
}
