//! Each call is run, on whole numbers that every element type holds exactly.

use inkwash_cuda_sys::cublaslt::{
    self, CublasLt, Matmul, MatmulCall, MatmulDescription, MatrixLayout, Preference,
};
use inkwash_cuda_sys::cudnn::*;
use inkwash_cuda_sys::{Buffer, Device, Element, Error, Graph, HostBuffer, Result, Stream};

use crate::{ELEMENTS, refused};

/// Numbers of one type on a stream.
struct Numbers(Stream, Element);

impl Numbers {
    /// One for each type that the device has.
    fn each(test: impl Fn(&Self) -> Result<()>) -> Result<()> {
        let device = Device::new(0)?;
        let elements = &ELEMENTS[..if device.architecture() < 80 { 2 } else { 3 }];
        elements.iter().try_for_each(|&element| test(&Self(Stream::new(&device)?, element)))
    }

    fn upload(&self, values: &[f32]) -> Buffer {
        Buffer::from_bytes(&self.0, &self.1.encode(values)).unwrap()
    }

    fn blank(&self, count: usize) -> Buffer {
        self.upload(&vec![f32::NAN; count])
    }

    fn download(&self, buffer: &Buffer) -> Vec<f32> {
        self.1.decode(&buffer.read().unwrap()).unwrap()
    }

