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
include_directories(cpp)
# A multiply and an add are fused only where the source says so: exact distances depend on it.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
if(BRISKLEARN_WERROR)
  add_compile_options(-Werror)
endif()

add_library(algorithms STATIC
  cpp/distance/box_tree.cpp
  cpp/distance/cells.cpp
  cpp/distance/cluster_distances.cpp
  cpp/distance/direct_search.cpp
  cpp/distance/exact.cpp
  cpp/distance/grid.cpp
  cpp/distance/grid_search.cpp
  cpp/distance/kd_tree.cpp
  cpp/distance/kmeans/assignment.cpp
  cpp/distance/kmeans/bounds.cpp
  cpp/distance/kmeans/centre_search.cpp
  cpp/distance/kmeans/cluster_means.cpp
  cpp/distance/kmeans/gridded.cpp
  cpp/distance/kmeans/kmeans.cpp
  cpp/distance/kmeans/lloyd.cpp
  cpp/distance/kmeans/seeding.cpp
  cpp/distance/neighbor_index.cpp
  cpp/distance/projection.cpp
  cpp/distance/search_plan.cpp
  cpp/distance/searcher.cpp
  cpp/linear/design.cpp
  cpp/linear/gram.cpp
  cpp/linear/lbfgs.cpp
  cpp/linear/least_squares.cpp
  cpp/linear/logistic.cpp
  cpp/linear/logistic_fit.cpp
  cpp/linear/sparse.cpp
  cpp/loss/links.cpp
  cpp/loss/losses.cpp
  cpp/network/layers.cpp
  cpp/network/outputs.cpp
  cpp/network/passes.cpp
  cpp/network/perceptron.cpp
  cpp/network/sparse_inputs.cpp
  cpp/network/trainer.cpp
  cpp/runtime/buffer.cpp
  cpp/runtime/job.cpp
  cpp/simd/dispatch.cpp
  cpp/table/numbering.cpp
  cpp/table/scaling.cpp
  cpp/tree/boosting/bins.cpp
  cpp/tree/boosting/booster.cpp
  cpp/tree/boosting/histogram.cpp
  cpp/tree/boosting/leafwise.cpp
  cpp/tree/boosting/objective.cpp
  cpp/tree/boosting/partition.cpp
  cpp/tree/boosting/sklearn/binning.cpp
  cpp/tree/boosting/sklearn/derivatives.cpp
  cpp/tree/boosting/sklearn/grower.cpp
  cpp/tree/boosting/sklearn/histogram.cpp
  cpp/tree/boosting/sklearn/split.cpp
  cpp/tree/boosting/sklearn/walker.cpp
  cpp/tree/boosting/split.cpp
  cpp/tree/class_criteria.cpp
  cpp/tree/columns.cpp
  cpp/tree/forest.cpp
  cpp/tree/grower.cpp
  cpp/tree/oblique.cpp
  cpp/tree/planes.cpp
  cpp/tree/prediction/flat_trees.cpp
  cpp/tree/prediction/leaf_values.cpp
  cpp/tree/predictor.cpp
  cpp/tree/pruning.cpp
  cpp/tree/scikit/column_search.cpp
  cpp/tree/scikit/forest.cpp
  cpp/tree/scikit/grower.cpp
  cpp/tree/scikit/row_search.cpp
  cpp/tree/scikit/survey.cpp
  cpp/tree/scikit/table.cpp
  cpp/tree/scikit/walker.cpp
  cpp/tree/sorting.cpp
  cpp/tree/splitter.cpp
  cpp/tree/squared_error.cpp
  cpp/tree/tree.cpp
)
target_link_libraries(algorithms PUBLIC OpenMP::OpenMP_CXX)
# GCC turns a choice between two floats into vector code only if comparing them may not trap.
set_source_files_properties(cpp/table/scaling.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

# One source, compiled once per instruction set into a namespace of that name.
function(add_kernels level vector_bytes)
  add_library(kernels_${level} OBJECT cpp/simd/kernels.cpp)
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
pybind11_add_module(_core
  cpp/bindings/module.cpp
  cpp/bindings/register_boosting.cpp
  cpp/bindings/register_boosting_sklearn.cpp
  cpp/bindings/register_distance.cpp
  cpp/bindings/register_kmeans.cpp
  cpp/bindings/register_linear.cpp
  cpp/bindings/register_network.cpp
  cpp/bindings/register_oblique.cpp
  cpp/bindings/register_runtime.cpp
  cpp/bindings/register_scikit_trees.cpp
  cpp/bindings/register_table.cpp
  cpp/bindings/register_tree.cpp
)
target_link_libraries(_core PRIVATE algorithms)
# The bindings only pass arguments on, and optimising them fully doubles the build time.
target_compile_options(_core PRIVATE -O1)
install(TARGETS _core LIBRARY DESTINATION brisklearn)
