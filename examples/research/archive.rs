//! A small MCP server on standard input and output, written with `rmcp`.

use indelible::BoxError;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

const DOCUMENTS: [(&str, &str); 3] = [
    ("alerts", "Tuesday 14:02: checkout fails, no database connection is free. 14:49: recovered."),
    ("deploys", "Tuesday 14:00: checkout 4.2 lowers the pool from 50 to 5. 14:47: rolled back."),
    ("menu", "Wednesday: lentil soup."),
];

pub async fn serve() -> Result<(), BoxError> {
    Archive.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

struct Archive;

#[derive(Deserialize, JsonSchema)]
struct Search {
    word: String,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    name: String,
}

#[tool_router]
impl Archive {
    /// Names the documents that hold a word.
    #[tool]
    fn search(&self, Parameters(Search { word }): Parameters<Search>) -> String {
        let found = DOCUMENTS.iter().filter(|(_, text)| text.contains(&word));
        found.map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    /// Gives the text of a document.
    #[tool]
    fn read(&self, Parameters(Read { name }): Parameters<Read>) -> Result<String, String> {
        let found = DOCUMENTS.iter().find(|(known, _)| *known == name);
        found.map(|(_, text)| (*text).into()).ok_or(format!("There is no document `{name}`."))
    }
}

#[tool_handler]
impl ServerHandler for Archive {}
