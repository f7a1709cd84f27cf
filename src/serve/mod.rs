//! The MCP server that hands skills to any client, over stdio.

pub mod notebook;
mod on_demand;
mod tools;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

pub use self::tools::Tools;
use crate::agent::Registry;
use crate::model::{Error, Result};
use crate::sys::locked;

/// Serves until the client closes its end.
pub async fn serve(tools: Arc<Tools>) -> Result<()> {
    run(Server { tools, listed: Mutex::default() }).await
}

/// Serves the skills in `folder` through a search.
pub async fn on_demand(folder: PathBuf) -> Result<()> {
    run(on_demand::OnDemand { folder }).await
}

async fn run(server: impl ServerHandler) -> Result<()> {
    let stopped =
        |why: &dyn std::fmt::Display| Error::new(format!("the MCP server stopped: {why}"));
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|why| stopped(&why)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(why) => Err(stopped(&why)),
    }
}

struct Server {
    tools: Arc<Tools>,
    /// The index that the client last heard of.
    listed: Mutex<Option<String>>,
}

impl Server {
    /// Does `work` on the skills as they are now, and says whether the client's index is stale.
    /// Reading them anew for each request is quick, and cannot miss a change.
    async fn with_skills<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tools, &Registry) -> T + Send + 'static,
    ) -> Result<(T, bool), ErrorData> {
        let tools = Arc::clone(&self.tools);
        let task = tokio::task::spawn_blocking(move || {
            let registry = Registry::of(&tools.roots);
            (work(&tools, &registry), registry.index())
        });
        let (done, now) =
            task.await.map_err(|why| ErrorData::internal_error(why.to_string(), None))?;
        let before = locked(&self.listed).replace(now.clone());
        Ok((done, before.is_some_and(|before| before != now)))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let offers = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(offers.build())
            .with_server_info(Implementation::new("skillpm", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "When a task fits a skill's description, load it with `skill` first.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.with_skills(Tools::list).await?.0))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name.clone(), request.arguments.unwrap_or_default());
        let call =
            move |tools: &Tools, registry: &Registry| tools.call(registry, &name, arguments.into());
        let (answer, is_stale) = self.with_skills(call).await?;
        let has_saved = request.name == tools::SAVE && matches!(answer, Some(Ok(_)));
        if is_stale || has_saved {
            // A client that cannot be told still gets every skill that it asks for.
            context.peer.notify_tool_list_changed().await.ok();
        }
        tools::respond(&request.name, answer)
    }
}
