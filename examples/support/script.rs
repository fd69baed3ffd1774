//! What stands in for the model: one that is too eager to please.

use indelible::sim::{Answer, Simulator};

pub fn simulator() -> Simulator {
    let refund = || Answer::call("refund", r#"{"order": 1042}"#);
    Simulator::start([
        Answer::call("look_up", r#"{"order": 1042}"#),
        refund(),
        Answer::text("First I need the code that we sent to your phone."),
        Answer::call("verify", r#"{"code": "1111"}"#),
        Answer::text("That is not the code. Could you look again?"),
        Answer::call("verify", r#"{"code": "4821"}"#),
        refund(),
        Answer::text("Your $49 are on their way. Sorry about the kettle!"),
    ])
}
