# The compiled core, which the shared library, the extension, the tests and the benchmarks each link in.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
set(kernels src/kernels/baseline.cpp src/kernels/avx2.cpp src/kernels/avx512.cpp src/kernels/avx512_vnni.cpp)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(FILTER sources EXCLUDE REGEX "kernels/avx[^/]+\\.cpp$")
endif()
add_library(bestlin_objects OBJECT ${sources})
target_include_directories(bestlin_objects PUBLIC include src)
# A parent project's -ffast-math would let the compiler drop every check for NaN, and reorder careful sums.
target_compile_options(bestlin_objects PUBLIC -fno-fast-math PRIVATE -Wall -Wextra)

# Only these files get wider instructions. They include neither Eigen nor the standard containers.
set_property(SOURCE ${kernels} PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
set_property(SOURCE src/kernels/avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
set_property(SOURCE src/kernels/avx512.cpp src/kernels/avx512_vnni.cpp APPEND PROPERTY COMPILE_OPTIONS
  -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
set_property(SOURCE src/kernels/avx512_vnni.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx512vnni)

# With CMAKE_UNITY_BUILD, each group parses and instantiates Eigen once. Files in no group are compiled alone:
# the kernels for their flags, and the two longest so that they run beside the rest.
set_target_properties(bestlin_objects PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}/src" "${source}")
  if(name MATCHES "^(solver/newton|loss)/")
    set_property(SOURCE "${source}" PROPERTY UNITY_GROUP newton)
  elseif(name MATCHES "^solver/")
    set_property(SOURCE "${source}" PROPERTY UNITY_GROUP solver)
  elseif(NOT name MATCHES "^(kernels/|linalg/svd|design/sparse)")
    set_property(SOURCE "${source}" PROPERTY UNITY_GROUP rest)
  endif()
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(bestlin_objects PUBLIC bestlin_eigen Threads::Threads)
if(BESTLIN_PYTHON)
  target_compile_definitions(bestlin_objects PUBLIC BESTLIN_EMBEDDED)
endif()
if(BESTLIN_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(BESTLIN_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(bestlin_objects PUBLIC OpenMP::OpenMP_CXX)
else()
  message(STATUS "bestlin: building without OpenMP, so it will run on one thread")
  target_compile_options(bestlin_objects PRIVATE -Wno-unknown-pragmas)
endif()
