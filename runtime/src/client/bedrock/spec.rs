//! What both endpoints have in common.

use crate::client::platform::{CLAUDE_API, MEGABYTE, PlatformSpec, label};
use crate::error::Error;

pub(super) const BEDROCK: PlatformSpec = PlatformSpec {
    name: "Amazon Bedrock",
    provider: "aws.bedrock",
    credentials: "`aws_credentials`, `aws_keys`, `api_key` or `token_provider`",
    model_prefix: "anthropic.",
    max_body: 20 * MEGABYTE,
    max_image: Some(5 * MEGABYTE),
    ..CLAUDE_API
};

pub(super) fn check_region(region: &str) -> Result<(), Error> {
    label("the AWS region", region).map(drop)
}
