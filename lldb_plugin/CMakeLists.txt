file(GLOB llvm_include_dirs /usr/lib/llvm-*/include)
find_path(LLDB_INCLUDE_DIR lldb/API/LLDB.h HINTS ${llvm_include_dirs})
if(NOT LLDB_INCLUDE_DIR)
  message(WARNING "LLDB's headers were not found, so its plugin is left out. Set LLDB_INCLUDE_DIR to add it.")
  return()
endif()

# Not linked to liblldb: the plugin takes those symbols from whichever LLDB loads it.
add_front_end(tensorloupe-lldb plugin.cpp sb_breakpoints.cpp sb_caller.cpp sb_console.cpp sb_debugger.cpp
              sb_hidden.cpp sb_interrupt.cpp sb_layout.cpp sb_notices.cpp sb_places.cpp sb_process.cpp sb_subscripts.cpp
              sb_type.cpp sb_unions.cpp sb_variable.cpp sb_viewer.cpp)
target_include_directories(tensorloupe-lldb SYSTEM PRIVATE "${LLDB_INCLUDE_DIR}")
target_link_libraries(tensorloupe-lldb PRIVATE ${CMAKE_DL_LIBS})

add_scripts(. tensorloupe_lldb.py tensorloupe_lldb_lanes.py tensorloupe_lldb_pane.py)
add_setup_link(libtensorloupe-lldb.so)
