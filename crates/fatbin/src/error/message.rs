//! The wording of errors: the cause, the values, then the next step.

use super::ErrorKind;
use crate::image::list;
use fatbin_arch::{Image, Suffix};
use fatbin_sys::{Code, GpuSummary, cuda};
use std::fmt;

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable(cause) => cause.fmt(f),
            Self::Shape(cause) => cause.fmt(f),
            Self::Layout(cause) => cause.fmt(f),
            Self::Graph(cause) => cause.fmt(f),
            Self::Unverified(cause) => cause.fmt(f),
            Self::Violation(cause) => cause.fmt(f),
            #[cfg(feature = "dlpack")]
            Self::Tensor(cause) => cause.fmt(f),
            Self::NoSuchGpu { wanted, gpus } => write!(
                f,
                "there is no GPU {wanted}. This process can see:\n  {}\n\
                 If `nvidia-smi -L` lists more, CUDA_VISIBLE_DEVICES or the container hides them.",
                gpus.join("\n  ")
            ),
            Self::Driver { call, code } => {
                write!(f, "{call} failed with {code}")?;
                driver_advice(*code).map_or(Ok(()), |advice| write!(f, "\n{advice}"))
            }
            Self::OutOfMemory { bytes, free, total } => write!(
                f,
                "cannot allocate {bytes} bytes on the GPU: {} of {} MiB are free\n\
                 This is {}.\n\
                 Drop buffers that are done with, or work in smaller pieces. \
                 `nvidia-smi` shows who else holds memory.",
                free >> 20,
                total >> 20,
                Code(cuda::CUDA_ERROR_OUT_OF_MEMORY)
            ),
            Self::OutOfHostMemory { bytes, pinned } => write!(
                f,
                "cannot allocate {bytes} bytes of {}host memory\nCopy in smaller pieces, with `slice`.",
                if *pinned { "pinned " } else { "" }
            ),
            Self::Fault { code, in_flight } => write!(
                f,
                "a kernel crashed on the GPU with {code}\n\
                 Launches are asynchronous, so this call only noticed it. {in_flight}\n\
                 The CUDA context is lost: every call on this GPU fails until the process restarts.\n\
                 {}",
                match code.0 {
                    cuda::CUDA_ERROR_ASSERT => "The failed assertion is printed on standard error.",
                    cuda::CUDA_ERROR_LAUNCH_TIMEOUT =>
                        "A GPU that drives a display stops long kernels: launch smaller pieces.",
                    _ =>
                        "To find the line, build with FATBIN_DEBUG=bounds. If that finds nothing, \
                         run `compute-sanitizer PROGRAM`.",
                }
            ),
            Self::Incompatible { source, mismatch } => write!(f, "{source} cannot run: {mismatch}"),
            Self::NotInImage {
                gpu,
                chosen,
                images,
            } => not_in_image(f, gpu, *chosen, images),
            Self::Placeholder { source } => write!(
                f,
                "{source} was not compiled: this is a documentation build, which has no kernels\n\
                 Build again with DOCS_RS unset."
            ),
            Self::Malformed { source, problem } => write!(
                f,
                "{source} cannot be loaded: {problem}\nMake it again with `cargo fatbin build`."
            ),
            Self::NoSymbol { source, name } => write!(
                f,
                "the image of {source} that runs on this GPU has no `{name}`\n\
                 The source may leave it out for this target. \
                 `cargo fatbin inspect PROGRAM` lists what each image has."
            ),
            Self::Requirement {
                condition,
                values,
                written_at,
            } => {
                writeln!(f, "the requirement `{condition}` does not hold")?;
                write_values(f, values)?;
                write!(
                    f,
                    "Nothing was launched. Pass arguments that meet it; it is written at {written_at}."
                )
            }
            Self::Rejected {
                message,
                values,
                written_at,
            } => {
                writeln!(f, "{message}")?;
                write_values(f, values)?;
                write!(
                    f,
                    "Nothing was launched. The check is written at {written_at}."
                )
            }
            Self::Mock => f.write_str(
                "a mock view has no memory, so a GPU cannot use it\n\
                 Give it to `GpuModel::dry_run`, or use the view of a buffer here.",
            ),
            Self::MockTooLarge { bytes } => write!(
                f,
                "a mock view cannot have {bytes} bytes\nGive it fewer than 2^48."
            ),
            Self::OutOfRange { start, end, len } => {
                write!(
                    f,
                    "the range {start}..{end} is not within the {len} elements of this view\n\
                     Give a range whose start is at most its end, and whose end is at most {len}."
                )
            }
            Self::Disagreement {
                output,
                element,
                byte,
                candidates,
                values,
                allowed,
            } => {
                write!(f, "two candidates disagree about `{output}[{element}]`")?;
                byte.map_or(Ok(()), |it| write!(f, ", at its byte {it}"))?;
                allowed.map_or(Ok(()), |it| write!(f, ", by more than {it:.1e}"))?;
                for (value, candidate) in values.iter().zip(candidates) {
                    write!(f, "\n  {value} from {candidate}")?;
                }
                f.write_str(
                    "\nThe buffers are as they were. One of the two is wrong, unless its `Tunable` \
                     needs another `tolerance`, `scratch` or `fixed`.",
                )
            }
            Self::LengthMismatch { from, to } => write!(
                f,
                "cannot copy {from} elements into {to}\nSlice the longer side to the same length."
            ),
            Self::BadCast { address, bytes, to } => write!(
                f,
                "{bytes} bytes at {address:#x} cannot be viewed as `{to}`\n\
                 The length must be a multiple of its size, and the address of its alignment."
            ),
            Self::OtherFile { variable, source } => write!(
                f,
                "`{variable}` is a variable of {source}, so this kernel cannot read it\n\
                 Each file has its own, even of a variable in a header. Give the one from the kernel's module."
            ),
            Self::WrongGpu { owner, user } => write!(
                f,
                "memory of GPU {owner} was used on a stream of GPU {user}\n\
                 Bring it over with `Stream::copy_from_peer`."
            ),
            Self::ForeignContext => f.write_str(
                "this stream or memory belongs to a CUDA context other than its GPU's primary one\n\
                 Create the context with `CudaContext::new`, which uses the primary one.",
            ),
            Self::Launcher {
                library,
                code,
                earlier: true,
            } => write!(
                f,
                "an earlier, unchecked call into the library `{library}` failed with {}\n\
                 This call was not made. Make every call through `Stream::call` to see which one fails.",
                runtime_error(*code)
            ),
            Self::Launcher {
                library,
                code,
                earlier: false,
            } => write!(
                f,
                "a CUDA call in the library `{library}` failed with {}\n{}",
                runtime_error(*code),
                launcher_advice(*code)
            ),
        }
    }
}

