//! Rules about the tools that are left once `#[cfg]` has had its say.

use super::beta::beta;
use super::objection::Verdict;
use super::values;
use crate::agent::declaration::{Declaration, Kind, ModeSpec, ToolDecl};
use crate::model::{Feature, Model, same};

const OTHER_MODEL: &str = "use a model that can, such as `claude-opus-5`";

/// Rules about the list as a whole.
pub(super) const fn set(d: &Declaration) -> Verdict {
    let (mut sent, mut usable, mut strict) = (0, 0, 0);
    let (mut has_searchable, mut has_search) = (false, false);
    each!(tool in d.tools => {
        has_searchable |= tool.searchable;
        has_search |= is_search(tool);
        if !matches!(tool.kind, Kind::Dynamic) {
            sent += 1;
            strict += tool.strict as usize;
            usable += (!tool.searchable && (!tool.deferred || is_in_first_mode(d, tool))) as usize;
        }
    });
    // The other choices report their own limits.
    let limits = d.for_model(d.model).strict_limits();
    ensure!(
        strict <= limits.tools,
        "the API takes ",
        [limits.tools],
        " `strict` tools, and here are ",
        [strict],
        "; remove the flag from some",
    );
    ensure!(
        has_search || !has_searchable,
        "nothing would find the `searchable` tools; add `server(ServerTool::TOOL_SEARCH_BM25)`",
    );
    // Without tool changes, `deferred` is an error of its own.
    ensure!(
        sent == 0 || usable > 0 || !d.model.has(Feature::ToolChanges),
        "every tool is deferred, which the API rejects; offer at least one from the start",
    );
    Ok(())
}

const fn is_in_first_mode(d: &Declaration, tool: &ToolDecl) -> bool {
    let [ModeSpec { tools: Some(keys), .. }, ..] = d.modes else {
        return false;
    };
    is_among(keys, tool)
}

const fn is_among(keys: &[&str], tool: &ToolDecl) -> bool {
    each!(key in keys => {
        if same(key, tool.key) {
            return true;
        }
    });
    false
}

const fn is_search(tool: &ToolDecl) -> bool {
    matches!(&tool.kind, Kind::Server(server) if server.is_tool_search())
}

const fn find(d: &Declaration, key: &str) -> Option<&'static ToolDecl> {
    each!(tool in d.tools => {
        if same(tool.key, key) {
            return Some(tool);
        }
    });
    None
}

/// Of several tools that a model cannot take, only the first is reported.
pub(super) const fn supported(d: &Declaration, model: &Model, key: &str) -> Verdict {
    if model.has(Feature::ToolChanges) {
        return Ok(());
    }
    each!(tool in d.tools => {
        if let Err(objection) = without_tool_changes(tool, model) {
            return if same(tool.key, key) { Err(objection) } else { Ok(()) };
        }
    });
    Ok(())
}

const fn without_tool_changes(tool: &ToolDecl, model: &Model) -> Verdict {
    let id = model.id();
    ensure!(
        !(tool.deferred && matches!(tool.kind, Kind::Server(_))),
        "`",
        id,
        "` cannot withhold a server tool; remove `deferred` to offer it throughout, or ",
        OTHER_MODEL,
    );
    ensure!(
        !tool.deferred,
        "`",
        id,
        "` cannot gain tools within a conversation; remove `deferred` and withhold the tool \
         with `modes(…)`, or ",
        OTHER_MODEL,
    );
    match &tool.kind {
        Kind::Server(_) if tool.searchable => {
            ensure!(
                false,
                "`",
                id,
                "` cannot load a server tool late; remove `searchable`, or ",
                OTHER_MODEL
            );
            Ok(())
        }
        Kind::Server(server) if server.needed_beta().is_some() => beta(model, "beta"),
        _ if tool.searchable => beta(model, "searchable"),
        _ => Ok(()),
    }
}

/// Without tool changes, a tool is withheld by refusing its calls, and those of a server tool never
/// come here. Of several modes that leave one out, only the first is reported.
pub(super) const fn withheld_by_mode(d: &Declaration, model: &Model, name: &str) -> Verdict {
    if model.has(Feature::ToolChanges) {
        return Ok(());
    }
    each!(mode in d.modes => {
        let Some(tool) = omitted_server_tool(d, mode) else { continue };
        ensure!(
            !same(mode.name, name),
            "`", (model.id()), "` cannot withhold a server tool, so `", (tool.key),
            "` would still run in `", name, "`; list it in every mode's `tools(…)`, or ",
            OTHER_MODEL,
        );
        return Ok(());
    });
    Ok(())
}

/// One that is `deferred` or `searchable` is an error of its own.
const fn omitted_server_tool(d: &Declaration, mode: &ModeSpec) -> Option<&'static ToolDecl> {
    let Some(keys) = mode.tools else { return None };
    each!(tool in d.tools => {
        let is_flagged = tool.deferred || tool.searchable;
        if matches!(tool.kind, Kind::Server(_)) && !is_flagged && !is_among(keys, tool) {
            return Some(tool);
        }
    });
    None
}

pub(super) const fn server(d: &Declaration, key: &str) -> Verdict {
    let Some(tool @ ToolDecl { kind: Kind::Server(server), .. }) = find(d, key) else {
        return Ok(());
    };
    if let Some(fault) = server.fault() {
        ensure!(false, fault);
    }
    ensure!(
        !(is_search(tool) && tool.searchable),
        "a tool search cannot find itself; remove `searchable`",
    );
    let Some(name) = server.name() else { return Ok(()) };
    let mut is_earlier = true;
    each!(other in d.tools => {
        is_earlier &= !same(other.key, key);
        let clashes = match &other.kind {
            Kind::Function { .. } => same(other.key, name),
            Kind::Server(other) => is_earlier && matches!(other.name(), Some(other) if same(other, name)),
            Kind::Set | Kind::Dynamic => false,
        };
        ensure!(!clashes, "the API calls this tool `", name, "`, as it does another one here; remove or rename the other");
    });
    match server.needed_beta() {
        Some(beta) => values::beta(beta),
        None => Ok(()),
    }
}

pub(super) const fn timeout(d: &Declaration, key: &str) -> Verdict {
    let is_zero =
        matches!(find(d, key), Some(ToolDecl { timeout: Some(timeout), .. }) if timeout.is_zero());
    ensure!(!is_zero, "a timeout of zero would end every call at once; raise it, or remove it");
    Ok(())
}

pub(super) const fn result_bytes(d: &Declaration, key: &str) -> Verdict {
    let is_zero = matches!(find(d, key), Some(ToolDecl { max_result_bytes: Some(0), .. }));
    values::positive("max_result_bytes", is_zero)
}

pub(super) const fn background(d: &Declaration, model: &Model) -> Verdict {
    each!(tool in d.tools => {
        ensure!(
            !tool.background || model.has(Feature::AsyncTools),
            "`", (model.id()), "` cannot work on while a call runs; remove `background`, or ",
            OTHER_MODEL,
        );
    });
    Ok(())
}
