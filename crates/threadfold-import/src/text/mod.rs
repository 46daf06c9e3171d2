//! Plain text and Markdown, where a label starts each turn.

mod cast;
mod doubts;
mod header;
mod label;
mod table;

use std::sync::LazyLock;

use regex::Regex;
use threadfold_core::{Error, Result, Role, json};

use crate::transcript::Transcript;
use crate::{Chat, Options, fence, records, speakers};
use cast::Cast;
use label::{Label, Style};

/// A chat saved from a terminal has these around its labels.
static COLOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("it is a valid pattern"));

struct Line<'a> {
    text: &'a str,
    label: Option<Label<'a>>,
}

pub fn is_speaker_heading(line: &str) -> bool {
    let is_speaker = |label: Label| label.style == Style::Heading && speakers::clear(label.name, &[]).is_some();
    line.trim_start().starts_with('#') && label::find(line).is_some_and(is_speaker)
}

pub fn read(file: &str, options: &Options) -> Result<Chat<'static>> {
    let file = file.replace("\r\n", "\n").replace('\r', "\n");
    let file = &*COLOURS.replace_all(&file, "");
    if table::is_csv(file) {
        return Err(Error::at(file, file, table::ADVICE));
    }
    let labels = || lines(file, options).map_while(Result::ok).filter_map(|line| line.label);
    let header = header::end(labels(), options).map_or(0, |name| json::span(file, name).start);
    let is_past_header = |label: &Label| {
        json::span(file, label.name).start >= header
            || speakers::clear(label.name, &options.speakers) == Some(Role::System)
    };
    let mut cast = Cast::find(labels().filter(is_past_header), file, options)?;
    let mut transcript = Transcript::new(file, options);
    let (mut speaker, mut said) = (None, String::new());
    for line in lines(file, options) {
        let line = line?;
        let label = line.label.filter(is_past_header);
        let turn = label.as_ref().map(|label| cast.role(label, speaker)).transpose()?.flatten();
        if let Some((role, label)) = turn.zip(label) {
            end_turn(speaker.replace(role), &std::mem::take(&mut said), &mut transcript);
            transcript.start(role, label.time)?;
            let aside = label.aside.or(cast.is_newcomer(label.name).then_some(label.name));
            said.extend(aside.map(|aside| format!("({aside}) ")));
            said.extend([label.text, "\n"]);
        } else {
            said.extend([line.text.trim_end(), "\n"]);
        }
    }
    if speaker.is_none() {
        return Err(no_speaker(file));
    }
    end_turn(speaker, &said, &mut transcript);
    cast.doubts.end_turn(speaker, None)?;
    transcript.notes.extend(cast.doubts.note());
    transcript.finish("labelled text")
}

/// The file's lines. A line in a code fence has no label.
fn lines<'a>(file: &'a str, options: &'a Options) -> impl Iterator<Item = Result<Line<'a>>> {
    // The open fence, and whether it has hidden a label.
    let mut open: Option<(&str, bool)> = None;
    let unclosed = move |fence| {
        Err(Error::at(file, fence, "this code fence is never closed, so the speakers after it are unclear; close it"))
    };
    file.split('\n').map(Some).chain([None]).filter_map(move |text| {
        let Some(text) = text else { return open.filter(|open| open.1).map(|(fence, _)| unclosed(fence)) };
        let label = label::find(text);
        let is_speaker = label.as_ref().is_some_and(|label| {
            label.style != Style::Alone && speakers::clear(label.name, &options.speakers).is_some()
        });
        let Some((opener, has_hidden)) = open else {
            open = fence::split(label.as_ref().map_or(text, |label| label.text)).map(|(fence, _)| (fence, false));
            return Some(Ok(Line { text, label }));
        };
        let spoken = label.filter(|_| is_speaker).map(|label| label.text);
        open = match fence::split(spoken.unwrap_or(text)).filter(|(fence, _)| fence.starts_with(opener)) {
            Some((_, "")) if !is_speaker => None,
            // A reply was cut off in its code, and a later one opens code again.
            Some(_) if has_hidden || is_speaker => return Some(unclosed(opener)),
            // People often close a fence at the end of the last line of code.
            None if text.trim_end().ends_with(opener) && !text.trim_end().trim_end_matches('`').contains('`') => None,
            _ => Some((opener, has_hidden || is_speaker)),
        };
        Some(Ok(Line { text, label: None }))
    })
}

fn end_turn(speaker: Option<Role>, said: &str, transcript: &mut Transcript) {
    let is_rule = |line: &str| line.len() >= 3 && line.chars().all(|c| "-=*_".contains(c));
    if speaker.is_some() {
        let said = said.trim_start_matches('\n').trim_end();
        let said = said.rsplit_once('\n').filter(|(_, last)| is_rule(last)).map_or(said, |(said, _)| said.trim_end());
        return transcript.text(said);
    }
    let heading: Vec<&str> = said.lines().filter(|line| !line.is_empty() && !is_rule(line)).collect();
    transcript.title = heading.first().map(|title| title.trim_matches(['#', '*', ' ']).to_owned());
    transcript.leave_out("lines above the first speaker", heading.len());
}

fn no_speaker(file: &str) -> Error {
    match file.lines().find(|line| records::is_json(line) || line.trim() == "[") {
        Some(json) => Error::at(file, json, "JSON starts here; remove the text above it"),
        None => {
            Error::at(file, file, "not valid JSON, and no line starts with a speaker such as \"User:\" or \"Agent:\"")
        }
    }
}
