foreach(name kernels projections solve)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bestlin_objects bestlin_internals)
endforeach()

# The plain read is the bar to beat, so it gets all that this CPU has. It is free of Eigen.
target_sources(bench_kernels PRIVATE read.cpp)
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native BESTLIN_HAS_NATIVE)
if(BESTLIN_HAS_NATIVE)
  set_property(SOURCE read.cpp PROPERTY COMPILE_OPTIONS -march=native)
endif()
