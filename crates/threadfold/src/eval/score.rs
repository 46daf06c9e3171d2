//! What a contender kept and lost.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use threadfold_core::memory::open_lines;
use threadfold_core::{History, values};

use super::probe::occurs;
use super::replay::Replayed;
use super::{Probe, ProbeKind};
use crate::{Error, Result, Settings};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub passed: usize,
    pub total: usize,
}

impl Tally {
    pub fn percent(self) -> Option<f64> {
        (self.total > 0).then(|| 100.0 * self.passed as f64 / self.total as f64)
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        (self.passed, self.total) = (self.passed + other.passed, self.total + other.total);
    }
}

/// One thing that went wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub case: String,
    pub problem: String,
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Score {
    pub probes: BTreeMap<ProbeKind, Tally>,
    /// Replaced values that are shown as current.
    pub stale: usize,
    /// Values in the memory that the transcript does not have.
    pub invented: usize,
    /// Trials that gave no request.
    pub faults: usize,
    pub tokens_before: usize,
    pub tokens_after: usize,
    pub folds: usize,
    /// The folds in which a model summarizer failed.
    pub fallbacks: usize,
    /// What verification removed of a model's writing.
    pub removed: usize,
    /// The questions that a judge answered rightly.
    pub judged: Tally,
    pub seconds: f64,
    pub cost: f64,
    pub findings: Vec<Finding>,
}

/// All that the model reads of a request, in lower case.
fn flatten(request: &str) -> Result<String> {
    let history = History::read(request, &Settings::default(), None)?;
    let system = history.system_text();
    let texts: Vec<&str> =
        (0..history.len()).flat_map(|turn| history.readable(turn)).chain([system.as_str()]).collect();
    Ok(texts.join("\n").to_lowercase())
}

/// The values in `said` that `source`, a conversation of this many turns, does not have. Both are in lower case.
pub(super) fn invented<'s>(said: &'s str, source: &str, turns: usize) -> Vec<&'s str> {
    let known: HashSet<&str> = values(source).collect();
    // The memory's own remarks cite turns, and its placeholders stand for masked values.
    let is_citation =
        |value: &str| value.parse::<usize>().is_ok_and(|number| number < turns) || said.contains(&format!("[{value}]"));
    let is_in_source = |value: &str| {
        known.contains(value) || source.contains(value) || source.replace('\\', "").contains(&value.replace('\\', ""))
    };
    values(said).filter(|value| !is_in_source(value) && !is_citation(value)).collect()
}

impl Score {
    /// The probes that had to be kept, which is all but the closed ones.
    pub fn survival(&self) -> Tally {
        let mut all = Tally::default();
        self.probes.iter().filter(|(kind, _)| **kind != ProbeKind::Closed).for_each(|(_, &tally)| all += tally);
        all
    }

    pub fn merge(&mut self, other: Self) {
        other.probes.into_iter().for_each(|(kind, tally)| *self.probes.entry(kind).or_default() += tally);
        self.stale += other.stale;
        self.invented += other.invented;
        self.faults += other.faults;
        self.tokens_before += other.tokens_before;
        self.tokens_after += other.tokens_after;
        self.folds += other.folds;
        self.fallbacks += other.fallbacks;
        self.removed += other.removed;
        self.judged += other.judged;
        self.seconds += other.seconds;
        self.cost += other.cost;
        self.findings.extend(other.findings);
    }

    pub(super) fn find(&mut self, case: &str, problem: impl Into<String>, text: &str) {
        self.findings.push(Finding { case: case.to_owned(), problem: problem.into(), text: text.to_owned() });
    }

    fn tally(&mut self, probe: &Probe, has_passed: bool) {
        *self.probes.entry(probe.kind).or_default() += Tally { passed: usize::from(has_passed), total: 1 };
    }

    pub(super) fn add_fault(&mut self, case: &str, probes: &[Probe], error: &Error) {
        probes.iter().for_each(|probe| self.tally(probe, false));
        self.faults += 1;
        self.find(case, "fault", &error.to_string());
    }

    pub(super) fn add_trial(&mut self, case: &str, source: &str, probes: &[Probe], replayed: &Replayed) -> Result<()> {
        let text = flatten(&replayed.request)?;
        let rendered = replayed.report.as_ref().map_or("", |report| &report.compressed_summary);
        let (memory, open) = (rendered.to_lowercase(), open_lines(rendered).join("\n").to_lowercase());
        let verbatim = if memory.is_empty() { text.clone() } else { text.replacen(&memory, "", 1) };
        for probe in probes {
            let (has_passed, problem) = match probe.kind {
                ProbeKind::Closed => (!probe.is_named_in(&open), "listed as open".into()),
                ProbeKind::Open => (probe.is_named_in(&open) || probe.is_in(&verbatim), "not listed as open".into()),
                kind => (probe.is_in(&text), format!("lost {kind:?}").to_lowercase()),
            };
            self.tally(probe, has_passed);
            if !has_passed {
                self.find(case, problem, &probe.answers[0]);
            }
            let is_unmarked = |old: &str| {
                memory.lines().any(|line| occurs(old, line) && !line.contains("replaced") && !probe.is_named_in(line))
            };
            for old in probe.replaces.iter().filter(|old| is_unmarked(old) || (!has_passed && occurs(old, &verbatim))) {
                self.stale += 1;
                self.find(case, "shown as current", old);
            }
        }
        if let Some(report) = &replayed.report {
            let (source, turns) = (flatten(source)?, report.retained_turns.len() + report.dropped_turns.len());
            let said = report.memory.texts().join("\n").to_lowercase();
            for value in invented(&said, &source, turns) {
                self.invented += 1;
                self.find(case, "not in the source", value);
            }
        }
        self.tokens_before += replayed.tokens_before;
        self.tokens_after += replayed.tokens_after;
        self.folds += replayed.folds;
        self.fallbacks += replayed.fallbacks;
        self.removed += replayed.removed;
        self.cost += replayed.cost;
        Ok(())
    }
}
