//! The exports of ChatGPT and Claude.ai, and the logs of Claude Code and Codex.

use crate::{chat, messages, outline, refusal};

const CHATGPT: &str = include_str!("../samples/chatgpt.json");
const CLAUDE_CODE: &str = include_str!("../samples/claude-code.jsonl");
const CODEX: &str = include_str!("../samples/codex.jsonl");

#[test]
fn chatgpt_gives_the_branch_that_was_on_screen() {
    let chat = chat(CHATGPT);
    let expected = [
        "user: [image]\nHow much flour for 3 loaves?",
        r#"assistant: <python {"input":"3 * 450"}>"#,
        "tool: 1350",
        "assistant: Use 1350 g.",
    ];
    assert_eq!(outline(&chat), expected);
    assert_eq!((chat.title.as_deref(), chat.started.as_deref()), (Some("Bread"), Some("2027-01-04T09:00:01Z")));
    for part in ["hidden messages (1)", "abandoned branches (1)", "reasoning (1)", "images and files"] {
        assert!(chat.notes[0].contains(part), "{:?}", chat.notes);
    }
    assert_eq!(threadfold_import::read(CHATGPT).unwrap().conversations.len(), 2);
}

#[test]
fn chatgpt_with_no_current_node_ends_on_the_newest_and_a_cycle_ends() {
    let file = CHATGPT.replace(r#""current_node": "answer","#, "");
    assert_eq!(outline(&chat(&file))[1..], ["assistant: About a kilo."]);
    let file = CHATGPT.replace(r#""parent": null"#, r#""parent": "answer""#);
    assert_eq!(chat(&file).request, chat(CHATGPT).request);
}

#[test]
fn claude_ai_splits_a_reply_at_its_tool_calls_and_keeps_attached_text() {
    let expected = [
        "user: Plan a dry walk.\n\n[file: legs.txt]\n```\n12 km at most\n```\n\n[file: map.png]",
        r#"assistant: Let me look.<web_search {"query":"Arran forecast"}>"#,
        "tool: Dry on Friday",
        "assistant: Go on Friday.",
    ];
    assert_eq!(outline(&chat(include_str!("../samples/claude-ai.json"))), expected);
    let old = r#"[{"chat_messages": [{"sender": "human", "text": "Hi"}, {"sender": "assistant", "text": "Hello"}]}]"#;
    assert_eq!(outline(&chat(old)), ["user: Hi", "assistant: Hello"]);
}

#[test]
fn claude_code_gives_the_whole_session_across_a_compaction() {
    let chat = chat(CLAUDE_CODE);
    let expected = [
        "user: Fix the port.",
        r#"assistant: Reading both.<Read {"path":"a.toml"}><Read {"path":"b.toml"}>"#,
        "tool: port = 80",
        "tool: Error: no such file",
        "user: Use 8443.",
        "assistant: Set to 8443.",
        "user: /review only a.toml",
        r#"assistant: <Read {"path":"a.toml"}>"#,
        "tool: [no result was saved]",
    ];
    assert_eq!(outline(&chat), expected);
    assert_eq!(chat.title.as_deref(), Some("Port fix"));
    assert_eq!(messages(&chat)[0]["timestamp"], "2027-01-04T09:00:01Z");
    assert!(chat.notes[0].contains("subagents (1)") && chat.notes[0].contains("branches (1)"), "{:?}", chat.notes);
}

#[test]
fn a_summary_whose_turns_are_missing_is_kept_but_not_as_the_users_words() {
    let from = |log: &'static str, mark| log.lines().skip_while(|line| !line.contains(mark)).collect::<String>();
    assert_eq!(outline(&chat(&from(CLAUDE_CODE, "compact_boundary")))[0], "assistant: Summary: the port was fixed.");
    let expected = ["assistant: The tests were fixed.", "user: Run the tests.", "user: Open a draft."];
    assert_eq!(outline(&chat(&from(CODEX, "replacement_history"))), expected);
}

#[test]
fn codex_leaves_out_scaffolding_echoes_and_what_was_rolled_back() {
    let expected = [
        "user: Run the tests.",
        r#"assistant: <shell {"cmd":"make test"}>"#,
        "tool: 1 failed",
        r#"assistant: <apply_patch {"input":"*** Begin Patch"}>"#,
        "tool: Done",
        "assistant: Fixed.",
        "user: Open a draft.",
    ];
    assert_eq!(outline(&chat(CODEX)), expected);
    let old = r#"{"id": "s1", "instructions": null}
        {"record_type": "state"}
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}"#;
    assert_eq!(outline(&chat(old)), ["user: Hi"]);
}

#[test]
fn only_the_last_line_may_be_cut_off() {
    let last = CODEX.lines().last().unwrap();
    for end in 1..last.len() {
        let file = format!("{CODEX}{}\n", &last[..end]);
        assert!(threadfold_import::read(&file).unwrap().is_cut_off, "{end}");
        assert_eq!(chat(&file).request, chat(CODEX).request);
    }
    assert!(refusal(&format!("{CODEX}{}\n{last}\n", &last[..30])).contains("not valid JSON"));
}

#[test]
fn half_a_surrogate_pair_costs_only_itself() {
    let file = CLAUDE_CODE.replace("port = 80", r"port = 80 \ud83d");
    assert!(outline(&chat(&file))[2].starts_with("tool: port = 80 \u{fffd}"));
}
