use super::*;
use crate::error::list;
use fatbin_arch::{CudaVersion, select};
use fatbin_sys::GpuSummary;

const CUDA_12_4: &str = "50 52 53 60 61 62 70 72 75 80 86 87 89 90 90a";
const CUDA_12_9: &str =
    "50 52 53 60 61 62 70 72 75 80 86 87 89 90 90a 100 100f 100a 101 103 120 120a 121";
const CUDA_13_0: &str = "75 80 86 87 88 89 90 90a 100 100f 100a 103 103f 110 120 120f 120a 121";

#[derive(Clone, Debug)]
struct Machine {
    toolkit: CudaVersion,
    supported: Vec<Arch>,
    gpus: Vec<u32>,
    min_arch: Option<u32>,
    arch_specific: bool,
    arm: bool,
    linked: bool,
}

fn cuda(major: u32, minor: u32) -> Machine {
    let list = match (major, minor) {
        (12, 4) => CUDA_12_4,
        (12, _) => CUDA_12_9,
        _ => CUDA_13_0,
    };
    let supported = list.split(' ').map(|arch| arch.parse().unwrap()).collect();
    Machine {
        toolkit: CudaVersion::new(major, minor),
        supported,
        gpus: Vec::new(),
        min_arch: None,
        arch_specific: false,
        arm: false,
        linked: false,
    }
}

impl Machine {
    fn with_gpus(self, gpus: &[u32]) -> Self {
        Self {
            gpus: gpus.to_vec(),
            ..self
        }
    }

    fn with_min_arch(self, least: u32) -> Self {
        Self {
            min_arch: Some(least),
            ..self
        }
    }

    fn plan_from(&self, setting: Setting, targets: &str) -> Result<(Images, Vec<String>)> {
        let gpu = |&number| GpuSummary {
            name: "Card".to_owned(),
            capability: Capability::from_number(number),
        };
        let probe = || match self.gpus.is_empty() {
            true => Probe::NoGpu("there is no driver".to_owned()),
            false => Probe::Gpus {
                gpus: self.gpus.iter().map(gpu).collect(),
                driver: CudaVersion::new(12, 9),
            },
        };
        let planner = Planner {
            toolkit: self.toolkit,
            supported: &self.supported,
            min_arch: self.min_arch.map(Capability::from_number),
            arch_specific: self.arch_specific,
            arm: self.arm,
            linked: self.linked,
            probe: &probe,
        };
        planner.plan(Request::parse(targets, setting)?.as_ref())
    }

    fn plan(&self, targets: &str) -> Result<(Images, Vec<String>)> {
        self.plan_from(Setting::Variable("FATBIN_ARCHS"), targets)
    }

    fn images(&self, targets: &str) -> String {
        brief(&self.plan(targets).unwrap().0)
    }

    fn refusal(&self, targets: &str) -> String {
        self.plan(targets).unwrap_err().to_string()
    }

    fn warnings(&self) -> String {
        self.plan("").unwrap().1.join("\n")
    }
}

fn brief(images: &Images) -> String {
    list(images.iter())
        .replace("sm_", "")
        .replace("PTX compute_", "ptx")
}

#[test]
fn no_gpu_and_no_setting_give_the_portable_set() {
    assert_eq!(cuda(13, 0).images(""), "75, 80, 90, 100, 120, ptx120");
    assert_eq!(cuda(12, 4).images(""), "50, 60, 70, 80, 90, ptx90");
    assert_eq!(
        Machine {
            arm: true,
            ..cuda(13, 0)
        }
        .images(""),
        "75, 80, 87, 90, 100, 110, 120, ptx100, ptx120"
    );
    let (images, _) = cuda(13, 0).plan("").unwrap();
    assert_eq!(
        images.0[0].reason.to_string(),
        "it is in the portable set (there is no driver)"
    );
}

#[test]
fn arch_specific_takes_each_targets_own_instructions_and_no_fallback() {
    let specific = |machine| Machine {
        arch_specific: true,
        ..machine
    };
    let machine = specific(cuda(13, 0));
    assert_eq!(machine.clone().with_gpus(&[90]).images(""), "90a");
    assert_eq!(
        machine.clone().with_gpus(&[89, 120]).images(""),
        "89, 120a, ptx89"
    );
    assert_eq!(machine.images(""), "75, 80, 90a, 100a, 120a, ptx80");
    assert_eq!(
        machine.clone().with_min_arch(90).images(""),
        "90a, 100a, 120a"
    );
    assert_eq!(machine.images("90+PTX,100f"), "90a, 100f, ptx90a");
    assert_eq!(
        brief(&machine.plan_from(Setting::File, "90").unwrap().0),
        "90, ptx90"
    );
    let linked = specific(Machine {
        linked: true,
        ..cuda(12, 4)
    });
    assert_eq!(linked.images("80"), "80, 90a");
    let refusal = specific(cuda(12, 4)).with_gpus(&[120]).refusal("");
    assert!(
        refusal.contains("120a") && refusal.contains("CUDA 12.8"),
        "{refusal}"
    );
}

