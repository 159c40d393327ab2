# Defines bestlin_eigen. Eigen is compiled in and private: it appears in no installed header or target.
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m cmeel cmake OUTPUT_VARIABLE cmeel_prefix
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(Eigen3 REQUIRED NO_MODULE PATHS "${cmeel_prefix}" NO_DEFAULT_PATH)
  bestlin_keep_headers(Eigen3::Eigen)
else()
  find_package(Eigen3 QUIET NO_MODULE)
endif()

add_library(bestlin_eigen INTERFACE)
if(Eigen3_FOUND AND Eigen3_VERSION VERSION_GREATER_EQUAL 3.4)
  target_link_libraries(bestlin_eigen INTERFACE Eigen3::Eigen)
else()
  include(FetchContent)
  # Only the headers are wanted, so SOURCE_SUBDIR names a folder with no CMakeLists.txt.
  FetchContent_Declare(
    eigen
    URL https://gitlab.com/libeigen/eigen/-/archive/3.4.1/eigen-3.4.1.tar.gz
    URL_HASH SHA256=b93c667d1b69265cdb4d9f30ec21f8facbbe8b307cf34c0b9942834c6d4fdbe2
    SOURCE_SUBDIR Eigen/src)
  FetchContent_MakeAvailable(eigen)
  target_include_directories(bestlin_eigen SYSTEM INTERFACE "${eigen_SOURCE_DIR}")
endif()
# Eigen must start no threads of its own, and its renamed namespace cannot clash with the user's.
target_compile_definitions(bestlin_eigen INTERFACE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY Eigen=BestlinEigen)
# Its index must be the very type of ours. On macOS, int64_t is long long and ptrdiff_t is long.
target_compile_definitions(bestlin_eigen INTERFACE EIGEN_DEFAULT_DENSE_INDEX_TYPE=__INT64_TYPE__)
