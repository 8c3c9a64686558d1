file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" tensorloupe/*.py)
add_scripts(. ${scripts} tensorloupe/py.typed)
add_front_end(tensorloupe-python without_debugger.cpp)
