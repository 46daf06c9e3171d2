//! Each strategy, with the built-in summarizer and with a model.

use threadfold::{Compactor, Detail, Report, Role, Settings, Size, Strategy};
use threadfold_core::summary::{Digest, Run};
use threadfold_core::{History, Host, MakeJob, Summarized};

use crate::chat::*;

fn both(settings: Settings) -> [Compactor; 2] {
    [builtin(settings.clone()), with_model(settings, faithful).0]
}

fn labels(report: &Report) -> Vec<&str> {
    assert_eq!(report.fallback, None);
    report.memory.sections.iter().map(|section| section.label.as_str()).collect()
}

fn three_days() -> Chat {
    let chat = Chat::opening().at("2026-03-01T10:00:00Z").filler(8).at("2026-03-02T23:30:00Z");
    let chat = chat.filler(8).at("2026-03-03T08:10:00Z").filler(8).at("2026-03-03T09:10:00Z");
    chat.filler(8).ask().at("2026-03-03T10:10:00Z")
}

fn hierarchical(detail: Detail) -> Settings {
    let keep = (detail != Detail::Recent).then_some(Size::Messages(3));
    Settings { detail: Some(detail), keep, budget: Some(1000.into()), ..using(Strategy::Hierarchical) }
}

#[test]
fn every_strategy_keeps_the_rule_the_open_item_and_the_order_id() {
    use Strategy::*;
    for strategy in [Structured, Summary, Rolling, Hierarchical, Selective] {
        for compactor in both(using(strategy)) {
            let report = Chat::support().fold(&compactor);
            assert_eq!((report.strategy.as_str(), &report.fallback), (strategy.name(), &None));
            let json = Chat::support().json();
            let sent = compactor.compact(&json).unwrap().request;
            assert!([RULE, "refund", "A-2291"].iter().all(|kept| sent.contains(kept)), "{strategy:?}: {sent}");
        }
    }
}

#[test]
fn summary_is_a_few_bullets_and_more_recent_turns() {
    let structured = Chat::support().fold(&builtin(settings()));
    for compactor in both(using(Strategy::Summary)) {
        let report = Chat::support().fold(&compactor);
        assert!(report.compressed_summary.lines().all(|line| line.starts_with(['-', '<']) || line.ends_with(':')));
        assert!(report.retained_turns.len() > structured.retained_turns.len());
    }
}

#[test]
fn rolling_folds_the_older_half_of_every_ten_messages_into_a_bounded_summary() {
    for compactor in both(Settings { budget: Some(2000.into()), ..using(Strategy::Rolling) }) {
        let folds = Chat::opening().filler(40).play(&compactor);
        assert_eq!(folds[0].retained_turns, [6, 7, 8, 9, 10]);
        assert_eq!(folds.len(), 13);
        for fold in &folds {
            let memory = serde_json::json!([{"role": "user", "content": fold.compressed_summary}]).to_string();
            assert!(threadfold::count(&memory, &settings()).unwrap().total <= 310);
            assert!(fold.retained_turns.len() == 5 && fold.compressed_summary.contains(RULE));
        }
    }
}

#[test]
fn hierarchical_shows_the_days_and_hours_that_its_detail_asks_for() {
    let hours = ["2026-03-03 08:00", "2026-03-03 09:00", "2026-03-03 10:00"];
    let days = ["2026-03-01", "2026-03-02", "2026-03-03"];
    let full = [&days[..2], &hours].concat();
    for (detail, expected) in [(Detail::Full, &full[..]), (Detail::Daily, &days), (Detail::Recent, &hours[1..])] {
        for compactor in both(hierarchical(detail)) {
            let report = three_days().fold(&compactor);
            assert_eq!(labels(&report), expected);
            assert!(report.compressed_summary.contains(RULE));
            assert!(detail != Detail::Recent || report.retained_turns.len() == 5);
        }
    }
}

#[test]
fn a_correction_older_than_every_section_is_under_none() {
    let chat = Chat::opening().say("Actually, deliver to 14 Alder Road instead.", "Done.").at("2026-03-01T10:00:00Z");
    let chat = chat.filler(20).at("2026-03-03T08:10:00Z").filler(20).ask().at("2026-03-03T09:10:00Z");
    let memory = chat.fold(&builtin(hierarchical(Detail::Recent))).compressed_summary;
    assert!(memory.find("Alder").unwrap() < memory.find("## ").unwrap());
}

#[test]
fn hierarchical_takes_days_from_the_time_zone() {
    for compactor in both(Settings { time_zone: Some("Asia/Tokyo".into()), ..hierarchical(Detail::Full) }) {
        assert_eq!(labels(&three_days().fold(&compactor))[..3], ["2026-03-01", "2026-03-03 08:00", "2026-03-03 17:00"]);
    }
}

