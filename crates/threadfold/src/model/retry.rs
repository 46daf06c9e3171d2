//! When to try again: as the official SDKs do, but never for long, since a conversation is waiting.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::HeaderMap;

const MAX_RETRIES: u32 = 2;
const MAX_DELAY: Duration = Duration::from_secs(5);
const FIRST_DELAY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Retries {
    used: u32,
}

impl Retries {
    /// How long to sleep before another attempt, if one is `wanted` and any are left.
    pub fn next(&mut self, wanted: bool, hint: Option<Duration>) -> Option<Duration> {
        if !wanted || self.used == MAX_RETRIES {
            return None;
        }
        let backoff = (FIRST_DELAY * (1 << self.used)).mul_f64(1.0 - fastrand::f64() / 4.0);
        self.used += 1;
        Some(hint.unwrap_or(backoff).min(MAX_DELAY))
    }
}

/// The server's own word on whether to retry.
pub fn verdict(headers: &HeaderMap) -> Option<bool> {
    text(headers, "x-should-retry")?.parse().ok()
}

/// How long the server asked us to wait.
pub fn hint(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| text(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(text(headers, "retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64().max(0.0))
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after"));
    Duration::try_from_secs_f64(seconds.or_else(until_date)?).ok()
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_sleeps_ten_seconds_at_most() {
        let mut retries = Retries::default();
        let slept: Duration = std::iter::from_fn(|| retries.next(true, Some(Duration::MAX))).sum();
        assert_eq!(slept, Duration::from_secs(10));
    }

    #[test]
    fn hints_come_in_three_forms() {
        let millis = |name: &'static str, value: &str| {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            hint(&headers).map(|hint| hint.as_millis())
        };
        assert_eq!(millis("retry-after-ms", "250"), Some(250));
        assert_eq!(millis("retry-after", "1.5"), Some(1500));
        assert_eq!(millis("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(0));
        for nonsense in ["-1", "NaN", "inf", "soon"] {
            assert_eq!(millis("retry-after", nonsense), None);
        }
    }
}
