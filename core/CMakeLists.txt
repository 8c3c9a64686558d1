# From the bottom up. A layer's include path has links to itself and to those before it, and to nothing else. So an
# include that points up fails to build.
set(layers base host target dtype tensor scan compute format io syntax adapters cpython files abi operations verify
           libraries trace operand checkpoint session probes hunt pane api viewer commands)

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
  # A folder is one unit. Highway includes a kernel's file once for each CPU, so those stay apart.
  set_target_properties(core_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    if(NOT folder STREQUAL "kernels")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
    endif()
  endforeach()
  # The fuzzers steer by the code that reads their input. Counting in the loops over elements would only slow them.
  if(TENSORLOUPE_SANITIZE AND name MATCHES "^(base|host|dtype|scan|compute|format|abi|verify|probes|hunt|pane|viewer)$")
    target_compile_options(core_${name} PRIVATE -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp,indirect-calls,stack-depth)
  endif()
  if(name STREQUAL "base")
    target_precompile_headers(core_base PRIVATE "${PROJECT_SOURCE_DIR}/core/precompiled.h")
  else()
    target_precompile_headers(core_${name} REUSE_FROM core_base)
  endif()
endfunction()

file(GLOB page CONFIGURE_DEPENDS viewer/page/*)
set(page_source "${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp")
add_custom_command(OUTPUT "${page_source}" DEPENDS ${page} viewer/embed.cmake VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${page_source}" -P "${CMAKE_CURRENT_SOURCE_DIR}/viewer/embed.cmake")
foreach(layer IN LISTS layers)
  if(layer STREQUAL "libraries")
    set(sources)
    add_subdirectory(libraries)
  else()
    own_sources(sources ${layer}/*.cpp)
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

file(GLOB kernels scan/kernels/*.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Plain NEON, which every such CPU has. The kernels keep vectors in structs, which SVE does not allow.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_DEFINITIONS "HWY_COMPILE_ONLY_STATIC;HWY_DISABLED_TARGETS=(HWY_NEON-1)")
endif()

# The sanitized tests spend most of their time in these few files. For the rest, optimising costs more than it saves.
if(TENSORLOUPE_SANITIZE)
  set_source_files_properties(adapters/registry.cpp adapters/kit/type_name.cpp base/text.cpp commands/arguments.cpp
                              dtype/dtype.cpp host/memory.cpp syntax/lexer.cpp scan/engine/gather.cpp target/value.cpp
                              tensor/axes.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
  # Otherwise clang misaligns the stack on which it passes AVX-512 vectors.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-mllvm;-asan-stack-dynamic-alloca=0")
endif()

if(NOT TENSORLOUPE_SANITIZE)
  add_subdirectory(cli)
  add_subdirectory(python)
  if(NOT TENSORLOUPE_PORTABLE AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    add_subdirectory(agent)
  endif()
endif()
