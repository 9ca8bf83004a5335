//! How much more of the host's memory this process may use.

use std::fs::read_to_string;
use std::path::Path;

use sysinfo::{MemoryRefreshKind, System};

/// The bytes of host memory that this process could still allocate, if the system says.
///
/// On Linux it also respects the limits of the process's cgroups (v1 and v2) and of its address
/// space. Page cache that the system can reclaim counts as free, and swap does not.
///
/// It needs the feature `host-memory`.
pub fn host_free_memory() -> Option<u64> {
    let root = cfg!(target_os = "linux").then_some(Path::new("/"));
    let limits = [root.and_then(free_in_cgroups), root.and_then(free_address_space)];
    limits.into_iter().chain([free_in_system()]).flatten().min()
}

fn free_in_system() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    // On macOS, `available_memory` also counts the pages that programs are using.
    let total = system.total_memory();
    (total > 0).then(|| total.saturating_sub(system.used_memory()))
}

fn free_address_space(root: &Path) -> Option<u64> {
    let limit = field(&root.join("proc/self/limits"), "Max address space")?;
    let used_kib = field(&root.join("proc/self/status"), "VmSize:")?;
    Some(limit.saturating_sub(used_kib.saturating_mul(1024)))
}

/// Where one version of cgroups keeps its figures.
struct CgroupVersion {
    /// Its name in `/proc/self/cgroup`.
    controller: &'static str,
    mount: &'static str,
    /// The file, and the label of the line in it.
    limit: [&'static str; 2],
    /// The labels in `memory.stat` of the memory that cannot be reclaimed.
    used: [&'static str; 2],
}

const CGROUP_VERSIONS: [CgroupVersion; 2] = [
    CgroupVersion {
        controller: "memory",
        mount: "sys/fs/cgroup/memory",
        limit: ["memory.stat", "hierarchical_memory_limit "],
        used: ["total_rss ", "total_shmem "],
    },
    CgroupVersion {
        controller: "",
        mount: "sys/fs/cgroup",
        limit: ["memory.max", ""],
        used: ["anon ", "shmem "],
    },
];

/// The least that the process's cgroup and its ancestors have left.
///
/// `sysinfo` cannot answer this: it reads only the root cgroup, and counts page cache as used.
fn free_in_cgroups(root: &Path) -> Option<u64> {
    let memberships = read_to_string(root.join("proc/self/cgroup")).ok()?;
    CGROUP_VERSIONS.iter().filter_map(|version| version.free(root, &memberships)).min()
}

impl CgroupVersion {
    fn free(&self, root: &Path, memberships: &str) -> Option<u64> {
        let own = memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == self.controller).then_some(path)
        })?;
        let free = |cgroup: &Path| {
            let folder = root.join(self.mount).join(cgroup);
            let limit = field(&folder.join(self.limit[0]), self.limit[1])?;
            let used = self.used.map(|label| field(&folder.join("memory.stat"), label));
            Some(used.into_iter().flatten().fold(limit, u64::saturating_sub))
        };
        // A container may see its own cgroup at the top of the mount, which is the last ancestor.
        Path::new(own).ancestors().filter_map(free).min()
    }
}

/// The number that follows `label` at the start of a line. A word such as `unlimited` is `None`.
fn field(file: &Path, label: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `ask` finds in a file system of these files.
    fn found(ask: fn(&Path) -> Option<u64>, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        ask(root.path())
    }

    #[test]
    fn cgroup_v2_counts_page_cache_as_free_and_obeys_ancestors() {
        let files = [
            ("proc/self/cgroup", "0::/user/job\n"),
            ("sys/fs/cgroup/user/job/memory.max", "max\n"),
            ("sys/fs/cgroup/user/job/memory.stat", "anon 100\nfile 0\nshmem 0\n"),
            ("sys/fs/cgroup/user/memory.max", "1000\n"),
            ("sys/fs/cgroup/user/memory.stat", "anon_thp 9\nanon 300\nfile 650\nshmem 50\n"),
        ];
        assert_eq!(found(free_in_cgroups, &files), Some(650));
        assert_eq!(found(free_in_cgroups, &files[..3]), None);
    }

    #[test]
    fn cgroup_v1_is_found_on_a_host_and_in_a_container() {
        let memberships = ("proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/docker/1\n0::/\n");
        let stat = "rss 1\nhierarchical_memory_limit 1000\ntotal_cache 700\ntotal_rss 200\n\
                    total_rss_huge 7\ntotal_shmem 30\n";
        for file in
            ["sys/fs/cgroup/memory/docker/1/memory.stat", "sys/fs/cgroup/memory/memory.stat"]
        {
            assert_eq!(found(free_in_cgroups, &[memberships, (file, stat)]), Some(770), "{file}");
        }
    }

    #[test]
    fn the_address_space_counts_only_if_it_is_limited() {
        for (limit, free) in [("5000 9000", Some(2952)), ("unlimited unlimited", None)] {
            let limits = format!("Max stack size 8 8 bytes\nMax address space {limit} bytes\n");
            let files = [("proc/self/limits", &*limits), ("proc/self/status", "VmSize:\t 2 kB\n")];
            assert_eq!(found(free_address_space, &files), free);
        }
    }

    #[test]
    fn this_system_has_some_free_memory() {
        assert!(host_free_memory().is_some_and(|bytes| bytes > 0));
    }
}
