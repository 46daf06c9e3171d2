//! Secrets known by their name: `password: …`, `"api_key": "…"`, `?token=…`, `Authorization: …`, "my password is …".

use std::ops::Range;

use crate::{
    text::{ends_with, listed, run, starts_with, starts_word},
    value::{self, Form, Name},
};

/// The words that end the name of a secret.
pub const KEYWORDS: &str = "password passwd passphrase passcode passwort pass pwd contraseña senha 密码 密碼 パスワード \
    비밀번호 пароль secret 密钥 令牌 token key credential sig signature auth authorization bearer";

const SECRET_KEYS: &str = "api access secret private account auth app client master signing encryption license \
    subscription service role admin shared";
const OTHER_TOKENS: &str = "page next continuation pagination cursor sync idempotency cancellation cancel max start \
    end stop pad eos bos unk sep cls mask last first prev current design per";

fn kind(text: &str, word: Range<usize>) -> Option<Name> {
    let keyword = &text[word.clone()];
    let before = &text[..word.start];
    let stem = before.strip_suffix(['_', '-', ' ', '.']).unwrap_or(before);
    let after_any = |list: &str| list.split_ascii_whitespace().any(|w| ends_with(stem, w));
    let in_query = before.ends_with(['?', '&']);
    match keyword.to_ascii_lowercase().as_str() {
        "key" if after_any(SECRET_KEYS) => Some(Name::Key),
        // As in `MAPS_KEY`; the value has to look the part.
        "key" if keyword == "KEY" && before.ends_with('_') => {
            (!after_any("public cache storage partition sort primary idempotency")).then_some(Name::Maybe)
        }
        "key" | "sig" => in_query.then_some(Name::Maybe),
        "signature" => (in_query || after_any("amz goog")).then_some(Name::Maybe),
        "token" if after_any("api access auth refresh bot") => Some(Name::Key),
        "token" => (!after_any(OTHER_TOKENS)).then_some(Name::Token),
        "pass" | "pwd" if after_any("db smtp mail user admin mysql redis ftp") => Some(Name::Password),
        // A monthly pass, a boarding pass.
        "pass" if before.ends_with(' ') && stem.ends_with(char::is_alphabetic) && text[word.end..].starts_with(':') => {
            None
        }
        "pass" | "pwd" | "auth" | "credential" => starts_word(text, word.start).then_some(Name::Token),
        "secret" if before.ends_with(' ') && !after_any("client api app webhook") => Some(Name::Token),
        "secret" | "密钥" | "令牌" => Some(Name::Key),
        "authorization" | "bearer" => Some(Name::Header),
        _ => Some(Name::Password),
    }
}

fn spaces(text: &str, at: usize) -> usize {
    run(text, at, |b| b == b' ' || b == b'\t')
}

fn skip_any(text: &str, at: usize, words: &[&str]) -> Option<usize> {
    words.iter().find(|w| starts_with(text, at, w)).map(|w| at + w.len())
}

/// Where the value starts, and how it is tied to the name that ends at `end`.
fn separator(text: &str, word: Range<usize>) -> Option<(usize, Form)> {
    let suffixes = ["_base", "_production", "_prod", "_staging", "_dev", "_test", "_live", "_value"];
    let end = skip_any(text, word.end, &suffixes).unwrap_or(word.end);
    let end = run(text, end, |b| b.is_ascii_digit() || b == b'_');
    let closed = run(text, end, |b| b"\\\"'`]*".contains(&b));
    let at = spaces(text, closed);
    let head = &text.as_bytes()[word.start.saturating_sub(48)..word.start];
    let name = head.iter().rev().take_while(|b| b.is_ascii_alphanumeric() || b"_-".contains(b)).count();
    let (head, name) = head.split_at(head.len() - name);
    if skip_any(text, at, &["==", "::"]).is_some() {
        return None;
    }
    if let Some(next) = skip_any(text, at, &[":=", "=>", "=", ":", "："]) {
        let next = skip_any(text, next, &["** "]).unwrap_or(next);
        let start = spaces(text, next);
        let typed = skip_any(text, start, &["str = ", "string = ", "&str = "]);
        let tight = start == end + 1 && text[end..].starts_with('=');
        let form = match head.last() {
            Some(b'?' | b'&') if tight => Form::Query,
            _ if tight && (name.starts_with(b"--") || !text[word].contains(char::is_lowercase)) => Form::Shell,
            _ if text[at..].starts_with('=') => Form::Code,
            _ => Form::Field,
        };
        return Some((typed.unwrap_or(start), form));
    }
    if name.starts_with(b"--") && closed == end && at > end {
        return Some((at, Form::Code));
    }
    if starts_with(text, word.start, "bearer ") {
        return Some((at, Form::Code));
    }
    if let Some(next) = skip_any(text, end, &["'s ", "’s "]) {
        return Some((next, Form::Prose));
    }
    // "The password for the staging database is …"
    let verbs = ["is ", "is:", "was ", "to ", "ist ", "lautet ", "es ", "é ", "是", "为", "為", "は", "는"];
    let mut at = at;
    if skip_any(text, at, &["for ", "on ", "of "]).is_some() {
        for _ in 0..5 {
            at = spaces(text, run(text, at, |b| b.is_ascii_alphanumeric() || b"-_@".contains(&b)));
            if skip_any(text, at, &["is ", "is:"]).is_some() {
                break;
            }
        }
    }
    let next = skip_any(text, at, &verbs)?;
    let next = skip_any(text, next, &["now ", "actually ", "really ", "just ", "still ", "currently "]).unwrap_or(next);
    let form = if starts_with(text, at, "is") && head.ends_with(b"y ") { Form::Told } else { Form::Prose };
    Some((spaces(text, skip_any(text, next, &[":", "："]).unwrap_or(next)), form))
}

/// The value given to the name that ends in the keyword at `word`, if it is a secret.
pub fn secret(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    if text.as_bytes().get(word.end).is_some_and(u8::is_ascii_alphabetic) {
        return None;
    }
    let (mut at, form) = separator(text, word.clone())?;
    let name = kind(text, word.clone())?;
    if name == Name::Header || name == Name::Token {
        let scheme = run(text, at, |b| b"\\\"'`".contains(&b));
        let end = run(text, scheme, |b| b.is_ascii_alphabetic());
        if text[end..].starts_with(' ') && listed("bearer basic token bot apikey key negotiate", &text[scheme..end]) {
            at = spaces(text, end);
            return value::secret(text, at, Name::Header, Form::Field);
        }
    }
    // Without a scheme it may be the authorization of a payment.
    let name = match name {
        Name::Header if starts_with(text, word.start, "bearer") => Name::Token,
        Name::Header => Name::Maybe,
        name => name,
    };
    value::secret(text, at, name, form)
}
