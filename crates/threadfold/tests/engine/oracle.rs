//! What each provider refuses. It follows the providers' rules and shares nothing with the product's own check.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use threadfold::Format;

use crate::signing;
use crate::view::*;

/// Faults name ids, never positions, so that those of an input and its output can be compared.
pub type Faults = BTreeSet<String>;

pub fn faults(format: Format, request: &Value) -> Faults {
    let mut faults = Faults::new();
    let messages = messages(request);
    let mut fault = |text: String| _ = faults.insert(text);
    match format {
        Format::Chat => chat(messages, &mut fault),
        Format::Responses => responses(messages, &mut fault),
        Format::Anthropic => {
            anthropic_layout(request, &mut fault);
            anthropic_tools(messages, &mut fault);
            signing::broken(request).into_iter().for_each(|signature| fault(format!("stale signature {signature}")));
        }
    }
    let first = messages.iter().find(|message| !is_system(message) && !role(message).is_empty());
    if !first.is_some_and(|first| role(first) == "user" || is_signed_compaction(first)) {
        fault("the user does not speak first".into());
    }
    faults
}

/// The rule of strict chat templates: tool traffic aside, the user and the assistant take turns.
pub fn alternates(format: Format, request: &Value) -> bool {
    let spoken: Vec<&Value> = messages(request).iter().filter(|message| !is_system(message)).collect();
    let speaks = |message: &&&Value| match format {
        Format::Anthropic => true,
        _ => matches!(role(message), "user" | "assistant") && message.get("tool_calls").is_none(),
    };
    let turns: Vec<&str> = spoken.iter().filter(speaks).map(|message| role(message)).collect();
    // Only OpenAI reads these items, and it has no such rule.
    let is_hosted = spoken.iter().any(|item| matches!(kind(item), "compaction" | "mcp_list_tools"));
    !is_hosted
        && turns.windows(2).all(|pair| pair[0] != pair[1])
        && spoken.windows(2).all(|pair| (role(pair[0]), role(pair[1])) != ("tool", "user"))
}

fn chat(messages: &[Value], fault: &mut impl FnMut(String)) {
    let mut open = Vec::new();
    for message in messages {
        if role(message) == "tool" {
            close(&mut open, string(message, "tool_call_id"), fault);
            continue;
        }
        unanswered(&mut open, fault);
        open.extend(list(&message["tool_calls"]).iter().map(|call| string(call, "id")));
        if message["tool_calls"] == json!([]) || (open.is_empty() && is_empty(message)) {
            fault("empty message".into());
        }
    }
    unanswered(&mut open, fault);
}

fn responses(items: &[Value], fault: &mut impl FnMut(String)) {
    let (mut open, mut may_wait) = (Vec::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        match (kind(item), item["call_id"].as_str()) {
            ("mcp_approval_request", _) => open.push(string(item, "id")),
            ("mcp_approval_response", _) => close(&mut open, string(item, "approval_request_id"), fault),
            (name, Some(id)) if name.ends_with("_output") => close(&mut open, id, fault),
            (_, Some(id)) => {
                open.push(id);
                may_wait.extend((item["async"] == true).then_some(id));
            }
            _ => {}
        }
        if let Some((response, position)) = origin(item) {
            let (neighbour, expected) =
                if position == 0 { (index + 1, 1) } else { (index.wrapping_sub(1), position - 1) };
            if items.get(neighbour).and_then(origin) != Some((response, expected)) {
                fault(format!("split response {response}"));
            }
        }
        let foreign = if role(item) == "assistant" { "input_text" } else { "output_text" };
        if has_block(item, foreign) || has_block(item, "text") || (!role(item).is_empty() && is_empty(item)) {
            fault("wrong or empty content".into());
        }
    }
    open.retain(|id| !may_wait.contains(id));
    unanswered(&mut open, fault);
}

/// The provider knows which items it wrote together. Here their ids say so: `out.RESPONSE.POSITION`, reasoning first.
fn origin(item: &Value) -> Option<(&str, usize)> {
    let (response, position) = string(item, "id").strip_prefix("out.")?.split_once('.')?;
    Some((response, position.parse().ok()?))
}

fn anthropic_layout(request: &Value, fault: &mut impl FnMut(String)) {
    let messages = messages(request);
    for (index, message) in messages.iter().enumerate() {
        if is_empty(message) || said(message).iter().any(|text| text.trim().is_empty()) {
            fault("empty message".into());
        }
        let known = ["role", "content", "timestamp", "x_future"];
        if message.as_object().unwrap().keys().any(|key| !known.contains(&key.as_str())) {
            fault("extra key".into());
        }
        let is_in_place = || {
            index > 0
                && role(&messages[index - 1]) == "user"
                && messages.get(index + 1).is_none_or(|next| role(next) == "assistant")
        };
        if role(message) == "system" && !is_in_place() {
            fault("misplaced system message".into());
        }
        if index > 0 && is_signed_compaction(message) {
            fault("misplaced compaction block".into());
        }
    }
    if messages.last().is_some_and(|last| role(last) == "assistant") {
        fault("prefill".into());
    }
    let in_progress = messages.iter().rposition(is_from_user).map_or(messages, |turn| &messages[turn..]);
    let opening = in_progress.iter().find(|message| role(message) == "assistant");
    if request["thinking"]["type"] == "enabled" && opening.is_some_and(|m| !blocks(m).first().is_some_and(is_thinking))
    {
        fault("the turn in progress does not start with thinking".into());
    }
}

fn anthropic_tools(messages: &[Value], fault: &mut impl FnMut(String)) {
    let (mut open, mut running, mut on_server) = (Vec::new(), Vec::new(), Vec::new());
    for message in messages {
        let results = blocks(message).iter().take_while(|block| kind(block) == "tool_result").count();
        for result in &blocks(message)[..results] {
            let id = string(result, "tool_use_id");
            close(if running.contains(&id) { &mut running } else { &mut open }, id, fault);
            running.extend((result["status"] == "running").then_some(id));
        }
        unanswered(&mut open, fault);
        if role(message) == "user" && !on_server.is_empty() && (results == 0 || results < blocks(message).len()) {
            fault("text while a server tool is pending".into());
        }
        for block in &blocks(message)[results..] {
            match kind(block) {
                "tool_use" => open.push(string(block, "id")),
                "server_tool_use" => on_server.push(string(block, "id")),
                "tool_result" => fault("result after text".into()),
                name if name.ends_with("_tool_result") => close(&mut on_server, string(block, "tool_use_id"), fault),
                _ => {}
            }
        }
    }
    unanswered(&mut open, fault);
}

fn is_signed_compaction(message: &Value) -> bool {
    blocks(message).iter().any(|block| kind(block) == "compaction" && block.get("signature").is_some())
}

fn is_empty(message: &Value) -> bool {
    blocks(message).is_empty() && string(message, "content").is_empty()
}

fn close(open: &mut Vec<&str>, id: &str, fault: &mut impl FnMut(String)) {
    match open.iter().position(|call| *call == id) {
        Some(index) => _ = open.remove(index),
        None => fault(format!("orphan result {id}")),
    }
}

fn unanswered(open: &mut Vec<&str>, fault: &mut impl FnMut(String)) {
    open.drain(..).for_each(|id| fault(format!("unanswered call {id}")));
}
