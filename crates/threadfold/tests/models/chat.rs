//! Conversations to fold, and models that play a part.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use threadfold::model::ModelRequest;
use threadfold::{Compactor, Report, Settings, Strategy};

pub const BUDGET: usize = 700;
pub const SUMMARY: &str = "The user asked about a refund for a damaged kettle.";
pub const RULE: &str = "Never call me";

#[derive(Clone, Default)]
pub struct Chat(pub Vec<Value>);

impl Chat {
    /// Turns 0 to 7: a name, an order, a rule, a promise that stays open, and an address.
    pub fn opening() -> Self {
        Self::default()
            .say("My name is Mira Okafor. The kettle from order A-2291 arrived damaged.", "Sorry about the kettle.")
            .say("Never call me, email only.", "Understood, email only.")
            .say("Can I get a refund for it?", "I'll look into the refund and get back to you.")
            .say("Deliver the new kettle to 9 Elm Street.", "We decided to send it by courier.")
    }

    pub fn support() -> Self {
        Self::opening().filler(30).ask()
    }

    pub fn say(mut self, user: &str, agent: &str) -> Self {
        self.0.extend([json!({"role": "user", "content": user}), json!({"role": "assistant", "content": agent})]);
        self
    }

    pub fn tool(mut self, name: &str, result: &str) -> Self {
        let id = format!("call_{}", self.0.len());
        let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}});
        self.0.extend([
            json!({"role": "assistant", "content": null, "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": id, "content": result}),
        ]);
        self
    }

    /// Exchanges of small talk, each with a number of its own.
    pub fn filler(self, exchanges: usize) -> Self {
        (0..exchanges).fold(self, |chat, _| {
            let turn = chat.0.len();
            let plant = ["fern", "tulip", "cactus", "orchid", "basil", "ivy", "lily"][turn / 2 % 7];
            chat.say(
                &format!("How is the {plant} on shelf {} doing in the garden shop?", 100 + turn),
                &format!("The {plant} is growing well, and it likes a bright window and a little water."),
            )
        })
    }

    /// Ends on a live request that recalls nothing.
    pub fn ask(mut self) -> Self {
        self.0.push(json!({"role": "user", "content": "Please go on."}));
        self
    }

    /// Gives the turns that have no timestamp this one.
    pub fn at(mut self, time: &str) -> Self {
        for turn in self.0.iter_mut().filter(|turn| turn.get("timestamp").is_none()) {
            turn["timestamp"] = time.into();
        }
        self
    }

    pub fn json(&self) -> String {
        json!(self.0).to_string()
    }

    #[track_caller]
    pub fn fold(&self, compactor: &Compactor) -> Report {
        let report = compactor.compact(&self.json()).unwrap().report.unwrap();
        assert!(report.compression_id.is_some(), "nothing was folded");
        println!("{}\n{:?}", report.compressed_summary, report.summarizer_run);
        report
    }

    /// The events of a live conversation, prepared after each user message.
    pub fn play(&self, compactor: &Compactor) -> Vec<Report> {
        let ends = (0..self.0.len()).filter(|&turn| self.0[turn]["role"] == "user");
        ends.filter_map(|end| compactor.prepare(&json!(self.0[..=end]).to_string()).unwrap().report).collect()
    }
}

pub fn settings() -> Settings {
    Settings::with_budget(BUDGET)
}

pub fn using(strategy: Strategy) -> Settings {
    Settings { strategy: Some(strategy), ..settings() }
}

pub fn builtin(settings: Settings) -> Compactor {
    Compactor::new(settings).unwrap()
}

/// A well-formed reply with these fields, and the others empty.
pub fn reply(fields: Value) -> String {
    let mut reply = json!({
        "summary": "", "topic": "", "unresolved_items": [], "key_decisions": [],
        "user_preferences_and_corrections": [], "facts": [], "resolved_items": [], "outdated_turns": [],
    });
    reply.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    reply.to_string()
}

/// The numbered lines of a prompt's transcript.
pub fn transcript(prompt: &str) -> Vec<(usize, &str)> {
    let lines = prompt.rsplit("Transcript:\n").next().unwrap().lines();
    let numbered = lines.filter_map(|line| line.strip_prefix('[')?.split_once("] "));
    numbered.filter_map(|(turn, line)| Some((turn.parse().ok()?, line.split_once(": ")?.1))).collect()
}

/// A reply that any transcript bears out: its summary is the first line of some length.
pub fn faithful(prompt: &str) -> String {
    let mut lines = transcript(prompt).into_iter().map(|line| Vec::from_iter(line.1.split_whitespace().take(20)));
    let first =
        lines.find(|words| words.len() > 3).map_or("The garden shop has plants.".into(), |words| words.join(" "));
    reply(json!({"summary": first}))
}

/// What a model was asked.
#[derive(Clone, Default)]
pub struct Asked(Arc<Mutex<Vec<ModelRequest>>>);

impl Asked {
    pub fn all(&self) -> Vec<ModelRequest> {
        self.0.lock().unwrap().clone()
    }

    pub fn turns(&self) -> Vec<usize> {
        let turns = |request: &ModelRequest| Vec::from_iter(transcript(&request.prompt).iter().map(|line| line.0));
        self.all().iter().flat_map(turns).collect()
    }
}

/// A compactor whose model is a function of the prompt.
pub fn with_model(settings: Settings, answer: impl Fn(&str) -> String + Send + Sync + 'static) -> (Compactor, Asked) {
    let asked = Asked::default();
    let log = asked.clone();
    let compactor = builtin(settings).with_summarizer(move |request: &ModelRequest| {
        log.0.lock().unwrap().push(request.clone());
        Ok(answer(&request.prompt))
    });
    (compactor, asked)
}

/// Folds with a model that gives these fields, and `SUMMARY` unless they have their own.
#[track_caller]
pub fn fold_with(chat: &Chat, settings: Settings, mut fields: Value) -> Report {
    fields.as_object_mut().unwrap().entry("summary").or_insert(SUMMARY.into());
    let report = chat.fold(&with_model(settings, move |_| reply(fields.clone())).0);
    assert_eq!(report.fallback, None);
    report
}

/// The lines of a rendered memory under a heading.
pub fn under(report: &Report, heading: &str) -> String {
    let lines = report.compressed_summary.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
    let is_item = |line: &&str| line.starts_with(|c: char| c.is_ascii_digit() || "- #".contains(c));
    lines.take_while(is_item).collect::<Vec<_>>().join("\n")
}
