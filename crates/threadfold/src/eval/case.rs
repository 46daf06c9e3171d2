//! Cases: labelled ones, one JSON object a line, or plain transcripts whose probes are derived.

use serde::Deserialize;
use serde_json::value::RawValue;
use threadfold_core::History;

use super::{Probe, derive};
use crate::{Error, Result, Settings};

/// An asked run makes one trial a question, so a case gives this many at most.
const MOST_QUESTIONS: usize = 20;

#[derive(Debug, Clone)]
pub struct Case {
    pub id: String,
    pub budget: Option<usize>,
    /// A list of messages or a request body.
    pub request: String,
    pub probes: Vec<Probe>,
}

#[derive(Deserialize)]
struct Labels {
    id: Option<serde_json::Value>,
    budget: Option<serde_json::Value>,
    probes: Option<Vec<Probe>>,
}

/// Reads any number of JSON values, each a case or a transcript. Those with no `id` are called `name:LINE`.
pub fn read_cases(name: &str, text: &str) -> Result<Vec<Case>> {
    let (mut cases, mut line, mut counted) = (Vec::new(), 1, 0);
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        for request in unlisted(value.map_err(Error::from)?) {
            let start = request.as_ptr().addr() - text.as_ptr().addr();
            line += text[counted..start].matches('\n').count();
            counted = start;
            cases.push(read_case(request, format!("{name}:{line}")).map_err(|error| error.from_line(line))?);
        }
    }
    if cases.is_empty() {
        return Err(Error::Input { line: 1, column: 1, cause: "the input is empty".into() });
    }
    Ok(cases)
}

/// The items of a list of cases; any other value, a list of messages too, is one case.
fn unlisted(value: &RawValue) -> Vec<&str> {
    let items = serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_default();
    let has_cases = items.first().is_some_and(|first| threadfold_core::field(first.get(), &["messages"]).is_some());
    if has_cases { items.into_iter().map(RawValue::get).collect() } else { vec![value.get()] }
}

fn read_case(request: &str, place: String) -> Result<Case> {
    let history = History::read(request, &Settings::default(), None)?;
    let labels = request.starts_with('{').then(|| serde_json::from_str::<Labels>(request)).transpose()?;
    let Labels { id, budget, probes } = labels.unwrap_or(Labels { id: None, budget: None, probes: None });
    let id = id.map_or(place, |id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    let bad_label = |cause: String| Error::Input { line: 1, column: 1, cause };
    let tokens = |budget: serde_json::Value| {
        let tokens = budget.as_u64().map(|tokens| tokens as usize);
        tokens.ok_or_else(|| bad_label(format!("the budget of {id} is {budget}, not a whole number of tokens")))
    };
    let budget = budget.map(tokens).transpose()?;
    match probes {
        Some(probes) if probes.iter().any(|probe| probe.answers.iter().all(String::is_empty)) => {
            Err(bad_label(format!("a probe of {id} has no answer")))
        }
        Some(probes) => Ok(Case {
            id,
            budget: budget.or_else(|| Some(derive::budget(&history, history.len()))),
            request: request.to_owned(),
            probes,
        }),
        None => {
            let case = derive::case(id, &history);
            Ok(Case { budget: budget.or(case.budget), ..case })
        }
    }
}

impl Case {
    /// The requests to compact, each with its probes: one in all, or one a question.
    pub(super) fn trials(&self, asked: bool) -> Result<Vec<(String, &[Probe])>> {
        if !asked {
            return Ok(vec![(self.request.clone(), &self.probes)]);
        }
        let history = History::read(&self.request, &Settings::default(), None)?;
        let earlier = history.len().saturating_sub(1);
        let questions =
            self.probes.iter().filter_map(|probe| Some((probe, probe.question.as_ref()?))).take(MOST_QUESTIONS);
        let trial = |(probe, question)| {
            let asking = serde_json::json!({"role": "user", "content": question}).to_string();
            let messages: Vec<&str> = (0..earlier).map(|turn| history.raw(turn)).chain([asking.as_str()]).collect();
            (history.with_messages(&messages), std::slice::from_ref(probe))
        };
        Ok(questions.map(trial).collect())
    }
}
