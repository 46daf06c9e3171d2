//! Tool schemas as the model reads them.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::Value;

/// OpenAI shows functions to the model as a TypeScript-like namespace.
pub fn as_namespace(tools: &[Value]) -> String {
    let mut out = String::from("# Tools\n\n## functions\n\nnamespace functions {\n\n");
    for tool in tools {
        let function = tool.get("function").unwrap_or(tool);
        match (function["name"].as_str(), function.get("parameters")) {
            (Some(name), Some(parameters)) => {
                write_comment(&mut out, function);
                let _ = writeln!(out, "type {name} = (_: {}) => any;\n", type_of(parameters));
            }
            _ => out += &function.to_string(),
        }
    }
    out + "} // namespace functions"
}

fn write_comment(out: &mut String, schema: &Value) {
    if let Some(description) = schema["description"].as_str() {
        let _ = writeln!(out, "// {description}");
    }
}

fn type_of(schema: &Value) -> String {
    let Some(keywords) = schema.as_object() else { return "any".into() };
    let mut out = if let Some(options) = schema["enum"].as_array() {
        options.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ")
    } else if let Some(properties) = schema["properties"].as_object() {
        let required: HashSet<&str> =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let mut fields = String::from("{\n");
        for (name, property) in properties {
            write_comment(&mut fields, property);
            let optional = if required.contains(name.as_str()) { "" } else { "?" };
            let _ = writeln!(fields, "{name}{optional}: {},", type_of(property));
        }
        fields + "}"
    } else if let Some(items) = schema.get("items") {
        type_of(items) + "[]"
    } else {
        schema["type"].as_str().unwrap_or("any").to_owned()
    };
    // How other keywords are shown is not published, so they count in full.
    const SHOWN: [&str; 7] = ["type", "description", "enum", "properties", "required", "items", "additionalProperties"];
    for (keyword, value) in keywords.iter().filter(|(keyword, _)| !SHOWN.contains(&keyword.as_str())) {
        let _ = write!(out, " {keyword}: {value}");
    }
    out
}
