// Written by `cargo xtask codegen` from cudnn.h. Do not edit.

#[repr(C)]
#[derive(Debug)]
pub struct CUstream_st {
    _unused: [u8; 0],
}
pub type cudaStream_t = *mut CUstream_st;
#[repr(C)]
#[derive(Debug)]
pub struct cudnnContext {
    _unused: [u8; 0],
}
pub type cudnnHandle_t = *mut cudnnContext;
impl cudnnStatus_t {
    pub const CUDNN_STATUS_SUCCESS: cudnnStatus_t = cudnnStatus_t(0);
    pub const CUDNN_STATUS_NOT_INITIALIZED: cudnnStatus_t = cudnnStatus_t(1001);
    pub const CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH: cudnnStatus_t = cudnnStatus_t(1002);
    pub const CUDNN_STATUS_SERIALIZATION_VERSION_MISMATCH: cudnnStatus_t = cudnnStatus_t(1003);
    pub const CUDNN_STATUS_DEPRECATED: cudnnStatus_t = cudnnStatus_t(1004);
    pub const CUDNN_STATUS_LICENSE_ERROR: cudnnStatus_t = cudnnStatus_t(1005);
    pub const CUDNN_STATUS_RUNTIME_IN_PROGRESS: cudnnStatus_t = cudnnStatus_t(1006);
    pub const CUDNN_STATUS_RUNTIME_FP_OVERFLOW: cudnnStatus_t = cudnnStatus_t(1007);
    pub const CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED: cudnnStatus_t = cudnnStatus_t(1008);
    pub const CUDNN_STATUS_BAD_PARAM: cudnnStatus_t = cudnnStatus_t(2000);
    pub const CUDNN_STATUS_BAD_PARAM_NULL_POINTER: cudnnStatus_t = cudnnStatus_t(2002);
    pub const CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER: cudnnStatus_t = cudnnStatus_t(2003);
    pub const CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED: cudnnStatus_t = cudnnStatus_t(2004);
    pub const CUDNN_STATUS_BAD_PARAM_OUT_OF_BOUND: cudnnStatus_t = cudnnStatus_t(2005);
    pub const CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT: cudnnStatus_t = cudnnStatus_t(2006);
    pub const CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH: cudnnStatus_t = cudnnStatus_t(2007);
    pub const CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH: cudnnStatus_t = cudnnStatus_t(2008);
    pub const CUDNN_STATUS_BAD_PARAM_DUPLICATED_ENTRIES: cudnnStatus_t = cudnnStatus_t(2009);
    pub const CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE: cudnnStatus_t = cudnnStatus_t(2010);
    pub const CUDNN_STATUS_BAD_PARAM_CUDA_GRAPH_MISMATCH: cudnnStatus_t = cudnnStatus_t(2011);
    pub const CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE: cudnnStatus_t = cudnnStatus_t(2012);
    pub const CUDNN_STATUS_NOT_SUPPORTED: cudnnStatus_t = cudnnStatus_t(3000);
    pub const CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN: cudnnStatus_t = cudnnStatus_t(3001);
    pub const CUDNN_STATUS_NOT_SUPPORTED_SHAPE: cudnnStatus_t = cudnnStatus_t(3002);
    pub const CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE: cudnnStatus_t = cudnnStatus_t(3003);
    pub const CUDNN_STATUS_NOT_SUPPORTED_LAYOUT: cudnnStatus_t = cudnnStatus_t(3004);
    pub const CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER: cudnnStatus_t =
        cudnnStatus_t(3005);
    pub const CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART: cudnnStatus_t = cudnnStatus_t(3006);
    pub const CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH: cudnnStatus_t = cudnnStatus_t(3007);
    pub const CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING: cudnnStatus_t =
        cudnnStatus_t(3008);
    pub const CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE: cudnnStatus_t =
        cudnnStatus_t(3009);
    pub const CUDNN_STATUS_NOT_SUPPORTED_SHARED_MEMORY_INSUFFICIENT: cudnnStatus_t =
        cudnnStatus_t(3010);
    pub const CUDNN_STATUS_NOT_SUPPORTED_PADDING: cudnnStatus_t = cudnnStatus_t(3011);
    pub const CUDNN_STATUS_NOT_SUPPORTED_BAD_LAUNCH_PARAM: cudnnStatus_t = cudnnStatus_t(3012);
    pub const CUDNN_STATUS_NOT_SUPPORTED_CUDA_GRAPH_NATIVE_API: cudnnStatus_t = cudnnStatus_t(3013);
    pub const CUDNN_STATUS_NOT_SUPPORTED_INVALID_DYNAMIC_SHAPE: cudnnStatus_t = cudnnStatus_t(3014);
    pub const CUDNN_STATUS_INTERNAL_ERROR: cudnnStatus_t = cudnnStatus_t(4000);
    pub const CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED: cudnnStatus_t = cudnnStatus_t(4001);
    pub const CUDNN_STATUS_INTERNAL_ERROR_UNEXPECTED_VALUE: cudnnStatus_t = cudnnStatus_t(4002);
    pub const CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED: cudnnStatus_t =
        cudnnStatus_t(4003);
    pub const CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED: cudnnStatus_t =
        cudnnStatus_t(4004);
    pub const CUDNN_STATUS_INTERNAL_ERROR_BAD_LAUNCH_PARAM: cudnnStatus_t = cudnnStatus_t(4005);
    pub const CUDNN_STATUS_INTERNAL_ERROR_TEXTURE_CREATION_FAILED: cudnnStatus_t =
        cudnnStatus_t(4006);
    pub const CUDNN_STATUS_EXECUTION_FAILED: cudnnStatus_t = cudnnStatus_t(5000);
    pub const CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER: cudnnStatus_t = cudnnStatus_t(5001);
    pub const CUDNN_STATUS_EXECUTION_FAILED_CUBLAS: cudnnStatus_t = cudnnStatus_t(5002);
    pub const CUDNN_STATUS_EXECUTION_FAILED_CUDART: cudnnStatus_t = cudnnStatus_t(5003);
    pub const CUDNN_STATUS_EXECUTION_FAILED_CURAND: cudnnStatus_t = cudnnStatus_t(5004);
    pub const CUDNN_STATUS_ALLOC_FAILED: cudnnStatus_t = cudnnStatus_t(4003);
    pub const CUDNN_STATUS_INVALID_VALUE: cudnnStatus_t = cudnnStatus_t(2001);
    pub const CUDNN_STATUS_ARCH_MISMATCH: cudnnStatus_t = cudnnStatus_t(3007);
    pub const CUDNN_STATUS_MAPPING_ERROR: cudnnStatus_t = cudnnStatus_t(4006);
    pub const CUDNN_STATUS_RUNTIME_PREREQUISITE_MISSING: cudnnStatus_t = cudnnStatus_t(3008);
    pub const CUDNN_STATUS_VERSION_MISMATCH: cudnnStatus_t = cudnnStatus_t(1002);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnStatus_t(pub ::std::os::raw::c_uint);
impl cudnnDataType_t {
    pub const CUDNN_DATA_FLOAT: cudnnDataType_t = cudnnDataType_t(0);
    pub const CUDNN_DATA_DOUBLE: cudnnDataType_t = cudnnDataType_t(1);
    pub const CUDNN_DATA_HALF: cudnnDataType_t = cudnnDataType_t(2);
    pub const CUDNN_DATA_INT8: cudnnDataType_t = cudnnDataType_t(3);
    pub const CUDNN_DATA_INT32: cudnnDataType_t = cudnnDataType_t(4);
    pub const CUDNN_DATA_INT8x4: cudnnDataType_t = cudnnDataType_t(5);
    pub const CUDNN_DATA_UINT8: cudnnDataType_t = cudnnDataType_t(6);
    pub const CUDNN_DATA_UINT8x4: cudnnDataType_t = cudnnDataType_t(7);
    pub const CUDNN_DATA_INT8x32: cudnnDataType_t = cudnnDataType_t(8);
    pub const CUDNN_DATA_BFLOAT16: cudnnDataType_t = cudnnDataType_t(9);
    pub const CUDNN_DATA_INT64: cudnnDataType_t = cudnnDataType_t(10);
    pub const CUDNN_DATA_BOOLEAN: cudnnDataType_t = cudnnDataType_t(11);
    pub const CUDNN_DATA_FP8_E4M3: cudnnDataType_t = cudnnDataType_t(12);
    pub const CUDNN_DATA_FP8_E5M2: cudnnDataType_t = cudnnDataType_t(13);
    pub const CUDNN_DATA_FAST_FLOAT_FOR_FP8: cudnnDataType_t = cudnnDataType_t(14);
    pub const CUDNN_DATA_FP8_E8M0: cudnnDataType_t = cudnnDataType_t(15);
    pub const CUDNN_DATA_FP4_E2M1: cudnnDataType_t = cudnnDataType_t(16);
    pub const CUDNN_DATA_INT4: cudnnDataType_t = cudnnDataType_t(17);
    pub const CUDNN_DATA_UINT4: cudnnDataType_t = cudnnDataType_t(18);
    pub const CUDNN_DATA_UINT32: cudnnDataType_t = cudnnDataType_t(19);
    pub const CUDNN_DATA_COMPLEX_FP32: cudnnDataType_t = cudnnDataType_t(20);
    pub const CUDNN_DATA_COMPLEX_FP64: cudnnDataType_t = cudnnDataType_t(21);
    pub const CUDNN_DATA_BYTE_BOOLEAN: cudnnDataType_t = cudnnDataType_t(22);
    pub const CUDNN_DATA_FP8_E5M3: cudnnDataType_t = cudnnDataType_t(23);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnDataType_t(pub ::std::os::raw::c_uint);
impl cudnnMathType_t {
    pub const CUDNN_DEFAULT_MATH: cudnnMathType_t = cudnnMathType_t(0);
    pub const CUDNN_TENSOR_OP_MATH: cudnnMathType_t = cudnnMathType_t(1);
    pub const CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION: cudnnMathType_t = cudnnMathType_t(2);
    pub const CUDNN_FMA_MATH: cudnnMathType_t = cudnnMathType_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnMathType_t(pub ::std::os::raw::c_uint);
impl cudnnNanPropagation_t {
    pub const CUDNN_NOT_PROPAGATE_NAN: cudnnNanPropagation_t = cudnnNanPropagation_t(0);
    pub const CUDNN_PROPAGATE_NAN: cudnnNanPropagation_t = cudnnNanPropagation_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnNanPropagation_t(pub ::std::os::raw::c_uint);
impl cudnnTensorFormat_t {
    pub const CUDNN_TENSOR_NCHW: cudnnTensorFormat_t = cudnnTensorFormat_t(0);
    pub const CUDNN_TENSOR_NHWC: cudnnTensorFormat_t = cudnnTensorFormat_t(1);
    pub const CUDNN_TENSOR_NCHW_VECT_C: cudnnTensorFormat_t = cudnnTensorFormat_t(2);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnTensorFormat_t(pub ::std::os::raw::c_uint);
impl cudnnReduceTensorOp_t {
    pub const CUDNN_REDUCE_TENSOR_ADD: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(0);
    pub const CUDNN_REDUCE_TENSOR_MUL: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(1);
    pub const CUDNN_REDUCE_TENSOR_MIN: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(2);
    pub const CUDNN_REDUCE_TENSOR_MAX: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(3);
    pub const CUDNN_REDUCE_TENSOR_AMAX: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(4);
    pub const CUDNN_REDUCE_TENSOR_AVG: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(5);
    pub const CUDNN_REDUCE_TENSOR_NORM1: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(6);
    pub const CUDNN_REDUCE_TENSOR_NORM2: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(7);
    pub const CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS: cudnnReduceTensorOp_t = cudnnReduceTensorOp_t(8);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnReduceTensorOp_t(pub ::std::os::raw::c_uint);
impl cudnnActivationMode_t {
    pub const CUDNN_ACTIVATION_SIGMOID: cudnnActivationMode_t = cudnnActivationMode_t(0);
    pub const CUDNN_ACTIVATION_RELU: cudnnActivationMode_t = cudnnActivationMode_t(1);
    pub const CUDNN_ACTIVATION_TANH: cudnnActivationMode_t = cudnnActivationMode_t(2);
    pub const CUDNN_ACTIVATION_CLIPPED_RELU: cudnnActivationMode_t = cudnnActivationMode_t(3);
    pub const CUDNN_ACTIVATION_ELU: cudnnActivationMode_t = cudnnActivationMode_t(4);
    pub const CUDNN_ACTIVATION_IDENTITY: cudnnActivationMode_t = cudnnActivationMode_t(5);
    pub const CUDNN_ACTIVATION_SWISH: cudnnActivationMode_t = cudnnActivationMode_t(6);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnActivationMode_t(pub ::std::os::raw::c_uint);
impl cudnnConvolutionMode_t {
    pub const CUDNN_CONVOLUTION: cudnnConvolutionMode_t = cudnnConvolutionMode_t(0);
    pub const CUDNN_CROSS_CORRELATION: cudnnConvolutionMode_t = cudnnConvolutionMode_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnConvolutionMode_t(pub ::std::os::raw::c_uint);
pub type cudnnBackendDescriptor_t = *mut ::std::os::raw::c_void;
impl cudnnPointwiseMode_t {
    pub const CUDNN_POINTWISE_ADD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(0);
    pub const CUDNN_POINTWISE_ADD_SQUARE: cudnnPointwiseMode_t = cudnnPointwiseMode_t(5);
    pub const CUDNN_POINTWISE_DIV: cudnnPointwiseMode_t = cudnnPointwiseMode_t(6);
    pub const CUDNN_POINTWISE_MAX: cudnnPointwiseMode_t = cudnnPointwiseMode_t(3);
    pub const CUDNN_POINTWISE_MIN: cudnnPointwiseMode_t = cudnnPointwiseMode_t(2);
    pub const CUDNN_POINTWISE_MOD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(7);
    pub const CUDNN_POINTWISE_MUL: cudnnPointwiseMode_t = cudnnPointwiseMode_t(1);
    pub const CUDNN_POINTWISE_POW: cudnnPointwiseMode_t = cudnnPointwiseMode_t(8);
    pub const CUDNN_POINTWISE_SUB: cudnnPointwiseMode_t = cudnnPointwiseMode_t(9);
    pub const CUDNN_POINTWISE_ABS: cudnnPointwiseMode_t = cudnnPointwiseMode_t(10);
    pub const CUDNN_POINTWISE_CEIL: cudnnPointwiseMode_t = cudnnPointwiseMode_t(11);
    pub const CUDNN_POINTWISE_COS: cudnnPointwiseMode_t = cudnnPointwiseMode_t(12);
    pub const CUDNN_POINTWISE_EXP: cudnnPointwiseMode_t = cudnnPointwiseMode_t(13);
    pub const CUDNN_POINTWISE_FLOOR: cudnnPointwiseMode_t = cudnnPointwiseMode_t(14);
    pub const CUDNN_POINTWISE_LOG: cudnnPointwiseMode_t = cudnnPointwiseMode_t(15);
    pub const CUDNN_POINTWISE_NEG: cudnnPointwiseMode_t = cudnnPointwiseMode_t(16);
    pub const CUDNN_POINTWISE_RSQRT: cudnnPointwiseMode_t = cudnnPointwiseMode_t(17);
    pub const CUDNN_POINTWISE_SIN: cudnnPointwiseMode_t = cudnnPointwiseMode_t(18);
    pub const CUDNN_POINTWISE_SQRT: cudnnPointwiseMode_t = cudnnPointwiseMode_t(4);
    pub const CUDNN_POINTWISE_TAN: cudnnPointwiseMode_t = cudnnPointwiseMode_t(19);
    pub const CUDNN_POINTWISE_ERF: cudnnPointwiseMode_t = cudnnPointwiseMode_t(20);
    pub const CUDNN_POINTWISE_IDENTITY: cudnnPointwiseMode_t = cudnnPointwiseMode_t(21);
    pub const CUDNN_POINTWISE_RECIPROCAL: cudnnPointwiseMode_t = cudnnPointwiseMode_t(22);
    pub const CUDNN_POINTWISE_ATAN2: cudnnPointwiseMode_t = cudnnPointwiseMode_t(23);
    pub const CUDNN_POINTWISE_FLOOR_MOD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(24);
    pub const CUDNN_POINTWISE_RELU_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(100);
    pub const CUDNN_POINTWISE_TANH_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(101);
    pub const CUDNN_POINTWISE_SIGMOID_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(102);
    pub const CUDNN_POINTWISE_ELU_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(103);
    pub const CUDNN_POINTWISE_GELU_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(104);
    pub const CUDNN_POINTWISE_SOFTPLUS_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(105);
    pub const CUDNN_POINTWISE_SWISH_FWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(106);
    pub const CUDNN_POINTWISE_GELU_APPROX_TANH_FWD: cudnnPointwiseMode_t =
        cudnnPointwiseMode_t(107);
    pub const CUDNN_POINTWISE_RELU_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(200);
    pub const CUDNN_POINTWISE_TANH_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(201);
    pub const CUDNN_POINTWISE_SIGMOID_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(202);
    pub const CUDNN_POINTWISE_ELU_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(203);
    pub const CUDNN_POINTWISE_GELU_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(204);
    pub const CUDNN_POINTWISE_SOFTPLUS_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(205);
    pub const CUDNN_POINTWISE_SWISH_BWD: cudnnPointwiseMode_t = cudnnPointwiseMode_t(206);
    pub const CUDNN_POINTWISE_GELU_APPROX_TANH_BWD: cudnnPointwiseMode_t =
        cudnnPointwiseMode_t(207);
    pub const CUDNN_POINTWISE_CMP_EQ: cudnnPointwiseMode_t = cudnnPointwiseMode_t(300);
    pub const CUDNN_POINTWISE_CMP_NEQ: cudnnPointwiseMode_t = cudnnPointwiseMode_t(301);
    pub const CUDNN_POINTWISE_CMP_GT: cudnnPointwiseMode_t = cudnnPointwiseMode_t(302);
    pub const CUDNN_POINTWISE_CMP_GE: cudnnPointwiseMode_t = cudnnPointwiseMode_t(303);
    pub const CUDNN_POINTWISE_CMP_LT: cudnnPointwiseMode_t = cudnnPointwiseMode_t(304);
    pub const CUDNN_POINTWISE_CMP_LE: cudnnPointwiseMode_t = cudnnPointwiseMode_t(305);
    pub const CUDNN_POINTWISE_LOGICAL_AND: cudnnPointwiseMode_t = cudnnPointwiseMode_t(400);
    pub const CUDNN_POINTWISE_LOGICAL_OR: cudnnPointwiseMode_t = cudnnPointwiseMode_t(401);
    pub const CUDNN_POINTWISE_LOGICAL_NOT: cudnnPointwiseMode_t = cudnnPointwiseMode_t(402);
    pub const CUDNN_POINTWISE_GEN_INDEX: cudnnPointwiseMode_t = cudnnPointwiseMode_t(501);
    pub const CUDNN_POINTWISE_BINARY_SELECT: cudnnPointwiseMode_t = cudnnPointwiseMode_t(601);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnPointwiseMode_t(pub ::std::os::raw::c_uint);
impl cudnnBackendAttributeName_t {
    pub const CUDNN_ATTR_POINTWISE_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(0);
    pub const CUDNN_ATTR_POINTWISE_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1);
    pub const CUDNN_ATTR_POINTWISE_NAN_PROPAGATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2);
    pub const CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3);
    pub const CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(4);
    pub const CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(5);
    pub const CUDNN_ATTR_POINTWISE_ELU_ALPHA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(6);
    pub const CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(7);
    pub const CUDNN_ATTR_POINTWISE_SWISH_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(8);
    pub const CUDNN_ATTR_POINTWISE_AXIS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(9);
    pub const CUDNN_ATTR_CONVOLUTION_COMP_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(100);
    pub const CUDNN_ATTR_CONVOLUTION_CONV_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(101);
    pub const CUDNN_ATTR_CONVOLUTION_DILATIONS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(102);
    pub const CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(103);
    pub const CUDNN_ATTR_CONVOLUTION_POST_PADDINGS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(104);
    pub const CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(105);
    pub const CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(106);
    pub const CUDNN_ATTR_ENGINEHEUR_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(200);
    pub const CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(201);
    pub const CUDNN_ATTR_ENGINEHEUR_RESULTS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(202);
    pub const CUDNN_ATTR_ENGINEHEUR_SM_COUNT_TARGET: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(203);
    pub const CUDNN_ATTR_ENGINEHEUR_DEVICEPROP: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(204);
    pub const CUDNN_ATTR_ENGINEHEUR_SHARED_MEMORY_LIMIT: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(205);
    pub const CUDNN_ATTR_ENGINECFG_ENGINE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(300);
    pub const CUDNN_ATTR_ENGINECFG_INTERMEDIATE_INFO: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(301);
    pub const CUDNN_ATTR_ENGINECFG_KNOB_CHOICES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(302);
    pub const CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(303);
    pub const CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(304);
    pub const CUDNN_ATTR_EXECUTION_PLAN_HANDLE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(400);
    pub const CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(401);
    pub const CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(402);
    pub const CUDNN_ATTR_EXECUTION_PLAN_COMPUTED_INTERMEDIATE_UIDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(403);
    pub const CUDNN_ATTR_EXECUTION_PLAN_RUN_ONLY_INTERMEDIATE_UIDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(404);
    pub const CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(405);
    pub const CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(406);
    pub const CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(407);
    pub const CUDNN_ATTR_EXECUTION_PLAN_CUDA_GRAPH_RETENTION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(408);
    pub const CUDNN_ATTR_INTERMEDIATE_INFO_UNIQUE_ID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(500);
    pub const CUDNN_ATTR_INTERMEDIATE_INFO_SIZE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(501);
    pub const CUDNN_ATTR_INTERMEDIATE_INFO_DEPENDENT_DATA_UIDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(502);
    pub const CUDNN_ATTR_INTERMEDIATE_INFO_DEPENDENT_ATTRIBUTES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(503);
    pub const CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(600);
    pub const CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(601);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(700);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(701);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(702);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(703);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(704);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(705);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(706);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(707);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(708);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(709);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(710);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(711);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(712);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(713);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(714);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(715);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(716);
    pub const CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(717);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(750);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(751);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_BDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(752);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(753);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(754);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(755);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_DXDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(756);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_DYDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(757);
    pub const CUDNN_ATTR_OPERATION_POINTWISE_TDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(758);
    pub const CUDNN_ATTR_OPERATION_GENSTATS_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(770);
    pub const CUDNN_ATTR_OPERATION_GENSTATS_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(771);
    pub const CUDNN_ATTR_OPERATION_GENSTATS_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(772);
    pub const CUDNN_ATTR_OPERATION_GENSTATS_SUMDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(773);
    pub const CUDNN_ATTR_OPERATION_GENSTATS_SQSUMDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(774);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_STATS_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(780);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(781);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_Y_SUM_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(782);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_Y_SQ_SUM_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(783);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(784);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_BIAS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(785);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_PREV_RUNNING_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(786);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_PREV_RUNNING_VAR_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(787);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(788);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_UPDATED_RUNNING_VAR_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(789);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_SAVED_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(790);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_SAVED_INV_STD_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(791);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_EQ_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(792);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_EQ_BIAS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(793);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_ACCUM_COUNT_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(794);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_EPSILON_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(795);
    pub const CUDNN_ATTR_OPERATION_BN_FINALIZE_EXP_AVERATE_FACTOR_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(796);
    pub const CUDNN_ATTR_OPERATIONGRAPH_HANDLE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(800);
    pub const CUDNN_ATTR_OPERATIONGRAPH_OPS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(801);
    pub const CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(802);
    pub const CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(803);
    pub const CUDNN_ATTR_OPERATIONGRAPH_IS_SAME_TOPOLOGY: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(804);
    pub const CUDNN_ATTR_OPERATIONGRAPH_IS_OVERRIDE_SHAPE_ENABLED: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(805);
    pub const CUDNN_ATTR_OPERATIONGRAPH_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(806);
    pub const CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(900);
    pub const CUDNN_ATTR_TENSOR_DATA_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(901);
    pub const CUDNN_ATTR_TENSOR_DIMENSIONS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(902);
    pub const CUDNN_ATTR_TENSOR_STRIDES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(903);
    pub const CUDNN_ATTR_TENSOR_VECTOR_COUNT: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(904);
    pub const CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(905);
    pub const CUDNN_ATTR_TENSOR_UNIQUE_ID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(906);
    pub const CUDNN_ATTR_TENSOR_IS_VIRTUAL: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(907);
    pub const CUDNN_ATTR_TENSOR_IS_BY_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(908);
    pub const CUDNN_ATTR_TENSOR_REORDERING_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(909);
    pub const CUDNN_ATTR_TENSOR_CONSTANT_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(910);
    pub const CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(913);
    pub const CUDNN_ATTR_TENSOR_RAGGED_OFFSET_MULTIPLIER: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(914);
    pub const CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1000);
    pub const CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1001);
    pub const CUDNN_ATTR_VARIANT_PACK_INTERMEDIATES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1002);
    pub const CUDNN_ATTR_VARIANT_PACK_WORKSPACE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1003);
    pub const CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1010);
    pub const CUDNN_ATTR_VARIANT_PACK_OVERRIDE_SHAPES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1011);
    pub const CUDNN_ATTR_VARIANT_PACK_OVERRIDE_STRIDES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1012);
    pub const CUDNN_ATTR_LAYOUT_INFO_TENSOR_UID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1100);
    pub const CUDNN_ATTR_LAYOUT_INFO_TYPES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1101);
    pub const CUDNN_ATTR_KNOB_INFO_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1200);
    pub const CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1201);
    pub const CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1202);
    pub const CUDNN_ATTR_KNOB_INFO_STRIDE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1203);
    pub const CUDNN_ATTR_ENGINE_OPERATION_GRAPH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1300);
    pub const CUDNN_ATTR_ENGINE_GLOBAL_INDEX: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1301);
    pub const CUDNN_ATTR_ENGINE_KNOB_INFO: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1302);
    pub const CUDNN_ATTR_ENGINE_NUMERICAL_NOTE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1303);
    pub const CUDNN_ATTR_ENGINE_LAYOUT_INFO: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1304);
    pub const CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1305);
    pub const CUDNN_ATTR_ENGINE_SM_COUNT_TARGET: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1306);
    pub const CUDNN_ATTR_ENGINE_DEVICEPROP: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1307);
    pub const CUDNN_ATTR_ENGINE_DISABLE_CLUSTER_COOPERATIVE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1308);
    pub const CUDNN_ATTR_ENGINE_SHARED_MEMORY_LIMIT: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1309);
    pub const CUDNN_ATTR_MATMUL_COMP_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1500);
    pub const CUDNN_ATTR_MATMUL_PADDING_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1503);
    pub const CUDNN_ATTR_OPERATION_MATMUL_ADESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1520);
    pub const CUDNN_ATTR_OPERATION_MATMUL_BDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1521);
    pub const CUDNN_ATTR_OPERATION_MATMUL_CDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1522);
    pub const CUDNN_ATTR_OPERATION_MATMUL_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1523);
    pub const CUDNN_ATTR_OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(1524);
    pub const CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1525);
    pub const CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1526);
    pub const CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1527);
    pub const CUDNN_ATTR_REDUCTION_OPERATOR: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1600);
    pub const CUDNN_ATTR_REDUCTION_COMP_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1601);
    pub const CUDNN_ATTR_REDUCTION_IS_DETERMINISTIC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1602);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1610);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1611);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1612);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_GROUP_OFFSET_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1613);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1620);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1621);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_INVSTD_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1622);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_BN_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1623);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_X_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1624);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DY_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1625);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DBN_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1626);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DBN_BIAS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1627);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_DY_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1628);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_X_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1629);
    pub const CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_BIAS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1630);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_DIMS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1640);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_INIT_VALUES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1641);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1642);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH_ACCUMULATOR_UIDS:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(1643);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH_CURRENT_UIDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1644);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH_OUTPUT_UIDS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1645);
    pub const CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH_COMPUTE_TYPES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1646);
    pub const CUDNN_ATTR_RESAMPLE_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1700);
    pub const CUDNN_ATTR_RESAMPLE_COMP_TYPE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1701);
    pub const CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1702);
    pub const CUDNN_ATTR_RESAMPLE_POST_PADDINGS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1703);
    pub const CUDNN_ATTR_RESAMPLE_PRE_PADDINGS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1704);
    pub const CUDNN_ATTR_RESAMPLE_STRIDES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1705);
    pub const CUDNN_ATTR_RESAMPLE_WINDOW_DIMS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1706);
    pub const CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1707);
    pub const CUDNN_ATTR_RESAMPLE_PADDING_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1708);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1710);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1711);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_FWD_IDXDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1712);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_FWD_ALPHA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1713);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_FWD_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1714);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1716);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1720);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1721);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_IDXDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1722);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_ALPHA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1723);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_BETA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1724);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1725);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1726);
    pub const CUDNN_ATTR_OPERATION_RESAMPLE_BWD_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1727);
    pub const CUDNN_ATTR_OPERATION_CONCAT_AXIS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1800);
    pub const CUDNN_ATTR_OPERATION_CONCAT_INPUT_DESCS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1801);
    pub const CUDNN_ATTR_OPERATION_CONCAT_INPLACE_INDEX: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1802);
    pub const CUDNN_ATTR_OPERATION_CONCAT_OUTPUT_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1803);
    pub const CUDNN_ATTR_OPERATION_SIGNAL_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1900);
    pub const CUDNN_ATTR_OPERATION_SIGNAL_FLAGDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1901);
    pub const CUDNN_ATTR_OPERATION_SIGNAL_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1902);
    pub const CUDNN_ATTR_OPERATION_SIGNAL_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1903);
    pub const CUDNN_ATTR_OPERATION_SIGNAL_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1904);
    pub const CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1950);
    pub const CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1951);
    pub const CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1952);
    pub const CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(1953);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2000);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_PHASE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2001);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2002);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2003);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2004);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2005);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2006);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2007);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2008);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2009);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2010);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2011);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2012);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2013);
    pub const CUDNN_ATTR_OPERATION_NORM_FWD_PEER_STAT_DESCS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2014);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2100);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2101);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2102);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2103);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2104);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2105);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_EPSILON_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2106);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2107);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2108);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2109);
    pub const CUDNN_ATTR_OPERATION_NORM_BWD_PEER_STAT_DESCS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2110);
    pub const CUDNN_ATTR_OPERATION_RESHAPE_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2200);
    pub const CUDNN_ATTR_OPERATION_RESHAPE_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2201);
    pub const CUDNN_ATTR_OPERATION_RESHAPE_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2202);
    pub const CUDNN_ATTR_OPERATION_TRANSPOSE_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3200);
    pub const CUDNN_ATTR_OPERATION_TRANSPOSE_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3201);
    pub const CUDNN_ATTR_OPERATION_TRANSPOSE_PERMUTATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3202);
    pub const CUDNN_ATTR_OPERATION_SLICE_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3300);
    pub const CUDNN_ATTR_OPERATION_SLICE_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3301);
    pub const CUDNN_ATTR_OPERATION_SLICE_START_INDICES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3302);
    pub const CUDNN_ATTR_OPERATION_SLICE_LIMIT_INDICES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3303);
    pub const CUDNN_ATTR_OPERATION_SLICE_STRIDES: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3304);
    pub const CUDNN_ATTR_OPERATION_ROPE_FWD_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3400);
    pub const CUDNN_ATTR_OPERATION_ROPE_FWD_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3401);
    pub const CUDNN_ATTR_OPERATION_ROPE_FWD_FREQSDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3402);
    pub const CUDNN_ATTR_OPERATION_ROPE_FWD_OUTPUT_SCALE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3403);
    pub const CUDNN_ATTR_OPERATION_ROPE_FWD_ROPE_DIM: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3404);
    pub const CUDNN_ATTR_OPERATION_ROPE_BWD_DYDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3410);
    pub const CUDNN_ATTR_OPERATION_ROPE_BWD_DXDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3411);
    pub const CUDNN_ATTR_OPERATION_ROPE_BWD_FREQSDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3412);
    pub const CUDNN_ATTR_OPERATION_ROPE_BWD_OUTPUT_SCALE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3413);
    pub const CUDNN_ATTR_OPERATION_ROPE_BWD_ROPE_DIM: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3414);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2250);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2251);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_LOWER_BANDWIDTH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2252);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_UPPER_BANDWIDTH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2253);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_AXIS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2254);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_PAD_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2255);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_KV_TOKEN_OFFSET_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2256);
    pub const CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_SPECULATIVE_MASK_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2257);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2270);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2271);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_LOWER_BANDWIDTH:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2272);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_UPPER_BANDWIDTH:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2273);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_AXIS: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2274);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_PAD_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2275);
    pub const CUDNN_ATTR_OPERATION_CONTRACT_BAND_MAX_TOKEN_VALUE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2276);
    pub const CUDNN_ATTR_RNG_DISTRIBUTION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2300);
    pub const CUDNN_ATTR_RNG_NORMAL_DIST_MEAN: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2301);
    pub const CUDNN_ATTR_RNG_NORMAL_DIST_STANDARD_DEVIATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2302);
    pub const CUDNN_ATTR_RNG_UNIFORM_DIST_MAXIMUM: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2303);
    pub const CUDNN_ATTR_RNG_UNIFORM_DIST_MINIMUM: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2304);
    pub const CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2305);
    pub const CUDNN_ATTR_OPERATION_RNG_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2310);
    pub const CUDNN_ATTR_OPERATION_RNG_SEED: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2311);
    pub const CUDNN_ATTR_OPERATION_RNG_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2312);
    pub const CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2313);
    pub const CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2400);
    pub const CUDNN_ATTR_KERNEL_CACHE_IS_ENGINECFG_KERNEL_CACHED: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2401);
    pub const CUDNN_ATTR_KERNEL_CACHE_JSON_REPRESENTATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2402);
    pub const CUDNN_ATTR_KERNEL_CACHE_REVISION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2403);
    pub const CUDNN_ATTR_KERNEL_CACHE_ENTRY_COUNT: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2404);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2500);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2501);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2502);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2503);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_BLOCK_SIZE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2504);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2600);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_SCALE_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2601);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2602);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2603);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_BLOCK_SIZE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2604);
    pub const CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_NEG_SCALE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2605);
    pub const CUDNN_ATTR_DEVICEPROP_DEVICE_ID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2700);
    pub const CUDNN_ATTR_DEVICEPROP_HANDLE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2701);
    pub const CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2702);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2800);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2801);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2802);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2803);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2804);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2805);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_BLOCK_MASK_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2806);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2807);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2808);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2809);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2810);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SUBGRAPH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2811);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SUBGRAPH_INPUT_UID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2812);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SUBGRAPH_OUTPUT_UID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2813);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SOFTMAX_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2814);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DROPOUT_SEED_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2815);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DROPOUT_OFFSET_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2816);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DROPOUT_RNG_DUMP_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2817);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DROPOUT_PROBABILITY: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2818);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_UNFUSE_FMA: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2819);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_CU_SEQ_LEN_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2820);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_CU_SEQ_LEN_KVDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2821);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DESCALE_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2822);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DESCALE_KDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2823);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DESCALE_VDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2824);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_DESCALE_SDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2825);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SCALE_SDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2826);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_SCALE_ODESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2827);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_AMAX_SDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2828);
    pub const CUDNN_ATTR_OPERATION_SDPA_FWD_AMAX_ODESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2829);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2851);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_KDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2852);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2853);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_ODESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2854);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_STATSDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2855);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SCALEDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2856);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2857);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_KVDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2858);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2859);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2860);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2861);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DODDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2862);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SINK_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2863);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DSINK_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2864);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_MAX_TOTAL_SEQ_LEN_Q: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2865);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_MAX_TOTAL_SEQ_LEN_KV: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2866);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SUBGRAPH: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2867);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SUBGRAPH_INPUT_UID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2868);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_SUBGRAPH_OUTPUT_UID: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2869);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_CU_SEQ_LEN_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2870);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_CU_SEQ_LEN_KVDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2871);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DROPOUT_SEED_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2872);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DROPOUT_OFFSET_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2873);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DROPOUT_PROBABILITY: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2874);
    pub const CUDNN_ATTR_OPERATION_SDPA_BWD_DBIAS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2875);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2900);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2901);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2902);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_WEIGHT_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2903);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2904);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_OUTPUT_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2905);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2906);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_KS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2907);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOP_K: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2908);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_MATH_PREC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2951);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_TOKEN_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(2952);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_DWEIGHT_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2953);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_FIRST_TOKEN_OFFSET_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2954);
    pub const CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_BWD_DOUTPUT_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(2955);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3000);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_SEQ_LEN_KVDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3001);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_SEQ_LEN_QDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3002);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_LEFT_BOUND_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3003);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_SHIFT_RIGHT_BOUND_DESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(3004);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_BDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3005);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3006);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_COMPARISON_MODE: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3007);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_CU_SEQ_LEN_KVDESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(3008);
    pub const CUDNN_ATTR_OPERATION_DIAGONAL_BAND_MASK_CU_SEQ_LEN_QDESC:
        cudnnBackendAttributeName_t = cudnnBackendAttributeName_t(3009);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_XDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3100);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_YDESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3101);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_STATS_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3102);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_MAX_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3103);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_SUM_EXP_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3104);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_SINK_DESC: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3105);
    pub const CUDNN_ATTR_OPERATION_SOFTMAX_STATS_LOG2: cudnnBackendAttributeName_t =
        cudnnBackendAttributeName_t(3106);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnBackendAttributeName_t(pub ::std::os::raw::c_uint);
