//! One struct, one contract and one wrapper for a template's instances, and for a family.

use crate::project::{rustc, Project};
use fake_driver::FakeDriver;
use fatbin::types::F16;
use fatbin::{Buffer, Contract, Gpu, Kernel, Limits, Result, Shape, Stream, View, ViewMut};
use fatbin_build::Build;
use kernels::generics::{self, *};
use std::path::Path;

/// Only the crate that includes a kernel can give it a contract.
pub mod kernels {
    fatbin::include_kernels!("kernels");
}

// SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each in blocks of `THREADS`.
unsafe impl<T: ScaleInstance> Contract for Scale<'_, T> {
    fn shape(&self, on: &Limits) -> Result<Shape> {
        fatbin::require!(self.x.len() >= self.n && self.y.len() >= self.n);
        fatbin::require!(on.declared_block()?.x == THREADS);
        Shape::covering(self.n, on.declared_block()?)
    }
}

// SAFETY: it never gives a shape, since this kernel declares no block.
unsafe impl<const N: i32> Contract for Repeat<'_, N>
where
    (): RepeatInstance<N>,
{
    fn shape(&self, on: &Limits) -> Result<Shape> {
        Ok(Shape::new(0, on.declared_block()?))
    }
}

// SAFETY: one thread writes `out[0]`.
unsafe impl Contract for AddF32<'_> {
    fn shape(&self, _: &Limits) -> Result<Shape> {
        fatbin::require!(!self.out.is_empty());
        Ok(Shape::new(1, 1))
    }
}

pub fn scale<T: ScaleInstance>(stream: &Stream, alpha: T, x: &Buffer<T>) -> Result<Buffer<T>> {
    let mut y = stream.zeros(x.len())?;
    stream.launch(Scale {
        n: x.len() as i32,
        alpha,
        beta: 0.5,
        x: x.view(),
        y: y.view_mut(),
    })?;
    Ok(y)
}

fn launches_each_instance(capability: &str) {
    FakeDriver::new().gpus(&[capability]).run(|| {
        let gpu = Gpu::open(0).unwrap();
        let stream = gpu.stream().unwrap();
        let launches = || {
            scale(&stream, 1.0_f32, &stream.zeros(3)?)?;
            scale(&stream, F16::from_bits(0), &stream.zeros(3)?)
        };
        let (_, report) = gpu.verify(launches).unwrap();
        let counts = [
            report.launches::<ScaleF32>(),
            report.launches::<Scale<F16>>(),
            report.launches::<ScaleF64>(),
        ];
        assert_eq!(counts, [1, 1, 0]);
        let out = ViewMut::null();
        let refusal = stream.launch(Repeat::<WARP> { out }).unwrap_err();
        assert!(refusal.to_string().contains("declares none"), "{refusal}");
    });
}

#[test]
fn one_wrapper_launches_each_instance_with_the_block_of_its_machine_code() {
    launches_each_instance("7.5");
}

#[test]
fn one_wrapper_launches_each_instance_with_the_block_of_its_ptx() {
    launches_each_instance("9.0");
}

fn name<K: Kernel>(_: K) -> &'static str {
    K::info().name()
}

#[test]
fn a_literal_selects_its_instance() {
    fn out<'a, T: fatbin::DeviceData>() -> ViewMut<'a, T> {
        ViewMut::null()
    }
    let found = [
        name(Total {
            out: out::<f32>(),
            a: 1_i16,
            b: 2.0_f32,
        }),
        name(Total {
            out: out::<f64>(),
            a: 1.0_f64,
            b: 2.0_f64,
        }),
        name(Convert {
            out: out::<f32>(),
            value: 1_i32,
        }),
        name(Convert {
            out: out::<i32>(),
            value: 1.0_f32,
        }),
        name(Measure::<F16, TUNING_STAGES, TUNING_IS_FAST> { out: out() }),
        name(MeasureF64_1False { out: out() }),
        name(Repeat::<-1> { out: out() }),
        name(ApplyTwice {
            out: out(),
            value: 1_u8,
        }),
        name(Asked::<f32> { out: out() }),
        name(Pass {
            out: out(),
            value: 1_u8,
        }),
        name(PassBool {
            out: out(),
            value: true,
        }),
        name(Add {
            out: out(),
            a: 1_i16,
            b: 2.0_f32,
        }),
        name(Add {
            out: out(),
            a: 1.0_f64,
            b: 2.0_f64,
        }),
    ];
    let expected = [
        "total<short>",
        "total<double>",
        "convert<int, float>",
        "convert<float, int>",
        "measure<__half, (unsigned long)3, true>",
        "measure<double, (unsigned long)1, false>",
        "repeat<-1>",
        "apply<Twice, unsigned char>",
        "asked<float>",
        "pass<unsigned char>",
        "pass<bool>",
        "add_i16",
        "add_f64",
    ];
    assert_eq!(found, expected);
    let offsets =
        |info: &fatbin::abi::KernelInfo| Vec::from_iter(info.params().iter().map(|it| it.offset));
    assert_eq!(offsets(Scale::<f32>::info()), [0, 4, 8, 16, 24]);
    assert_eq!(offsets(Scale::<f64>::info()), [0, 8, 16, 24, 32]);
}

