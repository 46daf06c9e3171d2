//! `threadfold review`.

use anyhow::{Context, Result};
use threadfold::store::{Filter, FoldEntry, Status, Verdict};

use crate::archive::{Reading, Whose};

/// List, approve and reject the folds that are held for review
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold review list
  threadfold review reject 6634dc84 --note 'the allergy must stay'")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the pending folds (the default)
    List(Whose),
    /// Put a fold to use, exactly as it was reviewed
    Approve(Decision),
    /// Refuse a fold; the next attempt keeps its flagged turns verbatim
    Reject {
        #[command(flatten)]
        decision: Decision,

        /// Keep these turns verbatim too
        #[arg(long, value_name = "TURN", value_delimiter = ',')]
        keep: Vec<usize>,
    },
}

#[derive(clap::Args)]
struct Decision {
    /// The fold's id, or its first six characters or more
    id: String,

    /// Why
    #[arg(long)]
    note: Option<String>,

    /// Who decided [default: your user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

pub fn run(args: &Args) -> Result<()> {
    match &args.action {
        None => list(args, Filter::default()),
        Some(Action::List(whose)) => list(args, whose.filter()),
        Some(Action::Approve(decision)) => decide(args, decision, &Verdict::Approve),
        Some(Action::Reject { decision, keep }) => decide(args, decision, &Verdict::Reject { keep: keep.clone() }),
    }
}

fn list(args: &Args, filter: Filter) -> Result<()> {
    let pending = args.reading.store()?.log(&Filter { status: Some(Status::Pending), ..filter }, usize::MAX)?;
    let why = |fold: &FoldEntry| {
        let review = fold.review.as_ref()?;
        let turns: String = review.flagged_turns.iter().map(|turn| format!(" {turn}")).collect();
        Some(format!("{}: {}{}{turns}\n", fold.compression_id, review.reason, if turns.is_empty() { "" } else { ":" }))
    };
    args.reading.print(&pending, || match pending.is_empty() {
        true => "no fold is waiting".into(),
        false => crate::log::table(&pending) + "\n" + &pending.iter().filter_map(why).collect::<String>(),
    })
}

fn decide(args: &Args, decision: &Decision, verdict: &Verdict) -> Result<()> {
    let by = decision.by.clone().map_or_else(whoami::username, Ok).context("say who decided with --by")?;
    let fold = args.reading.store()?.decide(&decision.id, verdict, &by, decision.note.as_deref())?;
    args.reading.print(&fold, || format!("fold {} is {}", fold.compression_id, fold.status.name()))
}
