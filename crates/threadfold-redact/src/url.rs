//! The password in `scheme://user:password@host`.

use std::ops::Range;

use crate::{text::run, value::is_stand_in};

/// `at` is just after the `://`.
pub fn password(text: &str, at: usize) -> Option<Range<usize>> {
    let authority = &text[at..run(text, at, |b| b > b' ' && !b"/\"\\`<>".contains(&b))];
    let (colon, host) = (authority.find(':')?, authority.rfind('@')?);
    let password = authority.get(colon + 1..host)?;
    // In `host:80?to=a@b` the colon starts a port.
    let port = password.starts_with(|c: char| c.is_ascii_digit())
        && password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['?', '#', ',']);
    let user = &authority[..colon];
    let user_ok = user.is_ascii() && !user.contains(['?', '#', ',']);
    (user_ok && !port && !is_stand_in(password)).then_some(at + colon + 1..at + host)
}
