add_front_end(tensorloupe-gdb bridge.cpp remote_ports.cpp remote_process.cpp)
target_link_libraries(tensorloupe-gdb PRIVATE nlohmann_json::nlohmann_json)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py)
add_scripts(. ${scripts})
add_setup_link(tensorloupe-gdb.py)
