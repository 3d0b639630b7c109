cmake_minimum_required(VERSION 3.18)
project(scenebench LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR
    "The CPU renderer needs GCC or Clang, for their vector types, but the compiler is "
    "${CMAKE_CXX_COMPILER_ID}. Set CXX to one of them, or unset it.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# Never -ffast-math: the kernel relies on NaN, and linking with it changes the whole process.
set(kernel_options -O3 -Wall -Wextra -fno-math-errno -fno-trapping-math -ffp-contract=fast)
nanobind_add_module(_scenebench_raster NOMINSIZE
  renderers/kernel/module.cpp renderers/kernel/scene.cpp renderers/kernel/sky.cpp)
target_compile_options(_scenebench_raster PRIVATE ${kernel_options})

# One copy of the pipeline for each instruction set; module.cpp chooses among them at run time.
function(add_pipeline name lanes features)
  add_library(${name} OBJECT renderers/kernel/pipeline.cpp)
  target_compile_options(${name} PRIVATE ${kernel_options})
  target_compile_definitions(${name} PRIVATE RASTER_ISA=${name} RASTER_LANES=${lanes})
  if(features)
    target_compile_definitions(${name} PRIVATE RASTER_FEATURES="${features}")
  endif()
  target_link_libraries(_scenebench_raster PRIVATE ${name})
endfunction()

add_pipeline(portable 4 "")
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" RASTER_X86)
if(RASTER_X86)
  add_pipeline(avx2 8 "avx2,fma,bmi,popcnt")
  add_pipeline(avx512 16 "avx512f,avx512dq,avx2,fma,bmi,popcnt")
  target_compile_definitions(_scenebench_raster PRIVATE RASTER_X86)
endif()

# A top-level module, so that Python started inside the checkout still finds it.
install(TARGETS _scenebench_raster LIBRARY DESTINATION .)
