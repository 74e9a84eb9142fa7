use fatbin::Gpu;

#[test]
fn the_product_is_exact_where_no_size_fills_a_tile() {
    let (m, n, k) = (301, 173, 77);
    // Small whole numbers, whose sums have no rounding in any order.
    let fill = |count, step| Vec::from_iter((0..count).map(|at| (at * step % 17) as f32 - 8.0));
    let (a, b) = (fill(m * k, 5), fill(k * n, 3));
    let cell = |at: usize| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum();
    let expected = Vec::from_iter((0..m * n).map(cell).map(|sum: f32| 2.0 * sum));

    let gpu = Gpu::open(0).unwrap();
    let stream = gpu.stream().unwrap();
    let (mut a, mut b) = (stream.upload(&a).unwrap(), stream.upload(&b).unwrap());
    let sizes = [m, n, k].map(|it| it as u16);
    let run = || suite_cutlass::product(&stream, sizes, 2.0, &mut a, &mut b);
    let (out, _) = gpu.verify(run).unwrap();
    assert_eq!(stream.download(&out).unwrap(), expected);
}
