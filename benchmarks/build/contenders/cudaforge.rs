pub fn kernels(_one_target_only: &[&str]) {
    let builder = cudaforge::KernelBuilder::new()
        .source_dir("cuda")
        .thread_percentage(1.0);
    builder.args(crate::FLAGS).build_ptx().unwrap();
}
