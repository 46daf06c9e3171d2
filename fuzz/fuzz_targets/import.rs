//! The importers of saved chats. What they convert must be a request that threadfold reads.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use threadfold::Settings;
use threadfold_fuzz::{assert_compacts, mutate};
use threadfold_import::{DateOrder, Options, handoff};

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| { mutate(data, size, most, seed) });

fuzz_target!(|data: &[u8]| {
    let file = String::from_utf8_lossy(data);
    let Ok(saved) = threadfold_import::read(&file) else { return };
    let dates = [None, Some(DateOrder::DayFirst), Some(DateOrder::MonthFirst)][data.len() % 3];
    let options = Options { dates, ..Options::default() };
    for chat in saved.conversations.iter().filter_map(|conversation| conversation.convert(&options).ok()) {
        match threadfold::count(&chat.request, &Settings::default()) {
            Ok(count) => assert_eq!(count.messages, chat.messages, "{}", chat.request),
            // What looked like a request already is left for the wire readers to refuse.
            Err(error) => {
                assert!(chat.kind == "a list of messages", "{} became unreadable: {error}", chat.kind);
                continue;
            }
        }
        let note = handoff(&chat.request, chat.title.as_deref()).expect("it was just read");
        assert!(!note.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{note:?}");
        if data.len().is_multiple_of(16) {
            assert_compacts(&chat.request, &Settings::default(), 60, false);
        }
    }
});
