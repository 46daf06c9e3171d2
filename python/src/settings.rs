//! Keyword arguments as `Settings`, whose own fields are the only list of them.

use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use threadfold::Settings;

use crate::encode::Json;
use crate::errors::SettingsError;

pub fn read(keywords: &Bound<PyDict>) -> PyResult<Settings> {
    static DEFAULTS: LazyLock<Value> = LazyLock::new(|| json!(Settings::default()));
    let mut stated = Map::new();
    for (keyword, value) in keywords {
        let keyword: &str = keyword.extract()?;
        let name = keyword.replace('_', "-");
        let Some(default) = DEFAULTS.get(&name) else { return Err(unknown(keywords.py(), keyword, &DEFAULTS)?) };
        let json =
            Json::new(&value, keyword).map_err(|error| SettingsError::new_err(error.value(value.py()).to_string()))?;
        let wrong = |error: serde_json::Error| {
            let number = if keyword == "pin" { "a turn's index, counted from 0" } else { "a whole number, 0 or more" };
            let cause = error.to_string().replace("expected usize", &format!("expected {number}"));
            SettingsError::new_err(format!(
                "{keyword}: {}",
                cause.replace("expected f32", "expected a number").replace("expected f64", "expected a number")
            ))
        };
        let value = match serde_json::from_str(&json.0).map_err(wrong)? {
            Value::Null => continue,
            one if default.is_array() && !one.is_array() => json!([one]),
            value => value,
        };
        // Read alone first, since serde's errors do not name the field.
        Settings::deserialize(json!({ &name: &value })).map_err(wrong)?;
        stated.insert(name, value);
    }
    Settings::deserialize(Value::Object(stated)).map_err(|error| SettingsError::new_err(error.to_string()))
}

fn unknown(py: Python, keyword: &str, defaults: &Value) -> PyResult<PyErr> {
    let names: Vec<String> =
        defaults.as_object().into_iter().flat_map(Map::keys).map(|name| name.replace('-', "_")).collect();
    Ok(PyErr::from_value(py.import("threadfold._errors")?.call_method1("unknown_setting", (keyword, names))?))
}
