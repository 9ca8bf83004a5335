use inkwash_ops::op::{Binary, Op, Operand, Operation, Unary};
use inkwash_ops::{Graph, GraphBuilder, Tensor, TensorType};

/// All that a small graph is made from.
#[derive(Clone)]
struct Recipe {
    op: Operation,
    constant: [f32; 20],
    width: usize,
    is_swapped: bool,
    /// Of the input, the parameter, the output and the scope.
    names: [&'static str; 4],
}

fn graph(change: impl FnOnce(&mut Recipe)) -> Graph {
    let mut recipe = Recipe {
        op: Unary::Scale(0.0).into(),
        constant: [0.0; 20],
        width: 1,
        is_swapped: false,
        names: ["x", "weight", "y", "layer"],
    };
    change(&mut recipe);
    let (mut b, [input, parameter, output, scope]) = (GraphBuilder::new(), recipe.names);
    let x = b.input(input, TensorType::f32([20]));
    let weight = b.parameter(parameter, &[recipe.width]);
    let constant = b.constant(Tensor::from_f32(&[20], &recipe.constant).unwrap());
    let x = b.scoped(scope, |b| b.apply(recipe.op, &[x]));
    let x = b.apply(Binary::Sub, &if recipe.is_swapped { [weight, x] } else { [x, weight] });
    let y = b.add(x, constant);
    b.output(output, y);
    b.finish().unwrap()
}

#[test]
fn graphs_that_are_built_alike_are_the_same_computation() {
    assert!(graph(|_| {}).same_computation(&graph(|r| r.names[3] = "other scope")));
    let masked = || graph(|r| r.constant[..2].copy_from_slice(&[f32::NAN, f32::NEG_INFINITY]));
    assert!(masked().same_computation(&masked()));
}

#[test]
fn any_one_difference_makes_another_computation() {
    let graphs = [
        ("nothing", graph(|_| {})),
        ("an op", graph(|r| r.op = Unary::Silu.into())),
        ("an op with the same attribute", graph(|r| r.op = Unary::LeakyRelu(0.0).into())),
        ("an attribute", graph(|r| r.op = Unary::Scale(f32::from_bits(1)).into())),
        ("an attribute's sign", graph(|r| r.op = Unary::Scale(-0.0).into())),
        ("a constant", graph(|r| r.constant[19] = 1.0)),
        ("a constant's sign", graph(|r| r.constant[19] = -0.0)),
        ("a type", graph(|r| r.width = 20)),
        ("the order of operands", graph(|r| r.is_swapped = true)),
        ("an input", graph(|r| r.names[0] = "other")),
        ("a parameter", graph(|r| r.names[1] = "other")),
        ("an output", graph(|r| r.names[2] = "other")),
    ];
    for (first, a) in &graphs {
        for (second, b) in &graphs {
            assert_eq!(a.same_computation(&b.clone()), first == second, "{first}, and {second}");
        }
    }
}

/// An op whose `Debug` does not show what it adds.
#[derive(Clone)]
struct Offset(f64);

impl std::fmt::Debug for Offset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl Op for Offset {
    fn name(&self) -> &str {
        "offset"
    }

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        Ok(inputs[0].clone())
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        Ok(inputs[0].values.iter().map(|value| value + self.0).collect())
    }
}

#[test]
fn custom_ops_that_look_alike_are_not_taken_for_each_other() {
    let [one, two] = [1.0, 2.0].map(|offset| graph(|r| r.op = Operation::custom(Offset(offset))));
    assert!(!one.same_computation(&two));
    assert!(one.same_computation(&one));
}
