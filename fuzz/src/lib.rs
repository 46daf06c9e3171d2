//! What the fuzz targets share: a mutator that keeps JSON well formed, and the check of a compaction.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;
use serde_json::value::RawValue;
use threadfold::{Compactor, Error, Options, Settings, Size};

/// Byte mutations alone would seldom get past the JSON parser. Takes JSON Lines too.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let values = serde_json::Deserializer::from_slice(&data[..size]).into_iter().collect::<Result<Vec<Value>, _>>();
    let Some(mut values) = values.ok().filter(|values| !values.is_empty() && rng.u8(..8) > 0) else {
        return fuzzer_mutate(data, size, most);
    };
    let donor = any_part(&mut values, &mut rng).clone();
    match (any_part(&mut values, &mut rng), rng.u8(..6)) {
        (part, 0) => *part = donor,
        (Value::String(text), _) => *text = mutated(text),
        (Value::Array(items), 1) if !items.is_empty() => drop(items.remove(rng.usize(..items.len()))),
        (Value::Array(items), choice) => {
            let copy = rng.choice(items.iter()).filter(|_| choice > 2).cloned();
            items.insert(rng.usize(..=items.len()), copy.unwrap_or(donor));
        }
        (Value::Object(fields), 1) => fields.retain(|_, _| rng.u8(..3) > 0),
        (Value::Object(fields), 2) => drop(fields.insert(mutated(""), donor)),
        (Value::Object(fields), _) => fields.extend(donor.as_object().cloned().unwrap_or_default()),
        (part, _) => *part = serde_json::from_str(&mutated(&part.to_string())).unwrap_or(donor),
    }
    let text = values.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    if text.len() > most {
        return fuzzer_mutate(data, size, most);
    }
    data[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

fn any_part<'v>(values: &'v mut [Value], rng: &mut Rng) -> &'v mut Value {
    let mut part = &mut values[rng.usize(..values.len())];
    loop {
        let children = part.as_array().map(Vec::len).or(part.as_object().map(|fields| fields.len())).unwrap_or(0);
        if children == 0 || rng.u8(..6) == 0 {
            return part;
        }
        part = match part {
            Value::Object(fields) => fields.values_mut().nth(rng.usize(..children)).expect("it has so many"),
            list => &mut list[rng.usize(..children)],
        };
    }
}

fn mutated(text: &str) -> String {
    let (mut bytes, most) = (text.as_bytes().to_vec(), 2 * text.len() + 64);
    bytes.resize(most, 0);
    let size = fuzzer_mutate(&mut bytes, text.len(), most);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}

/// Compacts a readable request to a share of its tokens, and panics unless the result is JSON that fits or a proper
/// refusal. Returns the result.
pub fn assert_compacts(request: &str, settings: &Settings, percent: usize, is_live: bool) -> Option<String> {
    let count = |request: &str, settings: &Settings| threadfold::count(request, settings);
    // Stated, since a fold may remove what showed the format.
    let settings = Settings { format: Some(count(request, settings).ok()?.format), ..settings.clone() };
    let budget = (count(request, &settings).expect("it was just read").total * percent / 100).max(1);
    let settings = Settings { budget: Some(Size::Tokens(budget)), ..settings };
    let compactor = Compactor::new(settings.clone()).expect("the settings are sound");
    let result = match if is_live { compactor.prepare(request) } else { compactor.compact(request) } {
        Err(Error::CannotFit { .. } | Error::Settings(_)) => return None,
        result => result.expect("a request that can be read is compacted or does not fit"),
    };
    serde_json::from_str::<&RawValue>(&result.request).expect("the result is JSON");
    let tokens = match count(&result.request, &settings) {
        // Of a request in mixed formats, the fold may leave only the other one.
        Err(error) if threadfold::is_mismatch(&error) => return None,
        count => count.expect("the result can be read").total,
    };
    let is_passed_through = result.warnings.iter().any(|warning| warning.contains("on the provider's server"));
    assert!(tokens <= budget || is_passed_through, "{tokens} tokens for a budget of {budget}: {}", result.request);
    if is_live {
        let options = Options { state: result.state.as_ref(), ..Options::default() };
        let retried = compactor.prepare_with(request, options).expect("it was just prepared");
        assert_eq!(retried.request, result.request, "a retry is sent as it was");
    }
    Some(result.request.into_owned())
}
