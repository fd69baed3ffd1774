//! HTTPS, against a loopback server with a certificate of its own.

use std::sync::Arc;

use indelible::ErrorKind;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::Platform::Claude;
use crate::server::Server;
use crate::{ask, greeter};

/// Self-signed for 127.0.0.1 and for a hundred years, by the Ed25519 key whose bytes are all 7.
const CERTIFICATE: &[u8] = include_bytes!("loopback.pem");
const PKCS8_HEAD: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// The URL of a port that ends TLS for `server`, for one connection.
async fn behind_tls(server: &Server) -> String {
    let key = PrivateKeyDer::Pkcs8([PKCS8_HEAD, &[7; 32]].concat().into());
    let chain = vec![CertificateDer::from_pem_slice(CERTIFICATE).unwrap()];
    let config = ServerConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let acceptor = TlsAcceptor::from(Arc::new(config.with_single_cert(chain, key).unwrap()));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let inner = server.url().replace("http://", "");
    tokio::spawn(async move {
        let mut outer = acceptor.accept(listener.accept().await?.0).await?;
        tokio::io::copy_bidirectional(&mut outer, &mut TcpStream::connect(inner).await?).await
    });
    url
}

#[tokio::test]
async fn a_private_root_is_trusted_through_the_callers_http_client() {
    let (_sim, server) = greeter().await;
    let root = reqwest::Certificate::from_pem(CERTIFICATE).unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    let builder = Claude.at(&server).base_url(behind_tls(&server).await).http_client(http);
    assert_eq!(ask(builder).await.unwrap(), "Hello.");
}

#[tokio::test]
async fn an_unknown_certificate_is_refused_before_the_key_is_sent() {
    let (_sim, server) = greeter().await;
    let builder = Claude.at(&server).base_url(behind_tls(&server).await).max_retries(0);
    let error = ask(builder).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Transport);
    assert!(error.message().contains("certificate"), "{error}");
    assert!(server.seen().is_empty());
}
