// What the shim tells fatbin's runtime, where there is one. fatbin::abi::Notice is its twin.

enum class Happening : int {
    // Work is about to be queued on `stream`.
    Entering,
    // That is over, whether or not it succeeded.
    Left,
    // A kernel was accepted on `stream`: by itself, or as part of a graph.
    Launched,
    Replayed,
    // The launch function `call` failed with `status`.
    Failed,
    // The kernel has no body in `image`, and was not launched.
    Refused,
    // The runtime could not answer a question about the kernel.
    Unanswered,
    // A graph capture is about to begin; it has ended, or failed to begin.
    Capturing,
    Captured,
};

struct Notice {
    Happening happening;
    int status;
    // Never null: the two default streams have their explicit handles.
    void* stream;
    const char* call;
    int (*device)();
    // Null for a kernel that no shim has registered.
    const char* symbol;
    // The runtime's description of the kernel's library or null, and indices into that.
    const void* library;
    int file;
    int image;
};

// Returns whether the notice reaches the program; for `Entering`, whether the work is forbidden.
using Observer = bool (*)(const Notice*);
