use crate::Result;
use crate::driver::{Context, lock};
use std::sync::{Mutex, OnceLock};

/// One lazily made value for each GPU. Reading takes no lock.
pub(crate) struct PerGpu<T> {
    first: Link<T>,
    making: Mutex<()>,
}

type Link<T> = OnceLock<Box<Node<T>>>;

struct Node<T> {
    context: &'static Context,
    value: T,
    next: Link<T>,
}

impl<T> PerGpu<T> {
    pub const fn new() -> Self {
        Self {
            first: OnceLock::new(),
            making: Mutex::new(()),
        }
    }

    /// The value for `context`. A failure to make it is not remembered.
    #[inline]
    pub fn get_or_make(
        &self,
        context: &'static Context,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        self.find(context).or_else(|_| self.insert(context, make))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.first.get(), |node| node.next.get()).map(|node| &node.value)
    }

    pub fn pop(&mut self) -> Option<T> {
        let Node { value, next, .. } = *self.first.take()?;
        self.first = next;
        Some(value)
    }

    #[cold]
    fn insert(&self, context: &'static Context, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _one_at_a_time = lock(&self.making);
        self.find(context).or_else(|end| {
            let node = Box::new(Node {
                context,
                value: make()?,
                next: OnceLock::new(),
            });
            Ok(&end.get_or_init(|| node).value)
        })
    }

    /// The value, or else the empty link at the end of the list.
    #[inline]
    fn find(&self, context: &Context) -> Result<&T, &Link<T>> {
        let mut link = &self.first;
        while let Some(node) = link.get() {
            if node.context.is(context) {
                return Ok(&node.value);
            }
            link = &node.next;
        }
        Err(link)
    }
}
