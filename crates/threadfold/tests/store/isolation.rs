use threadfold::{Compactor, Options, Settings};

use crate::chat::Chat;
use crate::place::Place;

on_both! {
    a_fold_serves_only_the_histories_that_begin_with_its_own,
    chats_with_one_opening_never_see_each_others_later_turns,
    tenants_share_no_fold_state_or_message,
    a_shadow_fold_is_never_put_to_use,
}

fn a_fold_serves_only_the_histories_that_begin_with_its_own(place: &Place) {
    let chat = Chat::about("Hello.");
    let id = chat.fold(&place.compactor());
    assert_eq!(chat.clone().say("A late branch.").fold(&place.compactor()), id);
    let early = chat.first(9).say("An early branch.");
    assert_eq!(early.sent(&place.compactor()), early.json());
    let mut edited = chat.clone();
    edited.0[4]["content"] = "An edit.".into();
    assert_ne!(edited.fold(&place.compactor()), id);
    assert_eq!(chat.fold(&place.compactor()), id);
}

fn chats_with_one_opening_never_see_each_others_later_turns(place: &Place) {
    let (compactor, opening) = (place.compactor(), Chat::about("Hello."));
    opening.sent(&compactor);
    let chat = |code: &str| opening.clone().say(&format!("My locker code is {code}.")).more(20);
    for (own, other) in [("QX-4417", "ZB-9052"), ("ZB-9052", "QX-4417")] {
        let id = chat(own).fold(&compactor);
        for compactor in [&compactor, &place.compactor()] {
            let sent = chat(own).say("What is my locker code?").sent(compactor);
            assert!(sent.contains(own) && !sent.contains(other), "{sent}");
            assert!(!opening.clone().say("What is my locker code?").sent(compactor).contains(own));
        }
        let fold = place.store().fold(&id).unwrap();
        let hits = format!("{:?}", fold.recall("locker code", 9).unwrap());
        assert!(hits.contains(own) && !hits.contains(other) && !fold.original.contains(other));
    }
}

fn tenants_share_no_fold_state_or_message(place: &Place) {
    let (compactor, json) = (place.compactor(), Chat::about("Hello.").json());
    let options = |tenant| Options { tenant: Some(tenant), ..Options::default() };
    let first = compactor.prepare_with(&json, options("acme")).unwrap();
    let messages = place.rows("messages");
    let second = compactor.prepare_with(&json, Options { state: first.state.as_ref(), ..options("zenith") }).unwrap();
    assert_ne!(first.report.unwrap().compression_id, second.report.unwrap().compression_id);
    assert_eq!(place.rows("messages"), 2 * messages);
}

fn a_shadow_fold_is_never_put_to_use(place: &Place) {
    let (chat, shadow) = (Chat::about("Hello."), Settings { shadow: true, ..place.settings() });
    assert_ne!(chat.fold(&Compactor::new(shadow).unwrap()), chat.fold(&place.compactor()));
}
