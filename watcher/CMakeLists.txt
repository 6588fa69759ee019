add_layer(decisions oomwhy_calls oomwhy_messages)
keep_pure(decisions)
add_layer(node oomwhy_decisions)
add_layer(samples oomwhy_node)
add_layer(kills oomwhy_samples oomwhy_marks)
add_layer(children oomwhy_node rt)
add_layer(profiling oomwhy_samples oomwhy_children oomwhy_marks)

# All but its start is a library, so that the unit tests can run it too.
add_library(oomwhy_watcher STATIC loop.cpp step_sensors.cpp)
target_link_libraries(oomwhy_watcher PUBLIC oomwhy_kills oomwhy_profiling)
target_include_directories(oomwhy_watcher PUBLIC .)

add_node_program(oomwhy-watch main.cpp)
target_link_libraries(oomwhy-watch PRIVATE oomwhy_watcher)
target_compile_definitions(oomwhy-watch PRIVATE OOMWHY_CALLER_PATH="${OOMWHY_PROGRAMS_PATH}/oomwhy-call")
