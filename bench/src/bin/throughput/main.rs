//! Many sessions against the simulator's rate limits, its cache and its batches.
//!
//! It needs the feature `durability`, and Linux. It fails if a target is missed.

mod batches;
mod limits;

use std::env;
use std::process::{Command, Stdio};

use indelible::{BoxError, Client};

type Result<T> = std::result::Result<T, BoxError>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["crowd", url, count] => limits::crowd(&client(url)?, count.parse()?).await,
        ["job", url, folder] => batches::job(&client(url)?, folder).await,
        [] => match limits::report()? & limits::report_cache().await? & batches::report().await? {
            true => Ok(()),
            false => Err("a target was missed".into()),
        },
        _ => Err("this takes no arguments".into()),
    }
}

/// With the default retries.
fn client(url: &str) -> Result<Client> {
    Ok(Client::builder().base_url(url).api_key("sk-ant-simulated").build()?)
}

fn child(arguments: &[&str]) -> Result<std::process::Child> {
    Ok(Command::new(env::current_exe()?).args(arguments).stdout(Stdio::piped()).spawn()?)
}