fn write_values(f: &mut fmt::Formatter<'_>, values: &[String]) -> fmt::Result {
    values.iter().try_for_each(|value| writeln!(f, "  {value}"))
}

fn driver_advice(code: Code) -> Option<&'static str> {
    Some(match code.0 {
        cuda::CUDA_ERROR_OUT_OF_MEMORY => {
            "Free some memory. `nvidia-smi` shows what other processes hold on the GPU."
        }
        cuda::CUDA_ERROR_DEVICE_UNAVAILABLE => {
            "Another process has the GPU in exclusive mode: `nvidia-smi` shows which."
        }
        cuda::CUDA_ERROR_JIT_COMPILER_NOT_FOUND => {
            "The driver's PTX compiler (libnvidia-ptxjitcompiler) is not installed.\n\
             Install it, or rebuild with FATBIN_ARCHS=native so that no PTX is needed."
        }
        cuda::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
            "The block needs more registers than a multiprocessor has: use fewer threads in a block."
        }
        cuda::CUDA_ERROR_INVALID_CLUSTER_SIZE => {
            "Use the cluster that the kernel declares, if any. Every GPU with clusters allows 8 blocks."
        }
        cuda::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED..=cuda::CUDA_ERROR_CAPTURED_EVENT => {
            "A stream is being captured into a graph: allocate, copy and wait outside the capture."
        }
        _ => return None,
    })
}

const INVALID_VALUE: i32 = 1;
const INVALID_CONFIGURATION: i32 = 9;
const INSUFFICIENT_DRIVER: i32 = 35;
/// The runtime shares the driver's numbers, and adds a few of its own.
pub(super) fn runtime_error(code: i32) -> String {
    let own = match code {
        INVALID_CONFIGURATION => "cudaErrorInvalidConfiguration: invalid launch configuration",
        INSUFFICIENT_DRIVER => "cudaErrorInsufficientDriver: the driver is older than the runtime",
        98 => "cudaErrorInvalidDeviceFunction: invalid device function",
        _ => return Code(code.unsigned_abs()).to_string(),
    };
    format!("error {code} ({own})")
}

fn launcher_advice(code: i32) -> &'static str {
    match code {
        INVALID_VALUE | INVALID_CONFIGURATION => {
            "If it was a launch, the kernel did not run. Check the values between <<< and >>>:\n\
             no dimension may be 0, a block has at most 1024 threads, and more than 48 KB of shared\n\
             memory needs cudaFuncSetAttribute first. `cargo fatbin devices` lists the limits."
        }
        INSUFFICIENT_DRIVER => {
            "Update the driver, or build with an older toolkit. `cargo fatbin doctor` shows both versions."
        }
        _ => driver_advice(Code(code.unsigned_abs()))
            .unwrap_or("To find the call, run `compute-sanitizer PROGRAM`."),
    }
}

fn not_in_image(
    f: &mut fmt::Formatter<'_>,
    gpu: &GpuSummary,
    chosen: Image,
    images: &[Image],
) -> fmt::Result {
    writeln!(
        f,
        "the kernel is missing or empty in {chosen}, the image that runs on {gpu}"
    )?;
    match images {
        [] => writeln!(
            f,
            "It does nothing with its arguments on any target that was built. The `#if` around \
             its body, or in a function that it calls, tells which target it needs."
        )?,
        _ => writeln!(
            f,
            "Only these images have it: {}.\n\
             The source leaves it out for other targets, as `#if __CUDA_ARCH__` does.",
            list(images)
        )?,
    }
    let number = gpu.capability.number();
    let is_own = chosen.arch.capability() == gpu.capability;
    let has_special = number >= 90 && chosen.arch.suffix() != Suffix::Specific;
    let targets = match (is_own, has_special) {
        (false, false) => Some(format!("{number}")),
        (false, true) => Some(format!(
            "{number}, or {number}a for its special instructions"
        )),
        (true, true) => Some(format!("{number}a")),
        (true, false) => None,
    };
    match targets {
        Some(targets) => writeln!(
            f,
            "If that condition allows this GPU, rebuild with FATBIN_ARCHS={targets}. \
             If not, use another kernel here."
        )?,
        None => writeln!(
            f,
            "That image is this GPU's own, so use another kernel here."
        )?,
    }
    write!(
        f,
        "If it is meant to do nothing, name it in `Build::allow_empty`."
    )
}
