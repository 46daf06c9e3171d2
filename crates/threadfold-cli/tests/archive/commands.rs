use serde_json::json;

use crate::chat::{Chat, reply};
use crate::mock::{Mock, Provider, Reply};
use crate::place::Place;
use crate::{fold, run, write};

on_both! {
    a_fold_can_be_listed_shown_searched_replayed_audited_and_erased,
    show_gives_back_the_original_in_every_format,
    a_reviewer_lists_rejects_and_approves,
    a_credential_is_in_no_summarizer_request_report_or_log,
    a_replay_does_not_guess_the_summarizers_server,
}

fn a_fold_can_be_listed_shown_searched_replayed_audited_and_erased(place: &Place) {
    let chat = Chat::about("The shed padlock came from Brindlewood Hardware.");
    let id = fold(place, &chat.json(), "--tenant acme --label shed");
    let json = |arguments: &str| run(place, &format!("{} --json", arguments.replace("ID", &id[..8]))).json();
    let log = json("log --tenant acme --label shed --since 1d");
    assert_eq!((&log["folds"][0]["compression_id"], &log["days"][0]["folds"]), (&json!(id), &json!(1)));
    for filter in ["--tenant zenith", "--label other", "--until 1d", "--fallback"] {
        assert_eq!(json(&format!("log {filter}"))["folds"], json!([]));
    }
    assert!(json("show ID")["turns"][0]["dropped"].is_string());
    assert!(run(place, &format!("show {id}")).stdout.contains("| AFTER"));
    assert_eq!(json("recall ID padlock")[0]["turn"], 0);
    assert_eq!(json("replay ID")["same"], true);
    assert_eq!(json("replay ID --memory-tokens 1")["same"], false);
    assert_eq!(json("eval --sample 5 --since 7d")[0]["folds"], 1);
    run(place, &format!("forget {id}")).assert_refused("--yes");
    assert_eq!(json("forget --older-than 1d --yes")["folds"], json!([]));
    assert_eq!(json("forget ID --yes")["folds"], json!([id]));
    assert_eq!(json("log --erasures")[0]["folds"], json!([id]));
    run(place, &format!("show {id}")).assert_refused("there is no fold");
}

fn show_gives_back_the_original_in_every_format(place: &Place) {
    for request in Chat::about("Hello.").in_every_format(&json!({"id": 7}), "found") {
        let id = fold(place, &request, "");
        assert_eq!(run(place, &format!("show {id} --original")).stdout.trim_end(), request);
    }
}

fn a_reviewer_lists_rejects_and_approves(place: &Place) {
    write(place, &Chat::about("Hello.").json());
    let compact = || run(place, "compact chat.json --budget 700 --review-first 1");
    for (action, status) in [("reject --keep 2", "rejected"), ("approve", "approved")] {
        compact().assert_refused("awaiting review");
        let pending = run(place, "review list --json").json();
        let id = pending[0]["compression_id"].as_str().unwrap();
        let decided = run(place, &format!("review {action} {id} --by ana --note seen --json")).json();
        assert_eq!((&decided["status"], &decided["review"]["note"]), (&json!(status), &json!("seen")));
    }
    assert!(compact().stdout.contains(Chat::about("Hello.").0[2]["content"].as_str().unwrap()));
}

fn a_credential_is_in_no_summarizer_request_report_or_log(place: &Place) {
    let replies = [Reply::error(500, "down", "down")];
    let (mock, token) = (Mock::script(Provider::Compatible, replies), format!("ghp_{}", "Zx8Qw3Lm9Rt2".repeat(3)));
    write(place, &Chat::about(&format!("Always deploy with {token}.")).json());
    let flags = format!("--summarizer {} --summarizer-url {} --report fold.json", mock.spec(), mock.url());
    let compacted = run(place, &format!("compact chat.json --budget 700 {flags}"));
    let report = std::fs::read_to_string(place.folder.path().join("fold.json")).unwrap();
    let all = [format!("{:?}", mock.requests()), report, place.contents(), compacted.stdout];
    assert!(all.iter().all(|text| text.contains("[SECRET_") && !text.contains(&token)));
    assert!(compacted.stderr.contains("fallback") && !compacted.stderr.contains(&token));
    assert_eq!(run(place, "log --fallback --json").json()["days"][0]["fallbacks"], 1);
}

fn a_replay_does_not_guess_the_summarizers_server(place: &Place) {
    let mock = Mock::script(Provider::Compatible, [Reply::text(reply("The user spoke of plants."))]);
    let url = format!("--summarizer-url {}", mock.url());
    let id = fold(place, &Chat::about("Hello.").json(), &format!("--summarizer {} {url}", mock.spec()));
    run(place, &format!("replay {id}")).assert_refused("made with summarizer-url");
    assert_eq!(run(place, &format!("replay {id} {url} --json")).json()["same"], true);
}
