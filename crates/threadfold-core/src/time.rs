//! When a message was sent.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;

use crate::json;
use crate::wire::Message;

/// Seconds since 1970 would be past the year 5000 here, so larger numbers are milliseconds.
const MOST_SECONDS: f64 = 1e11;

/// The day of a message's `timestamp`: as written for ISO 8601, in UTC for a Unix time.
pub fn date(message: &Message) -> Option<Date> {
    let raw = message.timestamp?;
    let text = json::string(raw).unwrap_or(raw.into());
    let Ok(number) = text.parse::<f64>() else {
        return Pieces::parse(text.as_ref()).ok().map(|pieces| pieces.date());
    };
    let seconds = if number > MOST_SECONDS { number / 1e3 } else { number };
    Some(TimeZone::UTC.to_datetime(Timestamp::from_second(seconds as i64).ok()?).date())
}
