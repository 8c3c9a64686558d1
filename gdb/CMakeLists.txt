add_library(gdb_part OBJECT bridge.cpp remote_ports.cpp remote_process.cpp)
target_link_libraries(gdb_part PRIVATE tensorloupe_core tensorloupe_dependencies)
add_front_end(tensorloupe-gdb gdb_part)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py)
add_scripts(. ${scripts})
add_setup_link(tensorloupe-gdb.py)
