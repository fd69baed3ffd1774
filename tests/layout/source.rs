//! Reads a crate's modules, and finds where the items that each one names are defined.
//!
//! Only paths count. A method call or a `macro_rules!` macro in textual scope names no module, and
//! an item that a macro generates is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The segments of a path. That of a module starts below the crate root.
pub type Segments = Vec<String>;
type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// How many `use` items are followed from a name to its definition.
const MAX_HOPS: usize = 8;

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
}

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    defined: BTreeSet<String>,
    /// Each name that a `use` brings in, with what it stands for.
    aliases: Vec<(String, Segments)>,
    globs: Vec<Segments>,
    /// Every path in its code and in its private `use` items.
    mentions: BTreeSet<Segments>,
}

/// The module `from` names `path`, which is defined in the module `to`.
pub struct Import<'a> {
    pub from: &'a [String],
    pub to: Segments,
    pub path: &'a [String],
}

enum Target {
    Module(Segments),
    ItemIn(Segments),
}

impl Crate {
    pub fn parse(root: &str, read: Read) -> Self {
        let (mut this, root) = (Self::default(), Path::new(root));
        let items = items_of(root, read);
        this.add(Vec::new(), root, root.parent().unwrap(), &items, read);
        this
    }

    /// Adds a module with all below it. The files of its children lie in `folder`.
    fn add(&mut self, name: Segments, file: &Path, folder: &Path, items: &[Item], read: Read) {
        let mut module = Module { file: file.into(), ..Module::default() };
        for item in items {
            let Item::Mod(child) = item else {
                module.defined.extend(name_of(item).map(ToString::to_string));
                module.visit_item(item);
                continue;
            };
            if child.attrs.iter().any(is_for_tests) {
                continue;
            }
            let ident = child.ident.to_string();
            let (below, name) = (folder.join(&ident), [&name[..], &[ident]].concat());
            if let Some((_, items)) = &child.content {
                self.add(name, file, &below, items, read);
            } else if let Some(path) = child.attrs.iter().find_map(path_attribute) {
                let file = file.with_file_name(path);
                self.add(name, &file, file.parent().unwrap(), &items_of(&file, read), read);
            } else {
                let flat = Some(below.with_extension("rs")).filter(|file| read(file).is_some());
                let file = flat.unwrap_or_else(|| below.join("mod.rs"));
                self.add(name, &file, &below, &items_of(&file, read), read);
            }
        }
        self.modules.insert(name, module);
    }

    /// Every path that leads from one module of the crate to another.
    pub fn imports(&self) -> Vec<Import<'_>> {
        let mut imports = Vec::new();
        for (from, module) in &self.modules {
            for path in &module.mentions {
                let to = match self.resolve(from, path, MAX_HOPS) {
                    Some(Target::ItemIn(to)) => to,
                    // A lone word is a variable, and to name an ancestor takes nothing from it.
                    Some(Target::Module(to)) if path.len() > 1 && !from.starts_with(&to) => to,
                    _ => continue,
                };
                if to != *from {
                    imports.push(Import { from, to, path });
                }
            }
        }
        imports
    }

    /// What `path` means in the module `at`, or `None` if it is local or of another crate.
    fn resolve(&self, at: &[String], path: &[String], hops: usize) -> Option<Target> {
        let Some((first, rest)) = path.split_first() else {
            return Some(Target::Module(at.to_vec()));
        };
        match first.as_str() {
            "crate" => return self.resolve(&[], rest, hops),
            "self" => return self.resolve(at, rest, hops),
            "super" => return self.resolve(at.split_last()?.1, rest, hops),
            _ => {}
        }
        let module = &self.modules[at];
        let follow = |to: &[String], rest: &[String]| {
            self.resolve(at, &[to, rest].concat(), hops.checked_sub(1)?)
        };
        let child = || {
            let child = [at, std::slice::from_ref(first)].concat();
            self.modules.contains_key(&child).then(|| self.resolve(&child, rest, hops))?
        };
        let item = || {
            let mut aliases = module.aliases.iter().filter(|(name, _)| name == first);
            let aliased = aliases.find_map(|(_, to)| follow(to, rest));
            aliased.or_else(|| module.defined.contains(first).then(|| Target::ItemIn(at.to_vec())))
        };
        // A function may have the name of a module, and only the module has paths below it.
        let named = if rest.is_empty() { item().or_else(child) } else { child().or_else(item) };
        named.or_else(|| module.globs.iter().find_map(|glob| follow(glob, path)))
    }
}

impl Module {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_reexport: bool) {
        let (ident, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(path.clone(), tree, is_reexport);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.mentions.extend((!is_reexport).then(|| path.clone()));
                return self.globs.push(path);
            }
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        path.extend((ident != "self").then(|| ident.to_string()));
        self.mentions.extend((!is_reexport).then(|| path.clone()));
        self.aliases.extend(name.or(path.last().cloned()).map(|name| (name, path)));
    }

    /// Picks the paths out of tokens that need not be Rust syntax.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Segments::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(ident) if colons == 2 => path.push(ident.to_string()),
                other => {
                    self.mentions.insert(std::mem::take(&mut path));
                    match other {
                        TokenTree::Ident(ident) => path.push(ident.to_string()),
                        TokenTree::Group(group) => self.add_tokens(group.stream()),
                        _ => {}
                    }
                }
            }
            colons = 0;
        }
        self.mentions.insert(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            let is_reexport = !matches!(item.vis, syn::Visibility::Inherited);
            self.add_use(Vec::new(), &item.tree, is_reexport);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.mentions.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        // The paths in quoted code belong to the crate that it is generated for.
        if !call.path.segments.iter().any(|it| it.ident.to_string().contains("quote")) {
            self.add_tokens(call.tokens.clone());
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

fn items_of(file: &Path, read: Read) -> Vec<Item> {
    let text = read(file).unwrap_or_else(|| panic!("{} cannot be read", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(it) => Some(&it.ident),
        Item::Enum(it) => Some(&it.ident),
        Item::Fn(it) => Some(&it.sig.ident),
        Item::Macro(it) => it.ident.as_ref(),
        Item::Static(it) => Some(&it.ident),
        Item::Struct(it) => Some(&it.ident),
        Item::Trait(it) => Some(&it.ident),
        Item::Type(it) => Some(&it.ident),
        Item::Union(it) => Some(&it.ident),
        _ => None,
    }
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    let syn::Meta::List(list) = &attribute.meta else { return false };
    let condition = list.tokens.to_string().replace(' ', "");
    list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
}

fn path_attribute(attribute: &syn::Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok().filter(|it| it.path.is_ident("path"))?;
    match &pair.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}
