add_library(oomwhy_core STATIC
    base/bytes.cpp base/file.cpp base/format.cpp base/text.cpp
    evidence/allocation.cpp evidence/cgroup_files.cpp evidence/cgroup_layout.cpp evidence/cgroup_memory.cpp
    evidence/cgroup_source.cpp evidence/counters.cpp evidence/evidence.cpp evidence/headroom.cpp
    evidence/kernel_lines.cpp evidence/kernel_log.cpp evidence/kill_observer.cpp evidence/mark_channel.cpp
    diagnosis/advice.cpp diagnosis/audit.cpp diagnosis/incident.cpp diagnosis/stall.cpp diagnosis/verdict.cpp
    report/comment.cpp report/escape.cpp report/event.cpp report/message.cpp report/notes.cpp report/phrases.cpp
    report/record.cpp
    task/c_interface.cpp task/mark_writer.cpp task/own_cgroup.cpp)
target_include_directories(oomwhy_core PUBLIC . ../include)
target_link_libraries(oomwhy_core PUBLIC fmt::fmt-header-only Threads::Threads)

if(OOMWHY_LIBCGROUP)
    add_library(oomwhy_libcgroup STATIC evidence/libcgroup_source.cpp)
    target_compile_definitions(oomwhy_libcgroup PRIVATE OOMWHY_LIBCGROUP_SONAME="libcgroup.so.${LIBCGROUP_SOVERSION}")
    target_include_directories(oomwhy_libcgroup SYSTEM PRIVATE ${LIBCGROUP_INCLUDE_DIRS})
else()
    add_library(oomwhy_libcgroup STATIC evidence/no_libcgroup.cpp)
endif()
target_link_libraries(oomwhy_libcgroup PUBLIC oomwhy_core PRIVATE ${CMAKE_DL_LIBS})

add_library(oomwhy SHARED task/c_interface.cpp)
target_link_libraries(oomwhy PRIVATE oomwhy_core)
target_include_directories(oomwhy INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(oomwhy PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/task/exports.map)
set_target_properties(oomwhy PROPERTIES VERSION 1.0.0 SOVERSION 1)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(oomwhy-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(task/oomwhy.pc.in oomwhy.pc @ONLY)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/oomwhy)
install(TARGETS oomwhy EXPORT oomwhy LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(EXPORT oomwhy NAMESPACE oomwhy:: FILE oomwhy-config.cmake DESTINATION ${package_directory})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/oomwhy-config-version.cmake DESTINATION ${package_directory})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/oomwhy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ../include/oomwhy/oomwhy.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/oomwhy)
