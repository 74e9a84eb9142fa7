//! None of this may compile. A comment at the end of a line gives the error that it must get.

use runtime_suite::fatbin::{self, Buffer, Call, Graph, Library, Pinned, Pitched, Result, Shape, Stream, View, ViewMut};
use runtime_suite::fatbin::types::{TensorMap, Texture, Tiling};
use runtime_suite::kernels::described::{Fetch, Maps, OFFSET};
use runtime_suite::kernels::guarded::{AddHalves, BodyFrom80};
use runtime_suite::kernels::saxpy::Saxpy;

fn a_double_for_a_float(x: View<f32>, y: ViewMut<f32>) {
    Saxpy { n: 1, a: 1.0_f64, x, y }; //~ E0308
}

fn a_wider_integer(x: View<f32>, y: ViewMut<f32>) {
    Saxpy { n: x.len(), a: 1.0, x, y }; //~ E0308
}

fn a_missing_argument(x: View<f32>, y: ViewMut<f32>) {
    Saxpy { n: 1, x, y }; //~ E0063
}

fn a_buffer_of_another_type(x: View<f64>, y: ViewMut<f32>) {
    Saxpy { n: 1, a: 1.0, x, y }; //~ E0308
}

fn a_struct_with_too_little_alignment(pair: View<[u64; 2]>, out: ViewMut<f32>) {
    AddHalves { pair, out }; //~ E0308
}

fn a_shared_view_for_an_output(x: View<f32>) {
    Saxpy { n: 1, a: 1.0, x, y: x }; //~ E0308
}

fn a_host_slice_for_a_buffer(x: &[f32], y: ViewMut<f32>) {
    Saxpy { n: 1, a: 1.0, x, y }; //~ E0308
}

fn one_buffer_as_input_and_output(y: &mut Buffer<f32>) {
    Saxpy { n: 1, a: 1.0, x: y.view(), y: y.view_mut() }; //~ E0502
}

fn two_exclusive_views(stream: &Stream, y: &mut Buffer<f32>) {
    let first = y.view_mut();
    stream.fill_zero(y.view_mut()); //~ E0499
    stream.fill_zero(first);
}

fn an_exclusive_view_used_twice(stream: &Stream, y: ViewMut<f32>) {
    stream.fill_zero(y);
    stream.fill_zero(y); //~ E0382
}

fn a_view_that_outlives_its_buffer(stream: &Stream, x: Buffer<f32>) {
    let view = x.view();
    drop(x); //~ E0505
    stream.download(view);
}

fn a_kernel_without_a_contract(stream: &Stream, kernel: BodyFrom80) {
    stream.launch(kernel); //~ E0277
}

fn an_unchecked_launch_in_safe_code(stream: &Stream, kernel: BodyFrom80) {
    stream.launch_unchecked(Shape::new(1, 1), kernel); //~ E0133
}

fn a_forged_pointer() {
    View::<f32>::from_raw(8, 1); //~ E0133
}

fn aliasing_in_safe_code(y: ViewMut<f32>) {
    y.in_place(); //~ E0133
}

fn a_bool_that_a_kernel_could_spoil(stream: &Stream) {
    stream.upload(&[true]); //~ E0277
}

fn an_enum_that_a_kernel_could_spoil(stream: &Stream) {
    stream.zeros::<std::cmp::Ordering>(1); //~ E0277
}

fn a_reference_from_the_gpu(x: View<u64>) {
    x.cast::<&'static u8>(); //~ E0277
}

fn host_memory_during_a_copy(stream: &Stream, x: View<f32>, host: Pinned<f32>) -> f32 {
    std::mem::forget(stream.download_async(x, host));
    host[0] //~ E0382
}

fn a_buffer_dropped_before_the_launcher_runs(stream: &Stream, library: &'static Library, x: Buffer<f32>) {
    stream.call(library, move |call| {
        let pointer = call.input(x.view())?; //~ E0597
        Ok(pointer)
    });
}

fn one_buffer_as_a_launchers_input_and_output<'a>(call: &Call<'a>, y: &'a mut Buffer<f32>) {
    call.input(y.view());
    call.output(y.view_mut()); //~ E0502
}

