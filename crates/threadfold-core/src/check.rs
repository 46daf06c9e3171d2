//! The last look before a folded request leaves: it fits, and it has no fault that its history lacked.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::assemble::Outgoing;
use crate::error::{Error, Result};
use crate::history::History;
use crate::wire::{Message, Role};

#[derive(Debug, PartialEq, Eq, Hash)]
enum Fault<'m> {
    ResultWithoutCall(&'m str),
    CallWithoutResult(&'m str),
    DoesNotOpenOnUser,
}

pub fn check(history: &History, outgoing: &Outgoing, budget: usize) -> Result<()> {
    if outgoing.tokens > budget {
        return Err(Error::Check(format!("it has {} tokens and the budget is {budget}", outgoing.tokens)));
    }
    let sent = outgoing
        .messages
        .iter()
        .map(|sent| Message::read(&sent.json).map_err(|cause| Error::Check(format!("a message {cause}"))));
    let sent: Vec<Message> = sent.collect::<Result<_>>()?;
    if sent.iter().any(|message| !message.signed.is_empty()) {
        return Err(Error::Check("it holds reasoning that was signed before the fold".into()));
    }
    let found = faults(sent.iter());
    if found.is_empty() {
        return Ok(());
    }
    let inherited = faults((0..history.len()).map(|turn| history.message(turn)));
    found
        .difference(&inherited)
        .next()
        .map_or(Ok(()), |fault| Err(Error::Check(format!("it has a new fault, {fault:?}"))))
}

fn faults<'m, 'a: 'm>(messages: impl Iterator<Item = &'m Message<'a>>) -> HashSet<Fault<'m>> {
    let mut faults = HashSet::new();
    let mut is_answered: HashMap<&str, bool> = HashMap::new();
    let mut has_opened = false;
    for message in messages.filter(|message| message.role != Role::System) {
        if !has_opened && message.role != Role::User {
            faults.insert(Fault::DoesNotOpenOnUser);
        }
        has_opened = true;
        for call in message.calls.iter().filter(|call| !call.id.is_empty()) {
            if is_answered.insert(&call.id, false) == Some(false) {
                faults.insert(Fault::CallWithoutResult(&call.id));
            }
        }
        for result in message.results.iter().filter(|result| !result.id.is_empty()) {
            match is_answered.get_mut(result.id.as_ref()) {
                Some(is_answered) => *is_answered = true,
                None => drop(faults.insert(Fault::ResultWithoutCall(&result.id))),
            }
        }
    }
    faults.extend(
        is_answered.into_iter().filter(|(_, is_answered)| !is_answered).map(|(id, _)| Fault::CallWithoutResult(id)),
    );
    faults
}
