use std::fs;
use std::path::Path;

use threadfold::store::{Selection, Status, Verdict};
use threadfold::{Compactor, Error, Settings};

use crate::chat::Chat;
use crate::place::Place;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store/fixtures/format-1.db");

on_both! {
    a_store_from_a_newer_release_is_refused_untouched,
    many_may_make_one_store_at_once,
}

fn a_store_from_a_newer_release_is_refused_untouched(place: &Place) {
    Chat::about("Hello.").sent(&place.compactor());
    place.execute("INSERT INTO threadfold_format VALUES (99)");
    let (before, json) = (place.contents(), Chat::about("Another.").json());
    assert!(matches!(place.compactor().prepare(&json), Err(Error::NewerStore { found: 99, .. })));
    let everything = Selection::Matching(Default::default());
    assert!(matches!(place.store().forget(&everything), Err(Error::NewerStore { .. })));
    assert!(place.contents() == before);
}

fn many_may_make_one_store_at_once(place: &Place) {
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| place.store().check().unwrap()))));
    assert_eq!(place.rows("format"), 1);
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let place = Place::sqlite();
    fs::create_dir(place.folder.path().join("data")).unwrap();
    fs::copy(FIXTURE, &place.location).unwrap();
    let (store, folds) = (place.store(), place.folds());
    let kinds: Vec<_> = folds.iter().map(|fold| (fold.live, fold.status)).collect();
    assert_eq!(kinds, [(true, Status::Used), (false, Status::Used), (true, Status::Approved)]);
    assert_eq!(folds[2].review.as_ref().unwrap().note.as_deref(), Some("fine"));
    assert_eq!(store.erasures().unwrap()[0].folds.len(), 1);
    for (entry, opening) in folds.iter().zip(["Live.", "One shot.", "Reviewed."]) {
        let (fold, chat) = (store.fold(&entry.compression_id).unwrap(), Chat::about(opening));
        assert_eq!(fold.original, chat.json());
        assert_eq!(fold.event.retained_turns.len() + fold.event.dropped_turns.len(), entry.turns);
        fold.replay(&Settings::default()).unwrap();
        if entry.live {
            assert_eq!(chat.say("Thanks.").fold(&place.compactor()), entry.compression_id);
        }
    }
}

#[test]
#[ignore = "writes the fixture of a new format; a released one is never replaced"]
fn write_the_fixture_if_it_is_missing() {
    if Path::new(FIXTURE).exists() {
        return;
    }
    let place = Place::sqlite();
    Chat::about("Live.").sent(&place.compactor());
    place.compactor().compact(&Chat::about("One shot.").json()).unwrap();
    let gated = || Compactor::new(Settings { review_first: Some(1), model: Some("gpt-4".into()), ..place.settings() });
    Chat::about("Reviewed.").sent(&gated().unwrap());
    place.store().decide(&place.folds()[2].compression_id, &Verdict::Approve, "ana", Some("fine")).unwrap();
    Chat::about("Reviewed.").sent(&gated().unwrap());
    place.store().forget(&Selection::Id(Chat::about("Erased.").fold(&place.compactor()))).unwrap();
    place.execute("PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM");
    fs::create_dir_all(Path::new(FIXTURE).parent().unwrap()).unwrap();
    fs::copy(&place.location, FIXTURE).unwrap();
}
