//! Fits a JSON Schema to what constrained decoding accepts.

use serde_json::{Map, Value};

const BOUNDS: &[&str] =
    &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems"];

/// For OpenAI: every object is closed, and all its properties are required.
pub fn strict(schema: &Value) -> Value {
    let mut schema = schema.clone();
    visit(&mut schema, &|node| {
        if let Some(Value::Object(properties)) = node.get("properties") {
            let names = properties.keys().cloned().collect();
            node.insert("required".into(), names);
            node.insert("additionalProperties".into(), false.into());
        }
    });
    schema
}

/// For Anthropic: strict, and without the bounds that it rejects.
pub fn unbounded(schema: &Value) -> Value {
    let mut schema = strict(schema);
    visit(&mut schema, &|node| {
        node.retain(|key, value| !(BOUNDS.contains(&key.as_str()) || key == "minItems" && value.as_u64() > Some(1)));
    });
    schema
}

/// Follows only keywords that hold schemas, since a property may be named like a keyword.
fn visit(schema: &mut Value, edit: &dyn Fn(&mut Map<String, Value>)) {
    let Value::Object(node) = schema else { return };
    edit(node);
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(|child| visit(child, edit)),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().for_each(|child| visit(child, edit)),
            ("items", child) => visit(child, edit),
            _ => {}
        }
    }
}
