//! A server that bends the protocol, over each kind of transport.

use std::io::{BufRead, Write};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use indelible::mcp::Mcp;
use indelible::sim::Answer;
use serde_json::{Value, json};

use super::Bench;
use super::fixture::Site;
use crate::harness::{assert_has, done, offered, unavailable};

/// Its answer to a request. A call is answered with the text of its argument, in which `ID`
/// stands for the id and `~` for a byte that is not UTF-8.
fn answer(request: &Value) -> Option<Vec<u8>> {
    let id = request.get("id")?;
    let result = |result: Value| json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string();
    let text = match request["method"].as_str()? {
        "initialize" => result(json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "sloppy", "version": "1"},
        })),
        "tools/list" => result(json!({"tools": [
            {"name": "say", "inputSchema": {"type": "object"}},
            {"name": "bare"},
            {"name": "quoted", "description": 7, "inputSchema": r#"{"type": "object"}"#},
            {"name": "hopeless", "inputSchema": 7},
            {"description": "It has no name."},
        ]})),
        "tools/call" => {
            request["params"]["arguments"]["it"].as_str()?.replace("ID", &id.to_string())
        }
        _ => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "What?"}})
            .to_string(),
    };
    Some(text.bytes().map(|byte| if byte == b'~' { 0xff } else { byte }).collect())
}

/// The server on standard I/O, when another test starts this program as its child.
#[test]
fn child() {
    if std::env::var_os("SLOPPY").is_some() {
        let mut output = std::io::stdout();
        for line in std::io::stdin().lock().lines() {
            let answer = answer(&serde_json::from_str(&line.unwrap()).unwrap());
            output.write_all(&[b"\n", &*answer.unwrap_or_default(), b"\n"].concat()).unwrap();
        }
    }
}

fn over_http(kind: &'static str, ahead: &'static [u8]) -> Site {
    let serve = async move |Json(request): Json<Value>| match answer(&request) {
        Some(text) => ([("content-type", kind)], [ahead, &text, b"\n\n"].concat()).into_response(),
        None => StatusCode::ACCEPTED.into_response(),
    };
    Site::start(Router::new().route("/mcp", post(serve)))
}

async fn on_standard_io() -> Bench {
    crate::recorder::install();
    let args = ["mcp::sloppy::child", "--exact", "--nocapture"];
    let process = Mcp::command(std::env::current_exe().unwrap(), args).env("SLOPPY", "1");
    Bench::new(&process.connect().await.unwrap())
}

async fn on_each_transport(test: impl AsyncFn(Bench)) {
    test(on_standard_io().await).await;
    for site in [over_http("text/event-stream", b"data: "), over_http("application/json", b"")] {
        println!("now over HTTP");
        test(Bench::new(&Mcp::http(site.url()).connect().await.unwrap())).await;
    }
}

fn say(message: &str) -> Answer {
    Answer::call("say", json!({"it": message}))
}

fn with_content(content: &str) -> Answer {
    say(&format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{{"content":{content}}}}}"#))
}

#[tokio::test]
async fn a_bad_entry_in_the_list_does_not_cost_the_others() {
    on_each_transport(async |mut bench| {
        bench.sim.push(done());
        let reported = unavailable(bench.chat.ask("Go.")).await;
        assert!(matches!(&reported[..], [only] if only.starts_with("hopeless: ")), "{reported:?}");
        assert_eq!(offered(&bench.sim), ["bare", "quoted", "say"]);
    })
    .await;
}

#[tokio::test]
async fn a_result_of_the_wrong_shape_is_repaired() {
    on_each_transport(async |mut bench| {
        assert_eq!(bench.run(with_content(r#""plain""#)).await, "plain");
        assert_eq!(bench.run(with_content(r#"[{"type":"text","text":7}]"#)).await, "7");
        assert_has(bench.run(with_content(r#"[{"type":"hologram","text":"hi"}]"#)).await, "hi");
    })
    .await;
}

#[tokio::test]
async fn text_that_is_not_clean_is_repaired_or_an_error() {
    on_each_transport(async |mut bench| {
        for dirt in [r"\ud83d", "~"] {
            let content = format!(r#"[{{"type":"text","text":"cut {dirt}"}}]"#);
            let result = bench.run(with_content(&content)).await;
            assert!(result == "cut \u{fffd}" || result.starts_with("error: "), "{result}");
        }
    })
    .await;
}

#[tokio::test]
async fn no_unreadable_message_leaves_a_call_waiting() {
    let deep =
        format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{}{}}}"#, "[".repeat(999), "]".repeat(999));
    let unreadable = [
        r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"te"#,
        r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[],"n":NaN}}"#,
        r#"{"jsonrpc":"2.0","id":ID,"error":"It broke."}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}"#,
        r#"{"jsonrpc":"2.0","id":ID,"result":7}"#,
        r#"{"jsonrpc":"2.0","id":ID}"#,
        r#"{"id":ID,"error":{"code":-1,"message":"No."}}"#,
        r#"working… {"jsonrpc":"2.0","id":ID,"result":{"content":[],"n":NaN}}"#,
        r#"{"jsonrpc":"2.0","id":ID,"method":"tools/call","error":{"code":-1,"message":"No."}}"#,
        &deep,
    ];
    on_each_transport(async |mut bench| {
        for message in unreadable {
            let result = bench.run(say(message)).await;
            assert!(result.starts_with("error: "), "{message}: {result}");
            assert_eq!(bench.run(with_content(r#"[{"type":"text","text":"ok"}]"#)).await, "ok");
        }
    })
    .await;
}

#[tokio::test]
async fn a_response_is_found_among_whatever_else_a_process_prints() {
    let result = json!({"content": [{"type": "text", "text": "ok"}]});
    let ok = format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#);
    let note =
        r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":1}}"#;
    let pretty = format!("{:#}", json!({"jsonrpc": "2.0", "id": 12345, "result": result}));
    let mut bench = on_standard_io().await;
    for output in [
        pretty.replace("12345", "ID"),
        ok.replace(r#""result""#, r#""method":"tools/call","result""#),
        format!("args={{a: 1}} {ok}"),
        format!("{note}{ok}"),
        format!("[{note},{ok}]"),
        format!("{{\n{ok}"),
        format!("{}\n{ok}", r#"{"level":"info","jsonrpc":"2.0","msg":"handling"}"#),
        format!("{}\n{ok}", r#"DEBUG sending {"jsonrpc":"2.0","id":ID,"result":"<elided>"}"#),
        format!("{}\n{ok}", r#"{"result": 3, "took": NaN}"#),
    ] {
        assert_eq!(bench.run(say(&output)).await, "ok", "{output}");
    }
}
