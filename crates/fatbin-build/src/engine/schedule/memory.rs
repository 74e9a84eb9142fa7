//! How much memory the compilers may take.

use std::{fs, path::Path};

/// The bytes that are free now, on the machine and in this process's container. Where that
/// cannot be read, as on Windows, only the job slots limit the build.
pub(crate) fn available() -> u64 {
    let read = |path: &Path| fs::read_to_string(path).ok();
    available_in(&read).unwrap_or(u64::MAX)
}

fn available_in(read: &dyn Fn(&Path) -> Option<String>) -> Option<u64> {
    let machine = field(&read(Path::new("/proc/meminfo"))?, "MemAvailable:")? * 1024;
    let room = |group: &Path, [limit, used, reclaimable]: [&str; 3]| {
        let number = |name| read(&group.join(name))?.trim().parse::<u64>().ok();
        let cached = read(&group.join("memory.stat")).and_then(|stat| field(&stat, reclaimable));
        Some(number(limit)?.saturating_sub(number(used)?.saturating_sub(cached.unwrap_or(0))))
    };
    let groups = read(Path::new("/proc/self/cgroup")).unwrap_or_default();
    let own = groups
        .lines()
        .find_map(|line| line.strip_prefix("0::/"))
        .unwrap_or_default();
    let mount = Path::new("/sys/fs/cgroup");
    let version_2 = Path::new(own).ancestors().filter_map(|group| {
        room(
            &mount.join(group),
            ["memory.max", "memory.current", "inactive_file"],
        )
    });
    let version_1 = room(
        &mount.join("memory"),
        [
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ],
    );
    version_2.chain(version_1).chain([machine]).min()
}

fn field(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| {
        line.strip_prefix(name)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_limit_above_our_own_group_counts() {
        let read = |path: &Path| {
            Some(String::from(match path.to_str()? {
                "/proc/meminfo" => "MemTotal: 900 kB\nMemAvailable:  800 kB\n",
                "/proc/self/cgroup" => "0::/pod/job\n",
                "/sys/fs/cgroup/pod/job/memory.max" => "max\n",
                "/sys/fs/cgroup/pod/memory.max" => "5000\n",
                "/sys/fs/cgroup/pod/memory.current" => "3000\n",
                "/sys/fs/cgroup/pod/memory.stat" => "anon 2000\ninactive_file 1000\n",
                _ => return None,
            }))
        };
        assert_eq!(available_in(&read), Some(3000));
        let bare_machine = |path: &Path| read(path).filter(|_| path.starts_with("/proc"));
        assert_eq!(available_in(&bare_machine), Some(800 * 1024));
    }
}
