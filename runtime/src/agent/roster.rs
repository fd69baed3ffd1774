//! The function and server tools of a declaration, in wire order.

use std::sync::Arc;

use super::client_tool::ClientTool;
use super::declaration::{Declaration, Kind, Signature, ToolDecl};
use super::schema::{self, Fitted};
use super::tool::ToolSpec;
use crate::api::background;
use crate::model::Features;

/// The functions behind an entry of `tools(…)`, by its key.
pub(crate) type Signatures<'a> = &'a dyn Fn(&str) -> Vec<Signature>;

/// `features` are those that all of the declaration's models have.
pub(super) fn tools(
    declaration: &Declaration,
    signatures: Signatures<'_>,
    features: Features,
) -> Result<Vec<Arc<ToolSpec>>, String> {
    let mut tools: Vec<Arc<ToolSpec>> = Vec::new();
    for entry in declaration.tools {
        let found = match &entry.kind {
            Kind::Dynamic => continue,
            Kind::Server(server) => ToolSpec::server(entry, server).map(|tool| vec![tool]),
            Kind::Set => members(declaration, entry, signatures, features),
            Kind::Function { beside, .. } => {
                // A member stands with its set, so that listing it moves nothing in the prefix.
                let members = beside.map(signatures).unwrap_or_default();
                let own = signatures(entry.key).into_iter();
                own.filter(|own| members.iter().all(|member| member.name != own.name))
                    .map(|own| ToolSpec::function(entry, None, own, features))
                    .collect()
            }
        };
        for tool in found.map_err(|why| format!("the tool `{}` is unusable: {why}", entry.key))? {
            check_name(declaration, &tools, &tool)?;
            check_is_run(&tool)?;
            tools.push(Arc::new(tool));
        }
    }
    let strict: Vec<&Fitted> = tools.iter().filter_map(|tool| tool.strict.as_ref()).collect();
    schema::within_limits(declaration.strict_limits(), &strict, None)?;
    check_code_execution(&tools)?;
    Ok(tools)
}

/// They are sorted, so that moving a method within its `impl` leaves the prefix as it is.
fn members(
    declaration: &Declaration,
    set: &ToolDecl,
    signatures: Signatures<'_>,
    features: Features,
) -> Result<Vec<ToolSpec>, String> {
    let is_beside = |entry: &&ToolDecl| matches!(entry.kind, Kind::Function { beside: Some(key), .. } if key == set.key);
    let by_name = declaration.tools.iter().filter(is_beside);
    let by_name: Vec<_> = by_name
        .flat_map(|entry| signatures(entry.key).into_iter().map(move |own| (own.name, entry)))
        .collect();
    let mut members = signatures(set.key);
    members.sort_by_key(|member| member.name);
    let spec = |member: Signature| {
        let name = member.name;
        let entry = by_name.iter().find(|(own, _)| *own == name).map_or(set, |(_, entry)| entry);
        ToolSpec::function(entry, Some(set), member, features)
            .map_err(|why| format!("in its member `{name}`, {why}"))
    };
    members.into_iter().map(spec).collect()
}

fn check_name(
    declaration: &Declaration,
    earlier: &[Arc<ToolSpec>],
    ToolSpec { key, name, .. }: &ToolSpec,
) -> Result<(), String> {
    if let Some(twin) = earlier.iter().find(|other| other.name == *name) {
        let first = twin.key;
        Err(format!(
            "the tools `{first}` and `{key}` are both named `{name}`; rename one with `as`"
        ))
    } else if name == background::WAIT && declaration.has_background() {
        Err(format!("`background` takes the name `wait` for the API's own tool; rename `{key}`"))
    } else {
        Ok(())
    }
}

/// The API would take the definition, and then nobody would answer the calls.
fn check_is_run(tool: &ToolSpec) -> Result<(), String> {
    ClientTool::constant_for(tool.server_type()).map_or(Ok(()), |constant| {
        Err(format!(
            "`{}` is listed as a server tool, but Anthropic does not run it; write a function with \
             `#[tool(implements = ClientTool::{constant})]`, or use `indelible-toolkit`",
            tool.key
        ))
    })
}

/// The newer web tools filter their results by running code, which an older sandbox cannot share.
fn check_code_execution(tools: &[Arc<ToolSpec>]) -> Result<(), String> {
    let versions =
        |family| tools.iter().filter_map(move |it| it.server_type().strip_prefix(family));
    let filters = versions("web_search_").chain(versions("web_fetch_")).any(|it| it >= "20260209");
    match versions("code_execution_").find(|version| filters && *version < "20260120") {
        None => Ok(()),
        Some(version) => Err(format!(
            "a web tool of 20260209 or later does not work beside `code_execution_{version}`; give \
             that `.version(\"code_execution_20260120\")`"
        )),
    }
}
