//! What must hold between a history and the request made from it.

use std::fmt;

use serde_json::{Value, json};
use threadfold::{Error, Format, Placement, Report, Settings, Size};

use crate::generate::{PINNED_TOOL, PINNED_WORD};
use crate::transcript::Transcript;
use crate::view::*;
use crate::{oracle, tokens};

/// A one-shot compaction that succeeded.
pub struct Fold {
    pub label: String,
    pub settings: Settings,
    pub input_json: String,
    pub output_json: String,
    pub input: Value,
    pub output: Value,
    pub report: Report,
}

impl Fold {
    pub fn try_new(label: String, input_json: String, settings: &Settings) -> Result<Self, Error> {
        let result = threadfold::compact(&input_json, settings)?;
        let (output_json, report) = (result.request.into_owned(), result.report.unwrap());
        let (input, output) = (parse(&input_json), parse(&output_json));
        Ok(Self { label, settings: settings.clone(), input_json, output_json, input, output, report })
    }

    /// Compacts a history that is too large, and checks the promises that hold for every fold.
    pub fn checked(input_json: String, settings: &Settings) -> Self {
        let fold = Self::try_new(String::new(), input_json, settings).unwrap();
        assert!(fold.is_folded(), "nothing was folded: {fold}");
        fold.assert_fits();
        fold.assert_gains_no_fault();
        fold.assert_accounts_for_every_turn();
        fold.assert_kept_turns_are_intact();
        fold
    }

    pub fn of(transcript: &Transcript, budget: usize) -> Self {
        Self::checked(transcript.json(), &transcript.settings(budget))
    }

    pub fn format(&self) -> Format {
        self.settings.format.unwrap()
    }

    pub fn is_folded(&self) -> bool {
        self.report.compression_id.is_some()
    }

    pub fn keeps(&self, turn: usize) -> bool {
        self.report.retained_turns.contains(&turn)
    }

    #[track_caller]
    pub fn assert_mentions(&self, text: &str) {
        assert!(mentions(&self.output, text) > 0, "lost {text:?}: {self}\n{}", self.report.compressed_summary);
    }

    pub fn assert_fits(&self) {
        assert_fits(&self.output_json, self.report.tokens_after, &self.settings, self);
    }

    pub fn assert_gains_no_fault(&self) {
        let (before, after) = (oracle::faults(self.format(), &self.input), oracle::faults(self.format(), &self.output));
        assert!(after.is_subset(&before), "{after:?}: {self}");
    }

    pub fn assert_accounts_for_every_turn(&self) {
        let dropped = self.report.dropped_turns.iter().map(|dropped| dropped.turn);
        let mut turns: Vec<usize> = dropped.chain(self.report.retained_turns.iter().copied()).collect();
        turns.sort_unstable();
        assert_eq!(turns, Vec::from_iter(0..messages(&self.input).len()), "{self}");
    }

    /// The output is the retained turns, in order, with no edits but the listed ones.
    pub fn assert_kept_turns_are_intact(&self) {
        let sent = messages(&self.output).iter().zip(raw_messages(&self.output_json));
        let sent: Vec<_> = sent.filter(|(message, _)| !is_inserted(message)).collect();
        let raw = raw_messages(&self.input_json);
        let turns = self.report.retained_turns.iter().map(|&turn| (turn, &messages(&self.input)[turn]));
        let turns: Vec<_> = turns.filter(|(_, message)| !is_inserted(message)).collect();
        assert_eq!(sent.len(), turns.len(), "{self}");
        for ((message, bytes), (turn, original)) in sent.into_iter().zip(turns) {
            let holds_block = |message| mentions(message, MEMORY) + mentions(message, RECALL) > 0;
            if self.report.shortened_turns.contains(&turn) {
                assert_ne!(role(original), "assistant", "turn {turn}: {self}");
                let frame = |message| without(message, &["content", "output"]);
                assert_eq!(frame(message), frame(original), "turn {turn}: {self}");
            } else if holds_block(message) || holds_block(original) {
                let may_hold = role(message) == "user" || self.settings.placement == Some(Placement::System);
                assert!(may_hold, "turn {turn}: {self}");
                assert_eq!(essence(message), essence(original), "turn {turn}: {self}");
            } else if self.is_folded() && blocks(original).iter().any(is_thinking) {
                let mut stripped = original.clone();
                stripped["content"].as_array_mut().unwrap().retain(|block| !is_thinking(block));
                assert_eq!(*message, stripped, "turn {turn}: {self}");
            } else {
                assert_eq!(bytes, raw[turn], "turn {turn}: {self}");
            }
        }
    }
}

