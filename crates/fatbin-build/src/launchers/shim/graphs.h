// Kernels that run as nodes of a graph.

// A kernel in an executable graph, and the node that it is, or whose child graph it is in.
struct Member {
    cudaGraphNode_t node;
    // Null if it is another library's.
    const Kernel* kernel;
    bool disabled;
    Member* next;
};

struct Instance {
    cudaGraphExec_t handle;
    Member* members;
    Instance* next;
};

static Instance* instances;
static std::atomic<bool> instances_in_use;

struct Hold {
    Hold() {
        while (instances_in_use.exchange(true)) {}
    }
    ~Hold() { instances_in_use = false; }

    Instance** place_of(cudaGraphExec_t handle) const {
        Instance** place = &instances;
        while (*place && (*place)->handle != handle) place = &(*place)->next;
        return place;
    }

    Member* members_of(cudaGraphExec_t handle) const {
        const Instance* instance = *place_of(handle);
        return instance ? instance->members : nullptr;
    }
};

// Asking about a kernel that the runtime did not load fails. That error must neither replace the
// library's own nor be left for it to find.
static const Kernel* kernel_of(cudaGraphNode_t node) {
    cudaKernelNodeParams parameters;
    if (cudaPeekAtLastError() != cudaSuccess) return nullptr;
    if (cudaGraphKernelNodeGetParams(node, &parameters) == cudaSuccess) return find(parameters.func);
    cudaGetLastError();
    return nullptr;
}

// Puts the kernels of `graph` before `members`. Those under a condition may not run, and are left out.
static Member* list_kernels(cudaGraph_t graph, cudaGraphNode_t parent, Member* members) {
    size_t count = 0;
    if (cudaGraphGetNodes(graph, nullptr, &count) != cudaSuccess || !count) return members;
    cudaGraphNode_t* nodes = allocate<cudaGraphNode_t>(count);
    if (cudaGraphGetNodes(graph, nodes, &count) != cudaSuccess) count = 0;
    for (size_t index = 0; index < count; ++index) {
        const cudaGraphNode_t node = nodes[index], top = parent ? parent : node;
        const bool was_clear = cudaPeekAtLastError() == cudaSuccess;
        cudaGraphNodeType type;
        cudaGraph_t child;
        if (cudaGraphNodeGetType(node, &type) != cudaSuccess) {
            // The node is of a kind that is newer than this runtime.
            if (was_clear) cudaGetLastError();
        } else if (type == cudaGraphNodeTypeKernel) {
            Member* member = allocate<Member>(1);
            *member = Member{top, kernel_of(node), false, members};
            members = member;
        } else if (type == cudaGraphNodeTypeGraph && !cudaGraphChildGraphNodeGetGraph(node, &child)) {
            members = list_kernels(child, top, members);
        }
    }
    free(nodes);
    return members;
}

static void free_members(Member* members) {
    while (Member* member = members) {
        members = member->next;
        free(member);
    }
}

static void forget(cudaGraphExec_t handle) {
    const Hold hold;
    Instance** place = hold.place_of(handle);
    if (Instance* instance = *place) {
        *place = instance->next;
        free_members(instance->members);
        free(instance);
    }
}

// The call makes a node or changes one, in a graph or in an executable graph.
struct Node {
    template <class Real> static int serve(const Request& request, Real real) {
        Kernel* kernel = find(request.function);
        if (request.refuses(kernel)) return cudaErrorInvalidDeviceFunction;
        const int status = real();
        if (status && request.function) request.tell(Happening::Unanswered, kernel, status);
        const Hold hold;
        for (Member* member = hold.members_of(request.instance); member && !status; member = member->next) {
            if (member->node != request.node) continue;
            if (request.enabled) member->disabled = !*request.enabled;
            else member->kernel = kernel;
        }
        return status;
    }
};

struct Instantiate {
    template <class Real> static int serve(const Request& request, Real real) {
        const int status = real();
        if (status) return status;
        forget(*request.instance_out);
        Instance* instance = allocate<Instance>(1);
        Member* members = list_kernels(request.graph, nullptr, nullptr);
        const Hold hold;
        *instance = Instance{*request.instance_out, members, instances};
        instances = instance;
        return 0;
    }
};

// An update succeeds only if the new graph has the same nodes in the same order.
struct Update {
    template <class Real> static int serve(const Request& request, Real real) {
        const int status = real();
        if (status) return status;
        Member* newer = list_kernels(request.graph, nullptr, nullptr);
        const Hold hold;
        Member* to = hold.members_of(request.instance);
        for (Member* from = newer; from && to; from = from->next, to = to->next) to->kernel = from->kernel;
        free_members(newer);
        return 0;
    }
};

struct Destroy {
    template <class Real> static int serve(const Request& request, Real real) {
        forget(request.instance);
        return real();
    }
};

struct Replay {
    template <class Real> static int serve(const Request& request, Real real) {
        const int status = Work::serve(request, real);
        if (status) {
            request.tell(Happening::Failed, nullptr, status);
            return status;
        }
        const Hold hold;
        for (Member* member = hold.members_of(request.instance); member; member = member->next) {
            // If nobody counts the first, nobody counts the rest.
            if (!member->disabled && !request.tell(Happening::Replayed, member->kernel)) break;
        }
        return 0;
    }
};
