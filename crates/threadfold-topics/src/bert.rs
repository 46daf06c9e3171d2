//! The BERT encoder, on rten's kernels.
//!
//! rten's graph runner needs an ONNX export, which many sentence models lack. Its kernels alone read the
//! safetensors weights, compile far sooner, and let texts lie end to end with no padding.

use std::path::Path;

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{ApproxGelu, Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde_json::Value;

use crate::Error;
use crate::source::read_json;

const SHAPES: &str = "shapes were checked on loading";

#[derive(Deserialize)]
pub(crate) struct Config {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    pub vocab_size: usize,
    hidden_act: String,
    intermediate_size: usize,
    layer_norm_eps: Option<f32>,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    position_embedding_type: Option<String>,
    type_vocab_size: usize,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, Error> {
        // Other architectures have other fields, so the type is checked before they are missed.
        let json: Value = read_json(path)?;
        let kind = json["model_type"].as_str().unwrap_or("unknown");
        if kind != "bert" {
            return Err(Error::unsupported(format!("has the architecture `{kind}`, and only `bert` is supported")));
        }
        let config: Self = serde_json::from_value(json).map_err(|e| Error::unreadable(path, e))?;
        if !matches!(config.hidden_act.as_str(), "gelu" | "gelu_new" | "gelu_pytorch_tanh") {
            return Err(Error::unsupported(format!("uses the unsupported activation `{}`", config.hidden_act)));
        }
        if let Some(kind) = config.position_embedding_type.as_deref().filter(|&kind| kind != "absolute") {
            return Err(Error::unsupported(format!("uses unsupported `{kind}` positions")));
        }
        if [config.hidden_size, config.intermediate_size, config.type_vocab_size].contains(&0)
            || !config.hidden_size.is_multiple_of(config.num_attention_heads)
        {
            return Err(Error::unreadable(path, "its sizes do not fit together"));
        }
        Ok(config)
    }
}

pub(crate) struct Bert {
    pub config: Config,
    words: Vec<f32>,
    positions: Vec<f32>,
    segments: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    mix_norm: Norm,
    up: Linear,
    down: Linear,
    down_norm: Norm,
}

impl Bert {
    pub fn load(config: Config, path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(|e| Error::unreadable(path, e))?;
        let tensors = SafeTensors::deserialize(&bytes).map_err(|e| Error::unreadable(path, e))?;
        let weights = Weights { tensors, config: &config };
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let layer = |i| {
            let linear = |name, inputs, outputs| weights.linear(&format!("encoder.layer.{i}.{name}"), inputs, outputs);
            let norm = |name| weights.norm(&format!("encoder.layer.{i}.{name}.LayerNorm"));
            Ok(Layer {
                query: linear("attention.self.query", width, width)?,
                key: linear("attention.self.key", width, width)?,
                value: linear("attention.self.value", width, width)?,
                mix: linear("attention.output.dense", width, width)?,
                mix_norm: norm("attention.output")?,
                up: linear("intermediate.dense", width, inner)?,
                down: linear("output.dense", inner, width)?,
                down_norm: norm("output")?,
            })
        };
        let table = |name, rows| weights.get(&format!("embeddings.{name}_embeddings.weight"), &[rows, width]);
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            segments: table("token_type", config.type_vocab_size)?,
            norm: weights.norm("embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers).into_par_iter().map(layer).collect::<Result<_, Error>>()?,
            config,
        })
    }

    /// One row of `hidden_size` for each token, text after text.
    pub fn encode(&self, texts: &[Vec<u32>]) -> Vec<f32> {
        let width = self.config.hidden_size;
        let mut state = Vec::with_capacity(texts.iter().map(Vec::len).sum::<usize>() * width);
        for text in texts {
            for (&id, position) in text.iter().zip(self.positions.chunks_exact(width)) {
                let word = &self.words[id as usize * width..][..width];
                state.extend(word.iter().zip(position).zip(&self.segments).map(|((w, p), s)| w + p + s));
            }
        }
        self.norm.apply(&mut state);

        let gemm = GemmExecutor::new();
        let [mut query, mut key, mut value, mut update] = std::array::from_fn(|_| vec![0.0; state.len()]);
        let mut inner = vec![0.0; state.len() / width * self.config.intermediate_size];
        for layer in &self.layers {
            layer.query.apply(&gemm, &state, &mut query);
            layer.key.apply(&gemm, &state, &mut key);
            layer.value.apply(&gemm, &state, &mut value);
            let mut start = 0;
            for text in texts {
                let rows = start..start + text.len() * width;
                start = rows.end;
                self.attend(&gemm, &mut query[rows.clone()], &key[rows.clone()], &value[rows]);
            }
            layer.mix.apply(&gemm, &query, &mut update);
            layer.mix_norm.add_and_apply(&mut state, &update);

            layer.up.apply(&gemm, &state, &mut inner);
            if self.config.hidden_act == "gelu" {
                Gelu {}.map_mut(&mut inner);
            } else {
                ApproxGelu {}.map_mut(&mut inner);
            }
            layer.down.apply(&gemm, &inner, &mut update);
            layer.down_norm.add_and_apply(&mut state, &update);
        }
        state
    }

    /// Self-attention within one text. Each head's result replaces its queries, which are spent by then.
    fn attend(&self, gemm: &GemmExecutor, query: &mut [f32], key: &[f32], value: &[f32]) {
        let width = self.config.hidden_size;
        let (tokens, size) = (query.len() / width, width / self.config.num_attention_heads);
        let mut scores = vec![0.0; tokens * tokens];
        let mut result = vec![0.0; tokens * size];
        let multiply = |out: &mut [f32], a: Matrix<f32>, b: Matrix<f32>, alpha| {
            let options = GemmOptions { alpha, ..Default::default() };
            gemm.gemm(out, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options).expect(SHAPES);
        };
        for head in (0..width).step_by(size) {
            let queries = matrix(&query[head..], [tokens, size], [width, 1]);
            let keys = matrix(&key[head..], [size, tokens], [1, width]);
            multiply(&mut scores, queries, keys, (size as f32).sqrt().recip());
            for row in scores.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let values = matrix(&value[head..], [tokens, size], [width, 1]);
            multiply(&mut result, matrix(&scores, [tokens, tokens], [tokens, 1]), values, 1.0);
            for (row, part) in query.chunks_exact_mut(width).zip(result.chunks_exact(size)) {
                row[head..head + size].copy_from_slice(part);
            }
        }
    }
}

