//! Two machines, each with a cache of its own, share one sccache over a Redis on loopback.

use crate::project::*;
use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

struct Server(Child);

impl Server {
    fn start(command: &mut Command, port: u16) -> Self {
        let server = Self(
            command
                .stdout(Stdio::null())
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        );
        let listens = |_| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| thread::sleep(Duration::from_millis(50)))
                .is_ok()
        };
        assert!((0..400).any(listens), "{command:?} did not start");
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// The count on one line of `sccache --show-stats`.
fn count(statistics: &str, label: &str) -> u32 {
    let numbers = statistics
        .lines()
        .filter_map(|line| line.strip_prefix(label)?.trim().parse::<u32>().ok());
    numbers.sum()
}

#[test]
fn a_second_machine_takes_its_compiles_from_redis() {
    let mut project = Project::with_a_kernel();
    project.write("sccache.toml", "");
    let redis_port = free_port();
    let mut redis = Command::new("redis-server");
    redis.current_dir(project.home.path()).args([
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        "--port",
        &redis_port.to_string(),
    ]);
    let _redis = Server::start(&mut redis, redis_port);
    project.set("FATBIN_ARCHS", "80,90");
    let plain = contents(&project.build().try_compile("kernels").unwrap());

    let mut on_a_machine = |name: &str| {
        fs::remove_dir_all(project.root.join("target")).unwrap();
        let port = free_port();
        let variables = [
            ("SCCACHE_SERVER_PORT", port.to_string()),
            (
                "SCCACHE_REDIS_ENDPOINT",
                format!("redis://127.0.0.1:{redis_port}"),
            ),
            (
                "SCCACHE_CONF",
                project.root.join("sccache.toml").display().to_string(),
            ),
        ];
        let sccache = || {
            let mut command = Command::new("sccache");
            command.envs(variables.clone());
            command
        };
        let _server = Server::start(
            sccache().envs([("SCCACHE_START_SERVER", "1"), ("SCCACHE_NO_DAEMON", "1")]),
            port,
        );
        variables
            .iter()
            .for_each(|(name, value)| _ = project.set(name, value));
        project
            .set("FATBIN_CACHE", project.home.path().join(name))
            .set("FATBIN_WRAPPER", "sccache");
        let outcome = project.build().try_compile("kernels").unwrap();
        assert_eq!(compiled(&outcome).len(), 4, "our own cache is empty");
        assert!(contents(&outcome) == plain);
        let statistics = succeed(sccache().arg("--show-stats"));
        assert_says(&statistics, &["redis"]);
        (
            count(&statistics, "Cache hits"),
            count(&statistics, "Cache misses"),
        )
    };
    assert_eq!(
        on_a_machine("first"),
        (0, 4),
        "cicc and ptxas, for two images"
    );
    assert_eq!(on_a_machine("second"), (4, 0));
}
