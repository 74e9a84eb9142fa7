//! A copy of the toolkit whose cicc and ptxas count their runs, whoever starts them.

use crate::Result;
use fatbin_build::{Environment, Toolkit};
use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

pub struct CountingToolkit {
    pub description: String,
    pub bin: PathBuf,
    log: PathBuf,
}

/// How often each compiler ran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Runs {
    pub cicc: usize,
    pub ptxas: usize,
}

impl CountingToolkit {
    pub fn create(folder: &Path) -> Result<Self> {
        let real = Toolkit::find(&Environment::process())?;
        let top = real
            .nvcc()
            .ancestors()
            .nth(2)
            .ok_or("nvcc is not in a bin folder")?;
        let toolkit = Self {
            description: format!("CUDA {}", real.version()),
            bin: folder.join("bin"),
            log: folder.join("runs.log"),
        };
        toolkit.mirror(top, folder)?;
        Ok(toolkit)
    }

    fn mirror(&self, from: &Path, to: &Path) -> Result<()> {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let (real, copy) = (entry.path(), to.join(entry.file_name()));
            match entry.file_name().to_str() {
                Some("bin" | "nvvm") => self.mirror(&real, &copy)?,
                // nvcc finds the other tools from where it lies.
                Some("nvcc") => drop(fs::copy(real, copy)?),
                Some(tool @ ("cicc" | "ptxas")) => {
                    fs::write(
                        &copy,
                        format!(
                            "#!/bin/sh\necho {tool} >> {:?}\nexec {real:?} \"$@\"\n",
                            self.log
                        ),
                    )?;
                    fs::set_permissions(copy, fs::Permissions::from_mode(0o755))?;
                }
                _ => symlink(real, copy)?,
            }
        }
        Ok(())
    }

    /// The runs since the last call.
    pub fn take_runs(&self) -> Result<Runs> {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        fs::write(&self.log, "")?;
        Ok(Runs {
            cicc: log.matches("cicc").count(),
            ptxas: log.matches("ptxas").count(),
        })
    }
}
