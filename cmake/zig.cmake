# The Clang and libc++ of PyPI's ziglang, for the target in BRISKLEARN_ZIG_TARGET. This is how
# Windows builds without Visual Studio, and how Linux compiles for other systems.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import ziglang; print(ziglang.__path__[0], end='')"
  OUTPUT_VARIABLE zig_folder ERROR_QUIET)
find_program(BRISKLEARN_ZIG zig PATHS "${zig_folder}" NO_DEFAULT_PATH)
if(NOT BRISKLEARN_ZIG)
  message(FATAL_ERROR "This build needs the compiler from `pip install ziglang`, or CXX set to a "
                      "MinGW Clang 16 or later, such as llvm-mingw's.")
endif()
# Without a target Zig builds for this very CPU, and without -g0 it adds debug information.
set(CMAKE_CXX_COMPILER "${BRISKLEARN_ZIG}" c++ -target ${BRISKLEARN_ZIG_TARGET} -g0)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
