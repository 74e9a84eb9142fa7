//! The platform that the program is for, which need not be this machine.

use super::environment::Environment;

/// The machine that the program is built for.
#[derive(Clone, Debug)]
pub(crate) struct Platform {
    /// Cargo's `TARGET` and `HOST`. Outside cargo the program is for this machine.
    triples: Option<(String, String)>,
}

impl Platform {
    pub fn of(environment: &Environment) -> Self {
        let triple = |name| Some(environment.ambient(name)?.to_string_lossy().into_owned());
        Self {
            triples: triple("TARGET")
                .zip(triple("HOST"))
                .filter(|_| environment.in_build_script()),
        }
    }

    fn target_is(&self, part: &str, here: bool) -> bool {
        self.triples
            .as_ref()
            .map_or(here, |(target, _)| target.contains(part))
    }

    pub fn is_arm(&self) -> bool {
        self.target_is("aarch64", cfg!(target_arch = "aarch64"))
    }

    pub fn is_msvc(&self) -> bool {
        self.target_is("msvc", cfg!(windows))
    }

    /// Whether Rust's `c_char` is signed there.
    pub fn c_char_is_signed(&self) -> bool {
        !self.is_arm() || self.is_msvc()
    }

    /// The size of C++'s `long`.
    pub fn long_bytes(&self) -> u64 {
        if self.is_msvc() { 4 } else { 8 }
    }

    /// Whether the program is for musl, while this machine's compilers are not.
    pub fn is_foreign_musl(&self) -> bool {
        let triples = self.triples.as_ref();
        triples.is_some_and(|(target, host)| target.contains("musl") && !host.contains("musl"))
    }

    /// The target triple, if the program cannot run on this machine.
    pub fn foreign_target(&self) -> Option<&str> {
        let machine = |triple: &str| {
            (
                triple.split('-').next().map(str::to_owned),
                triple.contains("windows"),
            )
        };
        let (target, host) = self.triples.as_ref()?;
        (machine(target) != machine(host)).then_some(target)
    }

    /// The names under which the cc crate looks for a variable such as `CXX`, in its order.
    pub fn spellings(&self, variable: &str) -> Vec<String> {
        let here = env!("FATBIN_BUILD_TRIPLE");
        let (target, host) = self.triples.as_ref().map_or((here, here), |(t, h)| (t, h));
        let kind = if target == host { "HOST" } else { "TARGET" };
        vec![
            format!("{variable}_{target}"),
            format!("{variable}_{}", target.replace(['-', '.'], "_")),
            format!("{kind}_{variable}"),
            variable.to_owned(),
        ]
    }

    /// cc, set up to name this platform's C++ compiler and archiver.
    pub fn cc(&self) -> cc::Build {
        let mut cc = cc::Build::new();
        cc.cpp(true)
            .opt_level(0)
            .debug(false)
            .cargo_metadata(false)
            .cargo_warnings(false);
        match &self.triples {
            Some((target, host)) => cc.target(target).host(host),
            None => cc
                .target(env!("FATBIN_BUILD_TRIPLE"))
                .host(env!("FATBIN_BUILD_TRIPLE")),
        };
        cc
    }
}
