use crate::library::{NAME as LIBRARY, Unloadable};
use crate::{Code, cuda};
use std::path::Path;
use std::{env, fmt, fs};

/// Why no GPU can be used. Prints the cause, then the next step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpenError {
    /// The driver's library is not installed, or not on the loader's path.
    NoLibrary {
        /// What the loader said.
        reason: String,
    },
    /// The program is built for musl, and the driver's library, which is for glibc, did not load.
    Musl {
        /// What the loader said.
        reason: String,
    },
    /// The driver lacks an entry point of CUDA 12.0.
    TooOld {
        /// What the loader said.
        reason: String,
    },
    /// The library is the toolkit's stub, which exists only to be linked against.
    Stub,
    /// `CUDA_VISIBLE_DEVICES` leaves no GPU.
    Hidden {
        /// The variable's value.
        value: String,
    },
    /// The library is there and the device files are not, as in a container started without GPUs.
    NoDeviceFiles,
    /// The driver works and has no NVIDIA GPU.
    NoDevice,
    /// The driver failed in another way.
    Failed(Code),
}

impl OpenError {
    pub(crate) fn from_loader(error: &Unloadable) -> Self {
        Self::unloadable(error, cfg!(target_env = "musl"))
    }

    fn unloadable(error: &Unloadable, is_musl: bool) -> Self {
        match error {
            Unloadable::Missing(reason) if is_musl => Self::Musl {
                reason: reason.clone(),
            },
            Unloadable::Missing(reason) => Self::NoLibrary {
                reason: reason.clone(),
            },
            Unloadable::LacksAnEntryPoint(reason) => Self::TooOld {
                reason: reason.clone(),
            },
        }
    }

    pub(crate) fn from_code(code: Code) -> Self {
        match code.0 {
            cuda::CUDA_ERROR_STUB_LIBRARY => Self::Stub,
            cuda::CUDA_ERROR_NO_DEVICE => Self::no_device(),
            _ => Self::Failed(code),
        }
    }

    /// The driver has one code for all of these, so the surroundings must tell them apart.
    pub(crate) fn no_device() -> Self {
        // Desktop and server, WSL, and two generations of Jetson.
        let files = ["nvidiactl", "dxg", "nvgpu", "nvhost-ctrl-gpu"];
        let has_files = files.map(|file| Path::new("/dev").join(file).exists());
        let visible = env::var_os("CUDA_VISIBLE_DEVICES");
        Self::without_gpu(
            visible.map(|value| value.to_string_lossy().into_owned()),
            cfg!(windows)
                || has_files.contains(&true)
                || has_only_other_graphics(Path::new("/sys/bus/pci/devices")),
        )
    }

    fn without_gpu(visible: Option<String>, hardware_is_visible: bool) -> Self {
        match visible {
            Some(value) if matches!(value.trim(), "" | "-1") => Self::Hidden { value },
            // A list that starts with GPU 0 hides nothing that exists.
            Some(value) if hardware_is_visible && value.split(',').next() != Some("0") => {
                Self::Hidden { value }
            }
            _ if hardware_is_visible => Self::NoDevice,
            _ => Self::NoDeviceFiles,
        }
    }

    /// The cause, in one line.
    pub fn summary(&self) -> String {
        match self {
            Self::NoLibrary { reason } => format!("the NVIDIA driver was not found ({reason})"),
            Self::Musl { reason } => {
                format!("a program for musl cannot load the NVIDIA driver ({reason})")
            }
            Self::TooOld { reason } => {
                format!("the NVIDIA driver is older than CUDA 12.0 ({reason})")
            }
            Self::Stub => format!("the {LIBRARY} that was loaded is the toolkit's stub"),
            Self::Hidden { value } => format!("CUDA_VISIBLE_DEVICES={value:?} hides every GPU"),
            Self::NoDeviceFiles => {
                "the NVIDIA driver's library is here, but /dev/nvidia* is not".into()
            }
            Self::NoDevice => "the NVIDIA driver found no NVIDIA GPU".into(),
            Self::Failed(code) => format!("the NVIDIA driver did not start: {code}"),
        }
    }

