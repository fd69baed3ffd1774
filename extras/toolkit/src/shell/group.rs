//! A process with all that it starts. To kill only a shell would leave a looping test running.

use std::io;

use process_wrap::tokio::{ChildWrapper, CommandWrap};

pub struct Group {
    pub child: Box<dyn ChildWrapper>,
    /// Its id, until it has been killed.
    leader: Option<u32>,
}

impl Group {
    pub fn start(mut command: CommandWrap) -> io::Result<Self> {
        // A session has a group of its own and no terminal, so a prompt for a password fails at once.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        command.spawn().map(|child| Self { leader: child.id(), child })
    }

    pub fn kill(&mut self) {
        if let Some(_leader) = self.leader.take() {
            // This fails only if none of them is left.
            _ = self.child.start_kill();
            #[cfg(target_os = "linux")]
            kill_session(_leader);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Programs such as `timeout` make a group of their own, but stay in the session.
#[cfg(target_os = "linux")]
fn kill_session(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};

    let (leader, processes) = (leader.to_string(), std::fs::read_dir("/proc"));
    let group_in_session = |process: std::fs::DirEntry| {
        let status = std::fs::read(process.path().join("stat")).ok()?;
        // Behind the name come the state, the parent, the group and the session.
        let fields = str::from_utf8(status.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut ids = fields.split_whitespace().skip(2);
        let group = ids.next()?.parse().ok()?;
        (ids.next()? == leader).then(|| Pid::from_raw(group))?
    };
    for group in processes.into_iter().flatten().flatten().filter_map(group_in_session) {
        _ = kill_process_group(group, Signal::KILL);
    }
}
