//! Finds the mail or message that a user pastes, whose orders are not the user's rules.

use super::reading::{Reading, Sentence};
use crate::memory::Speaker;
use crate::text::Cues;

pub fn find(reading: &mut Reading) {
    for lead in 0..reading.sentences.len() {
        let Some(colon) = introducing_colon(reading, &reading.sentences[lead]) else { continue };
        let source = reading.sentences[lead].source;
        let text = reading.sources[source].as_ref();
        // People return to their own words in a last paragraph.
        let start = text.len() - text[colon..].trim_start_matches([':', '：']).trim_start().len();
        let breaks = ["\n\n", "\n\r\n"].into_iter().filter_map(|blank| text[start..].trim_end().rfind(blank));
        let end = breaks.max().map_or(text.len(), |last| start + last);
        let words = &reading.lexicon.words;
        let rest = reading.sentences.iter_mut().enumerate().skip(lead);
        for (index, sentence) in rest.take_while(|(_, sentence)| sentence.source == source) {
            if (start..end).contains(&words[sentence.words.end - 1].range().start) && !sentence.is_question {
                sentence.is_quoted = true;
                sentence.needs = Some(lead).filter(|_| index > lead);
            }
        }
    }
}

/// Where the colon is in "Here is the email I got:".
fn introducing_colon(reading: &Reading, sentence: &Sentence) -> Option<usize> {
    if !sentence.has(Cues::PASTE) || !sentence.is_said_by(Speaker::User) {
        return None;
    }
    let words = &reading.lexicon.words;
    let own = sentence.words.clone().take_while(|&word| !words[word].has(Cues::RULE));
    own.skip_while(|&word| !words[word].has(Cues::PASTE)).find_map(|word| {
        let offset = reading.gap_after(sentence.source, word, &sentence.text_words).find([':', '：'])?;
        Some(words[word].range().end + offset)
    })
}
