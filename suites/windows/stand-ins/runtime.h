/* Every header of Microsoft's C and C++ libraries, as far as CUDA's headers and the shim need them. */
#pragma once
typedef unsigned __int64 size_t;
typedef long clock_t;
#define NULL 0
#define _ACRTIMP
#define _CRTIMP
#define __CRTDECL __cdecl
extern "C" {
struct FILE* __acrt_iob_func(unsigned);
#define stderr __acrt_iob_func(2)
int fprintf(FILE*, const char*, ...);
int strcmp(const char*, const char*);
int atexit(void (*)());
char* getenv(const char*);
void abort();
void* bsearch(const void*, const void*, size_t, size_t, int (*)(const void*, const void*));
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
void exit(int);
unsigned short _byteswap_ushort(unsigned short);
unsigned long _byteswap_ulong(unsigned long);
unsigned __int64 _byteswap_uint64(unsigned __int64);
void* calloc(size_t, size_t);
void free(void*);
void* memcpy(void*, const void*, size_t);
}
template <class T> bool isinf(T);
template <class T> bool isnan(T);
template <class T> bool isfinite(T);
namespace std {
template <class T> T&& forward(T&);
template <bool, class T> using enable_if_t = T;
template <class> constexpr bool is_arithmetic_v = true;
template <class, class> using _Common_float_type_t = double;
template <class T> struct atomic {
    T value;
    T load() const { return value; }
    operator T() const { return value; }
    T operator=(T next) { return value = next; }
    T operator|=(T bits) { return value |= bits; }
    T exchange(T next) { T last = value; value = next; return last; }
    bool compare_exchange_weak(T&, T next) { value = next; return true; }
};
}
