//! Graphs that are filled by captures, and their executable form.

use super::{Capturing, Context, Handle, RawStream, Status, call, status};
use crate::{GraphError, Result};
use fatbin_sys::graphs::{self as sys, Graphs};
use std::ffi::CStr;
use std::{mem, ptr, slice};

/// A context with the entry points that only newer drivers have.
#[derive(Clone, Copy)]
struct Api {
    context: &'static Context,
    driver: &'static Graphs,
}

impl Api {
    fn check(self, status: Status) -> Result<()> {
        self.context.check(status)
    }
}

/// A piece of work in a [`RawGraph`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node(usize);

impl Node {
    fn of(handle: &sys::CUgraphNode) -> Self {
        Self(handle.expose_provenance())
    }

    fn handle(self) -> sys::CUgraphNode {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

pub(crate) struct RawGraph {
    api: Api,
    /// Null after a spoilt capture, whose graph the driver disposes of.
    handle: Handle<sys::CUgraph_st>,
}

impl RawGraph {
    pub fn create(context: &'static Context) -> Result<Self> {
        let found = context.driver_version;
        let driver = fatbin_sys::graphs().ok_or_else(|| GraphError::OldDriver { found }.error())?;
        let (api, mut handle) = (Api { context, driver }, ptr::null_mut());
        let _bound = context.bind()?;
        // SAFETY: writes one handle.
        unsafe { call!(api, cuGraphCreate(&mut handle, 0)) }?;
        let handle = Handle(handle);
        Ok(Self { api, handle })
    }

    /// Makes the work that `stream` is given go into the graph, behind the nodes `after`.
    pub fn begin_capture(&mut self, stream: &RawStream, after: &[Node]) -> Result<Capturing> {
        let capturing = Capturing::begin(self.api.context);
        let _bound = self.api.context.bind()?;
        let after = Vec::from_iter(after.iter().map(|node| node.handle()));
        let first = after.first().map_or(ptr::null(), |_| after.as_ptr());
        // The other modes would forbid allocating, on this thread or on all.
        let (graph, mode) = (self.handle.0, sys::CU_STREAM_CAPTURE_MODE_RELAXED);
        let (stream, count, plain_edges) = (stream.handle(), after.len(), ptr::null());
        // SAFETY: the stream is alive, and the driver checks that the nodes are the graph's.
        unsafe {
            call!(
                self.api,
                cuStreamBeginCaptureToGraph(stream, graph, first, plain_edges, count, mode)
            )
        }?;
        Ok(capturing)
    }

    /// The nodes that the next work on the captured `stream` would follow.
    pub fn tail(&self, stream: &RawStream) -> Result<Vec<Node>> {
        let (mut status, mut nodes, mut edges, mut count) = (0, ptr::null(), ptr::null(), 0);
        let (stream, no_id, no_graph) = (stream.handle(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: the stream is alive, and the array is the driver's until it gets more work.
        unsafe {
            call!(
                self.api,
                cuStreamGetCaptureInfo_v3(
                    stream,
                    &mut status,
                    no_id,
                    no_graph,
                    &mut nodes,
                    &mut edges,
                    &mut count
                )
            )?;
            let nodes = (count > 0).then(|| slice::from_raw_parts(nodes, count));
            Ok(nodes.unwrap_or_default().iter().map(Node::of).collect())
        }
    }

    /// After an error the graph is of no more use.
    pub fn end_capture(&mut self, stream: &RawStream, _capturing: Capturing) -> Result<()> {
        let mut graph = ptr::null_mut();
        // SAFETY: the stream is alive, and one handle is written.
        let ended = unsafe { call!(self.api, cuStreamEndCapture(stream.handle(), &mut graph)) };
        ended.inspect_err(|_| self.handle = Handle(ptr::null_mut()))
    }

    pub fn nodes(&self) -> Result<Vec<Node>> {
        let (api, graph, mut count) = (self.api, self.handle.0, 0);
        // SAFETY: without an array it writes only the count.
        unsafe { call!(api, cuGraphGetNodes(graph, ptr::null_mut(), &mut count)) }?;
        let mut nodes = vec![ptr::null_mut(); count];
        if count > 0 {
            // SAFETY: the array has room for so many.
            unsafe { call!(api, cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)) }?;
        }
        Ok(nodes.iter().map(Node::of).collect())
    }

    /// That of its kernel, if it has one.
    pub fn symbol(&self, node: Node) -> Result<Option<String>> {
        let (api, node, mut kind, mut name) = (self.api, node.handle(), 0, ptr::null());
        // SAFETY: the node is the graph's, its parameters are plain data, and a name ends in NUL.
        unsafe {
            call!(api, cuGraphNodeGetType(node, &mut kind))?;
            if kind != sys::CU_GRAPH_NODE_TYPE_KERNEL {
                return Ok(None);
            }
            let mut kernel: sys::CUDA_KERNEL_NODE_PARAMS = mem::zeroed();
            call!(api, cuGraphKernelNodeGetParams_v2(node, &mut kernel))?;
            match kernel.func.is_null() {
                true => call!(api, cuKernelGetName(&mut name, kernel.kern))?,
                false => call!(api, cuFuncGetName(&mut name, kernel.func))?,
            }
            Ok(Some(CStr::from_ptr(name).to_string_lossy().into_owned()))
        }
    }

    pub fn instantiate(&self) -> Result<Executable> {
        let (api, graph, mut handle) = (self.api, self.handle.0, ptr::null_mut());
        let _bound = api.context.bind()?;
        // SAFETY: the graph is alive, and one handle is written.
        unsafe { call!(api, cuGraphInstantiateWithFlags(&mut handle, graph, 0)) }?;
        let handle = Handle(handle);
        Ok(Executable { api, handle })
    }
}

impl Drop for RawGraph {
    fn drop(&mut self) {
        if !self.handle.0.is_null() {
            // SAFETY: the graph is not used again, and an executable one does not need it.
            unsafe { self.api.driver.cuGraphDestroy(self.handle.0) };
        }
    }
}

pub(crate) struct Executable {
    api: Api,
    handle: Handle<sys::CUgraphExec_st>,
}

impl Executable {
    /// Makes later launches do the work of `graph`: in place, if that has the same form.
    pub fn update(self, graph: &RawGraph) -> Result<Self> {
        let _bound = self.api.context.bind()?;
        // SAFETY: both graphs are alive, and the reason that is written is plain data.
        let status = unsafe {
            let (own, new, mut reason) = (self.handle.0, graph.handle.0, mem::zeroed());
            status!(self.api, cuGraphExecUpdate_v2(own, new, &mut reason))
        };
        if status.is_ok() {
            return Ok(self);
        }
        drop(self);
        graph.instantiate()
    }

    /// # Safety
    ///
    /// Its work must be safe to run now, on the memory that it was recorded with.
    pub unsafe fn launch(&mut self, stream: &RawStream) -> Status {
        // SAFETY: the caller promises it.
        unsafe { status!(self.api, cuGraphLaunch(self.handle.0, stream.handle())) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: it is not used again. The driver lets its runs finish.
        unsafe { self.api.driver.cuGraphExecDestroy(self.handle.0) };
    }
}
