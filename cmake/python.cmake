# One extension module for each file in src/kaldifeat_cy/_core, and one that holds Cython's support code for them all.

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()

set(core_dir ${PROJECT_SOURCE_DIR}/src/kaldifeat_cy/_core)
set(cython ${Python_EXECUTABLE} -m cython -3
  -X boundscheck=False,wraparound=False,initializedcheck=False,auto_pickle=False,freethreading_compatible=True)

function(kfc_add_module name)
  python_add_library(kfc_py_${name} MODULE WITH_SOABI ${stable_abi} ${CMAKE_CURRENT_BINARY_DIR}/cython/${name}.c)
  set_target_properties(kfc_py_${name} PROPERTIES OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden)
  # Glue code gains nothing from more optimisation, and takes three times as long to compile.
  kfc_compile_options(kfc_py_${name} -O1 -fno-fast-math)
  if(KFC_WERROR)
    kfc_compile_options(kfc_py_${name} -Werror)
  endif()
  kfc_link_lean(kfc_py_${name})
  target_link_libraries(kfc_py_${name} PRIVATE kaldifeat_cy_static)
  install(TARGETS kfc_py_${name} DESTINATION _core)
endfunction()

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cython)
add_custom_command(OUTPUT cython/_cyutility.c COMMAND ${cython} --generate-shared=cython/_cyutility.c VERBATIM)
kfc_add_module(_cyutility)

file(GLOB modules CONFIGURE_DEPENDS ${core_dir}/*.pyx)
foreach(source IN LISTS modules)
  get_filename_component(name ${source} NAME_WE)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/cython/${name}.c)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.dep VERBATIM
    COMMAND ${cython} --depfile --shared=kaldifeat_cy._core._cyutility -I ${PROJECT_SOURCE_DIR}/src
            ${source} -o ${output})
  kfc_add_module(${name})
endforeach()
