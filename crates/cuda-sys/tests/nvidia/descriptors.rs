//! Each descriptor is made, queried and refused.

use inkwash_cuda_sys::cublaslt::{self, Matmul, MatmulDescription, MatrixLayout, Preference};
use inkwash_cuda_sys::cudnn::*;
use inkwash_cuda_sys::nvrtc::{self, Source};
use inkwash_cuda_sys::{Element, Error, Result};

use crate::{ELEMENTS, library_refuses, refused};

fn tensor(shape: [usize; 4]) -> Tensor {
    Tensor::new(Element::F32, Layout::NHWC, shape).unwrap()
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn cudnn_tensors_and_filters() -> Result<()> {
    let shape = [2, 3, 5, 7];
    for element in ELEMENTS {
        for (layout, strides) in [(Layout::NCHW, [105, 35, 7, 1]), (Layout::NHWC, [105, 1, 21, 3])]
        {
            let tensor = Tensor::new(element, layout, shape)?;
            assert_eq!((tensor.element()?, tensor.shape()?), (element, shape));
            assert_eq!((tensor.strides()?, tensor.bytes()?), (strides, 210 * element.bytes()));
            let filter = Filter::new(element, layout, shape)?;
            assert_eq!((filter.element()?, filter.layout()?), (element, layout));
            assert_eq!((filter.shape()?, filter.bytes()?), (shape, 210 * element.bytes()));
        }
    }
    let padded = Tensor::strided(Element::F32, shape, [140, 1, 28, 4])?;
    assert_eq!(padded.strides()?, [140, 1, 28, 4]);
    assert!(padded.bytes()? >= 4 * 279);

    let empty = Tensor::new(Element::F32, Layout::NCHW, [1, 0, 1, 1]);
    assert!(empty.as_ref().is_err_and(|error| error.to_string().contains("c <= 0")), "{empty:?}");
    library_refuses(empty);
    library_refuses(Tensor::strided(Element::F32, shape, [1, 0, 1, 1]));
    library_refuses(Filter::new(Element::F16, Layout::NHWC, [1, 1, 0, 1]));
    refused(Tensor::new(Element::F32, Layout::NCHW, [1, 1, 1 << 16, 1 << 16]), "more than");
    refused(Filter::new(Element::F32, Layout::NCHW, [usize::MAX; 4]), "more than");
    refused(Tensor::strided(Element::F32, shape, [1 << 31, 1, 1, 1]), "at most");
    refused(Tensor::strided(Element::F32, shape, [1, 1 << 30, 1, 1]), "at most");
    Ok(())
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn cudnn_convolutions_and_pooling() -> Result<()> {
    let geometry = [[1, 2], [2, 3], [4, 1]];
    let convolution = Convolution::new(geometry[0], geometry[1], geometry[2])?;
    assert_eq!((convolution.groups()?, convolution.math()?), (1, Math::EXACT));
    let convolution = convolution.with_groups(2)?.with_math(Math::TENSOR_CORES)?;
    assert_eq!(convolution.geometry()?, geometry);
    assert_eq!((convolution.groups()?, convolution.math()?), (2, Math::TENSOR_CORES));
    let filter = Filter::new(Element::F32, Layout::NHWC, [6, 2, 3, 3])?;
    assert_eq!(convolution.output_shape(&tensor([1, 4, 11, 11]), &filter)?, [1, 6, 3, 5]);
    refused(convolution.output_shape(&tensor([1, 5, 11, 11]), &filter), "channels");
    refused(convolution.output_shape(&tensor([1, 4, 6, 11]), &filter), "larger");
    let far = Convolution::new([1 << 30, 0], [1, 1], [1, 1])?;
    refused(far.output_shape(&tensor([1, 2, 3, 3]), &filter), "at most");
    refused(convolution.with_groups(0), "group");
    library_refuses(Convolution::new([0, 0], [0, 1], [1, 1]));
    library_refuses(Convolution::new([0, 0], [1, 1], [1, 0]));

    for mode in [PoolingMode::MAX, PoolingMode::MEAN, PoolingMode::MEAN_WITH_PADDING] {
        let pooling = Pooling::new(mode, [3, 2], [1, 0], [2, 3])?;
        assert_eq!((pooling.mode()?, pooling.geometry()?), (mode, [[3, 2], [1, 0], [2, 3]]));
        assert_eq!(pooling.output_shape(&tensor([2, 3, 8, 8]))?, [2, 3, 4, 3]);
        refused(pooling.output_shape(&tensor([2, 3, 8, 1])), "larger");
        library_refuses(Pooling::new(mode, [0, 2], [0, 0], [1, 1]));
        library_refuses(Pooling::new(mode, [2, 2], [0, 0], [1, 0]));
    }
    Ok(())
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn cudnn_activations_arithmetic_and_reductions() -> Result<()> {
    use ActivationMode as A;
    for mode in [A::SIGMOID, A::RELU, A::TANH, A::CLIPPED_RELU, A::ELU, A::SWISH, A::IDENTITY] {
        assert_eq!(Activation::new(mode, 1.0)?.mode()?, mode);
    }
    assert_eq!(Activation::new(A::CLIPPED_RELU, 6.0)?.coefficient()?, 6.0);
    refused(Activation::new(A::ELU, f64::NAN), "finite");

    let [whole, row, other] = [[2, 3, 4, 5], [1, 3, 1, 1], [2, 2, 4, 5]].map(tensor);
    for op in [TensorOp::ADD, TensorOp::MUL, TensorOp::MIN, TensorOp::MAX, TensorOp::SQRT] {
        let described = OpTensor::new(op)?;
        assert_eq!((described.op()?, described.output_shape(&whole, &row)?), (op, [2, 3, 4, 5]));
        refused(described.output_shape(&row, &whole), "broadcast");
    }
    use ReduceOp as R;
    for op in [R::SUM, R::PRODUCT, R::MIN, R::MAX, R::MEAN, R::NORM1, R::NORM2] {
        let reduce = Reduce::new(op)?;
        assert_eq!((reduce.op()?, reduce.check(&whole, &row)), (op, Ok(())));
        refused(reduce.check(&whole, &other), "reduced");
        refused(reduce.check(&whole, &whole), "reduced");
        refused(
            reduce.check(&Tensor::new(Element::Bf16, Layout::NHWC, [2, 3, 4, 5])?, &row),
            "bf16",
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn cublaslt_layouts() -> Result<()> {
    for element in ELEMENTS {
        let rows = MatrixLayout::new(element, [3, 5], [8, 1])?.batched(2, 100)?;
        assert_eq!((rows.element()?, rows.is_column_major()?), (element, false));
        assert_eq!((rows.shape()?, rows.strides()?), ([2, 3, 5], [100, 8, 1]));
        assert_eq!(rows.bytes()?, 121 * element.bytes());
    }
    let layout = |shape, strides| MatrixLayout::new(Element::F32, shape, strides);
    assert_eq!(layout([5, 1], [1, 1])?.strides()?, [0, 1, 5]);
    assert_eq!(layout([5, 1], [3, 0])?.strides()?, [0, 3, 1]);
    assert_eq!(layout([1, 5], [0, 1])?.strides()?, [0, 1, 1]);
    refused(layout([3, 5], [2, 6]), "neither order");
    refused(layout([3, 5], [1, 2]), "neither order");
    refused(layout([0, 5], [1, 1]), "empty");
    refused(layout([1 << 31, 1], [1, 1]), "at most");
    refused(layout([3, 5], [1, 3])?.batched(0, 15), "at least one");
    Ok(())
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn cublaslt_descriptions_and_preferences() -> Result<()> {
    use cublaslt::Activation as A;
    let plain = MatmulDescription::new()?;
    assert_eq!((plain.transposes()?, plain.activation()?), ([false; 2], A::IDENTITY));
    let described = |activation| {
        MatmulDescription::new()?.with_transposes([true, false])?.with_activation(activation)
    };
    for activation in [A::IDENTITY, A::RELU, A::GELU_TANH] {
        let found = described(activation)?;
        assert_eq!((found.transposes()?, found.activation()?), ([true, false], activation));
    }
    let matrix = |shape| MatrixLayout::column_major(Element::F16, shape).unwrap();
    let factors = || [[4, 2], [4, 3]].map(matrix);
    Matmul::new(described(A::RELU)?, factors(), matrix([2, 3]))?;
    refused(Matmul::new(plain, factors(), matrix([2, 3])), "times");
    let by_rows = MatrixLayout::new(Element::F16, [2, 3], [3, 1])?;
    refused(Matmul::new(described(A::RELU)?, factors(), by_rows), "column-major");
    let mixed = [matrix([4, 2]), MatrixLayout::column_major(Element::F32, [4, 3])?];
    refused(Matmul::new(described(A::RELU)?, mixed, matrix([2, 3])), "element type");
    let in_bf16 = MatrixLayout::column_major(Element::Bf16, [2, 3])?;
    refused(Matmul::new(described(A::RELU)?, factors(), in_bf16), "or f32");
    let [a, b, d] = [[4, 2], [4, 3], [2, 3]].map(|shape| matrix(shape).batched(2, 0).unwrap());
    refused(Matmul::new(described(A::RELU)?, [a, b], d), "on each other");

    let preference = Preference::new()?;
    assert_eq!((preference.workspace()?, preference.alignment()?), (0, 256));
    let preference = preference.with_workspace(1 << 33)?.with_alignment(16)?;
    assert_eq!((preference.workspace()?, preference.alignment()?), (1 << 33, 16));
    refused(preference.with_alignment(24), "power of two");
    Ok(())
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn nvrtc_compiles_or_says_why_not() -> Result<()> {
    let header = Source::new("one.h", "#define ONE 1");
    let text = "#include \"one.h\"\nextern \"C\" __global__ void set(int* x) { *x = ONE + TWO; }";
    let compile = |architecture, options: &[&str]| {
        nvrtc::compile(Source::new("set.cu", text), &[header], architecture, options)
    };
    assert!(compile(80, &["-DTWO=2"])?.code.starts_with(b"\x7fELF"));
    // A card that the library does not know gets PTX for the nearest that it does.
    let ptx = String::from_utf8(compile(99, &["-DTWO=2"])?.code).unwrap();
    assert!(ptx.contains(".target sm_90") && ptx.ends_with('\0'), "{ptx}");
    for (outcome, words) in [(compile(80, &[]), "TWO"), (compile(11, &[]), "architecture")] {
        let explains = matches!(&outcome, Err(Error::Compile { log, .. }) if log.contains(words));
        assert!(explains, "{outcome:?}");
    }
    refused(compile(80, &["\0"]), "NUL");
    Ok(())
}

#[test]
#[ignore = "needs NVIDIA's libraries"]
fn cublaslt_products_of_bytes() -> Result<()> {
    use Element::{Bf16, F8E4M3, I8, I32};
    let of = |description: MatmulDescription, [factors, sums]: [Element; 2], depth| {
        let factor = || MatrixLayout::column_major(factors, [depth, depth]);
        Matmul::new(
            description,
            [factor()?, factor()?],
            MatrixLayout::column_major(sums, [depth; 2])?,
        )
    };
    let integer = || MatmulDescription::integer()?.with_transposes([true, false]);
    let real = || MatmulDescription::new()?.with_transposes([true, false]);
    of(integer()?, [I8, I32], 32)?;
    of(real()?, [F8E4M3, Bf16], 32)?;
    refused(of(integer()?, [I8, Bf16], 32), "cannot give");
    refused(of(real()?, [F8E4M3; 2], 32), "cannot give");
    refused(of(real()?, [I8, I32], 32), "not one for");
    refused(of(integer()?, [Bf16; 2], 32), "not one for");
    refused(of(integer()?, [I8, I32], 24), "16 bytes");
    refused(of(MatmulDescription::integer()?, [I8, I32], 32), "transposed");
    let relu = integer()?.with_activation(cublaslt::Activation::RELU)?;
    refused(of(relu, [I8, I32], 32), "no activation");
    Ok(())
}
