//! Markdown's code fences.

/// The fence that starts a line, and what follows it.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !info.contains(mark)).then_some((fence, info))
}

/// Text in a fence that nothing in it can close.
pub fn around(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// A file without the fence that it was copied in. Its lines keep their numbers.
pub fn unwrapped(file: &str) -> &str {
    let inside = || {
        let end = file.find('\n')?;
        let (fence, _) = split(&file[..end])?;
        file[end..].trim_end().strip_suffix(fence).filter(|inside| inside.ends_with('\n'))
    };
    inside().unwrap_or(file)
}
