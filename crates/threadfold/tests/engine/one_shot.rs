//! Properties of `compact` over generated histories, budgets and settings.

use std::sync::LazyLock;

use fastrand::Rng;
use threadfold::{Error, Format, Settings, Size, Strategy};

use crate::generate::{self, Generator};
use crate::oracle;
use crate::promises::*;
use crate::transcript::{FORMATS, Transcript};
use crate::view::*;

const SEEDS: u64 = 300;
const BUDGETS_A_SEED: usize = 6;

#[derive(Default)]
struct Corpus {
    histories: Vec<Transcript>,
    folds: Vec<Fold>,
    refusals: Vec<(usize, Settings, Error)>,
}

static CORPUS: LazyLock<Corpus> = LazyLock::new(|| {
    let mut corpus = Corpus::default();
    for seed in 0..SEEDS {
        let (history, mut rng) = (Generator::history(seed), Rng::with_seed(seed));
        let json = if seed % 2 == 0 { history.json() } else { format!("{:#}\n", history.request()) };
        let usage = threadfold::count(&json, &history.settings(0)).unwrap();
        let fixed = usage.usage.tools;
        for _ in 0..BUDGETS_A_SEED {
            // Squared, because the hard cases are at small budgets.
            let budget = fixed + (1.2 * rng.f64().powi(2) * (usage.total - fixed) as f64) as usize;
            let settings = generate::settings(&history, budget, &mut rng);
            match Fold::try_new(format!("seed {seed}"), json.clone(), &settings) {
                Ok(fold) => corpus.folds.push(fold),
                Err(error) => corpus.refusals.push((seed as usize, settings, error)),
            }
        }
        corpus.histories.push(history);
    }
    corpus
});

fn folded() -> impl Iterator<Item = &'static Fold> {
    CORPUS.folds.iter().filter(|fold| fold.is_folded())
}

#[test]
fn generated_histories_are_valid() {
    for (seed, history) in CORPUS.histories.iter().enumerate() {
        let request = history.request();
        assert_eq!(oracle::faults(history.format, &request), [].into(), "seed {seed}\n{}", outline(&request));
    }
}

#[test]
fn the_corpus_reaches_every_outcome_in_every_format() {
    for format in FORMATS {
        let count = |is: fn(&Fold) -> bool| CORPUS.folds.iter().filter(|f| f.format() == format && is(f)).count();
        assert!(count(|fold| fold.is_folded()) > 200);
        assert!(count(|fold| !fold.is_folded()) > 20);
        assert!(count(|fold| !fold.report.shortened_turns.is_empty()) > 10);
        assert!(count(|fold| !fold.keeps(messages(&fold.input).len() - 1)) > 0);
        assert!(CORPUS.refusals.iter().any(|(_, settings, _)| settings.format == Some(format)));
    }
}

#[test]
fn the_result_fits() {
    CORPUS.folds.iter().for_each(Fold::assert_fits);
}

#[test]
fn a_budget_is_refused_only_when_the_fixed_parts_are_too_large() {
    for (seed, settings, error) in &CORPUS.refusals {
        assert_refusal_is_justified(&CORPUS.histories[*seed], settings, error, &format!("seed {seed}"));
    }
}

#[test]
fn the_result_is_valid() {
    folded().for_each(Fold::assert_gains_no_fault);
}

#[test]
fn roles_that_alternated_still_alternate() {
    for fold in folded().filter(|fold| oracle::alternates(fold.format(), &fold.input)) {
        assert!(oracle::alternates(fold.format(), &fold.output), "{fold}");
    }
}

#[test]
fn a_history_is_unchanged_up_to_the_trigger_and_folded_past_it() {
    for (seed, history) in CORPUS.histories.iter().enumerate() {
        let json = history.json();
        let tokens = count(&json, &history.settings(0));
        let compact = |trigger| {
            let settings = Settings { trigger: Some(Size::Tokens(trigger)), ..history.settings(2 * tokens) };
            threadfold::compact(&json, &settings).unwrap()
        };
        assert_eq!(compact(tokens).request, json, "seed {seed}");
        if history.messages.len() > 30 {
            assert!(compact(tokens - 1).tokens_after < tokens, "seed {seed}");
        }
    }
}

