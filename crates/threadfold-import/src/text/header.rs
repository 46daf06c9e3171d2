//! The lines above a timed chat that name who took part, such as `Agent: Sam Lee`.

use threadfold_core::Role;

use super::label::Label;
use crate::{Options, speakers};

/// The name of the first timed speaker, if a header comes before it.
pub fn end<'a>(labels: impl Iterator<Item = Label<'a>>, options: &Options) -> Option<&'a str> {
    let is_side =
        |label: &Label| matches!(speakers::any(label.name, &options.speakers), Some(Role::User | Role::Assistant));
    let mut labels = labels.filter(|label| label.time.is_some() || is_side(label)).peekable();
    let fields = std::iter::from_fn(|| labels.next_if(|label| label.time.is_none() && label.has_value())).count();
    let first = labels.next().filter(|first| fields > 0 && first.time.is_some())?;
    labels.all(|label| label.time.is_some() || label.style != first.style).then_some(first.name)
}
