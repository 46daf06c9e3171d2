//! Turns a text's token vectors into one, as the model's sentence-transformers modules say.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Error;
use crate::source::{Source, read_json};

pub(crate) struct Pooling {
    mode: Mode,
    normalize: bool,
}

enum Mode {
    First,
    Max,
    Mean,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    r#type: String,
}

impl Pooling {
    pub fn read(source: &Source) -> Result<Self, Error> {
        // What sentence-transformers does with a plain encoder.
        let mut pooling = Self { mode: Mode::Mean, normalize: false };
        let Some(path) = source.find("modules.json")? else { return Ok(pooling) };
        for module in read_json::<Vec<Module>>(&path)? {
            match module.r#type.rsplit('.').next() {
                Some("Transformer") => {}
                Some("Pooling") => {
                    pooling.mode = Mode::new(&read_json(&source.require(&format!("{}/config.json", module.path))?)?)?;
                }
                Some("Normalize") => pooling.normalize = true,
                _ => return Err(Error::unsupported(format!("needs the unsupported module {}", module.r#type))),
            }
        }
        Ok(pooling)
    }

    pub fn apply(&self, tokens: &[f32], width: usize) -> Vec<f32> {
        let (first, rest) = tokens.split_at(width);
        let mut vector = first.to_vec();
        let rest = rest.chunks_exact(width);
        match self.mode {
            Mode::First => {}
            Mode::Max => rest.for_each(|row| vector.iter_mut().zip(row).for_each(|(x, y)| *x = x.max(*y))),
            Mode::Mean => {
                rest.for_each(|row| vector.iter_mut().zip(row).for_each(|(x, y)| *x += y));
                vector.iter_mut().for_each(|x| *x /= (tokens.len() / width) as f32);
            }
        }
        if self.normalize {
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
            vector.iter_mut().for_each(|x| *x /= length);
        }
        vector
    }
}

impl Mode {
    fn new(config: &Map<String, Value>) -> Result<Self, Error> {
        // The mode is either named or given as one flag for each.
        let modes: Vec<&str> = match config.get("pooling_mode").and_then(Value::as_str) {
            Some(mode) => vec![mode],
            None => config
                .iter()
                .filter(|(_, on)| **on == true)
                .filter_map(|(k, _)| k.strip_prefix("pooling_mode_"))
                .collect(),
        };
        match modes[..] {
            ["cls" | "cls_token"] => Ok(Self::First),
            ["max" | "max_tokens"] => Ok(Self::Max),
            ["mean" | "mean_tokens"] => Ok(Self::Mean),
            _ => Err(Error::unsupported(format!("pools by {modes:?}, not by one of mean, cls and max"))),
        }
    }
}
