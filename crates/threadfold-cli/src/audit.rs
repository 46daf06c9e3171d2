//! `threadfold eval --sample`.

use anyhow::{Result, bail};
use threadfold::eval::{self, Audit, Marks, Tally};
use threadfold::store::{Filter, Store};

use crate::output;

pub fn run(store: &Store, filter: &Filter, sample: usize, is_json: bool, fail_under: Option<f64>) -> Result<()> {
    let audits = eval::audit(store, filter, sample)?;
    let printed =
        output::json_or(is_json, &audits, || if audits.is_empty() { "no folds".into() } else { table(&audits) });
    for audit in &audits {
        let kept = audit.memory.facts.percent().zip(fail_under);
        if let Some((kept, least)) = kept.filter(|(kept, least)| kept < least) {
            bail!("{}: {kept:.1}% of facts are kept, under {least}%", audit.model);
        }
    }
    printed
}

fn table(audits: &[Audit]) -> String {
    let share = |tally: Tally| {
        tally.percent().map_or("-".into(), |percent| format!("{}/{} ({percent:.0}%)", tally.passed, tally.total))
    };
    let rows = audits.iter().flat_map(|audit| {
        let row = |what: &str, marks: Marks| {
            let (version, fallbacks) =
                (audit.prompt_version.as_deref().unwrap_or("-"), Tally { passed: audit.fallbacks, total: audit.folds });
            vec![
                audit.model.clone(),
                version.into(),
                what.into(),
                share(fallbacks),
                share(marks.facts),
                share(marks.open_items),
                marks.invented.to_string(),
            ]
        };
        [Some(row("memory", audit.memory)), audit.before_verification.map(|marks| row("before verification", marks))]
    });
    output::table(
        &["summarizer", "prompt", "scored", "fallbacks", "facts", "open items", "invented"],
        rows.flatten(),
        3,
    )
}
