//! That the emulated device notices faults, and what the back end asks of the driver.

#![allow(unsafe_code)]

mod activity;
mod autotune;
mod driver;
mod narrow;
mod weights;

use std::sync::Arc;

use inkwash_cuda::Cuda;
use inkwash_cuda_sys::nvrtc::{self, Source};
use inkwash_cuda_sys::{Argument, Buffer, Device, HostBuffer, Kernel, Stream};
use inkwash_ops::op::{Conv, Unary};
use inkwash_ops::{
    Backend, CompileOptions, Executable, Graph, GraphBuilder, Observer, Parameters, Tensor,
    TensorType,
};

use crate::driver::{alone, calls, with_variable};

/// Whether every one of 8 blocks of 64 threads ends with the input reversed.
fn reverses(body: &str) -> inkwash_cuda_sys::Result<bool> {
    let text = format!(
        "#include \"ptx.cuh\"
        extern \"C\" __global__ void reverse(const int* in, int* out) {{
            int* shared = static_cast<int*>(dynamic_shared());
            unsigned t = threadIdx.x;
            {body}
            out[blockIdx.x * 64 + t] = shared[63 - t];
        }}"
    );
    let stream = Stream::new(&Device::new(0)?)?;
    let code = nvrtc::compile(Source::new("reverse.cu", &text), &[], 90, &[])?.code;
    let input = Buffer::from_bytes(&stream, &Vec::from_iter((0..64).flat_map(i32::to_le_bytes)))?;
    let output = Buffer::new(&stream, 8 * 256)?;
    let arguments = [input, output.clone()].map(Argument::Buffer);
    // SAFETY: the buffers hold what these blocks touch.
    unsafe { Kernel::load(&stream, &code, "reverse", 256)?.launch(8, 64, &arguments) }?;
    let wanted = Vec::from_iter((0..64).rev().flat_map(i32::to_le_bytes));
    Ok(output.read()? == wanted.repeat(8))
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_missing_or_divergent_barrier_and_a_missing_wait_are_noticed() {
    let _alone = alone();
    let copy = "if (t < 16) start_copy(shared + 4 * t, in + 4 * t, true);";
    assert_eq!(reverses(&format!("{copy} finish_copies(); __syncthreads();")), Ok(true));
    assert_eq!(reverses(&format!("{copy} finish_copies();")), Ok(false));
    assert_eq!(reverses(&format!("{copy} __syncthreads();")), Ok(false));
    assert!(reverses(&format!("{copy} finish_copies(); if (t < 32) __syncthreads();")).is_err());
    assert!(reverses("if (t % 2) __syncwarp();").is_err());
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_copy_that_overtakes_the_other_streams_work_is_noticed() -> inkwash_cuda_sys::Result<()> {
    let (_alone, device) = (alone(), Device::new(0)?);
    let (stream, copier) = (Stream::new(&device)?, Stream::new(&device)?);
    for (waits_for_the_reader, read) in [(true, 1), (false, 2)] {
        let (slot, result) = (Buffer::from_bytes(&stream, &[1])?, Buffer::new(&stream, 1)?);
        let before = stream.mark()?;
        result.copy_from(&slot)?;
        let after = if waits_for_the_reader { stream.mark()? } else { before };
        // SAFETY: the second round breaks the promise on purpose. This device then only reorders.
        unsafe { slot.write_on(&copier, &after, &[2]) }?;
        assert_eq!((result.read()?, slot.read()?), (vec![read], vec![2]));
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn pinned_copies_wait_only_when_the_host_needs_their_bytes() {
    let (_alone, stream) = (alone(), Stream::new(&Device::new(0).unwrap()).unwrap());
    let (mut host, card) = (HostBuffer::new(&stream, 2).unwrap(), Buffer::new(&stream, 2).unwrap());
    let names = [c"waits", c"launches", c"pinned bytes", c"pageable bytes"];
    for (byte, synchronizes) in [(1, false), (2, true)] {
        let queue = || card.fill(byte).and_then(|()| host.copy_from(0, &card)).unwrap();
        assert_eq!(calls(names, queue), [0, 1, 2, 0]);
        if synchronizes {
            stream.synchronize().unwrap();
        }
        let read = || assert_eq!(host.contents().unwrap(), [byte; 2]);
        assert_eq!(calls([c"waits"], read), [i64::from(!synchronizes)]);
    }
    host.copy_to(0, &card.slice(0, 1).unwrap()).unwrap();
    let waits_for = |offset| calls([c"waits"], || host.slice(offset, 1).unwrap()[0] = 3);
    assert_eq!(([1, 0].map(waits_for), card.read().unwrap()), ([[0], [1]], vec![2, 2]));
}

const WIDTH: usize = 64;

/// SiLU and a convolution with a residual, then self attention.
fn block_graph(side: usize) -> (Graph, Parameters) {
    let (mut builder, mut parameters) = (GraphBuilder::new(), Parameters::new());
    let mut parameter = |name, shape: &[usize]| {
        let values = vec![0.01; shape.iter().product()];
        parameters.insert(name, &Tensor::from_f32(shape, &values).unwrap()).unwrap();
        builder.parameter(name, shape)
    };
    let [filter, bias] = [parameter("filter", &[WIDTH, WIDTH, 3, 3]), parameter("bias", &[WIDTH])];
    let matrices = ["q", "k", "v", "out"].map(|name| parameter(name, &[WIDTH, WIDTH]));
    let x = builder.input("x", TensorType::f32([4, side, side, WIDTH]));
    let h = builder.unary(x, Unary::Silu);
    let h = builder.conv(h, filter, Some(bias), Conv::padded(1));
    let x = builder.add(h, x);
    let qkv = [0, 1, 2].map(|i| builder.linear(x, matrices[i], None));
    let h = builder.attention(qkv, 1, false);
    let h = builder.linear(h, matrices[3], Some(bias));
    let y = builder.add(h, x);
    builder.output("y", y);
    (builder.finish().unwrap(), parameters)
}

fn block(cuda: &Cuda, side: usize) -> Box<dyn Executable> {
    let (graph, parameters) = block_graph(side);
    let store = cuda.weight_store(Arc::new(parameters)).unwrap();
    store.compile(&graph, CompileOptions::default()).unwrap()
}

fn step(cuda: &Cuda, executable: &mut dyn Executable, observer: &mut dyn Observer) -> Tensor {
    let ty = executable.graph().inputs()[0].ty();
    let values = Vec::from_iter((0..ty.elements()).map(|i| (i % 7) as f64));
    let x = cuda.upload(&Tensor::from_f64(ty, &values).unwrap()).unwrap();
    cuda.download(&executable.run(&[&x], observer).unwrap()[0]).unwrap()
}

struct Profiler;

impl Observer for Profiler {
    fn wants_timings(&self) -> bool {
        true
    }
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_step_is_one_graph_and_allocates_nothing() {
    let (_alone, cuda) = (alone(), Cuda::new(0).unwrap());
    let mut executable = block(&cuda, 4);
    let first = step(&cuda, &mut *executable, &mut ());
    let names = [
        c"cuMemAlloc",
        c"cuStreamBeginCapture",
        c"cuGraphLaunch",
        c"cuLaunchKernel",
        c"cublasLtMatmul",
        c"cudnnConvolutionBiasActivationForward",
    ];
    let mut counted = |observer: &mut dyn Observer| {
        calls(names, || assert_eq!(step(&cuda, &mut *executable, observer), first))
    };
    // The two kernels move the input in and the output out.
    assert_eq!(counted(&mut ()), [0, 0, 1, 2, 0, 0]);
    // The other two are SiLU and attention. Q, K and V are one product, and the libraries add both
    // biases and both residuals.
    assert_eq!(counted(&mut Profiler), [0, 0, 0, 4, 2, 1]);

    // A larger executable moves the arena, so this one is captured once more.
    let _larger = block(&cuda, 12);
    assert_eq!([counted(&mut ())[1], counted(&mut ())[1]], [1, 0]);
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn kernels_are_compiled_and_algorithms_timed_only_once() {
    let (_alone, cache) = (alone(), tempfile::tempdir().unwrap());
    let start = || {
        calls([c"nvrtcCompileProgram", c"cuEventElapsedTime", c"IMPLICIT_GEMM"], || {
            drop(block(&Cuda::new(0).unwrap(), 27))
        })
    };
    let (first, second) = with_variable("INKWASH_CUDA_CACHE", cache.path(), || (start(), start()));
    // The algorithm without tensor cores would take most of the time of all trials.
    assert!(matches!(first, [(1..), (1..), 0]), "{first:?}");
    assert_eq!(second, [0, 0, 0]);
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn attention_is_plain_only_in_f32_and_on_old_cards() {
    let _alone = alone();
    let kernels =
        |cuda: Cuda| calls([c"attention_mma", c"attention_plain"], || drop(block(&cuda, 2)));
    let card = |index| Cuda::new(index).unwrap();
    assert_eq!([0, 1, 2].map(card).map(kernels), [[1, 0], [1, 0], [0, 1]]);
    let in_bf16 = [0, 1, 2].map(|index| kernels(card(index).wide_range()));
    assert_eq!(in_bf16, [[1, 0], [0, 1], [0, 1]]);
    assert_eq!(kernels(card(0).full_precision()), [0, 1]);
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_card_without_tensor_cores_computes_in_f32_on_f16_weights() {
    let (_alone, gtx) = (alone(), Cuda::new(3).unwrap());
    let run = |cuda: &Cuda| step(cuda, &mut *block(cuda, 2), &mut ()).to_f64();
    let (wanted, mut found) = (run(&gtx.clone().full_precision()), Vec::new());
    let kernels = calls([c"attention_mma"], || found = run(&gtx));
    // A result is a product of at most three weights, each rounded to 11 bits.
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= b.abs() * 3.0 / 2048.0;
    assert!(found.iter().zip(&wanted).all(is_near), "{:?}", &found[..4]);
    assert_eq!(kernels, [0]);
    assert!(gtx.description().contains("f32 on f16 weights"), "{gtx:?}");

    let bytes = |cuda: Cuda| {
        let (graph, parameters) = block_graph(2);
        let store = cuda.weight_store(Arc::new(parameters)).unwrap();
        store.footprint(&graph, CompileOptions::default()).unwrap().weights
    };
    // The bias is the only weight in f32, and takes one aligned piece in either type.
    assert_eq!(bytes(gtx), bytes(Cuda::new(1).unwrap()));
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_cudnn_that_is_older_than_the_card_is_named_and_refused_only_if_it_fails() {
    let _alone = alone();
    let open = |card, version| {
        let opened = with_variable("EMULATED_CUDNN_VERSION", version, || {
            Cuda::new(card).map(|cuda| cuda.description())
        });
        opened.map_err(|error| error.to_string())
    };
    assert!(open(4, "90501").unwrap().contains("cuDNN 9.7 or newer"));
    let [old, new, other_card] = with_variable("CUDA_DISABLE_PTX_JIT", "1", || {
        [open(4, "90501"), open(4, "90700"), open(0, "90501")]
    });
    let message = old.unwrap_err();
    for part in ["cuDNN 9.5 has no kernels", "install cuDNN 9.7 or newer", "pip install"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(!new.unwrap().contains("cuDNN") && !other_card.unwrap().contains("cuDNN"));
}
