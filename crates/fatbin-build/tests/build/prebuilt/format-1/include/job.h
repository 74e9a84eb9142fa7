#pragma once

enum class Mode : int8_t { Exact = -1, Fast };

struct alignas(16) Job {
    const float* rows;
    Mode mode = Mode::Exact;
    unsigned flags : 3;
};

namespace limits {
template <class T> struct alignas(8) Range {
    T first = -2, last = 7;
};
}
