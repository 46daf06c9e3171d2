//! When a message was sent.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::error::{Error, Result};
use crate::json;
use crate::wire::Message;

/// Seconds since 1970 would be past the year 5000 here, so larger numbers are milliseconds.
const MOST_SECONDS: f64 = 1e11;

pub fn zone(name: Option<&str>) -> Result<Option<TimeZone>> {
    let unknown =
        |name| Error::Settings(format!("the time zone \"{name}\" is not known; use a name such as Europe/Paris"));
    name.map(|name| TimeZoneDatabase::bundled().get(name).map_err(|_| unknown(name))).transpose()
}

/// A message's `timestamp` in `zone`. With no zone, or no offset, ISO 8601 is taken as written; a Unix time is UTC.
pub fn local(message: &Message, zone: Option<&TimeZone>) -> Option<DateTime> {
    let raw = message.timestamp?;
    let text = json::string(raw).unwrap_or(raw.into());
    let instant = match text.parse::<f64>() {
        Ok(number) => {
            Timestamp::from_second((if number > MOST_SECONDS { number / 1e3 } else { number }) as i64).ok()?
        }
        Err(_) => {
            let pieces = Pieces::parse(text.trim()).ok()?;
            let written = pieces.date().to_datetime(pieces.time().unwrap_or_default());
            match pieces.to_numeric_offset().filter(|_| zone.is_some()) {
                Some(offset) => offset.to_timestamp(written).ok()?,
                None => return Some(written),
            }
        }
    };
    Some(zone.unwrap_or(&TimeZone::UTC).to_datetime(instant))
}
