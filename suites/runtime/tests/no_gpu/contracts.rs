//! Contracts against the limits of a named GPU. Only the last test has a driver, even a fake one.

use crate::{message, on};
use fake_driver::{FakeDriver, calls_of};
use fatbin::{Error, ErrorKind, GpuModel, Result, ShapeError, View, ViewMut, require};
use runtime_suite::kernels::probes::{Coordinates, CountBlocks, Reverse};
use runtime_suite::kernels::saxpy::Saxpy;

fn saxpy(n: i32, x: usize, y: usize) -> Result<Saxpy<'static>> {
    let (x, y) = (View::mock(x)?, ViewMut::mock(y)?);
    Ok(Saxpy { n, a: 1.0, x, y })
}

#[test]
fn a_dry_run_gives_the_shape_or_the_contracts_refusal() -> Result<()> {
    for &model in GpuModel::ALL {
        assert_eq!(model.dry_run(saxpy(1000, 1000, 1000)?)?.grid().x, 4);
        assert!(model.dry_run(saxpy(0, 0, 0)?)?.is_empty());
        let refusal = message(model.dry_run(saxpy(1000, 999, 1000)?));
        assert!(refusal.contains("self.x.len() is 999"), "{refusal}");
    }
    Ok(())
}

#[test]
fn a_dry_run_holds_the_shape_to_that_gpus_limits() -> Result<()> {
    let reverse = |model: GpuModel| {
        let values = ViewMut::mock(20_000)?;
        model.dry_run(Reverse { n: 20_000, values })
    };
    assert_eq!(reverse(GpuModel::A100)?.block().x, 128);
    assert!(matches!(
        reverse(GpuModel::T4).unwrap_err().kind(),
        ErrorKind::Shape(ShapeError::SharedMemory { limit: 65_536, .. })
    ));

    let cooperate = |model: GpuModel| {
        let (arrived, seen) = (ViewMut::mock(1)?, ViewMut::mock(500)?);
        model.dry_run(CountBlocks { arrived, seen })
    };
    assert_eq!(cooperate(GpuModel::H100)?.grid().x, 500);
    assert!(matches!(
        cooperate(GpuModel::L4).unwrap_err().kind(),
        ErrorKind::Shape(ShapeError::Cooperative { limit: 348, .. })
    ));

    let wrapped = GpuModel::H100.dry_run(Coordinates {
        width: 65_536,
        height: 65_536,
        depth: 0,
        out: ViewMut::mock(8)?,
    });
    assert!(message(wrapped).contains("has no blocks"));
    Ok(())
}

#[test]
fn a_requirement_can_ask_for_registers_and_local_memory() -> Result<()> {
    let on = GpuModel::H100.limits::<Saxpy>()?;
    let fits = |registers: u32| -> Result<()> {
        require!(on.registers() * 256 <= registers && on.local_bytes() <= 1024);
        Ok(())
    };
    assert!(fits(65_536).is_ok() && fits(256).is_err(), "{on:?}");
    Ok(())
}

#[test]
fn a_contract_can_refuse_in_its_own_words() {
    let check = |radius: i32, taps: &[f32]| -> Result<()> {
        require!(radius <= 8,);
        require!(
            taps.len() > 2 * radius,
            "a radius of {radius} needs {} taps",
            2 * radius + 1
        );
        Err(Error::rejected(format_args!("no filter has {taps:?}")))
    };
    let refusal = message(check(2, &[0.0; 3]));
    let start = "a radius of 2 needs 5 taps\n  taps.len() is 3\n  2 * radius is 4\nNothing was";
    assert!(refusal.starts_with(start), "{refusal}");
    assert!(message(check(0, &[1.0])).starts_with("no filter has [1.0]\nNothing was launched."));
    assert!(message(check(9, &[])).starts_with("the requirement `radius <= 8"));
}

#[test]
fn a_mock_view_never_reaches_the_driver() {
    assert!(message(View::<f32>::mock(usize::MAX)).contains("fewer than 2^48"));
    on(FakeDriver::new(), |gpu, stream| {
        crate::launch_once(stream)?;
        let mut real = stream.zeros(8)?;
        let calls = calls_of(|| {
            let (mock, mock_mut) = (
                || View::<f32>::mock(8).unwrap(),
                || ViewMut::mock(8).unwrap(),
            );
            let refusals = [
                stream.launch(saxpy(8, 8, 8).unwrap()),
                stream.copy(mock(), &mut real),
                stream.copy_from_peer(mock(), &mut real),
                stream.upload_into(&[0.0_f32; 8], mock_mut()),
                stream.download(mock().slice(2..).unwrap()).map(drop),
                mock().raw_on(stream).map(drop),
                gpu.graph(|it| it.fill_zero(mock_mut())).map(drop),
            ];
            for refusal in refusals {
                assert!(message(refusal).starts_with("a mock view has no memory"));
            }
        });
        let is_work = |call: &&String| {
            ["Launch", "Memcpy", "Memset"]
                .iter()
                .any(|it| call.contains(it))
        };
        assert_eq!(calls.iter().find(is_work), None);
        Ok(())
    });
}
