//! What a path leads through.

use std::{
    fs::{self, Metadata},
    path::{Component, Path, PathBuf},
};

/// Linux follows no more for one path.
const MOST_LINKS: usize = 40;

/// Each folder, link and file that the system passes on the way from the resolved folder `from`
/// to `path`, as far as they exist. Those in a link's target count too.
pub(crate) fn stops(from: &Path, path: &Path) -> Vec<(PathBuf, Metadata)> {
    let (mut at, mut rest) = (from.to_owned(), path.to_owned());
    let (mut stops, mut links) = (Vec::new(), 0);
    'link: while links <= MOST_LINKS {
        let mut parts = rest.components();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = at.pop(),
                Component::Prefix(_) | Component::RootDir => at.push(part),
                Component::Normal(name) => {
                    let next = at.join(name);
                    let Ok(metadata) = fs::symlink_metadata(&next) else {
                        break 'link;
                    };
                    let target = metadata.is_symlink().then(|| fs::read_link(&next));
                    stops.push((next, metadata));
                    if let Some(Ok(target)) = target {
                        (rest, links) = (target.join(parts.as_path()), links + 1);
                        continue 'link;
                    }
                    at.push(name);
                }
            }
        }
        break;
    }
    stops
}