impl cudnnBackendAttributeType_t {
    pub const CUDNN_TYPE_HANDLE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(0);
    pub const CUDNN_TYPE_DATA_TYPE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(1);
    pub const CUDNN_TYPE_BOOLEAN: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(2);
    pub const CUDNN_TYPE_INT64: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(3);
    pub const CUDNN_TYPE_FLOAT: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(4);
    pub const CUDNN_TYPE_DOUBLE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(5);
    pub const CUDNN_TYPE_VOID_PTR: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(6);
    pub const CUDNN_TYPE_CONVOLUTION_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(7);
    pub const CUDNN_TYPE_HEUR_MODE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(8);
    pub const CUDNN_TYPE_KNOB_TYPE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(9);
    pub const CUDNN_TYPE_NAN_PROPOGATION: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(10);
    pub const CUDNN_TYPE_NUMERICAL_NOTE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(11);
    pub const CUDNN_TYPE_LAYOUT_TYPE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(12);
    pub const CUDNN_TYPE_ATTRIB_NAME: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(13);
    pub const CUDNN_TYPE_POINTWISE_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(14);
    pub const CUDNN_TYPE_BACKEND_DESCRIPTOR: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(15);
    pub const CUDNN_TYPE_GENSTATS_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(16);
    pub const CUDNN_TYPE_BN_FINALIZE_STATS_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(17);
    pub const CUDNN_TYPE_REDUCTION_OPERATOR_TYPE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(18);
    pub const CUDNN_TYPE_BEHAVIOR_NOTE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(19);
    pub const CUDNN_TYPE_TENSOR_REORDERING_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(20);
    pub const CUDNN_TYPE_RESAMPLE_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(21);
    pub const CUDNN_TYPE_PADDING_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(22);
    pub const CUDNN_TYPE_INT32: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(23);
    pub const CUDNN_TYPE_CHAR: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(24);
    pub const CUDNN_TYPE_SIGNAL_MODE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(25);
    pub const CUDNN_TYPE_FRACTION: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(26);
    pub const CUDNN_TYPE_NORM_MODE: cudnnBackendAttributeType_t = cudnnBackendAttributeType_t(27);
    pub const CUDNN_TYPE_NORM_FWD_PHASE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(28);
    pub const CUDNN_TYPE_RNG_DISTRIBUTION: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(29);
    pub const CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(30);
    pub const CUDNN_TYPE_RESHAPE_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(31);
    pub const CUDNN_TYPE_OPERATIONGRAPH_MODE: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(32);
    pub const CUDNN_TYPE_CUDA_GRAPH_RETENTION: cudnnBackendAttributeType_t =
        cudnnBackendAttributeType_t(33);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnBackendAttributeType_t(pub ::std::os::raw::c_uint);
impl cudnnBackendDescriptorType_t {
    pub const CUDNN_BACKEND_POINTWISE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(0);
    pub const CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(1);
    pub const CUDNN_BACKEND_ENGINE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(2);
    pub const CUDNN_BACKEND_ENGINECFG_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(3);
    pub const CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(4);
    pub const CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(5);
    pub const CUDNN_BACKEND_INTERMEDIATE_INFO_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(6);
    pub const CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(7);
    pub const CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(8);
    pub const CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(9);
    pub const CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(10);
    pub const CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(11);
    pub const CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(12);
    pub const CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(13);
    pub const CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(14);
    pub const CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(15);
    pub const CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(16);
    pub const CUDNN_BACKEND_TENSOR_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(17);
    pub const CUDNN_BACKEND_MATMUL_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(18);
    pub const CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(19);
    pub const CUDNN_BACKEND_OPERATION_BN_FINALIZE_STATISTICS_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(20);
    pub const CUDNN_BACKEND_REDUCTION_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(21);
    pub const CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(22);
    pub const CUDNN_BACKEND_OPERATION_BN_BWD_WEIGHTS_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(23);
    pub const CUDNN_BACKEND_RESAMPLE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(24);
    pub const CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(25);
    pub const CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(26);
    pub const CUDNN_BACKEND_OPERATION_CONCAT_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(27);
    pub const CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(28);
    pub const CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(29);
    pub const CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(30);
    pub const CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(31);
    pub const CUDNN_BACKEND_RNG_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(32);
    pub const CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(33);
    pub const CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(34);
    pub const CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(35);
    pub const CUDNN_BACKEND_OPERATION_BLOCK_SCALE_QUANTIZE_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(36);
    pub const CUDNN_BACKEND_OPERATION_BLOCK_SCALE_DEQUANTIZE_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(37);
    pub const CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(38);
    pub const CUDNN_BACKEND_OPERATION_EXPAND_BAND_MATRIX_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(39);
    pub const CUDNN_BACKEND_OPERATION_CONTRACT_BAND_MATRIX_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(40);
    pub const CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(41);
    pub const CUDNN_BACKEND_OPERATION_MOE_GROUPED_MATMUL_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(42);
    pub const CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(43);
    pub const CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(44);
    pub const CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(45);
    pub const CUDNN_BACKEND_OPERATION_TRANSPOSE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(46);
    pub const CUDNN_BACKEND_OPERATION_SLICE_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(47);
    pub const CUDNN_BACKEND_OPERATION_MOE_GROUPED_MATMUL_BWD_DESCRIPTOR:
        cudnnBackendDescriptorType_t = cudnnBackendDescriptorType_t(48);
    pub const CUDNN_BACKEND_OPERATION_ROPE_FWD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(49);
    pub const CUDNN_BACKEND_OPERATION_ROPE_BWD_DESCRIPTOR: cudnnBackendDescriptorType_t =
        cudnnBackendDescriptorType_t(50);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnBackendDescriptorType_t(pub ::std::os::raw::c_uint);
impl cudnnBackendNumericalNote_t {
    pub const CUDNN_NUMERICAL_NOTE_TENSOR_CORE: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(0);
    pub const CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(1);
    pub const CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(2);
    pub const CUDNN_NUMERICAL_NOTE_FFT: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(3);
    pub const CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(4);
    pub const CUDNN_NUMERICAL_NOTE_WINOGRAD: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(5);
    pub const CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(6);
    pub const CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(7);
    pub const CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(8);
    pub const CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(9);
    pub const CUDNN_NUMERICAL_NOTE_TYPE_COUNT: cudnnBackendNumericalNote_t =
        cudnnBackendNumericalNote_t(10);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnBackendNumericalNote_t(pub ::std::os::raw::c_uint);
impl cudnnBackendBehaviorNote_t {
    pub const CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION: cudnnBackendBehaviorNote_t =
        cudnnBackendBehaviorNote_t(0);
    pub const CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER: cudnnBackendBehaviorNote_t =
        cudnnBackendBehaviorNote_t(1);
    pub const CUDNN_BEHAVIOR_NOTE_REQUIRES_BIAS_INT8x32_REORDER: cudnnBackendBehaviorNote_t =
        cudnnBackendBehaviorNote_t(2);
    pub const CUDNN_BEHAVIOR_NOTE_SUPPORTS_CUDA_GRAPH_NATIVE_API: cudnnBackendBehaviorNote_t =
        cudnnBackendBehaviorNote_t(3);
    pub const CUDNN_BEHAVIOR_NOTE_CUBLASLT_DEPENDENCY: cudnnBackendBehaviorNote_t =
        cudnnBackendBehaviorNote_t(4);
    pub const CUDNN_BEHAVIOR_NOTE_TYPE_COUNT: cudnnBackendBehaviorNote_t =
        cudnnBackendBehaviorNote_t(5);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnBackendBehaviorNote_t(pub ::std::os::raw::c_uint);
impl cudnnBackendHeurMode_t {
    pub const CUDNN_HEUR_MODE_INSTANT: cudnnBackendHeurMode_t = cudnnBackendHeurMode_t(0);
    pub const CUDNN_HEUR_MODE_B: cudnnBackendHeurMode_t = cudnnBackendHeurMode_t(1);
    pub const CUDNN_HEUR_MODE_FALLBACK: cudnnBackendHeurMode_t = cudnnBackendHeurMode_t(2);
    pub const CUDNN_HEUR_MODE_A: cudnnBackendHeurMode_t = cudnnBackendHeurMode_t(3);
    pub const CUDNN_HEUR_MODES_COUNT: cudnnBackendHeurMode_t = cudnnBackendHeurMode_t(4);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnBackendHeurMode_t(pub ::std::os::raw::c_uint);
#[repr(C)]
#[derive(Debug)]
pub struct cudnnTensorStruct {
    _unused: [u8; 0],
}
pub type cudnnTensorDescriptor_t = *mut cudnnTensorStruct;
#[repr(C)]
#[derive(Debug)]
pub struct cudnnPoolingStruct {
    _unused: [u8; 0],
}
pub type cudnnPoolingDescriptor_t = *mut cudnnPoolingStruct;
#[repr(C)]
#[derive(Debug)]
pub struct cudnnFilterStruct {
    _unused: [u8; 0],
}
pub type cudnnFilterDescriptor_t = *mut cudnnFilterStruct;
#[repr(C)]
#[derive(Debug)]
pub struct cudnnActivationStruct {
    _unused: [u8; 0],
}
pub type cudnnActivationDescriptor_t = *mut cudnnActivationStruct;
#[repr(C)]
#[derive(Debug)]
pub struct cudnnOpTensorStruct {
    _unused: [u8; 0],
}
pub type cudnnOpTensorDescriptor_t = *mut cudnnOpTensorStruct;
#[repr(C)]
#[derive(Debug)]
pub struct cudnnReduceTensorStruct {
    _unused: [u8; 0],
}
pub type cudnnReduceTensorDescriptor_t = *mut cudnnReduceTensorStruct;
impl cudnnOpTensorOp_t {
    pub const CUDNN_OP_TENSOR_ADD: cudnnOpTensorOp_t = cudnnOpTensorOp_t(0);
    pub const CUDNN_OP_TENSOR_MUL: cudnnOpTensorOp_t = cudnnOpTensorOp_t(1);
    pub const CUDNN_OP_TENSOR_MIN: cudnnOpTensorOp_t = cudnnOpTensorOp_t(2);
    pub const CUDNN_OP_TENSOR_MAX: cudnnOpTensorOp_t = cudnnOpTensorOp_t(3);
    pub const CUDNN_OP_TENSOR_SQRT: cudnnOpTensorOp_t = cudnnOpTensorOp_t(4);
    pub const CUDNN_OP_TENSOR_NOT: cudnnOpTensorOp_t = cudnnOpTensorOp_t(5);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnOpTensorOp_t(pub ::std::os::raw::c_uint);
impl cudnnReduceTensorIndices_t {
    pub const CUDNN_REDUCE_TENSOR_NO_INDICES: cudnnReduceTensorIndices_t =
        cudnnReduceTensorIndices_t(0);
    pub const CUDNN_REDUCE_TENSOR_FLATTENED_INDICES: cudnnReduceTensorIndices_t =
        cudnnReduceTensorIndices_t(1);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnReduceTensorIndices_t(pub ::std::os::raw::c_uint);
impl cudnnIndicesType_t {
    pub const CUDNN_32BIT_INDICES: cudnnIndicesType_t = cudnnIndicesType_t(0);
    pub const CUDNN_64BIT_INDICES: cudnnIndicesType_t = cudnnIndicesType_t(1);
    pub const CUDNN_16BIT_INDICES: cudnnIndicesType_t = cudnnIndicesType_t(2);
    pub const CUDNN_8BIT_INDICES: cudnnIndicesType_t = cudnnIndicesType_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnIndicesType_t(pub ::std::os::raw::c_uint);
impl cudnnPoolingMode_t {
    pub const CUDNN_POOLING_MAX: cudnnPoolingMode_t = cudnnPoolingMode_t(0);
    pub const CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING: cudnnPoolingMode_t =
        cudnnPoolingMode_t(1);
    pub const CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING: cudnnPoolingMode_t =
        cudnnPoolingMode_t(2);
    pub const CUDNN_POOLING_MAX_DETERMINISTIC: cudnnPoolingMode_t = cudnnPoolingMode_t(3);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnPoolingMode_t(pub ::std::os::raw::c_uint);
impl cudnnConvolutionFwdAlgo_t {
    pub const CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(0);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(1);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_GEMM: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(2);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_DIRECT: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(3);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_FFT: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(4);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(5);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(6);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(7);
    pub const CUDNN_CONVOLUTION_FWD_ALGO_COUNT: cudnnConvolutionFwdAlgo_t =
        cudnnConvolutionFwdAlgo_t(8);
}
#[repr(transparent)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub struct cudnnConvolutionFwdAlgo_t(pub ::std::os::raw::c_uint);
#[repr(C)]
#[derive(Debug)]
pub struct cudnnConvolutionStruct {
    _unused: [u8; 0],
}
pub type cudnnConvolutionDescriptor_t = *mut cudnnConvolutionStruct;
pub struct Api {
    __library: ::libloading::Library,
    pub cudnnGetVersion: unsafe extern "C" fn() -> usize,
    pub cudnnGetCudartVersion: unsafe extern "C" fn() -> usize,
    pub cudnnGetErrorString:
        unsafe extern "C" fn(status: cudnnStatus_t) -> *const ::std::os::raw::c_char,
    pub cudnnGetLastErrorString:
        unsafe extern "C" fn(message: *mut ::std::os::raw::c_char, max_size: usize),
    pub cudnnCreate: unsafe extern "C" fn(handle: *mut cudnnHandle_t) -> cudnnStatus_t,
    pub cudnnDestroy: unsafe extern "C" fn(handle: cudnnHandle_t) -> cudnnStatus_t,
    pub cudnnSetStream:
        unsafe extern "C" fn(handle: cudnnHandle_t, streamId: cudaStream_t) -> cudnnStatus_t,
    pub cudnnBackendCreateDescriptor: unsafe extern "C" fn(
        descriptorType: cudnnBackendDescriptorType_t,
        descriptor: *mut cudnnBackendDescriptor_t,
    ) -> cudnnStatus_t,
    pub cudnnBackendDestroyDescriptor:
        unsafe extern "C" fn(descriptor: cudnnBackendDescriptor_t) -> cudnnStatus_t,
    pub cudnnBackendFinalize:
        unsafe extern "C" fn(descriptor: cudnnBackendDescriptor_t) -> cudnnStatus_t,
    pub cudnnBackendSetAttribute: unsafe extern "C" fn(
        descriptor: cudnnBackendDescriptor_t,
        attributeName: cudnnBackendAttributeName_t,
        attributeType: cudnnBackendAttributeType_t,
        elementCount: i64,
        arrayOfElements: *const ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnBackendGetAttribute: unsafe extern "C" fn(
        descriptor: cudnnBackendDescriptor_t,
        attributeName: cudnnBackendAttributeName_t,
        attributeType: cudnnBackendAttributeType_t,
        requestedElementCount: i64,
        elementCount: *mut i64,
        arrayOfElements: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnBackendExecute: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        executionPlan: cudnnBackendDescriptor_t,
        variantPack: cudnnBackendDescriptor_t,
    ) -> cudnnStatus_t,
    pub cudnnCreateTensorDescriptor:
        unsafe extern "C" fn(tensorDesc: *mut cudnnTensorDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetTensor4dDescriptor: unsafe extern "C" fn(
        tensorDesc: cudnnTensorDescriptor_t,
        format: cudnnTensorFormat_t,
        dataType: cudnnDataType_t,
        n: ::std::os::raw::c_int,
        c: ::std::os::raw::c_int,
        h: ::std::os::raw::c_int,
        w: ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnSetTensor4dDescriptorEx: unsafe extern "C" fn(
        tensorDesc: cudnnTensorDescriptor_t,
        dataType: cudnnDataType_t,
        n: ::std::os::raw::c_int,
        c: ::std::os::raw::c_int,
        h: ::std::os::raw::c_int,
        w: ::std::os::raw::c_int,
        nStride: ::std::os::raw::c_int,
        cStride: ::std::os::raw::c_int,
        hStride: ::std::os::raw::c_int,
        wStride: ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetTensor4dDescriptor: unsafe extern "C" fn(
        tensorDesc: cudnnTensorDescriptor_t,
        dataType: *mut cudnnDataType_t,
        n: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
        nStride: *mut ::std::os::raw::c_int,
        cStride: *mut ::std::os::raw::c_int,
        hStride: *mut ::std::os::raw::c_int,
        wStride: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetTensorSizeInBytes: unsafe extern "C" fn(
        tensorDesc: cudnnTensorDescriptor_t,
        size: *mut usize,
    ) -> cudnnStatus_t,
    pub cudnnDestroyTensorDescriptor:
        unsafe extern "C" fn(tensorDesc: cudnnTensorDescriptor_t) -> cudnnStatus_t,
    pub cudnnCreateOpTensorDescriptor:
        unsafe extern "C" fn(opTensorDesc: *mut cudnnOpTensorDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetOpTensorDescriptor: unsafe extern "C" fn(
        opTensorDesc: cudnnOpTensorDescriptor_t,
        opTensorOp: cudnnOpTensorOp_t,
        opTensorCompType: cudnnDataType_t,
        opTensorNanOpt: cudnnNanPropagation_t,
    ) -> cudnnStatus_t,
    pub cudnnGetOpTensorDescriptor: unsafe extern "C" fn(
        opTensorDesc: cudnnOpTensorDescriptor_t,
        opTensorOp: *mut cudnnOpTensorOp_t,
        opTensorCompType: *mut cudnnDataType_t,
        opTensorNanOpt: *mut cudnnNanPropagation_t,
    ) -> cudnnStatus_t,
    pub cudnnDestroyOpTensorDescriptor:
        unsafe extern "C" fn(opTensorDesc: cudnnOpTensorDescriptor_t) -> cudnnStatus_t,
    pub cudnnOpTensor: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        opTensorDesc: cudnnOpTensorDescriptor_t,
        alpha1: *const ::std::os::raw::c_void,
        aDesc: cudnnTensorDescriptor_t,
        A: *const ::std::os::raw::c_void,
        alpha2: *const ::std::os::raw::c_void,
        bDesc: cudnnTensorDescriptor_t,
        B: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        cDesc: cudnnTensorDescriptor_t,
        C: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnCreateReduceTensorDescriptor:
        unsafe extern "C" fn(reduceTensorDesc: *mut cudnnReduceTensorDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetReduceTensorDescriptor: unsafe extern "C" fn(
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        reduceTensorOp: cudnnReduceTensorOp_t,
        reduceTensorCompType: cudnnDataType_t,
        reduceTensorNanOpt: cudnnNanPropagation_t,
        reduceTensorIndices: cudnnReduceTensorIndices_t,
        reduceTensorIndicesType: cudnnIndicesType_t,
    ) -> cudnnStatus_t,
    pub cudnnGetReduceTensorDescriptor: unsafe extern "C" fn(
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        reduceTensorOp: *mut cudnnReduceTensorOp_t,
        reduceTensorCompType: *mut cudnnDataType_t,
        reduceTensorNanOpt: *mut cudnnNanPropagation_t,
        reduceTensorIndices: *mut cudnnReduceTensorIndices_t,
        reduceTensorIndicesType: *mut cudnnIndicesType_t,
    ) -> cudnnStatus_t,
    pub cudnnDestroyReduceTensorDescriptor:
        unsafe extern "C" fn(reduceTensorDesc: cudnnReduceTensorDescriptor_t) -> cudnnStatus_t,
    pub cudnnGetReductionWorkspaceSize: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        aDesc: cudnnTensorDescriptor_t,
        cDesc: cudnnTensorDescriptor_t,
        sizeInBytes: *mut usize,
    ) -> cudnnStatus_t,
    pub cudnnReduceTensor: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        indices: *mut ::std::os::raw::c_void,
        indicesSizeInBytes: usize,
        workspace: *mut ::std::os::raw::c_void,
        workspaceSizeInBytes: usize,
        alpha: *const ::std::os::raw::c_void,
        aDesc: cudnnTensorDescriptor_t,
        A: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        cDesc: cudnnTensorDescriptor_t,
        C: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnCreateFilterDescriptor:
        unsafe extern "C" fn(filterDesc: *mut cudnnFilterDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetFilter4dDescriptor: unsafe extern "C" fn(
        filterDesc: cudnnFilterDescriptor_t,
        dataType: cudnnDataType_t,
        format: cudnnTensorFormat_t,
        k: ::std::os::raw::c_int,
        c: ::std::os::raw::c_int,
        h: ::std::os::raw::c_int,
        w: ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetFilter4dDescriptor: unsafe extern "C" fn(
        filterDesc: cudnnFilterDescriptor_t,
        dataType: *mut cudnnDataType_t,
        format: *mut cudnnTensorFormat_t,
        k: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetFilterSizeInBytes: unsafe extern "C" fn(
        filterDesc: cudnnFilterDescriptor_t,
        size: *mut usize,
    ) -> cudnnStatus_t,
    pub cudnnDestroyFilterDescriptor:
        unsafe extern "C" fn(filterDesc: cudnnFilterDescriptor_t) -> cudnnStatus_t,
    pub cudnnCreatePoolingDescriptor:
        unsafe extern "C" fn(poolingDesc: *mut cudnnPoolingDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetPooling2dDescriptor: unsafe extern "C" fn(
        poolingDesc: cudnnPoolingDescriptor_t,
        mode: cudnnPoolingMode_t,
        maxpoolingNanOpt: cudnnNanPropagation_t,
        windowHeight: ::std::os::raw::c_int,
        windowWidth: ::std::os::raw::c_int,
        verticalPadding: ::std::os::raw::c_int,
        horizontalPadding: ::std::os::raw::c_int,
        verticalStride: ::std::os::raw::c_int,
        horizontalStride: ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetPooling2dDescriptor: unsafe extern "C" fn(
        poolingDesc: cudnnPoolingDescriptor_t,
        mode: *mut cudnnPoolingMode_t,
        maxpoolingNanOpt: *mut cudnnNanPropagation_t,
        windowHeight: *mut ::std::os::raw::c_int,
        windowWidth: *mut ::std::os::raw::c_int,
        verticalPadding: *mut ::std::os::raw::c_int,
        horizontalPadding: *mut ::std::os::raw::c_int,
        verticalStride: *mut ::std::os::raw::c_int,
        horizontalStride: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetPooling2dForwardOutputDim: unsafe extern "C" fn(
        poolingDesc: cudnnPoolingDescriptor_t,
        inputTensorDesc: cudnnTensorDescriptor_t,
        n: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnDestroyPoolingDescriptor:
        unsafe extern "C" fn(poolingDesc: cudnnPoolingDescriptor_t) -> cudnnStatus_t,
    pub cudnnPoolingForward: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        poolingDesc: cudnnPoolingDescriptor_t,
        alpha: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnCreateActivationDescriptor:
        unsafe extern "C" fn(activationDesc: *mut cudnnActivationDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetActivationDescriptor: unsafe extern "C" fn(
        activationDesc: cudnnActivationDescriptor_t,
        mode: cudnnActivationMode_t,
        reluNanOpt: cudnnNanPropagation_t,
        coef: f64,
    ) -> cudnnStatus_t,
    pub cudnnGetActivationDescriptor: unsafe extern "C" fn(
        activationDesc: cudnnActivationDescriptor_t,
        mode: *mut cudnnActivationMode_t,
        reluNanOpt: *mut cudnnNanPropagation_t,
        coef: *mut f64,
    ) -> cudnnStatus_t,
    pub cudnnSetActivationDescriptorSwishBeta: unsafe extern "C" fn(
        activationDesc: cudnnActivationDescriptor_t,
        swish_beta: f64,
    ) -> cudnnStatus_t,
    pub cudnnDestroyActivationDescriptor:
        unsafe extern "C" fn(activationDesc: cudnnActivationDescriptor_t) -> cudnnStatus_t,
    pub cudnnActivationForward: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        activationDesc: cudnnActivationDescriptor_t,
        alpha: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnCreateConvolutionDescriptor:
        unsafe extern "C" fn(convDesc: *mut cudnnConvolutionDescriptor_t) -> cudnnStatus_t,
    pub cudnnDestroyConvolutionDescriptor:
        unsafe extern "C" fn(convDesc: cudnnConvolutionDescriptor_t) -> cudnnStatus_t,
    pub cudnnSetConvolutionMathType: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        mathType: cudnnMathType_t,
    ) -> cudnnStatus_t,
    pub cudnnGetConvolutionMathType: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        mathType: *mut cudnnMathType_t,
    ) -> cudnnStatus_t,
    pub cudnnSetConvolutionGroupCount: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        groupCount: ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetConvolutionGroupCount: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        groupCount: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnSetConvolution2dDescriptor: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        pad_h: ::std::os::raw::c_int,
        pad_w: ::std::os::raw::c_int,
        u: ::std::os::raw::c_int,
        v: ::std::os::raw::c_int,
        dilation_h: ::std::os::raw::c_int,
        dilation_w: ::std::os::raw::c_int,
        mode: cudnnConvolutionMode_t,
        computeType: cudnnDataType_t,
    ) -> cudnnStatus_t,
    pub cudnnGetConvolution2dDescriptor: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        pad_h: *mut ::std::os::raw::c_int,
        pad_w: *mut ::std::os::raw::c_int,
        u: *mut ::std::os::raw::c_int,
        v: *mut ::std::os::raw::c_int,
        dilation_h: *mut ::std::os::raw::c_int,
        dilation_w: *mut ::std::os::raw::c_int,
        mode: *mut cudnnConvolutionMode_t,
        computeType: *mut cudnnDataType_t,
    ) -> cudnnStatus_t,
    pub cudnnGetConvolution2dForwardOutputDim: unsafe extern "C" fn(
        convDesc: cudnnConvolutionDescriptor_t,
        inputTensorDesc: cudnnTensorDescriptor_t,
        filterDesc: cudnnFilterDescriptor_t,
        n: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t,
    pub cudnnGetConvolutionForwardWorkspaceSize: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        xDesc: cudnnTensorDescriptor_t,
        wDesc: cudnnFilterDescriptor_t,
        convDesc: cudnnConvolutionDescriptor_t,
        yDesc: cudnnTensorDescriptor_t,
        algo: cudnnConvolutionFwdAlgo_t,
        sizeInBytes: *mut usize,
    ) -> cudnnStatus_t,
    pub cudnnConvolutionForward: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        alpha: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        wDesc: cudnnFilterDescriptor_t,
        w: *const ::std::os::raw::c_void,
        convDesc: cudnnConvolutionDescriptor_t,
        algo: cudnnConvolutionFwdAlgo_t,
        workSpace: *mut ::std::os::raw::c_void,
        workSpaceSizeInBytes: usize,
        beta: *const ::std::os::raw::c_void,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
    pub cudnnConvolutionBiasActivationForward: unsafe extern "C" fn(
        handle: cudnnHandle_t,
        alpha1: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        wDesc: cudnnFilterDescriptor_t,
        w: *const ::std::os::raw::c_void,
        convDesc: cudnnConvolutionDescriptor_t,
        algo: cudnnConvolutionFwdAlgo_t,
        workSpace: *mut ::std::os::raw::c_void,
        workSpaceSizeInBytes: usize,
        alpha2: *const ::std::os::raw::c_void,
        zDesc: cudnnTensorDescriptor_t,
        z: *const ::std::os::raw::c_void,
        biasDesc: cudnnTensorDescriptor_t,
        bias: *const ::std::os::raw::c_void,
        activationDesc: cudnnActivationDescriptor_t,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t,
}
impl Api {
    pub unsafe fn new<P>(path: P) -> Result<Self, ::libloading::Error>
    where
        P: AsRef<::std::ffi::OsStr>,
    {
        let path = path.as_ref();
        let library = unsafe { ::libloading::Library::new(path) }?;
        unsafe { Self::from_library(library) }
    }
    pub unsafe fn from_library<L>(library: L) -> Result<Self, ::libloading::Error>
    where
        L: Into<::libloading::Library>,
    {
        let __library = library.into();
        let cudnnGetVersion = unsafe { __library.get(b"cudnnGetVersion\0") }.map(|sym| *sym)?;
        let cudnnGetCudartVersion =
            unsafe { __library.get(b"cudnnGetCudartVersion\0") }.map(|sym| *sym)?;
        let cudnnGetErrorString =
            unsafe { __library.get(b"cudnnGetErrorString\0") }.map(|sym| *sym)?;
        let cudnnGetLastErrorString =
            unsafe { __library.get(b"cudnnGetLastErrorString\0") }.map(|sym| *sym)?;
        let cudnnCreate = unsafe { __library.get(b"cudnnCreate\0") }.map(|sym| *sym)?;
        let cudnnDestroy = unsafe { __library.get(b"cudnnDestroy\0") }.map(|sym| *sym)?;
        let cudnnSetStream = unsafe { __library.get(b"cudnnSetStream\0") }.map(|sym| *sym)?;
        let cudnnBackendCreateDescriptor =
            unsafe { __library.get(b"cudnnBackendCreateDescriptor\0") }.map(|sym| *sym)?;
        let cudnnBackendDestroyDescriptor =
            unsafe { __library.get(b"cudnnBackendDestroyDescriptor\0") }.map(|sym| *sym)?;
        let cudnnBackendFinalize =
            unsafe { __library.get(b"cudnnBackendFinalize\0") }.map(|sym| *sym)?;
        let cudnnBackendSetAttribute =
            unsafe { __library.get(b"cudnnBackendSetAttribute\0") }.map(|sym| *sym)?;
        let cudnnBackendGetAttribute =
            unsafe { __library.get(b"cudnnBackendGetAttribute\0") }.map(|sym| *sym)?;
        let cudnnBackendExecute =
            unsafe { __library.get(b"cudnnBackendExecute\0") }.map(|sym| *sym)?;
        let cudnnCreateTensorDescriptor =
            unsafe { __library.get(b"cudnnCreateTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetTensor4dDescriptor =
            unsafe { __library.get(b"cudnnSetTensor4dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetTensor4dDescriptorEx =
            unsafe { __library.get(b"cudnnSetTensor4dDescriptorEx\0") }.map(|sym| *sym)?;
        let cudnnGetTensor4dDescriptor =
            unsafe { __library.get(b"cudnnGetTensor4dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetTensorSizeInBytes =
            unsafe { __library.get(b"cudnnGetTensorSizeInBytes\0") }.map(|sym| *sym)?;
        let cudnnDestroyTensorDescriptor =
            unsafe { __library.get(b"cudnnDestroyTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnCreateOpTensorDescriptor =
            unsafe { __library.get(b"cudnnCreateOpTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetOpTensorDescriptor =
            unsafe { __library.get(b"cudnnSetOpTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetOpTensorDescriptor =
            unsafe { __library.get(b"cudnnGetOpTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnDestroyOpTensorDescriptor =
            unsafe { __library.get(b"cudnnDestroyOpTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnOpTensor = unsafe { __library.get(b"cudnnOpTensor\0") }.map(|sym| *sym)?;
        let cudnnCreateReduceTensorDescriptor =
            unsafe { __library.get(b"cudnnCreateReduceTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetReduceTensorDescriptor =
            unsafe { __library.get(b"cudnnSetReduceTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetReduceTensorDescriptor =
            unsafe { __library.get(b"cudnnGetReduceTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnDestroyReduceTensorDescriptor =
            unsafe { __library.get(b"cudnnDestroyReduceTensorDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetReductionWorkspaceSize =
            unsafe { __library.get(b"cudnnGetReductionWorkspaceSize\0") }.map(|sym| *sym)?;
        let cudnnReduceTensor = unsafe { __library.get(b"cudnnReduceTensor\0") }.map(|sym| *sym)?;
        let cudnnCreateFilterDescriptor =
            unsafe { __library.get(b"cudnnCreateFilterDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetFilter4dDescriptor =
            unsafe { __library.get(b"cudnnSetFilter4dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetFilter4dDescriptor =
            unsafe { __library.get(b"cudnnGetFilter4dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetFilterSizeInBytes =
            unsafe { __library.get(b"cudnnGetFilterSizeInBytes\0") }.map(|sym| *sym)?;
        let cudnnDestroyFilterDescriptor =
            unsafe { __library.get(b"cudnnDestroyFilterDescriptor\0") }.map(|sym| *sym)?;
        let cudnnCreatePoolingDescriptor =
            unsafe { __library.get(b"cudnnCreatePoolingDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetPooling2dDescriptor =
            unsafe { __library.get(b"cudnnSetPooling2dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetPooling2dDescriptor =
            unsafe { __library.get(b"cudnnGetPooling2dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetPooling2dForwardOutputDim =
            unsafe { __library.get(b"cudnnGetPooling2dForwardOutputDim\0") }.map(|sym| *sym)?;
        let cudnnDestroyPoolingDescriptor =
            unsafe { __library.get(b"cudnnDestroyPoolingDescriptor\0") }.map(|sym| *sym)?;
        let cudnnPoolingForward =
            unsafe { __library.get(b"cudnnPoolingForward\0") }.map(|sym| *sym)?;
        let cudnnCreateActivationDescriptor =
            unsafe { __library.get(b"cudnnCreateActivationDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetActivationDescriptor =
            unsafe { __library.get(b"cudnnSetActivationDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetActivationDescriptor =
            unsafe { __library.get(b"cudnnGetActivationDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetActivationDescriptorSwishBeta =
            unsafe { __library.get(b"cudnnSetActivationDescriptorSwishBeta\0") }.map(|sym| *sym)?;
        let cudnnDestroyActivationDescriptor =
            unsafe { __library.get(b"cudnnDestroyActivationDescriptor\0") }.map(|sym| *sym)?;
        let cudnnActivationForward =
            unsafe { __library.get(b"cudnnActivationForward\0") }.map(|sym| *sym)?;
        let cudnnCreateConvolutionDescriptor =
            unsafe { __library.get(b"cudnnCreateConvolutionDescriptor\0") }.map(|sym| *sym)?;
        let cudnnDestroyConvolutionDescriptor =
            unsafe { __library.get(b"cudnnDestroyConvolutionDescriptor\0") }.map(|sym| *sym)?;
        let cudnnSetConvolutionMathType =
            unsafe { __library.get(b"cudnnSetConvolutionMathType\0") }.map(|sym| *sym)?;
        let cudnnGetConvolutionMathType =
            unsafe { __library.get(b"cudnnGetConvolutionMathType\0") }.map(|sym| *sym)?;
        let cudnnSetConvolutionGroupCount =
            unsafe { __library.get(b"cudnnSetConvolutionGroupCount\0") }.map(|sym| *sym)?;
        let cudnnGetConvolutionGroupCount =
            unsafe { __library.get(b"cudnnGetConvolutionGroupCount\0") }.map(|sym| *sym)?;
        let cudnnSetConvolution2dDescriptor =
            unsafe { __library.get(b"cudnnSetConvolution2dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetConvolution2dDescriptor =
            unsafe { __library.get(b"cudnnGetConvolution2dDescriptor\0") }.map(|sym| *sym)?;
        let cudnnGetConvolution2dForwardOutputDim =
            unsafe { __library.get(b"cudnnGetConvolution2dForwardOutputDim\0") }.map(|sym| *sym)?;
        let cudnnGetConvolutionForwardWorkspaceSize =
            unsafe { __library.get(b"cudnnGetConvolutionForwardWorkspaceSize\0") }
                .map(|sym| *sym)?;
        let cudnnConvolutionForward =
            unsafe { __library.get(b"cudnnConvolutionForward\0") }.map(|sym| *sym)?;
        let cudnnConvolutionBiasActivationForward =
            unsafe { __library.get(b"cudnnConvolutionBiasActivationForward\0") }.map(|sym| *sym)?;
        Ok(Api {
            __library,
            cudnnGetVersion,
            cudnnGetCudartVersion,
            cudnnGetErrorString,
            cudnnGetLastErrorString,
            cudnnCreate,
            cudnnDestroy,
            cudnnSetStream,
            cudnnBackendCreateDescriptor,
            cudnnBackendDestroyDescriptor,
            cudnnBackendFinalize,
            cudnnBackendSetAttribute,
            cudnnBackendGetAttribute,
            cudnnBackendExecute,
            cudnnCreateTensorDescriptor,
            cudnnSetTensor4dDescriptor,
            cudnnSetTensor4dDescriptorEx,
            cudnnGetTensor4dDescriptor,
            cudnnGetTensorSizeInBytes,
            cudnnDestroyTensorDescriptor,
            cudnnCreateOpTensorDescriptor,
            cudnnSetOpTensorDescriptor,
            cudnnGetOpTensorDescriptor,
            cudnnDestroyOpTensorDescriptor,
            cudnnOpTensor,
            cudnnCreateReduceTensorDescriptor,
            cudnnSetReduceTensorDescriptor,
            cudnnGetReduceTensorDescriptor,
            cudnnDestroyReduceTensorDescriptor,
            cudnnGetReductionWorkspaceSize,
            cudnnReduceTensor,
            cudnnCreateFilterDescriptor,
            cudnnSetFilter4dDescriptor,
            cudnnGetFilter4dDescriptor,
            cudnnGetFilterSizeInBytes,
            cudnnDestroyFilterDescriptor,
            cudnnCreatePoolingDescriptor,
            cudnnSetPooling2dDescriptor,
            cudnnGetPooling2dDescriptor,
            cudnnGetPooling2dForwardOutputDim,
            cudnnDestroyPoolingDescriptor,
            cudnnPoolingForward,
            cudnnCreateActivationDescriptor,
            cudnnSetActivationDescriptor,
            cudnnGetActivationDescriptor,
            cudnnSetActivationDescriptorSwishBeta,
            cudnnDestroyActivationDescriptor,
            cudnnActivationForward,
            cudnnCreateConvolutionDescriptor,
            cudnnDestroyConvolutionDescriptor,
            cudnnSetConvolutionMathType,
            cudnnGetConvolutionMathType,
            cudnnSetConvolutionGroupCount,
            cudnnGetConvolutionGroupCount,
            cudnnSetConvolution2dDescriptor,
            cudnnGetConvolution2dDescriptor,
            cudnnGetConvolution2dForwardOutputDim,
            cudnnGetConvolutionForwardWorkspaceSize,
            cudnnConvolutionForward,
            cudnnConvolutionBiasActivationForward,
        })
    }
    pub unsafe fn cudnnGetVersion(&self) -> usize {
        unsafe { (self.cudnnGetVersion)() }
    }
    pub unsafe fn cudnnGetCudartVersion(&self) -> usize {
        unsafe { (self.cudnnGetCudartVersion)() }
    }
    pub unsafe fn cudnnGetErrorString(
        &self,
        status: cudnnStatus_t,
    ) -> *const ::std::os::raw::c_char {
        unsafe { (self.cudnnGetErrorString)(status) }
    }
    pub unsafe fn cudnnGetLastErrorString(
        &self,
        message: *mut ::std::os::raw::c_char,
        max_size: usize,
    ) {
        unsafe { (self.cudnnGetLastErrorString)(message, max_size) }
    }
    pub unsafe fn cudnnCreate(&self, handle: *mut cudnnHandle_t) -> cudnnStatus_t {
        unsafe { (self.cudnnCreate)(handle) }
    }
    pub unsafe fn cudnnDestroy(&self, handle: cudnnHandle_t) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroy)(handle) }
    }
    pub unsafe fn cudnnSetStream(
        &self,
        handle: cudnnHandle_t,
        streamId: cudaStream_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetStream)(handle, streamId) }
    }
    pub unsafe fn cudnnBackendCreateDescriptor(
        &self,
        descriptorType: cudnnBackendDescriptorType_t,
        descriptor: *mut cudnnBackendDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnBackendCreateDescriptor)(descriptorType, descriptor) }
    }
    pub unsafe fn cudnnBackendDestroyDescriptor(
        &self,
        descriptor: cudnnBackendDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnBackendDestroyDescriptor)(descriptor) }
    }
    pub unsafe fn cudnnBackendFinalize(
        &self,
        descriptor: cudnnBackendDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnBackendFinalize)(descriptor) }
    }
    pub unsafe fn cudnnBackendSetAttribute(
        &self,
        descriptor: cudnnBackendDescriptor_t,
        attributeName: cudnnBackendAttributeName_t,
        attributeType: cudnnBackendAttributeType_t,
        elementCount: i64,
        arrayOfElements: *const ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnBackendSetAttribute)(
                descriptor,
                attributeName,
                attributeType,
                elementCount,
                arrayOfElements,
            )
        }
    }
    pub unsafe fn cudnnBackendGetAttribute(
        &self,
        descriptor: cudnnBackendDescriptor_t,
        attributeName: cudnnBackendAttributeName_t,
        attributeType: cudnnBackendAttributeType_t,
        requestedElementCount: i64,
        elementCount: *mut i64,
        arrayOfElements: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnBackendGetAttribute)(
                descriptor,
                attributeName,
                attributeType,
                requestedElementCount,
                elementCount,
                arrayOfElements,
            )
        }
    }
    pub unsafe fn cudnnBackendExecute(
        &self,
        handle: cudnnHandle_t,
        executionPlan: cudnnBackendDescriptor_t,
        variantPack: cudnnBackendDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnBackendExecute)(handle, executionPlan, variantPack) }
    }
    pub unsafe fn cudnnCreateTensorDescriptor(
        &self,
        tensorDesc: *mut cudnnTensorDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreateTensorDescriptor)(tensorDesc) }
    }
    pub unsafe fn cudnnSetTensor4dDescriptor(
        &self,
        tensorDesc: cudnnTensorDescriptor_t,
        format: cudnnTensorFormat_t,
        dataType: cudnnDataType_t,
        n: ::std::os::raw::c_int,
        c: ::std::os::raw::c_int,
        h: ::std::os::raw::c_int,
        w: ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetTensor4dDescriptor)(tensorDesc, format, dataType, n, c, h, w) }
    }
    pub unsafe fn cudnnSetTensor4dDescriptorEx(
        &self,
        tensorDesc: cudnnTensorDescriptor_t,
        dataType: cudnnDataType_t,
        n: ::std::os::raw::c_int,
        c: ::std::os::raw::c_int,
        h: ::std::os::raw::c_int,
        w: ::std::os::raw::c_int,
        nStride: ::std::os::raw::c_int,
        cStride: ::std::os::raw::c_int,
        hStride: ::std::os::raw::c_int,
        wStride: ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnSetTensor4dDescriptorEx)(
                tensorDesc, dataType, n, c, h, w, nStride, cStride, hStride, wStride,
            )
        }
    }
    pub unsafe fn cudnnGetTensor4dDescriptor(
        &self,
        tensorDesc: cudnnTensorDescriptor_t,
        dataType: *mut cudnnDataType_t,
        n: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
        nStride: *mut ::std::os::raw::c_int,
        cStride: *mut ::std::os::raw::c_int,
        hStride: *mut ::std::os::raw::c_int,
        wStride: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetTensor4dDescriptor)(
                tensorDesc, dataType, n, c, h, w, nStride, cStride, hStride, wStride,
            )
        }
    }
    pub unsafe fn cudnnGetTensorSizeInBytes(
        &self,
        tensorDesc: cudnnTensorDescriptor_t,
        size: *mut usize,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnGetTensorSizeInBytes)(tensorDesc, size) }
    }
    pub unsafe fn cudnnDestroyTensorDescriptor(
        &self,
        tensorDesc: cudnnTensorDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyTensorDescriptor)(tensorDesc) }
    }
    pub unsafe fn cudnnCreateOpTensorDescriptor(
        &self,
        opTensorDesc: *mut cudnnOpTensorDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreateOpTensorDescriptor)(opTensorDesc) }
    }
    pub unsafe fn cudnnSetOpTensorDescriptor(
        &self,
        opTensorDesc: cudnnOpTensorDescriptor_t,
        opTensorOp: cudnnOpTensorOp_t,
        opTensorCompType: cudnnDataType_t,
        opTensorNanOpt: cudnnNanPropagation_t,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnSetOpTensorDescriptor)(
                opTensorDesc,
                opTensorOp,
                opTensorCompType,
                opTensorNanOpt,
            )
        }
    }
    pub unsafe fn cudnnGetOpTensorDescriptor(
        &self,
        opTensorDesc: cudnnOpTensorDescriptor_t,
        opTensorOp: *mut cudnnOpTensorOp_t,
        opTensorCompType: *mut cudnnDataType_t,
        opTensorNanOpt: *mut cudnnNanPropagation_t,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetOpTensorDescriptor)(
                opTensorDesc,
                opTensorOp,
                opTensorCompType,
                opTensorNanOpt,
            )
        }
    }
    pub unsafe fn cudnnDestroyOpTensorDescriptor(
        &self,
        opTensorDesc: cudnnOpTensorDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyOpTensorDescriptor)(opTensorDesc) }
    }
    pub unsafe fn cudnnOpTensor(
        &self,
        handle: cudnnHandle_t,
        opTensorDesc: cudnnOpTensorDescriptor_t,
        alpha1: *const ::std::os::raw::c_void,
        aDesc: cudnnTensorDescriptor_t,
        A: *const ::std::os::raw::c_void,
        alpha2: *const ::std::os::raw::c_void,
        bDesc: cudnnTensorDescriptor_t,
        B: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        cDesc: cudnnTensorDescriptor_t,
        C: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnOpTensor)(
                handle,
                opTensorDesc,
                alpha1,
                aDesc,
                A,
                alpha2,
                bDesc,
                B,
                beta,
                cDesc,
                C,
            )
        }
    }
    pub unsafe fn cudnnCreateReduceTensorDescriptor(
        &self,
        reduceTensorDesc: *mut cudnnReduceTensorDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreateReduceTensorDescriptor)(reduceTensorDesc) }
    }
    pub unsafe fn cudnnSetReduceTensorDescriptor(
        &self,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        reduceTensorOp: cudnnReduceTensorOp_t,
        reduceTensorCompType: cudnnDataType_t,
        reduceTensorNanOpt: cudnnNanPropagation_t,
        reduceTensorIndices: cudnnReduceTensorIndices_t,
        reduceTensorIndicesType: cudnnIndicesType_t,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnSetReduceTensorDescriptor)(
                reduceTensorDesc,
                reduceTensorOp,
                reduceTensorCompType,
                reduceTensorNanOpt,
                reduceTensorIndices,
                reduceTensorIndicesType,
            )
        }
    }
    pub unsafe fn cudnnGetReduceTensorDescriptor(
        &self,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        reduceTensorOp: *mut cudnnReduceTensorOp_t,
        reduceTensorCompType: *mut cudnnDataType_t,
        reduceTensorNanOpt: *mut cudnnNanPropagation_t,
        reduceTensorIndices: *mut cudnnReduceTensorIndices_t,
        reduceTensorIndicesType: *mut cudnnIndicesType_t,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetReduceTensorDescriptor)(
                reduceTensorDesc,
                reduceTensorOp,
                reduceTensorCompType,
                reduceTensorNanOpt,
                reduceTensorIndices,
                reduceTensorIndicesType,
            )
        }
    }
    pub unsafe fn cudnnDestroyReduceTensorDescriptor(
        &self,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyReduceTensorDescriptor)(reduceTensorDesc) }
    }
    pub unsafe fn cudnnGetReductionWorkspaceSize(
        &self,
        handle: cudnnHandle_t,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        aDesc: cudnnTensorDescriptor_t,
        cDesc: cudnnTensorDescriptor_t,
        sizeInBytes: *mut usize,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetReductionWorkspaceSize)(
                handle,
                reduceTensorDesc,
                aDesc,
                cDesc,
                sizeInBytes,
            )
        }
    }
    pub unsafe fn cudnnReduceTensor(
        &self,
        handle: cudnnHandle_t,
        reduceTensorDesc: cudnnReduceTensorDescriptor_t,
        indices: *mut ::std::os::raw::c_void,
        indicesSizeInBytes: usize,
        workspace: *mut ::std::os::raw::c_void,
        workspaceSizeInBytes: usize,
        alpha: *const ::std::os::raw::c_void,
        aDesc: cudnnTensorDescriptor_t,
        A: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        cDesc: cudnnTensorDescriptor_t,
        C: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnReduceTensor)(
                handle,
                reduceTensorDesc,
                indices,
                indicesSizeInBytes,
                workspace,
                workspaceSizeInBytes,
                alpha,
                aDesc,
                A,
                beta,
                cDesc,
                C,
            )
        }
    }
    pub unsafe fn cudnnCreateFilterDescriptor(
        &self,
        filterDesc: *mut cudnnFilterDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreateFilterDescriptor)(filterDesc) }
    }
    pub unsafe fn cudnnSetFilter4dDescriptor(
        &self,
        filterDesc: cudnnFilterDescriptor_t,
        dataType: cudnnDataType_t,
        format: cudnnTensorFormat_t,
        k: ::std::os::raw::c_int,
        c: ::std::os::raw::c_int,
        h: ::std::os::raw::c_int,
        w: ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetFilter4dDescriptor)(filterDesc, dataType, format, k, c, h, w) }
    }
    pub unsafe fn cudnnGetFilter4dDescriptor(
        &self,
        filterDesc: cudnnFilterDescriptor_t,
        dataType: *mut cudnnDataType_t,
        format: *mut cudnnTensorFormat_t,
        k: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnGetFilter4dDescriptor)(filterDesc, dataType, format, k, c, h, w) }
    }
    pub unsafe fn cudnnGetFilterSizeInBytes(
        &self,
        filterDesc: cudnnFilterDescriptor_t,
        size: *mut usize,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnGetFilterSizeInBytes)(filterDesc, size) }
    }
    pub unsafe fn cudnnDestroyFilterDescriptor(
        &self,
        filterDesc: cudnnFilterDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyFilterDescriptor)(filterDesc) }
    }
    pub unsafe fn cudnnCreatePoolingDescriptor(
        &self,
        poolingDesc: *mut cudnnPoolingDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreatePoolingDescriptor)(poolingDesc) }
    }
    pub unsafe fn cudnnSetPooling2dDescriptor(
        &self,
        poolingDesc: cudnnPoolingDescriptor_t,
        mode: cudnnPoolingMode_t,
        maxpoolingNanOpt: cudnnNanPropagation_t,
        windowHeight: ::std::os::raw::c_int,
        windowWidth: ::std::os::raw::c_int,
        verticalPadding: ::std::os::raw::c_int,
        horizontalPadding: ::std::os::raw::c_int,
        verticalStride: ::std::os::raw::c_int,
        horizontalStride: ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnSetPooling2dDescriptor)(
                poolingDesc,
                mode,
                maxpoolingNanOpt,
                windowHeight,
                windowWidth,
                verticalPadding,
                horizontalPadding,
                verticalStride,
                horizontalStride,
            )
        }
    }
    pub unsafe fn cudnnGetPooling2dDescriptor(
        &self,
        poolingDesc: cudnnPoolingDescriptor_t,
        mode: *mut cudnnPoolingMode_t,
        maxpoolingNanOpt: *mut cudnnNanPropagation_t,
        windowHeight: *mut ::std::os::raw::c_int,
        windowWidth: *mut ::std::os::raw::c_int,
        verticalPadding: *mut ::std::os::raw::c_int,
        horizontalPadding: *mut ::std::os::raw::c_int,
        verticalStride: *mut ::std::os::raw::c_int,
        horizontalStride: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetPooling2dDescriptor)(
                poolingDesc,
                mode,
                maxpoolingNanOpt,
                windowHeight,
                windowWidth,
                verticalPadding,
                horizontalPadding,
                verticalStride,
                horizontalStride,
            )
        }
    }
    pub unsafe fn cudnnGetPooling2dForwardOutputDim(
        &self,
        poolingDesc: cudnnPoolingDescriptor_t,
        inputTensorDesc: cudnnTensorDescriptor_t,
        n: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetPooling2dForwardOutputDim)(poolingDesc, inputTensorDesc, n, c, h, w)
        }
    }
    pub unsafe fn cudnnDestroyPoolingDescriptor(
        &self,
        poolingDesc: cudnnPoolingDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyPoolingDescriptor)(poolingDesc) }
    }
    pub unsafe fn cudnnPoolingForward(
        &self,
        handle: cudnnHandle_t,
        poolingDesc: cudnnPoolingDescriptor_t,
        alpha: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnPoolingForward)(handle, poolingDesc, alpha, xDesc, x, beta, yDesc, y) }
    }
    pub unsafe fn cudnnCreateActivationDescriptor(
        &self,
        activationDesc: *mut cudnnActivationDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreateActivationDescriptor)(activationDesc) }
    }
    pub unsafe fn cudnnSetActivationDescriptor(
        &self,
        activationDesc: cudnnActivationDescriptor_t,
        mode: cudnnActivationMode_t,
        reluNanOpt: cudnnNanPropagation_t,
        coef: f64,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetActivationDescriptor)(activationDesc, mode, reluNanOpt, coef) }
    }
    pub unsafe fn cudnnGetActivationDescriptor(
        &self,
        activationDesc: cudnnActivationDescriptor_t,
        mode: *mut cudnnActivationMode_t,
        reluNanOpt: *mut cudnnNanPropagation_t,
        coef: *mut f64,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnGetActivationDescriptor)(activationDesc, mode, reluNanOpt, coef) }
    }
    pub unsafe fn cudnnSetActivationDescriptorSwishBeta(
        &self,
        activationDesc: cudnnActivationDescriptor_t,
        swish_beta: f64,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetActivationDescriptorSwishBeta)(activationDesc, swish_beta) }
    }
    pub unsafe fn cudnnDestroyActivationDescriptor(
        &self,
        activationDesc: cudnnActivationDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyActivationDescriptor)(activationDesc) }
    }
    pub unsafe fn cudnnActivationForward(
        &self,
        handle: cudnnHandle_t,
        activationDesc: cudnnActivationDescriptor_t,
        alpha: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        beta: *const ::std::os::raw::c_void,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnActivationForward)(handle, activationDesc, alpha, xDesc, x, beta, yDesc, y)
        }
    }
    pub unsafe fn cudnnCreateConvolutionDescriptor(
        &self,
        convDesc: *mut cudnnConvolutionDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnCreateConvolutionDescriptor)(convDesc) }
    }
    pub unsafe fn cudnnDestroyConvolutionDescriptor(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnDestroyConvolutionDescriptor)(convDesc) }
    }
    pub unsafe fn cudnnSetConvolutionMathType(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        mathType: cudnnMathType_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetConvolutionMathType)(convDesc, mathType) }
    }
    pub unsafe fn cudnnGetConvolutionMathType(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        mathType: *mut cudnnMathType_t,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnGetConvolutionMathType)(convDesc, mathType) }
    }
    pub unsafe fn cudnnSetConvolutionGroupCount(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        groupCount: ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnSetConvolutionGroupCount)(convDesc, groupCount) }
    }
    pub unsafe fn cudnnGetConvolutionGroupCount(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        groupCount: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe { (self.cudnnGetConvolutionGroupCount)(convDesc, groupCount) }
    }
    pub unsafe fn cudnnSetConvolution2dDescriptor(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        pad_h: ::std::os::raw::c_int,
        pad_w: ::std::os::raw::c_int,
        u: ::std::os::raw::c_int,
        v: ::std::os::raw::c_int,
        dilation_h: ::std::os::raw::c_int,
        dilation_w: ::std::os::raw::c_int,
        mode: cudnnConvolutionMode_t,
        computeType: cudnnDataType_t,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnSetConvolution2dDescriptor)(
                convDesc,
                pad_h,
                pad_w,
                u,
                v,
                dilation_h,
                dilation_w,
                mode,
                computeType,
            )
        }
    }
    pub unsafe fn cudnnGetConvolution2dDescriptor(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        pad_h: *mut ::std::os::raw::c_int,
        pad_w: *mut ::std::os::raw::c_int,
        u: *mut ::std::os::raw::c_int,
        v: *mut ::std::os::raw::c_int,
        dilation_h: *mut ::std::os::raw::c_int,
        dilation_w: *mut ::std::os::raw::c_int,
        mode: *mut cudnnConvolutionMode_t,
        computeType: *mut cudnnDataType_t,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetConvolution2dDescriptor)(
                convDesc,
                pad_h,
                pad_w,
                u,
                v,
                dilation_h,
                dilation_w,
                mode,
                computeType,
            )
        }
    }
    pub unsafe fn cudnnGetConvolution2dForwardOutputDim(
        &self,
        convDesc: cudnnConvolutionDescriptor_t,
        inputTensorDesc: cudnnTensorDescriptor_t,
        filterDesc: cudnnFilterDescriptor_t,
        n: *mut ::std::os::raw::c_int,
        c: *mut ::std::os::raw::c_int,
        h: *mut ::std::os::raw::c_int,
        w: *mut ::std::os::raw::c_int,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetConvolution2dForwardOutputDim)(
                convDesc,
                inputTensorDesc,
                filterDesc,
                n,
                c,
                h,
                w,
            )
        }
    }
    pub unsafe fn cudnnGetConvolutionForwardWorkspaceSize(
        &self,
        handle: cudnnHandle_t,
        xDesc: cudnnTensorDescriptor_t,
        wDesc: cudnnFilterDescriptor_t,
        convDesc: cudnnConvolutionDescriptor_t,
        yDesc: cudnnTensorDescriptor_t,
        algo: cudnnConvolutionFwdAlgo_t,
        sizeInBytes: *mut usize,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnGetConvolutionForwardWorkspaceSize)(
                handle,
                xDesc,
                wDesc,
                convDesc,
                yDesc,
                algo,
                sizeInBytes,
            )
        }
    }
    pub unsafe fn cudnnConvolutionForward(
        &self,
        handle: cudnnHandle_t,
        alpha: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        wDesc: cudnnFilterDescriptor_t,
        w: *const ::std::os::raw::c_void,
        convDesc: cudnnConvolutionDescriptor_t,
        algo: cudnnConvolutionFwdAlgo_t,
        workSpace: *mut ::std::os::raw::c_void,
        workSpaceSizeInBytes: usize,
        beta: *const ::std::os::raw::c_void,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnConvolutionForward)(
                handle,
                alpha,
                xDesc,
                x,
                wDesc,
                w,
                convDesc,
                algo,
                workSpace,
                workSpaceSizeInBytes,
                beta,
                yDesc,
                y,
            )
        }
    }
    pub unsafe fn cudnnConvolutionBiasActivationForward(
        &self,
        handle: cudnnHandle_t,
        alpha1: *const ::std::os::raw::c_void,
        xDesc: cudnnTensorDescriptor_t,
        x: *const ::std::os::raw::c_void,
        wDesc: cudnnFilterDescriptor_t,
        w: *const ::std::os::raw::c_void,
        convDesc: cudnnConvolutionDescriptor_t,
        algo: cudnnConvolutionFwdAlgo_t,
        workSpace: *mut ::std::os::raw::c_void,
        workSpaceSizeInBytes: usize,
        alpha2: *const ::std::os::raw::c_void,
        zDesc: cudnnTensorDescriptor_t,
        z: *const ::std::os::raw::c_void,
        biasDesc: cudnnTensorDescriptor_t,
        bias: *const ::std::os::raw::c_void,
        activationDesc: cudnnActivationDescriptor_t,
        yDesc: cudnnTensorDescriptor_t,
        y: *mut ::std::os::raw::c_void,
    ) -> cudnnStatus_t {
        unsafe {
            (self.cudnnConvolutionBiasActivationForward)(
                handle,
                alpha1,
                xDesc,
                x,
                wDesc,
                w,
                convDesc,
                algo,
                workSpace,
                workSpaceSizeInBytes,
                alpha2,
                zDesc,
                z,
                biasDesc,
                bias,
                activationDesc,
                yDesc,
                y,
            )
        }
    }
}
