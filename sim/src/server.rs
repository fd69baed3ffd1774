//! The HTTP server, on a thread of its own so that it depends on no caller's runtime or clock.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use http_body_util::{BodyExt as _, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::api::Api;
use super::delivery::Delivery;
use super::request::Request;
use super::stats::Stats;

/// The largest body of any endpoint.
const MAX_UPLOAD: usize = 500 << 20;

pub(super) struct Server {
    pub(super) address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

/// What the server's thread and the test share.
#[derive(Default)]
pub(super) struct Shared {
    api: Mutex<Api>,
    log: Mutex<Log>,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) requests: Vec<Request>,
    pub(super) stats: Stats,
    /// Gets the requests in place of the list.
    pub(super) observer: Option<Box<Observer>>,
}

type Observer = dyn FnMut(&Request) + Send;

impl Shared {
    pub(super) fn api(&self) -> MutexGuard<'_, Api> {
        self.api.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    pub(super) fn start(port: u16, shared: Arc<Shared>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::channel();
        let thread = thread::Builder::new().name("simulator".into()).spawn(move || {
            let served = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let served = served.and_then(|runtime| {
                runtime.block_on(async {
                    tokio::spawn(accept(TcpListener::from_std(listener)?, shared));
                    let _ = report.send(Ok(()));
                    let _ = stopped.await;
                    Ok(())
                })
            });
            let _ = report.send(served);
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    /// Closes the port and every connection.
    pub(super) fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely: wait for connections to close.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        shared.log().stats.connections += 1;
        let shared = Arc::clone(&shared);
        let service = service_fn(move |request| serve(request, Arc::clone(&shared)));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn serve(
    request: hyper::Request<Incoming>,
    shared: Arc<Shared>,
) -> Result<hyper::Response<Delivery>, Box<dyn std::error::Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    // Copied, so that the log does not keep the connection's read buffer alive.
    let body = Limited::new(body, MAX_UPLOAD).collect().await?.to_bytes().to_vec();
    let mut request = Request::new(shared.log().stats.requests + 1, &head, body.into());
    let response = shared.api().respond(&mut request, &head.method);
    let mut builder = hyper::Response::builder().status(response.status);
    builder = builder.header("request-id", request.id());
    for (name, value) in &response.headers {
        builder = builder.header(name, value);
    }
    let items = std::mem::take(&mut shared.api().answered);
    for request in items.into_iter().chain([request]) {
        let mut log = shared.log();
        log.stats.add(request.stats());
        match &mut log.observer {
            Some(observer) => observer(&request),
            None => log.requests.push(request),
        }
    }
    if !response.delay.is_zero() {
        tokio::time::sleep(response.delay).await;
    }
    builder.body(response.body).map_err(|error| {
        shared.api().script.failure = Some(format!("the script's response is not HTTP: {error}"));
        error.into()
    })
}
