# Sets BESTLIN_JSON_INCLUDE_DIR to a folder with nlohmann/json.hpp, which StoredModel reads its text with. Like Eigen,
# it is compiled in and private. It may be installed, or come from PyPI's nlohmann-json, or else be downloaded.
find_package(Python QUIET COMPONENTS Interpreter)
if(Python_Interpreter_FOUND)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "from importlib.util import find_spec; print(*find_spec('nlohmann_json').submodule_search_locations)"
    OUTPUT_VARIABLE json_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_path(BESTLIN_JSON_INCLUDE_DIR nlohmann/json.hpp HINTS "${json_package}/include" "${PROJECT_BINARY_DIR}/json"
          NO_CMAKE_FIND_ROOT_PATH)
if(BESTLIN_JSON_INCLUDE_DIR)
  return()
endif()

set(BESTLIN_JSON_URL https://github.com/nlohmann/json/releases/download/v3.12.0/json.hpp
    CACHE STRING "Where to download json.hpp 3.12.0, if it is not installed")
set(json_header "${PROJECT_BINARY_DIR}/json/nlohmann/json.hpp")
file(DOWNLOAD "${BESTLIN_JSON_URL}" "${json_header}" STATUS json_status TIMEOUT 60)
if(EXISTS "${json_header}")
  file(SHA256 "${json_header}" json_hash)
endif()
if(json_hash STREQUAL aaf127c04cb31c406e5b04a63f1ae89369fccde6d8fa7cdda1ed4f32dfc5de63)
  set(BESTLIN_JSON_INCLUDE_DIR "${PROJECT_BINARY_DIR}/json")
else()
  # The rest of the library does not need it, so a build without a network goes on.
  file(REMOVE "${json_header}")
  message(WARNING "bestlin: nlohmann/json was not found, and its download failed or had another checksum "
                  "(${json_status}). The library will lack StoredModel. To have it, install nlohmann/json, "
                  "for instance with `pip install nlohmann-json`, and configure again.")
endif()
