//! `threadfold mcp`.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use threadfold::{Compactor, Personal, RedactScope, Settings, recall};

use crate::{archive, output};

/// Let an MCP client search and read one tenant's folds, over standard input and output
#[derive(clap::Args)]
#[command(after_help = "The model needs the fold's id, which the memory shows if the fold was made with --recall-tool.

Example:
  claude mcp add threadfold -- threadfold mcp --tenant acme")]
pub struct Args {
    /// A SQLite file or a postgres:// URL [default: a private file in your data folder]
    #[arg(long, env = "THREADFOLD_STORE", value_name = "PATH|URL", hide_env_values = true)]
    store: Option<String>,

    /// Whose folds it serves [default: those made with no tenant]
    #[arg(long, env = "THREADFOLD_TENANT")]
    tenant: Option<String>,

    /// Personal data to mask, besides what the fold masked
    #[arg(long, env = "THREADFOLD_REDACT", value_name = "KIND", value_delimiter = ',')]
    redact: Vec<Personal>,

    /// A regular expression whose matches are masked
    #[arg(long, env = "THREADFOLD_REDACT_PATTERN", value_name = "REGEX")]
    redact_pattern: Vec<String>,

    /// A known value to mask, such as a name
    #[arg(long, env = "THREADFOLD_REDACT_VALUE", value_name = "TEXT", hide_env_values = true)]
    redact_value: Vec<String>,

    /// With `summarizer`, those three do not apply here [default: all]
    #[arg(long, env = "THREADFOLD_REDACT_SCOPE", hide_possible_values = true)]
    redact_scope: Option<RedactScope>,
}

struct Server(Arc<Compactor>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("threadfold", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let annotations = ToolAnnotations::new().read_only(true).open_world(false);
        let tool = |tool: recall::Tool| {
            Tool::new(tool.name, tool.description, tool.parameters).with_annotations(annotations.clone())
        };
        Ok(ListToolsResult::with_all_items(recall::fold_tools().map(tool).into()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (compactor, arguments) = (self.0.clone(), Value::from(call.arguments.unwrap_or_default()).to_string());
        let answer = tokio::task::spawn_blocking(move || compactor.recall_fold(&call.name, &arguments)).await;
        // As a result, not a protocol error, so that the model reads it and can call again.
        let result = match answer.map_err(|_| ErrorData::internal_error("threadfold failed unexpectedly", None))? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(result.into())
    }
}

pub fn run(args: Args) -> Result<()> {
    let Args { store, tenant, redact, redact_pattern, redact_value, redact_scope } = args;
    let store = Some(store.map_or_else(archive::default_location, Ok)?);
    let settings =
        Settings { store, tenant, redact, redact_pattern, redact_value, redact_scope, ..Settings::default() };
    // Held here, since a PostgreSQL connection may not be closed from inside the runtime.
    let compactor = Arc::new(Compactor::new(settings)?);
    if let Some(store) = compactor.store().filter(|store| !store.exists()) {
        output::note(&format!("there is no store at {} yet; the first fold makes it", store.name()));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().max_blocking_threads(8).build()?;
    let served = runtime.block_on(async {
        match Server(compactor.clone()).serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            service => Ok(service?.waiting().await.map(drop)?),
        }
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    served
}
