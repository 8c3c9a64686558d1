find_package(fmt 8 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zydis 4 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip>=1.5)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib>=0.11)
pkg_check_modules(elf REQUIRED IMPORTED_TARGET GLOBAL libelf libdw)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(UTF8_INCLUDE_DIR utf8cpp/utf8.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(tensorloupe_dependencies INTERFACE)
target_include_directories(tensorloupe_dependencies SYSTEM INTERFACE "${PROTOZERO_INCLUDE_DIR}" "${TOML_INCLUDE_DIR}"
                           "${UTF8_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}" "${EIGEN_INCLUDE_DIR}")
target_link_libraries(tensorloupe_dependencies INTERFACE fmt::fmt hwy::hwy nlohmann_json::nlohmann_json PkgConfig::elf
                      PkgConfig::deflate PkgConfig::httplib PkgConfig::zip PNG::PNG Threads::Threads ZLIB::ZLIB
                      Zydis::Zydis)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  target_compile_options(tensorloupe_dependencies INTERFACE -fpch-instantiate-templates)
endif()

# From the bottom up. A layer's include path has links to itself and to those before it, and to nothing else. So an
# include that points up fails to build.
set(layers base host target dtype tensor scan compute format io syntax adapters cpython files abi operations libraries
           trace operand checkpoint session probes hunt pane api viewer commands)

function(add_layer name)
  add_library(core_${name} OBJECT ${ARGN})
  target_link_libraries(core_${name} PRIVATE tensorloupe_dependencies)
  set(visible "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${visible}/core")
  foreach(layer IN LISTS layers)
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/core/${layer}" "${visible}/core/${layer}" SYMBOLIC)
    if(layer STREQUAL name)
      break()
    endif()
  endforeach()
  target_include_directories(core_${name} PRIVATE "${visible}")
  # Compiling the same templates in every file would be most of the build's time, so a folder is one unit. Highway
  # includes a kernel's file once for each CPU, so those stay apart.
  set_target_properties(core_${name} PROPERTIES UNITY_BUILD ${TENSORLOUPE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    if(NOT folder STREQUAL "kernels")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
    endif()
  endforeach()
  if(name STREQUAL "base")
    target_precompile_headers(core_base PRIVATE "${PROJECT_SOURCE_DIR}/core/precompiled.h")
  elseif(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(core_${name} REUSE_FROM core_base)
  endif()
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT TENSORLOUPE_PORTABLE)
  set(other_system portable)
else()
  set(other_system linux)
endif()
file(GLOB page CONFIGURE_DEPENDS viewer/page/*)
set(page_source "${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp")
add_custom_command(OUTPUT "${page_source}" DEPENDS ${page} viewer/embed.cmake VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${page_source}" -P "${CMAKE_CURRENT_SOURCE_DIR}/viewer/embed.cmake")
foreach(layer IN LISTS layers)
  if(layer STREQUAL "libraries")
    set(sources)
    add_subdirectory(libraries)
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${layer}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "^target/${other_system}/")
    if(layer STREQUAL "viewer")
      list(APPEND sources "${page_source}")
    endif()
    add_layer(${layer} ${sources})
  endif()
  list(APPEND objects $<TARGET_OBJECTS:core_${layer}>)
endforeach()

add_library(tensorloupe_core STATIC ${objects})
target_include_directories(tensorloupe_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(tensorloupe_core PRIVATE tensorloupe_dependencies)

# The sanitized tests spend most of their time in these few files. For the rest, optimising costs more than it saves.
if(TENSORLOUPE_SANITIZE)
  set_source_files_properties(adapters/registry.cpp adapters/kit/type_name.cpp base/text.cpp commands/arguments.cpp
                              dtype/dtype.cpp host/memory.cpp syntax/syntax.cpp scan/engine/gather.cpp target/value.cpp
                              tensor/axes.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
  # Otherwise clang misaligns the stack on which it passes AVX-512 vectors.
  file(GLOB kernels scan/kernels/*.cpp)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-mllvm;-asan-stack-dynamic-alloca=0")
endif()

if(NOT TENSORLOUPE_SANITIZE)
  add_subdirectory(cli)
  add_subdirectory(python)
endif()
