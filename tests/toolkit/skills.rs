//! Skills: the index in the prefix, and the rest on demand.

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{FileStore, Instruction};
use indelible_toolkit::Skills;
use serde_json::json;

use crate::project::{Project, assert_refused, called};

const RELEASE: &str = "---\nname: release\ndescription: >\n  Cuts a release:\n  tag and notes.\n\
    license: MIT\nmetadata:\n  version: 1\n---\n\n# Steps\n\n---\nTag it.\n";

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    context(skills = self.skills.index()),
    tools(self.skills.*),
)]
struct Helper {
    skills: Skills,
}

fn skills(project: &Project) -> Skills {
    Skills::open([&project.root]).unwrap()
}

fn index(lines: &str) -> Instruction {
    Instruction::trusted(format!(
        "These skills hold instructions for particular tasks. When a task fits one, load it with \
         the tool `skill` before you begin, and follow it.\n\n{lines}"
    ))
}

#[tokio::test]
async fn the_index_is_context_and_the_rest_comes_on_demand() {
    let project = Project::with(&[
        ("release/SKILL.md", RELEASE),
        ("release/notes/form.md", "The form.\r\n"),
        ("other/secret.md", "It is no skill."),
    ]);
    let sim = Simulator::start([]);
    let mut chat = Helper { skills: skills(&project) }.start(&sim.client());
    let mut load = async |arguments| called(&mut chat, &sim, "skill", arguments).await;

    let body = load(json!({"name": "release"})).await.unwrap();
    assert!(body.starts_with("# Steps\n\n---\nTag it.\n\nOther files"), "{body}");
    assert!(body.ends_with("release:\nnotes/form.md"), "{body}");
    let file = |file| json!({"name": "release", "file": file});
    assert_eq!(load(file("notes/form.md")).await.unwrap(), "The form.\n");
    assert_refused(load(file("../other/secret.md")).await, "leads outside the folder");
    assert_refused(load(json!({"name": "../other"})).await, "There are: [release].");

    let first = &sim.requests()[0];
    let system = first.json()["system"].to_string();
    assert!(system.contains("- release: Cuts a release: tag and notes."), "{system}");
    assert!(!first.body().contains("Tag it."));
}

#[tokio::test]
async fn a_skill_that_is_added_reaches_a_stored_session_by_an_append() {
    let (project, sim) = (Project::with(&[]), Simulator::start([]));
    let (client, store) = (sim.client(), FileStore::new(project.around.path().join("store")));
    for is_there in [false, true] {
        let helper = Helper { skills: skills(&project) };
        assert_eq!(helper.skills.index().is_some(), is_there);
        let mut chat = helper.open(&client, &store, "a").await.unwrap();
        let said = called(&mut chat, &sim, "skill", json!({"name": "release"})).await;
        assert_eq!(said.is_ok(), is_there);
        chat.close().await.unwrap();
        project.put("release/SKILL.md", RELEASE);
    }
    let requests = sim.requests();
    assert!(requests[2].extends(&requests[1]) && requests[2].body().contains("Cuts a release"));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_index() {
    for text in [
        RELEASE.to_owned(),
        format!("\u{feff}{}", RELEASE.replace('\n', "\r\n")),
        format!("\n  \n{RELEASE}"),
        RELEASE.replace("---\n", "--- \n"),
        RELEASE.replace("name: release\n", ""),
        "---\n# why\ndescription: \"Cuts a release: tag and notes.\"\n---".to_owned(),
    ] {
        let skills = skills(&Project::with(&[("release/SKILL.md", &text)]));
        let expected = index("- release: Cuts a release: tag and notes.");
        assert_eq!(skills.index(), Some(&expected), "{text:?}: {:?}", skills.skipped());
    }
}

#[test]
fn a_skill_with_a_fault_is_named_and_the_others_work() {
    let nested = format!("---\ndescription: a\nb: {}\n---", "[".repeat(100_000));
    let long = format!("---\ndescription: {}\n---", "x".repeat(1025));
    for (text, why) in [
        ("# Steps", "does not begin with a `description`"),
        ("---\ndescription: a\n", "between two lines of `---`"),
        ("---\nname: a\n---", "missing field `description`"),
        ("---\nname: a\ndescription: Use when: b\n---", "line 3"),
        ("---\ndescription: ' '\n---", "has 0 characters"),
        (&long, "its `description` has 1025 characters, and can have 1 to 1024"),
        ("---\nname: good\ndescription: a\n---", "an earlier skill has the name `good`"),
        ("\0", "is a binary file"),
        (&"x".repeat(200_000), "the limit is 131072"),
        (&nested, "SKILL.md: "),
    ] {
        let good = ("good/SKILL.md", "---\ndescription: Works.\n---");
        let project = Project::with(&[good, ("poor/SKILL.md", text), ("README.md", "")]);
        let skills = skills(&project);
        assert_eq!(skills.index(), Some(&index("- good: Works.")));
        let [error] = skills.skipped() else { panic!("{:?}", skills.skipped()) };
        let (error, path) = (error.to_string(), project.root.join("poor").join("SKILL.md"));
        assert!(error.starts_with(path.to_str().unwrap()) && error.contains(why), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn folders_are_read_in_order_and_no_link_leads_out_of_one() {
    let skill = |text| format!("---\ndescription: {text}\n---");
    let project = Project::with(&[
        ("own/a/SKILL.md", &skill("Own.")),
        ("shared/a/SKILL.md", &skill("Shared.")),
        ("shared/b/SKILL.md", &skill("Shared.")),
        ("elsewhere/SKILL.md", &skill("Elsewhere.")),
    ]);
    project.link("own/c", "../elsewhere");
    let skills = Skills::open(["own", "shared"].map(|name| project.root.join(name))).unwrap();
    assert_eq!(skills.index(), Some(&index("- a: Own.\n- b: Shared.")));
    assert!(skills.skipped()[0].to_string().ends_with("c/SKILL.md: leads outside the folder"));
    let missing = Skills::open([project.root.join("missing")]).unwrap_err();
    assert!(missing.to_string().ends_with("missing: does not exist"));
}
