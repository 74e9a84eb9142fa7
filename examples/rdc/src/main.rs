//! A kernel launches another, which calls a device function in a second file.

use fatbin::{Contract, Gpu, Limits, Result, Shape, require};
use kernels::linked::FillTable;

mod kernels {
    fatbin::include_kernels!("kernels");
}

// SAFETY: one thread starts a grid that writes steps[i] only for i < count, and a kernel is not
// finished until the grids that it started are.
unsafe impl Contract for FillTable<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.steps.len() >= self.count);
        Ok(Shape::new(1, 1))
    }
}

fn collatz_steps(start: u32) -> u32 {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start.into()), next).count() as u32 - 1
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    let count = 10_007;
    let mut steps = stream.zeros(count as usize)?;
    let ((), report) = gpu.verify(|| {
        stream.launch(FillTable {
            count,
            steps: steps.view_mut(),
        })
    })?;
    report.assert_ran::<FillTable>();
    let steps = stream.download(&steps)?;
    assert_eq!(steps, Vec::from_iter((0..count).map(collatz_steps)));
    println!("{report}\n27 takes {} steps", steps[27]);
    Ok(())
}

#[cfg(all(test, feature = "gpu"))]
mod gpu {
    #[test]
    fn gives_the_right_answer() {
        super::main().unwrap();
    }
}
