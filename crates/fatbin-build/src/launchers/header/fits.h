// Whether a type, as this compile sees it, is what Rust was told. It includes nothing, and all its
// names have a prefix, because it comes after the user's macros and before the user's source.
namespace fb_check {

typedef decltype(sizeof 0) fb_size;

// What Rust was told. A record or an enum has a struct of its own, further down.
struct fb_unknown {};
struct fb_bool {};
template <bool fb_signed> struct fb_char {};
template <fb_size fb_bytes, bool fb_signed> struct fb_integer {};
template <fb_size fb_bytes> struct fb_float {};
template <fb_size fb_bytes, fb_size fb_align> struct fb_blob {};
template <class fb_W> struct fb_pointer {};
template <class fb_W, fb_size fb_length> struct fb_array {};
template <class fb_W> struct fb_flexible {};
template <class... fb_W> struct fb_function {};
template <class fb_W> struct fb_enum {};
template <class fb_W> struct fb_record {};

template <class fb_T> struct fb_bare { typedef fb_T fb_type; };
template <class fb_T> struct fb_bare<const fb_T> : fb_bare<fb_T> {};
template <class fb_T> struct fb_bare<volatile fb_T> : fb_bare<fb_T> {};
template <class fb_T> struct fb_bare<const volatile fb_T> : fb_bare<fb_T> {};
template <class fb_T> struct fb_bare<fb_T* __restrict> { typedef fb_T* fb_type; };
template <class fb_T> struct fb_bare<fb_T&> { typedef fb_T* fb_type; };
template <class fb_T> struct fb_bare<fb_T& __restrict> { typedef fb_T* fb_type; };
template <class fb_T> struct fb_bare<fb_T&&> { typedef fb_T* fb_type; };

// Both are zero for a type that has no size.
template <class fb_T, class = char> struct fb_extent {
    static const fb_size fb_bytes = 0, fb_align = 0;
};
template <class fb_T> struct fb_extent<fb_T, decltype(char(sizeof(fb_T[1])))> {
    static const fb_size fb_bytes = sizeof(fb_T), fb_align = alignof(fb_T);
};

enum fb_sort { fb_other, fb_truth, fb_unsigned, fb_negative, fb_real };
template <class fb_T, bool = __is_enum(fb_T)> struct fb_scalar { static const fb_sort fb_is = fb_other; };
template <class fb_T> struct fb_scalar<fb_T, true> : fb_scalar<__underlying_type(fb_T)> {};
#define FB_SCALAR(fb_T, fb_S) template <> struct fb_scalar<fb_T, false> { static const fb_sort fb_is = fb_S; };
#define FB_INTEGER(fb_T) FB_SCALAR(fb_T, (fb_T)-1 > (fb_T)1 ? fb_unsigned : fb_negative)
FB_SCALAR(bool, fb_truth) FB_SCALAR(float, fb_real) FB_SCALAR(double, fb_real)
FB_INTEGER(char) FB_INTEGER(signed char) FB_INTEGER(unsigned char) FB_INTEGER(char16_t) FB_INTEGER(char32_t)
FB_INTEGER(short) FB_INTEGER(unsigned short) FB_INTEGER(int) FB_INTEGER(unsigned)
FB_INTEGER(long) FB_INTEGER(unsigned long) FB_INTEGER(long long) FB_INTEGER(unsigned long long)
#undef FB_INTEGER
#undef FB_SCALAR

template <class fb_T, fb_size fb_bytes> struct fb_whole {
    static const fb_sort fb_is = fb_scalar<fb_T>::fb_is;
    static const bool fb_any = (fb_is == fb_unsigned || fb_is == fb_negative) && fb_extent<fb_T>::fb_bytes == fb_bytes;
    static const bool fb_signed = fb_is == fb_negative;
};

// `fb_ok` is the answer as far as the next record or enum, which `fb_visit` goes on to check.
template <bool fb_answer, bool fb_by_bits = false> struct fb_leaf {
    static const bool fb_ok = fb_answer, fb_stands_in = fb_by_bits;
    static void fb_visit() {}
};

// Unsigned integers are only bits to Rust, and may stand for a class such as __half.
template <class fb_W> struct fb_raw { static const fb_size fb_bytes = 0, fb_align = 0; };
template <fb_size fb_N> struct fb_raw<fb_integer<fb_N, false> > { static const fb_size fb_bytes = fb_N, fb_align = fb_N; };
template <class fb_W, fb_size fb_N> struct fb_raw<fb_array<fb_W, fb_N> > {
    static const fb_size fb_bytes = fb_N * fb_raw<fb_W>::fb_bytes, fb_align = fb_raw<fb_W>::fb_align;
};
template <class fb_W, class fb_T> struct fb_bits {
    static const bool fb_ok = (__is_class(fb_T) || __is_union(fb_T)) && fb_raw<fb_W>::fb_bytes > 0 &&
        fb_extent<fb_T>::fb_bytes == fb_raw<fb_W>::fb_bytes && fb_extent<fb_T>::fb_align <= fb_raw<fb_W>::fb_align;
};

template <class fb_W, class fb_T> struct fb_same : fb_leaf<fb_bits<fb_W, fb_T>::fb_ok, true> {};
template <class fb_W, class fb_T> struct fb_fits : fb_same<fb_W, typename fb_bare<fb_T>::fb_type> {};

template <class fb_T> struct fb_same<fb_unknown, fb_T> : fb_leaf<true> {};
template <class fb_T> struct fb_same<fb_bool, fb_T> : fb_leaf<fb_scalar<fb_T>::fb_is == fb_truth> {};
template <bool fb_S, class fb_T> struct fb_same<fb_char<fb_S>, fb_T> : fb_same<fb_integer<1, fb_S>, fb_T> {};
template <fb_size fb_N, class fb_T> struct fb_same<fb_float<fb_N>, fb_T>
    : fb_leaf<fb_scalar<fb_T>::fb_is == fb_real && fb_extent<fb_T>::fb_bytes == fb_N> {};
template <fb_size fb_N, fb_size fb_A, class fb_T> struct fb_same<fb_blob<fb_N, fb_A>, fb_T>
    : fb_leaf<fb_extent<fb_T>::fb_bytes == fb_N && fb_extent<fb_T>::fb_align == fb_A> {};

// The compiler chooses the sign of most enums, so an `int` may stand for one either way.
template <fb_size fb_N, bool fb_S, class fb_T> struct fb_same<fb_integer<fb_N, fb_S>, fb_T>
    : fb_leaf<fb_whole<fb_T, fb_N>::fb_any ? fb_whole<fb_T, fb_N>::fb_signed == fb_S || (__is_enum(fb_T) && fb_N == 4)
                                           : fb_bits<fb_integer<fb_N, fb_S>, fb_T>::fb_ok,
              !fb_whole<fb_T, fb_N>::fb_any> {};

template <bool> struct fb_when {};
template <class fb_W, class fb_T> struct fb_same<fb_enum<fb_W>, fb_T> {
    typedef fb_whole<fb_T, fb_W::fb_bytes> fb_base;
    static const bool fb_stands_in = false, fb_ok = fb_base::fb_any &&
        (fb_base::fb_signed == fb_W::fb_signed || (!__is_enum(fb_T) && fb_W::fb_bytes == 4));
    static void fb_values(fb_when<true>) { fb_W::template fb_members<fb_T>(); }
    static void fb_values(fb_when<false>) {}
    static void fb_visit() { fb_values(fb_when<__is_enum(fb_T)>()); }
};

template <class fb_W, class fb_T> struct fb_same<fb_record<fb_W>, fb_T> {
    static const bool fb_is_record = (__is_class(fb_T) || __is_union(fb_T)) && fb_extent<fb_T>::fb_bytes > 0;
    static const bool fb_stands_in = sizeof(fb_W::template fb_has_members<fb_T>(0)) > 1;
    static const bool fb_ok = fb_stands_in
        ? fb_extent<fb_T>::fb_bytes == fb_W::fb_bytes && fb_extent<fb_T>::fb_align <= fb_W::fb_align &&
              (fb_is_record || fb_scalar<fb_T>::fb_is == fb_unsigned)
        : fb_is_record;
    static void fb_inside(fb_when<true>) { fb_W::template fb_members<fb_T>(); }
    static void fb_inside(fb_when<false>) {}
    static void fb_visit() { fb_inside(fb_when<fb_is_record && !fb_stands_in>()); }
};

// Text is text, whichever sign its characters have.
template <class fb_W, class fb_T> struct fb_element : fb_same<fb_W, fb_T> {};
template <bool fb_S> struct fb_element<fb_char<fb_S>, char> : fb_leaf<true> {};
template <class fb_W, fb_size fb_N, class fb_T> struct fb_same<fb_array<fb_W, fb_N>, fb_T[fb_N]>
    : fb_element<fb_W, typename fb_bare<fb_T>::fb_type> {};
template <class fb_T> extern fb_T* fb_first(fb_T*);
template <class fb_T> extern fb_T& fb_some();
template <class fb_W, class fb_T> struct fb_same<fb_flexible<fb_W>, fb_T>
    : fb_fits<fb_pointer<fb_W>, decltype(fb_first(fb_some<fb_T>()))> {};

// What C++ knows nothing of, it cannot disagree with. What Rust knows nothing of is not instantiated.
template <class fb_W, class fb_T, bool = (fb_extent<fb_T>::fb_bytes > 0)> struct fb_pointee : fb_leaf<true> {};
template <class fb_W, class fb_T> struct fb_pointee<fb_W, fb_T, true> : fb_element<fb_W, fb_T> {};
template <class... fb_W, class fb_T> struct fb_pointee<fb_function<fb_W...>, fb_T, false>
    : fb_same<fb_function<fb_W...>, fb_T> {};
template <class fb_T> struct fb_same<fb_pointer<fb_unknown>, fb_T*> : fb_leaf<true> {};
template <class fb_W, class fb_T> struct fb_same<fb_pointer<fb_W>, fb_T*>
    : fb_pointee<fb_W, typename fb_bare<fb_T>::fb_type> {
    static const bool fb_stands_in = false;
};

// A small class is passed in registers that depend on its members, which bits do not tell.
template <class fb_W, class fb_T> struct fb_passed : fb_fits<fb_W, fb_T> {
    static const fb_size fb_bytes = fb_extent<typename fb_bare<fb_T>::fb_type>::fb_bytes;
    static const bool fb_ok = fb_fits<fb_W, fb_T>::fb_ok &&
        !(fb_fits<fb_W, fb_T>::fb_stands_in && fb_bytes > 2 && fb_bytes <= 16);
};
template <class fb_T> struct fb_passed<fb_unknown, fb_T> : fb_leaf<fb_extent<fb_T>::fb_bytes == 0> {};

template <class fb_W, class fb_T> struct fb_each : fb_leaf<false> {};
template <> struct fb_each<fb_function<>, fb_function<> > : fb_leaf<true> {};
template <class fb_V, class... fb_W, class fb_S, class... fb_T>
struct fb_each<fb_function<fb_V, fb_W...>, fb_function<fb_S, fb_T...> > {
    typedef fb_each<fb_function<fb_W...>, fb_function<fb_T...> > fb_rest;
    static const bool fb_stands_in = false, fb_ok = fb_passed<fb_V, fb_S>::fb_ok && fb_rest::fb_ok;
    static void fb_visit() { fb_passed<fb_V, fb_S>::fb_visit(); fb_rest::fb_visit(); }
};
template <class... fb_W, class fb_R, class... fb_T> struct fb_same<fb_function<fb_W...>, fb_R(fb_T...)>
    : fb_each<fb_function<fb_W...>, fb_function<fb_R, fb_T...> > {};
#ifdef __cpp_noexcept_function_type
template <class... fb_W, class fb_R, class... fb_T> struct fb_same<fb_function<fb_W...>, fb_R(fb_T...) noexcept>
    : fb_same<fb_function<fb_W...>, fb_R(fb_T...)> {};
#endif

// C++ passes a class with a copy constructor or a destructor by its address, and Rust does not.
template <class fb_T, bool = (__is_class(fb_T) || __is_union(fb_T)) && (fb_extent<fb_T>::fb_bytes > 0)>
struct fb_copied : fb_leaf<true> {};
template <class fb_T> struct fb_copied<fb_T, true>
    : fb_leaf<__is_trivially_constructible(fb_T, fb_T&&) &&
              (__is_trivially_constructible(fb_T, const fb_T&) || !__is_constructible(fb_T, const fb_T&))> {};

// The function that a name means. A source need not see every one, so the name is looked up beside
// a decoy that these cannot deduce: `void(...)` if it has parameters, and `void(int, ...)` if not.
struct fb_with_some {
    template <class fb_R, class fb_S, class... fb_T>
    static fb_function<fb_R, fb_S, fb_T...>* fb_pick(fb_R (*)(fb_S, fb_T...), int);
    static void* fb_pick(void (*)(...), long);
};
struct fb_with_none {
    template <class fb_R> static fb_function<fb_R>* fb_pick(fb_R (*)(), int);
    static void* fb_pick(void (*)(int, ...), long);
};
template <class... fb_T> struct fb_with {
    template <class fb_R> static fb_function<fb_R, fb_T...>* fb_pick(fb_R (*)(fb_T...), int);
    static void* fb_pick(void (*)(...), long);
};

}  // namespace fb_check