#[test]
fn an_instance_is_used_as_a_struct_of_its_own_is() {
    fn shorten<'short, 'long: 'short>(
        kernel: MeasureF64_1False<'long>,
    ) -> MeasureF64_1False<'short> {
        kernel
    }
    let MeasureF64_1False { out } = shorten(Measure {
        out: ViewMut::null(),
    });
    assert!(out.is_null());
    let (x, y) = (View::null(), ViewMut::null());
    let kernel = ScaleF64 {
        n: 1,
        alpha: 2.0,
        beta: 3.0,
        x,
        y,
    };
    assert!(format!("{kernel:?}").contains("n: 1, alpha: 2.0, beta: 3.0"));
}

#[test]
fn one_bound_serves_all_the_kernels_of_a_module() {
    fn names<T: generics::Instance>() -> [&'static str; 2] {
        [Scale::<T>::info().name(), Total::<T>::info().name()]
    }
    assert_eq!(names::<f64>(), ["scale<double>", "total<double>"]);
}

#[test]
fn what_was_not_compiled_or_has_another_body_is_no_instance() {
    let user = "use kernels::generics::*; use fatbin::ViewMut;
        pub fn own(_: ScaleI32<'_>, _: FirstF32<'_>, _: OverloadedF32<'_>) {}
        pub fn a(_: Scale<'_, u8>) {}
        pub fn b(_: Scale<'_, i32>) {}
        pub fn c(out: ViewMut<'_, i32>) { let _ = Repeat::<5> { out }; }
        pub fn d(_: Measure<'_, f64, 3, true>) {}
        pub fn e(_: Add<'_, u8>) {}
        pub fn f<T>(_: Scale<'_, T>) {}
        pub fn g(kernel: Scale<'_, f64>) -> f64 { kernel.beta }
        pub fn h(_: First<'_, f32>) {}
        pub fn i(_: Overloaded<'_, f32>) {}
        pub fn j(_: Twin<'_, i64>) {}
        pub fn k(_: Special<'_, i32>, _: SpecialI32<'_>) {}";
    let said = rustc(Path::new(env!("OUT_DIR")), user, |_| ()).unwrap_err();
    let errors = said.lines().filter_map(|line| line.strip_prefix("error["));
    let mut errors = Vec::from_iter(errors.map(|it| it.split_once("]: ").unwrap().1));
    errors.sort();
    errors.dedup();
    let expected = [
        "cannot find type `First` in this scope",
        "cannot find type `Overloaded` in this scope",
        "cannot find type `Special` in this scope",
        "cannot find type `Twin` in this scope",
        "mismatched types",
        "the kernel `add` was not compiled for `u8`",
        "the kernel `measure` was not compiled for `f64, 3, true`",
        "the kernel `repeat` was not compiled for `5`",
        "the kernel `scale` was not compiled for `T`",
        "the kernel `scale` was not compiled for `i32`",
        "the kernel `scale` was not compiled for `u8`",
    ];
    assert_eq!(errors, expected, "{said}");
    assert!(
        said.contains("`Scale` has `scale<__half>`, `scale<double>`, `scale<float>`\n"),
        "{said}"
    );
}

#[test]
fn kernels_that_cannot_be_one_struct_are_no_family() {
    let source = "__global__ void a(float* x) { *x = 1; } __global__ void b(int* x) { *x = 1; }
        __global__ void twin(float* x) { *x = 2; } __global__ void renamed(int* y) { *y = 1; }
        __global__ void reads(const int* x) {} namespace n { __global__ void c(int* x) {} }";
    // The families are no input of the compiler, so it runs once.
    let project = Project::new(&[("k.cu", source)]);
    for (kernels, expected) in [
        (&["a", "z"][..], "\"z\" names no kernel"),
        (&["a"], "needs two kernels"),
        (&[], "needs two kernels"),
        (&["a", "b", "a"], "`a` is named twice"),
        (&["a", "b", "twin"], "tells `a` from `twin`"),
        (&["a", "renamed"], "`a` takes (x), but `renamed` takes (y)"),
        (
            &["a", "reads"],
            "`a` takes `float* x`, but `reads` takes `const int* x`",
        ),
        (&["a", "n::c"], "different namespaces"),
    ] {
        let mut build = Build::new();
        build.environment(project.environment("75"));
        let built = project.build_with(build.family("cuda/k.cu", "f", kernels));
        let refusal = built.unwrap_err();
        assert!(
            refusal.starts_with("family \"f\" of cuda/k.cu"),
            "{refusal}"
        );
        assert!(refusal.contains(expected), "{refusal}");
    }
}
