//! Writes Python values as JSON, in one pass and into one buffer.

use std::fmt::Write;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use threadfold::{Error, MAX_BYTES, MAX_DEPTH};

use crate::errors::{InputError, to_python};

/// A message stands two levels down in a request, and may then nest as deep as the engine allows.
const MOST_LEVELS: usize = MAX_DEPTH + 2;
/// How much of the way to a bad value an error shows.
const MOST_STEPS: usize = 6;

/// A value as it was when this was made, so that later edits cannot race with the engine.
#[pyclass(frozen)]
pub struct Json(pub String);

#[pymethods]
impl Json {
    #[new]
    pub fn new(value: &Bound<PyAny>, name: &str) -> PyResult<Self> {
        let mut json = String::new();
        match write_value(&mut json, value, 0) {
            Ok(()) => Ok(Self(json)),
            Err(Fault::Raised(error)) => Err(error),
            Err(Fault::Unfit { cause, steps }) => {
                let place: String = steps.into_iter().rev().take(MOST_STEPS).collect();
                Err(InputError::new_err(format!("{name}{place} {cause}")))
            }
        }
    }
}

enum Fault {
    Raised(PyErr),
    /// `steps` lead from the value out to the root.
    Unfit {
        cause: String,
        steps: Vec<String>,
    },
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

impl Fault {
    fn unfit(cause: String) -> Self {
        Self::Unfit { cause, steps: Vec::new() }
    }

    fn under(mut self, step: impl std::fmt::Debug) -> Self {
        if let Self::Unfit { steps, .. } = &mut self {
            steps.push(format!("[{step:?}]"));
        }
        self
    }
}

fn write_value(json: &mut String, value: &Bound<PyAny>, level: usize) -> Result<(), Fault> {
    if json.len() > MAX_BYTES {
        return Err(to_python(Error::too_many_bytes(MAX_BYTES)).into());
    }
    if let Ok(text) = value.cast::<PyString>() {
        Ok(write_string(json, text)?)
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        write_dict(json, dict, deeper(level)?)
    } else if let Ok(list) = value.cast::<PyList>() {
        write_list(json, list, deeper(level)?)
    } else if write_scalar(json, value)? {
        Ok(())
    } else {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let plain = PLAIN.import(value.py(), "threadfold._plain", "plain")?.call1((value,))?;
        if plain.is(value) {
            return Err(Fault::unfit(format!("is of type {}, which has no JSON form", value.get_type().name()?)));
        }
        // An object that turns into another could go on for ever.
        let is_container = plain.is_exact_instance_of::<PyDict>() || plain.is_instance_of::<PyList>();
        write_value(json, &plain, if is_container { level } else { deeper(level)? })
    }
}

fn deeper(level: usize) -> Result<usize, Fault> {
    let too_deep = || Fault::unfit(format!("contains itself, or nests more than {MAX_DEPTH} levels deep"));
    (level < MOST_LEVELS).then_some(level + 1).ok_or_else(too_deep)
}

fn write_dict(json: &mut String, dict: &Bound<PyDict>, level: usize) -> Result<(), Fault> {
    json.push('{');
    for (index, (key, value)) in dict.iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        if let Ok(text) = key.cast::<PyString>() {
            write_string(json, text)?;
        } else {
            json.push('"');
            if !write_scalar(json, &key)? {
                return Err(Fault::unfit(format!("has a key of type {}, not a string", key.get_type().name()?)));
            }
            json.push('"');
        }
        json.push(':');
        write_value(json, &value, level).map_err(|fault| fault.under(&key))?;
    }
    json.push('}');
    Ok(())
}

fn write_list(json: &mut String, list: &Bound<PyList>, level: usize) -> Result<(), Fault> {
    json.push('[');
    for (index, value) in list.iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        write_value(json, &value, level).map_err(|fault| fault.under(index))?;
    }
    json.push(']');
    Ok(())
}

/// False if the value is not null, a truth value or a number.
fn write_scalar(json: &mut String, value: &Bound<PyAny>) -> Result<bool, Fault> {
    let written = if value.is_none() {
        json.write_str("null")
    } else if let Ok(flag) = value.cast::<PyBool>() {
        write!(json, "{}", flag.is_true())
    } else if value.is_instance_of::<PyInt>() {
        match value.extract::<i64>() {
            Ok(number) => write!(json, "{number}"),
            Err(_) => write!(json, "{}", value.py().get_type::<PyInt>().call1((value,))?.str()?),
        }
    } else if let Ok(number) = value.cast::<PyFloat>() {
        let not_finite = || Fault::unfit(format!("is {number}, which JSON has no number for"));
        write!(json, "{}", serde_json::Number::from_f64(number.value()).ok_or_else(not_finite)?)
    } else {
        return Ok(false);
    };
    Ok(written.is_ok())
}

fn write_string(json: &mut String, text: &Bound<PyString>) -> PyResult<()> {
    let Ok(mut rest) = text.to_str() else {
        // Half of a surrogate pair has no UTF-8, but it has an escape.
        json.push_str(text.py().import("json")?.call_method1("dumps", (text,))?.extract()?);
        return Ok(());
    };
    json.push('"');
    while let Some(at) = first_to_escape(rest.as_bytes()) {
        json.push_str(&rest[..at]);
        match rest.as_bytes()[at] {
            b'"' => json.push_str("\\\""),
            b'\\' => json.push_str("\\\\"),
            b'\n' => json.push_str("\\n"),
            b'\r' => json.push_str("\\r"),
            b'\t' => json.push_str("\\t"),
            0x08 => json.push_str("\\b"),
            0x0c => json.push_str("\\f"),
            control => json.push_str(&format!("\\u{control:04x}")),
        }
        rest = &rest[at + 1..];
    }
    json.push_str(rest);
    json.push('"');
    Ok(())
}

/// Tests eight bytes at a time, since every call scans the whole history.
fn first_to_escape(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of the first byte under `limit`, and of none before it.
    let under = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| under(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    let mut padded = [b' '; 8];
    padded[..tail.len()].copy_from_slice(tail);
    words.iter().chain([&padded]).enumerate().find_map(|(index, &word)| {
        let word = u64::from_le_bytes(word);
        let found = under(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        (found != 0).then(|| 8 * index + found.trailing_zeros() as usize / 8)
    })
}
