# Builds the families that are in this folder.
#
#   gck::kernels    a static library with the encode functions
#   gck.metallib    their kernels, on a Mac with Xcode; the path is in GCK_METALLIB
#
# Set METAL_CPP_DIR to the folder that holds Metal/Metal.hpp, then build this folder or add_subdirectory() it.
cmake_minimum_required(VERSION 3.21)
project(gck LANGUAGES CXX)

set(METAL_CPP_DIR "" CACHE PATH "The folder that holds Metal/Metal.hpp")
set(GCK_METAL_STANDARD metal3.1 CACHE STRING "The Metal Shading Language version, metal3.1 or later")
option(GCK_EXAMPLES "Build an example caller for each family" ${PROJECT_IS_TOP_LEVEL})
if(NOT EXISTS "${METAL_CPP_DIR}/Metal/Metal.hpp")
  message(FATAL_ERROR "Set METAL_CPP_DIR to the folder that holds metal-cpp's Metal/Metal.hpp")
endif()

add_library(gck_kernels STATIC)
add_library(gck::kernels ALIAS gck_kernels)
target_compile_features(gck_kernels PUBLIC cxx_std_17)
target_include_directories(gck_kernels SYSTEM PUBLIC "${METAL_CPP_DIR}")
target_include_directories(gck_kernels INTERFACE "${PROJECT_SOURCE_DIR}")

set(gck_metal_sources "")
foreach(family qmm moe matvec)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${family}.metal")
    target_sources(gck_kernels PRIVATE ${family}.cpp)
    list(APPEND gck_metal_sources "${PROJECT_SOURCE_DIR}/${family}.metal")
    if(GCK_EXAMPLES AND EXISTS "${PROJECT_SOURCE_DIR}/examples/${family}_example.cpp")
      add_executable(${family}_example examples/${family}_example.cpp)
      target_link_libraries(${family}_example PRIVATE gck::kernels)
    endif()
  endif()
endforeach()

if(APPLE)
  # Without CoreGraphics, a command-line program gets no default device.
  target_link_libraries(gck_kernels PUBLIC "-framework Metal" "-framework Foundation" "-framework CoreGraphics")
  set(GCK_METALLIB "${PROJECT_BINARY_DIR}/gck.metallib" CACHE INTERNAL "")
  file(GLOB gck_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/*.h")
  add_custom_command(
    OUTPUT "${GCK_METALLIB}"
    COMMAND xcrun -sdk macosx metal -std=${GCK_METAL_STANDARD} ${gck_metal_sources} -o "${GCK_METALLIB}"
    DEPENDS ${gck_metal_sources} ${gck_headers}
    VERBATIM)
  add_custom_target(gck_metallib ALL DEPENDS "${GCK_METALLIB}")
endif()
