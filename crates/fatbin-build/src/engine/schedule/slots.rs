//! The job slots that this process holds: its own, and those borrowed from cargo or make.

use jobserver::{Acquired, Client, HelperThread};
use std::{io, sync::LazyLock};

/// The jobserver that started this process, if one did.
pub(super) static INHERITED: LazyLock<Option<Client>> = LazyLock::new(|| {
    // SAFETY: this runs once, and nothing of ours closes the descriptors that were passed.
    // jobserver checks that they are still pipes before it takes them.
    unsafe { Client::from_env_ext(true) }.client.ok()
});

pub(super) struct Slots {
    /// Without a jobserver, there is a slot for every job that may run.
    server: Option<(Client, HelperThread)>,
    borrowed: Vec<Acquired>,
    asking: bool,
}

impl Slots {
    /// `granted` is called from another thread, with what must be passed to [`Self::receive`].
    pub fn new(
        client: Option<&Client>,
        granted: impl FnMut(io::Result<Acquired>) + Send + 'static,
    ) -> io::Result<Self> {
        let helper = client
            .map(|client| client.clone().into_helper_thread(granted))
            .transpose()?;
        Ok(Self {
            server: client.cloned().zip(helper),
            borrowed: Vec::new(),
            asking: false,
        })
    }

    /// How many of `wanted` slots can be had now, beside the `busy` ones. If none, asks for one.
    pub fn take(&mut self, busy: usize, wanted: usize) -> usize {
        let Some((client, helper)) = &self.server else {
            return wanted;
        };
        while self.borrowed.len() + 1 < busy + wanted {
            let Ok(Some(slot)) = client.try_acquire() else {
                break;
            };
            self.borrowed.push(slot);
        }
        let free = wanted.min(self.borrowed.len() + 1 - busy);
        if free == 0 && !std::mem::replace(&mut self.asking, true) {
            helper.request_token();
        }
        free
    }

    pub fn receive(&mut self, slot: Acquired) {
        self.asking = false;
        self.borrowed.push(slot);
    }

    /// Gives back all but the `busy` ones: other crates are waiting for them.
    pub fn release_idle(&mut self, busy: usize) {
        self.borrowed.truncate(busy.saturating_sub(1));
    }
}
