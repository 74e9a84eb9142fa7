// Which kernel a pointer means, and whether it has a body on this GPU.

// From the GPU with this capability on, the driver picks these images: freely, and if it must use PTX.
struct Choice {
    int from;
    int images[2];
};

// A kernel that some images lack. `bodies` has a '0' or a '1' for each image of its file.
struct Gap {
    const char* symbol;
    const char* bodies;
};

struct Attachment {
    std::atomic<Observer> observer;
    std::atomic<const void*> library;
};

struct File {
    Attachment* attachment;
    int index;
    // The capability of each image, then a zero.
    const int* capabilities;
    // The latest GPUs first, down to zero.
    const Choice* choices;
    // In the order of their symbols.
    const Gap* gaps;
    size_t gap_count;
};

struct Kernel {
    const void* host;
    const char* symbol;
    const File* file;
    const char* bodies;
    // The linker merges a template's instances, so several files can register one pointer.
    Kernel* twin;
    bool has_gaps;
    // A bit for each device on which it is known to have a body.
    std::atomic<unsigned long long> cleared;
    std::atomic<bool> announced;
};

struct Alias {
    const void* key;
    Kernel* kernel;
    Alias* next;
};

// The linker gives all libraries one table, since one may launch another's kernel by its address.
// It needs no constructor, so it is ready before any object registers.
inline std::atomic<Alias*>& bucket(const void* key) {
    static std::atomic<Alias*> buckets[4096] = {};
    return buckets[(reinterpret_cast<size_t>(key) * 0x9E3779B97F4A7C15ull) >> 52];
}

template <class Item> static Item* allocate(size_t count) {
    void* memory = calloc(count + 1, sizeof(Item));
    if (!memory) abort();
    return static_cast<Item*>(memory);
}

static Kernel* find(const void* key) {
    for (Alias* alias = bucket(key).load(); alias; alias = alias->next) {
        if (alias->key == key) return alias->kernel;
    }
    return nullptr;
}

static void add_alias(const void* key, Kernel* kernel) {
    if (!kernel || find(key) == kernel) return;
    Alias* alias = allocate<Alias>(1);
    *alias = Alias{key, kernel, nullptr};
    while (!bucket(key).compare_exchange_weak(alias->next, alias)) {}
}

static void add_kernel(const File& file, const void* host, const char* symbol) {
    const auto compare = [](const void* wanted, const void* gap) {
        return strcmp(static_cast<const char*>(wanted), static_cast<const Gap*>(gap)->symbol);
    };
    const void* gap = bsearch(symbol, file.gaps, file.gap_count, sizeof(Gap), compare);
    Kernel* kernel = allocate<Kernel>(1);
    kernel->host = host;
    kernel->symbol = symbol;
    kernel->file = &file;
    kernel->bodies = gap ? static_cast<const Gap*>(gap)->bodies : nullptr;
    kernel->twin = find(host);
    kernel->has_gaps = gap || (kernel->twin && kernel->twin->has_gaps);
    add_alias(host, kernel);
}

static int current_device() {
    int device;
    return cudaGetDevice(&device) == cudaSuccess ? device : -1;
}

static int capability_of(int device) {
    int high = 0, low = 0;
    cudaDeviceGetAttribute(&high, cudaDevAttrComputeCapabilityMajor, device);
    cudaDeviceGetAttribute(&low, cudaDevAttrComputeCapabilityMinor, device);
    return high * 10 + low;
}

// The index of the image in use, or -1. The driver tells the capability that it has `loaded`, and
// has the last word; but it does not tell 90 from 90a, and says nothing of a kernel that is missing.
static int image_in_use(const File& file, int gpu, int loaded) {
    const char* forced = getenv("CUDA_FORCE_PTX_JIT");
    if (!forced) forced = getenv("CUDA_FORCE_JIT");
    const Choice* choice = file.choices;
    while (choice->from > gpu) ++choice;
    const int expected = choice->images[forced && strcmp(forced, "1") == 0];
    if (expected >= 0 && file.capabilities[expected] == loaded) return expected;
    for (int image = 0; file.capabilities[image]; ++image) {
        if (file.capabilities[image] == loaded) return image;
    }
    return expected;
}

// A kernel, and the image in which it has no body.
struct Hollow {
    Kernel* kernel;
    int image;
};

static Hollow hollow_here(Kernel* kernel) {
    const int device = kernel && kernel->has_gaps ? current_device() : -1;
    const unsigned long long bit = device >= 0 && device < 64 ? 1ull << device : 0;
    if (device < 0 || kernel->cleared.load() & bit) return Hollow{};
    // If this fails, so will the launch, whose error then replaces this one.
    cudaFuncAttributes attributes;
    const bool answered = cudaFuncGetAttributes(&attributes, kernel->host) == cudaSuccess;
    const int loaded = answered ? attributes.ptxVersion : 0, gpu = capability_of(device);
    for (Kernel* twin = kernel; twin; twin = twin->twin) {
        const int image = twin->bodies ? image_in_use(*twin->file, gpu, loaded) : -1;
        if (image < 0 || twin->bodies[image] == '1') continue;
        const bool is_another = kernel->twin && answered && twin->file->capabilities[image] != loaded;
        if (!is_another) return Hollow{twin, image};
    }
    if (answered) kernel->cleared |= bit;
    return Hollow{};
}
