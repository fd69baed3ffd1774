//! A gateway that takes its time, in front of one simulator for replies and one for summaries.
//!
//! A summary in the background races with the turn's own request. With a simulator each, which of
//! them arrives first has no effect on ids, signatures or the cache.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use fastrand::Rng;
use indelible::sim::Simulator;

/// Serves until the runtime ends, and returns its URL. `timing` draws the delays.
pub async fn start(replies: &Simulator, summaries: &Simulator, timing: Rng) -> String {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let (urls, timing) = (Arc::new([replies.url(), summaries.url()]), Arc::new(Mutex::new(timing)));
    let forward = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
        let text = str::from_utf8(&body).unwrap();
        let is_summary = text.contains("Summarize the conversation so far")
            || text.contains(r#""compaction":{"#);
        let url = format!("{}{uri}", urls[usize::from(is_summary)]);
        let response = http.post(url).headers(headers).body(body).send().await.unwrap();

        let delays: &[u64] = if is_summary { &[0, 0, 2, 10, 40] } else { &[0, 0, 0, 0, 1, 3] };
        let delay = *timing.lock().unwrap().choice(delays).unwrap();
        if delay > 0 {
            tokio::time::sleep(Duration::from_millis(delay)).await;
        }
        let (status, mut headers) = (response.status(), response.headers().clone());
        headers.remove("transfer-encoding");
        (status, headers, response.bytes().await.unwrap())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    url
}