#[test]
fn every_turn_is_either_retained_or_dropped() {
    CORPUS.folds.iter().for_each(Fold::assert_accounts_for_every_turn);
}

#[test]
fn the_live_request_is_kept() {
    folded().for_each(|fold| assert_live_request_is_kept(&fold.input, &fold.output, fold));
}

#[test]
fn kept_messages_keep_their_bytes_timestamps_included() {
    CORPUS.folds.iter().for_each(Fold::assert_kept_turns_are_intact);
}

#[test]
fn pins_system_messages_and_state_items_are_neither_dropped_nor_shortened() {
    for fold in folded() {
        for turn in fixed_turns(messages(&fold.input), &fold.settings) {
            assert!(fold.keeps(turn) && !fold.report.shortened_turns.contains(&turn), "turn {turn}: {fold}");
        }
    }
}

#[test]
fn the_body_around_the_messages_is_unchanged() {
    for fold in folded() {
        assert_eq!(fold.input.is_array(), fold.output.is_array(), "{fold}");
        for (key, value) in fold.input.as_object().into_iter().flatten() {
            match key.as_str() {
                "messages" | "input" => {}
                "system" | "instructions" if fold.settings.placement.is_some() => {
                    let own = |content| essence(&serde_json::json!({"content": content}));
                    assert_eq!(own(&fold.output[key]), own(value), "{fold}");
                }
                _ => assert_eq!(fold.output[key], *value, "{fold}"),
            }
        }
    }
}

#[test]
fn the_memory_is_sent_once_within_its_cap_and_where_the_model_reads_it() {
    for fold in folded().filter(|fold| !fold.report.compressed_summary.is_empty()) {
        let memory = &fold.report.compressed_summary;
        assert_eq!(mentions(&fold.output, memory), 1, "{fold}");
        if let Some(Size::Tokens(cap)) = fold.settings.memory_tokens {
            assert!(crate::tokens::of_text(memory) <= cap, "{fold}");
        }
        let sent = messages(&fold.output);
        let holder = sent.iter().position(|message| mentions(message, memory) > 0);
        let is_in_user_message = holder.is_some_and(|holder| role(&sent[holder]) == "user");
        assert_eq!(is_in_user_message, fold.settings.placement.is_none(), "{fold}");
        // A pending server call can leave no place for text after the provider's own summary.
        let may_be_pending = has_block(&sent[sent.len().saturating_sub(2)], "server_tool_use");
        if is_in_user_message && !may_be_pending {
            assert!(sent.iter().rposition(|message| has_block(message, "compaction")) < holder, "{fold}");
        }
    }
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    for fold in folded().step_by(3) {
        let again = threadfold::compact(&fold.input_json, &fold.settings).unwrap();
        assert_eq!(again.request, fold.output_json, "{fold}");
        assert_eq!(again.report.as_ref(), Some(&fold.report), "{fold}");
    }
}

#[test]
fn a_compacted_history_that_is_fed_back_never_nests_or_grows() {
    for first in folded().step_by(3) {
        let settings = Settings { force: true, pin: Vec::new(), ..first.settings.clone() };
        let (mut json, mut tokens) = (first.output_json.clone(), first.report.tokens_after);
        for round in 0..3 {
            let fold = Fold::try_new(format!("{} round {round}", first.label), json, &settings).unwrap();
            fold.assert_fits();
            fold.assert_gains_no_fault();
            // A fold by message count is due even if its memory is longer than the turns it replaces.
            let counts_messages =
                matches!(settings.trigger, Some(Size::Messages(_))) || settings.strategy == Some(Strategy::Rolling);
            assert!(fold.report.tokens_after <= tokens || counts_messages, "{fold}");
            assert!(mentions(&fold.output, "conversation_summary>") <= 2, "{fold}");
            assert_eq!(fold.report.compressed_summary.matches("recalled_turns").count(), 0, "{fold}");
            (json, tokens) = (fold.output_json, fold.report.tokens_after);
        }
    }
}

