#pragma once

template <class T> void add_each(T* values, T value, int count, cudaStream_t stream);

struct Step {
    virtual int amount() const;
    virtual void apply(int* values, int count, cudaStream_t stream) const;
    virtual ~Step() {}
};
