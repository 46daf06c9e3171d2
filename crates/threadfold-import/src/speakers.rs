//! The names that saved chats give their speakers.

use std::str::FromStr;

use threadfold_core::Role;

/// Names that are a speaker's wherever they stand as a label.
const CLEAR: [(Role, &str); 4] = [
    (Role::User, "user|human|you said|usuario|usuário|utilisateur|benutzer|nutzer|用户|ユーザー"),
    (
        Role::Assistant,
        "assistant|agent|ai|bot|chatbot|ai assistant|gpt|chatgpt|chatgpt said|claude|gemini|copilot|\
         asistente|assistente|agente|assistent|助手|客服|アシスタント",
    ),
    (Role::System, "system|developer|system prompt|sistema|système|系统|システム"),
    (Role::Tool, "tool|function|observation|tool result|function_response|tool_response"),
];
/// Names that also head ordinary lines, as in `Model: XPS 13`.
const LOOSE: [(Role, &str); 2] =
    [(Role::User, "you|me|prompt|prompter|q|question"), (Role::Assistant, "model|response|a|answer|bard|bing")];
/// The people at a help desk, where more than two may speak. Each may have a number, as in `Agent 2`.
const DESK: [(Role, &str); 2] = [
    (Role::User, "customer|client|caller|visitor|guest|cliente|kunde|客户|顾客"),
    (
        Role::Assistant,
        "agent|bot|chatbot|support|operator|rep|representative|supervisor|manager|team lead|specialist|technician|\
         advisor|adviser|moderator|staff|support agent|live agent|human agent|senior agent|virtual agent|\
         customer service|customer support|tech support|agente|客服",
    ),
];

/// A name and whose it is, written `NAME=ROLE`.
#[derive(Debug, Clone)]
pub struct Speaker {
    name: String,
    /// With none, its lines are text.
    role: Option<Role>,
}

impl FromStr for Speaker {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let speaker = text.rsplit_once('=').and_then(|(name, role)| {
            let role = if folded(role) == "text" { None } else { Some(clear(role, &[])?) };
            Some(Self { name: folded(name), role }).filter(|speaker| !speaker.name.is_empty())
        });
        speaker.ok_or("expected NAME=user, NAME=assistant, NAME=system, NAME=tool, or NAME=text for what is no speaker")
    }
}

fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn find(table: &[(Role, &str)], name: &str) -> Option<Role> {
    let name = folded(name);
    table.iter().find(|(_, names)| names.split('|').any(|known| known == name)).map(|&(role, _)| role)
}

/// What the user said of a name: its role, or `Some(None)` if it is text.
pub fn stated(name: &str, speakers: &[Speaker]) -> Option<Option<Role>> {
    speakers.iter().find(|speaker| speaker.name == folded(name)).map(|speaker| speaker.role)
}

pub fn clear(name: &str, speakers: &[Speaker]) -> Option<Role> {
    stated(name, speakers).unwrap_or_else(|| find(&CLEAR, name))
}

pub fn loose(name: &str) -> Option<Role> {
    find(&LOOSE, name).or_else(|| desk(name))
}

/// The role that a name has if it is a speaker's.
pub fn any(name: &str, speakers: &[Speaker]) -> Option<Role> {
    stated(name, speakers).unwrap_or_else(|| find(&CLEAR, name).or_else(|| loose(name)))
}

pub fn desk(name: &str) -> Option<Role> {
    let bare = unnumbered(name);
    let is_one_of_several = bare != name && matches!(folded(bare).as_str(), "user" | "human" | "assistant");
    find(if is_one_of_several { &CLEAR } else { &DESK }, bare)
}

pub fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || " #-_".contains(c))
}

pub fn name(role: Role) -> &'static str {
    match role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
    }
}

/// Why a name cannot be placed, and the fix.
pub fn unknown(name: &str) -> String {
    let name: String = name.chars().take(40).collect();
    format!(
        "{name:?} is not a known speaker; add --speaker {:?} or {:?}",
        format!("{name}=user"),
        format!("{name}=assistant")
    )
}

/// The same, for a label that may be no speaker at all.
pub fn unclear(name: &str) -> String {
    let [assistant, user, text] = ["assistant", "user", "text"].map(|role| format!("{name}={role}"));
    format!("{name:?} may be another speaker; add --speaker {assistant:?} or {user:?}, or {text:?} if it is not one")
}