impl fmt::Display for Fold {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { label, settings, report, .. } = self;
        write!(formatter, "{label} {settings:?}\nkept {:?}\n{}", report.retained_turns, outline(&self.output))
    }
}

/// The start of each message, for the text of a failure.
pub fn outline(request: &Value) -> String {
    messages(request).iter().map(|message| format!("  {:.200}\n", message.to_string())).collect()
}

pub fn budget(settings: &Settings) -> usize {
    let Some(Size::Tokens(budget)) = settings.budget else { panic!("tests state their budget in tokens") };
    budget
}

pub fn count(request: &str, settings: &Settings) -> usize {
    threadfold::count(request, settings).unwrap().total
}

pub fn assert_fits(request: &str, claimed: usize, settings: &Settings, label: &dyn fmt::Display) {
    assert!(claimed <= budget(settings), "{claimed} tokens: {label}");
    let (floor, recount) = (tokens::of_request(&parse(request)), count(request, settings));
    assert!(floor <= recount && recount <= claimed, "{floor} and {recount} tokens were given as {claimed}: {label}");
}

/// The turns that may never be folded.
pub fn fixed_turns(history: &[Value], settings: &Settings) -> Vec<usize> {
    let is_compaction = |message: &Value| kind(message) == "compaction" || has_block(message, "compaction");
    let compaction = history.iter().rposition(is_compaction);
    let is_fixed = |(turn, message): &(usize, &Value)| {
        is_system(message)
            || matches!(kind(message), "configuration_update" | "mcp_list_tools")
            || compaction == Some(*turn)
            || settings.pin.contains(turn)
            || (!settings.pin_tool.is_empty() && strings(message).contains(&PINNED_TOOL))
            || (!settings.pin_keyword.is_empty()
                && role(message) != "tool"
                && said(message).iter().any(|text| text.contains(PINNED_WORD)))
    };
    history.iter().enumerate().filter(is_fixed).map(|(turn, _)| turn).collect()
}

/// A refusal is right only if the budget is too small for the fixed turns, whatever tool traffic is tied to them,
/// and a little for markers and an excerpt of the live request.
pub fn assert_refusal_is_justified(transcript: &Transcript, settings: &Settings, error: &Error, label: &str) {
    let Error::CannotFit { parts, .. } = error else { panic!("{error}: {label} {settings:?}") };
    assert!(parts.iter().map(|part| part.1).sum::<usize>() > budget(settings), "{error}: {label}");

    let history = &transcript.messages;
    let may_run_on = |message: &Value| {
        message["async"] == true || strings(message).iter().any(|text| matches!(*text, "running" | "server_tool_use"))
    };
    let mut fixed = fixed_turns(history, settings);
    fixed.extend((0..history.len()).filter(|&turn| may_run_on(&history[turn])));
    let stands_alone = |turn: usize| is_system(&history[turn]) || is_from_user(&history[turn]);
    let is_tied = |turn: usize| {
        fixed.iter().any(|&other| turn == other || !(turn.min(other)..=turn.max(other)).any(stands_alone))
    };
    let mut least = transcript.clone();
    least.messages = (0..history.len()).filter(|&turn| is_tied(turn)).map(|turn| history[turn].clone()).collect();
    least.messages.push(json!({"role": "user", "content": "and ".repeat(90 + 20 * fixed.len())}));
    let needed = count(&least.json(), settings);
    assert!(needed > budget(settings), "{needed} tokens would do, but {error}: {label} {settings:?}");
}

/// The user's newest words are there whole, or as a marked excerpt, or in a memory that ends the request.
pub fn assert_live_request_is_kept(input: &Value, output: &Value, label: &dyn fmt::Display) {
    let live = messages(input).iter().rfind(|message| is_from_user(message)).unwrap();
    let sent: Vec<Value> = messages(output).iter().filter(|message| role(message) == "user").map(essence).collect();
    for text in said(live) {
        let is_kept = sent.iter().flat_map(said).any(|sent| sent == text.trim() || is_excerpt(sent, text));
        assert!(is_kept, "lost the live request {text:.80}: {label}");
    }
}

/// Whether `shown` is a start of `text`, a marker and an end of `text`.
pub fn is_excerpt(shown: &str, text: &str) -> bool {
    let pieces = shown.split_once("[… ").and_then(|(start, rest)| Some((start, rest.split_once(" omitted …]")?.1)));
    pieces.is_some_and(|(start, end)| text.starts_with(start.trim_end()) && text.ends_with(end.trim_start()))
}
