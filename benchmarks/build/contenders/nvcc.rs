use std::{env, process::Command, sync::Mutex, thread};

pub fn kernels(targets: &[&str]) {
    let queue = Mutex::new(crate::sources().into_iter());
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some(source) = next() {
            let mut nvcc = Command::new(env::var("NVCC").unwrap());
            nvcc.args(["-fatbin", "--threads=0"])
                .args(crate::FLAGS)
                .args(crate::gencodes(targets));
            nvcc.arg("-odir")
                .arg(env::var("OUT_DIR").unwrap())
                .arg(source);
            assert!(nvcc.status().unwrap().success());
        }
    };
    thread::scope(|scope| {
        for _ in 0..env::var("NUM_JOBS").unwrap().parse().unwrap() {
            scope.spawn(work);
        }
    });
}
