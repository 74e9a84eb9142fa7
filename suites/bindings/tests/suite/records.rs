//! One struct for a class template's instances, so that generic code can reach their fields.

use crate::generics::kernels::records::*;
use crate::project::Project;
use fake_driver::FakeDriver;
use fatbin::abi::Arg;
use fatbin::{Buffer, Contract, Gpu, Limits, Result, Shape, Stream};
use std::mem::offset_of;

// SAFETY: thread i < n reads row[i] and row[i + 1], and alone writes y[i]. The kernel keeps its
// indices into `column` and `val` below `params.n`, and those into `x` below n.
unsafe impl<T: SpmvInstance> Contract for Spmv<'_, T> {
    fn shape(&self, _: &Limits) -> Result<Shape> {
        fatbin::require!(self.a.row.len() > self.a.n);
        fatbin::require!(self.a.val.len() >= self.params.n);
        fatbin::require!(self.a.column.len() >= self.params.n);
        fatbin::require!(self.x.len() >= self.a.n && self.y.len() >= self.a.n);
        Shape::covering(self.a.n, 64)
    }
}

/// `alpha * a * x + 0.5`, where `a` has the rows `[val[0], val[1]]` and `[0, val[2]]`.
pub fn spmv<T: SpmvInstance>(stream: &Stream, alpha: T, val: &[T], x: &[T]) -> Result<Buffer<T>> {
    let (row, column) = (stream.upload(&[0, 2, 3])?, stream.upload(&[0, 1, 1])?);
    let (val, x, mut y) = (stream.upload(val)?, stream.upload(x)?, stream.zeros(2)?);
    stream.launch(Spmv {
        a: Csr {
            n: 2,
            row: row.view(),
            column: column.view(),
            val: val.view(),
        },
        params: Params {
            n: 3,
            alpha,
            beta: 0.5,
        },
        x: x.view(),
        y: y.view_mut(),
    })?;
    Ok(y)
}

#[test]
fn one_contract_and_one_wrapper_reach_into_a_class_template() {
    FakeDriver::new().gpus(&["7.5"]).run(|| {
        let gpu = Gpu::open(0).unwrap();
        let stream = gpu.stream().unwrap();
        let launches = || {
            spmv(&stream, 1.0_f32, &[0.0; 3], &[0.0; 2])?;
            spmv(&stream, 1.0_f64, &[0.0; 3], &[0.0; 2])
        };
        let (_, report) = gpu.verify(launches).unwrap();
        assert_eq!(
            [report.launches::<SpmvF32>(), report.launches::<SpmvF64>()],
            [1, 1]
        );
        let refusal = spmv(&stream, 1.0_f64, &[0.0; 2], &[0.0; 2]).unwrap_err();
        assert!(refusal.to_string().contains("a.val.len()"), "{refusal}");
    });
}

#[test]
fn each_instance_keeps_its_own_name_layout_and_default() {
    let params: Params<f64> = ParamsF64 {
        alpha: 2.0,
        ..Default::default()
    };
    assert_eq!((params.n, params.alpha), (7, 2.0));
    assert_eq!(
        [offset_of!(ParamsF32, beta), offset_of!(ParamsF64, beta)],
        [8, 16]
    );
    assert_eq!([TaskI16::SIZE, TaskF64::SIZE], [40, 64]);
}

#[test]
fn class_templates_of_every_kind_are_bound() {
    let header = "
        template <class T> struct Span { T* data; size_t size; };
        template <class V, class I> struct Coo { const I* at; const V* val; };
        template <class T> struct Node { T value; Node* next; };
        template <class T, int N> struct Row { T* rows[N]; };
        template <class T> struct Op { struct Args { Span<const T> in; Span<T> out; bool flag; }; };
        template <class T> struct Odd { T x; }; template <> struct Odd<int> { int x, y; };
        template <class T> struct Bits { unsigned low : 3; T x; };
        template <class T> struct __attribute__((packed)) Tight { char c; T x; };
        template <class T> struct alignas(16) Roomy { T x; };
        struct Pixel { char r, g; };";
    let a = "#include \"t.cuh\"
        namespace n { template <class T> __global__ void op(typename Op<T>::Args args) {} }
        template <class V, class I> __global__ void coo(Coo<V, I> a) {}
        template <class T, int N> __global__ void rows(Row<T, N> a) {}
        template <class T> __global__ void rest(Node<T> node, int*) {}
        template <class T> __global__ void data(Odd<T>, Bits<T>, Tight<T>, Roomy<T>, Span<T>* spans) {}
        __global__ void plain(Span<Pixel>, Span<float2>, Span<Odd<float>>, Span<size_t>, Odd<int>) {}
        void* instances[] = {(void*)n::op<float>, (void*)n::op<double>, (void*)coo<float, int>,
            (void*)coo<double, short>, (void*)rows<float, 2>, (void*)rows<double, 2>, (void*)rows<float, 3>,
            (void*)rest<float>, (void*)rest<double>, (void*)data<float>, (void*)data<double>};";
    let b = "#include \"t.cuh\"\n template <class T> __global__ void one(Span<T> span) {}
        template __global__ void one(Span<short>);";
    let project = Project::new(&[("t.cuh", header), ("a.cu", a), ("b.cu", b)]);
    project.build("75").unwrap();
    let user = "use kernels::{a::*, b}; use fatbin::{types::*, View, ViewMut};
        pub fn op<'a, T: n::OpInstance>(k: n::Op<'a, T>) -> (SpanConst<'a, T>, ViewMut<'a, T>) {
            let OpArgs { r#in, out, flag: _ } = k.args;
            (r#in, out.data)
        }
        pub fn coo<'a, T: CooKernelInstance<U>, U>(k: CooKernel<'a, T, U>) -> View<'a, U> {
            let a: Coo<'a, T, U> = k.a;
            a.at
        }
        pub fn rows<'a, T: Rows2Instance>(k: Rows2<'a, T>, _: RowsF32_3<'a>) -> [ViewMut<'a, T>; 2] { k.a.rows }
        pub fn rest(k: RestF32<'_>, _: NodeF64Data) -> f32 { k.node.value }
        pub fn data<'a, T: DataInstance>(k: Data<'a, T>) -> (T, ViewMut<'a, SpanData<T>>) { (k.arg0.x, k.spans) }
        pub fn apart(a: OddI32, b: TightF32, c: BitsF64, d: RoomyF32) -> (i32, f32, u32, f32) { (a.y, b.x, c.low(), d.x) }
        pub fn plain(k: Plain<'_>) -> (Span<'_, Pixel>, Span<'_, Float2>, Span<'_, Odd<f32>>) { (k.arg0, k.arg1, k.arg2) }
        pub fn one<'a, T: b::OneInstance>(k: b::One<'a, T>) -> Span<'a, T> { k.span }";
    project.check(user).unwrap();
}
