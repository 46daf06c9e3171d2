//! Text with speakers' labels.

use threadfold_import::{DateOrder, Options};

use crate::{chat, convert, messages, outline, refusal};

#[test]
fn labels_as_people_write_them_give_the_same_messages() {
    for file in [
        "User: Hi\nAgent: Hello\nUser: Bye",
        "USER: Hi\r\n\r\n\r\nASSISTANT:Hello \r\nHuman : Bye\r\n \r\n",
        "User: Hi\rAgent:\u{a0}Hello\rUser: Bye",
        "# Agent\n\nExported today\n\n**User:** Hi\n\n---\n\n**Agent**: Hello\n\n---\n\n**User:**\nBye",
        "## 👤 User\n\nHi\n\n## 🤖 Claude\n\nHello\n\n## 👤 User\n\nBye",
        "**User**\nHi\n**Assistant**\nHello\n**User**\nBye",
        "You said:\nHi\nChatGPT said:\nHello\nYou said:\nBye",
        "- Customer: Hi\n- Support: Hello\n- Customer: Bye",
        "1. Q: Hi\n2. A: Hello\n3. Q: Bye",
        "    User: Hi\n    Agent: Hello\n    User: Bye",
        "User: Hi\n    Agent: Hello\n    User: Bye",
        "[10:02] User: Hi\n[10:03] Agent: Hello\n10:04 AM - User: Bye",
        "用户：Hi\n助手：Hello\n用户：Bye",
        "User: Hi\n\u{1b}[1;32mAgent:\u{1b}[0m Hello\nUser: Bye",
        "```text\nUser: Hi\nAgent: Hello\nUser: Bye\n```",
    ] {
        assert_eq!(outline(&chat(file)), ["user: Hi", "assistant: Hello", "user: Bye"], "{file}");
    }
}

#[test]
fn a_note_or_a_label_in_code_is_no_speaker_and_the_title_is_reported() {
    let chat = chat(include_str!("../samples/labelled.txt"));
    let lines = outline(&chat);
    assert_eq!(lines.len(), 3);
    assert!(lines[0].ends_with("sole.\nNote: I work nights, so never call."));
    assert!(lines[1].ends_with("```\nUser: Mira Okafor\nRefund: 129.50\n```"));
    assert_eq!(chat.title.as_deref(), Some("Support chat"));
    assert_eq!(chat.notes, ["left out lines above the first speaker (1)"]);
}

#[test]
fn a_line_that_only_looks_like_a_label_stays_text_and_is_reported() {
    for line in ["System: Ubuntu 24.04", "Model: XPS 13", "- Agent: the sender", "> Agent: call me", "## Assistant"] {
        let file = format!("User: My setup\n{line}\nAgent: Thanks\nUser: Bye");
        let chat = chat(&file);
        assert_eq!(outline(&chat)[0], format!("user: My setup\n{line}"));
        assert!(chat.notes[0].contains("on line 2 as text"), "{:?}", chat.notes);
    }
}

#[test]
fn system_and_tool_labels_count_in_their_places() {
    let lines = outline(&chat("System: Be brief.\nUser: Hi\nAgent (Sam): Looking.\nTool: 7 left"));
    assert_eq!(lines, ["system: Be brief.", "user: Hi", "assistant: (Sam) Looking.<tool {}>", "tool: 7 left"]);
}

#[test]
fn a_role_in_brackets_places_a_name() {
    let lines = outline(&chat("Mira (Customer): Hi\nSam (Agent): Hello"));
    assert_eq!(lines, ["user: (Mira) Hi", "assistant: (Sam) Hello"]);
}

#[test]
fn an_unknown_speaker_must_be_named() {
    assert!(refusal("9:00 User: Hi\n9:01 Jan: Hello").contains("\"Jan\" is not a known speaker"));
    let options = Options { speakers: vec!["sam lee=assistant".parse().unwrap()], ..Options::default() };
    for file in ["User: Hi\nSam Lee: Hello\nUser: Bye", "[9:00] User: Hi\n[9:01] Sam Lee: Hello\n[9:02] Agent: Bye"] {
        let error = refusal(file);
        assert!(error.starts_with("line 2") && error.contains("\"Sam Lee\" is not a known speaker"), "{error}");
        assert_eq!(outline(&convert(file, &options).unwrap())[1], "assistant: Hello");
    }
    assert!(chat("User: Hi\nAgent: Hello\nSam: Me too\nSam: Bye").notes[0].contains("\"Sam\" on line 3"));
}

#[test]
fn a_fence_that_swallows_speakers_is_refused() {
    for rest in ["User: go on", "User: go on\nAgent: Here:\n```rust\n}\n```\nUser: Bye"] {
        let error = refusal(&format!("User: Hi\nAgent: Here:\n```rust\nfn main() {{\n{rest}"));
        assert!(error.starts_with("line 3") && error.contains("never closed"), "{error}");
    }
    assert_eq!(chat("User: ```\nls```\nAgent: Cut off:\n```\nfn main").messages, 2);
}

#[test]
fn dates_in_any_spelling_become_iso_8601() {
    for label in [
        "[2027-01-13 21:05:00] User",
        "2027-01-13T21:05:00 User",
        "2027/01/13 21:05 | User",
        "[1/13/27, 9:05\u{202f}PM] User",
        "13/01/2027, 21:05 - User",
        "(13.01.2027 21:05) **User**",
        "Wed, 13 Jan 2027 21:05:00 User",
        "13. January 2027 21:05 User",
        "User (January 13th, 2027 at 9:05 p.m.)",
        "User - 2027-01-13 21:05",
        "[2027年1月13日 21:05] User",
    ] {
        let file = format!("{label}: Hi");
        let expected = serde_json::json!({"role": "user", "content": "Hi", "timestamp": "2027-01-13T21:05:00"});
        assert_eq!(messages(&chat(&file)), [expected], "{label}");
    }
    assert_eq!(chat("[13 Jan 2027 21:05 +0100] User: Hi").started.unwrap(), "2027-01-13T21:05:00+01:00");
}

#[test]
fn an_ambiguous_date_is_settled_by_another_or_by_the_user() {
    let file = "[01/02/2027] User: Hi\n";
    assert!(refusal(file).contains("--dates day-first"));
    let options = Options { dates: Some(DateOrder::MonthFirst), ..Options::default() };
    assert_eq!(convert(file, &options).unwrap().started.unwrap(), "2027-01-02");
    assert_eq!(chat(&format!("{file}[13/02/2027] Agent: Hello")).started.unwrap(), "2027-02-01");
    assert!(refusal("[13/02/2027] User: Hi\n[02/14/2027] Agent: Hello").starts_with("line 2"));
}

#[test]
fn text_with_no_speaker_says_what_is_missing() {
    assert!(refusal("Dear diary").contains("no line starts with a speaker"));
    assert!(refusal("My chat\n{\"role\": \"user\", \"content\": \"Hi\"}").starts_with("line 2, column 1: JSON starts"));
}
