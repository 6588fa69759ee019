add_layer(logs oomwhy_text)
include(../cmake/Messages.cmake)
build_in_messages(oomwhy_logs)
if(OOMWHY_STATIC)
    # Only libarchive's four decompressors are linked, so its other libraries are not needed.
    target_link_options(oomwhy_logs INTERFACE
                        LINKER:--defsym=archive_read_support_filter_lz4=archive_read_support_filter_none)
    target_link_libraries(oomwhy_logs PRIVATE archive z lzma zstd bz2 pcre2-8)
else()
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(LOG_READING REQUIRED IMPORTED_TARGET libarchive>=3.3.3 libpcre2-8)
    target_link_libraries(oomwhy_logs PRIVATE PkgConfig::LOG_READING)
endif()

# All but main.cpp is a library, so that the unit tests can run it too.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/cli/(main\\.cpp|logs/)")
add_library(oomwhy_cli STATIC ${cli_sources})
target_include_directories(oomwhy_cli PUBLIC .)
target_link_libraries(oomwhy_cli PUBLIC oomwhy_logs oomwhy_task PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(oomwhy_cli PRIVATE OOMWHY_PLUGIN_PATH="${OOMWHY_PLUGIN_PATH}"
                                              OOMWHY_STATIC=$<IF:$<BOOL:${OOMWHY_STATIC}>,true,false>)

add_executable(oomwhy_command main.cpp)
target_link_libraries(oomwhy_command PRIVATE oomwhy_cli)
target_compile_definitions(oomwhy_command PRIVATE OOMWHY_VERSION="${PROJECT_VERSION}")
set_target_properties(oomwhy_command PROPERTIES OUTPUT_NAME oomwhy)
if(OOMWHY_STATIC)
    target_link_options(oomwhy_command PRIVATE -static)
endif()
install(TARGETS oomwhy_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
