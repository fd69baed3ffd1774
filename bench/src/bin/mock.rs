//! The server: `mock ROUNDS TEXT_DELTAS INPUT_BYTES`. It prints its URL, and ends with its input.

use std::convert::Infallible;
use std::io::Read;

use bytes::Bytes;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use indelible_bench::{FINAL_TEXT, MODEL, SIGNATURE, SOURCE, TEXT_DELTA, call_id};
use serde_json::json;

#[derive(Clone, Copy)]
struct Shape {
    rounds: usize,
    text_deltas: usize,
    input_bytes: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let numbers: Vec<usize> = std::env::args().skip(1).map(|n| n.parse().unwrap()).collect();
    let shape = Shape { rounds: numbers[0], text_deltas: numbers[1], input_bytes: numbers[2] };
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(2048)?;
    println!("http://{}", listener.local_addr()?);
    std::thread::spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = service_fn(move |request: Request<Incoming>| async move {
            let body = request.into_body().collect().await?.to_bytes();
            let events = reply(round(str::from_utf8(&body).unwrap()), shape);
            let frames = events.into_iter().map(|event| Ok::<_, Infallible>(Frame::data(event)));
            let response = Response::builder().header("content-type", "text/event-stream");
            let body = StreamBody::new(futures_util::stream::iter(frames));
            Ok::<_, hyper::Error>(response.body(body).unwrap())
        });
        let http = hyper::server::conn::http1::Builder::new();
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}

/// The round that `body` asks for. A client that left out history would not be doing the work.
fn round(body: &str) -> usize {
    let last = body.rfind("toolu_").map(|at| body[at + 6..at + 14].parse::<usize>().unwrap());
    let done = last.unwrap_or(0);
    let continues = body[..body.floor_char_boundary(1024)].contains(r#""type":"continue""#);
    assert!(
        continues || body.len() >= done * (SOURCE.len() + SIGNATURE.len()),
        "history is missing"
    );
    done + 1
}

/// The events of a reply, with keys in the API's order.
fn reply(round: usize, shape: Shape) -> Vec<Bytes> {
    let mut events = Vec::new();
    let mut event = |kind: &str, members: &str| {
        events.push(format!("event: {kind}\ndata: {{\"type\":\"{kind}\"{members}}}\n\n").into());
    };
    let read = 100 + (round - 1) * (SOURCE.len() / 4 + 150);
    let usage =
        format!(r#"{{"input_tokens":4,"cache_read_input_tokens":{read},"output_tokens":1}}"#);
    event(
        "message_start",
        &format!(
            r#","message":{{"id":"msg_{round}","type":"message","role":"assistant","model":"{MODEL}","content":[],"stop_reason":null,"stop_sequence":null,"usage":{usage}}}"#
        ),
    );
    let mut block = |index: usize, start: &str, (kind, key): (&str, &str), pieces: Vec<&str>| {
        event("content_block_start", &format!(r#","index":{index},"content_block":{start}"#));
        for piece in pieces {
            let delta = format!(r#"{{"type":"{kind}","{key}":{}}}"#, json!(piece));
            event("content_block_delta", &format!(r#","index":{index},"delta":{delta}"#));
        }
        event("content_block_stop", &format!(r#","index":{index}"#));
    };

    let thinking = r#"{"type":"thinking","thinking":"","signature":""}"#;
    block(0, thinking, ("signature_delta", "signature"), vec![&SIGNATURE]);
    let calls = round <= shape.rounds;
    let text = if calls { vec![TEXT_DELTA; shape.text_deltas] } else { vec![FINAL_TEXT] };
    block(1, r#"{"type":"text","text":""}"#, ("text_delta", "text"), text);
    if calls {
        let input = format!(r#"{{"path":"src/{}.rs"}}"#, "x".repeat(shape.input_bytes));
        let pieces = input.as_bytes().chunks(input.len().div_ceil(5).min(100));
        let pieces = pieces.map(|piece| str::from_utf8(piece).unwrap()).collect();
        let id = call_id(round);
        let call = format!(r#"{{"type":"tool_use","id":"{id}","name":"read_file","input":{{}}}}"#);
        block(2, &call, ("input_json_delta", "partial_json"), pieces);
    }

    let stop = if calls { "tool_use" } else { "end_turn" };
    let delta = format!(r#"{{"stop_reason":"{stop}","stop_sequence":null}}"#);
    event("message_delta", &format!(r#","delta":{delta},"usage":{{"output_tokens":150}}"#));
    event("message_stop", "");
    events
}
