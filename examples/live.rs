//! Replays a chat through a compactor, as an application would before each model call.
//!
//!     cargo run -p threadfold --example live

use serde_json::Value;
use threadfold::{Compactor, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let history: Vec<Value> = serde_json::from_str(include_str!("support.json"))?;
    let compactor = Compactor::new(Settings::with_budget(400))?;
    for turn in (0..history.len()).filter(|&turn| history[turn]["role"] == "user") {
        let request = serde_json::to_string(&history[..=turn])?;
        let result = compactor.prepare(&request)?;
        // `result.request` is what goes to the model.
        println!("turn {turn}: {} -> {} tokens", result.tokens_before, result.tokens_after);
        if let Some(report) = result.report {
            println!("{}", report.compressed_summary);
        }
    }
    Ok(())
}
