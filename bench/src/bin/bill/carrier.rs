//! The carrier's MCP server, over standard input and output. It gains a tool when told to.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde_json::{Value, json};

use crate::{Result, ledger};

/// Files in the contestant's folder: the driver's word to the server, and the server's answer.
const GAINED: &str = "gained";
const ANNOUNCED: &str = "announced";
const POLL: Duration = Duration::from_millis(20);

/// Has the server in this folder gain its tool, and gives its client a second to hear of it.
pub fn gain_tool(folder: &Path) -> Result<()> {
    fs::write(folder.join(GAINED), "")?;
    let deadline = Instant::now() + Duration::from_secs(30);
    while !folder.join(ANNOUNCED).exists() {
        if Instant::now() > deadline {
            return Err("no MCP server has announced the new tool".into());
        }
        thread::sleep(POLL);
    }
    thread::sleep(Duration::from_secs(1));
    Ok(())
}

pub fn serve() -> Result<()> {
    if !has_gained() {
        thread::spawn(announce);
    }
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
            continue;
        };
        let response = match result(method, &request["params"]) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => {
                let error = json!({"code": -32601, "message": "Method not found"});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
        };
        println!("{response}");
    }
    Ok(())
}

fn has_gained() -> bool {
    Path::new(GAINED).exists()
}

fn announce() {
    while !has_gained() {
        thread::sleep(POLL);
    }
    println!("{}", json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
    fs::write(ANNOUNCED, "").expect("the folder takes a file");
}

fn result(method: &str, params: &Value) -> Option<Value> {
    Some(match method {
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": true}},
            "serverInfo": {"name": "carrier", "version": "1"},
        }),
        "ping" => json!({}),
        "tools/list" => {
            let mut tools = vec![tool("track", "Lists the scans of an order's parcel.")];
            if has_gained() {
                tools.push(tool("reschedule", "Moves the delivery of an order to next Friday."));
            }
            json!({"tools": tools})
        }
        "tools/call" => {
            let (tool, order) = (params["name"].as_str()?, params["arguments"]["order"].as_u64()?);
            json!({"content": [{"type": "text", "text": ledger::run(tool, order)}]})
        }
        _ => return None,
    })
}

fn tool(name: &str, description: &str) -> Value {
    let properties = json!({"order": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["order"]});
    json!({"name": name, "description": description, "inputSchema": schema})
}
