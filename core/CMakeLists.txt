find_package(fmt 8 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip>=1.5)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT TENSORLOUPE_PORTABLE)
  set(system linux)
else()
  set(system portable)
endif()
file(GLOB sources CONFIGURE_DEPENDS */*.cpp host/${system}/*.cpp)
add_library(tensorloupe_core STATIC ${sources})
target_include_directories(tensorloupe_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(tensorloupe_core SYSTEM PRIVATE "${TOML_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(tensorloupe_core PRIVATE fmt::fmt hwy::hwy nlohmann_json::nlohmann_json PkgConfig::zip
                      PNG::PNG Threads::Threads)

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  target_compile_options(tensorloupe_core PRIVATE -fpch-instantiate-templates)
endif()
target_precompile_headers(tensorloupe_core PRIVATE precompiled.h)

# The sanitized tests spend most of their time in these few files. For the rest, optimising costs more than it saves.
if(TENSORLOUPE_SANITIZE)
  set_source_files_properties(adapters/registry.cpp adapters/type_name.cpp commands/arguments.cpp commands/syntax.cpp
                              dtype/dtype.cpp host/memory.cpp host/text.cpp host/value.cpp scan/gather.cpp tensor/axes.cpp
                              PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_scripts(python tensorloupe/__init__.py tensorloupe/py.typed)
