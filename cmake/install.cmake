# The libraries, the headers, a CMake package and a pkg-config file. The installed tree can be moved, as a wheel is.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS ${libraries} EXPORT kaldifeat_cy INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY csrc/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kaldifeat_cy)
install(EXPORT kaldifeat_cy FILE kaldifeat_cyConfig.cmake NAMESPACE kaldifeat_cy:: DESTINATION ${package_dir})
write_basic_package_version_file(kaldifeat_cyConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/kaldifeat_cyConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kaldifeat_cy.pc.in kaldifeat_cy.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kaldifeat_cy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
