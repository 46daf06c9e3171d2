//! `threadfold serve`.

use std::net::SocketAddr;

use anyhow::Result;
use threadfold_server::Config;

use crate::archive::Folding;
use crate::output;

/// Run the drop-in proxy, the HTTP API and the review page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold serve --upstream https://api.openai.com
  threadfold serve --upstream https://api.anthropic.com --budget 50k --summarizer anthropic")]
pub struct Args {
    /// The address to listen on
    #[arg(long, env = "THREADFOLD_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: SocketAddr,

    /// The provider: an origin, with an optional path prefix. Without it, only the API and the page are served
    #[arg(long, env = "THREADFOLD_UPSTREAM", value_name = "URL")]
    upstream: Option<String>,

    /// A reviewer's token for the page [default: one that is made at the start]
    #[arg(long, env = "THREADFOLD_TOKEN", value_name = "NAME=SECRET", value_delimiter = ',', hide_env_values = true)]
    token: Vec<String>,

    /// A host name, besides localhost, that requests and their origins may have
    #[arg(long, env = "THREADFOLD_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,

    /// off, error, warn or info
    #[arg(long, env = "THREADFOLD_LOG_LEVEL", value_name = "LEVEL", default_value = "info", value_parser = level)]
    log_level: log::LevelFilter,

    #[command(flatten)]
    folding: Folding,
}

fn level(text: &str) -> Result<log::LevelFilter, &'static str> {
    text.parse().map_err(|_| "expected off, error, warn or info")
}

pub fn run(args: &Args) -> Result<()> {
    let config = Config {
        listen: args.listen,
        upstream: args.upstream.clone(),
        settings: args.folding.settings()?,
        // Parsed here, since clap would repeat a bad one in its error.
        tokens: args.token.iter().map(|token| token.parse()).collect::<Result<_, _>>()?,
        allowed_hosts: args.allow_host.clone(),
        log_level: args.log_level,
    };
    let ready = |address, link: &str| {
        let upstream = args.upstream.as_ref().map(|upstream| format!(", in front of {upstream}")).unwrap_or_default();
        let _ = output::print(&format!("listening on http://{address}{upstream}\npage: {link}"));
    };
    Ok(threadfold_server::serve(config, ready)?)
}
