use serde::Deserialize;
use threadfold_topics::{DEFAULT_MODEL, Embedder};

/// Written by `reference.py`.
#[derive(Deserialize)]
struct Reference {
    text: String,
    thousandths: Vec<f32>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

/// Downloads the default model unless it is cached.
#[test]
fn agrees_with_sentence_transformers() {
    let references: Vec<Reference> =
        include_str!("reference.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    // Twice over, since equal texts are embedded once.
    let texts: Vec<_> = references.iter().chain(&references).map(|reference| reference.text.clone()).collect();
    let embedder = Embedder::load(DEFAULT_MODEL).unwrap();
    let vectors = embedder.embed(&texts).unwrap();
    assert_eq!(vectors.len(), texts.len());
    for (vector, Reference { text, thousandths }) in vectors.iter().zip(references.iter().cycle()) {
        assert!((dot(vector, vector) - 1.0).abs() < 1e-4, "not normalised: {text}");
        let cosine = dot(vector, thousandths) / dot(thousandths, thousandths).sqrt();
        assert!(cosine > 0.9999, "cosine {cosine}: {text}");
    }
    assert!(embedder.embed(&[]).unwrap().is_empty());
}

#[test]
fn says_why_a_model_cannot_be_used() {
    let refusal = |name: &str| Embedder::load(name).err().unwrap().to_string();
    let folder = tempfile::tempdir().unwrap();
    let (name, config) = (folder.path().to_str().unwrap(), folder.path().join("config.json"));
    assert!(refusal(&format!("{name}/missing")).contains("neither a folder nor"));
    assert!(refusal(name).contains("has no config.json"));
    std::fs::write(&config, "{").unwrap();
    assert!(refusal(name).contains("cannot read"));
    std::fs::write(&config, r#"{"model_type": "mpnet"}"#).unwrap();
    assert!(refusal(name).contains("architecture `mpnet`"));
}

#[test]
fn can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<Embedder>();
}