fn matrix(data: &[f32], shape: [usize; 2], strides: [usize; 2]) -> Matrix<'_, f32> {
    Matrix::from_slice_with_strides(shape, data, strides).expect(SHAPES)
}

struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    fn apply(&self, gemm: &GemmExecutor, input: &[f32], output: &mut [f32]) {
        let input = matrix(input, [input.len() / self.inputs, self.inputs], [self.inputs, 1]);
        let options = GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..Default::default() };
        gemm.gemm(output, GemmInputA::Unpacked(input), GemmInputB::Packed(&self.weight), options).expect(SHAPES);
    }
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply(&self, state: &mut [f32]) {
        let width = self.scale.len();
        for row in state.chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }

    fn add_and_apply(&self, state: &mut [f32], update: &[f32]) {
        state.iter_mut().zip(update).for_each(|(x, y)| *x += y);
        self.apply(state);
    }
}

struct Weights<'a> {
    tensors: SafeTensors<'a>,
    config: &'a Config,
}

impl Weights<'_> {
    fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
        // Checkpoints saved with a task head have a prefix, and the oldest have other names for the norms.
        let old = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta");
        let tensor = [name, &format!("bert.{name}"), &old, &format!("bert.{old}")]
            .into_iter()
            .find_map(|name| self.tensors.tensor(name).ok())
            .filter(|tensor| tensor.shape() == shape)
            .ok_or_else(|| Error::unsupported(format!("has no weight `{name}` of shape {shape:?}")))?;
        let halves = || tensor.data().as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes));
        match tensor.dtype() {
            Dtype::F32 => Ok(tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()),
            Dtype::F16 => Ok(halves().map(|bits| rten_simd::f16::from_bits(bits).to_f32()).collect()),
            Dtype::BF16 => Ok(halves().map(|bits| f32::from_bits(u32::from(bits) << 16)).collect()),
            other => Err(Error::unsupported(format!("has weights of the unsupported type {other:?}"))),
        }
    }

    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear, Error> {
        let weight = self.get(&format!("{name}.weight"), &[outputs, inputs])?;
        let weight = GemmExecutor::<f32>::new().prepack_b(matrix(&weight, [inputs, outputs], [1, inputs]));
        Ok(Linear { weight, bias: self.get(&format!("{name}.bias"), &[outputs])?, inputs })
    }

    fn norm(&self, name: &str) -> Result<Norm, Error> {
        let get = |part| self.get(&format!("{name}.{part}"), &[self.config.hidden_size]);
        Ok(Norm { scale: get("weight")?, bias: get("bias")?, epsilon: self.config.layer_norm_eps.unwrap_or(1e-12) })
    }
}
