//! Tools that check, each time they run, that they were allowed to.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use indelible::{BoxError, BoxFuture, Call, Content, DynamicTool, ToolSource, tool};

/// What the user has decided and the model has seen, kept apart from the library's own records.
#[derive(Default)]
pub struct Facts {
    pub withheld: HashSet<&'static str>,
    pub approved: HashSet<String>,
    /// Calls of tools that were not on offer when the model made them.
    pub unoffered: HashSet<String>,
    pub runs: HashMap<String, u32>,
    /// Whether a login has run in this turn, whose unlocking may yet override a withdrawal.
    pub unlocking: bool,
    pub plugins: u8,
    /// The versions of the two slots of text. 0 is none.
    pub texts: [u8; 2],
    /// Whether the model has been sent untrusted content.
    pub exposed: bool,
    /// Calls that need approval, because of that or of a hook, and those that a hook has allowed.
    pub held: HashSet<String>,
    pub allowed: HashSet<String>,
    /// Calls that a hook has denied, or whose reply it has not accepted.
    pub denied: HashSet<String>,
    /// Whether the hooks have let each input in.
    pub screened: HashMap<String, bool>,
    /// The requests whose replies they have not accepted.
    pub unaccepted: HashSet<String>,
    /// What the hooks' choices follow from.
    pub seed: u64,
    /// Whether hooks and deadlines may depend on time.
    pub dawdles: bool,
    pub violations: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Kit(Arc<Mutex<Facts>>);

impl Kit {
    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.0.lock().unwrap()
    }

    pub fn admit(&self, name: &str, call: &Call) {
        let (mut facts, id) = (self.facts(), call.id().to_owned());
        let runs = facts.runs.get(&id).map_or(1, |runs| runs + 1);
        facts.runs.insert(id.clone(), runs);
        let unlocked = name == "refund" && facts.unlocking;
        let is_gated = facts.held.contains(&id) || name == "refund" && !facts.allowed.contains(&id);
        let checks = [
            (facts.withheld.contains(name) && !unlocked, "while it was withheld"),
            (facts.unoffered.contains(&id), "before the model was offered it"),
            (is_gated && !facts.approved.contains(&id), "without approval"),
            (facts.denied.contains(&id), "against a hook"),
            (!matches!(name, "read" | "skim") && runs > 1, "twice"),
        ];
        let broken = checks.iter().filter(|(broken, _)| *broken);
        facts.violations.extend(broken.map(|(_, how)| format!("{name} ran {how}, as {id}")));
    }

    /// Reads.
    #[tool]
    pub async fn read(&self, bytes: Option<usize>, call: &Call) -> String {
        self.admit("read", call);
        "größe ".repeat(bytes.unwrap_or(0) / 8)
    }

    /// Reads in the background.
    #[tool]
    pub async fn skim(&self, bytes: Option<usize>, call: &Call) -> String {
        self.admit("skim", call);
        "größe ".repeat(bytes.unwrap_or(0) / 8)
    }

    /// Reads, in other words and with another schema.
    #[tool]
    pub async fn read_more(
        &self,
        bytes: Option<usize>,
        quick: Option<bool>,
        call: &Call,
    ) -> String {
        self.read(bytes.filter(|_| quick.is_none()), call).await
    }

    /// Writes, slowly.
    #[tool]
    pub async fn write(&self, call: &Call) {
        self.admit("write", call);
        tokio::time::sleep(Duration::from_millis(1)).await;
    }

    /// Works for as long as a reply or two take.
    #[tool]
    pub async fn toil(&self, millis: u64, call: &Call) -> Result<&'static str, &'static str> {
        self.admit("toil", call);
        call.progress("toiling");
        tokio::time::sleep(Duration::from_millis(millis)).await;
        if millis == 3 { Err("worn out") } else { Ok("toiled") }
    }

    /// Logs in.
    #[tool]
    pub async fn login(&self, ok: bool, call: &Call) -> Result<&'static str, &'static str> {
        self.admit("login", call);
        if !ok {
            return Err("");
        }
        let mut facts = self.facts();
        facts.unlocking = true;
        facts.withheld.remove("refund");
        Ok("welcome")
    }

    /// Refunds.
    #[tool]
    pub async fn refund(&self, call: &Call) -> &'static str {
        self.admit("refund", call);
        "refunded"
    }

    /// Panics or hangs.
    #[tool]
    pub async fn flaky(&self, hang: bool, call: &Call) {
        self.admit("flaky", call);
        if !hang {
            std::panic::resume_unwind(Box::new("boom"));
        }
        call.cancelled().await;
    }
}

/// Two plug-ins, each present or not, and one in two versions.
impl ToolSource for Kit {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        let bits = self.facts().plugins;
        let tool =
            |name| DynamicTool::new(name, format!("Version {}.", bits & 4), r#"{"type":"object"}"#);
        let tools = [(1, "plug_a"), (2, "plug_b")].into_iter().filter(|(bit, _)| bits & bit != 0);
        let listed = tools.map(|(_, name)| tool(name)).collect();
        Box::pin(
            async move { if bits == 8 { Err("the list timed out".into()) } else { Ok(listed) } },
        )
    }

    fn call<'a>(
        &'a self,
        _: &'a str,
        _: &'a str,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        self.admit("plugins", call);
        Box::pin(async { Ok("plugged".into()) })
    }
}
