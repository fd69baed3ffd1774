//! The API's error responses.

use serde_json::json;

/// Why a request gets no reply.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub(crate) status: u16,
    pub(crate) kind: String,
    pub message: String,
    pub(crate) code: Option<String>,
    /// The test brought this about, so it says nothing about the client.
    pub(crate) excused: bool,
}

pub(crate) type Checked<T = ()> = Result<T, Rejection>;

/// Returns a 400 with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::rejection::Rejection::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// How the API words a field that it does not know, or not without a beta.
pub(crate) const EXTRA: &str = "Extra inputs are not permitted";

impl Rejection {
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            408 | 504 => "timeout_error",
            409 => "conflict_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            503 | 529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        Self { status, kind: kind.into(), message: message.into(), code: None, excused: false }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub(crate) fn coded(code: &str, message: impl Into<String>) -> Self {
        Self { code: Some(code.into()), ..Self::invalid(message) }
    }

    pub(crate) fn body(&self, request_id: &str) -> String {
        let mut error = json!({"type": self.kind, "message": self.message});
        if let Some(code) = &self.code {
            error["details"] = json!({"error_code": code});
        }
        format!(r#"{{"type":"error","error":{error},"request_id":"{request_id}"}}"#)
    }
}
