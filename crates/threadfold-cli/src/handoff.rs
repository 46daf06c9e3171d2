//! Compacts a transcript so that its handoff note, headings and all, is within the budget.

use serde_json::json;
use threadfold::{Compacted, Compactor, Error, Options, Result, Settings, Size};
use threadfold_core::History;

use crate::chats::Transcript;

pub fn compact<'a>(compactor: &Compactor, transcript: &Transcript<'a>) -> Result<Compacted<'a>> {
    let settings = compactor.settings();
    let history = History::read(transcript.request, settings, None)?;
    let budget = history.budget(settings)?;
    let counting = Settings { model: history.model.clone(), format: Some(history.format), ..Settings::default() };
    let pasted = |request: &str| {
        let note = threadfold_import::handoff(request, transcript.title)?;
        Ok::<_, Error>(threadfold::count(&json!([{"role": "user", "content": note}]).to_string(), &counting)?.total)
    };
    let mut room = budget.saturating_sub(pasted("[]")?);
    loop {
        // What was stated within the budget must stay within the room.
        let lowered =
            |size| matches!(size, Some(Size::Tokens(tokens)) if (room..=budget).contains(&tokens)).then(|| room.into());
        let changes = Settings {
            trigger: lowered(settings.trigger),
            target: lowered(settings.target),
            ..Settings::with_budget(room)
        };
        let result =
            compactor.compact_with(transcript.request, Options { changes: Some(&changes), ..Options::default() });
        let result = result.map_err(|error| match error {
            Error::CannotFit { mut parts, .. } => {
                parts.push(("the note's headings", budget - room));
                Error::CannotFit { budget, parts }
            }
            error => error,
        })?;
        let excess = pasted(&result.request)?.saturating_sub(budget);
        if excess == 0 || room == 0 || settings.shadow || history.is_server_held() {
            return Ok(result);
        }
        // Fences and headings can cost more than the frames of the messages did.
        room = room.min(result.tokens_after).saturating_sub(excess);
    }
}
