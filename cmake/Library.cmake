# The shared library, bestlin::bestlin, and its installed CMake package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(bestlin SHARED)
add_library(bestlin::bestlin ALIAS bestlin)
target_link_libraries(bestlin PRIVATE "$<BUILD_INTERFACE:bestlin_objects>")
target_compile_features(bestlin PUBLIC cxx_std_17)
target_include_directories(bestlin PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>"
                                          "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
if(BESTLIN_SANITIZE)
  # The sanitizers' run-time libraries must be loaded first, so the program has to link them itself.
  target_link_options(bestlin INTERFACE -fsanitize=address,undefined)
endif()
set_target_properties(bestlin PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/bestlin")
install(TARGETS bestlin EXPORT bestlin)
install(DIRECTORY cpp/include/bestlin TYPE INCLUDE)
install(FILES NOTICE.md TYPE DOC)
install(EXPORT bestlin NAMESPACE bestlin:: FILE bestlinConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/bestlinConfigVersion.cmake" COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/bestlinConfigVersion.cmake" DESTINATION "${package_dir}")
