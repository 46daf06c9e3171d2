//! Recall for agents: two tools that search a conversation and read its turns, a page at a time.
//!
//! Give the model [`tools`], and answer its calls with [`Compactor::recall`]. The answer is text for the model, of
//! 2,000 tokens at most and less under a small budget. An [`Error::NotFound`] is the model's own mistake, in words
//! that tell it how to call again.
//!
//! ```
//! use threadfold::{Compactor, Options, Settings, recall};
//!
//! let history = r#"[{"role": "user", "content": "My locker code is QX-4417."},
//!                   {"role": "assistant", "content": "Noted."},
//!                   {"role": "user", "content": "Open it."}]"#;
//! let compactor = Compactor::new(Settings::with_budget(4000))?;
//! let found = compactor.recall(history, recall::SEARCH, r#"{"query": "locker code"}"#, Options::default())?;
//! assert!(found.contains("0 user: My locker code is QX-4417."));
//! # Ok::<(), threadfold::Error>(())
//! ```

mod page;
mod tool;

pub use tool::{READ, SEARCH, Tool, fold_tools, tools};

use threadfold_core::{Error, History, Redactor, Result, Role, Settings};

use crate::store::Status;
use crate::{Compactor, Options};
use page::Page;
use tool::Call;

/// A live request of up to this many tokens is taken to be in the model's sight, and is not searched.
const LONGEST_QUESTION: usize = 200;

impl Compactor {
    /// Answers a call of one of [`tools`], whose `arguments` are a JSON object. It reaches only `request`, the full
    /// history as [`prepare`](Self::prepare) gets it, so that the turns have the numbers that the memory cites.
    pub fn recall(&self, request: &str, tool: &str, arguments: &str, options: Options) -> Result<String> {
        let (call, settings) = (Call::read(tool, arguments)?, self.settings_for(options)?);
        let history = History::read(request, &settings, None)?.with_redactor(self.services.redactor_for(&settings));
        // The question would be its own best match.
        let question = (0..history.len()).rfind(|&turn| history.role(turn) == Role::User);
        let question = question.filter(|&turn| history.tokens(turn) <= LONGEST_QUESTION);
        answer(&history, &settings, &call, |turn| Some(turn) != question)
    }

    /// Answers a call of one of [`fold_tools`] from the store. It reaches only the folds of this compactor's tenant
    /// that were put to use, and masks what either the fold's settings or this compactor's name.
    pub fn recall_fold(&self, tool: &str, arguments: &str) -> Result<String> {
        let store = self.store().ok_or(Error::Settings("recall from a fold needs a store".into()))?;
        let (call, id) = (Call::read(tool, arguments)?, tool::fold_id(arguments)?);
        let fold = store.fold_of(self.settings.tenant_name(), &id)?;
        if !matches!(fold.entry.status, Status::Used | Status::Approved) {
            return Err(Error::NotFound(format!(
                "fold {id} is not in use: its status is {}",
                fold.entry.status.name()
            )));
        }
        // A turn that an earlier fold stored is masked only as that fold's settings said.
        let settings = fold.settings()?;
        let redactor = Redactor::new(&settings)?.and(self.services.redactor_for(&self.settings));
        let history = fold.history(&settings)?.with_redactor(redactor);
        answer(&history, &settings, &call, |turn| fold.state.hides(turn))
    }
}

fn answer(history: &History, settings: &Settings, call: &Call, is_searched: impl Fn(usize) -> bool) -> Result<String> {
    let page = Page::new(history, history.budget(settings).ok());
    match call {
        Call::Search(search) => Ok(page.search(&search.query, |turn| is_searched(turn) && !is_echo(history, turn))),
        Call::Read(read) => page.read(read),
    }
}

/// Whether a turn is an earlier use of these tools, which would crowd out the turns that it repeats.
fn is_echo(history: &History, turn: usize) -> bool {
    let calls = &history.message(turn).calls;
    // MCP clients put the server's name before a tool's.
    let is_own = |name: &str| name.ends_with(SEARCH) || name.ends_with(READ);
    history.is_recalled(turn) || (!calls.is_empty() && calls.iter().all(|call| is_own(&call.name)))
}
