//! Asks a model the probes' questions, from the compacted history alone.

use serde::Deserialize;
use serde_json::json;
use threadfold_core::History;
use threadfold_core::summary::Ask;

use super::{Probe, ProbeKind, Score, Tally};
use crate::model::{ModelError, Summarizer};
use crate::{Error, Result, Settings};

const SYSTEM: &str = "Answer the question from the conversation alone, copying names and values exactly. If it does \
                      not say, answer \"unknown\". Reply with JSON: {\"answer\": \"...\"}.";
const OPEN_QUESTION: &str = "Which promises are not yet kept, and which questions not yet answered? Name only those.";
const MAX_TOKENS: usize = 2000;

#[derive(Deserialize)]
struct Verdict {
    answer: String,
}

/// A question passes if the model's answer holds one of the probe's answers.
pub fn judge(model: &dyn Summarizer, case: &str, request: &str, probes: &[Probe], score: &mut Score) -> Result<()> {
    let history = History::read(request, &Settings::default(), None)?;
    let line = |turn| format!("{:?}: {}\n", history.role(turn), history.readable(turn).collect::<Vec<_>>().join("\n"));
    // The memory may be in a system prompt that stands outside the messages.
    let conversation: String = [history.system_text() + "\n"].into_iter().chain((0..history.len()).map(line)).collect();
    let ask = |question: &str| {
        let schema = json!({"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"], "additionalProperties": false});
        let prompt = format!("Conversation:\n{conversation}\nQuestion: {question}");
        match model.complete(&Ask { system: SYSTEM.into(), prompt, schema, max_tokens: MAX_TOKENS }.into()) {
            Ok(reply) => Ok(serde_json::from_str(&reply.text)
                .map_or(reply.text, |verdict: Verdict| verdict.answer)
                .to_lowercase()),
            Err(ModelError::BadReply(_)) => Ok(String::new()),
            Err(error) => Err(Error::Summarizer(format!("as judge: {error}"))),
        }
    };
    let is_status = |probe: &Probe| matches!(probe.kind, ProbeKind::Open | ProbeKind::Closed);
    let open = if probes.iter().any(is_status) { ask(OPEN_QUESTION)? } else { String::new() };
    for probe in probes {
        let has_passed = match (&probe.question, probe.kind) {
            (_, ProbeKind::Open) => probe.is_named_in(&open),
            (_, ProbeKind::Closed) => !open.is_empty() && !probe.is_named_in(&open),
            (Some(question), _) => probe.is_named_in(&ask(question)?),
            (None, _) => continue,
        };
        score.judged += Tally { passed: usize::from(has_passed), total: 1 };
        if !has_passed {
            score.find(case, "the judge got it wrong", &probe.answers[0]);
        }
    }
    Ok(())
}
