cmake_minimum_required(VERSION 3.21)
project(normalized_mfcc LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(kaldifeat_cy 0.1 REQUIRED) # scikit-build-core looks in site-packages

add_custom_command(OUTPUT normalized_mfcc.c DEPENDS normalized_mfcc.pyx VERBATIM
  COMMAND Python::Interpreter -m cython -3 ${PROJECT_SOURCE_DIR}/normalized_mfcc.pyx -o normalized_mfcc.c)
python_add_library(normalized_mfcc MODULE WITH_SOABI normalized_mfcc.c)
target_link_libraries(normalized_mfcc PRIVATE kaldifeat_cy::kaldifeat_cy)
install(TARGETS normalized_mfcc DESTINATION .)
