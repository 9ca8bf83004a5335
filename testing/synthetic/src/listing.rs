//! Reads `flow/tensors.txt`, the weights that diffusers and transformers expect of each network.

use crate::weight::Weight;

const TENSORS: &str = include_str!("../flow/tensors.txt");

pub(crate) fn weights(network: &str) -> Vec<Weight> {
    let section = TENSORS.lines().skip_while(|line| *line != network).skip(1);
    let lines = section.take_while(|line| !line.is_empty());
    lines.flat_map(|line| weights_of(line).expect("tensors.txt is well formed")).collect()
}

fn weights_of(line: &str) -> Option<Vec<Weight>> {
    let [names, shape, centre, half_width] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
    let shape: Vec<usize> = serde_json::from_str(shape).ok()?;
    let (centre, half_width) = (centre.parse().ok()?, half_width.parse().ok()?);
    Some(
        expand(names)?
            .into_iter()
            .map(|name| Weight::new(name, &shape, centre, half_width))
            .collect(),
    )
}

/// Every name that `{a,b}` and `{0..3}` stand for.
fn expand(pattern: &str) -> Option<Vec<String>> {
    let Some((start, rest)) = pattern.split_once('{') else { return Some(vec![pattern.into()]) };
    let (choices, rest) = rest.split_once('}')?;
    let choices: Vec<String> = match choices.strip_prefix("0..") {
        Some(last) => (0..=last.parse().ok()?).map(|i: usize| i.to_string()).collect(),
        None => choices.split(',').map(String::from).collect(),
    };
    let ends = expand(rest)?;
    let names =
        choices.iter().flat_map(|word| ends.iter().map(move |end| format!("{start}{word}{end}")));
    Some(names.collect())
}
