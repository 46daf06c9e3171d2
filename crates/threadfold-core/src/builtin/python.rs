//! Reads what Python prints for a dict or a list, since some frameworks send that as a tool's result.

/// The same value spelled as JSON. It is only valid JSON if the text was made of plain values.
pub fn as_json(text: &str) -> String {
    let (mut json, mut rest) = (String::with_capacity(text.len()), text);
    loop {
        let (bare, quoted) = rest.split_at(rest.find(['\'', '"']).unwrap_or(rest.len()));
        json += &bare.replace("True", "true").replace("False", "false").replace("None", "null");
        let mut chars = quoted.chars();
        let Some(quote) = chars.next() else { return json };
        json.push('"');
        while let Some(c) = chars.next().filter(|&c| c != quote) {
            match (c, (c == '\\').then(|| chars.next()).flatten()) {
                ('"', _) => json += "\\\"",
                (_, Some('\'')) => json.push('\''),
                (_, Some('x')) => json += "\\u00",
                (_, escaped) => json.extend(std::iter::once(c).chain(escaped)),
            }
        }
        json.push('"');
        rest = chars.as_str();
    }
}

#[test]
fn quotes_escapes_and_constants_become_json() {
    let printed = r#"{'ok': False, 'a': [None, "it's", 'True "x" \'y\'\n\xa0']}"#;
    let expected = serde_json::json!({"ok": false, "a": [null, "it's", "True \"x\" 'y'\n\u{a0}"]});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&as_json(printed)).unwrap(), expected);
}
