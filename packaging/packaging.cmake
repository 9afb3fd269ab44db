# The Debian package: `cmake --build build --target package`.
install(FILES packaging/tuner.bash DESTINATION share/bash-completion/completions RENAME tuner)
install(FILES packaging/tuner.bash DESTINATION share/bash-completion/completions RENAME tuner-runner)
install(FILES packaging/tuner-runner.service packaging/tuner-serve.service
  DESTINATION lib/systemd/system)
install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME tuner.conf)
install(DIRECTORY docs/ DESTINATION share/doc/tuner)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tuner maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Autotuner for CPU, GPU and Ascend NPU kernels")
set(CPACK_PACKAGE_DESCRIPTION "Finds the fastest correct configuration of a kernel, and remembers it.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git, openssl, python3")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libopenblas0")
include(CPack)
