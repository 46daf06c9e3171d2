//! Reads the cases of `threadfold eval` from a case file or from saved chats.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use threadfold::eval::{self, Case};

use crate::chats::Import;
use crate::input::{self, Input, blame};

/// What a case has beside its messages.
const LABELS: [&str; 3] = ["id", "budget", "probes"];

/// A suite's name and its first `limit` cases.
pub fn read(path: &Path, import: &Import, limit: Option<usize>) -> Result<(String, Vec<Case>)> {
    let input = Input::read(Some(path))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = [".xz", ".zst", ".jsonl", ".json"].iter().fold(name.as_ref(), |name, end| name.trim_end_matches(end));
    let limit = limit.unwrap_or(usize::MAX);
    let as_it_is = import.may_take_as_it_is(&input).then(|| eval::read_cases(name, &input.text));
    let mut cases = match as_it_is.map(|cases| cases.map_err(|error| blame(&input.name, error))) {
        Some(Err(error)) if input::is_unreadable(&error) => imported(name, &input, import, limit, Some(error))?,
        Some(cases) => cases?,
        None => imported(name, &input, import, limit, None)?,
    };
    cases.truncate(limit);
    Ok((name.to_owned(), cases))
}

/// `fault` is why the file is no case file. It stands if the file is nothing else either.
fn imported(
    suite: &str,
    input: &Input,
    import: &Import,
    limit: usize,
    fault: Option<anyhow::Error>,
) -> Result<Vec<Case>> {
    let file = import.open(input)?;
    let chosen = file.choose(import.conversation.as_deref().or(Some("all")))?.into_iter().take(limit);
    let chats: Vec<_> = chosen.map(|index| Ok((index, file.convert(index)?))).collect::<Result<_>>()?;
    if let Some(fault) = fault.filter(|_| chats.iter().all(|(_, chat)| matches!(chat.request, Cow::Borrowed(_)))) {
        return Err(fault);
    }
    let mut cases = Vec::new();
    for (index, chat) in chats.into_iter().filter(|(_, chat)| chat.messages > 0) {
        let label = |key| Some(format!(r#""{key}":{},"#, file.conversations[index].field(&[key])?));
        let labels: String = LABELS.into_iter().filter_map(label).collect();
        let case = match chat.request {
            Cow::Owned(messages) if !labels.is_empty() => format!(r#"{{{labels}"messages":{messages}}}"#).into(),
            request => request,
        };
        let id = format!("{suite}:{}", index + 1);
        let read = eval::read_cases(suite, &case).map_err(|error| blame(&file.name(index), error))?;
        let is_named = file.conversations[index].field(&["id"]).is_some();
        cases.extend(read.into_iter().map(|case| if is_named { case } else { Case { id: id.clone(), ..case } }));
    }
    Ok(cases)
}
