//! `selective`: the important messages stay verbatim.

use crate::builtin::Notes;
use crate::host::Host;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::wire::Role;

const DEFAULT_THRESHOLD: f32 = 0.7;
const DEFAULT_CAP: usize = 10;

pub fn keep_important(plan: &mut Plan, notes: &Notes, settings: &Settings, host: &dyn Host) {
    let history = plan.history;
    let threshold = settings.importance_threshold.unwrap_or(DEFAULT_THRESHOLD);
    // The rest must still fit as background.
    let mut room = plan.ceiling.saturating_sub(plan.tokens()) * 3 / 5;
    let mut left = settings.importance_cap.unwrap_or(DEFAULT_CAP);
    for turn in
        (history.lead..history.len()).rev().filter(|&turn| matches!(history.role(turn), Role::User | Role::Assistant))
    {
        if left == 0 {
            return;
        }
        if plan.keeps(turn) {
            continue;
        }
        let text = plan.words(turn).collect::<Vec<_>>().join("\n");
        let importance = || host.importance(history.role(turn), &text).unwrap_or_else(|| notes.importance(turn));
        if !text.is_empty() && importance() >= threshold && plan.hold(turn, &mut room) {
            left -= 1;
        }
    }
}