    fn tensor(&self, shape: [usize; 4]) -> Tensor {
        Tensor::new(self.1, Layout::NHWC, shape).unwrap()
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn convolutions() -> Result<()> {
    Numbers::each(|n| {
        let mut cudnn = Cudnn::new(&n.0)?;
        // Two channels on a row of three pixels, and two filters of two taps.
        let (input, output) = (n.tensor([1, 2, 1, 3]), n.tensor([1, 2, 1, 2]));
        let filter = Filter::new(n.1, Layout::NHWC, [2, 2, 1, 2])?;
        let conv = Convolution::new([0, 0], [1, 1], [1, 1])?;
        let conv = if n.1 == Element::F32 { conv } else { conv.with_math(Math::TENSOR_CORES)? };
        let algorithm = Algorithm::IMPLICIT_PRECOMP_GEMM;
        let room = cudnn.convolution_workspace(&conv, algorithm, &input, &filter, &output)?;
        let (x, y) = (n.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), n.blank(4));
        let w = n.upload(&[1.0, 0.0, 0.0, 10.0, 0.0, -1.0, 0.0, 0.0]);
        // The fused call may need more than the plain one.
        let workspace = Buffer::new(&n.0, room + (1 << 20))?;
        let call_into = |output| {
            ConvolutionCall::new(algorithm, (&input, &x), (&filter, &w), output, &workspace)
        };
        let call = call_into((&output, &y));
        cudnn.convolve(&conv, call)?;
        assert_eq!(n.download(&y), [41.0, -2.0, 63.0, -4.0]);
        cudnn.convolve_onto(&conv, call)?;
        assert_eq!(n.download(&y), [82.0, -4.0, 126.0, -8.0]);

        let bias = (&n.tensor([1, 2, 1, 1]), &n.upload(&[100.0, 1.0]));
        let addend = n.upload(&[1.0, 2.0, 3.0, 0.0]);
        for (mode, last) in [(ActivationMode::IDENTITY, -3.0), (ActivationMode::RELU, 0.0)] {
            cudnn.convolve_and_add(&conv, call, &addend, bias, &Activation::new(mode, 0.0)?)?;
            assert_eq!(n.download(&y), [142.0, 1.0, 166.0, last]);
        }
        let tanh = Activation::new(ActivationMode::TANH, 0.0)?;
        refused(cudnn.convolve_and_add(&conv, call, &addend, bias, &tanh), "cannot fuse");
        let relu = Activation::new(ActivationMode::RELU, 0.0)?;
        refused(cudnn.convolve_and_add(&conv, call, &x, bias, &relu), "memory of the input");

        let (short, skewed) = (n.blank(3), n.blank(8).slice(4, 4 * n.1.bytes())?);
        let stranger = Buffer::new(&Stream::new(&Device::new(0)?)?, 16)?;
        let in_workspace = workspace.slice(0, 16)?;
        let mut into = |output| cudnn.convolve(&conv, call_into(output));
        refused(into((&output, &in_workspace)), "overlaps");
        refused(into((&output, &short)), "bytes");
        refused(into((&output, &skewed)), "aligned");
        refused(into((&output, &stranger)), "another stream");
        refused(into((&output, &x)), "overlaps");
        refused(into((&input, &y)), "shape");
        Ok(())
    })
}

#[test]
#[ignore = "needs a CUDA device"]
fn operations_are_checked() -> Result<()> {
    Device::new(0)?;
    let tensor = |shape| Tensor::new(Element::F32, Layout::NHWC, shape).unwrap();
    let convolution = Convolution::new([1, 0], [2, 1], [1, 2])?.with_groups(2)?;
    let (input, output) = (tensor([2, 6, 9, 9]), tensor([2, 4, 5, 5]));
    let filter = Filter::new(Element::F32, Layout::NHWC, [4, 3, 3, 3])?;
    for addends in [Addends::None, Addends::Output, Addends::Bias, Addends::BiasAndResidual] {
        Operations::convolution(&convolution, &input, &filter, &output, addends)?;
        refused(Operations::convolution(&convolution, &input, &filter, &input, addends), "shape");
    }

    let heads = |heads, tokens| {
        Tensor::strided(Element::Bf16, [2, heads, tokens, 128], [tokens * 1024, 128, 1024, 1])
    };
    let (q, k, three) = (heads(4, 70)?, heads(2, 35)?, heads(3, 35)?);
    if version()? < 91301 {
        refused(Operations::attention([&q, &k, &k], &q, 0.1), "9.13.1");
        return Ok(());
    }
    Operations::attention([&q, &k, &k], &q, 0.1)?;
    refused(Operations::attention([&q, &three, &three], &q, 0.1), "groups");
    refused(Operations::attention([&q, &k, &q], &q, 0.1), "V has shape");
    refused(Operations::attention([&q, &k, &k], &k, 0.1), "the output has shape");
    Ok(())
}

/// The first engine that loads and needs no more than a megabyte, with its workspace.
fn first_plan(stream: &Stream, cudnn: &mut Cudnn, work: &Operations) -> Result<(Plan, Buffer)> {
    let engines = cudnn.engines(work)?;
    let mut plans = engines.iter().filter_map(|engine| cudnn.plan(engine).ok());
    let plan = plans.find(|plan| plan.workspace() <= 1 << 20).expect("no engine runs");
    Buffer::new(stream, plan.workspace()).map(|workspace| (plan, workspace))
}

#[test]
#[ignore = "needs a CUDA device"]
fn convolutions_by_the_graph_api() -> Result<()> {
    Numbers::each(|n| {
        let mut cudnn = Cudnn::new(&n.0)?;
        // Pixel `p` holds `p + 1`, and output `k` has `k` at the first tap of one channel.
        let (input, output) = (n.tensor([1, 8, 1, 3]), n.tensor([1, 8, 1, 2]));
        let filter = Filter::new(n.1, Layout::NHWC, [8, 8, 1, 2])?;
        let conv = Convolution::new([0, 0], [1, 1], [1, 1])?.with_math(Math::TENSOR_CORES)?;
        let each =
            |count, value: fn(usize) -> usize| Vec::from_iter((0..count).map(|i| value(i) as f32));
        let x = n.upload(&each(24, |i| i / 8 + 1));
        let w = n.upload(&each(128, |i| if i % 16 == 3 { i / 16 } else { 0 }));
        let (bias, residual) = (n.upload(&each(8, |k| 10 * k)), n.upload(&each(16, |i| i)));
        type Added = fn(usize) -> usize;
        let cases: [(_, &[&Buffer], Added); 4] = [
            (Addends::None, &[&x, &w], |_| 0),
            (Addends::Output, &[&x, &w], |_| 100),
            (Addends::Bias, &[&x, &w, &bias], |i| i % 8 * 10),
            (Addends::BiasAndResidual, &[&x, &w, &bias, &residual], |i| i % 8 * 10 + i),
        ];
        for (addends, inputs, added) in cases {
            let work = Operations::convolution(&conv, &input, &filter, &output, addends)?;
            let ((plan, workspace), y) =
                (first_plan(&n.0, &mut cudnn, &work)?, n.upload(&[100.0; 16]));
            refused(cudnn.execute(&plan, &inputs[1..], &y, &workspace), "inputs");
            refused(cudnn.execute(&plan, inputs, &x, &workspace), "overlaps");
            refused(cudnn.execute(&plan, inputs, &n.blank(15), &workspace), "bytes");
            // The graph keeps the plan.
            let graph = Graph::capture(&n.0, || cudnn.execute(&plan, inputs, &y, &workspace))?;
            drop(plan);
            graph.launch()?;
            drop(graph);
            let wanted = (0..16).map(|i| ((i / 8 + 1) * (i % 8) + added(i)) as f32);
            assert_eq!(n.download(&y), Vec::from_iter(wanted), "{addends:?}");
        }
        Ok(())
    })
}

#[test]
#[ignore = "needs a CUDA device"]
fn fused_attention() -> Result<()> {
    let device = Device::new(0)?;
    let n = Numbers(Stream::new(&device)?, Element::F16);
    let heads =
        |heads| Tensor::strided(n.1, [1, heads, 2, 128], [256 * heads, 128, 128 * heads, 1]);
    let (mut cudnn, two, one) = (Cudnn::new(&n.0)?, heads(2)?, heads(1)?);
    let work = Operations::attention([&two, &one, &one], &two, 0.25);
    if version()? < 91301 {
        refused(work, "9.13.1");
    } else if device.architecture() < 80 {
        assert!(cudnn.engines(&work?)?.is_empty());
    } else {
        // A query sees only the key of its sign, or both alike if it is 0.
        let rows = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|&value| [value; 128]));
        let qkv =
            [&[1.0, -1.0, 0.0, 1.0][..], &[1.0, -1.0], &[2.0, 4.0]].map(|x| n.upload(&rows(x)));
        let ((plan, workspace), y) = (first_plan(&n.0, &mut cudnn, &work?)?, n.blank(512));
        cudnn.execute(&plan, &qkv.each_ref(), &y, &workspace)?;
        assert_eq!(n.download(&y), rows(&[2.0, 4.0, 3.0, 2.0]));
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn products_in_8_bits_and_in_tf32() -> Result<()> {
    let device = Device::new(0)?;
    let stream = Stream::new(&device)?;
    let (cublaslt, of) = (CublasLt::new(&stream)?, |element| Numbers(stream.clone(), element));
    // The first sum of a layer whose weights are all `a`, on inputs that are all `b`.
    let run = |description: MatmulDescription, [factors, sums]: [Element; 2], values: [f32; 2]| {
        let layout = |element| MatrixLayout::column_major(element, [32, 32]);
        let description = description.with_transposes([true, false])?;
        let matmul = Matmul::new(description, [layout(factors)?, layout(factors)?], layout(sums)?)?;
        let Some(best) = cublaslt.algorithms(&matmul, &Preference::new()?)?.into_iter().next()
        else {
            return Ok(None);
        };
        let [a, b] = values.map(|value| of(factors).upload(&[value; 1024]));
        let (y, workspace) = (of(sums).blank(1024), Buffer::new(&stream, 0)?);
        cublaslt.multiply(&best, MatmulCall::new([&a, &b], &y, &workspace))?;
        Ok::<_, Error>(Some(of(sums).download(&y)[0]))
    };
    if device.architecture() >= 75 {
        let types = [Element::I8, Element::I32];
        assert_eq!(run(MatmulDescription::integer()?, types, [-128.0, 127.0])?, Some(-520_192.0));
    }
    let scales = [0.5, 0.125].map(|scale| of(Element::F32).upload(&[scale]));
    let scaled = MatmulDescription::new()?.with_scales(scales.each_ref().map(Some))?;
    let found = run(scaled, [Element::F8E4M3, Element::F16], [448.0, -1.5])?;
    assert_eq!(found, (device.architecture() >= 89).then_some(-1344.0));

    // The library may round the first factor, and need not.
    let (types, values) = ([Element::F32; 2], [1.0 + 1.0 / 8192.0, 1.0]);
    assert_eq!(run(MatmulDescription::new()?, types, values)?, Some(32.0 * values[0]));
    let found = run(MatmulDescription::tf32()?, types, values)?;
    assert!([Some(32.0), Some(32.0 * values[0])].contains(&found), "{found:?}");
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn activations_pooling_arithmetic_and_reductions() -> Result<()> {
    Numbers::each(|n| {
        let mut cudnn = Cudnn::new(&n.0)?;
        let (picture, pixel) = (n.tensor([1, 2, 1, 2]), n.tensor([1, 2, 1, 1]));
        let (x, y, z) = (n.upload(&[-2.0, 3.0, 8.0, 5.0]), n.blank(4), n.blank(2));
        let (input, output, reduced) = ((&picture, &x), (&picture, &y), (&pixel, &z));

        cudnn.activate(&Activation::new(ActivationMode::CLIPPED_RELU, 6.0)?, input, output)?;
        assert_eq!(n.download(&y), [0.0, 3.0, 6.0, 5.0]);
        cudnn.pool(&Pooling::new(PoolingMode::MEAN, [1, 2], [0, 0], [1, 1])?, input, reduced)?;
        assert_eq!(n.download(&z), [3.0, 4.0]);
        cudnn.combine(&OpTensor::new(TensorOp::MUL)?, [input, reduced], output)?;
        assert_eq!(n.download(&y), [-6.0, 12.0, 24.0, 20.0]);

        let planes = (&Tensor::new(n.1, Layout::NCHW, [1, 2, 1, 2])?, &y);
        let (relu, add) =
            (Activation::new(ActivationMode::RELU, 0.0)?, OpTensor::new(TensorOp::ADD)?);
        cudnn.activate(&relu, output, output)?;
        cudnn.combine(&add, [output, reduced], output)?;
        assert_eq!(n.download(&y), [3.0, 16.0, 27.0, 24.0]);
        refused(cudnn.activate(&relu, planes, output), "overlaps");
        refused(cudnn.combine(&add, [planes, reduced], output), "overlaps");

        let holed = (&picture, &n.upload(&[1.0, f32::NAN, 2.0, 3.0]));
        let is_holed = |values: Vec<f32>| !values[0].is_nan() && values[1].is_nan();
        cudnn.activate(&relu, holed, output)?;
        cudnn.pool(&Pooling::new(PoolingMode::MAX, [1, 2], [0, 0], [1, 1])?, holed, reduced)?;
        assert!(is_holed(n.download(&y)) && is_holed(n.download(&z)));

        // `descriptors` checks that bf16 is refused.
        if n.1 != Element::Bf16 {
            let sum = Reduce::new(ReduceOp::SUM)?;
            let workspace = Buffer::new(&n.0, cudnn.reduce_workspace(&sum, &picture, &pixel)?)?;
            cudnn.reduce(&sum, input, reduced, &workspace)?;
            assert_eq!(n.download(&z), [6.0, 8.0]);
        }
        Ok(())
    })
}

#[test]
#[ignore = "needs a CUDA device"]
fn matrix_products() -> Result<()> {
    Numbers::each(|n| {
        let cublaslt = CublasLt::new(&n.0)?;
        let (a, b) = (n.upload(&[1.0, 2.0, 3.0, 4.0]), n.upload(&[1.0, 10.0, -1.0, 0.0]));
        let run = |matmul: Matmul, addend: Option<&Buffer>| -> Result<_> {
            let preference = Preference::new()?.with_workspace(1 << 20)?;
            let best = cublaslt.algorithms(&matmul, &preference)?.remove(0);
            let (output, workspace) = (&n.blank(4), &Buffer::new(&n.0, best.workspace())?);
            let call = MatmulCall::new([&a, &b], output, workspace);
            cublaslt.multiply(&best, addend.map_or(call, |addend| call.with_addend(addend)))?;
            Ok(n.download(output))
        };
        let square = |strides| MatrixLayout::new(n.1, [2, 2], strides).unwrap();
        let of = |description, strides| {
            Matmul::new(description, [square(strides), square(strides)], square(strides))
        };
        let plain = MatmulDescription::new;
        assert_eq!(run(of(plain()?, [1, 2])?, None)?, [31.0, 42.0, -1.0, -2.0]);
        assert_eq!(run(of(plain()?, [2, 1])?, None)?, [-1.0, 10.0, -1.0, 30.0]);

        // Nothing but the description holds this bias.
        let layer = plain()?.with_transposes([true, false])?.with_bias(&n.upload(&[5.0, -5.0]))?;
        let layer = layer.with_activation(cublaslt::Activation::RELU)?;
        assert_eq!(run(of(layer, [1, 2])?, Some(&a))?, [27.0, 40.0, 7.0, 0.0]);
        let gelu = plain()?.with_activation(cublaslt::Activation::GELU_TANH)?;
        assert!((run(of(gelu, [1, 2])?, None)?[2] + 0.1588).abs() < 2e-3);

        let vectors = || MatrixLayout::new(n.1, [2, 1], [1, 1])?.batched(2, 2);
        let batch = Matmul::new(plain()?, [square([1, 2]).batched(2, 0)?, vectors()?], vectors()?);
        assert_eq!(run(batch?, None)?, [31.0, 42.0, -1.0, -2.0]);
        refused(of(plain()?.with_bias(&n.blank(1))?, [1, 2]), "the bias has");
        refused(run(of(plain()?, [1, 2])?, Some(&n.blank(3))), "the addend has");
        Ok(())
    })
}

#[test]
#[ignore = "needs a CUDA device"]
fn buffers_and_graphs() -> Result<()> {
    let stream = Stream::new(&Device::new(0)?)?;
    let (target, source) = (Buffer::new(&stream, 4)?, Buffer::from_bytes(&stream, &[1, 2, 3])?);
    let unused = Buffer::new(&stream, 1)?;
    target.fill(7)?;
    let graph = Graph::capture(&stream, || {
        refused(Buffer::new(&stream, 1), "graph");
        refused(source.read(), "graph");
        refused(stream.synchronize(), "graph");
        refused(stream.mark(), "graph");
        // Another thread's copy would be replayed into memory that is gone by then.
        let elsewhere = std::thread::scope(|scope| scope.spawn(|| source.read()).join());
        refused(elsewhere.unwrap(), "another thread");
        drop(unused);
        target.slice(1, 3)?.copy_from(&source)
    })?;
    drop(source);
    assert_eq!(target.read()?, [7; 4]);
    graph.launch()?;
    assert_eq!(target.read()?, [7, 1, 2, 3]);

    refused(Graph::capture(&stream, || target.slice(2, 3).map(drop)), "leave a buffer");
    refused(target.write(&[0; 5]), "4 of 5 bytes");
    let too_much = Buffer::new(&stream, 1 << 50);
    assert!(matches!(too_much, Err(Error::OutOfMemory { bytes, .. }) if bytes == 1 << 50));
    assert!(matches!(Device::new(Device::count()?), Err(Error::Unavailable { .. })));
    assert_eq!(target.read()?, [7, 1, 2, 3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
#[allow(unsafe_code)]
fn pinned_copies() -> Result<()> {
    let device = Device::new(0)?;
    let (stream, copier) = (Stream::new(&device)?, Stream::new(&device)?);
    let (mut host, card) = (HostBuffer::new(&stream, 4)?, Buffer::new(&stream, 2)?);
    host.contents()?[..2].copy_from_slice(&[1, 2]);
    host.copy_to(0, &card)?;
    // This waits for the copy, so it cannot change what was sent.
    host.contents()?[0] = 9;
    host.copy_from(2, &card)?;
    assert_eq!(host.contents()?, [9, 2, 1, 2]);
    // SAFETY: nothing was queued after the mark.
    unsafe { host.copy_on(&copier, &stream.mark()?, 0, &card) }?;
    assert_eq!(card.read()?, [9, 2]);

    refused(host.copy_to(3, &card), "leave a buffer");
    refused(host.copy_from(usize::MAX, &card), "leave a buffer");
    refused(host.copy_to(0, &Buffer::new(&copier, 2)?), "another stream");
    refused(Graph::capture(&stream, || host.copy_to(0, &card)), "graph");
    refused(Graph::capture(&stream, || host.copy_from(0, &card)), "graph");
    Ok(())
}
