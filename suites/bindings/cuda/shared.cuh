#pragma once

// Writes each value as a double, so that the host can see what arrived.
template <class... T> __device__ void report(double* out, T... values) {
    const double list[] = {static_cast<double>(values)...};
    for (int i = 0; i < int(sizeof...(T)); ++i) out[i] = list[i];
}

struct alignas(16) Particle {
    float x, y, z, mass;
};

enum class Mode : short { Back = -1, Stay, Ahead = 300 };
