cmake_minimum_required(VERSION 3.20)
project(brisklearn LANGUAGES CXX)

option(BRISKLEARN_WERROR "Treat compiler warnings as errors" OFF)
option(BRISKLEARN_EMULATE_AVX512
       "Build the AVX-512 tile shapes with AVX2 instructions, to test them on any x86 CPU" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move wide instructions into code that every CPU runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
include_directories(cpp)
# A multiply and an add are fused only where the source says so: exact distances depend on it.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
if(BRISKLEARN_WERROR)
  add_compile_options(-Werror)
endif()

add_library(algorithms STATIC
  cpp/loss/links.cpp
  cpp/loss/losses.cpp
  cpp/runtime/buffer.cpp
  cpp/runtime/crew.cpp
  cpp/runtime/forecast.cpp
  cpp/runtime/job.cpp
  cpp/runtime/sparse.cpp
  cpp/simd/dispatch.cpp
)
target_link_libraries(algorithms PUBLIC OpenMP::OpenMP_CXX Threads::Threads)
# GCC turns a choice between two floats into vector code only if comparing them may not trap.
set_source_files_properties(cpp/table/scaling.cpp cpp/table/steps.cpp cpp/table/summary.cpp
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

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
  target_sources(algorithms PRIVATE $<TARGET_OBJECTS:kernels_${level}>)
endfunction()

add_kernels(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 32 -mavx2 -mfma)
  if(BRISKLEARN_EMULATE_AVX512)
    add_kernels(avx512 64 -mavx2 -mfma -Wno-psabi)
    target_compile_definitions(algorithms PRIVATE BRISK_EMULATE_AVX512)
  else()
    set(avx512_flags -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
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

function(add_bindings)
  foreach(name ${ARGN})
    target_sources(_core PRIVATE ${PROJECT_SOURCE_DIR}/cpp/bindings/register_${name}.cpp)
  endforeach()
endfunction()

# Each engine lists its own sources and bindings.
foreach(engine
    density density/linkage density/mixture distance distance/donors linear linear/bayes linear/l1
    linear/sgd manifold network svm svm/linear table text tree tree/boosting tree/gradient
    tree/isolation tree/shap)
  add_subdirectory(cpp/${engine})
endforeach()