#[test]
fn advice_fits_the_target_that_failed() {
    let advice = |targets, failed: &str, said| {
        let images = cuda(13, 0).plan(targets).unwrap().0;
        images.advice("k.cu", failed.parse().ok(), said).join("\n")
    };
    assert_eq!(advice("80,90", "90", "#error"), "");
    assert!(advice("80,90", "80", "#error").ends_with("`.min_arch(90)`"));
    assert!(advice("75", "75", "requires .target sm_89 or higher").ends_with("`.min_arch(89)`"));
    for (targets, failed) in [("90a", "90"), ("90a", "an object"), ("100f", "100")] {
        let advice = advice(targets, failed, "#error");
        let has = |text: String| advice.contains(&text);
        assert!(
            has(format!("`{targets}-real`")) && has(format!("only_archs({targets:?})")),
            "{advice}"
        );
        assert!(!advice.contains("min_arch"), "{advice}");
    }
}

#[test]
fn a_gap_between_targets_gets_ptx() {
    assert_eq!(cuda(13, 0).images("80,120"), "80, 120, ptx80, ptx120");
    assert_eq!(cuda(13, 0).images("80,90"), "80, 90, ptx90");
    assert_eq!(cuda(13, 0).images("80-real,120"), "80, 120, ptx120");
    assert_eq!(
        Machine {
            arm: true,
            ..cuda(13, 0)
        }
        .images("80,90"),
        "80, 90, ptx80, ptx90"
    );
}

#[test]
fn special_targets_get_plain_ptx_unless_a_file_has_its_own() {
    assert_eq!(cuda(13, 0).images("90a"), "90a, ptx90");
    assert_eq!(
        cuda(13, 0).images("100f,120a"),
        "100f, 120a, ptx100, ptx120"
    );
    assert_eq!(
        brief(&cuda(13, 0).plan_from(Setting::File, "90a").unwrap().0),
        "90a"
    );
}

#[test]
fn linked_code_covers_later_gpus_with_machine_code() {
    let linked = Machine {
        linked: true,
        ..cuda(13, 0)
    };
    assert_eq!(linked.images("86"), "86, 90, 100, 120");
    assert_eq!(linked.images("86-real"), "86");
    assert!(
        Machine {
            linked: true,
            ..cuda(12, 4)
        }
        .with_gpus(&[120])
        .refusal("")
        .contains("12.8 or later")
    );
    assert!(linked.refusal("86-virtual").contains("machine code only"));
}

#[test]
fn every_spelling_is_understood() {
    for spelling in [
        "86",
        "8.6",
        "SM_86",
        " 86\r",
        "86;86",
        "8.6+PTX",
        "86-real 86-virtual",
        ",86,",
    ] {
        assert_eq!(cuda(13, 0).images(spelling), "86, ptx86", "{spelling:?}");
    }
    assert_eq!(cuda(13, 0).images("compute_86"), "ptx86");
    assert_eq!(cuda(13, 0).images("120"), "120, ptx120");
    assert_eq!(
        cuda(13, 0).images("all-major"),
        "75, 80, 90, 100, 110, 120, ptx120"
    );
    assert_eq!(cuda(13, 0).images("ALL").split(", ").count(), 13);
    for unset in ["", "OFF", " \r"] {
        assert_eq!(cuda(13, 0).images(unset), cuda(13, 0).images("portable"));
    }
}

#[test]
fn no_token_is_dropped() {
    for bad in ["8", "hopperr", "86-rael", "native-real", "off"] {
        let refusal = cuda(13, 0).refusal(&format!("90,{bad}"));
        assert!(
            refusal.contains(&format!("{bad:?}")) && refusal.contains("portable"),
            "{refusal}"
        );
    }
    assert_eq!(
        cuda(12, 4).refusal("89a"),
        "FATBIN_ARCHS asks for 89a, which CUDA 12.4 does not build\n\
         help: this toolkit builds 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 90a"
    );
}

#[test]
fn a_refusal_names_the_toolkit_that_works_or_the_clash() {
    assert!(cuda(13, 0).refusal("50").contains("CUDA 12.9 is the last"));
    assert!(cuda(12, 4).refusal("120").contains("CUDA 12.8 or later"));
    assert!(cuda(13, 0).refusal("101").contains("is called 110"));
    assert!(cuda(12, 9).refusal("110").contains("is called 101"));
    assert!(
        cuda(13, 0)
            .refusal("100,100f")
            .contains("both 100 and 100f")
    );
    assert!(
        cuda(13, 0)
            .refusal("native")
            .contains("but there is no driver")
    );
    assert!(
        cuda(13, 0)
            .with_gpus(&[61, 89])
            .refusal("")
            .contains("Card (compute capability 6.1)")
    );
}

