# How the libraries that others load are linked. Each exports its entry points and nothing else.
#
# With the system's dependencies, each has the core to itself: the agent must not load what the viewer needs, since
# OpenSSL would take a thread-local key of the program's. A static build has one library. The usual names are then empty
# libraries that need it, as dlsym looks there too and a wheel has no links.
if(TENSORLOUPE_STATIC AND NOT APPLE)
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--as-needed)
endif()

function(link_core target)
  target_link_libraries(${target} PRIVATE tensorloupe_core)
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-undefined,dynamic_lookup")
  else()
    target_link_options(${target} PRIVATE "-Wl,--version-script=${PROJECT_SOURCE_DIR}/core/exports.map")
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${PROJECT_SOURCE_DIR}/core/exports.map")
  endif()
endfunction()

if(TENSORLOUPE_STATIC AND NOT TENSORLOUPE_PORTABLE)
  set(empty_source "${PROJECT_BINARY_DIR}/empty.cpp")
  file(CONFIGURE OUTPUT "${empty_source}" CONTENT "")
  add_library(tensorloupe_whole SHARED "${empty_source}")
  set_target_properties(tensorloupe_whole PROPERTIES OUTPUT_NAME tensorloupe)
  target_link_options(tensorloupe_whole PRIVATE LINKER:-z,defs)
  link_core(tensorloupe_whole)
  install(TARGETS tensorloupe_whole DESTINATION "${extension_folder}")
endif()

# Gives `target` the code of `part`, which is an object library. `folder` leads from there to the extension's.
function(link_part target part folder)
  if(NOT TARGET tensorloupe_whole)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
    target_link_libraries(${target} PRIVATE tensorloupe_core)
    return()
  endif()
  target_link_libraries(${target} PRIVATE -Wl,--no-as-needed tensorloupe_whole -Wl,--as-needed)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN${folder}")
  # Only LLDB has LLDB's functions, so the references to those are made weak.
  add_library(${part}_archive STATIC $<TARGET_OBJECTS:${part}>)
  add_custom_command(TARGET ${part}_archive POST_BUILD VERBATIM COMMAND "${CMAKE_OBJCOPY}" --wildcard
                     --weaken-symbol=_ZN4lldb* --weaken-symbol=_ZNK4lldb* $<TARGET_FILE:${part}_archive>)
  get_target_property(later tensorloupe_whole LINK_LIBRARIES)
  set_target_properties(tensorloupe_whole PROPERTIES LINK_LIBRARIES
                        "-Wl,--whole-archive;${part}_archive;-Wl,--no-whole-archive;${later}")
endfunction()

# add_front_end(NAME PART [LINK OPTION...])
function(add_front_end name part)
  add_library(${name} MODULE ${empty_source})
  link_part(${name} ${part} "")
  if(TARGET tensorloupe_whole)
    target_link_options(tensorloupe_whole PRIVATE ${ARGN})
  else()
    target_link_options(${name} PRIVATE ${ARGN})
    link_core(${name})
  endif()
  install(TARGETS ${name} DESTINATION "${extension_folder}")
endfunction()
