//! Usage: `bindings cudnn|cublaslt|nvrtc INCLUDE_FOLDER...`

use std::error::Error;

use bindgen::{Builder, EnumVariation, Formatter, RustEdition, RustTarget};

/// A library's header, the functions that we call, and the types that they take as `void*`.
/// Loading needs every function, so each must exist in CUDA 12.0 and cuDNN 9.0.
fn allowed(library: &str) -> Option<(&'static str, &'static [&'static str], &'static str)> {
    Some(match library {
        "cudnn" => (
            "cudnn.h",
            &[
                "cudnn(Create|Destroy|SetStream|GetVersion|GetCudartVersion|Get(Last)?ErrorString)",
                "cudnn(Create|Destroy)(Tensor|Filter|Convolution|Pooling)Descriptor",
                "cudnn(Create|Destroy|Set|Get)(Activation|OpTensor|ReduceTensor)Descriptor",
                "cudnn(Set|Get)(Tensor4d|Filter4d|Convolution2d|Pooling2d)Descriptor",
                "cudnnSetTensor4dDescriptorEx",
                "cudnnSetActivationDescriptorSwishBeta",
                "cudnn(Set|Get)Convolution(GroupCount|MathType)",
                "cudnnGet(Tensor|Filter)SizeInBytes",
                "cudnnGet(Convolution|Pooling)2dForwardOutputDim",
                "cudnnGet(ConvolutionForward|Reduction)WorkspaceSize",
                "cudnn(Convolution|ConvolutionBiasActivation|Activation|Pooling)Forward",
                "cudnn(Op|Reduce)Tensor",
                "cudnnBackend((Create|Destroy)Descriptor|[SG]etAttribute|Finalize|Execute)",
            ],
            "cudnn(Status|PointwiseMode|Backend(HeurMode|NumericalNote|BehaviorNote))_t",
        ),
        "cublaslt" => (
            "cublasLt.h",
            &[
                "cublasLt(Create|Destroy|GetVersion|GetStatusString)",
                "cublasLt(MatrixLayout|MatmulDesc|MatmulPreference)(Create|Destroy|[SG]etAttribute)",
                "cublasLtMatmul(AlgoGetHeuristic)?",
            ],
            "cublasLt(Epilogue|Order|ReductionScheme)_t|cublasOperation_t",
        ),
        "nvrtc" => (
            "nvrtc.h",
            &[
                "nvrtc(Version|GetErrorString|Get(Num)?SupportedArchs)",
                "nvrtc(Create|Destroy|Compile)Program",
                "nvrtcGet(CUBIN|PTX|ProgramLog)(Size)?",
            ],
            "nvrtcResult",
        ),
        _ => return None,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let library = arguments.next().unwrap_or_default();
    let (header, functions, types) = allowed(&library).ok_or("name cudnn, cublaslt or nvrtc")?;
    let bindings = Builder::default()
        .header_contents("all.h", &format!("#include <{header}>"))
        .clang_args(arguments.map(|folder| format!("-I{folder}")))
        .allowlist_function(functions.join("|"))
        .allowlist_type(types)
        .default_enum_style(EnumVariation::NewType { is_bitfield: false, is_global: false })
        .dynamic_library_name("Api")
        .dynamic_link_require_all(true)
        .wrap_unsafe_ops(true)
        .generate_comments(false)
        .layout_tests(false)
        .rust_target(RustTarget::stable(85, 0).map_err(|error| error.to_string())?)
        .rust_edition(RustEdition::Edition2024)
        .formatter(Formatter::Rustfmt)
        .rustfmt_configuration_file(Some(
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../rustfmt.toml").into(),
        ))
        .disable_header_comment()
        .raw_line(format!("// Written by `cargo xtask codegen` from {header}. Do not edit."))
        .generate()?;
    print!("{bindings}");
    Ok(())
}
