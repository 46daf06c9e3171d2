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
const LOOSE: [(Role, &str); 2] = [
    (Role::User, "you|me|customer|client|caller|visitor|prompt|prompter|q|question|cliente|kunde|客户|顾客"),
    (Role::Assistant, "model|support|operator|rep|response|a|answer|bard|bing"),
];

/// A name and whose it is, written `NAME=ROLE`.
#[derive(Debug, Clone)]
pub struct Speaker {
    name: String,
    role: Role,
}

impl FromStr for Speaker {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let speaker = text.rsplit_once('=').and_then(|(name, role)| {
            Some(Self { name: folded(name), role: clear(role, &[])? }).filter(|speaker| !speaker.name.is_empty())
        });
        speaker.ok_or("expected NAME=user, NAME=assistant, NAME=system or NAME=tool")
    }
}

fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn find(table: &[(Role, &str)], name: &str) -> Option<Role> {
    let name = folded(name);
    table.iter().find(|(_, names)| names.split('|').any(|known| known == name)).map(|&(role, _)| role)
}

pub fn stated(name: &str, speakers: &[Speaker]) -> Option<Role> {
    speakers.iter().find(|speaker| speaker.name == folded(name)).map(|speaker| speaker.role)
}

pub fn clear(name: &str, speakers: &[Speaker]) -> Option<Role> {
    stated(name, speakers).or_else(|| find(&CLEAR, name))
}

pub fn loose(name: &str) -> Option<Role> {
    find(&LOOSE, name)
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
