cmake_minimum_required(VERSION 3.20)
if(CMAKE_HOST_WIN32 AND NOT DEFINED ENV{CXX} AND NOT DEFINED CMAKE_CXX_COMPILER)
  set(BRISKLEARN_ZIG_TARGET x86_64-windows-gnu CACHE STRING "Build with Zig's Clang, for this")
endif()
if(BRISKLEARN_ZIG_TARGET)
  include(cmake/zig.cmake)
endif()

project(brisklearn LANGUAGES CXX)
include(cmake/check_compiler.cmake)

option(BRISKLEARN_WERROR "Treat compiler warnings as errors" OFF)
# EMULATE builds their tile shapes with AVX2 instructions, to test those on any x86 CPU.
set(BRISKLEARN_AVX512 ON CACHE STRING "Build the AVX-512 kernels: ON, OFF or EMULATE")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move wide instructions into code that every CPU runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Threads REQUIRED)
include_directories(cpp)
# A multiply and an add are fused only where the source says so: exact distances depend on it.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
# OpenMP's vector loops need no runtime. The threads are our own.
add_compile_options(-fopenmp-simd)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Conditions are joined by & and | on purpose, where a branch would be hard to guess.
  add_compile_options(-Wno-bitwise-instead-of-logical)
endif()
if(BRISKLEARN_WERROR)
  # A helper thread has 512 KB of stack on macOS.
  add_compile_options(-Werror -Wframe-larger-than=131072)
endif()

add_library(algorithms OBJECT
  cpp/loss/links.cpp
  cpp/loss/losses.cpp
  cpp/runtime/buffer.cpp
  cpp/runtime/crew.cpp
  cpp/runtime/forecast.cpp
  cpp/runtime/job.cpp
  cpp/runtime/sparse.cpp
  cpp/runtime/system.cpp
  cpp/simd/dispatch.cpp
)
target_link_libraries(algorithms PUBLIC Threads::Threads $<$<PLATFORM_ID:Windows>:ntdll>)
# Parsing these takes longer than compiling most sources does.
target_precompile_headers(algorithms PRIVATE
  <algorithm> <array> <atomic> <bit> <chrono> <cmath> <functional> <memory> <mutex> <numeric>
  <optional> <span> <stdexcept> <string> <thread> <vector>)
# GCC turns a choice between two floats into vector code only if comparing them may not trap.
set_source_files_properties(cpp/table/scaling.cpp cpp/table/steps.cpp cpp/table/summary.cpp
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math SKIP_PRECOMPILE_HEADERS ON)

# One source, compiled once per instruction set into a namespace of that name.
function(add_kernels level vector_bytes)
  add_library(kernels_${level} OBJECT
    cpp/simd/kernels.cpp
    cpp/simd/bayes_kernels.cpp
    cpp/simd/density_kernels.cpp
    cpp/simd/donors_kernels.cpp
    cpp/simd/kmeans_kernels.cpp
    cpp/simd/lane_kernels.cpp
    cpp/simd/linear_kernels.cpp
    cpp/simd/linkage_kernels.cpp
    cpp/simd/manifold_kernels.cpp
    cpp/simd/margins_kernels.cpp
    cpp/simd/mixture_kernels.cpp
    cpp/simd/network_kernels.cpp
    cpp/simd/pair_kernels.cpp
    cpp/simd/sgd_kernels.cpp
    cpp/simd/shap_kernels.cpp
    cpp/simd/svm_kernels.cpp
  )
  target_compile_definitions(kernels_${level} PRIVATE
    BRISK_LEVEL=${level} BRISK_LEVEL_NAME="${level}" BRISK_VECTOR_BYTES=${vector_bytes})
  target_compile_options(kernels_${level} PRIVATE -fno-exceptions ${ARGN})
  target_sources(algorithms INTERFACE $<TARGET_OBJECTS:kernels_${level}>)
endfunction()

add_kernels(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 32 -mavx2 -mfma)
  set_source_files_properties(cpp/simd/dispatch.cpp PROPERTIES
    COMPILE_DEFINITIONS BRISK_AVX512_${BRISKLEARN_AVX512} SKIP_PRECOMPILE_HEADERS ON)
  if(BRISKLEARN_AVX512 STREQUAL EMULATE)
    add_kernels(avx512 64 -mavx2 -mfma -Wno-psabi)
  elseif(BRISKLEARN_AVX512 STREQUAL ON)
    set(avx512_flags -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    if(BRISKLEARN_ZIG_TARGET)
      list(APPEND avx512_flags -mevex512)  # Zig turns off whatever is not named.
    endif()
    add_kernels(avx512 64 ${avx512_flags})
    add_kernels(avx512_vnni 64 ${avx512_flags} -mavx512vnni)
  endif()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_core cpp/bindings/module.cpp cpp/bindings/register_runtime.cpp)
target_link_libraries(_core PRIVATE algorithms)
# The bindings only pass arguments on, and optimising them fully doubles the build time.
target_compile_options(_core PRIVATE -O1)
install(TARGETS _core LIBRARY DESTINATION brisklearn)

# pybind11 adds seconds to each unit, so the bindings that name the same UNIT compile as one. They
# share their private names.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
function(add_bindings)
  cmake_parse_arguments(given "" UNIT "" ${ARGN})
  foreach(name ${given_UNPARSED_ARGUMENTS})
    set(source ${PROJECT_SOURCE_DIR}/cpp/bindings/register_${name}.cpp)
    target_sources(_core PRIVATE ${source})
    if(given_UNIT)
      set_source_files_properties(${source} TARGET_DIRECTORY _core
        PROPERTIES UNITY_GROUP ${given_UNIT})
    endif()
  endforeach()
endfunction()

# Each engine lists its own sources and bindings.
foreach(engine
    density density/linkage density/mixture distance distance/donors linear linear/bayes linear/l1
    linear/sgd manifold network svm svm/linear table text tree tree/boosting tree/gradient
    tree/isolation tree/shap)
  add_subdirectory(cpp/${engine})
endforeach()
