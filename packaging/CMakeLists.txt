install(FILES man/oomwhy.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES man/oomwhy.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES man/spank_oomwhy.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES completion.bash RENAME oomwhy DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ../LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

# `cpack -G DEB` or `cpack -G RPM`. Neither package enables the plugin.
set(CPACK_PACKAGE_CONTACT "The oomwhy authors")
set(CPACK_PACKAGE_VENDOR "The oomwhy authors")
set(CPACK_PACKAGE_DESCRIPTION "A Slurm plugin, a library and a command. Built for Slurm ${SLURM_RELEASE}.")
set(CPACK_PACKAGING_INSTALL_PREFIX ${CMAKE_INSTALL_PREFIX})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1+slurm${SLURM_RELEASE})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE 1.slurm${SLURM_RELEASE})
set(CPACK_RPM_PACKAGE_RELEASE_DIST ON)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    ${CMAKE_INSTALL_FULL_LIBDIR}/cmake ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/slurm
    ${CMAKE_INSTALL_FULL_MANDIR} ${CMAKE_INSTALL_FULL_MANDIR}/man1 ${CMAKE_INSTALL_FULL_MANDIR}/man3
    ${CMAKE_INSTALL_FULL_MANDIR}/man8 ${CMAKE_INSTALL_FULL_DATADIR}/bash-completion
    ${CMAKE_INSTALL_FULL_DATADIR}/bash-completion/completions)

# The plugin loads libcgroup on demand, so the packages' own scans do not find it.
if(OOMWHY_LIBCGROUP)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcgroup${LIBCGROUP_SOVERSION})
    set(CPACK_RPM_PACKAGE_SUGGESTS libcgroup)
endif()

# The package manager does not know a Slurm under a prefix of its own.
if(NOT SLURM_PREFIX)
    set(from "(>= ${SLURM_RELEASE})")
    set(until "(<< ${SLURM_RELEASE}.999)")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS
        "slurm-wlm-basic-plugins ${from} | slurm-smd ${from}, slurm-wlm-basic-plugins ${until} | slurm-smd ${until}")
    set(CPACK_RPM_PACKAGE_REQUIRES "slurm >= ${SLURM_RELEASE}, slurm < ${SLURM_RELEASE}.999")
endif()
include(CPack)
