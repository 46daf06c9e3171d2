//! Token counts, against another tokenizer.

use serde_json::json;
use threadfold::{Format, Settings};

use crate::promises::count;
use crate::tokens;
use crate::transcript::{FORMATS, Transcript};
use crate::words::Words;

#[test]
fn plain_dialogue_is_counted_exactly_in_every_script() {
    let mut words = Words::new(1);
    let texts = [words.prose(20), words.cjk(20), words.records(5), "Привет, мир. مرحبا <|endoftext|>\r\n\t".into()];
    for (format, text) in FORMATS.into_iter().flat_map(|format| texts.iter().map(move |text| (format, text))) {
        let mut transcript = Transcript::new(format);
        transcript.exchange(text, text);
        assert_eq!(count(&transcript.json(), &Settings::default()), tokens::of_request(&transcript.request()));
    }
}

#[test]
fn a_tool_result_counts_the_same_in_every_format() {
    let listing = Words::new(2).listing(50);
    for format in FORMATS {
        let json = Transcript::new(format).say("user", "Search.").tool("grep", json!({}), &*listing).json();
        assert_eq!(
            threadfold::count(&json, &Settings::default()).unwrap().usage.tool_results,
            4 + tokens::of_text(&listing)
        );
    }
}

#[test]
fn an_image_counts_by_its_pixels_and_not_by_its_base64() {
    for format in FORMATS {
        let tokens = |side, bytes| {
            let mut transcript = Transcript::new(format);
            count(&transcript.say("user", json!([transcript.image_part(side, bytes)])).json(), &Settings::default())
        };
        assert_eq!(tokens(900, 1 << 20), tokens(900, 100));
        assert!(tokens(100, 100) < tokens(900, 100));
    }
}

#[test]
fn a_model_with_no_public_tokenizer_gets_a_stated_safety_factor() {
    let json = Transcript::new(Format::Anthropic).filler(10).json();
    let settings = Settings { model: Some("claude-haiku-5-5".into()), ..Settings::default() };
    let (claude, plain) = (threadfold::count(&json, &settings).unwrap(), count(&json, &Settings::default()));
    assert!(claude.safety_factor >= 1.5);
    assert!((claude.total as f64 / plain as f64 - claude.safety_factor).abs() < 0.1);
}

#[test]
fn the_same_json_in_two_fields_is_remembered_as_each() {
    let tools = json!([{"type": "function", "name": "search", "parameters": {"type": "object"}}]);
    let request = json!({"instructions": tools, "tools": tools, "response_format": tools, "input": "Hi"}).to_string();
    let settings = Settings::with_budget(1000);
    let compactor = threadfold::Compactor::new(settings.clone()).unwrap();
    assert_eq!(compactor.prepare(&request).unwrap().tokens_after, count(&request, &settings));
}
