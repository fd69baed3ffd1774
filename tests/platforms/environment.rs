//! Settings from variables. Each case runs this program again, with those variables and no others.

use indelible::{ClientBuilder, Error, Token};
use tokio::process::Command;

use crate::{ask, aws, greeter};

/// Tells the child how to start its builder.
const START: &str = "START_FROM";
/// The test that plays the child.
const CHILD: &str = "environment::a_missing_variable_is_named";
const CLAUDE_KEY: (&str, &str) = ("ANTHROPIC_API_KEY", "dummy-claude-key");

async fn child(start: &str) -> Result<String, Error> {
    let url = || std::env::var("LOOPBACK").unwrap();
    let builder = match start {
        "claude" => ClientBuilder::from_env()?,
        "claude, overridden" => ClientBuilder::from_env()?.api_key("mine").header("x-a", "mine"),
        "claude, then bedrock" => ClientBuilder::from_env()?.bedrock("eu-west-1").base_url(url()),
        "claude, then foundry" => ClientBuilder::from_env()?.foundry("acme").api_key("mine"),
        "code" => indelible::Client::builder().base_url(url()),
        "foundry" => ClientBuilder::foundry_from_env()?,
        "vertex" => {
            ClientBuilder::vertex_from_env()?.token_provider(|| async { Ok(Token::new("google")) })
        }
        "bedrock" => ClientBuilder::bedrock_from_env()?,
        "mantle" => ClientBuilder::bedrock_mantle_from_env()?,
        other => panic!("no such start: {other}"),
    };
    // Any other address is only shown.
    let client = format!("{:?}", builder.clone().build()?);
    if client.contains("\"http://127.0.0.1:") { ask(builder).await } else { Ok(client) }
}

async fn outcome(start: &str, variables: &[(&str, &str)]) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([CHILD, "--exact", "--nocapture"]).env_clear().env(START, start);
    let output = command.envs(variables.iter().copied()).output().await.unwrap();
    let shown = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{shown}");
    shown.trim().to_owned()
}

#[tokio::test]
async fn a_missing_variable_is_named() {
    if let Ok(start) = std::env::var(START) {
        return eprintln!("{}", child(&start).await.unwrap_or_else(|error| format!("{error:?}")));
    }
    let region = ("AWS_REGION", "eu-west-1");
    for (start, variables, cause) in [
        ("claude", &[("ANTHROPIC_API_KEY", " ")][..], "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH"),
        ("claude", &[CLAUDE_KEY, ("ANTHROPIC_CUSTOM_HEADERS", "x")], "each line of ANTHROPIC_"),
        ("foundry", &[], "set ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL"),
        ("foundry", &[CLAUDE_KEY, ("ANTHROPIC_FOUNDRY_RESOURCE", "a")], "Microsoft Foundry needs"),
        ("vertex", &[("CLOUD_ML_REGION", "eu")], "set ANTHROPIC_VERTEX_PROJECT_ID"),
        ("vertex", &[("ANTHROPIC_VERTEX_PROJECT_ID", "p")], "set CLOUD_ML_REGION"),
        ("mantle", &[], "set AWS_REGION or AWS_DEFAULT_REGION"),
        ("bedrock", &[CLAUDE_KEY, region], "Amazon Bedrock needs a credential"),
        ("bedrock", &[region, ("AWS_ACCESS_KEY_ID", "ID")], "set AWS_SECRET_ACCESS_KEY"),
    ] {
        let shown = outcome(start, variables).await;
        assert!(shown.starts_with(&format!("Config: {cause}")), "{shown}");
    }
}

#[tokio::test]
async fn the_claude_api_takes_key_url_and_headers_and_code_overrides_them() {
    let (_sim, server) = greeter().await;
    let variables = [
        CLAUDE_KEY,
        ("ANTHROPIC_AUTH_TOKEN", "dummy-token"),
        ("ANTHROPIC_BASE_URL", server.url()),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-A: 1\r\n\r\n x-b : a:b \n"),
    ];
    for (start, variables, expected) in [
        ("claude", &variables[..], ["Bearer dummy-claude-key", "1", "a:b"]),
        ("claude", &variables[1..], ["Bearer dummy-token", "1", "a:b"]),
        ("claude, overridden", &variables[..], ["Bearer mine", "mine", "a:b"]),
    ] {
        assert_eq!(outcome(start, variables).await, "Hello.");
        let seen = server.last();
        assert_eq!(
            ["authorization", "x-a", "x-b"].map(|name| seen.header(name).unwrap()),
            expected
        );
    }
}

#[tokio::test]
async fn each_cloud_reads_its_own_variables_and_never_gets_the_claude_key() {
    let (_sim, server) = greeter().await;
    let url = |path| format!("{}/{path}", server.url());
    let (claude, foundry, vertex, mantle) = (url("claude"), url("f"), url("v"), url("m"));
    let variables = [
        CLAUDE_KEY,
        ("ANTHROPIC_AUTH_TOKEN", "dummy-claude-token"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-api-key: dummy-claude-header"),
        ("ANTHROPIC_BASE_URL", &claude),
        ("ANTHROPIC_FOUNDRY_BASE_URL", &foundry),
        ("ANTHROPIC_FOUNDRY_API_KEY", "azure"),
        ("ANTHROPIC_VERTEX_BASE_URL", &vertex),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "p"),
        ("CLOUD_ML_REGION", "eu"),
        ("ANTHROPIC_BEDROCK_BASE_URL", server.url()),
        ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", &mantle),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_BEARER_TOKEN_BEDROCK", "amazon"),
        ("AWS_ACCESS_KEY_ID", "ID"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("LOOPBACK", server.url()),
    ];
    for (start, path, credential) in [
        ("foundry", "/f/v1/messages", Some("azure")),
        ("vertex", "/v/projects/p/locations/eu/", Some("Bearer google")),
        ("bedrock", "/model/", Some("Bearer amazon")),
        ("mantle", "/m/v1/messages", Some("Bearer amazon")),
        ("claude, then bedrock", "/model/", None),
        ("code", "/v1/messages", None),
    ] {
        assert_eq!(outcome(start, &variables).await, "Hello.");
        let seen = server.last();
        assert!(seen.target.starts_with(path), "{start}: {}", seen.target);
        assert_eq!(seen.header("authorization").or(seen.header("x-api-key")), credential);
        assert!(!format!("{seen:?}").contains("dummy-claude"), "{start}");
    }
    let shown = outcome("claude, then foundry", &variables).await;
    assert!(shown.contains("https://acme.services.ai.azure.com"), "{shown}");
}

#[tokio::test]
async fn bedrock_signs_with_the_keys_in_the_environment() {
    let (_sim, server) = greeter().await;
    let variables = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "ID"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_SESSION_TOKEN", "session"),
        ("ANTHROPIC_BEDROCK_BASE_URL", server.url()),
    ];
    for (variables, region) in [(&variables[..], "eu-west-1"), (&variables[1..], "us-east-1")] {
        assert_eq!(outcome("bedrock", variables).await, "Hello.");
        assert_eq!(aws::signer(&server.last(), "secret"), Some(format!("ID {region} bedrock")));
        assert_eq!(server.last().header("x-amz-security-token"), Some("session"));
    }
}
