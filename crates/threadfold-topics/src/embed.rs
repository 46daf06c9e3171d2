use std::collections::HashMap;

use rayon::prelude::*;
use serde::Deserialize;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use crate::Error;
use crate::bert::{Bert, Config};
use crate::pooling::Pooling;
use crate::source::{Source, read_json};

/// Enough rows to repay a pass over the weights, and few enough to stay in a core's cache.
const BATCH_TOKENS: usize = 256;

/// A loaded sentence model.
pub struct Embedder {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    lowercase: bool,
    bert: Bert,
    pooling: Pooling,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Deserialize)]
struct TokenizerConfig {
    // A float, since "no limit" is written as 10^30.
    model_max_length: Option<f64>,
}

impl Embedder {
    /// Loads a BERT sentence model from a folder, or by its Hugging Face name.
    ///
    /// A named model is downloaded once into the standard cache, and needs no network after that.
    pub fn load(name_or_folder: &str) -> Result<Self, Error> {
        let source = Source::open(name_or_folder)?;
        // The small files come first, so that an unsupported model is refused before its weights are fetched.
        let config = Config::read(&source.require("config.json")?)?;
        let pooling = Pooling::read(&source)?;
        let sentence: SentenceConfig =
            source.find("sentence_bert_config.json")?.map(|path| read_json(&path)).transpose()?.unwrap_or_default();
        let mut limit = sentence.max_seq_length;
        if limit.is_none()
            && let Some(path) = source.find("tokenizer_config.json")?
        {
            limit = read_json::<TokenizerConfig>(&path)?.model_max_length.map(|length| length as usize);
        }
        let limit = limit.unwrap_or(usize::MAX).min(config.max_position_embeddings);

        let (vocabulary, weights) = (source.require("tokenizer.json")?, source.require("model.safetensors")?);
        let (tokenizer, bert) = rayon::join(|| tokenizers::from_file(&vocabulary), || Bert::load(config, &weights));
        Ok(Self {
            tokenizer: tokenizer.map_err(|e| Error::unreadable(&vocabulary, e))?,
            options: EncodeOptions::default().without_padding().with_truncation(TruncationParams::new(limit)),
            lowercase: sentence.do_lower_case,
            bert: bert?,
            pooling,
        })
    }

    /// One vector for each text, in order. A text is read only up to the model's `max_seq_length` tokens.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Error> {
        let mut distinct = Vec::new();
        let mut seen = HashMap::new();
        let mut slot_of = |text| {
            *seen.entry(text).or_insert_with(|| {
                distinct.push(text);
                distinct.len() - 1
            })
        };
        let slots: Vec<usize> = texts.iter().map(|text| slot_of(text.trim())).collect();
        let tokens: Vec<_> = distinct.par_iter().map(|text| self.tokenize(text)).collect::<Result<_, _>>()?;

        // Nothing is padded, so sorting by length would gain nothing.
        let mut filled = 0;
        let batches = tokens.chunk_by(|last, _| {
            filled = if filled + last.len() < BATCH_TOKENS { filled + last.len() } else { 0 };
            filled > 0
        });
        let batches: Vec<_> = batches.collect();
        let vectors: Vec<_> = batches.par_iter().flat_map_iter(|batch| self.embed_batch(batch)).collect();
        Ok(slots.into_iter().map(|slot| vectors[slot].clone()).collect())
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>, Error> {
        let text = if self.lowercase { &text.to_lowercase() } else { text };
        let encodings = self.tokenizer.encode(text, &self.options).wait();
        let encodings = encodings.map_err(|e| Error::unsupported(format!("cannot tokenize a text ({e})")))?;
        let ids = encodings.first().map_or(&[][..], |encoding| encoding.ids());
        let config = &self.bert.config;
        if !(1..=config.max_position_embeddings).contains(&ids.len())
            || ids.iter().any(|&id| id as usize >= config.vocab_size)
        {
            return Err(Error::unsupported("has a tokenizer that does not match its weights"));
        }
        Ok(ids.to_vec())
    }

    fn embed_batch(&self, texts: &[Vec<u32>]) -> Vec<Vec<f32>> {
        let width = self.bert.config.hidden_size;
        let state = self.bert.encode(texts);
        let mut start = 0;
        let pool = |text: &Vec<u32>| {
            let tokens = &state[start..][..text.len() * width];
            start += tokens.len();
            self.pooling.apply(tokens, width)
        };
        texts.iter().map(pool).collect()
    }
}
