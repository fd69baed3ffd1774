//! The two rules about imports. Each returns its findings as text.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::source::{Crate, Import};

/// Stands for a module's own file among its children.
const OWN_FILE: &str = "self";

/// For each child of one module, the siblings that it imports, each with one such import.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import<'a>>>;

/// The shortest circle through each child of a module that lies on one.
pub fn circles(source: &Crate) -> Vec<String> {
    let imports = source.imports();
    let mut graphs = BTreeMap::<&[String], Graph>::new();
    for import in &imports {
        let depth = import.from.iter().zip(&import.to).take_while(|(a, b)| a == b).count();
        let [from, to] =
            [import.from, &import.to].map(|path| path.get(depth).map_or(OWN_FILE, String::as_str));
        let graph = graphs.entry(&import.from[..depth]).or_default();
        graph.entry(from).or_default().entry(to).or_insert(import);
    }

    let mut findings = Vec::new();
    for (parent, graph) in &graphs {
        let parent = parent.iter().fold("crate".to_owned(), |path, name| path + "::" + name);
        let found: BTreeSet<_> = graph.keys().filter_map(|start| circle(graph, start)).collect();
        for circle in found {
            let steps = circle.windows(2).map(|step| describe(source, graph[step[0]][step[1]]));
            let steps: String = steps.map(|step| format!("\n    {step}")).collect();
            findings.push(format!("a circle in {parent}: {}{steps}", circle.join(" -> ")));
        }
    }
    findings
}

/// The shortest way from `start` back to it, written from its least name round to that name.
fn circle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(mut way) = ways.pop_front() {
        let Some(next) = graph.get(way.last()?) else { continue };
        if next.contains_key(start) {
            let least = (0..way.len()).min_by_key(|index| way[*index])?;
            way.rotate_left(least);
            way.push(way[0]);
            return Some(way);
        }
        let unseen = next.keys().filter(|name| seen.insert(**name));
        ways.extend(unseen.map(|name| [&way[..], &[*name]].concat()));
    }
    None
}

/// The top-level modules that `order` lacks, and the imports of one that comes later in it.
pub fn against_order(source: &Crate, order: &[&str]) -> Vec<String> {
    let place = |name: &String| order.iter().position(|listed| listed == name);
    let mut findings = Vec::new();
    for name in source.modules.keys().filter(|path| path.len() == 1).flatten() {
        if place(name).is_none() {
            findings.push(format!("{name} has no place in the order of modules"));
        }
    }
    let mut reported = BTreeSet::new();
    for import in source.imports() {
        if let (Some(from), Some(to)) = (import.from.first(), import.to.first())
            && place(from).zip(place(to)).is_some_and(|(from, to)| from < to)
            && reported.insert((import.from, to.clone()))
        {
            let how = describe(source, &import);
            findings.push(format!("{from} imports {to}, which comes after it\n    {how}"));
        }
    }
    findings
}

fn describe(source: &Crate, import: &Import) -> String {
    let [from, to] = [import.from, &import.to].map(|name| source.modules[name].file.display());
    format!("{from} takes `{}` from {to}", import.path.join("::"))
}
