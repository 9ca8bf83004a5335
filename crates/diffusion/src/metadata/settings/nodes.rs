//! The nodes of a ComfyUI graph, and the links between them.

use std::collections::HashSet;
use std::iter;

use serde_json::{Map, Value};

/// The inputs of nodes that only hand on a value.
const HANDED_ON: [&str; 6] = ["value", "text", "string", "seed", "int", "float"];
/// Each node of a chain may start another. Nodes beyond are named as not honoured.
const LONGEST_CHAIN: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    graph: &'a Map<String, Value>,
    pub id: &'a str,
    pub class: &'a str,
    inputs: &'a Map<String, Value>,
}

/// Of a string, a number or a truth value.
pub(super) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(graph: &'a Map<String, Value>, id: &str) -> Option<Self> {
        let (id, node) = graph.get_key_value(id)?;
        let (class, inputs) = (node.get("class_type")?.as_str()?, node.get("inputs")?.as_object()?);
        Some(Self { graph, id, class, inputs })
    }

    /// The node that gives the input `name`.
    pub(super) fn source(self, name: &str) -> Option<Self> {
        Self::new(self.graph, &text_of(self.inputs.get(name)?.get(0)?)?)
    }

    /// The input `name`, as it is written here or in the node that hands it on.
    pub(super) fn value(self, name: &str) -> Option<String> {
        let handed_on = || {
            let last = self.source(name)?.chain(&HANDED_ON).pop()?;
            HANDED_ON.iter().find_map(|name| text_of(last.inputs.get(*name)?))
        };
        text_of(self.inputs.get(name)?).or_else(handed_on)
    }

    /// This node, the one that gives the first of these inputs that it has, and so on.
    pub(super) fn chain(self, names: &[&str]) -> Vec<Self> {
        let mut seen = HashSet::new();
        iter::successors(Some(self), |node| names.iter().find_map(|name| node.source(name)))
            .take_while(|node| seen.insert(node.id))
            .take(LONGEST_CHAIN)
            .collect()
    }

    /// This node and all that it depends on, nearer ones first.
    pub(super) fn with_ancestors(self) -> Vec<Self> {
        let (mut found, mut seen, mut next) = (vec![self], HashSet::from([self.id]), 0);
        while let Some(&node) = found.get(next) {
            let sources = node.inputs.keys().filter_map(|name| node.source(name));
            found.extend(sources.filter(|source| seen.insert(source.id)));
            next += 1;
        }
        found
    }
}
