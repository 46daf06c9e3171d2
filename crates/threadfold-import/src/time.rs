//! Times as people and programs write them, rewritten as ISO 8601.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::temporal::Pieces;
use regex::Regex;
use threadfold_core::{Error, Result, json};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// What else may stand in a date or a time.
const MARKS: &str =
    "t z st nd rd th at of a p m am pm utc gmt est edt cst cdt mst mdt pst pdt cet cest bst ist jst 年 月 日";

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?";
    let zone = r"(?:(z|utc|gmt)?\s*([+-][0-9]{2}):?([0-9]{2})\b|(z|utc|gmt)\b)?";
    Regex::new(&format!(r"{clock}\s*(?:([ap])\.?m\b\.?)?\s*{zone}")).expect("it is a valid pattern")
});

/// How to read a date such as 01/02/2027.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text {
            "day-first" => Ok(Self::DayFirst),
            "month-first" => Ok(Self::MonthFirst),
            _ => Err("expected day-first or month-first"),
        }
    }
}

fn value(raw: &str) -> Cow<'_, str> {
    json::string(raw).unwrap_or(raw.into())
}

/// Whether the engine reads this JSON value as it is.
pub fn is_standard_time(raw: &str) -> bool {
    let text = value(raw);
    text.parse::<f64>().is_ok() || Pieces::parse(text.trim()).is_ok()
}

fn month(word: &str) -> Option<i16> {
    MONTHS.iter().position(|month| word.len() >= 3 && month.starts_with(word)).map(|index| index as i16 + 1)
}

pub fn is_date_word(word: &str) -> bool {
    let word = word.to_lowercase();
    month(&word).is_some()
        || MARKS.split(' ').any(|mark| mark == word)
        || WEEKDAYS.split(' ').any(|day| word.len() >= 3 && day.starts_with(&word))
}

/// Whether text is a time of day, a date, or both.
pub fn is_stamp(text: &str) -> bool {
    let has_clock = || CLOCK.is_match(text) && words(text).all(is_date_word);
    text.contains(|c: char| c.is_ascii_digit()) && (has_clock() || !readings(text).is_empty())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// Each way to read a time, with the order of day and month that the reading assumes.
fn readings(text: &str) -> Vec<(Option<DateOrder>, String)> {
    let text = text.trim();
    match Pieces::parse(text).map(|pieces| pieces.to_string().replace("+00:00", "Z")).ok().or_else(|| unix(text)) {
        Some(time) => vec![(None, time)],
        None => spelled(&text.to_lowercase()).unwrap_or_default(),
    }
}

/// Seconds since 1970, or a finer unit. Smaller numbers count something else.
fn unix(text: &str) -> Option<String> {
    let number = text.parse::<f64>().ok()?;
    let seconds =
        [1.0, 1e3, 1e6, 1e9].iter().map(|unit| number / unit).find(|seconds| (1e8..1e11).contains(seconds))?;
    Some(Timestamp::from_second(seconds as i64).ok()?.to_string())
}

fn spelled(text: &str) -> Option<Vec<(Option<DateOrder>, String)>> {
    let clock = match CLOCK.captures(text) {
        Some(parts) => clock(&parts)?,
        None => String::new(),
    };
    let date = CLOCK.replace(text, " ");
    if !words(&date).all(is_date_word) {
        return None;
    }
    let digits: Vec<&str> = date.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    let numbers: Vec<i16> = digits.iter().map(|digits| digits.parse().ok()).collect::<Option<_>>()?;
    let starts_with_year = digits.first()?.len() == 4;
    let (day_first, month_first) = (Some(DateOrder::DayFirst), Some(DateOrder::MonthFirst));
    let dates = match (words(&date).find_map(month), &numbers[..]) {
        (Some(month), &[year, day]) if starts_with_year => vec![(None, year, month, day)],
        (Some(month), &[day, year]) => vec![(None, year, month, day)],
        (None, &[year, month, day]) if starts_with_year => vec![(None, year, month, day)],
        (None, &[day, month, year]) if day == month => vec![(None, year, month, day)],
        (None, &[a, b, year]) => vec![(day_first, year, b, a), (month_first, year, a, b)],
        _ => return None,
    };
    let reading = |(order, year, month, day): (_, i16, i16, i16)| {
        let year = if year < 100 { year + 2000 } else { year };
        Some((order, format!("{}{clock}", Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?)))
    };
    Some(dates.into_iter().filter_map(reading).collect())
}

fn clock(parts: &regex::Captures) -> Option<String> {
    let part = |index| parts.get(index).map(|part| part.as_str());
    let number = |index| part(index).and_then(|digits| digits.parse::<i8>().ok()).unwrap_or(0);
    let hour = part(4).map_or(number(1), |half| number(1) % 12 + if half == "p" { 12 } else { 0 });
    let zone = match part(6).zip(part(7)) {
        Some((hours, minutes)) => format!("{hours}:{minutes}").replace("+00:00", "Z"),
        None => part(8).map_or("", |_| "Z").into(),
    };
    Some(format!("T{}{zone}", Time::new(hour, number(2), number(3), 0).ok()?))
}

/// Reads the times of one conversation, all in the same order of day and month.
pub struct Stamps<'a> {
    file: &'a str,
    order: Option<DateOrder>,
    /// How many had no date, or could not be read.
    pub unread: usize,
}

impl<'a> Stamps<'a> {
    pub fn new(file: &'a str, stated: Option<DateOrder>, mut times: impl Iterator<Item = &'a str>) -> Self {
        let shown = |raw| if let [(order, _)] = readings(&value(raw))[..] { order } else { None };
        Self { file, order: stated.or_else(|| times.find_map(shown)), unread: 0 }
    }

    pub fn read(&mut self, raw: &'a str) -> Result<Option<String>> {
        let text = value(raw);
        let readings = readings(&text);
        if readings.is_empty() {
            self.unread += 1;
            return Ok(None);
        }
        let cause = match self.order {
            None => "could have the day or the month first; add --dates day-first or --dates month-first",
            Some(_) => "has its day and month in another order than --dates or an earlier date",
        };
        let chosen = readings.into_iter().find(|(order, _)| order.is_none() || *order == self.order);
        chosen.map(|(_, time)| Some(time)).ok_or_else(|| Error::at(self.file, raw, format!("{text:?} {cause}")))
    }
}
