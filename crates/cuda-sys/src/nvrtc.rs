//! Compiles CUDA C++ for one architecture. It needs no driver and no GPU.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use crate::error::{ints, sizes, status};
use crate::ffi::nvrtc as ffi;
use crate::library::{self, Wanted};
use crate::{Error, Result, dylib};

fn api() -> Result<&'static ffi::Api> {
    static API: OnceLock<Result<ffi::Api>> = OnceLock::new();
    // SAFETY: the library is NVRTC, so its functions are as its header declares them.
    let bind = |library| unsafe { ffi::Api::from_library(library) }.map_err(dylib::explain);
    API.get_or_init(|| library::load(Wanted::Nvrtc, bind)).as_ref().map_err(Clone::clone)
}

fn check(call: &'static str, code: ffi::nvrtcResult) -> Result<()> {
    match code {
        ffi::nvrtcResult::NVRTC_SUCCESS => Ok(()),
        // SAFETY: the message is a static C string.
        _ => Err(unsafe { status(call, code.0, api()?.nvrtcGetErrorString(code)) }),
    }
}

/// The library's major and minor version.
pub fn version() -> Result<[usize; 2]> {
    let [mut major, mut minor] = [0; 2];
    // SAFETY: the library writes two numbers.
    unsafe { call!(nvrtcVersion(&mut major, &mut minor)) }?;
    Ok(sizes([major, minor]))
}

/// A file that is held in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source<'a> {
    name: &'a str,
    text: &'a str,
}

impl<'a> Source<'a> {
    /// The name is for messages and for `#include`.
    pub const fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text }
    }
}

/// What the compiler made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Compiled {
    /// A cubin or PTX, for [`Kernel::load`](crate::Kernel::load).
    pub code: Vec<u8>,
    /// Its warnings and reports.
    pub log: String,
}

/// The architectures that the library can compile for.
fn architectures() -> Result<Vec<usize>> {
    let mut count = 0;
    // SAFETY: the library writes one number.
    unsafe { call!(nvrtcGetNumSupportedArchs(&mut count)) }?;
    let mut all = vec![0; sizes([count])[0]];
    // SAFETY: there is room for as many as the library has counted.
    unsafe { call!(nvrtcGetSupportedArchs(all.as_mut_ptr())) }?;
    Ok(all.into_iter().flat_map(|architecture| sizes([architecture])).collect())
}

struct Program(ffi::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is not used again.
        _ = api().map(|api| unsafe { api.nvrtcDestroyProgram(&mut self.0) });
    }
}

/// Compiles for an [architecture](crate::Device::architecture), with further options such as
/// `-DSIZE=4`. Threads may compile at the same time.
///
/// The result is a cubin. For a card that is newer than the library, it is PTX for the nearest
/// older one, which the driver compiles as it loads it.
pub fn compile(
    source: Source<'_>,
    headers: &[Source<'_>],
    architecture: usize,
    options: &[&str],
) -> Result<Compiled> {
    let nearest = architectures()?.into_iter().filter(|&known| known <= architecture).max();
    let older = nearest.filter(|&nearest| nearest < architecture);
    let target = older.map_or_else(|| format!("sm_{architecture}"), |n| format!("compute_{n}"));
    let option = format!("--gpu-architecture={target}");
    let options = c_strings(options.iter().copied().chain([option.as_str()]))?;
    let main = c_strings([source.text, source.name])?;
    let texts = c_strings(headers.iter().map(|header| header.text))?;
    let names = c_strings(headers.iter().map(|header| header.name))?;
    let [header_count, option_count] = ints([headers.len(), options.len()])?;
    let [options, main, texts, names]: [Vec<*const c_char>; 4] = [&options, &main, &texts, &names]
        .map(|strings| strings.iter().map(|string| string.as_ptr()).collect());

    let mut raw = std::ptr::null_mut();
    let (texts, names) = (texts.as_ptr(), names.as_ptr());
    // SAFETY: the lists hold as many C strings as we say.
    unsafe { call!(nvrtcCreateProgram(&mut raw, main[0], main[1], header_count, texts, names)) }?;
    let program = Program(raw);
    // SAFETY: as above.
    let code = unsafe { api()?.nvrtcCompileProgram(program.0, option_count, options.as_ptr()) };
    let log = program.log()?;
    match code {
        ffi::nvrtcResult::NVRTC_ERROR_COMPILATION
        | ffi::nvrtcResult::NVRTC_ERROR_INVALID_OPTION => {
            let [major, minor] = version()?;
            let name = format!("{} for {target} in NVRTC {major}.{minor}", source.name);
            Err(Error::Compile { name, log })
        }
        _ => {
            check("nvrtcCompileProgram", code)?;
            let code = if older.is_some() { program.ptx() } else { program.cubin() }?;
            Ok(Compiled { code, log })
        }
    }
}

impl Program {
    fn log(&self) -> Result<String> {
        let mut size = 0;
        // SAFETY: the library writes one number.
        unsafe { call!(nvrtcGetProgramLogSize(self.0, &mut size)) }?;
        let mut log = vec![0u8; size + 1];
        // SAFETY: there is room for the log and its terminator.
        unsafe { call!(nvrtcGetProgramLog(self.0, log.as_mut_ptr().cast())) }?;
        Ok(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).into())
    }

    fn cubin(&self) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the library writes one number.
        unsafe { call!(nvrtcGetCUBINSize(self.0, &mut size)) }?;
        let mut cubin = vec![0u8; size];
        // SAFETY: there is room for the cubin.
        unsafe { call!(nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast())) }?;
        Ok(cubin)
    }

    fn ptx(&self) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the library writes one number.
        unsafe { call!(nvrtcGetPTXSize(self.0, &mut size)) }?;
        let mut ptx = vec![0u8; size];
        // SAFETY: there is room for the text and its terminator, which the size counts.
        unsafe { call!(nvrtcGetPTX(self.0, ptx.as_mut_ptr().cast())) }?;
        Ok(ptx)
    }
}

fn c_strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<CString>> {
    let strings = texts.into_iter().map(CString::new).collect::<Result<_, _>>();
    strings.map_err(|_| Error::Invalid("a source or an option holds a NUL character".into()))
}
