# What differs between compilers and targets: bestlin_flags(), bestlin_x86_flags() and bestlin_warnings.
include(CheckCXXCompilerFlag)
include(CheckCXXSymbolExists)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR
    "bestlin's kernels use vector extensions that Microsoft's compiler lacks. Use clang-cl: add \"C++ Clang "
    "tools for Windows\" in the Visual Studio Installer, then pass -TClangCL to cmake in a new build folder, or "
    "-Ccmake.args=-TClangCL to pip. With Ninja, set CXX=clang-cl instead. MinGW-w64's GCC also works.")
endif()

# Sets `out` to GCC's flags as this compiler takes them. From here on, MSVC means clang-cl.
function(bestlin_flags out)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  set(${out} ${ARGN} PARENT_SCOPE)
endfunction()

bestlin_flags(bestlin_warnings -Wall -Wextra)
if(WIN32)
  add_compile_definitions(NOMINMAX _CRT_SECURE_NO_WARNINGS)
endif()

# CMAKE_SYSTEM_PROCESSOR may name the host, and a universal binary has two targets.
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  string(REGEX MATCH "x86_64" BESTLIN_X86_64 "${CMAKE_OSX_ARCHITECTURES}")
else()
  check_cxx_symbol_exists(__x86_64__ "" BESTLIN_X86_64)
endif()

if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Eigen's templates overflow an object file's table of sections and, if joined and not inlined, of names.
  add_compile_options(-Wa,-mbig-obj)
  if(NOT CMAKE_BUILD_TYPE MATCHES "Rel")
    set(CMAKE_UNITY_BUILD OFF)
  endif()
  # On Windows, GCC spills wide vectors with aligned moves to a stack that it has not aligned.
  set(bestlin_unaligned_moves -Wa,-muse-unaligned-vector-move)
  check_cxx_compiler_flag(${bestlin_unaligned_moves} BESTLIN_HAS_UNALIGNED_MOVES)
  if(NOT BESTLIN_HAS_UNALIGNED_MOVES)
    message(FATAL_ERROR "With this assembler, GCC's AVX code would crash. Use binutils 2.38 or newer, or Clang.")
  endif()
endif()

# Gives a source file wider instructions, only where it is compiled for x86-64.
function(bestlin_x86_flags source)
  if(NOT BESTLIN_X86_64)
    return()
  endif()
  bestlin_flags(flags ${ARGN} ${bestlin_unaligned_moves})
  if(APPLE AND CMAKE_OSX_ARCHITECTURES MATCHES ";")
    list(TRANSFORM flags PREPEND "-Xarch_x86_64;")
  endif()
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS ${flags})
endfunction()
