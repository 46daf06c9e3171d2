use threadfold::{Compactor, Error, Options, Settings};

use crate::chat::{Chat, with_model};
use crate::place::Place;

const BREAK: &str = "ALTER TABLE threadfold_messages RENAME TO elsewhere";

on_both! {
    a_failed_write_leaves_nothing_and_the_turn_is_served_with_a_warning,
    no_model_is_asked_while_the_store_is_down,
    audit_and_review_refuse_until_the_store_is_back,
}

fn a_failed_write_leaves_nothing_and_the_turn_is_served_with_a_warning(place: &Place) {
    place.store().check().unwrap();
    place.execute(BREAK);
    let json = Chat::about("Hello.").json();
    let result = place.compactor().prepare(&json).unwrap();
    assert!(result.report.is_some() && result.warnings[0].contains("the store is down"));
    assert_eq!(["folds", "events", "turns", "states"].map(|table| place.rows(table)), [0; 4]);
}

fn no_model_is_asked_while_the_store_is_down(place: &Place) {
    place.store().check().unwrap();
    place.execute("DROP TABLE threadfold_states");
    let (compactor, seen) = with_model(place.compactor(), |_| "They spoke of plants.".into());
    let report = compactor.prepare(&Chat::about("Hello.").json()).unwrap().report.unwrap();
    assert_eq!((report.fallback.as_deref(), seen.lock().unwrap().len()), (Some("the store is down"), 0));
}

fn audit_and_review_refuse_until_the_store_is_back(place: &Place) {
    place.store().check().unwrap();
    place.execute(BREAK);
    let json = Chat::about("Hello.").json();
    let audited = Settings { require_audit: true, ..place.settings() };
    for settings in [audited.clone(), Settings { review_first: Some(1), ..place.settings() }] {
        let for_one_call = Options { changes: Some(&settings), ..Options::default() };
        assert!(matches!(place.compactor().prepare_with(&json, for_one_call), Err(Error::Store(_))));
        assert!(matches!(threadfold::compact(&json, &settings), Err(Error::Store(_))));
    }
    let compactor = Compactor::new(audited).unwrap();
    assert!(matches!(compactor.prepare(&json), Err(Error::Store(_))));
    place.execute("ALTER TABLE elsewhere RENAME TO threadfold_messages");
    assert!(compactor.prepare(&json).unwrap().warnings.is_empty());
    assert_eq!(place.folds().len(), 1);
}

#[test]
fn a_refused_connection_is_reported_without_the_password() {
    let url = crate::place::server("TEST_POSTGRES").replace("threadfold@", "nobody:hunter2@");
    let json = Chat::about("Hello.").json();
    let result = threadfold::compact(&json, &Settings { store: Some(url), ..Settings::with_budget(700) }).unwrap();
    assert!(result.warnings[0].contains("the store is down") && !format!("{result:?}").contains("hunter2"));
}

#[test]
fn a_server_that_falls_silent_costs_no_turn() {
    let (place, json) = (Place::postgres(), Chat::about("Hello.").json());
    place.store().check().unwrap();
    let mut locker = place.client();
    locker.batch_execute("BEGIN; LOCK TABLE threadfold_states").unwrap();
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let before_handshake = format!("postgres://nobody@{}/chats?connect_timeout=1", mute.local_addr().unwrap());
    for url in [before_handshake, place.location.clone()] {
        let settings = Settings { store: Some(format!("{url}&reply_timeout=1")), ..place.settings() };
        let result = Compactor::new(settings).unwrap().prepare(&json).unwrap();
        assert!(result.report.is_some() && result.warnings[0].contains("no answer in"), "{:?}", result.warnings);
    }
}
