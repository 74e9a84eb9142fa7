// One call of a CUDA function, and what is done around it.

static Attachment attachment;

// The arguments that matter, picked out by their types, so that no signature is restated here.
struct Request {
    const char* call;
    bool per_thread;
    cudaStream_t named_stream;
    const void* function;
    void* handle_out;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t instance;
    cudaGraphExec_t* instance_out;
    const unsigned* enabled;

    template <class Other> void take(const Other&) {}
    void take(cudaStream_t it) { named_stream = it; }
    void take(const void* it) { function = it; }
    void take(cudaKernel_t it) { function = it; }
    void take(cudaFunction_t it) { function = it; }
    void take(cudaKernel_t* it) { handle_out = it; }
    void take(cudaFunction_t* it) { handle_out = it; }
    void take(cudaGraph_t it) { graph = it; }
    void take(cudaGraphNode_t it) { node = it; }
    void take(cudaGraphExec_t it) { instance = it; }
    void take(cudaGraphExec_t* it) { instance_out = it; }
    void take(const unsigned& it) { enabled = &it; }
    void take(const cudaLaunchConfig_t* it) { named_stream = it ? it->stream : nullptr; }
    void take(const cudaKernelNodeParams* it) { function = it ? it->func : nullptr; }
#if CUDART_VERSION >= 12020
    void take(cudaGraphNodeParams* it) {
        if (it && it->type == cudaGraphNodeTypeKernel) function = it->kernel.func;
    }
#endif
#ifdef FATBIN_DRIVER_API
    void take(const CUlaunchConfig* it) { named_stream = it ? it->hStream : nullptr; }
#endif

    cudaStream_t stream() const {
        return named_stream ? named_stream : per_thread ? cudaStreamPerThread : cudaStreamLegacy;
    }

    bool tell(Happening happening, const Kernel* kernel = nullptr, int status = 0, int image = -1) const {
        const Observer observer = attachment.observer.load();
        if (!observer) return false;
        Notice notice = {happening, status, stream(), call, current_device, nullptr, nullptr, -1, image};
        if (kernel) {
            notice.symbol = kernel->symbol;
            notice.library = kernel->file->attachment->library.load();
            notice.file = kernel->file->index;
        }
        return observer(&notice);
    }

    // If the kernel has no body here, this leaves the error of an invalid launch for the C++ to find.
    bool refuses(Kernel* kernel) const {
        const Hollow hollow = hollow_here(kernel);
        if (!hollow.kernel) return false;
        const int status = cudaErrorInvalidDeviceFunction;
        if (!tell(Happening::Refused, hollow.kernel, status, hollow.image) && !kernel->announced.exchange(true)) {
            fprintf(stderr,
                    "fatbin: the kernel %s was not launched: it is missing or empty in its image for "
                    "capability %d, which this GPU runs. Build for a target that has its body, or name "
                    "it in `Build::allow_empty`.\n",
                    kernel->symbol, hollow.kernel->file->capabilities[hollow.image]);
        }
        cudaLaunchKernel(nullptr, dim3(), dim3(), nullptr, 0, stream());
        return true;
    }
};

// Each role is a way to serve a request. `real` makes the call that the library meant.

struct Work {
    template <class Real> static int serve(const Request& request, Real real) {
        if (request.tell(Happening::Entering)) return cudaErrorStreamCaptureUnsupported;
        const int status = real();
        request.tell(Happening::Left);
        return status;
    }
};

struct Launch {
    template <class Real> static int serve(const Request& request, Real real) {
        Kernel* kernel = find(request.function);
        if (request.refuses(kernel)) return cudaErrorInvalidDeviceFunction;
        const int status = Work::serve(request, real);
        request.tell(status ? Happening::Failed : Happening::Launched, kernel, status);
        return status;
    }
};

struct Question {
    template <class Real> static int serve(const Request& request, Real real) {
        const int status = real();
        if (status) request.tell(Happening::Unanswered, find(request.function), status);
        return status;
    }
};

struct BeginCapture {
    template <class Real> static int serve(const Request& request, Real real) {
        request.tell(Happening::Capturing);
        const int status = real();
        if (status) request.tell(Happening::Captured);
        return status;
    }
};

struct EndCapture {
    template <class Real> static int serve(const Request& request, Real real) {
        const int status = real();
        request.tell(Happening::Captured);
        return status;
    }
};

// The call gives another handle for a kernel.
struct Lookup {
    template <class Real> static int serve(const Request& request, Real real) {
        const int status = real();
        if (status) return status;
        const void* handle;
        memcpy(&handle, request.handle_out, sizeof handle);
        add_alias(handle, find(request.function));
        return 0;
    }
};

// `enter` has the signature of the function that it stands in for. The library's objects are
// pointed at it by its mangled name, in which the build finds the name of `Target`.
template <class Target, class Signature> struct Door;
template <class Target, class Status, class... Arguments> struct Door<Target, Status(Arguments...)> {
    static Status enter(Arguments... arguments);
};

template <class Target, class Status, class... Arguments>
Status Door<Target, Status(Arguments...)>::enter(Arguments... arguments) {
    Request request = Target::request();
    const int in_order[] = {(request.take(arguments), 0)...};
    (void)in_order;
    return Status(Target::serve(request, [&] { return int(Target::real(arguments...)); }));
}

#define FATBIN_DOOR(Target, Role, function, symbol, per_thread)                                   \
    struct Target : Role {                                                                        \
        static Request request() { return Request{#function, per_thread}; }                       \
        template <class... Arguments> static int real(Arguments... all) { return ::symbol(all...); } \
    };                                                                                            \
    template struct Door<Target, decltype(::function)>;