#[test]
fn every_gpu_of_the_machine_is_built_for() {
    assert_eq!(cuda(12, 4).with_gpus(&[50]).images(""), "50, ptx50");
    assert_eq!(
        cuda(12, 4).with_gpus(&[89, 61]).images(""),
        "61, 89, ptx61, ptx89"
    );
    assert_eq!(
        cuda(12, 4).with_gpus(&[86, 86]).images("native"),
        "86, ptx86"
    );
    assert_eq!(cuda(12, 4).with_gpus(&[86]).warnings(), "");
    let too_new = cuda(12, 4).with_gpus(&[120]);
    assert_eq!(too_new.images(""), "90, ptx90");
    assert!(too_new.warnings().contains("will run PTX"));
    assert!(
        cuda(13, 0)
            .with_gpus(&[107])
            .warnings()
            .contains("machine code for 10.3")
    );
    assert!(
        cuda(13, 0)
            .with_gpus(&[90])
            .warnings()
            .contains("driver supports CUDA 12.9")
    );
}

#[test]
fn min_arch_trims_automatic_sets_and_refuses_named_targets() {
    let machine = cuda(13, 0).with_min_arch(86);
    assert_eq!(machine.images(""), "86, 90, 100, 120, ptx120");
    assert!(
        machine
            .refusal("80,90")
            .contains("capability 8.6 or higher")
    );
    assert_eq!(
        machine.clone().with_gpus(&[75, 89]).images(""),
        "86, 89, ptx89"
    );
    let old_gpu = machine.with_gpus(&[75]);
    assert_eq!(old_gpu.images(""), "86, 90, 100, 120, ptx120");
    assert!(old_gpu.warnings().contains("cannot run here"));
    assert!(
        cuda(12, 4)
            .with_min_arch(100)
            .refusal("")
            .contains("min_arch asks for 100")
    );
}

#[test]
fn every_image_is_made_from_its_own_virtual_architecture() {
    let flags = cuda(13, 0).plan("90a").unwrap().0.gencode_flags();
    assert_eq!(
        flags,
        [
            "-gencode=arch=compute_90a,code=sm_90a",
            "-gencode=arch=compute_90,code=compute_90"
        ]
    );
}

#[test]
fn no_gpu_at_or_above_the_lowest_target_is_left_without_an_image() {
    let mut random = fastrand::Rng::with_seed(0xFA7);
    let mut checked = 0;
    for _ in 0..3000 {
        let mut machine = random
            .choice([cuda(12, 4), cuda(12, 9), cuda(13, 0)])
            .unwrap();
        // Toolkits to come drop old targets and add unknown ones.
        machine.supported.drain(..random.usize(..3));
        machine
            .supported
            .extend(random.bool().then(|| "130".parse::<Arch>().unwrap()));
        let plain: Vec<_> = machine
            .supported
            .iter()
            .filter(|it| it.is_plain())
            .map(|it| it.capability().number())
            .collect();
        machine.arm = random.bool();
        machine.gpus = (0..random.usize(..3))
            .map(|_| random.choice(Capability::KNOWN).unwrap().number())
            .collect();
        machine.min_arch = random.choice(plain).filter(|_| random.u8(..3) == 0);
        let tokens: Vec<_> = (0..random.usize(..4))
            .map(|_| match random.u8(..8) {
                0 => random
                    .choice(["native", "portable", "all", "all-major"])
                    .unwrap()
                    .to_owned(),
                _ => {
                    let ending = random.choice(["", "", "+PTX", "-virtual"]).unwrap();
                    format!("{}{ending}", random.choice(&machine.supported).unwrap())
                }
            })
            .collect();
        let Ok((images, _)) = machine.plan(&tokens.join(",")) else {
            continue;
        };

        let mut lowest = images.archs().first().unwrap().capability();
        if tokens
            .iter()
            .all(|token| token.starts_with(char::is_alphabetic))
        {
            lowest = machine.min_arch.map_or(lowest, Capability::from_number);
        }
        let gpus = Capability::KNOWN
            .into_iter()
            .chain([130, 131, 150].map(Capability::from_number));
        for gpu in gpus.filter(|gpu| *gpu >= lowest && (machine.arm || !gpu.is_tegra())) {
            assert!(
                select(images.iter(), gpu).is_some(),
                "{gpu} has no image: {tokens:?} on {machine:?}"
            );
        }
        assert!(
            images
                .archs()
                .iter()
                .all(|arch| machine.supported.contains(arch))
        );
        checked += 1;
    }
    assert!(checked > 1500, "only {checked} plans were accepted");
}
