//! Tests of the generated bindings. Those that launch kernels need the `gpu` feature and a GPU.

mod builds;
mod comments;
mod compiles;
mod constants;
mod generic_names;
mod generics;
#[cfg(feature = "gpu")]
mod gpu;
#[cfg(unix)]
mod layouts;
mod placeholders;
mod project;
mod records;
mod shapes;
mod signatures;
mod stable_names;

/// Compares with a file in `snapshots/`, or rewrites it if `UPDATE_SNAPSHOTS` is set.
#[track_caller]
fn assert_snapshot(name: &str, found: &str) {
    let path = format!(
        "{}/tests/suite/snapshots/{name}",
        env!("CARGO_MANIFEST_DIR")
    );
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, found).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    assert!(
        expected.lines().eq(found.lines()),
        "{path} differs from:\n{found}"
    );
}
