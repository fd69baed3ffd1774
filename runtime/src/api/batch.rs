//! A request's place in a Message Batch.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BatchItem {
    /// It has passed [`is_id`](Self::is_id), and so can stand in a path.
    pub batch: String,
    pub id: String,
}

impl BatchItem {
    pub fn is_id(text: &str) -> bool {
        !text.is_empty()
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    }
}
