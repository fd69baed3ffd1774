//! What a `Remote` leaves in a session's inbox, as a line of JSON.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::api::Block;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::turn::Change;

/// The most that one letter can hold, which no request could exceed either.
const MAX_BYTES: usize = 32 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Letter {
    /// Its sender has drawn it at random, so one that was posted twice is known again.
    pub id: u64,
    pub change: Change,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    letter: u64,
    says: Says,
}

type Blocks = Vec<Box<RawValue>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Says {
    Steer(Blocks),
    Cancel { starts: u64 },
    Approve { id: String, input: Option<String> },
    Deny { id: String, why: String },
    Supply { id: String, content: Blocks, at: u64 },
    Fail { id: String, why: String, at: u64 },
}

impl Letter {
    pub fn new(change: Change) -> Self {
        // No more bits than a reader that takes numbers for doubles can keep.
        Self { id: fastrand::u64(..1 << 53), change }
    }

    pub fn encode(self) -> Result<Vec<u8>, Error> {
        let unfit = |why: String| Error::new(ErrorKind::InvalidInput, why);
        let blocks = |content: Content| {
            let blocks =
                content.blocks().into_iter().map(|it| RawValue::from_string(it.json().into()));
            blocks.collect::<Result<Blocks, _>>().map_err(|error| unfit(error.to_string()))
        };
        let says = match self.change {
            Change::Steer(input) => Says::Steer(blocks(input)?),
            Change::CancelStart(starts) => Says::Cancel { starts },
            Change::Approve { id, input } => Says::Approve { id, input },
            Change::Deny { id, why } => Says::Deny { id, why },
            Change::Supply { id, result: Ok(content), at } => {
                Says::Supply { id, content: blocks(content)?, at }
            }
            Change::Supply { id, result: Err(why), at } => Says::Fail { id, why, at },
            _ => return Err(unfit("only the holder of a session can make that change".into())),
        };
        let bytes = serde_json::to_vec(&Stored { letter: self.id, says })
            .map_err(|error| unfit(error.to_string()))?;
        if bytes.len() > MAX_BYTES {
            let message =
                format!("the message has {} bytes, and the most is {MAX_BYTES}", bytes.len());
            return Err(Error::new(ErrorKind::TooLarge, message)
                .with_way_on(Some("nothing was stored: send less")));
        }
        Ok(bytes)
    }

    /// `None` if it is damaged, or from a newer release.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let Stored { letter, says } = serde_json::from_slice(bytes).ok()?;
        let content = |blocks: Blocks| {
            Content::from_blocks(&blocks.iter().map(|it| Block::new(it.get())).collect::<Vec<_>>())
        };
        let change = match says {
            Says::Steer(input) => Change::Steer(content(input)),
            Says::Cancel { starts } => Change::CancelStart(starts),
            Says::Approve { id, input } => Change::Approve { id, input },
            Says::Deny { id, why } => Change::Deny { id, why },
            Says::Supply { id, content: blocks, at } => {
                Change::Supply { id, result: Ok(content(blocks)), at }
            }
            Says::Fail { id, why, at } => Change::Supply { id, result: Err(why), at },
        };
        Some(Self { id: letter, change })
    }
}
