//! The limits that are worked out for a named GPU are those that its driver gives.

use crate::open;
use fatbin::{Gpu, GpuModel, Kernel, Limits, Result};
use runtime_suite::hungry::hungry;
use runtime_suite::kernels::{probes, required, saxpy};

fn answers(limits: &Limits, multiprocessors: u32) -> Vec<String> {
    let mut answers = vec![format!(
        "{:?}",
        (
            (limits.max_threads_per_block(), limits.max_shared_bytes()),
            (limits.registers(), limits.local_bytes()),
            (limits.max_block(), limits.max_grid()),
            (limits.best_block().ok(), limits.declared_block().ok()),
        )
    )];
    for threads in [1, 32, 33, 64, 96, 128, 200, 256, 384, 512, 640, 1000, 1024] {
        for bytes in [0, 1, 6 << 10, 20_000, 48 << 10, 76_000, 200 << 10] {
            let blocks = limits.resident_blocks(threads, bytes).ok();
            let each = blocks.map(|blocks| blocks / multiprocessors);
            answers.push(format!("{threads} threads, {bytes} bytes: {each:?}"));
        }
    }
    answers
}

fn compare<K: Kernel>(gpu: &Gpu) -> Result<()> {
    let mut models = GpuModel::ALL.iter();
    let model = models.find(|it| it.capability() == gpu.capability());
    let limits = [
        model.expect("a model of this GPU").limits::<K>()?,
        gpu.limits::<K>()?,
    ];
    let [modelled, real] = limits.map(|it| answers(it, it.multiprocessors()));
    for (modelled, real) in modelled.iter().zip(&real) {
        assert_eq!(modelled, real, "{:?}", K::info());
    }
    Ok(())
}

#[test]
fn a_models_limits_and_occupancy_are_the_drivers() -> Result<()> {
    let (gpu, _) = open()?;
    compare::<saxpy::Saxpy>(&gpu)?;
    compare::<probes::Reverse>(&gpu)?;
    compare::<probes::CountBlocks>(&gpu)?;
    compare::<required::CountThreads>(&gpu)?;
    compare::<hungry::ManyRegisters>(&gpu)?;
    compare::<hungry::MuchLocal>(&gpu)?;
    compare::<hungry::MuchShared>(&gpu)?;
    compare::<hungry::ManyBarriers>(&gpu)
}
