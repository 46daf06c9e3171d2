//! Turns the file that a command is given into the transcripts to work on.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use threadfold_import::{Chat, Conversation, DateOrder, Options, Speaker};

use crate::input::{self, Input, blame};
use crate::output::{self, grouped};
use crate::progress;

const HEADING: &str = "Saved chats";
/// How many conversations an error lists.
const MOST_LISTED: usize = 20;

/// A transcript in a wire format.
pub struct Transcript<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub request: &'a str,
    pub title: Option<&'a str>,
    /// Its place in the file, from 1, if every conversation was asked for.
    pub number: Option<usize>,
}

#[derive(clap::Args)]
pub struct Source {
    /// Messages, a request body, a chat export, an agent's log or labelled text; - for standard input
    pub file: Option<PathBuf>,

    /// List the file's conversations, and do nothing else
    #[arg(long, help_heading = HEADING, conflicts_with = "conversation")]
    list: bool,

    #[command(flatten)]
    import: Import,
}

#[derive(clap::Args)]
pub struct Import {
    /// In a file of many: a number from the list, an id, part of a title, or all
    #[arg(long, value_name = "WHICH", help_heading = HEADING)]
    pub conversation: Option<String>,

    /// Who a name in the chat is, such as Sam=assistant; NAME=text if it is no speaker
    #[arg(long, value_name = "NAME=ROLE", value_delimiter = ',', help_heading = HEADING)]
    speaker: Vec<Speaker>,

    /// How to read 01/02/2027: day-first or month-first
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    dates: Option<DateOrder>,
}

impl Source {
    /// Works on each chosen transcript. Among many, one that fails is reported and the rest go on.
    pub fn each(&self, mut work: impl FnMut(&Transcript) -> Result<()>) -> Result<()> {
        let input = Input::read(self.file.as_deref())?;
        if !self.list && self.import.may_take_as_it_is(&input) {
            match work(&Transcript { name: &input.name, request: &input.text, title: None, number: None }) {
                Err(error) if input::is_unreadable(&error) => {}
                outcome => return outcome,
            }
        }
        let file = self.import.open(&input)?;
        if self.list {
            return output::print(&file.list(0..file.conversations.len()));
        }
        let chosen = file.choose(self.import.conversation.as_deref())?;
        let is_all = self.import.conversation.as_deref() == Some("all");
        let mut one = |index: usize| {
            let (name, chat) = (file.name(index), file.convert(index)?);
            if chat.messages == 0 && !is_all && matches!(chat.request, Cow::Owned(_)) {
                bail!("{name} has no messages");
            }
            let (title, number) = (chat.title.as_deref(), is_all.then_some(index + 1));
            work(&Transcript { name: &name, request: &chat.request, title, number })
        };
        let mut failures = 0;
        for &index in progress::bar(chosen.len()).wrap_iter(chosen.iter()) {
            match one(index) {
                Err(error) if chosen.len() > 1 && !error.is::<output::Closed>() && !is_about_settings(&error) => {
                    output::error(&error);
                    failures += 1;
                }
                outcome => outcome?,
            }
        }
        if failures > 0 {
            bail!("{failures} of {} conversations failed", chosen.len());
        }
        Ok(())
    }
}

/// Such an error would come again for every conversation.
fn is_about_settings(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(error @ threadfold::Error::Settings(_)) if !threadfold::is_mismatch(error))
}

impl Import {
    /// Whether to try the input as a request first, which spares a request any second reading.
    pub fn may_take_as_it_is(&self, input: &Input) -> bool {
        self.conversation.is_none() && !threadfold_import::may_pass_for_request(&input.text)
    }

    pub fn open<'a>(&self, input: &'a Input) -> Result<File<'a>> {
        let saved = progress::during("reading", || threadfold_import::read(&input.text));
        let saved = saved.map_err(|error| blame(&input.name, error))?;
        if saved.is_cut_off {
            output::warning(&format!("{}: the last line is cut off, and was left out", input.name));
        }
        let options = Options { speakers: self.speaker.clone(), dates: self.dates };
        Ok(File { name: &input.name, conversations: saved.conversations, options })
    }
}

pub struct File<'a> {
    name: &'a str,
    pub conversations: Vec<Conversation<'a>>,
    options: Options,
}

impl<'a> File<'a> {
    pub fn name(&self, index: usize) -> String {
        if self.conversations.len() > 1 {
            format!("{}, conversation {}", self.name, index + 1)
        } else {
            self.name.into()
        }
    }

    /// Reads a conversation, and tells the user what it lacks.
    pub fn convert(&self, index: usize) -> Result<Chat<'a>> {
        let chat = progress::during("reading", || self.conversations[index].convert(&self.options));
        let chat = chat.map_err(|error| blame(&self.name(index), error))?;
        for note in &chat.notes {
            output::note(&output::one_line(&format!("{} ({}): {note}", self.name(index), chat.kind)));
        }
        Ok(chat)
    }

    pub fn choose(&self, choice: Option<&str>) -> Result<Vec<usize>> {
        let all = 0..self.conversations.len();
        let (matches, cause) = match choice {
            Some("all") => return Ok(all.collect()),
            None => (all.collect(), "has".into()),
            Some(choice) => (self.matching(choice), format!("has {choice:?} in")),
        };
        let (name, count) = (self.name, matches.len());
        match count {
            1 => Ok(matches),
            0 => Err(anyhow!(
                "none of its {} conversations has that number, id or title; see --list",
                self.conversations.len()
            ))
            .context(name.to_owned()),
            _ => {
                let more = if count > MOST_LISTED { "and more; --list shows them all" } else { "" };
                let list = console::strip_ansi_codes(&self.list(matches.into_iter().take(MOST_LISTED))).into_owned();
                bail!(
                    "{name} {cause} {} conversations; choose with --conversation NUMBER, or --conversation all\n\n{list}{more}",
                    grouped(count)
                )
            }
        }
    }

    fn matching(&self, choice: &str) -> Vec<usize> {
        let all = 0..self.conversations.len();
        if let Some(index) =
            choice.parse::<usize>().ok().and_then(|number| all.clone().find(|index| index + 1 == number))
        {
            return vec![index];
        }
        let wanted = choice.to_lowercase();
        let titles: Vec<String> =
            self.conversations.iter().map(|found| found.title().unwrap_or_default().to_lowercase()).collect();
        let id = |index: usize| self.conversations[index].id();
        let exact: Vec<usize> =
            all.clone().filter(|&index| titles[index] == wanted || id(index).is_some_and(|id| id == choice)).collect();
        if exact.is_empty() { all.filter(|&index| titles[index].contains(&wanted)).collect() } else { exact }
    }

    fn list(&self, indices: impl Iterator<Item = usize>) -> String {
        let row = |index: usize| {
            let conversation = &self.conversations[index];
            let (title, started, messages) = match conversation.convert(&self.options) {
                Ok(chat) => (chat.title, chat.started, grouped(chat.messages)),
                Err(_) => (conversation.title().map(Into::into), None, "unreadable".into()),
            };
            let title = title.or_else(|| conversation.id().map(Into::into));
            let day = started.as_deref().and_then(|time| time.get(..10)).unwrap_or("-");
            vec![(index + 1).to_string(), day.into(), output::title(title.as_deref()), messages]
        };
        progress::during("reading", || output::table(&["#", "started", "title", "messages"], indices.map(row), 3))
    }
}
