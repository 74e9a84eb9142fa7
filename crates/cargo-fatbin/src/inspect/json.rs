//! The JSON form of the report. It is written image by image, so it takes little memory.

use super::{LATER_GPUS, Listing, Report, demangle};
use crate::binary::{Code, Module};
use fatbin_arch::{ImageKind, container::Compression};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let modules = self.binary.modules.iter();
        let modules: Vec<_> = modules.map(|module| Listed(module, self)).collect();
        let gpus = self.gpus.iter().map(|(gpu, coverage)| {
            json!({
                "capability": (*gpu != LATER_GPUS).then(|| gpu.to_string()),
                "generation": gpu.generation(),
                "verdict": coverage.verdict(),
                "images": coverage.images.iter().map(ToString::to_string).collect::<Vec<_>>(),
                "least_driver": coverage.least_driver.map(|version| version.to_string()),
                "missing_modules": coverage.missing_modules,
                "absent_kernels": coverage.absent_kernels,
            })
        });
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("file", &self.path.to_string_lossy())?;
        map.serialize_entry("modules", &modules)?;
        map.serialize_entry("gpus", &gpus.collect::<Vec<_>>())?;
        map.end()
    }
}

struct Listed<'a, T>(&'a T, &'a Report<'a>);

impl Serialize for Listed<'_, Module> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(module, report) = self;
        let images = module.images.iter();
        let images: Vec<_> = images.map(|code| Listed(code, report)).collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("member", &module.member)?;
        map.serialize_entry("offset", &module.offset)?;
        map.serialize_entry("linkage", &module.linkage)?;
        map.serialize_entry("other_entries", &module.other_entries)?;
        map.serialize_entry("images", &images)?;
        map.end()
    }
}

impl Serialize for Listed<'_, Code> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(code, report) = self;
        let kind = match code.image.kind {
            ImageKind::Sass => "sass",
            ImageKind::Ptx => "ptx",
        };
        let compression = match code.compression {
            Compression::None => "none",
            Compression::Lz4 => "lz4",
            Compression::Zstd => "zstd",
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", kind)?;
        map.serialize_entry("arch", &code.image.arch.to_string())?;
        map.serialize_entry("isa", &code.isa.map(|isa| isa.to_string()))?;
        map.serialize_entry("debug", &code.debug)?;
        map.serialize_entry("compression", compression)?;
        map.serialize_entry("bytes", &code.bytes)?;
        if let (Some(kernels), Listing::Kernels) = (&code.kernels, report.listing) {
            let symbols: Vec<_> = kernels.iter().map(|kernel| &kernel.symbol).collect();
            let gpu = code.image.arch.capability();
            let details = kernels.iter().map(|kernel| {
                let takes = kernel.resources.as_ref();
                let spills = takes.and_then(|it| it.spills);
                json!({
                    "symbol": kernel.symbol,
                    "name": demangle(&kernel.symbol),
                    "registers": takes.map(|it| it.needs.registers),
                    "stack_bytes": takes.and_then(|it| it.stack_bytes),
                    "spill_store_bytes": spills.map(|it| it.stored),
                    "spill_load_bytes": spills.map(|it| it.loaded),
                    "shared_bytes": takes.map(|it| it.shared_bytes),
                    "static_shared_bytes": takes.map(|it| it.needs.shared_bytes),
                    "constant_bytes": takes.map(|it| it.constant_bytes),
                    "occupancy": takes.and_then(|it| report.launch.occupancy(it, gpu)),
                })
            });
            map.serialize_entry("toolkit", &code.toolkit.map(|version| version.to_string()))?;
            map.serialize_entry("kernels", &symbols)?;
            map.serialize_entry("kernel_details", &details.collect::<Vec<_>>())?;
        }
        map.end()
    }
}
