//! One pass over the text, which hands each keyword to the detector that knows it.

use std::sync::LazyLock;

use crate::{Found, assignment, merged, pem, prefilter::Prefilter, tokens::RULES, url};

#[derive(Clone, Copy)]
enum Lead {
    Token(usize),
    Name,
    Url,
    Pem,
}

static LEADS: LazyLock<Prefilter<Lead>> = LazyLock::new(|| {
    let tokens = RULES.iter().enumerate().flat_map(|(i, r)| r.prefixes.split(' ').map(move |p| (p, Lead::Token(i))));
    let names = assignment::KEYWORDS.split_ascii_whitespace().map(|word| (word, Lead::Name));
    Prefilter::new(tokens.chain(names).chain([("://", Lead::Url), ("-----BEGIN", Lead::Pem)]))
});

/// The API keys, tokens, private keys and passwords in `text`, in time linear in its length.
pub fn credentials(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    let mut keep = |range| found.push(Found { range, kind: "SECRET" });
    // How far each token rule has looked, and where the last named value ended.
    let (mut searched, mut named) = (Vec::new(), 0);
    LEADS.scan(text, |start, end, lead| match lead {
        Lead::Token(rule) => {
            searched.resize(RULES.len(), 0);
            if start >= searched[rule] {
                searched[rule] = RULES[rule].search(text, start, &mut keep);
            }
        }
        Lead::Name if start < named => {}
        Lead::Name => {
            if let Some(range) = assignment::secret(text, start..end) {
                named = range.end;
                keep(range);
            }
        }
        Lead::Url => url::password(text, end).into_iter().for_each(&mut keep),
        Lead::Pem => pem::block(text, start..end).into_iter().for_each(&mut keep),
    });
    merged(found)
}
