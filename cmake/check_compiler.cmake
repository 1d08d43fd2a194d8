# Stops on a compiler that could not build the kernels, or would build them wrongly.
set(oldest_GNU 12)  # for __builtin_shufflevector
set(oldest_Clang 16)  # for C++20's ranges and lambdas
set(oldest_AppleClang 15)
set(oldest ${oldest_${CMAKE_CXX_COMPILER_ID}})
set(found "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} (${CMAKE_CXX_COMPILER})")

if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "brisklearn needs a 64-bit Python and compiler, but found ${found}, 32-bit.")
elseif(WIN32 AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND MINGW))
  # MSVC lacks vector extensions. clang-cl ignores -ffp-contract=off, and links no 128-bit
  # arithmetic. MinGW's GCC misaligns AVX vectors on the stack.
  message(FATAL_ERROR "On Windows brisklearn needs a MinGW Clang 16 or later, but found ${found}. "
                      "Unset CXX, and pip fetches one by itself.")
elseif(NOT oldest OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR "brisklearn needs GCC 12, Clang 16 or Xcode 15, or a later one, but found "
                      "${found}. Install one and name it in CXX, as in `CXX=g++-12 pip install .`")
endif()
