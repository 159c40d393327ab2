# A project of its own: configure it with -DCMAKE_PREFIX_PATH=<where bestlin is installed>.
cmake_minimum_required(VERSION 3.20)
project(bestlin_examples LANGUAGES CXX)
enable_testing()

find_package(bestlin REQUIRED)
add_executable(quick_start quick_start.cpp)
target_link_libraries(quick_start PRIVATE bestlin::bestlin)
add_test(NAME quick_start COMMAND quick_start)
if(WIN32)
  # Windows looks for the library beside the programs.
  add_custom_command(TARGET quick_start POST_BUILD COMMAND "${CMAKE_COMMAND}" -E copy_if_different
                     "$<TARGET_FILE:bestlin::bestlin>" "$<TARGET_FILE_DIR:quick_start>")
endif()

add_executable(custom_constraint custom_constraint.cpp)
target_link_libraries(custom_constraint PRIVATE bestlin::bestlin)
add_test(NAME custom_constraint COMMAND custom_constraint)

add_executable(choose_and_trust choose_and_trust.cpp)
target_link_libraries(choose_and_trust PRIVATE bestlin::bestlin)
add_test(NAME choose_and_trust COMMAND choose_and_trust "${CMAKE_CURRENT_SOURCE_DIR}/rents.json")

# Only this example needs Eigen; bestlin's users do not.
find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND)
  add_executable(own_eigen own_eigen.cpp)
  target_link_libraries(own_eigen PRIVATE bestlin::bestlin Eigen3::Eigen)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=native HAS_NATIVE)
  # MinGW's GCC does not align the stack for AVX.
  if(HAS_NATIVE AND NOT CMAKE_CROSSCOMPILING AND NOT MINGW)
    target_compile_options(own_eigen PRIVATE -march=native)
  endif()
  add_test(NAME own_eigen COMMAND own_eigen)
else()
  message(STATUS "Eigen was not found, so own_eigen is not built")
endif()
