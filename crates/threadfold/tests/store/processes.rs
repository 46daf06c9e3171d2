//! Real processes: this test binary starts itself, as a writer or as a racer.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use threadfold::model::ModelRequest;
use threadfold::{Compactor, Settings};

use crate::chat::{Chat, reply};
use crate::place::{BUDGET, Place};

struct Worker(Child, Lines<BufReader<ChildStdout>>);

impl Worker {
    fn start(place: &Place, role: &str, name: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["processes::worker", "--exact", "--ignored", "--nocapture"]);
        command.envs([("WORKER_STORE", place.location.as_str()), ("WORKER_ROLE", role), ("WORKER_NAME", name)]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    /// Its next whole message.
    fn hear(&mut self) -> Option<String> {
        self.1.find_map(|line| Some(line.ok()?.split_once("<<")?.1.strip_suffix(">>")?.to_owned()))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "the other tests of this module start it"]
fn worker() {
    let [Ok(store), Ok(role), Ok(name)] = ["WORKER_STORE", "WORKER_ROLE", "WORKER_NAME"].map(std::env::var) else {
        return;
    };
    let mut settings = Settings { store: Some(store), require_audit: true, ..Settings::with_budget(BUDGET) };
    if role == "writer" {
        let compactor = Compactor::new(settings).unwrap();
        for number in 0..5000 {
            let opening = format!("{name} {}", number / 2);
            println!("<<{}>>", Chat::about(&opening).more(number % 2 * 20).fold(&compactor));
        }
        return;
    }
    (settings.review_first, settings.model) = ((role == "held").then_some(9), Some("gpt-4".into()));
    let model = move |_: &ModelRequest| {
        println!("<<folding>>");
        std::io::stdin().read_line(&mut String::new()).unwrap();
        Ok(reply(&format!("The user spoke of {name} plants.")))
    };
    let json = Chat::about("Hello.").json();
    let result = Compactor::new(settings).unwrap().with_summarizer(model).prepare(&json).unwrap();
    println!("<<{:?} {}>>", result.awaiting_review, result.request);
}

/// Both have looked for a fold and found none before either records its own.
fn race(place: &Place, role: &str) -> String {
    let mut racers = ["dry", "thirsty"].map(|name| Worker::start(place, role, name));
    racers.iter_mut().for_each(|racer| assert_eq!(racer.hear().unwrap(), "folding"));
    racers.iter_mut().for_each(|racer| racer.0.stdin.take().unwrap().write_all(b"\n").unwrap());
    let [first, second] = racers.each_mut().map(|racer| racer.hear().unwrap());
    assert_eq!((&first, place.folds().len()), (&second, 1));
    first
}

fn kill_writers(place: &Place, kills: usize) {
    let mut handed_out = Vec::new();
    for round in 0..kills / 2 {
        let mut writers = ["Ash", "Elm"].map(|name| Worker::start(place, "writer", &format!("{name} {round}")));
        handed_out.extend(writers.iter_mut().map(|writer| writer.hear().expect("the store opens")));
        for writer in &mut writers {
            std::thread::sleep(Duration::from_micros(fastrand::u64(..30_000)));
            assert!(writer.0.try_wait().unwrap().is_none(), "a writer failed");
            writer.0.kill().unwrap();
            handed_out.extend(std::iter::from_fn(|| writer.hear()));
        }
    }
    let (store, folds) = (place.store(), place.folds());
    assert!(handed_out.iter().all(|id| folds.iter().any(|fold| fold.compression_id == *id)));
    for entry in &folds {
        let original = store.fold(&entry.compression_id).unwrap().original;
        let turns: Vec<serde_json::Value> = serde_json::from_str(&original).unwrap();
        assert_eq!(original, Chat::about(turns[0]["content"].as_str().unwrap()).more(20).first(entry.turns).json());
    }
    println!("{kills} kills, {} folds handed out, {} stored whole", handed_out.len(), folds.len());
}

on_both! {
    two_processes_that_fold_one_prefix_use_one_fold,
    two_processes_that_fold_one_prefix_ask_for_one_review,
    every_fold_handed_out_survives_10_kills,
    #[ignore = "long"] every_fold_handed_out_survives_200_kills,
}

fn two_processes_that_fold_one_prefix_use_one_fold(place: &Place) {
    assert!(race(place, "racer").contains("The user spoke of"));
}

fn two_processes_that_fold_one_prefix_ask_for_one_review(place: &Place) {
    assert!(race(place, "held").starts_with("Some("));
}

fn every_fold_handed_out_survives_10_kills(place: &Place) {
    kill_writers(place, 10);
}

fn every_fold_handed_out_survives_200_kills(place: &Place) {
    kill_writers(place, 200);
}
