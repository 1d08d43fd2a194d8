// The one function of Windows' bcryptprimitives.dll that Rust programs call, for .ci/windows.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* bytes, SIZE_T count) {
  return RtlGenRandom(bytes, (ULONG)count);
}
