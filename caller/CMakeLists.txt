add_layer(calls oomwhy_text)
keep_pure(calls)

add_node_program(oomwhy-call main.cpp accounting_calls.cpp job_calls.cpp node_files.cpp site_calls.cpp)
target_include_directories(oomwhy-call SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_link_libraries(oomwhy-call PRIVATE oomwhy_calls oomwhy_messages ${SLURM_LIBRARY})
set_target_properties(oomwhy-call PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
