//! JSON Lines, pairs, ShareGPT and LangChain.

use std::borrow::Cow;

use threadfold_core::MAX_MESSAGES;
use threadfold_import::{MAX_RECORDS, may_pass_for_request};

use crate::{chat, messages, outline, refusal};

#[test]
fn every_way_to_list_two_messages_gives_the_same_two() {
    for file in [
        r#"[["user", "Hi"], ["assistant", "Hello"]]"#,
        "[\"HUMAN\", \"Hi\"]\r\n\r\n[\"Agent\", \"Hello\"]\r\n",
        "```json\n[[\"user\", \"Hi\"], [\"ai\", \"Hello\"]]\n```\n",
        r#"{"role": "user", "content": "Hi"} {"role": "assistant", "content": "Hello"}"#,
        r#"[{"role": "user", "content": "Hi"}, {"role": "assistant", "text": "Hello"}]"#,
        r#"{"prompt": "Hi", "response": "Hello"}"#,
        r#"[{"question": "Hi", "answer": "Hello"}]"#,
        r#"{"history": [{"speaker": "customer", "text": "Hi"}, {"speaker": "bot", "text": "Hello"}]}"#,
        r#"{"messages": [{"type": "human", "content": "Hi"}, {"type": "ai", "content": "Hello"}]}"#,
        r#"[{"role": "user", "parts": [{"text": "Hi"}]}, {"role": "model", "parts": [{"text": "Hello"}]}]"#,
        r#"[{"lc": 1, "type": "constructor", "id": ["langchain", "HumanMessage"], "kwargs": {"content": "Hi"}},
            {"lc": 1, "type": "constructor", "id": ["langchain", "AIMessage"], "kwargs": {"content": "Hello"}}]"#,
    ] {
        assert_eq!(outline(&chat(file)), ["user: Hi", "assistant: Hello"], "{file}");
    }
}

#[test]
fn wire_messages_keep_their_bytes() {
    let line = r#"{"role":  "user", "content": "caf\u00e9", "extra": 1.50}"#;
    assert_eq!(chat(&format!("{line}\n{line}\n")).request, format!("[\n{line},\n{line}\n]"));
    let body = format!(r#"{{"model": "m", "messages": [{line}]}}"#);
    assert!(!may_pass_for_request(&body));
    assert!(matches!(chat(&format!("{body}\n{body}")).request, Cow::Borrowed(first) if first == body));
}

#[test]
fn sharegpt_pairs_calls_and_results_by_order() {
    let expected = [
        "system: Be brief.",
        "user: Is 14 Alder Road in stock range?",
        r#"assistant: <zone {"street":"Alder"}><stock {}>"#,
        "tool: north",
        "tool: 7",
        "assistant: Yes.",
    ];
    assert_eq!(outline(&chat(include_str!("../samples/sharegpt.json"))), expected);
}

#[test]
fn langchain_lists_a_call_once() {
    let expected = [
        "user: Find order A-2291.",
        r#"assistant: Looking.<find {"order":"A-2291"}>"#,
        "tool: shipped",
        "assistant: It has shipped.",
        "user: Thanks.",
    ];
    assert_eq!(outline(&chat(include_str!("../samples/langchain.json"))), expected);
}

#[test]
fn a_result_with_no_call_stays_a_tools_text() {
    let file = r#"[["user", "Hi"], ["tool", [{"id": 12345678901234567890123, "a b": " \" "}]]]"#;
    let expected = ["user: Hi", "assistant: <tool {}>", r#"tool: [{"id":12345678901234567890123,"a b":" \" "}]"#];
    assert_eq!(outline(&chat(file)), expected);
}

#[test]
fn a_timestamp_in_another_spelling_is_rewritten() {
    let file = r#"{"role": "user", "content": "Hi", "timestamp": "4 Jan 2027 09:00"}"#;
    assert_eq!(messages(&chat(file))[0]["timestamp"], "2027-01-04T09:00:00");
}

#[test]
fn a_record_that_is_no_message_is_named_by_its_line() {
    for (second, cause) in [
        (r#"["Sam", "Hello"]"#, r#"--speaker "Sam=user""#),
        (r#"{"from": "gpt", "words": "Hello"}"#, "no \"content\""),
        (r#"{"content": "Hello"}"#, "no \"role\""),
        (r#"["user", "Hi", "again"]"#, "pair"),
    ] {
        let error = refusal(&format!("[\"user\", \"Hi\"]\n\n{second}"));
        assert!(error.starts_with("line 3") && error.contains(cause), "{error}");
    }
}

#[test]
fn an_error_in_a_later_conversation_is_placed_in_the_file() {
    let (good, bad) = (r#"[["user", "é"]]"#, r#"[["Sam", "Hi"]]"#);
    for (file, place) in
        [(format!("[{good}, {bad}]"), "line 1, column 20"), (format!("{good}\n\n {bad}"), "line 3, column 3")]
    {
        let error = threadfold_import::read(&file).unwrap().conversations[1].convert(&Default::default()).unwrap_err();
        assert!(error.to_string().starts_with(place), "{error}");
    }
}

#[test]
fn too_many_messages_or_records_are_refused() {
    assert!(refusal(&"[\"user\",\"a\"]".repeat(MAX_MESSAGES + 2)).contains("200000 messages"));
    assert!(refusal(&"{}".repeat(MAX_RECORDS + 1)).contains("2000000 records"));
    let wide = format!(r#"{{"mapping": {{"a": [{}0]}}}}"#, "0,".repeat(MAX_RECORDS));
    assert!(refusal(&wide).contains("2000000 records"));
}

#[test]
fn rows_with_different_ids_are_different_conversations() {
    for key in ["conversation_id", "session_id", "threadId", "chat_id"] {
        let row = |(id, text)| format!(r#"{{"{key}": {id}, "role": "user", "content": "{text}"}}"#);
        let rows = [(7, "Ana"), (8, "Tom"), (7, "Bye")].map(row);
        let list = format!("[{}]", rows.join(","));
        assert!(may_pass_for_request(&list) && !may_pass_for_request(&list.replace('8', "7")));
        for file in [rows.join("\n"), list] {
            let found = threadfold_import::read(&file).unwrap().conversations;
            let read = |index: usize| outline(&found[index].convert(&Default::default()).unwrap());
            assert_eq!([read(0), read(1)], [vec!["user: Ana", "user: Bye"], vec!["user: Tom"]]);
            assert_eq!(found[1].id().unwrap(), "8");
        }
    }
}

#[test]
fn attachments_are_marked_and_counted() {
    let chat = chat(r#"[{"sender": "customer", "message": "Hi", "attachments": ["a.pdf", {"name": "b.png"}]}]"#);
    assert_eq!(outline(&chat), ["user: Hi\n\n[file: a.pdf]\n\n[file: b.png]"]);
    assert!(chat.notes[0].contains("images and files"), "{:?}", chat.notes);
}
