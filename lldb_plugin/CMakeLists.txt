file(GLOB llvm_include_dirs /usr/lib/llvm-*/include)
find_path(LLDB_INCLUDE_DIR lldb/API/LLDB.h HINTS ${llvm_include_dirs})
if(NOT LLDB_INCLUDE_DIR)
  message(WARNING "LLDB's headers were not found, so its plugin is left out. Set LLDB_INCLUDE_DIR to add it.")
  return()
endif()

# Not linked to liblldb: the plugin takes those symbols from whichever LLDB loads it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lldb_part OBJECT ${sources})
target_include_directories(lldb_part SYSTEM PRIVATE "${LLDB_INCLUDE_DIR}")
target_link_libraries(lldb_part PRIVATE tensorloupe_core tensorloupe_dependencies)
add_front_end(tensorloupe-lldb lldb_part)

add_scripts(. tensorloupe_lldb.py tensorloupe_lldb_lanes.py tensorloupe_lldb_pane.py)
add_setup_link(libtensorloupe-lldb.so)
