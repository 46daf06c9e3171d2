//! Tells exact values from ordinary words by how they are written.

use super::scan::{is_unspaced, scan};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Plain,
    /// A character of a script written without spaces.
    Ideograph,
    /// A number, perhaps with a unit: `42`, `3.5`, `512Mi`.
    Number,
    Clock,
    Date,
    /// An id, a reference or a phone number.
    Code,
    /// A file, URL or email address.
    Path,
    /// A name from source code: `max_retries`, `user.name`.
    Symbol,
    /// Several words that name one thing. No single word has this shape.
    Name,
}

impl Shape {
    pub fn of(word: &str) -> Self {
        if word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
            && word.bytes().take(1).all(|byte| byte.is_ascii_alphabetic())
        {
            return Self::Plain;
        }
        if word.starts_with(is_unspaced) {
            return Self::Ideograph;
        }
        let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
        let (digits, letters, slashes) =
            (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic), count(|&byte| byte == b'/'));
        let extension = word.rsplit_once('.').filter(|(stem, extension)| {
            stem.len() > 1
                && (1..=5).contains(&extension.len())
                && extension.starts_with(|c: char| c.is_ascii_lowercase())
        });
        if word.contains('@')
            || word.contains("://")
            || (letters > 0
                && (slashes > 1
                    || extension.is_some() && !word.starts_with(|c: char| c.is_ascii_digit())
                    || extension.is_some() && letters > 4))
        {
            return Self::Path;
        }
        if digits == 0 {
            let is_shouted = word.len() >= 5 && letters == word.len() && count(u8::is_ascii_uppercase) == letters;
            return if word.contains('_') || is_shouted || (word.len() > 5 && word.contains('.')) {
                Self::Symbol
            } else {
                Self::Plain
            };
        }
        let number = word.trim_end_matches(|c: char| c.is_alphabetic() || c == '-' || c == '/');
        let unit = &word[number.len()..];
        let groups: Vec<usize> = number.split(['-', '/', '.']).map(str::len).collect();
        match groups[..] {
            [4, 2, 2 | 5..] | [1..=2, 1..=2, 4] if word.starts_with(|c: char| c.is_ascii_digit()) && letters <= 2 => {
                Self::Date
            }
            _ if number.contains(char::is_alphabetic) || (unit.len() > 4 && !unit.starts_with('-')) => Self::Code,
            _ if unit.eq_ignore_ascii_case("am") || unit.eq_ignore_ascii_case("pm") => Self::Clock,
            _ if number.split_once(':').is_some_and(|(_, minutes)| minutes.len() >= 2) => Self::Clock,
            _ if digits >= 6 && !number.contains(',') && number.matches('.').count() != 1 => Self::Code,
            _ => Self::Number,
        }
    }

    /// Whether words of this shape are exact values.
    pub fn is_value(self) -> bool {
        !matches!(self, Self::Plain | Self::Ideograph | Self::Symbol | Self::Name)
    }
}

/// The exact values in a text: numbers, times, dates, ids and paths.
pub fn values(text: &str) -> impl Iterator<Item = &str> {
    scan(text).map(|span| &text[span.start..span.end]).filter(|word| Shape::of(word).is_value())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_whole_and_have_their_shape() {
        let text = "Order A-2291, 3,400 at 18:30 on 2024-05-24 (see app/(main)/page.tsx) a@b.co 010-8102,13911 你好";
        let words: Vec<_> =
            scan(text).map(|span| &text[span.start..span.end]).map(|word| (word, Shape::of(word))).collect();
        let values: Vec<_> = words.iter().copied().filter(|(_, shape)| *shape != Shape::Plain).collect();
        let expected = [
            ("A-2291", Shape::Code),
            ("3,400", Shape::Number),
            ("18:30", Shape::Clock),
            ("2024-05-24", Shape::Date),
            ("app/(main)/page.tsx", Shape::Path),
            ("a@b.co", Shape::Path),
            ("010-8102", Shape::Code),
            ("13911", Shape::Number),
            ("你", Shape::Ideograph),
            ("好", Shape::Ideograph),
        ];
        assert_eq!(values, expected);
    }
}
