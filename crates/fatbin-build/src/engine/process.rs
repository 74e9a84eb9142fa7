//! Running one tool: its words, its appetite, and stopping it early.

use crate::{Error, Result, paths};
use std::{
    fs::File,
    io,
    path::Path,
    process::{Child, Command, ExitStatus},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

/// The pause between two looks at a tool grows with its age: a short one is noticed at once, and
/// the wait for a long one costs little.
fn pause(age: Duration) -> Duration {
    (age / 256).clamp(Duration::from_millis(1), Duration::from_millis(25))
}

pub(crate) struct Exit {
    pub status: ExitStatus,
    /// Standard output and standard error together.
    pub said: String,
    /// The most memory that it, or one of its children, held. Zero where that is unknown.
    pub peak_memory: u64,
}

/// All that a short command printed; in the error if it failed.
pub(crate) fn answer(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        Ok(said)
    } else {
        Err(said.trim_end().to_owned())
    }
}

/// Output goes to a file in `scratch`: a pipe would stay open while a wrapper's server lives.
pub(crate) fn run(command: &mut Command, scratch: &Path, cancelled: &AtomicBool) -> Result<Exit> {
    let log_path = scratch.join("output.log");
    let logs = File::create(&log_path).and_then(|log| Ok((log.try_clone()?, log)));
    let (stdout, stderr) = logs.map_err(Error::io("write", &log_path))?;
    let program = Path::new(command.get_program()).to_owned();
    let mut child = command
        .stdout(stdout)
        .stderr(stderr)
        .spawn()
        .map_err(Error::io("run", &program))?;
    let started = Instant::now();
    loop {
        if let Some((status, peak_memory)) =
            poll(&mut child).map_err(Error::io("wait for", &program))?
        {
            let said = String::from_utf8_lossy(&paths::read(&log_path)?).into_owned();
            return Ok(Exit {
                status,
                said,
                peak_memory,
            });
        }
        if cancelled.load(Ordering::Relaxed) {
            kill(&mut child);
        }
        thread::sleep(pause(started.elapsed()));
    }
}

#[cfg(unix)]
fn poll(child: &mut Child) -> io::Result<Option<(ExitStatus, u64)>> {
    use std::os::unix::process::ExitStatusExt;
    let mut status = 0;
    // SAFETY: rusage is plain integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    match unsafe {
        libc::wait4(
            child.id() as libc::pid_t,
            &mut status,
            libc::WNOHANG,
            &mut usage,
        )
    } {
        0 => Ok(None),
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(Some((
            ExitStatus::from_raw(status),
            usage.ru_maxrss as u64 * 1024,
        ))),
    }
}

#[cfg(not(unix))]
fn poll(child: &mut Child) -> io::Result<Option<(ExitStatus, u64)>> {
    Ok(child.try_wait()?.map(|status| (status, 0)))
}

/// Ends nvcc and the compilers under it. A process group would do that too, but would put them
/// out of the reach of Ctrl-C.
#[cfg(unix)]
fn kill(child: &mut Child) {
    let mut family = vec![child.id() as libc::pid_t];
    while let Some(process) = family.pop() {
        for thread in paths::children(Path::new(&format!("/proc/{process}/task"))) {
            let children = std::fs::read_to_string(thread.join("children")).unwrap_or_default();
            family.extend(
                children
                    .split_whitespace()
                    .filter_map(|id| id.parse::<libc::pid_t>().ok()),
            );
        }
        // SAFETY: a plain system call, aimed at a descendant that was alive a moment ago.
        unsafe { libc::kill(process, libc::SIGKILL) };
    }
}

#[cfg(not(unix))]
fn kill(child: &mut Child) {
    drop(child.kill());
}
