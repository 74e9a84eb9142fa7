use crate::{add_late, alone, open};
use fatbin::{Gpu, Requirement, Result, View, ViewMut};
use runtime_suite::kernels::probes::{ADDEND, AddConstant, AddLate};
use runtime_suite::launchers;
use std::thread;

#[test]
fn parts_of_buffers_are_copied_and_cleared() -> Result<()> {
    let (_, stream) = open()?;
    let numbers = stream.upload(&[1_u16, 2, 3, 4, 5, 6])?;
    let mut copy = stream.duplicate(&numbers)?;
    stream.copy(numbers.slice(4..)?, copy.slice_mut(..2)?)?;
    stream.fill_zero(copy.slice_mut(2..=3)?)?;
    stream.upload_into(&[9], copy.slice_mut(5..)?)?;
    assert_eq!(stream.download(&copy)?, [5, 6, 0, 0, 5, 9]);
    assert_eq!(
        stream.download(numbers.slice(2..)?.cast::<u32>()?)?,
        [0x4_0003, 0x6_0005]
    );
    let empty = stream.upload::<f64>(&[])?;
    assert!(!empty.view().is_null() && stream.download(&empty)?.is_empty());
    Ok(())
}

#[test]
fn memory_that_is_used_again_comes_zeroed() -> Result<()> {
    let (_, stream) = open()?;
    drop(stream.upload(&[0xFF_u8; 4096])?);
    assert_eq!(stream.download(&stream.zeros::<u8>(4096)?)?, [0; 4096]);
    Ok(())
}

#[test]
fn asynchronous_copies_hold_their_host_memory_until_they_end() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut host = gpu.pinned::<i32>(1000)?;
    assert_eq!(*host, [0; 1000]);
    host.fill(7);
    let (mut x, mut y) = (stream.zeros(1000)?, stream.zeros(1000)?);
    let upload = stream.upload_async(host, &mut x)?;
    stream.launch(add_late(1, x.view(), y.view_mut()))?;
    let download = gpu.stream()?.download_async(&y, gpu.pinned(1000)?)?;
    assert_eq!(*download.wait()?, [8; 1000]);
    assert!(upload.is_done()?);

    // A plain upload from pinned memory must not read it after it has returned.
    let mut host = upload.wait()?;
    stream.launch(add_late(1, x.view(), y.view_mut()))?;
    stream.upload_into(&host, &mut y)?;
    host.fill(-1);
    assert_eq!(stream.download(&y)?, [7; 1000]);
    Ok(())
}

#[test]
fn a_copy_that_may_not_be_waited_for_leaves_its_slice_alone() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (x, mut y, mut host) = (stream.zeros(8)?, stream.zeros(8)?, gpu.pinned(8)?);
        let captured = gpu.stream()?;
        stream.launch(AddLate {
            cycles: 200 * crate::LATE,
            ..add_late(1, x.view(), y.view_mut())
        })?;
        // While a thread captures any stream, the driver refuses its waits.
        // SAFETY: nothing is put into the graph, and it is never run.
        unsafe { launchers::begin_capture(captured.as_raw()) };
        let result = stream.download_into(&y, &mut host);
        host.fill(-1);
        let sums = thread::scope(|other| other.spawn(|| stream.download(&y)).join().unwrap())?;
        assert_eq!((&*host, &*sums), (&[-1; 8][..], &[1; 8][..]));
        assert_eq!(result.unwrap_err().code(), Some(fatbin::Code(900)));
        Ok(())
    });
}

#[test]
fn raw_pointers_go_out_and_come_back_and_one_buffer_works_in_place() -> Result<()> {
    let (_, stream) = open()?;
    let (x, mut y) = (stream.upload(&[1, 2, 3])?, stream.zeros::<i32>(3)?);
    let (from, to) = (x.view().raw_on(&stream)?, y.view_mut().raw_on(&stream)?);
    // SAFETY: both buffers outlive the launch, and are only used on this stream.
    let (from, to) = unsafe {
        (
            View::from_raw(from as u64, 3),
            ViewMut::from_raw(to as u64, 3),
        )
    };
    stream.launch(add_late(10, from, to))?;
    // SAFETY: each thread reads only the element that it writes.
    let (from, to) = unsafe { y.view_mut().in_place() };
    stream.launch(add_late(100, from, to))?;
    assert_eq!(stream.download(&y)?, [111, 112, 113]);
    Ok(())
}

#[test]
fn a_variable_changes_between_launches_of_any_stream() -> Result<()> {
    let (gpu, stream) = open()?;
    let (other, zero, mut value) = (gpu.stream()?, stream.zeros(1)?, stream.zeros(1)?);
    ADDEND.set(&other, &5)?;
    stream.launch(add_late(0, zero.view(), value.view_mut()))?;
    stream.launch(AddConstant {
        value: value.view_mut(),
    })?;
    ADDEND.set(&other, &100)?;
    stream.launch(AddConstant {
        value: value.view_mut(),
    })?;
    assert_eq!(
        (stream.download(&value)?[0], ADDEND.get(&other)?),
        (105, 100)
    );
    Ok(())
}

#[test]
fn the_device_facts_agree_with_each_other() -> Result<()> {
    let gpu = Gpu::choose(Requirement::default().memory(1 << 30))?;
    let info = gpu.info()?;
    assert_eq!(fatbin::devices()?[gpu.index()], info);
    assert_eq!(
        (&*info.name, info.capability),
        (gpu.name(), gpu.capability())
    );
    assert!((1..=info.memory_bytes).contains(&gpu.free_memory()?));
    assert_eq!(
        (info.warp_size, info.max_block, info.uuid.len()),
        (32, [1024, 1024, 64], 40)
    );
    assert!(
        info.peak_bandwidth() > 1e10
            && info.shared_bytes_per_block_opt_in > info.shared_bytes_per_block
    );
    Ok(())
}
