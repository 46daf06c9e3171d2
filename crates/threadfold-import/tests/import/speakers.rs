//! Third speakers, quoted ones and headers in labelled text.

use threadfold_import::Options;

use crate::{chat, convert, outline, refusal};

const OPENING: &str = "Customer: It is late.\nAgent: Sorry.\nCustomer: Get me someone.";

fn named(file: &str, speaker: &str) -> Vec<String> {
    outline(&convert(file, &Options { speakers: vec![speaker.parse().unwrap()], ..Options::default() }).unwrap())
}

#[test]
fn a_role_or_a_numbered_name_joins_its_side() {
    for (name, role) in
        [("Supervisor", "assistant"), ("Agent 2", "assistant"), ("Rep #3", "assistant"), ("Customer 2", "user")]
    {
        let file = format!("{OPENING}\n{name}: Never reuse the voucher.\nCustomer: Thanks.");
        assert_eq!(outline(&chat(&file))[3], format!("{role}: ({name}) Never reuse the voucher."));
    }
    assert_eq!(outline(&chat("Visitor 12: Hi\nAgent 1: Hello")), ["user: Hi", "assistant: Hello"]);
}

#[test]
fn a_name_that_may_be_a_speaker_stops_the_reading_until_it_is_placed() {
    for rest in ["Sam: Refunded.\nCustomer: Thanks.", "Sam: I refunded it.\nAgent: Bye.", "Sam: I refunded it."] {
        let file = format!("{OPENING}\n{rest}");
        let error = refusal(&file);
        assert!(
            error.starts_with("line 4") && error.contains("--speaker") && error.contains("\"Sam=text\""),
            "{error}"
        );
        assert!(named(&file, "Sam=assistant")[3].starts_with("assistant: "));
        assert!(named(&file, "Sam=text")[2].contains("someone.\nSam: "));
    }
    assert!(refusal("User: Hi\nAssistant: Hello\nUser: Help\nAgent: Here.\nUser: Bye").contains("\"Agent\" may be"));
}

#[test]
fn notes_and_fields_stay_text() {
    for line in
        ["Note: I work nights.", "Tracking: ZX-4821", "Step 2: I wait.", "My question: can you?", "Manager: Ana Ruiz"]
    {
        let file = format!("{OPENING}\n{line}\nAgent: Yes.");
        assert_eq!(outline(&chat(&file))[2], format!("user: Get me someone.\n{line}"));
    }
    assert_eq!(chat(&format!("{OPENING}\nNote: I work nights.\nCustomer: Hello?")).messages, 4);
}

#[test]
fn a_script_that_is_quoted_in_a_chat_with_a_model_stays_text() {
    let script = "Customer: Cancel it.\nAgent: Done.\n".repeat(3) + "Supervisor: Approved.";
    let written = format!("User: Write one.\nAssistant: Here:\n{script}\nUser: Thanks.");
    assert_eq!(outline(&chat(&written)), ["user: Write one.", &format!("assistant: Here:\n{script}"), "user: Thanks."]);
    let pasted = format!("User: Rate it.\n{script}\nAssistant: Good.");
    assert_eq!(outline(&chat(&pasted)), [&format!("user: Rate it.\n{script}"), "assistant: Good."]);
}

#[test]
fn an_untimed_header_above_timed_turns_is_left_out() {
    let turns = "[09:00] Customer: Hi\n[09:01] Agent: Hello";
    let file = format!("Ticket 17\nCustomer: Ana Ruiz\nAgent: Tom Berg\nStatus: closed\n\n{turns}");
    assert_eq!(outline(&chat(&file)), ["user: Hi", "assistant: Hello"]);
    assert!(chat(&file).notes[0].contains("lines above the first speaker (4)"));
    assert_eq!(chat(&format!("Customer: Is anyone there?\n{turns}")).messages, 3);
}

#[test]
fn names_alone_on_their_lines_are_speakers_only_if_both_sides_have_them() {
    let lines = outline(&chat("You\nName a rival.\n\nChatGPT\nOne is:\nClaude\n\nYou\nBye"));
    assert_eq!(lines, ["user: Name a rival.", "assistant: One is:\nClaude", "user: Bye"]);
    assert!(refusal("Claude\nwas a painter.").contains("no line starts with a speaker"));
}

#[test]
fn csv_is_named_as_the_cause() {
    for file in
        ["role,content\nuser,hi", "\"Time\";\"Sender\";\"Message\"\n9;bot;\"User: hi\"", "user\thi\nassistant\tyo"]
    {
        assert!(refusal(file).contains("this is CSV"), "{file}");
    }
}