#[test]
fn hierarchical_merges_early_days_when_room_runs_out() {
    let chat = (1..=28).fold(Chat::opening(), |chat, day| chat.filler(2).at(&format!("2026-02-{day:02}T10:00:00Z")));
    for compactor in both(hierarchical(Detail::Daily)) {
        let report = chat.clone().ask().fold(&compactor);
        let labels = labels(&report);
        assert!(labels.len() < 12 && labels[0].starts_with("2026-02-01 to ") && labels.ends_with(&["2026-02-28"]));
    }
}

#[test]
fn hierarchical_rolls_up_by_size_without_timestamps() {
    let mut chat = Chat::support();
    for _ in 0..2 {
        for compactor in both(hierarchical(Detail::Full)) {
            assert_eq!(labels(&chat.fold(&compactor)), ["Turns 0 to 35", "Turns 36 to 55", "Turns 56 to 65"]);
        }
        // A timestamp on a kept turn dates none of the folded ones.
        chat.0[68]["timestamp"] = "2026-03-01T10:00:00Z".into();
    }
}

#[test]
fn a_models_hour_summaries_become_one_day_summary() {
    let settings =
        Settings { trigger: Some(Size::Messages(16)), budget: Some(4000.into()), ..hierarchical(Detail::Full) };
    let chat = three_days().say("Go on.", "Yes.").filler(20).at("2026-03-04T09:00:00Z");
    let last = chat.play(&with_model(settings, faithful).0).pop().unwrap();
    let day = last.memory.sections.iter().find(|section| section.label == "2026-03-03").unwrap();
    assert_eq!(day.summary.lines().count(), 1, "{}", last.compressed_summary);
}

#[test]
fn selective_keeps_important_messages_verbatim_and_not_small_talk() {
    for compactor in both(using(Strategy::Selective)) {
        let report = Chat::support().fold(&compactor);
        assert!(under(&report, "Still open").contains("refund"));
        let kept = report.retained_turns;
        assert!(kept.contains(&2) && kept.contains(&5) && !kept.contains(&9), "{kept:?}");
    }
}

#[test]
fn selective_keeps_the_latest_that_a_scorer_puts_over_the_threshold() {
    let kept = |importance_threshold, importance_cap| {
        let keep = Some(Size::Messages(1));
        let settings = Settings { importance_threshold, importance_cap, keep, ..using(Strategy::Selective) };
        both(settings).map(|compactor| {
            let score = |role, text: &str| if role == Role::User && text.contains("basil") { 0.75 } else { 0.1 };
            Chat::support().fold(&compactor.with_scorer(score)).retained_turns
        })
    };
    assert_eq!(kept(None, None), [[8, 22, 36, 50, 64, 68]; 2]);
    assert_eq!(kept(None, Some(2)), [[50, 64, 68]; 2]);
    assert_eq!(kept(Some(0.8), None), [[68]; 2]);
}

/// Clusters by keyword, in place of an embedding model.
struct Keywords {
    has_model: bool,
}

impl Host for Keywords {
    fn cluster(&self, texts: &[String], _: Option<usize>) -> threadfold::Result<Vec<usize>> {
        Ok(texts.iter().map(|text| if text.contains("garden") { 0 } else { 7 }).collect())
    }

    fn summarize(&self, job: &MakeJob, previous: Option<&Digest>) -> threadfold::Result<Summarized> {
        let job = job(None, previous)?;
        let answers = (0..job.len()).map(|index| job.accept(index, &faithful(&job.ask(index, None).prompt)).unwrap());
        let digest = self.has_model.then(|| job.finish(answers.collect(), Run::default()));
        Ok(Summarized { digest, ..Summarized::default() })
    }
}

#[test]
fn topics_gathers_scattered_exchanges_under_their_keywords() {
    let json = Chat::opening().filler(5).say("The kettle is model K-77.", "Noted.").filler(30).ask().json();
    let settings = using(Strategy::Topics);
    let history = History::read(&json, &settings, None).unwrap();
    for has_model in [false, true] {
        let report =
            threadfold_core::compact(&history, None, &settings, &Keywords { has_model }).unwrap().report.unwrap();
        println!("{}", report.compressed_summary);
        let [kettle, garden] = &report.memory.sections[..] else { panic!("{:?}", labels(&report)) };
        assert!(kettle.label.contains("kettle") && kettle.turns.contains(&0) && kettle.turns.contains(&18));
        assert!(!garden.label.contains("kettle") && !garden.turns.contains(&18));
        assert_eq!(
            kettle.summary == "My name is Mira Okafor. The kettle from order A-2291 arrived damaged.",
            has_model
        );
    }
}