    /// What to do about it.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::NoLibrary { .. } => {
                "Kernels need an NVIDIA GPU and its driver; the CUDA toolkit does not include one.\n\
                 Integrated graphics from Intel or AMD cannot run them.\n\
                 Install the driver, and check that `nvidia-smi` lists the GPU.\n\
                 Start a container with `--gpus all` (Docker) or `--device nvidia.com/gpu=all` (Podman).\n\
                 Under WSL, install the driver in Windows, not in Linux."
            }
            Self::Musl { .. } => {
                "The driver is a shared library for glibc, and exists in no other form.\n\
                 Build for a `-linux-gnu` target, and run it on a system with glibc, unlike Alpine."
            }
            Self::TooOld { .. } => "Update the driver to version 525 or later.",
            Self::Stub => {
                "The stub is for linking and runs nothing.\n\
                 Take the `stubs` folder out of LD_LIBRARY_PATH, so that the real driver is found."
            }
            Self::Hidden { .. } => {
                "Unset the variable, or list GPUs that exist, as in CUDA_VISIBLE_DEVICES=0.\n\
                 `nvidia-smi -L` shows them all, whatever the variable says."
            }
            Self::NoDeviceFiles => {
                "Start a container with `--gpus all` (Docker) or `--device nvidia.com/gpu=all` (Podman).\n\
                 Outside a container, either there is no NVIDIA GPU or the kernel module is not loaded:\n\
                 `nvidia-smi` loads it or says why it cannot."
            }
            Self::NoDevice => {
                "CUDA does not run on the integrated graphics of Intel or AMD processors.\n\
                 If `nvidia-smi -L` lists nothing on a laptop, turn the NVIDIA GPU on in its firmware\n\
                 or power settings."
            }
            Self::Failed(Code(cuda::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)) => {
                "The driver's library and its kernel module differ in version, as after an update.\n\
                 Restart the machine. In a container, remove the image's own copy of the driver."
            }
            Self::Failed(Code(cuda::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)) => {
                "A forward-compatibility driver was loaded, which this GPU does not support.\n\
                 Take the toolkit's `compat` folder out of the library path."
            }
            Self::Failed(_) => "Run `nvidia-smi` to see whether the driver works at all.",
        }
    }
}

/// Whether the PCI bus has graphics, and none of NVIDIA's. Then no device file is missing.
fn has_only_other_graphics(bus: &Path) -> bool {
    const DISPLAY_CLASS: &str = "0x03";
    const NVIDIA: &str = "0x10de";
    let devices = fs::read_dir(bus).into_iter().flatten().flatten();
    let vendors = devices.filter_map(|device| {
        let read = |name| fs::read_to_string(device.path().join(name)).ok();
        read("class")?
            .starts_with(DISPLAY_CLASS)
            .then(|| read("vendor"))?
    });
    let vendors: Vec<_> = vendors.collect();
    !vendors.is_empty() && !vendors.iter().any(|vendor| vendor.trim() == NVIDIA)
}

impl fmt::Display for OpenError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.summary(), self.advice())
    }
}

impl std::error::Error for OpenError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integrated_graphics_alone_differ_from_a_gpu_that_is_out_of_reach() {
        let bus = tempfile::tempdir().unwrap();
        let plug_in = |slot: &str, class: &str, vendor: &str| {
            let device = bus.path().join(slot);
            fs::create_dir(&device).unwrap();
            fs::write(device.join("class"), class).unwrap();
            fs::write(device.join("vendor"), vendor).unwrap();
            has_only_other_graphics(bus.path())
        };
        assert!(!plug_in("network", "0x020000\n", "0x8086\n"));
        assert!(plug_in("integrated", "0x030000\n", "0x8086\n"));
        assert!(!plug_in("discrete", "0x030200\n", "0x10de\n"));
    }

    #[test]
    fn a_program_for_musl_is_not_told_to_install_the_driver() {
        let missing = Unloadable::Missing("Dynamic loading not supported".into());
        let said = |is_musl| OpenError::unloadable(&missing, is_musl).to_string();
        assert!(said(true).contains("-linux-gnu") && !said(true).contains("Install"));
        assert!(said(false).contains("Install the driver"));
    }

    #[test]
    fn the_surroundings_tell_the_causes_of_no_gpu_apart() {
        let cause =
            |visible: Option<&str>, files| OpenError::without_gpu(visible.map(Into::into), files);
        assert_eq!(cause(None, true), OpenError::NoDevice);
        assert_eq!(cause(None, false), OpenError::NoDeviceFiles);
        assert_eq!(cause(Some("0,1"), false), OpenError::NoDeviceFiles);
        for value in ["", "-1", "7"] {
            assert!(matches!(cause(Some(value), true), OpenError::Hidden { .. }));
        }
    }
}
