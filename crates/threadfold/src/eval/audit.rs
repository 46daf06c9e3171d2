//! Checks folds that were really made, from the store: a job to run every week.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use threadfold_core::{History, values};

use super::Tally;
use super::score::invented;
use crate::store::{ArchivedFold, Filter, Store};
use crate::{Result, Settings, Size};

/// Enough that a replay lists every open item.
const AMPLE: Size = Size::Tokens(1_000_000);
/// Shorter values turn up by chance.
const SHORTEST_VALUE: usize = 4;

/// How one memory, or one model's raw output, did.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Marks {
    /// The exact values that more than one folded turn has, and no kept turn.
    pub facts: Tally,
    pub open_items: Tally,
    pub invented: usize,
}

/// The sampled folds of one model and prompt version.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    pub model: String,
    pub prompt_version: Option<String>,
    pub folds: usize,
    pub fallbacks: usize,
    pub memory: Marks,
    /// What the model wrote, before verification and before code filled its gaps.
    pub before_verification: Option<Marks>,
}

/// Checks up to `sample` of the folds that match, spread evenly over them.
pub fn audit(store: &Store, filter: &Filter, sample: usize) -> Result<Vec<Audit>> {
    let entries = store.log(filter, usize::MAX)?;
    let sample = sample.min(entries.len());
    let mut audits: BTreeMap<(String, Option<String>), Audit> = BTreeMap::new();
    for entry in (0..sample).map(|index| &entries[index * entries.len() / sample]) {
        let fold = store.fold(&entry.compression_id)?;
        let (model, prompt_version) = (fold.event.model.clone(), fold.event.prompt_version.clone());
        let audit = audits.entry((model.clone(), prompt_version.clone())).or_insert(Audit {
            model,
            prompt_version,
            ..Audit::default()
        });
        audit.add(&fold)?;
    }
    Ok(audits.into_values().collect())
}

impl Audit {
    fn add(&mut self, fold: &ArchivedFold) -> Result<()> {
        let (event, history) = (&fold.event, History::read(&fold.original, &Settings::default(), None)?);
        let text_of = |turn: usize| history.readable(turn).collect::<Vec<_>>().join("\n").to_lowercase();
        let texts: Vec<String> = (0..history.len()).map(text_of).collect();
        let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
        for (turn, text) in texts.iter().enumerate() {
            values(text)
                .filter(|value| value.len() >= SHORTEST_VALUE)
                .for_each(|value| holders.entry(value).or_default().push(turn));
        }
        holders.retain(|_, turns| turns.first() != turns.last() && turns.iter().all(|&turn| fold.state.hides(turn)));
        let ample = Settings {
            budget: Some(AMPLE),
            trigger: Some(AMPLE),
            target: Some(AMPLE),
            memory_tokens: Some(AMPLE),
            summarizer: Some("builtin".into()),
            strategy: Some(crate::Strategy::Structured),
            ..Settings::default()
        };
        let open = fold.replay(&ample)?.memory.unresolved_items;
        let source = texts.join("\n");
        let mark = |marks: &mut Marks, said: String, is_listed: &dyn Fn(&crate::memory::UnresolvedItem) -> bool| {
            let said = said.to_lowercase();
            marks.facts +=
                Tally { passed: holders.keys().filter(|value| said.contains(*value)).count(), total: holders.len() };
            marks.open_items += Tally { passed: open.iter().filter(|item| is_listed(item)).count(), total: open.len() };
            marks.invented += invented(&said, &source, history.len()).len();
        };
        let is_kept = |item: &crate::memory::UnresolvedItem| {
            event
                .memory
                .unresolved_items
                .iter()
                .any(|kept| item.turns.first().is_some_and(|turn| kept.turns.contains(turn)))
        };
        mark(&mut self.memory, event.memory.texts().join("\n"), &is_kept);
        if let Some(run) = &event.summarizer_run {
            let written: Vec<&str> = run
                .accepted
                .iter()
                .chain(run.removed.iter().map(|removed| &removed.text))
                .map(String::as_str)
                .collect();
            let earlier = fold.state.digest().map(|digest| digest.texts()).unwrap_or_default();
            mark(self.before_verification.get_or_insert_default(), [written, earlier].concat().join("\n"), &|item| {
                is_kept(item) && !run.restored.contains(&item.item)
            });
        }
        self.folds += 1;
        self.fallbacks += usize::from(event.fallback.is_some());
        Ok(())
    }
}
