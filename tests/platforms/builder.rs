//! Settings that cannot work.

use indelible::{Client, ErrorKind};

use crate::KEY;

#[test]
fn a_mistake_is_named_when_the_client_is_built() {
    let (bare, keyed) = (Client::builder, || Client::builder().api_key(KEY));
    for (builder, cause) in [
        (bare(), "the Claude API needs a credential: call `api_key` or `token_provider`"),
        (bare().foundry("acme"), "Microsoft Foundry needs a credential"),
        (bare().vertex("p", "eu"), "Vertex AI needs a credential: call `token_provider`"),
        (bare().bedrock("eu-west-1"), "Amazon Bedrock needs a credential: call `aws_credentials`"),
        (bare().api_key(" \n"), "the API key is blank"),
        (bare().api_key("dummy-key\r\nx-other: 1"), "the API key holds a control character"),
        (keyed().base_url("localhost:8080"), "the base URL must be a URL with http://"),
        (keyed().base_url("ftp://127.0.0.1"), "the base URL must be a URL with http://"),
        (keyed().header("a b", "c"), "the name of a header"),
        (keyed().api_key_header("x-api-key:"), "the name of a header"),
        (keyed().header("x-team", "dummy-key\nb"), "the header `x-team` holds a control character"),
        (keyed().header("anthropic-beta", "a\nb"), "the header `anthropic-beta` holds a control"),
        (keyed().foundry("example.com/"), "the Foundry resource must consist of letters"),
        (keyed().foundry(""), "the Foundry resource must consist of letters"),
        (keyed().vertex("p", "example.com#"), "the Vertex region must consist of letters"),
        (keyed().vertex("..", "eu"), "the Vertex project cannot be \"..\""),
        (keyed().bedrock("x@example.com/"), "the AWS region must consist of letters"),
        (keyed().bedrock_mantle("eu west"), "the AWS region must consist of letters"),
        (bare().aws_keys("id", KEY, None), "AWS credentials need `bedrock`, `bedrock_mantle`"),
        (
            bare().bedrock("eu-west-1").aws_keys("id", "", None),
            "the AWS secret access key is blank",
        ),
    ] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config, "{error}");
        assert!(error.message().starts_with(cause), "{error}");
        assert!(!error.message().contains("dummy-key"), "{error}");
    }
}