#[test]
fn an_invalid_history_passes_when_it_fits_and_gains_no_fault_when_folded() {
    let mut invalid = 0;
    for (seed, history) in CORPUS.histories.iter().enumerate().filter(|(_, history)| history.messages.len() > 8) {
        let (mut history, mut rng) = (history.clone(), Rng::with_seed(seed as u64));
        for _ in 0..2 {
            let turn = rng.usize(..history.messages.len() - 1);
            match rng.u8(..4) {
                0 => history.messages.swap(turn, turn + 1),
                1 => history.messages.insert(turn, history.messages[turn].clone()),
                _ => _ = history.messages.remove(turn),
            }
        }
        invalid += usize::from(!oracle::faults(history.format, &history.request()).is_empty());
        let json = history.json();
        let tokens = count(&json, &history.settings(0));
        assert_eq!(threadfold::compact(&json, &history.settings(tokens)).unwrap().request, json, "seed {seed}");
        for budget in [tokens / 3, tokens * 2 / 3, tokens - 1] {
            let (label, settings) = (format!("seed {seed}"), history.settings(budget));
            match Fold::try_new(label.clone(), json.clone(), &settings) {
                Ok(fold) => fold.assert_gains_no_fault(),
                Err(error) => assert_refusal_is_justified(&history, &settings, &error, &label),
            }
        }
    }
    assert!(invalid > 100, "only {invalid} histories were damaged");
}

#[test]
fn the_format_is_recognised_by_shape() {
    let shows_format = |history: &&Transcript| history.body.is_some() || mentions(&history.request(), "call_") > 0;
    for history in CORPUS.histories.iter().filter(shows_format) {
        let format: Format = threadfold::count(&history.json(), &Settings::default()).unwrap().format;
        assert_eq!(format, history.format, "{}", outline(&history.request()));
    }
}

#[test]
fn memory_joins_a_system_prompt_that_is_neither_text_nor_a_list() {
    let turn = |turn: usize| {
        let role = ["user", "assistant"][turn % 2];
        serde_json::json!({"role": role, "content": format!("Crate {turn} of pears went to the depot by road.")})
    };
    let turns = serde_json::Value::from_iter((0..41).map(turn));
    let settings = Settings { placement: Some(threadfold::Placement::System), ..Settings::with_budget(400) };
    for prompt in ["false", "7", r#"{"type":"text","text":"Be brief."}"#] {
        let request = format!(r#"{{"instructions":{prompt},"input":{turns}}}"#);
        let sent = parse(&threadfold::compact(&request, &settings).unwrap().request);
        assert_eq!(sent["instructions"][0], parse(prompt));
        assert_eq!(mentions(&sent["instructions"][1], MEMORY), 1);
    }
}

#[test]
fn a_system_message_with_a_tool_call_is_bad_input() {
    let messages = r#"[{"role": "system", "content": "", "tool_calls": [{"id": "c", "function": {"name": "run"}}]}]"#;
    let error = threadfold::compact(messages, &Settings::with_budget(100)).unwrap_err();
    assert!(error.to_string().contains("message 0 is a system message with a tool call"), "{error}");
}

#[test]
fn a_stray_result_that_comes_to_stand_first_gets_a_user_message_before_it() {
    let messages = serde_json::json!([
        {"role": "user", "content": "<conversation_summary>\nStill open:\n1 agent: I'll check\n</conversation_summary>"},
        {"role": "tool", "tool_call_id": "gone", "content": "42"},
        {"role": "assistant", "content": "Thank you very much for your patience. ".repeat(9)},
        {"role": "user", "content": "Go on."},
    ]);
    let settings = Settings { pin: vec![1], memory_tokens: Some(0.into()), ..Settings::with_budget(70) };
    let request = threadfold::compact(&messages.to_string(), &settings).unwrap().request.into_owned();
    assert_eq!(parse(&request)[0]["role"], "user");
}
