//! What is true of SQLite's files.

use crate::chat::Chat;
use crate::place::Place;
use crate::{Run, fold, run, write};

#[test]
fn erased_text_leaves_the_files_while_another_process_has_them_open() {
    let place = Place::sqlite();
    let compactor = place.compactor();
    let [id, kept] = ["I am Brindlewood.", "I am Okafor."].map(|text| Chat::about(text).fold(&compactor));
    assert!(place.contents().contains("Brindlewood"));
    run(&place, &format!("forget {id} --yes --json")).json();
    assert!(!place.contents().contains("Brindlewood"));
    Chat::about("I came later.").fold(&compactor);
    assert!(!place.contents().contains("Brindlewood"));
    assert!(compactor.store().unwrap().fold(&kept).unwrap().original.contains("Okafor"));
}

#[test]
fn a_disk_with_no_room_gives_an_error_and_no_damage() {
    const FULL: &str = "trap '' XFSZ; ulimit -f 128";
    let (place, chat) = (Place::sqlite(), Chat::about("Hello."));
    let id = fold(&place, &chat.json(), "");
    write(&place, &Chat::about("A long one.").more(600).json());
    Run::after(FULL, &place, "compact chat.json --budget 700 --require-audit").assert_refused("disk");
    let served = Run::after(FULL, &place, "compact chat.json --budget 700");
    assert!(served.succeeded && served.stderr.contains("not archived"), "{}", served.stderr);
    assert_eq!((place.folds().len(), place.store().fold(&id).unwrap().original), (1, chat.json()));
    let database = rusqlite::Connection::open(&place.location).unwrap();
    assert_eq!(database.query_row("PRAGMA integrity_check", (), |row| row.get::<_, String>(0)).unwrap(), "ok");
    run(&place, "compact chat.json --budget 700 --require-audit").json();
}

#[test]
fn reading_and_no_store_make_no_file() {
    let place = Place::sqlite();
    write(&place, &Chat::about("Hello.").json());
    run(&place, "log").assert_refused("there is no store");
    run(&place, "compact chat.json --budget 700 --no-store").json();
    assert_eq!(std::fs::read_dir(&place.folder).unwrap().count(), 1);
}