fn a_size_compared_with_a_float(len: usize) -> Result<()> {
    fatbin::require!(len >= 1.5_f32); //~ E0308
    Ok(())
}

fn a_replay_after_its_buffer_was_dropped(stream: &Stream, graph: &mut Graph, mut y: Buffer<f32>) {
    drop(y);
    stream.replay(graph, &mut y); //~ E0382
}

fn a_replay_that_writes_under_a_view(stream: &Stream, graph: &mut Graph, mut y: Buffer<f32>) {
    let checked = y.view();
    stream.replay(graph, &mut y); //~ E0502
    stream.download(checked);
}

fn a_replay_while_a_thread_writes_its_input(stream: &Stream, graph: &mut Graph, mut x: Buffer<f32>) {
    std::thread::scope(|threads| {
        threads.spawn(|| stream.fill_zero(&mut x));
        stream.replay(graph, &x); //~ E0502
    });
}

fn two_replays_that_share_scratch(stream: &Stream, graph: &mut Graph) {
    std::thread::scope(|threads| {
        threads.spawn(|| stream.replay(graph, ()));
        threads.spawn(|| stream.replay(graph, ())); //~ E0499
    });
}

struct Locked(std::sync::Mutex<Buffer<f32>>);

impl fatbin::Lend for Locked {
    fn lend<'a>(&'a self, to: &mut fatbin::Loans<'a>) {
        let mut ends_too_early = self.0.lock().unwrap();
        ends_too_early.lend_mut(to); //~ E0597
    }
}

fn a_launcher_recorded_in_safe_code(stream: &Stream) {
    stream.assume_replayable(|| Ok(())); //~ E0133
}

fn host_memory_lent_to_a_replay(stream: &Stream, graph: &mut Graph, host: Vec<f32>) {
    stream.replay(graph, &host); //~ E0277
}

fn a_number_for_a_texture(found: ViewMut<fatbin::types::Short2>) {
    Fetch { texture: 1_u64, index: 0, found }; //~ E0308
}

fn a_forged_texture_or_tensor_map() {
    Texture::from_raw(1); //~ E0133
    TensorMap::from_raw([0; 16]); //~ E0133
}

fn a_texture_that_outlives_its_buffer(stream: &Stream, x: Buffer<f32>) {
    let texture = Texture::linear(stream, &x);
    drop(x); //~ E0505
    drop(texture);
}

fn a_write_under_a_texture(stream: &Stream, mut image: Pitched<Buffer<f32>>) {
    let texture = Texture::new(stream, &image, Default::default());
    stream.fill(&mut image, 1.0); //~ E0502
    drop(texture);
}

fn a_texture_of_doubles(stream: &Stream, x: View<f64>) {
    Texture::linear(stream, x); //~ E0277
}

fn a_writable_map_of_a_shared_view(stream: &Stream, x: View<f32>, tiling: Tiling<2>) {
    TensorMap::new_mut(stream, x, tiling); //~ E0277
}

fn a_read_under_a_writable_map(stream: &Stream, mut x: Buffer<f32>, tiling: Tiling<2>) {
    let map = TensorMap::new_mut(stream, &mut x, tiling);
    stream.download(&x); //~ E0502
    drop(map);
}

fn a_tensor_map_used_twice(maps: Maps) {
    (maps, maps); //~ E0382
}

fn one_map_for_loads_and_stores(mut map: TensorMap) {
    Maps { before: 0, both: [map.view(), map.view_mut()] }; //~ E0502
}

fn arguments_with_an_output_used_twice(kernel: Saxpy) {
    (kernel, kernel); //~ E0382
}

fn a_pitched_copy_within_one_image(stream: &Stream, mut image: Pitched<Buffer<f32>>) {
    stream.copy_pitched(image.view(), image.view_mut()); //~ E0502
}

fn a_pitched_download_into_a_shared_slice(stream: &Stream, from: Pitched<View<u8>>, to: Pitched<&[u8]>) {
    stream.download_pitched(from, to); //~ E0308
}

fn a_value_of_another_type_for_a_variable(stream: &Stream) {
    stream.with(&OFFSET, &1.0_f32); //~ E0308
}

fn a_tied_launch_without_a_contract(preset: fatbin::Preset, kernel: BodyFrom80) {
    preset.launch(kernel); //~ E0277
}
