//! The API's own tool for waiting, without which no call can go on in the background.

pub const NAME: &str = "wait";
pub const DEFINITION: &str = r#"{"type":"wait_20261101","name":"wait"}"#;
