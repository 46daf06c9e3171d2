//! Makes a server's message safe to log. Servers echo keys and prompts in their errors.

use super::ModelRequest;

pub const HIDDEN: &str = "[hidden]";
const MAX_CHARS: usize = 200;
/// A run of this many characters shared with the prompt is an echo; shorter ones are mostly common phrases.
const ECHO_CHARS: usize = 20;
/// What validation errors put before their copy of the request, which escaping can disguise.
const ECHO_MARKS: &[&str] = &["'input':", "\"input\":", "input_value=", "'content':", "\"content\":"];

/// One line of `message`, without secrets, that stops where it starts to repeat the request.
pub fn quote(message: &str, secrets: &[String], request: &ModelRequest) -> String {
    let mut secrets: Vec<_> = secrets.iter().filter(|secret| !secret.is_empty()).collect();
    // Longest first, in case one contains another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let message = secrets.iter().fold(message.trim().to_owned(), |text, secret| text.replace(*secret, HIDDEN));

    let mut quote = String::new();
    for (count, (at, character)) in message.char_indices().enumerate() {
        if count + 1 == MAX_CHARS || starts_echo(&message[at..], request) {
            quote.push('…');
            break;
        }
        quote.push(if character.is_control() { ' ' } else { character });
    }
    quote
}

fn starts_echo(rest: &str, request: &ModelRequest) -> bool {
    let run = rest.char_indices().nth(ECHO_CHARS - 1).map(|(at, last)| &rest[..at + last.len_utf8()]);
    let echoes = |text: &str| !text.is_empty() && (rest.starts_with(text) || run.is_some_and(|run| text.contains(run)));
    ECHO_MARKS.iter().any(|mark| rest.starts_with(mark)) || echoes(&request.prompt) || echoes(&request.system)
}
