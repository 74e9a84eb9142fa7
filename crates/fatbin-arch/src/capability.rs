use std::fmt;

/// A GPU's compute capability, such as 8.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability(u32);

impl Capability {
    /// Every capability that a CUDA 12 or 13 toolkit builds for, in ascending order.
    pub const KNOWN: [Self; 22] = {
        let numbers = [
            50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110,
            120, 121,
        ];
        let mut known = [Self(0); 22];
        let mut index = 0;
        while index < known.len() {
            known[index] = Self(numbers[index]);
            index += 1;
        }
        known
    };

    /// The capability `major.minor`. NVIDIA's minor numbers have one digit.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self(major.saturating_mul(10).saturating_add(minor))
    }

    /// The capability that nvcc spells with this number: 86 is 8.6.
    pub const fn from_number(number: u32) -> Self {
        Self(number)
    }

    /// The number in `sm_86`.
    pub const fn number(self) -> u32 {
        self.0
    }

    /// The 8 in 8.6.
    pub const fn major(self) -> u32 {
        self.0 / 10
    }

    /// The 6 in 8.6.
    pub const fn minor(self) -> u32 {
        self.0 % 10
    }

    /// Whether this is a Jetson or DRIVE part. These exist only beside an Arm processor, and
    /// NVIDIA promises no machine code compatibility between them and other GPUs.
    pub const fn is_tegra(self) -> bool {
        matches!(self.0, 53 | 62 | 72 | 87 | 101 | 110)
    }

    /// NVIDIA's name for the generation, if it is one that we know.
    pub const fn generation(self) -> Option<&'static str> {
        Some(match self.0 {
            30..=39 => "Kepler",
            50..=59 => "Maxwell",
            60..=69 => "Pascal",
            70..=72 => "Volta",
            75 => "Turing",
            80..=88 => "Ampere",
            89 => "Ada",
            90 => "Hopper",
            107 => "Rubin",
            100..=103 | 110 | 120 | 121 => "Blackwell",
            _ => return None,
        })
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major(), self.minor()))
    }
}
