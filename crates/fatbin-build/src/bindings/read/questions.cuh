// Goes before preprocessed text, so it can have no macro, and these comments are taken out.
// `questions.rs` fills in the words in capitals.
#pragma nv_diagnostic push
// Private members and bases are part of a layout too.
#pragma nv_diag_suppress 265, 269, 308, 330, 410
namespace fatbin_ask {
typedef unsigned long long Number;
template <bool, class Then = void, class Else = Then> struct If { typedef Then type; };
template <class Then, class Else> struct If<false, Then, Else> { typedef Else type; };
template <bool> struct Only {};
template <> struct Only<true> { typedef int type; };

// What lies under a type's qualifiers, pointers and dimensions.
template <class T> struct Peeled { typedef T type; };
template <class T> struct Under : Peeled<T> {};
template <class T> struct Under<const T> : Peeled<T> {};
template <class T> struct Under<volatile T> : Peeled<T> {};
template <class T> struct Under<const volatile T> : Peeled<T> {};
template <class T> struct Peeled<T*> : Under<T> {};
template <class T> struct Peeled<T* __restrict> : Under<T> {};
template <class T> struct Peeled<T&> : Under<T> {};
template <class T> struct Peeled<T& __restrict> : Under<T> {};
template <class T> struct Peeled<T&&> : Under<T> {};
template <class T> struct Peeled<T[]> : Under<T> {};
template <class T, decltype(sizeof(0)) count> struct Peeled<T[count]> : Under<T> {};
template <class T> using Core = typename Under<T>::type;

template <class T> struct Complex { static const bool value = false; };

// One of the classes that are not empty.
template <int index, class... T> struct Filled;
template <class T> struct Found { typedef T type; };
template <int index, class T, class... Rest> struct Filled<index, T, Rest...>
    : If<!__is_empty(T) && index == 0, Found<T>, Filled<index - !__is_empty(T), Rest...>>::type {};
DIALECT

// A number for a type, by which a later round can ask about its members.
constexpr DEVICE Number stir(Number x) { return (x ^ x >> 31) * 0x9e3779b97f4a7c15ull; }
constexpr DEVICE Number hash(const char* text, Number n) {
    return n == 1 ? Number(*text) : stir(stir(hash(text, n / 2)) + hash(text + n / 2, n - n / 2));
}
template <class T> constexpr DEVICE Number identity() { return hash(FUNCTION, sizeof(FUNCTION)); }

template <class T, bool = __is_enum(T)> struct Signed { static const bool value = false; };
template <class T> struct Signed<T, true> { static const bool value = (__underlying_type(T))-1 < 0; };
template <> struct Signed<char> { static const bool value = char(-1) < 0; };

// The debug information ties each function to its `T`, and the PTX holds its `answer`.
template <class T> DEVICE const void* facts(T*) {
    static const Number answer[] = {alignof(T), Signed<T>::value, __is_trivially_constructible(T)};
    return answer;
}
// Unlike a constant, this is computed from the layout that the code is made with.
template <class T> DEVICE const void* stride(T*) { return (T*)FAR_ADDRESS + 1; }
// These give the same, if the code has a base or a member at the `offset` that nvcc says.
template <class T> DEVICE const void* stride(T*, void*) { return 0; }
template <int index, Number offset> struct BaseAt {};
template <Number question> struct MemberAt {};
template <class T, int index, Number offset, class B = typename Base<index, T>::type,
          typename Only<LISTS_BASES && sizeof(B)>::type = 0, class = decltype((B*)(T*)0)>
DEVICE const void* stride(T*, BaseAt<index, offset>*) {
    return &reinterpret_cast<const char&>((B&)*(T*)FAR_ADDRESS) - offset + sizeof(T);
}
template <class T> DEVICE const void* number(T*) {
    static const Number answer[] = {identity<T>()};
    return answer;
}
template <class T> constexpr DEVICE int ignore(const T&) { return 0; }
// Written in the list of template parameters itself, `T{}` is not always evaluated.
template <class T> constexpr DEVICE int evaluate() { return fatbin_ask::ignore(T{}); }
template <class T,
          typename Only<(sizeof(T) <= LARGEST_VALUE) && __is_literal_type(T)>::type = 0,
          typename Only<__is_constructible(T) && (ANY_DEFAULT || __is_trivially_constructible(T))>::type = 0,
          class = decltype(T{}), int = evaluate<T>()>
DEVICE const void* value(T*, int) {
    static constexpr T answer{};
    return &answer;
}
template <class T> DEVICE void value(T*, long) {}

template <class T>
using IfNamed = typename Only<__is_class(T) || __is_union(T) || __is_enum(T) || Complex<T>::value>::type;
// Its size makes the compiler instantiate a template.
template <class T> using IfDefined = typename Only<sizeof(T) != 0>::type;
template <class T, IfNamed<T> = 0, IfDefined<T> = 0> DEVICE void ask(int) {
    fatbin_ask::facts((T*)0);
    fatbin_ask::stride((T*)0);
    fatbin_ask::value((T*)0, 0);
}
template <class T> DEVICE void ask(long) {}

// For `replies.rs`.
template <class T> struct Here {};
DEVICE char fatbin_seen(const void*);
template <class T> DEVICE void keep(const T*) {}
// The PTX holds a struct as its bytes.
template <class T> struct Boxed { T value; };
template <class T, bool = __is_enum(T)> struct Underlying { typedef T type; };
template <class T> struct Underlying<T, true> { typedef __underlying_type(T) type; };
template <class T> struct Unqualified : Underlying<T> {};
template <class T> struct Unqualified<const T> : Underlying<T> {};
template <class T> using AsNumber = typename Unqualified<T>::type;

template <Number identity, class T> struct Inside { static DEVICE void go() {} };
INSIDES

template <Number position, class T, IfNamed<T> = 0> DEVICE void variable(int) {
    Inside<position, T>::go();
}
template <Number position, class T> DEVICE void variable(long) {}

template <class T, IfNamed<T> = 0> DEVICE int parameter(int) {
    ask<typename If<INSTANTIATES, T, int>::type>(0);
    fatbin_ask::number((T*)0);
    Inside<identity<T>(), T>::go();
    return 0;
}
template <class T> DEVICE int parameter(long) { return 0; }
template <class... T, class... Used> DEVICE void parameters(void (*)(T...), Used&...) {
    int each[] = {0, parameter<Core<T>>(0)...};
}
}
#pragma nv_diagnostic pop
