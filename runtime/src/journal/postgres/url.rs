//! From a URL to a way of connecting. The driver parses all but the parameters for TLS and
//! those of Prisma.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{BoxError, Error, ErrorKind, root_cause};

/// A database, and how to reach it. It holds the password, and so is not `Debug`.
pub(super) struct Target {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Target {
    pub fn of(url: &str) -> Result<Self, Error> {
        parse(url.trim()).map_err(|error| {
            let message = format!("the PostgreSQL URL is unusable: {}", root_cause(&*error));
            Error::new(ErrorKind::Config, message)
        })
    }
}

fn parse(url: &str) -> Result<Target, BoxError> {
    let Some(url) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")) else {
        return Err("it must start with `postgres://`".into());
    };
    // The driver splits at the first `@`, wherever that is. A part of a password could then be
    // taken for a host or a user, and be sent out or shown as one.
    let (credentials, rest) = url.split_at(url.rfind('@').unwrap_or(0));
    if credentials.contains(['@', '/', '?']) {
        return Err("it is ambiguous; within a name, a password or a parameter, write `@` as \
                    `%40`, `/` as `%2F` and `?` as `%3F`"
            .into());
    }
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));

    let (mut mode, mut roots, mut schema, mut others) = (None, None, None, Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = Some(ssl_mode(value)?),
            Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).decode_utf8()?),
            // Prisma's, which the URLs of many hosts carry.
            Some(("schema", value)) => schema = Some(percent_decode_str(value).decode_utf8()?),
            Some(("pgbouncer" | "connection_limit" | "pool_timeout", _)) => {}
            _ => others.push(parameter),
        }
    }
    let mode = mode.unwrap_or(if roots.is_some() { SslMode::Require } else { SslMode::Prefer });
    let mut config: Config =
        format!("postgres://{credentials}{address}?{}", others.join("&")).parse()?;
    config.ssl_mode(mode);
    if let Some(schema) = schema {
        let options = format!("{} {}", config.get_options().unwrap_or(""), search_path(&schema));
        config.options(options.trim_start());
    }
    Ok(Target { config, tls: MakeRustlsConnect::new(tls(mode, roots.as_deref())?) })
}

/// The option that selects `schema`, which is quoted as a name and then as an argument.
fn search_path(schema: &str) -> String {
    let escaped = |c: char| (c == '\\' || c.is_whitespace()).then_some('\\').into_iter().chain([c]);
    let name: String = schema.replace('"', "\"\"").chars().flat_map(escaped).collect();
    format!("-csearch_path=\"{name}\"")
}

fn ssl_mode(name: &str) -> Result<SslMode, BoxError> {
    match name {
        "disable" => Ok(SslMode::Disable),
        "prefer" => Ok(SslMode::Prefer),
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ => Err("`sslmode` must be disable, prefer, require, verify-ca or verify-full".into()),
    }
}

fn tls(mode: SslMode, roots: Option<&str>) -> Result<ClientConfig, BoxError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let trusting = |roots: RootCertStore| builder.clone().with_root_certificates(roots);
    let builder = match roots.filter(|path| *path != "system") {
        _ if mode == SslMode::Disable => trusting(RootCertStore::empty()),
        Some(path) => {
            trusting(read_roots(path).map_err(|why| format!("`sslrootcert` {path:?}: {why}"))?)
        }
        None => match builder.clone().with_platform_verifier() {
            // A system without roots can still reach a server without TLS.
            Err(_) if mode == SslMode::Prefer => trusting(RootCertStore::empty()),
            verifying => verifying?,
        },
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn read_roots(path: &str) -> Result<RootCertStore, BoxError> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path)? {
        roots.add(certificate?)?;
    }
    if roots.is_empty() { Err("it holds no PEM certificate".into()) } else { Ok(roots) }
}
