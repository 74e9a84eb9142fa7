//! What a generic struct must not take or claim: a name in common use, or one type twice.

use crate::project::Project;

/// `template<class T> __global__ void name(T*)`, compiled for each of `types`.
fn template(name: &str, types: &[&str]) -> String {
    let instances = types.iter().map(|it| format!("(void*){name}<{it}>,"));
    let instances = String::from_iter(instances);
    format!(
        "template <class T> __global__ void {name}(T* out) {{ out[0] = out[1]; }}
         void* all_{name}[] = {{ {instances} }};\n"
    )
}

#[test]
fn instances_that_are_one_rust_type_keep_their_own_structs() {
    let twins = "float*, const float*, void*, Call, char*, signed char*, unsigned char*, float**, \
                 const float* const*";
    let others = "int, int*, size_t, long long";
    let types = Vec::from_iter(twins.split(", ").chain(others.split(", ")));
    let source = format!(
        "typedef void (*Call)(); {}
         template <class T> struct Cell {{ T value; }};
         __global__ void cells(Cell<long>, Cell<long long>, Cell<int>, Cell<float>) {{}}
         __global__ void a(float** x) {{ *x = 0; }} __global__ void b(const float** x) {{ *x = 0; }}",
        template("gather", &types)
    );
    let project = Project::new(&[("k.cu", &source)]);
    project.build("75").unwrap();
    let user = "use kernels::k::*; use fatbin::types::DevicePtr;
        pub fn f<'a>(a: GatherI32<'a>, b: GatherI32Ptr<'a>, _: GatherF32Ptr<'a>, _: GatherConstF32Ptr<'a>)
            -> (Gather<'a, i32>, Gather<'a, DevicePtr<i32>>) { (a, b) }
        pub fn g(cell: CellI32) -> Cell<i32> { cell }";
    project.check(user).unwrap();

    let mut build = fatbin_build::Build::new();
    build.environment(project.environment("75"));
    let built = project.build_with(build.family("cuda/k.cu", "f", ["a", "b"]));
    let refusal = built.unwrap_err();
    assert!(refusal.contains("tells `a` from `b`"), "{refusal}");
}

#[test]
fn a_generic_struct_hides_no_name_of_the_prelude_or_of_fatbin() {
    let root = include_str!("../../../../crates/fatbin/src/lib.rs");
    let exports = root.split("\npub use ").skip(1);
    let exports = exports.flat_map(|it| it.split(';').next().unwrap().split([' ', ':', '{']));
    let exports = exports.map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
    let mut names = Vec::from_iter(exports.filter(|it| it.starts_with(char::is_uppercase)));
    assert!(names.contains(&"Shape"), "{names:?}");
    names.sort();
    names.dedup();
    names.extend(["Copy", "Option", "Sized", "Some", "Drop"]);
    let source = String::from_iter(names.iter().map(|it| template(it, &["float"])))
        + "template <class T> struct Vec { T x; };
           __global__ void both(Vec<float>, Vec<double>) {}";
    let project = Project::new(&[("k.cu", &source)]);
    project.build("75").unwrap();
    let each = names.iter().map(|name| {
        format!("const _: for<'a> fn({name}F32<'a>) -> {name}Kernel<'a, f32> = |it| it;")
    });
    let user = "use fatbin::*; use kernels::k::*;
        pub fn f<T: Copy + Sized>(x: T, _: Shape, _: Vec<u8>) -> Result<Option<T>> { Ok(Some(x)) }
        pub fn g(x: VecF32) -> VecStruct<f32> { x }";
    project.check(&(String::from_iter(each) + user)).unwrap();
}

#[test]
fn a_module_whose_templates_share_no_type_has_no_trait_for_all() {
    let source = template("iota", &["int"]) + &template("dot", &["float", "double"]);
    let project = Project::new(&[("k.cu", &source)]);
    project.build("75").unwrap();
    let user = "pub use kernels::k::{DotInstance, Instance, IotaInstance};";
    let refusal = project.check(user).unwrap_err();
    assert!(refusal.contains("no `Instance`"), "{refusal}");
    assert!(refusal.contains("due to 1 previous error"), "{refusal}");
}
