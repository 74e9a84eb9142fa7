pub fn kernels(_one_target_only: &[&str]) {
    let builder = bindgen_cuda::Builder::default().kernel_paths(crate::sources());
    crate::FLAGS
        .into_iter()
        .fold(builder, |it, flag| it.arg(flag))
        .build_ptx()
        .unwrap();
}
