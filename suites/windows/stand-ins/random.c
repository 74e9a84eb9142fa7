/* bcryptprimitives.dll, which Rust needs and Wine 8 lacks. */
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(void *bytes, SIZE_T count) {
    return RtlGenRandom(bytes, count);
}
