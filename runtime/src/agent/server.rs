//! Tools that Anthropic runs.

use std::collections::BTreeMap;

use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::json;

/// A tool that Anthropic runs, for `tools(server(CONST))`.
///
/// ```
/// use indelible::{ServerTool, agent};
///
/// const DOCS: ServerTool = ServerTool::WEB_SEARCH.max_uses(3).allowed_domains(&["nih.gov"]);
///
/// #[agent(
///     model = "claude-opus-5-5",
///     system = "You answer questions about Rust crates.",
///     tools(server(DOCS), server(ServerTool::WEB_FETCH)),
/// )]
/// struct Librarian;
///
/// assert_eq!(Librarian::TOOLS.docs.name(), "docs");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ServerTool {
    /// The definition that the options are laid over.
    base: &'static str,
    version: Option<&'static str>,
    max_uses: Option<u32>,
    max_content_tokens: Option<u32>,
    allowed_domains: Option<&'static [&'static str]>,
    blocked_domains: Option<&'static [&'static str]>,
    citations: bool,
    beta: Option<&'static str>,
}

impl ServerTool {
    /// Searches the web, and cites what it finds.
    pub const WEB_SEARCH: Self = Self::raw(r#"{"name":"web_search","type":"web_search_20250305"}"#);

    /// Fetches a page or a PDF whose address is in the conversation.
    pub const WEB_FETCH: Self = Self::raw(r#"{"name":"web_fetch","type":"web_fetch_20250910"}"#);

    /// Runs commands and edits files in a container.
    pub const CODE_EXECUTION: Self =
        Self::raw(r#"{"name":"code_execution","type":"code_execution_20250825"}"#);

    /// Finds `searchable` tools by regular expression.
    pub const TOOL_SEARCH_REGEX: Self =
        Self::raw(r#"{"name":"tool_search_tool_regex","type":"tool_search_tool_regex_20251119"}"#);

    /// Finds `searchable` tools by a query in plain words.
    pub const TOOL_SEARCH_BM25: Self =
        Self::raw(r#"{"name":"tool_search_tool_bm25","type":"tool_search_tool_bm25_20251119"}"#);

    /// Any other tool, from its definition: a JSON object with a `name` and a `type`.
    ///
    /// It is checked when a declaration lists it. It cannot hold `defer_loading` or
    /// `cache_control`, which follow from the declaration.
    #[must_use]
    pub const fn raw(definition: &'static str) -> Self {
        Self {
            base: definition,
            version: None,
            max_uses: None,
            max_content_tokens: None,
            allowed_domains: None,
            blocked_domains: None,
            citations: false,
            beta: None,
        }
    }

    /// Another version of the tool, by its whole `type`, such as `"web_search_20260318"`.
    #[must_use]
    pub const fn version(self, version: &'static str) -> Self {
        Self { version: Some(version), ..self }
    }

    /// How often one request may search or fetch.
    #[must_use]
    pub const fn max_uses(self, uses: u32) -> Self {
        Self { max_uses: Some(uses), ..self }
    }

    /// How much of a fetched page enters the context.
    #[must_use]
    pub const fn max_content_tokens(self, tokens: u32) -> Self {
        Self { max_content_tokens: Some(tokens), ..self }
    }

    /// The only domains to search or fetch. It excludes [`blocked_domains`](Self::blocked_domains).
    #[must_use]
    pub const fn allowed_domains(self, domains: &'static [&'static str]) -> Self {
        Self { allowed_domains: Some(domains), ..self }
    }

    /// Domains never to search or fetch. It excludes [`allowed_domains`](Self::allowed_domains).
    #[must_use]
    pub const fn blocked_domains(self, domains: &'static [&'static str]) -> Self {
        Self { blocked_domains: Some(domains), ..self }
    }

    /// Lets the model cite the pages that it fetches.
    #[must_use]
    pub const fn citations(self) -> Self {
        Self { citations: true, ..self }
    }

    /// The value of `anthropic-beta` that the tool needs. A second call replaces the first.
    #[must_use]
    pub const fn beta(self, beta: &'static str) -> Self {
        Self { beta: Some(beta), ..self }
    }

    /// The entry of `tools`, on one line.
    pub(crate) fn definition(&self) -> Result<String, String> {
        if let Some(fault) = self.fault() {
            return Err(fault.to_owned());
        }
        self.render().map_err(|error| format!("a server tool's definition is not valid: {error}"))
    }

    pub(crate) fn betas(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.beta.into_iter()
    }

    pub(crate) const fn needed_beta(&self) -> Option<&'static str> {
        self.beta
    }

    fn render(&self) -> serde_json::Result<String> {
        // A line break in valid JSON is never inside a string.
        let base = self.base.replace(['\n', '\r'], "");
        let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&base)?;
        for (key, value) in [
            ("type", json!(self.version)),
            ("max_uses", json!(self.max_uses)),
            ("max_content_tokens", json!(self.max_content_tokens)),
            ("allowed_domains", json!(self.allowed_domains)),
            ("blocked_domains", json!(self.blocked_domains)),
            ("citations", json!(self.citations.then(|| json!({ "enabled": true })))),
        ] {
            if !value.is_null() {
                fields.insert(key.to_owned(), to_raw_value(&value)?);
            }
        }
        serde_json::to_string(&fields)
    }

    /// Its name on the wire.
    pub(crate) const fn name(&self) -> Option<&'static str> {
        json::string_field(self.base, "name")
    }

    pub(crate) const fn is_tool_search(&self) -> bool {
        self.is("tool_search_tool")
    }

    const fn is(&self, family: &str) -> bool {
        let Some(kind) = json::string_field(self.base, "type") else { return false };
        match kind.split_at_checked(family.len()) {
            Some((start, _)) => crate::model::same(start, family),
            None => false,
        }
    }

    /// What the API would reject about it.
    pub(crate) const fn fault(&self) -> Option<&'static str> {
        let for_fetch = self.citations || self.max_content_tokens.is_some();
        let for_web = self.allowed_domains.is_some() || self.blocked_domains.is_some();
        let takes_no_option = self.is("code_execution") || self.is_tool_search();
        Some(if !json::is_object(self.base) {
            "a server tool's definition must be the text of a JSON object"
        } else if self.name().is_none() || json::string_field(self.base, "type").is_none() {
            "a server tool's definition needs a `name` and a `type`, both strings"
        } else if json::field(self.base, "defer_loading").is_some() {
            "remove `defer_loading` from the definition, and write `server(…, deferred)`"
        } else if json::field(self.base, "cache_control").is_some() {
            "remove `cache_control` from the definition: the library places the cache markers"
        } else if self.allowed_domains.is_some() && self.blocked_domains.is_some() {
            "a server tool takes `allowed_domains` or `blocked_domains`, not both"
        } else if matches!(self.max_uses, Some(0)) {
            "`max_uses` must be at least 1; to switch the tool off, mark it `deferred`"
        } else if for_fetch && (takes_no_option || self.is("web_search")) {
            "`citations` and `max_content_tokens` are options of web fetch only"
        } else if takes_no_option && (for_web || self.max_uses.is_some()) {
            "`max_uses` and lists of domains are options of web search and web fetch only"
        } else {
            return None;
        })
    }
}
