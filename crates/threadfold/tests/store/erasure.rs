use threadfold::store::{Filter, Selection};
use threadfold::{Error, Options};

use crate::chat::Chat;
use crate::place::Place;

on_both! {
    descendants_and_unused_ancestors_go_and_other_branches_stay_whole,
    age_label_and_tenant_select_and_leave_no_name_behind,
    a_running_process_does_not_write_an_erased_fold_back,
}

fn descendants_and_unused_ancestors_go_and_other_branches_stay_whole(place: &Place) {
    let (compactor, store, trunk) = (place.compactor(), place.store(), Chat::about("I am Trunkworth."));
    let (left, right) = (trunk.clone().say("I am Leftwich.").more(20), trunk.clone().say("I am Rightley.").more(20));
    let [root, branch, leaf, other] = [&trunk, &left, &left.clone().more(20), &right].map(|chat| chat.fold(&compactor));
    assert_eq!(store.forget(&Selection::Id(branch.clone())).unwrap().folds, [branch.clone(), leaf]);
    assert!(matches!(store.fold(&branch), Err(Error::NotFound(_))));
    assert!(!place.contents().contains("Leftwich") && place.contents().contains("Trunkworth"));
    assert_eq!(store.fold(&other).unwrap().original, right.json());

    assert_eq!(store.forget(&Selection::Id(other.clone())).unwrap().folds, [root, other]);
    assert_eq!(["folds", "events", "turns", "states", "messages"].map(|table| place.rows(table)), [0; 5]);
    assert!(!place.contents().contains("Trunkworth"));
    assert_eq!(store.erasures().unwrap().len(), 2);
}

fn age_label_and_tenant_select_and_leave_no_name_behind(place: &Place) {
    for (tenant, label) in [("acme", "stale"), ("acme", "ticket-7"), ("zenith", "other"), ("acme", "kept")] {
        let options = Options { tenant: Some(tenant), label: Some(label), ..Options::default() };
        place.compactor().prepare_with(&Chat::about(label).json(), options).unwrap();
    }
    place.execute("UPDATE threadfold_folds SET time = 1000 WHERE label = 'stale'");
    let filters = [
        ("stale", Filter { until: Some("2000-01-01T00:00Z".parse().unwrap()), ..Filter::default() }),
        ("ticket-7", Filter { label: Some("ticket-7".into()), ..Filter::default() }),
        ("zenith", Filter { tenant: Some("zenith".into()), ..Filter::default() }),
    ];
    for (name, filter) in filters {
        assert_eq!(place.store().forget(&Selection::Matching(filter)).unwrap().folds.len(), 1);
        assert!(!place.contents().contains(name), "{name}");
    }
    assert_eq!(place.store().fold(&place.folds()[0].compression_id).unwrap().original, Chat::about("kept").json());
}

fn a_running_process_does_not_write_an_erased_fold_back(place: &Place) {
    let (compactor, chat) = (place.compactor(), Chat::about("The shed padlock came from Brindlewood Hardware."));
    place.store().forget(&Selection::Id(chat.fold(&compactor))).unwrap();
    chat.say("Where did the shed padlock come from?").sent(&compactor);
    assert!(!place.contents().contains("Brindlewood"));
}
